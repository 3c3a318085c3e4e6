"""Joins the hot blocks that touch, and numbers the clusters."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.capacity import next_power_of_two
from ..block import Block, Job, Notice, assign, job, lowest, net, notice, register, select
from ..pipeline import Pipeline, Skid
from ..ram import RAM, queue
from .shapes import Shapes

_SLACK = 8  # windows that can wait before `room` falls, and so cover the time until it has an effect again
_UNSEEN = 2  # windows that can enter before `room` shows them


class UnionFind(Block):
    """A block's parent is never a later block, so a root is its cluster's first. The model is `states_of`.

    A *link* joins a `high` block to a `low` one by one atomic step: the high block's parent becomes the lower of
    what it was and the low block. If it was neither of the two, that old parent and the low block make a new link,
    which goes round again. No step waits for another, so several links are in the ring at once.

    The inputs take turns, each for a whole pass. A visit ends a block's need of its parent, so that word then
    remembers where the list has the block's first hot cell.
    """

    plant: Notice  # a new `block`, which is its own parent
    window: Notice  # the `own` block, and the `numbers` of a window's. Those that are `linked` are lower, and touch it
    room: Signal  # if this is high, `lead` more windows can come
    visit: Notice  # for each block in turn, the `entry` of its first hot cell, and that entry's `index`
    labelled: Notice  # that `entry`, its cluster's `label`, and whether the cluster is `new`
    recall: Job  # after the visits: give the index that came with this `block`
    index: Signal  # that index, from `recall.done` on
    restart: Signal  # a pulse, before the visits
    clusters: Signal  # after them
    busy: Signal  # a clock late: some input is still being worked on

    def __init__(self, shapes: Shapes, lead: int) -> None:
        self._shapes, self._lead, blocks = shapes, lead, range(shapes.capacity.blocks)
        colours = shapes.layout.hashing.colours
        self._window = {"own": blocks, "numbers": data.ArrayLayout(blocks, colours), "linked": colours}
        super().__init__(
            {
                "plant": In(notice(block=blocks)),
                "window": In(notice(**self._window)),
                "room": Out(1),
                "visit": In(notice(entry=shapes.entry, index=range(shapes.capacity.cells))),
                "recall": In(job(block=blocks)),
                "index": Out(range(shapes.capacity.cells)),
                "labelled": Out(notice(entry=shapes.entry, label=shapes.table.label_bits, new=1)),
                "restart": In(1),
                "clusters": Out(range(len(blocks) + 1)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, blocks = Module(), self._shapes.capacity.blocks
        links, linking = self._links(m)
        visited, again = register(range(blocks), "visited"), Signal(name="again")
        next_high, next_low = register(range(blocks), "next_high"), register(range(blocks), "next_low")
        m.d.comb += links.ready.eq(~again)
        with m.If(self.visit.valid):
            m.d.sync += visited.eq(visited + 1)

        recalling, recalled = Signal(name="recalling"), Signal(name="recalled")
        m.d.sync += [recalling.eq(self.recall.go & ~recalled), recalled.eq(self.recall.go)]

        sources = [again, links.valid & ~again, self.plant.valid, self.visit.valid, recalling]
        word = range(self._shapes.capacity.cells)
        p = Pipeline(m, "ring", Cat(sources).any())
        p.ungate()
        p.step(
            high=select(sources, [next_high, links.payload.high, self.plant.block, visited, self.recall.block]),
            low=select(sources, [next_low, links.payload.low, self.plant.block, self.visit.index, len(word) - 1]),
            overwrites=self.plant.valid | self.visit.valid,
            visiting=self.visit.valid,
            recalling=recalling,  # it offers the highest index, and so lowers nothing
            entry=self.visit.entry,
        )
        parents = RAM(m, "parents", word, blocks)
        parents.update(p, p.high, lambda old: Mux(p.overwrites | (p.low < old), p.low, old))
        p.drop("address", "older", "same", "updated")
        p.step(parent=p.old, is_root=p.old == p.high, is_low=p.old == p.low, is_lower=p.old < p.low)

        m.d.sync += again.eq(p.valid & ~p.overwrites & ~p.recalling & ~p.is_root & ~p.is_low)
        m.d.sync += [next_high.eq(Mux(p.is_lower, p.low, p.parent)), next_low.eq(Mux(p.is_lower, p.parent, p.low))]
        m.d.sync += self.recall.done.eq(p.valid & p.recalling)
        with m.If(p.valid):
            m.d.sync += self.index.eq(p.parent)

        p.keep(p.visiting)
        p.only("high", "parent", "is_root", "entry")
        self._label(m, p)
        with m.If(self.restart):
            m.d.sync += [visited.eq(0), self.clusters.eq(0)]
        m.d.sync += self.busy.eq(self.window.valid | linking | Cat(sources).any() | p.busy)
        return m

    def _label(self, m: Module, p: Pipeline) -> None:
        """A root takes the next label. Any other block takes that of its parent, which has had its visit."""
        shapes = self._shapes
        with m.If(p.valid & p.is_root):
            m.d.sync += self.clusters.eq(self.clusters + 1)
        p.step(next_label=self.clusters[: shapes.table.label_bits])
        labels = RAM(m, "labels", shapes.table.label_bits, shapes.capacity.blocks)
        labels.update(
            p, p.parent[: len(p.high)], lambda of_parent: Mux(p.is_root, p.next_label, of_parent), into=p.high
        )
        p.step(label=p.updated)
        m.d.comb += assign(self.labelled, valid=p.valid, entry=p.entry, label=p.label, new=p.is_root)

    def _links(self, m: Module) -> tuple[stream.Interface, Value]:
        """The windows' links, one at a time; and whether any is yet to come."""
        depth, layout = next_power_of_two(self._lead + _UNSEEN + _SLACK), data.StructLayout(self._window)
        windows = stream.Signature(layout).create(path=("windows",))
        queue(m, self.window.valid, Cat(getattr(self.window, name) for name in self._window), depth, windows)
        waiting = Signal(range(depth + 1), name="waiting_windows")
        m.d.sync += waiting.eq(waiting + self.window.valid - (windows.valid & windows.ready))
        m.d.sync += self.room.eq(waiting < depth - self._lead - _UNSEEN)

        m.submodules.links = links = Skid({"high": self._window["own"], "low": self._window["own"]})
        held, picked = register(layout, "held"), register(len(self.window.linked), "picked")
        holding, more = Signal(name="holding"), Signal(name="more")  # `more`: it has links left beside the picked one
        m.d.comb += links.i.valid.eq(holding)
        m.d.comb += assign(links.i.payload, high=held.own, low=select(list(picked), list(held.numbers)))
        m.d.comb += windows.ready.eq(links.i.ready & ~more)
        left = net(m, "left", Mux(more, held.linked, windows.payload.linked))
        rest = net(m, "rest", left & ~lowest(left))
        with m.If(windows.ready):
            m.d.sync += held.eq(windows.payload)
        with m.If(links.i.ready):
            m.d.sync += [picked.eq(lowest(left)), held.linked.eq(rest)]
            m.d.sync += [holding.eq(more | windows.valid), more.eq((more | windows.valid) & rest.any())]
        return links.o, waiting.any() | holding | links.o.valid
