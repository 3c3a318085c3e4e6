"""What an SCA core costs in resources and in clocks. The LUT weights are fitted to Yosys's results."""

from functools import cache
from typing import Any

from amaranth import Fragment

from ...reference import SCA
from ...reference.fading import MEMORY_BITS
from ...reference.sca.capacity import SCACapacity, widest_stride
from ...reference.sca.settings import Settings
from ..cost import SHELL_CLOCKS, Bounds, Estimate, Intake, Memory, dsps_for, memories_of, points_per_clock, total
from ..serial import cost as serial
from .core import SCACore, build_labeller
from .counter import Binner
from .program import SCAProgram
from .shapes import POINTS_BITS, Shapes
from .worst_case import count_clocks, crowding_clocks, flood_clocks, heat_clocks, layout_clocks, options_clocks

_serial_program = cache(SCAProgram)  # each job needs its bounds, and compiling it takes a while


def memories(capacity: SCACapacity) -> tuple[Memory, ...]:
    return memories_of(SCACore, capacity)


def estimate(capacity: SCACapacity) -> Estimate:
    if capacity.serial:
        return serial.estimate(SCAProgram(capacity), memories(capacity))
    axes, lanes, address = capacity.features, capacity.lanes, capacity.cells.bit_length()
    dsps = lanes * dsps_for(capacity.highest_total.bit_length(), capacity.reciprocals[1][0].bit_length())
    # The counter and the labeller each have a binner. They scale the same words, so synthesis merges those multipliers.
    scaling, striding = axes * dsps_for(capacity.input_bits, address), (axes - 1) * dsps_for(address, address)
    dsps += capacity.point_lanes * (scaling + 2 * striding)
    dsps += dsps_for(capacity.count_bits, 9) + 2 * dsps_for(32, 9)
    luts = 3000 + 150 * address + 400 * axes + lanes * (100 + capacity.temperature_bits * (6 + 4 * axes))
    luts += lanes * (axes - 1) * capacity.temperature_bits * 2 * lanes.bit_length() + 800 * (capacity.point_lanes - 1)
    if capacity.guard:
        luts += 500 + 100 * axes
    if capacity.fades:
        luts, dsps = luts + 300, dsps + dsps_for(capacity.count_bits, MEMORY_BITS) + dsps_for(POINTS_BITS, MEMORY_BITS)
    if capacity.records:
        tallies = Shapes(capacity).tallies
        luts, dsps = luts + tallies.luts + 200 + 150 * axes, dsps + tallies.dsps
    return total(capacity, axes, memories(capacity), luts, dsps)


def bounds(settings: Settings, capacity: SCACapacity) -> Bounds:
    if capacity.serial:
        return serial.bounds(_serial_program(capacity), settings)
    fit = heat_clocks(settings, capacity) + flood_clocks(settings, capacity) + options_clocks(settings, capacity)
    intake, counting, labelling = Intake.of(capacity, capacity.features), *_latencies(capacity)
    burst = capacity.bus_words * intake.clocks + SHELL_CLOCKS  # the points of one beat are taken at once
    # A point waits behind those that the way in holds, and then for its beat of labels to fill.
    latency = (intake.points + capacity.point_lanes) * intake.clocks + labelling + SHELL_CLOCKS
    return Bounds(
        setup=layout_clocks(capacity),
        load=intake.clocks,
        load_wait=burst + crowding_clocks(capacity, counting),
        fit=intake.points * intake.clocks + count_clocks(capacity, counting) + fit,
        label=intake.clocks,
        label_wait=burst + labelling + SHELL_CLOCKS,  # each frame drains before the next begins
        latency=latency,
    )


@cache
def _latencies(capacity: SCACapacity) -> tuple[int, int]:
    """Of the counter's binner, and of the labeller."""
    blocks = Binner(Shapes(capacity)), build_labeller(capacity)
    for block in blocks:
        Fragment.get(block, None)  # or Amaranth warns of an unused block
    return blocks[0].latency, blocks[1].latency


def cycles(model: SCA, data: Any, capacity: SCACapacity) -> int:
    """An estimate of `Run.cycles` for the data that `model` was fitted to."""
    cells, axes, settings = model.counts_.size, data.shape[1], model.settings_
    covering = settings.stop == "coverage"
    steps = settings.max_steps if covering else model.n_steps_  # at most: this core heats first, and stops later
    if capacity.serial:
        return cells * (steps * (120 + 110 * axes) + 900 * axes) + len(data) * (130 + 150 * axes)
    heating = steps * ((cells + widest_stride(model.counts_.shape)) // capacity.lanes + 39 + 11 * capacity.features)
    flooding = cells * (8 + 2 * capacity.features) * (1 + covering) + 100 * model.n_basins_
    return heating + flooding + 2 * len(data) * -(-axes // capacity.bus_words) // points_per_clock(capacity, axes)
