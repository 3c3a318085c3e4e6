"""Compiles a small part of Python into the engine's instructions.

Whatever it accepts means what it means in Python, down to the order of evaluation. It refuses all else
with a `SyntaxError`. Values are whole numbers. A routine may use:

- `+ - * // % << >> & | ^ ~`, single comparisons, `not`, `a if b else c`, `abs`, and `min` and `max` of two;
- `and` and `or`, in conditions;
- `if`, `while`, `for` over a `range` with a constant step, `break`, `continue` and `pass`;
- flat tuples, in assignments and returns;
- calls with positional arguments, that never recurse.

A name that is not local is looked up now. It must be a number, a routine, or one of `places`.
"""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from .assembly import Assembly, Label, Local, Operand, Shared, Slot, link
from .instructions import ARITHMETIC, Microcode, Op, check_operands, check_word
from .places import Array, Machine, Port, PortArray
from .source import Source

_OPERATORS: dict[type, Op] = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUBTRACT,
    ast.BitAnd: Op.AND,
    ast.BitOr: Op.OR,
    ast.BitXor: Op.XOR,
    ast.LShift: Op.SHIFT_LEFT,
    ast.RShift: Op.SHIFT_RIGHT,
    ast.Mult: Op.MULTIPLY,
    ast.FloorDiv: Op.DIVIDE,
    ast.Mod: Op.MODULO,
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

Expression = ast.expr | Operand  # the latter is already evaluated


def compile_program(entry: Callable[[], None], machine: Machine) -> Microcode:
    """Compile `entry`, which the engine starts after a reset, and all that it calls."""
    if machine.variables or machine.ram:
        raise SyntaxError("the engine starts with no value in any variable or array, but this program has some")
    routines: dict[Callable, Assembly] = {}
    main = _Compiler([entry], routines, machine.word_bits).compile()
    if main.parameters or any(main.code[offset][0] == Op.RETURN for offset in main.reachable()):
        raise SyntaxError("a microprogram's entry takes no argument, and never returns")
    return link(routines, machine)


