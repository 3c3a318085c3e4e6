"""Sparse cells in a labeller alone, against `Fit.predict`. test_guarded_labellers.py has its swaps and benches."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.sim import simulate
from labelling import ODD_SPARSE_CELLS, Host, preloaded_fit, random_fit, random_points

pytestmark = pytest.mark.soak


def emptied(fit):
    return replace(fit, table=replace(fit.table, cells=fit.table.cells[:0], labels=fit.table.labels[:0]))


def test_the_random_points_hit_and_miss():
    fit = preloaded_fit(ODD_SPARSE_CELLS)
    labels = fit.predict(random_points(fit, 300, np.random.default_rng(0)))
    assert 0.1 < (labels == -1).mean() < 0.9
    assert len(set(labels)) > 3


def test_an_empty_table_leaves_nothing_of_the_one_that_its_bank_held():
    fit = preloaded_fit(ODD_SPARSE_CELLS)
    host = Host(fit, np.random.default_rng(0))
    frame = host.frame(300)
    for each in (fit, emptied(fit), emptied(fit), fit):
        host.load(each)
        host.check([frame])


def test_an_empty_table_can_be_in_the_bitstream():
    fit = preloaded_fit(ODD_SPARSE_CELLS)
    points = random_points(fit, 50, np.random.default_rng(0))
    assert set(simulate(emptied(fit), points).labels) == {-1}


@pytest.mark.parametrize("samples", [None, "signed"])
def test_a_model_s_fit_labels_from_power_up_across_a_wrap(samples):
    rng = np.random.default_rng(0)
    centres = np.array([[-9000, 0], [2000, 1500], [2300, 1500]])
    X, unseen = points = np.rint(centres + rng.normal(0, 12, (2, 300, 3, 2))).reshape(2, -1, 2)
    points[..., 1] %= 3600
    unseen = np.vstack([unseen, [[30_000, 1500], [0, 0]]])
    fit = SCA(cell_size=25, min_points=5, period=[0, 3600], samples=samples).fit(X).freeze()
    assert fit.core_capacity().front_end == bool(samples)
    labels = simulate(fit, unseen).labels
    assert labels.tolist() == fit.predict(unseen).tolist()
    assert labels[-2:].tolist() == [-1, -1]
    assert (labels[:-2].reshape(-1, 3) == labels[:3]).mean() > 0.99
    assert sorted(labels[:3]) == [0, 1, 2]


@pytest.mark.parametrize(("features", "clocks", "latency"), [(3, 1, 23), (8, 243, 266)])
def test_the_manual_s_rates_and_latencies(features, clocks, latency):
    host = Host(LabellerCapacity(kind="sparse", features=features, guard=True), np.random.default_rng(0))
    host.load(random_fit(host.capacity, host.rng))
    host.check([host.frame(100), host.frame(100)])
    assert set(np.diff(host.given.clocks)) == {clocks} == {host.bounds.label}
    host.check([host.frame(1)])
    assert host.given.clocks[-1] - host.sent.clocks[-1] == latency <= host.bounds.latency
