"""SCA's parameters."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..categories import checked_columns, checked_lists
from ..errors import InputError, one_of, real_number, whole_number
from ..max_distance import AUTO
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
MAX_MIN_POINTS = 2**16 - 1

_ONLY_DENSE = ("n_clusters", "shape", "temperature_bits", "schedule", "stop", "max_steps", "refine", "categorical")
_ONLY_SPARSE = ("min_points", "period")


def _checked_shape(name: str, shape: Any) -> tuple[int, ...] | int | str:
    if isinstance(shape, str):
        return one_of(name, shape, ("paper",))
    if isinstance(shape, Integral) or not hasattr(shape, "__len__"):
        return whole_number(name, shape, 1, MAX_CELLS)
    return tuple(whole_number(name, cells, 1, MAX_CELLS) for cells in shape)


def shape_parameter() -> Any:
    return parameter(
        None,
        Values('one number, one per axis, or `"paper"`', _checked_shape),
        f"cells on each axis, up to {MAX_CELLS:,} in all. The paper's has about 40,000. None grows to suit the data",
        none_word="auto",
    )


def _checked_lengths(name: str, lengths: Any) -> tuple[float, ...] | float:
    """One for all columns, or one for each."""
    if isinstance(lengths, str) or not np.iterable(lengths):
        return real_number(name, lengths, 0)
    return tuple(real_number(name, length, 0) for length in lengths)


def _checked_cell_size(name: str, sizes: Any) -> tuple[float, ...] | float:
    try:
        if np.all(checked := _checked_lengths(name, sizes)) and np.size(checked):
            return checked
    except InputError:
        pass
    raise InputError(f"{name} must be a number above 0, or one for each column, not {sizes!r}")


@dataclass(eq=False, repr=False)
class Parameters(CommonParameters):
    n_clusters: int | None = parameter(None, whole(1, MAX_CELLS), "k. None finds it", none_word="auto")
    _: KW_ONLY
    shape: Any = shape_parameter()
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
    categorical: Any = parameter(
        None,
        Values("names of columns, or their numbers from 0", checked_columns),
        'each category of these has its own cells. They make a `max_distance` of None `"auto"`',
        on_a_core="with `categories`",
        none_word="none",
    )
    categories: Any = parameter(
        None,
        Values("a list for each of those columns", checked_lists),
        "in the order of their cells. None takes them from the data, sorted",
        on_a_core="the host numbers them",
        none_word="auto",
    )
    cell_size: Any = parameter(
        None,
        Values("a size, or one per column", _checked_cell_size),
        "in the data's units. It chooses sparse cells, which need none of the parameters above",
        on_a_core="one for sparse cells",
        none_word="none",
    )
    min_points: int = parameter(5, whole(1, MAX_MIN_POINTS), "what a sparse cell and its neighbours hold, if it is hot")
    period: Any = parameter(
        None,
        Values("a length, or one per column", _checked_lengths),
        "after which an axis of sparse cells wraps; 0 for one that does not",
        none_word="none",
    )


class Settings(Parameters, CommonSettings):
    """Here a dense lattice's `max_steps` is always a number."""

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        settings = super().checked(given)
        settings._refuse_idle_parameters()
        settings._settle_categories()
        if settings.cell_size is not None:
            return settings
        if settings.stop == "coverage" and settings.n_clusters is None:
            raise InputError("n_clusters must be given with stop='coverage' (-k)")
        most = COVERAGE_STEPS if settings.stop == "coverage" else PERSISTENCE_STEPS
        steps = most if settings.max_steps is None else settings.max_steps
        settings.max_steps = whole_number("max_steps", steps, 0, most)
        return settings

    def _settle_categories(self) -> None:
        """A category that the fit has not seen gets −1, and that takes a guard."""
        if self.categories is not None and len(self.categories) != len(self.categorical or ()):
            raise InputError("categories must have a list for each column that categorical names")
        if self.categorical:
            for name in ("samples", "stop", "refine"):
                if getattr(self, name) != getattr(Parameters, name):
                    raise InputError(f"categorical cannot be used with {name}={getattr(self, name)!r}")
            self.max_distance = self.max_distance or AUTO

    def _refuse_idle_parameters(self) -> None:
        """Those of the other kind of lattice would have no effect, so to give one is a mistake."""
        sparse = self.cell_size is not None
        for name in _ONLY_DENSE if sparse else _ONLY_SPARSE:
            if getattr(self, name) != getattr(Parameters, name):
                raise InputError(f"{name} cannot be used with cell_size" if sparse else f"{name} needs a cell_size")
        for name in ("input_gaps", "input_step"):
            if sparse and np.any(getattr(self, name)):
                raise InputError(f"{name} cannot be used with cell_size")
        if sparse and self.max_distance not in (None, AUTO):
            raise InputError(
                'with cell_size, a point two cells from any hot cell is −1: max_distance can only be "auto"'
            )

    @property
    def wraps(self) -> bool:
        return bool(np.any(self.period))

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
