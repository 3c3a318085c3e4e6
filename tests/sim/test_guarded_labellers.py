"""Labellers alone that have a guard, against `Fit.predict`."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.rtl.cores import read_capacity
from inkcell.rtl.labellers.cost import bounds
from labelling import (
    GUARDED_MAP,
    GUARDED_PROTOTYPES,
    GUARDED_RULES,
    ODD_SPARSE_CELLS,
    Host,
    bench_for,
    preloaded_fit,
    random_fit,
    swap_in_traffic,
)

CORES = {"map": GUARDED_MAP, "prototypes": GUARDED_PROTOTYPES, "rules": GUARDED_RULES, "sparse": ODD_SPARSE_CELLS}


@pytest.mark.soak
@pytest.mark.parametrize("core", CORES)
def test_guarded_and_plain_tables_swap_in_traffic(core):
    host = Host(preloaded_fit(CORES[core]), np.random.default_rng(0))
    guarded = []
    for _ in range(12):
        swap_in_traffic(host)
        host.load(random_fit(host.capacity, host.rng))
        host.check([host.frame(300)])
        guarded.append(host.live[0].table.guarded)
    assert set(guarded) == {True, core == "sparse"}
    assert read_capacity(host.link) == host.capacity


@pytest.mark.soak
@pytest.mark.parametrize("core", ["map", "prototypes", "sparse"])
def test_a_guard_leaves_the_rate_as_it_is(core):
    host = Host(preloaded_fit(CORES[core]), np.random.default_rng(0))
    frame = host.frame(200)
    host.check([frame])
    assert np.diff(host.given.clocks).max() <= bounds(replace(host.capacity, guard=False)).label
    assert (host.given.clocks - host.sent.clocks[frame.last_beats]).max() <= host.bounds.latency


@pytest.mark.parametrize(
    ("core", "bench"),
    [
        pytest.param(core, bench, marks=[] if (core, bench) == ("prototypes", "labeller") else pytest.mark.soak)
        for core in CORES
        for bench in ("labeller", "core", "swaps")
    ],
)
def test_the_benches_pass(core, bench):
    assert bench_for(CORES[core], CORES[core].kind if bench == "labeller" else bench).run().failure is None
