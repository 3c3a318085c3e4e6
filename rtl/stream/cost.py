"""What a stream core costs in resources and in clocks. The LUT weights are rough."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from ...reference.stream.identities import WITNESSES
from ..cost import Bounds, Estimate, Memory, memories_of, total
from ..front_end import FrontEnd
from ..labellers import cost as labeller_cost
from ..labellers.images import most_words
from ..labellers.kinds import KINDS
from .core import StreamCore
from .identifier import Identifier
from .scheduler import Scheduler
from .shapes import Shapes

if TYPE_CHECKING:  # that module imports this one
    from ..cores import LearnerKind

_FIXED_LUTS = 2200  # the scheduler, the conductor, the tracks and the queues
_BOX_LUTS = 22  # of one axis of a silent track's box
_STEP_CLOCKS = 40  # more than the tracks take for a slot, a witness or an axis, beside the job core's own time
_WORD_CLOCKS = 400  # more than any word of an image takes to copy


@dataclass(frozen=True, eq=False)
class StreamCost:
    learner: LearnerKind

    def _core(self, capacity: Any) -> StreamCore:
        return StreamCore(Shapes(capacity, self.learner))

    def memories(self, capacity: Any) -> tuple[Memory, ...]:
        return memories_of(self._core, capacity)

    def estimate(self, capacity: Any) -> Estimate:
        shapes = Shapes(capacity, self.learner)
        job_core, (luts, dsps) = (
            self.learner.cost.estimate(shapes.job_core),
            KINDS[shapes.table.kind].logic(shapes.table),
        )
        luts += _FIXED_LUTS + shapes.reporter.luts
        luts += _BOX_LUTS * capacity.silent_tracks * capacity.features * capacity.point_lanes
        own = list(self.memories(capacity))
        for memory in self.learner.cost.memories(shapes.job_core):
            own.remove(memory)
        rest = total(capacity, capacity.features, own, luts, dsps + shapes.reporter.dsps, dither=False)
        return Estimate(job_core.luts + rest.luts, job_core.brams + rest.brams, job_core.dsps + rest.dsps)

    def bounds(self, settings: Any, capacity: Any) -> Bounds:
        """`label` and `latency` are for a core that runs free. `fit` is from a frame's end to a free learner."""
        shapes = Shapes(capacity, self.learner)
        job, labelling = self.learner.cost.bounds(settings, shapes.job_core), _labelling(capacity, self.learner)
        ballot = WITNESSES * (job.label + _STEP_CLOCKS) + job.label_wait + job.latency
        placing = shapes.table.clusters * (capacity.features + capacity.tracks) * _STEP_CLOCKS
        following = capacity.tracks * (2 * ballot + (2 + capacity.features) * _STEP_CLOCKS) + placing
        copying = most_words(shapes.table) * _WORD_CLOCKS + getattr(capacity, "way_rows", 0)
        setup = job.setup + capacity.tracks * _STEP_CLOCKS
        fit = labelling.latency + job.load_wait + job.fit + shapes.reporter.shortest_frame + following + copying + setup
        return labelling._replace(setup=setup, load=labelling.label, load_wait=labelling.label_wait, fit=fit)


@cache
def _labelling(capacity: Any, learner: LearnerKind) -> Bounds:
    """That of a labeller alone, with the stages that a stream adds to it."""
    shapes = Shapes(capacity, learner)
    alone = labeller_cost.bounds(shapes.labeller_alone)
    stages = Scheduler.LATENCY + Identifier.latency_of(shapes) + capacity.front_end * FrontEnd.latency_of(capacity)
    if alone.label == 1:
        return alone._replace(latency=alone.latency + stages)
    waits = (stages + 1) * alone.label
    return alone._replace(latency=alone.latency + waits, label_wait=alone.label_wait + waits)
