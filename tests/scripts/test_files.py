"""Reading files as people save them."""

import re

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import InputError
from inkcell.scripts.dataset import load_dataset

POINTS = [[1.5, -2.0], [0.1, 4.25], [7.0, 1e-3]]
CLEAN = "a,b\n1.5,-2.0\n0.1,4.25\n7.0,1e-3\n"


def read(tmp_path, content, **options):
    path, notes = tmp_path / "data.csv", []
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_dataset(str(path), note=notes.append, **options), notes


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        CLEAN.removeprefix("a,b\n"),
        CLEAN.rstrip(),
        "# " + CLEAN.replace(",", " "),
        "\n\n" + CLEAN + "\n,\n",
    ],
)
def test_a_saved_form_gives_the_clean_points_and_no_note(tmp_path, content):
    data, notes = read(tmp_path, content)
    assert (data.points.tolist(), notes) == (POINTS, [])


def test_every_digit_is_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=2000) * 1e-5
    assert (read(tmp_path, "\n".join(map(repr, values.tolist())))[0].points[:, 0] == values).all()


def test_an_array_file(tmp_path):
    np.save(tmp_path / "data.npy", POINTS)
    assert load_dataset(str(tmp_path / "data.npy")).points.tolist() == POINTS
    np.save(tmp_path / "data.npy", np.array([print], object))
    with pytest.raises(InputError, match="numbers"):
        load_dataset(str(tmp_path / "data.npy"))


@pytest.mark.parametrize("title", ["Monday's capture\n", "Monday's capture,\nprobe 2,\n,\n", "run; first try\n"])
def test_a_title_is_skipped_and_announced(tmp_path, title):
    data, notes = read(tmp_path, title + CLEAN)
    assert (data.points.tolist(), data.columns) == (POINTS, ["a", "b"])
    assert "title" in notes[0]


def test_arff_and_parquet(tmp_path):
    rows = "".join(f"{a},{b},{kind}\r\n" for (a, b), kind in zip(POINTS, "xyx", strict=True))
    head = "\ufeff% a comment\n@RELATION r\n@attribute a real\n@attribute 'b c' numeric\n@attribute kind {x,y}\n@data\n"
    (tmp_path / "data.arff").write_text(head + rows)
    pd.DataFrame(POINTS, columns=["a", "b c"], index=[7, 5, 5]).assign(kind=list("xyx")).to_parquet(
        tmp_path / "data.parquet"
    )
    for name in ("data.arff", "data.parquet"):
        data = load_dataset(str(tmp_path / name), truth="kind")
        assert (data.points.tolist(), data.columns, data.truth.tolist()) == (POINTS, ["a", "b c"], [0, 1, 0])
        (tmp_path / name).write_text(CLEAN)
        with pytest.raises(InputError, match=r"not a .*(ARFF|Parquet) file"):
            load_dataset(str(tmp_path / name))
    (tmp_path / "data.arff").write_text(head + "1,2,x\n?,3,y\n")
    with pytest.raises(InputError, match=r"row 2, column 1 \(a\): the value is NaN"):
        load_dataset(str(tmp_path / "data.arff"), ignored=["kind"])


def test_columns_that_look_like_row_numbers_or_classes_are_announced_unless_ignored(tmp_path):
    content = "".join(f"{100 + row},{row % 7 / 3},{row % 3}\n" for row in range(30))
    notes = read(tmp_path, content)[1]
    assert ["column 1 looks like a row number" in notes[0], "column 3 looks like a class label" in notes[1]] == [
        True
    ] * 2
    data, notes = read(tmp_path, content, ignored=["x0", "x2"])
    assert (data.columns, notes) == (["x1"], [])


def test_an_empty_line_between_rows_is_announced(tmp_path):
    data, notes = read(tmp_path, CLEAN.replace("0.1", "\n0.1"))
    assert data.points.tolist() == POINTS
    assert "line 3" in notes[0]


def test_labels_and_row_numbers_are_left_out_and_announced(tmp_path):
    content = ",a,Label\n0,1.5,cat\n1,2.5,dog\n"
    data, notes = read(tmp_path, content)
    assert (data.columns, len(notes)) == (["a"], 2)
    assert read(tmp_path, content, truth="Label")[0].truth.tolist() == [0, 1]
    assert read(tmp_path, "id,a\n4,5\n", columns=["a", "id"])[0].points.tolist() == [[5, 4]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n\n3,oops\n", "line 4, column 2 (b): 'oops' is not a number"),
        ("a,b\n1,2\nNaN,3\n", "line 3, column 1 (a): the value is NaN"),
        ("nan,2\n1,3\n", "line 1, column 1: the value is NaN"),
        ("a,b\n1,inf\n", "line 2, column 2 (b): the value is infinite"),
        ("a,b\n1,\n2,3\n", "line 2, column 2 (b): the cell is empty"),
        ("a,b\n1,2\n3\n", "line 3, column 2 (b): the cell is empty"),
        ("a,b\n1,2\n3,4,5\n", "line 3"),
        ("a,b\n1,2,3\n", "line 2 has 3 cells, but line 1 has 2"),
        ("Capture,of,Monday\n\n" + CLEAN, "not a title"),
        ("a,b\n1,cat\n2,dog\n", "needs --ignore or --truth"),
        ("1,oops\n2,3\n", "line 1 could be a header or data ('oops' is text)"),
        ("0,1\n0.5,0.25\n", "line 1 could be a header or data"),
        ("a;b\n1,5;2\n1.234;3\n", "line 3, column 1 (a): '1.234' is not a number"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_place(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"data\.csv: .*{re.escape(cause)}"):
        read(tmp_path, content)


def test_the_header_option_settles_a_doubt(tmp_path):
    assert len(read(tmp_path, "0,1\n0.5,0.25\n", header=True)[0].points) == 1
    assert len(read(tmp_path, "0,1\n0.5,0.25\n", header=False)[0].points) == 2
