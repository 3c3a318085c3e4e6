"""Rules as the entries of their memories, and those entries as the records of an image.

After the two words that begin every image come the lanes and the slots that its keys were hashed for. Then
comes a *record* for each entry in use, section by section and in rising order of address. A record is a *tag*
(the section's number above a 24-bit address) and the entry's fields, at widths that hold any core's.
The tag of `Section.END` closes the list, and the whole image of the prototypes follows it.

An empty slot needs no record: a loader empties those that it is led past. Every `MILESTONE`-th slot has one all
the same, and so has the last, so that no single access of the table port takes long.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, cast

import bitstring
import numpy as np
from amaranth import Cat, Const, Shape, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data
from numpy.typing import NDArray

from ....reference.errors import InputError
from ....reference.tables.primes import FAINT, GROUP_FEATURES, max_partitions, prime_table
from ....reference.tables.prototypes import Prototypes
from ....reference.tables.rules import KEY_COLUMNS, MAX_LEVELS, ROW_SEGMENTS, Cuts, Level, Rules
from ...table_port import IMAGE_WORD_BITS
from ..packing import take
from .layout import KeyLayout, RulesLayout

TAG_ADDRESS_BITS = 24
MILESTONE = 64


class Section(IntEnum):
    HEADER = 0
    RULES = 1
    ROWS = 2
    KEYS = 3
    LEAVES = 4
    END = 5


# The width of each field in a record, in the order of the entry's layout, from the lowest bit of its first word up.
_FIELD_BITS = {
    Section.HEADER: [32] * (3 + MAX_LEVELS),  # last bin, faint limit, last level; each level's nodes
    Section.RULES: [32, 32],  # first row, rows
    Section.ROWS: [15, 1] * ROW_SEGMENTS * GROUP_FEATURES,  # end, lit; lane by lane
    Section.KEYS: [32, 32, 64, 32],  # step, label so far, product, next label
    Section.LEAVES: [32],  # label
}
RECORD_WORDS = {section: sum(widths) // IMAGE_WORD_BITS for section, widths in _FIELD_BITS.items()}

Contents = dict[Section, dict[int, list[int]]]  # the fields of each section's entries, by address


def depth_of(section: Section, layout: RulesLayout) -> int:
    return (1, layout.rules, layout.rule_rows, layout.slots, layout.nodes)[section]


def shape_of(section: Section, layout: RulesLayout) -> Any:
    return (layout.header, layout.rule, layout.row, layout.keys.entry, layout.label_bits)[section]


def most_words(layout: RulesLayout) -> int:
    """Of what `encode` gives."""
    return 2 + sum(depth_of(section, layout) * (1 + words) for section, words in RECORD_WORDS.items()) + 1


def _widths(shape: ShapeLike) -> list[int]:
    """Of the fields at the bottom of a layout, lowest first."""
    if isinstance(shape, data.Layout):
        return [width for _, field in shape for width in _widths(field.shape)]
    return [Shape.cast(shape).width]


def entry_of(shape: ShapeLike, fields: Sequence[int]) -> Any:
    """A memory's word with these fields. Those that are left out are 0."""
    bits = offset = 0
    for field, width in zip(fields, _widths(shape), strict=False):
        bits, offset = bits | field << offset, offset + width
    return shape.from_bits(bits) if isinstance(shape, data.Layout) else bits


def pieces_of(section: Section, entry: Any) -> list[list[tuple[int, Value]]]:
    """For each word of a record, the slices of the signal `entry` that it holds, each with its place in the word."""
    words: list[list[tuple[int, Value]]] = [[] for _ in range(RECORD_WORDS[section])]
    start = place = 0
    for width, room in zip(_widths(entry.shape()), _FIELD_BITS[section], strict=False):
        field = Value.cast(entry)[start : start + width]
        for low in range(0, width, IMAGE_WORD_BITS):
            word, shift = divmod(place + low, IMAGE_WORD_BITS)
            words[word].append((shift, field[low : low + IMAGE_WORD_BITS]))
        start, place = start + width, place + room
    return words


def words_of(section: Section, entry: Any) -> list[Value]:
    """The words of the record of the signal `entry`."""
    words = []
    for pieces in pieces_of(section, entry):
        word = Cat()
        for place, piece in pieces:
            word = Cat(word, Const(0, place - len(word)), piece)
        words.append(Cat(word, Const(0, IMAGE_WORD_BITS - len(word))))
    return words


def contents_of(table: Rules, layout: RulesLayout) -> Contents:
    """What the memories of this layout hold for `table`, which must fit."""
    rules: list[list[int]] = []
    rows: list[list[int]] = []
    for level in table.levels:
        _lay_out_cuts(level.cuts, rules, rows)
    nodes = [len(level.cuts.segment_counts) for level in table.levels]
    return {
        Section.HEADER: {0: [table.resolution - 1, table.faint_limit, len(table.levels) - 1, *nodes]},
        Section.RULES: dict(enumerate(rules)),
        Section.ROWS: dict(enumerate(rows)),
        Section.KEYS: _hashed_keys(table, layout.keys),
        Section.LEAVES: {leaf: [label] for leaf, label in enumerate(table.leaf_labels.tolist())},
    }


