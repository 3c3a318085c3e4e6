"""A design as one flat module of Yosys's cells, in RTLIL. It starts from the nets and statements that the Verilog has.

Amaranth's own RTLIL takes several times as long to write, and Yosys longer still to flatten and tidy.

*Wiring* is an expression that needs no cell: constants, and bits of ports, registers and cells' outputs. A *group* is
some registers and memories of one module, which tend to be idle together. Their names say which, for schedule.py.
"""

import re
from collections import Counter
from collections.abc import Mapping
from functools import reduce

from ...rtl.verilog import expressions as ex
from ...rtl.verilog.expressions import Expr
from ...rtl.verilog.hierarchy import Scope
from ...rtl.verilog.statements import Net
from .updates import Segment, Update, updates_of

_BIT_BY_BIT = ("~", "&", "|", "^", "mux")  # a slice of the result needs only that slice of the operands
_CELLS = {"~": "not", "&": "and", "|": "or", "^": "xor", "parity": "reduce_xor", "+": "add", "-": "sub", "*": "mul"}
_CELLS |= {"<<": "shl", ">>": "shr", ">>>": "sshr", "pick": "shr"}
_CELLS |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_CLOCKED = {"CLK_ENABLE": 1, "CLK_POLARITY": 1}
_GROUP_SIZE = 32  # registers. Smaller groups sleep more, but share more logic
_LOW, _HIGH = ex.const(0, 1), ex.const(1, 1)

type _Parameters = Mapping[str, int | str]


def flat_rtlil(top: Scope) -> str:
    """The module is `top`. Each cell drives a wire of its own, or CXXRTL would see loops that are not there."""
    return _Module(top).text()


def group_of(name: str) -> int:
    """The group of the register or memory that has this name in C++."""
    found = re.search(r"g(\d+)n\d+$", name)
    return int(found[1]) if found else 0


