# amaranth: UnusedElaboratable=no
# With cached Verilog, a core is made only for its ports.
"""One entry for each kind of core, and what follows from it. No other shared file of the hardware names one."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from ..reference import ALMCapacity, Fit, HiDUALMCapacity, InputError, SCACapacity, SparseCapacity, Status, Tracker
from ..reference.capacity import ARCHITECTURES, Capacity
from ..reference.errors import whole_number
from ..reference.labeller_capacity import LabellerCapacity
from ..reference.learner import Learner
from ..reference.tables import Table
from .alm import cost as alm_cost
from .alm import job as alm_job
from .alm import registers as alm_registers
from .alm.core import ALMCore
from .core import Core
from .cost import Bounds, Estimate, Memory
from .driver import BusDriver, CoreError, Link, Plan
from .hidualm import cost as hidualm_cost
from .hidualm import job as hidualm_job
from .hidualm import registers as hidualm_registers
from .hidualm.core import HiDUALMCore
from .hidualm.layouts import map_capacity, prototype_capacity, tally_sizes
from .ip import blocks, example
from .kmeans.cost import RefiningCost
from .kmeans.registers import LANES_ADDRESS
from .labellers import cost as labeller_cost
from .labellers import registers as labeller_registers
from .labellers.core import LabellerCore
from .labellers.images import KIND_CODES
from .netlist import to_verilog
from .record_registers import record_values
from .registers import WORD_MASK, Register, by_name
from .sca import cost as sca_cost
from .sca import job as sca_job
from .sca import registers as sca_registers
from .sca.core import SCACore
from .sca.shapes import Shapes as SCAShapes
from .sparse import cost as sparse_cost
from .sparse import job as sparse_job
from .sparse import registers as sparse_registers
from .sparse.core import SparseCore
from .sparse.shapes import Shapes as SparseShapes
from .stream import registers as stream_registers
from .stream.core import StreamCore
from .stream.cost import StreamCost
from .stream.shapes import Shapes as StreamShapes

Resource = Literal["memory", "logic", "dsps"]
# Whatever decides a core. A fit also gives it its table at power-up, and a tracker its settings.
Design = Learner | Fit | Tracker | Capacity


class Cost(Protocol):
    """A module that prices a core from its capacity."""

    def memories(self, capacity: Any) -> Sequence[Memory]: ...

    def estimate(self, capacity: Any) -> Estimate: ...


class LearnerCost(Cost, Protocol):
    def bounds(self, settings: Any, capacity: Any) -> Bounds: ...

    def cycles(self, model: Any, data: Any, capacity: Any) -> int: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class CoreKind:
    """What any core has."""

    algorithm: str  # a model's `learner`, "labeller" or "stream"
    capacity_type: Any
    component: Callable[[Any], Core]  # from a capacity
    register_table: Callable[[Any], list[Register]]
    coded_sizes: Mapping[str, tuple[str, Mapping[int, str]]]  # each size that is a word: its register, and its codes
    statuses: tuple[Status, ...]  # those that it can show
    cost: Cost
    to_lower: Mapping[str, Mapping[Resource, str]]  # by architecture: the sizes that cost the most of a resource

    def advice(self, capacity: Capacity, resource: Resource) -> str:
        """What to do about a core that needs too much of `resource`."""
        serial = ', or set architecture = "serial"' if "serial" in self.to_lower and not capacity.serial else ""
        front_end = ", or drop front_end," if capacity.front_end and resource != "memory" else ""
        return f"lower {self.to_lower[capacity.architecture][resource]}{front_end} under [core]{serial}"


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnerKind(CoreKind):
    """What a core with a learner has besides."""

    cost: LearnerCost
    phases: tuple[str, ...]  # as the register `phase` numbers them, from 1
    plan_job: Callable[..., Plan]  # from a fitted model and a capacity; `frame_points` may replace the model's
    table: Callable[[Any], LabellerCapacity]  # the one that a core of this capacity learns in a stream
    blocks: Mapping[str, blocks.BlockKind]  # those that can be generated alone
    for_example: Callable[[Any], dict[str, Any]] = lambda model: {}  # parameters without which no job can run
    shrink: Callable[[Any, int, int], dict[str, Any]] = lambda model, cells, steps: {}  # parameters, for `shrunk`


_OF_A_FRAME = (Status.OK, Status.NOT_FITTED, Status.FRAME_TORN)
_OF_A_FIT = (*_OF_A_FRAME, Status.BAD_SETTING, Status.FRAME_SHORT, Status.FRAME_LONG)
# A core without the option reads 0 there.
_OPTIONAL_SIZES = stream_registers.SIZES | {
    "kmeans_lanes": LANES_ADDRESS,
    "categories": sca_registers.CATEGORIES_ADDRESS,
}
_ARCHITECTURE = {"architecture": ("serial", dict(enumerate(ARCHITECTURES)))}
_HIDUALM_COST = RefiningCost(hidualm_cost, tally_sizes, lambda capacity: capacity.points)
_SCA_COST = RefiningCost(sca_cost, lambda capacity: SCAShapes(capacity).tallies, lambda capacity: capacity.cells)

HIDUALM = LearnerKind(
    algorithm="hidualm",
    capacity_type=HiDUALMCapacity,
    component=HiDUALMCore,
    register_table=hidualm_registers.register_table,
    coded_sizes=_ARCHITECTURE,
    statuses=(*_OF_A_FIT, Status.FEWER_CLUSTERS, Status.RULES_FULL, Status.TABLE_FULL),
    cost=_HIDUALM_COST,
    to_lower={
        "pipelined": {
            "memory": "points or distance_lanes",
            "logic": "distance_lanes or input_bits",
            "dsps": "ink_reach, distance_lanes or prototype_lanes",
        },
        "serial": {"memory": "points or features", "logic": "features or ink_reach", "dsps": "features"},
    },
    phases=hidualm_registers.PHASES,
    plan_job=_HIDUALM_COST.planned(hidualm_job.plan_job),
    table=lambda capacity: (map_capacity if capacity.cell_map else prototype_capacity)(capacity),
    blocks={"ids": blocks.IDS, "primes": blocks.PRIMES},
    shrink=example.small_grid,
)

SCA = LearnerKind(
    algorithm="sca",
    capacity_type=SCACapacity,
    component=SCACore,
    register_table=sca_registers.register_table,
    coded_sizes=_ARCHITECTURE,
    statuses=(
        *_OF_A_FIT,
        Status.FEWER_CLUSTERS,
        Status.STALLED,
        Status.COUNTER_FULL,
        Status.BASINS_FULL,
        Status.TABLE_FULL,
    ),
    cost=_SCA_COST,
    to_lower={
        "pipelined": {"memory": "cells or basins", "logic": "lanes", "dsps": "lanes"},
        "serial": {"memory": "cells or basins", "logic": "features or cells", "dsps": "features"},
    },
    phases=sca_registers.PHASES,
    plan_job=_SCA_COST.planned(sca_job.plan_job),
    table=sca_registers.table_capacity,
    blocks={"lattice": blocks.LATTICE},
    for_example=lambda model: {"n_clusters": model.n_clusters or example.BLOBS} if model.stop == "coverage" else {},
    shrink=example.small_lattice,
)

SPARSE = LearnerKind(
    algorithm="sparse",
    capacity_type=SparseCapacity,
    component=SparseCore,
    register_table=sparse_registers.register_table,
    coded_sizes=_ARCHITECTURE,
    statuses=(*_OF_A_FIT, Status.COUNTER_FULL, Status.TABLE_FULL, Status.CELLS_FULL),
    cost=sparse_cost,
    to_lower={"pipelined": {"memory": "cells, ways or clusters", "logic": "ways or place_bits", "dsps": "features"}},
    phases=sparse_registers.PHASES,
    plan_job=sparse_job.plan_job,
    table=lambda capacity: SparseShapes(capacity).table,
    blocks={},
    shrink=example.few_points,
)

ALM = LearnerKind(
    algorithm="alm",
    capacity_type=ALMCapacity,
    component=ALMCore,
    register_table=alm_registers.register_table,
    coded_sizes=_ARCHITECTURE,
    statuses=_OF_A_FIT,
    cost=alm_cost,
    to_lower={"pipelined": {"memory": "points, partitions or resolution", "logic": "features", "dsps": "features"}},
    phases=alm_registers.PHASES,
    plan_job=alm_job.plan_job,
    table=lambda capacity: capacity.table,
    blocks={"plane": blocks.PLANE},
    shrink=example.few_planes,
)

_LANES = "prototype_lanes, feature_lanes or point_lanes"
LABELLER = CoreKind(
    algorithm="labeller",
    capacity_type=LabellerCapacity,
    component=LabellerCore,
    register_table=labeller_registers.register_table,
    coded_sizes={"kind": ("table_kind", {code: kind for kind, code in KIND_CODES.items()})},
    statuses=_OF_A_FRAME,
    cost=labeller_cost,
    to_lower={"pipelined": {"memory": "banks, channels or point_lanes", "logic": _LANES, "dsps": _LANES}},
)

LEARNERS = (HIDUALM, SCA, SPARSE, ALM)
_KINDS = {kind.capacity_type: kind for kind in (*LEARNERS, LABELLER)}


def _in_a_stream(learner: LearnerKind) -> CoreKind:
    shapes = partial(StreamShapes, learner=learner)
    return CoreKind(
        algorithm="stream",
        capacity_type=learner.capacity_type,
        component=lambda capacity: StreamCore(shapes(capacity)),
        register_table=lambda capacity: stream_registers.register_table(shapes(capacity)),
        coded_sizes=learner.coded_sizes,
        statuses=learner.statuses,
        cost=StreamCost(learner),
        to_lower={"pipelined": {name: f"tracks, {sizes}" for name, sizes in learner.to_lower["pipelined"].items()}},
    )


_STREAMS = {kind.capacity_type: _in_a_stream(kind) for kind in LEARNERS}


def kind_of(capacity: Any) -> Any:
    """The `CoreKind` of a capacity, which is a `LearnerKind` unless that is a labeller's or a stream's."""
    return (_STREAMS if capacity.tracks else _KINDS)[type(capacity)]


def stream_shapes(tracker: Tracker) -> StreamShapes:
    return StreamShapes(tracker.core_capacity(), learner_of(tracker.model))


def stream_values(tracker: Tracker) -> stream_registers.Values:
    """The settings, in order, by which the tracker's core follows it. The last is `run`."""
    return stream_registers.stream_values(tracker, stream_shapes(tracker))


