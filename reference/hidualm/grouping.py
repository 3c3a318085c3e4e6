"""Labels and the orderings that they give. A negative label belongs to no group."""

import numpy as np
from numpy.typing import NDArray

from ..tables.table import UNLABELLED, Labels


def group_by(labels: Labels) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The points in label order, and where each label starts there (with the end appended).

    >>> group_by(np.array([1, -1, 0, 1]))
    (array([2, 0, 3]), array([0, 1, 3]))
    """
    members = np.flatnonzero(labels >= 0)
    order = members[np.argsort(labels[members], kind="stable")]
    return order, np.concatenate(([0], np.cumsum(np.bincount(labels[members]))))


def renumber(labels: Labels) -> Labels:
    """Number the distinct values 0, 1, 2 … in order of first appearance.

    >>> renumber(np.array([7, 2, 7, 5]))
    array([0, 1, 0, 2])
    """
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def translate(labels: Labels, mapping: Labels) -> Labels:
    """`mapping[label]` for each label; a negative one gives UNLABELLED."""
    return np.append(mapping, UNLABELLED)[np.maximum(labels, UNLABELLED)]
