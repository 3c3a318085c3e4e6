"""The heat stencil: a row of cells per clock, for a lattice whose shape is set at run time."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...reference.sampler import HASH_BITS, HASH_ROUNDS, hash_round
from ...reference.sca.capacity import SCACapacity
from ...reference.sca.heat import HASH_CELLS
from ...reference.sca.settings import hot_above
from ..arithmetic import multiply
from ..block import Block, Job, Notice, after, assign, call, finish, job, net, register, select
from ..deep_ram import look_up
from ..pipeline import Pipeline, Scan
from ..ram import RAM, MemoryPort
from .shapes import FLAG_LATENCY, STEP_BITS, Shapes, count_in, step_in, warming_cell


def _line_depth(capacity: SCACapacity, section: int) -> int:
    """The rows of a section's line buffers: for its widest stride, and one row more. See `Heat._order_axes`."""
    return 1 << ((capacity.stride >> section) // capacity.lanes + 1 + RAM.WRITE_LATENCY).bit_length()


def longest_lag(capacity: SCACapacity) -> int:
    """The most rows by which the stencil's writes are behind its reads."""
    return capacity.features * (capacity.stride // capacity.lanes + 1)


class Heat(Block):
    """Runs steps until every cell is hot, `max_steps` have run, or nothing can change.

    A step streams the rows once through a section for each axis, which adds that axis's two neighbours to a `total`.
    A section holds each cell back in a *line buffer* until its upper neighbour has come, so the row that is written
    *lags* behind the one that is read. That lets a step work in place: no cell is written before its last read.

    A step takes a clock per row, one more per row of the strides, and about 50.
    The model is `reference.sca.heat.temperatures`.
    """

    job: Job  # all the steps of one fit
    geometry: data.View  # the lattice's cells and strides
    axes: Signal  # in use
    stochastic: Signal  # only a random half of the cells *fire*, or take their new temperature, in each step
    truncate: Signal  # a mean drops its fraction, and is not rounded
    seed: Signal  # of the stochastic schedule
    max_steps: Signal  # the most steps to run
    persisting: Signal  # the sources are the persistence stop's, and not the paper's
    full_count: Signal  # the points that make a cell a source
    read_row: MemoryPort  # to the cell store
    write_row: Notice  # the cells that fire, with their new temperatures
    steps: Signal  # that changed a temperature
    stalled: Signal  # a cell is cold, and no step would change anything

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity = shapes, shapes.capacity
        super().__init__(
            {
                "job": In(job()),
                "geometry": In(shapes.geometry),
                "axes": In(range(capacity.features + 1)),
                "stochastic": In(1),
                "truncate": In(1),
                "seed": In(32),
                "max_steps": In(STEP_BITS),
                "persisting": In(1),
                "full_count": In(shapes.full_count),
                "read_row": Out(shapes.row_reads),
                "write_row": Out(shapes.row_writes),
                "steps": Out(STEP_BITS),
                "stalled": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity = self._shapes.capacity
        lane_bits = capacity.lanes.bit_length() - 1
        axes, strides = self._order_axes(m)
        m.submodules.scan = scan = Scan(capacity.rows + longest_lag(capacity) + 1)
        rows, lag, length = (register(scan.job.count.shape(), name) for name in ("rows", "lag", "length"))
        step = register(STEP_BITS, "step")  # the one that runs, from 1
        m.d.sync += [rows.eq((self.geometry.cells + (capacity.lanes - 1)) >> lane_bits), length.eq(rows + lag)]
        m.d.sync += [lag.eq(sum((stride >> lane_bits) + 1 for stride in strides)), step.eq(self.steps + 1)]

        # `index` is the row to read, and `row` the one to write, which is negative until the line buffers have filled.
        p = scan.pipeline(m, "heat")
        p.step(row=(p.index - lag)[: len(lag) + 1], inside=p.index < rows)
        self._fire(p, step)
        self._read(m, p)
        for section, (axis, stride) in enumerate(zip(axes, strides, strict=True)):
            self._add_axis(m, p, section, axis, stride)
        p.keep(~p.row[-1])
        self.average(m, p)
        self._gain(p)
        self._write(m, p, step)

        changed, unfinished = Signal(), Signal()  # in this step: a mean differed from its cell; a cell stayed cold
        with m.If(p.valid):
            m.d.sync += [changed.eq(changed | p.changing), unfinished.eq(unfinished | p.staying_cold)]
        spent = Signal()
        m.d.sync += [scan.draining.eq(p.busy | scan.valid), spent.eq(self.steps == self.max_steps)]

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += [self.steps.eq(0), self.stalled.eq(0)]
                m.next = "Start"
            with after(m, "Start", FLAG_LATENCY):
                m.d.sync += [changed.eq(0), unfinished.eq(0)]
                m.next = "Step"
                with m.If(spent):
                    m.next = "Done"
            with call(m, "Step", scan.job, count=length):
                m.d.sync += [self.steps.eq(self.steps + changed), self.stalled.eq(unfinished & ~changed)]
                m.next = "Done"
                with m.If(changed & unfinished):
                    m.next = "Start"
            finish(m, self.job)
        return m

    def _order_axes(self, m: Module) -> tuple[list[Any], list[Any]]:
        """The axis that each section serves, and its stride. The last axis always has the stride 1, and comes last.

        Axes with wider strides come first, in their own order. Each has two cells or more, and so each stride is at
        most half the one before: every section needs half the line buffers of the last.
        """
        last = self._shapes.capacity.features - 1
        axes: list[Any] = list(range(last))
        strides = list(self.geometry.strides)[:last]
        if last > 1:
            wide, given = register(last, "wide"), Array(strides)
            m.d.sync += wide.eq(Cat(stride != 1 for stride in strides))
            orders = [sorted(axes, key=lambda axis: ~pattern >> axis & 1) for pattern in range(2**last)]
            for section in range(last):
                axes[section] = register(range(last), f"axis{section}")
                strides[section] = register(self._shapes.address, f"stride{section}")
                m.d.sync += axes[section].eq(Array(order[section] for order in orders)[wide])
                m.d.sync += strides[section].eq(given[axes[section]])
        return [*axes, last], [*strides, 1]

    def _read(self, m: Module, p: Pipeline) -> None:
        """Continue `p` to each lane's `heat`, `first` and `state`, which is its stamp and then its `source` bit."""
        capacity = self._shapes.capacity
        stored = look_up(p, m, self.read_row, self._shapes.row_latency, p.index)
        cells = [stored[lane] for lane in range(capacity.lanes)]
        p.step(
            heat=[Mux(cell.source, 2**capacity.temperature_bits - 1, cell.body.warming.heat) for cell in cells],
            # What lies past the lattice is first on every axis, and so is no cell's upper neighbour.
            first=[Mux(p.inside, cell.first, 2**capacity.features - 1) for cell in cells],
            state=[Cat(cell.body.warming.stamp, cell.source) for cell in cells],
        )

    def _gain(self, p: Pipeline) -> None:
        """Add count / full count of half the highest temperature to each `mean`. That touches only its top bits."""
        most = len(self.full_count) - 1  # log₂ of the largest full count
        counts = [count_in(state[:-1]) for state in p.state]
        # With a full count of 1, no warming cell has points; and then a long step may lie in their place.
        scaled = [[count.shift_left(most - place)[:most] for place in range(1, most + 1)] for count in counts]
        gains = [select(list(self.full_count[1:]), choices) for choices in scaled]
        p.step(top=[mean[-most - 1 :] + gain for mean, gain in zip(p.mean, gains, strict=True)])
        sums = [Cat(mean[: -most - 1], top[:-1]) for mean, top in zip(p.mean, p.top, strict=True)]
        p.step(mean=[total | top[-1].replicate(len(total)) for total, top in zip(sums, p.top, strict=True)])

    def _write(self, m: Module, p: Pipeline, step: Signal) -> None:
        """Write the `mean` of each warming cell that fires, and tell whether any is `changing` or `staying_cold`."""
        capacity = self._shapes.capacity
        hottest = 2**capacity.temperature_bits - 1
        p.step(
            warming=Cat(~state[-1] for state in p.state),
            cold=Cat(step_in(state[:-1], self.persisting) == 0 for state in p.state),
            hot=Cat(Mux(self.persisting, mean[-1], mean > hot_above(hottest)) for mean in p.mean),
            differs=Cat(mean != heat for mean, heat in zip(p.mean, p.heat, strict=True)),
        )
        m.d.comb += assign(self.write_row, valid=p.valid, row=p.row, lanes=p.warming & p.fires)
        for lane in range(capacity.lanes):
            stamp = p.state[lane][:-1] | Mux(p.cold[lane] & p.hot[lane], step, 0)
            m.d.comb += self.write_row.cells[lane].eq(warming_cell(p.first[lane], stamp, p.mean[lane]))
        p.step(changing=(p.warming & p.differs).any(), staying_cold=(p.warming & p.cold & ~(p.hot & p.fires)).any())

    def average(self, m: Module, p: Pipeline) -> None:
        """Continue `p` from each lane's `total` to its `mean`, with a reciprocal in place of a divider."""
        capacity, lanes = self._shapes.capacity, range(self._shapes.capacity.lanes)
        shift, factors = capacity.reciprocals
        # The DSP blocks lie far apart, so each pair has its own copy of the factor, passed along a chain.
        copies = [register(range(factors[0] + 1), f"factor{pair}") for pair in range(-(-capacity.lanes // 2))]
        m.d.sync += Cat(copies).eq(Cat(Value.cast(Array([0, *factors])[self.axes]), *copies))
        bias = register(self.axes.shape(), "bias")
        m.d.sync += bias.eq(Mux(self.truncate, 0, self.axes))
        p.step(total=[total + bias for total in p.total])
        p.step_beside_block(total=[total[: capacity.highest_total.bit_length()] for total in p.total])
        multiply(p, **{f"mean{lane}": (p.total[lane], copies[lane // 2]) for lane in lanes})
        p.step(mean=[getattr(p, f"mean{lane}")[shift:][: capacity.temperature_bits] for lane in lanes])

    def _fire(self, p: Pipeline, step: Signal) -> None:
        """Continue `p` to `fires`, a bit for each lane of `row`. One hash serves `HASH_CELLS` cells: several rows."""
        lanes = self._shapes.capacity.lanes
        part_bits = (HASH_CELLS // lanes).bit_length() - 1
        p.let(
            left=Cat(p.row[:-1][part_bits:], Const(0, HASH_BITS))[:HASH_BITS],
            right=Cat(step, Const(0, HASH_BITS))[:HASH_BITS],
        )
        for number in range(HASH_ROUNDS):
            left, right = hash_round(p.left, p.right, self.seed, number)
            p.step(left=left[:HASH_BITS], right=right[:HASH_BITS])
        bits = Cat(p.left, p.right)
        part = bits.word_select(p.row[:-1][:part_bits], lanes) if part_bits else bits
        p.step(fires=Mux(self.stochastic, part, 2**lanes - 1))

    def _add_axis(self, m: Module, p: Pipeline, section: int, axis: Value | int, stride: Value | int) -> None:
        """Add one axis's two neighbours to `total`. The stride is some `whole` rows and a `part` of one.

        The centre is delayed by `whole` + 1 rows. Its upper neighbours, `above`, are then in the two newest rows, and
        its lower ones, `below`, in two rows twice as old. Beyond a border, a cell is its own neighbour.
        """
        capacity = self._shapes.capacity
        lane_bits = capacity.lanes.bit_length() - 1
        whole, part = stride >> lane_bits, stride & (capacity.lanes - 1)
        carried = ["heat", "first", "state", *(["total"] if section else [])]
        # An upper neighbour brings its `first` bit along: if that is set, it lies beyond the border.
        p.let(above=[Cat(heat, first.bit_select(axis, 1)) for heat, first in zip(p.heat, p.first, strict=True)])
        self._delay(m, p, section, whole + 1, carried)
        p.let(below=p.heat)
        self._delay(m, p, section, whole, ["below"], direct=True)
        self._slide(m, p, part)

        in_use = register(1, f"section{section}_in_use")
        m.d.sync += in_use.eq(self.axes > axis)
        p.step(
            above=[Mux(in_use, Mux(a[-1], heat, a[:-1]), 0) for a, heat in zip(p.above, p.heat, strict=True)],
            below=[
                Mux(in_use, Mux(first.bit_select(axis, 1), heat, below), 0)
                for below, first, heat in zip(p.below, p.first, p.heat, strict=True)
            ],
        )
        totals, bits = p.total if section else p.heat, capacity.highest_total.bit_length()
        p.step(total=[(total + a + b)[:bits] for total, a, b in zip(totals, p.above, p.below, strict=True)])

    def _delay(
        self, m: Module, p: Pipeline, section: int, rows: Value | int, fields: list[str], direct: bool = False
    ) -> None:
        """Replace these `fields` of every lane by those of so many `rows` ago.

        `direct` says that they come straight from registers. They are then stored a clock sooner, so `rows` can be 0.
        """
        capacity, name = self._shapes.capacity, f"section{section}_{fields[0]}"
        bits: Value = Cat(getattr(p, field) for field in fields)
        if isinstance(rows, int):  # the last axis: a row or two, in registers
            for row in range(rows):
                bits = _previous(m, p, f"{name}{row}", bits)
        else:
            line = _line_buffer(m, p, name, bits, rows, _line_depth(capacity, section), direct)
            p.step()  # so that a row written just now can be read
            p.fetch(delayed=line)
            bits = p.delayed
        for field in fields:
            width = len(getattr(p, field)[0])
            p.let(**{field: [bits.word_select(lane, width) for lane in range(capacity.lanes)]})
            bits = bits[width * capacity.lanes :]

    def _slide(self, m: Module, p: Pipeline, part: Value | int) -> None:
        """Line `above` and `below` up with the lanes, out of this row and the last: `part` cells up and down."""
        lanes = self._shapes.capacity.lanes
        before = {
            side: [_previous(m, p, f"{side}_before", value) for value in getattr(p, side)]
            for side in ("above", "below")
        }
        p.let(above=[*before["above"], *p.above], below=[*before["below"], *p.below][1:])
        if isinstance(part, int):
            p.let(above=p.above[part:], below=p.below[lanes - 1 - part :])
        else:  # a barrel shifter, with a register after every other level
            for place in reversed(range(lanes.bit_length() - 1)):
                by, kept = 2**place, range(lanes + 2**place - 1)
                p.let(
                    above=[net(m, "above", Mux(part[place], p.above[n + by], p.above[n])) for n in kept],
                    below=[net(m, "below", Mux(part[place], p.below[n], p.below[n + by])) for n in kept],
                )
                if place % 2 == 0:
                    p.step()
        p.let(above=p.above[:lanes], below=p.below[:lanes])


def _line_buffer(
    m: Module, p: Pipeline, name: str, value: Value, rows: Value, depth: int, direct: bool
) -> tuple[MemoryPort, Signal]:
    """Keep each row's `value` in a ring. Returns a port, and a stage later the address of the one `rows` before."""
    ring = RAM(m, name, len(value), depth)
    head, tail = Signal(range(depth), name=f"{name}_head"), register(range(depth), f"{name}_tail")
    delay = register(range(depth), f"{name}_delay")
    m.d.sync += delay.eq(rows)
    (ring.write_directly if direct else ring.write)(head, value, when=p.valid)
    with m.If(p.valid):
        m.d.sync += [head.eq(head + 1), tail.eq(head - delay)]
    return ring.port(), tail


def _previous(m: Module, p: Pipeline, name: str, value: Value) -> Signal:
    """What `value` was for the row before, at the newest stage of `p`."""
    held = register(len(value), name)
    with m.If(p.valid):
        m.d.sync += held.eq(value)
    return held
