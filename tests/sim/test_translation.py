"""From Amaranth to C++: it does what Amaranth's own RTLIL does, and what cannot be reordered falls back."""

import ctypes
import operator
import random
import re

import numpy as np
import pytest
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.sim import Simulator
from inkcell.reference import HiDUALM
from inkcell.rtl.netlist import PRELOADED, to_verilog
from inkcell.sim import compiled, simulate, translate
from inkcell.sim.compiled import compile_library
from inkcell.sim.translate import clauses, run_yosys, to_cxx
from inkcell.sim.translate.clauses import UnknownForm
from inkcell.sim.translate.schedule import reschedule
from ip import succeed
from jobs import SERIAL_CORE
from operations import INPUT_BITS, Design, at_random, every_operator
from rtlil import in_icarus, to_rtlil, yosys_s_verilog

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")

WORDS = np.random.default_rng(0).integers(2**32, size=9000).tolist()  # 288,000 bits
SHIM = """
#include "harness.h"
extern "C" uint32_t read_twice(uint32_t address, uint32_t *before) {
    auto *core = new Core;
    core->p_aresetn.set(true);
    core->p_address.set(address);
    run_for(*core, 3);
    *before = peek(core->p_the__word);
    core->p_write.set(true);
    run_for(*core, 1);
    core->p_write.set(false);
    core->p_address.set(address + 1);
    run_for(*core, 3);
    return peek(core->p_the__word);
}
"""