class _Compiler:
    """Of one routine: the last of `callers`. It adds that to `routines`, after all that it calls."""

    def __init__(self, callers: list[Callable], routines: dict[Callable, Assembly], word_bits: int) -> None:
        self._callers, self._routines, self._word_bits = callers, routines, word_bits
        self._source, self._out = Source(callers[-1]), Assembly()
        self._locals: dict[str, Local] = {}
        self._busy: list[Local] = []  # temporaries, which become spare when their statement ends
        self._spare: list[Local] = []
        self._exits: list[tuple[Label, Label]] = []  # of each loop that is open: for `continue`, and for `break`
        self._returns = False  # whether a `return` has settled the number of results
        self._last_result: Slot | None = None  # the slot whose value the ALU still holds

    def compile(self) -> Assembly:
        self._out.parameters = [self._local(name) for name in self._source.parameters]
        self._block(self._source.body)
        if len(self._out.code) in self._out.reachable():
            self._return(ast.Return(None), [])
        self._routines[self._callers[-1]] = self._out
        return self._out

    # Statements

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            held = len(self._busy)
            self._statement(statement)
            self._spare += self._busy[held:]
            del self._busy[held:]

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant(str())) | ast.Pass():
                pass
            case ast.Expr(ast.Call() as call):
                self._call(call)
            case ast.Assign([ast.Tuple([_, _, *_] as targets)], source):
                values = self._tuple(source)
                if len(values) != len(targets):
                    raise self._source.refusal(node, f"there are {len(values)} values")
                for target, value in zip(targets, values, strict=True):
                    self._assign(target, value)
            case ast.Assign([target], source):
                self._assign(target, source)
            case ast.AugAssign(ast.Subscript(_, index) as target, sign, source):
                place, element = self._place_of(target), self._before(self._value(index), [source])
                old = self._fetch(place, element, None)
                self._store(place, element, self._arithmetic(node, sign, old, source, None))
            case ast.AugAssign(target, sign, source):
                self._assign(target, ast.BinOp(target, sign, source))
            case ast.If(test, body, otherwise):
                self._choose(test, lambda: self._block(body), (lambda: self._block(otherwise)) if otherwise else None)
            case ast.While(test, body, []):
                self._loop(lambda: self._block(body), lambda: None, lambda top: self._branch(test, True, top))
            case ast.For(ast.Name(name), ast.Call(function, [_, *_] as limits, []), body, []) if (
                self._source.look_up(function) is range and len(limits) <= 3
            ):
                self._count(node, name, limits, body)
            case ast.Continue() | ast.Break():
                self._emit(Op.JUMP, c=self._exits[-1][isinstance(node, ast.Break)])
            case ast.Return(ast.Tuple([_, _, *_] as items)):
                self._return(node, items)
            case ast.Return(source):
                self._return(node, [source] if source else [])
            case _:
                raise self._source.refusal(node)

    def _return(self, node: ast.Return, items: list[ast.expr]) -> None:
        if not self._returns:
            self._returns, self._out.results = True, [self._out.new_slot() for _ in items]
        if len(items) != len(self._out.results):
            raise self._source.refusal(node, "every way out of a routine must give as many values")
        for result, item in zip(self._out.results, items, strict=True):
            self._value(item, result)
        self._emit(Op.RETURN)

    def _assign(self, target: ast.expr, source: Expression) -> None:
        place = self._place_of(target)
        if isinstance(place, Slot):
            self._value(source, place)
        else:
            value, element = self._operands([source, target.slice if isinstance(target, ast.Subscript) else 0])
            self._store(place, element, value)

    # Control

    def _count(self, node: ast.For, name: str, limits: list[ast.expr], body: list[ast.stmt]) -> None:
        values = self._operands(limits)
        start, stop, step = (0, *values, 1) if len(values) == 1 else (*values, 1)[:3]
        if not isinstance(step, int) or not step:
            raise self._source.refusal(node, "the step must be a constant other than 0")
        # Python's variable is a copy of a hidden count. Where no one can tell, the variable counts by itself.
        variable, limit = self._local(name), self._copy(stop)
        counter = variable if self._source.only_counts(name) else self._temporary()
        self._value(start, counter)

        def trip() -> None:
            if counter is not variable:
                self._value(counter, variable)
            self._block(body)

        self._loop(
            trip,
            lambda: self._compute(Op.ADD, counter, step, counter),
            lambda top: self._emit(Op.IF_LESS, *((counter, limit) if step > 0 else (limit, counter)), top),
            len(range(start, stop, step)) if isinstance(start, int) and isinstance(stop, int) else None,
        )

    def _loop(
        self, body: Callable[[], Any], advance: Callable[[], Any], repeat: Callable[[Label], None], trips: Any = None
    ) -> None:
        top, onward, test, end = (Label() for _ in range(4))
        self._out.loops.append((top, test, end, trips))
        self._emit(Op.JUMP, c=test)
        self._mark(top)
        self._exits.append((onward, end))
        body()
        self._exits.pop()
        self._mark(onward)
        advance()
        self._mark(test)
        repeat(top)
        self._mark(end)

    def _choose(self, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any] | None) -> None:
        """A branch that a constant rules out is not compiled, so a core carries no code for what it lacks."""
        match test:
            case ast.BoolOp(ast.And(), [first, *_]) if self._constant(first) == 0:
                known = 0
            case _:
                known = self._constant(test)
        if known is not None:
            if taken := then if known else otherwise:
                taken()
            return
        other, end = Label(), Label()
        self._branch(test, False, other)
        then()
        if otherwise:
            self._emit(Op.JUMP, c=end)
        self._mark(other)
        if otherwise:
            otherwise()
        self._mark(end)

    def _branch(self, test: ast.expr, wanted: bool, target: Label) -> None:
        """Go to `target` if the truth of `test` is `wanted`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                self._branch(inner, not wanted, target)
            case ast.BoolOp(sign, [*earlier, last]):
                decisive, past = isinstance(sign, ast.Or), Label()
                for part in earlier:
                    self._branch(part, decisive, target if decisive == wanted else past)
                self._branch(last, wanted, target)
                self._mark(past)
            case ast.Compare(left, [sign], [right]) if type(sign) in _COMPARISONS:
                holds, fails, swapped = _COMPARISONS[type(sign)]
                a, b = self._operands([left, right])
                self._emit(holds if wanted else fails, *((b, a) if swapped else (a, b)), target)
            case ast.Compare():
                raise self._source.refusal(test)
            case _:
                value = self._value(test)
                if not isinstance(value, int):
                    self._emit(Op.IF_NOT_EQUAL if wanted else Op.IF_EQUAL, value, 0, target)
                elif bool(value) == wanted:
                    self._emit(Op.JUMP, c=target)

    def _call(self, node: ast.Call) -> list[Local]:
        """The slots of the results, which the next call may overwrite."""
        function = self._source.look_up(node.func)
        if function in self._callers:
            raise self._source.refusal(node, "a routine cannot recurse")
        if function not in self._routines:
            _Compiler([*self._callers, function], self._routines, self._word_bits).compile()
        callee = self._routines[function]
        if node.keywords or len(node.args) != len(callee.parameters):
            raise self._source.refusal(node, f"it takes {len(callee.parameters)} positional arguments")
        self._out.callees.append(callee)
        for parameter, value in zip(callee.parameters, self._operands(node.args), strict=True):
            self._value(value, parameter)
        self._emit(Op.CALL, c=callee.start)
        return callee.results

    # Expressions

    def _value(self, node: Expression, into: Slot | None = None) -> Operand:
        """Where the value of `node` is afterwards: in `into`, if that is given."""
        if not isinstance(node, ast.expr):
            return self._compute(Op.ADD, node, 0, into) if into else node
        if (constant := self._constant(node)) is not None:
            return self._value(constant, into)
        match node:
            case ast.Name() | ast.Attribute():
                return self._fetch(self._place_of(node), 0, into)
            case ast.Subscript(_, index):
                return self._fetch(self._place_of(node), self._value(index), into)
            case ast.BinOp(left, sign, right):
                return self._arithmetic(node, sign, left, right, into)
            case ast.UnaryOp(ast.USub(), inner):
                return self._arithmetic(node, ast.Sub(), 0, inner, into)
            case ast.UnaryOp(ast.Invert(), inner):
                return self._arithmetic(node, ast.BitXor(), -1, inner, into)
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return self._value(ast.IfExp(node, ast.Constant(1), ast.Constant(0)), into)
            case ast.IfExp(test, then, otherwise):
                chosen = into or self._temporary()
                self._choose(test, lambda: self._value(then, chosen), lambda: self._value(otherwise, chosen))
                return chosen
            case ast.Call():
                return self._result_of(node, into)
        raise self._source.refusal(node)

    def _result_of(self, node: ast.Call, into: Slot | None) -> Operand:
        function = self._source.look_up(node.func)
        if function is abs and len(node.args) == 1 and not node.keywords:
            chosen, end = self._copy_to_slot(self._value(node.args[0])), Label()
            self._emit(Op.IF_NOT_LESS, chosen, 0, end)
            self._compute(Op.SUBTRACT, 0, chosen, chosen)
        elif function in (min, max) and len(node.args) == 2 and not node.keywords:
            a, b = self._operands(node.args)
            chosen, end = self._copy_to_slot(a), Label()
            self._emit(Op.IF_LESS if function is min else Op.IF_NOT_LESS, chosen, b, end)
            self._value(b, chosen)
        else:
            results = self._call(node)
            if len(results) != 1:
                raise self._source.refusal(node, f"it gives {len(results)} values, not one")
            return self._value(results[0], into or self._temporary())
        self._mark(end)
        return self._value(chosen, into)

    def _arithmetic(
        self, node: ast.AST, sign: ast.operator, left: Expression, right: Expression, into: Slot | None
    ) -> Operand:
        if type(sign) not in _OPERATORS:
            raise self._source.refusal(node)
        op, (a, b) = _OPERATORS[type(sign)], self._operands([left, right])
        try:
            if isinstance(a, int) and isinstance(b, int):
                return self._value(ARITHMETIC[op](a, b), into)
            # 1 is a good operand of anything, so it stands in for the one that is not known yet.
            check_operands(op, a if isinstance(a, int) else 1, b if isinstance(b, int) else 1, self._word_bits)
        except (ArithmeticError, ValueError) as error:
            raise self._source.refusal(node, str(error)) from None
        # A product takes a clock for each bit of `a`, and programs write the short factor last.
        return self._compute(op, *((b, a) if op == Op.MULTIPLY else (a, b)), into)

    def _operands(self, nodes: Sequence[Expression]) -> list[Operand]:
        return [self._before(self._value(node), nodes[place + 1 :]) for place, node in enumerate(nodes)]

    def _before(self, value: Operand, later: Sequence[Expression]) -> Operand:
        """`value`, kept safe from a call in `later` that might assign to it."""
        parts = (part for node in later if isinstance(node, ast.expr) for part in ast.walk(node))
        in_danger = isinstance(value, Shared) and any(isinstance(part, ast.Call) for part in parts)
        return self._copy(value) if in_danger else value

    def _tuple(self, node: ast.expr) -> list[Operand]:
        """The items, copied so that they can be assigned in any order."""
        match node:
            case ast.Call():
                return [self._copy(result) for result in self._call(node)]
            case ast.Tuple(items):
                return [self._copy(self._value(item)) for item in items]
        raise self._source.refusal(node, "it is no tuple")

    def _constant(self, node: ast.expr) -> int | None:
        """The value of a literal, or of a name for a number."""
        value = None
        if isinstance(node, ast.Constant):
            value = node.value
        elif isinstance(node, ast.Attribute) or (isinstance(node, ast.Name) and node.id not in self._source.locals):
            value = self._source.look_up(node)
        return int(value) if isinstance(value, int) else None

    # Places

    def _place_of(self, node: ast.expr) -> Slot | Array | Port | PortArray:
        match node:
            case ast.Name(name) if name in self._source.locals:
                return self._local(name)
            case ast.Attribute() if isinstance(place := self._source.look_up(node), Shared | Port):
                return place
            case ast.Subscript(holder) if isinstance(place := self._source.look_up(holder), Array | PortArray):
                return place
        raise self._source.refusal(node, "it is no variable, port or element of an array")

    def _fetch(self, place: Slot | Array | Port | PortArray, element: Operand, into: Slot | None) -> Operand:
        if isinstance(place, Slot):
            return self._value(place, into)
        if not isinstance(place, Array):
            return self._compute(Op.READ, element, place.name, into)
        *higher, lowest = reversed(place.planes)
        for plane in higher:
            self._compute(Op.LOAD if plane == higher[0] else Op.LOAD_MORE, element, plane, None)
        return self._compute(Op.LOAD_MORE if higher else Op.LOAD, element, lowest, into)

    def _store(self, place: Any, element: Operand, value: Operand) -> None:
        if value != self._last_result:  # which is all that a store can write
            self._value(value, self._temporary())
        if isinstance(place, Array):
            for plane in place.planes:
                self._emit(Op.STORE, element, plane)
        else:
            self._emit(Op.WRITE, element, place.name)

    def _local(self, name: str) -> Local:
        if name not in self._locals:
            self._locals[name] = self._out.new_slot()
        return self._locals[name]

    def _temporary(self) -> Local:
        self._busy.append(self._spare.pop() if self._spare else self._out.new_slot())
        return self._busy[-1]

    def _copy(self, value: Operand) -> Operand:
        """`value`, where nothing else can change it."""
        return value if isinstance(value, int) else self._copy_to_slot(value)

    def _copy_to_slot(self, value: Operand) -> Local:
        if isinstance(value, Local) and value in self._busy:
            return value
        copy = self._temporary()
        self._value(value, copy)
        return copy

    # Code

    def _compute(self, op: Op, a: Operand, b: Operand | str, into: Slot | None) -> Slot:
        into = into or self._temporary()
        self._emit(op, a, b, into)
        self._last_result = into
        return into

    def _emit(self, op: Op, a: Operand = 0, b: Operand | str = 0, c: Operand | Label = 0) -> None:
        for constant in (a, b):
            if isinstance(constant, int):
                try:
                    check_word(constant, self._word_bits)
                except OverflowError as error:
                    raise self._source.refusal(ast.Constant(constant), str(error)) from None
        self._out.code.append((op, a, b, c))
        self._last_result = None

    def _mark(self, label: Label) -> None:
        label.offset = len(self._out.code)
        self._out.labels.append(label)
        self._last_result = None
