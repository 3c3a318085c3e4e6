"""Three ways to run a microprogram: as plain Python, by an interpreter of its instructions, and on the engine.

Each runs until the ports raise `Finished`.
"""

import contextlib
import operator

from amaranth.sim import Simulator
from inkcell.rtl.serial.engine import Engine
from inkcell.rtl.serial.instructions import ARITHMETIC, HALFWORD_BITS, Op, check_operands, check_word
from inkcell.rtl.serial.timing import instruction_clocks

CONDITIONS = {
    Op.IF_LESS: operator.lt,
    Op.IF_NOT_LESS: operator.ge,
    Op.IF_EQUAL: operator.eq,
    Op.IF_NOT_EQUAL: operator.ne,
    Op.JUMP: lambda a, b: True,
}


class Finished(Exception):
    pass


def run_plainly(program, ports):
    program.machine.outside = ports
    with contextlib.suppress(Finished):
        program.run()


def interpret(code, ports):
    """Every result is checked against the word's width. `ports.clock` keeps the engine's time."""
    slots, ram, returns, bits = list(code.slots), {}, [], code.word_bits
    counter = result = ports.clock = 0
    with contextlib.suppress(Finished):
        while True:
            op, a, b, c = code.instructions[counter]
            x, y = slots[a], 0 if op in (Op.READ, Op.WRITE) else slots[b]
            counter += 1
            ports.clock += instruction_clocks(op, x, y, bits)
            if op in CONDITIONS:
                counter, result = c if CONDITIONS[op](x, y) else counter, None
            elif op == Op.CALL:
                returns.append(counter)
                assert len(returns) <= code.call_depth
                counter = c
            elif op == Op.RETURN:
                counter = returns.pop()
            elif op == Op.STORE:
                assert 0 <= x + y < code.halfwords
                result, ram[x + y] = divmod(result, 2**HALFWORD_BITS)
            elif op == Op.WRITE:
                ports.write(code.ports[b], x, result)
            else:
                if op == Op.READ:
                    result = ports.read(code.ports[b], x)
                elif op in ARITHMETIC:
                    check_operands(op, x, y, bits)
                    result = ARITHMETIC[op](x, y)
                else:
                    result = (result << HALFWORD_BITS if op == Op.LOAD_MORE else 0) | ram[x + y]
                check_word(result, bits)
                assert c < code.first_constant
                slots[c] = result


def run_on_the_engine(code, ports, clock_limit):
    engine = Engine(code)

    async def serve(context):
        access = engine.access
        context.set(access.done, 1)
        with contextlib.suppress(Finished):
            for ports.clock in range(1, clock_limit):
                if context.get(access.go):
                    port, element = code.ports[context.get(access.port)], context.get(access.element)
                    if context.get(access.writing):
                        ports.write(port, element, context.get(access.value.as_signed()))
                    else:
                        context.set(engine.answer, ports.read(port, element))
                await context.tick()

    simulator = Simulator(engine)
    simulator.add_clock(1e-6)
    simulator.add_testbench(serve)
    simulator.run()
