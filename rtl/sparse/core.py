"""The core for sparse cells: a learner and a labeller, inside the shell."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Mux
from amaranth.lib import wiring

from ...reference.sparse.capacity import SparseCapacity
from ..block import assign
from ..clustering_shell import ClusteringShell
from ..core import Core
from ..labellers.sparse.labeller import SparseLabeller
from ..shell import Stage
from .learner import Learner
from .registers import PHASES, register_table
from .shapes import Shapes


class SparseCore(Core):
    """SCA on sparse cells, behind AXI4-Stream and AXI4-Lite. The model is `reference.SCA` with a `cell_size`.

    Write the settings, then `start`. The next frame on `s_axis` is fitted; each frame after it
    is labelled on `m_axis`. Give a `SparseCapacity`, or its fields as keywords.

    Examples
    --------
    >>> len(SparseCore(features=3, cells=1024).s_axis.tdata)
    64
    """

    def __init__(self, capacity: SparseCapacity | None = None, **sizes: Any) -> None:
        capacity = replace(capacity, **sizes) if capacity else SparseCapacity(**sizes)
        super().__init__(capacity, register_table(capacity))

    def elaborate(self, platform: Any) -> Module:
        m, shapes = Module(), Shapes(self.capacity)
        shell = ClusteringShell(m, self, self.capacity.features)
        m.submodules.learner = learner = Learner(shapes)
        m.submodules.labeller = labeller = SparseLabeller(shapes.table, shapes.layout)
        wiring.connect(m, labeller.reads, learner.reads)  # the table is all that joins them

        wiring.connect(m, shell.settings, learner.settings)
        m.d.comb += [learner.cluster.eq(shell.cluster), shell.cluster_size.eq(learner.cluster_size)]
        shell.feed(learner.rows)
        frames = shell.label_with(labeller)
        shell.lend_table(learner.port)
        if self.capacity.records:
            statistics, cells = shell.keep_records(shapes.tallies), learner.tallied
            m.d.comb += assign(
                statistics.items, valid=cells.valid, label=cells.label, lows=cells.cell, weight=cells.count
            )
            for shift, period, axis in zip(statistics.shifts, statistics.periods, learner.reads.axes, strict=True):
                m.d.comb += [shift.eq(axis.shift), period.eq(Mux(axis.wraps, axis.last_place + 1, 0))]
        stages = [
            shell.load_stage(learner.load, learner.clash),
            Stage(learner.heat),
            Stage(learner.join, learner.failure != 0, learner.failure),
        ]
        counts = {"clusters": learner.clusters, "cells": learner.cells, "hot_cells": learner.hot_cells}
        shell.run_jobs(PHASES, stages, learner.outcome, counts, learner.open, frames)
        return m
