"""SCA's parameters once checked."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ..errors import InputError, one_of, whole_number
from ..settings import CommonSettings

MAX_FEATURES = 6
MAX_CELLS = 2**21
PERSISTENCE_STEPS = 255
COVERAGE_STEPS = 1950  # with the sources' keys below them, every key fits eleven bits
MAX_COUNT_BITS = 24
MIN_TEMPERATURE_BITS = 4
MAX_TEMPERATURE_BITS = 16
MOST_FOUND = 64  # clusters, without n_clusters
SCHEDULES = ("synchronous", "stochastic", "sequential")


@dataclass(frozen=True)
class Settings(CommonSettings):
    """The fields are `SCA`'s parameters, which documents them."""

    shape: tuple[int, ...] | int | str | None
    temperature_bits: int
    schedule: str
    stop: str
    max_steps: int

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        def whole(name: str, low: int, high: int) -> int:
            return whole_number(name, given[name], low, high)

        stop = one_of("stop", given["stop"], ("persistence", "coverage"))
        if stop == "coverage" and given["n_clusters"] is None:
            raise InputError("n_clusters must be given with stop='coverage' (-k)")
        most_steps = COVERAGE_STEPS if stop == "coverage" else PERSISTENCE_STEPS
        return cls(
            **cls._checked_fields(given, MAX_CELLS),
            shape=_checked_shape(given["shape"]),
            temperature_bits=whole("temperature_bits", MIN_TEMPERATURE_BITS, MAX_TEMPERATURE_BITS),
            schedule=one_of("schedule", given["schedule"], SCHEDULES),
            stop=stop,
            max_steps=most_steps if given["max_steps"] is None else whole("max_steps", 0, most_steps),
        )

    @property
    def heat_bias(self) -> float:
        """What is added to a mean temperature before its fraction is dropped. In float, NaN: nothing is."""
        return (0.0 if self.truncates else 0.5) if self.fixed else math.nan

    @property
    def source_temperature(self) -> int:
        return 2**self.temperature_bits - 1 if self.fixed else 1

    @property
    def hot_above(self) -> float:
        return hot_above(self.source_temperature) if self.fixed else 0.8


def hot_above(hottest: int) -> int:
    """The paper's 80 degrees of 100."""
    return 4 * hottest // 5


def _checked_shape(shape: Any) -> tuple[int, ...] | int | str | None:
    if shape is None or isinstance(shape, str):
        return shape if shape is None else one_of("shape", shape, ("paper",))
    if isinstance(shape, Integral) or not hasattr(shape, "__len__"):
        return whole_number("shape", shape, 1, MAX_CELLS)
    return tuple(whole_number("shape", cells, 1, MAX_CELLS) for cells in shape)
