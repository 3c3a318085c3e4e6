"""A design's modules as text."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, groupby

from .expressions import PRODUCTS, Expr, const, in_order, read
from .hierarchy import Scope
from .names import Namespace, description, members, port_comments, signals_of_parts
from .spelling import INDENT, LINE, Speller, declared, indented, number, span, wrapped
from .statements import Net, assignments
from .trimming import roots

_WORDS_PER_INITIAL = 64  # Yosys reads an `initial` block in a time that grows with the square of its length
_MOST_REPEATED = 3  # operators, in an expression that is spelt out at each of its uses
_NOUNS = {"+": "sum", "-": "difference", "*": "product", "signed *": "product", "mux": "choice", "pick": "part"}
_NOUNS |= dict.fromkeys(("<<", ">>", ">>>"), "shifted")


def design_text(top: Scope, name: str) -> str:
    """The top module comes first. Each other is named by its path, and instances that differ in number share one."""
    texts: dict[str, str] = {}  # by module name
    variants: dict[str, dict[tuple[str, ...], str]] = {}  # the names of the modules with one path, by their lines

    def written(scope: Scope) -> tuple[str, dict[Net, str]]:
        module = _Module(scope, {child: written(child) for child in scope.children})
        header, lines = module.header(), tuple(module.lines())
        stem = "__".join([name, *(re.sub(r"\W+|_?\d+$", "", part) for part in scope.path)])
        known = variants.setdefault(stem, {})
        if lines not in known:
            known[lines] = own = f"{stem}_{len(known) + 1}" if known else stem
            texts[own] = "\n".join([*header, f"module {own}(", *lines, "endmodule\n"])
        return known[lines], module.ports

    written(top)
    return "\n".join(texts[each] for each in sorted(texts))


class _Module:
    def __init__(self, scope: Scope, children: dict[Scope, tuple[str, dict[Net, str]]]) -> None:
        """`children` has each instance's module, and the names of its ports."""
        self._scope, self._children, self._space = scope, children, Namespace()
        self._instances = {child: self._space.take(child.path[-1]) for child in children}
        if scope.path:
            self._space.take(scope.path[-1])  # to a linter, a net of that name would hide this instance
        self._members = {id(signal): path for path, signal in members(scope)}
        self._of_parts = signals_of_parts(scope)
        self._names: dict[Expr, str] = {read(net): self._space.take(net.name) for net in scope.memories}

        places = {key: place for place, key in enumerate(self._members)}
        # The clock and the reset are in no signature, and come first.
        ports = sorted([*scope.inputs, *scope.outputs], key=lambda net: places.get(id(net.source), -1))
        if not scope.parent:
            self._names |= {read(net): self._space.take_exactly(net.name) for net in ports}
        self.ports = {net: self._name(net) for net in ports}
        self._wires = dict(scope.wires)
        self._from_children = [net for child in children for net in child.outputs if net not in self.ports]
        self._pass_outputs_through()
        assigned = (each.net for process in scope.processes for each, _ in assignments(process.body))
        nets = (node.detail for node in in_order(roots(scope)) if node.op == "read")
        own = dict.fromkeys(net for net in (*assigned, *nets, *scope.outputs) if net.driver is scope)
        self._registers = [net for net in own if net.clocked and net not in scope.memories]
        for net in (*self._registers, *self._wires, *self._from_children):
            self._name(net)
        self._states = {read(net): self._name_states(net) for net in self._registers if net.states}
        self._terms = self._name_terms()
        self._speller = Speller(self._names, self._states)

    def _name(self, net: Net) -> str:
        if read(net) not in self._names:
            own = self._members.get(id(net.source))
            stem = "_".join(own) if own else self._of_parts.get(id(net.source), net.name)
            self._names[read(net)] = self._space.take("_".join([stem, *net.fields]))
        return self._names[read(net)]

    def _pass_outputs_through(self) -> None:
        """Where an output only copies an instance's, connect the instance to it."""
        for net in self._scope.outputs:
            value = self._wires.get(net)
            if value and value.op == "read" and value.detail in self._from_children:
                self._names[value] = self.ports[net]
                self._from_children.remove(value.detail)
                del self._wires[net]

    def _name_states(self, register: Net) -> dict[int, str]:
        machine = self._name(register).removesuffix("_state")
        prefix = "" if machine.startswith("fsm") else machine
        return {code: self._space.take(f"{prefix} {state}".upper()) for code, state in register.states.items()}

    def _name_terms(self) -> list[Expr]:
        """Name the expressions that need a wire. Returns those that are no wire's value already.

        They are those that are sliced, since Verilog slices only names; products inside other expressions, since
        only an assignment gives one its width; and long ones that have several uses.
        """
        users: dict[str, list[Expr]] = defaultdict(list)  # what each net or instance reads
        values, others = list(self._wires.values()), set()  # those that are assigned, and all other whole expressions
        for net, value in self._wires.items():
            users[self._name(net)].append(value)
        for assignment, guards in (each for _, body in self._scope.processes for each in assignments(body)):
            users[self._name(assignment.net)] += [*guards, assignment.value]
            values.append(assignment.value)
            others.update(guards)
        for child, instance in self._instances.items():
            users[instance] += child.inputs.values()
            others.update(child.inputs.values())
        order = in_order([*values, *others])
        inner = [*others, *(operand for node in order for operand in node.operands)]
        uses = Counter(values + inner)
        needed = {node.operands[0] for node in order if node.op in ("bits", "pick")}
        needed |= {node for node in inner if node.op in PRODUCTS}

        wire_of = {value: read(net) for net, value in reversed(self._wires.items())}
        sizes: dict[Expr, int] = {}  # in operators, as spelt
        terms: list[Expr] = []
        for user, reads in users.items():
            for node in in_order(reads, lambda node: () if node in sizes else node.operands):
                if node in sizes:
                    continue
                own = 0 if node.op == "bits" else max(len(node.operands) - 1, len(node.operands) == 1)
                sizes[node] = own + sum(sizes[operand] for operand in node.operands)
                is_long = sizes[node] > (1 if node in wire_of else _MOST_REPEATED)
                if node.op != "read" and (node in needed or (uses[node] > 1 and is_long)):
                    sizes[node] = 0
                    if node in wire_of:
                        self._names[node] = self._names[wire_of[node]]
                    else:
                        noun = _NOUNS.get(node.op, "flag" if node.width == 1 else "bits")
                        self._names[node] = self._space.take(f"{user} {noun}")
                        terms.append(node)
        return terms

    def header(self) -> list[str]:
        scope = self._scope
        if not scope.parent:
            return ["// The top module. All is synchronous to the rising edge of aclk, the low reset aresetn too."]
        kind = type(scope.origin)
        text = f"{kind.__name__}: {description(kind)}" if scope.origin else f"Part of {scope.path[-2]}."
        return _comment(text)

    def lines(self) -> Iterator[str]:
        """From the first port to the last line before `endmodule`."""
        sections = [
            self._declarations(),
            self._assignments(),
            *(self._speller.block(f"always @(posedge {self._speller.text(c)})", b) for c, b in self._scope.processes),
            *map(self._contents, self._scope.memories),
            *map(self._instance, self._children),
        ]
        sections += [self._unused(), self._state_names()]
        yield from indented(list(self._port_list()))
        yield ");"
        for place, section in enumerate(filter(None, sections)):
            yield from [""] * bool(place)
            for line in indented(section):
                yield from wrapped(line)

    def _port_list(self) -> Iterator[str]:
        scope, last = self._scope, list(self.ports)[-1]
        comments = port_comments(type(scope.origin))
        for member, group in groupby(self.ports, lambda net: self._members.get(id(net.source), ("",))[0]):
            lines = []
            for net in group:
                port = self._register(net) if net in self._registers else declared("wire", net.width, self.ports[net])
                lines.append(f"{'output' if net in scope.outputs else 'input '} {port}{',' * (net is not last)}")
            if comment := comments.get(member):
                beside = f"{lines[0]}  // {comment}"
                fits = len(lines) == 1 and len(INDENT + beside) <= LINE
                lines = [beside] if fits else [*_comment(f"{member}: {comment}"), *lines]
            yield from lines

    def _register(self, net: Net) -> str:
        declaration = declared("reg ", net.width, self._name(net))
        if net.init is None:
            return declaration
        return f"{declaration} = {self._speller.code(const(net.init, net.width), read(net))}"

    def _declarations(self) -> list[str]:
        lines = []
        for register, states in self._states.items():
            codes = ", ".join(f"{name} = {number(code, register.width)}" for code, name in states.items())
            lines.append(f"localparam [{register.width - 1}:0] {codes};")
        lines += [f"{self._register(net)};" for net in self._registers if net not in self.ports]
        for net in self._scope.memories:
            attributes = "".join(f"(* {key} = {json.dumps(value)} *) " for key, value in net.source._attrs.items())
            declaration = declared("reg ", net.width, self._name(net))
            lines.append(f"{attributes}{declaration} [0:{net.source._data.depth - 1}];")
        return lines + [f"{declared('wire', net.width, self._name(net))};" for net in self._from_children]

    def _assignments(self) -> list[str]:
        """Each wire comes after those that it reads. In a loop, one must be declared ahead."""
        values = {read(net): value for net, value in self._wires.items()} | {term: term for term in self._terms}
        wires = {self._names[node]: node for node in values}

        def inputs(node: Expr) -> Iterable[Expr]:
            """The wires that its definition names."""
            value = values[node]
            starts = value.operands if self._names.get(value) == self._names[node] else [value]
            reached = in_order(starts, lambda inner: () if inner in self._names else inner.operands)
            return [wires[name] for inner in reached if (name := self._names.get(inner)) in wires]

        known, ahead, lines = set(map(read, self.ports)), [], []
        for node in in_order(values, inputs):
            for early in (each for each in inputs(node) if each not in known):
                known.add(early)
                ahead.append(f"{declared('wire', early.width, self._names[early])};")
            name, value = self._names[node], values[node]
            text = self._speller.definition(value) if self._names.get(value) == name else self._speller.text(value)
            lines.append(f"{f'assign {name}' if node in known else declared('wire', node.width, name)} = {text};")
            known.add(node)
        return ahead + lines

    def _contents(self, memory: Net) -> list[str]:
        name, lines = self._name(memory), []
        for block in batched(enumerate(memory.source._data.init._raw), _WORDS_PER_INITIAL, strict=False):
            words = [f"{name}[{at}] = {number(const(word, memory.width).detail, memory.width)};" for at, word in block]
            per_line = max(1, (LINE - 2 * len(INDENT)) // (max(map(len, words)) + 1))
            rows = [" ".join(row) for row in batched(words, per_line, strict=False)]
            lines += ["initial begin", *indented(rows), "end"]
        return lines

    def _instance(self, child: Scope) -> list[str]:
        module, ports = self._children[child]
        connections = [
            f".{port}({self._speller.text(child.inputs[net]) if net in child.inputs else self._name(net)})"
            for net, port in ports.items()
        ]
        return [f"{module} {self._instances[child]} (", *indented(",\n".join(connections).split("\n")), ");"]

    def _unused(self) -> list[str]:
        """The idiom that tells a reader, and a linter, which bits are left on purpose."""
        given = {self.ports[net] for net in self._scope.outputs}
        spare = []
        for name, width in {name: node.width for node, name in self._names.items() if name not in given}.items():
            mask = self._speller.bits_read[name]
            for is_read, run in groupby(range(width), lambda bit, mask=mask: mask >> bit & 1):
                if not is_read:
                    low, *rest = run
                    spare.append(name + span(low, len(rest) + 1) * (len(rest) + 1 < width))
        return [f"wire unused_bits = &{{1'b0, {', '.join(spare)}}};"] if spare else []

    def _state_names(self) -> list[str]:
        lines = []
        for register, states in self._states.items():
            name, letters = self._names[register], max(map(len, states.values()))
            lines.append(f"wire [{8 * letters - 1}:0] {name}_name =")
            lines += [f'{INDENT}{name} == {state} ? "{state:{letters}}" :' for state in states.values()]
            lines += [f'{INDENT}"{"?":{letters}}";', f"wire unused_{name}_name = &{name}_name;"]
        return ["`ifndef SYNTHESIS", "// For waveforms: show it as ASCII.", *lines, "`endif"] if lines else []


def _comment(text: str) -> list[str]:
    """Paragraphs are filled anew. Tables, lists and drawings keep their lines."""
    lines: list[str] = []
    for paragraph in text.split("\n\n"):
        is_prose = not re.search(r"(?m)^[ |-]", paragraph)
        lines += ["", *(textwrap.wrap(paragraph, LINE - 7) if is_prose else paragraph.splitlines())]
    return [f"// {line}".rstrip() for line in lines[1:]]
