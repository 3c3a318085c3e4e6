"""Tallies labelled items by cluster, and sends a record of each. The model is `reference.records`."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ..reference.capacity import next_power_of_two
from ..reference.records import MAX_COUNT_BITS, TRIPLE
from .arithmetic import divide, multiply, times
from .axi import WORD_BITS, AxiStream, axi_stream
from .block import Block, Job, Notice, assign, element, job, net, notice, register
from .cost import dsps_for
from .deep_ram import choose
from .pipeline import Pipeline, Skid
from .ram import RAM, queue
from .tallies import combined, is_in_first_half, take_narrower_view, tally_layout, tally_of_one, within_period

_QUEUE_CLOCKS = 12  # more than from a triple's entry into the queue until its room there is known to be free
_UNCOUNTED = 2  # triples that can be asked for before `room` shows it
_OVERHEAD = 80  # more than the clocks from `close` to the header's first word, whatever the sizes


@dataclass(frozen=True, kw_only=True)
class TallySizes:
    """What a learner's items are like.

    An item has a *coordinate* for each feature. Coordinate c stands for the words from c · 2^shift to
    (c + 1) · 2^shift − 1, which must fit 16 bits. So with no shift it is a word, and with one it is a cell's number.
    """

    clusters: int
    features: int
    lanes: int  # coordinates per clock; an item of more comes in several rows
    coordinate_bits: int
    count_bits: int  # the weights of one cluster must add up to less than 2^count_bits
    weight_bits: int = 1
    spans: bool = False  # whether an item covers a run of coordinates, not just one
    max_shift: int = 0
    wraps: bool = False  # whether an axis can have a period

    def __post_init__(self) -> None:
        if self.count_bits > MAX_COUNT_BITS or self.coordinate_bits > WORD_BITS:
            raise ValueError(f"a record holds counts of {MAX_COUNT_BITS} bits and coordinates of {WORD_BITS}")
        if self.rows > 1 and (self.wraps or self.max_shift):
            raise ValueError("periods and shifts need a lane for each feature")

    @property
    def rows(self) -> int:
        return -(-self.features // self.lanes)

    @property
    def depth(self) -> int:
        """Of the memory, where a cluster's rows follow one another. Clearing it takes a clock for each."""
        return max(2, self.clusters * self.rows)

    @property
    def word_bits(self) -> int:
        return min(WORD_BITS, self.coordinate_bits + self.max_shift)

    @property
    def tally(self) -> data.StructLayout:
        """A word of the memory: one row of one cluster."""
        return tally_layout(self.lanes, self.coordinate_bits, self.count_bits, self.spans, self.wraps)

    @property
    def luts(self) -> int:
        """An estimate for an ECP5, without the memory. Most of it forwards and combines tallies."""
        divider = 3 * (self.word_bits + self.wraps) * self.count_bits
        return 450 + 8 * self.tally.size + divider + 400 * self.wraps + 250 * bool(self.max_shift)

    @property
    def dsps(self) -> int:
        weighing = self.lanes * dsps_for(self.coordinate_bits + self.spans, self.weight_bits)
        return weighing + self.wraps * dsps_for(self.count_bits, self.coordinate_bits + 1)

    @property
    def most_clocks(self) -> int:
        """A bound on what records add to a fit, up to their last word, beside the learner's pass over its items."""
        return self.depth + self.sending_clocks(self.clusters, self.features)

    def sending_clocks(self, clusters: int, features: int) -> int:
        """A bound on the clocks from `close` to a packet's last word, if TREADY stays high."""
        return _OVERHEAD + TRIPLE * (1 + clusters * (1 + features))


class _Part(IntEnum):
    """Which triple of the packet a read of the memory is for."""

    NONE = 0
    HEADER = 1
    COUNT = 2
    AXIS = 3


_TRIPLE = data.StructLayout({"words": data.ArrayLayout(WORD_BITS, TRIPLE), "last": 1})


