"""Which table labels each frame, and how a host replaces one while points flow."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from ...reference.labeller_capacity import LabellerCapacity
from ..block import Block, Notice, assign, call, finish, net, notice, register
from ..table_port import IMAGE_WORD_BITS, TablePort, table_port

SWAP_COUNT_BITS = 16


def check_word(words: Iterable[int]) -> int:
    """What ends an image of these words: it brings their sum to all ones, so an image that was cut short shows."""
    return ~sum(words) % 2**IMAGE_WORD_BITS


class TableState(IntEnum):
    """How the latest load stands."""

    LIVE = 0  # it is over: every frame that begins from now on is labelled by its table
    LOADING = 1  # the core takes its words
    WAITING = 2  # for frames to leave the bank that it will fill, or for the channel's frame to end
    REFUSED = 3  # `swap` came before all its words had, so nothing was swapped


class Banks(Block):
    """Gives each beat its table as it enters the core, and runs the host's loads, one at a time.

    A channel's `live` bank labels the frames that begin now. It changes only between the channel's frames, and only
    to a bank that has had every word of its image, and the right `check_word`. A bank is `retired` when it stops
    being live, and is filled again only once the frames that were then inside the core have left. With one bank,
    a load retires it first, and frames have no table until the swap.

    A reset ends any load. It leaves the banks as they are, like the memories that hold them.
    """

    beat: Notice  # one enters, with its `channel` and `last`
    table: Signal  # the table of the beat on offer
    usable: Signal  # whether that is whole
    frame_left: Signal  # a frame's last label has left

    channel: Signal  # the one that `load` fills, and that `whole` and `swaps` tell of
    load: Signal  # not 0 for a clock: begin an image of so many words, and abandon any other
    swap: Signal  # high for a clock: make that image live
    state: Signal  # a `TableState`
    swapped: Signal  # high for a clock after a swap
    whole: Signal  # whether the channel has a table
    swaps: Signal  # how often it got a new one since power-up

    host: TablePort  # the image's words, in order; any other access is refused
    port: TablePort  # the writes that were not, but for the check word
    port_table: Signal  # the table that they fill

    def __init__(
        self, capacity: LabellerCapacity, preloaded: int, most_words: int, header: Mapping[int, range], most_frames: int
    ) -> None:
        """The first `preloaded` channels have a table from power-up. `header` gives some addresses their range."""
        self._capacity, self._preloaded, self._header, self._most_frames = capacity, preloaded, header, most_frames
        super().__init__(
            {
                "beat": In(notice(channel=capacity.channel_bits, last=1)),
                "table": Out(range(capacity.tables)),
                "usable": Out(1),
                "frame_left": In(1),
                "channel": In(capacity.channel_bits),
                "load": In(range(most_words + 1)),
                "swap": In(1),
                "state": Out(range(len(TableState))),
                "swapped": Out(1),
                "whole": Out(1),
                "swaps": Out(SWAP_COUNT_BITS),
                "host": In(table_port()),
                "port": Out(table_port()),
                "port_table": Out(range(capacity.tables)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, beat, two_banks = self._capacity, self.beat, self._capacity.banks == 2
        live = register(capacity.channels, "live")
        whole = Signal(capacity.channels, init=2**self._preloaded - 1, reset_less=True)
        swaps = Array(register(SWAP_COUNT_BITS, f"swaps{channel}") for channel in range(capacity.channels))

        def bit_of(bits: Signal, channel: Value) -> Value:
            return bits.bit_select(channel, 1)

        def table_of(channel: Value, bank: Value) -> Value:
            return Cat(bank, channel) if two_banks else channel

        # A TID beyond the channels reads no bit of `whole`, so its points get −1.
        m.d.comb += self.usable.eq(bit_of(whole, beat.channel))
        m.d.comb += self.table.eq(Mux(self.usable, table_of(beat.channel, bit_of(live, beat.channel)), 0))
        m.d.sync += [self.whole.eq(bit_of(whole, self.channel)), self.swaps.eq(swaps[self.channel])]

        target = register(capacity.channel_bits, "target")  # the channel of the load
        m.d.sync += self.port_table.eq(table_of(target, ~bit_of(live, target)))
        in_frame = Signal(capacity.channels)
        with m.If(beat.valid):
            m.d.sync += bit_of(in_frame, beat.channel).eq(~beat.last)
        # Whether the target's next beat will begin a frame. Frames may follow each other with no gap.
        between = net(m, "between", Mux(beat.valid & (beat.channel == target), beat.last, ~bit_of(in_frame, target)))

        length, written = register(len(self.load), "length"), register(len(self.load), "written")
        retiring = Signal()
        occupied = self._watch_retired_bank(m, retiring)
        m.d.sync += self.swapped.eq(0)

        @contextmanager
        def state(name: str, shown: TableState) -> Iterator[None]:
            """A state that a new load ends, and so does a swap that comes too soon."""
            with m.State(name):
                m.d.comb += self.state.eq(shown)
                if name != "Swap":
                    with m.If(self.swap):
                        m.next = "Refused"
                yield
                with m.If(self.load.any()):
                    m.d.sync += [target.eq(self.channel), length.eq(self.load), written.eq(0)]
                    m.next = "Drain" if two_banks else "Retire"

        with m.FSM() as fsm:
            with state("Live", TableState.LIVE):
                pass
            if not two_banks:
                with state("Retire", TableState.WAITING), m.If(between):
                    m.d.sync += bit_of(whole, target).eq(0)
                    m.d.comb += retiring.eq(1)
                    m.next = "Drain"
            with state("Drain", TableState.WAITING), m.If(~occupied):
                m.next = "Load"
            with state("Load", TableState.LOADING), m.If(self.swap & (written == length)):
                m.next = "Swap"
            with state("Swap", TableState.WAITING), m.If(between):
                m.d.sync += [bit_of(live, target).eq(~bit_of(live, target)), bit_of(whole, target).eq(1)]
                m.d.sync += [swaps[target].eq(swaps[target] + 1), self.swapped.eq(1)]
                m.d.comb += retiring.eq(two_banks)
                m.next = "Live"
            with state("Refused", TableState.REFUSED):
                pass
        self._pass_writes(m, fsm.ongoing("Load"), written, length)
        return m

    def _watch_retired_bank(self, m: Module, retiring: Value) -> Signal:
        """Whether a retired bank may still be read. Frames leave in the order in which they end, so counts tell."""
        ended, left, awaited = (
            Signal(range(self._most_frames + 1), name=name) for name in ("ended", "left", "awaited")
        )
        occupied, retired = Signal(name="occupied"), Signal(name="retired")
        m.d.sync += [ended.eq(ended + (self.beat.valid & self.beat.last)), left.eq(left + self.frame_left)]
        m.d.sync += retired.eq(retiring)  # by then, `ended` counts a frame that ended as the bank retired
        with m.If(retired):
            m.d.sync += awaited.eq(ended)
        with m.If(retiring | retired):
            m.d.sync += occupied.eq(1)
        with m.Elif(left == awaited):
            m.d.sync += occupied.eq(0)
        return occupied

    def _pass_writes(self, m: Module, loading: Value, written: Signal, length: Signal) -> None:
        """Let the image's next word through, unless it shows that the image is damaged or is for another core."""
        host = self.host
        m.d.comb += assign(self.port, writing=1, address=written, value=host.value)
        due = register(IMAGE_WORD_BITS, "due")  # the check word, if the image ended here
        last, unsuited, mismatch = (register(1, name) for name in ("last", "unsuited", "mismatch"))
        outside = [
            (written == address) & ((host.value < values.start) | (host.value >= values.stop))
            for address, values in self._header.items()
        ]
        with m.FSM(name="write"):
            with m.State("Idle"), m.If(host.go):
                m.d.sync += host.refused.eq(~(loading & host.writing & (host.address == written) & (written != length)))
                m.d.sync += [unsuited.eq(Cat(outside).any()), last.eq(written + 1 == length)]
                m.d.sync += mismatch.eq(host.value != due)
                m.next = "Decide"
            with m.State("Decide"):
                m.next = "Write"
                with m.If(host.refused | Mux(last, mismatch, unsuited)):
                    m.d.sync += host.refused.eq(1)
                    m.next = "Done"
                with m.Elif(last):
                    m.next = "Count"
            with call(m, "Write", self.port):
                m.d.sync += host.refused.eq(self.port.refused)
                m.next = "Count"
            with m.State("Count"):
                with m.If(~host.refused):
                    m.d.sync += [written.eq(written + 1), due.eq(due - host.value)]
                m.next = "Done"
            finish(m, host)
        with m.If(self.load.any()):
            m.d.sync += due.eq(check_word([]))
