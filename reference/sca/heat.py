"""Heat transfer. The occupied cells warm the others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled, kernel
from ..sampler import hash_words
from .sequential import warm_cells
from .settings import Settings
from .sources import Sources

NEVER = 2047
HASH_CELLS = 32  # one hash decides the firing of this many cells in a row

_RESTING = 1 << 12  # above the bits of the borders


def firing(cells: int, step: int, seed: int) -> NDArray[np.bool_]:
    """Which cells update in a step of the stochastic schedule: half of them, on average."""
    runs = np.arange(-(-cells // HASH_CELLS))
    halves = np.stack(hash_words(runs, np.full_like(runs, step), seed), axis=1).astype("<u2")
    return np.unpackbits(halves.view(np.uint8), bitorder="little")[:cells].view(np.bool_)


class Heating:
    """A lattice's temperatures as the steps run. `hot_step` is 0 for a full cell, or NEVER.

    In place of `Sources` it takes which cells are occupied, for the paper's heat.
    """

    def __init__(self, sources: Sources | NDArray[np.bool_], around: NDArray[np.int32], settings: Settings) -> None:
        sources = sources if isinstance(sources, Sources) else Sources.as_published(sources, settings)
        occupied, self._hot_above = sources.full, sources.hot_above
        self._occupied, self._around, self._settings = occupied, around, settings
        cells, self.steps, self.stalled = len(occupied), 0, False
        self._strides = tuple(around[0, 1::2].tolist())
        self._margin = max(self._strides)  # so that the stencil can read past either end
        self._borders = _borders(around)
        # Sums of words are exact in a float32, of which twice as many fit a vector register.
        self._layers = np.zeros((2, cells + 2 * self._margin), np.float32 if settings.fixed else np.float64)
        self.heat[occupied] = settings.source_temperature
        terms = (1 / (around.shape[1] + 1), 0.25, settings.heat_bias, sources.hot_above)
        self.terms = np.array(terms, self._layers.dtype)
        self._gains = sources.gains.astype(self._layers.dtype)
        self._hottest = self._layers.dtype.type(settings.source_temperature)
        self.hot_step = np.where(occupied, 0, NEVER).astype(np.int32)
        self._random = np.random.default_rng(settings.random_state)

    @property
    def heat(self) -> NDArray[Any]:
        return self._layers[self.steps % 2, self._margin :][: len(self._occupied)]

    @property
    def cold(self) -> bool:
        return bool(self.hot_step.max() == NEVER)

    def advance(self, most_steps: int) -> None:
        """Run a step or more, up to one that leaves no cell cold. The heat stalls where a step could raise nothing."""
        settings, flags, before = self._settings, self._borders, self.steps
        if settings.schedule == "stochastic":
            flags = flags | ~firing(len(flags), self.steps + 1, settings.random_state) * np.int32(_RESTING)
        elif settings.schedule == "sequential":
            flags = flags | _RESTING  # the stencil only looks for a stall
        last = self.steps + (most_steps if settings.schedule == "synchronous" else 1)
        self.steps, self.stalled = _run(
            self._layers, flags, self._strides, self.terms, self._gains, self._hottest, self.hot_step, self.steps, last
        )
        if settings.schedule == "sequential" and self.steps > before:
            heat = self.heat.astype(np.float64)
            cells = self._random.integers(len(heat), size=len(heat))
            warm_cells(cells, heat, self._occupied, self._around, settings.heat_bias)
            self.heat[:] = heat
            self.hot_step[(self.hot_step == NEVER) & (heat > self._hot_above)] = self.steps


def temperatures(
    sources: Sources | NDArray[np.bool_], around: NDArray[np.int32], settings: Settings
) -> Iterator[NDArray[np.float64]]:
    """The temperatures after step 1, 2, … until the heat stalls."""
    heating = Heating(sources, around, settings)
    while True:
        heating.advance(1)
        if heating.stalled:
            return
        yield heating.heat.astype(np.float64)


class Heated(NamedTuple):
    hot_step: NDArray[np.int64]  # 0 for a full cell, or NEVER
    heat: NDArray[np.float64]
    steps: int
    stalled: bool


def spread_heat(sources: Sources | NDArray[np.bool_], around: NDArray[np.int32], settings: Settings) -> Heated:
    """Run until every cell is hot, `max_steps` are over, or the heat stalls: what `CellLattice` gives."""
    heating = Heating(sources, around, settings)
    while heating.steps < settings.max_steps and not heating.stalled and heating.cold:
        heating.advance(settings.max_steps - heating.steps)
    return Heated(heating.hot_step.astype(np.int64), heating.heat.astype(np.float64), heating.steps, heating.stalled)


@compiled()
def _borders(around: NDArray[np.int32]) -> NDArray[np.int32]:
    """A bit for each side on which a cell has no neighbour."""
    borders = np.zeros(len(around), np.int32)
    for cell in range(len(around)):
        for side in range(around.shape[1]):
            borders[cell] |= (around[cell, side] == cell) << side
    return borders


@kernel()
def _run(
    layers: NDArray[Any],
    flags: NDArray[np.int32],
    strides: tuple[int, ...],
    terms: NDArray[Any],
    gains: NDArray[Any],
    hottest: Any,
    hot_step: NDArray[np.int32],
    step: int,
    last: int,
) -> tuple[int, bool]:
    """In each step, each cell that is not resting rises to the mean of itself and its neighbours, and its gain.

    Temperatures never fall, so a full cell needs no case of its own. Returns the step reached, and whether it stalled.
    """
    share, nudge, bias, hot_above = terms[0], terms[1], terms[2], terms[3]
    margin = (layers.shape[1] - len(flags)) // 2
    while step < last:
        heat, following = layers[step & 1], layers[~step & 1, margin:]
        moving, latest, stamp = np.int32(0), np.int32(0), np.int32(step + 1)
        for cell in range(len(flags)):
            flag, own = flags[cell], heat[np.uint64(cell + margin)]
            total = own
            for axis in range(len(strides)):
                below = heat[np.uint64(cell + margin - strides[axis])]
                above = heat[np.uint64(cell + margin + strides[axis])]
                total += own if np.int32(flag & np.int32(1 << 2 * axis)) else below
                total += own if np.int32(flag & np.int32(2 << 2 * axis)) else above
            # The nudge keeps a product with the rounded reciprocal on the right side.
            mean = total * share if np.isnan(bias) else np.floor((total + nudge) * share + bias)
            mean = min(mean + gains[cell], hottest)
            moving = np.int32(moving | np.int32(mean > own))
            new = mean if (mean > own) & (flag < np.int32(_RESTING)) else own
            following[cell] = new
            hot_step[cell] = turned = min(hot_step[cell], stamp if new > hot_above else np.int32(NEVER))
            latest = max(latest, turned)
        if not moving:
            return step, True
        step += 1
        if latest != NEVER:
            break
    return step, False
