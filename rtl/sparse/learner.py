"""The learner of sparse cells: the course of a fit, and the passes over the list of occupied cells."""

from enum import IntEnum
from functools import reduce
from operator import xor
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.status import Status
from ..block import Block, Fields, Job, Notice, after, assign, call, job, notice, register, select
from ..fading import fade
from ..labellers.sparse.axes import ABOVE, OWN, axes_layout, locate, look_aside, settle_axis
from ..labellers.sparse.hash_table import HashTable, probes, share_probes
from ..labellers.sparse.labeller import SparseReads, sparse_reads
from ..labellers.sparse.window import lowest_label, read_window
from ..pipeline import Pipeline
from ..ram import RAM
from ..registers import Access, signature_of
from ..table_port import TablePort, table_port
from ..unpacker import row_layout
from .cell_list import CellList
from .heat import heat
from .readback import Readback
from .registers import register_table
from .shapes import Shapes
from .union_find import UnionFind
from .updater import Change, Updater


class Pass(IntEnum):
    """What is being done, in the order of a fit."""

    LOAD = 0  # count each point in its cell, and list the cell if it is new. What is left of faded cells comes first
    HEAT = 1  # add up each cell's neighbours. The list then has the counts, so the table is emptied
    PLACE = 2  # put each hot cell in its block
    LINK = 3  # join each hot cell's block to those that touch the cell
    NUMBER = 4  # replace each block's number by its cluster's label
    TALLY = 5  # label each cell as the labeller would, and tally it
    READ = 6  # look up one block, for the host


_CHANGES = {Pass.LOAD: Change.COUNT, Pass.PLACE: Change.PLACE, Pass.NUMBER: Change.RELABEL}
_SWITCH_CLOCKS = 2  # from a change of the pass until all that depends on it has followed


