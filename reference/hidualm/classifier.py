"""A classifier of prototypes: each class is split into pieces as a cluster is, and their centres are then tuned.

The tuning is generalised learning vector quantisation, in passes over all stored points. For each point, let *own*
and *rival* be the squared distances to the nearest prototype of its class, and of any other. Its *margin*,
(own − rival) / (own + rival), is negative if it is classified rightly and 0 on a border. The point pulls the first
prototype and pushes the second, and the harder the nearer it is to a border.

Where classes overlap, a piece can lie among more points of another class. So each pass ends with a vote: a prototype
joins the commonest class among the points that are nearest to it, unless it is the last of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..classifier import Classifier
from ..distances import squared_distances
from ..errors import InputError
from ..kernels import compiled
from ..parameters import parameter, whole, with_parameters_in_docstring
from ..sampler import MAX_FRAME_POINTS
from ..settings import ScalingParameters, ScalingSettings
from ..tables.grid import full_scale_of
from ..tables.prototypes import MAX_FEATURES, Prototypes, narrowed, prototype_bits
from ..tables.table import Labels
from .prototypes import find_prototypes

_BORDER = 0.25  # the margin beyond which a point counts for little
_FIRST_RATE = 0.5  # of the way that the points ask for; it falls evenly to 0 over the passes
_LEAST_STORED = 64  # points of a class, if it has so many


@dataclass(eq=False, repr=False)
class Parameters(ScalingParameters):
    n_prototypes: int = parameter(
        64, whole(1, 4096), "the most prototypes, unless there are more classes", on_a_core="its `prototypes`"
    )
    n_passes: int = parameter(
        30, whole(0, 10_000), "of tuning. With 0, each prototype is its piece's mean", on_a_core=""
    )
    max_points: int | None = parameter(
        16_384,
        whole(1, MAX_FRAME_POINTS),
        f"about the most points to learn from; each class keeps its share, or {_LEAST_STORED}. None takes all",
        on_a_core="",
        none_word="all",
    )


class Settings(Parameters, ScalingSettings):
    pass


@with_parameters_in_docstring
class HiDUALMClassifier(Classifier, Parameters):
    """Classifies by the nearest of a few prototypes for each class, for any number of features.

    It learns on the host. In fixed point, `predict` is what a labeller gives by the fit that `freeze` makes.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_
        In ascending order. A core's label is a place in this list.
    table_
        The `Prototypes`.
    quantiser_, n_saturated_, settings_
        The input scaling, how many values of each column fell outside its range, and the checked parameters.

    Notes
    -----
    docs/classifiers.md has the exact rules. It shares only its table with `HiDUALM` [1]_.

    References
    ----------
    .. [1] "A Novel Hierarchical High-Dimensional Unsupervised Active Learning Method", 2024.
       doi:10.1007/s44196-024-00601-w

    Examples
    --------
    >>> HiDUALMClassifier().fit([[0, 0], [0, 1], [9, 9]], ["ground", "ground", "excited"]).predict([[7, 8]])
    array(['excited'], dtype='<U7')
    """

    algorithm = "hidualm"
    settings_type = Settings

    def _check_features(self, features: int) -> None:
        if features > MAX_FEATURES:
            raise InputError(f"the data has {features} features; the limit is {MAX_FEATURES}")

    def _learn(self, data: NDArray[Any], labels: Labels) -> Prototypes:
        settings, bits = self.settings_, self.settings_.word_bits
        stored = _stored_rows(labels, (settings.max_points or len(data)) / len(data))
        points, labels = self.quantiser_.scale(data[stored]), labels[stored]
        pieces = find_prototypes(points, labels, settings.n_prototypes, bits)
        if len(self.classes_) == 1:
            return pieces

        points, centres, classes = narrowed(points, bits), pieces.centres.astype(np.float64), pieces.labels
        top = full_scale_of(bits and prototype_bits(bits))
        for rate in np.linspace(_FIRST_RATE, 0, settings.n_passes, endpoint=False):
            moves, votes = _pass(points, labels, centres, classes)
            centres, classes = (centres + rate * moves).clip(0, top), _elected(classes, votes)
        return Prototypes(np.rint(centres).astype(np.int64) if bits else centres, classes)


def _stored_rows(labels: Labels, share: float) -> NDArray[np.int64]:
    """So large a share of each class's rows, drawn at random but alike in every run: a file's order may repeat."""
    sizes = np.bincount(labels)
    shares = np.maximum(share, _LEAST_STORED / sizes)
    drawn = np.random.default_rng(0).random(len(labels))
    return np.flatnonzero(drawn < shares[labels])


def _elected(classes: Labels, votes: NDArray[np.int64]) -> Labels:
    classes = classes.copy()
    for prototype in np.flatnonzero(votes.max(axis=1) > votes[np.arange(len(classes)), classes]):
        if np.count_nonzero(classes == classes[prototype]) > 1:
            classes[prototype] = votes[prototype].argmax()
    return classes


@compiled()
def _pass(
    points: NDArray[np.float64], labels: Labels, centres: NDArray[np.float64], classes: Labels
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each prototype's move, and its votes for each class.

    A move is the weighted mean of the steps towards the points that pull the prototype, and from those that push it.
    """
    votes = np.zeros((len(centres), labels.max() + 1), np.int64)
    columns, distances = centres.T.copy(), np.empty(len(centres))
    moves, weights = np.zeros_like(centres), np.zeros(len(centres))
    for point in range(len(points)):
        squared_distances(points[point], columns, 0, distances)
        own, rival, nearest_own, nearest_rival = np.inf, np.inf, 0, 0
        for prototype, distance in enumerate(distances):
            if classes[prototype] == labels[point]:
                if distance < own:
                    own, nearest_own = distance, prototype
            elif distance < rival:
                rival, nearest_rival = distance, prototype
        votes[nearest_own if own <= rival else nearest_rival, labels[point]] += 1
        if own + rival == 0:
            continue
        margin = (own - rival) / (own + rival)
        force = (1 + (margin / _BORDER) ** 2) ** -1.5 / (own + rival)
        for prototype, pull in ((nearest_own, force * rival), (nearest_rival, -force * own)):
            weights[prototype] += abs(pull)
            for feature in range(points.shape[1]):
                moves[prototype, feature] += pull * (points[point, feature] - centres[prototype, feature])
    return moves / np.where(weights > 0, weights, 1).reshape(-1, 1), votes
