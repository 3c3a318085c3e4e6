"""The evaluator: the paper's equation 4, as a pipeline."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables.paths import CERTAINTY_BITS, FRACTION_BITS, RANGES_BELOW, WEIGHT_SHIFT
from ...arithmetic import add_up, divide
from ...block import Fields, assign, register
from ...pipeline import Pipeline, latency_of
from ...ram import MemoryPort, reads
from ..ports import Labeller
from .layout import PathLayout

ONE = 2**FRACTION_BITS
MEMBERSHIP_BITS = FRACTION_BITS + 1  # a membership can be `ONE` itself

_WEIGHT_BITS = FRACTION_BITS + CERTAINTY_BITS - WEIGHT_SHIFT


class PathReads(Protocol):
    """The ports of `path_reads`."""

    sizes_of: Signal  # a table's number
    sizes: data.View  # that table's last bin and last partitions, in the same clock
    lanes: Fields  # a `MemoryPort` for each, whose `addr` has a node's row, and above it the table's number


def path_reads(capacity: LabellerCapacity) -> wiring.Signature:
    """How the evaluator reads its table."""
    layout = PathLayout.of(capacity)
    port = Out(reads(layout.lane_depth * capacity.tables, layout.node))
    lanes = Out(wiring.Signature({f"lane{lane}": port for lane in range(layout.lanes)}))
    return wiring.Signature({"sizes_of": Out(range(capacity.tables)), "sizes": In(layout.sizes), "lanes": lanes})


def lane_ports(table: PathReads) -> list[MemoryPort]:
    return [getattr(table.lanes, name) for name in table.lanes.signature.members]


def multiply_each(p: Pipeline, name: str, pairs: Iterable[tuple[Value, Value]], kept: slice = slice(None)) -> None:
    """Add two stages that give a list of products, each from one DSP block. The second frees the placer's hands."""
    p.step_beside_block(**{name: [left * right for left, right in pairs]})
    p.step(**{name: [product[kept] for product in getattr(p, name)]})


def multiply_memberships(p: Pipeline, pairs: Iterable[tuple[Value, Value]]) -> None:
    multiply_each(p, "memberships", pairs, slice(FRACTION_BITS, FRACTION_BITS + MEMBERSHIP_BITS))


def place_words(p: Pipeline, words: list[Value], lasts: list[Value]) -> list[tuple[Value, Value]]:
    """Add stages that find each word on an axis of nodes 0 … last: the node below it, and its nearness to the next."""
    multiply_each(p, "places", zip(words, lasts, strict=True))
    bits = len(words[0])
    return [(place[bits:], place[:bits].shift_left(FRACTION_BITS - bits)) for place in p.places]


class _Side(NamedTuple):
    """The even or the odd one of the two nodes that a point lies between on an axis."""

    half: Value  # its number, without the lowest bit
    nearness: Value


def _sides(below: Value, nearness: Value) -> list[list[Value]]:
    """The fields of the even `_Side`, and of the odd one."""
    odd, farness = below[0], (ONE - nearness)[:MEMBERSHIP_BITS]
    even_half = (below + 1)[1 : len(below)]
    return [[even_half, Mux(odd, nearness, farness)], [below[1:], Mux(odd, farness, nearness)]]


