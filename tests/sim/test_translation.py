"""The edits of Amaranth's RTLIL and of Yosys's C++: each fails loudly or falls back."""

import ctypes
import operator
import re

import numpy as np
import pytest
from amaranth import Cat, Module, Signal
from amaranth.lib import memory, wiring
from amaranth.sim import Simulator
from inkcell.reference import HiDUALM
from inkcell.reference.errors import ToolError
from inkcell.rtl import netlist
from inkcell.rtl.netlist import PRELOADED, to_rtlil, to_verilog
from inkcell.sim import compiled, schedule, simulate, translate
from inkcell.sim.compiled import compile_library
from inkcell.sim.schedule import UnknownForm, reschedule
from inkcell.sim.translate import to_cxx
from ip import succeed
from jobs import SERIAL_CORE

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")

WORDS = np.random.default_rng(0).integers(2**32, size=9000).tolist()  # 288,000 bits
SHIM = """
#include "harness.h"
extern "C" uint32_t read_twice(uint32_t address, uint32_t *before) {
    auto *core = new Core;
    core->p_aresetn.set(true);
    core->p_address.set(address);
    core_wait(core, 3);
    *before = peek(core->p_the__word);
    core->p_write.set(true);
    core_wait(core, 1);
    core->p_write.set(false);
    core->p_address.set(address + 1);
    core_wait(core, 3);
    return peek(core->p_the__word);
}
"""


