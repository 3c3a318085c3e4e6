"""The file of a saved fit: a NumPy .npz archive of plain arrays. docs/fits.md lists them."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .categories import Categories
from .errors import InputError, one_of, whole_number
from .front_end import SAMPLE_RANGES, FrontEnd
from .parameters import FLAG
from .quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS, ROUNDINGS, Quantiser
from .ranges import checked_gaps, checked_range
from .tables import TABLES, Table
from .tables.table import Arrays

FORMAT = 3
MAX_BYTES = 2**30  # packed or not

_FORMAT_KEY = "inkcell_fit_format"
_SINCE_FORMAT_2 = {"marks_saturation": np.array(False), "periods": np.zeros(1)}  # and what format 1 means
_FLOAT_BITS = 0  # the word length of a fit in float
_NO_SAMPLES = "none"
_CATEGORIES = "categories_"  # and then the column's number
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError, TypeError, ValueError)


def pack(
    quantiser: Quantiser,
    columns: tuple[str, ...] | None,
    table: Table,
    categories: Categories,
    **meanings: tuple[Any, ...] | None,
) -> bytes:
    """`meanings` say what the labels stand for. Those that are None are left out."""
    arrays: dict[str, Any] = {
        _FORMAT_KEY: FORMAT,
        "columns": np.array(columns or (), str),
        "low": quantiser.low,
        "high": quantiser.high,
        "gaps": quantiser.gaps,
        "periods": quantiser.periods,
        "marks_saturation": quantiser.marks_saturation,
        "input_bits": quantiser.bits or _FLOAT_BITS,
        "rounding": "truncate" if quantiser.truncates else "nearest",
        "samples": quantiser.samples if isinstance(quantiser, FrontEnd) else _NO_SAMPLES,
        "table": table.kind,
    }
    arrays |= {name: np.array(values) for name, values in meanings.items() if values is not None}
    arrays |= {f"{_CATEGORIES}{column}": np.array(own) for column, own in categories.items()}
    content = io.BytesIO()
    np.savez_compressed(content, **{**arrays, **table.arrays()})
    return content.getvalue()


def unpack[Unpacked](content: bytes, make: Callable[..., Unpacked]) -> Unpacked:
    """What `make` gives for the arguments of `pack`. Every array is checked, by its CRC and then for sense."""
    if not content.startswith(b"PK"):
        raise InputError("not a saved fit: `inkcell fit` makes one")
    try:
        arrays = _arrays(content)
        if _FORMAT_KEY in arrays and (version := arrays[_FORMAT_KEY].item()) in range(1, FORMAT + 1):
            arrays |= _SINCE_FORMAT_2 if version == 1 else {}
            table = TABLES[one_of("table", arrays["table"].item(), TABLES)].from_arrays(arrays)
            columns = tuple(arrays["columns"].tolist()) or None
            return make(
                _quantiser(arrays),
                columns,
                table,
                categories=_categories(arrays),
                classes=arrays.get("classes"),
                output_range=arrays.get("output_range"),
            )
    except KeyError as error:
        raise InputError(f"the fit is damaged: it has no {error}") from None
    except _DAMAGE as error:
        raise InputError(f"the fit is damaged: {' '.join(str(error).split())}") from None
    if _FORMAT_KEY not in arrays:
        raise InputError("an archive, but not a saved fit: `inkcell fit` makes one")
    raise InputError(f"the fit has format {arrays[_FORMAT_KEY]}, but this inkcell reads 1 to {FORMAT}: upgrade inkcell")


def _arrays(content: bytes) -> dict[str, NDArray[Any]]:
    """Of a foreign archive, none."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if _FORMAT_KEY not in archive:
            return {}
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES:,} bytes")
        if (member := archive.zip.testzip()) is not None:
            raise InputError(f"{member} fails its checksum")
        return {name: np.asarray(array) for name, array in archive.items()}


def _categories(arrays: Arrays) -> dict[int, Any]:
    return {int(name.removeprefix(_CATEGORIES)): own for name, own in arrays.items() if name.startswith(_CATEGORIES)}


def _quantiser(arrays: Arrays) -> Quantiser:
    ranges = checked_range((arrays["low"], arrays["high"]), len(arrays["low"]))
    bits, samples = arrays["input_bits"].item(), arrays["samples"].item()
    in_float = bits == _FLOAT_BITS and samples == _NO_SAMPLES
    if not (np.isfinite(arrays["periods"]) & (arrays["periods"] >= 0)).all():
        raise InputError("periods must be finite and not negative")
    quantiser = Quantiser(
        ranges.low,
        ranges.high,
        None if in_float else whole_number("input_bits", bits, MIN_INPUT_BITS, MAX_INPUT_BITS),
        one_of("rounding", arrays["rounding"].item(), ROUNDINGS) == "truncate",
        gaps=checked_gaps(arrays["gaps"], ranges),
        marks_saturation=FLAG.check("marks_saturation", arrays["marks_saturation"].item()),
        periods=arrays["periods"],
    )
    if samples == _NO_SAMPLES:
        return quantiser
    return FrontEnd.matching(quantiser, one_of("samples", samples, SAMPLE_RANGES))


def read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"not a saved fit, which has at most {MAX_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(str(error.strerror)) from None


def write(path: Path, content: bytes) -> None:
    scratch = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        try:
            scratch.write_bytes(content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