def _lay_out_cuts(cuts: Cuts, rules: list[list[int]], rows: list[list[int]]) -> None:
    """Append a level's rules and their rows."""
    segments, firsts = np.column_stack([cuts.ends, cuts.lit]), cuts.first_segments
    for group in range(cuts.groups):
        features = slice(group * GROUP_FEATURES, (group + 1) * GROUP_FEATURES)
        for starts, counts in zip(firsts[:, features], cuts.segment_counts[:, features], strict=True):
            length = -(-int(counts.max()) // ROW_SEGMENTS)
            rules.append([len(rows) if length else 0, length])
            if length:
                places = np.minimum(np.arange(length * ROW_SEGMENTS), counts[:, None] - 1)  # the last one repeats
                run = segments[starts[:, None] + places]
                rows += run.reshape(len(counts), length, -1).swapaxes(0, 1).reshape(length, -1).tolist()


def _hashed_keys(table: Rules, layout: KeyLayout) -> dict[int, list[int]]:
    primes, slots = prime_table(layout.lanes, layout.partitions), {}
    for number, level in enumerate(table.levels):
        groups, counts = level.keys[:, 0], level.key_counts
        steps = number * level.cuts.groups + groups
        products = primes[np.arange(layout.lanes), level.keys[:, 2 : 2 + layout.lanes]].prod(axis=1)
        labels = np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]
        for entry in np.column_stack([steps, level.keys[:, 1], products, labels]).tolist():
            slot = layout.first_slot(*entry[:3])
            while slot in slots:
                slot = (slot + 1) % layout.slots
            slots[slot] = entry
    return slots


def _format(section: Section) -> str:
    return ",".join(f"u{width}" for width in reversed(_FIELD_BITS[section]))  # bitstring begins at the highest bit


def _packed(section: Section, fields: list[int]) -> list[int]:
    """A record's words. Fields that are left out are 0."""
    record = bitstring.pack(_format(section), *[0] * (len(_FIELD_BITS[section]) - len(fields)), *reversed(fields))
    return cast(list[int], bitstring.Array.from_bytes(f"u{IMAGE_WORD_BITS}", record.to_bytes()).to_list()[::-1])


def _unpacked(section: Section, words: list[int]) -> list[int]:
    return cast(list[int], bitstring.Array(f"u{IMAGE_WORD_BITS}", words[::-1]).data.unpack(_format(section))[::-1])


def encode(table: Rules, layout: RulesLayout) -> list[int]:
    """The image, from its third word up to the prototypes."""
    contents, stride = contents_of(table, layout), min(MILESTONE, layout.slots)
    contents[Section.KEYS] = {slot: [] for slot in range(stride - 1, layout.slots, stride)} | contents[Section.KEYS]
    words = [layout.lanes, layout.slots]
    for section, entries in contents.items():
        for address, fields in sorted(entries.items()):
            words += [section << TAG_ADDRESS_BITS | address, *_packed(section, fields)]
    return [*words, Section.END << TAG_ADDRESS_BITS]


def read_records(words: Iterator[int]) -> tuple[int, Contents]:
    """The lanes and the contents in what `encode` gave. It takes no word beyond that."""
    lanes, _ = take(words, 2)
    contents: Contents = {section: {} for section in RECORD_WORDS}
    while True:
        number, address = divmod(take(words, 1)[0], 2**TAG_ADDRESS_BITS)
        if number > Section.END:
            raise InputError(f"an image of rules has no section {number}")
        if (section := Section(number)) == Section.END:
            return lanes, contents
        contents[section][address] = _unpacked(section, take(words, RECORD_WORDS[section]))


def rules_of(lanes: int, contents: Contents, prototypes: Prototypes) -> Rules:
    """The inverse of `contents_of`."""
    try:
        last_bin, faint_limit, last_level, *nodes = contents[Section.HEADER][0]
        groups, levels, first_rule = -(-prototypes.features // GROUP_FEATURES), [], 0
        steps, keys = _listed_keys(contents, prime_table(min(lanes, GROUP_FEATURES), max_partitions(last_bin + 1)))
        keys[:, 0] = steps % groups
        for level in range(last_level + 1):
            cuts = _cuts_of(contents, first_rule, nodes[level], prototypes.features, last_bin)
            levels.append(Level(cuts, keys[steps // groups == level]))
            first_rule += groups * nodes[level]
        leaves = contents[Section.LEAVES]
        leaf_labels = np.array([leaves[leaf][0] for leaf in range(len(leaves))], np.int64)
    except LookupError:
        raise InputError("an image of rules lacks an entry that it refers to") from None
    return Rules(last_bin + 1, faint_limit, tuple(levels), leaf_labels, prototypes)


def _cuts_of(contents: Contents, first_rule: int, nodes: int, features: int, last_bin: int) -> Cuts:
    counts, segments, per_lane = [], [], 2 * ROW_SEGMENTS
    for node in range(nodes):
        for feature in range(features):
            group, lane = divmod(feature, GROUP_FEATURES)
            first, length = contents[Section.RULES][first_rule + group * nodes + node]
            own: list[tuple[int, int]] = []
            for row in range(first, first + length):
                fields = contents[Section.ROWS][row][lane * per_lane : (lane + 1) * per_lane]
                own += zip(fields[::2], fields[1::2], strict=True)
            count = next((place + 1 for place, (end, _) in enumerate(own) if end == last_bin), len(own))
            counts.append(count)
            segments += own[:count]
    ends, lit = np.array(segments, np.int64).reshape(-1, 2).T
    return Cuts(np.array(counts, np.int64).reshape(nodes, features), ends, lit.astype(bool))


def _listed_keys(contents: Contents, primes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every key's step, and its row of `Level.keys` but for the group; in the order of steps and of labels given."""
    entries = np.array([fields for fields in contents[Section.KEYS].values() if fields[2]], np.int64).reshape(-1, 4)
    steps, labels, products, _ = entries[np.lexsort((entries[:, 3], entries[:, 0]))].T
    keys = np.full((len(entries), KEY_COLUMNS), FAINT, np.int64)
    keys[:, 1] = labels
    for lane, partition in np.ndindex(primes[:, :FAINT].shape):  # a product's prime factors are its partitions
        keys[products % primes[lane, partition] == 0, 2 + lane] = partition
    return steps, keys
