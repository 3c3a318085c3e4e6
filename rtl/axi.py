"""The AXI4-Stream and AXI4-Lite signals that the cores use, as their manager drives them."""

from typing import Protocol

from amaranth import Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

WORD_BITS = 16  # a feature going in, or a label coming out
ADDRESS_BITS = 13
OKAY = 0
SLVERR = 2


class AxiStream(Protocol):
    """The ports of `axi_stream`."""

    tdata: Signal
    tkeep: Signal
    tlast: Signal
    tvalid: Signal
    tready: Signal
    tuser: Signal  # only with `user_bits`
    tid: Signal  # only with `channel_bits`


class AxiLite(Protocol):
    """The ports of `axi_lite`."""

    awaddr: Signal
    awvalid: Signal
    awready: Signal
    wdata: Signal
    wstrb: Signal
    wvalid: Signal
    wready: Signal
    bresp: Signal
    bvalid: Signal
    bready: Signal
    araddr: Signal
    arvalid: Signal
    arready: Signal
    rdata: Signal
    rresp: Signal
    rvalid: Signal
    rready: Signal


def axi_stream(words: int, user_bits: int = 0, channel_bits: int = 0) -> wiring.Signature:
    optional = {"tuser": user_bits, "tid": channel_bits}
    return wiring.Signature(
        {
            "tdata": Out(WORD_BITS * words),
            "tkeep": Out(WORD_BITS // 8 * words),
            "tlast": Out(1),
            "tvalid": Out(1),
            "tready": In(1),
        }
        | {name: Out(bits) for name, bits in optional.items() if bits}
    )


def axi_lite() -> wiring.Signature:
    return wiring.Signature(
        {
            "awaddr": Out(ADDRESS_BITS),
            "awvalid": Out(1),
            "awready": In(1),
            "wdata": Out(32),
            "wstrb": Out(4),
            "wvalid": Out(1),
            "wready": In(1),
            "bresp": In(2),
            "bvalid": In(1),
            "bready": Out(1),
            "araddr": Out(ADDRESS_BITS),
            "arvalid": Out(1),
            "arready": In(1),
            "rdata": In(32),
            "rresp": In(2),
            "rvalid": In(1),
            "rready": Out(1),
        }
    )
