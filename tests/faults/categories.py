"""Faults in what a core does for categorical columns."""

from faults import Fault, named_test

ISLANDS = named_test("sim/test_categorical_core.py::test_the_islands_bench")
JOBS = named_test("sim/test_categorical_core.py::test_random_jobs_agree_with_the_model[narrow]")

FAULTS = {
    "a merge's edge is zeroed": Fault("sca/islands.py", "p.valid & p.is_root", "p.valid", ISLANDS),
    "the last fit's islands still count": Fault("sca/islands.py", "self.count.eq(0)", "[]", ISLANDS),
    "heat passes between categories": Fault("sca/layout.py", "first | self.categorical", "first", JOBS),
}
