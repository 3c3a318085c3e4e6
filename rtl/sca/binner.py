"""From points to the addresses of their cells."""

from typing import Any

from amaranth import Module
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..arithmetic import add_up, multiply
from ..block import Block, assign
from ..bundles import points_of, present_in
from ..pipeline import Pipeline
from .shapes import Shapes


class Binner(Block):
    """The address of each point's cell, about a dozen clocks later. It is always ready."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "i": In(shapes.rows),
                "o": Out(shapes.located),
                "sizes": In(data.ArrayLayout(range(capacity.cells + 1), capacity.features)),
                "geometry": In(shapes.geometry),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, row = self._shapes.capacity, self.i.payload
        axes, bits = range(capacity.features), len(self.o.addresses[0])
        addresses = []
        for lane, words in enumerate(points_of(row)):
            p = Pipeline(m, f"lane{lane}_bin", self.i.valid, last=row.last, torn=row.torn, present=present_in(row))
            p.step(words=[*words, *row.words[len(words) :]], sizes=list(self.sizes))
            p.step_beside_block(words=p.words, sizes=p.sizes)
            multiply(p, **{f"scaled{axis}": (p.words[axis], p.sizes[axis]) for axis in axes})
            p.step()  # the stages around a product can lie beside its DSP block
            places = [getattr(p, f"scaled{axis}")[capacity.input_bits :] for axis in axes]
            p.step(places=places, strides=list(self.geometry.strides))
            multiply(p, **{f"offset{axis}": (p.places[axis], p.strides[axis]) for axis in axes[:-1]})
            p.step(offsets=[getattr(p, f"offset{axis}")[:bits] for axis in axes[:-1]])
            add_up(p, address=[*p.offsets, p.places[-1]])
            addresses.append(p.address[:bits])
            if lane == 0:
                m.d.comb += assign(self.o, valid=p.valid, present=p.present, last=p.last, torn=p.torn)
        m.d.comb += [
            self.i.ready.eq(1),
            *(port.eq(value) for port, value in zip(self.o.addresses, addresses, strict=True)),
        ]
        return m
