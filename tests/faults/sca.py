"""Faults in SCA's pipelined learner."""

from faults import Fault, bench, jobs, named_test

CUT = bench("hidualm", "cut")
LATTICE = bench("sca", "lattice")
SCA = jobs("ODD_LATTICE")
BINNER = bench("sca", "binner")
CHOOSER = bench("sca", "chooser")
JUDGE = bench("sca", "judge")
RIM = bench("sca", "rim")
ISLANDS = named_test("sim/test_sca_rules.py::test_strays_piles_and_remote_islands[pipelined]")
ONE_SLICE = named_test("sim/test_sca_core.py::test_a_run_of_points_in_one_slice_waits_for_it")
FOUR_FIFTHS = named_test("sim/test_sca_core.py::test_exactly_four_fifths_of_the_points_reach_the_coverage")
WIDE_SCA = jobs("WIDE_LATTICE")
COLD_LATTICE = named_test("sim/test_sca_core.py::test_a_cold_lattice_that_fills_the_core_queues_each_cell_once")
CHAIN = named_test("sim/test_sca_core.py::test_a_long_chain_of_basins_is_not_walked_again_and_again")
BOUNDS = named_test("sim/test_bounds.py::test_small_cores[wide sca]")
BLOBS_IN_NOISE = named_test("sim/test_sca_core.py::test_noise_is_one_cluster_and_blobs_in_it_are_more[2-3000]")
VOIDS = named_test("sim/test_sca_core.py::test_blobs_with_no_clear_gap_are_parted_if_the_lattice_has_voids")
SCA_CORE = bench("sca", "core")
GUARD = named_test("sim/test_sca_options.py::test_the_guard_s_bench")
COUNTS = named_test("sim/test_sca_options.py::test_the_kept_counts_bench")
FAR_CELLS = named_test("sim/test_sca_rules.py::test_far_cells_and_records[odd]")
FADING = named_test("sim/test_sca_rules.py::test_counts_fade_from_fit_to_fit[odd]")
FADING_RIM = named_test("sim/test_sca_rules.py::test_piles_on_the_rim_stay_noise_as_their_counts_fade")
AXIS_ORDER = named_test("sim/test_sca_rules.py::test_every_order_of_wide_and_single_axes_fits_the_line_buffers")

