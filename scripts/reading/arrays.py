"""Files of arrays: NumPy's, MATLAB's and raw binary. A row of an array is a point."""

import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...reference.errors import InputError
from ..options import DataOptions, names_in
from .sheet import Sheet, in_turn, listed, numbered, read_whole
from .source import Source, reading_as

_NUMBERS = "biufc"  # NumPy's kinds
_NPY_HEADERS = {(1, 0): np.lib.format.read_array_header_1_0, (2, 0): np.lib.format.read_array_header_2_0}


def read_npy(source: Source, options: DataOptions) -> Iterator[Sheet]:
    with reading_as("numbers-only .npy"):
        header = io.BytesIO(source.opening)
        read_header = _NPY_HEADERS.get(np.lib.format.read_magic(header))
        shape, by_column, dtype = read_header(header) if read_header else ((), False, np.dtype(object))
        if not shape or not all(shape) or by_column or dtype.hasobject:
            yield read_whole(array_sheet(np.lib.format.read_array(source.file(), allow_pickle=False)), source)
            return
    pieces, rows = source.pieces(), 0
    data = chain([memoryview(next(pieces))[header.tell() :]], pieces)
    for sheet in in_turn(map(array_sheet, _rows_in(data, dtype, shape[1:], most=shape[0]))):
        rows += len(sheet.cells)
        yield sheet
    if rows < shape[0]:
        raise InputError(f"not a whole .npy file: its header promises {shape[0]:,} rows, but it holds {rows:,}")


def _rows_in(
    pieces: Iterable[Any], dtype: np.dtype[Any], shape: tuple[int, ...], most: int | None = None
) -> Iterator[NDArray[Any]]:
    """Arrays of the whole rows, of this `shape`, in pieces of bytes that may end anywhere."""
    held, size, rows = b"", dtype.itemsize * math.prod(shape), 0
    for piece in pieces:
        piece = held + piece if held else piece
        count = len(piece) // size if most is None else min(len(piece) // size, most - rows)
        if count:
            yield np.frombuffer(piece, dtype, count * math.prod(shape)).reshape(count, *shape)
        held, rows = bytes(piece[count * size :]), rows + count
        if rows == most:
            return
    if held and most is None:
        total = rows * size + len(held)
        raise InputError(f"its {total:,} bytes are not whole rows of {math.prod(shape)} × {dtype.name}")


def read_npz(source: Source, options: DataOptions) -> Sheet:
    with reading_as("numbers-only .npz"), np.lib.npyio.NpzFile(source.file(), allow_pickle=False) as archive:
        wanted = names_in(options.variable)
        # An array that is not wanted may hold objects, which are never loaded.
        arrays = {name: archive[name] for name in (wanted if wanted and set(wanted) <= set(archive) else archive)}
    return _chosen(arrays, options)


def read_matlab(source: Source, options: DataOptions) -> Sheet:
    with reading_as("MATLAB", extra="matlab"), tempfile.TemporaryDirectory() as folder:
        from pymatreader import read_mat

        copy = Path(folder, "data.mat")  # the reader takes only a name
        copy.write_bytes(source.content)
        variables = read_mat(copy)
    return _chosen(dict(_flattened(variables)), options)


def read_raw(source: Source, options: DataOptions) -> Iterator[Sheet]:
    try:
        dtype = np.dtype(options.dtype)
    except TypeError, ValueError, SyntaxError:
        dtype = None
    if dtype is None or dtype.kind not in _NUMBERS:
        raise InputError(f"--dtype takes a type such as int16, float32, complex64 or '>u2', not {options.dtype!r}")
    if options.width is None and dtype.kind != "c":
        raise InputError("raw binary needs --width, the number of values in a row")
    return in_turn(map(array_sheet, _rows_in(source.pieces(), dtype, (options.width or 1,))))


def array_sheet(array: NDArray[Any]) -> Sheet:
    """The fields of a structured array are its columns, and a complex number takes two: I and Q."""
    if array.dtype.names:
        return _side_by_side({name: array[name] for name in array.dtype.names})
    values = _real_columns(array)
    names = numbered(values.shape[1])
    if array.dtype.kind == "c":
        names = ["I", "Q"] if len(names) == 2 else [f"{part}{n}" for n in range(len(names) // 2) for part in "IQ"]
    sheet = Sheet.of(pd.DataFrame(values, columns=names, copy=False), named=False)
    if values.shape[1] > 100 * len(values) > 0:
        return replace(sheet, notes=[f"the array has {len(values)} row(s) of {len(names):,}, and each row is a point"])
    return sheet


def _real_columns(array: NDArray[Any]) -> NDArray[np.float64]:
    if array.ndim not in (1, 2) or array.dtype.kind not in _NUMBERS:
        raise InputError(f"an array must hold numbers in one or two dimensions, not {array.dtype} in {array.ndim}")
    with np.errstate(invalid="ignore", over="ignore"):  # a signalling NaN is one more missing value
        rows = np.ascontiguousarray(array, np.complex128 if array.dtype.kind == "c" else np.float64)
    return (rows if rows.ndim == 2 else rows[:, None]).view(np.float64)


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A struct's fields go by dotted names."""
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _chosen(variables: Mapping[str, Any], options: DataOptions) -> Sheet:
    """The arrays that the user names; else the only one, or all if they are vectors of one length."""
    arrays = {name: value for name, value in variables.items() if isinstance(value, np.ndarray) and value.ndim}
    names = names_in(options.variable)
    for name in names:
        if name not in arrays:
            raise InputError(f"no array is named {name!r}; there are {listed(list(arrays))}")
    if not names:
        names = [name for name, array in arrays.items() if array.size > 1 and array.dtype.kind in _NUMBERS + "V"]
        if not names:
            raise InputError("the file holds no array of numbers")
        if len(names) > 1 and any(arrays[name].shape != (len(arrays[names[0]]),) for name in names):
            shapes = [f"{name} ({' × '.join(map(str, arrays[name].shape))})" for name in names]
            raise InputError(f"choose among its arrays with --variable: {listed(shapes)}")
    return array_sheet(arrays[names[0]]) if len(names) == 1 else _side_by_side({name: arrays[name] for name in names})


def _side_by_side(arrays: Mapping[str, NDArray[Any]]) -> Sheet:
    """A vector gives its column its name. The columns of a matrix X are X.x0, X.x1 and so on."""
    if len({array.shape[:1] for array in arrays.values()}) > 1:
        raise InputError(f"the arrays {listed(list(arrays))} differ in their number of rows")
    columns: dict[str, Any] = {}
    for name, array in arrays.items():
        if array.ndim == 1 and array.dtype.kind in "SU":
            columns[name] = array
            continue
        part = array_sheet(array)
        for column, ending in enumerate(part.names):
            columns[name if len(part.names) == 1 else f"{name}.{ending}"] = part.cells[column].to_numpy()
    return Sheet.of(pd.DataFrame(columns))
