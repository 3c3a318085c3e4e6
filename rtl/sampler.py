"""The sampler's two halves: whose turn it is, and which rows are rare. The model is `reference.sampler`."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.sampler import HASH_BITS, HASH_ROUNDS, MAX_FRAME_POINTS, PART_BITS, RARE_ROWS, hash_round
from .arithmetic import multiply_far
from .block import Block, assign
from .pipeline import Pipeline, Skid


class Picker(Block):
    """Gives one pick for each stratum, at up to one per clock and without end. Reset it between frames.

    The rows go round the slots in *laps*, and lap n is cut into *strata* of n rows. A pick is a `row` of
    the frame, and its `slot`. A pick that would lie beyond its lap is `void`, and names its stratum's first
    row instead. The first lap, which is `opening`, picks every row. The model is `reference.sampler.picks`.

    Two picks in a row are less than two laps apart, so a `row` keeps only the low bits that tell so many apart.
    """

    slots: Signal  # how many the store has
    seed: Signal  # of the hash
    o: stream.Interface  # the picks, by ascending row

    def __init__(self, points: int) -> None:
        self._pick = data.StructLayout({"row": range(2 * points), "slot": range(points), "void": 1, "opening": 1})
        super().__init__(
            {"slots": In(range(points + 1)), "seed": In(2 * HASH_BITS), "o": Out(stream.Signature(self._pick))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.picks = picks = Skid(self._pick)
        wiring.connect(m, picks.o, wiring.flipped(self.o))

        number = Signal(2 * HASH_BITS)  # of the stratum
        p = Pipeline(m, "stratum", Const(1), picks.i.ready, left=number[:HASH_BITS], right=number[HASH_BITS:])
        with m.If(p.moving):
            m.d.sync += number.eq(number + 1)
        for round_ in range(HASH_ROUNDS):
            left, right = hash_round(p.left, p.right, self.seed, round_)
            p.step(left=left[:HASH_BITS], right=right[:HASH_BITS])

        # `room` is the slots from the stratum's first to the last. `length` is the lap's number until that fills them.
        lap, lap_row, opening = (
            Signal(MAX_FRAME_POINTS.bit_length(), init=1),
            Signal(self._pick["row"].shape),
            Signal(init=1),
        )
        room, length = Signal.like(self.slots), Signal.like(self.slots, init=1)
        goes_on = Signal()  # the lap has another stratum after this one
        with m.If(~p.valid):
            m.d.sync += [room.eq(self.slots), goes_on.eq(self.slots > 1)]
        with m.Elif(p.moving & goes_on):
            m.d.sync += [room.eq(room - length), goes_on.eq(room > length.shift_left(1))]
        with m.Elif(p.moving):
            m.d.sync += [room.eq(self.slots), lap_row.eq(lap_row + self.slots), opening.eq(0)]
            m.d.sync += [lap.eq(lap + 1), length.eq(length + (length != self.slots))]
            m.d.sync += goes_on.eq(self.slots > length + 1)
        p.step(lap=lap, lap_row=lap_row, opening=opening, room=room, slot=(self.slots - room)[: len(room)])

        multiply_far(p, scaled=(p.left, p.lap))
        offset = p.scaled[HASH_BITS:]
        p.step(void=offset >= p.room, offset=offset[: len(room)])
        p.step(slot=(p.slot + Mux(p.void, 0, p.offset))[: len(room)])
        m.d.comb += picks.i.valid.eq(p.valid)
        m.d.comb += assign(picks.i.payload, row=p.lap_row + p.slot, slot=p.slot, void=p.void, opening=p.opening)
        return m


class Census:
    """Builds into `m` a count of the points in each *part* of each feature's range, up to `RARE_ROWS`.

    A count is a row of bits that fills from below, so its top bit says that the part is no longer rare.
    """

    def __init__(self, m: Module, features: int) -> None:
        self._m, parts = m, range(2**PART_BITS)
        self._counts = [[Signal(RARE_ROWS, name=f"seen{axis}_{part}") for part in parts] for axis in range(features)]

    def is_rare(self, words: list[Value]) -> Value:
        """Whether a point with these first words would be rare now."""
        pairs = zip(self._counts, words, strict=False)
        return ~Cat(Cat(count[-1] for count in counts).bit_select(word[-PART_BITS:], 1) for counts, word in pairs).all()

    def count(self, words: list[Value]) -> None:
        """Count a point, under the conditions that enclose this call."""
        for counts, word in zip(self._counts, words, strict=False):
            for part, count in enumerate(counts):
                with self._m.If(word[-PART_BITS:] == part):
                    self._m.d.sync += count.eq(Cat(1, count))

    def clear(self) -> None:
        self._m.d.sync += [count.eq(0) for counts in self._counts for count in counts]
