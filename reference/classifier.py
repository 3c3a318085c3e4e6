"""What the classifiers share. They learn on the host, and freeze into a table that a labeller reads."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from .errors import InputError
from .estimator import Estimator
from .fit import Fit
from .tables.table import Labels, Table

MAX_CLASSES = 1024


class Classifier(ClassifierMixin, Estimator):
    """A class's *label*, which is what a core gives, is its place in `classes_`."""

    classes_: NDArray[Any]
    table_: Table

    @abstractmethod
    def _learn(self, data: NDArray[Any], labels: Labels) -> Table:
        """Given `settings_`, `quantiser_` and `classes_`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the class y of each row of X. If that is refused or interrupted, the model stays as it was."""
        with self._all_or_nothing():
            self.settings_ = self.checked_settings()
            self.classes_, labels = np.unique_inverse(_checked_classes(y))
            data = self._surveyed(X, self.settings_)
            check_consistent_length(data, labels)
            if len(self.classes_) > MAX_CLASSES:
                raise InputError(f"there are {len(self.classes_):,} classes; the limit is {MAX_CLASSES:,}")
            self.table_ = self._learn(data, labels)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        data = self._validated(X)
        return self.classes_[Fit(self.quantiser_, None, self.table_).label(data)]

    def freeze(self, columns: Sequence[str] | None = None) -> Fit:
        """The fit alone, which can be saved and deployed. Without `columns`, it has the names that X had."""
        check_is_fitted(self)
        return Fit(self.quantiser_, self._column_names(columns), self.table_, classes=tuple(self.classes_))


def _checked_classes(y: Any) -> NDArray[Any]:
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")  # scikit-learn's words
    if np.ma.is_masked(y):
        raise InputError("y has a masked value, which is no class: leave such rows out")
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return y
