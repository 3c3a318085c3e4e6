"""Joins the engine's ports to the shell of a core."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth import Array, Cat, Module, Signal, Value

from ...reference.status import Status
from ..axi import AxiStream, axi_stream
from ..block import Job, assign, job, select
from ..clustering_shell import ClusteringShell
from ..common_registers import PREDICT
from ..core import Core
from ..ram import RAM
from ..registers import Access
from ..shell import Stage
from ..table_port import table_port
from .engine import Engine
from .instructions import Op
from .program import Program, Task


@dataclass
class _Frames:
    """The shell's `FrameLabeller`."""

    job: Job
    usable: Signal
    torn: Signal
    beats: AxiStream


class _Ports:
    """The engine's ports, by the names that the program declares."""

    def __init__(self, m: Module, program: Program) -> None:
        m.submodules.engine = self._engine = Engine(program.code)
        self._m, self.access, self.names = m, self._engine.access, program.code.ports
        self._read = {self.names[port] for op, _, port, _ in program.code.instructions if op == Op.READ}
        self._answers: dict[str, Value] = {}
        self._stalls: list[Value] = []

    def in_use(self, name: str) -> Value:
        return self.access.go & (self.access.port == self.names.index(name))

    def answer(self, **values: Value) -> None:
        self._answers |= values

    def wait_for(self, name: str, ready: Value) -> None:
        self._stalls.append(self.in_use(name) & ~ready)

    def keep(self, name: str, highest: int) -> Signal:
        """A register that the program writes, and may read back."""
        self._answers[name] = value = Signal(range(highest + 1), name=name)
        with self._m.If(self.in_use(name) & self.access.writing):
            self._m.d.sync += value.eq(self.access.value)
        return value

    def close(self) -> None:
        """Call this last. A port that is read but has no answer is a KeyError."""
        read = sorted(self._read)
        chosen = [self.access.port == self.names.index(name) for name in read]
        self._m.d.comb += self._engine.answer.eq(select(chosen, [self._answers[name] for name in read]))
        self._m.d.comb += self.access.done.eq(~Cat(self._stalls).any())


def build_serial(core: Core, program: Program, phases: Sequence[str]) -> Module:
    """The body of `core`, as an engine that runs `program`."""
    m = Module()
    shell, ports = ClusteringShell(m, core, lanes=1), _Ports(m, program)
    access = ports.access

    # Registers. The readings that the program has ports for are its counts.
    counts = {}
    for entry in core.registers:
        if entry.ends_fit:
            value = getattr(shell.settings, entry.name)
            ports.answer(**{entry.name: Value.cast(Array(value)[access.element]) if entry.length else value})
        elif entry.access == Access.READING and entry.name in ports.names:
            counts[entry.name] = ports.keep(entry.name, entry.high)
    failure, outcome = ports.keep("failure", max(Status)), ports.keep("outcome", max(Status))
    sizes = RAM(m, "sizes", range(program.largest_size + 1), max(core.capacity.clusters, 2))
    with m.If(ports.in_use("sizes")):
        sizes.write(access.element, access.value)
    m.d.comb += shell.cluster_size.eq(sizes.watch(shell.cluster))

    # Words in, and labels out.
    beats = axi_stream(1, core.capacity.user_bits).create(path=("labels",))
    predict = _Frames(job().create(path=(PREDICT,)), Signal(name="usable"), Signal(name="torn"), beats)
    row, last, loading, begins_point = shell.rows.payload, Signal(), Signal(), Signal(init=1)
    m.d.comb += shell.rows.ready.eq(ports.in_use("word"))
    with m.If(shell.rows.valid & shell.rows.ready):
        m.d.sync += [last.eq(row.last), predict.torn.eq(row.last & row.torn), loading.eq(loading & ~row.last)]
        m.d.sync += begins_point.eq(row.end)
        if core.capacity.user_bits:  # one point is under way at a time, so its TUSER needs no queue
            with m.If(begins_point):
                m.d.sync += beats.tuser.eq(row.user)
    with m.If(shell.start):
        m.d.sync += loading.eq(1)
    m.d.comb += assign(beats, tvalid=ports.in_use("label") & access.writing, tdata=access.value, tlast=last, tkeep=-1)
    ports.answer(word=row.words[0], last=last, torn=predict.torn, usable=predict.usable)
    ports.wait_for("word", shell.rows.valid)
    ports.wait_for("label", beats.tready)

    # Tasks. The shell asks for at most one at a time.
    readback = table_port().create(path=("readback",))
    m.d.comb += assign(readback, done=ports.in_use("table_word"), word=access.value)
    load, *learning = (job().create(path=(phase,)) for phase in phases if phase != PREDICT)
    jobs = {Task.PREDICT: predict.job, Task.LOAD: load} | dict(enumerate(learning, Task.LEARN))
    for worker in jobs.values():
        m.d.comb += worker.done.eq(ports.in_use("done") & worker.go)
    asked = {Task.READ_TABLE: readback.go} | {task: worker.go for task, worker in jobs.items()}
    ports.answer(task=select([*asked.values()], [*map(int, asked)]), table_address=readback.address)
    ports.wait_for("task", Cat(asked.values()).any())
    ports.close()

    failed = failure != Status.OK
    stages = [shell.load_stage(load, clash=failed), *(Stage(worker, failed, failure) for worker in learning)]
    shell.lend_table(readback)
    shell.answer(predict)
    shell.run_jobs(phases, stages, outcome, counts, loading, predict)
    return m
