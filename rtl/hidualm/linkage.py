"""The distance between two clusters of points, at one pair of points per clock."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.capacity import next_power_of_two
from ...reference.hidualm.capacity import MAX_NEIGHBORS
from ...reference.hidualm.merge import ADJACENT_SHIFT
from ..arithmetic import add_up, divide, lesser
from ..block import Block, Notice, assign, net, notice, register
from ..pipeline import Pipeline
from ..ram import RAM, MemoryPort
from .distances import biased, inserted, measure
from .shapes import Shapes
from .spacings import lift_of
from .store import read_stored

# `neighbors` is K, with 0 for the mean over all pairs. `blend` takes that mean, unless the K²-nn
# distance is far less. `lifted` adds both points' lifts to each pair's distance.
METRIC = data.StructLayout({"neighbors": range(MAX_NEIGHBORS + 1), "blend": 1, "lifted": 1})


def _inserted(lowest: data.View, value: Value, fresh: Value) -> Value:
    """A sorted list of the lowest values so far, after it has seen one more. `fresh` empties it first.

    The list's `filled` has a bit for each rank that holds a value, from the lowest up.
    """
    filled = Mux(fresh, 0, lowest.filled)
    values = list(lowest.values)
    gives_way = [~filled[rank] | (value < old) for rank, old in enumerate(values)]
    return Cat(*inserted(values, value, gives_way), _one_more(filled))


def _one_more(filled: Value) -> Value:
    return Cat(Const(1), filled[:-1])


class _Shuttle:
    """Goes to and fro over a span of the order. `first` and `last` mark the ends of a trip."""

    def __init__(self, m: Module, shapes: Shapes, name: str) -> None:
        self._m, self.place = m, register(shapes.index, f"{name}_place")
        self._size, self._left = (register(shapes.count, f"{name}_{part}") for part in ("size", "left"))
        self.first, self.last, self._alone, self._backward = (
            Signal(name=f"{name}_{flag}") for flag in ("first", "last", "alone", "backward")
        )

    def start(self, span: data.View) -> None:
        self._m.d.sync += [self.place.eq(span.start), self._size.eq(span.size), self._left.eq(span.size)]
        self._m.d.sync += [self.first.eq(1), self.last.eq(span.size == 1), self._alone.eq(span.size == 1)]
        self._m.d.sync += self._backward.eq(0)

    def step(self) -> None:
        """Move on by a place; or, at the end of a trip, turn round and stay."""
        m = self._m
        m.d.sync += self.first.eq(self.last)
        with m.If(self.last):
            m.d.sync += [self._backward.eq(~self._backward), self._left.eq(self._size), self.last.eq(self._alone)]
        with m.Else():
            m.d.sync += self.place.eq(self.place + Mux(self._backward, -1, 1))
            m.d.sync += [self._left.eq(self._left - 1), self.last.eq(self._left == 2)]


class Linkage(Block):
    """Measures from one cluster, the *source*, to one *entry* after another, with no clock lost between them.

    Think of the distances as a matrix, with a row for each *outer* point and a column for each *inner* one.
    Both directions of K²-nn come from one pass over it: the lowest of the current row are kept in
    registers, and the lowest of every column in a memory. The inner cluster must not be the larger,
    so that memory needs only half as many words as there are points.

    The pass goes along the rows to and fro, like a plough, and the next begins at the source's point where it ends. So
    each pair shares a point with the one before, and one read port is enough: a second would cost a copy of the store.
    The model is `reference.hidualm.linkage`.
    """

    source: data.View  # its span; hold it while any request is under way
    metric: data.View  # how to measure; likewise
    restart: Signal  # a pulse before the first request, whenever those two change
    i: stream.Interface  # an entry's span, whether the source is the inner cluster, and a tag
    o: Notice  # their distance and the tag, in order
    last_row: Signal  # the number of a point's last row
    order: MemoryPort  # reads the order
    stored: MemoryPort  # reads the points' rows
    codes: MemoryPort  # reads the codes of their spacings

    def __init__(self, shapes: Shapes, tag: ShapeLike) -> None:
        self._shapes = shapes
        self.request = data.StructLayout({"span": shapes.span, "source_inner": 1, "tag": tag})
        super().__init__(
            {
                "source": In(shapes.span),
                "metric": In(METRIC),
                "restart": In(1),
                "i": In(stream.Signature(self.request)),
                "o": Out(notice(distance=shapes.distance, tag=tag)),
                "last_row": In(shapes.row_number),
                "order": Out(shapes.index_reads),
                "stored": Out(shapes.normed_reads),
                "codes": Out(shapes.code_reads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        p = self._plough(m)
        self._measure(m, p)
        self._reduce(m, p)
        divide(p, self._shapes.distance, near=(p.near, p.near_count), mean=(p.total, p.pairs))
        # With `blend`, the result is the lesser of the mean and of the K²-nn distance times 2^ADJACENT_SHIFT.
        metric, adjacent = self.metric, p.near.shift_left(ADJACENT_SHIFT)
        p.step(adjacent=adjacent, use_mean=(metric.neighbors == 0) | (metric.blend & (p.mean < adjacent)))
        p.step(distance=Mux(p.use_mean, p.mean, Mux(metric.blend, p.adjacent, p.near)))
        m.d.comb += assign(self.o, valid=p.valid, distance=p.distance, tag=p.tag)
        return m

    def _plough(self, m: Module) -> Pipeline:
        """For each pair, each row of the point that is new in it. A source is first *primed* with its first point."""
        shapes, request = self._shapes, self.i.payload
        source, entry = _Shuttle(m, shapes, "source"), _Shuttle(m, shapes, "entry")
        tag, row = register(request.tag.shape(), "tag"), Signal(shapes.row_number)
        active, primed, priming, reads_source, source_inner = (
            Signal(name=name) for name in ("active", "primed", "priming", "reads_source", "source_inner")
        )
        last_row = Const(1) if shapes.capacity.point_rows == 1 else row == self.last_row
        m.d.sync += row.eq(Mux(active & ~last_row, row + 1, 0))

        # The inner shuttle steps after every pair, and the outer one when the inner one turns.
        pair_done, source_steps = net(m, "pair_done", active & ~priming & last_row), source_inner | entry.last
        with m.If(pair_done):
            m.d.sync += reads_source.eq(source_steps & ~source.last)
            with m.If(source_steps):
                source.step()
            with m.If(~source_inner | source.last):
                entry.step()

        m.d.comb += self.i.ready.eq(primed & (~active | (last_row & (priming | (source.last & entry.last)))))
        with m.If(self.i.ready):
            m.d.sync += [active.eq(self.i.valid), priming.eq(0)]
            with m.If(self.i.valid):
                entry.start(request.span)
                m.d.sync += [reads_source.eq(0), source_inner.eq(request.source_inner), tag.eq(request.tag)]
        with m.If(self.i.valid & ~primed):
            source.start(self.source)
            m.d.sync += [active.eq(1), primed.eq(1), priming.eq(1), reads_source.eq(1)]
        with m.If(self.restart):
            m.d.sync += primed.eq(0)

        p = Pipeline(m, "pair", active, tag=tag, row=row, last_row=last_row, priming=priming, of_source=reads_source)
        p.step(
            place=Mux(reads_source, source.place, entry.place),
            inner_place=Mux(source_inner, source.place, entry.place),
            first_inner=Mux(source_inner, source.first, entry.first),
            last_inner=Mux(source_inner, source.last, entry.last),
            first_outer=Mux(source_inner, entry.first, source.first),
            last_outer=Mux(source_inner, entry.last, source.last),
        )
        return p

    def _measure(self, m: Module, p: Pipeline) -> None:
        """Continue `p` to `distance`: from the new point to the other cluster's latest, with their lifts."""
        shapes = self._shapes
        p.fetch_far(point=(self.order, p.place), code=(self.codes, p.place))
        p.step(code=Mux(self.metric.lifted & (p.row == 0), p.code, 0))  # a lift counts once for each pair
        p.let(lift=lift_of(p.code, shapes.lift))
        stored = read_stored(m, p, shapes, self.stored, p.row)
        new = biased(m, shapes, stored, p.lift)
        if shapes.capacity.point_rows == 1:
            both = [register(shapes.biased, name) for name in ("entry_point", "source_point")]
            for of_source, latest in enumerate(both):
                with m.If(p.valid & (p.of_source == of_source)):
                    m.d.sync += latest.eq(new)
            p.step()
        else:
            latest = RAM(m, "latest", shapes.biased, 2 << len(p.row))
            latest.write_directly(Cat(p.of_source, p.row), new, p.valid)
            p.let(new=new)
            p.fetch(other=(latest.port(), Cat(~p.of_source, p.row)))
            both = [p.new, p.other]
            p.drop("new", "other")
        p.keep(~p.priming)
        measure(m, p, shapes, [point.words for point in both], [point.bias for point in both])

    def _reduce(self, m: Module, p: Pipeline) -> None:
        """Continue `p`, once per pair of clusters, to the sums `near` and `total` and their counts."""
        shapes, ranks = self._shapes, range(MAX_NEIGHBORS)
        lowest = data.StructLayout({"values": data.ArrayLayout(shapes.distance, len(ranks)), "filled": len(ranks)})
        depth = next_power_of_two(shapes.capacity.points // 2)  # so the low bits of a place tell the columns apart
        columns, column = RAM(m, "columns", lowest, depth), p.inner_place[: depth.bit_length() - 1]
        # A column's empty ranks hold the highest value, so that on this slow path a comparison alone steers the word.
        empty = lowest.const({"values": [2**shapes.distance - 1 for _ in ranks], "filled": 0})
        columns.update(
            p,
            column,
            change=lambda old: Cat(*inserted(list(old.values), p.distance), _one_more(old.filled)),
            recall=lambda word: Mux(p.first_outer, empty, word),
        )
        row = register(lowest, "row_lowest")
        pairs = register(range(shapes.capacity.max_pairs + 1), "pairs")
        total = register(shapes.distance + len(pairs), "total")
        with m.If(p.valid):
            fresh = p.first_outer & p.first_inner
            m.d.sync += row.eq(_inserted(row, p.distance, p.first_inner))
            m.d.sync += [total.eq(Mux(fresh, 0, total) + p.distance), pairs.eq(Mux(fresh, 0, pairs) + 1)]
        p.step()
        p.step(total=total, pairs=pairs, row_list=row)  # a clock for the lists to reach the comparisons below

        # Each finished list is a sorted row of Eq. 15. Keeping the lowest of each rank sorts the columns.
        corners = []
        for side, finished, complete, fresh in (
            ("outer", p.row_list, p.last_inner, p.first_outer),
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
        p.step(inner_ranks=p.row_list.filled & within_k, outer_ranks=p.updated.filled & within_k)

        def terms(corner: list[data.View], across: Value, down: Value) -> list[Value]:
            return [Mux(across[i] & down[j], corner[i].values[j], 0) for i in ranks for j in ranks]

        p.let(near_count=[sum(p.inner_ranks), sum(p.outer_ranks)])
        add_up(
            p, out=terms(corners[0], p.inner_ranks, p.outer_ranks), back=terms(corners[1], p.outer_ranks, p.inner_ranks)
        )
        # The corner's size, by shifts and adds: so small a product is not worth a DSP block.
        width, height = p.near_count[0], p.near_count[1][: MAX_NEIGHBORS.bit_length()]
        count: Any = sum(Mux(bit, width.shift_left(place), 0) for place, bit in enumerate(height))
        p.step(near=lesser(p.out, p.back), near_count=count[: (len(ranks) ** 2).bit_length()])
        p.only("near", "near_count", "total", "pairs", "tag")
