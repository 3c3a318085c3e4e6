"""Fields in the 32-bit words of an image. Those that share a word are packed from its lowest bit up."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import cast

import numpy as np
from bitstring import Array
from numpy.typing import ArrayLike, NDArray

from ...reference.errors import InputError
from ..table_port import IMAGE_WORD_BITS


def pack(fields: ArrayLike, bits: int) -> list[int]:
    """Words that hold `fields` of `bits` bits each. Zeros fill the last word.

    >>> [hex(word) for word in pack([1, 2, 3], 16)]
    ['0x20001', '0x3']
    """
    flat = np.ravel(fields)
    padded = np.pad(flat, (0, -len(flat) % (IMAGE_WORD_BITS // bits)))
    return recut(padded.tolist(), bits, IMAGE_WORD_BITS)


def unpack(words: Sequence[int], bits: int) -> NDArray[np.int64]:
    """The inverse of `pack`, with the fields that fill the last word."""
    return np.array(recut(words, IMAGE_WORD_BITS, bits), np.int64)


def recut(numbers: Sequence[int], bits: int, new_bits: int) -> list[int]:
    """The same bits, lowest first, in numbers of another length."""
    # bitstring begins at the highest bit, so both lists go backwards.
    packed = Array(f"u{bits}", numbers[::-1]).to_bytes()
    return cast(list[int], Array.from_bytes(f"u{new_bits}", packed).to_list()[::-1])


def take(words: Iterator[int], count: int) -> list[int]:
    taken = [int(word) for word in islice(words, count)]
    if len(taken) < count:
        raise InputError("the table's image ends too soon")
    return taken
