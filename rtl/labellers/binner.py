"""From a point to the address of its cell in a lattice."""

from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Value
from amaranth.lib import data

from ...reference.tables.grid import MAX_RESOLUTION
from ..arithmetic import add_up, multiply, partial_products
from ..pipeline import Pipeline

_ADDENDS = 3  # per stage. A third costs one more LUT of delay, and keeps six axes within 16 clocks.


def lattice_layout(features: int, cells: int, guard: bool = False) -> data.StructLayout:
    """A lattice's shape. The last axis has no stride here: it is 1. `CellMap` explains `top_cell`.

    In a core with a `guard`, `guarded` has a bit for each axis that a guarded map uses. There, a mark gives −1.
    """
    counts = range(cells + 1)
    axes = {"sizes": data.ArrayLayout(counts, features), "strides": data.ArrayLayout(counts, features - 1)}
    return data.StructLayout({"top_cell": 1, "guarded": features * guard, **axes})


def locate(
    p: Pipeline, words: Sequence[Value], lattice: data.View, input_bits: int, cells: int, top_cell: bool = False
) -> None:
    """Add stages to `p` that give `cell`, the address of the cell that holds the point of these `words`.

    `lattice` is sampled with the words. Axes that a point lacks must have the word 0, or no word.
    Without `top_cell`, no logic is built for lattices that have one.
    """
    axes, cell_bits = range(len(words)), (cells - 1).bit_length()
    has_top = lattice.top_cell & top_cell
    factors = [(lattice.sizes[axis] - has_top)[: len(lattice.sizes[axis])] for axis in axes]
    p.let(strides=list(lattice.strides), has_top=has_top)
    p.step_beside_block(words=list(words), factors=factors)
    multiply(p, **{f"scaled{axis}": (p.words[axis], p.factors[axis]) for axis in axes})
    scaled = [getattr(p, f"scaled{axis}") for axis in axes]
    if top_cell:
        _divide_by_full_scale(p, scaled, input_bits)
    else:
        p.step(places=[product[input_bits:] for product in scaled])

    # A place's offset is its stride times itself, but the lattice's last axis needs no multiplier.
    strided = range(min(len(words), len(p.strides)))
    offsets = partial_products(p, **{f"offset{axis}": (p.places[axis], p.strides[axis]) for axis in strided})
    terms = [part[:cell_bits] for parts in offsets.values() for part in parts] + p.places[len(strided) :]
    add_up(p, _ADDENDS, cell=terms)
    p.let(cell=Cat(p.cell, Const(0, cell_bits))[:cell_bits])


def _divide_by_full_scale(p: Pipeline, scaled: list[Value], bits: int) -> None:
    """Add stages that give `places`: each product over 2^bits − 1 if `has_top`, and else over 2^bits.

    1 / (2^b − 1) = 2^−b + 2^−2b + …, so the quotient is a sum of shifted copies. Adding 2^−b outweighs
    the copies that are left out, once those that are kept reach below the largest quotient.
    """
    copies = -(-(MAX_RESOLUTION - 1).bit_length() // bits)
    most_bits = bits + (MAX_RESOLUTION - 1).bit_length()
    sums = {
        f"sum{axis}": [product.shift_left(copies * bits), p.has_top.shift_left(copies * bits)]
        + [Mux(p.has_top, product[:most_bits], 0).shift_left(copy * bits) for copy in range(copies)]
        for axis, product in enumerate(scaled)
    }
    add_up(p, _ADDENDS, **sums)
    width = len(scaled[0]) - bits
    p.let(places=[getattr(p, name)[(copies + 1) * bits :][:width] for name in sums])
