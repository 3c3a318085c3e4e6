"""From raw 16-bit samples to input words."""

from typing import Any

from amaranth import Cat, Const, Fragment, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.front_end import GAIN_BITS, unit_gain
from .arithmetic import add_up, lesser, multiply
from .axi import WORD_BITS
from .block import Block, Fields, assign
from .pipeline import Pipeline, Skid, latency_of
from .unpacker import RowCursor, row_layout


def flag_names(capacity: Any) -> list[str]:
    """The settings of one bit. Only a core with a guard can mark what saturates."""
    return ["signed_samples", "truncate_samples", *["mark_samples"] * capacity.guard]


def gap_names(capacity: Any) -> list[str]:
    """The settings that hold each feature's first gap, its second, and so on: a start, and above it a length."""
    return [f"gap{number}" for number in range(capacity.gaps)]


def scaling_layout(capacity: Any) -> data.StructLayout:
    """The settings that make up one scaling."""
    bits = {"offsets": WORD_BITS, "gains": GAIN_BITS} | dict.fromkeys(gap_names(capacity), 2 * WORD_BITS)
    lists = {name: data.ArrayLayout(width, capacity.features) for name, width in bits.items()}
    return data.StructLayout(dict.fromkeys(flag_names(capacity), 1) | lists)


def settings_signature(capacity: Any) -> wiring.Signature:
    """The least that `FrontEnd.settings` can be."""
    scaling = {name: Out(field.shape) for name, field in scaling_layout(capacity)}
    return wiring.Signature(scaling | {"features": Out(range(capacity.features + 1))})


