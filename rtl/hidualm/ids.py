"""The IDS unit: histogram, ink, threshold and minima of one feature."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from ...reference.errors import whole_number
from ...reference.hidualm.ids import THRESHOLD_BITS
from ...reference.hidualm.settings import MAX_INK_BITS, MIN_INK_BITS
from ...reference.tables.grid import MAX_RESOLUTION
from ..arithmetic import greater, lesser, multiply
from ..block import Block, Notice, assign, call, notice, register
from ..labellers.rules.layout import segment_layout
from ..pipeline import Pipeline, Scan
from ..ram import RAM, queue


class IDSUnit(Block):
    """Turns a frame of bins into the segments of its IDS vector, left to right.

    It takes one bin per clock. It then sweeps from the lowest bin to the highest and 2 · `reach`
    further, a bin per clock; with a threshold, twice. The model is `reference.hidualm.ids.ids_segments`.

    Parameters
    ----------
    resolution, reach, ink_bits
        The most bins, the widest ink radius in bins, and the ink's word length.
    points
        The most bins in a frame; any more are ignored.

    Members
    -------
    i : stream of (bin, last)
        A bin above `last_bin` counts as `last_bin`.
    o : stream of (segment: (end, lit), last)
    last_bin, threshold, ink
        Hold these from a frame's first bin to its last segment. `ink[0]` must not be 0.
    darkness
        The vector itself, bin by bin, during the last sweep.

    Examples
    --------
    >>> len(IDSUnit(resolution=64, reach=4, ink_bits=8, points=1000).darkness.value)
    18
    """

    i: stream.Interface  # a frame of bins
    o: stream.Interface  # its segments, left to right
    last_bin: Signal  # the resolution, less one
    threshold: Signal  # bins below this share of the peak are faint; in units of 2^−THRESHOLD_BITS
    ink: data.View  # a drop's darkness at its centre, and 1, 2, … bins away
    darkness: Notice  # the IDS vector, bin by bin

    def __init__(self, *, resolution: int = 128, reach: int = 20, ink_bits: int = 12, points: int = 2048) -> None:
        self.resolution = whole_number("resolution", resolution, 2, MAX_RESOLUTION)
        self.reach = whole_number("reach", reach, 0, MAX_RESOLUTION)
        self.ink_bits = whole_number("ink_bits", ink_bits, MIN_INK_BITS, MAX_INK_BITS)
        self.points = whole_number("points", points, 1, 2**18 - 1)
        self._darkness = range(points * (2**ink_bits - 1) + 1)
        self._result = data.StructLayout({"segment": segment_layout(resolution), "last": 1})
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"bin": range(resolution), "last": 1}))),
                "o": Out(stream.Signature(self._result)),
                "last_bin": In(range(resolution)),
                "threshold": In(THRESHOLD_BITS + 1),
                "ink": In(data.ArrayLayout(ink_bits, reach + 1)),
                "darkness": Out(notice(bin=range(resolution), value=self._darkness)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        depth = 1 << len(self.last_bin)
        m.submodules.scan = scan = Scan(depth + 2 * self.reach + 2)
        lowest, highest = register(range(depth), "lowest"), register(range(depth), "highest")
        length = register(scan.job.count.shape(), "length")
        room = Signal(range(self.points + 1), init=self.points)
        peak, least_lit = register(self._darkness, "peak"), register(self._darkness, "least_lit")
        clearing, counting, cutting, queued, scaled = (
            Signal(name=name) for name in ("clearing", "counting", "cutting", "queued", "scaled")
        )
        scale, closing = Signal(), Signal()

        intake = Pipeline(m, "intake", self.i.valid & self.i.ready & (room != 0))
        intake.step(bin=lesser(self.last_bin, self.i.payload.bin))
        with m.If(intake.valid):
            m.d.sync += [lowest.eq(lesser(intake.bin, lowest)), highest.eq(greater(highest, intake.bin))]

        # Counting and the sweeps take turns on one read-modify-write path. The last sweep empties each
        # counter as it reads it, so that only the first frame after a reset waits for a clear.
        p = Pipeline(m, "sweep", intake.valid | scan.valid, index=scan.index, adding=intake.valid)
        p.step(place=Mux(p.adding, intake.bin, p.index)[: len(lowest)], inside=p.index <= highest)
        histogram = RAM(m, "histogram", range(self.points + 1), depth)
        old = histogram.update(p, p.place, lambda old: Mux(clearing | (cutting & p.inside), 0, old + p.adding))
        p.keep(~counting & ~clearing)
        p.step(count=Mux(p.inside, old, 0))
        self._spread(m, p)
        with m.If(p.valid & (p.value > peak)):
            m.d.sync += peak.eq(p.value)
        p.keep(cutting)
        m.d.comb += assign(self.darkness, valid=p.valid, bin=p.bin, value=p.value)
        p.step(lit=p.value >= least_lit)
        # A sweep cannot stall, so its segments wait in a queue that holds the most there can be.
        found = self._find_segments(m, p, closing)
        segment = Cat(found.end[: len(self.last_bin)], found.lit, found.last)
        m.d.comb += queued.eq(queue(m, found.valid, segment, depth, self.o))
        m.d.comb += scan.draining.eq(p.busy)

        # The least darkness that is lit: the threshold's share of the peak, rounded up.
        q = Pipeline(m, "threshold", scale)
        q.step(threshold=self.threshold, peak=peak)
        multiply(q, product=(q.threshold, q.peak))
        m.d.sync += scaled.eq(q.valid)
        with m.If(q.valid):
            m.d.sync += least_lit.eq((q.product + (2**THRESHOLD_BITS - 1)) >> THRESHOLD_BITS)

        with m.FSM() as fsm:
            with call(m, "Clear", scan.job, count=depth):
                m.next = "Start"
            with m.State("Start"):
                m.d.sync += [lowest.eq(depth - 1), highest.eq(0), room.eq(self.points)]
                m.d.sync += [peak.eq(0), least_lit.eq(0)]
                m.next = "Count"
            with m.State("Count"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += room.eq(room - (room != 0))
                    with m.If(self.i.payload.last):
                        m.next = "Drain"
            with m.State("Drain"):
                m.d.sync += length.eq(highest - lowest + 2 * self.reach + 2)
                with m.If(~intake.busy & ~p.busy & ~queued):
                    m.next = "Cut"
                    with m.If(self.threshold != 0):
                        m.next = "Peak"
            with call(m, "Peak", scan.job, first=lowest, count=length):
                m.d.comb += scale.eq(1)
                m.next = "Scale"
            with m.State("Scale"), m.If(scaled):
                m.next = "Cut"
            with call(m, "Cut", scan.job, first=lowest, count=length):
                m.d.comb += closing.eq(1)
                m.next = "Start"
        m.d.sync += [clearing.eq(fsm.ongoing("Clear")), cutting.eq(fsm.ongoing("Cut"))]
        m.d.sync += counting.eq(fsm.ongoing("Count") | fsm.ongoing("Drain"))
        return m

    def _spread(self, m: Module, p: Pipeline) -> None:
        """A transposed FIR filter. The ink is symmetric, so each product serves two taps."""
        reach = self.reach
        p.step(ink=list(self.ink))  # the DSP blocks lie far apart, so the stages around them do nothing but travel
        p.step_beside_block(drops=[p.count * darkness for darkness in p.ink])
        p.step()
        sums = [register(self._darkness, f"sum{tap}") for tap in range(2 * reach + 1)]
        for tap, (total, later) in enumerate(zip(sums, [*sums[1:], 0], strict=True)):
            # A sweep has no gaps, so the idle clocks before it can empty the filter.
            m.d.sync += total.eq(Mux(p.valid, later + p.drops[abs(tap - reach)], 0))
        p.step(centre=(p.index - reach).as_signed())
        p.step(value=sums[0], on_grid=(p.centre >= 0) & (p.centre <= self.last_bin))
        p.keep(p.on_grid)
        p.let(bin=p.centre[: len(self.last_bin)])

    def _find_segments(self, m: Module, p: Pipeline, closing: Signal) -> Pipeline:
        """Continue `p` to find where segments end, and return a pipeline of them.

        One ends at each `edge` between lit and faint bins, and in the middle of each `floor`: a run
        of equal lit bins between a fall and a rise. `closing` ends the last one.
        """
        previous = register(self._darkness, "previous")
        m.d.sync += previous.eq(Mux(p.valid, p.value, 0))
        p.step(fell=p.value < previous, rose=p.value > previous, before=(p.bin - 1)[: len(p.bin)])

        was_lit, on_floor = Signal(), Signal()
        floor_start = register(p.bin.shape(), "floor_start")
        edge = (p.lit != was_lit) & (p.bin != 0)
        minimum = p.lit & p.rose & on_floor
        with m.If(p.valid):
            m.d.sync += was_lit.eq(p.lit)
            with m.If(~p.lit | p.rose):
                m.d.sync += on_floor.eq(0)
            with m.Elif(p.fell):
                m.d.sync += [on_floor.eq(1), floor_start.eq(p.bin)]
        with m.If(self.i.ready):
            m.d.sync += [was_lit.eq(self.threshold == 0), on_floor.eq(0)]

        found = Pipeline(m, "found", (p.valid & (edge | minimum)) | closing)
        end = Mux(closing, self.last_bin, Mux(edge, p.before, (floor_start + p.before) >> 1))
        found.step(end=end, lit=was_lit, last=closing)
        return found
