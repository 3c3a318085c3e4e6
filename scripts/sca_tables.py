"""Prints the SCA paper's Tables 1 to 5 beside its own figures: `python -m inkcell.scripts.sca_tables FOLDER [RUNS]`.

FOLDER is as for `results`. The paper's Gaussian sets are not public, so `gaussians` makes stand-ins of the same sizes.
"""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import minmax_scale

from ..reference import SCA
from ..reference.config import load_config
from ..reference.sca.settings import SCHEDULES
from .results import Labelled, print_table, read_folder

# The paper's figures. Table 1: adjusted Rand index, success rate and seconds.
TABLE_1 = {
    "aggregation": (99.26, 99.68, 5.16),
    "banana": (100.0, 100.0, 2.66),
    "jain": (82.34, 95.72, 12.57),
    "r15": (98.35, 99.32, 1.49),
    "sizes1": (94.99, 98.02, 6.13),
    "chainlink": (100.0, 99.83, 0.75),
}
_TABLE_2 = {100: 98.01, 125: 97.95, 150: 97.95, 175: 97.99, 200: 98.02, 225: 97.98, 250: 97.94}
# Tables 3 to 5: points; success of SCA, k-means and DBSCAN; silhouettes of SCA and k-means.
_TABLES_3_TO_5: dict[str, tuple[Any, ...]] = {
    "aggregation": (788, 99.68, 78.15, 79.19),
    "banana": (4811, 100.0, 81.51, 98.94),
    "jain": (373, 95.72, 88.20, 80.16),
    "r15": (600, 99.32, 80.85, 6.67, 0.75, 0.60),
    "sizes1": (1000, 98.02, 98.20, 39.40, 0.59, 0.59),
    "chainlink": (1000, 99.83, 64.27, 100.0),
    "2d-4c": (1_000_000, 82.5, 85.63, "none", 0.85, 0.92),
    "3d-2c": (70930, 99.99, 99.99, 98.83, 0.68, 0.68),
    "3d-4c": (144824, 97.39, 80.69, 99.99, 0.86, 0.79),
    "3d-6c": (247087, 94.53, 73.59, 100.0, 0.86, 0.73),
    "3d-8c": (405419, 68.16, 72.83, 100.0, 0.71, 0.73),
    "4d-2c": (117565, 100.0, 100.0, 99.56, 0.58, 0.58),
    "4d-4c": (137973, 70.26, 82.89, 100.0, 0.71, 0.72),
    "4d-5c": (1_250_000, 100.0, 77.05, "none", 0.95, 0.68),
    "4d-6c": (178736, 93.30, 72.75, 100.0, 0.89, 0.65),
    "5d-2c": (111541, 100.0, 100.0, 100.0, 0.94, 0.94),
    "5d-4c": (168799, 99.93, 70.46, 100.0, 0.93, 0.55),
    "5d-6c": (162358, 77.46, 71.76, 100.0, 0.75, 0.59),
    "6d-2c": (58140, 92.97, 100.0, 100.0, 0.81, 0.89),
    "6d-4c": (98116, 91.12, 75.58, 100.0, 0.87, 0.62),
    "6d-5c": (79127, 54.91, 83.59, 100.0, 0.49, 0.66),
}
_SAMPLE = 3000  # points for DBSCAN and the silhouette, which are quadratic