class _Module:
    def __init__(self, top: Scope) -> None:
        self._top, self._scopes = top, list(top.walk())
        self._wires = {net: value for scope in self._scopes for net, value in scope.wires.items()}
        # A module has no wire for an alias that it only hands to a part.
        handed_down = (each for scope in self._scopes for each in scope.inputs.items())
        self._wires |= {net: value for net, value in handed_down if value is not ex.read(net)}
        self._names: dict[Net, str] = {net: f"\\{net.name}" for net in top.inputs}
        self._members = Counter[Scope]()  # the registers and memories that have been named
        self._groups: dict[tuple[Scope, int], int] = {}
        self._declarations: list[str] = []
        self._cells: list[str] = []
        self._slices: dict[tuple[Expr, int, int], Expr] = {}
        self._begun: set[tuple[Expr, int, int]] = set()

    def text(self) -> str:
        top = self._top
        for number, net in enumerate((*top.inputs, *top.outputs), 1):
            direction = "input" if net in top.inputs else "output"
            self._declarations.append(f"wire width {net.width} {direction} {number} \\{net.name}")
        for memory in (memory for scope in self._scopes for memory in scope.memories):
            self._memory(memory)
        processes = (process for scope in self._scopes for process in scope.processes)
        # Every register is known before any is read.
        updates = [(clock, self._target(*each)) for clock, body in processes for each in updates_of(body).items()]
        for clock, (target, update) in updates:
            self._clocked(clock, target, update)
        connections = [f"connect \\{net.name} {self._spelt(ex.read(net))}" for net in top.outputs]
        body = [*self._declarations, *self._cells, *connections]
        return "\n".join(["attribute \\top 1", "module \\top", *body, "end\n"])

    def _target(self, segment: Segment, update: Update) -> tuple[Net, Update]:
        """Each segment of a register gets a wire of its own, and the register becomes their concatenation."""
        net, start = segment
        if update.address:
            return net, update
        initial, stop = ex.const(net.init or 0, net.width), start + update.value.width
        own = Net(None, "", (), update.value.width, net.driver, init=ex.bits(initial, start, stop).detail)
        so_far = self._wires.get(net, initial)
        self._name(own)  # now, so that neighbours in the source share a group
        self._wires[net] = ex.cat([ex.bits(so_far, 0, start), ex.read(own), ex.bits(so_far, stop, net.width)])
        return own, update

    def _wiring(self, node: Expr, start: int = 0, stop: int | None = None) -> Expr:
        """These bits of an expression. The cells behind them are added if they are new."""
        key = (node, start, node.width if stop is None else stop)
        if key not in self._slices:
            if key in self._begun:
                wires = sorted({each.detail.name for each, *_ in self._begun if each.op == "read"})
                raise ValueError(f"the logic has a loop, at or before {', '.join(wires)}")
            self._begun.add(key)
            self._slices[key] = self._slice(*key)
            self._begun.remove(key)
        return self._slices[key]

    def _slice(self, node: Expr, start: int, stop: int) -> Expr:
        match node.op:
            case "read" if node.detail in self._wires:
                return self._wiring(self._wires[node.detail], start, stop)
            case "read" if node.detail.clocked:  # nothing assigns it
                return ex.const((node.detail.init or 0) >> start, stop - start)
            case "const" | "read":
                return ex.bits(node, start, stop)
            case "bits":
                return self._wiring(node.operands[0], node.detail + start, node.detail + stop)
            case "repeat":
                return ex.repeat(self._wiring(node.operands[0]), stop - start)
            case "cat":
                parts = ex.placed(node.operands)
                spans = [(part, max(start - low, 0), min(stop - low, part.width)) for part, low in parts]
                return ex.cat(self._wiring(part, first, last) for part, first, last in spans if first < last)
        if stop - start < node.width:
            # Where some bits of a wire feed others, the whole is being worked out already.
            if node.op in _BIT_BY_BIT and (node, 0, node.width) in self._begun:
                return self._wiring(ex.bits(node, start, stop))
            return ex.bits(self._wiring(node), start, stop)
        # Constants fold once more here, since they now come from other modules too.
        folded = ex.remade(node, [self._wiring(operand) for operand in node.operands])
        return self._operator(node) if folded is node else self._wiring(folded)

    def _operator(self, node: Expr) -> Expr:
        """The output of a cell, whose operands are wiring."""
        op, operands = node.op, node.operands
        if len(operands) > 2 and op != "mux":
            return reduce(lambda left, right: self._wiring(ex.bitwise(op, left, right)), operands)
        output = ex.read(Net(None, "", (), node.width, None))
        if op == "mux":
            self._cell("mux", {"WIDTH": node.width}, dict(zip("SBAY", (*operands, output), strict=True)))
            return output
        signs = (op.startswith("signed ") or op == ">>>", op.startswith("signed "))
        parameters, ports = {"Y_WIDTH": node.width}, {"Y": output}
        for port, operand, signed in zip("AB", operands, signs, strict=False):
            ports[port] = operand if signed else _without_leading_zeros(operand)
            parameters |= {f"{port}_SIGNED": int(signed), f"{port}_WIDTH": ports[port].width}
        self._cell(_CELLS[op.removeprefix("signed ")], parameters, ports)
        return output

    def _clocked(self, clock: Expr, target: Net, update: Update) -> None:
        ports = {"CLK": clock, "EN": update.enable}
        if update.address:
            ports |= {"EN": ex.repeat(self._wiring(update.enable), target.width), "DATA": update.value}
            self._write_port(target, update.address, ports)
        elif update.value.op == "word":
            memory, address = update.value.operands
            self._read_port(memory.detail, address, ports | {"DATA": ex.read(target)})
        else:
            kind, parameters = "dffe", {"CLK_POLARITY": 1, "EN_POLARITY": 1, "WIDTH": target.width}
            if self._wiring(update.enable) is _HIGH:
                kind = "dff"
                del ports["EN"], parameters["EN_POLARITY"]
            if update.reset:
                kind, (ports["SRST"], value) = f"s{kind}", update.reset
                parameters |= {"SRST_POLARITY": 1, "SRST_VALUE": self._spelt(value)}
            self._cell(kind, parameters, ports | {"D": update.value, "Q": ex.read(target)})

    def _memory(self, memory: Net) -> None:
        self._names[memory] = name = self._new_name(memory)
        self._declarations.append(f"memory width {memory.width} size {memory.source._data.depth} {name}")
        if words := memory.source._data.init._raw:
            digits = "".join(f"{ex.const(word, memory.width).detail:0{memory.width}b}" for word in reversed(words))
            ports = {"DATA": ex.const(int(digits, 2), len(digits)), "EN": ex.const(-1, memory.width)}
            self._access("meminit_v2", memory, _LOW, {"WORDS": len(words), "PRIORITY": 0}, ports)

    def _write_port(self, memory: Net, address: Expr, ports: dict[str, Expr]) -> None:
        parameters = _CLOCKED | {"PORTID": len(self._cells), "PRIORITY_MASK": 0}
        self._access("memwr_v2", memory, address, parameters, ports)

    def _read_port(self, memory: Net, address: Expr, ports: dict[str, Expr]) -> None:
        parameters = _CLOCKED | dict.fromkeys(("TRANSPARENCY_MASK", "COLLISION_X_MASK", "CE_OVER_SRST"), 0)
        parameters |= dict.fromkeys(("ARST_VALUE", "SRST_VALUE", "INIT_VALUE"), f"{memory.width}'x")
        self._access("memrd_v2", memory, address, parameters, ports | {"ARST": _LOW, "SRST": _LOW})

    def _access(self, kind: str, memory: Net, address: Expr, parameters: _Parameters, ports: dict[str, Expr]) -> None:
        sizes = {"MEMID": f'"\\{self._names[memory]}"', "ABITS": address.width, "WIDTH": memory.width}
        self._cell(kind, {**sizes, **parameters}, ports | {"ADDR": address})

    def _spelt(self, value: Expr) -> str:
        def spelt(node: Expr) -> str:
            match node.op:
                case "const":
                    return f"{node.width}'{node.detail:0{node.width}b}"
                case "read":
                    return self._name(node.detail)
                case "bits":
                    return f"{spelt(node.operands[0])} [{node.detail + node.width - 1}:{node.detail}]"
            parts = node.operands * node.width if node.op == "repeat" else reversed(node.operands)
            return f"{{ {' '.join(map(spelt, parts))} }}"

        return spelt(self._wiring(value))

    def _name(self, net: Net) -> str:
        if net not in self._names:
            self._names[net] = name = self._new_name(net)
            if net.init:
                self._declarations.append(f"attribute \\init {self._spelt(ex.const(net.init, net.width))}")
            self._declarations.append(f"wire width {net.width} {name}")
        return self._names[net]

    def _new_name(self, net: Net) -> str:
        if not net.driver:
            return f"\\n{len(self._names)}"
        group = self._groups.setdefault((net.driver, self._members[net.driver] // _GROUP_SIZE), len(self._groups))
        self._members[net.driver] += 1
        return f"\\g{group}n{len(self._names)}"

    def _cell(self, kind: str, parameters: _Parameters, ports: dict[str, Expr]) -> None:
        lines = [f"parameter \\{name} {value}" for name, value in parameters.items()]
        lines += [f"connect \\{name} {self._spelt(value)}" for name, value in ports.items()]
        self._cells.append("\n".join([f"cell ${kind} ${len(self._cells)}", *lines, "end"]))


def _without_leading_zeros(value: Expr) -> Expr:
    """A cell widens its operands itself, which makes for less C++."""
    top = value.operands[-1] if value.op == "cat" else None
    return ex.bits(value, 0, value.width - top.width) if top and top.is_const(0) else value
