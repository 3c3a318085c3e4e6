"""Inferred block RAM: one write port, registered reads, and no use of initial contents."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from .block import assign, register, select
from .pipeline import Pipeline


def reads(depth: int, shape: Any) -> wiring.Signature:
    """A read port as its user sees it. `data` follows a clock with `en` high, and then holds."""
    return wiring.Signature({"en": Out(1), "addr": Out(range(depth)), "data": In(shape)})


def writes(depth: int, shape: Any) -> wiring.Signature:
    return wiring.Signature({"en": Out(1), "addr": Out(range(depth)), "data": Out(shape)})


class RAM:
    """A memory in module `m`. Reading an address in the clock that writes it gives an unspecified value."""

    def __init__(self, m: Module, name: str, shape: Any, depth: int) -> None:
        self._m, self._name, self._shape = m, name, shape
        # Without the attribute, Yosys adds a bypass behind the RAM's slow output.
        self._memory = memory.Memory(shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1})
        m.submodules[name] = self._memory
        self._write = self._memory.write_port()

    def write(self, address: Any, value: Any) -> list[Any]:
        """Statements that write; they go in the `comb` domain."""
        return assign(self._write, en=1, addr=address, data=value)

    def write_fields(self, address: Any, **fields: Any) -> list[Any]:
        return assign(self._write, en=1, addr=address) + assign(self._write.data, **fields)

    def written_by(self, *users: Any) -> None:
        """Give the write port to users that take turns. Writes land one clock later."""
        self._m.d.sync += self._write.en.eq(Cat(user.en for user in users).any())
        for user in users:
            with self._m.If(user.en):
                self._m.d.sync += assign(self._write, addr=user.addr, data=user.data)

    def port(self) -> Any:
        """One more read port, which costs one more copy of the memory."""
        return self._memory.read_port()

    def read_by(self, *users: Any) -> None:
        """One more read port, for users that take turns."""
        port, enables = self.port(), [user.en for user in users]
        self._m.d.comb += assign(port, en=Cat(enables).any(), addr=select(enables, [user.addr for user in users]))
        self._m.d.comb += [user.data.eq(port.data) for user in users]

    def watch(self, address: Any) -> Any:
        """The word at `address`, two clocks late. For state machines that can wait."""
        port, word = self.port(), register(self._shape, f"{self._name}_word")
        self._m.d.comb += port.addr.eq(address)
        self._m.d.sync += word.eq(port.data)
        return word

    def update(self, p: Pipeline, address: Any, change: Callable[[Any], Any]) -> Any:
        """Add three stages to `p` that replace the word at `address` by `change(old)`, and return `old`.

        It takes one item per clock, at any addresses. `p` must not stall. `change` is called
        with `p` at the new last stage, where `p.updated` is then its result.
        """
        m, port = self._m, self.port()
        new = Signal(self._shape, name=f"{self._name}_new")
        m.d.comb += assign(port, en=p.valid, addr=address)
        p.step(address=address)

        # Three items ahead of this one have written too late for its read to see.
        ahead = [(Signal(name=f"ahead{n}_valid"), register(p.address.shape(), f"ahead{n}")) for n in range(3)]
        written = [register(self._shape, f"{self._name}_written{n}") for n in range(2)]
        for (valid, place), (was_valid, was_place) in zip(ahead, [(p.valid, p.address), *ahead], strict=False):
            m.d.sync += [valid.eq(was_valid), place.eq(was_place)]
        for (valid, _), later, earlier in zip(ahead[1:], written, [new, *written], strict=False):
            with m.If(valid):
                m.d.sync += later.eq(earlier)
        p.step(old=port.data, same=[valid & (place == p.address) for valid, place in ahead])

        old = Value.cast(p.old)
        for same, forwarded in reversed(list(zip(p.same, [new, *written], strict=True))):
            old = Mux(same, forwarded, old)
        p.step(old=self._shape(old) if callable(self._shape) else old)
        m.d.comb += new.eq(change(p.old))
        m.d.comb += assign(self._write, en=p.valid, addr=p.address, data=new)
        p.let(updated=new)
        return p.old
