"""Cases for `block_bench`: what each SCA block meets in a fitted model's job, and what the model gives there."""

import math
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import SCA
from ...reference.sca.basins import COLD_KEY, SOURCE_KEY, Merges
from ...reference.sca.heat import firing, spread_heat, temperatures
from ...reference.sca.lattice import cells_of, count_cells, neighbours
from ...reference.sca.splits import REMOTE_RINGS, RIM_SHIFT, above_steepest_drop, judge, largest_pile, rough_root
from ...rtl import CellLattice
from ...rtl.sca.counter import Binner
from ...rtl.sca.rim import Rim
from ...rtl.sca.shapes import Shapes
from ...rtl.sca.stops.chooser import Chooser
from ...rtl.sca.stops.judge import Judge
from .bench import Bench
from .cases import Case, bits_of, block_bench, notices, stream

_SMALL_LATTICE = 150  # cells
_SMALL_STEPS = 24
_MERGES = 50
_MERGE_CLOCKS = 200


def binner_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The cell of every point."""
    shape, block = model.counts_.shape, Binner(Shapes(replace(model.core_capacity(), point_lanes=1)))
    sizes = [*shape, *[1] * (len(block.lattice.sizes) - len(shape))]
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes) - 1)]
    hold = {"lattice": bits_of(block.lattice, [{"sizes": sizes, "strides": strides}])[0]}
    rows = bits_of(block.i.payload, [{"words": words} for words in model.quantiser_.words(X).tolist()])
    addresses = cells_of(X, model.quantiser_, shape)[:, None]
    case = Case(40 * len(X) + 2000, hold, send={"i": rows}, expect=[notices("o_valid", ["o_addresses"], addresses)])
    return block_bench("binner", block, [case])


def rim_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The largest pile among the points that lie furthest out, in a frame that it is a small or a large share of."""
    shape, block = model.counts_.shape, Rim(Shapes(replace(model.core_capacity(), point_lanes=1)))
    quantiser, cases = model.quantiser_, []
    outermost = X[np.concatenate([X.argmin(axis=0), X.argmax(axis=0), np.arange(min(len(X), 20))]).repeat(3)]
    rows = bits_of(block.i.payload, [{"words": words} for words in quantiser.words(outermost).tolist()])
    for sizes in (shape, (1, *shape[1:])):
        on_rim = count_cells(outermost, quantiser, sizes, np.zeros(len(sizes)), 0).on_rim
        for points in (on_rim << RIM_SHIFT, max(on_rim << RIM_SHIFT, 1) - 1):
            hold = {"sizes": bits_of(block.sizes, [[*sizes, *[1] * (len(block.sizes) - len(sizes))]])[0]}
            cases.append(Case(_MERGE_CLOCKS, hold | {"points": points}, jobs=["restart"]))
            case = Case(40 * len(rows) + 2000, send={"i": rows}, jobs_after_sending=["job"])
            case.expect.append(notices("job_done", ["pile"], [[largest_pile(on_rim, points)]]))
            cases.append(case)
    return block_bench("rim", block, cases)


def lattice_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """Every cell's temperature after every step, under both schedules, on small lattices of the data."""
    capacity, features = model.core_capacity(), X.shape[1]
    side = math.floor(_SMALL_LATTICE ** (1 / features))
    block = CellLattice(
        features=capacity.features,
        cells=4 * _SMALL_LATTICE,
        temperature_bits=capacity.temperature_bits,
        lanes=capacity.lanes,
    )
    cases, lanes = [], capacity.lanes
    uneven = tuple(max(1, side + 1 - axis) for axis in range(features))
    for shape, schedule, points in (((side,) * features, "synchronous", X), (uneven, "stochastic", X[:3])):
        settings = replace(model.settings_, schedule=schedule, max_steps=_SMALL_STEPS)
        occupied = np.bincount(cells_of(points, model.quantiser_, shape), minlength=math.prod(shape)) > 0
        hot_step, final, steps, stalled = spread_heat(occupied, neighbours(shape), settings)
        heats = list(islice(temperatures(occupied, neighbours(shape), settings), steps))
        if stalled or occupied.all():
            heats.append(final)  # the step that finds nothing left to change

        written = []
        for step, heat in enumerate(heats, 1):
            fires = ~occupied & (schedule == "synchronous" or firing(len(heat), step, settings.random_state))
            fires, heat = (np.pad(values, (0, -len(heat) % lanes)).reshape(-1, lanes) for values in (fires, heat))
            rows = bits_of(block.written.heat, (heat * fires).astype(int).tolist())
            written += zip(range(len(rows)), fires @ (1 << np.arange(lanes)), rows, strict=True)
        results = [
            {"heat": int(heat), "step": int(step), "last": cell == len(final) - 1}
            for cell, (heat, step) in enumerate(zip(final, hot_step, strict=True))
        ]
        hold = {"features": features, "shape": bits_of(block.shape, [list(shape)])[0], "max_steps": _SMALL_STEPS}
        hold |= {"stochastic": int(schedule == "stochastic"), "seed": settings.random_state}
        hold["truncate"] = int(settings.truncates)
        expect = [
            stream("o", bits_of(block.o.payload, results)),
            notices("written_valid", ["written_row", "written_lanes", "written_heat"], written),
        ]
        cases.append(Case(200 * len(final) + 20_000, hold, send={"i": occupied.astype(int).tolist()}, expect=expect))
    return block_bench("lattice", block, cases)


