"""Finds the hot cells."""

from amaranth import Cat, Module, Mux, Value

from ..arithmetic import add_up
from ..block import register, select
from ..labellers.sparse.hash_table import Probes, probe
from ..labellers.sparse.layout import SparseLayout
from ..labellers.sparse.window import home_of_cell
from ..pipeline import Pipeline


def heat(m: Module, p: Pipeline, layout: SparseLayout, port: Probes, min_points: Value) -> None:
    """Add stages to `p`, after those of `look_aside`, that give a cell's `count` and whether it is `hot`.

    The table holds cells, so a probe reads the counts of one block. An inner digit of 1 moves it to the other block
    on that axis, where only the near side counts. The visits of a cell add up, and only its `last` goes on.
    """
    hashing, inner = layout.hashing, range(layout.hashing.inner)
    aside = Cat(p.digits[axis][0] for axis in inner)
    moved = [Mux(aside[axis], p.others[axis], p.places[axis]) for axis in inner]
    p.step(places=[*moved, *p.places[hashing.inner :]], aside=aside, exist=p.exist & ~(aside & ~p.has_other).any())
    colour, key = home_of_cell(hashing, p.places)
    p.drop("places", "others", "has_other", "digits")
    p.step(colour=colour, key=key)
    keys = [p.key] * hashing.colours
    p.drop("key")
    probe(m, p, port, keys)

    # Within a block, two cells' colours differ on just the axes on which their places do.
    counts = [payload[: layout.count_bits] for payload in port.payloads]
    beside = [p.exist & ((p.colour ^ colour) & p.aside == 0) for colour in range(hashing.colours)]
    p.step(counts=[Mux(near, count, 0) for near, count in zip(beside, counts, strict=True)])
    counts = p.counts
    p.drop("counts", "aside", "exist")
    p.let(count=select([p.colour == colour for colour in range(hashing.colours)], counts))
    add_up(p, in_block=counts)

    total = register(range(3**hashing.axes << layout.count_bits), "total")
    own_count = register(layout.count_bits, "own_count")
    with m.If(p.valid):
        m.d.sync += total.eq(Mux(p.first, 0, total) + p.in_block)
        with m.If(p.first):
            m.d.sync += own_count.eq(p.count)
    p.keep(p.last)
    p.drop("count", "in_block", "colour")
    p.step()
    p.step(count=own_count, hot=total >= min_points)
