"""Counts the points of a fit frame that lie on the rim, where strays from beyond the range pile up."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.fading import MEMORY_BITS
from ...reference.sca.splits import PILE_QUARTERS, RIM_SHIFT
from ..arithmetic import times
from ..block import Block, Job, finish, job, register
from ..bundles import points_of, present_in
from ..fading import fade
from ..labellers.ports import is_mark
from ..pipeline import Pipeline
from .shapes import POINTS_BITS, Shapes


class Rim(Block):
    """The model is `on_rim` of `reference.sca.lattice.count_cells`, and then `reference.sca.splits.largest_pile`."""

    restart: Job  # before a frame: forget the count, or let it fade
    memory: Signal  # in a core that fades: the 256ths of the count that stay
    turn: Signal  # and how they round
    i: stream.Interface  # the frame; always ready
    sizes: data.View  # the cells on each axis. An axis with one cell has no rim
    points: Signal  # in the fit
    job: Job  # after the last row: find `pile`
    pile: Signal  # the most points that could be a pile

    def __init__(self, shapes: Shapes) -> None:
        self._fades = shapes.capacity.fades
        super().__init__(
            {
                "restart": In(job()),
                "memory": In(MEMORY_BITS),
                "turn": In(MEMORY_BITS),
                "i": In(shapes.rows),
                "sizes": In(shapes.sizes),
                "points": In(POINTS_BITS),
                "job": In(job()),
                "pile": Out(POINTS_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        divided, row = register(len(self.sizes), "divided"), self.i.payload
        m.d.sync += divided.eq(Cat(size != 1 for size in self.sizes))

        m.d.comb += self.i.ready.eq(1)
        p = Pipeline(m, "rim", self.i.valid)
        p.ungate()
        p.step(ends=[Cat(map(is_mark, words)) for words in points_of(row)], lanes=present_in(row))
        p.step(on_rim=p.lanes & Cat((ends & divided).any() for ends in p.ends))
        p.step(more=sum(p.on_rim))
        count = register(POINTS_BITS, "count")
        restarting = Signal()
        left = Pipeline(m, "left", restarting, faded=Const(0))
        if self._fades:
            fade(left, count, self.memory, self.turn)
        left.step()
        with m.If(left.valid):
            m.d.sync += count.eq(left.faded)
        with m.Elif(p.valid):
            m.d.sync += count.eq(count + p.more)

        measuring = Signal()
        pile = Pipeline(m, "pile", measuring)
        pile.step(few=count <= self.points[RIM_SHIFT:], share=times(count[:-RIM_SHIFT], PILE_QUARTERS)[2:])
        pile.step(points=Mux(pile.few, pile.share, 0))
        m.d.comb += self.pile.eq(pile.points)

        with m.FSM():
            with m.State("Idle"):
                with m.If(self.restart.go):
                    m.d.comb += restarting.eq(1)
                    m.next = "Restart"
                with m.Elif(self.job.go & ~p.busy):
                    m.d.comb += measuring.eq(1)
                    m.next = "Measure"
            with m.State("Restart"), m.If(left.valid):
                m.d.comb += self.restart.done.eq(1)
                m.next = "Idle"
            with m.State("Measure"), m.If(pile.valid):
                m.next = "Done"
            finish(m, self.job)
        return m
