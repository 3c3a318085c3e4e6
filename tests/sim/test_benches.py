"""The cocotb benches, on the emitted Verilog."""

import re
from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import HiDUALM
from inkcell.sim.benches.core import core_case
from inkcell.sim.verification import BENCHES
from jobs import ODD_CORE, fit_quietly, random_job
from sklearn.datasets import make_blobs

X = make_blobs(60, 6, centers=3, cluster_std=2, random_state=0)[0]


@pytest.fixture(scope="module")
def model():
    parameters = {"input_bits": 6, "ink_bits": 5, "resolution": 27, "ink_radius": 0.1, "max_points": 45}
    return HiDUALM(3, **parameters, capacity=replace(ODD_CORE, rule_rows=0, distance_lanes=2)).fit(X)


# For each bench, a fault that it must notice: in the modules whose names end so, one operator for another.
FAULTS = {
    "sampler": ("core", " >= ", " > "),
    "ids": ("core", " >= ", " > "),
    "primes": ("core", " * ", " + "),
    "linkage": ("core", " < ", " > "),
    "cut": ("scorer", " <= ", " > "),
    "core": ("ids", " * ", " + "),
}


@pytest.mark.parametrize("name", BENCHES)
def test_the_bench_passes_and_fails_on_wrong_verilog(model, name):
    bench = BENCHES[name](model, X)
    assert bench.run().failure is None
    module, right, wrong = FAULTS[name]
    faulty = re.sub(
        rf"(?ms)^module \w+__{module}\(.*?^endmodule", lambda text: text[0].replace(right, wrong), bench.verilog
    )
    assert "the model gives" in replace(bench, verilog=faulty).run().failure


def test_one_wrong_expected_label_fails_the_core_bench(model):
    bench = replace(BENCHES["core"](model, X), cases=[core_case(model, model.capacity, X[:12])])
    bench.cases[0]["frames"][0]["labels"][7] += 1
    assert bench.run().failure.endswith("1 of 12 labels differ from the model's, first at point 7")


def random_cases(capacity, seeds):
    for seed in seeds:
        random = np.random.default_rng(seed)
        model, points = random_job(random, capacity, most_points=20)
        reset_after = int(10 ** random.uniform(0, 3.7)) if seed % 2 else 0
        yield core_case(fit_quietly(model, points), capacity, points, reset_after=reset_after)


def test_random_jobs_with_stalls_and_resets(model):
    bench = replace(BENCHES["core"](model, X), cases=list(random_cases(model.capacity, range(6))))
    assert bench.run(seed=1).failure is None


@pytest.mark.soak
@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_many_random_jobs_with_stalls_and_resets(model, simulator):
    bench = replace(BENCHES["core"](model, X), cases=list(random_cases(model.capacity, range(6, 66))))
    assert bench.run(simulator, seed=2).failure is None
