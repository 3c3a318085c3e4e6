"""The first pass over the points: counting them into their cells."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..block import Block, after, assign, call, finish, job, lowest, notice, register, select
from ..deep_ram import look_up
from ..pipeline import Pipeline
from ..ram import queue
from .shapes import Shapes

BUNDLES_WAITING = 32
_IN_THE_BINNER = 17  # as many as can arrive once `rows.ready` is due to fall


def _places(shapes: Shapes) -> Any:
    return notice(place=range(shapes.group_places))


class Dealer(Block):
    """Picks one group's points out of the bundles, and passes them on at one per clock."""

    def __init__(self, shapes: Shapes, group: int) -> None:
        self._shapes, self._group = shapes, group
        super().__init__({"i": In(shapes.located), "o": Out(_places(shapes)), "crowded": Out(1), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, bits = self._shapes.capacity.point_lanes, self._shapes.group_bits
        layout = data.StructLayout({"places": data.ArrayLayout(len(self.o.place), lanes), "own": lanes})
        p = Pipeline(m, "pick", self.i.valid)
        own = self.i.present & Cat(address[:bits] == self._group for address in self.i.addresses)
        p.step(places=Cat(address[bits:] for address in self.i.addresses), own=own)
        p.keep(p.own.any())
        bundles = stream.Signature(layout).create()
        queue(m, p.valid, Cat(p.places, p.own), BUNDLES_WAITING, bundles)

        places, left = register(layout["places"].shape, "places"), Signal(lanes)
        first = lowest(left)
        m.d.comb += bundles.ready.eq((left & ~first) == 0)
        m.d.sync += [left.eq(left & ~first), self.o.valid.eq(left.any())]
        m.d.sync += self.o.place.eq(select(list(first), list(places)))
        taken = Signal()
        m.d.sync += taken.eq(bundles.ready & bundles.valid)
        with m.If(bundles.ready & bundles.valid):
            m.d.sync += [places.eq(bundles.payload.places), left.eq(bundles.payload.own)]

        waiting = Signal(range(2 * BUNDLES_WAITING))
        m.d.sync += waiting.eq(waiting + p.valid - taken)
        m.d.sync += self.crowded.eq(waiting >= BUNDLES_WAITING - _IN_THE_BINNER)
        m.d.comb += self.busy.eq(p.busy | waiting.any() | left.any() | self.o.valid)
        return m


class Adder(Block):
    """Adds a point per clock to the cells of one group. `overflowed` pulses when a counter saturates.

    The memory takes a dozen clocks to read and write a cell. So each address first waits that
    long, and gathers the later points of its cell; two updates of one cell are then never close.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        ports = {"read": Out(shapes.group_reads), "write": Out(shapes.group_writes)}
        super().__init__({"i": In(_places(shapes)), **ports, "overflowed": Out(1), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shapes = self._shapes
        wait = shapes.group_latency + 4
        newest = Pipeline(m, "newest", self.i.valid)
        newest.step(address=self.i.place)
        gathered, same = Signal(wait), register(wait, "same")
        p = Pipeline(m, "count", newest.valid & ~gathered.any(), address=newest.address)
        points: Any = Const(1, range(wait + 2))
        for place in range(wait):
            # Addresses are compared a clock early, one place up the line.
            m.d.sync += same[place].eq(p.address == self.i.place)
            p.step(points=points)
            m.d.comb += gathered[place].eq(newest.valid & p.valid & same[place])
            points = Mux(gathered[place], p.points + 1, p.points)[: len(p.points)]
        p.step(points=points)

        cell = look_up(p, m, self.read, shapes.group_latency, p.address).cell
        p.step(first=cell.first, count=Mux(cell.source, cell.body.count, 0))
        p.step(count=p.count + p.points)
        overflow = p.count[shapes.capacity.count_bits :].any()
        counted = self.write.data.cell
        m.d.comb += [*assign(self.write, en=p.valid, addr=p.address), *assign(counted, first=p.first, source=1)]
        m.d.comb += counted.body.count.eq(Mux(overflow, -1, p.count))
        m.d.sync += [self.overflowed.eq(p.valid & overflow), self.busy.eq(self.i.valid | newest.busy | p.busy)]
        return m


class Counter(Block):
    """Lays the lattice out, then counts a fit frame into it. It always reads up to TLAST.

    Each group of cells takes a point per clock, so points that are spread over the groups go fastest.
    `full` says whether a counter saturated.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, groups = shapes, range(shapes.capacity.point_lanes)
        self.adders = [Adder(shapes) for _ in groups]
        super().__init__(
            {
                "job": In(job()),
                "lay": Out(job()),
                "rows": In(shapes.rows),
                "open": Out(1),
                "located": In(shapes.located),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        counting, located, dealers = Signal(), self.located, []
        for group, adder in enumerate(self.adders):
            m.submodules[f"adder{group}"] = adder
            if len(self.adders) == 1:
                m.d.comb += assign(adder.i, valid=located.valid & counting, place=located.addresses[0])
                continue
            m.submodules[f"dealer{group}"] = dealer = Dealer(self._shapes, group)
            m.d.comb += assign(dealer.i, valid=located.valid & counting, addresses=located.addresses)
            m.d.comb += [
                dealer.i.present.eq(located.present),
                *assign(adder.i, valid=dealer.o.valid, place=dealer.o.place),
            ]
            dealers.append(dealer)
        busy, closing = Signal(), self.rows.valid & self.rows.ready & self.rows.payload.last
        m.d.sync += busy.eq(Cat(block.busy for block in (*dealers, *self.adders)).any())
        m.d.sync += self.rows.ready.eq(self.open & ~closing & ~Cat(dealer.crowded for dealer in dealers).any())
        m.d.sync += self.full.eq(self.full | Cat(adder.overflowed for adder in self.adders).any())
        with m.If(closing):
            m.d.sync += self.open.eq(0)

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go):
                m.d.sync += self.full.eq(0)
                m.next = "Lay"
            with call(m, "Lay", self.lay):
                m.d.sync += [self.open.eq(1), counting.eq(1)]
                m.next = "Count"
            with m.State("Count"), m.If(located.valid & located.last):
                m.d.sync += counting.eq(0)
                m.next = "Drain"
            with after(m, "Drain", 1), m.If(~busy):
                m.next = "Done"
            finish(m, self.job)
        return m
