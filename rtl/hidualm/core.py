"""The HiDUALM core: its buses, its blocks and the order of a job."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.capacity import HiDUALMCapacity
from ...reference.status import Status
from ..axi import axi_lite, axi_stream
from ..block import Block, assign, call, share_job
from ..registers import RegisterFile
from ..unpacker import Unpacker
from .grouping import Grouping
from .merge import Merge
from .predict import Predict
from .registers import TIMED_PHASES, register_table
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

    def __init__(self, capacity: HiDUALMCapacity | None = None, **sizes: int) -> None:
        self.capacity = replace(capacity, **sizes) if capacity else HiDUALMCapacity(**sizes)
        self.registers = register_table(self.capacity)
        super().__init__(
            {"s_axi": In(axi_lite()), "s_axis": In(axi_stream(self.capacity.bus_words)), "m_axis": Out(axi_stream(1))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, shapes = self.capacity, Shapes(self.capacity)
        m.submodules.registers = registers = RegisterFile(self.registers)
        m.submodules.unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=capacity.feature_lanes,
            bits=capacity.input_bits,
            features=capacity.features,
        )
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
        grouping.span_readers = [cutter.spans, linker.spans]

        wiring.connect(m, wiring.flipped(self.s_axi), registers.bus)
        wiring.connect(m, wiring.flipped(self.s_axis), unpacker.i)
        wiring.connect(m, predict.labels, wiring.flipped(self.m_axis))
        wiring.connect(m, registers.settings, loader.settings, zoom.settings, merge.settings)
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
        for reader in (loader, predict):
            m.d.comb += assign(reader.rows, valid=unpacker.o.valid, payload=unpacker.o.payload)
        m.d.comb += assign(unpacker, features=registers.settings.features)
        m.d.comb += unpacker.o.ready.eq(loader.rows.ready | predict.rows.ready)
        m.d.comb += [
            store.rewind.eq(registers.commands.start),
            walker.forget.eq(registers.commands.start),
            batch.rewind.eq(predict.rewind),
            linker.frontier.last_row.eq(store.last_row),
            grouping.stored.eq(loader.stored),
            zoom.stored.eq(loader.stored),
            merge.leaves.eq(zoom.leaves),
            predict.last_level.eq(zoom.last_level),
        ]
        self._control(m, registers, unpacker, loader, zoom, merge, predict)
        return m

    def _control(
        self,
        m: Module,
        registers: RegisterFile,
        unpacker: Unpacker,
        loader: Loader,
        zoom: Zoom,
        merge: Merge,
        predict: Predict,
    ) -> None:
        readings, start = registers.readings, registers.commands.start
        status, fitted = Signal(range(len(Status)), init=Status.NOT_FITTED), Signal()
        torn = Signal()
        m.d.sync += predict.usable.eq(fitted & (merge.clusters != 0))
        m.d.comb += readings.status.eq(Mux(torn, Status.FRAME_TORN, status))
        for name, count in (("clusters", merge.clusters), ("leaves", zoom.leaves), ("stored", loader.stored)):
            m.d.comb += getattr(readings, name).eq(Mux(fitted, count, 0))

        with m.If(registers.changed | start):
            m.d.sync += [status.eq(Status.NOT_FITTED), fitted.eq(0), torn.eq(0)]

        with m.FSM() as fsm:
            with m.State("IDLE"):
                with m.If(start):
                    m.next = "LOAD"
                with m.Elif(unpacker.holding):
                    m.next = "PREDICT"
            with call(m, "LOAD", loader.job):
                m.next = "ZOOM"
                with m.If(registers.stale | (loader.status != Status.OK)):
                    m.d.sync += status.eq(Mux(registers.stale, Status.BAD_SETTING, loader.status))
                    m.next = "IDLE"
            with call(m, "ZOOM", zoom.job):
                m.next = "MERGE"
                with m.If(zoom.full):
                    m.d.sync += status.eq(Status.RULES_FULL)
                    m.next = "IDLE"
            with call(m, "MERGE", merge.job):
                fewer = ~registers.settings.automatic & (merge.clusters < registers.settings.wanted_clusters)
                m.d.sync += [status.eq(Mux(fewer, Status.FEWER_CLUSTERS, Status.OK)), fitted.eq(1)]
                m.next = "IDLE"
            with call(m, "PREDICT", predict.job):
                m.d.sync += torn.eq(predict.torn)
                m.next = "IDLE"

        idle = fsm.ongoing("IDLE")
        m.d.comb += registers.locked.eq(~idle | unpacker.holding)
        # A write in progress goes first, so that a frame never starts under changing settings.
        m.d.sync += unpacker.open.eq((idle & ~registers.writing) | loader.open | fsm.ongoing("PREDICT"))

        arrived = Signal()  # the load is timed from its first word
        m.d.sync += arrived.eq(~idle & (arrived | unpacker.holding))
        for phase in TIMED_PHASES:
            cycles = getattr(readings, f"{phase.name.lower()}_cycles")
            with m.If(start):
                m.d.sync += cycles.eq(0)
            with m.Elif(fsm.ongoing(phase.name) & (arrived | unpacker.holding)):
                m.d.sync += cycles.eq(cycles + 1)
            with m.If(fsm.ongoing(phase.name)):
                m.d.comb += readings.phase.eq(phase)
