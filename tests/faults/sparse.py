"""Faults in the learner and the labeller of sparse cells."""

from faults import Check, Fault, named_test

JOBS = named_test("sim/test_sparse_core.py::test_random_jobs_agree_and_reach_every_status")
LIMITS = named_test("sim/test_sparse_core.py::test_each_limit_can_be_reached_and_one_more_is_a_status")


def bench(name):
    statement = f"import test_sparse_core; assert test_sparse_core.bench_for({name!r}).run().failure is None"
    return Check(f"sparse {name} bench", ("-c", statement))


UPDATER, UNION_FIND, CORE = bench("updater"), bench("union-find"), bench("core")

FAULTS = {
    "forward: the last count": Fault(
        "sparse/updater.py", "Mux(p.same_as_last, decision.payload, p.payload)", "p.payload", UPDATER
    ),
    "forward: an earlier count": Fault(
        "sparse/updater.py", "Mux(compared.known, handed.payload, stored)", "stored", UPDATER
    ),
    "forward: a way just taken": Fault("sparse/updater.py", "blocked |= shared & decision.way", "pass", JOBS),
    "comparison: lent bits": Fault(
        "labellers/sparse/hash_table.py", "lent & p.zeros | ~lent & p.ones", "lent & 0", JOBS
    ),
    "comparison: hot": Fault("sparse/heat.py", "total >= min_points", "total > min_points", CORE),
    "comparison: clusters": Fault("sparse/learner.py", "clusters > capacity", "clusters >= capacity", LIMITS),
    "ring: a lost parent": Fault("sparse/union_find.py", "~p.is_root & ~p.is_low", "0", UNION_FIND),
    "ring: a parent's label": Fault("sparse/union_find.py", ", into=p.high", "", UNION_FIND),
    "tie: the lowest label": Fault(
        "labellers/sparse/window.py",
        "lesser(*p.ranks[n : n + 2])",
        "Mux(p.ranks[n][-1], p.ranks[n + 1], p.ranks[n])",
        JOBS,
    ),
    "window: the near side": Fault("labellers/sparse/window.py", "p.within[n] != side", "p.within[n] == side", CORE),
    "wrap: below cell 0": Fault("labellers/sparse/axes.py", "axis.wraps | (place != 0)", "place != 0", JOBS),
    "range: the last word": Fault("labellers/sparse/axes.py", "word > axis.last_word", "word >= axis.last_word", JOBS),
}