class Evaluator(Labeller):
    """Gives each point its output word. The model is `Paths`, and `layout.py` says what lanes and turns are.

    A point takes a clock for each turn, and its output follows `latency` clocks after the last.

        words ─► places ─► memberships ─► × certainty ─► × path ─► Σ ─► ÷ ─► output
                    └────► nodes ─────────────┴─────────────┘      Σ ───┘
    """

    reads: PathReads  # to a `PathMemory`

    def __init__(self, capacity: LabellerCapacity) -> None:
        super().__init__(capacity, reads=Out(path_reads(capacity)))
        self._layout = PathLayout.of(capacity)
        self.latency = self.under_way = latency_of(self._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._build(m)
        m.d.comb += assign(self.labels, valid=p.valid, labels=p.output)
        return m

    def _build(self, m: Module) -> Pipeline:
        p = self._take_turns(m)
        self._find_memberships(p)
        ports = zip(lane_ports(self.reads), p.rows, strict=True)
        nodes = {f"node{lane}": (port, Cat(row, p.table)) for lane, (port, row) in enumerate(ports)}
        p.only("memberships", "closing")
        p.fetch(**nodes)
        p.step(paths=[getattr(p, name).path for name in nodes], betas=[getattr(p, name).certainty for name in nodes])
        p.drop(*nodes)
        kept = slice(WEIGHT_SHIFT, WEIGHT_SHIFT + _WEIGHT_BITS)
        multiply_each(p, "weights", zip(p.memberships, p.betas, strict=True), kept)
        p.drop("memberships", "betas")
        multiply_each(p, "moments", zip(p.weights, p.paths, strict=True))
        total, moment = p.weights, p.moments
        p.only("closing")
        add_up(p, total=total, moment=moment)
        self._take_mean(m, p)
        return p

    def _take_turns(self, m: Module) -> Pipeline:
        """A pipeline with an item for each turn. A point stays on offer until its `closing` one."""
        turn = Signal(range(self._layout.turns))
        m.d.comb += [self.rows.ready.eq(turn.all()), self.reads.sizes_of.eq(self.table)]
        with m.If(self.rows.valid):
            m.d.sync += turn.eq(turn + 1)
        p = Pipeline(m, "point", self.rows.valid, words=self.rows.payload.words, table=self.table, turn=turn)
        p.ungate()
        p.step(sizes=self.reads.sizes, closing=turn.all())
        return p

    def _find_memberships(self, p: Pipeline) -> None:
        """Give `p` the `rows` that the lanes read in this turn, and the point's `memberships` of those nodes."""
        layout, words, sizes = self._layout, list(p.words), p.sizes
        inputs, turning = range(layout.inputs), layout.inputs - layout.lane_axes
        p.drop("words", "sizes")
        places = place_words(p, words * 2, [*sizes.last_partitions, *[sizes.last_bin] * layout.inputs])
        p.drop("places")
        p.step(sides=[_sides(*place) for place in places])

        # For each input and each of its axes, the sides in use: one on an axis that takes turns, and else both.
        nearnesses, rows = [], []
        for own in inputs:
            axes = [[_Side(*side) for side in p.sides[axis]] for axis in inputs if axis != own]
            axes.append([_Side(*side) for side in p.sides[layout.inputs + own]])
            whole = []
            for axis, odd in enumerate(p.turn):
                axes[axis] = [_Side(*(Mux(odd, one, other) for other, one in zip(*axes[axis], strict=True)))]
                whole.insert(0, Cat(odd, axes[axis][0].half))
            own_rows = [Cat(whole)]
            for sides in axes[turning:]:
                own_rows = [Cat(side.half, row) for row in own_rows for side in sides]
            rows += own_rows
            nearnesses.append([[side.nearness for side in sides] for sides in axes])
        p.drop("sides", "turn")
        p.step(rows=rows, nearnesses=nearnesses)

        p.let(memberships=[nearness for own in p.nearnesses for nearness in own[0]])
        for _ in range(1, layout.inputs):
            later, each = [own[1:] for own in p.nearnesses], len(p.memberships) // layout.inputs
            pairs = [(old, new) for at, old in enumerate(p.memberships) for new in later[at // each][0]]
            p.let(nearnesses=later)
            multiply_memberships(p, pairs)

    def _take_mean(self, m: Module, p: Pipeline) -> None:
        """Sum a point's turns, and divide its `moment` by its `total` weight. The result is rounded and clipped."""
        layout = self._layout
        path_bits, total_bits = layout.node["path"].width, _WEIGHT_BITS + (layout.inputs - 1).bit_length()
        total, moment = p.total[:total_bits], p.moment[: total_bits + path_bits]
        if layout.turns > 1:
            opening, sums = Signal(init=1), [register(len(total), "total"), register(len(moment), "moment")]
            with m.If(p.valid):
                m.d.sync += opening.eq(p.closing)
                m.d.sync += [own.eq(Mux(opening, 0, own) + new) for own, new in zip(sums, (total, moment), strict=True)]
            p.keep(p.closing)
            p.only()
            p.step()
            total, moment = sums
        p.only()
        p.step(total=total, moment=moment + total[1:])
        division = (p.moment, p.total)
        p.only()
        divide(p, path_bits, mean=division)
        low, high = p.mean[: layout.output_bits], p.mean[layout.output_bits :]
        p.only()
        p.step(output=Mux(high == RANGES_BELOW, low, Mux(high > RANGES_BELOW, ~Const(0, len(low)), 0)))
