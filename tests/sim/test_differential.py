"""Hypothesis draws awkward jobs. The oracle must equal the model, and the RTL the model, in labels and table."""

import hidualm_oracle
import numpy as np
import pytest
import sca_oracle
from dither_oracle import learner_words
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from inkcell.reference import SCACapacity
from jobs import (
    ODD_CORE,
    ODD_LATTICE,
    SERIAL_CORE,
    SERIAL_LATTICE,
    WIDE_CORE,
    WIDE_LATTICE,
    agreeing_run,
    any_job,
    as_samples,
    random_core,
    random_lattice_core,
    random_runs,
)


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
    )


@st.composite
def awkward_points(draw, features, limit):
    """Fractions of the range 0 … 1. `limit` is a count at which a store or table is full."""
    count = draw(st.sampled_from([1, 2, limit, limit + 1]) | st.integers(3, 2 * limit + 1))
    kinds = {
        "all equal": st.just(draw(st.floats(0, 1))),
        "one bin": st.floats(0.5, 0.5005),
        "full scale": st.sampled_from([0.0, 1.0, -0.5, 1.5]),
        "exact ties": st.integers(0, 8).map(lambda eighths: eighths / 8),
        "few levels": st.sampled_from([0.0, 0.5, 1.0]),
        "any": st.floats(0, 1),
    }
    kind = draw(st.sampled_from([*kinds, "checkerboard"]))
    if kind != "checkerboard":
        return draw(arrays(float, (count, features), elements=kinds[kind], fill=st.nothing()))
    side = 8 if features <= 3 else 2
    cells = np.argwhere(np.indices((side,) * min(features, 7)).sum(axis=0) % 2 == 0)[:count]
    return (np.resize(cells.T, (features, len(cells))).T + 0.5) / side


@st.composite
def awkward_jobs(draw, capacity):
    model, X = any_job(np.random.default_rng(draw(st.integers(0, 2**32))), capacity)
    lattice, features = isinstance(capacity, SCACapacity), X.shape[1]
    model.input_range = model.input_gaps = None  # they were those of the data that is now replaced
    X = draw(awkward_points(features, min(capacity.basins if lattice else model.max_points, 50)))
    if draw(st.booleans()):
        model.input_range = tuple(as_samples(model, np.array([0.0, 1.0])))
    if lattice and 8**features <= capacity.cells and draw(st.booleans()):
        model.shape = 8  # the checkerboard's
    if draw(st.booleans()):  # every distinct point, or one more: more than a small table holds
        model.n_clusters = min(len(np.unique(X, axis=0)) + draw(st.integers(0, 1)), 64)
    return model, as_samples(model, X)


@seeded(150)
@given(awkward_jobs(ODD_CORE))
def test_hidualm_equals_its_oracle(job):
    model, X = job
    words = model.set_params(capacity=None).fit_quietly(X).quantiser_.words(X)
    literal = hidualm_oracle.Oracle(model.settings_, learner_words(model, X)[model.stored_indices_])
    assert model.labels_.tolist() == model.predict(X).tolist() == [literal.predict(point) for point in words.tolist()]


@seeded(150)
@given(awkward_jobs(ODD_LATTICE))
def test_sca_equals_its_oracle(job):
    model, X = job
    model.set_params(capacity=None).fit_quietly(X)
    literal = sca_oracle.Oracle(model.settings_, model.counts_.shape, learner_words(model, X))
    assert (model.freeze().table.labels.ravel().tolist(), model.n_steps_) == (literal.labels, literal.steps)


def check_rtl(capacity, examples):
    ran = []

    @seeded(examples)
    @given(awkward_jobs(capacity))
    def agree(job):
        ran.append(agreeing_run(*job).status)

    agree()
    return ran


@pytest.mark.parametrize(
    ("capacity", "examples"),
    [(ODD_CORE, 150), (ODD_LATTICE, 150), (SERIAL_CORE, 20), (SERIAL_LATTICE, 10), (WIDE_CORE, 60), (WIDE_LATTICE, 60)],
)
def test_the_rtl_equals_the_model(capacity, examples):
    assert len(check_rtl(capacity, examples)) >= examples


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(50))
def test_generated_cores(seed):
    capacity = (random_lattice_core if seed % 2 else random_core)(np.random.default_rng(seed))
    assert len(check_rtl(capacity, 20)) >= 20
    assert random_runs(capacity, seed, 5 if capacity.serial else 20)