def learner_of(model: Learner) -> LearnerKind:
    return next(kind for kind in LEARNERS if kind.capacity_type is model.capacity_type)


def capacity_of(design: Design) -> Any:
    return design if isinstance(design, Capacity) else design.core_capacity()


def core_of(design: Design) -> Core:
    if isinstance(design, Fit):
        return LabellerCore(design)
    if isinstance(design, Tracker):
        return StreamCore(stream_shapes(design), stream_values(design))
    capacity = capacity_of(design)
    return kind_of(capacity).component(capacity)


def design_key(design: Design) -> str:
    """Text that is the same for two designs only if their cores are."""
    capacity = capacity_of(design)
    if isinstance(design, Tracker):
        return f"{capacity!r} {stream_values(design)}"
    if not isinstance(design, Fit):
        return repr(capacity)
    words = labeller_registers.fit_image(design, capacity)
    return f"{capacity!r} {hashlib.sha256(repr(words).encode()).hexdigest()}"


def core_verilog(design: Design, name: str) -> str:
    return to_verilog(core_of(design), name)


def estimate(capacity: Capacity) -> Estimate:
    """The LUTs, block RAMs and DSP blocks that a core takes of an ECP5, with no synthesis.

    >>> estimate(SCACapacity(lanes=8)).dsps < estimate(SCACapacity(lanes=16)).dsps
    True
    """
    return kind_of(capacity).cost.estimate(capacity)


