"""Where cells and blocks are kept, and the reading of all the blocks that touch a cell."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Value

from ....reference.tables.hashing import Hashing
from ...arithmetic import lesser
from ...block import register
from ...pipeline import Pipeline
from .hash_table import Probes, probe
from .layout import SparseLayout, parity


def home_of_cell(hashing: Hashing, places: Sequence[Value]) -> tuple[Value, Value]:
    """Its colour and its key, as by `Hashing.homes_of_cells`."""
    key = Cat(place[axis < hashing.inner :] for axis, place in enumerate(places))
    return Cat(places[n][0] ^ parity(key, hashing.cell_colour_taps(n)) for n in range(hashing.inner)), key


def home_of_block(hashing: Hashing, places: Sequence[Value]) -> tuple[Value, Value]:
    """The colour and the key of the block that holds this cell, as by `Hashing.homes_of_blocks`."""
    inner, outer = places[: hashing.inner], places[hashing.inner :]
    colour = Cat(_colour_bit(hashing, inner[: axis + 1], outer) for axis in range(hashing.inner))
    return colour, _block_key(inner, outer)


def _colour_bit(hashing: Hashing, inner: Sequence[Value], outer: Sequence[Value]) -> Value:
    """That of the last axis of `inner`."""
    *before, place = inner
    return place[1] ^ parity(Cat(*outer, *(each[1:] for each in before)), hashing.block_colour_taps(len(before)))


def _block_key(inner: Sequence[Value], outer: Sequence[Value]) -> Value:
    return Cat(*(place[2:] for place in inner), *outer)


def read_window(m: Module, p: Pipeline, layout: SparseLayout, port: Probes) -> None:
    """Add stages to `p`, after those of `look_aside`, that read the eight blocks round its `places`.

    For each colour they give the block's `numbers`, and whether a hot cell of it `touches` the cell. `own` has a bit
    for the colour of the block that `places` are in.
    """
    hashing, colours = layout.hashing, range(layout.hashing.colours)

    # A colour's bit for an axis says whether its block is the cell's own on that axis, or the other. That depends on
    # what was chosen on the axes before, so each has a stage, and each doubles the partial choices.
    p.let(chosen=[Cat()], aside=[Cat()])
    for axis in range(hashing.inner):
        choices = []
        for bit in range(2):
            for chosen, aside in zip(p.chosen, p.aside, strict=True):
                before = [chosen.word_select(n, hashing.place_bits) for n in range(axis)]
                other = _colour_bit(hashing, [*before, p.places[axis]], p.places[hashing.inner :]) ^ bit
                choices.append((Cat(chosen, Mux(other, p.others[axis], p.places[axis])), Cat(aside, other)))
        p.step(chosen=[chosen for chosen, _ in choices], aside=[aside for _, aside in choices])

    blocks = [[chosen.word_select(n, hashing.place_bits) for n in range(hashing.inner)] for chosen in p.chosen]
    keys = [_block_key(inner, p.places[hashing.inner :]) for inner in blocks]
    p.let(within=Cat(place[0] for place in p.places[: hashing.inner]))
    p.drop("chosen", "places", "others")
    m.d.comb += port.table.eq(p.table)
    probe(m, p, port, keys)

    def near(aside: Value) -> Value:
        """A block's cells that touch the cell. On an axis where it is the other block, those are on the near side."""
        sides = [[~aside[n] | p.has_other[n] & (p.within[n] != side) for side in range(2)] for n in range(len(aside))]
        return Cat(Cat(sides[n][cell >> n & 1] for n in range(len(aside))).all() for cell in colours)

    found = [layout.block_in(payload) for payload in port.payloads]
    p.step(
        hot=[block.mask & near(aside) for block, aside in zip(found, p.aside, strict=True)],
        numbers=[block.number for block in found],
        own=Cat(aside == 0 for aside in p.aside),
    )
    p.step(touches=Cat(p.exist & hot.any() for hot in p.hot))
    p.drop("hot", "aside", "within", "has_other", "exist", "table")


def lowest_label(m: Module, p: Pipeline, label_bits: int, several_windows: bool) -> None:
    """Add stages to `p`, after those of `read_window`, that give the lowest `label` that touches, or `noise`.

    A cell with outer axes has `several_windows`, from its `first` to its `last`. Only the last goes on.
    """
    # A bit above the label makes a block that does not touch lose.
    p.step(ranks=[Cat(number[:label_bits], ~touch) for number, touch in zip(p.numbers, p.touches, strict=True)])
    p.drop("numbers", "touches", "own")
    while len(p.ranks) > 1:
        p.step(ranks=[lesser(*p.ranks[n : n + 2]) for n in range(0, len(p.ranks), 2)])
    (rank,) = p.ranks
    p.drop("ranks")
    if several_windows:
        so_far = register(len(rank), "lowest_so_far")
        with m.If(p.valid):
            m.d.sync += so_far.eq(Mux(p.first, rank, lesser(rank, so_far)))
        p.keep(p.last)
        p.step()
        rank = so_far
    p.let(label=rank[:-1], noise=rank[-1])