class Statistics(Block):
    """For each `begin`: clears its tallies, is `open` to items until `close`, and then sends one packet.

    A `begin` that comes while the last packet is still leaving waits for it. The packet leaves at a word per clock.
    """

    begin: Signal  # a pulse
    open: Signal  # items count only while this is high
    items: Notice  # at any labels: `label`, `row`, `weight`, the coordinates `lows`, and with spans `highs`
    features: Signal  # how many are in use
    periods: data.View  # each axis's, in coordinates; 0 for none. Steady from the clock before the first item
    shifts: data.View  # each axis's
    close: Job  # no more items: send the header with `status`, and the records of the labels below `clusters`
    sending: Signal  # from `close` until the last word has left; meanwhile all the inputs are free to change
    packet: AxiStream  # as `reference.records` lays it out

    def __init__(self, sizes: TallySizes) -> None:
        self.sizes = sizes
        coordinates = data.ArrayLayout(sizes.coordinate_bits, sizes.lanes)
        ends = dict.fromkeys(("lows", "highs") if sizes.spans else ("lows",), coordinates)
        super().__init__(
            {
                "begin": In(1),
                "open": Out(1),
                "items": In(
                    notice(label=range(sizes.clusters), row=range(sizes.rows), weight=sizes.weight_bits, **ends)
                ),
                "features": In(range(sizes.features + 1)),
                "periods": In(data.ArrayLayout(sizes.coordinate_bits + 1, sizes.lanes)),
                "shifts": In(data.ArrayLayout(range(sizes.max_shift + 1), sizes.lanes)),
                "close": In(job(status=WORD_BITS, clusters=range(sizes.clusters + 1))),
                "sending": Out(1),
                "packet": Out(axi_stream(1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, sizes = Module(), self.sizes
        inputs = {"features": self.features, "periods": self.periods, "shifts": self.shifts}
        inputs |= {"status": self.close.status, "clusters": self.close.clusters}
        held = register(data.StructLayout({name: port.shape() for name, port in inputs.items()}), "held")
        with m.If(~self.sending):
            m.d.sync += assign(held, **inputs)

        items, room = self._take_items(m, held), Signal(name="room")
        sweep = self._sweep(m, held, items.busy, room)

        # Items, clearing and reading share one pipeline, and so one read port. To read is to add an empty tally.
        p = Pipeline(m, "tally", items.valid | sweep.valid)
        p.step(
            place=Mux(items.valid, items.address, sweep.address),
            addend=sizes.tally(Mux(items.valid, items.tally, 0)),
            **{name: sweep[name] for name in ("clears", "part", "lane", "last")},
        )
        tallies = RAM(m, "tallies", sizes.tally, sizes.depth)
        tallies.update(p, p.place, lambda old: Mux(p.clears, 0, combined(m, old, p.addend)))

        p.keep(p.part != _Part.NONE)
        p.only("old", "part", "lane", "last")
        self._measure(p, held)
        self._send(m, p, self._triple(m, p, held), sweep.part != _Part.NONE, room)
        return m

    def _take_items(self, m: Module, held: Any) -> Pipeline:
        """A pipeline that ends with each item's `address`, and the `tally` of that item alone."""
        sizes, items, lanes = self.sizes, self.items, range(self.sizes.lanes)
        p = Pipeline(m, "item", items.valid & self.open)
        highs = items.highs if sizes.spans else items.lows
        p.step(label=items.label, row=items.row, weight=items.weight, lows=items.lows, highs=highs)
        p.keep(p.weight != 0)
        p.step(
            address=(times(p.label, sizes.rows) + p.row)[: (sizes.depth - 1).bit_length()],
            middles=[p.lows[n] + p.highs[n] if sizes.spans else p.lows[n] for n in lanes],  # with spans, doubled
            in_first_half=[is_in_first_half(p.lows[n], held.periods[n]) for n in lanes],
        )
        if sizes.weight_bits > 1:
            multiply(p, **{f"sum{n}": (p.middles[n], p.weight) for n in lanes})
        else:
            p.let(**{f"sum{n}": p.middles[n] for n in lanes})
        axes = {"sums": [getattr(p, f"sum{n}") for n in lanes], "lows": p.lows, "highs": p.highs}
        p.let(tally=tally_of_one(m, sizes.tally, p.weight, **axes, in_first_half=p.in_first_half))
        return p

    def _sweep(self, m: Module, held: Any, draining: Value, room: Value) -> Any:
        """The course of a packet. Returns the block's own accesses to the memory: to clear it, or for a triple."""
        sizes, addresses = self.sizes, range(self.sizes.depth)
        fields = {"valid": 1, "address": addresses, "clears": 1, "part": _Part, "lane": range(sizes.lanes), "last": 1}
        access = Signal(data.StructLayout(fields), name="access")
        address, first_row = register(addresses, "address"), register(addresses, "first_row")
        lane = register(range(sizes.lanes), "lane")
        # These two count the one in hand.
        clusters_left = register(held.clusters.shape(), "clusters_left")
        features_left = register(held.features.shape(), "features_left")

        def read(part: _Part, last: Value | int = 0) -> None:
            m.d.sync += assign(access, valid=1, part=part, last=last)

        due = Signal(name="due")
        m.d.sync += assign(access, valid=0, address=address, clears=0, part=_Part.NONE, lane=lane)
        with m.FSM():
            with m.State("Idle"), m.If(due):
                m.d.sync += [due.eq(0), address.eq(0)]
                m.next = "Clear"
            with m.State("Clear"):
                m.d.sync += [*assign(access, valid=1, clears=1), address.eq(address + 1)]
                with m.If(address == sizes.depth - 1):
                    m.d.sync += self.open.eq(1)
                    m.next = "Open"
            with m.State("Open"), m.If(self.close.go):
                m.d.sync += [self.open.eq(0), self.sending.eq(1), address.eq(0), first_row.eq(0)]
                m.next = "Close"
            with m.State("Close"):
                m.d.comb += self.close.done.eq(1)
                m.d.sync += clusters_left.eq(held.clusters)
                m.next = "Header"
            with m.State("Header"), m.If(~draining):
                read(_Part.HEADER, last=clusters_left == 0)
                m.next = "Count"
                with m.If(clusters_left == 0):
                    m.next = "Flush"
            with m.State("Count"), m.If(room):
                read(_Part.COUNT)
                m.d.sync += [lane.eq(0), features_left.eq(held.features), first_row.eq(first_row + sizes.rows)]
                m.next = "Axes"
            with m.State("Axes"), m.If(room):
                read(_Part.AXIS, last=(features_left == 1) & (clusters_left == 1))
                m.d.sync += [lane.eq(lane + 1), features_left.eq(features_left - 1)]
                with m.If(features_left == 1):
                    m.d.sync += [address.eq(first_row), clusters_left.eq(clusters_left - 1)]
                    m.next = "Count"
                    with m.If(clusters_left == 1):
                        m.next = "Flush"
                with m.Elif(lane == sizes.lanes - 1):
                    m.d.sync += [lane.eq(0), address.eq(address + 1)]
            with m.State("Flush"), m.If(self.packet.tvalid & self.packet.tready & self.packet.tlast):
                m.d.sync += self.sending.eq(0)
                m.next = "Idle"
        with m.If(self.begin):
            m.d.sync += due.eq(1)
        return access

    def _measure(self, p: Pipeline, held: Any) -> None:
        """Add stages that turn the tally `old` into its `count`, and one lane's `centre`, `low` and `high` in words."""
        sizes, carried = self.sizes, ("part", "lane", "last", "count", "low", "high")

        def lane_settings() -> dict[str, Value]:
            period = element(held.periods, p.lane) if sizes.wraps else Const(0)
            return {"period": period, "shift": held.shifts[p.lane] if sizes.max_shift else Const(0)}

        p.let(count=p.old.count)
        choose(p, list(p.old.axes), p.lane)
        axis = p.old.axes[0].shape()(p.chosen)
        p.only("part", "lane", "last", "count")
        p.step(axis=axis, sum=axis.sum, low=~axis.not_low, high=axis.high, **lane_settings())
        if sizes.wraps:
            take_narrower_view(p, sizes.spans)

        # A coordinate's middle is half a coordinate above its start, less half a word. Rounding adds that half word
        # back, so the centre is ⌊(mean + ½) · 2^shift⌋.
        p.step(halves=(p.sum if sizes.spans else p.sum.shift_left(1)) + p.count)
        bits = sizes.word_bits + sizes.wraps
        p.step(dividend=(p.halves << p.shift)[1:][: bits + sizes.count_bits])
        dividend = p.dividend
        p.only(*carried)
        divide(p, bits, centre=(dividend, p.count))

        p.only(*carried, "centre")
        p.step(**lane_settings(), filled=p.count != 0)
        p.step(
            low=(p.low << p.shift)[:WORD_BITS],
            high=~(~Cat(p.high, Const(0, WORD_BITS))[:WORD_BITS] << p.shift)[:WORD_BITS],  # ones enter from below
            period=(p.period << p.shift)[:bits],
        )
        if sizes.wraps:
            p.step(centre=within_period(p.centre, p.period)[: sizes.word_bits])

    def _triple(self, m: Module, p: Pipeline, held: Any) -> Any:
        """The three words of the packet for what is at the end of `p`."""
        triple, label = Signal(_TRIPLE, name="triple"), register(range(self.sizes.clusters), "label")

        def spell(*words: Value) -> None:
            m.d.comb += [place.eq(word) for place, word in zip(triple.words, words, strict=True)]

        m.d.comb += triple.last.eq(p.last)
        with m.If(p.part == _Part.HEADER):
            spell(held.status, held.features, held.clusters)
        with m.Elif(p.part == _Part.COUNT):
            spell(label, p.count[:WORD_BITS], p.count.shift_right(WORD_BITS))
        with m.Elif(p.filled):
            spell(p.centre, p.low, p.high)
        with m.If(~self.sending):
            m.d.sync += label.eq(0)
        with m.Elif(p.valid & (p.part == _Part.COUNT)):
            m.d.sync += label.eq(label + 1)
        return triple

    def _send(self, m: Module, p: Pipeline, triple: Any, asked: Value, room: Signal) -> None:
        """`p` cannot stall, so its triples wait in a queue, and one is `asked` for only if it will find `room`."""
        depth = next_power_of_two(-(-(p.latency + _QUEUE_CLOCKS) // TRIPLE) + _UNCOUNTED)
        triples = stream.Signature(_TRIPLE).create(path=("triples",))
        queue(m, p.valid, triple, depth, triples)
        under_way = Signal(range(depth + 1), name="under_way")
        m.d.sync += under_way.eq(under_way + asked - (triples.valid & triples.ready))
        m.d.sync += room.eq(under_way < depth - _UNCOUNTED)

        m.submodules.words = words = Skid({"word": WORD_BITS, "last": 1}, steady=True)
        place = Signal(range(TRIPLE), name="place")
        third = net(m, "third", place == TRIPLE - 1)
        m.d.comb += [words.i.valid.eq(triples.valid), triples.ready.eq(words.i.ready & third)]
        m.d.comb += assign(words.i.payload, word=triples.payload.words[place], last=triples.payload.last & third)
        with m.If(words.i.valid & words.i.ready):
            m.d.sync += place.eq(Mux(third, 0, place + 1))
        beat = words.o.payload
        m.d.comb += assign(self.packet, tvalid=words.o.valid, tdata=beat.word, tkeep=-1, tlast=beat.last)
        m.d.comb += words.o.ready.eq(self.packet.tready)
