"""What a walk costs, in clocks and in logic."""

import math

from ...cost import dsps_for
from .keys import lap_clocks
from .layout import RulesLayout
from .memory import key_latency

STEP_CLOCKS = 64  # more than a walker's pipelines take to fill and to drain


def rules_clocks(layout: RulesLayout, tables: int = 1) -> tuple[int, int]:
    """The most clocks that a batch takes to walk every level: for each of its points, and beside them.

    At worst, a point's rule has every row that it can have, and its probe collides with every key.
    """
    per_step = layout.rows_per_rule + (layout.key_count + 1) * lap_clocks(key_latency(layout, tables))
    return layout.steps * per_step, (layout.steps + 1) * STEP_CLOCKS


def walk_logic(layout: RulesLayout) -> tuple[float, int]:
    """An estimate of one walker's ECP5 LUTs, and its DSP blocks: a bin for each lane, and the chain of products."""
    largest = [primes[-1] for primes in layout.keys.primes]
    products = [math.prod(largest[:count]).bit_length() for count in range(1, layout.lanes)]
    dsps = layout.lanes + sum(dsps_for(bits, largest[0].bit_length()) for bits in products)
    return 500 + 250 * layout.lanes + 3 * layout.keys.entry.size, dsps
