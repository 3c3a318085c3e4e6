"""The clusters that wait to be joined, each with its least distance so far, shared out among lanes."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, Notice, assign, call, finish, job, register
from ..pipeline import Pipeline, Scan, Skid
from ..ram import RAM
from .linkage import METRIC, Linkage
from .shapes import Shapes


def _members(shapes: Shapes) -> dict[str, wiring.Member]:
    """The ports that a lane shares with the whole frontier."""
    return {
        "add": In(shapes.candidate),
        "sweep": In(job(cluster=shapes.index, drops=1, span=shapes.span, metric=METRIC)),
        # As a number, this layout sorts by distance, and equal distances by cluster.
        "best": Out(data.StructLayout({"cluster": shapes.index, "distance": shapes.distance})),
        "drain": In(job()),
        "attached": Out(shapes.attached),
        "last_row": In(shapes.row_number),
    }


class Lane(Block):
    """One lane of the `Frontier`, with its own list of entries and its own `Linkage`.

    A sweep sends every entry through the linkage, and writes it back with its new distance. It is
    done when as many have come back (`count`) as were `sent`.
    """

    add: Notice  # a cluster that is to wait in this lane
    sweep: Job  # measures from `cluster` to every entry
    best: data.View  # the nearest entry, after a sweep
    drain: Job  # reports and forgets every entry
    attached: Notice  # each entry, its nearest source and their distance, during a drain
    last_row: Signal  # the number of a point's last row

    def __init__(self, shapes: Shapes, depth: int) -> None:
        self._shapes, self._depth = shapes, depth
        self.linkage = Linkage(shapes, tag=range(depth))
        super().__init__(_members(shapes))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, depth, source = self._shapes, self._depth, self.sweep
        m.submodules.linkage = linkage = self.linkage
        m.submodules.scan = scan = Scan(depth)
        m.submodules.requests = requests = Skid(linkage.request)
        wiring.connect(m, requests.o, linkage.i)
        m.d.sync += assign(linkage, metric=source.metric, last_row=self.last_row, restart=0)
        m.d.comb += linkage.source.eq(source.span)
        # An entry lies in two memories, since only its `names` need two read ports.
        names = RAM(m, "names", data.StructLayout({"cluster": shapes.index, "span": shapes.span}), depth)
        records = RAM(m, "records", data.StructLayout({"distance": shapes.distance, "nearest": shapes.index}), depth)
        count, sent, draining = Signal(range(depth + 1)), Signal(range(depth + 1)), Signal()

        front = scan.pipeline(m, "front", advance=requests.i.ready)
        front.keep(~draining)
        front.fetch(name=(names.port(), front.index))
        dropped = source.drops & (front.name.cluster == source.cluster)
        front.step(dropped=dropped, source_inner=source.span.size < front.name.span.size)
        front.keep(~front.dropped)
        m.d.comb += requests.i.valid.eq(front.valid)
        m.d.comb += assign(requests.i.payload, span=front.name.span, source_inner=front.source_inner, tag=front.index)
        with m.If(front.moving):
            m.d.sync += sent.eq(sent + 1)

        # Entries are written back from the start, which closes the gap that a dropped one leaves.
        back = Pipeline(m, "back", Mux(draining, scan.valid, linkage.o.valid), distance=linkage.o.distance)
        index = Mux(draining, scan.index, linkage.o.tag)
        back.fetch(name=(names.port(), index), record=(records.port(), index))
        m.d.comb += assign(self.attached, valid=back.valid & draining, cluster=back.name.cluster)
        m.d.comb += assign(self.attached, nearest=back.record.nearest, distance=back.record.distance)
        back.keep(~draining)
        back.step(nearer=back.distance < back.record.distance)
        back.step(
            distance=Mux(back.nearer, back.distance, back.record.distance),
            nearest=Mux(back.nearer, source.cluster, back.record.nearest),
        )
        with m.If(back.valid):
            names.write(count, back.name)
            records.write_fields(count, distance=back.distance, nearest=back.nearest)
            contender = Cat(back.name.cluster, back.distance)
            with m.If(contender < self.best.as_value()):
                m.d.sync += self.best.eq(contender)
        with m.Elif(self.add.valid):
            names.write_fields(count, cluster=self.add.cluster, span=self.add.span)
            records.write_fields(count, distance=-1, nearest=self.add.cluster)
        m.d.sync += count.eq(count + (back.valid | self.add.valid))

        waiting = register(count.shape(), "waiting")
        m.d.comb += scan.draining.eq(front.busy | back.busy | (count != sent))
        with m.FSM():
            with m.State("Idle"), m.If(self.sweep.go | self.drain.go):
                m.d.sync += [waiting.eq(count), count.eq(0), sent.eq(0), draining.eq(self.drain.go)]
                m.d.sync += [self.best.eq(-1), linkage.restart.eq(1)]
                m.next = "Scan"
            with call(m, "Scan", scan.job, count=waiting):
                m.next = "Done"
            with m.State("Done"):
                m.d.comb += [self.sweep.done.eq(~draining), self.drain.done.eq(draining)]
                m.next = "Idle"
        return m


class Frontier(Block):
    """A sweep measures from one cluster to every waiting entry, and lowers the entries' distances.

    If it `drops`, that cluster's own entry goes. It leaves the nearest entry in `best`: the lowest-numbered of
    equals. A drain reports each entry with the first cluster that gave it its distance, and empties
    the frontier.
    """

    add: Notice  # a cluster that is to wait, infinitely far; leave `RAM.WRITE_LATENCY` clocks before a job
    sweep: Job  # measures from `cluster`, whose points are `span`, by `metric`
    best: data.View  # the nearest waiting cluster and its distance, after a sweep
    drain: Job  # empties the frontier
    attached: Notice  # each waiting cluster, its nearest source and their distance, during a drain
    last_row: Signal  # the number of a point's last row
    empty: Signal  # nothing was added since the last drain

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, lanes = shapes, shapes.capacity.distance_lanes
        self.lanes = [Lane(shapes, -(-shapes.capacity.points // lanes)) for _ in range(lanes)]
        super().__init__(_members(shapes) | {"empty": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, source = self.lanes, self.sweep
        added = Signal(self._shapes.count)
        m.d.sync += added.eq(added + self.add.valid)
        m.d.comb += self.empty.eq(added == 0)
        # Dealing by folded bits is as even as dealing in turn, and periodic data cannot defeat it.
        bits = len(lanes).bit_length() - 1
        dealt_to = Cat(added[place::bits].xor() for place in range(bits)) if bits else Const(0)
        current = Signal(range(len(lanes) + 1))  # the lane that is compared or drained next

        m.d.sync += self.attached.valid.eq(0)
        for number, lane in enumerate(lanes):
            m.submodules[f"lane{number}"] = lane
            m.d.comb += lane.last_row.eq(self.last_row)
            m.d.sync += lane.add.valid.eq(self.add.valid & (dealt_to == number))
            with m.If(self.add.valid):
                m.d.sync += assign(lane.add, cluster=self.add.cluster, span=self.add.span)
            with m.If(lane.sweep.done | lane.drain.done):
                m.d.sync += [lane.sweep.go.eq(0), lane.drain.go.eq(0)]
            with m.If(lane.attached.valid):
                m.d.sync += assign(self.attached, valid=1, cluster=lane.attached.cluster)
                m.d.sync += assign(self.attached, nearest=lane.attached.nearest, distance=lane.attached.distance)
        working = Cat(lane.sweep.go | lane.drain.go for lane in lanes).any()
        rival = register(self.best.shape(), "rival")

        with m.FSM():
            with m.State("Idle"):
                m.d.sync += current.eq(0)
                with m.If(source.go):
                    m.d.sync += self.best.eq(-1)
                    for lane in lanes:
                        m.d.sync += assign(lane.sweep, go=1, cluster=source.cluster, drops=source.drops)
                        m.d.sync += assign(lane.sweep, span=source.span, metric=source.metric)
                    m.next = "Sweep"
                with m.Elif(self.drain.go):
                    m.next = "Drain"
            with m.State("Sweep"), m.If(~working):
                m.d.sync += [rival.eq(lanes[0].best), current.eq(1)]
                m.next = "Compare"
            with m.State("Compare"):
                with m.If(rival.as_value() < self.best.as_value()):
                    m.d.sync += self.best.eq(rival)
                m.d.sync += [rival.eq(Array(lane.best.as_value() for lane in lanes)[current]), current.eq(current + 1)]
                with m.If(current == len(lanes)):
                    m.next = "Done"
            finish(m, source)
            with m.State("Drain"), m.If(~working):  # one lane at a time, since they share `attached`
                m.d.sync += [lane.drain.go.eq(current == number) for number, lane in enumerate(lanes)]
                m.d.sync += [current.eq(current + 1), added.eq(0)]
                with m.If(current == len(lanes)):
                    m.d.comb += self.drain.done.eq(1)
                    m.next = "Idle"
        return m
