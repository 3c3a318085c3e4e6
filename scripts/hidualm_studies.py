"""Prints the HiDUALM paper's experiments: `python -m inkcell.scripts.hidualm_studies FOLDER STUDY`.

FOLDER is as for `results`. STUDY is quality (the paper's section 5.3), sensitivity (5.1) or noise (5.2).
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from ..reference import HiDUALM
from ..reference.config import load_config
from ..sim import tune
from ..sim.measures import measures
from .results import Labelled, print_table, read_folder

_TUNING_VALUES = 2 * 10**7  # trials × values of a file: a large one gets fewer trials
_FEWEST_TRIALS = 60


def quality(sets: dict[str, Labelled]) -> None:
    rows = []
    for data in sets.values():
        trials = int(np.clip(_TUNING_VALUES // data.points.size, _FEWEST_TRIALS, 1000))
        tuned = tune(HiDUALM(), data.points, data.classes, trials=trials)
        untuned = (data.score(model.fit_quietly(data.points).labels_) for model in (_paper(), HiDUALM(data.k)))
        rows.append(
            [data.name, trials, *measures(data.classes, tuned.model.labels_).values(), tuned.held_out_score, *untuned]
        )
    means = ["mean", "", *np.mean([row[2:] for row in rows], axis=0).tolist()]
    header = ["file", "trials", "ARI", "RI", "AMI", "F-measure", "accuracy", "ARI, unseen rows"]
    print_table([*header, "ARI, `hidualm-paper`", "ARI, defaults with k"], [*rows, means])


def sensitivity(sets: dict[str, Labelled]) -> None:
    """On Seeds, as in the paper. A cell is the ARI, and in brackets the number of clusters."""
    data = sets["seeds"]
    half, base = len(data.points) // 2, _paper(ink_radius=0.17, divisive_levels=3, merge_levels=3, min_cluster_size=0)

    def study(name: str, values: list[Any], rows: dict[str, dict[str, Any]]) -> None:
        def cell(parameters: dict[str, Any]) -> str:
            model = base.with_parameters(**{"n_neighbors": half} | parameters).fit_quietly(data.points)
            return f"{data.score(model.labels_):.2f} ({model.n_clusters_})"

        table = [[row, *(cell(fixed | {name: value}) for value in values)] for row, fixed in rows.items()]
        print_table([f"`{name}`", *map(str, values)], table)

    levels = {f"{n} level(s), no merging": {"divisive_levels": n, "merge_levels": 0} for n in (1, 2, 3, 4)}
    study("ink_radius", [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.6], levels)
    study("n_neighbors", [1, 2, 4, 8, 16, 32, 64, half], {"D = 0.15": {}})
    pairs = {
        f"K = {k}, Ir = {ir}": {"n_neighbors": k, "ink_radius": ir} for k, ir in ((half, 0.17), (half, 0.25), (4, 0.17))
    }
    study("merge_distance", [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.5], pairs)
    study("min_cluster_size", [0, 5, 10, 15, 20, 30, 50], {f"D = {d}": {"merge_distance": d} for d in (0.15, 0.2)})


def noise(sets: dict[str, Labelled]) -> None:
    """As many uniform points again are added. A cell is AMI / % of the noise found / % of the real points lost."""
    thresholds, rows = [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9], []
    for data in (sets[name] for name in ("aggregation", "seeds", "wine", "wdbc")):
        added = np.random.default_rng(0).uniform(data.points.min(axis=0), data.points.max(axis=0), data.points.shape)
        points, classes = np.vstack([data.points, added]), np.append(data.classes, np.zeros(len(added), int))
        for rule in ("every", "any"):
            rows.append([data.name, rule])
            for threshold in thresholds:
                model = _paper(
                    divisive_levels=1, merge_levels=0, min_cluster_size=0, threshold=threshold, outlier_rule=rule
                )
                labels = model.fit_quietly(points).labels_
                lost, found = (part.mean() for part in np.split(labels < 0, 2))
                rows[-1].append(
                    f"{adjusted_mutual_info_score(classes, labels):.2f} / {100 * found:.0f} / {100 * lost:.0f}"
                )
    print_table(["file", "`outlier_rule`", *(f"Th = {threshold}" for threshold in thresholds)], rows)


def _paper(**changes: Any) -> HiDUALM:
    return load_config("hidualm-paper").model.set_params(**changes)


if __name__ == "__main__":
    folder, wanted = Path(sys.argv[1]), sys.argv[2]
    files = read_folder(folder / "real") + (read_folder(folder / "shapes") if wanted == "noise" else [])
    {"quality": quality, "sensitivity": sensitivity, "noise": noise}[wanted]({data.name: data for data in files})
