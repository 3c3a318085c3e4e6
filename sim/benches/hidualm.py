"""Cases for `block_bench`: what each HiDUALM block meets in a fitted model's job, and what the model gives there."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference import HiDUALM
from ...reference.hidualm.capacity import MAX_NEIGHBORS
from ...reference.hidualm.cut import Chain, cut
from ...reference.hidualm.grouping import group_by
from ...reference.hidualm.ids import ids_segments, ids_vector, partitions_of
from ...reference.hidualm.linkage import arrange, nearest_anchors
from ...reference.hidualm.merge import FEW_POINTS, lifted_chain
from ...reference.hidualm.primes import LabelTable
from ...reference.hidualm.spacing import CODE_STEP, lifts, spacings
from ...reference.logarithm import logarithm
from ...reference.sampler import rare_rows, replacements
from ...reference.tables.primes import FAINT, UNKNOWN
from ...rtl import IDSUnit, PrimeLabeller
from ...rtl.hidualm.cut import Cut
from ...rtl.hidualm.linkage import METRIC, Linkage
from ...rtl.hidualm.loader import Loader
from ...rtl.hidualm.shapes import Shapes
from .bench import Bench
from .cases import Case, bits_of, block_bench, notices, stream

_MOST_FEATURES = 8  # the core's own bench covers them all
_MOST_CLUSTERS = 8
_MOST_ROWS = 500


def sampler_bench(model: HiDUALM, X: NDArray[Any]) -> Bench:
    """The loader, on the model's frame and on a longer one, for stores of several sizes."""
    capacity, settings = model.core_capacity(), model.settings_
    block, cases = Loader(Shapes(replace(capacity, point_lanes=1, bus_words=0))), []
    words = model.input_words(X)[:_MOST_ROWS, : capacity.feature_lanes]
    longer = np.vstack([words // 2] * -(-_MOST_ROWS // len(words)) + [words])  # its upper half comes late, and is rare
    for frame, slots in ((longer, 7), (longer, capacity.points), (words, len(model.stored_indices_)), (words[:1], 1)):
        rare = rare_rows(frame, lambda rows, numbers: rows.astype(float), capacity.input_bits)
        rows, taken = replacements(len(frame), slots, settings.random_state, rare)
        items = [{"words": point, "end": 1, "last": row == len(frame) - 1} for row, point in enumerate(frame.tolist())]
        hold = {"settings_store_points": slots, "settings_seed": settings.random_state, "bundled": 0}
        case = Case(40 * len(frame) + 2000, hold, jobs=["job"], send={"rows": bits_of(block.rows.payload, items)})
        case.expect.append(notices("seek_valid", ["seek_point"], zip(taken)))
        case.expect.append(notices("put_valid", ["put_words"], zip(bits_of(block.put.words, frame[rows].tolist()))))
        cases.append(case)
    return block_bench("sampler", block, cases)


def ids_bench(model: HiDUALM, X: NDArray[Any]) -> Bench:
    """The root's features and a few zoomed nodes, at the model's threshold and at another."""
    capacity, settings = model.core_capacity(), model.settings_
    block = IDSUnit(
        resolution=capacity.resolution, reach=capacity.ink_reach, ink_bits=capacity.ink_bits, points=capacity.points
    )
    bins = model.stored_bins_[:, :_MOST_FEATURES]
    nodes = [bins[model.level_labels_[0] == node, 0] for node in range(_MOST_CLUSTERS)]
    cases = []
    for frame in [*bins.T, *filter(len, nodes)]:
        for threshold in (settings.threshold, 0.0 if settings.threshold else 0.3):
            tried = replace(settings, threshold=threshold)
            segments, vector = ids_segments(frame, tried.ink), ids_vector(frame, tried.ink)
            results = [{"segment": part._asdict(), "last": part is segments[-1]} for part in segments]
            swept = range(max(0, frame.min() - block.reach), min(len(vector), frame.max() + block.reach + 2))
            items = [{"bin": int(bin_), "last": index == len(frame) - 1} for index, bin_ in enumerate(frame)]
            (ink,) = bits_of(block.ink, [[int(darkness) for darkness in tried.ink_table]])
            case = Case(
                40 * (len(frame) + 4 * block.resolution + 4 * block.reach) + 2000,
                hold={"last_bin": tried.resolution - 1, "threshold": tried.threshold_word, "ink": ink},
                send={"i": bits_of(block.i.payload, items)},
                expect=[
                    stream("o", bits_of(block.o.payload, results)),
                    notices("darkness_valid", ["darkness_bin", "darkness_value"], [(x, vector[x]) for x in swept]),
                ],
            )
            cases.append(case)
    return block_bench("ids", block, cases)


def primes_bench(model: HiDUALM, X: NDArray[Any]) -> Bench:
    """Learn the root's labels group by group, and look up shuffled points; then again after a clear.

    The table is as small as the points allow, so that probes collide.
    """
    capacity, ink = model.core_capacity(), model.settings_.ink
    lanes, bins = capacity.group_features, model.stored_bins_[:, :_MOST_FEATURES]
    parts = np.array([partitions_of(column, ids_segments(column, ink)) for column in bins.T]).T
    parts = np.pad(parts, ((0, 0), (0, -parts.shape[1] % lanes)), constant_values=FAINT)
    sizes = {"features": lanes, "partitions": capacity.partitions, "steps": parts.shape[1] // lanes}
    block, cases = PrimeLabeller(**sizes, labels=max(2, len(parts)), tag=16), []
    shuffled = np.random.default_rng(0).permuted(parts, axis=0)
    for learnt, looked_up in ((parts, shuffled), (shuffled, parts)):
        table, requests, answers = LabelTable(**sizes, labels=block.labels), [], []
        for points, learn in ((learnt, True), (looked_up, False)):
            labels = [0] * len(points)
            for step in range(block.steps):
                for point, group in enumerate(points[:, step * lanes : (step + 1) * lanes].tolist()):
                    lit = sum((part != FAINT) << lane for lane, part in enumerate(group))
                    request = {"step": step, "label": labels[point], "lit": lit, "learn": learn, "tag": point}
                    requests.append(request | {"partitions": [max(part, 0) for part in group]})
                    label = table.label(step, labels[point], group, learn)
                    labels[point] = max(label, 0)
                    answers.append({"label": labels[point], "found": label != UNKNOWN, "tag": point})
        case = Case(200 * len(requests) + 2000, pulse=["clear"], send={"i": bits_of(block.i.payload, requests)})
        case.expect.append(stream("o", bits_of(block.o.payload, answers)))
        cases.append(case)
    return block_bench("primes", block, cases)


def linkage_bench(model: HiDUALM, X: NDArray[Any]) -> Bench:
    """From the smallest, a middling and the largest group to all others, for every K, with and without lifts."""
    capacity = model.core_capacity()
    block, words = Linkage(Shapes(capacity), tag=8), model.quantiser_.words(X)[model.stored_indices_][:36]
    labels = np.repeat(np.arange(_MOST_CLUSTERS), np.arange(1, _MOST_CLUSTERS + 1))[: len(words)][::-1]
    if labels.max() == 0:
        words, labels = words[[0, 0]], np.arange(2)
    order, starts = group_by(labels)
    spans = [{"start": int(start), "size": int(size)} for start, size in zip(starts, np.diff(starts), strict=False)]

    padded = np.pad(words, ((0, 0), (0, capacity.point_rows * capacity.feature_lanes - words.shape[1])))
    rows = bits_of(block.stored.data, padded.reshape(-1, capacity.feature_lanes).tolist())
    memories = {"order": order.tolist(), "stored": rows}
    spacing, cases = spacings(words.astype(float), fixed=True), []
    memories["codes"] = (logarithm(spacing[order]).astype(int) // CODE_STEP).tolist()
    for neighbors, lifted in product(range(MAX_NEIGHBORS + 1), (False, True)):
        lift, few_points = lifts(spacing, True) * lifted, FEW_POINTS if lifted and neighbors else 0
        clusters = arrange(words.astype(float), labels, "k2nn", neighbors or None, True, lift, few_points)
        hold = {"metric": METRIC.const({"neighbors": neighbors, "lifted": lifted}).as_bits()}
        hold["last_row"] = (words.shape[1] - 1) // capacity.feature_lanes
        for source in {0, len(spans) // 2, len(spans) - 1}:
            entries = np.delete(np.arange(len(spans)), source)
            requests = [
                {"span": spans[entry], "source_inner": spans[source]["size"] < spans[entry]["size"], "tag": entry}
                for entry in entries.tolist()
            ]
            held = hold | {"source": bits_of(block.source, [spans[source]])[0]}
            case = Case(len(words) ** 2 * capacity.point_rows + 4000, held, pulse=["restart"], memories=memories)
            case.send["i"] = bits_of(block.i.payload, requests)
            distances = nearest_anchors(clusters, np.array([source]), entries)[0]
            case.expect.append(notices("o_valid", ["o_tag", "o_distance"], zip(entries, distances, strict=True)))
            cases.append(case)
    return block_bench("linkage", block, cases)


def cut_case(block: Cut, order: NDArray[np.int64], chain: Chain, wanted: int | None, features: int) -> Case:
    links = [
        {"cluster": int(cluster), "size": int(size), "looseness": int(loose) // CODE_STEP, "gap": int(gap)}
        for cluster, size, loose, gap in zip(order, *chain, strict=True)
    ]
    links[-1]["last"] = 1
    stands_for, in_kernel = cut(chain, wanted, features, fixed=True)
    fates = [{"name": int(name), "kernel": int(flag)} for name, flag in zip(stands_for, in_kernel, strict=True)]
    hold = {"settings_automatic": int(wanted is None), "settings_wanted_clusters": wanted or 0}
    hold |= {"settings_features": features, "points": int(chain.sizes.sum())}
    hold["looseness"] = int(chain.looseness.sum()) // CODE_STEP
    case = Case(600 * len(order) + 2000, hold, jobs=["job"], send={"links": bits_of(block.links.payload, links)})
    written = zip(order, bits_of(block.fates.data, fates), strict=True)
    case.expect.append(notices("fates_en", ["fates_addr", "fates_data"], written))
    return case


def cut_bench(model: HiDUALM, X: NDArray[Any]) -> Bench:
    """The chain of the model's leaves, cut automatically and to several k."""
    capacity, settings = model.core_capacity(), model.settings_
    block, points = Cut(Shapes(capacity)), model.quantiser_.words(X)[model.stored_indices_].astype(float)
    leaves = model.zoom_.leaves if model.n_leaves_ else np.arange(len(points))
    order, chain = lifted_chain(points, leaves, settings)
    counts = (None, 1, 2, min(settings.n_clusters or 5, capacity.points), len(order) + 1)
    return block_bench("cut", block, [cut_case(block, order, chain, wanted, points.shape[1]) for wanted in counts])


BENCHES = {
    "sampler": sampler_bench,
    "ids": ids_bench,
    "primes": primes_bench,
    "linkage": linkage_bench,
    "cut": cut_bench,
}
