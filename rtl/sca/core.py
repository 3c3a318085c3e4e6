"""The SCA core: a learner and a cell map labeller, inside the shell."""

from dataclasses import replace
from typing import Any

from amaranth import Module
from amaranth.lib import wiring

from ...reference.sca.capacity import SCACapacity
from ..block import assign
from ..clustering_shell import ClusteringShell
from ..core import Core
from ..kmeans.shell import RefiningShell
from ..labellers.cell_map import CellMapLabeller
from ..serial.core import build_serial
from ..shell import Stage
from .learner import Learner
from .lent_map import LentMap
from .program import SCAProgram
from .registers import PHASES, register_table, table_capacity
from .shapes import Shapes


def build_labeller(capacity: SCACapacity) -> CellMapLabeller:
    """The labeller that reads a `Learner`'s table."""
    return CellMapLabeller(table_capacity(capacity), LentMap.latency_of(Shapes(capacity)), top_cell=False)


class SCACore(Core):
    """All of SCA behind AXI4-Stream and AXI4-Lite. The model is `reference.SCA`.

    Write the settings, then `start`. The next frame on `s_axis` is fitted; each frame after it
    is labelled on `m_axis`. Give an `SCACapacity`, or its fields as keywords.

    Examples
    --------
    >>> len(SCACore(features=3, cells=4096).s_axis.tdata)
    64
    """

    def __init__(self, capacity: SCACapacity | None = None, **sizes: Any) -> None:
        capacity = replace(capacity, **sizes) if capacity else SCACapacity(**sizes)
        super().__init__(capacity, register_table(capacity))

    def elaborate(self, platform: Any) -> Module:
        capacity = self.capacity
        if capacity.serial:
            return build_serial(self, SCAProgram(capacity), PHASES)
        m, tallies = Module(), Shapes(capacity).tallies
        shell = (
            RefiningShell(m, self, tallies) if capacity.kmeans_lanes else ClusteringShell(m, self, capacity.features)
        )
        m.submodules.learner = learner = Learner(capacity)
        m.submodules.labeller = labeller = build_labeller(capacity)
        wiring.connect(m, labeller.reads, learner.reads)  # the table is all that joins them

        wiring.connect(m, shell.settings, learner.settings)
        m.d.comb += [learner.cluster.eq(shell.cluster), shell.cluster_size.eq(learner.cluster_size)]
        shell.feed(learner.rows)
        frames = shell.label_with(labeller)
        shell.lend_table(learner.port)
        if isinstance(shell, RefiningShell):
            wiring.connect(m, shell.walk, learner.walk)
        elif capacity.records:
            items, fields = shell.keep_records(tallies).items, learner.items.signature.members
            m.d.comb += assign(items, **{name: getattr(learner.items, name) for name in fields})
        stages = [
            shell.load_stage(learner.load, learner.clash),
            Stage(learner.heat),
            Stage(learner.flood, learner.failed, learner.failure),
        ]
        counts = {"clusters": learner.clusters, "basins": learner.basins, "steps": learner.steps}
        shell.run_jobs(PHASES, stages, learner.outcome, counts, learner.open, frames)
        return m
