"""Which stored points have a mark of saturation. They are outliers, so they shape no cluster."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In

from ..block import Block, Notice, notice, register
from ..labellers.ports import is_mark
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort, reads
from .shapes import Shapes


class Marks(Block):
    """Watches the rows that enter the point store, and keeps a bit for each point."""

    seek: Notice  # the next point is to be this `point`; it may come with the last row of the one before
    put: Notice  # a row of `words`; `end` marks a point's last
    features: Signal  # of a point; the words beyond them are 0, and no marks
    marking: Signal  # if it is low, no word is a mark
    marked: MemoryPort  # serves reads of a point's bit

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "seek": In(notice(point=shapes.index)),
                "put": In(notice(words=shapes.words, end=1)),
                "features": In(range(shapes.capacity.features + 1)),
                "marking": In(1),
                "marked": In(reads(shapes.capacity.points, 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        put, lanes = self.put, len(self.put.words)
        bits = RAM(m, "bits", 1, self._shapes.capacity.points)
        bits.read_by(self.marked)
        point, left = register(self._shapes.index, "point"), register(len(self.features), "features_left")
        with m.If(self.seek.valid):
            m.d.sync += [point.eq(self.seek.point), left.eq(self.features)]
        with m.Elif(put.valid):
            m.d.sync += left.eq(left - lanes)

        p = Pipeline(m, "row", put.valid, point=point, end=put.end)
        p.step(marks=Cat(map(is_mark, put.words)), present=Cat(left > lane for lane in range(lanes)))
        p.step(marked=(p.marks & p.present).any() & self.marking)
        earlier = Signal(name="earlier")  # one of the point's earlier rows has a mark
        with m.If(p.valid):
            m.d.sync += earlier.eq(Mux(p.end, 0, earlier | p.marked))
            bits.write(p.point, earlier | p.marked)
        return m
