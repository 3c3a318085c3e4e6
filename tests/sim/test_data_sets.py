"""Every file of $INKCELL_DATASETS, learnt and labelled inside both cores, by every kind of table.

The files share a few capacities, since compiling a core costs more than most jobs.
"""

import datasets
import numpy as np
import pytest
from datasets import needs_datasets
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity
from inkcell.reference.hidualm.cell_map import MAP_FEATURES
from inkcell.reference.sca.settings import MAX_FEATURES
from jobs import agreeing_run

pytestmark = [needs_datasets, pytest.mark.soak]

FILES = (
    sorted(path for ending in ("csv", "npy") for path in datasets.ROOT.glob(f"*/*.{ending}")) if datasets.ROOT else []
)
HIDUALM_CORES = [
    HiDUALMCapacity(features=4, points=2048),
    HiDUALMCapacity(features=36, points=2048, prototype_lanes=8),
    HiDUALMCapacity(features=512, points=128, prototype_lanes=4),
]
SCA_CORES = [SCACapacity(), SCACapacity(features=MAX_FEATURES, basins=20_000)]
FEW_POINTS = 256  # stored for the tables that are not a file's default, which come after the same merging

every_file = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def points_and_classes(path):
    if path.suffix == ".npy":
        return np.load(path), None
    X, _, classes = datasets.load(f"{path.parent.name}/{path.stem}")
    return X, classes


def narrowest(cores, X):
    return next(core for core in cores if core.features >= X.shape[1])


@every_file
def test_hidualm(path):
    X, k = points_and_classes(path)
    core = narrowest(HIDUALM_CORES, X)
    usual = agreeing_run(HiDUALM(k, max_points=core.points, capacity=core), X).fit.table.kind
    assert usual == ("cells" if X.shape[1] <= MAP_FEATURES else "prototypes")
    for kind in sorted({"prototypes", "rules"} - {usual}):
        model = HiDUALM(k, table=kind, max_points=min(FEW_POINTS, core.points), capacity=core)
        assert agreeing_run(model, X).fit.table.kind == kind


@every_file
def test_sca(path):
    """Of a file with more features than SCA takes, the first."""
    X, k = points_and_classes(path)
    X = X[:, :MAX_FEATURES]
    assert agreeing_run(SCA(k, capacity=narrowest(SCA_CORES, X)), X).status.fitted
