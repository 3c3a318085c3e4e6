"""Inferred block RAM: one write port, and registered reads."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from .block import assign, net, register, select
from .netlist import PRELOADED
from .pipeline import FAR_READ_LATENCY, Pipeline, Skid


class MemoryPort(Protocol):
    """The ports of `reads` or of `writes`."""

    en: Signal  # whether this clock has an access
    addr: Signal  # of the word
    data: Any  # the word, in the memory's shape


def reads(depth: int, shape: ShapeLike) -> wiring.Signature:
    """A read port as its user sees it. `data` follows a clock with `en` high, and then holds."""
    return wiring.Signature({"en": Out(1), "addr": Out(range(depth)), "data": In(shape)})


def writes(depth: int, shape: ShapeLike) -> wiring.Signature:
    """A write port as its user sees it."""
    return wiring.Signature({"en": Out(1), "addr": Out(range(depth)), "data": Out(shape)})


def share_reads(m: Module, port: MemoryPort, *users: MemoryPort) -> None:
    """Give a read port to users that take turns. Each sees the data of all."""
    enables, addresses = [user.en for user in users], [user.addr for user in users]
    address = select(enables, addresses) if len(users) > 1 else addresses[0]
    m.d.comb += assign(port, en=Cat(enables).any(), addr=address)
    m.d.comb += [user.data.eq(port.data) for user in users]


def share_writes(m: Module, port: MemoryPort, *users: MemoryPort) -> None:
    """Give a write port to users that take turns."""
    enables = [user.en for user in users]
    m.d.comb += port.en.eq(Cat(enables).any())
    for field in ("addr", "data"):
        m.d.comb += getattr(port, field).eq(select(enables, [getattr(user, field) for user in users]))


class RAM:
    """A memory in module `m`.

    A write passes through a register, so a read sees it from the second clock after. A read of
    that address in the clock between gives an unspecified value.

    `init` is what it holds at power-up, and no reset brings that back. Without it, it starts undefined.
    """

    WRITE_LATENCY = 2  # clocks from a write to the first read that sees it
    READ_LATENCY = 2  # clocks from an address to its word in a register, as by `watch` or `Pipeline.fetch`

    def __init__(self, m: Module, name: str, shape: ShapeLike, depth: int, init: Sequence[Any] | None = None) -> None:
        self._m, self._name, self._shape = m, name, shape
        # Without the attribute, Yosys adds a bypass behind the RAM's slow output.
        attrs = {"no_rw_check": 1} | ({} if init is None else {PRELOADED: 1})
        self._memory = memory.Memory(shape=shape, depth=depth, init=init or [], attrs=attrs)
        m.submodules[name] = self._memory
        self._writing = Signal(name=f"{name}_writing")
        self._address, self._word = register(range(depth), f"{name}_address"), register(shape, f"{name}_written")
        m.d.sync += self._writing.eq(0)
        self._write_port = self._memory.write_port()
        m.d.comb += assign(self._write_port, en=self._writing, addr=self._address, data=self._word)

    def write(self, address: ValueLike, value: ValueLike, when: ValueLike = 1) -> None:
        """Write, under the conditions that enclose this call."""
        self._m.d.sync += [self._writing.eq(when), self._address.eq(address), self._word.eq(value)]

    def write_directly(self, address: ValueLike, value: ValueLike, when: ValueLike) -> None:
        """The only write, for values that come straight from registers. It saves a copy of them, and a clock."""
        self._m.d.comb += assign(self._write_port, en=when, addr=address, data=value)

    def write_fields(self, address: ValueLike, when: ValueLike = 1, **fields: ValueLike) -> None:
        """As `write`, of a struct whose other fields are 0."""
        self.write(address, 0, when)
        self._m.d.sync += assign(self._word, **fields)

    def written_by(self, *users: MemoryPort) -> None:
        """Give the write port to users that take turns."""
        for user in users:
            with self._m.If(user.en):
                self.write(user.addr, user.data)

    def port(self) -> MemoryPort:
        """One more read port, which costs one more copy of the memory."""
        return self._memory.read_port()

    def read_by(self, *users: MemoryPort) -> None:
        """One more read port, for users that take turns."""
        share_reads(self._m, self.port(), *users)

    def read_from_afar(self, *users: MemoryPort) -> None:
        """As `read_by`, for users all over the chip: their addresses meet in a register. See `Pipeline.fetch_far`."""
        shared = reads(self._memory.depth, self._shape).create(path=(f"{self._name}_shared",))
        share_reads(self._m, shared, *users)
        p = Pipeline(self._m, f"{self._name}_read", shared.en)
        p.step_beside_block(address=shared.addr)
        p.fetch(word=(self.port(), p.address))
        self._m.d.comb += shared.data.eq(p.word)
        assert p.latency == FAR_READ_LATENCY

    def watch(self, address: ValueLike) -> Any:
        """The word at `address`, two clocks late. For state machines that can wait."""
        port, word = self.port(), register(self._shape, f"{self._name}_word")
        self._m.d.comb += port.addr.eq(address)
        self._m.d.sync += word.eq(port.data)
        return word

    def spoils(self, address: Value) -> Value:
        """Whether a read of `address` in this clock meets a write, and so gives an unspecified value."""
        return self._writing & (self._address == address)

    def update(
        self,
        p: Pipeline,
        address: ValueLike,
        change: Callable[[Any], Any],
        into: Value | None = None,
        recall: Callable[[Value], Value] = lambda word: word,
    ) -> Any:
        """Add three stages to `p` that replace the word at `address` by `change(old)`, and return `old`.

        It takes one item per clock, at any addresses. `p` must not stall. `change` is called
        with `p` at the new last stage, where `p.updated` is then its result. With `into`, that goes to
        another address than the one that was read. `recall` makes `old` from the word. It acts a stage earlier than
        `change`, whose logic has to fit in a clock together with the forwarding.
        """
        m, port = self._m, self.port()
        new = Signal(self._shape, name=f"{self._name}_new")
        m.d.comb += assign(port, en=p.valid, addr=address)
        p.step(address=address, **({} if into is None else {"into": into}))
        target = "address" if into is None else "into"

        # The four items ahead of this one write too late for its read to see, so the nearest with the `same`
        # address forwards its result. When this item needs it, that of the item one ahead is still `new`, and that
        # of the item two ahead is in the write register. The other two are taken a stage earlier, as `older`: from
        # the write register, and from `landed`, its copy of a clock before.
        ahead = [(Signal(name=f"ahead{n}_valid"), register(p.address.shape(), f"ahead{n}")) for n in range(4)]
        for (valid, place), (was_valid, was_place) in zip(ahead, [(p.valid, getattr(p, target)), *ahead], strict=False):
            m.d.sync += [valid.eq(was_valid), place.eq(was_place)]
        same = [valid & (place == p.address) for valid, place in ahead]
        same[2] = register(1, "same2")  # it steers a whole word in this stage, so it is found in the one before
        m.d.sync += same[2].eq(ahead[1][0] & (ahead[1][1] == address))
        landed = register(self._shape, f"{self._name}_landed")
        with m.If(self._writing):
            m.d.sync += landed.eq(self._word)
        p.step(old=port.data, older=Mux(same[2], self._word, landed), same=[*same[:2], same[2] | same[3]])

        old = recall(Mux(p.same[0], new, Mux(p.same[1], self._word, Mux(p.same[2], p.older, p.old))))
        p.step(old=self._shape(old) if callable(self._shape) else old)
        m.d.comb += new.eq(change(p.old))
        with m.If(p.valid):
            self.write(getattr(p, target), new)
        p.let(updated=new)
        return p.old


def queue(m: Module, valid: Value, item: ValueLike, depth: int, out: stream.Interface, name: str = "queue") -> Signal:
    """Let items that cannot stall wait for the stream `out`. The caller keeps them to `depth`, a power of two.

    Returns whether any is still in the memory.
    """
    shape = out.payload.shape()
    queue = RAM(m, name, shape, depth)
    head, tail = Signal(range(2 * depth)), Signal(range(2 * depth))
    with m.If(valid):
        queue.write(tail, item)
        m.d.sync += tail.eq(tail + 1)
    landed = Signal.like(tail)  # the tail as the memory has it, since a write takes a clock longer
    m.d.sync += landed.eq(tail)
    waiting = net(m, "waiting", head != landed)

    m.submodules[f"{name}_results"] = results = Skid(shape, steady=True)
    m.d.comb += [*assign(out, valid=results.o.valid, payload=results.o.payload), results.o.ready.eq(out.ready)]
    p = Pipeline(m, f"{name}_output", waiting, advance=results.i.ready)
    with m.If(p.moving):
        m.d.sync += head.eq(head + 1)
    p.fetch(result=(queue.port(), head))
    m.d.comb += assign(results.i, valid=p.valid, payload=p.result)
    return waiting
