"""What the compiler needs to know of a Python function: its statements, and what its names mean."""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

from .assembly import Shared
from .places import Port, PortArray, Variable


@cache
def _parse(code: CodeType) -> ast.stmt:
    return ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]


class Source:
    """A plain function, or a bound method, with positional parameters only."""

    def __init__(self, routine: Callable) -> None:
        function = routine.__func__ if inspect.ismethod(routine) else routine
        if not inspect.isfunction(function) or inspect.isgeneratorfunction(function) or function.__name__ == "<lambda>":
            raise SyntaxError(f"a microprogram cannot call {routine!r}")
        self._name, code = function.__qualname__, function.__code__
        match definition := _parse(code):
            case ast.FunctionDef(args=ast.arguments([], parameters, None, [], [], None, [])):
                self.body, self.parameters = definition.body, [parameter.arg for parameter in parameters]
            case _:
                raise self.refusal(definition, "only plain parameters are compiled")
        self.locals = {*code.co_varnames, *code.co_cellvars}
        known = dict(inspect.getclosurevars(function).nonlocals)
        if inspect.ismethod(routine):
            own_name = self.parameters.pop(0)
            self.locals.remove(own_name)
            known[own_name] = routine.__self__
        self._outer = {**vars(builtins), **function.__globals__, **known}

    def refusal(self, node: ast.AST, reason: str = "it is not in the language") -> SyntaxError:
        return SyntaxError(f"{self._name}: cannot compile {ast.unparse(node).splitlines()[0]!r}: {reason}")

    def look_up(self, node: ast.expr) -> Any:
        """What a name that is not local means now. Places are found without being read."""
        match node:
            case ast.Name(name) if name not in self.locals and name in self._outer:
                return self._outer[name]
            case ast.Attribute(holder, name):
                owner = self.look_up(holder)
                declared = inspect.getattr_static(owner, name, None)
                if isinstance(declared, Variable):
                    return Shared(owner, name)
                if isinstance(declared, Port | PortArray):
                    return declared
                if not isinstance(owner, Shared | Port | PortArray) and hasattr(owner, name):
                    return getattr(owner, name)
        raise self.refusal(node, "it has no meaning before the program runs")

    def only_counts(self, name: str) -> bool:
        """Whether a local is read only inside `for` loops over it, and never assigned there."""

        def uses(statements: list[ast.stmt], context: type) -> set[ast.Name]:
            nodes = (node for statement in statements for node in ast.walk(statement))
            return {use for use in nodes if isinstance(use, ast.Name) and use.id == name and type(use.ctx) is context}

        nodes = [node for statement in self.body for node in ast.walk(statement)]
        loops = [node for node in nodes if isinstance(node, ast.For) and getattr(node.target, "id", None) == name]
        inside = [statement for loop in loops for statement in loop.body]
        augmented = any(isinstance(node, ast.AugAssign) and getattr(node.target, "id", None) == name for node in nodes)
        return not augmented and not uses(inside, ast.Store) and uses(self.body, ast.Load) == uses(inside, ast.Load)
