"""How well two labellings agree."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array

Labels = NDArray[np.int64]

_MATCHED_CLUSTERS = 1024


def adjusted_rand(one: Labels, other: Labels) -> float:
    """As scikit-learn's `adjusted_rand_score`, whose checks take longer than a small fit. Labels are −1 or more.

    >>> adjusted_rand(np.array([0, 0, 1, 1]), np.array([1, 1, -1, -1]))
    1.0
    """

    def pairs(labels: Labels) -> int:
        sizes = np.unique_counts(labels).counts
        return int((sizes * (sizes - 1)).sum())

    both, left, right = pairs((one + 1) * (other.max() + 2) + other), pairs(one), pairs(other)
    every = len(one) * (len(one) - 1)
    if both == left == right:
        return 1.0
    return 2 * (both * every - left * right) / ((left + right) * every - 2 * left * right)


def score(truth: Labels, labels: Labels) -> float:
    """The ARI against known classes. Rows whose class is −1 have none, and do not count. Noise is no cluster.

    >>> score(np.array([0, 0, 1, 1, -1, -1]), np.array([0, 0, 1, 1, 0, 1]))
    1.0
    >>> round(score(np.array([0, 0, 1, 1]), np.array([0, 0, -1, -1])), 2)
    0.57
    """
    known = truth >= 0
    return adjusted_rand(truth[known], noise_apart(labels[known]))


def noise_apart(labels: Labels) -> Labels:
    """With a label of its own for each point that has −1, as no two of those were put together."""
    noise = labels < 0
    return np.where(noise, labels.max() + np.cumsum(noise), labels)


def match_labels(labels: Labels, reference: Labels) -> Labels:
    """Rename `labels` so that the most points agree with `reference`. Outliers stay outliers."""
    both = (labels >= 0) & (reference >= 0)
    count = int(max(labels.max(), reference.max(), 0)) + 1
    overlap = coo_array((np.ones(both.sum()), (labels[both], reference[both])), shape=(count, count))
    if count <= _MATCHED_CLUSTERS:
        names = linear_sum_assignment(overlap.toarray(), maximize=True)[1]
    else:
        names = overlap.argmax(axis=1)
    return np.append(names, -1)[labels]
