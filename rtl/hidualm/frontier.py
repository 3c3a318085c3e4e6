"""The clusters that wait to be joined, each with its least linkage distance so far."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, Notice, assign, call, job, register
from ..pipeline import Pipeline, Scan, Skid
from ..ram import RAM
from .linkage import METRIC, Linkage
from .shapes import Shapes


class Frontier(Block):
    """A sweep measures from one cluster to every waiting entry, and lowers the entries' distances.

    That cluster's own entry goes. Every other passes through the `Linkage`, and is written back with its new distance.
    The sweep is done when as many have come back (`count`) as were `sent`. A drain reports each entry with the first
    cluster that gave it its distance, and empties the frontier.
    """

    add: Notice  # a cluster that is to wait, infinitely far; leave `RAM.WRITE_LATENCY` clocks before a job
    sweep: Job  # measures from `cluster`, whose points are `span`, by `metric`
    nearest: data.View  # after a sweep: the least distance, and the lowest waiting cluster that has it
    drain: Job  # empties the frontier
    attached: Notice  # each waiting cluster and its nearest source, during a drain
    last_row: Signal  # the number of a point's last row
    empty: Signal  # between jobs: no cluster waits

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self.linkage = Linkage(shapes, tag=shapes.index)
        super().__init__(
            {
                "add": In(shapes.candidate),
                "sweep": In(job(cluster=shapes.index, span=shapes.span, metric=METRIC)),
                "nearest": Out(shapes.key),
                "drain": In(job()),
                "attached": Out(shapes.attached),
                "last_row": In(shapes.row_number),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, depth, source = self._shapes, self._shapes.capacity.points, self.sweep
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
        front.step(dropped=front.name.cluster == source.cluster, source_inner=source.span.size < front.name.span.size)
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
        m.d.comb += self.attached.nearest.eq(back.record.nearest)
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
            with m.If(contender < self.nearest.as_value()):
                m.d.sync += self.nearest.eq(contender)
        with m.Elif(self.add.valid):
            names.write_fields(count, cluster=self.add.cluster, span=self.add.span)
            records.write_fields(count, distance=-1, nearest=self.add.cluster)
        m.d.sync += count.eq(count + (back.valid | self.add.valid))
        m.d.comb += self.empty.eq(count == 0)

        waiting = register(count.shape(), "waiting")
        m.d.comb += scan.draining.eq(front.busy | back.busy | (count != sent))
        with m.FSM():
            with m.State("Idle"), m.If(self.sweep.go | self.drain.go):
                m.d.sync += [waiting.eq(count), count.eq(0), sent.eq(0), draining.eq(self.drain.go)]
                m.d.sync += [self.nearest.eq(-1), linkage.restart.eq(1)]
                m.next = "Scan"
            with call(m, "Scan", scan.job, count=waiting):
                m.next = "Done"
            with m.State("Done"):
                m.d.comb += [self.sweep.done.eq(~draining), self.drain.done.eq(draining)]
                m.next = "Idle"
        return m
