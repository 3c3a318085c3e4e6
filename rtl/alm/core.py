"""The ALM core: a learner and an evaluator, inside the shell."""

from dataclasses import replace
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from ...reference.alm.capacity import ALMCapacity
from ..block import assign, share_job
from ..core import Core
from ..labellers.paths.memory import build_paths
from ..shell import Stage
from ..table_port import table_port
from .learner import Learner
from .registers import PHASES, register_table
from .shapes import Shapes
from .shell import RegressionShell


class ALMCore(Core):
    """All of ALM behind AXI4-Stream and AXI4-Lite. The model is `reference.ALM`.

    Write the settings, then `start`. The next frame on `s_axis` is fitted, and has a target after each point's words.
    Each frame after it has points alone, and gets their outputs on `m_axis`. Give an `ALMCapacity`, or its fields as
    keywords.

    Examples
    --------
    >>> len(ALMCore(features=3).s_axis.tdata)
    64
    """

    def __init__(self, capacity: ALMCapacity | None = None, **sizes: Any) -> None:
        capacity = replace(capacity, **sizes) if capacity else ALMCapacity(**sizes)
        super().__init__(capacity, register_table(capacity))

    def elaborate(self, platform: Any) -> Module:
        m, capacity = Module(), self.capacity
        shell = RegressionShell(m, self)
        m.submodules.learner = learner = Learner(Shapes(capacity))
        evaluator, memory = build_paths(m, capacity.table, [])
        wiring.connect(m, shell.settings, learner.settings)
        shell.feed(learner.rows)

        # The learner borrows the evaluator and the table's port, which frames and the host need only after it.
        learning = Signal()
        m.d.sync += learning.eq(learner.learn.go)
        frames = shell.label_with(evaluator, chosen=learning)
        with m.If(learning):
            m.d.comb += [evaluator.rows.valid.eq(learner.points.valid), learner.points.ready.eq(evaluator.rows.ready)]
            m.d.comb += evaluator.rows.payload.words.eq(learner.points.payload)
        m.d.sync += assign(learner.outputs, valid=evaluator.labels.valid & learning, word=evaluator.labels.labels)
        host: Any = table_port().create(path=("host",))
        shell.lend_table(host)
        share_job(m, memory.port, learner.table, host)

        stages = [shell.load_stage(learner.load), Stage(learner.learn)]
        shell.run_jobs(PHASES, stages, 0, {"stored": learner.stored}, learner.open, frames)
        return m
