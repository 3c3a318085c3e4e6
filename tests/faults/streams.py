"""Faults in a stream core. tests/proofs has more, for the scheduler and the conductor."""

from faults import Fault, named_test


def bench(name):
    return named_test(f"sim/test_stream_benches.py::test_the_bench_passes[sparse-{name}]")


CORE, SWAPS, CONTROL, RESETS = map(bench, ("core", "swaps", "control", "resets"))
RANDOM = named_test("sim/test_stream_core.py::test_random_streams_agree[sparse]")
BUNDLES = named_test("sim/test_stream_core.py::test_random_streams_agree[bundled cells]")
SHORT_BUNDLE = named_test("sim/test_stream_core.py::test_a_short_bundle_inside_a_frame_is_labelled_but_gives_no_fit")
TRACKS = named_test("rtl/test_tracks.py")

_BY_FILE = {
    "scheduler.py": {
        "a swap inside a frame": ("~in_frame & counted & waiting_fit", "counted & waiting_fit", SWAPS),
    },
    "../ram.py": {
        "a queue outlasts a reset": (
            "tail = Signal(range(2 * depth)),",
            'tail = register(range(2 * depth), "head"),',
            RESETS,
        ),
    },
    "conductor.py": {
        "one point gives a fit": ("fitted & ~alone & ~aborted", "fitted & ~aborted", CORE),
    },
    "copier.py": {
        "the last entry is left out": ("end.eq(length.fixed + ", "end.eq(length.fixed - length.each + ", RANDOM),
    },
    "core.py": {
        "settings are open while it runs": ("locked.eq(~conductor.stopped)", "locked.eq(0)", CONTROL),
    },
    "thinner.py": {
        "the phase runs on from frame to frame": ("Mux(self.bundle.last, 0,", "Mux(0, 0,", BUNDLES),
        "a short bundle passes": ("~present.all()", "0", SHORT_BUNDLE),
    },
    "../frame_tallies.py": {
        "only the first lane is heard": ("Cat(lane.heard for lane in self._lanes).any()", "first.heard", BUNDLES),
    },
    "identifier.py": {
        "boxes change a point late": ("with m.If(p.swaps):", "with m.If(p.valid & ~p.swaps):", TRACKS),
        "a box holds a mark": ("used[n] & ~p.marked &", "used[n] &", TRACKS),
    },
    "tracks.py": {
        "the younger track wins a merge": ("track.age > claim.age", "track.age < claim.age", TRACKS),
        "a silent track is doubted for": ("(track.silent == 0) & (track.age", "(track.age", TRACKS),
        "doubts never run out": ("self._doubted_fits < self.doubts", "self.doubts != 0", TRACKS),
        "one more silent fit": ("track.silent < self.patience", "track.silent <= self.patience", TRACKS),
    },
    "ballot.py": {
        "every candidate has one backer": ("sum(backers)", "backers.any()", TRACKS),
    },
    "witnesses.py": {
        "late points share four places": ("Const(exponent % 2, 1)", "Const(0, 1)", TRACKS),
    },
    "boxes.py": {
        "a margin goes all the way round": ("Mux(p.wraps & (p.widened >= p.period), 0, p.margin)", "p.margin", TRACKS),
    },
}

FAULTS = {name: Fault(f"stream/{file}", *fault) for file, own in _BY_FILE.items() for name, fault in own.items()}
