"""Chooses a fit's scaling: whatever of its range, gaps and steps the parameters leave to the data."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .dither import checked_steps, find_steps
from .errors import InputError
from .front_end import FrontEnd
from .gaps import MAX_GAPS
from .max_distance import AUTO, per_column, with_headroom
from .quantiser import Quantiser
from .ranges import NO_GAPS, Ranges, checked_gaps, checked_range, found_range
from .settings import ScalingSettings


class Scaling(NamedTuple):
    quantiser: Quantiser
    steps: NDArray[np.float64]  # per column, in the data's units
    saturated: NDArray[np.int64]  # per column, how many of the data's values do


def choose_scaling(data: NDArray[Any], settings: ScalingSettings) -> Scaling:
    """With no `input_range`, this is also the pass that finds any NaN or infinity."""
    features, ranges = data.shape[1], _ranges(data, settings)
    quantiser = Quantiser(ranges.low, ranges.high, settings.word_bits, settings.truncates, gaps=ranges.gaps)
    if settings.input_step is None:
        steps = find_steps(data, quantiser.widths, ranges.sample)
    else:
        steps = checked_steps(settings.input_step, features)
    if settings.input_range is None and steps.any():
        # The outermost levels need room for their dither, or half of their points would pile up at the edge.
        largest = np.finfo(np.float64).max
        with np.errstate(over="ignore"):
            low, high = np.clip([ranges.low - steps / 2, ranges.high + steps / 2], -largest, largest)
        quantiser = replace(quantiser, low=low, high=high)
    if settings.guarded:
        quantiser = _guarded(quantiser, settings, len(data))
    if settings.samples and settings.fixed:
        quantiser = FrontEnd.covering(quantiser, settings.samples)
    if settings.capacity:
        settings.capacity.admit_scaling(quantiser)
    quantiser.check(data)
    saturated = np.zeros(features, np.int64) if ranges.hold_all else quantiser.count_saturated(data)
    return Scaling(quantiser, steps, saturated)


def _guarded(quantiser: Quantiser, settings: ScalingSettings, rows: int) -> Quantiser:
    if settings.max_distance != AUTO:
        per_column(settings.max_distance, len(quantiser.low))  # refuses a list of the wrong length
    if settings.input_range is None:
        quantiser = with_headroom(quantiser, settings.max_distance, rows)
    return replace(quantiser, marks_saturation=True)


def _ranges(data: NDArray[Any], settings: ScalingSettings) -> Ranges:
    gaps = settings.input_gaps
    if settings.input_range is not None:
        ranges = checked_range(settings.input_range, data.shape[1])
        return ranges._replace(gaps=NO_GAPS if gaps is None else checked_gaps(gaps, ranges))
    if gaps is not None and len(gaps):
        raise InputError("input_gaps needs the input_range that they lie in")
    most = settings.capacity.gaps if settings.capacity and settings.samples else MAX_GAPS
    return found_range(data, most if gaps is None else 0)
