"""Frozen fits, and their file."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inkcell.reference import SCA, Fit, HiDUALM, InputError, fit_file
from inkcell.reference.front_end import FrontEnd
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.tables import CellMap
from sklearn.datasets import make_blobs

X = np.rint(make_blobs(600, centers=[[0, 0, 0], [8, 0, 3], [4, 9, 6]], random_state=0)[0] * 100)
UNSEEN = np.rint(np.random.default_rng(0).uniform(-600, 1500, (2000, 3)))
RELEASED = Path(__file__).with_name("fits-0.3")  # saved by that release, with its labels for UNSEEN
MODELS = {
    "prototypes": (HiDUALM(3), 3),
    "float prototypes": (HiDUALM(3, arithmetic="float"), 3),
    "cells": (HiDUALM(3, input_bits=9, rounding="truncate"), 2),
    "rules": (HiDUALM(3, threshold=0.2, outlier_rule="any"), 3),
    "rules with no cluster": (HiDUALM(threshold=1, outlier_rule="any", ink_radius=0), 3),
    "raw samples": (SCA(3, samples="signed"), 3),
    "float lattice": (SCA(3, arithmetic="float"), 1),
}

# Users keep files with these arrays. They must give these labels in every later release.
SCALING = {
    "inkcell_fit_format": 1,
    "columns": ["i", "q"],
    "low": [0.0, 0.0],
    "high": [15.0, 30.0],
    "gaps": np.empty((0, 3)),
    "input_bits": 4,
    "rounding": "nearest",
    "samples": "none",
}
PROTOTYPES = {"prototype_centres": [[2, 2], [12, 4], [8, 14]], "prototype_labels": [1, 0, 1]}
FORMAT_1 = {
    "cells": ({"cell_labels": [[0, 1], [2, 3]], "top_cell": False}, [0, 2, 1, 3, 2]),
    "prototypes": (PROTOTYPES, [1, 0, 1, 1, 0]),
    "rules": (
        PROTOTYPES
        | {"resolution": 4, "faint_limit": 1, "levels": 1, "leaf_labels": [0]}
        | {"level0_segment_counts": [[2, 2]], "level0_ends": [0, 3, 1, 3], "level0_lit": [True, True, True, False]}
        | {"level0_keys": [[0, 0, 0, 0, -1, -1]]},
        [0, 0, -1, -1, 0],
    ),
}
POINTS = [[1, 2], [9, 3], [2, 28], [99, 99], [14, -5]]


def archive(kind="rules", **changes):
    content = io.BytesIO()
    arrays = SCALING | {"table": kind} | FORMAT_1[kind][0] | changes
    np.savez(content, **{name: value for name, value in arrays.items() if value is not None})
    return content.getvalue()


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_fit_gives_the_model_s_labels(tmp_path, name):
    model, features = MODELS[name]
    model.fit(X[:, :features]).freeze().save(tmp_path / "fit")
    fit = Fit.load(tmp_path / "fit")
    assert [path.name for path in tmp_path.iterdir()] == ["fit"]
    assert fit == model.freeze() == pickle.loads(pickle.dumps(fit))
    assert fit.n_clusters == model.n_clusters_
    assert (fit.predict(X[:, :features]) == model.labels_).all()
    assert (fit.predict(UNSEEN[:, :features]) == model.predict(UNSEEN[:, :features])).all()
    assert (fit.input_words(UNSEEN[:, :features]) == model.input_words(UNSEEN[:, :features])).all()


@pytest.mark.parametrize("kind", FORMAT_1)
def test_format_1_keeps_its_labels(kind):
    fit = Fit.from_bytes(archive(kind))
    assert (fit.columns, fit.predict(POINTS).tolist()) == (("i", "q"), FORMAT_1[kind][1])


@pytest.mark.parametrize("name", ["prototypes", "cells", "rules", "samples"])
def test_a_file_of_release_0_3_keeps_its_labels(name):
    fit, labels = Fit.load(RELEASED / f"{name}.npz"), np.load(RELEASED / "labels.npz")[name]
    assert not fit.quantiser.marks_saturation
    assert (fit.predict(UNSEEN[:, : fit.features]) == labels).all()


@pytest.mark.parametrize("samples", [None, "signed"])
def test_a_saved_fit_keeps_its_marks_its_periods_and_its_gains(samples):
    low, high = np.array([-5.0, 0.0]), np.array([76.25, 2e5])
    quantiser = Quantiser(low, high, 8, marks_saturation=True, periods=np.array([0, 360.0]))
    fit = Fit(FrontEnd.matching(quantiser, samples) if samples else quantiser, None, CellMap(np.eye(2, dtype=int)))
    assert Fit.from_bytes(fit.to_bytes()) == fit
    assert (fit.quantiser.high == high).all()


def test_format_1_keeps_its_gaps():
    fit = Fit.from_bytes(archive("cells", high=[1000.0, 30.0], gaps=[[0, 5, 990]]))
    assert fit.input_words([[3, 0], [500, 0], [996, 0]])[:, 0].tolist() == [3, 5, 11]


def test_a_later_fit_leaves_a_frozen_one_alone():
    model = HiDUALM(3).fit(X)
    fit, labels = model.freeze(), model.predict(UNSEEN)
    model.fit(UNSEEN)
    assert (fit.predict(UNSEEN) == labels).all()
    assert fit != model.freeze()


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["carrier, MHz", "Δt", "<b>"])
    model = HiDUALM(3).fit(frame)
    fit = Fit.from_bytes(model.freeze().to_bytes())
    assert fit.columns == tuple(frame.columns)
    assert (fit.predict(frame.iloc[:, ::-1]) == model.labels_).all()
    with pytest.raises(InputError, match=r"the data has the columns \['carrier, MHz', 'width'"):
        fit.predict(frame.rename(columns={"Δt": "width"}))


@pytest.mark.parametrize(("points", "cause"), [([[1, 2, 3]], "has 3 columns"), ([[1, np.nan]], "NaN"), ([1, 2], "2D")])
def test_data_that_does_not_suit_is_refused_in_one_line(points, cause):
    with pytest.raises(InputError, match=rf"\A.*{cause}.*\Z"):
        Fit.from_bytes(archive()).predict(points)


def test_no_cut_and_no_flipped_bit_changes_a_fit_unnoticed():
    fit = Fit.from_bytes(archive())
    content, refused = fit.to_bytes(), 0
    places = range(0, len(content), 11)
    flipped = [content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :] for at in places]
    for damaged in flipped + [content[:at] for at in places]:
        try:
            assert Fit.from_bytes(damaged) == fit  # an archive has bytes that mean nothing, such as dates
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused > 1.5 * len(places)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file's code ran",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x,y\n1,2\n", "not a saved fit"),
        (pickle.dumps([1]), "not a saved fit"),
        (archive(inkcell_fit_format=None), "an archive, but not a saved fit"),
        (archive(inkcell_fit_format=99), "format 99.*upgrade"),
        (archive(low=np.array([Trap(), Trap()])), "damaged"),
        (archive(high=None), "has no 'high'"),
        (archive(high=[1.0, np.nan]), "finite"),
        (archive(gaps=[[0, 5, 99]]), "inside input_range"),
        (archive(inkcell_fit_format=2), "has no 'periods'"),
        (archive(inkcell_fit_format=2, periods=[0, -1], marks_saturation=True), "periods must be"),
        (archive(inkcell_fit_format=2, periods=[0, 0], marks_saturation=2), "marks_saturation must be"),
        (archive(samples="signed", low=[0.5, 0.0]), "starts at a whole number"),
        (archive(columns=["i"]), "1 names for 2 columns"),
        (archive(table="tree"), "table must be"),
        (archive(input_bits=17), "input_bits must"),
        (archive(input_bits=0), "same arithmetic"),
        (archive("cells", cell_labels=[[0, -1]]), "labels must be"),
        (archive("cells", cell_labels=[0, 1]), "the scaling has 2 columns"),
        (archive(prototype_centres=[[2, 2], [12, 4], [8, 16]]), "do not fit words of 4 bits"),
        (archive(prototype_labels=[0]), "one label"),
        (archive(guard_weights=[1, 1]), "has no 'guard_radii'"),
        (archive(guard_weights=[1, 1], guard_radii=[5]), "a radius for each prototype"),
        (archive(guard_weights=[0, 1], guard_radii=[5] * 3), "weights must be whole numbers from 1"),
        (archive(guard_weights=[1, 1], guard_radii=[5.0] * 3), "same arithmetic"),
        (archive(leaf_labels=[0, 1]), "1 leaves"),
        (archive(level0_ends=[0, 2, 1, 3]), "cover its bins"),
        (archive(level0_segment_counts=[[2, 3]]), "segments for every node"),
        (archive(level0_keys=[[0, 1, 0, 0, -1, -1]]), "does not exist"),
        (archive(level0_keys=[[1, 0, 0, 0, -1, -1]]), "order of their groups"),
        (archive(level0_keys=[[0, 0, 0, 0, 0, -1]]), "a feature that does not exist"),
        (archive(level0_keys=[[0, 0, 0, 0, -1, -1]] * 2, leaf_labels=[0, 0]), "comes twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_sound_fit_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "fit.npz").write_bytes(content)
    with pytest.raises(InputError, match=rf"\A.*fit\.npz: .*{cause}.*\Z"):
        Fit.load(tmp_path / "fit.npz")


def test_a_file_that_unpacks_to_too_much_is_refused_unread(monkeypatch):
    content = archive()
    monkeypatch.setattr(fit_file, "MAX_BYTES", 1000)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("a member was read"))
    with pytest.raises(InputError, match="more than 1,000 bytes"):
        Fit.from_bytes(content)


def test_a_missing_file_and_an_unwritable_place_are_named(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        Fit.load(tmp_path / "none.npz")
    with pytest.raises(InputError, match="cannot write"):
        Fit.from_bytes(archive()).save(tmp_path / "none" / "fit.npz")


def test_a_float_fit_has_no_core():
    with pytest.raises(InputError, match="for the model only"):
        HiDUALM(3, arithmetic="float").fit(X).freeze().core_capacity()
