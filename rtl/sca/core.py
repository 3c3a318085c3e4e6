"""The SCA core: its buses, its blocks and the order of a job."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import PERSISTENCE_STEPS
from ...reference.status import Status
from ..block import Block, assign
from ..control import Stage, core_ports, run_jobs
from ..deep_ram import share_reads, share_writes
from ..registers import RegisterFile
from ..unpacker import Unpacker
from .lattice import build_lattice
from .points import Binner, Counter, Labeller
from .registers import PHASES, register_table
from .shapes import Shapes
from .states import States


class SCACore(Block):
    """All of SCA behind AXI4-Stream and AXI4-Lite. The model is `reference.SCA`.

    Write the settings, then `start`. The next frame on `s_axis` is fitted; each frame after it
    is labelled on `m_axis`. Give an `SCACapacity`, or its fields as keywords.

    Examples
    --------
    >>> len(SCACore(features=3, cells=4096).s_axis.tdata)
    64
    """

    def __init__(self, capacity: SCACapacity | None = None, **sizes: int) -> None:
        self.capacity = replace(capacity, **sizes) if capacity else SCACapacity(**sizes)
        self.registers = register_table(self.capacity)
        super().__init__(core_ports(self.capacity.bus_words))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, shapes = self.capacity, Shapes(self.capacity)
        m.submodules.registers = registers = RegisterFile(self.registers)
        m.submodules.unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words, lanes=capacity.features, bits=capacity.input_bits, features=capacity.features
        )
        settings = registers.settings
        store, layout, heat = build_lattice(m, shapes, settings)
        m.submodules.binner = binner = Binner(shapes)
        m.submodules.counter = counter = Counter(shapes)
        m.submodules.states = states = States(shapes)
        m.submodules.labeller = labeller = Labeller(shapes)

        wiring.connect(m, wiring.flipped(self.s_axi), registers.bus)
        wiring.connect(m, wiring.flipped(self.s_axis), unpacker.i)
        wiring.connect(m, labeller.labels, wiring.flipped(self.m_axis))
        wiring.connect(m, settings, states.settings)
        wiring.connect(m, counter.lay, layout.job)
        wiring.connect(m, binner.o, counter.located, labeller.located)
        wiring.connect(m, labeller.names, states.names)
        share_reads(m, store.read, counter.read, states.read, labeller.read)
        share_writes(m, store.write, layout.write, counter.write, states.write)
        for reader in (counter, labeller):
            m.d.comb += assign(reader.rows, valid=unpacker.o.valid, payload=unpacker.o.payload)
        m.d.sync += unpacker.features.eq(settings.features)
        m.d.comb += unpacker.o.ready.eq(counter.rows.ready | labeller.rows.ready)
        m.d.comb += assign(binner.i, valid=unpacker.o.valid & unpacker.o.ready, payload=unpacker.o.payload)
        m.d.comb += assign(binner, sizes=layout.sizes, geometry=layout.geometry)
        m.d.comb += assign(states, geometry=layout.geometry, heat_steps=heat.steps)
        m.d.comb += counter.frame_points.eq(settings.frame_points)

        # Settings that are in range one by one, but not together.
        clash, steps = Signal(), Signal.like(heat.steps)
        unsuited = Mux(settings.coverage, settings.wanted_clusters == 0, settings.max_steps > PERSISTENCE_STEPS)
        m.d.sync += clash.eq(registers.stale | layout.too_large | unsuited)
        m.d.sync += steps.eq(Mux(settings.coverage & states.reached, states.step, heat.steps))
        outcome = Signal(range(len(Status)))
        m.d.sync += outcome.eq(Mux(Mux(settings.coverage, ~states.reached, heat.stalled), Status.STALLED, Status.OK))
        with m.If(states.clusters < settings.wanted_clusters):
            m.d.sync += outcome.eq(Status.FEWER_CLUSTERS)
        with m.If(counter.full):
            m.d.sync += outcome.eq(Status.COUNTER_FULL)

        stages = [
            Stage(counter.job, clash | (counter.status != Status.OK), Mux(clash, Status.BAD_SETTING, counter.status)),
            Stage(heat.job),
            Stage(states.job, states.full, Status.BASINS_FULL),
        ]
        counts = {"clusters": states.clusters, "basins": states.basins, "steps": steps}
        run_jobs(m, registers, unpacker, PHASES, stages, outcome, counts, counter.open, labeller)
        return m
