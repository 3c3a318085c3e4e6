"""From raw 16-bit samples to input words."""

from collections.abc import Iterable
from typing import Any

from amaranth import Array, Cat, Const, Fragment, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.front_end import GAIN_BITS, unit_gain
from .arithmetic import multiply
from .axi import WORD_BITS
from .block import Block, Fields, assign
from .pipeline import Pipeline, Skid, latency_of
from .unpacker import row_layout


def scaling_layout(features: int) -> data.StructLayout:
    """The settings that make up one scaling."""
    offsets, gains = (data.ArrayLayout(bits, features) for bits in (WORD_BITS, GAIN_BITS))
    return data.StructLayout({"signed_samples": 1, "truncate_samples": 1, "offsets": offsets, "gains": gains})


def settings_signature(capacity: Any) -> wiring.Signature:
    """The least that `FrontEnd.settings` can be."""
    scaling = {name: Out(field.shape) for name, field in scaling_layout(capacity.features)}
    return wiring.Signature(scaling | {"features": Out(range(capacity.features + 1))})


class FrontEnd(Block):
    """Scales one row per clock, in a fixed number of clocks. The model is `reference.front_end.FrontEnd`."""

    i: stream.Interface  # rows of samples
    o: stream.Interface  # rows of words, with the same marks
    settings: Fields  # `features`, `offsets`, `gains`, `signed_samples` and `truncate_samples`, for the row on offer
    saturated: data.View  # each feature's clipped samples, counted anew after every TLAST
    holding: Signal  # a row is inside, or was a clock ago

    def __init__(self, capacity: Any, lanes: int, settings: wiring.Signature, channel_bits: int = 0) -> None:
        self._capacity, self._lanes, self._rows = capacity, lanes, -(-capacity.features // lanes)
        marks = {"user_bits": capacity.user_bits, "channel_bits": channel_bits}
        super().__init__(
            {
                "i": In(stream.Signature(row_layout(lanes, WORD_BITS, **marks))),
                "o": Out(stream.Signature(row_layout(lanes, capacity.input_bits, **marks))),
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
        settings, lanes, input_bits = self.settings, range(self._lanes), self._capacity.input_bits
        row, first_point = Signal(range(max(2, self._rows)), name="row"), Signal(name="first_point", init=1)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += row.eq(Mux(self.i.payload.end, 0, row + 1))
            with m.If(self.i.payload.end):
                m.d.sync += first_point.eq(self.i.payload.last)

        def of_row(per_feature: Iterable[Value]) -> list[Value]:
            padded = [*per_feature, *[Const(0)] * (self._rows * len(lanes) - self._capacity.features)]
            return [Value.cast(Array(padded[lane :: len(lanes)])[row]) for lane in lanes]

        p = Pipeline(m, "scale", self.i.valid, self.i.ready, item=self.i.payload, row=row, first_point=first_point)
        p.let(signed=settings.signed_samples, truncating=settings.truncate_samples)
        present = of_row(settings.features > feature for feature in range(self._capacity.features))
        p.step(offsets=of_row(settings.offsets), gains=of_row(settings.gains), present=present)
        # With its sign flipped, a two's complement number orders as an unsigned one.
        flip = Cat(Const(0, WORD_BITS - 1), p.signed)
        p.step(apart=[(p.item.words[lane] ^ flip) - (p.offsets[lane] ^ flip) for lane in lanes])
        multiply(p, **{f"product{lane}": (p.apart[lane][:WORD_BITS], p.gains[lane]) for lane in lanes})
        half = Mux(p.truncating, 0, unit_gain(input_bits) // 2)
        p.step(scaled=[getattr(p, f"product{lane}") + half for lane in lanes])
        below, above = [apart[-1] for apart in p.apart], [scaled[GAIN_BITS:].any() for scaled in p.scaled]
        words = [scaled[GAIN_BITS - input_bits : GAIN_BITS] for scaled in p.scaled]
        p.step(
            words=Cat(Mux(below[n] | ~p.present[n], 0, Mux(above[n], -1, words[n]))[:input_bits] for n in lanes),
            clipped=Cat((below[lane] | above[lane]) & p.present[lane] for lane in lanes),
        )
        return p
