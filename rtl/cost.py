"""What a core costs on an ECP5, with no synthesis: memories are read off its design, and logic is worked out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import cache
from math import ceil
from typing import Any, NamedTuple

from amaranth import Elaboratable, Shape
from amaranth.hdl import Fragment, MemoryInstance, ShapeLike

from ..reference.capacity import BUNDLE_FEATURES
from .axi import WORD_BITS
from .dither import Dither, dither_multipliers, dithered_features
from .row_makers import piece_words, ring_words

SHELL_CLOCKS = 8  # more than the shell takes to hand a frame to a job, or a label to the port

_BRAM_SHAPES = {1: 16384, 2: 8192, 4: 4096, 9: 2048, 18: 1024, 36: 512}  # width: depth
_LUT_RAMS_PER_BRAM = 32  # of 16 × 4 bits; a memory that needs fewer becomes LUTs
_LUTS_PER_LUT_RAM = 8  # with its share of the read multiplexer
_LUTS_PER_BRAM = 6  # its enables, and its share of the multiplexers
_DSP_BITS = 18
_SKID_ITEMS = 2
_SHORT_BEAT = 4  # words
_FRONT_END_ROWS = 16  # more than its stages and its skid buffer hold
_ECP5_85F = (83_640, 208, 156)


@dataclass(frozen=True)
class Estimate:
    luts: int
    brams: int
    dsps: int

    @property
    def share(self) -> float:
        """The mean of the three, each as a fraction of an ECP5-85F's: one number by which to rank cores."""
        return sum(used / held for used, held in zip((self.luts, self.brams, self.dsps), _ECP5_85F, strict=True)) / 3


class Memory(NamedTuple):
    bits: int  # of a word
    depth: int
    copies: int = 1  # one for each read port


class Bounds(NamedTuple):
    """Clocks that a core never exceeds, whatever the data, if its labels are taken as they come.

    A rate has two parts: any n points in a row are taken within `wait + n · per point` clocks.
    So a source that gives a point every `per point` clocks needs a FIFO of `wait / per point` points.
    The bounds are for a frame that finds the core idle. Frames sent back to back take `label_wait` each.
    """

    load: int  # per point of a fit frame
    fit: int  # from that frame's last beat to the end of the fit
    label: int  # per point of any other frame
    latency: int  # from the beat that ends a point to the beat with its label
    setup: int = 0  # from `start` until the fit frame can flow at its rate
    load_wait: int = 0
    label_wait: int = 0


def memories_of(core: Callable[[Any], Elaboratable], capacity: Any) -> tuple[Memory, ...]:
    """Every memory of `core(capacity)`. The first call elaborates the core, which takes about a second."""
    return _elaborated_memories(core, capacity)


@cache
def _elaborated_memories(core: Callable[[Any], Elaboratable], capacity: Any) -> tuple[Memory, ...]:
    return tuple(_memories_in(Fragment.get(core(capacity), None)))


def _memories_in(fragment: Any) -> Iterator[Memory]:
    if isinstance(fragment, MemoryInstance) and fragment._read_ports:  # synthesis drops one that nothing reads
        yield Memory(bits_of(fragment._data.shape), fragment._data.depth, len(fragment._read_ports))
    for child, *_ in fragment.subfragments:
        yield from _memories_in(child)


def estimate_word_by_word(estimate: Callable[[Any], Estimate], capacity: Any, words: tuple[str, str]) -> Estimate:
    """`estimate(capacity)`, for a sweep over the two word lengths that are named `words`.

    No part of a pipelined core grows with both, so what each adds to the default core is priced alone.
    A sweep of n × m lengths then elaborates n + m cores. A serial core's one word holds both kinds.
    """
    if capacity.serial:
        return estimate(capacity)
    first, second = ({name: getattr(type(capacity), name)} for name in words)
    parts = [astuple(estimate(replace(capacity, **defaults))) for defaults in (first, second, first | second)]
    return Estimate(*(one + other - neither for one, other, neither in zip(*parts, strict=True)))


