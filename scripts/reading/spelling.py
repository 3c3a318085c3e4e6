"""How people and instruments spell numbers, and the lack of one."""

import re
from collections.abc import Iterable

MINUS = "−"
SPREADSHEET_ERROR = r"#(n/a|div/0!|value!|ref!|num!|null!|name\?|#+)"
GAP = rf"|[-+]?nan|na|n/a|null|none|<na>|nat|\?|-+|[–—]|{SPREADSHEET_ERROR}"  # whole cells, in any case
SPACERS = " '’\u00a0\u202f\u2009"  # these part thousands, and mean nothing else
OTHER_MARK = {".": ",", ",": "."}

_SIGN = f"[-+{MINUS}]?"
_GAP = re.compile(GAP, re.I)
_NUMBER = re.compile(
    rf"{_SIGN}((\d+|\d{{1,3}}([.,{SPACERS}]\d{{3}})+)([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|{_SIGN}(inf|infinity|0x[\da-f]+)",
    re.I,
)


def is_gap(cell: str) -> bool:
    return bool(_GAP.fullmatch(cell))


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(_NUMBER.fullmatch(cell))


def two_faced(mark: str) -> str:
    """The pattern of a number such as 1.047, whose mark could part either a fraction or thousands."""
    return rf"{_SIGN}[1-9]\d{{0,2}}[{mark}]\d{{3}}"


def thousands_doubt(cell: str) -> str:
    digits = re.sub("[.,]", "", cell)
    return (
        f"{cell!r} could be a fraction or {digits}: name the decimal mark with --decimal . or --decimal , "
        "(the other one then parts thousands)"
    )


def proven_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these numbers use, of those that can be read in only one way."""
    votes = dict.fromkeys(".,", 0)
    for cell in filter(is_number, cells):
        marks = re.findall("[.,]", cell)
        if marks and not re.fullmatch(two_faced(".,"), cell):
            votes[OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
