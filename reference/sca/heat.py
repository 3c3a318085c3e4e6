"""Heat transfer. Occupied cells stay at full temperature and warm the others."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..sampler import hash_words
from .sequential import warm_cells
from .settings import Settings

NEVER = 2047
HASH_CELLS = 32  # one hash decides the firing of this many cells in a row


def firing(cells: int, step: int, seed: int) -> NDArray[np.bool_]:
    """Which cells update in a step of the stochastic schedule: half of them, on average."""
    runs = np.arange(-(-cells // HASH_CELLS))
    halves = np.stack(hash_words(runs, np.full_like(runs, step), seed), axis=1).astype("<u2")
    return np.unpackbits(halves.view(np.uint8), bitorder="little")[:cells].view(np.bool_)


def temperatures(
    occupied: NDArray[np.bool_], around: NDArray[np.int32], settings: Settings
) -> Iterator[NDArray[np.float64]]:
    """The temperatures after step 1, 2, … It ends when a step could change nothing: a stall."""
    heat = occupied.astype(np.float64) * settings.source_temperature
    everywhere, random = np.ones(len(heat), bool), np.random.default_rng(settings.random_state)
    for step in count(1):
        fires = firing(len(heat), step, settings.random_state) if settings.schedule == "stochastic" else everywhere
        following, moving = _step(heat, occupied, around, fires, settings.heat_bias)
        if not moving:
            return
        if settings.schedule == "sequential":
            following = heat.copy()
            warm_cells(random.integers(len(heat), size=len(heat)), following, occupied, around, settings.heat_bias)
        heat = following
        yield heat


class Heated(NamedTuple):
    hot_step: NDArray[np.int64]  # 0 for a source, or NEVER
    heat: NDArray[np.float64]
    steps: int
    stalled: bool


def spread_heat(occupied: NDArray[np.bool_], around: NDArray[np.int32], settings: Settings) -> Heated:
    """Run until every cell is hot, `max_steps` are over, or the heat stalls: what `CellLattice` gives."""
    hot_step, cold = np.where(occupied, 0, NEVER), ~occupied
    steps, heat = 0, occupied.astype(np.float64) * settings.source_temperature
    for heat in islice(temperatures(occupied, around, settings), settings.max_steps):
        steps += 1
        turned = np.flatnonzero(cold & (heat > settings.hot_above))
        hot_step[turned], cold[turned] = steps, False
        if not cold.any():
            break
    return Heated(hot_step, heat, steps, bool(cold.any()) and steps < settings.max_steps)


@njit(cache=True)
def _step(
    heat: NDArray[np.float64],
    occupied: NDArray[np.bool_],
    around: NDArray[np.int32],
    fires: NDArray[np.bool_],
    bias: float,
) -> tuple[NDArray[np.float64], bool]:
    """Each firing empty cell takes the mean of itself and its neighbours. Also: whether any would change."""
    following, moving = np.empty_like(heat), False
    share = 1 / (around.shape[1] + 1)
    for cell in range(len(heat)):
        total = heat[cell]
        for side in range(around.shape[1]):
            total += heat[np.uint32(around[cell, side])]
        # The added quarter keeps a product with the rounded reciprocal on the right side.
        mean = total * share if np.isnan(bias) else np.floor((total + 0.25) * share + bias)
        mean = heat[cell] if occupied[cell] else mean
        moving |= mean != heat[cell]
        following[cell] = mean if fires[cell] else heat[cell]
    return following, moving
