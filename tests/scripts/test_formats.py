"""Reading files that are not plain text, and pipes."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from compression import zstd
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
from inkcell.reference import InputError
from inkcell.scripts.options import DataOptions
from inkcell.scripts.reading.dataset import load_dataset
from PIL import Image

POINTS = [[1.5, -2.0], [0.125, 4.25], [7.0, 1024.0]]
ARRAY = np.array(POINTS)
FRAME = pd.DataFrame(POINTS, columns=["a", "b"])
TEXT = FRAME.to_csv(index=False).encode()
ARFF = "% a comment\n@RELATION r s\n@attribute\t'a'\treal\n@attribute \"b\" integer\n@data\n"
PCD = "# .PCD v0.7\nVERSION 0.7\nFIELDS a b rgb\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\n"
PCD += "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS 3\nDATA "
CLOUD = np.column_stack([ARRAY, [9, 9, 9]]).astype("<f4")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(write, *arguments, **named):
    file = io.BytesIO()
    write(file, *arguments, **named)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(file, **members):
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)


def matlab_7_3(file):
    """HDF5 behind a block of MATLAB's own. It stores a matrix by columns."""
    with h5py.File(file, "w", userblock_size=512) as store:
        store["X"] = ARRAY.T
        store["X"].attrs["MATLAB_class"] = np.bytes_("double")
    file.seek(0)
    file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def read(name, content, **options):
    Path(name).write_bytes(content)
    return load_dataset(name, DataOptions(**options))


