"""The microprogram compiler and the engine, against Python itself."""

import importlib.util
import itertools
import random
import textwrap
from types import SimpleNamespace

import pytest
from inkcell.rtl.serial.compiler import compile_program
from inkcell.rtl.serial.timing import most_clocks
from microcode import Finished, interpret, run_on_the_engine, run_plainly

TEMPLATE = """
from inkcell.rtl.serial.places import *

HALF, NUMBERS = 0.5, [1, 2]
{extra}

class Example(Routines):
    source, sink, stop, bank = Port(), Port(), Port(), PortArray()
    x, y = Variable(), Variable()

    def __init__(self):
        super().__init__(machine := Machine({bits}))
        self.narrow, self.wide, self.five = machine.array(4, 2**16 - 1), machine.array(4, 2**20 - 1), 5
        with machine.scratch():
            self.early = machine.array(2, 1)
        self.late = machine.array(2, 1)

    def bump(self):
        self.x += 1
        return self.x

    def pair(self, a, b):
        return b, a

    def run(self):
        self.x, self.y = 1, 2
        for i in range(4):
            self.narrow[i], self.wide[i] = i, 70_000 + i
        while True:
            self.main()
            self.stop = 0

    def main(self):
{main}
{methods}
"""


class Recorder:
    """Ports that log every access. Reads give `inputs` in turn, and then numbers that never repeat."""

    def __init__(self, inputs=()):
        self.log, self.times, self.clock = [], [], 0
        self._inputs = itertools.chain(inputs, (n * (-1) ** n for n in itertools.count(1)))

    def read(self, port, element):
        self.write(port, element, None)
        return next(self._inputs)

    def write(self, port, element, value):
        self.log.append((port, element, value))
        self.times.append(self.clock)
        if port == "stop":
            raise Finished

    @property
    def written(self):
        return [value for port, _, value in self.log if port == "sink"]


