"""ALM's parameters."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError, one_of, whole_number
from ..outputs import checked_output_range
from ..parameters import Values, choice, parameter, real, whole
from ..sampler import MAX_FRAME_POINTS
from ..settings import LearnerParameters, LearnerSettings
from ..tables.paths import MAX_BINS, MAX_PARTITIONS
from .plane import PATH_RULES, drop_darkness

CUTS = "cuts"
MAX_PASSES = 255

# By the number of inputs. Planes multiply with each one, and share the same samples.
_USUAL_PARTITIONS = {2: 8, 3: 4, 4: 3}
_USUAL_BINS = 64
_FEW_INPUTS = 2
_NARROW_INK, _WIDE_INK = 3 / 64, 6 / 64
_LEAST_USUAL_PASSES = 16
_PASSES_PER_INPUT = 3


def _checked_partitions(name: str, partitions: Any) -> tuple[int, ...] | int | str:
    if isinstance(partitions, str):
        return one_of(name, partitions, (CUTS,))
    if not np.iterable(partitions):
        return whole_number(name, partitions, 1, MAX_PARTITIONS)
    return tuple(whole_number(name, count, 1, MAX_PARTITIONS) for count in partitions)


@dataclass(eq=False, repr=False)
class Parameters(LearnerParameters):
    # A function is wanted between its samples too, so ALM closes no gaps and dithers no steps.
    input_gaps: ClassVar[Any] = None  # pyright: ignore[reportIncompatibleVariableOverride]
    input_step: ClassVar[Any] = None  # pyright: ignore[reportIncompatibleVariableOverride]

    partitions: Any = parameter(
        None,
        Values(f'1 to {MAX_PARTITIONS}, one such per input, or `"{CUTS}"`', _checked_partitions),
        "fuzzy partitions of each input. None takes up to 8 for two inputs, 4 for three, 3 for four, and else 1",
        on_a_core=f'not `"{CUTS}"`',
        none_word="auto",
    )
    _: KW_ONLY
    passes: int | None = parameter(
        None,
        whole(1, MAX_PASSES),
        f"1 is the paper's method. None takes {_LEAST_USUAL_PASSES}, or {_PASSES_PER_INPUT} per input if that is more; "
        "but fewer on noisy data",
        none_word="auto",
    )
    resolution: int | None = parameter(
        None,
        whole(2, MAX_BINS),
        f"bins per input: the paper's m. None takes {_USUAL_BINS}, or fewer if no input has so many different values",
        none_word="auto",
    )
    ink_radius: float | None = parameter(
        None,
        real(0, 0.5),
        "a drop's radius, as a fraction of the range: the paper's Ir. None takes 3/64, or 6/64 from three inputs",
        none_word="auto",
    )
    path: str = parameter("mean", choice(PATH_RULES), "the row of a column that the narrow path goes through")
    threshold: float = parameter(
        0.0, real(0, 1000), "the darkness, in drops, that a cell must exceed to widen the spread: the paper's Th"
    )
    max_points: int | None = parameter(
        16384,
        whole(1, MAX_FRAME_POINTS),
        "the most rows to learn from; a longer frame is sampled. None takes all",
        none_word="all",
    )
    output_range: Any = parameter(
        None,
        Values("(low, high)", checked_output_range),
        "outputs and targets are clipped to it. None takes the targets' own, and a quarter more at each end",
        on_a_core="the host scales",
        none_word="auto",
    )


class Settings(Parameters, LearnerSettings):
    """A fit replaces `partitions`, `resolution` and `passes` by what it chose. Until then, they are at their most."""

    input_gaps = ()
    input_step = 0

    @property
    def bins(self) -> int:
        return self.resolution or min(_USUAL_BINS, self.capacity.resolution if self.capacity else MAX_BINS)

    def partitions_for(self, inputs: int) -> tuple[int, ...]:
        """Unless they come from cuts."""
        if not isinstance(self.partitions, tuple):
            usual = min(_USUAL_PARTITIONS.get(inputs, 1), self.capacity.partitions if self.capacity else MAX_PARTITIONS)
            return (self.partitions or usual,) * inputs
        if len(self.partitions) != inputs:
            raise InputError(f"partitions lists {len(self.partitions)} inputs, but the data has {inputs}")
        return self.partitions

    def passes_for(self, inputs: int) -> int:
        return self.passes or max(_LEAST_USUAL_PASSES, _PASSES_PER_INPUT * inputs)

    def reach_for(self, inputs: int) -> int:
        """The ink's radius in cells."""
        usual = _NARROW_INK if inputs <= _FEW_INPUTS else _WIDE_INK
        return math.floor((usual if self.ink_radius is None else self.ink_radius) * self.bins + 0.5)

    def least_darkness(self, inputs: int) -> int:
        """`threshold`, in a plane's own units."""
        return math.floor(self.threshold * drop_darkness(self.reach_for(inputs)))

    def stored_points(self, frame_points: int) -> int:
        return min(frame_points, self.max_points or frame_points)