def bits_of(shape: ShapeLike) -> int:
    return Shape.cast(shape).width


def dsps_for(left_bits: int, right_bits: int) -> int:
    """A piece of one bit needs none."""
    return ceil((left_bits - 1) / _DSP_BITS) * ceil((right_bits - 1) / _DSP_BITS)


class Intake(NamedTuple):
    """The way into a learner's core, for dense or aligned points of any number of features."""

    clocks: int  # per point, at most
    points: int  # the most that it holds, since each may be a single word

    @classmethod
    def of(cls, capacity: Any, lanes: int) -> Intake:
        """For rows of `lanes` words."""
        features, bus_words = capacity.features + capacity.target_words, capacity.bus_words
        rows, beats = -(-features // lanes), -(-features // bus_words)
        aligned = -(-features // piece_words(bus_words, lanes, features))
        # The ring learns of its room a clock late. It makes up for that if a beat is short or holds two points.
        # Otherwise it can lose a clock to each beat and each row.
        keeps_up = rows == 1 and (features <= bus_words <= _SHORT_BEAT or 2 * features <= bus_words)
        dense = 1 if keeps_up else rows + beats
        has_ring = bus_words > 1
        words = _SKID_ITEMS * (bus_words + 1) + has_ring * (ring_words(bus_words, lanes) + 1)  # and a shifter's row
        return cls(max(aligned, has_ring * dense), words + capacity.front_end * _FRONT_END_ROWS + Dither.MOST_ROWS)


def shell_bounds(capacity: Any, intake: Intake, label_clocks: int, label_latency: int, setup: int, fit: int) -> Bounds:
    """Of a core whose learner never stalls the frame, and whose labeller takes a point every `label_clocks`.

    `fit` counts from when the learner has the last point.
    """
    burst = capacity.bus_words * intake.clocks + SHELL_CLOCKS  # the points of one beat are taken at once
    label, draining = max(intake.clocks, label_clocks), label_latency + SHELL_CLOCKS
    return Bounds(
        setup=setup,
        load=intake.clocks,
        load_wait=burst,
        fit=intake.points * intake.clocks + fit,
        label=label,
        label_wait=burst + capacity.bus_words * label + draining,  # each frame drains before the next begins
        latency=(intake.points + 1) * label + draining,
    )


def points_per_clock(capacity: Any, features: int) -> int:
    return capacity.point_lanes if features == BUNDLE_FEATURES else 1


def total(
    capacity: Any, lanes: int, memories: Iterable[Memory], luts: float, dsps: int, dither: bool = True
) -> Estimate:
    """An algorithm's logic and memories, with the parts of the shell that grow: its way in, for rows of `lanes`."""
    brams = 0
    for bits, depth, copies in memories:
        # Pieces of a word, down to a byte of nine bits, can share a block with pieces from other depths.
        blocks = min(
            ceil(ceil(depth / rows) * ceil(bits / min(width, 9)) * min(width, 9) / width)
            for width, rows in _BRAM_SHAPES.items()
        )
        lut_rams = ceil(depth / 16) * ceil(bits / 4)
        if lut_rams < _LUT_RAMS_PER_BRAM * blocks:
            luts += copies * lut_rams * _LUTS_PER_LUT_RAM
        else:
            brams += copies * blocks
    ring = ring_words(capacity.bus_words, lanes)
    luts += (
        (lanes + capacity.bus_words) * (WORD_BITS if capacity.front_end else capacity.input_bits) * ring.bit_length()
    )
    if capacity.front_end:
        luts, dsps = luts + 170 * lanes + 130 * capacity.features, dsps + 2 * lanes
        luts += capacity.gaps * (70 * lanes + 35 * capacity.features)
    if dither:
        words = dither_multipliers(capacity, lanes)
        luts, dsps = luts + 5 * capacity.input_bits * words + 50 * dithered_features(capacity), dsps + words
    return Estimate(round(luts + _LUTS_PER_BRAM * brams), brams, dsps)
