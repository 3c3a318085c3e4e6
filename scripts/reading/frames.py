"""Cuts a stream into frames as it is read, so that only a piece of it and one frame are in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...reference.errors import InputError
from ..options import DataOptions, FrameOptions
from .columns import Expected
from .dataset import Dataset, Interpreter, naming, sheets_of
from .sheet import RowError, Sheet
from .values import named_values

_EXACT_FLOATS = 2**53


@dataclass(frozen=True)
class Frame:
    data: Dataset
    users: NDArray[np.uint64]  # each point's TUSER


class _Rows(NamedTuple):
    """Some rows of the stream, each with its place in every array. A row that is no point has zeros."""

    points: NDArray[np.float64]
    complete: NDArray[np.bool_]
    truth: NDArray[np.int64]
    users: NDArray[np.uint64]

    def part(self, start: int, stop: int | None) -> _Rows:
        return _Rows._make(values[start:stop] for values in self)


def read_frames(
    source: str,
    options: DataOptions,
    framing: FrameOptions,
    user_bits: int,
    expected: Expected | None = None,
    note: Callable[[str], None] = lambda text: None,
) -> Iterator[Frame]:
    """The last frame may be short. At a fault in the input, every frame that ended before it has been given."""
    with naming(source) as name:
        sheets, options = sheets_of(source, options, whole=False)
        sheets = (sheet for sheet in sheets if len(sheet.cells) or sheet.tallies)
        first = next(sheets, None)
        if first is None:
            raise InputError("the file has no rows")
        cutter = _Cutter(name, first, options, framing, user_bits, expected)
        notes = cutter.reader.notes
        for sheet in chain([first], sheets):
            for frame in cutter.frames(sheet):
                yield frame
                while notes:  # after the first frame, so that a refusal of that is the only line
                    note(notes.pop(0))
        yield from cutter.last_frame()
    for text in (*notes, *cutter.reader.tallies.values()):
        note(str(text))


class _Cutter:
    def __init__(
        self,
        name: str,
        first: Sheet,
        options: DataOptions,
        framing: FrameOptions,
        user_bits: int,
        expected: Expected | None,
    ) -> None:
        self._frame_rows, self._user_bits = framing.rows, user_bits
        self._by, self._user = (None if each is None else first.find(each) for each in (framing.by, framing.user))
        roles = {self._user: "it is TUSER", self._by: "it tells the frames apart"}
        aside = {column: role for column, role in roles.items() if column is not None}
        self.reader = Interpreter(name, replace(first, bookkeeping=first.bookkeeping | aside), options, expected)
        self._held: list[_Rows] = []  # of the frame under way
        self._rows = 0  # so far
        self._key: str | None = None  # the last row's value in the column that tells the frames apart

    def frames(self, sheet: Sheet) -> Iterator[Frame]:
        """Those that end in this piece."""
        try:
            users, (ends, key) = self._users(sheet), self._ends(sheet)
            data, classes = self.reader.dataset(sheet), self.reader.classes
        except RowError as error:
            if len((sound := sheet.before(error.place)).cells):
                yield from self.frames(sound)
            raise
        self._like = replace(data, class_names=classes.names(sheet)) if classes else data
        points, truth = np.zeros((len(users), len(data.columns))), np.zeros(len(users), np.int64)
        points[data.complete], truth[data.complete] = data.points, 0 if data.truth is None else data.truth
        rows, start = _Rows(points, data.complete, truth, users), 0
        self._rows, self._key = self._rows + len(users), key
        for end in ends:
            self._held.append(rows.part(start, end))
            yield from self.last_frame()
            start = end
        self._held.append(rows.part(start, None))

    def last_frame(self) -> Iterator[Frame]:
        """Of the rows that are held, if there are any."""
        if any(len(rows.users) for rows in self._held):
            points, complete, truth, users = map(np.concatenate, zip(*self._held, strict=True))
            self._held, kept = [], slice(None) if complete.all() else complete
            truth = None if self._like.truth is None else truth[kept]
            yield Frame(replace(self._like, points=points[kept], truth=truth, complete=complete), users[kept])

    def _ends(self, sheet: Sheet) -> tuple[list[int], str | None]:
        """How many of the sheet's rows lie before the end of each frame, and the next `_key`."""
        if self._frame_rows:
            first = self._frame_rows - self._rows % self._frame_rows
            return list(range(first, len(sheet.cells) + 1, self._frame_rows)), None
        assert self._by is not None
        codes, names = named_values(sheet, self._by, if_empty="--frame-by needs a value in every row")
        if not len(codes):
            return [], self._key
        ends = (np.flatnonzero(np.diff(codes)) + 1).tolist()
        return [0, *ends] if names[codes[0]] != self._key else ends, names[codes[-1]]

    def _users(self, sheet: Sheet) -> NDArray[np.uint64]:
        """With no column for them, the rows' numbers, which wrap as a counter's do."""
        if self._user is None:
            numbers = np.arange(self._rows, self._rows + len(sheet.cells), dtype=np.uint64)
            return numbers & np.uint64(2**self._user_bits - 1)
        cells, values = sheet.cells[self._user], self.reader.numbers(sheet, self._user)
        if cells.dtype.kind in "iu" and self._user not in self.reader.radixes and not cells.hasnans:
            values, limit = cells.to_numpy(), 2**self._user_bits  # a float would round a long time stamp
        else:
            limit = min(2**self._user_bits, _EXACT_FLOATS)
        wrong = ~((values >= 0) & (values <= limit - 1) & (values % 1 == 0))
        if wrong.any():
            cause = f"TUSER is a whole number from 0 to {limit - 1:,} (see --user-bits), not {values[wrong.argmax()]}"
            raise sheet.refusal(cells.index[wrong.argmax()], self._user, cause)
        return values.astype(np.uint64)
