"""A fit: all that is needed to label points, apart from whatever learnt it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import fit_file
from .categories import Categories, distinct_values, numbered, range_of
from .errors import InputError
from .front_end import FrontEnd
from .inputs import checked_rows
from .kernels import Pieces, in_threads
from .labeller_capacity import LabellerCapacity
from .outputs import checked_output_range, output_quantiser, values_of
from .quantiser import Quantiser
from .tables import CellMap, Paths, Prototypes, Table


@dataclass(frozen=True)
class Fit:
    """The scaling, the column names and the table of a fitted model. An estimator's `freeze` makes one.

    `simulate`, `generate`, `verify` and `build` take a fit in place of a model, and use a core with no learner.

    Attributes
    ----------
    quantiser
        Scales readings to words.
    columns
        The features' names, or None if the data had none.
    categories
        Those of each categorical column, by its number. The scaling takes their places in these lists.
    table
        A `CellMap`, `Prototypes`, `Rules`, `SparseCells` or `Paths`.
    capacity
        The labeller that `with_core` chose. It is not saved.
    classes
        A classifier's: the class for which each label stands. None if the labels are clusters.
    output_range
        A regressor's: the values for which the lowest and the highest output word stand.

    Examples
    --------
    >>> from inkcell.reference import HiDUALM
    >>> fit = HiDUALM(2).fit([[0, 0], [0, 1], [9, 9], [9, 8]]).freeze()
    >>> Fit.from_bytes(fit.to_bytes()).predict([[1, 1], [7, 7]])
    array([0, 1])
    """

    quantiser: Quantiser
    columns: tuple[str, ...] | None
    table: Table
    capacity: LabellerCapacity | None = field(default=None, compare=False)
    categories: Categories = field(default_factory=dict, kw_only=True)
    classes: tuple[Any, ...] | None = field(default=None, kw_only=True)
    output_range: tuple[float, float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        self.table.check_words(self.quantiser.bits)
        if len(self.quantiser.low) != self.features:
            raise InputError(f"the scaling has {len(self.quantiser.low)} columns, but the table has {self.features}")
        if self.columns is not None:
            object.__setattr__(self, "columns", tuple(map(str, self.columns)))
            if len(self.columns) != self.features:
                raise InputError(f"there are {len(self.columns)} names for {self.features} columns")
        object.__setattr__(self, "categories", _checked_categories(self.categories, self.quantiser, self.table))
        if self.classes is not None:
            object.__setattr__(self, "classes", _checked_classes(self.classes, self.table))
        if (self.output_range is None) == isinstance(self.table, Paths):
            raise InputError("a fit has an output_range if its table has paths, and only then")
        if self.output_range is not None:
            object.__setattr__(self, "output_range", checked_output_range("output_range", self.output_range))

    @property
    def features(self) -> int:
        return self.table.features

    @property
    def n_clusters(self) -> int:
        return self.table.n_clusters

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The cluster of each row, its class, or its value. A data frame's columns are matched by name."""
        return self.decode(self.output_words(X))

    def decode(self, labels: NDArray[Any]) -> NDArray[Any]:
        """What output words stand for."""
        if self.output_range is not None:
            return values_of(labels, output_quantiser(self.output_range, self.quantiser))
        return labels if self.classes is None else np.array(self.classes)[labels]

    def output_words(self, X: ArrayLike) -> NDArray[np.int64]:
        """What a core gives for each row: its cluster, its class's place in `classes`, or its scaled value."""
        return self.label(self.checked_rows(X))

    def input_words(self, X: ArrayLike) -> NDArray[np.uint16]:
        """X as the words that a core takes: scaled, or for a front end as they are."""
        return self.quantiser.frame(self.checked_rows(X))

    def checked_rows(self, X: Any) -> NDArray[Any]:
        """X as an array in this fit's order of columns. Raises `InputError` if the fit cannot label it."""
        names = list(getattr(X, "columns", ()))
        if self.columns and any(isinstance(name, str) for name in names) and tuple(names) != self.columns:
            if sorted(map(str, names)) != sorted(self.columns) or len(set(names)) < len(names):
                raise InputError(f"the data has the columns {names}, but the fit has {list(self.columns)}")
            X = X[list(self.columns)]
        data = checked_rows(numbered(X, self.categories))
        if data.shape[1] != self.features:
            raise InputError(f"the data has {data.shape[1]} columns, but the fit has {self.features}")
        self.quantiser.check(data)
        return data

    def by_number(self) -> Self:
        """This fit, for data in which each category has been replaced by its number, as in `checked_rows`."""
        return replace(self, categories={})

    def label(self, data: NDArray[Any]) -> NDArray[np.int64]:
        """`output_words`, for rows that have been checked."""
        in_fractions = self.output_range and not self.quantiser.bits  # a regressor in float has no words
        labels: Any = np.empty(len(data), np.float64 if in_fractions else np.int64)

        def label_pieces(pieces: Pieces) -> None:
            for rows, piece in pieces:
                self.label_piece(piece, labels[rows])

        in_threads(data, label_pieces)
        return labels

    def label_piece(self, piece: NDArray[np.float64], labels: NDArray[np.int64]) -> None:
        """Fill in the labels of as many rows as the cache holds."""
        scale = self.quantiser.compact if self.table.takes_words else self.quantiser.scale
        self.table.label(scale(piece), self.quantiser.bits, labels)

    def save(self, path: str | Path) -> None:
        """Write a file that appears whole or not at all."""
        fit_file.write(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved fit. No code in the file is run. A damaged, foreign or newer one raises `InputError`."""
        try:
            return cls.from_bytes(fit_file.read(Path(path)))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def to_bytes(self) -> bytes:
        return fit_file.pack(
            self.quantiser,
            self.columns,
            self.table,
            self.categories,
            classes=self.classes,
            output_range=self.output_range,
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return fit_file.unpack(content, cls)

    def core_capacity(self) -> LabellerCapacity:
        """The labeller that `with_core` chose, or else the default one that holds this fit."""
        return self.capacity or self.with_core().core_capacity()

    def with_core(self, capacity: LabellerCapacity | None = None, **sizes: Any) -> Self:
        """This fit on a labeller of the given capacity, or on the default one with these sizes changed."""
        if capacity:
            capacity = replace(capacity, **sizes)
        else:
            implied = {"gaps": self.quantiser.most_gaps, "guard": self.table.guarded or self.quantiser.marks_saturation}
            capacity = LabellerCapacity.to_hold(*self._demands, **implied | sizes)
        capacity.admit(*self._demands)
        capacity.admit_scaling(self.quantiser)
        return replace(self, capacity=capacity)

    @property
    def _demands(self) -> tuple[Table, int, bool]:
        """What a core must hold: the table, the word length, and whether it needs a front end."""
        if self.quantiser.bits is None:
            raise InputError("a fit with arithmetic='float' is for the model only: a core runs arithmetic='fixed'")
        return self.table, self.quantiser.bits, isinstance(self.quantiser, FrontEnd)


def _checked_categories(categories: Categories, quantiser: Quantiser, table: Table) -> Categories:
    checked = {column: distinct_values("categories", own) for column, own in categories.items()}
    for column, own in checked.items():
        has_room = column in range(table.features) and (quantiser.low[column], quantiser.high[column]) == range_of(own)
        if not (has_room and quantiser.marks_saturation and table.guarded):
            raise InputError(f"the categories of column {column} need the range {range_of(own)}, and a guard")
    return checked


def _checked_classes(classes: Any, table: Table) -> tuple[Any, ...]:
    values = distinct_values("classes", classes)
    if table.guarded or not isinstance(table, CellMap | Prototypes):
        raise InputError("a table that can give −1 has no classes")
    if not 0 < table.n_clusters <= len(values):
        raise InputError(f"there are {len(values)} classes for {table.n_clusters} labels")
    return values
