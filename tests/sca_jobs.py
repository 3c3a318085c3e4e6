"""Random SCA jobs that are aimed at single rules, for the oracle and the cores alike."""

from dataclasses import replace

import numpy as np
from inkcell.reference import SCA
from jobs import ODD_LATTICE, any_job, pick

FULL_LATTICE = replace(ODD_LATTICE, guard=True, records=True, fades=True)
CATEGORICAL_LATTICE = replace(ODD_LATTICE, guard=True, records=True, categories=True)


def islands_job(random, capacity):
    """Lone points and small clumps on a long, mostly cold lattice, with a few points on its rim."""
    width = int(random.choice([1, 2, 3]))
    shape, top = (capacity.cells // width, width)[:: random.choice([1, -1])], 2**capacity.input_bits - 1
    sizes = random.choice([1, 1, 1, 4, 9, 10, 11, 14, 300], random.integers(3, 14))
    places = random.integers(1, top, (len(sizes), 2))
    on_rim = np.repeat([[0, 0], [top, top // 2]], random.choice([0, 1, 5, 10], 2), axis=0)
    model = SCA(
        [None, None, None, 3][random.integers(4)],
        input_bits=capacity.input_bits,
        temperature_bits=capacity.temperature_bits,
        input_range=(0, top),
        input_step=0,
        shape=shape,
        max_steps=int(random.choice([0, 0, 3])),
        capacity=capacity,
    )
    return model, random.permutation(np.vstack([places.repeat(sizes, axis=0), on_rim]))


def guarded_job(random, capacity, **limits):
    """Any job, mostly with a `max_distance`, and sometimes with a range that cuts through its data or misses it."""
    model, X = any_job(random, capacity, **limits)
    widths = np.maximum(np.ptp(X, axis=0), 1e-3)
    stated = [*widths.max() * random.choice([0.01, 0.1, 0.3, 9], 2), widths * random.uniform(0.02, 0.4, len(widths))]
    model.max_distance = [None, "auto", "auto", "auto", *stated][random.integers(7)]
    if random.integers(4) == 0:
        shift = widths * random.choice([0.2, 0.2, 3])
        model.input_range, model.input_gaps = (X.min(axis=0) + shift, X.max(axis=0) + shift), None
    return model, X


def categorical_job(random, capacity):
    """Any job, with some of its axes made of categories. Some of those have no point, and some are not listed."""
    model, X = any_job(random, capacity)
    axes = [axis for axis, size in enumerate(model.shape) if size <= 2**capacity.input_bits // 4 and random.integers(2)]
    for axis in axes:
        used = random.integers(model.shape[axis] + pick(random, 0, 0, 0, 1), size=pick(random, 1, 2, 9, 40))
        X[:, axis] = 3 * random.choice(used, len(X))
    lists = [range(0, 3 * model.shape[axis], 3) for axis in axes]
    if axes:
        distance = pick(random, None, None, 0.1)
        model.set_params(categorical=axes, categories=lists, stop="persistence", max_distance=distance)
    return model, X
