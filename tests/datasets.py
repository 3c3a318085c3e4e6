"""The labelled benchmark files, which are read in place from $INKCELL_DATASETS."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

ROOT = Path(os.environ["INKCELL_DATASETS"]) if os.environ.get("INKCELL_DATASETS") else None

if ROOT and not all(any(ROOT.glob(f"{folder}/*.csv")) for folder in ("shapes", "real")):
    raise FileNotFoundError(f"INKCELL_DATASETS is {ROOT}, which has no CSV files in shapes/ and real/")

needs_datasets = pytest.mark.skipif(ROOT is None, reason="INKCELL_DATASETS is not set")


def names(folder="*"):
    return sorted(f"{path.parent.name}/{path.stem}" for path in ROOT.glob(f"{folder}/*.csv")) if ROOT else []


@cache
def load(name):
    """Points, classes (0 is noise) and the number of classes."""
    table = np.loadtxt(ROOT / f"{name}.csv", delimiter=",", skiprows=1)
    classes = table[:, -1].astype(int)
    return table[:, :-1], classes, len(set(classes) - {0})


def score(classes, labels):
    return adjusted_rand_score(classes[classes != 0], labels[classes != 0])
