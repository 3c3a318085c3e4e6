"""One distance lane: the points of one bank that still wait, and what is nearest to each."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..block import Block, Notice, assign, notice, register
from ..deep_ram import look_up
from ..labellers.rules.points import address_rows
from ..pipeline import FAR_READ_LATENCY, Pipeline, latency_of
from ..ram import RAM, MemoryPort
from .distances import inserted, measure
from .shapes import Shapes


class Lane(Block):
    """A sweep measures from the *source*, a point that all lanes share, to each waiting point, at a row per clock.

    The waiting points' slots are a list, which a sweep writes back without the source's own. Each slot has a *record*:

    | | its record holds | the lane's `key` is |
    |---|---|---|
    | for spacings | its lowest distances to the sources so far | its distance from this source |
    | if `lifted` | its least distance to them, with their lifts; its lift and cluster | its gap, above its cluster |

    A sweep must not start until `REST` clocks after the last one was `active`, so that it sees what that one wrote.
    """

    REST = RAM.READ_LATENCY + RAM.WRITE_LATENCY

    lifted: Signal  # the sweeps are for the chain, and not for spacings; hold it from the first `add`
    add: Notice  # a point that is to wait: its `slot`, `cluster` and `lift`
    start: Signal  # a pulse, which makes the lane `active` from the next clock, unless no point waits
    active: Signal  # in this clock, it asks for a `row` of a waiting point
    row: Signal  # counts from 0 after `start`, round and round
    last_row: Signal  # that is a point's last
    holds_source: Signal  # the source is in this bank; hold it through the sweep
    source_slot: Signal  # and there
    source: data.View  # its `words` and `bias` for that row, `lead` clocks later
    bank: MemoryPort  # reads this lane's points
    key: Signal  # of each waiting point but the source, `latency` clocks after its last row; otherwise all ones
    source_lowest: data.View  # the source's record, in the clock that its key would have; otherwise all ones

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, slot = shapes, range(shapes.slots)
        link = data.StructLayout({"least": shapes.distance, "lift": shapes.lift, "cluster": shapes.index})
        self._record = data.UnionLayout({"lowest": shapes.lowest, "link": link})
        super().__init__(
            {
                "lifted": In(1),
                "add": In(notice(slot=slot, cluster=shapes.index, lift=shapes.lift)),
                "start": In(1),
                "active": Out(1),
                "row": In(shapes.row_number),
                "last_row": In(1),
                "holds_source": In(1),
                "source_slot": In(slot),
                "source": In(shapes.biased),
                "bank": Out(shapes.bank_reads),
                "key": Out(shapes.key.size),
                "source_lowest": Out(shapes.lowest),
            }
        )
        self.lead = latency_of(self._read_points)
        self.latency = latency_of(self._build)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._build(m)
        return m

    def _build(self, m: Module) -> Pipeline:
        p = self._read_points(m)
        measure(m, p, self._shapes, [self.bank.data.words, self.source.words], [self.bank.data.norm, self.source.bias])
        self._keep_records(m, p)
        return p

    def _read_points(self, m: Module) -> Pipeline:
        """A pipeline of the waiting points' rows, as far as the stage at which the bank gives them."""
        slots = self._shapes.slots
        waiting, count = RAM(m, "waiting", range(slots), slots), Signal(range(slots + 1), name="count")
        index, left = register(range(slots), "index"), register(count.shape(), "left")
        with m.If(self.start):
            m.d.sync += [index.eq(0), left.eq(count), self.active.eq(count != 0), count.eq(0)]
        with m.Elif(self.active & self.last_row):
            m.d.sync += [index.eq(index + 1), left.eq(left - 1), self.active.eq(left != 1)]

        p = Pipeline(m, "point", self.active, row=self.row, last_row=self.last_row)
        p.fetch(slot=(waiting.port(), index))
        p.let(is_source=self.holds_source & (p.slot == self.source_slot))
        kept = p.branch("kept")
        kept.step()
        with m.If(self.add.valid | (kept.valid & kept.last_row & ~kept.is_source)):
            waiting.write(count, Mux(self.add.valid, self.add.slot, kept.slot))
            m.d.sync += count.eq(count + 1)
        address_rows(p, self._shapes.capacity.point_rows, p.row, address=p.slot)
        look_up(p, m, self.bank, FAR_READ_LATENCY, p.address)
        return p

    def _keep_records(self, m: Module, p: Pipeline) -> None:
        """Continue `p` to the outputs. A sweep meets each record once, so nothing need be forwarded."""
        shapes, add = self._shapes, self.add
        records, new = RAM(m, "records", self._record, shapes.slots), Signal(self._record, name="new")
        p.fetch(record=(records.port(), p.slot))
        plain = p.distance[: shapes.capacity.distance_bits]
        p.step(plain=plain, below=[plain < old for old in p.record.lowest], nearer=p.distance < p.record.link.least)

        least = Mux(p.nearer, p.distance, p.record.link.least)
        m.d.comb += new.eq(Mux(add.valid, -1, p.record))
        with m.If(self.lifted & add.valid):
            m.d.comb += assign(new.link, lift=add.lift, cluster=add.cluster)
        with m.Elif(self.lifted):
            m.d.comb += new.link.least.eq(least)
        with m.Elif(~add.valid):
            m.d.comb += new.lowest.eq(Cat(inserted(list(p.record.lowest), p.plain, p.below)))
        with m.If(add.valid | p.valid):
            records.write(Mux(add.valid, add.slot, p.slot), new)

        p.step(least=least)
        gap = (p.least + p.record.link.lift)[: shapes.distance]
        key = Mux(self.lifted, Cat(p.record.link.cluster, gap), p.plain)
        m.d.sync += self.key.eq(Mux(p.valid & ~p.is_source, key, -1))
        m.d.sync += self.source_lowest.eq(Mux(p.valid & p.is_source, p.record.lowest, -1))
        p.step()
