"""The parts of the report, and the animation, that show SCA's lattice."""

import io
from itertools import chain, islice
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from PIL import Image

from ..reference import SCA
from ..reference.sca.heat import temperatures
from ..reference.sca.lattice import neighbours
from ..reference.sca.stops import hot_regions
from .dataset import Dataset
from .plots import colours, embedded

_PICTURE_PIXELS = 320
_SNAPSHOTS = 5
_FRAMES = 36
_BARS = 24


def sca_sections(data: Dataset, model: SCA) -> dict[str, Any]:
    scores = model.scores_[: max(_BARS, min(model.n_clusters_ + 4, 4 * _BARS))]
    frames = _frames(model, _SNAPSHOTS)
    return {
        "snapshots": [{"name": name, "picture": embedded(_encoded([image], "png"))} for name, image in frames],
        "shape": model.counts_.shape,
        "axes": [data.columns[axis] for axis in _shown_axes(model.counts_.shape)],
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
    counts, around = model.counts_.ravel(), neighbours(shape)
    steps = set(np.rint(np.geomspace(1, model.n_steps_ + 1, most) - 1).astype(int).tolist())
    heats = chain(
        [(counts > 0).astype(np.float64) * settings.source_temperature], temperatures(counts > 0, around, settings)
    )
    frames = []
    for step, heat in enumerate(islice(heats, model.n_steps_ + 1)):
        if step in steps:
            states = hot_regions(heat > settings.hot_above, counts, around)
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
