"""Sends a set of records after each frame of a stream. The model is `reference.frame_records`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ..reference.frame_records import HEADER_WORDS, head_words, user_words
from ..reference.records import MAX_COUNT_BITS
from .arithmetic import Divider
from .axi import WORD_BITS, AxiStream, axi_stream
from .block import Block, Notice, after, assign, call, element, net, notice, register
from .cost import dsps_for
from .deep_ram import choose, look_up
from .frame_tallies import PAGES, BundleTallies, other_points
from .pipeline import Pipeline, Scan, Skid, latency_of
from .ram import RAM, MemoryPort, reads
from .tallies import take_narrower_view, tally_layout, within_period

ROSTER_ENTRY = data.StructLayout({"present": 1, "identity": WORD_BITS - 1, "new": 1, "gone": 1})

_FRAME_FACTS = {"bank": 1, "has_fit": 1, "learnt": 1, "frame": 32, "fit": 16, "fit_frame": 32, "unlearnt": 32}
_SKIPPED_BITS = 32

# More than the clocks that the sender spends between its jobs: for a set, for a record, and for a feature.
_SET_OVERHEAD, _RECORD_OVERHEAD, _AXIS_OVERHEAD = 40, 12, 4


@dataclass(frozen=True, kw_only=True)
class ReporterSizes:
    tracks: int  # a power of two, from 2
    features: int
    input_bits: int
    user_bits: int
    wraps: bool = False  # whether an axis can have a period
    point_lanes: int = 1

    @property
    def tally(self) -> data.StructLayout:
        return tally_layout(self.features, self.input_bits, MAX_COUNT_BITS, spans=False, wraps=self.wraps)

    @property
    def centre_bits(self) -> int:
        """Of a mean, before it is brought within its period."""
        return self.input_bits + self.wraps

    @property
    def luts(self) -> int:
        """An estimate for an ECP5, without the memories. Most of it forwards and combines tallies."""
        return 1850 + 6 * self.tally.size * self.point_lanes + 270 * self.wraps

    @property
    def dsps(self) -> int:
        return self.wraps * dsps_for(MAX_COUNT_BITS, self.input_bits + 1)

    @cached_property
    def record_clocks(self) -> int:
        """What each record adds to `set_clocks`."""
        measuring = latency_of(lambda m: _measure(m, self, Signal(), Signal(self.tally), Signal(4), Signal(1)))
        axis, head = measuring + self.centre_bits + _AXIS_OVERHEAD, sum(head_words(user_words(self.user_bits)).values())
        reading = _RECORD_OVERHEAD + BundleTallies.extra_latency(self.point_lanes)
        return reading + max(axis, head) + (self.features - 1) * axis  # the head leaves during the first axis

    def set_clocks(self, records: int) -> int:
        """If frames begin at least this far apart and TREADY stays high, no set of so many records is skipped."""
        return _SET_OVERHEAD + self.tracks + records * self.record_clocks

    @property
    def shortest_frame(self) -> int:
        """`set_clocks` with every track in use."""
        return self.set_clocks(self.tracks)


class Reporter(Block):
    """Tallies each frame's points by track, and sends the frame's set of records. It never holds up a point.

    A frame *claims* one of two pages as it begins, or else its set is skipped. All that its set will need goes with
    the page: the frame's facts at once, a *list* of the roster's tracks soon after, and its tallies as they come.
    So a stalled set needs nothing outside this block, and outlasts a `restart`. Pages take turns in every role.
    """

    # One for each point of each frame: its `words` and `user`, whether it `ends_frame`, and if it is `tracked`, the
    # `slot` of its identity. A bundle has `others` too. The rest are facts of the frame, and count only as it begins.
    points: Notice
    periods: data.View  # each axis's, in words; 0 for none
    roster: MemoryPort  # a `ROSTER_ENTRY` at Cat(slot, bank), `RAM.READ_LATENCY` clocks after its address
    reads_bank: Signal  # a bit for each bank whose roster is still needed: for little over 2 · `tracks` clocks
    send: Signal  # a frame that begins while this is low has no set, and none is counted
    restart: Signal  # a pulse between frames: a new stream
    skipped: Signal  # sets, since then
    idle: Signal  # every set has left
    packet: AxiStream  # a set for each frame, as `reference.frame_records` lays it out

    def __init__(self, sizes: ReporterSizes) -> None:
        self.sizes = sizes
        words = data.ArrayLayout(sizes.input_bits, sizes.features)
        point = {"tracked": 1, "slot": range(sizes.tracks), "words": words, "user": sizes.user_bits, "ends_frame": 1}
        others = other_points(sizes.tracks, sizes.features, sizes.input_bits, sizes.point_lanes)
        super().__init__(
            {
                "points": In(notice(**point, others=others, **_FRAME_FACTS)),
                "periods": In(data.ArrayLayout(sizes.input_bits + 1, sizes.features)),
                "roster": Out(reads(2 * sizes.tracks, ROSTER_ENTRY)),
                "reads_bank": Out(2),
                "send": In(1),
                "restart": In(1),
                "skipped": Out(_SKIPPED_BITS),
                "idle": Out(1),
                "packet": Out(axi_stream(1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, sizes = Module(), self.sizes
        m.submodules.tallies = tallies = BundleTallies(**asdict(sizes))
        m.d.comb += tallies.periods.eq(self.periods)
        pages = _Pages(m, sizes, self.periods.shape())
        with m.If(tallies.closed.valid):
            m.d.sync += pages.closed.bit_select(tallies.closed.page, 1).eq(1)
        self._claim(m, pages, tallies)
        self._list(m, pages)
        speaker = _Speaker(m, self.packet)
        self._send(m, pages, tallies, speaker)
        m.d.comb += self.idle.eq(~(pages.claimed.any() | speaker.busy))
        return m

    def _claim(self, m: Module, pages: _Pages, tallies: BundleTallies) -> None:
        """Give each frame a page if the next is free, and pass its points on."""
        points, page = self.points, Signal(name="filled_page")
        in_frame, has_page = Signal(name="in_frame"), register(1, "has_page")
        begins = net(m, "begins", points.valid & ~in_frame)
        kept = net(m, "kept", Mux(in_frame, has_page, self.send & ~pages.claimed.bit_select(page, 1)))
        m.d.comb += assign(tallies.points, valid=points.valid & kept, page=page, closes=points.ends_frame)
        m.d.comb += assign(
            tallies.points, **{name: getattr(points, name) for name in ("tracked", "slot", "words", "user", "others")}
        )
        with m.If(points.valid):
            m.d.sync += [in_frame.eq(~points.ends_frame), has_page.eq(kept), page.eq(page ^ (kept & points.ends_frame))]
        with m.If(begins & kept):
            m.d.sync += [flags.bit_select(page, 1).eq(1) for flags in (pages.claimed, pages.unlisted)]
        with m.Elif(begins & self.send):
            m.d.sync += self.skipped.eq(self.skipped + 1)

        # A fit is news until a set has told of it. Its number grows by at most one a frame, so one bit shows a change.
        untold, last_fit = Signal(name="untold"), Signal(name="last_fit")
        is_news = untold | (points.fit[0] != last_fit)
        with m.If(begins):
            m.d.sync += [untold.eq(is_news & ~kept), last_fit.eq(points.fit[0])]
        with m.If(self.restart):
            m.d.sync += [self.skipped.eq(0), untold.eq(0), last_fit.eq(0)]

        for facts, claimed in zip(pages.facts, pages.claimed, strict=True):
            with m.If(~claimed):
                m.d.sync += assign(facts, **{name: getattr(points, name) for name in _FRAME_FACTS})
                m.d.sync += assign(facts, skipped=self.skipped, is_news=is_news, periods=self.periods)

    def _list(self, m: Module, pages: _Pages) -> None:
        """Copy from the roster those tracks that a claimed page's set will have."""
        tracks, page = self.sizes.tracks, Signal(name="listed_page")
        m.submodules.scan = scan = Scan(tracks)
        m.d.comb += assign(scan.job, go=pages.unlisted.bit_select(page, 1), count=tracks)
        facts, length = pages.facts[page], Signal(range(tracks + 1), name="list_length")

        p = scan.pipeline(m, "list")
        p.step(bank=facts.bank, has_fit=facts.has_fit, is_news=facts.is_news)
        p.step(entry=look_up(p, m, self.roster, RAM.READ_LATENCY, Cat(p.index, p.bank)))
        m.d.comb += scan.draining.eq(p.busy)
        with m.If(p.valid & p.has_fit & p.entry.present & (p.is_news | ~p.entry.gone)):
            told = {"identity": p.entry.identity, "new": p.entry.new & p.is_news, "gone": p.entry.gone}
            pages.lists.write_fields(Cat(length[:-1], page), **told)
            m.d.sync += length.eq(length + 1)
        with m.If(scan.job.done):
            m.d.sync += [pages.lengths[page].eq(length), pages.unlisted.bit_select(page, 1).eq(0)]
            m.d.sync += [length.eq(0), page.eq(~page)]

        for bank, is_read in enumerate(self.reads_bank):
            m.d.comb += is_read.eq((pages.unlisted & Cat(facts.bank == bank for facts in pages.facts)).any())

    def _send(self, m: Module, pages: _Pages, tallies: BundleTallies, speaker: _Speaker) -> None:
        """Send a closed page's set, a record and a feature at a time, and free the page."""
        sizes, page = self.sizes, tallies.page
        facts, length = pages.facts[page], pages.lengths[page]
        row, lane = register(length.shape(), "row"), register(range(sizes.features), "lane")
        entry = pages.lists.watch(Cat(row[:-1], page))
        is_last_lane, is_last_row, is_empty = (register(1, f"is_{name}") for name in ("last_lane", "last_row", "empty"))
        m.d.sync += [
            is_last_lane.eq(lane == sizes.features - 1),
            is_last_row.eq(row + 1 == length),
            is_empty.eq(length == 0),
        ]
        m.d.comb += tallies.read.slot.eq(entry.identity)

        measuring, period = Signal(name="measuring"), register(sizes.input_bits + 1, "period")
        p = _measure(m, sizes, measuring, tallies.tally, lane, period)
        m.submodules.divider = divider = Divider(len(p.dividend), MAX_COUNT_BITS, sizes.centre_bits)
        m.d.comb += assign(divider.job, dividend=p.dividend, divisor=tallies.tally.count)
        centre = register(sizes.input_bits, "centre")
        m.d.sync += period.eq(element(facts.periods, lane) if sizes.wraps else 0)
        m.d.sync += centre.eq(within_period(divider.quotient, period) if sizes.wraps else divider.quotient)

        def if_heard(**values: Value) -> dict[str, Value]:
            return {name: Mux(tallies.heard, value, 0) for name, value in values.items()}

        users = user_words(sizes.user_bits)
        header = {"frame": facts.frame, "fit": facts.fit, "fit_frame": facts.fit_frame, "records": length}
        header |= {"unlearnt_frames": facts.unlearnt, "skipped_sets": facts.skipped}
        header |= {"flags": Cat(facts.learnt, facts.has_fit), "features": sizes.features, "user_words": users}
        head = {"identity": entry.identity, "flags": Cat(entry.new, entry.gone)}
        head |= if_heard(count=tallies.tally.count, first_user=tallies.first_user, last_user=tallies.last_user)
        axis = if_heard(centre=centre, low=p.low, high=p.high)

        with m.FSM():
            with m.State("Idle"), m.If((pages.closed & ~pages.unlisted).bit_select(page, 1)):
                m.d.sync += row.eq(0)
                m.next = "Header"
            with m.State("Header"), m.If(speaker.free):
                speaker.say(HEADER_WORDS, header, ends_packet=is_empty)
                m.next = "Entry"
                with m.If(is_empty):
                    m.next = "Wipe"
            with after(m, "Entry", RAM.READ_LATENCY - 1):
                m.d.sync += lane.eq(0)
                m.next = "Read"
            with call(m, "Read", tallies.read):
                m.next = "Head"
            with m.State("Head"), m.If(speaker.free):
                speaker.say(head_words(users), head)
                m.next = "Measure"
            with m.State("Measure"):
                m.d.comb += measuring.eq(1)
                m.next = "Measuring"
            with m.State("Measuring"), m.If(p.valid):
                m.next = "Divide"
            with call(m, "Divide", divider.job):
                m.next = "Axis"
            with m.State("Axis"), m.If(speaker.free):
                speaker.say(dict.fromkeys(axis, 1), axis, ends_packet=is_last_lane & is_last_row)
                with m.If(~is_last_lane):
                    m.d.sync += lane.eq(lane + 1)
                    m.next = "Measure"
                with m.Elif(~is_last_row):
                    m.d.sync += row.eq(row + 1)
                    m.next = "Entry"
                with m.Else():
                    m.next = "Wipe"
            with call(m, "Wipe", tallies.wipe):
                m.d.sync += [flags.bit_select(page, 1).eq(0) for flags in (pages.claimed, pages.closed)]
                m.d.sync += page.eq(~page)
                m.next = "Idle"


