"""Compiles a small part of Python into the engine's instructions.

Values are whole numbers. A routine may use arithmetic, comparisons, `min` and `max`, `if`, `while`,
`for` over a `range`, tuples in assignments and returns, and calls that never recurse. Any name that
is not local is looked up now: it must be a number, a routine, a `Slot`, a `Table` or a `Port`.
"""

import ast
import inspect
import operator
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from .instructions import Image, Op, Port, Slot, Table

_ARITHMETIC: dict[type, tuple[Op, Callable[[int, int], int]]] = {
    ast.Add: (Op.ADD, operator.add),
    ast.Sub: (Op.SUBTRACT, operator.sub),
    ast.BitAnd: (Op.AND, operator.and_),
    ast.BitOr: (Op.OR, operator.or_),
    ast.BitXor: (Op.XOR, operator.xor),
    ast.LShift: (Op.SHIFT_LEFT, operator.lshift),
    ast.RShift: (Op.SHIFT_RIGHT, operator.rshift),
    ast.Mult: (Op.MULTIPLY, operator.mul),
    ast.FloorDiv: (Op.DIVIDE, operator.floordiv),
    ast.Mod: (Op.MODULO, operator.mod),
}
# The branch if it holds, the branch if it does not, and whether the operands swap.
_COMPARISONS: dict[type, tuple[Op, Op, bool]] = {
    ast.Lt: (Op.IF_LESS, Op.IF_NOT_LESS, False),
    ast.Gt: (Op.IF_LESS, Op.IF_NOT_LESS, True),
    ast.GtE: (Op.IF_NOT_LESS, Op.IF_LESS, False),
    ast.LtE: (Op.IF_NOT_LESS, Op.IF_LESS, True),
    ast.Eq: (Op.IF_EQUAL, Op.IF_NOT_EQUAL, False),
    ast.NotEq: (Op.IF_NOT_EQUAL, Op.IF_EQUAL, False),
}

Operand = Slot | int


@dataclass(eq=False)
class _Label:
    address: int = 0  # within its routine, until linking


@cache
def _body(code: Any) -> list[ast.stmt]:
    definition: Any = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    return definition.body


def compile_program(entry: Callable[[], None]) -> Image:
    """Compile `entry`, which starts at address 0 and must never return, and all that it calls."""
    routines: dict[Any, _Routine] = {}
    main = _Routine(entry, routines)
    ordered = [main, *routines.values()]
    places: dict[Any, int] = {}
    for routine in ordered:
        places |= {slot: routine.frame_start + place for place, slot in enumerate(routine.frame)}
    slots, address = [0] * main.frame_stop, 0
    for routine in ordered:
        places |= {label: address + label.address for label in routine.labels}
        address += len(routine.code)

    def place_of(field: Any) -> int:
        if isinstance(field, Port):
            return field.number
        if field not in places:  # a constant, or a variable that routines share
            places[field] = len(slots)
            slots.append(field if isinstance(field, int) else 0)
        return places[field]

    code = [(op, place_of(a), place_of(b), place_of(c)) for routine in ordered for op, a, b, c in routine.code]
    return Image(code, slots, main.call_depth)


