"""What the shell of a clusterer has besides: dither, each cluster's size, and records."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import wiring

from .block import Job, assign
from .core import Core
from .dither import Dither
from .record_registers import RECORDS
from .shell import Shell
from .statistics import Statistics, TallySizes


@dataclass(frozen=True)
class _Records:
    """The `Epilogue` that tallies a fit's items. The packet then leaves by itself."""

    m: Module
    statistics: Statistics
    job: Job | None  # the learner's pass over its items
    wanted: Value  # by the host
    clusters: Value

    states = (RECORDS, "tally", "close")

    @property
    def ready(self) -> ValueLike:
        return 1 if self.job else self.statistics.open | ~self.wanted

    @property
    def lingers(self) -> Value:
        return self.statistics.sending & self.wanted

    @contextmanager
    def run(self, status: Value, fitted: Value) -> Iterator[None]:
        m, (waiting, tallying, closing) = self.m, self.states
        with m.State(waiting):
            with m.If(~self.wanted | self.statistics.open):
                m.next = closing
            with m.If(self.statistics.open & fitted):
                m.next = tallying
        with m.State(tallying):
            if self.job:
                m.d.comb += self.job.go.eq(1)
            with m.If(self.job.done if self.job else 1):
                m.next = closing
        close = self.statistics.close
        m.d.comb += assign(close, status=status, clusters=Mux(fitted, self.clusters, 0))
        with m.State(closing):
            m.d.comb += close.go.eq(self.wanted)
            with m.If(close.done | ~self.wanted):
                yield


class ClusteringShell(Shell):
    """Dithers the `rows` of a fit frame. A core with records calls `keep_records` before `run_jobs`."""

    cluster: Signal  # the one that the host has selected
    cluster_size: Signal  # from the learner, within four clocks of `cluster`

    def __init__(self, m: Module, core: Core, lanes: int) -> None:
        super().__init__(m, core, lanes)
        self.cluster, self.cluster_size = Signal.like(self.settings.cluster), Signal(32, name="cluster_size")
        m.d.sync += self.cluster.eq(self.settings.cluster)
        self._clusters = Signal.like(self._registers.readings.clusters, name="clusters")
        self._dither()

    def _dither(self) -> None:
        m = self._m
        m.submodules.dither = dither = Dither(self._core.capacity, self.rows.payload.shape())
        wiring.connect(m, self.rows, dither.i)
        m.d.comb += assign(dither, start=self.start, features=self._unpacker.features, bundled=self.bundled)
        m.d.comb += dither.steps.eq(self.settings.dither_steps)
        self.rows, self._holding = dither.o, self._holding | dither.holding

    def keep_records(self, sizes: TallySizes, job: Job | None = None) -> Statistics:
        """Send records after each fit. The learner drives the `items` of the result, and its `periods` and `shifts`.

        `job` is its pass over the items, which runs after the last stage of a usable fit, if the host wants records.
        With no job, items may come in any stage after the load: those stages wait until the tallies are clear.
        """
        m, wanted = self._m, self.settings.send_records
        m.submodules.statistics = statistics = Statistics(sizes)
        wiring.connect(m, statistics.packet, wiring.flipped(self._core.m_axis_records))
        m.d.comb += assign(statistics, begin=self.start & wanted, features=self.settings.features)
        m.d.comb += self._registers.readings.records_pending.eq(statistics.sending)
        self._epilogue = _Records(m, statistics, job, wanted, self._clusters)
        return statistics

    def _show_counts(self, counts: Mapping[str, Value]) -> None:
        """`counts` has the `clusters`. The size of one that does not exist reads 0."""
        m, exists = self._m, Signal(name="exists")
        m.d.comb += self._clusters.eq(counts["clusters"])
        m.d.sync += exists.eq(self._fitted & (self.cluster < counts["clusters"]))
        m.d.sync += self._registers.readings.cluster_size.eq(Mux(exists, self.cluster_size, 0))
        super()._show_counts(counts)

    def _can_label(self, counts: Mapping[str, Value]) -> Value:
        return self._fitted & (counts["clusters"] != 0)
