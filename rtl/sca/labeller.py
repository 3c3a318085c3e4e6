"""The second pass over the points: painting the cells with their labels, and looking those up."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from ..axi import axi_stream
from ..block import Block, assign, call, finish, job, register
from ..bundles import keep_of, label_words, unlabelled
from ..deep_ram import look_up
from ..pipeline import Pipeline, Scan
from ..ram import queue
from .shapes import Shapes

LABELS_UNDER_WAY = 64


class Painter(Block):
    """Replaces each cell's basin by its label, at one cell per clock. `write` is for every group at once.

    The cells at one place of all groups give one word of labels. So each group ends with a whole copy.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        ports = {"read": shapes.cell_reads, "names": shapes.parent_reads, "write": shapes.group_writes}
        super().__init__({"job": In(job(cells=shapes.cells)), **{name: Out(port) for name, port in ports.items()}})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, bits, labels = self._shapes, self._shapes.group_bits, self.write.data.labels
        m.submodules.scan = scan = Scan(shapes.places)
        count = register(shapes.cells, "count")
        m.d.sync += count.eq((self.job.cells + len(labels) - 1) >> bits << bits)
        p = scan.pipeline(m, "paint")
        p.step(basin=look_up(p, m, self.read, shapes.cell_latency, p.index).body.taken.basin)
        name = look_up(p, m, self.names, shapes.basin_latency, p.basin)
        m.d.sync += assign(self.write, en=p.valid & p.index[:bits].all(), addr=p.index[bits:])
        with m.If(p.valid):
            m.d.sync += labels.eq(Cat(*labels[1:], name))
        m.d.sync += scan.draining.eq(scan.valid | p.busy)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.next = "Paint"
            with call(m, "Paint", scan.job, count=count):
                m.next = "Done"
            finish(m, self.job)
        return m


class Labeller(Block):
    """Labels a frame, each lane from its own group. Unless `usable`, every label is −1; so is that of a torn point."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, lanes = shapes, shapes.capacity.point_lanes
        super().__init__(
            {
                "job": In(job()),
                "usable": In(1),
                "rows": In(shapes.rows),
                "located": In(shapes.located),
                "reads": Out(shapes.group_reads).array(lanes),
                "labels": Out(axi_stream(lanes)),
                "torn": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, located, bits = self._shapes, self.located, self._shapes.group_bits
        labelling, taking = Signal(), Signal()
        p = Pipeline(m, "label", located.valid & labelling, last=located.last, present=located.present)
        p.let(torn=located.last & located.torn, slots=[address[:bits] for address in located.addresses])
        for port, address in zip(self.reads, located.addresses, strict=True):
            m.d.comb += assign(port, en=p.valid, addr=address[bits:])
        for _ in range(shapes.group_latency):
            p.step()
        found = zip(self.reads, p.slots, strict=True)
        # Before a fit the cells are undefined, and that must not reach the port even as a glitch.
        p.step(labels=[Mux(self.usable, Value.cast(Array(port.data.labels)[slot]), 0) for port, slot in found])

        # The look-ups cannot stall, so a row is taken only while the queue has room for all on their way.
        out = stream.Signature(shapes.labelled).create()
        queue(
            m,
            p.valid,
            Cat(p.labels, p.present, unlabelled(p.present, self.usable, p.torn), p.last),
            LABELS_UNDER_WAY,
            out,
        )
        item = out.payload
        words = label_words(item.labels, item.void)
        m.d.comb += assign(self.labels, tvalid=out.valid, tdata=words, tlast=item.last, tkeep=keep_of(item.present))
        m.d.comb += out.ready.eq(self.labels.tready)
        taken, given = self.rows.valid & self.rows.ready, Signal()
        closing, finished = taken & self.rows.payload.last, Signal()
        under_way = Signal(range(LABELS_UNDER_WAY + 1))
        m.d.sync += [given.eq(out.valid & out.ready), finished.eq(out.valid & out.ready & item.last)]
        m.d.sync += under_way.eq(under_way + taken - given)
        m.d.sync += self.rows.ready.eq(taking & ~closing & (under_way < LABELS_UNDER_WAY - 2))
        with m.If(closing):
            m.d.sync += [taking.eq(0), self.torn.eq(self.rows.payload.torn)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [labelling.eq(1), taking.eq(1)]
                m.next = "Label"
            with m.State("Label"), m.If(finished):
                m.d.sync += labelling.eq(0)
                m.next = "Done"
            finish(m, self.job)
        return m
