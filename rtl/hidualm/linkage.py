"""The distance between two clusters of points, at one pair of points per clock."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.hidualm.capacity import MAX_NEIGHBORS
from ...reference.hidualm.merge import ADJACENT_SHIFT, FEW_POINTS
from ..arithmetic import add_up, divide
from ..block import Block, Notice, assign, notice, register
from ..labellers.rules.points import address_rows
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort
from .shapes import Shapes
from .spacings import lift_of

# `neighbors` is K, with 0 for the mean over all pairs. `blend` takes that mean, unless the K²-nn
# distance is far less. `lifted` adds both points' lifts to each pair's distance, and makes K 1
# for two clusters of fewer than `FEW_POINTS`.
METRIC = data.StructLayout({"neighbors": range(MAX_NEIGHBORS + 1), "blend": 1, "lifted": 1})


def _inserted(lowest: data.View, value: Value, fresh: Value) -> Value:
    """A sorted list of the lowest values so far, after it has seen one more. `fresh` empties it first.

    The list's `filled` has a bit for each rank that holds a value, from the lowest up.
    """
    filled = Mux(fresh, 0, lowest.filled)
    values = list(lowest.values)
    gives_way = [~filled[rank] | (value < old) for rank, old in enumerate(values)]
    new = [Mux(gives_way[0], value, values[0])]
    for rank in range(1, len(values)):
        new.append(Mux(gives_way[rank - 1], values[rank - 1], Mux(gives_way[rank], value, values[rank])))
    return Cat(*new, Const(1), filled[:-1])


class Linkage(Block):
    """Measures pair after pair of clusters with no clock lost between them.

    Think of the distances as a matrix, with a row for each outer point and a column for each inner one.
    Both directions of K²-nn come from one pass over it: the lowest of the current row are kept in
    registers, and the lowest of every column in a memory. The inner cluster must not be the larger,
    so that memory needs only half as many words as there are points.
    The model is `reference.hidualm.linkage`.
    """

    i: stream.Interface  # the spans of two clusters, and a tag
    o: Notice  # their distance and the tag, in order
    metric: data.View  # how to measure; hold it while any request is under way
    last_row: Signal  # the number of a point's last row
    order: list[MemoryPort]  # reads the order, for the outer point and for the inner one
    stored: list[MemoryPort]  # reads their rows
    codes: list[MemoryPort]  # reads the codes of their spacings

    def __init__(self, shapes: Shapes, tag: ShapeLike) -> None:
        self._shapes = shapes
        self.request = data.StructLayout({"outer": shapes.span, "inner": shapes.span, "tag": tag})
        super().__init__(
            {
                "i": In(stream.Signature(self.request)),
                "o": Out(notice(distance=shapes.distance, tag=tag)),
                "metric": In(METRIC),
                "last_row": In(shapes.row_number),
                "order": Out(shapes.index_reads).array(2),
                "stored": Out(shapes.stored_reads).array(2),
                "codes": Out(shapes.code_reads).array(2),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._pairs(m)
        self._measure(m, p)
        self._reduce(m, p)
        divide(p, self._shapes.distance, near=(p.near, p.near_count), mean=(p.total, p.pairs))
        # With `blend`, the result is the lesser of the mean and of the K²-nn distance times 2^ADJACENT_SHIFT.
        metric, adjacent = self.metric, p.near.shift_left(ADJACENT_SHIFT)
        p.step(adjacent=adjacent, use_mean=(metric.neighbors == 0) | (metric.blend & (p.mean < adjacent)))
        p.step(distance=Mux(p.use_mean, p.mean, Mux(metric.blend, p.adjacent, p.near)))
        m.d.comb += assign(self.o, valid=p.valid, distance=p.distance, tag=p.tag)
        return m

    def _pairs(self, m: Module) -> Pipeline:
        """For each outer point, for each inner point, each row."""
        shapes, request = self._shapes, self.i.payload
        # `outer` and `inner` are what is left of each span. Their flags are worked out a clock ahead.
        outer, inner, whole_inner = (register(shapes.span, name) for name in ("outer", "inner", "whole_inner"))
        column, tag = register(range(shapes.capacity.points // 2), "column"), register(request.tag.shape(), "tag")
        row, active, alone, few = Signal(shapes.row_number), Signal(), Signal(), Signal()
        first_outer, first_inner, last_outer, last_inner = (
            Signal(name=name) for name in ("first_outer", "first_inner", "last_outer", "last_inner")
        )
        last_row = Const(1) if shapes.capacity.point_rows == 1 else row == self.last_row

        def move_on(span: data.View, first: Signal, last: Signal) -> None:
            m.d.sync += [*assign(span, start=span.start + 1, size=span.size - 1), first.eq(0), last.eq(span.size == 2)]

        def start_inner(span: data.View, single: Value) -> None:
            m.d.sync += [inner.eq(span), column.eq(0), first_inner.eq(1), last_inner.eq(single)]

        m.d.sync += row.eq(Mux(active & ~last_row, row + 1, 0))
        m.d.comb += self.i.ready.eq(~active | (last_row & last_inner & last_outer))
        with m.If(self.i.ready):
            m.d.sync += active.eq(self.i.valid)
            with m.If(self.i.valid):
                m.d.sync += [outer.eq(request.outer), first_outer.eq(1), last_outer.eq(request.outer.size == 1)]
                m.d.sync += [whole_inner.eq(request.inner), alone.eq(request.inner.size == 1), tag.eq(request.tag)]
                m.d.sync += few.eq(request.outer.size < FEW_POINTS)
                start_inner(request.inner, request.inner.size == 1)
        with m.Elif(last_row & last_inner):
            move_on(outer, first_outer, last_outer)
            start_inner(whole_inner, alone)
        with m.Elif(last_row):
            move_on(inner, first_inner, last_inner)
            m.d.sync += column.eq(column + 1)

        p = Pipeline(m, "pair", active, outer=outer.start, inner=inner.start, column=column, tag=tag)
        p.let(first_outer=first_outer, first_inner=first_inner, last_outer=last_outer, last_inner=last_inner)
        p.let(row=row, last_row=last_row, one_neighbor=few & self.metric.lifted)
        return p

    def _measure(self, m: Module, p: Pipeline) -> None:
        """Continue `p` to `distance`, the squared distance between the two points, and their lifts."""
        shapes = self._shapes
        codes = {"outer_code": (self.codes[0], p.outer), "inner_code": (self.codes[1], p.inner)}
        p.fetch(outer=(self.order[0], p.outer), inner=(self.order[1], p.inner), **codes)
        lifted = self.metric.lifted & (p.row == 0)  # once for each pair
        p.let(codes=[Mux(lifted, code, 0) for code in (p.outer_code, p.inner_code)])
        address_rows(p, shapes.capacity.point_rows, p.row, outer=p.outer, inner=p.inner)
        p.fetch(outer=(self.stored[0], p.outer), inner=(self.stored[1], p.inner))
        lifts = [lift_of(code, shapes.capacity.distance_bits - 1) for code in p.codes]
        p.step(apart=[a - b for a, b in zip(p.outer, p.inner, strict=True)], lifts=lifts)
        p.step(squares=[(apart * apart)[: 2 * shapes.capacity.input_bits] for apart in p.apart], lift=sum(p.lifts))
        add_up(p, distance=[*p.squares, p.lift])
        if shapes.capacity.point_rows > 1:  # add up the point's rows
            distance = register(shapes.distance, "distance")
            with m.If(p.valid):
                m.d.sync += distance.eq(Mux(p.row == 0, 0, distance) + p.distance)
            p.keep(p.last_row)
            p.step()
            p.let(distance=distance)
        p.let(distance=p.distance[: shapes.distance])

    def _reduce(self, m: Module, p: Pipeline) -> None:
        """Continue `p`, once per pair of clusters, to the sums `near` and `total` and their counts."""
        shapes, ranks = self._shapes, range(MAX_NEIGHBORS)
        lowest = data.StructLayout({"values": data.ArrayLayout(shapes.distance, len(ranks)), "filled": len(ranks)})
        columns = RAM(m, "columns", lowest, shapes.capacity.points // 2)
        columns.update(p, p.column, lambda old: _inserted(old, p.distance, p.first_outer))
        row = register(lowest, "row_lowest")
        pairs = register(range(shapes.capacity.max_pairs + 1), "pairs")
        total = register(shapes.distance + len(pairs), "total")
        with m.If(p.valid):
            fresh = p.first_outer & p.first_inner
            m.d.sync += row.eq(_inserted(row, p.distance, p.first_inner))
            m.d.sync += [total.eq(Mux(fresh, 0, total) + p.distance), pairs.eq(Mux(fresh, 0, pairs) + 1)]
        p.step()
        p.let(total=total, pairs=pairs)

        # Each finished list is a sorted row of Eq. 15. Keeping the lowest of each rank sorts the columns.
        corners = []
        for side, finished, complete, fresh in (
            ("outer", row, p.last_inner, p.first_outer),
            ("inner", p.updated, p.last_outer, p.first_inner),
        ):
            corners.append([register(lowest, f"{side}_rank{rank}") for rank in ranks])
            with m.If(p.valid & complete):
                m.d.sync += [
                    kept.eq(_inserted(kept, finished.values[rank], fresh)) for rank, kept in enumerate(corners[-1])
                ]
        p.keep(p.last_outer & p.last_inner)
        # The K²-nn sum is the top left K × K corner of that sorted matrix, or as much of it as exists.
        within_k = Cat(self.metric.neighbors > rank for rank in ranks)
        within_k &= Mux(p.one_neighbor, 1, 2 ** len(ranks) - 1)
        p.step(inner_ranks=row.filled & within_k, outer_ranks=p.updated.filled & within_k)

        def terms(corner: list[data.View], across: Value, down: Value) -> list[Value]:
            return [Mux(across[i] & down[j], corner[i].values[j], 0) for i in ranks for j in ranks]

        p.let(near_count=[sum(p.inner_ranks), sum(p.outer_ranks)])
        add_up(
            p, out=terms(corners[0], p.inner_ranks, p.outer_ranks), back=terms(corners[1], p.outer_ranks, p.inner_ranks)
        )
        # The corner's size, by shifts and adds: so small a product is not worth a DSP block.
        width, height = p.near_count[0], p.near_count[1][: MAX_NEIGHBORS.bit_length()]
        count: Any = sum(Mux(bit, width.shift_left(place), 0) for place, bit in enumerate(height))
        p.step(near=Mux(p.out < p.back, p.out, p.back), near_count=count[: (len(ranks) ** 2).bit_length()])
        p.only("near", "near_count", "total", "pairs", "tag")
