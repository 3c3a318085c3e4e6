"""Lets a labeller of single points serve a core whose rows can hold bundles."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import In

from ..block import assign, select
from ..bundles import points_of
from .ports import Labeller


class Unbundler(Labeller):
    """Passes a bundle's points to `single` one by one, and gathers their labels. It does not contain that labeller.

    Every lane takes its turn, whether or not it holds a point, so that counting the labels tells whose they are.
    """

    bundled: Signal  # the rows hold bundles; change it only while no point is under way

    def __init__(self, single: Labeller, point_lanes: int) -> None:
        super().__init__(single.capacity, point_lanes, bundled=In(1))
        self._single = single
        self.latency, self.under_way = single.latency + 1, single.under_way

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        single, row, lanes = self._single, self.rows.payload, self.point_lanes
        giving, gathering = Signal(lanes, init=1), Signal(lanes, init=1)  # one-hot: whose turn it is

        words = select(list(giving), [Cat(point) for point in points_of(row)])
        m.d.comb += [single.rows.valid.eq(self.rows.valid), *assign(single.rows.payload, words=words, end=row.end)]
        m.d.comb += [single.table.eq(self.table), self.rows.ready.eq(single.rows.ready & (giving[-1] | ~self.bundled))]
        with m.If(single.rows.valid & single.rows.ready):
            m.d.sync += giving.eq(Mux(self.bundled, giving.rotate_left(1), 1))

        m.d.sync += self.labels.valid.eq(single.labels.valid & (gathering[-1] | ~self.bundled))
        with m.If(single.labels.valid):
            m.d.sync += gathering.eq(Mux(self.bundled, gathering.rotate_left(1), 1))
            for lane in range(lanes):
                with m.If(gathering[lane]):
                    m.d.sync += self.labels.labels[lane].eq(single.labels.labels[0])
                    m.d.sync += self.labels.outliers[lane].eq(single.labels.outliers)
        return m
