"""The five measures by which the HiDUALM paper scores clusters against known classes."""

from typing import Any

from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, rand_score
from sklearn.metrics.cluster import contingency_matrix

from .agreement import Labels, noise_apart


def measures(classes: Labels, labels: Labels) -> dict[str, float]:
    """The F-measure is each class's best over the clusters, weighted by its size. Accuracy is purity, as in the paper.

    Noise is no cluster, so it matches no class.

    >>> import numpy as np
    >>> scores = measures(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2]))
    >>> round(scores["F-measure"], 3), scores["accuracy"]
    (0.833, 1.0)
    """
    counts: Any = contingency_matrix(classes, labels)
    shared, apart = counts[:, int(labels.min() < 0) :], noise_apart(labels)
    class_sizes, cluster_sizes = counts.sum(axis=1), shared.sum(axis=0)
    best = (2 * shared / (class_sizes[:, None] + cluster_sizes)).max(axis=1, initial=0)
    return {
        "ARI": adjusted_rand_score(classes, apart),
        "RI": float(rand_score(classes, apart)),
        "AMI": float(adjusted_mutual_info_score(classes, apart)),
        "F-measure": float(best @ class_sizes) / len(classes),
        "accuracy": float(shared.max(axis=0).sum()) / len(classes),
    }