def gaussians(points: int, features: int, clusters: int, seed: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Clusters with σ = 1 in a cube of side 40, their centres 4σ · features apart or more."""
    random = np.random.default_rng(seed)
    centres = random.uniform(0, 40, (1, features))
    while len(centres) < clusters:
        centre = random.uniform(0, 40, features)
        if np.linalg.norm(centres - centre, axis=1).min() >= 4 * features:
            centres = np.vstack([centres, centre])
    classes = random.integers(clusters, size=points)
    return centres[classes] + random.normal(size=(points, features)), classes


def success_rate(classes: NDArray[np.int64], labels: NDArray[np.int64]) -> float:
    """The percentage of points that are right under the best matching of labels to classes."""
    table = contingency_matrix(classes, labels)
    return 100 * float(table[linear_sum_assignment(table, maximize=True)].sum()) / len(classes)


def _paper(data: Labelled, seed: int, shape: int | str = "paper", schedule: str = "sequential") -> SCA:
    return load_config("sca-paper").model.set_params(
        n_clusters=data.k, shape=shape, schedule=schedule, random_state=seed
    )


def _measure(models: list[Any], data: Labelled) -> tuple[list[NDArray[np.int64]], str, str]:
    """Each model's labels, their mean success rate, and the median seconds."""
    labels, seconds = [], []
    for model in models:
        start = time.perf_counter()
        labels.append(model.fit_predict(data.points))
        seconds.append(time.perf_counter() - start)
    return labels, f"{np.mean([success_rate(data.classes, run) for run in labels]):.2f}", f"{np.median(seconds):.3f}"


def main(folder: Path, runs: int = 20) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    sets, rows = {data.name: data for data in read_folder(folder / "shapes")}, []
    for name, (rand, success, seconds) in TABLE_1.items():
        data, row = sets[name], [name, f"{success:.2f} ({rand:.2f}, {seconds} s)"]
        for schedule in reversed(SCHEDULES):
            seeds = range(1 if schedule == "synchronous" else runs)
            labels, rate, taken = _measure([_paper(data, seed, schedule=schedule) for seed in seeds], data)
            row.append(
                f"{rate} ({100 * np.mean([adjusted_rand_score(data.classes, run) for run in labels]):.2f}, {taken} s)"
            )
        rows.append(row)
    print_table(["Table 1: success (ARI × 100, time)", "paper", *reversed(SCHEDULES)], rows)

    data = sets["sizes1"]
    rows = [
        [side, f"{success:.2f}", *_measure([_paper(data, seed, shape=side) for seed in range(runs)], data)[1:]]
        for side, success in _TABLE_2.items()
    ]
    print_table(["Table 2: cells per axis, Sizes1", "paper", "success", "seconds"], rows)

    tables: dict[int, list[list[Any]]] = {3: [], 4: [], 5: []}
    for name, (points, paper_sca, paper_kmeans, paper_dbscan, *paper_silhouettes) in _TABLES_3_TO_5.items():
        data = sets.get(name) or Labelled(name, *gaussians(points, int(name[0]), int(name[3]), seed=points))
        data = data._replace(classes=data.classes - data.classes.min() + 1)
        seeds = range(runs if name in sets else max(1, runs // 7))
        ours, *sca = _measure([_paper(data, seed) for seed in seeds], data)
        theirs, *kmeans = _measure([KMeans(data.k, init="random", n_init=1, random_state=seed) for seed in seeds], data)
        default = _measure([SCA(data.k)], data)[1:]
        tables[3].append([name, f"{paper_sca:.2f}", *sca, *default, f"{paper_kmeans:.2f}", *kmeans])

        rows_used = slice(None, None, 1 if name in sets else len(data.points) // _SAMPLE)
        sample = Labelled(name, minmax_scale(data.points[rows_used]), data.classes[rows_used])
        best = max((_measure([DBSCAN(radius)], sample)[1] for radius in (0.02, 0.04, 0.08, 0.16)), key=float)
        tables[5].append([name, paper_dbscan if isinstance(paper_dbscan, str) else f"{paper_dbscan:.2f}", best, sca[0]])
        if paper_silhouettes:
            found = (labels[0][rows_used] for labels in (ours, theirs))
            own = [silhouette_score(data.points[rows_used], run) if run.any() else np.nan for run in found]
            tables[4].append(
                [name, *(f"{value:.2f}" for pair in zip(paper_silhouettes, own, strict=True) for value in pair)]
            )
    header = ["SCA, paper", "SCA", "seconds", "SCA's defaults", "seconds", "k-means, paper", "k-means", "seconds"]
    print_table(["Table 3: success", *header], tables[3])
    print_table(["Table 4: silhouette", "SCA, paper", "SCA", "k-means, paper", "k-means"], tables[4])
    print_table(["Table 5: success", "DBSCAN, paper", "DBSCAN", "SCA"], tables[5])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
