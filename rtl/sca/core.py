"""The SCA core: its buses, its blocks and the order of a job."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring

from ...reference.sca.capacity import SCACapacity
from ...reference.sca.settings import PERSISTENCE_STEPS
from ...reference.status import Status
from ..block import Block, assign
from ..deep_ram import share_reads, share_writes
from ..serial.core import build_serial
from ..shell import Shell, Stage, core_ports
from .binner import Binner
from .counter import Counter
from .labeller import LABELS_UNDER_WAY, Labeller
from .lattice import build_lattice
from .program import SCAProgram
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

    def __init__(self, capacity: SCACapacity | None = None, **sizes: Any) -> None:
        self.capacity = replace(capacity, **sizes) if capacity else SCACapacity(**sizes)
        self.registers = register_table(self.capacity)
        super().__init__(core_ports(self.capacity))

    def elaborate(self, platform: Any) -> Module:
        if self.capacity.serial:
            return build_serial(self, SCAProgram(self.capacity), PHASES)
        m = Module()
        capacity, shapes = self.capacity, Shapes(self.capacity)
        shell = Shell(m, self, capacity.features)
        settings = shell.settings
        store, layout, heat = build_lattice(m, shapes, settings)
        m.submodules.binner = binner = Binner(shapes)
        m.submodules.counter = counter = Counter(shapes)
        m.submodules.states = states = States(shapes)
        m.submodules.labeller = labeller = Labeller(shapes)

        shell.feed(counter.rows, labeller.rows)
        shell.answer(labeller, LABELS_UNDER_WAY)
        wiring.connect(m, settings, states.settings)
        wiring.connect(m, counter.lay, layout.job)
        wiring.connect(m, binner.o, counter.located, labeller.located)
        share_reads(m, store.read, states.read)
        share_writes(m, store.write, layout.write, states.write)
        for group, adder in enumerate(counter.adders):
            share_reads(m, store.group_reads[group], adder.read, labeller.reads[group])
            share_writes(m, store.group_writes[group], adder.write, states.paint)
        m.d.comb += assign(binner.i, valid=shell.rows.valid & shell.rows.ready, payload=shell.rows.payload)
        m.d.comb += assign(binner, sizes=layout.sizes, geometry=layout.geometry)
        m.d.comb += assign(states, geometry=layout.geometry, heat_steps=heat.steps)
        m.d.comb += [states.cluster.eq(shell.cluster), shell.cluster_size.eq(states.size)]

        steps = Signal.like(heat.steps)
        unsuited = Mux(settings.coverage, settings.wanted_clusters == 0, settings.max_steps > PERSISTENCE_STEPS)
        m.d.sync += steps.eq(Mux(settings.coverage & states.reached, states.step, heat.steps))
        outcome = Signal(range(len(Status)))
        m.d.sync += outcome.eq(Mux(Mux(settings.coverage, ~states.reached, heat.stalled), Status.STALLED, Status.OK))
        with m.If(states.clusters < settings.wanted_clusters):
            m.d.sync += outcome.eq(Status.FEWER_CLUSTERS)
        with m.If(counter.full):
            m.d.sync += outcome.eq(Status.COUNTER_FULL)

        stages = [
            shell.load_stage(counter.job, clash=layout.too_large | unsuited),
            Stage(heat.job),
            Stage(states.job, states.full, Status.BASINS_FULL),
        ]
        counts = {"clusters": states.clusters, "basins": states.basins, "steps": steps}
        shell.run_jobs(PHASES, stages, outcome, counts, counter.open, labeller)
        return m
