"""Cases for `statistics_bench`: random items, and the packets that the model makes of them."""

from typing import Any

import numpy as np

from ...reference.records import records_of
from ...reference.status import Status
from ...rtl.axi import WORD_BITS
from ...rtl.netlist import to_verilog
from ...rtl.statistics import Statistics, TallySizes
from .bench import TOP, Bench
from .cases import bits_of, input_ports

_ITEMS = 60
_FEW_CLUSTERS = 5
_SLOWEST = 40  # clocks for an item or a word, under the heaviest stalls


def statistics_bench(sizes: TallySizes, fits: int = 8) -> Bench:
    """The first fit fills a cluster to the brim, the second has no clusters, and the next two have all there can be.

    Every third fit is first torn by a reset, and every fourth runs with no stall.
    """
    block, random = Statistics(sizes), np.random.default_rng(0)
    few = random.integers(1, min(sizes.clusters, _FEW_CLUSTERS) + 1, fits - 4).tolist()
    counts = [1, 0, sizes.clusters, sizes.clusters, *few]
    cases = [_case(block, random, clusters, brimming=number == 0) for number, clusters in enumerate(counts)]
    for number, case in enumerate(cases):
        case["stalling"] = number % 4 != 3
        case["reset_after"] = int(random.integers(1, sizes.depth + 3 * len(case["items"]) + 2)) * (number % 3 == 2)
    cases[0]["inputs"] = input_ports(block)
    return Bench("statistics", to_verilog(block, TOP), "statistics_bench", cases)


def _case(block: Statistics, random: np.random.Generator, clusters: int, brimming: bool) -> dict[str, Any]:
    sizes = block.sizes
    features = sizes.features if brimming or clusters == sizes.clusters else int(random.integers(1, sizes.features + 1))
    axes, count = sizes.rows * sizes.lanes, _ITEMS * (clusters > 0)
    shifts = random.integers(0, sizes.max_shift + 1, axes)
    extents = np.minimum(2**sizes.coordinate_bits, 2**WORD_BITS >> shifts)  # in coordinates
    choices = [0, extents, random.integers(1, extents + 1), 5, 6]  # the short ones make ties, and items on the middle
    periods = np.choose(random.integers(0, len(choices), axes), choices) * sizes.wraps
    extents = np.where(periods, periods, extents)

    # Runs of one label, which test the forwarding, around centres of which a third lie on the wrap.
    labels = np.repeat(random.integers(0, clusters or 1, count), random.integers(1, 4, count))[:count]
    centres = random.integers(0, extents, (clusters, axes)) * (random.random((clusters, axes)) > 1 / 3)
    spreads = extents * random.choice([0, 0.05, 0.2, 1], (clusters, axes))
    lows = (centres[labels] + np.rint(spreads[labels] * random.uniform(-1, 1, (count, axes))).astype(int)) % extents
    most_weight = min(2**sizes.weight_bits - 1, (2**sizes.count_bits - 1) // _ITEMS)
    weights = random.integers(1, most_weight + 1, count) * (random.random(count) < 0.85)
    if brimming:
        lows[:], weights[:] = extents - 1, most_weight
    highs = np.minimum(lows + sizes.spans * random.integers(0, 9, lows.shape), extents - 1)

    words = {"lows": lows << shifts, "highs": (highs + 1 << shifts) - 1, "periods": periods << shifts}
    used = {name: values[..., :features] for name, values in words.items()}
    status = Status.FEWER_CLUSTERS if clusters else Status.FRAME_SHORT
    packet = np.frombuffer(records_of(labels, clusters=clusters, weights=weights, **used).packet(status), "<u2")

    def lanes(port: Any, values: Any, row: int = 0) -> int:
        return bits_of(port, [values[row * sizes.lanes :][: sizes.lanes].tolist()])[0]

    items = [
        {"items_label": int(label), "items_weight": int(weight), "items_lows": lanes(block.items.lows, low, row)}
        | ({"items_highs": lanes(block.items.highs, high, row)} if sizes.spans else {})
        | ({"items_row": row} if sizes.rows > 1 else {})
        for label, weight, low, high in zip(labels, weights, lows, highs, strict=True)
        for row in range(-(-features // sizes.lanes))
    ]
    settings = {"features": features, "close_status": status, "close_clusters": clusters}
    settings |= {"periods": lanes(block.periods, periods)}
    settings |= {"shifts": lanes(block.shifts, shifts)} if sizes.max_shift else {}
    return {
        "settings": settings,
        "items": items,
        "packet": packet.tolist(),
        "most_clocks": sizes.sending_clocks(clusters, features),
        "clock_limit": 2 * (sizes.most_clocks + _SLOWEST * (len(items) + len(packet))),
    }
