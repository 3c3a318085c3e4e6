"""Faults in ALM's learner and in the evaluator."""

from faults import Check, Fault, named_test

JOBS = named_test("sim/test_alm_core.py::test_random_jobs_agree")
SATURATION = named_test("sim/test_alm_core.py::test_a_path_saturates_as_the_model_s")


def bench(name):
    statement = f"import test_alm_core; assert test_alm_core.bench_for({name!r}).run().failure is None"
    return Check(f"alm {name} bench", ("-c", statement))


STORE, DRIPPER, PLANE, PATHS, CORE = map(bench, ("store", "dripper", "plane", "paths", "core"))

FAULTS = {
    "store: a void pick": Fault("alm/store.py", "picked & ~pick.void", "picked", STORE),
    "store: a negative residual": Fault(
        "alm/store.py", "Mux(p.residual < 0, p.negated, p.residual)", "p.residual", STORE
    ),
    "dripper: the nearest bin": Fault("alm/dripper.py", "below + nearness[-1]", "below", DRIPPER),
    "dripper: a row's rounding": Fault("alm/dripper.py", "p.halves + 1 +", "p.halves +", DRIPPER),
    "plane: ink beyond the edge": Fault("alm/plane.py", "(column >= 0) & ", "", PLANE),
    "plane: the darkest of equals": Fault("alm/plane.py", "darkness > darkest", "darkness >= darkest", PLANE),
    "plane: a median's tie": Fault("alm/plane.py", "balance.eq(-1)", "balance.eq(0)", PLANE),
    "plane: the threshold": Fault("alm/plane.py", "darkness > self.threshold", "darkness >= self.threshold", PLANE),
    "evaluator: rounding": Fault("labellers/paths/evaluator.py", "moment + total[1:]", "moment", PATHS),
    "evaluator: the even node": Fault("labellers/paths/evaluator.py", "(below + 1)[1 :", "(below + 0)[1 :", PATHS),
    "memory: a table's sizes": Fault("labellers/paths/memory.py", "(self.port_table == number) & ", "", PATHS),
    "learner: later certainties": Fault("alm/learner.py", "Mux(first, certainty, old.certainty)", "certainty", CORE),
    "learner: an unused input": Fault("alm/learner.py", "Mux(used, LEAST_CERTAIN, 0)", "LEAST_CERTAIN", JOBS),
    "learner: a path's limit": Fault("alm/learner.py", "Mux(total[-1], 0,", "Mux(total[-1], 1,", SATURATION),
    "shell: a frame behind the targets": Fault(
        "alm/shell.py",
        "loading & ~ending & ~waiting",
        "loading",
        named_test("rtl/test_alm_ip.py::test_the_testbench_passes_and_can_fail[learner]"),
    ),
}
