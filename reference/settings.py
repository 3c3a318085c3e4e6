"""The parameters that every estimator has, and those that learners and clusterers have besides."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from .dither import checked_steps
from .errors import InputError
from .front_end import SAMPLE_RANGES
from .kmeans import MAX_STEPS
from .max_distance import AUTO, checked_distance
from .parameters import Values, choice, declared, parameter, whole, word_length
from .quantiser import INPUT_BITS, ROUNDINGS
from .ranges import checked_gaps, checked_range
from .tables.grid import full_scale_of

INPUT_PARAMETERS = ("input_range", "input_gaps", "input_step")  # a file lists these in a table of their own


@dataclass(eq=False, repr=False)
class ScalingParameters:
    """An estimator and its settings share one dataclass, which gives both their fields and their `__init__`."""

    _: KW_ONLY
    arithmetic: str = parameter(
        "fixed", choice(("fixed", "float")), "fixed point predicts a core's every bit", on_a_core="fixed"
    )
    input_bits: int = word_length(16, INPUT_BITS, "bits of an input word")
    rounding: str = parameter("nearest", choice(ROUNDINGS), "of the input words, and of the algorithm's own")
    samples: str | None = parameter(
        None,
        choice(SAMPLE_RANGES),
        "X holds raw 16-bit samples, which the core scales. None: the host does",
        on_a_core="with a front end",
        none_word="none",
    )
    input_range: Any = parameter(
        None,
        Values("(low, high)", lambda name, ends: checked_range(ends)[:2]),
        "each a number, or one per column. None takes it from the data",
        on_a_core="the host scales, or the front end",
        none_word="auto",
    )
    input_gaps: Any = parameter(
        None,
        Values("a list of (column, start, end)", lambda name, gaps: checked_gaps(gaps)),
        "stretches of `input_range` that take up no words. None finds them, unless the range is given",
        on_a_core="likewise",
        none_word="auto",
    )
    input_step: Any = parameter(
        None,
        Values("a number, or one per column", lambda name, steps: checked_steps(steps)),
        "the distance between an ADC's levels, over which the learner dithers; 0 for none. None finds it",
        none_word="auto",
    )


@dataclass(eq=False, repr=False)
class _ClusterParameters(ScalingParameters):
    _: KW_ONLY
    max_distance: Any = parameter(
        None,
        Values(f'`"{AUTO}"`, a distance, or one per column', checked_distance),
        "in the data's units. A point that is further from every cluster, or saturates, gets −1",
        on_a_core="with a `guard`",
        none_word="none",
    )
    refine: str | None = parameter(
        None,
        choice(("kmeans",)),
        "let the clusters seed k-means, for least squares",
        on_a_core="with `kmeans_lanes`",
        none_word="none",
    )
    refine_steps: int = parameter(100, whole(1, MAX_STEPS), "the most of Lloyd's steps")


@dataclass(eq=False, repr=False)
class LearnerParameters(ScalingParameters):
    _: KW_ONLY
    capacity: Any = parameter(
        None,
        Values("a capacity", lambda name, capacity: capacity),  # the estimator knows which type it takes
        "a core's sizes. The model then refuses what that core cannot run, and predicts its status",
        on_a_core="",
    )
    random_state: Any = parameter(0, whole(0, 2**32 - 1), "the seed. None, or a `RandomState`, draws one at each fit")


@dataclass(eq=False, repr=False)
class CommonParameters(LearnerParameters, _ClusterParameters):
    """Those of a clusterer."""


class ScalingSettings(ScalingParameters):
    """Parameters once checked, with what follows from them. A fit keeps its own, whatever is set later."""

    # Only a learner that has parameters of these names is held to a core, or gives −1 to far points.
    capacity: Any = None
    max_distance: Any = None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """Raises an `InputError` that names the first bad parameter."""
        return cls(**{name: entry.checked(name, given[name]) for name, entry in declared(cls).items()})

    @property
    def values(self) -> dict[str, Any]:
        """Those that a file lists under the algorithm's name."""
        return {name: getattr(self, name) for name in declared(self) if name not in (*INPUT_PARAMETERS, "capacity")}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.values == other.values

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.values})"

    @property
    def fixed(self) -> bool:
        return self.arithmetic == "fixed"

    @property
    def guarded(self) -> bool:
        """Whether the fit's table is to give −1 to far points."""
        return self.max_distance is not None

    @property
    def word_bits(self) -> int | None:
        """`input_bits`, or None in float."""
        return self.input_bits if self.fixed else None

    @property
    def full_scale(self) -> int:
        return full_scale_of(self.word_bits)

    @property
    def truncates(self) -> bool:
        return self.rounding == "truncate"


class LearnerSettings(LearnerParameters, ScalingSettings):
    """Those of any estimator that a core can run."""


class CommonSettings(CommonParameters, LearnerSettings):
    """Those of a clusterer."""

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        settings = super().checked(given)
        if settings.refine and settings.guarded:
            raise InputError("refine labels every point, so it cannot be used with max_distance or in a stream")
        return settings
