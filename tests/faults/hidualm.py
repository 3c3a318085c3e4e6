"""Faults in HiDUALM's pipelined learner, and in the rules labeller."""

from faults import Fault, bench, jobs, named_test

SAMPLER = bench("hidualm", "sampler")
IDS = bench("hidualm", "ids")
HIDUALM = jobs("ODD_CORE")
PRIMES = bench("hidualm", "primes")
LINKAGE = bench("hidualm", "linkage")
LANES = bench("hidualm", "lanes")
WIDE_HIDUALM = jobs("WIDE_CORE")
CUT = named_test("sim/test_hidualm_cut.py::test_the_block_cuts_them_alike")
RARE = named_test("sim/test_hidualm_core.py::test_rare_points_are_stored_from_bundles_that_hold_no_pick")
IMAGE = named_test("sim/test_hidualm_core.py::test_an_image_of_rules_shows_nothing_of_an_earlier_fit")

FAULTS = {
    "comparison: stratum length": Fault("sampler.py", "room > length.", "room >= length.", SAMPLER),
    "comparison: threshold": Fault("hidualm/ids.py", "p.value >= least_lit", "p.value > least_lit", IDS),
    "comparison: a flat is a rise": Fault("hidualm/ids.py", "rose=p.value > previous", "rose=p.value >= previous", IDS),
    "comparison: segment end": Fault(
        "labellers/rules/walker.py", "segment.end < p.item", "segment.end <= p.item", HIDUALM
    ),
    "comparison: MinCS": Fault(
        "hidualm/linker.py", "size >= settings.min_cluster", "size > settings.min_cluster", HIDUALM
    ),
    "width: ink sums": Fault("hidualm/ids.py", "range(points * (2**ink_bits - 1) + 1)", "range(2**ink_bits)", IDS),
    "width: prime product": Fault(
        "labellers/rules/layout.py", '"product": self.product_bits}', '"product": 6}', PRIMES
    ),
    "width: norms": Fault("hidualm/shapes.py", "- 1) ** 2 + 1)", "- 1) + 1)", LINKAGE),
    "width: pair total": Fault("hidualm/linkage.py", "shapes.distance + len(pairs)", "shapes.distance - 1", LINKAGE),
    "tie: minimum on a flat": Fault(
        "hidualm/ids.py", "(floor_start + p.before) >> 1", "(floor_start + p.bin) >> 1", IDS
    ),
    "tie: equal gaps": Fault("hidualm/scores.py", "top.gap <= link.gap", "top.gap < link.gap", HIDUALM),
    "tie: nearest anchor": Fault(
        "hidualm/frontier.py", "back.distance < back.record", "back.distance <= back.record", HIDUALM
    ),
    "forward: probes replayed": Fault(
        "labellers/rules/keys.py", "~p.answered | p.inserts | ~answers", "~p.answered | ~answers", PRIMES
    ),
    "a row keeps an earlier fit's segments": Fault("hidualm/segmenter.py", "rows, en=-1,", "rows,", IMAGE),
    "bundle: leap past a pick": Fault("hidualm/loader.py", "lane[0] & ~near", "lane[0] & ~hit", WIDE_HIDUALM),
    "bundle: leap past a rare row": Fault("hidualm/loader.py", " & ~waiting.payload.suspect", "", RARE),
    "sampler: a pin does not hold": Fault("hidualm/loader.py", "p.opening | ~pinned", "p.picked", SAMPLER),
    "spacing: lifts where none belong": Fault("hidualm/linkage.py", "self.metric.lifted & ", "", LINKAGE),
    "plough: a shuttle never turns round": Fault("hidualm/linkage.py", "eq(~self._backward)", "eq(0)", LINKAGE),
    "plough: a new source is not primed": Fault("hidualm/linkage.py", "m.If(self.restart)", "m.If(0)", LINKAGE),
    "spacing: no least looseness": Fault("hidualm/spacings.py", "greater(p.code, least)", "p.code", HIDUALM),
    "cut: clear links are left": Fault("hidualm/cut.py", " | (self.settings.automatic & side.clear)", "", CUT),
    "cut: a kernel keeps its fringe": Fault("hidualm/cut.py", "member.mean <= loosest", "1", CUT),
    "cut: a gap counts whole": Fault("hidualm/scores.py", "lesser(p.gap_log, p.widest)", "p.gap_log", CUT),
    "cut: no link is minor": Fault("hidualm/scores.py", "Mux(p.minor, OCTAVE, 0)", "0", CUT),
    "cut: a lone link needs evidence": Fault("hidualm/ranker.py", " & ~Cat(checks.lone).all()", "", CUT),
}


def rules_test(name):
    return named_test(f"sim/test_rules_labeller.py::{name}")


def core_test(name):
    return named_test(f"sim/test_hidualm_core.py::{name}")


RULES = rules_test("test_the_benches_pass[rules]")
RULES_TRAFFIC = rules_test("test_random_rules_on_two_channels_with_stalls")
LOADER = rules_test("test_the_loader_refuses_each_word_that_does_not_fit_and_goes_on_with_the_right_one")
FULL_TABLE = rules_test("test_a_probe_ends_in_a_table_with_no_empty_slot")
ONE_STEP = core_test("test_random_jobs_on_a_core_that_keeps_the_rules_of_one_step")
ALL_APART = core_test("test_a_zoom_ends_when_all_points_are_apart_and_needs_no_rows_after_that")
FINDER = named_test("rtl/test_table_making.py::test_the_finder_writes_the_model_s_prototypes")
DRAWER = named_test("rtl/test_table_making.py::test_the_drawer_writes_the_model_s_map_strip_by_strip")

