"""The union-find over basins, and the merges that the flood brings about."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..arithmetic import multiply
from ..block import Block, after, assign, call, lowest, register, select
from ..deep_ram import look_up
from ..pipeline import Pipeline, Skid
from .shapes import Shapes


class Finder(Block):
    """Follows parents up to `root`, and then points the basin straight at it."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(shapes.find),
                "root": Out(shapes.basin),
                "read": Out(shapes.parent_reads),
                "write": Out(shapes.parent_writes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.comb += assign(self.write, addr=self.job.basin, data=self.root)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.comb += assign(self.read, en=1, addr=self.job.basin)
                m.d.sync += self.root.eq(self.job.basin)
                m.next = "Parent"
            with after(m, "Parent", self._shapes.basin_latency - 1):
                # Read on at once; at the root, that read goes unused.
                m.d.comb += assign(self.read, en=1, addr=self.read.data)
                m.d.sync += self.root.eq(self.read.data)
                m.next = "Parent"
                with m.If(self.read.data == self.root):
                    m.next = "Done"
            with m.State("Done"):
                m.d.comb += [self.job.done.eq(1), self.write.en.eq(1)]
                m.next = "Idle"
        return m


class Merger(Block):
    """Adds each arriving cell to its root's sums, and unites that root with those that the cell meets.

    Most cells need no search for a root: basins with one parent have one root, and a parent is usually the root.
    The younger root's record becomes the merge's edge. With `scoring`, the merge is also offered,
    under that root's number, with its persistence. `total` sums the counts; `changed` pulses when the roots do.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "arrivals": In(stream.Signature(shapes.arrival)),
                "restart": In(1),
                "scoring": In(1),
                "find": Out(shapes.find),
                "root": In(shapes.basin),
                "parents": Out(shapes.parent_writes),
                "peek": Out(shapes.parent_reads),
                "read": Out(shapes.record_reads),
                "write": Out(shapes.record_writes),
                "offers": Out(stream.Signature(shapes.offer)),
                "total": Out(32),
                "changed": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, latency = self._shapes, self._shapes.basin_latency
        m.submodules.waiting = waiting = Skid(shapes.arrival)  # so that one slow cell does not hold the flooder up
        wiring.connect(m, wiring.flipped(self.arrivals), waiting.i)
        cell, sums = register(shapes.arrival, "cell"), self.read.data.sums
        root, rival, other = (register(shapes.basin, name) for name in ("root", "rival", "other"))
        own, theirs = register(sums.shape(), "own"), register(sums.shape(), "theirs")
        merges, older, counted, elsewhere = Signal(shapes.basin), Signal(), Signal(), Signal()
        m.d.sync += [self.parents.en.eq(0), self.write.en.eq(0), self.changed.eq(0)]
        with m.If(self.restart):
            m.d.sync += [merges.eq(0), self.total.eq(0)]

        adding, weighing = Signal(), Signal()
        added = Pipeline(m, "added", adding)
        added.step(count=cell.count, key=cell.key)
        multiply(added, moment=(added.count, added.key))
        added.step()
        p = Pipeline(m, "persistence", weighing)
        p.step(points=[own.points, theirs.points], key=cell.key)
        p.step_beside_block(points=p.points, key=p.key)
        multiply(p, own=(p.points[0], p.key), theirs=(p.points[1], p.key))
        p.step(own=(p.own - own.moment)[: shapes.score], theirs=(p.theirs - theirs.moment)[: shapes.score])
        p.step(lower=p.own < p.theirs)
        p.step(score=Mux(p.lower, p.own, p.theirs))
        m.d.comb += assign(self.offers.payload, score=p.score, precedence=~merges, basin=rival)

        # One-hot over the cell's own basin and those that it meets. The first answer goes to `root`.
        asked, unasked = Signal(1 + len(cell.meets)), register(len(cell.meets), "unasked")
        following = lowest(unasked)
        m.d.sync += [asked.eq(Mux(asked.any(), Cat(0, following), 0)), unasked.eq(unasked & ~following)]
        peek = Pipeline(m, "peek", asked.any(), side=asked, final=unasked == 0)
        parent = look_up(peek, m, self.peek, latency, select(list(asked), [cell.basin, *cell.others]))
        with m.If(peek.valid & peek.side[0]):
            m.d.sync += root.eq(parent)
        kindred = Signal(len(cell.meets))  # the basin that has just been found to share that parent
        m.d.sync += kindred.eq(Mux(peek.valid & (parent == root), peek.side[1:], 0))
        foreign = cell.meets & ~kindred
        m.d.sync += cell.meets.eq(foreign)

        def write_sums(points: Any, moment: Any) -> None:
            m.d.sync += assign(self.write, en=1, addr=root)
            m.d.sync += assign(self.write.data.sums, points=points, moment=moment)

        with m.FSM():
            with m.State("Idle"):
                m.d.comb += [waiting.o.ready.eq(1), self.idle.eq(~self.arrivals.valid & ~waiting.o.valid)]
                arrival = waiting.o.payload
                m.d.sync += [cell.eq(arrival), counted.eq(arrival.source), unasked.eq(arrival.meets)]
                with m.If(waiting.o.valid):
                    m.d.sync += asked.eq(~arrival.fresh & (arrival.source | arrival.meets.any()))
                    m.next = "Plan"
            with m.State("Plan"):
                m.d.comb += adding.eq(1)
                m.d.sync += [root.eq(cell.basin), own.eq(0)]
                m.next = "Idle"
                with m.If(cell.fresh):
                    m.d.sync += [*assign(self.parents, en=1, addr=cell.basin, data=cell.basin), self.changed.eq(1)]
                    m.next = "Product"
                with m.Elif(counted | cell.meets.any()):
                    m.next = "Peek"
            with m.State("Peek"), m.If(peek.valid & peek.final):
                m.next = "Peeked"
            with m.State("Peeked"):
                m.d.comb += [*assign(self.peek, en=counted, addr=root), *assign(self.read, en=counted, addr=root)]
                m.next = "Idle"
                with m.If(counted):
                    m.next = "Confirm"
                with m.Elif(foreign.any()):
                    m.next = "Root"
            with after(m, "Confirm", latency - 1):
                m.d.sync += own.eq(sums)
                m.next = "Root"
                with m.If(parent == root):
                    m.next = "Add"
            with m.State("Product"), m.If(added.valid):
                m.next = "Add"
            with call(m, "Root", self.find, basin=cell.basin):
                m.d.sync += root.eq(self.root)
                m.d.comb += assign(self.read, en=counted, addr=self.root)
                m.next = "Meet"
                with m.If(counted):
                    m.next = "Sums"
            with after(m, "Sums", latency - 1):
                m.d.sync += own.eq(sums)
                m.next = "Add"
            with m.State("Add"):
                write_sums(own.points + cell.count, own.moment + added.moment)
                m.d.sync += self.total.eq(self.total + cell.count)
                m.next = "Idle"
                with m.If(cell.meets.any()):
                    m.next = "Meet"

            with m.State("Meet"):
                first = lowest(cell.meets)
                m.d.sync += [other.eq(select(list(first), list(cell.others))), cell.meets.eq(cell.meets & ~first)]
                m.next = "Idle"
                with m.If(cell.meets.any()):
                    m.next = "Other root"
            with call(m, "Other root", self.find, basin=other):
                m.d.sync += [rival.eq(self.root), elsewhere.eq(self.root != root), older.eq(self.root < root)]
                m.next = "Compare"
            with m.State("Compare"):
                m.d.comb += assign(self.read, en=elsewhere, addr=root)
                m.next = "Meet"
                with m.If(elsewhere):
                    m.next = "Read rival"
            with m.State("Read rival"):
                m.d.comb += assign(self.read, en=1, addr=rival)
                with m.If(older):
                    m.d.sync += [root.eq(rival), rival.eq(root)]
                m.next = "Own sums"
            with after(m, "Own sums", latency - 2):
                m.d.sync += own.eq(sums)
                m.next = "Their sums"
            with m.State("Their sums"):
                m.d.sync += theirs.eq(sums)
                m.next = "Unite"
            with m.State("Unite"):
                m.d.comb += weighing.eq(self.scoring)
                write_sums(own.points + theirs.points, own.moment + theirs.moment)
                m.d.sync += [*assign(self.parents, en=1, addr=rival, data=root), self.changed.eq(1)]
                m.next = "Edge"
            with m.State("Edge"):
                m.d.sync += assign(self.write, en=1, addr=rival, data=Cat(cell.basin, other))
                m.next = "Meet"
                with m.If(self.scoring):
                    m.next = "Weigh"
            with m.State("Weigh"), m.If(p.valid):
                m.next = "Offer"
            with m.State("Offer"):
                m.d.comb += self.offers.valid.eq(1)
                with m.If(self.offers.ready):
                    m.d.sync += merges.eq(merges + 1)
                    m.next = "Meet"
        return m