FAULTS = {
    "comparison: heap child": Fault("heap.py", '"right_wins", word, rival', '"right_wins", rival, word', CUT),
    "comparison: hot": Fault("sca/heat.py", "mean > hot_above(hottest)", "mean >= hot_above(hottest)", LATTICE),
    "comparison: coverage": Fault("sca/stops/coverage.py", "fivefold >= self", "fivefold > self", FOUR_FIFTHS),
    "width: cell address": Fault("sca/counter.py", "address.eq(p.cell)", "address.eq(p.cell[:6])", BINNER),
    "width: stencil sum": Fault("sca/heat.py", "(total + a + b)[:bits]", "(total + a + b)[: bits - 2]", LATTICE),
    "tie: equal persistence": Fault(
        "sca/stops/chooser.py", "offer.precedence > lowest", "offer.precedence < lowest", CHOOSER
    ),
    "tie: lowest neighbour": Fault("sca/basins/flooder.py", "neighbour.key < lowest", "neighbour.key <= lowest", SCA),
    "forward: gathered points": Fault("sca/counter.py", "length=update.latency", "length=update.latency - 1", SCA),
    "bundle: crowded slice": Fault("sca/counter.py", "depth - still_to_come", "depth - 1", ONE_SLICE),
    "forward: the cell just taken": Fault("sca/basins/flooder.py", "stale=has_last &", "stale=0 &", WIDE_SCA),
    "forward: the cells just queued": Fault(
        "sca/basins/flooder.py", "left_out & ~p.just_queued", "left_out", COLD_LATTICE
    ),
    "rounding: heat": Fault("sca/heat.py", "Mux(self.truncate, 0, self.axes)", "0", LATTICE),
    "replay: dropped neighbours": Fault("sca/basins/neighbours.py", "passing.eq(self.free)", "passing.eq(1)", SCA),
    "table: a cell's slot": Fault("sca/lent_map.py", "[p.cell[:bits]]", "[0]", WIDE_SCA),
    "time: path splitting": Fault(
        "sca/basins/union_find.py", "self.write.en.eq(1)", "self.write.en.eq(self.read.data == self.root)", CHAIN
    ),
    "bound: setup": Fault("sca/worst_case.py", "capacity.rows * capacity.lanes + _STATES", "capacity.rows", BOUNDS),
    "bound: latency": Fault("sca/cost.py", "latency=latency", "latency=labelling", BOUNDS),
    "forward: an earlier cell's product": Fault(
        "sca/basins/union_find.py", "adding.eq(cell.fresh | cell.occupied)", "adding.eq(1)", BLOBS_IN_NOISE
    ),
    "forward: the sums at hand": Fault("sca/basins/union_find.py", "+= has_summed.eq(0)", "+= has_summed.eq(1)", SCA),
    "rule: gain": Fault("sca/heat.py", "mean[-most - 1 :] + gain", "mean[-most - 1 :] + gain[1:]", SCA),
    "rule: clear merges": Fault(
        "sca/stops/clustering.py", "automatic & judge.clear)\n        merge", "0)\n        merge", SCA
    ),
    "rule: voids": Fault("sca/stops/clustering.py", "any_clear | void_test.voids", "any_clear", VOIDS),
    "rule: an axis of one cell has no rim": Fault("sca/rim.py", "(ends & divided)", "(ends | 0)", RIM),
    "comparison: pile": Fault("sca/stops/judge.py", "points <= self.pile", "points < self.pile", JUDGE),
    "rule: a stray ends the quiet": Fault("sca/stops/judge.py", "(1), quiet.eq(0)]", "(1)]", JUDGE),
    "rule: steep drop": Fault("sca/stops/chooser.py", "steepest < STEEP_DROP", "steepest >= 0", CHOOSER),
    "control: a ring's end": Fault("sca/basins/flooder.py", "ring_end.eq(tail)", "ring_end.eq(tail + 1)", ISLANDS),
    "control: cluster size": Fault("sca/basins/tally.py", "Mux(p.fresh, 0, size)", "0", SCA_CORE),
    "rule: a lower full count": Fault("sca/counter.py", "lowered.eq(least != self.full_count)", "lowered.eq(0)", SCA),
    "heat: wide axes come first": Fault("sca/heat.py", "~pattern >> axis & 1", "0", AXIS_ORDER),
    "heat: a delay of no rows": Fault("sca/heat.py", "direct=True", "direct=False", LATTICE),
    "guard: a border's neighbour": Fault("sca/reach.py", "Mux(p.first, FAR, previous)", "previous", GUARD),
    "guard: the costs add up to squares": Fault("sca/reach.py", "p.own.shift_left(1)", "p.own", GUARD),
    "guard: the margin": Fault("sca/reach.py", "known + known[MARGIN_SHIFT:]", "known", GUARD),
    "guard: the held-out points": Fault("sca/reach.py", "p.address[0] &", "~p.address[0] &", GUARD),
    "guard: a marked point is counted": Fault(
        "sca/counter.py", "located.valid & located.present", "located.valid", FAR_CELLS
    ),
    "records: a wider cell": Fault("sca/cell_items.py", "quotient + wider", "quotient", COUNTS),
    "records: the slower axes wait": Fault(
        "sca/cell_items.py", "p.first[axis + 1 :].all()", "p.first[axis:].all()", COUNTS
    ),
    "fading: a warming cell's points": Fault("sca/kept_counts.py", "), self.persisting)", "), 0)", COUNTS),
    "fading: each cell's turn": Fault("sca/counter.py", "p.index + self.turn", "self.turn", COUNTS),
    "fading: the total": Fault("sca/counter.py", "Mux(swept.valid, swept.points, 0)", "0", FADING),
    "fading: the rim": Fault("sca/rim.py", "count.eq(left.faded)", "count.eq(0)", FADING_RIM),
}
