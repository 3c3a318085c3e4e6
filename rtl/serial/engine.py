"""The machine that runs a microprogram: a ROM, the slots, one ALU and one single-port RAM."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory
from amaranth.lib.wiring import In, Out

from ..block import Block, assign, job, net, register, select
from .instructions import CELL_BITS, Image, Op

_STATES = {
    (Op.ADD, Op.SUBTRACT): "Add",
    (Op.AND, Op.OR, Op.XOR): "Bitwise",
    (Op.IF_LESS, Op.IF_NOT_LESS, Op.IF_EQUAL, Op.IF_NOT_EQUAL): "Branch",
    (Op.SHIFT_LEFT,): "Shift left",
    (Op.SHIFT_RIGHT,): "Shift right",
    (Op.MULTIPLY,): "Multiply",
    (Op.DIVIDE, Op.MODULO): "Divide",
    (Op.LOAD, Op.LOAD_MORE): "Load",
    (Op.READ, Op.WRITE): "Port",
}


def instruction_layout(image: Image) -> data.StructLayout:
    slot = range(len(image.slots))
    return data.StructLayout({"op": Op, "a": slot, "b": slot, "c": range(max(len(image.slots), len(image.code)))})


class Engine(Block):
    """Four clocks per instruction, and one more for each place of a shift or bit of a multiplier.

    A division takes three for each bit of the word.
    `access` is a job for a port, which must hold `answer` when it is done.
    """

    def __init__(self, image: Image, word_bits: int, cells: int) -> None:
        self._image, self._bits, self._cells = image, word_bits, cells
        self._layout = instruction_layout(image)
        access = job(port=self._layout["b"].shape, element=CELL_BITS, writing=1, value=word_bits)
        super().__init__({"access": Out(access), "answer": In(word_bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        image, bits = self._image, self._bits
        code = [dict(zip(("op", "a", "b", "c"), instruction, strict=True)) for instruction in image.code]
        m.submodules.code = rom = memory.Memory(shape=self._layout, depth=len(code), init=code)
        m.submodules.slots = slots = memory.Memory(
            shape=bits,
            depth=len(image.slots),
            init=[value % 2**bits for value in image.slots],
            attrs={"no_rw_check": 1},
        )
        m.submodules.ram = ram = memory.Memory(shape=CELL_BITS, depth=self._cells, init=[], attrs={"no_rw_check": 1})
        fetch, left, right, write_back = rom.read_port(), slots.read_port(), slots.read_port(), slots.write_port()
        load, store = ram.read_port(), ram.write_port()

        counter, has_result = Signal(range(len(code))), Signal()
        returns = Cat(register(counter.shape(), f"return{depth}") for depth in range(image.call_depth))
        op, a, b, target = fetch.data.op, left.data, right.data, fetch.data.c
        result, x, y = (register(bits, name) for name in ("result", "x", "y"))
        places, subtracting = register(range(bits + 1), "places"), register(1, "subtracting")
        m.d.comb += [fetch.addr.eq(counter), left.addr.eq(fetch.data.a), right.addr.eq(fetch.data.b)]
        m.d.comb += [port.en.eq(0) for port in (fetch, left, right, load)]
        address = net(m, "address", a[: len(load.addr)] + b[: len(load.addr)])
        m.d.comb += [load.addr.eq(address), *assign(store, addr=address, data=result)]
        m.d.comb += assign(write_back, addr=target, data=result)
        m.d.comb += assign(self.access, port=fetch.data.b, element=x, writing=op == Op.WRITE, value=result)
        total = net(m, "total", (Cat(1, result) + Cat(subtracting, y ^ subtracting.replicate(bits)))[1 : bits + 1])
        bitwise = net(m, "bitwise", Mux(op[1], result ^ y, Mux(op[0], result | y, result & y)))

        # The word is wide, so each source of `result` is built once, and a state only selects it.
        sources = {
            "a": a,
            "total": total,
            "bitwise": bitwise,
            "doubled": Cat(x[-1] & subtracting, result[:-1]),  # a division brings the dividend's next bit in
            "x": x,
            "loaded": Cat(load.data, result[:-CELL_BITS]),
            "stored": result[CELL_BITS:],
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
                    with m.Case(Op.SUBTRACT, Op.IF_LESS, Op.IF_NOT_LESS, Op.IF_EQUAL, Op.IF_NOT_EQUAL):
                        take("a")
                        m.d.sync += subtracting.eq(1)
                    with m.Case(Op.MULTIPLY):
                        take(None)
                    with m.Case(Op.DIVIDE, Op.MODULO):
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
                with m.If(Mux(op[1], result == y, total[-1]) ^ op[0]):
                    m.d.sync += counter.eq(target)
                m.next = "Fetch"
            with m.State("Shift left"):
                take("doubled", when=places != 0)
                m.d.sync += places.eq(places - 1)
                with m.If(places <= 1):
                    m.next = "Fetch"
            with m.State("Shift right"):
                take("x")
                m.d.sync += [x.eq(x[1:]), places.eq(places - 1)]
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
