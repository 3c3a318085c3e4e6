"""The base of every component, and the handshake by which one state machine hands work to another."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any, Protocol

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out


class Block(wiring.Component):
    """A component whose ports' widths depend on its parameters.

    The class body gives each port its type and says what it is for. `__init__` gives its direction and width.
    """


class Fields(Protocol):
    """An interface whose members are named by the function that makes its signature."""

    def __getattr__(self, name: str) -> Any: ...


class Job(Fields, Protocol):
    """The ports of `job`."""

    go: Signal
    done: Signal


class Notice(Fields, Protocol):
    """The ports of `notice`."""

    valid: Signal


def register(shape: ShapeLike, name: str) -> Any:
    """A data register. It is always written before it is used, so reset passes it by."""
    return Signal(shape, name=name, reset_less=True)


def net(m: Module, name: str, value: ValueLike) -> Any:
    """A name for an expression. Amaranth builds an unnamed one afresh at every use."""
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def element(array: data.View, index: Value) -> Value:
    """`array[index]`, by a multiplexer. The view would multiply `index` by the elements' width, in a slow DSP block."""
    return Value.cast(Array(array)[index])


def job(**arguments: ShapeLike) -> wiring.Signature:
    """The caller holds `go` and the arguments until the worker pulses `done`."""
    return wiring.Signature({"go": Out(1), "done": In(1)} | {name: Out(shape) for name, shape in arguments.items()})


def notice(**fields: ShapeLike) -> wiring.Signature:
    """Fields that count for the one clock in which `valid` is high. The receiver cannot stall them."""
    return wiring.Signature({"valid": Out(1)} | {name: Out(shape) for name, shape in fields.items()})


def assign(target: object, **values: ValueLike) -> list[Any]:
    """Assignments to the named members of an interface or fields of a struct."""
    return [getattr(target, name).eq(value) for name, value in values.items()]


@contextmanager
def call(m: Module, state: str, worker: Job, **arguments: ValueLike) -> Iterator[None]:
    """A state that runs a job. The body is what happens when it is done."""
    with m.State(state):
        m.d.comb += assign(worker, go=1, **arguments)
        with m.If(worker.done):
            yield


def finish(m: Module, own_job: Job) -> None:
    """The state "Done", which reports a job as done and returns to "Idle"."""
    with m.State("Done"):
        m.d.comb += own_job.done.eq(1)
        m.next = "Idle"


@contextmanager
def after(m: Module, state: str, clocks: int) -> Iterator[None]:
    """A state whose body runs `clocks` clocks after it is entered."""
    names = [state, *(f"{state}+{clock + 1}" for clock in range(clocks))]
    for name, following in pairwise(names):
        with m.State(name):
            m.next = following
    with m.State(names[-1]):
        yield


def select(selects: Sequence[ValueLike], values: Sequence[ValueLike]) -> Value:
    """The value whose select is high, given that at most one is; or else 0."""
    return reduce(or_, (Mux(chosen, value, 0) for chosen, value in zip(selects, values, strict=True)))


def lowest(bits: Value) -> Value:
    """Only the lowest bit that is high, from gates: a negation would take a carry chain."""
    return Cat(bit & ~bits[:place].any() for place, bit in enumerate(bits))


def relay_job(m: Module, worker: Job, caller: Job) -> None:
    """Join a caller to a worker that may be far away, with a register in each direction."""
    for name, member in caller.signature.members.items():
        if name != "go":
            target, source = (worker, caller) if member.flow == Out else (caller, worker)
            m.d.sync += getattr(target, name).eq(getattr(source, name))
    m.d.sync += worker.go.eq(caller.go & ~worker.done & ~caller.done)


def share_job(m: Module, worker: Job, *callers: Job) -> None:
    """Let callers that never overlap use one worker. A register stage keeps them off its paths."""
    going = [caller.go for caller in callers]
    m.d.sync += worker.go.eq(Cat(going).any() & ~worker.done)
    members = worker.signature.members
    results = [name for name, member in members.items() if member.flow == members["done"].flow]
    arguments = [name for name in members if name not in ("go", *results)]
    for caller in callers:
        m.d.comb += assign(caller, **{name: getattr(worker, name) for name in results})
        with m.If(caller.go):
            m.d.sync += assign(worker, **{name: getattr(caller, name) for name in arguments})
