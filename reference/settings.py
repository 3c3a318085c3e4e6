"""The parameters that both algorithms have, once checked."""

from dataclasses import dataclass
from typing import Any

from .errors import one_of, whole_number
from .front_end import SAMPLE_RANGES
from .quantiser import MAX_INPUT_BITS, MIN_INPUT_BITS, ROUNDINGS


@dataclass(frozen=True)
class CommonSettings:
    n_clusters: int | None
    arithmetic: str
    input_bits: int
    rounding: str
    samples: str | None
    random_state: int

    @staticmethod
    def _checked_fields(given: dict[str, Any], most_clusters: int) -> dict[str, Any]:
        clusters, samples = given["n_clusters"], given["samples"]
        return {
            "n_clusters": None if clusters is None else whole_number("n_clusters", clusters, 1, most_clusters),
            "arithmetic": one_of("arithmetic", given["arithmetic"], ("fixed", "float")),
            "input_bits": whole_number("input_bits", given["input_bits"], MIN_INPUT_BITS, MAX_INPUT_BITS),
            "rounding": one_of("rounding", given["rounding"], ROUNDINGS),
            "samples": None if samples is None else one_of("samples", samples, SAMPLE_RANGES),
            "random_state": whole_number("random_state", given["random_state"], 0, 2**32 - 1),
        }

    @property
    def fixed(self) -> bool:
        return self.arithmetic == "fixed"

    @property
    def truncates(self) -> bool:
        return self.rounding == "truncate"
