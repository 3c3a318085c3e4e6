"""The paper's algorithm as written: heat and states move at one random cell at a time."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import compiled
from .settings import Settings

_CHECK_EVERY = 100  # iterations between looks at the coverage
_NO_STATE = -1  # the paper's state 0


@compiled()
def covered(points: NDArray[np.int64], wanted: int) -> bool:
    """Whether the `wanted` states with the most points hold 80% of them."""
    return bool(5 * np.sort(points[points > 0])[-wanted:].sum() >= 4 * points.sum())


def largest_states(points: NDArray[np.int64], wanted: int) -> NDArray[np.int64]:
    """Up to `wanted` states that hold the most points; the lowest-numbered wins a tie."""
    return np.argsort(-points, kind="stable")[: min(wanted, np.count_nonzero(points))]


@compiled(inline="always")
def _warm(
    cell: int, heat: NDArray[np.float64], occupied: NDArray[np.bool_], around: NDArray[np.int32], bias: float
) -> None:
    """The cell and its neighbours all take their mean, except the sources."""
    total, members = heat[cell], 1
    for side in range(around.shape[1]):
        if around[cell, side] != cell:
            total, members = total + heat[around[cell, side]], members + 1
    mean = total / members if np.isnan(bias) else np.floor(total / members + bias)
    if not occupied[cell]:
        heat[cell] = mean
    for side in range(around.shape[1]):
        if not occupied[around[cell, side]]:
            heat[around[cell, side]] = mean


@compiled()
def warm_cells(
    cells: NDArray[np.int64],
    heat: NDArray[np.float64],
    occupied: NDArray[np.bool_],
    around: NDArray[np.int32],
    bias: float,
) -> None:
    for cell in cells:
        _warm(cell, heat, occupied, around, bias)


def as_published(
    counts: NDArray[np.int64], around: NDArray[np.int32], settings: Settings
) -> tuple[NDArray[np.int64], int, bool, NDArray[np.bool_]]:
    """Each cell's state, the steps taken, whether 80% was reached, and the cells that were kept then.

    A step is one iteration per cell.
    """
    random, wanted, occupied = np.random.default_rng(settings.random_state), settings.n_clusters or 1, counts > 0
    heat = occupied.astype(np.float64) * settings.source_temperature
    states, points = np.where(occupied, np.cumsum(occupied) - 1, _NO_STATE), counts[occupied]
    steps, reached = 0, covered(points, wanted)
    while not reached and steps < settings.max_steps:
        steps += 1
        picks = random.integers(len(counts), size=(len(counts), 2))
        reached = _iterate(picks, heat, states, points, counts, around, settings.hot_above, settings.heat_bias, wanted)
    kept = np.isin(states, largest_states(points, wanted))
    states[~kept] = _NO_STATE
    while len(waiting := np.flatnonzero(states == _NO_STATE)):
        _annex(random.choice(waiting, len(waiting)), states, around)
    return states, steps, reached, kept


@compiled()
def _iterate(
    picks: NDArray[np.int64],
    heat: NDArray[np.float64],
    states: NDArray[np.int64],
    points: NDArray[np.int64],
    counts: NDArray[np.int64],
    around: NDArray[np.int32],
    hot_above: float,
    bias: float,
    wanted: int,
) -> bool:
    """Run the paper's main loop on pairs of random cells, until the coverage is reached."""
    occupied, stack, moved = counts > 0, np.empty(len(states), np.int64), False
    for iteration in range(len(picks)):
        _warm(picks[iteration, 0], heat, occupied, around, bias)
        stack[0] = start = picks[iteration, 1]
        state, height = states[start], 1 if heat[start] > hot_above and states[start] != _NO_STATE else 0
        while height:  # the paper's recursion, with a stack that cannot overflow
            height -= 1
            cell = stack[height]
            for side in range(around.shape[1]):
                neighbour = around[cell, side]
                if states[neighbour] != state and heat[neighbour] > hot_above:
                    if occupied[neighbour]:
                        points[states[neighbour]] -= counts[neighbour]
                        points[state] += counts[neighbour]
                        moved = True
                    states[neighbour], stack[height] = state, neighbour
                    height += 1
        if moved and (iteration % _CHECK_EVERY == _CHECK_EVERY - 1 or iteration == len(picks) - 1):
            if covered(points, wanted):
                return True
            moved = False
    return False


@compiled()
def _annex(cells: NDArray[np.int64], states: NDArray[np.int64], around: NDArray[np.int32]) -> None:
    """The enlargement: a cell outside the clusters joins its first neighbour that is in one."""
    for cell in cells:
        for side in range(around.shape[1]):
            if states[cell] == _NO_STATE:
                states[cell] = states[around[cell, side]]
