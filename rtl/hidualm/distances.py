"""The squared distance between two points, with one multiplier for every two features.

Winograd's pairing is exact. Summed over pairs of features (0, 1):

    ‖x − y‖²  =  Σ (x₀ − x₁)²  +  Σ (y₀ − y₁)²  −  2 Σ (x₀ − y₁)(y₀ − x₁)

Each of the first two sums is a point's own: its *norm*, which is stored beside its words. A point's *bias* is its norm
and whatever else is to be added to every distance from it. All of this holds for each row of a point alone.
"""

from collections.abc import Sequence
from itertools import batched

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from ..arithmetic import add_up
from ..block import assign, register
from ..pipeline import Pipeline
from .shapes import Shapes


def add_products(p: Pipeline, one: data.View, other: data.View) -> None:
    """Add stages to `p` that give `products`, the last sum above. That of a row with itself is its norm."""
    padding = [Const(0, len(one[0]))] * (len(one) % 2)
    pairs = zip(*(batched([*words, *padding], 2, strict=True) for words in (one, other)), strict=True)
    p.step(products=[[x[0] - y[1], y[0] - x[1]] for x, y in pairs])
    p.step_beside_block(products=[left * right for left, right in p.products])
    add_up(p, products=p.products)


def biased(m: Module, shapes: Shapes, stored: data.View, lift: Value) -> data.View:
    """A stored row, with a lift added to its norm."""
    row = Signal(shapes.biased, name="biased")
    m.d.comb += assign(row, words=stored.words, bias=stored.norm + lift)
    return row


def measure(m: Module, p: Pipeline, shapes: Shapes, words: Sequence[data.View], biases: Sequence[Value]) -> None:
    """Continue `p`, which has two points row by row, to their `distance`. Only the `last_row` goes on."""
    p.let(bias=sum(biases))
    add_products(p, *words)
    p.step(distance=(p.bias - p.products.shift_left(1))[: shapes.distance])
    if shapes.capacity.point_rows > 1:
        distance = register(shapes.distance, "distance")
        with m.If(p.valid):
            m.d.sync += distance.eq(Mux(p.row == 0, 0, distance) + p.distance)
        p.keep(p.last_row)
        p.step()
        p.let(distance=distance)


def inserted(lowest: Sequence[Value], value: Value, gives_way: Sequence[Value] | None = None) -> list[Value]:
    """An ascending list after it has seen one more value, which loses its highest.

    `gives_way` says of each rank whether the value is lower, if that is known already. A rank that is narrower than
    the value sees only its low bits.
    """
    gives_way = gives_way or [value[: len(old)] < old for old in lowest]
    new = [Mux(gives_way[0], value, lowest[0])]
    for rank in range(1, len(lowest)):
        new.append(Mux(gives_way[rank - 1], lowest[rank - 1], Mux(gives_way[rank], value, lowest[rank])))
    return [item[: len(old)] for item, old in zip(new, lowest, strict=True)]