@pytest.fixture
def example(tmp_path):
    """Makes a program whose `main` has the given body."""

    def make(main, methods="", extra="", bits=32):
        path = tmp_path / "example.py"
        main, methods = textwrap.indent(main, " " * 8), textwrap.indent(methods, " " * 4)
        path.write_text(TEMPLATE.format(main=main, methods=methods, extra=extra, bits=bits))
        spec = importlib.util.spec_from_file_location("example", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.Example()

    return make


def agreeing_runs(program, inputs=(), on_the_engine=False):
    """Every access of a port must be the same, in the same order; on the engine, in the expected clock too."""
    code, plain, interpreted = compile_program(program.run, program.machine), Recorder(inputs), Recorder(inputs)
    run_plainly(program, plain)
    interpret(code, interpreted)
    assert interpreted.log == plain.log
    if on_the_engine:
        run_on_the_engine(code, engine := Recorder(inputs), 2 * interpreted.clock)
        assert engine.log == plain.log
        assert engine.times == interpreted.times
    return SimpleNamespace(code=code, written=plain.written, clocks=interpreted.clock)


@pytest.mark.parametrize(
    ("main", "written"),
    [
        ("for i in range(0, 10, 2): self.sink = i", [0, 2, 4, 6, 8]),
        ("for i in range(3, -3, -2): self.sink = i", [3, 1, -1]),
        ("for i in range(3): pass\nself.sink = i", [2]),
        ("i = 7\nfor i in range(0): pass\nself.sink = i", [7]),
        ("for i in range(3):\n  i += 5\n  self.sink = i", [5, 6, 7]),
        ("for i in range(2):\n  for i in range(3): pass\n  self.sink = i", [2, 2]),
        ("n = 2\nfor i in range(n):\n  n = 9\n  self.sink = i", [0, 1]),
        ("for i in range(self.source, self.source): self.sink = i", [-1, 0, 1]),
        ("self.sink = self.x + self.bump()", [3]),
        ("self.x += self.bump()\nself.sink = self.x", [3]),
        ("a, b = self.pair(self.x, self.bump())\nself.sink = a * 10 + b", [21]),
        ("self.narrow[self.bump()] += 5\nself.sink = self.narrow[2]\nself.sink = self.x", [7, 2]),
        ("self.narrow[self.x] = self.bump()\nself.sink = self.narrow[2]\nself.sink = self.narrow[1]", [2, 1]),
        ("i = 0\ni, self.narrow[i] = 3, 9\nself.sink = self.narrow[3]", [9]),
        ("self.sink = (self.x < 2) + (not self.y) + ~self.y + abs(-self.y)", [0]),
        ("self.sink = -7 // 2 + -7 % self.five", [-1]),
        ("self.sink = -self.y - 5 >> 1", [-4]),
        ("if not self.five or 0 and self.source: self.sink = 1\nelse: self.sink = 2", [2]),
    ],
)
def test_a_construct_means_what_it_does_in_python(example, main, written):
    assert agreeing_runs(example(main)).written == written


def test_a_name_is_looked_up_as_python_does(example):
    extra = "def min(a, b):\n  return 9\n"
    extra += "def adder(HALF):\n  def add(a):\n    return a + HALF\n  return add\nadd = adder(3)"
    assert agreeing_runs(example("self.sink = min(1, 2) + add(1)", extra=extra)).written == [13]


@pytest.mark.parametrize(
    ("main", "methods"),
    [
        *(
            (f"self.sink = {expression}", "")
            for expression in (
                *("self.x / 2", "self.x ** 2", "+self.x", "1.0", "HALF", "'1'", "None", "NUMBERS[0]", "2 << 40"),
                *("self.x or 5", "1 < self.x < 3", "self.x is self.y", "self.x in NUMBERS", "(a := 1)", "(1, 2)"),
                *("self.x // 0", "-7 // self.y", "self.x % -2", "self.x << 33", "self.x >> -1", "1 // 0"),
                *("min(1, 2, 3)", "max(1, 2, key=abs)", "int(self.x)", "self.x.bit_length()", "self.x.real"),
                *("self.narrow", "self.bank", "self.x[0]", "self.source[1]", "self.narrow[0:1]", "missing"),
                *("self.pair(1, 2)", "self.main()", "self.bump(1)", "self.bump(*NUMBERS)"),
            )
        ),
        *(
            (statement, "")
            for statement in (
                *(
                    "self.five = 1",
                    "self.z = 1",
                    "self.narrow = 1",
                    "self = 1",
                    "a = b = 1",
                    "a: int = 1",
                    "self.source",
                ),
                *("a, b = 1, 2, 3", "a, *b = 1, 2", "a, b = self.bump()", "a, = 1,", "a, b = self.pair(b=1, a=2)"),
                *("for i in range(0, 9, self.y): pass", "for i in range(0, 9, 0): pass", "for i in NUMBERS: pass"),
                *("for self.x in range(2): pass", "for i in range(2): pass\nelse: pass", "while 0: pass\nelse: pass"),
                *("assert self.x", "global HALF", "del self.x", "raise ValueError", "print(1)", "if 0: yield"),
                *("range = 1\nfor i in range(2): pass", "if self.x: return 1", "if self.x: return\nreturn 1"),
            )
        ),
        ("self.sink = self.f()", "def f(self): pass"),
        ("self.f()", "def f(self, a=1): pass"),
        ("self.f(1)", "def f(self, *a): pass"),
        ("self.f()", "def f(self): self.main()"),
        ("self.sink = self.f()", "f = lambda self: 1"),
    ],
)
def test_all_else_is_refused(example, main, methods):
    program = example(main, methods)
    with pytest.raises(SyntaxError, match="cannot c"):
        compile_program(program.run, program.machine)


def test_an_entry_that_returns_and_a_variable_with_a_first_value_are_refused(example):
    program = example("pass")
    with pytest.raises(SyntaxError, match="never returns"):
        compile_program(program.main, program.machine)
    program.x = 3
    with pytest.raises(SyntaxError, match="no value"):
        compile_program(program.run, program.machine)


@pytest.mark.parametrize(
    ("main", "error"),
    [
        ("self.sink = (self.x << 31) >> 31", OverflowError),
        ("self.sink = 2**30 * self.y // 2", OverflowError),
        ("self.narrow[0] = self.wide[0]", OverflowError),
        ("self.narrow[0] = -1", OverflowError),
        ("self.sink = -self.x // 2", ArithmeticError),
        ("self.sink = self.x >> self.wide[0]", ArithmeticError),
        ("self.sink = self.narrow[-1]", IndexError),
        ("self.narrow[4] = 0", IndexError),
        ("self.sink = self.late[0]", LookupError),
        ("self.early[0], self.late[0] = 1, 1\nself.sink = self.early[0]", LookupError),
    ],
)
def test_a_plain_run_stops_where_the_engine_would_go_wrong(example, main, error):
    with pytest.raises(error):
        run_plainly(example(main), Recorder())


def test_the_alu_at_the_ends_of_its_range(example):
    main = """
for _ in range(49):
    a, b = self.source, self.source
    self.sink = (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3
    self.sink, self.sink = a >> (b & 15), a ^ b
    if a >= 0 and b > 0:
        self.sink, self.sink = a // b, a % b
self.sink, self.sink, self.sink = -self.x >> 18, self.y - 2 << 18, -self.y * -3"""
    ends = (-(2**17), 1 - 2**17, -1, 0, 1, 2**16 + 1, 2**17 - 1)
    inputs = [value for pair in itertools.product(ends, ends) for value in pair]
    assert agreeing_runs(example(main, bits=18), inputs, on_the_engine=True).written[-3:] == [-1, 0, 6]


class Author:
    """Writes a random program. Every local has a value from the start, and no loop takes more than `TRIPS`."""

    TRIPS = 4

    def __init__(self, seed):
        self.random, self.callable = random.Random(seed), []

    def fill(self, *templates, depth):
        """One of `templates`, with E for an expression, C for a condition, T for a target and B for a block."""
        parts = {
            "E": lambda: self.expression(depth - 1),
            "C": lambda: self.condition(depth - 1),
            "T": lambda: self.fill(*"abij", "self.x", "self.y", "self.sink", "self.bank[E & 3]", depth=1),
            "B": lambda: "\n" + textwrap.indent(self.block(depth - 1), "  "),
            "F": lambda: self.random.choice(self.callable) if self.callable else "max",
            "O": lambda: self.random.choice("+-&|^"),
        }
        return "".join(parts[letter]() if letter in parts else letter for letter in self.random.choice(templates))

    def expression(self, depth):
        if depth <= 0 or self.random.random() < 0.25:
            return self.random.choice([*"abij0137", "-2", "self.x", "self.y", "self.source", "self.bump()"])
        return self.fill(
            *("(E O E)", "(E O E)", "(E * ((E & 7) - 3))", "(E << (E & 3))", "(E >> (E & 3))", "(-E)", "(~E)"),
            *("(abs(E) // (E & 7 | 1))", "(abs(E) % (E & 7 | 1))", "(E if C else E)", "(E < E)", "(not E)"),
            *("min(E, E)", "max(E, E)", "F(E, E)", "self.narrow[E & 3]", "self.wide[E & 3]", "self.bank[E & 3]"),
            depth=depth,
        )

    def condition(self, depth):
        comparisons = [f"E {sign} E" for sign in ("<", "<=", ">", ">=", "==", "!=")]
        return self.fill("E", *comparisons, *["(C and C)", "(C or C)", "(not C)"] * 2 * (depth > 0), depth=depth + 1)

    def block(self, depth):
        simple = (
            *("T = E", "T = E", "self.sink = E", "a O= E", "i O= E", "self.x O= E", "self.bank[E & 3] O= E"),
            *("T, T = E, E", "T, T = self.pair(E, E)", "self.narrow[E & 3] = E & 999", "self.wide[E & 3] ^= E & 999"),
        )
        count = f"n{depth}"
        compound = (
            *("if C:B", "if C:B\nelif C:B\nelse:B", "for i in range(E & 3):B", "for j in range(E & 3, E & 7, 2):B"),
            "for j in range(E & 3, -1, -1):B\n  if C: continue\n  self.sink = j",
            f"for {count} in range(E & 3):B\n  if C: break\n  self.sink = {count}",
            f"k{depth} = 0\nwhile k{depth} < 3 and C:\n  k{depth} += 1B\n  if C: return E",
        )
        choices = simple + compound * (depth > 0)
        return "\n".join(self.fill(*choices, depth=depth + (depth <= 0)) for _ in range(self.random.randint(1, 3)))

    def program(self):
        methods = ""
        for name in ("f", "g", "h"):
            body = f"i, j = a, b\n{self.block(2)}\n{self.block(2)}\nreturn {self.expression(2)} & 255"
            methods += f"def {name}(self, a, b):\n{textwrap.indent(body, '  ')}\n"
            self.callable.append(f"self.{name}")
        return "self.sink = self.f(1, 2) + self.g(3, 4) + self.h(5, 6)\nself.sink = self.x - self.y", methods


def check_a_random_program(example, seed, on_the_engine):
    run = agreeing_runs(example(*Author(seed).program(), bits=64), on_the_engine=on_the_engine)
    trips = {
        routine: tuple(Author.TRIPS for loop in listing.loops if loop.trips is None)
        for routine, listing in run.code.routines.items()
    }
    entry = next(iter(run.code.routines))
    assert run.clocks <= most_clocks(run.code, entry, trips | {entry: (1,)})


@pytest.mark.parametrize("seed", [*range(40), *(pytest.param(n, marks=pytest.mark.soak) for n in range(40, 1000))])
def test_a_random_program(example, seed):
    check_a_random_program(example, seed, on_the_engine=seed < 2 or seed % 50 == 49)


def test_the_longest_way_is_exact_where_there_is_only_one(example):
    program = example("for i in range(self.y):\n  for j in range(3):\n    self.sink = 9 // self.bump() << 3")
    run = agreeing_runs(program)
    last_test = 3  # the run ends before the entry's loop comes to its test again
    assert most_clocks(run.code, program.run, {program.run: (1,), program.main: (2,)}) == run.clocks + last_test
    with pytest.raises(ValueError, match="main has 1 loops"):
        most_clocks(run.code, program.run, {program.run: (1,)})
