"""The HiDUALM core: its buses, its blocks and the order of a job."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring

from ...reference.hidualm.capacity import HiDUALMCapacity
from ...reference.status import Status
from ..block import Block, assign, share_job
from ..serial.core import build_serial
from ..shell import Shell, Stage, core_ports
from .grouping import Grouping
from .merge import Merge
from .predict import Predict
from .program import HiDUALMProgram
from .registers import PHASES, register_table
from .shapes import Shapes
from .store import Loader, PointStore
from .zoom import Zoom


class HiDUALMCore(Block):
    """All of HiDUALM behind AXI4-Stream and AXI4-Lite. The model is `reference.HiDUALM`.

    Write the settings, then `start`. The next frame on `s_axis` is fitted; each frame after it
    is labelled on `m_axis`. Give a `HiDUALMCapacity`, or its fields as keywords.

    Examples
    --------
    >>> len(HiDUALMCore(features=4, points=256).s_axis.tdata)
    64
    """

    def __init__(self, capacity: HiDUALMCapacity | None = None, **sizes: Any) -> None:
        self.capacity = replace(capacity, **sizes) if capacity else HiDUALMCapacity(**sizes)
        self.registers = register_table(self.capacity)
        super().__init__(core_ports(self.capacity))

    def elaborate(self, platform: Any) -> Module:
        if self.capacity.serial:
            return build_serial(self, HiDUALMProgram(self.capacity), PHASES)
        m = Module()
        capacity, shapes = self.capacity, Shapes(self.capacity)
        shell = Shell(m, self, capacity.feature_lanes)
        m.submodules.loader = loader = Loader(shapes)
        m.submodules.grouping = grouping = Grouping(shapes)
        m.submodules.predict = predict = Predict(shapes)
        m.submodules.zoom = zoom = Zoom(shapes, [grouping.progress])
        m.submodules.merge = merge = Merge(shapes, [grouping.clusters, predict.clusters])
        cutter, walker, linker = zoom.cutter, zoom.walker, merge.linker

        # The lanes read at once, so each has its own ports; the other blocks take turns.
        lanes = [lane.linkage for lane in linker.frontier.lanes]
        stored_readers = [[cutter.stored, walker.stored], *([port] for lane in lanes for port in lane.stored)]
        batch_readers = [[walker.batch], *([lane.batch] for lane in lanes)]
        m.submodules.store = store = PointStore(shapes, capacity.points, stored_readers)
        m.submodules.batch = batch = PointStore(shapes, capacity.batch, batch_readers)
        grouping.order_readers = [[cutter.order], *([port] for lane in lanes for port in lane.order)]
        sizes = shapes.span_reads.create()
        grouping.span_readers = [[cutter.spans, sizes], [linker.spans]]

        m.d.sync += [*assign(sizes, en=~zoom.job.go, addr=shell.cluster), shell.cluster_size.eq(sizes.data.size)]
        shell.feed(loader.rows, predict.rows)
        shell.answer(predict, most_under_way=4 * capacity.batch)
        wiring.connect(m, shell.settings, loader.settings, zoom.settings, merge.settings)
        for source, sink in (
            (loader.put, store.put),
            (predict.put, batch.put),
            (predict.walk, zoom.walk),
            (walker.arrival, predict.arrival),
            (predict.query, linker.query),
            (predict.link, merge.link),
            (linker.answers, predict.answers),
        ):
            wiring.connect(m, source, sink)
        share_job(m, grouping.job, zoom.regroup, merge.regroup)
        m.d.comb += [
            store.rewind.eq(shell.start),
            walker.forget.eq(shell.start),
            batch.rewind.eq(predict.rewind),
            linker.frontier.last_row.eq(store.last_row),
            grouping.stored.eq(loader.stored),
            zoom.stored.eq(loader.stored),
            merge.leaves.eq(zoom.leaves),
            predict.last_level.eq(zoom.last_level),
        ]

        stages = [shell.load_stage(loader.job), Stage(zoom.job, zoom.full, Status.RULES_FULL), Stage(merge.job)]
        fewer = ~shell.settings.automatic & (merge.clusters < shell.settings.wanted_clusters)
        counts = {"clusters": merge.clusters, "leaves": zoom.leaves, "stored": loader.stored}
        outcome = Mux(fewer, Status.FEWER_CLUSTERS, Status.OK)
        shell.run_jobs(PHASES, stages, outcome, counts, loader.open, predict)
        return m
