"""ALM as docs/alm.md states it, cell by cell and in exact arithmetic. It shares no code with the model."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction


class Oracle:
    """Points and targets are words of `bits`, or with None fractions from 0 to 1."""

    def __init__(self, bits, partitions, bins, reach, path, threshold):
        self.bits, self.partitions, self.bins, self.reach = bits, partitions, bins, reach
        self.path, self.threshold = path, threshold
        self.range = 1 if bits is None else 2 ** min(bits, 15)
        self.top = 1 if bits is None else self.range - 1

    def floor(self, value, unit=1):
        return value if self.bits is None else math.floor(value / unit) * unit

    def place(self, value, nodes):
        return Fraction(value) / 2 ** (self.bits or 0) * (nodes - 1)

    def triangle(self, value, nodes, node):
        return max(0, 1 - abs(self.place(value, nodes) - node))

    def planes(self):
        for own in range(len(self.partitions)):
            others = [axis for axis in range(len(self.partitions)) if axis != own]
            for chosen in itertools.product(*(range(self.partitions[axis]) for axis in others)):
                yield own, tuple(zip(others, chosen, strict=True))

    def membership(self, point, plane):
        product = Fraction(1)
        for axis, partition in plane[1]:
            nearness = self.triangle(point[axis], self.partitions[axis], partition)
            product = self.floor(product * nearness, Fraction(1, 2**16))
        return product

    def output(self, point):
        """Equation 4."""
        total = moment = 0
        for plane in self.planes():
            of_plane = self.membership(point, plane)
            for bin_ in range(self.bins) if of_plane else ():
                of_node = self.floor(of_plane * self.triangle(point[plane[0]], self.bins, bin_), Fraction(1, 2**16))
                weight = self.floor(of_node * 2**7 * self.certainties[plane, bin_])
                total, moment = total + weight, moment + weight * self.paths[plane, bin_]
        mean = moment / total if self.bits is None else (moment + total // 2) // total
        return min(max(mean, 0), self.top)

    def darkness(self, plane, points, rows):
        """Equation 1."""
        cells = defaultdict(int)
        for point, row in zip(points, rows, strict=True):
            weight = self.floor(64 * self.membership(point, plane))
            column = math.floor(self.place(point[plane[0]], self.bins) + Fraction(1, 2))
            for u, v in itertools.product(range(-self.reach, self.reach + 1), repeat=2) if weight >= 1 else ():
                cells[column + u, row + v] += weight * (self.reach + 1 - abs(u)) * (self.reach + 1 - abs(v))
        return cells

    def narrow_path(self, column):
        """Equation 2, and its two alternatives. `column` has each inked row's darkness."""
        total = sum(column.values())
        if self.path == "mean":
            return self.floor(Fraction(sum(row * dark for row, dark in column.items()), total), Fraction(1, 1024))
        if self.path == "median":
            return max(b for b in column if 2 * sum(dark for row, dark in column.items() if row >= b) >= total)
        return max(column, key=lambda row: (column[row], row))

    def certainty(self, column):
        """From equation 3."""
        least = math.floor(self.threshold * 64 * (self.reach + 1) ** 2)
        rows = [row for row, dark in column.items() if dark > least]
        return self.floor(Fraction(2047, max(rows) - min(rows) + 1)) if rows else 1

    def fit(self, points, targets, passes):
        nodes = list(itertools.product(self.planes(), range(self.bins)))
        targets = list(map(Fraction, targets))
        self.paths = dict.fromkeys(nodes, self.floor(sum(targets) / len(targets)))
        self.certainties = dict.fromkeys(nodes, 1)
        for number in range(passes):
            residuals = [target - self.output(point) for point, target in zip(points, targets, strict=True)]
            height = Fraction(1, 2**60) if self.bits is None else Fraction(1)
            while max(map(abs, residuals)) >= 32 * height:
                height *= 2
            rows = [min(math.floor(residual / height + Fraction(1, 2)), 31) for residual in residuals]
            for plane in self.planes():
                cells = self.darkness(plane, points, rows)
                for bin_ in range(self.bins):
                    if column := {row: dark for (at, row), dark in cells.items() if at == bin_}:
                        self.correct(plane, bin_, self.narrow_path(column) * height)
                        if number == 0:
                            self.certainties[plane, bin_] = self.certainty(column)
        return self

    def correct(self, plane, bin_, change):
        if self.bits is None:  # exact fractions would grow without end
            self.paths[plane, bin_] = Fraction(float(min(max(self.paths[plane, bin_] + change, -3), 5)))
        else:
            path = self.paths[plane, bin_] + math.floor(change + Fraction(1, 2))
            self.paths[plane, bin_] = min(max(path, -3 * self.range), 5 * self.range - 1)
