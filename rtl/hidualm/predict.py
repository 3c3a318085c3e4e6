"""Labels a frame of any length, a batch of points at a time."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..axi import WORD_BITS, axi_stream
from ..block import Block, assign, call, finish, job, register
from ..pipeline import Pipeline, Scan, Skid
from ..ram import RAM
from .shapes import Shapes, Task

_PATIENCE = 31  # idle clocks after which a part-filled batch is labelled


class Predict(Block):
    """Walks each batch down the rules, then searches for the points that matched none.

    The next batch fills while this one's labels leave. A pause in the input closes a batch, so no
    label waits for later points. Unless `usable`, every label is −1; so is that of a torn point.
    A `survey` only walks a batch of cells, and tells what it `found`: there, `label` is a cluster.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "survey": In(job()),
                "found": Out(shapes.arrival),
                "usable": In(1),
                "last_level": In(shapes.level),
                "rows": In(shapes.rows),
                "put": Out(shapes.put),
                "rewind": Out(1),
                "walk": Out(shapes.walk),
                "arrival": In(shapes.arrival),
                "clusters": Out(shapes.index_reads),
                "query": Out(shapes.candidate),
                "link": Out(shapes.link_job),
                "answers": In(shapes.attached),
                "labels": Out(axi_stream(1)),
                "torn": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes, batch, row = self._shapes, self._shapes.capacity.batch, self.rows.payload
        count, level = register(range(batch + 1), "count"), register(shapes.level, "level")
        idle, between, closing, final_level = register(range(_PATIENCE + 1), "idle"), Signal(), Signal(), Signal()
        results = RAM(m, "results", data.StructLayout({"cluster": shapes.index, "outlier": 1}), batch)
        m.d.comb += assign(self.put, valid=self.rows.valid & self.rows.ready, words=row.words, end=row.end)

        p = Pipeline(m, "arrival", self.arrival.valid & final_level, slot=self.arrival.slot)
        p.let(outlier=self.arrival.outlier, missed=self.arrival.missed & ~self.arrival.outlier)
        p.fetch(cluster=(self.clusters, self.arrival.label))
        m.d.comb += assign(self.query, valid=p.valid & p.missed & ~self.survey.go, group=p.slot)
        m.d.comb += assign(self.query.span, start=p.slot, size=1)
        m.d.sync += assign(self.found, valid=p.valid & self.survey.go, slot=p.slot, label=p.cluster)
        m.d.sync += assign(self.found, missed=p.missed, outlier=p.outlier)
        with m.If(p.valid):
            results.write_fields(p.slot, cluster=p.cluster, outlier=p.outlier)
        with m.Elif(self.answers.valid):
            results.write_fields(self.answers.group, cluster=self.answers.nearest)

        send = job(count=count.shape(), last=1, torn=1).create()
        sending = self._send(m, send, results)
        with m.If(send.done):
            m.d.sync += send.go.eq(0)

        with m.FSM():
            with m.State("Idle"):
                m.d.sync += [count.eq(batch), level.eq(0)]
                with m.If(self.job.go):
                    m.next = "Rewind"
                with m.Elif(self.survey.go):
                    m.next = "Level"
            with m.State("Rewind"):
                m.d.comb += self.rewind.eq(1)
                m.d.sync += [count.eq(0), between.eq(0), level.eq(0), closing.eq(0), self.torn.eq(0)]
                m.next = "Fill"
            with m.State("Fill"):
                m.d.comb += self.rows.ready.eq(1)
                m.d.sync += idle.eq(idle + 1)
                with m.If(self.rows.valid):
                    m.d.sync += [count.eq(count + row.end), between.eq(row.end), idle.eq(0)]
                    m.d.sync += [closing.eq(row.last), self.torn.eq(row.last & row.torn)]
                    with m.If(row.last | (row.end & (count == batch - 1))):
                        m.next = "Wait"
                with m.Elif(between & (idle == _PATIENCE)):
                    m.next = "Wait"
            with m.State("Wait"), m.If(~send.go):
                m.next = "Send"
                with m.If(self.usable):
                    m.next = "Level"
            with m.State("Level"):
                m.d.sync += final_level.eq(level == self.last_level)
                m.next = "Walk"
            with call(m, "Walk", self.walk, level=level, count=count, predicting=1):
                m.d.sync += level.eq(level + 1)
                m.next = "Level"
                with m.If(final_level):
                    m.next = "Arrive"
            with m.State("Arrive"), m.If(~p.busy):
                m.d.sync += final_level.eq(0)
                m.next = "Search"
                with m.If(self.survey.go):
                    m.next = "Surveyed"
            with m.State("Surveyed"):
                m.d.comb += self.survey.done.eq(1)
                m.next = "Idle"
            with call(m, "Search", self.link, task=Task.QUERIES):
                m.next = "Send"
            with m.State("Send"):
                m.d.sync += assign(send, go=1, count=count, last=closing, torn=self.torn)
                m.next = "Rewind"
                with m.If(closing):
                    m.next = "Flush"
            with m.State("Flush"), m.If(~send.go & ~sending):
                m.next = "Done"
            finish(m, self.job)
        return m

    def _send(self, m: Module, send: Any, results: RAM) -> Any:
        """Stream a batch's results out. Returns whether a label is still on offer."""
        m.submodules.scan = scan = Scan(self._shapes.capacity.batch)
        m.submodules.out = out = Skid({"label": WORD_BITS, "last": 1}, steady=True)
        m.d.comb += [*assign(scan.job, go=send.go, count=send.count), send.done.eq(scan.job.done)]
        p = scan.pipeline(m, "send", advance=out.i.ready)
        p.fetch(result=(results.port(), p.index))
        unlabelled = ~self.usable | (p.last & send.torn) | p.result.outlier
        m.d.comb += [out.i.valid.eq(p.valid), scan.draining.eq(p.busy)]
        m.d.comb += assign(out.i.payload, label=Mux(unlabelled, -1, p.result.cluster), last=p.last & send.last)
        m.d.comb += assign(
            self.labels, tvalid=out.o.valid, tdata=out.o.payload.label, tlast=out.o.payload.last, tkeep=-1
        )
        m.d.comb += out.o.ready.eq(self.labels.tready)
        return out.o.valid
