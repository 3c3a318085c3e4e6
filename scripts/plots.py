"""The report's pictures of points."""

import base64
import io
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..reference.clusterer import Clusterer
from ..reference.quantiser import Quantiser
from ..reference.tables import SparseCells
from .reading.dataset import Dataset

MOST_POINTS = 20_000
MOST_MARKS = 3000  # in an SVG, where each is an element
LARGEST_ON_AN_AXIS = 1e300  # beyond this, an axis cannot label its ticks
BLUE, ORANGE, GREY = "#3b6ea5", "#c2410c", "#b6bfcb"

_GREYS = (14, 15)  # of tab20, which only points with no cluster may be
_PALETTE = np.array([to_hex(colormaps["tab20"](n)) for n in (*range(0, 20, 2), *range(1, 20, 2)) if n not in _GREYS])
_UNLABELLED = "#6b7280"
_MEDIA = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_STAMPS = {"png": "Software", "svg": "Date", "pdf": "CreationDate"}


def colours(labels: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.where(labels < 0, _UNLABELLED, _PALETTE[labels % len(_PALETTE)])


def shown_rows(data: Dataset, most: int = MOST_POINTS) -> NDArray[np.int64]:
    """The points that a picture shows: a random few, and always the same."""
    return np.random.default_rng(0).permutation(len(data.points))[:most]


def new_figure(height: float, width: float = 10.5) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def embedded(content: bytes, kind: str = "png") -> str:
    return f"data:{_MEDIA[kind]};base64," + base64.b64encode(content).decode()


def saved(figure: Figure, kind: str) -> str:
    """The address of the figure as an embedded file, with no date in it."""
    image = io.BytesIO()
    # A name's glyph may be missing.
    with warnings.catch_warnings(action="ignore", category=UserWarning), rc_context({"svg.hashsalt": "inkcell"}):
        figure.savefig(image, format=kind, metadata={_STAMPS[kind]: None})
    return embedded(image.getvalue(), kind)


@dataclass(frozen=True)
class Plot:
    """A figure that a page shows, and offers to save."""

    name: str
    caption: str
    svg: str
    pdf: str

    @staticmethod
    def of(name: str, caption: str, figure: Figure) -> Plot:
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        svg = saved(figure, "svg")
        figure.set_layout_engine("none")  # the slow part, and it is done
        return Plot(name, caption, svg, saved(figure, "pdf"))


def column_pairs(model: Any) -> list[tuple[int, int]]:
    """Views that show every column of sparse cells in its own units. The first has the two with the most places."""
    ranked = np.argsort([-len(np.unique(places)) for places in model.cells_.T], kind="stable").tolist()
    pairs = combinations(ranked, 2) if len(ranked) <= 3 else zip(ranked[::2], [*ranked, ranked[0]][1::2], strict=True)
    return [(min(pair), max(pair)) for pair in pairs]


def _wrapped(points: NDArray[np.float64], quantiser: Quantiser) -> NDArray[np.float64]:
    points = points.copy()
    for column in np.flatnonzero(quantiser.periods):
        low = quantiser.low[column]
        points[:, column] = low + (points[:, column] - low) % quantiser.periods[column]
    return points


@dataclass(frozen=True)
class Plane:
    """Two coordinates for every point, as the core sees it."""

    xy: NDArray[np.float64]
    axes: tuple[str, str]

    @classmethod
    def of(cls, data: Dataset, model: Clusterer, rows: NDArray[np.int64]) -> Plane:
        """Of these of the data's points."""
        if len(data.columns) > 1 and isinstance(model.table_, SparseCells):
            return cls.of_columns(data, model, rows, column_pairs(model)[0])
        if len(data.columns) > 2:
            return cls.projecting(data, model, data.points[rows])
        quantiser, points = model.quantiser_, _wrapped(data.points[rows], model.quantiser_)
        xy = np.clip(points, quantiser.low, quantiser.high)
        if np.abs(xy).max() > LARGEST_ON_AN_AXIS:
            xy = quantiser.scale(points)
        return cls(
            np.column_stack([xy, data.rows_of(rows).astype(np.float64)])[:, :2],
            (data.columns[0], [*data.columns, "row"][1]),
        )

    @classmethod
    def of_columns(cls, data: Dataset, model: Clusterer, rows: NDArray[np.int64], pair: tuple[int, int]) -> Plane:
        quantiser, (across, up) = model.quantiser_, pair
        points = np.clip(_wrapped(data.points[rows], quantiser), quantiser.low, quantiser.high)
        return cls(points[:, pair], (data.columns[across], data.columns[up]))

    @classmethod
    def projecting(cls, data: Dataset, model: Clusterer, points: NDArray[np.float64]) -> Plane:
        """Any points, on the first two principal components of the data."""
        quantiser = model.quantiser_
        spread = quantiser.scale(data.points[:: 1 + len(data.points) // 2048]) / quantiser.full_scale
        centre = spread.mean(axis=0)
        directions = np.linalg.svd(np.vstack([spread - centre, 0 * centre]), full_matrices=False).Vh[:2]
        xy = (quantiser.scale(points) / quantiser.full_scale - centre) @ directions.T
        return cls(xy, ("first principal component", "second principal component"))

    def draw(self, axes: Axes, labels: NDArray[np.int64], inches: float, ringed: NDArray[np.bool_] | None) -> None:
        area = float(np.clip(1500 * inches / len(labels), 1.5, 16))
        axes.scatter(*self.xy[labels < 0].T, s=area + 3, color=_UNLABELLED, marker="x", linewidths=0.4)
        painted = colours(labels)
        for colour in np.unique(painted[labels >= 0]):
            axes.scatter(*self.xy[painted == colour].T, s=area, color=colour, linewidths=0)
        if ringed is not None:
            axes.scatter(*self.xy[ringed].T, s=area + 30, facecolors="none", edgecolors="crimson", linewidths=0.7)
        for label, name in zip((axes.set_xlabel, axes.set_ylabel), self.axes, strict=True):
            label(name[:60], parse_math=False, fontsize=8)
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)

    def picture(
        self,
        labels: NDArray[np.int64],
        size: tuple[float, float],
        ringed: NDArray[np.bool_] | None = None,
        numbered: Iterable[int] = (),
    ) -> str:
        """A scatter plot, as the address of an embedded image. A tight cluster is hard to find unless `numbered`."""
        figure = Figure(figsize=size, dpi=150, layout="constrained")
        self.draw(axes := figure.subplots(), labels, size[0], ringed)
        for label in numbered:
            if len(own := self.xy[labels == label]):
                middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
                axes.annotate(str(label), tuple(middle), (3, 3), textcoords="offset points", fontsize=8, weight="bold")
        return saved(figure, "png")
