"""The union-find over basins, and the merges that the flood brings about."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...arithmetic import multiply
from ...block import Block, Job, assign, call, finish, lowest, register, select
from ...deep_ram import look_up
from ...pipeline import Pipeline, Skid
from ...ram import MemoryPort
from ..shapes import POINTS_BITS, Shapes


class RootFinder(Block):
    """Follows parents up to the root, and then points the basin straight at it.

    On the way it points each basin at its grandparent. The older root always wins a merge, so a chain can grow as long
    as there are basins; this *path splitting* keeps m searches among n basins to (m + 2n) · log₂ n steps or so.
    """

    job: Job  # find the root of `basin`
    root: Signal  # from the end of the job on
    read: MemoryPort  # to the parents
    write: MemoryPort  # to the same memory as `read`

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
        # `root` is the basin that the search has reached, and these are the two before it.
        child, grandchild = register(self._shapes.basin, "child"), register(self._shapes.basin, "grandchild")
        m.d.comb += assign(self.write, addr=Mux(self.job.done, self.job.basin, grandchild), data=self.root)
        m.d.sync += self.write.en.eq(0)
        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.comb += assign(self.read, en=1, addr=self.job.basin)
                m.d.sync += [self.root.eq(self.job.basin), child.eq(self.job.basin)]
                m.next = "Parent"
            with self._shapes.after_basin_read(m, "Parent"):
                # Read on at once; at the root, that read goes unused.
                m.d.comb += assign(self.read, en=1, addr=self.read.data)
                m.d.sync += [self.root.eq(self.read.data), child.eq(self.root), grandchild.eq(child)]
                m.d.sync += self.write.en.eq(1)
                m.next = "Parent"
                with m.If(self.read.data == self.root):
                    m.next = "Done"
            finish(m, self.job)
        return m


class Merger(Block):
    """Adds each arriving cell to its root's sums, and unites that root with the root of each basin that it meets.

    The older root survives, and the younger one's record becomes the merge's edge.
    The model is the second half of `reference.sca.basins.take`.

    Most cells need no search for a root, so a *peek* first reads the parents of the cell's basin and of those that it
    meets, at one per clock. Basins with one parent are united already; and a parent is usually the root.
    Often it is the root that got the last cell's points too, whose sums are then still at hand.
    """

    arrivals: stream.Interface  # the taken cells
    restart: Signal  # a pulse before a flood
    scoring: Signal  # offer the merges
    find: Job  # for the root finder
    root: Signal  # its answer
    read_parent: MemoryPort  # for the peek
    write_parent: MemoryPort  # starts a basin, or unites two
    read_record: MemoryPort  # a root's sums
    write_record: MemoryPort  # a root's sums, or a merge's edge
    judge: Job  # for the judge, whose score the offer then takes
    next_ring: Signal  # pulses before the first merge of each ring, for the judge too
    undone: Signal  # with `judge.done`: the merge's edge is to unite nothing
    offers: stream.Interface  # each merge, under its younger root. Earlier merges have precedence
    total: Signal  # the points of all cells so far
    changed: Signal  # pulses when a root comes or goes
    idle: Signal  # it has nothing to do, and nothing on offer

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "arrivals": In(stream.Signature(shapes.arrival)),
                "restart": In(1),
                "scoring": In(1),
                "find": Out(shapes.find),
                "root": In(shapes.basin),
                "read_parent": Out(shapes.parent_reads),
                "write_parent": Out(shapes.parent_writes),
                "read_record": Out(shapes.record_reads),
                "write_record": Out(shapes.record_writes),
                "judge": Out(shapes.judge),
                "next_ring": Out(1),
                "undone": In(1),
                "offers": Out(stream.Signature(shapes.offer)),
                "total": Out(POINTS_BITS),
                "changed": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, record = self._shapes, self.read_record.data.sums
        m.submodules.waiting = waiting = Skid(shapes.arrival)  # so that one slow cell does not hold the flooder up
        wiring.connect(m, wiring.flipped(self.arrivals), waiting.i)
        cell = register(shapes.arrival, "cell")  # `meets` loses a bit for each neighbour that is dealt with
        root = register(shapes.basin, "root")  # the cell's; or its parent, until that is confirmed
        other, rival = register(shapes.basin, "other"), register(shapes.basin, "rival")  # a met basin, and its root
        own, theirs = register(record.shape(), "own"), register(record.shape(), "theirs")  # the two roots' sums
        apart, rival_is_older = Signal(), Signal()
        summed, has_summed = register(shapes.basin, "summed"), Signal()  # a root whose sums `own` is known to hold
        merges = Signal(shapes.basin)
        m.d.sync += [self.write_parent.en.eq(0), self.write_record.en.eq(0), self.changed.eq(0), self.next_ring.eq(0)]
        with m.If(self.restart):
            m.d.sync += [merges.eq(0), self.total.eq(0), has_summed.eq(0)]

        adding = Signal()
        added = Pipeline(m, "added", adding)
        added.step(count=cell.count, key=cell.key)
        multiply(added, moment=(added.count, added.key))
        added.step()
        assert added.latency <= shapes.basin_latency + 2, "the product must be ready by the quickest way to Add"
        m.d.comb += assign(self.judge, key=cell.key, own=own, theirs=theirs)
        m.d.comb += assign(self.offers.payload, precedence=~merges, basin=rival)

        asked = Signal(1 + shapes.sides)  # one-hot over the cell's own basin and those that it meets
        unasked = register(shapes.sides, "unasked")
        peeked, foreign = self._peek(m, cell, root, asked, unasked)
        m.d.sync += cell.meets.eq(foreign)

        def write_sums(points: Value, moment: Value) -> None:
            m.d.sync += assign(self.write_record, en=1, addr=root)
            m.d.sync += assign(self.write_record.data.sums, points=points, moment=moment)

        def set_parent(child: Value, parent: Value) -> None:
            m.d.sync += [*assign(self.write_parent, en=1, addr=child, data=parent), self.changed.eq(1)]

        with m.FSM():
            with m.State("Idle"):
                m.d.comb += [waiting.o.ready.eq(1), self.idle.eq(~self.arrivals.valid & ~waiting.o.valid)]
                arrival = waiting.o.payload
                m.d.sync += [cell.eq(arrival), unasked.eq(arrival.meets)]
                with m.If(waiting.o.valid):
                    m.d.sync += asked.eq(~arrival.fresh & (arrival.occupied | arrival.meets.any()))
                    m.next = "Plan"
            with m.State("Plan"):
                m.d.comb += adding.eq(cell.fresh | cell.occupied)  # or "Product" could see that of the cell before
                m.d.sync += [root.eq(cell.basin), self.next_ring.eq(cell.starts_ring)]
                m.next = "Idle"
                with m.If(cell.fresh):
                    m.d.sync += own.eq(0)
                    set_parent(cell.basin, cell.basin)
                    m.next = "Product"
                with m.Elif(cell.occupied | cell.meets.any()):
                    m.next = "Peek"
            with m.State("Product"), m.If(added.valid):
                m.next = "Add"

            # Find the cell's root, and add its points there.
            with m.State("Peek"), m.If(peeked):
                m.next = "Peeked"
            with m.State("Peeked"):
                m.d.comb += assign(self.read_parent, en=cell.occupied, addr=root)
                m.d.comb += assign(self.read_record, en=cell.occupied, addr=root)
                m.next = "Idle"
                with m.If(cell.occupied & has_summed & (root == summed)):
                    m.next = "Add"
                with m.Elif(cell.occupied):
                    m.next = "Confirm"
                with m.Elif(foreign.any()):
                    m.next = "Root"
            with shapes.after_basin_read(m, "Confirm"):
                m.d.sync += own.eq(record)
                m.next = "Root"
                with m.If(self.read_parent.data == root):
                    m.next = "Add"
            with call(m, "Root", self.find, basin=cell.basin):
                m.d.sync += root.eq(self.root)
                m.d.comb += assign(self.read_record, en=cell.occupied, addr=self.root)
                m.next = "Meet"
                with m.If(cell.occupied):
                    m.next = "Sums"
            with shapes.after_basin_read(m, "Sums"):
                m.d.sync += own.eq(record)
                m.next = "Add"
            with m.State("Add"):
                sums = {"points": own.points + cell.count, "moment": own.moment + added.moment}
                write_sums(**sums)
                m.d.sync += [*assign(own, **sums), summed.eq(root), has_summed.eq(1)]
                m.d.sync += self.total.eq(self.total + cell.count)
                m.next = "Idle"
                with m.If(cell.meets.any()):
                    m.next = "Meet"

            # Unite it with the root of each basin that it meets, in the order of the sides.
            with m.State("Meet"):
                first = lowest(cell.meets)
                m.d.sync += [other.eq(select(list(first), list(cell.others))), cell.meets.eq(cell.meets & ~first)]
                m.next = "Idle"
                with m.If(cell.meets.any()):
                    m.next = "Other root"
            with call(m, "Other root", self.find, basin=other):
                m.d.sync += [rival.eq(self.root), apart.eq(self.root != root), rival_is_older.eq(self.root < root)]
                m.next = "Compare"
            with m.State("Compare"):
                m.d.comb += assign(self.read_record, en=apart, addr=root)
                m.next = "Meet"
                with m.If(apart):
                    m.next = "Read rival"
            with m.State("Read rival"):
                m.d.comb += assign(self.read_record, en=1, addr=rival)
                with m.If(rival_is_older):  # the sums need no swap: all that follows treats them alike
                    m.d.sync += [root.eq(rival), rival.eq(root)]
                m.next = "Own sums"
            with shapes.after_basin_read(m, "Own sums", spent=2):  # read in "Compare"
                m.d.sync += own.eq(record)
                m.next = "Their sums"
            with m.State("Their sums"):
                m.d.sync += theirs.eq(record)
                m.next = "Unite"
            with m.State("Unite"):
                write_sums(own.points + theirs.points, own.moment + theirs.moment)
                set_parent(rival, root)
                m.d.sync += has_summed.eq(0)
                m.next = "Edge"
            with m.State("Edge"):
                m.d.sync += assign(self.write_record, en=1, addr=rival, data=Cat(cell.basin, other))
                m.next = "Meet"
                with m.If(self.scoring):
                    m.next = "Judge"
            with call(m, "Judge", self.judge):
                m.d.sync += assign(self.write_record, en=self.undone, data=0)
                m.next = "Offer"
            with m.State("Offer"):
                m.d.comb += self.offers.valid.eq(1)
                with m.If(self.offers.ready):
                    m.d.sync += merges.eq(merges + 1)
                    m.next = "Meet"
        return m

    def _peek(self, m: Module, cell: data.View, root: Signal, asked: Signal, unasked: Signal) -> tuple[Value, Value]:
        """Once `asked` is 1, read the parent of the cell's basin into `root`, and then those of the `unasked` sides.

        Returns a pulse with the last answer, and the sides of `meets` that have not been found to share that parent.
        """
        following = lowest(unasked)
        m.d.sync += [asked.eq(Mux(asked.any(), Cat(0, following), 0)), unasked.eq(unasked & ~following)]
        p = Pipeline(m, "peek", asked.any(), side=asked, final=unasked == 0)
        basin = select(list(asked), [cell.basin, *cell.others])
        parent = look_up(p, m, self.read_parent, self._shapes.basin_latency, basin)
        with m.If(p.valid & p.side[0]):
            m.d.sync += root.eq(parent)
        sibling = Signal(len(cell.meets))
        m.d.sync += sibling.eq(Mux(p.valid & (parent == root), p.side[1:], 0))
        return p.valid & p.final, cell.meets & ~sibling
