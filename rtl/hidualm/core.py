"""The HiDUALM core: its buses, its blocks and the order of a job."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring

from ...reference.hidualm.capacity import HiDUALMCapacity
from ...reference.status import Status
from ..block import Block, assign, call, finish, job, share_job
from ..serial.core import build_serial
from ..shell import Shell, Stage, core_ports
from .bin_map import BinMap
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
        front, last_job = predict, merge.job
        if capacity.point_lanes > 1:
            m.submodules.bin_map = front = BinMap(shapes)
            last_job = _join_map(m, shell, front, predict, merge.job)
            m.d.comb += [walker.area.eq(front.area), front.measured.valid.eq(lanes[0].o.valid)]
            m.d.comb += front.measured.distance.eq(lanes[0].o.distance)  # a lone query goes to the first lane
        shell.feed(loader.rows, front.rows)
        shell.answer(front, most_under_way=4 * capacity.batch)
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
            loader.bundled.eq(shell.bundled),
            walker.forget.eq(shell.start),
            batch.rewind.eq(predict.rewind),
            linker.frontier.last_row.eq(store.last_row),
            grouping.stored.eq(loader.stored),
            zoom.stored.eq(loader.stored),
            merge.leaves.eq(zoom.leaves),
            predict.last_level.eq(zoom.last_level),
        ]

        stages = [shell.load_stage(loader.job), Stage(zoom.job, zoom.full, Status.RULES_FULL), Stage(last_job)]
        fewer = ~shell.settings.automatic & (merge.clusters < shell.settings.wanted_clusters)
        counts = {"clusters": merge.clusters, "leaves": zoom.leaves, "stored": loader.stored}
        outcome = Mux(fewer, Status.FEWER_CLUSTERS, Status.OK)
        shell.run_jobs(PHASES, stages, outcome, counts, loader.open, front)
        return m


def _join_map(m: Module, shell: Shell, bin_map: BinMap, predict: Predict, merge: Any) -> Any:
    """Put the map in front of `predict`. Returns a job that merges, and then draws the map if it is of use."""
    for source, sink in (
        (bin_map.survey, predict.survey),
        (predict.found, bin_map.found),
        (bin_map.ask, predict.job),
        (bin_map.questions, predict.rows),
        (predict.labels, bin_map.answers),
    ):
        wiring.connect(m, source, sink)
    m.d.sync += assign(bin_map, bundled=shell.bundled, last_bin=shell.settings.last_bin)
    m.d.comb += [predict.usable.eq(bin_map.usable), bin_map.asked_torn.eq(predict.torn)]
    both = job().create()
    with m.FSM():
        with m.State("Idle"), m.If(both.go):
            m.next = "Merge"
        with call(m, "Merge", merge):
            m.next = "Done"
            with m.If(shell.bundled):
                m.next = "Draw"
        with call(m, "Draw", bin_map.draw):
            m.next = "Done"
        finish(m, both)
    return both
