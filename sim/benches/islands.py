"""Cases for the block that counts the islands of a lattice with categories."""

from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from ...reference.sca.basins import roots
from ...rtl.block import Block, Job, Notice, assign, job, notice
from ...rtl.deep_ram import DeepRAM
from ...rtl.sca.islands import Islands
from ...rtl.sca.shapes import Shapes
from .bench import Bench, BenchMaker
from .cases import Case, block_bench, notices

_BASINS = 24


class _Rig(Block):
    """`Islands`, with a union-find that holds `parents`."""

    job: Job  # the block's
    zeroed: Notice  # each `basin` whose record it writes, and that `record`
    counted: Notice  # the `islands`, as the job ends

    def __init__(self, shapes: Shapes, parents: list[int]) -> None:
        self._shapes, self._parents = shapes, parents
        super().__init__(
            {
                "job": In(job(basins=shapes.basins)),
                "zeroed": Out(notice(basin=shapes.basin, record=shapes.record)),
                "counted": Out(notice(islands=shapes.basins)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes = Module(), self._shapes
        m.submodules.islands = islands = Islands(shapes)
        m.submodules.parents = parents = DeepRAM(shapes.parent_bits, shapes.capacity.basins, self._parents)
        wiring.connect(m, islands.parents, parents.read)
        wiring.connect(m, wiring.flipped(self.job), islands.job)
        m.d.comb += assign(self.zeroed, valid=islands.write.en, basin=islands.write.addr, record=islands.write.data)
        m.d.comb += assign(self.counted, valid=islands.job.done, islands=islands.count)
        return m


def islands_bench(model: Any, points: NDArray[Any]) -> Bench:
    """A random forest whose last basin is a root: all of it, a part, and none."""
    shapes, random = Shapes(model.core_capacity()), np.random.default_rng(0)
    basins = min(_BASINS, shapes.capacity.basins)
    parents = roots(basins, random.integers(basins - 1, size=(2 * basins // 3, 2)))
    cases = []
    for count in (basins, basins // 2, 0):
        own = np.unique(parents[:count]).tolist()
        zeroed = notices("zeroed_valid", ["zeroed_basin", "zeroed_record"], [[root, 0] for root in own])
        counted = notices("counted_valid", ["counted_islands"], [[len(own)]])
        cases.append(Case(1000, hold={"job_basins": count}, jobs=["job"], expect=[zeroed, counted]))
    return block_bench("islands", _Rig(shapes, parents.tolist()), cases)


def benches_for(model: Any) -> dict[str, BenchMaker]:
    return {} if getattr(model, "categorical", None) is None else {"islands": islands_bench}