class Learner(Block):
    """One hash table first counts the cells, and then becomes the labeller's. The model is `reference.sparse`."""

    settings: Fields  # the setting registers
    clash: Signal  # they do not go together
    rows: stream.Interface  # of the fit frame
    open: Signal  # that frame may enter
    load: Job  # count the frame's points
    heat: Job  # find the hot cells
    join: Job  # find the clusters
    failure: Signal  # with `join.done`: 0, or the `Status` with which the fit has failed
    outcome: Signal  # the `Status` of a fit that has not
    cells: Signal  # those that are occupied
    hot_cells: Signal
    clusters: Signal
    cluster: Signal  # selects one
    cluster_size: Signal  # its points
    tallied: Notice  # during `join`, each cell of a cluster: its `label`, its `cell` and its `count`
    reads: SparseReads  # from the labeller
    port: TablePort  # reads the table's image

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, capacity, layout = shapes, shapes.capacity, shapes.layout
        row = row_layout(capacity.features, capacity.input_bits, capacity.user_bits)
        super().__init__(
            {
                "settings": In(signature_of(register_table(capacity), Access.SETTING)),
                "clash": Out(1),
                "rows": In(stream.Signature(row)),
                "open": Out(1),
                **dict.fromkeys(("load", "heat", "join"), In(job())),
                **dict.fromkeys(("failure", "outcome"), Out(range(max(Status) + 1))),
                **dict.fromkeys(("cells", "hot_cells"), Out(range(capacity.cells + 1))),
                "clusters": Out(range(capacity.clusters + 1)),
                "cluster": In(range(capacity.clusters)),
                "cluster_size": Out(shapes.size_bits),
                "tallied": Out(notice(label=range(capacity.clusters), cell=layout.cell, count=capacity.count_bits)),
                "reads": In(sparse_reads(layout)),
                "port": In(table_port()),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, shapes = Module(), self._shapes
        m.submodules.table = self._table = table = HashTable(shapes.layout)
        m.submodules.cell_list = self._list = CellList(shapes)
        m.submodules.updater = self._updater = updater = Updater(shapes)
        wiring.connect(m, updater.write, table.write)
        self._axes = self._settle_axes(m)
        self._pass, doing = Signal(range(len(Pass)), name="current_pass"), Signal(len(Pass), name="doing")
        m.d.sync += doing.eq(1 << self._pass)
        self._doing = {each: doing[each] for each in Pass}
        self._set_up_pass(m)

        visits = self._list.visits
        p = Pipeline(m, "aside", visits.valid, entry=visits.entry, index=visits.index, digits=visits.digits)
        p.ungate()
        p.step(cell=p.entry.cell, axes=self._axes, first=visits.first, last=visits.last, table=Const(0, 0))
        look_aside(p, shapes.layout)
        p.drop("cell")
        heat_probes, window_probes = (probes(shapes.layout).create(path=(name,)) for name in ("heat", "window"))
        share_probes(m, table.probes, updater.probes, heat_probes, window_probes, self.reads.probes)

        loading = self._locate_points(m)
        heating = self._branch(p, "heat", self._doing[Pass.HEAT])
        heat(m, heating, shapes.layout, heat_probes, self.settings.min_points)
        windows = self._branch(p, "window", self._doing[Pass.LINK] & p.entry.hot | self._doing[Pass.TALLY])
        windows.drop("digits", "index")
        read_window(m, windows, shapes.layout, window_probes)
        linking = self._link(m, windows)
        tallying = self._tally(m, windows)

        fading = self._fade(m)

        self._request_updates(m, loading, fading)
        self._write_list(m, heating)
        working, busy = [visits.valid, *(each.busy for each in (loading, fading, heating, linking, tallying))], Signal()
        m.d.sync += busy.eq(Cat(working).any())
        m.d.sync += self._list.draining.eq(busy | updater.busy | self._union_find.busy)
        self._run(m)
        return m

    def _branch(self, p: Pipeline, name: str, taken: Value) -> Pipeline:
        """The visits for which `taken` is high, a stage on."""
        branch = p.branch(name)
        branch.keep(taken)
        branch.step()
        return branch

    def _settle_axes(self, m: Module) -> data.View:
        settings, axes = self.settings, register(axes_layout(self._shapes.layout), "axes")
        clashes = [
            settle_axis(m, axis, settings.last_words[n], settings.shifts[n], settings.wraps[n], settings.features > n)
            for n, axis in enumerate(axes)
        ]
        m.d.comb += [self.clash.eq(Cat(clashes).any()), self.reads.axes.eq(axes)]
        return axes

    def _set_up_pass(self, m: Module) -> None:
        doing, inner = self._doing, self._shapes.layout.hashing.inner
        looks_around = doing[Pass.HEAT] | doing[Pass.LINK] | doing[Pass.TALLY]
        for number, (highest, axis) in enumerate(zip(self._list.highest, self._axes, strict=True)):
            digit = doing[Pass.HEAT] if number < inner else Mux(looks_around, ABOVE, OWN)
            m.d.sync += highest.eq(Mux(axis.used, digit, OWN))
        m.d.sync += self._table.holds_cells.eq(doing[Pass.LOAD] | doing[Pass.HEAT])
        m.d.sync += self._updater.change.eq(Change.NONE)
        for each, change in _CHANGES.items():
            with m.If(self._pass == each):
                m.d.sync += self._updater.change.eq(change)

    def _locate_points(self, m: Module) -> Pipeline:
        """A pipeline that ends with the `cell` of each point that has one."""
        p = Pipeline(m, "load", self.rows.valid & self.rows.ready)
        p.ungate()
        p.step(words=self.rows.payload.words, axes=self._axes)
        locate(p, self._shapes.layout, list(p.words))
        p.keep(~p.outside)
        return p

    def _fade(self, m: Module) -> Pipeline:
        """A pipeline that ends with each `cell` of the last fit that outlives its fading, and its `faded` count."""
        visits, fades = self._list.visits, self._shapes.capacity.fades
        p = Pipeline(m, "fade", visits.valid & self._doing[Pass.LOAD] & fades, cell=visits.entry.cell)
        if fades:
            p.ungate()
            fade(p, visits.entry.count, self.settings.memory, reduce(xor, p.cell) + self.settings.turn)
            p.step(is_left=p.faded != 0)
            p.keep(p.is_left)
        return p

    def _link(self, m: Module, windows: Pipeline) -> Pipeline:
        """Give each window's links to the union-find. Two blocks see each other, so only the higher one links."""
        p = self._branch(windows, "link", self._doing[Pass.LINK])
        own_block = register(self._shapes.layout.number_bits, "own_block")
        with m.If(p.valid & p.first):
            m.d.sync += own_block.eq(select(list(p.own), p.numbers))
        p.only("numbers", "touches")
        p.step()
        p.step(own=own_block, linked=p.touches & Cat(number < own_block for number in p.numbers))
        p.step(any_linked=p.linked.any())

        lead = self._list.latency + p.latency + 1
        m.submodules.union_find = self._union_find = union_find = UnionFind(self._shapes, lead)
        m.d.comb += assign(union_find.window, valid=p.valid & p.any_linked, own=p.own, linked=p.linked)
        m.d.comb += [to.eq(number) for to, number in zip(union_find.window.numbers, p.numbers, strict=True)]
        m.d.sync += self._list.advance.eq(union_find.room)

        result, visits = self._updater.result, self._list.visits
        m.d.sync += assign(union_find.plant, valid=result.valid & result.fresh & self._doing[Pass.PLACE])
        m.d.sync += union_find.plant.block.eq(result.number)
        m.d.sync += assign(union_find.visit, valid=visits.valid & visits.entry.leads & self._doing[Pass.NUMBER])
        m.d.sync += assign(union_find.visit, entry=visits.entry, index=visits.index)
        p.step()  # so that `busy` covers the union-find's own
        return p

    def _tally(self, m: Module, windows: Pipeline) -> Pipeline:
        """Label each cell, and add its count to its cluster's size. A size starts from 0 when its cluster is new."""
        shapes, labelled = self._shapes, self._union_find.labelled
        p = self._branch(windows, "tally", self._doing[Pass.TALLY])
        lowest_label(
            m, p, shapes.table.label_bits, several_windows=shapes.capacity.features > shapes.layout.hashing.inner
        )
        m.d.sync += assign(
            self.tallied, valid=p.valid & ~p.noise, label=p.label, cell=p.entry.cell, count=p.entry.count
        )

        starting = labelled.valid & labelled.new
        sizing = Pipeline(m, "size", self.tallied.valid | starting)
        sizing.step(label=Mux(starting, labelled.label, self.tallied.label), count=self.tallied.count, starts=starting)
        sizes = RAM(m, "sizes", shapes.size_bits, shapes.capacity.clusters)
        sizes.update(sizing, sizing.label, lambda size: Mux(sizing.starts, 0, size + sizing.count))
        m.d.comb += self.cluster_size.eq(sizes.watch(self.cluster))
        return p

    def _request_updates(self, m: Module, loading: Pipeline, fading: Pipeline) -> None:
        doing, request, visits, labelled = (
            self._doing,
            self._updater.request,
            self._list.visits,
            self._union_find.labelled,
        )
        listed = visits.valid & (doing[Pass.PLACE] & visits.entry.hot | doing[Pass.READ])
        m.d.sync += assign(
            request,
            valid=loading.valid | fading.valid | listed | labelled.valid,
            index=visits.index,
            label=labelled.label,
        )
        m.d.sync += request.entry.eq(Mux(doing[Pass.NUMBER], labelled.entry, visits.entry))
        with m.If(doing[Pass.LOAD]):
            m.d.sync += assign(request.entry, cell=loading.cell, count=0)
        if self._shapes.capacity.fades:
            with m.If(fading.valid):  # the request itself counts as one of its points
                m.d.sync += assign(request.entry, cell=fading.cell, count=fading.faded - 1)

    def _write_list(self, m: Module, heating: Pipeline) -> None:
        doing, write, result = self._doing, self._list.write, self._updater.result
        m.d.sync += assign(write, en=0, addr=result.index, data=result.entry)
        with m.If(doing[Pass.LOAD]):
            m.d.sync += [*assign(write, en=result.valid & result.fresh, addr=result.number), self.hot_cells.eq(0)]
        with m.If(doing[Pass.HEAT]):
            m.d.sync += assign(write, en=heating.valid, addr=heating.index)
            m.d.sync += assign(write.data, cell=heating.entry.cell, count=heating.count, hot=heating.hot, leads=0)
            m.d.sync += self.hot_cells.eq(self.hot_cells + (heating.valid & heating.hot))
        with m.If(doing[Pass.PLACE]):
            m.d.sync += [write.en.eq(result.valid & result.fresh), write.data.leads.eq(1)]

    def _run(self, m: Module) -> None:
        capacity, updater, union_find = self._shapes.capacity, self._updater, self._union_find
        m.submodules.readback = readback = Readback(self._shapes)
        wiring.connect(m, wiring.flipped(self.port), readback.port)
        m.d.comb += assign(readback, features=self.settings.features, axes=self._axes, blocks=updater.made)
        result = updater.result
        m.d.comb += assign(
            readback.found, valid=result.valid, cell=result.entry.cell, payload=result.payload, way=result.way
        )

        scan = self._list.scan
        m.d.comb += assign(scan, first=Mux(self._doing[Pass.READ], union_find.index, 0))
        m.d.comb += assign(scan, count=Mux(self._doing[Pass.READ], 1, self.cells))
        m.d.comb += self.clusters.eq(union_find.clusters)

        has_counts = Signal(name="has_counts")  # the list holds those of the last fit

        def begin(following: Pass) -> None:
            m.d.sync += self._pass.eq(following)
            m.next = following.name

        def passing(current: Pass) -> Any:
            """The states of one pass over the list. The body is what happens when it is done."""
            with after(m, current.name, _SWITCH_CLOCKS):
                m.next = f"{current.name}_scan"
            return call(m, f"{current.name}_scan", scan)

        def fail(status: Status) -> None:
            m.d.sync += self.failure.eq(status)
            m.next = "Done"

        with m.FSM():
            with m.State("Idle"):
                with m.If(self.load.go):
                    begin(Pass.LOAD)
                with m.If(self.heat.go):
                    begin(Pass.HEAT)
                with m.If(self.join.go):
                    m.next = "Empty"
                with m.If(readback.fetch.go):
                    m.next = "Recall"

            with call(m, Pass.LOAD.name, self._table.clear):
                m.d.comb += [updater.restart.eq(1), union_find.restart.eq(1)]
                m.d.sync += [self.failure.eq(0), has_counts.eq(0)]
                m.next = "Open"
                if capacity.fades:
                    with m.If(has_counts):
                        m.next = "Fade"
            if capacity.fades:
                with call(m, "Fade", scan):
                    m.next = "Open"
            with m.State("Open"):
                m.d.sync += [self.open.eq(1), self.rows.ready.eq(1)]
                m.next = "Take"
            with m.State("Take"), m.If(self.rows.valid & self.rows.payload.last):
                m.d.sync += [self.open.eq(0), self.rows.ready.eq(0)]
                m.next = "Drain"
            with after(m, "Drain", CellList.LAG), m.If(~self._list.draining):
                m.d.sync += [
                    self.cells.eq(updater.made),
                    self.outcome.eq(Mux(updater.saturated, Status.COUNTER_FULL, 0)),
                ]
                m.next = "Done"
                with m.If(updater.overflowed):
                    m.d.sync += [self.cells.eq(0), self.failure.eq(Status.CELLS_FULL)]

            with passing(Pass.HEAT):
                m.d.sync += has_counts.eq(1)
                m.next = "Done"

            with call(m, "Empty", self._table.clear):
                m.d.comb += updater.restart.eq(1)
                begin(Pass.PLACE)
            with passing(Pass.PLACE):
                begin(Pass.LINK)
                with m.If(updater.overflowed):
                    fail(Status.CELLS_FULL)
            with passing(Pass.LINK):
                begin(Pass.NUMBER)
            with passing(Pass.NUMBER):
                begin(Pass.TALLY)
                with m.If(union_find.clusters > capacity.clusters):
                    fail(Status.TABLE_FULL)
            with passing(Pass.TALLY):
                m.next = "Done"

            with call(m, "Recall", union_find.recall, block=readback.fetch.block):
                begin(Pass.READ)
            with passing(Pass.READ):
                m.next = "Done"
            with m.State("Done"):
                m.d.comb += [each.done.eq(each.go) for each in (self.load, self.heat, self.join, readback.fetch)]
                m.next = "Idle"
