"""The AXI4-Lite subordinate that is built from a register table."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .axi import ADDRESS_BITS, OKAY, SLVERR, AxiLite, axi_lite
from .block import Block, Fields, Job, after, assign, call, job, register, select
from .pipeline import Pipeline
from .registers import REASON_SHIFT, WORD_MASK, Access, Refusal, Register, by_address, by_name, signature_of
from .table_port import TablePort, table_port

SETTLING_CLOCKS = 4  # that a core may take to follow a write with its readings, or `accessing` with `locked`

_FAN_IN = 8  # registers that one stage of the read path chooses among


class _Word(NamedTuple):
    """One address of a register."""

    entry: Register
    place: int  # the address, in words
    bits: Value
    high: int


class Controls:
    """The ports of `controls`: all that a core sees of its registers."""

    settings: Fields  # each setting, by name
    commands: Fields  # each holds what was written for one clock, and is otherwise 0
    readings: Fields  # from the core, which leaves `refusal` undriven
    table: TablePort  # what `table_data` reaches
    locked: Signal  # the core is busy: refuse all but the `anytime` registers
    accessing: Signal  # a write or a table access is under way; `locked` is sampled while this is high
    changed: Signal  # pulses at each write that ends a fit, taken or not, unless `locked`
    stale: Signal  # the latest such write to some setting was refused


def controls(registers: list[Register]) -> wiring.Signature:
    return wiring.Signature(
        {
            "settings": Out(signature_of(registers, Access.SETTING)),
            "commands": Out(signature_of(registers, Access.COMMAND)),
            "readings": In(signature_of(registers, Access.READING)),
            "table": Out(table_port()),
            "locked": In(1),
            "accessing": Out(1),
            "changed": Out(1),
            "stale": Out(1),
        }
    )


class RegisterFile(Block, Controls):
    """Serves `registers` on AXI4-Lite. They must include `common_registers.bus_registers` and `table_registers`.

    A write is *refused*, and changes nothing, for any reason in `Refusal`. An error on the bus would kill many a
    host, so the answer is OKAY unless `slverr` is set, and `refusal` keeps the first such write.
    An address with no register reads as 0.

    `table_data` is a window: a read or write of it is answered only when `table` has served the word at
    `table_address`, which then counts up. A read that the table cannot serve gives 0, and is refused too.
    """

    bus: AxiLite  # from the host

    def __init__(self, registers: list[Register]) -> None:
        self._registers = by_name(by_address(registers))
        super().__init__({"bus": In(axi_lite()), **controls(registers).members})

    def _words(self, *kinds: Access) -> Iterator[_Word]:
        owners = {Access.SETTING: self.settings, Access.COMMAND: self.commands, Access.READING: self.readings}
        for entry in (entry for entry in self._registers.values() if entry.access in kinds):
            value = getattr(owners[entry.access], entry.name) if entry.access in owners else Const(entry.reset, 32)
            for n, address in enumerate(entry.addresses):
                if entry.length:
                    yield _Word(entry, address // 4, value[n], entry.high)
                else:
                    yield _Word(entry, address // 4, value[32 * n : 32 * n + 32], (entry.high >> 32 * n) & WORD_MASK)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fetch = job().create()  # a read of the window, which takes turns with the writes
        refusal = self._serve_writes(m, fetch)
        self._serve_reads(m, fetch, refusal)
        return m

    def _response(self, refused: Value) -> Value:
        return Mux(refused & self.settings.slverr, SLVERR, OKAY)

    def _serve_writes(self, m: Module, fetch: Job) -> Value:
        """Take a write through its checks, one in each clock. Returns the value of `refusal`."""
        bus, table = self.bus, self.table
        words = list(self._words(Access.SETTING, Access.COMMAND, Access.WINDOW))
        address, value = register(ADDRESS_BITS - 2, "write_address"), register(32, "write_value")
        chosen, low, high = register(len(words), "write_chosen"), register(32, "low"), register(32, "high")
        whole, known, in_range, anytime = (register(1, name) for name in ("whole", "known", "in_range", "anytime"))
        reason = Signal(range(max(Refusal) + 1))  # 0 for an access that is taken
        attempt, commit = Signal(), Signal()
        m.d.sync += [attempt.eq(0), commit.eq(0)]
        self._store(m, words, chosen, value, attempt, commit)

        # `table_address` stops one past the image's end, where the table port is never asked.
        place, past_end = self.settings.table_address, register(1, "past_end")
        m.d.sync += past_end.eq(place == self._registers["table_address"].high)
        m.d.comb += assign(table, address=place, value=value)
        with m.If(table.done & ~table.refused):
            m.d.sync += place.eq(place + 1)
        window = self._registers["table_data"].address // 4
        to_window = chosen[[word.place for word in words].index(window)]

        def decide(*checks: tuple[Value, Refusal]) -> None:
            """The first check that fails gives the reason."""
            m.d.sync += reason.eq(0)
            for fails, refusal in reversed(checks):
                with m.If(fails):
                    m.d.sync += reason.eq(refusal)

        with m.FSM() as fsm:
            with m.State("Idle"):
                with m.If(fetch.go):
                    m.d.sync += [address.eq(window), self.accessing.eq(1)]
                    m.next = "Pause"
                with m.Elif(bus.awvalid & bus.wvalid & ~bus.bvalid):
                    m.d.sync += [address.eq(bus.awaddr[2:]), value.eq(bus.wdata), whole.eq(bus.wstrb.all())]
                    m.d.sync += self.accessing.eq(1)
                    m.next = "Decode"
            with m.State("Decode"):
                m.d.comb += [bus.awready.eq(1), bus.wready.eq(1)]
                m.d.sync += chosen.eq(Cat(address == word.place for word in words))
                m.next = "Limits"
            with m.State("Limits"):
                m.d.sync += low.eq(select(list(chosen), [word.entry.low for word in words]))
                m.d.sync += high.eq(select(list(chosen), [word.high for word in words]))
                m.next = "Check"
            with m.State("Check"):
                m.d.sync += [known.eq(chosen.any()), in_range.eq((low <= value) & (value <= high))]
                m.d.sync += anytime.eq(Cat(chosen[n] for n, word in enumerate(words) if word.entry.anytime).any())
                m.next = "Decide"
            with m.State("Decide"):
                checks = [
                    (~known, Refusal.NO_REGISTER),
                    (~whole, Refusal.PART_OF_A_WORD),
                    (~in_range, Refusal.OUT_OF_RANGE),
                    (self.locked & ~anytime, Refusal.BUSY),
                    (to_window & past_end, Refusal.TABLE),
                ]
                decide(*checks)
                m.d.sync += [attempt.eq(~self.locked), commit.eq(~Cat(fails for fails, _ in checks).any())]
                m.next = "Write"
            with m.State("Write"):
                m.next = "Settle"
                with m.If(commit & to_window):
                    m.next = "Put"
            with call(m, "Put", table, writing=1):
                decide((table.refused, Refusal.TABLE))
                m.next = "Settle"
            with after(m, "Settle", SETTLING_CLOCKS - 1):
                m.d.sync += [*assign(bus, bvalid=1, bresp=self._response(reason.any())), self.accessing.eq(0)]
                m.next = "Idle"

            with after(m, "Pause", SETTLING_CLOCKS - 1):
                decide((self.locked, Refusal.BUSY), (past_end, Refusal.TABLE))
                m.d.sync += bus.rdata.eq(0)
                m.next = "Get"
                with m.If(self.locked | past_end):
                    m.next = "Fetched"
            with call(m, "Get", table):
                decide((table.refused, Refusal.TABLE))
                m.d.sync += bus.rdata.eq(Mux(table.refused, 0, table.word))
                m.next = "Fetched"
            with m.State("Fetched"):
                m.d.comb += fetch.done.eq(1)
                m.d.sync += [bus.rresp.eq(self._response(reason.any())), self.accessing.eq(0)]
                m.next = "Idle"
        with m.If(bus.bvalid & bus.bready):
            m.d.sync += bus.bvalid.eq(0)

        first_reason, first_address = Signal.like(reason), Signal.like(address)
        with m.If((fsm.ongoing("Settle") | fetch.done) & reason.any() & ~first_reason.any()):
            m.d.sync += [first_reason.eq(reason), first_address.eq(address)]
        with m.If(self.commands.clear_refusal):
            m.d.sync += [first_reason.eq(0), first_address.eq(0)]
        return first_reason << REASON_SHIFT | first_address << 2

    def _store(self, m: Module, words: list[_Word], chosen: Value, value: Value, attempt: Value, commit: Value) -> None:
        """Put `value` in the `chosen` word at `commit`. `attempt` marks any write that finds the core unlocked."""
        refused = Signal(len(words))
        m.d.sync += [self.changed.eq(0), self.stale.eq(refused.any())]
        for number, word in enumerate(words):
            if word.entry.ends_fit:
                with m.If(attempt & chosen[number]):
                    m.d.sync += [self.changed.eq(1), refused[number].eq(~commit)]
            if word.entry.access == Access.COMMAND:
                m.d.sync += word.bits.eq(0)
            if word.entry.access != Access.WINDOW:
                with m.If(commit & chosen[number]):
                    m.d.sync += word.bits.eq(value)

    def _serve_reads(self, m: Module, fetch: Job, refusal: Value) -> None:
        """Choose among the registers in two stages, one read at a time."""
        bus, words = self.bus, list(self._words(Access.CONSTANT, Access.READING, Access.SETTING))
        values = [refusal if word.entry.name == "refusal" else word.bits for word in words]
        address, asked, busy = register(ADDRESS_BITS - 2, "read_address"), Signal(), Signal()
        p = Pipeline(m, "read", asked)
        p.step(
            chosen=Cat(address == word.place for word in words),
            window=address == self._registers["table_data"].address // 4,
        )
        parts = [slice(first, first + _FAN_IN) for first in range(0, len(words), _FAN_IN)]
        p.step(known=p.chosen.any(), parts=[select(list(p.chosen[part]), values[part]) for part in parts])

        m.d.comb += bus.arready.eq(~busy)
        m.d.sync += asked.eq(bus.arvalid & bus.arready)
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [address.eq(bus.araddr[2:]), busy.eq(1)]
        with m.If(p.valid & p.window):
            m.d.sync += fetch.go.eq(1)
        with m.Elif(p.valid):
            m.d.sync += assign(bus, rvalid=1, rdata=reduce(or_, p.parts), rresp=self._response(~p.known))
        with m.Elif(fetch.done):
            m.d.sync += [fetch.go.eq(0), bus.rvalid.eq(1)]
        with m.Elif(bus.rvalid & bus.rready):
            m.d.sync += [bus.rvalid.eq(0), busy.eq(0)]
