"""From Amaranth's values and statements to each module's wires and processes."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from amaranth.hdl import _ast as ast

from . import expressions as ex
from .expressions import Expr, bits, cat, const, mux, resized
from .hierarchy import Nets, Scope
from .statements import Assign, Case, If, Net, Process, Statement, assignments, is_among

_LONGEST_CHAIN = 2  # of `? :` among exclusive cases. More are gated and ORed, which has no priority and so is faster


class _Number(NamedTuple):
    value: Expr
    signed: bool = False

    def at(self, width: int) -> Expr:
        return resized(self.value, width, self.signed)


def _common_shape(numbers: Iterable[_Number]) -> tuple[int, bool]:
    shape = ast.Shape._unify(ast.Shape(number.value.width, number.signed) for number in numbers)
    return shape.width, shape.signed


def lower(scope: Scope, nets: Nets) -> None:
    """Fill in a module's wires and processes."""
    lowering = _Lowering(scope, nets)
    for name, statements in scope.fragment.statements.items():
        body = lowering.statements(statements)
        if name == "comb":
            scope.wires = _settled(body)
        else:
            scope.processes.append(Process(lowering.clock(name), [*body, lowering.reset(name, body)]))
    for memory in scope.memories:
        scope.processes += lowering.memory_ports(memory)


class _Lowering:
    def __init__(self, scope: Scope, nets: Nets) -> None:
        self._domains, self._nets = scope.domains, nets
        self._numbers: dict[int, _Number] = {}  # by the `id` of Amaranth's value

    def clock(self, name: str) -> Expr:
        domain = self._domains[name]
        if domain.clk_edge != "pos" or domain.async_reset:
            raise NotImplementedError("no Verilog is written for a falling edge or an asynchronous reset")
        return self._value(domain.clk)

    def reset(self, name: str, body: list[Statement]) -> Statement:
        """It comes last, and so overrides all else. Around the rest, it would be an enable of the data registers."""
        reset, registers = self._domains[name].rst, dict.fromkeys(each.net for each, _ in assignments(body))
        resets: list[Statement] = [
            Assign(net, 0, const(net.init or 0, net.width)) for net in registers if not net.source.reset_less
        ]
        return If(const(0, 1) if reset is None else self._value(reset), resets, [])

    def memory_ports(self, memory: Net) -> list[Process]:
        writes, reads = memory.source._write_ports, memory.source._read_ports
        if any(len(port._en) > 1 for port in writes) or any(p._domain == "comb" or p._transparent_for for p in reads):
            raise NotImplementedError("no Verilog is written for a write of part of a word, or for a transparent read")
        processes = []
        for port in (*writes, *reads):
            address = resized(self._value(port._addr), max(len(port._addr), 1))
            if port in writes:
                access: list[Statement] = [Assign(memory, 0, self._value(port._data), address)]
            else:
                access = self._assign(port._data, 0, ex.word(memory, address))
            processes.append(Process(self.clock(port._domain), [If(self._value(port._en), access, [])]))
        return processes

    def statements(self, statements: Sequence[Any]) -> list[Statement]:
        body: list[Statement] = []
        for each in statements:
            if isinstance(each, ast.Assign):
                body += self._assign(each.lhs, 0, self._number(each.rhs).at(len(each.lhs)))
            elif isinstance(each, ast.Switch):
                body += _switch(self._value(each.test), [(case[0], self.statements(case[1])) for case in each.cases])
            else:
                raise NotImplementedError(f"no Verilog is written for {each!r}")
        return body

    def _assign(self, target: Any, start: int, value: Expr) -> list[Statement]:
        """`value` goes to the bits of `target` from `start` up, as far as it has any."""
        stop = min(start + value.width, len(target))
        if stop <= start:
            return []
        value = resized(value, stop - start)

        def over(parts: Iterable[tuple[Any, int]], assign: Callable[[Any, int, Expr], list[Statement]]) -> list[Any]:
            body, low = [], 0
            for part, width in parts:
                first, last = max(start, low), min(stop, low + width)
                if first < last:
                    body += assign(part, first - low, bits(value, first - start, last - start))
                low += width
            return body

        match target:
            case ast.Signal():
                whole = self._nets.value(target)
                parts = whole.operands if whole.op == "cat" else [whole]
                return over(((part.detail, part.width) for part in parts), lambda *given: [Assign(*given)])
            case ast.Concat():
                return over(((part, len(part)) for part in target.parts), self._assign)
            case ast.Slice():
                return self._assign(target.value, target.start + start, value)
            case ast.Operator():  # a change of sign
                return self._assign(target.operands[0], start, value)
            case ast.Part():
                offset = self._value(target.offset)
                lows = range(0, len(target.value), target.stride)[: 2**offset.width]
                arms = [([index], self._assign(target.value, low + start, value)) for index, low in enumerate(lows)]
                return [Case(offset, arms, [])] if offset.width else arms[0][1]
        arms = [(patterns, self._assign(element, start, value)) for patterns, element in target.cases]
        return _switch(self._value(target.test), arms)

    def _value(self, value: Any) -> Expr:
        return self._number(value).value

    def _number(self, value: Any) -> _Number:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = self._lowered(value)
        return self._numbers[id(value)]

    def _lowered(self, value: Any) -> _Number:
        match value:
            case ast.Const():
                return _Number(const(value.value, len(value)), value.shape().signed)
            case ast.Signal():
                return _Number(self._nets.value(value), value.shape().signed)
            case ast.ClockSignal():
                return _Number(self.clock(value.domain))
            case ast.Slice():
                return _Number(bits(self._value(value.value), value.start, value.stop))
            case ast.Concat():
                return _Number(cat(map(self._value, value.parts)))
            case ast.Part():
                return _Number(_part(self._number(value.value), self._value(value.offset), value.width, value.stride))
            case ast.SwitchValue():
                return _choice(self._value(value.test), [(case[0], self._number(case[1])) for case in value.cases])
            case ast.Operator():
                operands = [self._number(operand) for operand in value.operands]
                return (_unary if len(operands) == 1 else _binary)(value.operator, *operands)
        raise NotImplementedError(f"no Verilog is written for {value!r}")


