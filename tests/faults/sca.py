"""Faults in SCA's pipelined learner."""

from faults import Fault, bench, jobs, named_test

CUT = bench("hidualm", "cut")
LATTICE = bench("sca", "lattice")
SCA = jobs("ODD_LATTICE")
BINNER = bench("sca", "binner")
CHOOSER = bench("sca", "chooser")
EQUAL_POINTS = named_test("sim/test_sca_core.py::test_a_run_of_equal_points_waits_for_its_group")
WIDE_SCA = jobs("WIDE_LATTICE")
COLD_LATTICE = named_test("sim/test_sca_core.py::test_a_cold_lattice_that_fills_the_core_queues_each_cell_once")
PROTOCOL = bench("sca", "protocol")
SCA_CORE = bench("sca", "core")

FAULTS = {
    "comparison: heap child": Fault("heap.py", '"right_wins", word, rival', '"right_wins", rival, word', CUT),
    "comparison: hot": Fault("sca/heat.py", "mean > hot_above(hottest)", "mean >= hot_above(hottest)", LATTICE),
    "comparison: coverage": Fault("sca/states.py", "fivefold >= merger", "fivefold > merger", SCA),
    "width: cell offset": Fault("sca/binner.py", 'offset{axis}")[:bits]', 'offset{axis}")[:6]', BINNER),
    "width: stencil sum": Fault("sca/heat.py", "(total + a + b)[:bits]", "(total + a + b)[: bits - 2]", LATTICE),
    "tie: equal persistence": Fault(
        "sca/chooser.py", "offer.precedence > lowest", "offer.precedence < lowest", CHOOSER
    ),
    "tie: lowest neighbour": Fault("sca/flooder.py", "neighbour.key < lowest", "neighbour.key <= lowest", SCA),
    "forward: gathered points": Fault("sca/counter.py", "group_latency + 4", "group_latency", SCA),
    "bundle: crowded group": Fault("sca/counter.py", "waiting >= BUNDLES_WAITING - _IN_THE_BINNER", "0", EQUAL_POINTS),
    "forward: the cell just taken": Fault("sca/flooder.py", "known & (p.place == place)", "known & 0", WIDE_SCA),
    "forward: the cells just queued": Fault("sca/flooder.py", "== COLD) & ~marked", "== COLD)", COLD_LATTICE),
    "rounding: heat": Fault("sca/heat.py", "Mux(self.truncate, 0, self.axes)", "0", LATTICE),
    "stall: label queue": Fault("sca/labeller.py", "under_way < LABELS_UNDER_WAY - 2", "1", PROTOCOL),
    "control: cluster size": Fault("sca/tally.py", "Mux(p.fresh, 0, size)", "0", SCA_CORE),
}
