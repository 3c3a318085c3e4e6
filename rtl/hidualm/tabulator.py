"""The last phase of a fit, which makes the table."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..block import Block, Fields, Job, assign, call, finish, job, share_job
from .cell_map import CellMapDrawer
from .gauge import Gauge
from .prototypes import PrototypeFinder
from .shapes import Shapes


class Tabulator(Block):
    """Draws the cell map, or else finds the prototypes. Rules need only those, since the zoom has written the rest.

    `makers` has the block for each of these two that the core can make. The points must be sorted by cluster.
    A core with a guard has a `gauge` too, which first surveys the points and then answers the makers.
    """

    job: Job  # the whole phase
    settings: Fields  # the core's registers
    is_map: Signal  # they ask for a cell map
    clusters: Signal  # how many the merge left
    full: Signal  # with `job.done`: they are more than a table holds, and none was made

    def __init__(self, shapes: Shapes) -> None:
        self._capacity = capacity = shapes.capacity
        makers = {"cells": CellMapDrawer, "prototypes": PrototypeFinder}
        self.makers = {kind: maker(shapes) for kind, maker in makers.items() if kind in capacity.tables}
        self.gauge = Gauge(shapes) if capacity.guard else None
        self.readers = [*self.makers.values(), *filter(None, [self.gauge])]  # of the spans, the order and the points
        super().__init__(
            {
                "job": In(job()),
                "settings": In(shapes.settings),
                "is_map": In(1),
                "clusters": In(shapes.count),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings = self.settings
        arguments = {
            "cells": {"last_bin": settings.last_bin, "two_features": settings.features == 2},
            "prototypes": {"wanted": settings.wanted_prototypes, "features": settings.features},
        }
        if gauge := self.gauge:
            m.submodules.gauge = gauge
            wiring.connect(m, wiring.flipped(settings), gauge.settings)
            share_job(m, gauge.question, *(maker.question for maker in self.makers.values()))
            m.d.comb += [maker.answer.eq(gauge.answer) for maker in self.makers.values()]
            m.d.sync += gauge.job.clusters.eq(Mux(self.full, 0, self.clusters))
            arguments["cells"] |= {"guarded": settings.marks_saturation, "trims": ~settings.auto_distance}
        for kind, maker in self.makers.items():
            m.submodules[kind] = maker
            m.d.sync += assign(maker.job, clusters=self.clusters, **arguments[kind])

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += self.full.eq(self.clusters > self._capacity.clusters)
                m.next = "Survey" if gauge else "Choose"
            if gauge:
                with call(m, "Survey", gauge.job):
                    m.next = "Choose"
            with m.State("Choose"):
                m.next = "Done"
                for kind in self.makers:
                    with m.If(~self.full & (self.is_map == (kind == "cells"))):
                        m.next = kind
            for kind, maker in self.makers.items():
                with call(m, kind, maker.job):
                    m.next = "Done"
            finish(m, self.job)
        return m
