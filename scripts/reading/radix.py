"""Numbers that are not decimal, as a logic analyser exports them."""

import re
from collections.abc import Sequence

import numpy as np

from ...reference.errors import InputError, one_of
from .sheet import Sheet

_BASES = {"hex": 16, "octal": 8, "binary": 2}
DECIMAL = ("decimal", "signed", "unsigned")
RADIXES = (*_BASES, *(f"signed-{name}" for name in _BASES), *DECIMAL)

# Vivado's ILA begins each row with these. Newer releases put a row of radixes under the names.
ILA_COUNTERS = ["Sample in Buffer", "Sample in Window", "TRIGGER"]
RADIX_ROW = "Radix - "
_ASK = "give --radix hex, binary, octal or decimal, or signed-hex and the like for two's complement"


def chosen_radixes(sheet: Sheet, choices: Sequence[str]) -> dict[int, str]:
    """By column. `--radix NAME=RADIX` overrules the file, and the file overrules a plain `--radix RADIX`."""
    general, named = {}, {}
    for choice in choices:
        name, equals, radix = choice.rpartition("=")
        one_of("--radix", radix.lower(), RADIXES)
        if equals:
            named[sheet.find(name)] = radix.lower()
        else:
            general = dict.fromkeys(range(len(sheet.names)), radix.lower())
    if choices and sheet.spelling is None:
        raise InputError("--radix is for text; this file holds its numbers in binary")
    return general | sheet.radixes | named


def stated_radixes(names: list[str], radix_row: list[str] | None) -> dict[int, str]:
    if radix_row:
        words = [cell.removeprefix(RADIX_ROW).lower() for cell in radix_row]
        return {column: word for column, word in enumerate(words) if word in RADIXES}
    return {column: "decimal" for column, name in enumerate(names) if name in ILA_COUNTERS}


def radix_doubt(cells: Sequence[str], from_analyser: bool) -> str | None:
    """Why a column that begins with these cells must not be taken for decimal unasked."""
    if from_analyser:
        return f"this logic analyser's export does not state a radix that inkcell reads; {_ASK}"
    if len(cells) < 8 or len(set(map(len, cells))) > 1:
        return None
    padded = [cell for cell in cells if re.fullmatch("0[01]{3,}", cell) and "1" in cell]
    if padded and all(re.fullmatch("[01]+", cell) for cell in cells):
        return f"{padded[0]!r} could be binary; {_ASK}"
    lettered = [cell for cell in cells if not cell.isdigit()]
    if 0 < len(lettered) < len(cells) and all(re.fullmatch(r"[\da-fA-F]{2,}", cell) for cell in cells):
        return f"{lettered[0]!r} could be hexadecimal; {_ASK}"
    return None


def parse_word(cell: str, radix: str, column_name: str) -> float:
    """NaN if the cell is no such word. A signed one has the bits of its probe, as in adc[11:0], or of its digits.

    >>> parse_word("3ff", "signed-hex", "adc[9:0]"), parse_word("3ff", "signed-hex", "adc")
    (-1.0, 1023.0)
    """
    base = _BASES[radix.removeprefix("signed-")]
    try:
        word = int(cell, base)
        if radix.startswith("signed-") and word >= 0:
            ends = re.search(r"\[(\d+):(\d+)\]$", column_name)
            digits = len(cell.lower().removeprefix({16: "0x", 8: "0o", 2: "0b"}[base]))
            bits = abs(int(ends[1]) - int(ends[2])) + 1 if ends else digits * (base - 1).bit_length()
            if word >> bits:
                return np.nan
            word -= (word >> bits - 1) << bits
        return float(word)
    except ValueError, OverflowError:
        return np.nan
