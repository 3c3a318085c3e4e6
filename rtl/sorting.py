"""A counting sort, as four passes of a scan through one pipeline."""

from typing import Any

from amaranth import Module, Mux, Signal

from .block import call, register
from .pipeline import Pipeline
from .ram import RAM


class CountingSort:
    """Clears a counter for each key, counts the items, sums the counters, and places the items.

    `per_item` says whether the scan is over items or over keys. `total` sums the counters so far.
    """

    def __init__(self, m: Module, count: Any) -> None:
        self._m = m
        self.per_item, self.summing, self.placing = (Signal(name=name) for name in ("per_item", "summing", "placing"))
        self.total = register(count, "total")

    def count(self, p: Pipeline, key: Any, keys: int) -> Any:
        """Add stages to `p` that give a key's counter: its size while `summing`, its next place while `placing`."""
        counters = RAM(self._m, "counters", self.total.shape(), keys)
        old = counters.update(p, key, lambda old: Mux(self.per_item, old + 1, self.total))
        with self._m.If(p.valid & self.summing):
            self._m.d.sync += self.total.eq(self.total + old)
        return old

    def rewind(self) -> None:
        self._m.d.sync += [self.total.eq(0), self.per_item.eq(0), self.placing.eq(0)]

    def states(self, scan: Any, keys: Any, items: Any) -> None:
        """The states from "Clear" to "Place", which leads to "Done"."""
        m = self._m
        with call(m, "Clear", scan.job, count=keys):
            m.d.sync += self.per_item.eq(1)
            m.next = "Count"
        with call(m, "Count", scan.job, count=items):
            m.d.sync += [self.per_item.eq(0), self.summing.eq(1)]
            m.next = "Sum"
        with call(m, "Sum", scan.job, count=keys):
            m.d.sync += [self.per_item.eq(1), self.summing.eq(0), self.placing.eq(1)]
            m.next = "Place"
        with call(m, "Place", scan.job, count=items):
            m.next = "Done"
