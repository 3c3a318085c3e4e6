"""The files that grow with a stream. Each frame is in them before the next is begun."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...reference import FrameResult
from ...rtl.ip.output import growing_file
from ..console import OutputError
from ..labels import label_lines
from ..reading.dataset import Dataset
from ..records import csv_lines, place_names, places_of

LABELS, RECORDS = "labels.csv", "records.csv"

_RECORD_FIELDS = ("identity", "count", "new", "gone", "first_user", "last_user")


@contextmanager
def growing_results(folder: Path, columns: list[str]) -> Iterator[Callable[[Dataset, FrameResult], None]]:
    """Yields the function that adds a frame."""

    def append(label_text: str, record_text: str) -> None:
        try:
            for file, text in (labels, label_text), (records, record_text):
                file.write(text.encode())
                file.flush()
        except OSError as error:
            raise OutputError(f"cannot write in {folder}: {error.strerror}") from error

    with growing_file(folder / LABELS) as labels, growing_file(folder / RECORDS) as records:
        append("frame,label\n", csv_lines([["frame", *_RECORD_FIELDS, *place_names(columns)]]))
        yield lambda data, result: append(label_lines(data, result.labels, f"{result.frame},"), _record_lines(result))


def _record_lines(result: FrameResult) -> str:
    """A silent track has a count of 0, and empty cells for its users and its places."""
    clusters = result.clusters
    if not clusters or not clusters.quantiser:
        return ""
    rows = []
    for record, places in zip(clusters, places_of(clusters.extents, clusters.quantiser), strict=True):
        head = [result.frame, record.identity, record.count, int(record.new), int(record.gone)]
        rows.append([*head, record.first_user, record.last_user, *(places if record.count else [None] * len(places))])
    return csv_lines(rows)
