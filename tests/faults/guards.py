"""Faults in what gives −1 to a stranger: the labellers' guards, the marks of saturation, and HiDUALM's gauge."""

from faults import Fault, named_test


def bench(core, name):
    return named_test(f"sim/test_guarded_labellers.py::test_the_benches_pass[{core}-{name}]")


def traffic(core):
    return named_test(f"sim/test_guarded_labellers.py::test_guarded_and_plain_tables_swap_in_traffic[{core}]")


def tabulator(what, distance):
    return named_test(f"rtl/test_table_making.py::test_a_tabulator_with_a_guard_writes_the_model_s_{what}[{distance}]")


MAP, PROTOTYPES, RULES, SPARSE = (bench(core, "labeller") for core in ("map", "prototypes", "rules", "sparse"))
TRAFFIC, SPARSE_TRAFFIC = traffic("prototypes"), traffic("sparse")
AUTO_RADII, STATED_RADII = (tabulator("weights_and_radii", distance) for distance in ("auto", "stated"))
AUTO_CELLS, STATED_CELLS = (tabulator("unknown_cells", distance) for distance in ("auto", "stated"))
MARKS = named_test("rtl/test_stored_marks.py")

_BY_FILE = {
    "front_end.py": {
        "a sample in a gap is no mark": ("Mux(p.in_gap[lane], 0, word)", "word", TRAFFIC),
    },
    "labellers/cell_map.py": {
        "map: a mark keeps its cell": ("p.marked | Cat(label.all()", "Cat(label.all()", MAP),
        "map: no code for −1": ("Cat(label.all() for label in labels)", "0", MAP),
    },
    "labellers/guard.py": {
        "the radius itself is too far": ("distance > p.radii", "distance >= p.radii", TRAFFIC),
        "only the last row counts": ("Mux(p.first_row, 0, distance) + p.squares", "p.squares", PROTOTYPES),
        "an earlier row's mark is lost": ("p.marked | (marked & ~p.first_row)", "p.marked", TRAFFIC),
        "a mark counts with no weight": ("Cat(weight.any() for weight in p.weights)", "-1", TRAFFIC),
        "the first table's guard": ('"table": p.kept.table', '"table": p.kept.table & 0', PROTOTYPES),
        "products are not rounded": ("Const(2 ** (shift - 1))", "Const(0, shift)", AUTO_RADII),
    },
    "labellers/rules/labeller.py": {
        "rules: the verdict is dropped": ("labels[0], unknown))", "labels[0], 0))", RULES),
    },
    "labellers/sparse/memory.py": {
        "sparse: every entry in one way": ("ways=1 << p.way", "ways=1", SPARSE_TRAFFIC),
        "sparse: the first table is emptied": ("table.clear, table=self.port_table", "table.clear, table=0", SPARSE),
        "sparse: an entry ends at any word": (" & address[: words.bit_length() - 1].all()", "", SPARSE_TRAFFIC),
    },
    "hidualm/gauge.py": {
        "gauge: a still feature's floor is too high": (
            "size, LEAST_DEVIATION)",
            "size, 2 * LEAST_DEVIATION)",
            AUTO_RADII,
        ),
        "gauge: a cluster's last feature alone": ("Mux(feature == 0, 0, tally.sum)", "0", AUTO_RADII),
        "gauge: a piece's reach on a map": (
            "settings.map_reach, settings",
            "settings.piece_reach, settings",
            STATED_CELLS,
        ),
        "gauge: the last piece's sums stay": ("Mux(self.first, 0, p.before)", "p.before", STATED_RADII),
    },
    "hidualm/cell_map.py": {
        "budgets: no trim": ("Mux(trim, trimmed,", "Mux(trim, old,", STATED_CELLS),
        "budgets: one step for both axes": (
            "Mux(upright, self.row_step, self.column_step)",
            "self.row_step",
            AUTO_CELLS,
        ),
    },
    "hidualm/marks.py": {
        "marks: padding counts": ("(p.marks & p.present).any()", "p.marks.any()", MARKS),
        "marks: one spreads to the next point": ("Mux(p.end, 0, earlier | p.marked)", "earlier | p.marked", MARKS),
    },
}

FAULTS = {name: Fault(file, *fault) for file, own in _BY_FILE.items() for name, fault in own.items()}
