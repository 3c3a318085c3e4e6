"""The guard: finds the cells that are too far from every point of the fit to keep a label."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...reference.sca.reach import COST_FRACTION_BITS, DISTANCE_BITS, FAR, MARGIN_SHIFT, MISSES_SHIFT, MOST_PASSES
from ..block import Block, Job, after, assign, call, finish, job, register, select
from ..deep_ram import DeepRAM, look_up
from ..pipeline import Pipeline, Scan
from ..ram import MemoryPort
from .shapes import FLAG_LATENCY, ROOT_BITS, Shapes, points_in

COST_BITS = DISTANCE_BITS + COST_FRACTION_BITS
_PLACE_BITS = 4  # the answers of 2⁴ cells share a word, as a block RAM is poor at single bits


class Pass(Block):
    """Lets each cell take a neighbour's distance plus `cost`, along one axis and at one cell per clock.

    It walks the lattice by the axis's stride, so that each cell comes between its two neighbours. The walk wraps to the
    next address that it has not yet started from. With the stride 3, and `|` before each cell that is first on it:

        | 0 3 6 | 9 12 15 | 1 4 7 | 10 13 16 | 2 5 8 | 11 14 17

    Each cell is read once and written later, so the pass works in place.
    """

    job: Job  # along `axis`, which is one-hot. With none, no cell changes. With `seed`, the points set the distances
    geometry: data.View  # the lattice's cells and strides
    persisting: Signal  # the stop is not the paper's
    holding_out: Signal  # the lone points at odd addresses are held out
    read_cell: MemoryPort  # to the cell store
    read: MemoryPort  # to the distances
    write: MemoryPort  # likewise
    gained: Signal  # with `write.en`: that cell has just become known
    changed: Signal  # likewise: its distance has fallen
    missed: Signal  # likewise: it is held out, and no other point has reached it

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job(axis=shapes.capacity.features, cost=DISTANCE_BITS, seed=1)),
                "geometry": In(shapes.geometry),
                "persisting": In(1),
                "holding_out": In(1),
                "read_cell": Out(shapes.cell_reads),
                "read": Out(shapes.queue_reads),
                "write": Out(shapes.queue_writes),
                "gained": Out(1),
                "changed": Out(1),
                "missed": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, asked = self._shapes, self.job
        m.submodules.scan = scan = Scan(shapes.padded_cells)
        stride, wraps_from = register(shapes.address, "stride"), register(shapes.cells, "wraps_from")
        m.d.sync += stride.eq(select(list(asked.axis), list(self.geometry.strides)) | ~asked.axis.any())
        m.d.sync += wraps_from.eq(self.geometry.cells - stride)
        address, restart = register(shapes.address, "address"), register(shapes.address, "restart")
        with m.If(~scan.valid):
            m.d.sync += [address.eq(0), restart.eq(1)]
        with m.Elif(address >= wraps_from):
            m.d.sync += [address.eq(restart), restart.eq(restart + 1)]
        with m.Else():
            m.d.sync += address.eq(address + stride)

        p = Pipeline(m, "walk", scan.valid)
        p.step(address=address)
        cell = look_up(p, m, self.read_cell, shapes.cell_latency, p.address)
        p.step(count=points_in(cell, self.persisting), first=(cell.first | ~asked.axis).all())
        p.step(occupied=p.count.any(), held_out=self.holding_out & p.address[0] & (p.count == 1))
        stored = look_up(p, m, self.read, shapes.queue_latency, p.address)[:DISTANCE_BITS]
        p.step(own=Mux(asked.seed, Mux(p.occupied, p.held_out, FAR), stored))
        self._find_nearest(m, p)
        p.step(offered=p.nearest + asked.cost)
        p.step(nearer=p.offered < p.own, was_far=p.own.all())
        p.step(own=Mux(p.nearer, p.offered[:DISTANCE_BITS], p.own))
        m.d.sync += assign(self.write, en=p.valid, addr=p.address, data=p.own)
        m.d.sync += assign(self, changed=p.nearer, missed=p.held_out & p.own.any())
        m.d.sync += self.gained.eq(Mux(asked.seed, p.occupied, p.nearer & p.was_far))
        m.d.sync += scan.draining.eq(scan.valid | p.busy | self.write.en)

        with m.FSM():
            with m.State("Idle"), m.If(asked.go):
                m.next = "Walk"  # `wraps_from` settles while the scan starts
            with call(m, "Walk", scan.job, count=self.geometry.cells):
                m.next = "Done"
            finish(m, asked)
        return m

    @staticmethod
    def _find_nearest(m: Module, p: Pipeline) -> None:
        """Continue `p` to the lower of its neighbours' distances. With no gaps, those are a stage either way."""
        previous = register(DISTANCE_BITS, "previous")
        m.d.sync += previous.eq(p.own)
        following = Mux(p.valid & ~p.first, p.own, FAR)
        p.step(below=Mux(p.first, FAR, previous))
        p.step(above=following)
        p.step(above_is_nearer=p.above < p.below)
        p.step(nearest=Mux(p.above_is_nearer, p.above, p.below))


