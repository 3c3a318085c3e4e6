"""Which slot of the store a row takes. The model is `reference.sampler`, which explains the words."""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ....reference.sampler import HASH_BITS, PART_BITS, RARE_ROWS, RARE_SHIFT, WATCHED_FEATURES, hash_words
from ...serial.places import Array, Machine, Port, Routines, Variable
from ...serial.timing import Trips

_PARTS = WATCHED_FEATURES << PART_BITS
_HASH_MASK = 2**HASH_BITS - 1


class Sampler(Routines):
    features = Port()
    store_points = Port()
    seed = Port()

    lap = Variable()
    slot = Variable()  # the next row's own
    stratum = Variable()  # the number of the next one
    stratum_end = Variable()  # the slot at which it starts
    picked = Variable()  # the slot that the present one picks
    rare_rows = Variable()  # so far

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, words: Array) -> None:
        super().__init__(machine)
        self.words, self.part_shift = words, capacity.input_bits - PART_BITS
        self.seen, self.pins = machine.array(_PARTS, RARE_ROWS), machine.array(capacity.points, 1)

    def trips(self) -> Trips:
        return {self.is_rare: (WATCHED_FEATURES,)}

    def clear(self) -> None:
        self.lap, self.slot, self.stratum, self.rare_rows = 0, self.store_points, 0, 0
        for part in range(_PARTS):
            self.seen[part] = 0

    def slot_for(self, first: int) -> int:
        """For the next row, whose words start at `first`; or −1 if it takes none."""
        if self.slot == self.store_points:
            self.lap += 1
            self.slot, self.stratum_end = 0, 0
        slot = self.slot
        self.slot += 1
        if slot == self.stratum_end:
            fraction, _ = hash_words(self.stratum & _HASH_MASK, self.stratum >> HASH_BITS, self.seed)
            self.picked = slot + (self.lap * fraction >> HASH_BITS)
            self.stratum += 1
            self.stratum_end += self.lap
        if self.is_rare(first) and self.rare_rows < self.store_points >> RARE_SHIFT:
            self.rare_rows += 1
            if self.lap > 1:
                slot = self.store_points - self.rare_rows
            self.pins[slot] = 1
        elif self.lap == 1:
            self.pins[slot] = 0
        elif slot != self.picked or self.pins[slot]:
            return -1
        return slot

    def is_rare(self, first: int) -> int:
        """It also counts the row."""
        rare = 0
        for feature in range(min(self.features, WATCHED_FEATURES)):
            part = feature << PART_BITS | self.words[first + feature] >> self.part_shift
            if self.seen[part] < RARE_ROWS:
                self.seen[part] += 1
                rare = 1
        return rare
