"""Seeds one fault at a time into a copy of the RTL's source, and requires a test to catch it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Each runs in the copy, and must end with an error of its own making.
CHECKS = {
    "bench": "assert test_benches.bench_for(*{0}).run().failure is None",
    "jobs": "jobs.random_runs(jobs.{0}, 1, 300)",
    "test": "test_sca_core.test_{0}()",
}
SAMPLER, IDS, PRIMES, LINKAGE, CUT = (
    ("bench", ("hidualm", name)) for name in ("sampler", "ids", "primes", "linkage", "cut")
)
BINNER, LATTICE, CHOOSER, MISHAPS, SCA_CORE = (
    ("bench", ("sca", name)) for name in ("binner", "lattice", "chooser", "mishaps", "core")
)
HIDUALM, SCA, SERIAL_HIDUALM, SERIAL_SCA, WIDE_HIDUALM, WIDE_SCA = (
    ("jobs", f"{size}_{kind}") for size in ("ODD", "SERIAL", "WIDE") for kind in ("CORE", "LATTICE")
)
EQUAL_POINTS = ("test", "a_run_of_equal_points_waits_for_its_group")
COLD_LATTICE = ("test", "a_cold_lattice_that_fills_the_core_queues_each_cell_once")

# name: (file in rtl/, right, wrong, the check that must catch it)
FAULTS = {
    "comparison: stratum length": ("sampler.py", "debt >= room", "debt > room", SAMPLER),
    "comparison: threshold": ("hidualm/ids.py", "p.value >= least_lit", "p.value > least_lit", IDS),
    "comparison: a flat is a rise": ("hidualm/ids.py", "rose=p.value > previous", "rose=p.value >= previous", IDS),
    "comparison: heap child": ("heap.py", '"right_wins", word, rival', '"right_wins", rival, word', CUT),
    "comparison: hot": ("sca/heat.py", "mean > hot_above(hottest)", "mean >= hot_above(hottest)", LATTICE),
    "comparison: segment end": ("hidualm/walker.py", "segment.end < bin_", "segment.end <= bin_", HIDUALM),
    "comparison: MinCS": ("hidualm/linker.py", "size >= settings.min_cluster", "size > settings.min_cluster", HIDUALM),
    "comparison: coverage": ("sca/states.py", "fivefold >= merger", "fivefold > merger", SCA),
    "comparison: engine branch": (
        "serial/engine.py",
        "result == y, total[-1]",
        "result[:8] == y[:8], total[-1]",
        SERIAL_HIDUALM,
    ),
    "width: ink sums": ("hidualm/ids.py", "range(points * (2**ink_bits - 1) + 1)", "range(2**ink_bits)", IDS),
    "width: prime product": ("hidualm/primes.py", '"product": self.product_bits}', '"product": 6}', PRIMES),
    "width: squares": (
        "hidualm/linkage.py",
        "[: 2 * shapes.capacity.input_bits]",
        "[: shapes.capacity.input_bits + 3]",
        LINKAGE,
    ),
    "width: pair total": ("hidualm/linkage.py", "shapes.distance + len(pairs)", "shapes.distance - 1", LINKAGE),
    "width: cell offset": ("sca/binner.py", 'offset{axis}")[:bits]', 'offset{axis}")[:6]', BINNER),
    "width: stencil sum": ("sca/heat.py", "(total + a + b)[:bits]", "(total + a + b)[: bits - 2]", LATTICE),
    "width: engine cells": (
        "serial/engine.py",
        "Cat(load.data, result[:-CELL_BITS])",
        "Cat(load.data, result[:4])",
        SERIAL_HIDUALM,
    ),
    "tie: minimum on a flat": ("hidualm/ids.py", "(floor_start + p.before) >> 1", "(floor_start + p.bin) >> 1", IDS),
    "tie: equal gaps": ("hidualm/scores.py", "top.gap <= link.gap", "top.gap < link.gap", HIDUALM),
    "tie: nearest anchor": (
        "hidualm/frontier.py",
        "back.distance < back.entry",
        "back.distance <= back.entry",
        HIDUALM,
    ),
    "tie: equal persistence": ("sca/chooser.py", "offer.precedence > lowest", "offer.precedence < lowest", CHOOSER),
    "tie: lowest neighbour": ("sca/flooder.py", "neighbour.key < lowest", "neighbour.key <= lowest", SCA),
    "tie: serial nearest point": (
        "hidualm/program.py",
        "distance < least:\n                cluster",
        "distance <= least:\n                cluster",
        SERIAL_HIDUALM,
    ),
    "tie: serial neighbour": (
        "sca/program.py",
        "self.keys[other] < self.keys[lowest]",
        "self.keys[other] <= self.keys[lowest]",
        SERIAL_SCA,
    ),
    "forward: from one clock back": ("ram.py", "Mux(p.same[0], new,", "Mux(0, new,", IDS),
    "forward: from two clocks back": ("ram.py", "Mux(p.same[1], self._word,", "Mux(0, self._word,", IDS),
    "forward: from three clocks back": ("ram.py", "older=Mux(same[2], self._word, landed)", "older=landed", IDS),
    "forward: from four clocks back": ("ram.py", "same[2] | same[3]", "same[2]", IDS),
    "forward: probes replayed": (
        "hidualm/primes.py",
        "~p.answered | p.inserts | ~answers",
        "~p.answered | ~answers",
        PRIMES,
    ),
    "forward: gathered points": ("sca/counter.py", "group_latency + 4", "group_latency", SCA),
    "bundle: leap past a sample": ("sampler.py", "until >= 2 * lanes", "until >= lanes", WIDE_HIDUALM),
    "bundle: a cell learnt in doubt": ("hidualm/bin_map.py", "second > q.bound", "second > nearest", WIDE_HIDUALM),
    "bundle: crowded group": ("sca/counter.py", "waiting >= BUNDLES_WAITING - _IN_THE_BINNER", "0", EQUAL_POINTS),
    "forward: the cell just taken": ("sca/flooder.py", "known & (p.place == place)", "known & 0", WIDE_SCA),
    "forward: the cells just queued": ("sca/flooder.py", "== COLD) & ~marked", "== COLD)", COLD_LATTICE),
    "rounding: heat": ("sca/heat.py", "Mux(self.truncate, 0, self.axes)", "0", LATTICE),
    "rounding: front end": ("front_end.py", "Mux(settings.truncate_samples, 0,", "Mux(1, 0,", SERIAL_SCA),
    "sign: front end": ("front_end.py", "(p.offsets[lane] ^ flip)", "p.offsets[lane]", SERIAL_SCA),
    "stall: skid buffer": ("pipeline.py", "Mux(room, self.i.payload, spare)", "self.i.payload", SAMPLER),
    "stall: label queue": ("sca/labeller.py", "under_way < LABELS_UNDER_WAY - 2", "1", MISHAPS),
    "stall: TUSER": (
        "shell.py",
        "users.ready.eq(out.tready & labels.tvalid)",
        "users.ready.eq(labels.tvalid)",
        SCA_CORE,
    ),
    "control: write while busy": ("registers.py", "allowed & (anytime | ~self.locked)", "allowed", MISHAPS),
    "control: late TLAST": ("shell.py", "due.any() | torn", "(due.any() & ~over) | torn", MISHAPS),
    "control: cluster size": ("sca/tally.py", "Mux(p.fresh, 0, size)", "0", SCA_CORE),
}


@pytest.mark.faults
@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(tmp_path, name):
    file, right, wrong, (check, subject) = FAULTS[name]
    copy = tmp_path / "inkcell"
    copy.mkdir()
    shutil.copytree(ROOT / "rtl", copy / "rtl")
    for package in ("reference", "sim", "fpga", "scripts"):
        (copy / package).symlink_to(ROOT / package)
    (copy / "rtl" / file).write_text((ROOT / "rtl" / file).read_text().replace(right, wrong))
    paths = os.pathsep.join(map(str, (tmp_path, ROOT / "tests", ROOT / "tests/sim")))
    command = [sys.executable, "-c", f"import jobs, test_benches, test_sca_core; {CHECKS[check].format(subject)}"]
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
    )
    assert result.returncode, "the fault went unnoticed"
    assert result.stderr.splitlines()[-1].partition(":")[0].endswith(("AssertionError", "CoreError")), result.stderr


def test_every_fault_still_has_its_place_in_the_source():
    assert [
        name for name, (file, right, *_) in FAULTS.items() if (ROOT / "rtl" / file).read_text().count(right) != 1
    ] == []
