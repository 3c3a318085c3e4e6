"""The cocotb benches, on the emitted Verilog."""

import re
from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM
from inkcell.sim.benches.core import core_case
from inkcell.sim.verification import BENCHES
from jobs import ODD_CORE, ODD_LATTICE, any_job
from sklearn.datasets import make_blobs

X = make_blobs(60, 6, centers=3, cluster_std=2, random_state=0)[0]
HIDUALM = {"input_bits": 6, "ink_bits": 5, "resolution": 27, "ink_radius": 0.1, "max_points": 45}
MODELS = {
    "hidualm": (HiDUALM(3, **HIDUALM, capacity=replace(ODD_CORE, rule_rows=0, distance_lanes=2)), X),
    "sca": (SCA(3, input_bits=7, temperature_bits=6, shape=(9, 11), max_steps=12, capacity=ODD_LATTICE), X[:, :2]),
}

# For each bench, a fault that it must notice: in the module whose name ends so, one operator for another.
FAULTS = {
    ("hidualm", "sampler"): ("core", " >= ", " > "),
    ("hidualm", "ids"): ("core", " >= ", " > "),
    ("hidualm", "primes"): ("core", " * ", " + "),
    ("hidualm", "linkage"): ("core", " < ", " > "),
    ("hidualm", "cut"): ("scorer", " < ", " > "),
    ("hidualm", "core"): ("ids", " * ", " + "),
    ("sca", "binner"): ("core", " * ", " + "),
    ("sca", "lattice"): ("heat", " > ", " <= "),
    ("sca", "chooser"): ("core", " > ", " < "),
    ("sca", "core"): ("heat", " > ", " <= "),
}


def bench_for(algorithm, name):
    model, points = MODELS[algorithm]
    return BENCHES[algorithm][name](model.refitted_for_core(points), points)


@pytest.mark.parametrize(
    ("algorithm", "name"), [(algorithm, name) for algorithm in BENCHES for name in BENCHES[algorithm]]
)
def test_the_bench_passes_and_fails_on_wrong_verilog(algorithm, name):
    bench = bench_for(algorithm, name)
    assert bench.run().failure is None
    module, right, wrong = FAULTS[algorithm, name]
    faulty = re.sub(
        rf"(?ms)^module \w+__{module}\(.*?^endmodule", lambda text: text[0].replace(right, wrong), bench.verilog
    )
    assert "the model" in replace(bench, verilog=faulty).run().failure


def test_one_wrong_expected_label_fails_the_core_bench():
    model = MODELS["hidualm"][0]
    bench = replace(bench_for("hidualm", "core"), cases=[core_case(model, model.capacity, X[:12])])
    bench.cases[0]["frames"][0]["labels"][7] += 1
    assert bench.run().failure.endswith("1 of 12 labels differ from the model's, first at point 7")


@pytest.mark.parametrize(
    ("simulator", "jobs"),
    [("icarus", 4), *(pytest.param(simulator, 30, marks=pytest.mark.soak) for simulator in ("icarus", "verilator"))],
)
@pytest.mark.parametrize(("algorithm", "limit"), [("hidualm", {"most_points": 20}), ("sca", {"most_cells": 40})])
def test_random_jobs_with_stalls_and_resets(algorithm, limit, simulator, jobs):
    capacity, cases = MODELS[algorithm][0].capacity, []
    for seed in range(jobs):
        random = np.random.default_rng(seed)
        model, points = any_job(random, capacity, **limit)
        reset_after = int(10 ** random.uniform(0, 3.7)) if seed % 2 else 0
        cases.append(core_case(model, capacity, points, reset_after=reset_after))
    assert replace(bench_for(algorithm, "core"), cases=cases).run(simulator, seed=1).failure is None
