"""The shell of a core with `kmeans_lanes`."""

from collections.abc import Mapping, Sequence

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ValueLike

from ..block import Job, assign
from ..clustering_shell import ClusteringShell
from ..core import Core
from ..labellers.output_queue import FrameJob
from ..labellers.ports import Labeller
from ..labellers.unbundler import Unbundler
from ..shell import FrameLabeller, Stage
from ..statistics import TallySizes
from ..table_port import TablePort, table_port
from .refiner import Refiner
from .shapes import Walk, copy_item


class RefiningShell(ClusteringShell):
    """Ends each fit with a `Refiner`. While `refine_steps` is set, its labels, table and sizes replace the learner's.

    The learner serves `walk`, and does not call `keep_records`: they come from that walk too.
    """

    walk: Walk
    has_outliers: Signal  # from the learner: its settings can leave a point in no cluster, so nothing can be refined

    def __init__(self, m: Module, core: Core, sizes: TallySizes) -> None:
        super().__init__(m, core, sizes.lanes)
        m.submodules.refiner = self._refiner = refiner = Refiner(sizes, core.capacity.kmeans_lanes)
        self.walk, self.has_outliers = refiner.walk, Signal(name="has_outliers")
        self._refining = Signal(name="refining")
        m.d.sync += self._refining.eq(self.settings.refine_steps != 0)
        m.d.sync += assign(refiner, most_steps=self.settings.refine_steps, features=self.settings.features)
        m.d.comb += refiner.cluster.eq(self.cluster)
        if core.capacity.records:
            m.d.comb += copy_item(self.keep_records(sizes, refiner.report).items, refiner.items)

    def label_with(self, *labellers: Labeller, chosen: Value | int = 0) -> FrameJob:
        m, lanes, refined = self._m, self._core.capacity.point_lanes, self._refiner
        if lanes > 1:
            m.submodules.refined_bundles = refined = Unbundler(refined, lanes)
            m.d.comb += refined.bundled.eq(self.bundled)
        turn = Signal(range(len(labellers) + 1), name="turn")
        m.d.sync += turn.eq(Mux(self._refining, len(labellers), chosen))
        return super().label_with(*labellers, refined, chosen=turn)

    def lend_table(self, port: TablePort) -> None:
        m, host = self._m, table_port().create(path=("either_table",))
        for table, turn in ((port, ~self._refining), (self._refiner.port, self._refining)):
            m.d.comb += assign(table, go=host.go & turn, address=host.address)
            with m.If(turn):
                m.d.comb += assign(host, done=table.done, word=table.word, refused=table.refused)
        super().lend_table(host)

    def load_stage(self, job: Job, clash: ValueLike = 0) -> Stage:
        marks = self.settings.marks_saturation if self._core.capacity.guard else 0
        return super().load_stage(job, clash | (self._refining & (self.has_outliers | marks)))

    def run_jobs(
        self,
        phases: Sequence[str],
        stages: Sequence[Stage],
        outcome: ValueLike,
        counts: Mapping[str, Value],
        loading: Value,
        frames: FrameLabeller,
    ) -> None:
        refiner = self._refiner
        self._m.d.sync += refiner.clusters.eq(counts["clusters"])
        self.cluster_size = Mux(self._refining, refiner.size, self.cluster_size)
        counts = {**counts, "refinements": refiner.steps}
        super().run_jobs(phases, [*stages, Stage(refiner.job)], outcome, counts, loading, frames)
