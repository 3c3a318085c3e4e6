"""Faults in the blocks that tally and send records, and in their part in a fit."""

from faults import Fault, named_test


def bench(sizes):
    return named_test(f"rtl/test_statistics.py::test_the_block_sends_the_models_packets[{sizes}]")


def stream(test):
    return named_test(f"rtl/test_record_stream.py::test_{test}")


STALLED = stream("a_stalled_packet_holds_up_nothing_but_the_next_packet_and_stays_as_it_was")
FAILED = stream("a_fit_that_fails_or_finds_nothing_sends_the_header_alone")
ROWS, CELLS, SPANS = bench("rows"), bench("cells"), bench("spans")
SETS = named_test("rtl/test_reporter.py::test_the_block_sends_the_models_sets[wrapping]")

BY_FILE = {
    "statistics.py": {
        "tallies not cleared": ("Mux(p.clears, 0,", "Mux(p.clears & (p.address == 0), 0,", ROWS),
        "items count while closed": ("items.valid & self.open", "items.valid & ~self.sending", ROWS),
        "an item of no weight widens the bounds": ("p.keep(p.weight != 0)", "p.keep(1)", CELLS),
        "a later row is read as the first": ("[lane.eq(0), address.eq(address + 1)]", "[lane.eq(0)]", ROWS),
        "the centre is rounded down": ("p.sum.shift_left(1)) + p.count)", "p.sum.shift_left(1)) + 0)", ROWS),
        "settings change under a packet": (
            "with m.If(~self.sending):\n            m.d.sync += assign(held",
            "with m.If(1):\n            m.d.sync += assign(held",
            CELLS,
        ),
        "the queue overflows": ("room.eq(under_way < depth - _UNCOUNTED)", "room.eq(under_way < depth + 8)", CELLS),
        "a begin during a packet is lost": ("with m.If(self.begin):", "with m.If(self.begin & ~self.sending):", SPANS),
    },
    "tallies.py": {
        "the centre stays past the wrap": ("Mux(centre >= period,", "Mux(0,", CELLS),
        "the wider view is kept": ("p.width_across < p.width", "p.width_across > p.width", CELLS),
        "a tie goes across the wrap": ("p.width_across < p.width", "p.width_across <= p.width", CELLS),
        "the middle is in the first half": ("shift_left(1) < period", "shift_left(1) <= period", CELLS),
        "spans move by half a period": ("p.moved.shift_left(int(spans))", "p.moved", SPANS),
    },
    "clustering_shell.py": {
        "a fit runs on before the tallies are clear": ("1 if self.job else", "1 if True else", STALLED),
        "a failed fit keeps its count of clusters": ("Mux(fitted, self.clusters, 0)", "self.clusters", FAILED),
    },
    "frame_tallies.py": {
        "a reset leaves a page unwiped": ("init=0b11", "init=0b01", SETS),
        "the first TUSER is overwritten": ('"firsts", ~p.before', '"firsts", 1', SETS),
        "a word that equals its period stays": ("Mux(word == period, 0, word)", "word", SETS),
        "a point with no identity is tallied": ("points.valid & points.tracked", "points.valid", SETS),
    },
    "reporter.py": {
        "a frame takes a page that is in use": ("self.send & ~pages.claimed.bit_select(page, 1)", "self.send", SETS),
        "a frame with no set is counted": ("m.Elif(begins & self.send)", "m.Elif(begins)", SETS),
        "news goes with a skipped set": ("untold.eq(is_news & ~kept)", "untold.eq(0)", SETS),
        "a gone track is told of again": ("(p.is_news | ~p.entry.gone)", "1", SETS),
        "a roster counts with no fit": ("p.valid & p.has_fit &", "p.valid &", SETS),
        "the skipped sets outlast a restart": ("[self.skipped.eq(0), untold", "[untold", SETS),
        "a stalled set takes the next stream's periods": ("element(facts.periods,", "element(self.periods,", SETS),
        "a silent track shows an old tally": ("Mux(tallies.heard, value, 0)", "value", SETS),
        "a track's centre is rounded down": ("p.sum + tally.count[1:]", "p.sum + 0", SETS),
        "the shortest frame is too short": ("_AXIS_OVERHEAD = 40, 12, 4", "_AXIS_OVERHEAD = 40, 12, 1", SETS),
    },
}
FAULTS = {name: Fault(file, *fault) for file, faults in BY_FILE.items() for name, fault in faults.items()}
