"""Reading a stream piece by piece, and cutting it into frames."""

import gzip
import io
import os
import re
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import InputError
from inkcell.scripts.options import DataOptions, FrameOptions
from inkcell.scripts.reading import records, source
from inkcell.scripts.reading.dataset import load_dataset
from inkcell.scripts.reading.frames import read_frames

POINTS = np.random.default_rng(0).integers(-9999, 9999, (400, 2)) / 16
TABLE = pd.DataFrame(POINTS, columns=["a", "µ"])
TEXT = TABLE.to_csv(index=False)
LINES = TEXT.splitlines(keepends=True)
BY_FIFTY = FrameOptions(rows=50)


@pytest.fixture(autouse=True)
def small_pieces(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "LEAST_OPENING", 256)
    monkeypatch.setattr(source, "PIECE_BYTES", 333)
    monkeypatch.setattr(records, "PIECE_BYTES", 333)


def saved(write, *arguments):
    write(file := io.BytesIO(), *arguments)
    return file.getvalue()


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", TEXT)


def frames_of(content, framing=BY_FIFTY, user_bits=32, note=print, **options):
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_frames("data", DataOptions(**options), framing, user_bits, note=note)


def with_line(number, line):
    return "".join([*LINES[: number - 1], line, *LINES[number:]])


