import numpy as np
import pytest
from datasets import load, needs_datasets
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.sim import tune
from jobs import SERIAL_CORE, SERIAL_LATTICE
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

X, CLASSES = load_iris(return_X_y=True)


@needs_datasets
@pytest.mark.parametrize(
    ("name", "least"),
    [
        pytest.param("seeds", 0.75, marks=pytest.mark.tools),
        pytest.param("wine", 0.88, marks=pytest.mark.tools),
        pytest.param("wdbc", 0.75, marks=pytest.mark.soak),
    ],
)
def test_tuned_scores(name, least):
    assert tune(HiDUALM(), *load(f"real/{name}")[:2], n_jobs=1).tuned_score >= least


def test_the_rehearsal_never_sees_the_held_out_rows():
    honest = tune(HiDUALM(), X, CLASSES, trials=30, n_jobs=1)
    assert np.bincount(CLASSES[honest.held_out_rows]).tolist() in ([12, 13, 12], [13, 12, 12], [12, 12, 13])
    spoilt = X.copy()
    spoilt[honest.held_out_rows] = np.random.default_rng(0).permutation(X[honest.held_out_rows])
    other = tune(HiDUALM(), spoilt, CLASSES, trials=30, n_jobs=1)
    assert other.rehearsal_score == honest.rehearsal_score
    assert other.held_out_score < 0.2 < honest.held_out_score


@pytest.mark.parametrize(
    "model",
    [
        HiDUALM(resolution=40, max_points=45, capacity=SERIAL_CORE),
        SCA(input_bits=7, temperature_bits=6, capacity=SERIAL_LATTICE),
    ],
)
def test_every_trial_fits_the_core(model):
    tuned = tune(model, X[:, 2:], CLASSES, keep=["n_neighbors"], trials=80, n_jobs=1)
    assert len(tuned.trials) > 5
    for trial in tuned.trials:
        assert model.with_parameters(**trial.parameters).core_for(len(X), 2) == model.capacity
        assert "n_neighbors" not in trial.parameters
    assert tuned.tuned_score >= tuned.untuned_score


@pytest.mark.parametrize("classes", [np.zeros(150), np.arange(150), CLASSES[1:]])
def test_classes_that_cannot_guide_a_search_are_refused(classes):
    with pytest.raises(InputError, match="class"):
        tune(HiDUALM(), X, classes)


@pytest.mark.parametrize("kind", [int, float, str])
def test_minus_one_is_no_class(kind):
    noise = np.arange(150) % 10 == 0
    tuned = tune(HiDUALM(), X, np.where(noise, -1, CLASSES).astype(kind), trials=5, n_jobs=1)
    assert tuned.trials[0].parameters["n_clusters"] == 3
    assert not noise[tuned.held_out_rows].any()
    assert tuned.tuned_score == pytest.approx(adjusted_rand_score(CLASSES[~noise], tuned.model.labels_[~noise]))


def test_a_masked_value_is_refused():
    with pytest.raises(InputError, match="masked"):
        tune(HiDUALM(), np.ma.masked_greater(X, 7), CLASSES)
