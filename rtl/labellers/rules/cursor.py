"""Keeps the place in an image of rules, for those that go through one word by word. `records` tells its layout."""

from enum import Enum
from typing import Any

from amaranth import Array, Const, Module, Signal, Value

from ...block import register
from ...deep_ram import choose
from ...pipeline import Pipeline
from ...table_port import IMAGE_ADDRESS_BITS
from ..images import KIND_CODES
from .layout import RulesLayout
from .records import RECORD_WORDS, TAG_ADDRESS_BITS, Section, words_of


class Part(Enum):
    """What a word of the image belongs to."""

    PREAMBLE = 0  # kind, features, lanes, slots
    TAG = 1
    FIELDS = 2
    PROTOTYPES = 3


class ImageCursor:
    """The word at `position` in the image is number `word` of its `part`.

    Its user sets `section` and `address` while it is at a tag. `last_word` settles a clock after a move.
    """

    def __init__(self, m: Module, layout: RulesLayout, features: Value) -> None:
        self._m = m
        self._preamble = [Const(KIND_CODES["rules"]), features, Const(layout.lanes), Const(layout.slots)]
        self.position, self.word = Signal(IMAGE_ADDRESS_BITS), Signal(IMAGE_ADDRESS_BITS)
        self.part, self.last_word = Signal(Part), Signal()
        self.section, self.address = register(range(len(Section)), "section"), register(TAG_ADDRESS_BITS, "address")
        self._early_word = self.word[: max(RECORD_WORDS.values()).bit_length()]  # all that counts before the prototypes
        m.d.sync += self.last_word.eq(
            self._early_word == Array(words - 1 for words in RECORD_WORDS.values())[self.section]
        )

    @property
    def preamble_word(self) -> Value:
        return Value.cast(Array(self._preamble)[self._early_word])

    def record_word(self, p: Pipeline, entries: dict[Section, Any]) -> Value:
        """Add stages to `p` that pick the current word out of the entry of the current section. Returns it."""
        picked = [Array(words_of(section, entry))[self._early_word] for section, entry in entries.items()]
        p.step(picked=[Value.cast(word) for word in picked])
        choose(p, p.picked, self.section)
        return p.chosen

    def rewind(self) -> None:
        self._m.d.sync += [self.position.eq(0), self.word.eq(0), self.part.eq(Part.PREAMBLE)]

    def advance(self) -> None:
        m = self._m
        m.d.sync += [self.position.eq(self.position + 1), self.word.eq(self.word + 1)]
        with m.Switch(self.part):
            with m.Case(Part.PREAMBLE), m.If(self._early_word == len(self._preamble) - 1):
                m.d.sync += self.part.eq(Part.TAG)
            with m.Case(Part.TAG):
                m.d.sync += [self.word.eq(0), self.part.eq(Part.FIELDS)]
                with m.If(self.section == Section.END):
                    m.d.sync += self.part.eq(Part.PROTOTYPES)
            with m.Case(Part.FIELDS), m.If(self.last_word):
                m.d.sync += self.part.eq(Part.TAG)
