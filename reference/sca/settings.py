"""SCA's parameters."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

from ..errors import InputError, one_of, whole_number
from ..parameters import Values, choice, parameter, whole, word_length
from ..settings import CommonParameters, CommonSettings
from ..tables.cell_map import MAX_AXES, MAX_CELLS

MAX_FEATURES = MAX_AXES
PERSISTENCE_STEPS = 255
COVERAGE_STEPS = 1950  # with the sources' keys below them, every key fits eleven bits
MAX_COUNT_BITS = 24
MIN_TEMPERATURE_BITS = 4
MAX_TEMPERATURE_BITS = 16
RANKED_MERGES = 64  # the best, among which the steepest drop is looked for
SCHEDULES = ("synchronous", "stochastic", "sequential")


def _checked_shape(name: str, shape: Any) -> tuple[int, ...] | int | str:
    if isinstance(shape, str):
        return one_of(name, shape, ("paper",))
    if isinstance(shape, Integral) or not hasattr(shape, "__len__"):
        return whole_number(name, shape, 1, MAX_CELLS)
    return tuple(whole_number(name, cells, 1, MAX_CELLS) for cells in shape)


@dataclass(eq=False, repr=False)
class Parameters(CommonParameters):
    n_clusters: int | None = parameter(None, whole(1, MAX_CELLS), "k. None finds it", none_word="auto")
    _: KW_ONLY
    shape: Any = parameter(
        None,
        Values('one number, one per axis, or `"paper"`', _checked_shape),
        f"cells on each axis, up to {MAX_CELLS:,} in all. The paper's has about 40,000. None grows to suit the data",
        none_word="auto",
    )
    temperature_bits: int = word_length(
        12, range(MIN_TEMPERATURE_BITS, MAX_TEMPERATURE_BITS + 1), "narrow temperatures stall the heat"
    )
    schedule: str = parameter(
        "synchronous",
        choice(SCHEDULES),
        "a step updates all cells, a random half, or one random cell at a time as in the paper",
        on_a_core="the first two",
    )
    stop: str = parameter(
        "persistence",
        choice(("persistence", "coverage")),
        "keep the splits that last longest; or, as the paper does, end when k clusters hold 80% of the points",
        on_a_core="serial: the first",
    )
    max_steps: Any = parameter(
        None,
        whole(0, COVERAGE_STEPS),
        f"the most steps of heat. None allows {PERSISTENCE_STEPS} for persistence, which is its limit, or else all",
        none_word="all",
    )


class Settings(Parameters, CommonSettings):
    """Here `max_steps` is always a number."""

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        settings = super().checked(given)
        if settings.stop == "coverage" and settings.n_clusters is None:
            raise InputError("n_clusters must be given with stop='coverage' (-k)")
        most = COVERAGE_STEPS if settings.stop == "coverage" else PERSISTENCE_STEPS
        steps = most if settings.max_steps is None else settings.max_steps
        settings.max_steps = whole_number("max_steps", steps, 0, most)
        return settings

    @property
    def heat_bias(self) -> float:
        """What is added to a mean temperature before its fraction is dropped. In float, NaN: nothing is."""
        return (0.0 if self.truncates else 0.5) if self.fixed else math.nan

    @property
    def source_temperature(self) -> int:
        return 2**self.temperature_bits - 1 if self.fixed else 1

    @property
    def hot_above(self) -> float:
        """By the paper's rule."""
        return hot_above(self.source_temperature) if self.fixed else 0.8


def hot_above(hottest: int) -> int:
    """The paper's 80 degrees of 100."""
    return 4 * hottest // 5
