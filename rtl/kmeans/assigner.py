"""The first half of one of Lloyd's steps: each item takes the cluster of the nearest centre."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.capacity import next_power_of_two
from ..block import Block, Notice, assign, notice
from ..pipeline import Pipeline
from ..ram import queue
from ..statistics import TallySizes
from .shapes import item_layout, item_notice

_UNCOUNTED = 3  # more than the rows that can be asked for before `room` shows it
_ON_THE_WAY = 40  # about the clocks that a row spends outside the labeller. With fewer, a walk is only slower


class Assigner(Block):
    """Sends each item's middle to a labeller, keeps the item meanwhile, and gives it back with its new label.

    Neither a learner's reads nor a labeller's results can stall, so there are three queues: of the points that wait for
    the labeller, of the items, and of the labels. A row holds a place in all three from `asking` until it has left.
    """

    relabels: Signal  # or else the items keep their labels. Change it only while `busy` is low
    room: Signal  # for another row
    asking: Signal  # the learner takes that room
    i: Notice  # the rows that it asked for
    points: stream.Interface  # to the labeller: `words` and `end`
    nearest: Notice  # from it: each point's `label`
    o: Notice  # the rows of `i` that have a weight, in order
    busy: Signal  # a row is under way

    def __init__(self, sizes: TallySizes, labeller_latency: int) -> None:
        self._sizes, self._depth = sizes, next_power_of_two(sizes.rows + labeller_latency + _ON_THE_WAY)
        point = data.StructLayout({"words": item_layout(sizes)["lows"].shape, "end": 1})
        super().__init__(
            {
                "relabels": In(1),
                "room": Out(1),
                "asking": In(1),
                "i": In(item_notice(sizes)),
                "points": Out(stream.Signature(point)),
                "nearest": In(notice(label=range(sizes.clusters))),
                "o": Out(item_notice(sizes)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, sizes, depth = Module(), self._sizes, self._depth
        layout, lows = item_layout(sizes), self.i.lows
        middles = [(low + high)[1:] for low, high in zip(lows, self.i.highs, strict=True)] if sizes.spans else lows
        p = Pipeline(m, "arrival", self.i.valid, label=self.i.label, end=self.i.end)
        p.step(
            item=Cat(getattr(self.i, name) for name in layout.members), middle=Cat(middles), empty=self.i.weight == 0
        )
        dropping = p.valid & p.empty
        p.keep(~p.empty)

        items, labels = stream.Signature(layout).create(), stream.Signature(range(sizes.clusters)).create()
        queue(m, p.valid & self.relabels, Cat(p.middle, p.end), depth, self.points, "points")
        queue(m, p.valid, p.item, depth, items, "items")
        labelled = Mux(self.relabels, self.nearest.valid, p.valid & p.end)
        queue(m, labelled, Mux(self.relabels, self.nearest.label, p.label), depth, labels, "labels")

        m.d.comb += [items.ready.eq(labels.valid), labels.ready.eq(items.valid & items.payload.end)]
        m.d.sync += assign(self.o, valid=items.valid & labels.valid, label=labels.payload)
        m.d.sync += assign(self.o, **{name: items.payload[name] for name in layout.members})

        under_way = Signal(range(depth + 1))
        m.d.sync += under_way.eq(under_way + self.asking - dropping - self.o.valid)
        m.d.sync += self.room.eq(under_way < depth - _UNCOUNTED)
        m.d.comb += self.busy.eq(under_way != 0)
        return m
