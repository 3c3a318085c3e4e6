"""The report's pictures of points."""

import base64
import io
import warnings
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..reference.clusterer import Clusterer
from .reading.dataset import Dataset

MOST_POINTS = 20_000
MOST_MARKS = 3000  # in an SVG, where each is an element
LARGEST_ON_AN_AXIS = 1e300  # beyond this, an axis cannot label its ticks
BLUE, ORANGE, GREY = "#3b6ea5", "#c2410c", "#b6bfcb"

_PALETTE = np.array([to_hex(colormaps["tab20"](index)) for index in (*range(0, 20, 2), *range(1, 20, 2))])
_OUTLIER = "#000000"
_MEDIA = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_STAMPS = {"png": "Software", "svg": "Date", "pdf": "CreationDate"}


def colours(labels: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.where(labels < 0, _OUTLIER, _PALETTE[labels % len(_PALETTE)])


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


@dataclass(frozen=True)
class Plane:
    """Two coordinates for every point, as the core sees it."""

    xy: NDArray[np.float64]
    axes: tuple[str, str]

    @classmethod
    def of(cls, data: Dataset, model: Clusterer, rows: NDArray[np.int64]) -> Plane:
        """Of these of the data's points."""
        if len(data.columns) > 2:
            return cls.projecting(data, model, data.points[rows])
        quantiser, points = model.quantiser_, data.points[rows]
        xy = np.clip(points, quantiser.low, quantiser.high)
        if np.abs(xy).max() > LARGEST_ON_AN_AXIS:
            xy = quantiser.scale(points)
        return cls(
            np.column_stack([xy, data.rows_of(rows).astype(np.float64)])[:, :2],
            (data.columns[0], [*data.columns, "row"][1]),
        )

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
        for colour in np.unique(painted := colours(labels)):
            axes.scatter(*self.xy[painted == colour].T, s=area, color=colour, linewidths=0)
        if ringed is not None:
            axes.scatter(*self.xy[ringed].T, s=area + 30, facecolors="none", edgecolors="crimson", linewidths=0.7)
        for label, name in zip((axes.set_xlabel, axes.set_ylabel), self.axes, strict=True):
            label(name[:60], parse_math=False, fontsize=8)
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)

    def picture(
        self, labels: NDArray[np.int64], size: tuple[float, float], ringed: NDArray[np.bool_] | None = None
    ) -> str:
        """A scatter plot, as the address of an embedded image."""
        figure = Figure(figsize=size, dpi=150, layout="constrained")
        self.draw(figure.subplots(), labels, size[0], ringed)
        return saved(figure, "png")
