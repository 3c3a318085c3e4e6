"""A small job that any core of a model can run, made the same way on every machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference.clusterer import Clusterer
from ...reference.front_end import SAMPLE_RANGES
from ...reference.ranges import checked_range
from ...reference.sampler import HASH_BITS, hash_words

BLOBS = 3


def example_points(model: Any, count: int) -> NDArray[np.float64]:
    """Blobs across the model's input range, or else across 0 … 1 or the range of its samples."""
    features = model.planned_features()
    ends = SAMPLE_RANGES.get(model.samples, (0, 1)) if model.input_range is None else model.input_range
    low, high, _ = checked_range(ends, features)
    rows, columns = np.indices((BLOBS + count, features))
    centres, noise = np.split(hash_words(rows, columns, seed=0)[0] / 2**HASH_BITS, [BLOBS])
    fractions = 0.8 * centres[np.arange(count) % BLOBS] + 0.2 * noise
    points = low * (1 - fractions) + high * fractions
    return np.clip(np.rint(points), *SAMPLE_RANGES[model.samples]) if model.samples else points


def shrunk(model: Clusterer, cells: int, steps: int) -> Clusterer:
    """A fitted model's pinned copy. For SCA, it has a lattice and a number of steps that a slow simulator can run."""
    small: Any = model.pinned()
    if model.algorithm == "sca":
        shape = np.array(small.shape)
        smaller = np.ceil(shape * min(1, cells / shape.prod()) ** (1 / len(shape))).astype(int).tolist()
        small.set_params(shape=smaller, max_steps=min(model.settings_.max_steps, steps))
    return small
