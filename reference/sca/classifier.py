"""A classifier on SCA's lattice: each class's points give off their own heat, and a cell takes its hottest class.

A class's heat starts as its counts, and no more is added. It spreads as in SCA, so after some steps it is a smoothed
histogram. Too few steps follow the noise and too many blur the borders, so the number is chosen on unseen points:
each of two *halves* of the points gives off heat by itself, and classifies the other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from ..classifier import Classifier
from ..errors import InputError
from ..parameters import parameter, whole, with_parameters_in_docstring
from ..settings import ScalingParameters, ScalingSettings
from ..tables import CellMap
from ..tables.table import Labels
from .dense import check_features
from .lattice import choose_shape, count_cells, neighbours
from .settings import shape_parameter

MOST_STEPS = 256  # after which the faintest heat, 13⁻²⁵⁶, still fits a float
MAX_TEMPERATURES = 2**24  # cells · classes

_TRIED_STEPS = (0, *(2**power for power in range(MOST_STEPS.bit_length())))
_PATIENCE = 2  # tries that are worse than the best, before the search ends

Heat = NDArray[np.float64]  # [cell, half, class]


@dataclass(eq=False, repr=False, kw_only=True)
class Parameters(ScalingParameters):
    shape: Any = shape_parameter()
    n_steps: int | None = parameter(
        None, whole(0, MOST_STEPS), "of heat. None chooses them on unseen points", on_a_core="", none_word="auto"
    )


class Settings(Parameters, ScalingSettings):
    pass


@with_parameters_in_docstring
class SCAClassifier(Classifier, Parameters):
    """Classifies by the heat that labelled points spread over a lattice, for one to six features.

    It learns on the host. In fixed point, `predict` is what a labeller gives by the fit that `freeze` makes.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_
        In ascending order. A core's label is a place in this list.
    table_, n_steps_
        The `CellMap`, and the steps of heat that made it.
    quantiser_, input_step_, n_saturated_, settings_
        The input scaling, each column's step, how many of its values saturate, and the checked parameters.

    Notes
    -----
    docs/classifiers.md has the exact rules. Its lattice and heat come from [1]_.

    References
    ----------
    .. [1] E. B. Dündar and E. E. Korkmaz, "Data clustering with stochastic cellular automata", Intelligent Data
       Analysis 22(4), 2018. doi:10.3233/IDA-173488

    Examples
    --------
    >>> SCAClassifier().fit([[0, 0], [0, 1], [9, 9]], ["ground", "ground", "excited"]).predict([[8, 8]])
    array(['excited'], dtype='<U7')
    """

    algorithm = "sca"
    settings_type = Settings

    n_steps_: int

    def _check_features(self, features: int) -> None:
        check_features(features)

    def _learn(self, data: NDArray[Any], labels: Labels) -> CellMap:
        shape = choose_shape(self.settings_, data, self.quantiser_, None)
        counts, steps = self._counts(data, labels, shape), self.settings_.n_steps
        if steps is None:
            self.n_steps_, heat = _best_on_unseen_points(counts, _spreading(counts, shape))
        else:
            self.n_steps_, heat = next(each for each in _spreading(counts, shape) if each[0] == steps)
        return CellMap(_hottest_classes(heat.sum(axis=1).reshape(*shape, -1)))

    def _counts(self, data: NDArray[Any], labels: Labels, shape: tuple[int, ...]) -> Heat:
        """A class's rows take turns in the two halves."""
        cells, classes = math.prod(shape), len(self.classes_)
        if cells * classes > MAX_TEMPERATURES:
            raise InputError(f"{classes} classes can have {MAX_TEMPERATURES // classes:,} cells: give a coarser shape")
        counts = np.zeros((cells, 2, classes))
        for label, half in np.ndindex(classes, 2):
            if len(rows := np.flatnonzero(labels == label)[half::2]):
                counted = count_cells(data[rows], self.quantiser_, shape, self.input_step_, half * len(data))
                counts[:, half, label] = counted.counts
        return counts


def _spreading(heat: Heat, shape: tuple[int, ...]) -> Iterator[tuple[int, Heat]]:
    """The heat after 0, 1, 2 … steps, in which each cell takes the mean of itself and its neighbours."""
    around = np.column_stack([np.arange(len(heat)), neighbours(shape)])
    starts = np.arange(0, around.size + 1, around.shape[1])
    mean = sparse.csr_array((np.full(around.size, 1 / around.shape[1]), around.ravel(), starts))
    for steps in range(MOST_STEPS + 1):
        yield steps, heat
        heat = (mean @ heat.reshape(len(heat), -1)).reshape(heat.shape)


def _best_on_unseen_points(counts: Heat, spreading: Iterator[tuple[int, Heat]]) -> tuple[int, Heat]:
    """Of equally good steps, the fewest. A point in a cell that the other half's heat has not reached is wrong."""
    best, most_right, worse = (0, counts), -1.0, 0
    for steps, heat in spreading:
        if steps in _TRIED_STEPS:
            unseen = np.take_along_axis(counts[:, ::-1], heat.argmax(axis=2, keepdims=True), axis=2)
            right = unseen[heat.any(axis=2)].sum()
            if right > most_right:
                best, most_right, worse = (steps, heat), right, 0
            elif (worse := worse + 1) == _PATIENCE:
                break
    return best


def _hottest_classes(heat: NDArray[np.float64]) -> Labels:
    """Of a lattice with the classes on its last axis. A cell that no heat has reached follows the nearest warm one."""
    nearest_warm = ndimage.distance_transform_edt(~heat.any(axis=-1), return_distances=False, return_indices=True)
    return heat.argmax(axis=-1)[tuple(nearest_warm)]
