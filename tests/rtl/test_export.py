import re
import subprocess
from pathlib import Path

import pytest
from amaranth.sim import Simulator
from inkcell.reference import HiDUALM, HiDUALMCapacity, InputError, SCACapacity
from inkcell.rtl import IDSUnit, PrimeLabeller, generate
from inkcell.rtl.cores import kind_of
from inkcell.rtl.export import register_map
from inkcell.sim.simulators import simulator_folder
from jobs import ODD_CORE

MODEL = HiDUALM(input_bits=6, ink_bits=5, resolution=20, capacity=ODD_CORE)


@pytest.fixture(scope="module")
def verilog(tmp_path_factory):
    return generate(MODEL, tmp_path_factory.mktemp("ip"), name="first")


def test_the_same_core_gives_the_same_bytes_and_no_path(verilog, tmp_path):
    assert generate(MODEL, tmp_path, name="first").read_bytes() == verilog.read_bytes()
    assert ".py" not in verilog.read_text()
    assert "without any condition" in verilog.read_text().splitlines()[0]


def test_two_cores_compile_together_as_verilog_2005(verilog, tmp_path):
    modules = re.findall(r"(?m)^module (\S+?)\(", verilog.read_text())
    assert all(re.fullmatch(r"first(__\w+)?", module) for module in modules)
    other = generate(MODEL, tmp_path, name="second")
    subprocess.run([simulator_folder("icarus") / "iverilog", "-g2005", "-tnull", verilog, other], check=True)


@pytest.mark.parametrize("name", ["2fast", "a b", "module", "../up", ""])
def test_a_name_that_verilog_cannot_take_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="identifier"):
        generate(MODEL, tmp_path / "ip", name=name)
    assert not list(tmp_path.iterdir())


def test_someone_else_s_file_is_never_replaced(tmp_path):
    (tmp_path / "mine.v").write_text("precious")
    with pytest.raises(InputError, match="not written by inkcell"):
        generate(MODEL, tmp_path, name="mine")
    assert (tmp_path / "mine.v").read_text() == "precious"


def exchange(block, requests, count, **held):
    """Run a block in Amaranth's own simulator, as a user's design would."""
    results = []

    async def send(ctx):
        for port, value in held.items():
            ctx.set(getattr(block, port), value)
        for request in requests:
            ctx.set(block.i.payload, request)
            ctx.set(block.i.valid, 1)
            await ctx.tick().until(block.i.ready)
        ctx.set(block.i.valid, 0)

    async def receive(ctx):
        ctx.set(block.o.ready, 1)
        for _ in range(count):
            results.extend(await ctx.tick().sample(block.o.payload).until(block.o.valid))

    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    simulator.run_until(1e-3)
    return results


def test_the_ids_unit_clamps_bins_and_ignores_those_beyond_its_capacity():
    frame = [{"bin": bin_, "last": bin_ == 5} for bin_ in (1, 15, 5)]
    results = exchange(IDSUnit(resolution=16, reach=1, ink_bits=2, points=2), frame, 2, last_bin=9, ink=[2, 1])
    assert [(result.segment.end, result.last) for result in results] == [(5, 0), (9, 1)]


def test_a_full_prime_labeller_learns_no_more():
    requests = [{"partitions": [part], "lit": 1, "learn": 1} for part in (3, 1, 2, 1)]
    results = exchange(PrimeLabeller(features=1, partitions=4, labels=2), requests, 4)
    assert [(result.found, result.label) for result in results] == [(1, 0), (1, 1), (0, 0), (1, 1)]


@pytest.mark.parametrize(("page", "capacity"), [("hidualm-core.md", HiDUALMCapacity()), ("sca-core.md", SCACapacity())])
def test_the_manual_s_register_map_is_the_core_s(page, capacity):
    manual = Path(__file__).parents[2] / "docs" / page
    assert register_map(kind_of(capacity).register_table(capacity)) in manual.read_text()
