"""SCA's parameters once checked."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ..errors import InputError, one_of, whole_number
from ..quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS

MAX_FEATURES = 6
MAX_CELLS = 2**21
PERSISTENCE_STEPS = 255
COVERAGE_STEPS = 1950  # with the sources' keys below them, every key fits eleven bits
MAX_COUNT_BITS = 24
MOST_FOUND = 64  # clusters, without n_clusters
SCHEDULES = ("synchronous", "stochastic", "sequential")


@dataclass(frozen=True)
class Settings:
    """The fields are `SCA`'s parameters, which documents them."""

    n_clusters: int | None
    arithmetic: str
    input_bits: int
    shape: tuple[int, ...] | int | str | None
    temperature_bits: int
    schedule: str
    stop: str
    max_steps: int
    random_state: int

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        def whole(name: str, low: int, high: int) -> int:
            return whole_number(name, given[name], low, high)

        stop = one_of("stop", given["stop"], ("persistence", "coverage"))
        if stop == "coverage" and given["n_clusters"] is None:
            raise InputError("n_clusters must be given with stop='coverage' (-k)")
        most_steps = COVERAGE_STEPS if stop == "coverage" else PERSISTENCE_STEPS
        return cls(
            n_clusters=None if given["n_clusters"] is None else whole("n_clusters", 1, MAX_CELLS),
            arithmetic=one_of("arithmetic", given["arithmetic"], ("fixed", "float")),
            input_bits=whole("input_bits", MIN_INPUT_BITS, MAX_INPUT_BITS),
            shape=_checked_shape(given["shape"]),
            temperature_bits=whole("temperature_bits", 4, 16),
            schedule=one_of("schedule", given["schedule"], SCHEDULES),
            stop=stop,
            max_steps=most_steps if given["max_steps"] is None else whole("max_steps", 0, most_steps),
            random_state=whole("random_state", 0, 2**32 - 1),
        )

    @property
    def fixed(self) -> bool:
        return self.arithmetic == "fixed"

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