def _unary(op: str, *operands: _Number) -> _Number:
    (number,) = operands
    value, width = number.value, number.value.width
    match op:
        case "s" | "u":
            return _Number(value, op == "s")
        case "~":
            return _Number(ex.invert(value), number.signed)
        case "-":
            return _Number(ex.add("-", const(0, width + 1), number.at(width + 1)), True)
        case "r&":
            return _Number(ex.compare("==", value, const(-1, width)))
        case "r^":
            return _Number(ex.parity(value))
    return _Number(ex.compare("!=", value, const(0, width)))  # `bool` and `any`


def _binary(op: str, *operands: _Number) -> _Number:
    left, right = operands
    width, signed = _common_shape(operands)
    match op:
        case "&" | "|" | "^":
            return _Number(ex.bitwise(op, left.at(width), right.at(width)), signed)
        case "+" | "-":
            return _Number(ex.add(op, left.at(width + 1), right.at(width + 1)), signed or op == "-")
        case "==" | "!=":
            return _Number(ex.compare(op, left.at(width), right.at(width)))
        case "<" | "<=" | ">" | ">=":
            return _Number(ex.compare("signed " * signed + op, left.at(width), right.at(width)))
        case "*":
            # Beside a signed factor, an unsigned one needs a sign bit.
            factors = [each.at(each.value.width + (signed and not each.signed)) for each in operands]
            width = left.value.width + right.value.width
            return _Number(ex.product("signed " * signed + op, factors[0], factors[1], width), signed)
        case "<<":
            return _Number(ex.shift(op, left.at(left.value.width + 2**right.value.width - 1), right.value), left.signed)
        case ">>":
            return _Number(ex.shift(">>>" if left.signed else op, left.value, right.value), left.signed)
    raise NotImplementedError(f"no Verilog is written for the operator {op}")


def _part(number: _Number, index: Expr, width: int, stride: int) -> Expr:
    value, scale = number.at(max(number.value.width, width)), const(stride, stride.bit_length())
    offset = ex.product("*", index, scale, index.width + scale.width)
    offset = resized(offset, (((1 << index.width) - 1) * stride).bit_length())
    if width == stride and value.width == stride << index.width:
        return ex.pick(value, resized(offset, (value.width - 1).bit_length()), width)
    return resized(ex.shift(">>", value, offset), width)  # beyond the end, `+:` would give X where this gives 0


def _choice(test: Expr, cases: list[tuple[Any, _Number]]) -> _Number:
    """A `Mux`, or an element of an `Array`: as if a switch assigned it to a wire."""
    width, signed = _common_shape(number for _, number in cases)
    wire = Net(None, "", (), width, None, init=0)
    body = _switch(test, [(patterns, [Assign(wire, 0, number.at(width))]) for patterns, number in cases])
    return _Number(_settled(body).get(wire, const(0, width)), signed)


