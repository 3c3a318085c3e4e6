"""What the loop adds to a learner's cost, and to its job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...reference.records import TRIPLE
from ..cost import Bounds, Estimate, Intake, Memory
from ..driver import Plan
from ..labellers.images import record_words
from ..labellers.kinds import prototype_logic
from ..statistics import TallySizes
from .shapes import table_capacity

_DRAIN = 400  # clocks: more than a round spends in filling and draining its pipelines, beside the labeller's turns
_WORD_CLOCKS = 30  # more than a prototype's word takes to write, beside a clock for each lane
_CLUSTER_CLOCKS = 20  # more than a walk pauses between two clusters


@dataclass(frozen=True)
class RefiningCost:
    """A learner's cost, with that of a `Refiner` if the capacity has one."""

    learner: Any  # its own `LearnerCost`
    sizes: Callable[[Any], TallySizes]  # of its items, from a capacity
    most_items: Callable[[Any], int]  # in a walk, likewise

    def memories(self, capacity: Any) -> Sequence[Memory]:
        """The learner's are those of its whole core."""
        return self.learner.memories(capacity)

    def estimate(self, capacity: Any) -> Estimate:
        own = self.learner.estimate(capacity)
        if not capacity.kmeans_lanes:
            return own
        sizes = self.sizes(capacity)
        luts, dsps = prototype_logic(table_capacity(sizes, capacity.kmeans_lanes))
        luts += sizes.luts + 1000 + 12 * sizes.lanes * sizes.coordinate_bits
        return replace(own, luts=own.luts + round(luts), dsps=own.dsps + dsps + sizes.dsps)

    def bounds(self, settings: Any, capacity: Any) -> Bounds:
        own = self.learner.bounds(settings, capacity)
        if not capacity.kmeans_lanes:
            return own
        sizes = self.sizes(capacity)
        clusters = min(settings.n_clusters or sizes.clusters, sizes.clusters)
        # One round seeds, one finds that nothing moves, and one is for records.
        rounds = (settings.refine_steps + 2 if settings.refine else 0) + capacity.records
        fit = own.fit + _DRAIN + rounds * self._round(capacity, clusters, self.most_items(capacity))
        if not settings.refine:
            return own._replace(fit=fit)
        intake = Intake.of(capacity, sizes.lanes)
        label = intake.clocks + _point_clocks(sizes, capacity, clusters)
        latency = own.latency + _DRAIN + (intake.points + 2 * capacity.point_lanes) * label
        return own._replace(fit=fit, label=label, latency=latency, label_wait=own.label_wait + latency)

    def cycles(self, model: Any, data: Any, capacity: Any) -> int:
        own = self.learner.cycles(model, data, capacity)
        if not model.settings_.refine:
            return own
        refined, clusters = model.refined_, model.n_clusters_
        clocks = _point_clocks(self.sizes(capacity), capacity, clusters)
        items = max(len(refined.items.weights), self.most_items(capacity) // clocks)  # an empty cell takes one clock
        return own + (refined.steps + 2) * self._round(capacity, clusters, items) + len(data) * (clocks - 1)

    def planned(self, plan_job: Callable[..., Plan]) -> Callable[..., Plan]:
        """The learner's `plan_job`, with the loop's setting and its time."""

        def plan(model: Any, capacity: Any, frame_points: int | None = None) -> Plan:
            own, settings = plan_job(model, capacity, frame_points), model.settings_
            if not capacity.kmeans_lanes:
                return own
            steps = settings.refine_steps if settings.refine else 0
            return Plan.within({**own.values, "refine_steps": steps}, self.bounds(settings, capacity))

        return plan

    def _round(self, capacity: Any, clusters: int, items: int) -> int:
        sizes = self.sizes(capacity)
        walking = (items + 1) * _point_clocks(sizes, capacity, clusters) + clusters * _CLUSTER_CLOCKS
        words = clusters * record_words(sizes.features)
        moving = (words + 2) * (_WORD_CLOCKS + capacity.kmeans_lanes) + clusters * (1 + sizes.features) * (TRIPLE + 1)
        return sizes.depth + walking + moving + _DRAIN


def _point_clocks(sizes: TallySizes, capacity: Any, clusters: int) -> int:
    return sizes.rows * -(-clusters // capacity.kmeans_lanes)
