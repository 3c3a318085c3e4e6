"""Lets a fit frame span several packets, since a DMA's are short."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..reference.capacity import MAX_FRAME_PACKETS
from .block import Block, assign, register


class PacketJoiner(Block):
    """Makes one frame of the first `packets` packets after `start`. Each later packet is a frame, as it was.

    The frame is torn if any of its packets is. Learners number a bundle's points by their lanes, so a bundle that is
    not full tears the frame too, unless it is the last.
    """

    i: stream.Interface  # rows, with `last` at every TLAST
    o: stream.Interface  # the same rows in the same clock, with `last` at a frame's end
    start: Signal  # pulses while no frame is near
    packets: Signal
    bundled: Signal  # the rows hold several points each

    def __init__(self, row: data.StructLayout) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(row)),
                "o": Out(stream.Signature(row)),
                "start": In(1),
                "packets": In(range(MAX_FRAME_PACKETS + 1)),
                "bundled": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, row = Module(), self.i.payload
        left = register(self.packets.shape(), "left")  # counts the one in hand
        joins, torn = Signal(name="joins"), Signal(name="torn")  # another packet follows; an earlier one was torn
        wiring.connect(m, wiring.flipped(self.i), wiring.flipped(self.o))
        m.d.comb += assign(self.o.payload, last=row.last & ~joins, torn=row.torn | torn)
        with m.If(self.start):
            m.d.sync += [left.eq(self.packets), joins.eq(self.packets != 1)]
        with m.Elif(self.i.valid & self.i.ready & row.last):
            m.d.sync += [left.eq(left - 1), joins.eq(joins & (left != 2))]
            m.d.sync += torn.eq(joins & (self.o.payload.torn | (self.bundled & ~row.more.all())))
        return m
