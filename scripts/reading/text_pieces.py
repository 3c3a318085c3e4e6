"""Cuts a stream of text into pieces that hold whole rows."""

from collections.abc import Iterator

from ..options import DataOptions
from .layout import LAYOUT_LINES
from .sheet import RowError, Sheet
from .text import TextTable, after_lines

_LONGEST_CELL = 2**20  # letters. A quote that stays open for longer opens no cell


def read_text_pieces(texts: Iterator[str], options: DataOptions) -> Iterator[Sheet]:
    """`texts` may end anywhere."""
    held, skipped = "", 0
    for text in texts:
        *passed, held = (held + text).split("\n", options.skip - skipped)
        skipped += len(passed)
        if held.count("\n") >= LAYOUT_LINES:
            break
    table = TextTable(held[: held.rfind("\n") + 1], options, whole=False)
    held, more = held[table.start :], ""
    while more is not None:
        held += more
        if end := _end_of_rows(held, table.separator):
            yield from _up_to_any_fault(table, held[:end], is_last=False)
            held = held[end:]
        more = next(texts, None)
    if held:
        yield from _up_to_any_fault(table, held, is_last=True)


def _end_of_rows(text: str, separator: str) -> int:
    """Where to cut. Empty rows wait too, since they mean less at the end of a file than before another row.

    >>> _end_of_rows("1,2\\n,\\n3,", ","), _end_of_rows('1,2\\n3,"a\\nb', ",")
    (4, 4)
    """
    end = text.rfind("\n") + 1
    if text.count('"', 0, end) % 2 and end - (quote := text.rfind('"', 0, end)) < _LONGEST_CELL:
        return _end_of_rows(text[:quote], separator)
    filled = len(text[:end].rstrip(f" \t\n{separator}"))
    return filled and text.index("\n", filled) + 1


def _up_to_any_fault(table: TextTable, text: str, is_last: bool) -> Iterator[Sheet]:
    try:
        yield table.sheet(text, is_last=is_last)
    except RowError as error:
        if end := after_lines(text, error.place - table.next_line):
            yield from _up_to_any_fault(table, text[:end], is_last=False)
        raise
