"""The parts of the reports, and the animation, that show SCA's lattice."""

import io
from itertools import chain, islice
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image

from ..reference import SCA
from ..reference.sca.categorical import parted
from ..reference.sca.heat import NEVER, temperatures
from ..reference.sca.lattice import neighbours
from ..reference.sca.sources import Sources
from ..reference.sca.stops import hot_regions
from ..sim.quantisation import sca as errors
from ..sim.quantisation.stage import Pair
from .plots import BLUE, GREY, MOST_MARKS, Plot, colours, embedded, new_figure
from .reading.dataset import Dataset

_PICTURE_PIXELS = 320
_SNAPSHOTS = 5
_FRAMES = 36
_BARS = 24


def sections(data: Dataset, model: SCA) -> dict[str, Any]:
    scores = model.scores_[: max(_BARS, min(model.n_clusters_ + 4, 4 * _BARS))]
    frames = _frames(model, _SNAPSHOTS)
    return {
        "snapshots": [{"name": name, "picture": embedded(_encoded([image], "png"))} for name, image in frames],
        "shape": model.counts_.shape,
        "axes": [data.columns[axis] for axis in _shown_axes(model.counts_.shape)],
        "merges": len(model.scores_),
        "undone": max(0, model.n_clusters_ - (model.n_basins_ - len(model.scores_))),
        "scores": [(int(score), 100 * np.log1p(score) / max(np.log1p(scores[0]), 1)) for score in scores],
    }


def animation(model: SCA) -> bytes:
    """The run as a GIF that rests on the final clusters."""
    images = [image for _, image in _frames(model, _FRAMES)]
    return _encoded(images, "gif", loop=0, duration=[*[120] * (len(images) - 1), 2000])


def _encoded(images: list[Image.Image], kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    images[0].save(file, kind, save_all=len(images) > 1, append_images=images[1:], **options)
    return file.getvalue()


def _frames(model: SCA, most: int) -> list[tuple[str, Image.Image]]:
    """Heat and states at up to `most` steps, close together at first; then the clusters."""
    shape, settings = model.counts_.shape, model.settings_
    counts, around = model.counts_.ravel(), parted(neighbours(shape), model.categories_)
    steps = set(np.rint(np.geomspace(1, model.n_steps_ + 1, most) - 1).astype(int).tolist())
    sources = Sources.of(counts, settings, int(counts.sum()))
    heats = chain([sources.full * float(settings.source_temperature)], temperatures(sources, around, settings))
    frames = []
    for step, heat in enumerate(islice(heats, model.n_steps_ + 1)):
        if step in steps:
            states = hot_regions(heat > sources.hot_above, counts, around)
            frames.append((f"Step {step}", _picture(shape, states, heat / settings.source_temperature, counts)))
    everywhere = np.full(len(counts), 0.85)
    return [*frames, ("Clusters", _picture(shape, model.cell_labels_.ravel(), everywhere + (counts > 0), counts))]


def _shown_axes(shape: tuple[int, ...]) -> list[int]:
    return sorted(sorted(range(len(shape)), key=lambda axis: -shape[axis])[:2])


def _picture(
    shape: tuple[int, ...], states: NDArray[np.int64], warmth: NDArray[np.float64], counts: NDArray[np.int64]
) -> Image.Image:
    """Cool cells are grey by their warmth, hot ones have their state's colour, and sources are darker.

    Above two axes, each pixel shows the warmest cell behind it.
    """
    names, inverse = np.unique(colours(states), return_inverse=True)
    tint = np.array([to_rgb(name) for name in names])[inverse]
    tint = np.where(counts[:, None] > 0, 0.65 * tint, 0.35 + 0.65 * tint)
    pixels = np.where(states[:, None] >= 0, tint, 1 - 0.45 * warmth[:, None])

    shown = _shown_axes(shape)
    cells = np.moveaxis(np.arange(len(states)).reshape(shape), shown, range(len(shown)))
    cells = cells.reshape(cells.shape[0], cells.shape[1] if len(shown) > 1 else 1, -1)
    front = np.take_along_axis(cells, (warmth + counts / (counts.max() + 1))[cells].argmax(axis=2, keepdims=True), 2)
    image = Image.fromarray((255 * pixels[front[:, ::-1, 0].T]).astype(np.uint8))
    return image.resize((_PICTURE_PIXELS, _PICTURE_PIXELS // (1 if len(shown) > 1 else 6)), Image.Resampling.NEAREST)


def hot_steps_plot(data: Dataset, pair: Pair) -> Plot:
    """How much later each cell turns hot in fixed point than in float."""
    got, wanted = errors.hot_steps(pair.fixed)
    heated = (wanted > 0) & (wanted != NEVER) & (got != NEVER)
    points, cells = np.unique(np.column_stack([wanted, got - wanted])[heated], axis=0, return_counts=True)
    figure = new_figure(3)
    axes = figure.subplots()
    axes.axhline(0, color=GREY, zorder=0)
    stride = 1 + len(cells) // MOST_MARKS
    axes.scatter(*points[::stride].T, s=4 + 6 * np.log2(cells[::stride]), color=BLUE, linewidths=0)
    axes.set(xlabel="step at which a cell turns hot in float", ylabel="steps later in fixed point")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return Plot.of("hot-steps", "A larger dot stands for more cells.", figure)
