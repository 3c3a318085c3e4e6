"""What all the reports' pictures share: their colours, their points, and how they get into a page."""

import base64
import io
import warnings
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

MOST_POINTS = 20_000
MOST_MARKS = 3000  # in an SVG, where each is an element
LARGEST_ON_AN_AXIS = 1e300  # beyond this, an axis cannot label its ticks
BLUE, ORANGE, GREY = "#3b6ea5", "#c2410c", "#b6bfcb"

_PAGE = 10.5  # inches across
_FEWEST_POINTS = 20  # that are shown of a cluster
_GREYS = (14, 15)  # of tab20, which only points with no cluster may be
_PALETTE = np.array([to_hex(colormaps["tab20"](n)) for n in (*range(0, 20, 2), *range(1, 20, 2)) if n not in _GREYS])
_UNLABELLED = "#6b7280"
_MEDIA = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_STAMPS = {"png": "Software", "svg": "Date", "pdf": "CreationDate"}


def colours(labels: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.where(labels < 0, _UNLABELLED, _PALETTE[labels % len(_PALETTE)])


def largest(sizes: NDArray[np.int64], most: int) -> NDArray[np.int64]:
    """The labels of the largest clusters that have points, in order."""
    labels = np.sort(np.argsort(-sizes, kind="stable")[:most])
    return labels[sizes[labels] > 0]


def shown_rows(labels: NDArray[np.int64], most: int = MOST_POINTS) -> NDArray[np.int64]:
    """About `most` random points, and always the same. A small cluster gets more than its share, so that it shows."""
    sizes = np.bincount(labels + 1)
    fewest = min(_FEWEST_POINTS, most / np.count_nonzero(sizes))
    chances = np.maximum(most / len(labels), fewest / sizes.clip(1))
    return np.flatnonzero(np.random.default_rng(0).random(len(labels)) < chances[labels + 1])


def plain(name: str, most: int = 40) -> str:
    r"""A user's text, as one short line for a picture. It must still be drawn with `parse_math=False`.

    >>> plain("carrier\n(MHz)", 9)
    'carrier …'
    """
    line = "".join(mark if mark.isprintable() else " " for mark in name)
    return line if len(line) <= most else line[: most - 1] + "…"


def new_figure(
    height: float,
) -> Figure:
    return Figure(figsize=(_PAGE, height), layout="constrained")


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
    wide: bool  # too much so for a phone

    @staticmethod
    def of(name: str, caption: str, figure: Figure) -> Plot:
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        svg = saved(figure, "svg")
        figure.set_layout_engine("none")  # the slow part, and it is done
        return Plot(name, caption, svg, saved(figure, "pdf"), figure.get_figwidth() >= _PAGE)
