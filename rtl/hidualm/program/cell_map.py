"""Draws the cell map: each cell takes the cluster of the nearest stored point, by city-block distance.

The model keeps a distance for every cell, which a small FPGA has no room for. This draws one row at a time.
Each point is brought straight to the row, along its column; a sweep each way then carries it along the row.
"""

from ....reference.hidualm.capacity import HiDUALMCapacity
from ...serial.places import Machine, Port, Routines
from ...serial.tables import Table
from ...serial.timing import Trips
from .store import Store


class MapDrawer(Routines):
    """A *claim* on a cell is a distance, in the bits above a cluster. So the least is the nearest, then the lowest."""

    last_bin = Port()

    def __init__(self, machine: Machine, capacity: HiDUALMCapacity, store: Store, table: Table) -> None:
        super().__init__(machine)
        self.capacity, self.store, self.table = capacity, store, table
        self.cluster_bits = (capacity.clusters - 1).bit_length()
        self.step = 1 << self.cluster_bits
        self.unclaimed = (2 * capacity.resolution - 1) * self.step  # further than corner to corner
        self.rows, self.columns = (machine.array(capacity.points, capacity.resolution) for _ in range(2))  # of points
        self.claims = machine.array(capacity.resolution, self.unclaimed)  # on the row that is being drawn

    def trips(self) -> Trips:
        points, bins = self.capacity.points, self.capacity.resolution
        return {self.run: (points, bins, bins), self.draw_row: (points, bins, bins)}

    def run(self) -> None:
        """The last feature runs along a row. With one feature, there is one row."""
        bins, last = self.last_bin + 1, self.store.width - 1
        self.table.begin_cell_map(self.store.width, True)
        self.table.set_axis(0, bins, bins)
        self.table.set_axis(last, bins, 1)
        for point in range(self.store.stored):
            place = point * self.store.width
            self.rows[point] = self.store.bin_of(place) if last else 0
            self.columns[point] = self.store.bin_of(place + last)
        for column in range(bins):
            self.claims[column] = self.unclaimed
        for row in range(bins if last else 1):
            self.draw_row(row, bins)

    def draw_row(self, row: int, bins: int) -> None:
        """It leaves the row unclaimed, as it finds it."""
        for point in range(self.store.stored):
            column = self.columns[point]
            claim = abs(self.rows[point] - row) << self.cluster_bits | self.store.cluster_of[point]
            if claim < self.claims[column]:
                self.claims[column] = claim
        claim = self.unclaimed
        for column in range(bins - 1, -1, -1):
            claim = min(claim + self.step, self.claims[column])
            self.claims[column] = claim
        for column in range(bins):
            claim = min(claim + self.step, self.claims[column])
            self.claims[column] = self.unclaimed
            self.table.add_cell(claim & self.step - 1)
