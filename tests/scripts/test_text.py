"""Reading text as people save them."""

import re

import numpy as np
import pytest
from inkcell.reference import InputError
from inkcell.scripts.options import DataOptions
from inkcell.scripts.reading.dataset import load_dataset

POINTS = [[1.5, -2.0], [0.1, 4.25], [7.0, 1e-3]]
CLEAN = "a,b\n1.5,-2.0\n0.1,4.25\n7.0,1e-3\n"


def read(tmp_path, content, **options):
    path, notes = tmp_path / "data.csv", []
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_dataset(str(path), DataOptions(**options), note=notes.append), notes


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
        "\n\n" + CLEAN + "\n \n",
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(".", ","),
        CLEAN.replace("-2", "−2"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-32"),
    ],
)
def test_a_saved_form_gives_the_clean_points_and_no_note(tmp_path, content):
    data, notes = read(tmp_path, content)
    assert (data.points.tolist(), notes) == (POINTS, [])


def test_every_digit_is_kept(tmp_path):
    values = np.random.default_rng(0).normal(size=2000) * 1e-5
    assert (read(tmp_path, "\n".join(map(repr, values.tolist())))[0].points[:, 0] == values).all()


@pytest.mark.parametrize(
    "title",
    [
        "Monday's capture\n",
        "Monday's capture,\nprobe 2,\n,\n",
        "run; first try\n",
        "Capture\r\r",
        "Capture,of,Monday\n\n",
        '"Capture of Monday\n',
        'Probe,3" horn,left\n',
        "Rate,1000\nModel,X2\n",
    ],
)
def test_a_title_is_skipped_and_announced(tmp_path, title):
    data, notes = read(tmp_path, title + CLEAN)
    assert (data.points.tolist(), data.columns) == (POINTS, ["a", "b"])
    assert "title" in notes[0]


def test_columns_that_look_like_row_numbers_or_classes_are_announced_unless_ignored(tmp_path):
    content = "".join(f"{100 + row},{row % 7 / 3},{row % 3}\n" for row in range(30))
    notes = read(tmp_path, content)[1]
    assert ["column 1 looks like a row number" in notes[0], "column 3 looks like a class label" in notes[1]] == [
        True
    ] * 2
    data, notes = read(tmp_path, content, ignore="x0,x2")
    assert (data.columns, notes) == (["x1"], [])


def test_an_empty_line_between_rows_is_announced(tmp_path):
    data, notes = read(tmp_path, CLEAN.replace("0.1", "\n0.1"))
    assert data.points.tolist() == POINTS
    assert "line 3" in notes[0]