FORMS = {
    "CRLF": (TEXT.replace("\n", "\r\n"), {}),
    "CR": (TEXT.replace("\n", "\r"), {}),
    "UTF-16": (TEXT.encode("utf-16"), {}),
    "decimal commas": (TEXT.replace(",", ";").replace(".", ",").rstrip(), {}),
    "comments and empty lines": (re.sub("5\n", "5\n\n# hum\n", TEXT) + "1,2\n,\n,\n", {}),
    "cells of two lines": (TABLE.assign(why="x\ny").to_csv(index=False), {"ignore": "why"}),
    "gaps": (re.sub(r"(?m)^.*75$", ",", TEXT), {"allow_missing": True}),
    "gaps in one column": (re.sub(r"(?m)^.*75$", "", TABLE.a.to_csv(index=False)), {"allow_missing": True}),
    "classes": (TABLE.assign(k=np.arange(400) // 70 - 1).to_csv(index=False), {"truth": "k"}),
    "skipped lines": (TEXT, {"skip": 150, "header": False}),
    "gzip": (gzip.compress(TEXT.encode()), {}),
    "ZIP": (saved(zipped), {}),
    "npy": (saved(np.save, POINTS), {}),
    "raw": (POINTS.astype(">f4").tobytes(), {"dtype": ">f4", "width": 2}),
    "Parquet": (saved(TABLE.assign(at=pd.date_range("2020", periods=400)).to_parquet), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_pieces_give_the_rows_and_the_notes_of_the_whole(form):
    (content, options), notes, notes_of_whole = FORMS[form], [], []
    frames = [frame.data for frame in frames_of(content, note=notes.append, **options)]
    whole = load_dataset("data", DataOptions(**options), note=notes_of_whole.append)
    assert [len(frame.complete) for frame in frames[:-1]] == [50] * (len(frames) - 1) != []
    for part in ("points", "complete", *["truth"] * ("truth" in options)):
        assert np.array_equal(np.concatenate([getattr(frame, part) for frame in frames]), getattr(whole, part))
    assert (frames[-1].columns, sorted(notes)) == (whole.columns, sorted(notes_of_whole))


@pytest.mark.parametrize("content", [saved(np.savez, POINTS), saved(np.save, np.asfortranarray(POINTS))], ids="ab")
def test_a_file_that_must_be_read_whole_says_so(content):
    notes = []
    assert np.array_equal(np.vstack([frame.data.points for frame in frames_of(content, note=notes.append)]), POINTS)
    assert "all of it is in memory" in notes[0]


FAULTS = {
    "a word": (with_line(352, "1,oops\n"), {}, "line 352, column 2 (µ): 'oops' is not a number"),
    "two columns' faults": (with_line(352, "1,oops\nx,1\n"), {}, "line 352, column 2"),
    "a long row": (with_line(352, "1,2,3\n"), {}, "line 352 has 3 cells"),
    "an open quote": (with_line(352, '"1,2\n'), {}, "line 352 opens a quote"),
    "NUL": (with_line(352, "1,2\0\n"), {}, "line 352 holds a NUL"),
    "an empty row": (with_line(352, ",\n" * 300), {}, "line 352, column 1 (a): the cell is empty"),
    "a torn line": ("".join(LINES[:351]) + "12.5", {}, "line 352, column 2 (µ): the cell is empty"),
    "torn gzip": (gzip.compress("".join(LINES[:352]).encode()[:-4])[:-8], {}, "not a whole compressed file"),
    "torn npy": (saved(np.save, POINTS)[: -49 * 16 - 1], {}, "promises 400 rows, but it holds 350"),
    "torn raw": (POINTS[:351].tobytes()[:-1], {"dtype": "float64", "width": 2}, "5,615 bytes are not whole rows"),
    "NaN": (saved(np.save, np.vstack([POINTS[:350], [[0, np.nan]]])), {}, "row 351, column 2: the value is NaN"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_after_every_frame_before_it(fault):
    (content, options, cause), frames = FAULTS[fault], []
    with pytest.raises(InputError, match=re.escape(cause)):
        frames.extend(frame.data.points for frame in frames_of(content, **options))
    assert np.array_equal(np.vstack(frames), POINTS[:350])


def test_a_long_row_is_refused_wherever_a_piece_begins():
    for line in range(300, 322):
        with pytest.raises(InputError, match=f"line {line} has 3 cells"):
            list(frames_of(with_line(line, "1,2,3\n")))


def test_thousands_are_in_doubt_though_no_piece_has_both_spellings(monkeypatch):
    monkeypatch.setattr(source, "PIECE_BYTES", 8)
    with pytest.raises(InputError, match=r"'1\.047' could be a fraction or 1047"):
        list(frames_of("a;b\n" + "935;5\n" * 200 + "1.047;5\n" * 3))


def test_a_frame_ends_where_its_column_changes_and_keeps_its_users_whole():
    sweeps, times = np.repeat([7, 8, 7, 9], [1, 249, 100, 50]), 2**62 + np.arange(400)
    text = TABLE.assign(sweep=sweeps, ns=times).to_csv(index=False)
    frames = list(frames_of(text, FrameOptions(by="sweep", user="ns"), user_bits=64))
    assert [(len(frame.users), frame.data.columns) for frame in frames] == [(n, ["a", "µ"]) for n in (1, 249, 100, 50)]
    assert np.concatenate([frame.users for frame in frames]).tolist() == times.tolist()
    with pytest.raises(InputError, match=r"line 2, column 4 \(ns\): TUSER is a whole number from 0 to 4,294,967,295"):
        list(frames_of(text, FrameOptions(by="sweep", user="ns")))


def test_the_rows_numbers_are_the_users_by_default():
    assert list(frames_of(TEXT, user_bits=8))[5].users.tolist() == [*range(250, 256), *range(44)]


def test_a_pipe_s_frames_come_while_it_is_still_open(monkeypatch):
    out, into = os.pipe()
    with os.fdopen(out, encoding="utf-8") as pipe, os.fdopen(into, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", pipe)
        frames = read_frames("-", DataOptions(), BY_FIFTY, 32)
        writer.write(TEXT.encode())
        assert np.array_equal(np.vstack([next(frames).data.points for _ in range(8)]), POINTS)
    frames.close()


@pytest.mark.parametrize("form", ["text", "gzip", "npy"])
def test_memory_does_not_grow_with_the_stream(monkeypatch, form):
    def peak(copies):
        text = "".join(LINES[1:] * copies).encode()
        content = {"text": text, "gzip": gzip.compress(text, 1), "npy": saved(np.save, np.tile(POINTS, (copies, 1)))}
        frames = frames_of(content[form], FrameOptions(rows=400))
        tracemalloc.start()
        try:
            assert sum(1 for _ in frames) == copies
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(source, "PIECE_BYTES", 2**15)
    assert peak(20) * 1.5 > peak(200)


def test_a_class_keeps_its_spelling_whichever_piece_it_first_comes_in():
    emitters = ["01"] * 340 + ["-1", "007"] * 25 + ["1.50"] * 10
    frames = list(frames_of(TABLE.assign(emitter=emitters).to_csv(index=False), truth="emitter"))
    assert frames[0].data.class_names == ["01"]
    assert frames[-1].data.class_names == ["01", "007", "1.50"]