def shrunk(model: Learner, cells: int, steps: int) -> Learner:
    """A fitted model's pinned copy that a slow simulator can run: any lattice has about `cells`, and few `steps`."""
    return model.pinned().set_params(**learner_of(model).shrink(model, cells, steps))


def fit_writes(
    model: Learner, frame_points: int | None = None, *, aligned: bool = False, records: bool = False
) -> list[tuple[int, int]]:
    """The (address, value) writes after which the model's core fits the next frame, of `frame_points` points.

    A fitted model gives the writes that repeat its fit. An unfitted one, such as a preset, needs a capacity, and gives
    the settings of its datasheet; with no `frame_points`, for a frame of any length. With `aligned`, each point starts
    a beat. With `records`, the core sends its records, which the design must then take.
    """
    if frame_points is not None:
        frame_points = whole_number("frame_points", frame_points, 1, WORD_MASK)
    any_length = frame_points is None and not model.is_fitted
    if not model.is_fitted:
        if model.capacity is None:
            raise InputError("the model is not fitted, so fit_writes needs a capacity")
        model = example.stand_in(model)
    capacity, kind = model.core_capacity(), learner_of(model)
    registers = by_name(kind.register_table(capacity))
    values = {**kind.plan_job(model, capacity, WORD_MASK if any_length else frame_points).values}
    values |= {"aligned": int(aligned)} | ({"frame_points": 0} if any_length else {})
    values |= record_values(registers, records) | {"start": 1}
    return [pair for name, value in values.items() for pair in registers[name].split(value)]


def learned_fit(model: Learner, table: Table) -> Fit:
    """The fit that a core has learnt by the model's parameters: its `table`, with the scaling of its input.

    The model need not be fitted if it has an `input_range` or `samples`, and a capacity.
    """
    categories = model.planned_categories()
    if not model.is_fitted:
        if model.capacity is None or (model.input_range is None and not model.samples):
            raise InputError("the model is not fitted, so it needs a capacity and the input_range that scaled the data")
        if model.capacity.target_words and model.get_params()["output_range"] is None:
            raise InputError("the model is not fitted, so it needs the output_range that scaled the targets")
        model = example.stand_in(model)
    columns = getattr(model, "feature_names_in_", None)
    return Fit(
        model.quantiser_,
        None if columns is None else tuple(columns),
        table,
        categories=categories,
        output_range=model.output_range_,
    )


def read_capacity(link: Link) -> Any:
    """The capacity of whichever core is on the other side."""
    for kind in _KINDS.values():
        default = kind.capacity_type()
        registers = kind.register_table(default)  # addresses do not depend on the sizes
        driver = BusDriver(link, registers)
        if driver.read("identity") == by_name(registers)["identity"].reset:
            sizes = {entry.size: driver.read(entry.name) for entry in registers if entry.size}
            sizes |= {name: size for name, address in _OPTIONAL_SIZES.items() if (size := link.read(address))}
            flags = {name: bool(value) for name, value in sizes.items() if isinstance(getattr(default, name), bool)}
            words = {name: codes[driver.read(register)] for name, (register, codes) in kind.coded_sizes.items()}
            return kind.capacity_type(**sizes | flags | words)
    raise CoreError("the device holds no core that this inkcell knows")