class Table(wiring.Component):
    """A write puts 7 after `address`, and with a second port 8 after that."""

    def __init__(self, words, write_ports=1, read_domain="sync", attrs=None):
        self.words, self.write_ports, self.read_domain, self.attrs = words, write_ports, read_domain, attrs
        super().__init__({"address": wiring.In(14), "write": wiring.In(1), "the_word": wiring.Out(32)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = table = memory.Memory(shape=32, depth=len(self.words), init=self.words, attrs=self.attrs)
        for number in range(self.write_ports):
            port = table.write_port()
            m.d.comb += [port.addr.eq(self.address + 1 + number), port.data.eq(7 + number), port.en.eq(self.write)]
        read, word = table.read_port(domain=self.read_domain), Signal(32, name="word")
        m.d.comb += [read.addr.eq(self.address), self.the_word.eq(word + self.write)]
        with m.If(~self.write):
            m.d.sync += word.eq(read.data)
        return m


def read_twice(design, address, folder):
    (folder / "shim.cpp").write_text(SHIM)
    library, before = ctypes.CDLL(str(compile_library(design, folder / "shim.cpp"))), ctypes.c_uint32()
    after = library.read_twice(address, ctypes.byref(before))
    return before.value, after


def test_a_large_table_starts_with_its_contents_in_cxxrtl(tmp_path):
    assert read_twice(to_cxx(Table(WORDS)), 8990, tmp_path) == (WORDS[8990], 7)


class Operations(wiring.Component):
    """Each operation that words.h has a shortcut for, on both sides of each width at which it changes its way."""

    def __init__(self):
        a, b, self.results = Signal(128), Signal(128), []
        for left, right in ((1, 1), (5, 27), (31, 32), (33, 7), (63, 62), (64, 64), (65, 64)):
            x, y = a[31 : 31 + left], b[:right]
            self.results += [~x, x == 0, x.any(), x.all(), x & y, x | y, x ^ y, Cat(y, x) + 1]
            for name in ("add", "sub", "mul", "eq", "ne", "lt", "le", "gt", "ge"):
                self.results += [getattr(operator, name)(*pair) for pair in ((x, y), (x.as_signed(), y.as_signed()))]
        self.operands = Cat(a, b)
        super().__init__({"given": wiring.In(len(self.operands)), "all": wiring.Out(len(Cat(self.results)))})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.operands.eq(self.given)
        m.d.sync += self.all.eq(Cat(self.results))
        return m


@pytest.mark.tools
def test_the_shortcuts_for_narrow_words_agree_with_amaranth_s_simulator(tmp_path):
    (tmp_path / "shim.cpp").write_text("""
        #include "harness.h"
        extern "C" void operate(const char *given, char *all) {
            Core core;
            core.p_aresetn.set(true);
            std::memcpy(core.p_given.data, given, sizeof core.p_given.data);
            core_wait(&core, 2);
            std::memcpy(all, core.p_all.data, (core.p_all.bits + 7) / 8);
        }""")
    library = ctypes.CDLL(str(compile_library(to_cxx(Operations()), tmp_path / "shim.cpp")))
    block, random = Operations(), np.random.default_rng(0)
    words = [0, 1, 2**128 - 1, *(2**bit for bit in (30, 31, 32, 62, 63, 64))]
    words += [int.from_bytes(random.bytes(16)) for _ in range(4)]

    async def compare(context):
        for given in (x << 31 & 2**128 - 1 | y << 128 for x in words for y in words):
            context.set(block.given, given)
            await context.tick()
            answer = ctypes.create_string_buffer(-(-len(block.all) // 8))
            library.operate(given.to_bytes(32, "little"), answer)
            assert int.from_bytes(answer.raw, "little") == context.get(block.all)

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(compare)
    simulator.run()


@pytest.mark.parametrize(
    ("words", "attrs", "read"), [(WORDS, {}, WORDS), ([0] * 70, {PRELOADED: 1}, [0] * 70), ([0] * 70, {}, ["x"] * 70)]
)
def test_a_table_starts_with_its_contents_in_verilog_and_a_plain_ram_with_none(tmp_path, words, attrs, read):
    verilog = to_verilog(Table(words, attrs=attrs), "top")
    assert PRELOADED not in verilog
    assert all(block.count(";") <= 64 for block in re.findall(r"initial begin(.*?)\n *end", verilog, re.S))
    bench = f"""module bench; top t(); integer i;
        initial #1 for (i = 0; i < {len(words)}; i = i + 1) $display("%0d", t.core.table_[i]); endmodule"""
    (tmp_path / "all.v").write_text(verilog + bench)
    succeed(tmp_path, "iverilog", "-g2005", "all.v")
    assert succeed(tmp_path, "vvp", "a.out").split() == list(map(str, read))


@pytest.mark.parametrize(
    ("old", "new", "what"), [("$meminit_v2", "$meminit_v3", "initial contents"), ("module \\", "module  \\", "names")]
)
def test_rtlil_in_another_form_is_an_error(monkeypatch, old, new, what):
    convert = netlist.rtlil.convert_fragment
    monkeypatch.setattr(
        netlist.rtlil, "convert_fragment", lambda *given, **named: (convert(*given, **named)[0].replace(old, new), {})
    )
    with pytest.raises(ToolError, match=what):
        to_rtlil(Table([0] * 4), "top")


@pytest.fixture(scope="module")
def plain_source():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(translate, "reschedule", lambda source: source)
        return to_cxx(Table(WORDS[:8]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("converged = true", "converged = false"),
        ("struct p_top : public", "struct p_top final : public"),
        ("/*input*/ value<14>", "/*input*/ wire<14>"),
        ("if (posedge_p_aclk) {", "if (posedge_p_aclk)\n\t{"),
        ("word.next = ", "word.curr = "),
        ("\treturn converged;", "\tp_the__word = value<32>{};\n\treturn converged;"),
        ("\treturn converged;", "\tflush();\n\treturn converged;"),
    ],
)
def test_cxx_in_another_form_is_not_reordered(plain_source, old, new):
    assert old in plain_source and "struct Core" in reschedule(plain_source)
    with pytest.raises(UnknownForm):
        reschedule(plain_source.replace(old, new))


@pytest.mark.parametrize(
    ("options", "reason"), [({"write_ports": 2}, "more than one write port"), ({"read_domain": "comb"}, "memory_index")]
)
def test_what_cannot_be_reordered_runs_as_cxxrtl_wrote_it(tmp_path, options, reason):
    with pytest.warns(RuntimeWarning, match=reason):
        design = to_cxx(Table(WORDS[:8], **options))
    assert read_twice(design, 2, tmp_path) == (WORDS[2], 7)


@pytest.mark.soak
def test_a_whole_core_gives_the_model_s_labels_with_no_edit_at_all(monkeypatch):
    monkeypatch.setattr(translate, "_MODULE_START", "never")
    monkeypatch.setattr(schedule, "_PREAMBLE", "never")
    monkeypatch.setattr(compiled, "cached_design", lambda kind, capacity, generate: generate())
    model, X = HiDUALM(3, resolution=40, capacity=SERIAL_CORE), np.random.default_rng(0).normal(size=(20, 2))
    with pytest.warns(RuntimeWarning, match="slow"):
        assert simulate(model, X).matches(model.fit(X))
