"""The cocotb benches, on the emitted Verilog."""

import re
from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.sim.benches.core import core_case
from inkcell.sim.verification import benches_for, usual_benches, verify
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE, WIDE_CORE, WIDE_LATTICE, any_job
from sklearn.datasets import make_blobs

X = make_blobs(60, 6, centers=3, cluster_std=2, random_state=0)[0]
HIDUALM = {"input_bits": 6, "ink_bits": 5, "resolution": 27, "ink_radius": 0.1, "max_points": 45, "n_prototypes": 4}
MODELS = {
    "hidualm": (HiDUALM(3, **HIDUALM, capacity=replace(ODD_CORE, rule_rows=0, distance_lanes=2)), X),
    "sca": (SCA(3, input_bits=7, temperature_bits=6, shape=(9, 11), max_steps=12, capacity=ODD_LATTICE), X[:, :2]),
    "serial hidualm": (HiDUALM(2, resolution=9, max_points=5, capacity=SERIAL_CORE), X[:, :2]),
    "serial sca": (SCA(2, input_bits=7, temperature_bits=6, shape=3, max_steps=2, capacity=SERIAL_LATTICE), X[:, :2]),
    "wide hidualm": (HiDUALM(3, input_bits=9, resolution=9, max_points=9, capacity=WIDE_CORE), X[:, :2]),
    "wide sca": (SCA(3, input_bits=7, temperature_bits=6, shape=6, max_steps=4, capacity=WIDE_LATTICE), X[:, :2]),
}

# For each bench, a fault that it must notice: in the module whose name ends so, one operator for another.
FAULTS = {
    ("hidualm", "sampler"): ("core", " - ", " + "),
    ("hidualm", "ids"): ("core", " >= ", " > "),
    ("hidualm", "primes"): ("finder", " * ", " + "),
    ("hidualm", "linkage"): ("block", " < ", " > "),
    ("hidualm", "lanes"): ("block", " < ", " > "),
    ("hidualm", "cut"): ("scorer", " < ", " > "),
    ("hidualm", "core"): ("ids", " * ", " + "),
    ("sca", "binner"): ("core", " * ", " + "),
    ("sca", "rim"): ("core", " + ", " - "),
    ("sca", "judge"): ("core", " >= ", " > "),
    ("sca", "lattice"): ("heat", " > ", " <= "),
    ("sca", "chooser"): ("core", " > ", " < "),
    ("sca", "core"): ("heat", " > ", " <= "),
    ("sca", "protocol"): ("core", " - ", " + "),
}


def bench_for(algorithm, name):
    model, points = MODELS[algorithm]
    return benches_for(model)[name](model.refitted_for_core(points), points)


SLOW = [("hidualm", "core"), ("sca", "protocol")]


@pytest.mark.parametrize(
    ("algorithm", "name"), [pytest.param(*key, marks=[pytest.mark.tools] * (key in SLOW)) for key in FAULTS]
)
def test_the_bench_passes_and_fails_on_wrong_verilog(algorithm, name):
    bench = bench_for(algorithm, name)
    assert bench.run().failure is None
    module, right, wrong = FAULTS[algorithm, name]
    faulty = re.sub(
        rf"(?ms)^module \w+__{module}\(.*?^endmodule", lambda text: text[0].replace(right, wrong), bench.verilog
    )
    assert faulty != bench.verilog
    cases = bench.cases[-1:] if name == "core" else bench.cases  # its small job alone must show the fault
    assert "the model" in replace(bench, verilog=faulty, cases=cases).run().failure


def test_one_wrong_expected_label_fails_the_core_bench():
    model = MODELS["sca"][0].with_parameters(shape=3, max_steps=1)
    bench = replace(bench_for("sca", "core"), cases=[core_case(model, model.capacity, X[:12, :2])])
    bench.cases[0]["frames"][0]["labels"][7] += 1
    assert bench.run().failure.endswith("1 of 12 labels differ from the model's, first at point 7")


def stress_bench(algorithm, jobs):
    """Every protocol error, and then random jobs with stalls, of which every other one follows a reset."""
    bench, capacity = bench_for(algorithm, "protocol"), MODELS[algorithm][0].capacity
    limit = {"most_points": 20} if "hidualm" in algorithm else {"most_cells": 40}
    for seed in range(jobs):
        model, points = any_job(np.random.default_rng(seed), capacity, **limit)
        bench.cases.append(core_case(model, capacity, points, errors=["reset in phase 3"] * (seed % 2)))
    return bench


@pytest.mark.soak
@pytest.mark.parametrize("algorithm", MODELS)
def test_protocol_errors_and_random_jobs_under_icarus(algorithm):
    assert stress_bench(algorithm, 0 if "serial" in algorithm else 6).run(seed=1).failure is None


@pytest.mark.soak
@pytest.mark.parametrize("algorithm", MODELS)
def test_the_same_under_verilator_covers_the_verilog(algorithm):
    outcome = stress_bench(algorithm, 4 if "serial" in algorithm else 50).run("verilator", seed=1, coverage=True)
    assert outcome.failure is None
    counts = [int(count) for count in re.findall(r"(?m)^C '.*' (\d+)$", outcome.coverage)]
    print(f"{algorithm}: {np.count_nonzero(counts)} of {len(counts)} line and branch points")
    assert np.count_nonzero(counts) >= 0.9 * len(counts) > 0


@pytest.mark.soak
@pytest.mark.parametrize(("algorithm", "name"), [key for key in FAULTS if key[1] not in ("core", "protocol")])
def test_the_block_benches_under_verilator(algorithm, name):
    assert bench_for(algorithm, name).run("verilator").failure is None


def test_verify_runs_a_fit_s_benches_and_refuses_bad_data_at_once():
    fit = SCA(2, shape=6).fit_quietly(X[:, :2]).freeze()
    assert usual_benches(fit) == ["cells", "core", "swaps"]
    assert [(outcome.name, outcome.failure) for outcome in verify(fit, X[:9, :2], benches=["core"])] == [("core", None)]
    for wrong, complaint in ((X[:, :3], "3 columns"), (np.ma.masked_less(X[:, :2], 0), "masked")):
        with pytest.raises(InputError, match=complaint):
            verify(fit, wrong)