class _Pages:
    """What each page has beside its tallies. The flags have a bit for each."""

    def __init__(self, m: Module, sizes: ReporterSizes, periods: data.ArrayLayout) -> None:
        self.claimed = Signal(PAGES, name="claimed")  # from its frame's first point until it has been wiped
        self.unlisted = Signal(PAGES, name="unlisted")  # from then until its list is made
        self.closed = Signal(PAGES, name="closed")  # its tallies are complete
        facts = data.StructLayout(_FRAME_FACTS | {"skipped": _SKIPPED_BITS, "is_news": 1, "periods": periods})
        self.facts = register(data.ArrayLayout(facts, PAGES), "facts")
        self.lists = RAM(m, "lists", ROSTER_ENTRY, PAGES * sizes.tracks)
        self.lengths = register(data.ArrayLayout(range(sizes.tracks + 1), PAGES), "lengths")


class _Speaker:
    """Takes several words at once when it is `free`, and shifts them out to `packet`."""

    _MOST_WORDS = sum(HEADER_WORDS.values())

    def __init__(self, m: Module, packet: AxiStream) -> None:
        self._m, self._ends_packet = m, register(1, "ends_packet")
        self._words = register(WORD_BITS * self._MOST_WORDS, "words")
        self._left = Signal(self._MOST_WORDS, name="words_left")  # a bit for each word
        m.submodules.beats = beats = Skid({"word": WORD_BITS, "last": 1}, steady=True)
        m.d.comb += beats.i.valid.eq(self._left[0])
        m.d.comb += assign(beats.i.payload, word=self._words, last=self._ends_packet & ~self._left[1])
        with m.If(beats.i.valid & beats.i.ready):
            m.d.sync += [self._words.eq(self._words >> WORD_BITS), self._left.eq(self._left >> 1)]
        m.d.comb += assign(packet, tvalid=beats.o.valid, tdata=beats.o.payload.word, tlast=beats.o.payload.last)
        m.d.comb += [packet.tkeep.eq(-1), beats.o.ready.eq(packet.tready)]
        self.free, self.busy = ~beats.i.valid, beats.i.valid | beats.o.valid

    def say(self, layout: Mapping[str, int], fields: Mapping[str, ValueLike], ends_packet: ValueLike = 0) -> None:
        """`layout` gives the order of the `fields`, and the words of each."""
        padded = [Cat(Value.cast(fields[name]), Const(0, WORD_BITS * n))[: WORD_BITS * n] for name, n in layout.items()]
        self._m.d.sync += [self._words.eq(Cat(padded)), self._left.eq(2 ** sum(layout.values()) - 1)]
        self._m.d.sync += self._ends_packet.eq(ends_packet)


def _measure(m: Module, sizes: ReporterSizes, go: Value, tally: Any, lane: Value, period: Value) -> Pipeline:
    """A pipeline that ends with one `lane`'s `low` and `high`, and a `dividend` that gives its centre over the count.

    The inputs must stay as they are meanwhile, but `period` may come a clock late.
    """
    p = Pipeline(m, "measure", go)
    choose(p, list(tally.axes), lane)
    axis = tally.axes[0].shape()(p.chosen)
    p.let(axis=axis, sum=axis.sum, low=~axis.not_low, high=axis.high, count=tally.count, period=period)
    if sizes.wraps:
        take_narrower_view(p, spans=False)
    p.step(dividend=(p.sum + tally.count[1:])[: sizes.centre_bits + MAX_COUNT_BITS])  # half the count rounds it
    return p
