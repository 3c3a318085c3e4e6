"""How the models' inner loops are compiled, and how a pass over the rows is shared among threads."""

from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from .kernel_cache import KernelCache

Pieces = Iterator[tuple[slice, NDArray[np.float64]]]

_PIECE_VALUES = 2**17  # enough to dwarf a call from Python, and few enough to stay in the cache
_TILE_VALUES = 64
_MOST_UNROLLED = 8


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, with inkcell's cache."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**options)(function)
        dispatcher._cache = KernelCache(function)
        return dispatcher

    return decorate


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """For a loop that allocates nothing. It runs without the GIL, and without counting references to arrays."""
    return compiled(nogil=True, error_model="numpy", _nrt=False, **options)


def tiled(*per_column: Any) -> NDArray[np.float64]:
    """Each array repeated into a row, so that a loop can take many values at once however few columns there are."""
    rows = np.array(np.broadcast_arrays(*per_column), np.float64)
    return np.tile(rows, -(-_TILE_VALUES // rows.shape[1]))


def unrolled(count: int) -> Sized:
    """Something of this length for a kernel to loop over. A tuple's length is compiled in, so a short loop unrolls."""
    return (0,) * count if count <= _MOST_UNROLLED else np.empty(count)


def plain(data: NDArray[Any]) -> NDArray[np.float64]:
    """In the one form that kernels are compiled for. It is a copy only if it must be."""
    view = np.ascontiguousarray(data, np.float64).view()
    view.flags.writeable = False
    return view


def share_rows[Result](data: NDArray[Any], work: Callable[[list[slice]], Result]) -> list[Result]:
    """Call `work` in each thread with its share of the rows, in pieces."""
    rows = max(1, _PIECE_VALUES // data[:1].size)
    places = [slice(first, first + rows) for first in range(0, len(data), rows)]
    threads = max(1, min(numba.config.NUMBA_NUM_THREADS, len(places) // 2))  # pyright: ignore
    own, *others = (places[len(places) * n // threads : len(places) * (n + 1) // threads] for n in range(threads))
    if not others:
        return [work(own)]
    with ThreadPoolExecutor(len(others)) as pool:
        results = pool.map(work, others)
        return [work(own), *results]


def in_threads[Result](data: NDArray[Any], work: Callable[[Pieces], Result]) -> list[Result]:
    """As `share_rows`, with each piece's values beside its place."""
    return share_rows(data, lambda places: work((place, plain(data[place])) for place in places))
