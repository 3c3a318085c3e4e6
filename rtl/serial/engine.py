"""The machine that runs a microprogram: a ROM, the slots, one ALU and one single-port RAM.

`instructions` defines its words, and `timing.instruction_clocks` says how long each instruction takes.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory
from amaranth.lib.wiring import In, Out

from ..block import Block, Job, assign, job, net, register, select
from .instructions import BRANCHES, DIVISIONS, HALFWORD_BITS, Microcode, Op

# The state that follows "Begin". The other instructions are done by then.
_STATES = {
    (Op.ADD, Op.SUBTRACT): "Add",
    (Op.AND, Op.OR, Op.XOR): "Bitwise",
    BRANCHES: "Branch",
    (Op.SHIFT_LEFT,): "Shift left",
    (Op.SHIFT_RIGHT,): "Shift right",
    (Op.MULTIPLY,): "Multiply",
    DIVISIONS: "Divide",
    (Op.LOAD, Op.LOAD_MORE): "Load",
    (Op.READ, Op.WRITE): "Port",
}


class Engine(Block):
    """Runs `code` from address 0 after each reset, one instruction at a time."""

    access: Job  # reads an `element` of a `port`, or with `writing` gives it `value`; the engine waits until `done`
    answer: Signal  # what is read, when the access is done

    def __init__(self, code: Microcode) -> None:
        self._code, slots = code, len(code.slots)
        fields = {"a": slots, "b": max(slots, len(code.ports)), "c": max(slots, len(code.instructions))}
        self._layout = data.StructLayout({"op": Op} | {name: range(count) for name, count in fields.items()})
        access = job(port=range(fields["b"]), element=HALFWORD_BITS, writing=1, value=code.word_bits)
        super().__init__({"access": Out(access), "answer": In(code.word_bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        code, bits = self._code, self._code.word_bits
        instructions = [instruction._asdict() for instruction in code.instructions]
        m.submodules.code = rom = memory.Memory(shape=self._layout, depth=len(instructions), init=instructions)
        m.submodules.slots = slots = memory.Memory(
            shape=bits,
            depth=len(code.slots),
            init=[value % 2**bits for value in code.slots],
            attrs={"no_rw_check": 1},
        )
        # Its two ports have one address, and never work in one clock, so it maps to an iCE40's single-port SPRAM.
        ram = memory.Memory(shape=HALFWORD_BITS, depth=code.halfwords, init=[], attrs={"no_rw_check": 1})
        m.submodules.ram = ram
        fetch, left, right, write_back = rom.read_port(), slots.read_port(), slots.read_port(), slots.write_port()
        load, store = ram.read_port(), ram.write_port()

        counter, has_result = Signal(range(len(instructions))), Signal()
        # The stack of return addresses is a shift register, with its top in the lowest bits.
        returns = Cat(register(counter.shape(), f"return{depth}") for depth in range(code.call_depth))
        op, a, b, target = fetch.data.op, left.data, right.data, fetch.data.c
        # `result` accumulates. `x` and `y` keep the operands, and shift them in the operations that go bit by bit.
        result, x, y = (register(bits, name) for name in ("result", "x", "y"))
        places, subtracting = register(range(bits + 1), "places"), register(1, "subtracting")
        # A branch's comparison fills its clock. So its outcome waits in `taken`, and steers the fetch that follows.
        taken = Signal()
        m.d.sync += taken.eq(0)
        m.d.comb += fetch.addr.eq(Mux(taken, target, counter))
        m.d.comb += [left.addr.eq(fetch.data.a), right.addr.eq(fetch.data.b)]
        m.d.comb += [port.en.eq(0) for port in (fetch, left, right, load)]
        address = net(m, "address", a[: len(load.addr)] + b[: len(load.addr)])
        m.d.comb += [load.addr.eq(address), *assign(store, addr=address, data=result)]
        m.d.comb += assign(write_back, addr=target, data=result)
        m.d.comb += assign(self.access, element=x, value=result)
        # An access comes two clocks after its instruction, so registers can keep the slow ROM off the ports' paths.
        m.d.sync += assign(self.access, port=fetch.data.b, writing=op == Op.WRITE)
        # One adder gives result + y or result − y: an extra lowest bit brings the carry in.
        total = net(m, "total", (Cat(1, result) + Cat(subtracting, y ^ subtracting.replicate(bits)))[1 : bits + 1])
        less = net(m, "less", Mux(result[-1] ^ y[-1], result[-1], total[-1]))  # unlike signs can overflow `total`
        bitwise = net(m, "bitwise", Mux(op[1], result ^ y, Mux(op[0], result | y, result & y)))

        # The word is wide, so each source of `result` is built once, and a state only selects it.
        sources = {
            "a": a,
            "total": total,
            "bitwise": bitwise,
            "doubled": Cat(x[-1] & subtracting, result[:-1]),  # a division brings the dividend's next bit in
            "x": x,
            "loaded": Cat(load.data, result[:-HALFWORD_BITS]),
            "stored": result[HALFWORD_BITS:],
            "answer": self.answer,
        }
        chosen, changing = {name: Signal(name=f"from_{name}") for name in sources}, Signal()
        with m.If(changing):
            m.d.sync += result.eq(select([*chosen.values()], [*sources.values()]))

        def take(source: str | None, when: Any = 1) -> None:
            """Into `result`; None is zero."""
            m.d.comb += [changing.eq(when), *([chosen[source].eq(1)] if source else [])]

        with m.FSM():
            with m.State("Fetch"):
                # The ROM still shows the last instruction, whose result is written now.
                m.d.comb += [fetch.en.eq(1), write_back.en.eq(has_result)]
                m.d.sync += counter.eq(fetch.addr)
                m.next = "Read"
            with m.State("Read"):
                m.d.comb += [left.en.eq(1), right.en.eq(1)]
                m.d.sync += [counter.eq(counter + 1), has_result.eq(op <= Op.READ)]
                m.next = "Begin"
            with m.State("Begin"):
                m.d.sync += [x.eq(a), y.eq(b), places.eq(b), subtracting.eq(0)]
                m.next = "Fetch"
                for ops, following in _STATES.items():
                    with m.If(op.matches(*ops)):
                        m.next = following
                with m.Switch(op):
                    with m.Case(Op.ADD, Op.AND, Op.OR, Op.XOR, Op.SHIFT_LEFT):
                        take("a")
                    with m.Case(Op.SUBTRACT, *BRANCHES):
                        take("a")
                        m.d.sync += subtracting.eq(1)
                    with m.Case(Op.MULTIPLY):
                        take(None)
                    with m.Case(*DIVISIONS):
                        take(None)
                        m.d.sync += [subtracting.eq(1), places.eq(bits)]
                    with m.Case(Op.LOAD, Op.LOAD_MORE):
                        take(None, when=op == Op.LOAD)
                        m.d.comb += load.en.eq(1)
                    with m.Case(Op.STORE):
                        take("stored")
                        m.d.comb += store.en.eq(1)
                    with m.Case(Op.JUMP):
                        m.d.sync += counter.eq(target)
                    with m.Case(Op.CALL):
                        m.d.sync += [returns.eq(Cat(counter, returns)), counter.eq(target)]
                    with m.Case(Op.RETURN):
                        m.d.sync += Cat(counter, returns).eq(returns)

            for state, source in (("Add", "total"), ("Bitwise", "bitwise"), ("Load", "loaded"), ("Copy", "x")):
                with m.State(state):
                    take(source)
                    m.next = "Fetch"
            with m.State("Branch"):
                m.d.sync += taken.eq(Mux(op[1], result == y, less) ^ op[0])
                m.next = "Fetch"
            with m.State("Shift left"):
                take("doubled", when=places != 0)
                m.d.sync += places.eq(places - 1)
                with m.If(places <= 1):
                    m.next = "Fetch"
            with m.State("Shift right"):
                take("x")
                m.d.sync += [x.eq(x.as_signed() >> 1), places.eq(places - 1)]
                with m.If(places == 0):
                    m.next = "Fetch"
            with m.State("Multiply"):
                take("total", when=x[0])
                m.d.sync += [x.eq(x[1:]), y.eq(y << 1)]
                with m.If(x[1:] == 0):
                    m.next = "Fetch"
            # The dividend leaves `x` for the remainder in `result`, as the quotient enters.
            with m.State("Divide"):
                take("doubled")
                m.d.sync += [x.eq(x << 1), places.eq(places - 1)]
                m.next = "Try"
            with m.State("Try"):
                m.d.sync += x[0].eq(~total[-1])
                m.next = "Subtract"
            with m.State("Subtract"):
                take("total", when=x[0])
                m.next = "Divide"
                with m.If((places == 0) & (op == Op.DIVIDE)):
                    m.next = "Copy"
                with m.Elif(places == 0):
                    m.next = "Fetch"
            with m.State("Port"):
                m.d.comb += self.access.go.eq(1)
                take("answer", when=~self.access.writing)
                with m.If(self.access.done):
                    m.next = "Fetch"
        return m
