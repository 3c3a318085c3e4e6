"""From words to a cell, and from a cell to those beside it. The model is `Axes`."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data

from ....reference.tables.sparse_cells import CIRCLE_MULTIPLE
from ...block import assign, net, register
from ...pipeline import Pipeline
from .layout import SparseLayout

OWN, BELOW, ABOVE = range(3)  # the digits of an `Odometer`
DIGIT_BITS = 2
SETTLING_CLOCKS = 3


def axes_layout(layout: SparseLayout) -> data.ArrayLayout:
    """What a labeller needs of each axis. One that is not `used` has only the place 0."""
    fields = {"last_word": layout.input_bits, "shift": range(layout.input_bits), "wraps": 1, "used": 1}
    return data.ArrayLayout(data.StructLayout(fields | {"last_place": layout.hashing.place_bits}), layout.hashing.axes)


def settle_axis(m: Module, axis: Any, last_word: Value, shift: Value, wraps: Value, used: ValueLike) -> Value:
    """Keep the register `axis` in step with its settings. Returns whether they clash, `SETTLING_CLOCKS` late."""
    whole, rest = register(len(last_word), "whole_cells"), register(len(last_word), "rest_of_a_cell")
    m.d.sync += Cat(rest, whole).eq(last_word.shift_left(len(rest)) >> shift)
    last_place = register(len(whole), "last_place")
    m.d.sync += last_place.eq(Mux(used, whole - wraps, 0))
    m.d.sync += assign(axis, last_word=last_word, shift=shift, wraps=wraps & used, used=used, last_place=last_place)
    uneven = rest.any() | whole[: CIRCLE_MULTIPLE.bit_length() - 1].any()
    clash = Signal(name="clash")
    m.d.sync += clash.eq(last_place[len(axis.last_place) :].any() | axis.wraps & uneven)
    return clash


def locate(p: Pipeline, layout: SparseLayout, words: Sequence[Value]) -> None:
    """Add stages to `p` that give the `cell` of these words on its `axes`, and whether they are `outside`."""
    pairs, bits = list(zip(words, p.axes, strict=True)), layout.hashing.place_bits
    p.step(
        places=[Cat(word >> axis.shift, Const(0, bits))[:bits] for word, axis in pairs],
        beyond=Cat(axis.used & ((word == 0) | (word > axis.last_word)) for word, axis in pairs),
        full_circle=Cat(axis.wraps & (word == axis.last_word) for word, axis in pairs),
    )
    places = (Mux(closed, 0, place) for closed, place in zip(p.full_circle, p.places, strict=True))
    p.step(cell=layout.cell(Cat(places)), outside=p.beyond.any())
    p.drop("places", "beyond", "full_circle")


def look_aside(p: Pipeline, layout: SparseLayout) -> None:
    """Add stages to `p` that find the neighbours of its `cell`, on its `axes`.

    On an inner axis, one neighbour shares the cell's block: `others` has the other's place, and `has_other` says if
    there is one. On an outer axis the cell moves as `digits` say. That gives `places`, and whether they `exist`.
    """
    pairs, inner, bits = list(zip(p.cell, p.axes, strict=True)), layout.hashing.inner, layout.hashing.place_bits
    p.step(
        below=[Mux(place == 0, axis.last_place, place - 1)[:bits] for place, axis in pairs],
        above=[Mux(place == axis.last_place, 0, place + 1)[:bits] for place, axis in pairs],
        has_below=[axis.wraps | (place != 0) for place, axis in pairs],
        has_above=[axis.wraps | (place != axis.last_place) for place, axis in pairs],
    )
    outer = [(n, p.digits[n]) for n in range(inner, len(pairs))]
    moved = [Mux(digit == OWN, p.cell[n], Mux(digit == BELOW, p.below[n], p.above[n])) for n, digit in outer]
    p.step(
        others=[Mux(p.cell[n][0], p.above[n], p.below[n]) for n in range(inner)],
        has_other=Cat(Mux(p.cell[n][0], p.has_above[n], p.has_below[n]) for n in range(inner)),
        places=[*(p.cell[n] for n in range(inner)), *moved],
        exist=Cat((digit == OWN) | Mux(digit == BELOW, p.has_below[n], p.has_above[n]) for n, digit in outer).all(),
    )
    p.drop("axes", "below", "above", "has_below", "has_above")


class Odometer:
    """Builds into `m` a digit for each axis. Each `turn` counts on, and each digit goes from 0 to its `highest`."""

    digits: data.View
    first: Signal  # every digit is 0
    last: Signal  # every digit is at its highest

    def __init__(self, m: Module, turn: Value, highest: Sequence[ValueLike]) -> None:
        self.digits = Signal(data.ArrayLayout(DIGIT_BITS, len(highest)), name="digits")
        at_top = [digit == top for digit, top in zip(self.digits, highest, strict=True)]
        self.first, self.last = Signal(name="first", init=1), net(m, "last", Cat(at_top).all())
        with m.If(turn):
            m.d.sync += self.first.eq(self.last)
            for axis, digit in enumerate(self.digits):
                with m.If(Cat(at_top[:axis]).all()):
                    m.d.sync += digit.eq(Mux(at_top[axis], 0, digit + 1))
