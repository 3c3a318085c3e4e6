"""Faults in the block that tallies and sends records."""

from faults import Fault, named_test


def bench(sizes):
    return named_test(f"rtl/test_statistics.py::test_the_block_sends_the_models_packets[{sizes}]")


ROWS, CELLS, SPANS = bench("rows"), bench("cells"), bench("spans")

FAULTS = {
    name: Fault("statistics.py", *fault)
    for name, fault in {
        "tallies not cleared": ("Mux(p.clears, 0,", "Mux(p.clears & (p.address == 0), 0,", ROWS),
        "items count while closed": ("items.valid & self.open", "items.valid & ~self.sending", ROWS),
        "an item of no weight widens the bounds": ("p.keep(p.weight != 0)", "p.keep(1)", CELLS),
        "a later row is read as the first": ("[lane.eq(0), address.eq(address + 1)]", "[lane.eq(0)]", ROWS),
        "the centre is rounded down": ("p.sum.shift_left(1)) + p.count)", "p.sum.shift_left(1)) + 0)", ROWS),
        "the centre stays past the wrap": ("Mux(p.centre >= p.period,", "Mux(0,", CELLS),
        "the wider view is kept": ("p.width_across < p.width", "p.width_across > p.width", CELLS),
        "a tie goes across the wrap": ("p.width_across < p.width", "p.width_across <= p.width", CELLS),
        "the middle is in the first half": (
            "shift_left(1) < held.periods[n]",
            "shift_left(1) <= held.periods[n]",
            CELLS,
        ),
        "spans move by half a period": ("p.moved.shift_left(int(self.sizes.spans))", "p.moved", SPANS),
        "settings change under a packet": (
            "with m.If(~self.sending):\n            m.d.sync += assign(held",
            "with m.If(1):\n            m.d.sync += assign(held",
            CELLS,
        ),
        "the queue overflows": ("room.eq(under_way < depth - _UNCOUNTED)", "room.eq(under_way < depth + 8)", CELLS),
        "a begin during a packet is lost": ("with m.If(self.begin):", "with m.If(self.begin & ~self.sending):", SPANS),
    }.items()
}
