"""A counting sort, as four passes of a scan through one pipeline."""

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike

from .block import call, register
from .pipeline import Pipeline, Scan
from .ram import RAM


class CountingSort:
    """A stable sort. The user supplies the pipeline from the scan's index to a key, and stores each item at its place.

    | pass | over | each key's counter becomes |
    |---|---|---|
    | Clear | keys | 0 |
    | Count | items | one more |
    | Sum | keys | `total`, the sum of those before it: the key's first place |
    | Place | items | one more, after the item has taken it as its place |

    `per_item` says whether the scan is over items, and `summing` and `placing` tell those passes.
    """

    def __init__(self, m: Module, count: ShapeLike) -> None:
        self._m = m
        self.per_item, self.summing, self.placing = (Signal(name=name) for name in ("per_item", "summing", "placing"))
        self.total = register(count, "total")

    def count(self, p: Pipeline, key: Value, keys: int) -> Value:
        """Add stages to `p` that give a key's counter: its size while `summing`, its next place while `placing`."""
        counters = RAM(self._m, "counters", self.total.shape(), keys)
        old = counters.update(p, key, lambda old: Mux(self.per_item, old + 1, self.total))
        with self._m.If(p.valid & self.summing):
            self._m.d.sync += self.total.eq(self.total + old)
        return old

    def rewind(self) -> None:
        """Call this in the state before "Clear"."""
        self._m.d.sync += [self.total.eq(0), self.per_item.eq(0), self.placing.eq(0)]

    def states(self, scan: Scan, keys: ValueLike, items: ValueLike) -> None:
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