def test_labels_and_row_numbers_are_left_out_and_announced(tmp_path):
    content = ",a,Label\n0,1.5,cat\n1,2.5,dog\n"
    data, notes = read(tmp_path, content)
    assert data.columns == ["a"]
    assert "column 1, column 3 (Label)" in notes[0]
    assert read(tmp_path, content, truth="Label")[0].truth.tolist() == [0, 1]
    assert read(tmp_path, "id,a\n4,5\n", columns="a,id")[0].points.tolist() == [[5, 4]]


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
        ("a,b\n1,cat\n2,dog\n", "needs --ignore or --truth"),
        ("1,oops\n2,3\n", "line 1 could be a header or data ('oops' is text)"),
        ("0,1\n0.5,0.25\n", "line 1 could be a header or data"),
        ("a;b\n1,5;2\n1.234;3\n", "line 3, column 1 (a): '1.234' is not a number as the others"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("a,b\n1,2\n,\n3,4\n", "line 3, column 1 (a): the cell is empty; --allow-missing"),
        ('a\n1\n""\n3\n', "line 3, column 1 (a): the cell is empty"),
        ("a,b\n1,2\n#N/A,4\n", "line 3, column 1 (a): the value is missing ('#N/A'); --allow-missing"),
        ("a,b\n1,2\n3,4\0\0005\n", "line 3 holds a NUL byte"),
        ("a,b\n1,2\n#3,4\n", "line 3, column 1 (a): '#3' is not a number"),
        ("a,b\nERR,ERR\n1,2\n", "line 2 holds no number ('ERR')"),
        ("a,b\n1,oops\nx,y\n1,2\n3,4\n5,6\n", "line 3 holds no number"),
        ("a,b\n\nERR,ERR\n1,2\n", "line 3 holds no number"),
        ("at,a,b\n10:00,ERR,\n10:01,2,3\n", "line 2 holds no number"),
        ("a\noops\n1\n2\n", "line 2 holds no number ('oops')"),
        ("0,1\n-90,94\n89,105\n", "pass --header or --no-header"),
        ("0\n0.5\n0.25\n", "pass --header or --no-header"),
        ("400,410,420\n0.5,0.25,0.1\n", "pass --header or --no-header"),
        ("a;b\n20;935\n50;1.047\n", "on line 3, '1.047' could be a fraction or 1047: name the decimal mark"),
        ("a\tb\n" + "20\t935\n" * 300 + "50\t1,047\n", "on line 302, '1,047' could be a fraction or 1047"),
        ('a,b\n20,935\n50,"1,047"\n', "'1,047' could be a fraction or 1047"),
        ("Breite\n20,5\n49,8\n", "could be one number or two: pass --decimal"),
        ("20,05\n49,88\n", "'20,05' could be one number or two"),
        ("pulse width carrier\n1 2\n3 4\n", "line 2 has 2 cells, but line 1 has 3"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,3\n", "line 302 has 3 cells"),
        ('a,b,c\n1,2,x\n3,4,"\n5,6,y\n7,8,"\n', 'line 3 opens a quote (") that runs to line 5'),
        ('a,c,b\n1,x,2\n3,",4\n7,",8\n', 'line 3 opens a quote (") that runs to line 4'),
        ('a,b,c\n1,2,x\n3,4,"\n5,6,y\n', 'line 3 opens a quote (") that never closes'),
        ("Sample in Buffer,Sample in Window,TRIGGER,adc[7:0]\n0,0,0,12\n1,1,0,34\n", "give --radix"),
        ("adc\n" + "00011101\n10000001\n" * 5, "'00011101' could be binary; give --radix"),
        ("adc\n" + "128\n1e7\n" * 5, "'1e7' could be hexadecimal; give --radix"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_place(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"data\.csv: .*{re.escape(cause)}"):
        read(tmp_path, content)


def test_the_header_option_settles_a_doubt(tmp_path):
    assert len(read(tmp_path, "0,1\n0.5,0.25\n", header=True)[0].points) == 1
    assert len(read(tmp_path, "0,1\n0.5,0.25\n", header=False)[0].points) == 2


ANALYSER = "Sample in Buffer,Sample in Window,TRIGGER,i[9:0],q[9:0]\n"


@pytest.mark.parametrize(
    ("content", "options", "points"),
    [
        ("Breite\n20,09\n49,8\n7\n", {}, [[20.09], [49.8], [7]]),
        ("20,5\n49,8\n", {"decimal": ","}, [[20.5], [49.8]]),
        ("20,5\n49,8\n", {}, [[20, 5], [49, 8]]),
        ("a,b\n20,05\n49,8\n", {}, [[20, 5], [49, 8]]),
        ("Capture\n20,05\n49,8\n", {"decimal": "."}, [[20, 5], [49, 8]]),
        ("Pulse width\n1.5\n2.5\n", {}, [[1.5], [2.5]]),
        ("0,1\n1,1\n0,0\n", {}, [[0, 1], [1, 1], [0, 0]]),
        ("a;b\n20;935\n50;1.047\n", {"decimal": ","}, [[20, 935], [50, 1047]]),
        ("a;b\n20;935\n50;1.047\n", {"decimal": "."}, [[20, 935], [50, 1.047]]),
        ("a;b\n20.5;935\n50;1.047\n", {}, [[20.5, 935], [50, 1.047]]),
        ("a\tb\n20.125\t935.000\n50.500\t1.047\n", {}, [[20.125, 935], [50.5, 1.047]]),
        ("a;b\n1.047,5;2 000,25\n1.048;3\n", {}, [[1047.5, 2000.25], [1048, 3]]),
        ('a,b\n"1,047.5",2\n935,3\n', {}, [[1047.5, 2], [935, 3]]),
        ("a;b\n" + "1;2\n" * 300 + "1,5;2\n", {}, [[1, 2]] * 300 + [[1.5, 2]]),
        ("a,b\n0x1F,2\n0x20,3\n", {}, [[31, 2], [32, 3]]),
        ("1e7\n3af\n010\n", {"radix": ["hex"]}, [[0x1E7], [0x3AF], [0x10]]),
        (ANALYSER + "0,0,1,1e7,3ff\n1,1,0,010,200\n", {"radix": ["hex"]}, [[487, 1023], [16, 512]]),
        (
            ANALYSER + "0,0,1,0101,3ff\n1,1,0,0011,1ff\n",
            {"radix": ["binary", "q[9:0]=signed-hex"]},
            [[5, -1], [3, 511]],
        ),
        (
            ANALYSER + "Radix - UNSIGNED,UNSIGNED,UNSIGNED,SIGNED,HEX\n0,0,1,-90,1e3\n1,1,0,8,42\n",
            {},
            [[-90, 483], [8, 66]],
        ),
        ('a,b,note\n1,2,"one\ntwo, 3"\n3,4,x\n', {"ignore": "note"}, [[1, 2], [3, 4]]),
        ("tag,a,b\n#1,1,2\n#2,3,4\n", {"ignore": "tag"}, [[1, 2], [3, 4]]),
        ("made by,someone\nleft,right\n1,2\n", {"skip": 1}, [[1, 2]]),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}, POINTS),
    ],
)
def test_the_values_read(tmp_path, content, options, points):
    assert read(tmp_path, content, **options)[0].points.tolist() == points


@pytest.mark.parametrize(
    ("names", "encoding", "stated"),
    [("Δt,Ω", "utf-8", None), ("width (µs),bearing (°)", "cp1252", None), ("電流,電圧", "shift-jis", "shift-jis")],
)
def test_names_keep_their_letters(tmp_path, names, encoding, stated):
    data, _ = read(tmp_path, CLEAN.replace("a,b", names).encode(encoding), encoding=stated)
    assert (data.columns, data.points.tolist()) == (names.split(","), POINTS)


@pytest.mark.parametrize(
    ("content", "announced"),
    [
        (CLEAN.replace("a,b", "a,b\nus,MHz"), ["line 2, a row of units"]),
        (CLEAN.replace("a,b", "a,b\n[furlongs],(-)"), ["line 2, a row of units"]),
        (
            CLEAN.replace("\n", ",\n").replace("a,b,", "a,b,Start,Step,\nVolt,Volt,-1e-3,1e-6"),
            ["units", "(Step): empty"],
        ),
        (CLEAN.replace("0.1", '# gain 2, "high\n0.1'), ["1 comment line(s), the first at line 3"]),
        ("# made today\n# a,b\n" + CLEAN.removeprefix("a,b\n"), ["1 comment line(s) above the table"]),
        (CLEAN + ",\n,\n", ["2 empty row(s) at the end"]),
        ("Time [s],a,b\n0.1,1.5,-2\n0.2,0.1,4.25\n0.4,7,1e-3\n", ["(Time [s]): the time; see --columns"]),
        ("date,a,b\n2024-01-01,1.5,-2\n2 Jan 2024,0.1,4.25\n2024-01-03,7,1e-3\n", ["(date): the time"]),
    ],
)
def test_what_is_left_out_is_announced(tmp_path, content, announced):
    data, notes = read(tmp_path, content)
    assert (data.columns, data.points.tolist()) == (["a", "b"], POINTS)
    assert all(words in note for words, note in zip(announced, notes, strict=True))


def test_a_time_is_clustered_if_it_falls_or_is_alone_or_is_asked_for(tmp_path):
    assert read(tmp_path, "time,a\n1,5\n3,6\n2,7\n")[0].columns == ["time", "a"]
    assert read(tmp_path, "time\n1\n2\n3\n")[0].columns == ["time"]
    assert read(tmp_path, "time,a\n1,5\n2,6\n3,7\n", columns="time,a")[0].points[:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "points", "rows"),
    [
        ("a,b\n,\n1,2\n3,\nNaN,4\n\n5,6\n#DIV/0!,?\n7\n,\n", [[1, 2], [5, 6]], [-1, 0, -1, -1, 1, -1, -1, -1]),
        ("id,date,a\np,Monday,\nq,Friday,2\n", [[2]], [-1, 0]),
        ("a,b\nNA,NA\n1,2\n", [[1, 2]], [-1, 0]),
        (",\n1,2\n", [[1, 2]], [-1, 0]),
        ("a\tb\n1\t2\n\t\n3\t4\n", [[1, 2], [3, 4]], [0, -1, 1]),
        ('a\n\n1\n\n# note\n""\n2\n', [[1], [2]], [-1, 0, -1, -1, 1]),
    ],
)
def test_rows_with_a_gap_keep_their_place(tmp_path, content, points, rows):
    data, notes = read(tmp_path, content, allow_missing=True)
    assert (data.points.tolist(), data.by_row(np.arange(len(points))).tolist()) == (points, rows)
    assert f"{rows.count(-1)} row(s) with a missing value" in notes[-1]


@pytest.mark.parametrize(("cell", "cause"), [("oops", "is not a number"), ("inf", "infinite")])
def test_a_wrong_cell_is_no_gap(tmp_path, cell, cause):
    with pytest.raises(InputError, match=f"line 3.*{cause}"):
        read(tmp_path, f"a,b\n1,2\n3,{cell}\n", allow_missing=True)


def test_minus_one_and_an_empty_cell_are_no_class(tmp_path):
    data, notes = read(tmp_path, "a,kind\n1,-1\n2,7\n,7\n3,\n4,5\n", truth="kind", allow_missing=True)
    assert data.truth.tolist() == [-1, 0, -1, 1]
    assert "2 row(s) have −1 or nothing for a class" in notes[-1]
