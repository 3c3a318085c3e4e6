"""A design's modules, and the nets into which its signals are cut."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.hdl import Format, Fragment, MemoryInstance
from amaranth.hdl._ast import Operator, Slice
from amaranth.hdl._ir import RequirePosedge
from amaranth.hdl._xfrm import LHSMaskCollector, TransformedElaboratable

from .expressions import Expr, cat, const, read
from .signal_names import recovered_names
from .statements import Net, Process


@dataclass(eq=False)
class Scope:
    """One instance of a module. Its logic and ports are filled in by later steps."""

    path: tuple[str, ...]  # the instances' names, from the top down
    fragment: Any
    parent: Scope | None
    domains: dict[str, Any]
    children: list[Scope] = field(default_factory=list)
    memories: list[Net] = field(default_factory=list)
    wires: dict[Net, Expr] = field(default_factory=dict)  # with their values
    processes: list[Process] = field(default_factory=list)
    inputs: dict[Net, Expr] = field(default_factory=dict)  # with what the parent connects to each
    outputs: dict[Net, None] = field(default_factory=dict)  # an ordered set

    @classmethod
    def of(cls, fragment: Any, path: tuple[str, ...] = (), parent: Scope | None = None) -> Scope:
        if type(fragment) is not Fragment:
            raise NotImplementedError(f"no Verilog is written for {fragment!r}")
        scope = cls(path, fragment, parent, (parent.domains if parent else {}) | dict(fragment.domains))
        for child, name, _ in fragment.subfragments:
            if isinstance(child, MemoryInstance):
                width = Shape.cast(child._data.shape).width
                scope.memories.append(Net(child, name or "memory", (), width, scope, clocked=True))
            elif not isinstance(child, RequirePosedge):
                scope.children.append(cls.of(child, (*path, name or "part"), scope))
        return scope

    def walk(self) -> Iterator[Scope]:
        """This one and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    def lineage(self) -> list[Scope]:
        """This one and all above it."""
        return [self, *(self.parent.lineage() if self.parent else [])]

    @property
    def origin(self) -> Any:
        """The object that was elaborated to give it; None for a bare `Module`."""
        origins = (each for each in self.fragment.origins if not isinstance(each, Module | TransformedElaboratable))
        return next(origins, None)


type _Driver = tuple[Scope | None, str]  # a module, and its domain or one of the next two

_COMB, _READ_PORT = "comb", "a read port"


class Nets:
    """Cuts a signal into a net for each field of a struct, and further wherever its driver changes.

    Fields then have names in the text, and those that nothing reads can be dropped. A memory's word stays whole, as
    synthesis tools expect.
    """

    def __init__(self, top: Scope, inputs: Sequence[Signal]) -> None:
        # Signals overload `==`, so these are keyed by `id`.
        self._drivers: dict[int, list[tuple[_Driver, int]]] = defaultdict(list)  # each with a mask of its bits
        self._values: dict[int, Expr] = {}
        self._names: dict[int, str] = {}
        for signal in inputs:
            self._drivers[id(signal)].append(((None, _COMB), -1))
        for scope in top.walk():
            driven = []
            for domain, statements in scope.fragment.statements.items():
                assigned = LHSMaskCollector()
                assigned.visit_stmt(statements)
                for signal, mask in assigned.masks():
                    self._drivers[id(signal)].append(((scope, domain), mask))
                    driven.append(signal)
            self._names |= recovered_names(driven)
            for port in (port for memory in scope.memories for port in memory.source._read_ports):
                self._drivers[id(port._data)].append(((scope, _READ_PORT), -1))

    def value(self, signal: Signal) -> Expr:
        """Its nets, end to end. Bits that nothing drives are constants."""
        if id(signal) not in self._values:
            self._values[id(signal)] = cat(self._cut(signal, signal._format, (), range(len(signal))))
        return self._values[id(signal)]

    def _cut(self, signal: Signal, layout: Any, fields: tuple[str, ...], span: range) -> Iterator[Expr]:
        mask = (1 << span.stop) - (1 << span.start)
        drivers = {driver: driven & mask for driver, driven in self._drivers[id(signal)] if driven & mask}
        if not drivers:
            yield const(signal.init >> span.start, len(span))
        elif parts := _parts(layout, list(drivers)):
            for name, (part, inside) in parts.items():
                yield from self._cut(signal, part, (*fields, name), inside)
        elif len(drivers) == 1:
            name = self._names.get(id(signal)) if signal.name.startswith("$") else None
            yield _net(signal, name or signal.name, fields, span, *drivers)
        else:
            runs = groupby(span, lambda bit: [driver for driver, driven in drivers.items() if driven >> bit & 1])
            for owners, run in ((owners, list(run)) for owners, run in runs):
                if len(owners) > 1:
                    raise ValueError(f"bit {run[0]} of {signal!r} has more than one driver")
                yield from self._cut(signal, None, (*fields, f"from{run[0]}"), range(run[0], run[-1] + 1))


def _parts(layout: Any, drivers: list[_Driver]) -> dict[str, tuple[Any, range]]:
    """A struct's fields, or the elements of an array with several drivers; each with its own layout and bits."""
    if isinstance(layout, Format.Struct) and drivers[0][1] != _READ_PORT:
        named = layout._fields
    elif isinstance(layout, Format.Array) and len(drivers) > 1:
        named = dict(enumerate(layout._fields))
    else:
        return {}
    parts = {str(name): (part, _span(part)) for name, part in named.items()}
    tiled = [bit for _, span in parts.values() for bit in span] == list(_span(layout))  # a union's are not
    return parts if tiled else {}


def _span(layout: Any) -> range:
    """The bits of its signal that a format shows."""
    value = layout._chunks[0][0] if isinstance(layout, Format) else layout._value
    start, width = 0, len(value)
    while isinstance(value, Slice | Operator):
        start, value = (start + value.start, value.value) if isinstance(value, Slice) else (start, value.operands[0])
    return range(start, start + width)


def _net(signal: Signal, name: str, fields: tuple[str, ...], span: range, driver: _Driver) -> Expr:
    scope, domain = driver
    init = None if domain == _READ_PORT else const(signal.init >> span.start, len(span)).detail
    net = Net(signal, name, fields, len(span), scope, domain != _COMB, init)
    if signal.decoder and not fields:
        with suppress(KeyError):  # a state machine's decoder gives "Idle/0" and so on, for as many as it has
            for code in count():
                net.states[code] = signal.decoder(code).rpartition("/")[0]
    return read(net)
