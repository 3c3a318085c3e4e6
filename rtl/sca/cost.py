"""What an SCA core costs in resources and in clocks. The LUT weights are fitted to Yosys's results."""

from typing import Any

from ...reference import SCA
from ...reference.sca.capacity import SCACapacity, widest_stride
from ...reference.sca.settings import Settings
from ..cost import Bounds, Estimate, Memory, bits_of, dsps_for, intake_clocks, points_per_clock, total, user_queue
from ..deep_ram import chunk_depths
from ..serial import cost as serial
from .counter import BUNDLES_WAITING
from .heat import line_depth
from .labeller import LABELS_UNDER_WAY
from .program import SCAProgram
from .shapes import STEP_BITS, Shapes

_DRAIN = 200  # clocks: more than any pipeline's drain, or any walk of the heap


def memories(capacity: SCACapacity) -> list[Memory]:
    if capacity.serial:
        return serial.memories(SCAProgram(capacity), capacity, capacity.clusters)
    shapes, lanes, heat = Shapes(capacity), capacity.lanes, capacity.temperature_bits
    groups = capacity.point_lanes

    def deep(shape: Any, depth: int, copies: int = 1) -> list[Memory]:
        return [Memory(bits_of(shape), chunk, copies) for chunk in chunk_depths(depth)]

    carried = heat + capacity.features + STEP_BITS + 1
    lines = [
        Memory(lanes * bits, line_depth(capacity, span))
        for axis in range(capacity.features - 1)
        for bits, span in (
            (carried + bool(axis) * min(heat + 2 * axis, capacity.highest_total.bit_length()), 1),
            (heat, 2),
        )
    ]
    return [
        *deep(shapes.word, capacity.rows, lanes),
        *deep(shapes.address, shapes.places),
        *(memory for shape in (shapes.parent, shapes.record, 32) for memory in deep(shape, capacity.basins)),
        *lines,
        Memory(bits_of(shapes.cells), 2**STEP_BITS),
        Memory(shapes.offer.size, capacity.clusters + 1),
        Memory(bits_of(shapes.basin), capacity.clusters + 1),
        Memory(32, capacity.clusters),
        Memory(shapes.labelled.size, LABELS_UNDER_WAY),
        Memory(groups * (bits_of(range(shapes.group_places)) + 1), BUNDLES_WAITING, groups if groups > 1 else 0),
        *user_queue(capacity, LABELS_UNDER_WAY),
    ]


def estimate(capacity: SCACapacity) -> Estimate:
    if capacity.serial:
        return serial.estimate(SCAProgram(capacity), capacity, capacity.clusters)
    axes, lanes, address = capacity.features, capacity.lanes, capacity.cells.bit_length()
    dsps = lanes * dsps_for(capacity.highest_total.bit_length(), capacity.reciprocals[1][0].bit_length())
    dsps += capacity.point_lanes * (
        axes * dsps_for(capacity.input_bits, address) + (axes - 1) * dsps_for(address, address)
    )
    dsps += dsps_for(capacity.count_bits, 9) + 2 * dsps_for(32, 9)
    luts = 3000 + 150 * address + 400 * axes + lanes * (100 + capacity.temperature_bits * (6 + 4 * axes))
    luts += lanes * (axes - 1) * capacity.temperature_bits * 2 * lanes.bit_length() + 800 * (capacity.point_lanes - 1)
    return total(capacity, axes, memories(capacity), luts, dsps)


def bounds(settings: Settings, capacity: SCACapacity) -> Bounds:
    cells, axes = capacity.cells, capacity.features
    step = (cells + axes * capacity.stride) // (1 if capacity.serial else capacity.lanes) + 2 * _DRAIN
    if settings.stop == "coverage":
        step += min(cells, capacity.basins) * _DRAIN
    fit = settings.max_steps * step + (cells + 64) * axes * 2 * _DRAIN
    if capacity.serial:
        pace = serial.SLOWDOWN * axes
        return Bounds(2 * pace, 2 * pace * fit, 2 * pace, _DRAIN)
    intake = intake_clocks(capacity, rows=1)
    return Bounds(intake, fit, intake, _DRAIN)


def cycles(model: SCA, data: Any, capacity: SCACapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    cells, axes, settings = model.counts_.size, data.shape[1], model.settings_
    covering = settings.stop == "coverage"
    steps = settings.max_steps if covering else model.n_steps_  # at most: this core heats first, and stops later
    if capacity.serial:
        return cells * (steps * (120 + 110 * axes) + 900 * axes) + len(data) * (130 + 150 * axes)
    heating = steps * ((cells + widest_stride(model.counts_.shape)) // capacity.lanes + 40 + 8 * capacity.features)
    flooding = cells * (8 + 2 * capacity.features) * (1 + covering) + 100 * model.n_basins_
    return heating + flooding + 2 * len(data) * -(-axes // capacity.bus_words) // points_per_clock(capacity, axes)