class _Routine:
    """One function. Its frame of slots lies above those of all that it calls, so no stack holds data."""

    def __init__(self, function: Any, routines: dict[Any, "_Routine"]) -> None:
        self._routines, self._callees = routines, list[_Routine]()
        self._outer = function.__globals__ | {"self": getattr(function, "__self__", None)}
        self.code: list[tuple[Op, Any, Any, Any]] = []
        self.labels: list[_Label] = []
        self.frame: list[Slot] = []
        self.results: list[Slot] = []
        self._locals: dict[str, Slot] = {}
        self._spare: list[Slot] = []
        self._busy: list[Slot] = []
        self._loops: list[tuple[_Label, _Label]] = []
        self.parameters = [self._local(name) for name in inspect.signature(function).parameters]
        self.start = self._place(_Label())
        self._block(body := _body(function.__code__))
        if not isinstance(body[-1], ast.Return):
            self._emit(Op.RETURN)
        self.frame_start = max((callee.frame_stop for callee in self._callees), default=0)
        self.frame_stop = self.frame_start + len(self.frame)
        self.call_depth = max((callee.call_depth + 1 for callee in self._callees), default=0)

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            held = len(self._busy)
            self._statement(statement)
            self._spare += self._busy[held:]
            del self._busy[held:]

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call() as call):
                self._call(call)
            case ast.Assign([ast.Tuple(targets)], source):
                for target, value in zip(targets, self._values(source), strict=True):
                    self._assign(target, value)
            case ast.Assign([target], source):
                self._assign(target, source)
            case ast.AugAssign(target, sign, source):
                self._assign(target, ast.BinOp(target, sign, source))
            case ast.If(test, body, otherwise):
                self._choose(test, lambda: self._block(body), (lambda: self._block(otherwise)) if otherwise else None)
            case ast.While(test, body, []):
                self._loop(body, lambda top: self._branch(test, True, top))
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [*first, stop]), body, []):
                limit, counter = self._steady(stop), self._local(name)
                self._value(first[0] if first else 0, counter)
                self._loop(body, lambda top: self._emit(Op.IF_LESS, counter, limit, top), counter)
            case ast.Continue() | ast.Break():
                self._jump(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Return(source):
                sources = source.elts if isinstance(source, ast.Tuple) else [source] if source else []
                self.results = self.results or [self._new_slot() for _ in sources]
                for result, item in zip(self.results, sources, strict=True):
                    self._value(item, result)
                self._emit(Op.RETURN)
            case _:
                raise SyntaxError(f"a microprogram cannot hold {ast.unparse(node)!r}")

    def _loop(self, body: list[ast.stmt], repeat: Callable[[_Label], None], counter: Slot | None = None) -> None:
        top, onward, test, end = (_Label() for _ in range(4))
        self._jump(test)
        self._place(top)
        self._loops.append((onward, end))
        self._block(body)
        self._loops.pop()
        self._place(onward)
        if counter:
            self._emit(Op.ADD, counter, 1, counter)
        self._place(test)
        repeat(top)
        self._place(end)

    def _choose(self, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any] | None) -> None:
        other, end = _Label(), _Label()
        self._branch(test, False, other)
        then()
        if otherwise:
            self._jump(end)
        self._place(other)
        if otherwise:
            otherwise()
        self._place(end)

    def _branch(self, test: ast.expr, wanted: bool, target: _Label) -> None:
        """Go to `target` if the truth of `test` is `wanted`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                self._branch(inner, not wanted, target)
            case ast.BoolOp(sign, [*earlier, last]):
                decisive, past = isinstance(sign, ast.Or), _Label()
                for part in earlier:
                    self._branch(part, decisive, target if decisive == wanted else past)
                self._branch(last, wanted, target)
                self._place(past)
            case ast.Compare(left, [sign], [right]):
                holds, fails, swapped = _COMPARISONS[type(sign)]
                a, b = self._value(left), self._value(right)
                self._emit(holds if wanted else fails, *((b, a) if swapped else (a, b)), target)
            case _:
                self._emit(Op.IF_NOT_EQUAL if wanted else Op.IF_EQUAL, self._value(test), 0, target)

    def _assign(self, target: ast.expr, source: ast.expr | Operand) -> None:
        if isinstance(target, ast.Name):
            self._value(source, self._local(target.id))
            return
        place, index = self._element(target)
        if isinstance(place, Slot):
            self._value(source, place)
            return
        self._value(source, self._temporary())  # leaves it as the last result
        if isinstance(place, Port):
            self._emit(Op.WRITE, index, place)
        else:
            for plane in place.planes:
                self._emit(Op.STORE, index, plane)

    def _value(self, node: ast.expr | Operand, into: Slot | None = None) -> Operand:
        """Where the value of `node` is afterwards. With `into`, the last instruction has put it there."""
        match node:
            case ast.Constant(int(number)):
                return self._value(number, into)
            case ast.UnaryOp(ast.USub(), inner):
                return self._value(ast.BinOp(ast.Constant(0), ast.Sub(), inner), into)
            case ast.Name(name) if name in self._locals:
                return self._value(self._locals[name], into)
            case ast.BinOp(left, sign, right):
                (op, folded), a, b = _ARITHMETIC[type(sign)], self._value(left), self._value(right)
                if isinstance(a, int) and isinstance(b, int):
                    return self._value(folded(a, b), into)
                # Programs write the short factor last, as in `point * self.width`.
                return self._compute(op, *((b, a) if op == Op.MULTIPLY else (a, b)), into)
            case ast.IfExp(test, then, otherwise):
                into = into or self._temporary()
                self._choose(test, lambda: self._value(then, into), lambda: self._value(otherwise, into))
                return into
            case ast.Call(ast.Name("min" | "max" as which), [left, right]):
                a, b, chosen, end = self._value(left), self._value(right), self._temporary(), _Label()
                self._value(a, chosen)
                self._emit(Op.IF_LESS if which == "min" else Op.IF_NOT_LESS, a, b, end)
                self._value(b, chosen)
                self._place(end)
                return self._value(chosen, into)
            case ast.Call():
                return self._value(self._call(node)[0], into or self._temporary())
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._fetch(*self._element(node), into)
            case Slot() | int():
                return self._compute(Op.ADD, node, 0, into) if into else node
        raise SyntaxError(f"a microprogram cannot hold {ast.unparse(node)!r}")

    def _fetch(self, place: Any, index: Operand, into: Slot | None) -> Operand:
        if isinstance(place, Port):
            return self._compute(Op.READ, index, place, into)
        if not isinstance(place, Table):
            return self._value(place if isinstance(place, Slot) else operator.index(place), into)
        *higher, lowest = reversed(place.planes)
        for plane in higher:
            self._compute(Op.LOAD if plane == higher[0] else Op.LOAD_MORE, index, plane, None)
        return self._compute(Op.LOAD_MORE if higher else Op.LOAD, index, lowest, into)

    def _values(self, node: ast.expr) -> list[Operand]:
        """The items of a tuple, copied so that they can be assigned in any order."""
        items: list[Any] = self._call(node) if isinstance(node, ast.Call) else getattr(node, "elts", [])
        return [self._steady(item) for item in items]

    def _steady(self, node: ast.expr | Operand) -> Operand:
        value = self._value(node)
        return value if isinstance(value, int) or value in self._busy else self._value(value, self._temporary())

    def _call(self, node: ast.Call) -> list[Slot]:
        function = self._look_up(node.func)
        if function not in self._routines:
            self._routines[function] = _Routine(function, self._routines)
        callee = self._routines[function]
        self._callees.append(callee)
        for parameter, value in zip(callee.parameters, [self._value(item) for item in node.args], strict=True):
            self._value(value, parameter)
        self._emit(Op.CALL, c=callee.start)
        return callee.results

    def _element(self, node: ast.expr) -> tuple[Any, Operand]:
        if isinstance(node, ast.Subscript):
            return self._look_up(node.value), self._value(node.slice)
        return self._look_up(node), 0

    def _look_up(self, node: Any) -> Any:
        return (
            getattr(self._look_up(node.value), node.attr) if isinstance(node, ast.Attribute) else self._outer[node.id]
        )

    def _compute(self, op: Op, a: Any, b: Any, into: Slot | None) -> Slot:
        into = into or self._temporary()
        self._emit(op, a, b, into)
        return into

    def _emit(self, op: Op, a: Any = 0, b: Any = 0, c: Any = 0) -> None:
        self.code.append((op, a, b, c))

    def _jump(self, target: _Label) -> None:
        self._emit(Op.JUMP, c=target)

    def _place(self, label: _Label) -> _Label:
        label.address = len(self.code)
        self.labels.append(label)
        return label

    def _local(self, name: str) -> Slot:
        if name not in self._locals:
            self._locals[name] = self._new_slot()
        return self._locals[name]

    def _temporary(self) -> Slot:
        """A slot that is free again when the current statement ends."""
        self._busy.append(self._spare.pop() if self._spare else self._new_slot())
        return self._busy[-1]

    def _new_slot(self) -> Slot:
        self.frame.append(Slot())
        return self.frame[-1]
