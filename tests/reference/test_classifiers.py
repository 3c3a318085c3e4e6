"""The classifiers, and their fits."""

import inspect

import numpy as np
import pandas as pd
import pytest
from datasets import ROOT, load, needs_datasets
from inkcell.reference import Fit, HiDUALMClassifier, InputError, SCAClassifier
from inkcell.reference.config import CLASSIFIERS
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.tables import CellMap
from sklearn.datasets import load_digits, make_moons
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

X, MOONS = make_moons(1200, noise=0.15, random_state=0)
TOO_WIDE = {"check_dtype_object": "it has ten features", "check_fit2d_1sample": "it has ten features"}

every_classifier = pytest.mark.parametrize("kind", CLASSIFIERS.values())


def unseen_accuracy(model, points, classes, folds=2):
    return cross_val_score(model, points, classes, cv=StratifiedKFold(folds, shuffle=True, random_state=0)).mean()


@parametrize_with_checks(
    [HiDUALMClassifier(), SCAClassifier()],
    expected_failed_checks=lambda model: TOO_WIDE if isinstance(model, SCAClassifier) else {},
    xfail_strict=True,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@every_classifier
@pytest.mark.parametrize("parameters", [{}, {"arithmetic": "float"}, {"input_bits": 6}, {"samples": "signed"}])
def test_a_curved_border_is_learnt(kind, parameters):
    assert unseen_accuracy(kind(**parameters), np.rint(X * 1000), MOONS) > 0.97


@every_classifier
def test_overlapping_classes_come_near_the_best_border(kind):
    random = np.random.default_rng(0)
    classes = random.choice(3, 6000, p=[0.6, 0.35, 0.05])
    points = random.normal(size=(6000, 2)) + np.array([[0, 0], [2.5, 0], [1, 3]])[classes]
    best = unseen_accuracy(QuadraticDiscriminantAnalysis(), points, classes)
    assert unseen_accuracy(kind(), points, classes) > best - 0.015


def test_tuning_improves_on_the_pieces_means():
    digits = load_digits(return_X_y=True)
    untuned, tuned = (unseen_accuracy(HiDUALMClassifier(10, passes), *digits) for passes in (0, 30))
    assert tuned > untuned + 0.03


def test_the_heat_is_that_of_a_literal_reading():
    points, classes = np.floor(X[:80] * [3, 4]) + 4, MOONS[:80]
    model = SCAClassifier(shape=16, n_steps=7, input_range=(0, 15), input_bits=4, input_step=0).fit(points, classes)
    heat = np.zeros((16, 16, 2), np.int64)
    np.add.at(heat, (*points.astype(int).T, classes), 1)
    for _ in range(7):  # sums in place of means, which keeps it exact
        edged = np.pad(heat, [(1, 1), (1, 1), (0, 0)], "edge")
        heat = heat + edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
    decided = heat[..., 0] != heat[..., 1]
    assert decided.sum() > 200
    assert (model.table_.labels == heat.argmax(axis=2))[decided].all()


@every_classifier
@pytest.mark.parametrize("points", [X, X[:1], np.ones((9, 3))])
def test_one_class_is_given_to_every_point(kind, points):
    fit = kind().fit(points, ["only"] * len(points)).freeze()
    assert set(fit.predict(np.vstack([points, points + 50]))) == {"only"}


@every_classifier
def test_a_region_with_no_samples_takes_the_nearest_class(kind):
    points = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[10, 10], [90, 10]], 200, axis=0)
    model = kind(input_range=(0, 100)).fit(points, np.repeat(["west", "east"], 200))
    assert model.predict([[40, 90], [60, 90], [-1e9, 50], [1e9, 1e9]]).tolist() == ["west", "east", "west", "east"]


def test_a_rare_class_survives_the_thinning():
    points, classes = np.vstack([X, [[5, 5]]]), np.append(MOONS, 2)
    assert HiDUALMClassifier(1, max_points=1).fit(points, classes).predict([[5, 5]]) == [2]


@every_classifier
@pytest.mark.parametrize("names", [["|0>", 'né "1"\n'], [-1, 7], [False, True], [2.0, 5.0]])
def test_a_saved_fit_keeps_its_classes(kind, names):
    frame = pd.DataFrame(X, columns=["i", "q"])
    model = kind().fit(frame, pd.Series(names)[MOONS])
    fit = Fit.from_bytes(model.freeze().to_bytes())
    assert fit == model.freeze()
    assert repr(fit.classes) == repr(tuple(sorted(names)))
    assert (fit.predict(frame[["q", "i"]]) == model.predict(frame)).all()
    assert (model.classes_[fit.output_words(frame)] == model.predict(frame)).all()


@pytest.mark.parametrize(
    ("classes", "guarded", "cause"),
    [
        (["a"], False, "1 classes for 2 labels"),
        (["a", "a"], False, "distinct"),
        ([["a", "b"]], False, "a list"),
        ([None, 1], False, "distinct numbers"),
        (["a", "b" * 256], False, "255 characters"),
        (["a", "b"], True, "can give −1"),
    ],
)
def test_classes_that_do_not_suit_a_table_are_refused(classes, guarded, cause):
    with pytest.raises(InputError, match=cause):
        Fit(Quantiser(np.zeros(1), np.ones(1), 8), None, CellMap(np.arange(2), guarded=guarded), classes=classes)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("model", "points", "classes", "cause"),
    [
        (SCAClassifier(), np.tile(X, 4), MOONS, "at most 6 features"),
        (SCAClassifier(shape=1400), X, np.arange(1200) % 9, "give a coarser shape"),
        (HiDUALMClassifier(), X, np.arange(1200), "the limit is 1,024"),
        (HiDUALMClassifier(), X, np.ma.masked_equal(MOONS, 0), "masked"),
        (HiDUALMClassifier(), X, X[:, 0], "continuous"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(model, points, classes, cause):
    before = dict(vars(model))
    with pytest.raises(ValueError, match=cause):
        model.fit(points, classes)
    assert vars(model) == before


@every_classifier
def test_the_docstring_lists_every_parameter(kind):
    assert all(f"\n{name} : " in inspect.getdoc(kind) for name in kind().get_params())


@needs_datasets
@pytest.mark.soak
def test_the_published_accuracies():
    names = ("pendigits", "satimage", "segment", "wdbc", "wine")
    scores = [unseen_accuracy(HiDUALMClassifier(), *load(f"real/{name}")[:2], folds=5) for name in names]
    print(dict(zip(names, np.round(scores, 4).tolist(), strict=True)), np.mean(scores))
    assert np.mean(scores) > 0.95
    if (ROOT / "field").exists():
        rivals = (SCAClassifier(), HiDUALMClassifier(), QuadraticDiscriminantAnalysis())
        scores = [unseen_accuracy(model, *load("field/qubit-readout")[:2], folds=5) for model in rivals]
        print(scores)
        assert min(scores) > scores[-1] - 0.005
