"""A core's blocks and the words that pass between them, read from its Verilog."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

_MODULE = re.compile(r"(?ms)^((?://[^\n]*\n)*)module (\w+)\((.*?)^endmodule")
_INSTANCE = re.compile(r"(?ms)^    (\w+) (\w+) \($(.*?)^    \);")
_WORD_PORT = re.compile(r"(?m)^    (in|out)put +\w+ +(?:\[\d+:0\] |(?=\w*labels?\b))(\w+)")  # a label may be one bit
_ASSIGNMENT = re.compile(r"(?m)(?:^ *(?:wire \S+|assign)|^ *|[):]|else) (\w+)(?:\[\S+\])? <?= ([^;]*);")
_MEMORY = re.compile(r"reg +(?:\[(\d+):0\] )?\w+ \[0:(\d+)\];")
_NAME = re.compile(r"(?<![\w'])[a-z]\w*")
_STREAM = re.compile(r"(\w_axis\w*)_tdata")

REGISTERS = "registers"  # the block that reaches every other, and so has no arrows but the bus's


class Part(NamedTuple):
    name: str  # the instance's
    summary: str  # the first sentence of its module's header
    memory_bits: int  # in it and below it


class Diagram(NamedTuple):
    parts: list[Part]
    streams: list[str]
    arrows: list[tuple[str, str, bool]]  # from, to, and whether words come back too


def block_diagram(verilog: str, core: str) -> Diagram:
    """Of the instances in the module `core`."""
    modules = {name: (header, body) for header, name, body in _MODULE.findall(verilog)}

    def memory_bits(module: str) -> int:
        body = modules[module][1]
        own = sum((int(top or 0) + 1) * (int(last) + 1) for top, last in _MEMORY.findall(body))
        return own + sum(memory_bits(inner) for inner, _, _ in _INSTANCE.findall(body))

    body = modules.get(core, ("", ""))[1]
    ports = [(way, net, stream[1]) for way, net in _WORD_PORT.findall(body) if (stream := _STREAM.fullmatch(net))]
    makers = {net: stream for way, net, stream in ports if way == "in"}
    takers = [(stream, net) for way, net, stream in ports if way == "out"]
    parts = []
    for module, name, connections in _INSTANCE.findall(body):
        parts.append(Part(name, _summary(modules[module][0]), memory_bits(module)))
        ways = {port: way for way, port in _WORD_PORT.findall(modules[module][1])} if name != REGISTERS else {}
        for port, value in re.findall(r"\.(\w+)\(([^)]*)\)", connections):
            if ways.get(port) == "out":
                makers[value] = name
            elif port in ways:
                takers += [(name, net) for net in _NAME.findall(value)]

    reads = defaultdict(list)
    for net, value in _ASSIGNMENT.findall(body):
        reads[net] += _NAME.findall(value)

    def sources(net: str, passed: set[str]) -> Iterator[str]:
        """The blocks whose words reach a net through the core's own logic."""
        if net in makers:
            yield makers[net]
        elif net not in passed:
            passed.add(net)
            for each in reads[net]:
                yield from sources(each, passed)

    flows = list(dict.fromkeys((maker, taker) for taker, net in takers for maker in sources(net, set())))
    arrows = [(*flow, flow[::-1] in flows) for place, flow in enumerate(flows) if flow[::-1] not in flows[: place + 1]]
    return Diagram(parts, [stream for _, _, stream in ports], arrows)


def _summary(header: str) -> str:
    paragraph = " ".join(line.removeprefix("// ") for line in header.partition("\n//\n")[0].splitlines())
    return re.split(r"(?<=\.) ", paragraph.partition(": ")[2])[0]
