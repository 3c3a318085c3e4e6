"""Joins the engine's ports to the shell of a core."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from amaranth import Array, Cat, Module, Signal, Value

from ...reference.status import Status
from ..axi import axi_stream
from ..block import assign, job, select
from ..ram import RAM
from ..registers import Access
from ..shell import Shell, Stage
from .compiler import compile_program
from .cost import LABELS_UNDER_WAY
from .engine import Engine
from .instructions import Op
from .program import COUNTS, Program


def build_serial(core: Any, program: Program, phases: Sequence[str]) -> Module:
    """The body of `core` as an engine that runs `program`."""
    m = Module()
    shell = Shell(m, core, lanes=1)
    image = compile_program(program.run)
    m.submodules.engine = engine = Engine(image, program.word_bits, program.cells_used)
    access, row, ports = engine.access, shell.rows.payload, program.ports

    def accessing(name: str) -> Any:
        return access.go & (access.port == ports[name].number)

    jobs = [job().create(path=(phase,)) for phase in phases]
    predict = SimpleNamespace(job=jobs[-1], usable=Signal(), torn=Signal(), labels=axi_stream(1).create())
    last, loading = Signal(), Signal()
    failure, outcome = (Signal(range(len(Status)), name=name) for name in ("failure", "outcome"))
    counts = {
        entry.name: Signal(range(entry.high + 1), name=entry.name)
        for entry in core.registers
        if entry.address in COUNTS
    }
    written = counts | {"failure": failure, "outcome": outcome}
    for name, value in written.items():
        with m.If(accessing(name) & access.writing):
            m.d.sync += value.eq(access.value)
    for worker in jobs:
        m.d.comb += worker.done.eq(accessing("done") & worker.go)

    m.d.comb += shell.rows.ready.eq(accessing("word"))
    with m.If(shell.rows.valid & shell.rows.ready):
        m.d.sync += [last.eq(row.last), predict.torn.eq(row.last & row.torn), loading.eq(loading & ~row.last)]
    with m.If(shell.start):
        m.d.sync += loading.eq(1)
    m.d.comb += assign(predict.labels, tdata=access.value, tlast=last, tkeep=-1)
    m.d.comb += predict.labels.tvalid.eq(accessing("label") & access.writing)

    sizes = RAM(m, "sizes", range(program.largest_size + 1), 2 ** len(shell.cluster))
    with m.If(accessing("sizes")):
        sizes.write(access.element, access.value)
    m.d.comb += shell.cluster_size.eq(sizes.watch(shell.cluster))

    phase = Cat(jobs[1].go | jobs[3].go, jobs[2].go | jobs[3].go)
    answers = written | {
        "job": phase,
        "usable": predict.usable,
        "word": row.words[0],
        "last": last,
        "torn": predict.torn,
    }
    read = {port for op, _, port, _ in image.code if op == Op.READ}
    for entry in core.registers:
        if entry.access == Access.SETTING and ports[entry.name].number in read:
            value = getattr(shell.settings, entry.name)
            answers[entry.name] = Value.cast(Array(value)[access.element]) if entry.length else value
    m.d.comb += engine.answer.eq(select([access.port == ports[name].number for name in answers], [*answers.values()]))
    waits = {"job": Cat(worker.go for worker in jobs).any(), "word": shell.rows.valid, "label": predict.labels.tready}
    m.d.comb += access.done.eq(~Cat(accessing(name) & ~ready for name, ready in waits.items()).any())

    failed = failure != Status.OK
    stages = [shell.load_stage(jobs[0], clash=failed), *(Stage(worker, failed, failure) for worker in jobs[1:3])]
    shell.answer(predict, LABELS_UNDER_WAY)
    shell.run_jobs(phases, stages, outcome, counts, loading, predict)
    return m
