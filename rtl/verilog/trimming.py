"""Drops what a reader need not see, and finds each module's ports."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from .expressions import Expr, in_order, needs, read, remade, resized
from .hierarchy import Scope
from .names import signals_of_parts
from .statements import Net, Process, assignments, rewritten

_WIRING = ("read", "const", "bits", "cat")


def trim(top: Scope, inputs: Sequence[Net], outputs: Sequence[Net]) -> None:
    """Keep only the logic behind the design's `outputs`, and give each module the ports that it then needs."""
    scopes = list(top.walk())
    resolvers = {scope: _resolver(scope) for scope in scopes}
    for scope, resolved in resolvers.items():
        _change(scope, resolved)

    sources: dict[Net, list[Expr]] = defaultdict(list)
    for scope in scopes:
        for net, reads in _reads(scope):
            sources[net] += reads
    reached = in_order(map(read, outputs), lambda node: sources[node.detail] if node.op == "read" else node.operands)
    live = {node.detail for node in reached if node.op == "read"}
    for scope in scopes:
        _change(scope, keep=live.__contains__)

    top.inputs, top.outputs = {net: read(net) for net in inputs}, dict.fromkeys(outputs)
    for scope in scopes:
        _route(scope)
    for scope in scopes:
        scope.children = [child for child in scope.children if child.outputs]
        for child in scope.children:
            child.inputs = {net: resolvers[scope](value) for net, value in child.inputs.items()}
        named = {node.detail for node in in_order(roots(scope)) if node.op == "read"}
        scope.wires = {net: value for net, value in scope.wires.items() if net in named or net in scope.outputs}
        _change(scope, _narrower(scope))


def roots(scope: Scope) -> list[Expr]:
    """The expressions of a module's text."""
    own = [value for _, reads in _reads(scope) for value in reads]
    return own + [value for child in scope.children for value in child.inputs.values()]


def _reads(scope: Scope) -> Iterator[tuple[Net, list[Expr]]]:
    """The nets that a module drives, each with what it reads for them."""
    for net, value in scope.wires.items():
        yield net, [value]
    for clock, body in scope.processes:
        for assignment, guards in assignments(body):
            yield assignment.net, [clock, *guards, assignment.value]


def _change(
    scope: Scope, change: Callable[[Expr], Expr] = lambda value: value, keep: Callable[[Net], bool] = lambda net: True
) -> None:
    scope.wires = {net: change(value) for net, value in scope.wires.items() if keep(net)}
    scope.memories = [net for net in scope.memories if keep(net)]
    bodies = [(clock, rewritten(body, change, keep)) for clock, body in scope.processes]
    scope.processes = [Process(change(clock), body) for clock, body in bodies if body]


def _resolver(scope: Scope) -> Callable[[Expr], Expr]:
    """Replaces the module's aliases by their values.

    An alias is a wire that equals a net or a constant, or has no name, or only takes some bits to a part's port.
    """
    wires, of_parts, open_wires = scope.wires, signals_of_parts(scope), set()

    @cache
    def resolved(node: Expr) -> Expr:
        net = node.detail
        if node.op != "read":
            return remade(node, [resolved(operand) for operand in node.operands])
        if net not in wires or net in open_wires:  # some bits of a wire may feed others
            return node
        open_wires.add(net)
        value = resolved(wires[net])
        open_wires.remove(net)
        is_wiring = id(net.source) in of_parts and all(each.op in _WIRING for each in in_order([value]))
        is_alias = value.op in ("read", "const") or not net.name or is_wiring
        return value if is_alias and node not in in_order([value]) else node

    return resolved


def _route(reader: Scope) -> None:
    """Add the ports that bring a module the nets of others."""
    lineage = reader.lineage()
    for node in in_order(value for _, reads in _reads(reader) for value in reads):
        if node.op == "read" and (net := node.detail).driver is not reader:
            source = net.driver.lineage() if net.driver else lineage[-1:]
            for scope in lineage:
                if scope not in source:
                    scope.inputs[net] = node
            for scope in source:
                if scope not in lineage:
                    scope.outputs[net] = None


def _narrower(scope: Scope) -> Callable[[Expr], Expr]:
    """Cuts each of a module's operations down to the bits that its widest use needs: `x + 1` loses its carry.

    It is not cut for each use alone, or synthesis would build it once for each.
    """
    needed: dict[Expr, int] = defaultdict(int, {root: root.width for root in roots(scope)})
    order = in_order(list(needed))
    for node in reversed(order):
        for operand, width in zip(node.operands, needs(node, needed[node]), strict=True):
            needed[operand] = max(needed[operand], width if needed[node] else 0)
    narrowed: dict[Expr, Expr] = {}
    for node in order:
        if width := needed[node]:
            parts = zip(node.operands, needs(node, width), strict=True)
            narrowed[node] = remade(node, [resized(narrowed[part], low) for part, low in parts if low], width)
    return narrowed.__getitem__