_BY_FILE = {
    "labellers/rules/walker.py": {
        "rules: one faint feature too many": ("p.faint >= limit", "p.faint > limit", RULES),
        "rules: a lost point becomes an outlier": (" & (before.standing != Standing.UNMATCHED)", "", RULES_TRAFFIC),
        "rules: faint features add up over levels": ("node=before.label, faint=0", "node=before.label", RULES_TRAFFIC),
        "rules: a miss goes unnoticed": ("& ~answer.found", "& 0", RULES),
        "rules: an outlier's key is learnt": ("p.progress.standing == Standing.MATCHED", "1", HIDUALM),
        "rules: faint segments are partitions": ("sum(passed & row_lit)", "sum(passed)", RULES),
    },
    "labellers/rules/keys.py": {
        "rules: a collision is a miss": ("p.hit | p.empty | giving_up", "p.hit | ~p.hit", RULES_TRAFFIC),
        "rules: a probe never gives up": ("p.empty | giving_up", "p.empty", FULL_TABLE),
    },
    "labellers/rules/labeller.py": {
        "rules: two tables in a batch": ("self.rows.valid & (begun == taken)", "self.rows.valid", RULES),
        "rules: the last batch's header": ('"Header", HEADER_LATENCY', '"Header", HEADER_LATENCY - 1', RULES_TRAFFIC),
        "rules: no prototype, yet a label": (" | walked_is_empty", "", RULES_TRAFFIC),
        "rules: a prototype overrules a leaf": ("p.label, p.nearest", "p.nearest, p.nearest", RULES),
    },
    "labellers/rules/loader.py": {
        "rules: old keys stay": ("assign(self.writes.keys, en=1,", "assign(self.writes.keys, en=0,", RULES_TRAFFIC),
        "rules: a field too wide is taken": ("word_fits=read_back == value", "word_fits=Const(1)", LOADER),
        "rules: the keys may end early": ("complete=next_slot == layout.slots", "complete=Const(1)", LOADER),
    },
    "labellers/rules/readback.py": {
        "rules: readback an entry short": ("address >= checks.count", "address + 1 >= checks.count", HIDUALM),
    },
    "labellers/unbundler.py": {
        "bundle: lanes out of turn": ("giving.rotate_left(1)", "giving.rotate_right(1)", WIDE_HIDUALM),
    },
    "hidualm/store.py": {
        "store: a point in every bank": ("p.words, p.valid & (p.bank == bank)", "p.words, p.valid", LANES),
        "store: norms of one bank": (
            "p.products, p.valid & (p.bank == bank)",
            "p.products, p.valid & (p.bank == 0)",
            LANES,
        ),
    },
    "hidualm/lane.py": {
        "lane: a source waits on": (" & ~kept.is_source", "", LANES),
        "lane: a source in every bank": ("self.holds_source & ", "", LANES),
        "lane: a gap lacks its own lift": ("p.least + p.record.link.lift", "p.least", LANES),
        "lane: a source forgets its record": ("p.valid & p.is_source", "0", LANES),
    },
    "hidualm/lanes.py": {
        "lanes: a lift for each row": ("lifted & (p.row == 0)", "lifted", LANES),
        "lanes: one key from each clock": ("for keys in kept[1:]", "for keys in kept[:0]", LANES),
        "lanes: a missing neighbour counts": ("Mux(key.all(), 0, key)", "key", LANES),
    },
    "hidualm/zoom.py": {
        "zoom: ends before all are apart": ("found == self.stored", "found + 1 >= self.stored", ALL_APART),
        "zoom: a step's keys stay": ("else walker.job.done", "else 0", ONE_STEP),
    },
    "hidualm/prototypes.py": {
        "finder: the pivot goes up": ("p.chosen > piece.pivot", "p.chosen >= piece.pivot", FINDER),
        "finder: tie to the later piece": ("record.spread > piece", "record.spread >= piece", HIDUALM),
        "finder: tie to the later feature": ("moments.spread > piece", "moments.spread >= piece", FINDER),
    },
    "hidualm/moments.py": {
        "finder: centres rounded down": ("(divider.quotient + 1) >> 1", "divider.quotient >> 1", FINDER),
    },
    "hidualm/cell_map.py": {
        "drawer: no steps from above the strip": ("Mux(above, -p.row,", "Mux(above, 0,", DRAWER),
        "drawer: no sweep to the left": ("last_bin - cursor.column", "cursor.column", DRAWER),
    },
    "hidualm/tabulator.py": {
        "table: full a cluster early": ("self.clusters > self._capacity", "self.clusters >= self._capacity", HIDUALM),
    },
    "hidualm/tables.py": {
        "table: a threshold with a map": (
            " | ((kind != rules) & has_threshold)",
            "",
            core_test("test_a_table_that_cannot_serve_the_settings_is_a_bad_setting"),
        ),
    },
}

FAULTS |= {name: Fault(file, *fault) for file, own in _BY_FILE.items() for name, fault in own.items()}
