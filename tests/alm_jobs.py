"""Small ALM cores, and random jobs for them."""

import numpy as np
from inkcell.reference import ALM, ALMCapacity
from inkcell.rtl.cores import kind_of
from inkcell.sim import simulate

# No size is a power of two, so that no limit holds by an overflow alone.
ODD_ALM = ALMCapacity(features=3, points=37, resolution=7, partitions=3, ink_reach=2, user_bits=3)
SMALL_ALM = ALMCapacity(points=24, input_bits=9, resolution=4, partitions=2, ink_reach=2)


def random_job(random, capacity):
    inputs, bins = random.integers(1, capacity.features + 1), random.integers(2, min(capacity.resolution, 12) + 1)
    model = ALM(
        random.integers(1, min(capacity.partitions, 3) + 1, inputs).tolist(),
        passes=int(random.integers(1, 4)),
        resolution=int(bins),
        ink_radius=random.integers(min(capacity.ink_reach, bins // 2) + 1) / bins,
        path=str(random.choice(["mean", "median", "maximum"])),
        threshold=random.choice([0, 0, 0.5, 1, 3]),
        max_points=int(random.integers(1, capacity.points + 1)),
        input_bits=capacity.input_bits,
        input_range=(0, 1),
        random_state=int(random.integers(2**32)),
        capacity=capacity,
    )
    X = random.uniform(-0.1, 1.1, (random.integers(1, 2 * min(capacity.points, 60)), inputs))
    X = X.round(random.choice([0, 1, 9]))
    shapes = (np.sin(5 * X).sum(axis=1), X[:, 0] > 0.5, random.standard_cauchy(len(X)), np.ones(len(X)))
    return model, X, shapes[random.integers(len(shapes))]


def agreeing_run(model, X, y):
    unseen = np.random.default_rng(0).uniform(X.min(axis=0) - 0.1, X.max(axis=0) + 0.1, (50, X.shape[1]))
    model, run = model.fit(X, y), simulate(model, X, y, predict=[unseen])
    assert run.matches(model)
    assert run.fit == model.freeze()
    assert (run.predictions[0] == model.output_words(unseen)).all()
    cost = kind_of(run.capacity).cost
    assert run.fit_cycles <= cost.bounds(model.settings_, run.capacity).fit
    return run
