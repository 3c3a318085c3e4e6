"""The labellers, as routines. They know no algorithm: all that they read is the table, and the point.

The table lies in the RAM as its image (`labellers.images`), with the low halfword of each word first.
A learner writes it from start to end, and the host reads it back as it is.
"""

from ...reference.labeller_capacity import packed_label_bits
from ...reference.tables.prototypes import dropped_bits
from ..labellers.images import KIND_CODES, Header, MapHeader, PrototypeHeader, record_words
from .instructions import HALFWORD_BITS
from .places import Machine, Port, Routines, Variable
from .timing import Trips

CELLS, PROTOTYPES = KIND_CODES["cells"], KIND_CODES["prototypes"]

_HALFWORD_MASK = 2**HALFWORD_BITS - 1


class Table(Routines):
    """Holds a cell map of up to `cells`, or up to `prototypes`. Where one is 0, its routines are left out."""

    word = Port()  # takes the next word of a point

    length = Variable()  # the halfwords that are written so far
    filled = Variable()  # the bits of the last one that hold labels; 0 if it is full

    def __init__(
        self, machine: Machine, *, features: int, input_bits: int, clusters: int, cells: int = 0, prototypes: int = 0
    ) -> None:
        super().__init__(machine)
        self.most_features, self.most_cells, self.most_prototypes = features, cells, prototypes
        self.input_bits, self.full_scale, self.dropped_bits = input_bits, 2**input_bits - 1, dropped_bits(input_bits)
        self.label_bits, self.beyond = packed_label_bits(clusters), machine.beyond
        self.labels_per_halfword = HALFWORD_BITS // self.label_bits
        self.halfword_shift = self.labels_per_halfword.bit_length() - 1  # from a cell to its halfword

        map_halfwords = 2 * MapHeader.CELLS + -(-cells // self.labels_per_halfword)
        prototype_halfwords = 2 * (PrototypeHeader.RECORDS + prototypes * record_words(features))
        self.halfwords = machine.array(max(map_halfwords, prototype_halfwords), _HALFWORD_MASK)
        self.point = machine.array(features, self.full_scale)

    def trips(self, axes: int, prototypes: int = 0) -> Trips:
        """With cell maps of up to `axes`, and up to `prototypes`."""
        return {
            self.begin_cell_map: (2 * MapHeader.CELLS,),
            self.label_by_cell: (axes,),
            self.label_by_prototypes: (self.most_features, prototypes, self.most_features),
        }

    # The image, word by word

    def read(self, address: int) -> int:
        """What the host reads. Whatever lies beyond the end is 0."""
        place = address << 1
        if place >= self.length:
            return 0
        high = self.halfwords[place + 1] if place + 1 < self.length else 0
        return high << HALFWORD_BITS | self.halfwords[place]

    def write(self, address: int, value: int) -> None:
        place = address << 1
        self.halfwords[place] = value & _HALFWORD_MASK
        self.halfwords[place + 1] = value >> HALFWORD_BITS

    # Making a cell map: begin it, set each axis, and add the label of each cell in turn

    def begin_cell_map(self, features: int, top_cell: int) -> None:
        self.length, self.filled = 2 * MapHeader.CELLS, 0
        for place in range(self.length):
            self.halfwords[place] = 0
        self.write(Header.KIND, CELLS)
        self.write(Header.FEATURES, features)
        self.write(MapHeader.LABEL_BITS, self.label_bits)
        self.write(MapHeader.TOP_CELL, top_cell)

    def set_axis(self, axis: int, size: int, stride: int) -> None:
        address = MapHeader.AXES + axis * 2
        self.write(address, size)
        self.write(address + 1, stride)

    def add_cell(self, label: int) -> None:
        if self.filled:
            self.halfwords[self.length - 1] |= label << self.filled
        else:
            self.halfwords[self.length] = label
            self.length += 1
        self.filled = self.filled + self.label_bits & HALFWORD_BITS - 1

    # Making prototypes: begin them, and add each one's label; its centre may be set at any time after that

    def begin_prototypes(self, features: int) -> None:
        self.length = 2 * PrototypeHeader.RECORDS
        self.write(Header.KIND, PROTOTYPES)
        self.write(Header.FEATURES, features)
        self.write(PrototypeHeader.COUNT, 0)

    def record_length(self) -> int:
        """In halfwords: two for the label, and one for each feature, made even."""
        return self.halfwords[2 * Header.FEATURES] + 3 & ~1

    def record_of(self, prototype: int) -> int:
        return 2 * PrototypeHeader.RECORDS + self.record_length() * prototype

    def add_prototype(self, label: int) -> None:
        self.write(self.length >> 1, label)
        self.length += self.record_length()
        self.halfwords[self.length - 1] = 0  # in case no feature fills it
        self.halfwords[2 * PrototypeHeader.COUNT] += 1

    def set_centre(self, prototype: int, feature: int, value: int) -> None:
        self.halfwords[self.record_of(prototype) + 2 + feature] = value

    def label_of(self, prototype: int) -> int:
        return self.halfwords[self.record_of(prototype)]

    # Labelling

    def label_point(self) -> int:
        """Take a point's words, and give its label."""
        if self.most_prototypes and self.halfwords[2 * Header.KIND] == PROTOTYPES:
            return self.label_by_prototypes()
        return self.label_by_cell() if self.most_cells else 0

    def label_by_cell(self) -> int:
        cell = 0
        for axis in range(self.halfwords[2 * Header.FEATURES]):
            size = self.read(MapHeader.AXES + axis * 2)
            if self.halfwords[2 * MapHeader.TOP_CELL]:
                place = self.word * (size - 1) // self.full_scale
            else:
                place = self.word * size >> self.input_bits
            cell = cell * size + place
        labels = self.halfwords[2 * MapHeader.CELLS + (cell >> self.halfword_shift)]
        return labels >> (cell & self.labels_per_halfword - 1) * self.label_bits & (1 << self.label_bits) - 1

    def label_by_prototypes(self) -> int:
        features, record_length = self.halfwords[2 * Header.FEATURES], self.record_length()
        for feature in range(features):
            self.point[feature] = self.word >> self.dropped_bits
        record, label, least = 2 * PrototypeHeader.RECORDS, 0, self.beyond
        while record < self.length:
            centre, distance = record + 2, 0
            for feature in range(features):
                apart = abs(self.point[feature] - self.halfwords[centre + feature])
                distance += apart * apart
            if distance < least:
                label, least = self.halfwords[record], distance
            record += record_length
        return label