def _switch(test: Expr, cases: Sequence[tuple[Any, list[Statement]]]) -> list[Statement]:
    """The first case that matches counts. A pattern is a string of 0, 1 and -, and None matches all."""
    otherwise: list[Statement] = next((body for patterns, body in cases if patterns is None), [])
    cases = [case for case in takewhile(lambda case: case[0] is not None, cases) if case[0]]
    patterns = [pattern for patterns, _ in cases for pattern in patterns]
    exclusive = len(set(patterns)) == len(patterns) and "-" not in "".join(patterns)
    if exclusive and len(cases) > 1 and not test.is_const():
        return [Case(test, [([int(each, 2) for each in patterns], body) for patterns, body in cases], otherwise)]
    for patterns, body in reversed(cases):
        condition = ex.any_of(_matches(test, pattern) for pattern in patterns)
        # Amaranth's `Mux` tests for 0, so turn it back.
        turned = otherwise and patterns == ("0" * test.width,)
        otherwise = [If(ex.invert(condition), otherwise, body) if turned else If(condition, body, otherwise)]
    return otherwise


def _matches(test: Expr, pattern: str) -> Expr:
    fixed = [(place, int(digit)) for place, digit in enumerate(reversed(pattern)) if digit != "-"]
    tested = test if len(fixed) == test.width else cat(bits(test, place, place + 1) for place, _ in fixed)
    return ex.compare("==", tested, cat(const(digit, 1) for _, digit in fixed))


def _settled(body: list[Statement]) -> dict[Net, Expr]:
    """Each wire's value after the statements, as one expression.

    So the Verilog has no `always @*`, which stays X under SystemVerilog's rules until one of its inputs changes.
    A wire is worked out in segments, which each assignment sets whole or not at all.
    """
    edges: dict[Net, set[int]] = defaultdict(set)
    for (net, start, value, _), _ in assignments(body):
        edges[net] |= {0, start, start + value.width, net.width}
    segments = {net: list(pairwise(sorted(places))) for net, places in edges.items()}
    inits = {(net, low): const((net.init or 0) >> low, high - low) for net in edges for low, high in segments[net]}

    def run(body: list[Statement], before: ChainMap[Any, Expr]) -> dict[Any, Expr]:
        """The segments that it changes."""
        values = before.new_child()
        for statement in body:
            match statement:
                case Assign(net, start, value):
                    for low, high in segments[net]:
                        if start <= low < start + value.width:
                            values[net, low] = bits(value, low - start, high - start)
                case If(condition, then, otherwise):
                    outcomes = run(then, values), run(otherwise, values)
                    for key in outcomes[0] | outcomes[1]:
                        values[key] = mux(condition, *(outcome.get(key, values[key]) for outcome in outcomes))
                case Case(subject, arms, otherwise):
                    changes, rest = [(codes, run(arm, values)) for codes, arm in arms], run(otherwise, values)
                    for key in dict.fromkeys(key for _, changed in (*changes, (None, rest)) for key in changed):
                        choices = [(codes, changed.get(key, values[key])) for codes, changed in changes]
                        values[key] = _selected(subject, choices, rest.get(key, values[key]))
        return dict(values.maps[0])

    final = inits | run(body, ChainMap(inits))
    return {net: cat(final[net, low] for low, _ in segments[net]) for net in edges}


def _selected(subject: Expr, choices: list[tuple[list[int], Expr]], fallback: Expr) -> Expr:
    """The choice whose codes have the subject's value. No code belongs to two."""
    if sum(len(codes) for codes, _ in choices) == 2**subject.width and len(choices) <= _LONGEST_CHAIN + 1:
        fallback = choices[-1][1]
    codes_of: dict[Expr, list[int]] = defaultdict(list)
    for codes, value in choices:
        if value is not fallback:
            codes_of[value] += codes
    arms = [(is_among(subject, codes), value) for value, codes in codes_of.items()]
    if len(arms) <= _LONGEST_CHAIN and not (fallback.width == 1 and fallback.is_const(0)):
        for condition, value in reversed(arms):
            fallback = mux(condition, value, fallback)
        return fallback
    zero = const(0, fallback.width)
    chosen = ex.bitwise("|", zero, *(mux(condition, value, zero) for condition, value in arms))
    return chosen if fallback is zero else mux(ex.any_of(condition for condition, _ in arms), chosen, fallback)
