"""The labeller of sparse cells: one read of a hash table gives every block that touches a point's cell."""

from typing import Any, Protocol

from amaranth import Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ....reference.labeller_capacity import LabellerCapacity
from ....reference.tables.hashing import INNER_AXES
from ...block import assign
from ...pipeline import Pipeline, latency_of
from ..ports import Labeller
from .axes import ABOVE, OWN, Odometer, axes_layout, locate, look_aside
from .hash_table import Probes, probes
from .layout import SparseLayout
from .window import lowest_label, read_window


class SparseReads(Protocol):
    """The ports of `sparse_reads`."""

    axes_of: Signal  # a table's number
    axes: data.View  # that table's axes, in the same clock
    probes: Probes


def sparse_reads(layout: SparseLayout) -> wiring.Signature:
    """How the labeller reads its table."""
    return wiring.Signature(
        {"axes_of": Out(range(layout.tables)), "axes": In(axes_layout(layout)), "probes": Out(probes(layout))}
    )


def windows_of(features: int) -> int:
    """The reads, and so the clocks, that a point takes."""
    return 3 ** max(0, features - INNER_AXES)


class SparseLabeller(Labeller):
    """Takes a point in `windows_of(features)` clocks, and labels it `latency` later. The model is `SparseCells`."""

    reads: SparseReads  # to a `SparseMemory`, or to a learner's own table

    def __init__(self, capacity: LabellerCapacity, layout: SparseLayout) -> None:
        super().__init__(capacity, reads=Out(sparse_reads(layout)))
        self._layout = layout
        self.latency = self.under_way = latency_of(self._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._build(m)
        m.d.comb += assign(self.labels, valid=p.valid, labels=p.label, outliers=p.noise | p.outside)
        return m

    def _build(self, m: Module) -> Pipeline:
        layout, reads, inner = self._layout, self.reads, self._layout.hashing.inner
        m.d.comb += reads.axes_of.eq(self.table)

        # A point stays on offer while each of its windows sets out.
        outer = list(reads.axes)[inner:]
        odometer = Odometer(
            m, self.rows.valid, [*[Const(OWN)] * inner, *(Mux(axis.used, ABOVE, OWN) for axis in outer)]
        )
        m.d.comb += self.rows.ready.eq(odometer.last if outer else 1)
        p = Pipeline(m, "label", self.rows.valid, digits=odometer.digits, first=odometer.first, last=odometer.last)
        p.ungate()
        p.step(words=self.rows.payload.words, axes=reads.axes, table=self.table)
        words = list(p.words)
        p.drop("words")

        locate(p, layout, words)
        look_aside(p, layout)
        p.drop("cell", "digits")
        read_window(m, p, layout, reads.probes)
        lowest_label(m, p, self.capacity.label_bits, several_windows=bool(outer))
        return p
