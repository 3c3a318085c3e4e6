"""The second half of one of Lloyd's steps: each centre moves to the mean of its items."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from ...reference.records import TRIPLE
from ...reference.tables.prototypes import dropped_bits, prototype_bits
from ..axi import WORD_BITS, AxiStream, axi_stream
from ..block import Block, Job, assign, call, finish, job, register
from ..labellers.images import CENTRE_FIELD_BITS, Header, PrototypeHeader, most_prototype_words
from ..ram import RAM
from ..statistics import TallySizes
from ..table_port import IMAGE_WORD_BITS
from .shapes import table_capacity


class Mover(Block):
    """Turns a packet of records into an image of prototypes, and keeps each cluster's count.

    Both list the clusters in order, so the image is written from start to end. A cluster with no items is passed
    over, and so keeps its centre. A table cannot be read in the middle of a prototype, so `moved` comes from a copy.
    """

    job: Job  # one packet, of a cluster or more. Unless `moving`, only the counts are taken
    packet: AxiStream  # as `reference.records` lays it out
    write: Job  # the word `value` of the image, at `address`
    moved: Signal  # with `job.done`: a word that was written differs from the one that it replaced
    cluster: Signal  # selects one
    size: Signal  # its count, `RAM.READ_LATENCY` clocks later

    def __init__(self, sizes: TallySizes) -> None:
        self._sizes, self._words = sizes, most_prototype_words(table_capacity(sizes, lanes=1))
        super().__init__(
            {
                "job": In(job(moving=1)),
                "packet": In(axi_stream(1)),
                "write": Out(job(address=range(self._words), value=IMAGE_WORD_BITS)),
                "moved": Out(1),
                "cluster": In(range(sizes.clusters)),
                "size": Out(sizes.count_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, sizes = Module(), self._sizes
        triple, ended, gathered = self._gather(m)
        address, value = self.write.address, self.write.value
        counts = RAM(m, "counts", sizes.count_bits, sizes.clusters)
        copy = RAM(m, "copy", IMAGE_WORD_BITS, self._words)
        replaced = copy.watch(address)  # in good time, since a write takes longer
        m.d.comb += self.size.eq(counts.watch(self.cluster))

        features, left = (register(range(sizes.features + 1), name) for name in ("features", "left"))
        writing = register(1, "writing")  # this cluster's words
        centre = triple[0][dropped_bits(sizes.coordinate_bits) :][: prototype_bits(sizes.coordinate_bits)]
        count = Cat(triple[1], triple[2])

        with m.FSM():
            with m.State("Idle"), m.If(self.job.go & gathered[-1]):
                m.d.sync += [self.moved.eq(0), features.eq(triple[1])]
                m.d.sync += assign(self.write, address=Header.FEATURES, value=triple[1])
                m.next = "Features"
            with call(m, "Features", self.write):
                m.d.sync += [*assign(self.write, address=PrototypeHeader.COUNT, value=triple[2]), gathered.eq(0)]
                m.next = "Clusters"
            with call(m, "Clusters", self.write):
                m.d.sync += address.eq(PrototypeHeader.RECORDS)
                m.next = "Label"
            with m.State("Label"), m.If(gathered[-1]):
                counts.write(triple[0], count)
                m.d.sync += [writing.eq(self.job.moving & count.any()), left.eq(features)]
                m.d.sync += [value.eq(triple[0]), gathered.eq(0)]
                m.next = "Write"
            with m.State("First of a pair"), m.If(gathered[-1]):
                m.d.sync += [value.eq(centre), left.eq(left - 1), gathered.eq(0)]
                m.next = "Second of a pair"
                with m.If(left == 1):
                    m.next = "Write"
            with m.State("Second of a pair"), m.If(gathered[-1]):
                m.d.sync += [value[CENTRE_FIELD_BITS:].eq(centre), left.eq(left - 1), gathered.eq(0)]
                m.next = "Write"
            with m.State("Write"):
                m.d.comb += self.write.go.eq(writing)
                with m.If(self.write.done):
                    copy.write(address, value)
                    m.d.sync += self.moved.eq(self.moved | (value != replaced))
                with m.If(self.write.done | ~writing):
                    m.d.sync += address.eq(address + 1)
                    m.next = "Label"
                    with m.If(left != 0):
                        m.next = "First of a pair"
                    with m.Elif(ended):
                        m.next = "Done"
            finish(m, self.job)
        return m

    def _gather(self, m: Module) -> tuple[Any, Signal, Signal]:
        """The next triple, whether the packet has ended, and a bit for each word so far. Clear those to get another."""
        triple, ended = register(data.ArrayLayout(WORD_BITS, TRIPLE), "triple"), register(1, "ended")
        gathered = Signal(TRIPLE)
        m.d.comb += self.packet.tready.eq(~gathered[-1])
        with m.If(self.packet.tvalid & self.packet.tready):
            m.d.sync += [triple.eq(Cat(*triple[1:], self.packet.tdata)), ended.eq(self.packet.tlast)]
            m.d.sync += gathered.eq(Cat(1, gathered))
        return triple, ended, gathered
