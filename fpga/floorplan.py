"""Sites for the multipliers and block RAMs of a design that takes most multipliers of an ECP5-85F.

nextpnr's static placer gives each such block the nearest site that is still free. When few are left, the last blocks
land across the die from their logic, and the router may not finish.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .tools import Netlist

Tile = tuple[int, int]  # column and row

_MULTIPLIER, _RAM = "MULT18X18D", "DP16KD"
_CROWDED = 0.75  # of the multipliers

# A row of either block is 13 groups of nine columns, with four blocks in each.
_GROUP_COLUMNS = [*range(4, 59, 9), *range(69, 115, 9)]
_RAM_SITES = [
    f"X{group + 2 * block}/Y{row}/EBR{block}"
    for row in (22, 46, 70, 82)
    for group in _GROUP_COLUMNS
    for block in range(4)
]
_MULTIPLIERS_OF_A_ROW = [(group + block, block) for group in _GROUP_COLUMNS for block in (0, 1, 4, 5)]
# The rows are walked to and fro, so that each site is beside the one before.
_MULTIPLIER_SITES = [
    f"X{column}/Y{row}/MULT18_{block}"
    for row, direction in ((58, 1), (34, -1), (10, 1))
    for column, block in _MULTIPLIERS_OF_A_ROW[::direction]
]


@dataclass(frozen=True)
class Floorplan:
    """Help for the placer. A design that needs it is placed and routed in two runs, with a step before each."""

    before_placing: Callable[[Netlist], None]
    before_routing: Callable[[Netlist], None]


def ecp5_floorplan(device: str, netlist: Netlist) -> Floorplan | None:
    """None for a design that the placer manages alone."""
    crowded = device.endswith("-85F") and len(_named(netlist, _MULTIPLIER)) > _CROWDED * len(_MULTIPLIER_SITES)
    return Floorplan(before_placing=pin_multipliers, before_routing=move_rams) if crowded else None


def pin_multipliers(netlist: Netlist) -> None:
    """Before placing: spread them in the order of their names, which keeps each lane's together."""
    names = sorted(_named(netlist, _MULTIPLIER), key=_with_numbers)
    for index, name in enumerate(names):
        netlist["cells"][name]["attributes"]["BEL"] = _MULTIPLIER_SITES[index * len(_MULTIPLIER_SITES) // len(names)]


def move_rams(placed: Netlist) -> None:
    """After placing: deal the sites out again, so that no block RAM is far from the cells that it is wired to."""
    sites = np.array([_tile(site) for site in _RAM_SITES])
    costs = {}
    for name, neighbours in _neighbours_of_rams(placed):
        distances = np.abs(sites[:, None] - np.array(neighbours, dtype=float)).sum(axis=2)
        # The longest wire sets the clock, so one long wire must cost more than many short ones.
        costs[name] = distances.max(axis=1) ** 4 + distances.mean(axis=1) ** 4
    if costs:
        _, chosen = linear_sum_assignment(np.array(list(costs.values())))
        for name, site in zip(costs, chosen, strict=True):
            placed["cells"][name]["attributes"]["NEXTPNR_BEL"] = _RAM_SITES[site]


def _neighbours_of_rams(placed: Netlist) -> Iterator[tuple[str, list[Tile]]]:
    """For each block RAM, the tile at the other end of each wire. Clocks and constants reach every tile alike."""
    tiles: dict[tuple[int, bool], list[Tile]] = defaultdict(list)
    for name, cell in placed["cells"].items():
        if not name.startswith("$PACKER_"):
            for pin in _pins(cell):
                tiles[pin].append(_tile(cell["attributes"]["NEXTPNR_BEL"]))
    for name in _named(placed, _RAM):
        yield name, [tile for net, drives in _pins(placed["cells"][name]) for tile in tiles[net, not drives]]


def _pins(cell: dict[str, Any]) -> Iterator[tuple[int, bool]]:
    """The net at each pin but the clocks, and whether the cell drives it."""
    for port, nets in cell["connections"].items():
        if "CLK" not in port:
            yield from ((net, cell["port_directions"][port] == "output") for net in nets)


def _named(netlist: Netlist, cell_type: str) -> list[str]:
    return [name for name, cell in netlist["cells"].items() if cell["type"] == cell_type]


def _with_numbers(name: str) -> list[str | int]:
    """A key by which lane 2 sorts before lane 10."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _tile(site: str) -> Tile:
    column, row, _ = site.split("/")
    return int(column[1:]), int(row[1:])