class Reach(Block):
    """Runs the passes, and keeps a bit for each cell. The model is `reference.sca.reach`.

    It works before the flood, while the cells still hold their points and the queue's memory is free for the distances.
    One rule orders the passes: the *open* axis that has *added* the fewest cells is next, the first on a tie. With a
    stated distance none counts as added, so the axes take their passes one after the other.
    """

    job: Job  # for the lattice as it is
    geometry: data.View  # its cells and strides
    features: Signal  # the axes in use
    persisting: Signal  # the stop is not the paper's
    automatic: Signal  # the distance is "auto"
    cell_costs: data.View  # otherwise, each axis's
    root_points: Signal  # about √points
    read_cell: MemoryPort  # to the cell store
    read: MemoryPort  # to the distances
    write: MemoryPort  # likewise
    far: MemoryPort  # after the job: whether a cell is not known, `latency_of(shapes)` clocks later

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, axes = shapes, shapes.capacity.features
        super().__init__(
            {
                "job": In(job()),
                "geometry": In(shapes.geometry),
                "features": In(range(axes + 1)),
                "persisting": In(1),
                "automatic": In(1),
                "cell_costs": In(data.ArrayLayout(COST_BITS, axes)),
                "root_points": In(ROOT_BITS),
                "read_cell": Out(shapes.cell_reads),
                "read": Out(shapes.queue_reads),
                "write": Out(shapes.queue_writes),
                "far": In(shapes.far_reads),
            }
        )

    @staticmethod
    def latency_of(shapes: Shapes) -> int:
        return DeepRAM.latency_of(_words_for(shapes)) + 1  # and a stage picks the bit from its word

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, axes = self._shapes, range(self._shapes.capacity.features)
        m.submodules.walk = walk = Pass(shapes)
        for name in ("read_cell", "read", "write"):
            wiring.connect(m, getattr(walk, name), wiring.flipped(getattr(self, name)))
        m.d.comb += assign(walk, geometry=self.geometry, persisting=self.persisting, holding_out=self.automatic)
        self._keep_answers(m, walk.write)

        axis, open_axes = register(len(axes), "axis"), register(len(axes), "open_axes")  # one-hot, and a bit for each
        passes = register(range(MOST_PASSES + 1), "passes")
        turns = [register(range(MOST_PASSES + 2), f"turns{n}") for n in axes]  # each axis's passes so far
        turn, weight = (register(turns[0].shape(), name) for name in ("turn", "weight"))  # those of `axis`; 2 more
        m.d.sync += [turn.eq(select(list(axis), turns)), weight.eq(Mux(self.automatic, turn + 2, 0))]
        added = [register(len(weight) + shapes.padded_cells.bit_length(), f"added{n}") for n in axes]

        # What the pass that runs has come to. A cell's weight goes into `adding`, which spares a multiplier.
        known, missed = register(shapes.cells, "known"), register(shapes.cells, "missed")
        adding, changed = register(len(added[0]), "adding"), Signal()
        with m.If(walk.write.en):
            m.d.sync += [missed.eq(missed + walk.missed), changed.eq(changed | walk.changed)]
            with m.If(walk.gained):
                m.d.sync += [known.eq(known + 1), adding.eq(adding + weight)]
        caught, few_missed, enough, spent = (Signal(name=n) for n in ("caught", "few_missed", "enough", "spent"))
        wanted = register(len(known) + 1, "wanted")  # known cells, once the held-out points are `caught`
        m.d.sync += few_missed.eq(missed <= self.root_points[MISSES_SHIFT:])
        m.d.sync += [enough.eq(caught & (known >= wanted)), spent.eq(passes == MOST_PASSES)]

        choosing, pricing = Signal(), Signal()
        choice = _least_added(Pipeline(m, "choice", choosing), open_axes, added)
        cost = self._price(m, Pipeline(m, "price", pricing), axis, turn)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [Cat(axis, passes, *turns, *added, known, missed, caught).eq(0)]
                m.d.sync += open_axes.eq(Cat(self.features > n for n in axes))
                m.next = "Seed"
            with call(m, "Seed", walk.job, seed=1):
                m.next = "Judge"
            with after(m, "Judge", FLAG_LATENCY):
                with m.If(self.automatic & few_missed & ~caught):
                    m.d.sync += [caught.eq(1), wanted.eq(known + known[MARGIN_SHIFT:])]
                m.d.comb += choosing.eq(1)
                m.next = "Choose"
            with m.State("Choose"), m.If(choice.valid):
                m.d.sync += [axis.eq(choice.axis), missed.eq(0), adding.eq(0), changed.eq(0)]
                m.next = "Price"
                with m.If(enough | spent | ~open_axes.any()):
                    m.next = "Answer"
            with after(m, "Price", FLAG_LATENCY):
                m.d.comb += pricing.eq(1)
                m.next = "Priced"
            with m.State("Priced"), m.If(cost.valid):
                m.next = "Pass"
            with call(m, "Pass", walk.job, axis=axis, cost=cost.whole):
                m.d.sync += [passes.eq(passes + 1), open_axes.eq(Mux(changed, open_axes, open_axes & ~axis))]
                for n in axes:
                    with m.If(axis[n]):
                        m.d.sync += [turns[n].eq(turn + 1), added[n].eq(adding)]
                m.next = "Judge"
            with call(m, "Answer", walk.job):  # with no axis, the cells come in address order
                m.next = "Done"
            finish(m, self.job)
        return m

    def _price(self, m: Module, p: Pipeline, axis: Signal, turn: Signal) -> Pipeline:
        """Continue `p` to the `whole` part of the next pass's cost: 0, 1, 3, 5 … times a cell's, or `FAR` if less.

        An axis closes at the first cost of `FAR` or more, so two more bits hold any.
        """
        last = register(COST_BITS + 2, "last_cost")
        own = Mux(self.automatic, 0, select(list(axis), list(self.cell_costs)))
        p.step(own=own, first=turn == 0, second=turn == 1)
        p.step(rise=Mux(p.second, p.own, p.own.shift_left(1)))
        p.step(cost=Mux(p.first, 0, last + p.rise)[: len(last)])
        m.d.sync += last.eq(p.cost)
        p.step(whole=Mux(p.cost[COST_BITS:].any(), FAR, p.cost[COST_FRACTION_BITS:COST_BITS]))
        return p

    def _keep_answers(self, m: Module, written: MemoryPort) -> None:
        """Every pass writes its answers, but only those of one in address order fill their words."""
        m.submodules.answers = answers = DeepRAM(2**_PLACE_BITS, _words_for(self._shapes))
        p = Pipeline(m, "answer", written.en)
        p.step(address=written.addr, far=written.data[:DISTANCE_BITS].all())
        m.d.sync += assign(answers.write, en=p.valid, addr=p.address[_PLACE_BITS:])
        with m.If(p.valid):
            m.d.sync += answers.write.data.bit_select(p.address[:_PLACE_BITS], 1).eq(p.far)

        p = Pipeline(m, "far", self.far.en, place=self.far.addr[:_PLACE_BITS])
        word = look_up(p, m, answers.read, self.latency_of(self._shapes) - 1, self.far.addr[_PLACE_BITS:])
        p.step(far=word.bit_select(p.place, 1))
        m.d.comb += self.far.data.eq(p.far)


def _words_for(shapes: Shapes) -> int:
    return (shapes.padded_cells >> _PLACE_BITS) + 2


def _least_added(p: Pipeline, open_axes: Value, added: list[Signal]) -> Pipeline:
    """Continue `p` to the next `axis`, one-hot."""
    p.let(axis=Const(0, len(added)), least=Const(0, len(added[0])))
    for axis, cells in enumerate(added):
        p.step(better=open_axes[axis] & (~p.axis.any() | (cells < p.least)))
        p.step(axis=Mux(p.better, 1 << axis, p.axis), least=Mux(p.better, cells, p.least))
    return p
