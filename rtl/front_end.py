"""From raw 16-bit samples to input words."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.front_end import GAIN_BITS, unit_gain
from .arithmetic import multiply
from .axi import WORD_BITS
from .block import Block, assign
from .pipeline import Pipeline, Skid
from .unpacker import row_layout


class FrontEnd(Block):
    """Scales one row per clock, in eight clocks. The model is `reference.front_end.FrontEnd`.

    `saturated` counts each feature's clipped samples, and starts again with every frame.
    """

    def __init__(self, capacity: Any, lanes: int, settings: wiring.Signature) -> None:
        self._capacity, self._lanes = capacity, lanes
        super().__init__(
            {
                "i": In(stream.Signature(row_layout(lanes, WORD_BITS, capacity.user_bits))),
                "o": Out(stream.Signature(row_layout(lanes, capacity.input_bits, capacity.user_bits))),
                "settings": In(settings),
                "saturated": Out(data.ArrayLayout(32, capacity.features)),
                "holding": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, settings, lanes = self._capacity, self.settings, range(self._lanes)
        m.submodules.rows = rows = Skid(self.o.payload.shape())
        wiring.connect(m, rows.o, wiring.flipped(self.o))
        row_count = -(-capacity.features // len(lanes))
        row, first_point = Signal(range(max(2, row_count))), Signal(init=1)
        m.d.comb += self.i.ready.eq(rows.i.ready)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += row.eq(Mux(self.i.payload.end, 0, row + 1))
            with m.If(self.i.payload.end):
                m.d.sync += first_point.eq(self.i.payload.last)

        def of_row(per_feature: Any) -> list[Any]:
            padded = [*per_feature, *[Const(0)] * (row_count * len(lanes) - capacity.features)]
            return [Value.cast(Array(padded[lane :: len(lanes)])[row]) for lane in lanes]

        p = Pipeline(m, "scale", self.i.valid, rows.i.ready, item=self.i.payload, row=row, fresh=first_point)
        present = of_row(settings.features > feature for feature in range(capacity.features))
        p.step(offsets=of_row(settings.offsets), gains=of_row(settings.gains), present=present)
        # With its sign flipped, a two's complement number orders as an unsigned one.
        flip = Cat(Const(0, WORD_BITS - 1), settings.signed_samples)
        p.step(apart=[(p.item.words[lane] ^ flip) - (p.offsets[lane] ^ flip) for lane in lanes])
        multiply(p, **{f"product{lane}": (p.apart[lane][:WORD_BITS], p.gains[lane]) for lane in lanes})
        half = Mux(settings.truncate_samples, 0, unit_gain(capacity.input_bits) // 2)
        p.step(scaled=[getattr(p, f"product{lane}") + half for lane in lanes])
        below, above = [apart[-1] for apart in p.apart], [scaled[GAIN_BITS:].any() for scaled in p.scaled]
        words = [scaled[GAIN_BITS - capacity.input_bits : GAIN_BITS] for scaled in p.scaled]
        p.step(
            words=Cat(Mux(below[n] | ~p.present[n], 0, Mux(above[n], -1, words[n]))[: len(words[n])] for n in lanes),
            clipped=Cat((below[lane] | above[lane]) & p.present[lane] for lane in lanes),
        )
        kept = {name: p.item[name] for name in ("end", "last", "torn", "user")}
        m.d.comb += [rows.i.valid.eq(p.valid), *assign(rows.i.payload, words=p.words, **kept)]
        m.d.sync += self.holding.eq(self.i.valid | p.busy | rows.o.valid)

        for feature, count in enumerate(self.saturated):
            with m.If(p.moving & p.fresh & (p.row == 0)):
                m.d.sync += count.eq(p.clipped[feature] if feature in lanes else 0)
            with m.Elif(p.moving & (p.row == feature // len(lanes)) & p.clipped[feature % len(lanes)] & ~count[-1]):
                m.d.sync += count.eq(count + 1)
        return m
