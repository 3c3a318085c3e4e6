"""Chooses the reader for a file, or names a format that has none."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

from ...reference.errors import InputError
from ..options import DataOptions
from .arrays import read_matlab, read_npy, read_npz, read_raw
from .records import read_arff, read_parquet, read_pcd, read_workbook
from .sheet import Sheet, read_whole
from .source import Source, open_source, unzipped
from .text import read_text
from .text_pieces import read_text_pieces

_OPENING = 8192  # bytes or letters in which a format shows itself
_READ = "text, Excel, ARFF, Parquet, .npy, .npz, .mat, .pcd, and raw binary with --dtype"
_RAW_SUFFIXES = (".bin", ".raw", ".iq", ".cfile", ".sigmf-data")
_CONTROL_CODE = re.compile(r"[\x01-\x08\x0e-\x19]")
# How the formats begin that are text but no table, or that puremagic does not know.
_UNREAD = {
    "JSON": r"\s*(\{\s*\"|\[\s*[\[{]|\[\s*[-\d.]+\s*,)",
    "XML or HTML": r"\s*<(\?xml|!doctype|html)",
    "PLY": r"ply\nformat ",
    "VCD": r"\s*\$(date|version|timescale)\s",
    "HDF5": r".HDF\n",
    "TDMS": r"TDSm.\0",
    "LAS": r"LASF.*\0",
    "FCS": r"FCS\d\.\d {4}",
    "Arrow or Feather": r"ARROW1\0",
    "a ROS bag": r"#ROSBAG ",
}


@dataclass(frozen=True)
class Format:
    read: Callable[[Source, DataOptions], Sheet | Iterator[Sheet]]  # the latter if it can go piece by piece
    suffixes: tuple[str, ...]
    opening: bytes  # a pattern, for a pipe or a file with another suffix
    has_parts: bool = False  # whether `--variable` has anything to choose


_FORMATS = [
    Format(read_npy, (".npy",), rb"\x93NUMPY"),
    Format(read_npz, (".npz",), rb"PK\x03\x04.{26}[^\0]*\.npy", has_parts=True),
    Format(read_matlab, (".mat",), rb"MATLAB \d\.\d MAT-file", has_parts=True),
    Format(read_parquet, (".parquet", ".pq"), rb"PAR1\x15"),
    Format(read_arff, (".arff",), rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s"),
    Format(read_pcd, (".pcd",), rb"(#[^\n]*\n)*VERSION [\d.]+\s+FIELDS "),
    Format(
        read_workbook,
        (".xlsx", ".xlsm", ".xlsb", ".ods"),
        rb"PK\x03\x04.*(xl/|\[Content_Types\]|opendocument\.spreadsheet)|\xd0\xcf\x11\xe0",  # the last is .xls
        has_parts=True,
    ),
]


def read_sheets(name: str, options: DataOptions, *, whole: bool) -> Iterator[Sheet]:
    """One for each piece of the file, or if it is read `whole` only one."""
    if options.width and not options.dtype:
        raise InputError("--width is for raw binary, so it needs --dtype")
    with ExitStack() as closing:
        source = open_source(name, closing, raw=options.dtype is not None, whole=whole)
        if not source.opening:
            raise InputError("the file has no rows")
        if source.suffix == ".zip" or (source.opening.startswith(b"PK\3\4") and not _format_of(source)):
            source = unzipped(source, closing)
        yield from _sheets(source, options)


def _sheets(source: Source, options: DataOptions) -> Iterator[Sheet]:
    known = _format_of(source)
    if options.variable and not (known and known.has_parts):
        raise InputError("--variable and --sheet are for .npz, .mat and Excel files")
    if options.dtype and known:
        raise InputError("the file states its own types; --dtype is for raw binary")
    if options.dtype:
        return read_raw(source, options)
    if known:
        read = known.read(source, options)
        return iter([read_whole(read, source)]) if isinstance(read, Sheet) else read
    texts = source.texts(options.encoding)
    _refuse_other_formats(source, first := next(texts))
    texts = chain([first], texts)
    return iter([read_text("".join(texts), options)]) if source.is_whole else read_text_pieces(texts, options)


def _format_of(source: Source) -> Format | None:
    by_suffix = (each for each in _FORMATS if source.suffix in each.suffixes)
    by_content = (each for each in _FORMATS if re.match(each.opening, source.opening[:_OPENING], re.S))
    return next(chain(by_suffix, by_content), None)


def _refuse_other_formats(source: Source, text: str) -> None:
    opening = text[:_OPENING]
    kind = next((kind for kind, pattern in _UNREAD.items() if re.match(pattern, opening, re.I)), None)
    if kind is None and not _CONTROL_CODE.search(opening) and "\0" not in opening.partition("\n")[0]:
        return
    if kind is None and source.suffix not in _RAW_SUFFIXES:
        kind = _binary_format(source)
    if kind:
        raise InputError(f"its format is {kind}, which inkcell does not read; it reads {_READ}")
    raise InputError(
        "a binary file of no stated format. For raw samples, give --dtype and --width (float32 and 4 for a KITTI "
        "scan); for UTF-16 with no byte-order mark, --encoding"
    )


def _binary_format(source: Source) -> str | None:
    import puremagic

    try:
        best = puremagic.magic_string(source.opening, f"data{source.suffix}")[0]
    except puremagic.PureError, IndexError:
        return None
    # Raw samples match a signature of one or two bytes too often for it to mean anything.
    return f"{best.name} ({best.extension})".removesuffix(" ()") if len(best.byte_match) > 2 else None