class Table(wiring.Component):
    """A write puts 7 after `address`, and with a second port 8 after that."""

    def __init__(self, words, write_ports=1, attrs=None):
        self.words, self.write_ports, self.attrs = words, write_ports, attrs
        super().__init__({"address": wiring.In(14), "write": wiring.In(1), "the_word": wiring.Out(32)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.table = table = memory.Memory(shape=32, depth=len(self.words), init=self.words, attrs=self.attrs)
        for number in range(self.write_ports):
            port = table.write_port()
            m.d.comb += [port.addr.eq(self.address + 1 + number), port.data.eq(7 + number), port.en.eq(self.write)]
        read, word = table.read_port(), Signal(32, name="word")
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
        super().__init__({"given": wiring.In(len(self.operands)), "result": wiring.Out(len(Cat(self.results)))})

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.operands.eq(self.given)
        m.d.sync += self.result.eq(Cat(self.results))
        return m


CLOCK_SHIM = """
#include "harness.h"
static Core core;
extern "C" void clock_once(bool reset, const char *given, char *result) {
    core.p_aresetn.set(!reset);
    std::memcpy(core.p_given.data, given, (core.p_given.bits + 7) / 8);
    tick(core, [&] { std::memcpy(result, core.p_result.data, (core.p_result.bits + 7) / 8); });
}
"""


def in_cxxrtl(folder, block, words, resets=(), edit=lambda source: source):
    """`result` before each clock edge, with one of the words `given` in each clock."""
    (folder / "shim.cpp").write_text(CLOCK_SHIM)
    library = ctypes.CDLL(compile_library(edit(to_cxx(block)), folder / "shim.cpp"))
    answers = [ctypes.create_string_buffer(-(-len(block.result) // 8)) for _ in words]
    for clock, word in enumerate(words):
        library.clock_once(clock in resets, word.to_bytes(32, "little"), answers[clock])
    return [int.from_bytes(answer.raw, "little") for answer in answers]


@pytest.mark.tools
def test_the_shortcuts_for_narrow_words_agree_with_amaranth_s_simulator(tmp_path):
    words = [0, 1, 2**128 - 1, *(2**bit for bit in (30, 31, 32, 62, 63, 64))]
    words += [random.Random(seed).getrandbits(128) for seed in range(4)]
    pairs, block = [x << 31 & 2**128 - 1 | y << 128 for x in words for y in words], Operations()
    results = in_cxxrtl(tmp_path, Operations(), [*pairs, 0])[1:]

    async def compare(context):
        for given, result in zip(pairs, results, strict=True):
            context.set(block.given, given)
            await context.tick()
            assert result == context.get(block.result)

    simulator = Simulator(block)
    simulator.add_clock(1e-8)
    simulator.add_testbench(compare)
    simulator.run()


def agrees(folder, build, words, resets=(), **options):
    """With Amaranth's own RTLIL, as Icarus runs it."""
    design = Design(build)
    expected = in_icarus(folder, yosys_s_verilog(Design(build)), len(design.result), words, resets)
    return in_cxxrtl(folder, design, words, resets, **options) == [int(bits, 2) for bits in expected]


@pytest.mark.soak
def test_every_operator_agrees_with_amaranth_s_rtlil(tmp_path):
    def build(m, given):
        register = Signal.like(given)  # a design with no clock is not reordered
        m.d.sync += register.eq(given)
        return every_operator("widened")(m, register)

    assert agrees(tmp_path, build, held_words(0))


def held_words(seed):
    """Each stays for some clocks, so that tasks fall asleep."""
    pick = random.Random(seed)
    return [word for word in pick.choices(range(2**INPUT_BITS), k=100) for _ in range(pick.randrange(1, 6))]


def chain(seed):
    """Random modules. Each reads the input and the one before it, through logic that it shares with the next."""

    def build(m, given):
        results, shared = [], given
        for link in range(3):
            m.submodules[f"link{link}"] = part = Module()
            own = Signal(INPUT_BITS)
            m.d.comb += own.eq(shared)
            results += at_random(3 * seed + link)(part, own)
            shared = Mux(given[link], shared, Cat(results[-3:])[:INPUT_BITS])
        return results

    return build


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 20))])
def test_random_modules_agree_with_amaranth_s_rtlil(tmp_path, seed):
    assert agrees(tmp_path, chain(seed), held_words(seed), resets=(50, 120, 121))


@pytest.mark.tools
def test_they_do_not_if_a_register_wakes_no_task(tmp_path):
    def edit(source):
        return re.sub(r"(if \(latch\(curr.*?\)\)) \{.*", r"\1 {}", source)

    assert not agrees(tmp_path, chain(0), held_words(0), edit=edit)


def test_bits_of_a_wire_may_feed_its_others_but_not_themselves(tmp_path):
    def ripple(places):
        def build(m, given):
            wire, register = Signal(4), Signal(4)
            m.d.sync += register.eq(wire)
            m.d.comb += wire.eq(given[:4] ^ Cat(given[4 : 4 + places], wire))
            return [wire, register]

        return build

    assert agrees(tmp_path, ripple(1), range(32))
    with pytest.raises(ValueError, match=r"a loop.*wire"):
        to_cxx(Design(ripple(0)))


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
        (".next = ", ".curr = "),
        ("\treturn converged;", "\tp_the__word = value<32>{};\n\treturn converged;"),
        ("\treturn converged;", "\tflush();\n\treturn converged;"),
    ],
)
def test_cxx_in_another_form_is_not_reordered(plain_source, old, new):
    assert old in plain_source and "struct Core" in reschedule(plain_source)
    with pytest.raises(UnknownForm):
        reschedule(plain_source.replace(old, new))


def test_what_cannot_be_reordered_runs_as_cxxrtl_wrote_it(tmp_path):
    with pytest.warns(RuntimeWarning, match="more than one write port"):
        design = to_cxx(Table(WORDS[:8], write_ports=2))
    assert read_twice(design, 2, tmp_path) == (WORDS[2], 7)


@pytest.mark.soak
def test_a_whole_core_gives_the_model_s_labels_from_amaranth_s_own_rtlil_with_no_edit_at_all(monkeypatch):
    monkeypatch.setattr(translate, "modules_of", lambda core: to_rtlil(core, "top"))
    monkeypatch.setattr(translate, "flat_rtlil", lambda text: run_yosys(text, "proc -norom", "flatten", "write_rtlil"))
    monkeypatch.setattr(clauses, "_PREAMBLE", "never")
    monkeypatch.setattr(compiled, "cached_design", lambda kind, capacity, generate: generate())
    model, X = HiDUALM(3, resolution=40, capacity=SERIAL_CORE), np.random.default_rng(0).normal(size=(20, 2))
    with pytest.warns(RuntimeWarning, match="slow"):
        assert simulate(model, X).matches(model.fit(X))