FILES = {
    "text.csv": TEXT,
    "text.csv.gz": gzip.compress(TEXT),
    "text.csv.bz2": bz2.compress(TEXT),
    "text.csv.xz": lzma.compress(TEXT),
    "text.zip": saved(zipped, capture=TEXT),
    "array.npy": saved(np.save, np.asfortranarray(ARRAY)),
    "array.npy.gz": gzip.compress(saved(np.save, ARRAY)),
    "complex.npy": saved(np.save, (ARRAY[:, 0] + 1j * ARRAY[:, 1]).astype(">c8")),
    "records.npy": saved(np.save, FRAME.to_records(index=False)),
    "matrix.npz": saved(np.savez, X=ARRAY, rate=5.0),
    "vectors.npz": saved(np.savez_compressed, a=ARRAY[:, 0], b=ARRAY[:, 1]),
    "matrix.mat": saved(scipy.io.savemat, {"X": ARRAY, "rate": 5.0, "note": "text"}),
    "struct.mat": saved(scipy.io.savemat, {"capture": {"iq": ARRAY[:, 0] + 1j * ARRAY[:, 1]}}),
    "large.mat": saved(matlab_7_3),
    "frame.parquet": saved(FRAME.set_axis([7, 5, 5]).to_parquet),
    "dense.arff": b"\xef\xbb\xbf" + ARFF.encode() + TEXT.partition(b"\n")[2].replace(b"\n", b"\r\n"),
    "text.pcd": f"{PCD}ascii\n".encode() + saved(np.savetxt, CLOUD),
    "binary.pcd": f"{PCD}binary\n".encode() + CLOUD.tobytes(),
    "book.xlsx": workbook(capture=[["Monday"], [], ["a", "b"], ["V", "Hz"], *POINTS]),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_points_by_name_and_through_a_pipe(name, monkeypatch):
    assert read(name, FILES[name]).points.tolist() == POINTS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert load_dataset("-").points.tolist() == POINTS


@pytest.mark.parametrize("name", [name for name in FILES if not name.endswith((".csv", ".arff", "text.pcd"))])
def test_a_file_that_is_cut_short_is_refused(name):
    with pytest.raises(InputError, match=f"^{name}: [^\n]*$"):
        read(name, FILES[name][: -30 if name != "matrix.mat" else 200])


def test_zstandard():
    with zstd.open("data.csv.zst", "wb") as file:
        file.write(TEXT)
    assert load_dataset("data.csv.zst").points.tolist() == POINTS


def test_a_pipe_that_is_given_by_name_loses_no_row():
    values, (outlet, inlet) = np.arange(5000) / 4, os.pipe()
    os.write(inlet, "\n".join(["x", *map(str, values)]).encode())
    os.close(inlet)
    assert load_dataset(f"/dev/fd/{outlet}").points[:, 0].tolist() == values.tolist()
    os.close(outlet)


def test_raw_binary():
    assert read("scan.bin", CLOUD.tobytes(), dtype="float32", width=3, columns="x0,x1").points.tolist() == POINTS
    data = read("capture.iq", ARRAY.astype("<f4").tobytes(), dtype="complex64")
    assert (data.columns, data.points.tolist()) == (["I", "Q"], POINTS)
    # These two samples are also the first bytes of a gzip file.
    assert read("adc.raw", b"\x1f\x8b\xff\xfe", dtype=">i2", width=1).points.tolist() == [[0x1F8B], [-2]]


def test_arrays_and_sheets_are_chosen_by_name():
    content = saved(np.savez, X=ARRAY, y=["p", "q", "p"], other=np.ones((2, 2)))
    data = read("data.npz", content, variable="X,y", truth="y")
    assert (data.columns, data.points.tolist(), data.truth.tolist()) == (["X.x0", "X.x1"], POINTS, [0, 1, 0])
    content = workbook(first=[[1.047], [935]], second=POINTS)
    assert read("data.xlsx", content).points.tolist() == POINTS
    assert read("data.xlsx", content, variable="first").points.tolist() == [[1.047], [935]]


def test_a_worksheet_with_an_empty_row_and_numbers_typed_as_text():
    content = workbook(typed=[["a", "b"], ["1,5", 2], [], ["2,25", 3]])
    assert read("data.xlsx", content).points.tolist() == [[1.5, 2], [2.25, 3]]
    assert read("data.xlsx", content, allow_missing=True).complete.tolist() == [True, False, True]


def test_arff_with_strings_dates_classes_and_a_gap():
    head = ARFF.replace("@data", "@attribute note string\n@attribute day date 'yyyy'\n@attribute kind {x,y}\n@data")
    rows = "1.5,2.5,'one, two',2024,x\n?,3,three,2024,y\n4,5,four,2025,y\n"
    data = read("data.arff", (head + rows).encode(), ignore="note,day", truth="kind", allow_missing=True)
    assert (data.columns, data.points.tolist(), data.truth.tolist()) == (["a", "b"], [[1.5, 2.5], [4, 5]], [0, 1])
    assert data.complete.tolist() == [True, False, True]


def test_a_column_of_lists_can_be_left_out():
    content = saved(FRAME.assign(c=[[1], [2, 3], []]).to_parquet)
    assert read("data.parquet", content, ignore="c").points.tolist() == POINTS
    for options in ({}, {"truth": "c"}):
        with pytest.raises(InputError, match=r"column 3 \(c\) holds lists"):
            read("data.parquet", content, **options)


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("data.npy", saved(np.save, np.array([print], object)), {}, "not a numbers-only .npy file"),
        ("data.npy", saved(np.save, np.ones((2, 2, 2))), {}, "one or two dimensions"),
        ("data.npy", saved(np.save, [1, np.nan]), {}, "row 2, column 1: the value is NaN; --allow-missing"),
        ("data.npy", saved(np.save, [np.nan]), {"allow_missing": True}, "every row has a missing value"),
        ("data.npz", saved(np.savez, X=ARRAY, y=[1, 2, 3]), {}, "--variable: X (3 × 2), y (3)"),
        ("data.npz", saved(np.savez, X=ARRAY), {"variable": "Y"}, "no array is named 'Y'"),
        ("data.npz", saved(np.savez, X=ARRAY, y=[1, 2]), {"variable": "X,y"}, "differ in their number of rows"),
        ("data.arff", f"{ARFF}1,2\n3,4,5\n".encode(), {}, "line 7"),
        ("data.arff", TEXT, {}, "not a valid ARFF file"),
        ("data.parquet", TEXT, {}, "not a Parquet file"),
        ("data.pcd", FILES["binary.pcd"][:-12], {}, "promises 3 points, but it holds 2"),
        ("data.zip", saved(zipped, one=TEXT, two=TEXT), {}, "holds 2 files"),
        ("data.bin", CLOUD.tobytes(), {}, "give --dtype and --width"),
        ("data.bin", CLOUD.tobytes(), {"dtype": "float32"}, "needs --width"),
        ("data.bin", CLOUD.tobytes(), {"dtype": "float32", "width": 4}, "36 bytes are not whole rows of 4 × float32"),
        ("data.bin", CLOUD.tobytes(), {"dtype": "object", "width": 1}, "--dtype takes"),
        ("data.npy", FILES["array.npy"], {"dtype": "float64", "width": 2}, "states its own types"),
        ("data.png", saved(Image.new("L", (2, 2)).save, "png"), {}, "(.png), which inkcell does not read"),
        ("data.h5", saved(lambda file: h5py.File(file, "w").close()), {}, "HDF5"),
        ("data.json", FRAME.to_json().encode(), {}, "its format is JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(name, content, options, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(name, content, **options)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("book.xlsx", "python_calamine", "excel"),
        ("matrix.mat", "pymatreader", "matlab"),
        ("text.pcd", "pypcd4", "pcd"),
        ("frame.parquet", "pyarrow", "parquet"),
    ],
)
def test_a_missing_reader_names_its_extra(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"needs {module}: install inkcell with its {extra} extra"):
        read(name, FILES[name])
