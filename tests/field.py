"""Made-up jobs from the field. Each gives its points and their true clusters, with −1 for noise."""

import numpy as np

# Carrier in MHz, width in µs, bearing in degrees, and pulses in a frame. One is on the wrap, and one is very slow.
EMITTERS = np.array(
    [(8800, 1.2, 75, 3000), (8842, 1.2, 92, 24), (3200, 20, 359, 300), (15_100, 0.4, 200, 700), (5400, 6, 281, 90)]
)


def pulses(seed, heard=slice(None), turn=0.0):
    random, numbers = np.random.default_rng(seed), np.arange(len(EMITTERS))[heard]
    truth = np.repeat(numbers, EMITTERS[numbers, 3].astype(int))
    real = EMITTERS[truth, :3] + [0, 0, turn] + random.normal(0, [2, 0.1, 2], (len(truth), 3))
    spurious = random.uniform([2000, 0, 0], [18_000, 100, 360], (200, 3))
    X, order = np.vstack([real, spurious]), random.permutation(len(truth) + len(spurious))
    X[:, 2] %= 360
    return X[order], np.append(truth, np.full(len(spurious), -1))[order]


def label_of_each(truth, labels):
    """The commonest label of each true cluster, and the share of the cluster that has it."""
    found = {}
    for cluster in np.unique(truth[truth >= 0]):
        values, counts = np.unique(labels[truth == cluster], return_counts=True)
        found[int(cluster)] = int(values[counts.argmax()]), counts.max() / counts.sum()
    return found
