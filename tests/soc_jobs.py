"""Designs for the tests of the drivers and the wrappers, on cores that other tests have compiled already."""

import numpy as np
from alm_jobs import ODD_ALM
from inkcell.reference import ALM, SCA, HiDUALM
from jobs import ODD_LATTICE
from sklearn.datasets import make_blobs

# Whole readings, and an odd number of them, so that a frame ends inside a beat and inside a bus word.
READINGS = np.rint(
    make_blobs(61, 3, centers=[[20, 20, 20], [100, 30, 90], [60, 100, 40]], cluster_std=6, random_state=1)[0]
)
READINGS[0] = [-5, 500, 60]
TARGETS = np.rint(READINGS[:, 0] * READINGS[:, 1] / 10 - READINGS[:, 2])
POINTS = make_blobs(200, 3, centers=4, random_state=3)[0]

LEARNER = SCA(3, input_bits=7, temperature_bits=6, input_range=(0, 120), shape=(6, 5, 6), capacity=ODD_LATTICE)
REGRESSOR = ALM(
    2, resolution=6, passes=2, max_points=37, input_range=(0, 120), output_range=(-100, 900), capacity=ODD_ALM
)


def two_fits():
    """For one labeller. They differ in their labels, their ranges and their rounding."""
    first = HiDUALM(2, n_prototypes=3).fit(POINTS).freeze()
    scaling = {"rounding": "truncate", "input_range": (-9, 9), "input_gaps": [(1, -1, 0.5), (1, 4, 9)]}
    second = HiDUALM(4, n_prototypes=4, **scaling).fit(POINTS).freeze()
    return first.with_core(prototypes=4, clusters=4, prototype_lanes=2, channels=2), second
