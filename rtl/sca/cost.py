"""What an SCA core costs in resources and in clocks. The LUT weights are fitted to Yosys's results."""

from typing import Any

from ...reference import SCA
from ...reference.sca.capacity import SCACapacity, widest_stride
from ...reference.sca.settings import Settings
from ..cost import Bounds, Estimate, Memory, dsps_for, intake_clocks, memories_of, points_per_clock, total
from ..serial import cost as serial
from .core import SCACore
from .program import SCAProgram

_DRAIN = 200  # clocks: more than any pipeline's drain, or any walk of the heap


def memories(capacity: SCACapacity) -> tuple[Memory, ...]:
    return memories_of(SCACore, capacity)


def estimate(capacity: SCACapacity) -> Estimate:
    if capacity.serial:
        return serial.estimate(SCAProgram(capacity), memories(capacity))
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
    if capacity.serial:
        return serial.bounds(SCAProgram(capacity), settings)
    cells, axes = capacity.cells, capacity.features
    step = (cells + axes * capacity.stride) // capacity.lanes + 2 * _DRAIN
    if settings.stop == "coverage":
        step += min(cells, capacity.basins) * _DRAIN
    fit = settings.max_steps * step + (cells + 64) * axes * 2 * _DRAIN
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