def judge_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The verdicts on a made-up flood, whose merges lie on both sides of every limit."""
    block, random, cases = Judge(Shapes(model.core_capacity())), np.random.default_rng(0), []
    for full_count, is_line, pile in ((8, False, 0), (2, True, 9)):
        keys = np.sort(random.integers(SOURCE_KEY - 20, 2 * COLD_KEY, _MERGES)).clip(max=COLD_KEY)
        rings = np.cumsum((keys == COLD_KEY) * random.choice([0, 1, REMOTE_RINGS - 1, REMOTE_RINGS], _MERGES))
        points = np.column_stack([random.choice([0, 1, 1, 1, 3, 4, 9, 10, 11, 90], _MERGES), np.full(_MERGES, 500)])
        depths = (keys * random.choice([0, 0.01, 0.1, 0.5, 0.8], _MERGES)).astype(np.int64)
        merges = Merges(np.arange(_MERGES), keys, points, points * (keys - depths)[:, None])
        verdicts = np.transpose(judge(merges, rings, len(X), pile, full_count, is_line))
        hold = {"full_count": full_count, "is_line": int(is_line), "pile": pile, "root_points": rough_root(len(X))}
        cases.append(Case(_MERGE_CLOCKS, hold, pulse=["restart"]))
        for merge, new_rings in enumerate(np.diff(rings, prepend=0)):
            cases += [Case(_MERGE_CLOCKS, pulse=["next_ring"]) for _ in range(new_rings)]
            sides = np.column_stack([merges.points[merge], merges.moments[merge]]).tolist()
            sums = bits_of(block.job.own, [{"points": count, "moment": moment} for count, moment in sides])
            hold = {"job_key": int(keys[merge]), "job_own": sums[merge % 2], "job_theirs": sums[~merge % 2]}
            answer = notices("job_done", ["score", "clear", "shallow", "strong"], [verdicts[merge]])
            cases.append(Case(_MERGE_CLOCKS, hold, jobs=["job"], expect=[answer]))
    return block_bench("judge", block, cases)


def chooser_bench(model: SCA, X: NDArray[Any]) -> Bench:
    """The merges that are undone, for a given k and automatically; and among equals, the earliest."""
    shapes = Shapes(model.core_capacity())
    block, cases = Chooser(shapes), []
    persistent = SCA(
        **model.get_params() | {"stop": "persistence", "max_steps": None, "capacity": None, "n_clusters": None}
    )
    found = np.random.default_rng(0).permutation(persistent.fit(X).scores_[: min(200, shapes.capacity.basins - 1)])
    two_drops = np.repeat([2**20, 2**9, 0], 3)[: shapes.capacity.basins - 1] * rough_root(len(X))
    trials = ((found, 64, 1), (two_drops, 64, 1), (found, 3, 0), (found, 0, 0), (np.ones_like(found), 2, 0))
    for scores, limit, automatic in trials:
        spare = automatic and not len(scores)
        ranked, last = np.argsort(-scores, kind="stable"), shapes.capacity.basins - 1
        offers = [{"basin": n + 1, "precedence": last - n, "score": int(score)} for n, score in enumerate(scores)]
        chosen = ranked[: 0 if spare else above_steepest_drop(scores[ranked], len(X)) if automatic else limit]
        hold = {"limit": limit, "job_automatic": automatic, "job_spare": int(spare), "root_points": rough_root(len(X))}
        case = Case(400 * len(offers) + 20_000, hold)
        case.send["offers"], case.jobs_after_sending = bits_of(block.offers.payload, offers), ["job"]
        case.expect.append(notices("write_en", ["write_addr"], chosen[::-1, None] + 1))
        cases.append(case)
    return block_bench("chooser", block, cases)


BENCHES = {
    "binner": binner_bench,
    "rim": rim_bench,
    "lattice": lattice_bench,
    "judge": judge_bench,
    "chooser": chooser_bench,
}
