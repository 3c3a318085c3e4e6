"""A priority queue in one block RAM."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from .arithmetic import was_above
from .block import Block, after, register
from .ram import RAM

_FETCH = RAM.READ_LATENCY + 1  # clocks from `probe` to `word`, which has one more register
_COMPARE = 1  # the latency of `was_above`


class Heap(Block):
    """Gives back the highest item first. It holds fewer than `depth`; the user must keep to that.

    A new item, or after a pop the last one, is held aside while a *hole* rises from the end or sinks from the top. Each
    move fills the hole with the item's *rival*: the hole's parent, or the higher of its children.
    """

    i: stream.Interface  # push
    o: stream.Interface  # pop. While `settled`, `valid` says whether any item is left
    clear: Signal  # empties the heap, while `settled`
    settled: Signal  # no hole is moving

    def __init__(self, width: int, depth: int) -> None:
        self._width, self._depth = width, depth
        super().__init__(
            {
                "i": In(stream.Signature(width)),
                "o": Out(stream.Signature(width)),
                "clear": In(1),
                "settled": Out(1),
            }
        )

    @staticmethod
    def most_clocks(items: int) -> int:
        """From a push or a pop until a heap of this many is `settled`. Sinking is the slower."""
        sink, children, child, compare, move = 2, _FETCH, 1 + _COMPARE, 1 + _COMPARE, 1
        return (items.bit_length() + 1) * (sink + children + child + compare + move)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        items = RAM(m, "items", self._width, self._depth)  # the root is at 1, and n's children at 2n, 2n + 1
        size = Signal(range(self._depth))
        hole, probe = register(size.shape(), "hole"), register(range(2 * self._depth), "probe")  # `probe` is read
        item, rival = register(self._width, "item"), register(self._width, "rival")
        word = register(self._width, "word")  # so that the comparators need not lie beside the RAM
        m.d.sync += word.eq(items.watch(probe))
        rising, filled = Signal(), Signal()  # the hole's direction; the heap holds an item
        childless, pair = Signal(), Signal()  # the hole has no child; it has two
        right_wins, parent_loses = was_above(m, "right_wins", word, rival), was_above(m, "parent_loses", item, word)
        rival_wins, child_wins = Signal(), was_above(m, "child_wins", rival, item)

        def fill_hole(value: Value) -> None:
            items.write(hole, value)
            with m.If(hole == 1):
                m.d.sync += self.o.payload.eq(value)

        with m.FSM():
            with m.State("Idle"):
                m.d.comb += [self.settled.eq(1), self.i.ready.eq(1), self.o.valid.eq(filled)]
                with m.If(self.i.valid):
                    m.d.sync += [item.eq(self.i.payload), size.eq(size + 1), hole.eq(size + 1), rising.eq(1)]
                    m.next = "Rise"
                with m.Elif(self.clear):
                    m.d.sync += [size.eq(0), filled.eq(0)]
                with m.Elif(self.o.valid & self.o.ready):
                    m.d.sync += [probe.eq(size), size.eq(size - 1), hole.eq(1), rising.eq(0)]
                    m.next = "Take"

            with m.State("Rise"):
                m.d.sync += probe.eq(hole >> 1)
                m.next = "Parent"
                with m.If(hole == 1):
                    m.next = "Place"
            with after(m, "Parent", _FETCH + _COMPARE):
                m.d.sync += [rival.eq(word), rival_wins.eq(parent_loses)]
                m.next = "Move"

            with after(m, "Take", _FETCH):
                m.d.sync += item.eq(word)
                m.next = "Sink"
            with m.State("Sink"):
                m.d.sync += [probe.eq(hole << 1), childless.eq(hole << 1 > size), pair.eq(hole << 1 != size)]
                m.next = "Left"
            with m.State("Left"):
                m.d.sync += probe[0].eq(pair)  # an only child is read twice
                m.next = "Children"
                with m.If(childless):
                    m.next = "Place"
            with after(m, "Children", _FETCH - 1):  # the left child, whose fetch began in "Left"
                m.d.sync += rival.eq(word)
                m.next = "Child"
            with after(m, "Child", _COMPARE):  # the right one follows it by a clock
                m.d.sync += [rival.eq(Mux(right_wins, word, rival)), probe[0].eq(right_wins)]
                m.next = "Compare"
            with after(m, "Compare", _COMPARE):
                m.d.sync += rival_wins.eq(child_wins)
                m.next = "Move"

            with m.State("Move"):
                m.next = "Place"
                with m.If(rival_wins):
                    fill_hole(rival)
                    m.d.sync += hole.eq(probe)
                    m.next = "Sink"
                    with m.If(rising):
                        m.next = "Rise"
            with m.State("Place"):
                fill_hole(item)
                m.d.sync += filled.eq(size != 0)
                m.next = "Idle"
        return m
