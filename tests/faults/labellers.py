"""Faults in the labellers, and in what surrounds a labeller alone."""

from faults import Fault, named_test


def bench(name, core):
    return named_test(f"sim/test_labellers.py::test_the_benches_pass[{name}-{core}]")


def compiled(test):
    return named_test(f"sim/test_labellers.py::{test}")


MAP, PROTOTYPES = bench("labeller", "map"), bench("labeller", "prototypes")
CORE, BUNDLES = bench("core", "prototypes"), bench("core", "bundles")
CHANNELS, SCALINGS, ONE_BANK = (bench("swaps", core) for core in ("map", "prototypes", "bundles"))
EDGES = named_test("rtl/test_labeller_tables.py::test_the_binner_is_exact_on_either_side_of_every_kind_of_edge")
NARROW = named_test(
    "rtl/test_labeller_tables.py::test_a_table_of_fewer_features_replaces_a_full_one_and_reads_back_in_any_order"
)
TRAFFIC = compiled("test_no_frame_sees_two_tables_as_they_load_and_swap_in_traffic[prototypes]")
MAP_TRAFFIC = compiled("test_no_frame_sees_two_tables_as_they_load_and_swap_in_traffic[map]")
FLAWED = compiled("test_an_image_that_is_flawed_or_for_another_core_is_refused_and_the_old_table_stays")

_BY_FILE = {
    "binner.py": {
        "map: no top cell": ("lattice.sizes[axis] - has_top", "lattice.sizes[axis] - 0", MAP),
        "map: full scale falls short": ("p.has_top.shift_left(copies * bits)", "Const(0)", EDGES),
        "map: too few terms": ("copies = -(-(MAX_RESOLUTION - 1).bit_length() // bits)", "copies = 1", EDGES),
    },
    "cell_map.py": {
        "map: cells of the next point's table": ("cells_of.eq(p.table)", "cells_of.eq(self.table)", MAP),
        "map: lattice of the first table": ("lattice_of.eq(self.table)", "lattice_of.eq(0)", MAP),
        "map: lanes in reverse": ("Cat(lane.cell for lane in lanes)", "Cat(p.cell for p in lanes[::-1])", BUNDLES),
    },
    "cell_map_memory.py": {
        "map: a cell's neighbour": ("word.word_select(p.place,", "word.word_select(p.place ^ 1,", MAP),
        "map: readback a cell short": ("count=per_word", "count=per_word - 1", MAP),
    },
    "prototypes.py": {
        "prototypes: tie to the later lane": (
            "p.score < best.score",
            "p.score <= best.score",
            TRAFFIC,
        ),
        "prototypes: tie to the later turn": ("p.score < least", "p.score <= least", TRAFFIC),
        "prototypes: a stale lane competes": ("p.left > lane", "p.left >= lane", TRAFFIC),
        "prototypes: pairs not crossed": ("[x[0] + c[1], x[1] + c[0]]", "[x[0] + c[0], x[1] + c[1]]", PROTOTYPES),
        "prototypes: score a bit short": ("range(-limit, limit)", "range(-limit // 4, limit // 4)", TRAFFIC),
        "prototypes: low bits kept": ("word[-shapes.word_bits :]", "word[: shapes.word_bits]", PROTOTYPES),
        "prototypes: last turn skipped": ("left <= 2 * lanes", "left <= 3 * lanes", TRAFFIC),
    },
    "prototype_memory.py": {
        "prototypes: bias of the last pair only": ("summary.bias + squarer.square", "squarer.square", PROTOTYPES),
        "prototypes: no rewind": ("overshot.eq(address > self.job.address)", "overshot.eq(0)", NARROW),
        "prototypes: a wider table shows through": ("m.If(cursor.pair == 0)", "m.If(0)", NARROW),
    },
    "output_queue.py": {
        "queue: no credits": ("admitting & ~held[-1]", "admitting", MAP_TRAFFIC),
        "queue: a label overtakes": ("waiting == 0", "~stored.valid", MAP_TRAFFIC),
        "queue: TUSER of the last row": ("with m.If(begun):", "with m.If(0):", CORE),
    },
    "banks.py": {
        "swap: inside a frame": (
            'with state("Swap", TableState.WAITING), m.If(between):',
            'with state("Swap", TableState.WAITING):',
            CHANNELS,
        ),
        "swap: at another channel's TLAST": ("beat.valid & (beat.channel == target)", "beat.valid", CHANNELS),
        "swap: before the last word": ("self.swap & (written == length)", "self.swap", CHANNELS),
        "load: into a bank in use": ("m.If(~occupied)", "m.If(1)", SCALINGS),
        "load: one bank labels on": ("bit_of(whole, target).eq(0)", "bit_of(whole, target).eq(1)", ONE_BANK),
        "load: check word ignored": ("mismatch.eq(host.value != due)", "mismatch.eq(0)", FLAWED),
        "reset: back to the first bank": ('register(capacity.channels, "live")', "Signal(capacity.channels)", CHANNELS),
    },
    "core.py": {
        "swap: scaling stays behind": ("settings_of=table", "settings_of=0", SCALINGS),
    },
}

FAULTS = {name: Fault(f"labellers/{file}", *fault) for file, own in _BY_FILE.items() for name, fault in own.items()}
