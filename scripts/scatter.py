"""Pictures of points: pairs of columns, in their own names and units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from ..reference.quantiser import Quantiser
from ..sim.agreement import Labels
from .plots import LARGEST_ON_AN_AXIS, MOST_POINTS, colours, largest, plain, shown_rows
from .reading.dataset import Dataset

MOST_COLUMNS = 8
VIEW = (4.8, 3.7)  # inches

_ALL_PAIRS = 4  # of up to this many columns, every pair is shown
_COMPARED_CLUSTERS = 32
_COMPARED_POINTS = 200  # of each
_APART = 16  # a squared distance, in deviations, beyond which more hardly helps the eye
_MOST_TICKS = 24
_NAME_ROOM = 0.04  # of an axis, around a cluster's name
_SHRINK = 1e10  # brings any float below LARGEST_ON_AN_AXIS

type Pair = tuple[int, int | None]  # across and up. A lone column has the rows' numbers up


@dataclass(frozen=True)
class Scatter:
    """Some of the data's points. A value outside the core's range is drawn at the range's edge."""

    data: Dataset
    quantiser: Quantiser
    rows: NDArray[np.int64]
    columns: list[int]  # those that are shown, the most telling first

    @classmethod
    def of(cls, data: Dataset, quantiser: Quantiser, labels: Labels, most: int = MOST_POINTS) -> Scatter:
        """The points and the columns that show these clusters best."""
        rows = shown_rows(labels, most)
        return cls(data, quantiser, rows, _telling_columns(data, quantiser, rows, labels[rows]))

    def at(self, rows: NDArray[np.int64]) -> Scatter:
        return replace(self, rows=rows)

    @property
    def pairs(self) -> list[Pair]:
        """Every shown column is in one at least, and the first is the best."""
        columns = self.columns
        if len(columns) == 1:
            return [(columns[0], None)]
        in_twos = zip(columns[::2], [*columns, columns[0]][1::2], strict=False)
        return [
            (min(pair), max(pair)) for pair in (combinations(columns, 2) if len(columns) <= _ALL_PAIRS else in_twos)
        ]

    def caption(self, pair: Pair) -> str:
        across, up = (self._name(column) for column in pair)
        return f"{up} against {across}"

    def figure(self, labels: Labels, pair: Pair | None = None, size: tuple[float, float] = VIEW) -> Figure:
        """`labels` are those of `rows`. A point that has −1 is a grey cross."""
        figure = Figure(figsize=size, dpi=160, layout="constrained")
        axes, pair = figure.subplots(), pair or self.pairs[0]
        xy, painted, area = self._xy(pair), colours(labels), float(np.clip(1500 * size[0] / len(labels), 2, 16))
        axes.scatter(*xy[labels < 0].T, s=area + 5, color=str(colours(np.array(-1))), marker="x", linewidths=0.5)
        for colour in np.unique(painted[labels >= 0]):  # one colour at a time is several times faster
            axes.scatter(*xy[painted == colour].T, s=area, color=colour, linewidths=0)
        for axis, column in zip((axes.xaxis, axes.yaxis), pair, strict=True):
            shrunk = f" / {_SHRINK:g}" * (column is not None and self._unit(column) != 1)
            axis.set_label_text(plain(self._name(column)) + shrunk, parse_math=False, fontsize=9)
            if column is not None and 0 < len(names := self.data.categories.get(column, ())) <= _MOST_TICKS:
                slant = {"rotation": 30, "ha": "right"} if axis is axes.xaxis else {}
                axis.set_ticks(range(len(names)), [plain(str(name), 16) for name in names], parse_math=False, **slant)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        return figure

    def ring(self, axes: Axes, ringed: NDArray[np.bool_]) -> None:
        """These of `rows`, in the first pair's picture."""
        axes.scatter(*self._xy(self.pairs[0])[ringed].T, s=40, facecolors="none", edgecolors="crimson", linewidths=0.7)

    def name(self, axes: Axes, pair: Pair, labels: Labels, names: Mapping[int, str]) -> None:
        """Write these labels' names on their clusters, where there is room. A tight one is hard to find otherwise."""
        xy, halo = self._xy(pair), [withStroke(linewidth=2, foreground="white")]
        style = {"fontsize": 8, "weight": "bold", "parse_math": False, "path_effects": halo}
        taken, room = [], (_NAME_ROOM * np.ptp(xy, axis=0)).clip(1e-300)
        for label, name in names.items():
            if len(own := xy[labels == label]):
                middle = own[(abs(own - np.median(own, axis=0)) / room).sum(axis=1).argmin()]
                if not any((abs(middle - other) <= room).all() for other in taken):
                    taken.append(middle)
                    axes.annotate(plain(name, 16), tuple(middle), (4, 4), textcoords="offset points", **style)

    def box(self, axes: Axes, pair: Pair, labels: Labels, bounds: NDArray[np.float64]) -> None:
        """Draw these labels' `bounds`, which are [label, low or high, column]. One that crosses a wrap is cut there."""

        def spans(label: int, column: int) -> NDArray[np.float64]:
            (low, high), start = bounds[label, :, column], self.quantiser.low[column]
            ends = [(low, high)] if low <= high else [(start, high), (low, start + self.quantiser.periods[column])]
            return np.array(ends) / self._unit(column)

        across, up = pair
        if up is None:
            return
        boxes, edges = [], []
        for label, colour in zip(labels, colours(labels), strict=True):
            for (left, right), (bottom, top) in product(spans(label, across), spans(label, up)):
                boxes.append([(left, bottom), (right, bottom), (right, top), (left, top)])
                edges.append(colour)
        axes.add_collection(PolyCollection(boxes, facecolors="none", edgecolors=edges, linewidths=0.6))
        axes.autoscale_view()

    def placed(self, column: int, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where readings of a column lie on its axis."""
        low, high, period = (each[column] for each in (self.quantiser.low, self.quantiser.high, self.quantiser.periods))
        return (low + (values - low) % period if period else values).clip(low, high) / self._unit(column)

    def jitters(self, column: int) -> bool:
        """Whether a column has so few places that its points would hide each other."""
        values = self.data.points[self.rows, column]
        few = abs(values).max() < 2**32 and 0 < np.ptp(values) <= _MOST_TICKS and not (values % 1).any()
        return column in self.data.categories or bool(few)

    def _xy(self, pair: Pair) -> NDArray[np.float64]:
        def along(column: int | None) -> NDArray[np.float64]:
            if column is None:
                return self.data.rows_of(self.rows).astype(np.float64)
            places = self.placed(column, self.data.points[self.rows, column])
            if self.jitters(column):
                return places + np.random.default_rng(column).uniform(-0.3, 0.3, len(places))
            return places

        return np.column_stack([*map(along, pair)])

    def _name(self, column: int | None) -> str:
        return "row" if column is None else self.data.columns[column]

    def _unit(self, column: int) -> float:
        reach = max(abs(self.quantiser.low[column]), abs(self.quantiser.high[column]))
        return _SHRINK if reach > LARGEST_ON_AN_AXIS else 1


def _telling_columns(data: Dataset, quantiser: Quantiser, rows: NDArray[np.int64], labels: Labels) -> list[int]:
    """Each in turn is the column that best parts those clusters which the columns before it leave together."""
    features, clusters = len(data.columns), largest(np.bincount(labels[labels >= 0]), _COMPARED_CLUSTERS)
    if len(clusters) < 2:
        return list(range(min(features, MOST_COLUMNS)))
    samples = (rows[labels == cluster] for cluster in clusters)
    scaled = [quantiser.scale(data.points[own[:: 1 + len(own) // _COMPARED_POINTS]]) for own in samples]
    means, variances = (np.array([moment(each, axis=0) for each in scaled]) for moment in (np.mean, np.var))
    variances += (quantiser.full_scale / 500) ** 2  # a dot's own size
    one, other = np.triu_indices(len(clusters), 1)
    parts = (means[one] - means[other]) ** 2 / (variances[one] + variances[other])  # [two clusters, column]

    chosen: list[int] = []
    for _ in range(min(features, MOST_COLUMNS)):
        apart = parts[:, chosen].sum(axis=1, keepdims=True) + parts
        worth = (apart / (apart + _APART)).sum(axis=0)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return chosen
