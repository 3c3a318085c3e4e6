"""The test against chance: whether the lattice has more empty space than uniform noise would leave."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from ....reference.sca.basins import SOURCE_KEY
from ....reference.sca.settings import PERSISTENCE_STEPS
from ....reference.sca.splits import LATE_FACTOR, VOID_SHIFT
from ...arithmetic import times
from ...block import Block, Job, Notice, after, finish, job, notice, register, select
from ..shapes import FLAG_LATENCY, POINTS_BITS, Shapes


class VoidTest(Block):
    """Counts the cells that turned hot after the step at which they were *due*.

    The model is `reference.sca.splits.has_voids`.
    """

    job: Job  # before the flood: find that step, dividing by repeated subtraction
    cells: Signal  # in the lattice
    points: Signal  # in the fit
    full_count: Signal  # the fit's
    taken: Notice  # the key of each cell that the flood takes
    voids: Signal  # the answer, once the flood has settled

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        super().__init__(
            {
                "job": In(job()),
                "cells": In(shapes.cells),
                "points": In(POINTS_BITS),
                "full_count": In(shapes.full_count),
                "taken": In(notice(key=shapes.key)),
                "voids": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        weighted = register(len(self.cells) + LATE_FACTOR.bit_length(), "weighted")
        m.d.sync += weighted.eq(times(self.cells, LATE_FACTOR))
        dividend = select(list(self.full_count), [weighted.shift_left(n) for n in range(len(self.full_count))])
        left, due_key = register(len(dividend), "left"), register(self._shapes.key, "due_key")
        is_last = Signal()
        m.d.sync += is_last.eq((left <= self.points) | (due_key == SOURCE_KEY + PERSISTENCE_STEPS))

        is_late, late = Signal(), register(self._shapes.cells, "late")
        m.d.sync += [is_late.eq(self.taken.valid & (self.taken.key > due_key)), late.eq(late + is_late)]
        m.d.sync += self.voids.eq(late.shift_left(VOID_SHIFT) > self.cells)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [left.eq(dividend), due_key.eq(SOURCE_KEY + 1), late.eq(0)]
                m.next = "Subtract"
            with after(m, "Subtract", FLAG_LATENCY):
                m.next = "Done"
                with m.If(~is_last):
                    m.d.sync += [left.eq(left - self.points), due_key.eq(due_key + 1)]
                    m.next = "Subtract"
            finish(m, self.job)
        return m
