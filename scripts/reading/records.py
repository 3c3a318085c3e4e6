"""Files that name their columns and state their types: Parquet, ARFF, point clouds and workbooks."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...reference.errors import InputError
from ..options import DataOptions
from .arrays import array_sheet
from .sheet import Sheet, in_turn, listed
from .source import PIECE_BYTES, Source, reading_as
from .text import read_text

_ATTRIBUTE = re.compile(r"""^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*(.*)""", re.I | re.M)


def read_parquet(source: Source, options: DataOptions) -> Iterator[Sheet]:
    with reading_as("Parquet", extra="parquet"):
        from pyarrow import parquet

        file = parquet.ParquetFile(source.file(), pre_buffer=False, buffer_size=PIECE_BYTES)
        rows = max(1, PIECE_BYTES // (8 * len(file.schema)))
        tables = [file.read()] if source.is_whole else file.iter_batches(rows, use_threads=False)
        yield from in_turn(Sheet.of(table.to_pandas()) for table in tables)


def read_arff(source: Source, options: DataOptions) -> Sheet:
    import arff

    def plain(attribute: re.Match[str]) -> str:
        # The library knows no dates and no tabs, and would drop the fraction of an "integer", which Weka keeps.
        kind = re.sub(r"(?i)^date\b.*", "string", re.sub(r"(?i)^(integer|real|numeric)\b.*", "real", attribute[2]))
        return f"@attribute {attribute[1]} {kind}"

    text = _ATTRIBUTE.sub(plain, "".join(source.texts(options.encoding)))
    text = re.sub(r"(?im)^[ \t]*@relation\b.*", "@relation data", text)
    with reading_as("valid ARFF"):
        relation = arff.loads(text)
    return Sheet.of(pd.DataFrame(relation["data"], columns=[name for name, _ in relation["attributes"]]))


def read_pcd(source: Source, options: DataOptions) -> Sheet:
    with reading_as("PCD", extra="pcd"):
        from pypcd4 import PointCloud  # pyright: ignore[reportPrivateImportUsage]

        cloud = PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(source.content)))
    points = np.atleast_1d(cloud.pc_data)
    if len(points) != cloud.points:
        raise InputError(f"its header promises {cloud.points:,} points, but it holds {len(points):,}")
    sheet = array_sheet(points)
    packed = [column for column, name in enumerate(sheet.names) if re.fullmatch("rgba?|[_#].*", name)]
    return replace(sheet, bookkeeping=dict.fromkeys(packed, "packed colour or padding"))


def read_workbook(source: Source, options: DataOptions) -> Sheet:
    """People lay a worksheet out as they do a text file, with titles and units, so it is read as one."""
    with reading_as("spreadsheet", extra="excel"):
        from python_calamine import CalamineWorkbook

        book = CalamineWorkbook.from_filelike(source.file())
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        filled = [name for name, sheet in sheets.items() if sheet.height]
        if not filled:
            raise InputError("the file has no rows")
        name = options.variable or max(filled, key=lambda name: sheets[name].height)
        if name not in filled:
            raise InputError(f"no sheet with cells is named {name!r}; there are {listed(filled)}")
        rows = sheets[name].to_python(skip_empty_area=False)
    text = io.StringIO()
    # An empty row is an empty line, unless rows may have gaps: then it is a row of them.
    lines = (map(_spelt, row) if options.allow_missing or set(row) != {""} else () for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    sheet = read_text(text.getvalue(), options, from_workbook=True)
    choice = [f"read {name}, the longest sheet of {listed(filled)}; see --sheet"] * (
        len(filled) > 1 and not options.variable
    )
    return replace(sheet, place="row", notes=[*choice, *sheet.notes])


def _spelt(cell: object) -> str:
    """On one line, so that lines count rows. A workbook keeps whole numbers as floats."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else " ".join(str(cell).split())