class FrontEnd(Block):
    """Scales one row per clock, in a fixed number of clocks. The model is `reference.front_end.FrontEnd`."""

    i: stream.Interface  # rows of samples
    o: stream.Interface  # rows of words, with the same sideband
    settings: Fields  # `features` and the fields of `scaling_layout`, for the row on offer
    saturated: data.View  # each feature's clipped samples, counted anew after every TLAST
    holding: Signal  # a row is inside, or was a clock ago

    def __init__(self, capacity: Any, lanes: int, settings: wiring.Signature, channel_bits: int = 0) -> None:
        self._capacity, self._lanes = capacity, lanes
        sideband = {"user_bits": capacity.user_bits, "channel_bits": channel_bits}
        super().__init__(
            {
                "i": In(stream.Signature(row_layout(lanes, WORD_BITS, **sideband))),
                "o": Out(stream.Signature(row_layout(lanes, capacity.input_bits, **sideband))),
                "settings": In(settings),
                "saturated": Out(data.ArrayLayout(32, capacity.features)),
                "holding": Out(1),
            }
        )

    @classmethod
    def latency_of(cls, capacity: Any) -> int:
        """The clocks from a row to its words. They depend on neither the lanes nor the features."""
        front = cls(capacity, 1, settings_signature(capacity))
        Fragment.get(front, None)  # or Amaranth warns of an unused block
        return latency_of(front._scale) + Skid.LATENCY

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rows = rows = Skid(self.o.payload.shape())
        wiring.connect(m, rows.o, wiring.flipped(self.o))
        p = self._scale(m)
        kept = {name: p.item[name] for name in ("end", "last", "torn", "user", "channel")}
        m.d.comb += [rows.i.valid.eq(p.valid), *assign(rows.i.payload, words=p.words, **kept)]
        m.d.comb += self.i.ready.eq(rows.i.ready)
        m.d.sync += self.holding.eq(self.i.valid | p.busy | rows.o.valid)

        for feature, count in enumerate(self.saturated):
            row, lane = divmod(feature, self._lanes)
            with m.If(p.moving & p.first_point & (p.row == 0)):
                m.d.sync += count.eq(p.clipped[lane] if row == 0 else 0)
            with m.Elif(p.moving & (p.row == row) & p.clipped[lane] & ~count[-1]):
                m.d.sync += count.eq(count + 1)
        return m

    def _scale(self, m: Module) -> Pipeline:
        """A pipeline that ends with each row's `words`, and a bit for each that was `clipped`."""
        settings, capacity, input_bits = self.settings, self._capacity, self._capacity.input_bits
        lanes = range(min(self._lanes, capacity.features))
        cursor, first_point = RowCursor(m, self.i, capacity.features), Signal(name="first_point", init=1)
        with m.If(self.i.valid & self.i.ready & self.i.payload.end):
            m.d.sync += first_point.eq(self.i.payload.last)

        p = Pipeline(m, "scale", self.i.valid, self.i.ready, item=self.i.payload, first_point=first_point)
        p.let(row=cursor.row, signed=settings.signed_samples, truncating=settings.truncate_samples)
        if capacity.guard:
            p.let(marking=settings.mark_samples)
        p.step(
            offsets=cursor.choose(settings.offsets),
            gains=cursor.choose(settings.gains),
            present=cursor.choose(settings.features > feature for feature in range(capacity.features)),
            gaps=[cursor.choose(getattr(settings, name)) for name in gap_names(capacity)],
        )
        # With its sign flipped, a two's complement number orders as an unsigned one.
        flip = Cat(Const(0, WORD_BITS - 1), p.signed)
        samples = [p.item.words[lane] ^ flip for lane in lanes]
        p.step(
            apart=[samples[lane] - (p.offsets[lane] ^ flip) for lane in lanes],
            past=[[samples[lane] - (gap[lane][:WORD_BITS] ^ flip) for gap in p.gaps] for lane in lanes],
        )
        p.let(in_gap=[Const(0)] * len(lanes))
        if capacity.gaps:
            _close_gaps(p, lanes)
        multiply(p, **{f"product{lane}": (p.apart[lane][:WORD_BITS], p.gains[lane]) for lane in lanes})
        half = Mux(p.truncating, 0, unit_gain(input_bits) // 2)
        p.step(scaled=[getattr(p, f"product{lane}") + half for lane in lanes])
        below, above = [apart[-1] for apart in p.apart], [scaled[GAIN_BITS:].any() for scaled in p.scaled]
        words = [scaled[GAIN_BITS - input_bits : GAIN_BITS] for scaled in p.scaled]
        p.step(
            words=Cat(Mux(below[n] | ~p.present[n], 0, Mux(above[n], -1, words[n]))[:input_bits] for n in lanes),
            clipped=Cat((below[lane] | above[lane] | p.in_gap[lane]) & p.present[lane] for lane in lanes),
        )
        if capacity.guard:
            _mark(p, lanes, input_bits)
        return p


def _mark(p: Pipeline, lanes: range, bits: int) -> None:
    """Add a stage that, if `marking`, keeps the two end words for samples that were `clipped`. A gap gives 0."""
    marked = []
    for lane in lanes:
        word = p.words.word_select(lane, bits)
        upper = word[1:]
        held = Cat((word[0] | ~upper.any()) & ~upper.all(), upper)
        marked.append(Mux(p.clipped[lane], Mux(p.in_gap[lane], 0, word), Mux(p.present[lane], held, 0)))
    p.step(words=Mux(p.marking, Cat(marked), p.words))


def _close_gaps(p: Pipeline, lanes: range) -> None:
    """Add stages that take from `apart` as much of each gap as lies below the sample, which is `past` its start."""
    skipped: dict[str, list[Value]] = {f"skipped{lane}": [] for lane in lanes}
    inside: list[list[Value]] = [[] for _ in lanes]
    for lane in lanes:
        for past, gap in zip(p.past[lane], p.gaps, strict=True):
            before, depth, length = past[-1], past[:WORD_BITS], gap[lane][WORD_BITS:]
            skipped[f"skipped{lane}"].append(Mux(before, 0, lesser(depth, length)))
            inside[lane].append(~before & depth.any() & (depth < length))
    p.step(**skipped, inside=inside)
    add_up(p, **{name: getattr(p, name) for name in skipped})
    p.step(
        apart=[p.apart[lane] - getattr(p, f"skipped{lane}") for lane in lanes],
        in_gap=[Cat(p.inside[lane]).any() for lane in lanes],
    )
