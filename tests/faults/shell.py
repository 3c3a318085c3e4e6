"""Faults in the shell: buses, registers and frames."""

from faults import Fault, bench, jobs, named_test

PROTOCOL = bench("sca", "protocol")
GAPS = named_test("rtl/test_hosts.py::test_a_front_end_skips_gaps_and_counts_what_lies_inside_them")
ALIGNED = named_test("rtl/test_unpacker.py::test_aligned_points_become_their_rows")

FAULTS = {
    "control: write while busy": Fault("register_file.py", "self.locked & ~anytime", "self.locked & 0", PROTOCOL),
    "control: refusal not kept": Fault("register_file.py", "first_reason.eq(reason)", "first_reason.eq(0)", PROTOCOL),
    "aligned: padding let in": Fault("row_makers.py", "Mux(needed[n], words", "Mux(1, words", ALIGNED),
    "aligned: TUSER lost between beats": Fault("row_makers.py", "tag.eq(_tag(row))", "tag.eq(0)", ALIGNED),
    "control: late TLAST": Fault(
        "shell.py", "over | (is_stated & due.any())", "(is_stated & due.any() & ~over)", PROTOCOL
    ),
    "dither: later frames too": Fault(
        "dither.py", "fitting.eq(fitting & ~row.last)", "fitting.eq(1)", jobs("ODD_LATTICE")
    ),
    "dither: one phase in a bundle": Fault("dither.py", " + point * turns[feature]", "", jobs("WIDE_LATTICE")),
    "gaps: a gap's start counts as inside": Fault("front_end.py", "~before & depth.any() &", "~before &", GAPS),
    "gaps: signed start": Fault("front_end.py", "(gap[lane][:WORD_BITS] ^ flip)", "gap[lane][:WORD_BITS]", GAPS),
    "C driver: a frame overtakes start": Fault(
        "ip/templates/learner.c.jinja",
        "put_one(bus, {{ NAME }}_REG_START, 1) :",
        "put(bus, {{ NAME }}_REG_START, 1), prepared :",
        named_test("rtl/test_hosts.py::test_c_starts_the_fit_before_it_sends_the_frame"),
    ),
    "table: read during a frame": Fault(
        "register_file.py",
        "decide((self.locked, Refusal.BUSY), ",
        "decide(",
        named_test("rtl/test_hosts.py::test_a_table_is_not_read_during_a_frame_and_the_frame_is_not_harmed"),
    ),
}
