"""HiDUALM cores that have a guard, and records, against the model."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import HiDUALM, HiDUALMCapacity, Status
from inkcell.reference.front_end import SAMPLE_RANGES
from inkcell.rtl.cores import read_capacity
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_CORE, WIDE_CORE, agreeing_run, as_samples, pick, random_core, random_job
from strangers import blobs, centres_of, new_centres

GUARDED_CORE = replace(ODD_CORE, rule_rows=60, clusters=7, guard=True, records=True)


def guarded_job(random, capacity):
    """A random job, with any `max_distance`, and now and then a range that its points overflow."""
    model, X = random_job(random, capacity)
    X = as_samples(model, X)
    widths = np.ptp(X, axis=0) + 0.01
    distances = widths * 10 ** random.uniform(-2, 0, len(widths))
    model.max_distance = pick(random, None, "auto", "auto", "auto", distances[0], distances, 1e-9, 1e9)
    if random.integers(3) == 0:
        low = X.min(axis=0) + widths * random.uniform(-0.5, pick(random, 0.1, 0.1, 0.9), len(widths))
        model.input_range = (low, low + 1.4 * widths)
    unseen = X[random.integers(len(X), size=80)] + distances * random.normal(0, 0.7, (80, len(widths)))
    return model, X, np.clip(np.rint(unseen), *SAMPLE_RANGES[model.samples]) if model.samples else unseen


def guarded_runs(capacity, seed, count):
    """For each kind of table, the shares of unseen points that were −1."""
    shares = {kind: [] for kind in capacity.tables}
    for job in range(count):
        print(job, end=" ")  # names the job that fails
        model, X, unseen = guarded_job(np.random.default_rng([seed, job]), capacity)
        run = agreeing_run(model, X, [unseen])
        if run.status.fitted and model.max_distance is not None:
            shares[model.table_.kind].append((run.predictions[0] == -1).mean())
    return shares


@pytest.mark.soak
def test_random_jobs_on_an_odd_core():
    for shares in guarded_runs(GUARDED_CORE, 0, 250).values():
        assert max(shares) == 1
        assert sum(0.1 < share < 0.9 for share in shares) >= 5
    assert read_capacity(CompiledLink(GUARDED_CORE)) == GUARDED_CORE


@pytest.mark.soak
def test_random_jobs_on_a_core_with_point_lanes_and_no_rules():
    assert all(guarded_runs(replace(WIDE_CORE, input_bits=16, rules=False, guard=True), 1, 80).values())


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(2))
def test_random_jobs_on_a_random_core(seed):
    capacity = replace(random_core(np.random.default_rng(seed)), architecture="pipelined", guard=True, records=True)
    assert any(guarded_runs(capacity, seed, 40).values())


@pytest.mark.soak
@pytest.mark.parametrize(("features", "layout"), [(2, "row"), (2, "scattered"), (16, "diagonal"), (16, "scattered")])
@pytest.mark.parametrize("each", [50, 100, 1000])
def test_a_core_tells_a_new_blob_from_known_ones(features, layout, each):
    rng = np.random.default_rng(each)
    centres, core = centres_of(layout, features, rng), HiDUALMCapacity(features=16, rules=False, guard=True)
    model, X = HiDUALM(4, max_distance="auto", capacity=core), blobs(centres, each, rng)
    known, strangers = blobs(centres, 1000, rng), blobs(new_centres(centres), 500, rng)
    run = agreeing_run(model, X, [known, strangers])
    assert run.status == Status.OK
    assert (run.labels == -1).mean() <= 0.005
    assert (run.predictions[0] == -1).mean() <= 0.005
    rejected = (run.predictions[1] == -1).reshape(500, -1).mean(axis=0)  # of each new blob
    assert (rejected.min() if each >= 100 else rejected.mean()) >= 0.99
