"""A register table, and the AXI4-Lite subordinate that is built from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .axi import ADDRESS_BITS, OKAY, SLVERR, axi_lite
from .block import Block, after, register, select
from .pipeline import Pipeline

WORD_MASK = 2**32 - 1

_BANK = 8  # registers that one stage of the read path chooses among
_SETTLING = 4  # clocks before a write is answered, in which the readings follow it


class Access(Enum):
    CONSTANT = "constant"
    READING = "read"
    SETTING = "read, write"
    COMMAND = "write"


@dataclass(frozen=True)
class Register:
    """`words` of 32 bits, lowest first; or, with `length`, that many one-word values.

    `reset` is a constant's value. A write outside `low` … `high` is refused. With `anytime`, a write
    is taken while the core is busy, and does not end a fit. `size` names the capacity's field that a constant tells.
    """

    address: int
    name: str
    access: Access
    doc: str
    low: int = 0
    high: int = WORD_MASK
    reset: int = 0
    words: int = 1
    length: int | None = None
    anytime: bool = False
    size: str | None = None

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + 4 * (self.length or self.words), 4)

    def split(self, value: int | list[int]) -> list[tuple[int, int]]:
        """The (address, word) pairs that hold a value."""
        words = value if isinstance(value, list) else [value >> 32 * n & WORD_MASK for n in range(self.words)]
        return list(zip(self.addresses, words, strict=True))

    @property
    def port(self) -> wiring.Member:
        bits = max(1, self.high.bit_length())
        if self.length is None:
            return Out(bits, init=self.reset)
        return Out(data.ArrayLayout(bits, self.length), init=[self.reset] * self.length)


def constant(address: int, name: str, doc: str, value: int) -> Register:
    return Register(address, name, Access.CONSTANT, doc, reset=value)


def reading(address: int, name: str, doc: str, high: int, **more: Any) -> Register:
    return Register(address, name, Access.READING, doc, high=high, **more)


def setting(address: int, name: str, doc: str, low: int, high: int, **more: Any) -> Register:
    return Register(address, name, Access.SETTING, doc, low, high, **dict[str, Any]({"reset": low} | more))


def signature_of(table: list[Register], access: Access) -> wiring.Signature:
    return wiring.Signature({entry.name: entry.port for entry in table if entry.access == access})


class RegisterFile(Block):
    """Serves a register table on AXI4-Lite, one access of each kind at a time.

    A write gets SLVERR, and changes nothing, if `locked` is high, if it is not a whole word, if the
    address is not writable, or if the value is out of range. `changed` pulses at any write to
    a setting while unlocked, and `stale` is high while the latest such write to some setting was
    refused. A command pulses for one clock. `writing` is high from before `locked` is sampled
    until after those pulses.
    """

    def __init__(self, table: list[Register]) -> None:
        self._table = table
        super().__init__(
            {
                "bus": In(axi_lite()),
                "settings": Out(signature_of(table, Access.SETTING)),
                "commands": Out(signature_of(table, Access.COMMAND)),
                "readings": In(signature_of(table, Access.READING)),
                "locked": In(1),
                "writing": Out(1),
                "changed": Out(1),
                "stale": Out(1),
            }
        )

    def _words(self, *kinds: Access) -> Iterator[tuple[Register, int, Any, int]]:
        """(register, word address, the bits there, their highest value) for each word of these kinds."""
        owners = {Access.SETTING: self.settings, Access.COMMAND: self.commands, Access.READING: self.readings}
        for entry in (entry for entry in self._table if entry.access in kinds):
            value = getattr(owners[entry.access], entry.name) if entry.access in owners else Const(entry.reset, 32)
            for index, address in enumerate(entry.addresses):
                if entry.length:
                    yield entry, address // 4, value[index], entry.high
                else:
                    bits = value[32 * index : 32 * index + 32]
                    yield entry, address // 4, bits, (entry.high >> 32 * index) & WORD_MASK

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._serve_writes(m)
        self._serve_reads(m)
        return m

    def _serve_writes(self, m: Module) -> None:
        bus, words = self.bus, list(self._words(Access.SETTING, Access.COMMAND))
        address, value = register(ADDRESS_BITS - 2, "write_address"), register(32, "write_value")
        chosen, low, high = register(len(words), "write_chosen"), register(32, "low"), register(32, "high")
        allowed, attempt, commit, refused = Signal(), Signal(), Signal(), Signal(len(words))
        anytime = Signal()
        m.d.sync += [attempt.eq(0), commit.eq(0), self.changed.eq(0), self.stale.eq(refused.any())]
        for number, (entry, _, bits, _) in enumerate(words):
            if entry.access == Access.COMMAND:
                m.d.sync += bits.eq(0)
            elif not entry.anytime:
                with m.If(attempt & chosen[number]):
                    m.d.sync += [self.changed.eq(1), refused[number].eq(~commit)]
            with m.If(commit & chosen[number]):
                m.d.sync += bits.eq(value)

        with m.FSM():
            with m.State("Idle"), m.If(bus.awvalid & bus.wvalid):
                m.d.sync += [address.eq(bus.awaddr[2:]), value.eq(bus.wdata), allowed.eq(bus.wstrb.all())]
                m.d.sync += self.writing.eq(1)
                m.next = "Decode"
            with m.State("Decode"):
                m.d.comb += [bus.awready.eq(1), bus.wready.eq(1)]
                m.d.sync += chosen.eq(Cat(address == word for _, word, _, _ in words))
                m.next = "Limits"
            with m.State("Limits"):
                m.d.sync += low.eq(select(list(chosen), [entry.low for entry, *_ in words]))
                m.d.sync += high.eq(select(list(chosen), [highest for *_, highest in words]))
                m.next = "Check"
            with m.State("Check"):
                m.d.sync += allowed.eq(allowed & chosen.any() & (low <= value) & (value <= high))
                m.d.sync += anytime.eq(
                    Cat(bit for bit, (entry, *_) in zip(chosen, words, strict=True) if entry.anytime).any()
                )
                m.next = "Decide"
            with m.State("Decide"):
                m.d.sync += [attempt.eq(~self.locked), commit.eq(allowed & (anytime | ~self.locked))]
                m.next = "Write"
            with m.State("Write"):
                m.d.sync += bus.bresp.eq(Mux(commit, OKAY, SLVERR))
                m.next = "Settle"
            with after(m, "Settle", _SETTLING - 1):
                m.next = "Respond"
            with m.State("Respond"):
                m.d.comb += bus.bvalid.eq(1)
                with m.If(bus.bready):
                    m.d.sync += self.writing.eq(0)
                    m.next = "Idle"

    def _serve_reads(self, m: Module) -> None:
        bus, words = self.bus, list(self._words(Access.CONSTANT, Access.READING, Access.SETTING))
        address, asked = register(ADDRESS_BITS - 2, "read_address"), Signal()
        p = Pipeline(m, "read", asked)
        p.step(chosen=Cat(address == word for _, word, _, _ in words))
        values = [bits for _, _, bits, _ in words]
        banks = [slice(first, first + _BANK) for first in range(0, len(words), _BANK)]
        p.step(known=p.chosen.any(), banks=[select(list(p.chosen[bank]), values[bank]) for bank in banks])

        m.d.sync += asked.eq(bus.arvalid & bus.arready)
        busy = Signal()
        m.d.comb += bus.arready.eq(~busy)
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [address.eq(bus.araddr[2:]), busy.eq(1)]
        with m.If(p.valid):
            m.d.sync += [bus.rvalid.eq(1), bus.rdata.eq(reduce(or_, p.banks)), bus.rresp.eq(Mux(p.known, OKAY, SLVERR))]
        with m.Elif(bus.rvalid & bus.rready):
            m.d.sync += [bus.rvalid.eq(0), busy.eq(0)]
