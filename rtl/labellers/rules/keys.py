"""The prime multiplier, and the search of the hash table that names its products."""

from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.hdl import ShapeLike
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ....reference.capacity import next_power_of_two
from ...arithmetic import multiply_far
from ...block import Block, assign, register
from ...deep_ram import look_up
from ...pipeline import Pipeline, Skid
from ...ram import MemoryPort, reads, writes
from .layout import KeyLayout

_JUDGING = 2  # stages in which a probe is compared with the entry that it read


def lap_clocks(read_latency: int) -> int:
    """What a collision or a new key costs: one lap of the ring of probes."""
    return 1 + read_latency + _JUDGING


def key_streams(layout: KeyLayout, tag: ShapeLike) -> dict[str, wiring.Member]:
    """The requests and the answers of a `KeyFinder`."""
    step, label = layout.key["step"].shape, layout.key["label"].shape
    partitions = data.ArrayLayout(range(layout.partitions), layout.lanes)
    request = {"step": step, "label": label, "partitions": partitions, "lit": layout.lanes, "learn": 1, "tag": tag}
    return {
        "i": In(stream.Signature(data.StructLayout(request))),
        "o": Out(stream.Signature(data.StructLayout({"label": label, "found": 1, "tag": tag}))),
    }


class KeyFinder(Block):
    """Finds the label of each (step, label so far, product of the partitions' primes), in order and one per clock.

    A *probe* is a key on its way to one slot of the table. A lane whose `lit` bit is low contributes the prime 1.
    If the finder `learns`, a request with `learn` gives a new key its step's next label; the steps must be
    learnt in rising order. Such a finder empties the table after a reset, at a clock per slot.
    """

    i: stream.Interface  # step, label, partitions, lit, learn, and a tag
    o: stream.Interface  # label, found, and the tag; the label is 0 for a key that was not found
    clear: Signal  # empties the table; raise it only between requests
    read: MemoryPort  # gives a slot's entry `read_latency` clocks later, and sees every earlier write
    write: MemoryPort  # idle, unless the finder learns

    def __init__(self, layout: KeyLayout, tag: ShapeLike, read_latency: int, learns: bool) -> None:
        self._layout, self._read_latency, self._learns = layout, read_latency, learns
        self._probe = data.StructLayout({"key": layout.key, "slot": layout.slot_bits, "learn": 1, "tag": tag})
        table = {"read": Out(reads(layout.slots, layout.entry)), "write": Out(writes(layout.slots, layout.entry))}
        super().__init__(key_streams(layout, tag) | table | {"clear": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.probes = probes = Skid(self._probe)
        m.submodules.answers = answers = Skid(self.o.payload.shape(), steady=True)
        wiring.connect(m, answers.o, wiring.flipped(self.o))
        self._multiply(m, probes.i)
        self._search(m, probes.o, answers.i)
        return m

    def _multiply(self, m: Module, probes: stream.Interface) -> None:
        """From a request to its key, and to the slot where the search begins."""
        layout = self._layout
        m.d.comb += self.i.ready.eq(probes.ready)
        p = Pipeline(m, "product", self.i.valid, advance=probes.ready, request=self.i.payload)
        ports = []
        for lane, primes in enumerate(layout.primes):
            rom = memory.Memory(shape=primes[-1].bit_length(), depth=next_power_of_two(len(primes)), init=primes)
            m.submodules[f"primes{lane}"] = rom
            ports.append(rom.read_port())
        p.fetch(**{f"prime{lane}": (port, p.request.partitions[lane]) for lane, port in enumerate(ports)})
        p.step(primes=[Mux(p.request.lit[lane], getattr(p, f"prime{lane}"), 1) for lane in range(layout.lanes)])
        p.let(product=p.primes[0])
        for lane in range(1, layout.lanes):
            multiply_far(p, product=(p.product[: layout.product_bits], p.primes[lane]))
        p.let(product=p.product[: layout.product_bits])
        p.step(slot=layout.first_slot_logic(p.request.step, p.request.label, p.product))
        m.d.comb += probes.valid.eq(p.valid)
        m.d.comb += assign(probes.payload.key, step=p.request.step, label=p.request.label, product=p.product)
        m.d.comb += assign(probes.payload, slot=p.slot, learn=p.request.learn & self._learns, tag=p.request.tag)

    def _search(self, m: Module, probes: stream.Interface, answers: stream.Interface) -> None:
        """Linear probing, in a ring that never stalls.

        The oldest probe *upsets* the ring if it collides, inserts or cannot leave. All those behind it then go
        round again. That keeps the answers in order, and makes each probe see every earlier insertion.
        """
        layout = self._layout
        # A step is `fresh` until its first insertion. After that, `issued` counts its labels.
        issued, latest_step = Signal(range(layout.labels + 1)), Signal.like(probes.payload.key.step)

        # Only a half-written table can have no empty slot. A probe that has been through all of it gives up.
        collisions = Signal(layout.slot_bits + 1)
        giving_up = Const(0) if self._learns else collisions[-1]

        entering, probe = Signal(), register(self._probe, "probe")
        p = Pipeline(m, "ring", entering, probe=probe)
        entry = look_up(p, m, self.read, self._read_latency, probe.slot)
        empty = entry.key.product == 0
        p.step(label=entry.label, hit=entry.key == p.probe.key, empty=empty, fresh=p.probe.key.step != latest_step)
        inserts = p.empty & p.probe.learn & (p.fresh | (issued != layout.labels))
        p.step(
            inserts=inserts,
            answered=p.hit | p.empty | giving_up,
            next_slot=p.probe.slot + 1,
            label=Mux(p.hit, p.label, Mux(inserts & ~p.fresh, issued, 0)),
        )
        assert 1 + p.latency == lap_clocks(self._read_latency)

        to_replay = Signal(p.latency)  # a one for each stage behind the oldest that must go round
        replaying = to_replay[0]
        m.d.comb += answers.valid.eq(p.valid & ~replaying & p.answered)
        m.d.comb += assign(answers.payload, label=p.label, found=p.hit | p.inserts, tag=p.probe.tag)
        leaving = answers.valid & answers.ready
        upset = p.valid & ~replaying & (~p.answered | p.inserts | ~answers.ready)
        m.d.sync += to_replay.eq(Mux(upset, -1, to_replay >> 1))
        with m.If(p.valid & ~replaying):
            m.d.sync += collisions.eq(Mux(p.answered, 0, collisions + 1))

        clearing, cleared = Signal(init=self._learns), Signal(layout.slot_bits)
        m.d.comb += probes.ready.eq(~replaying & ~upset & ~clearing)
        m.d.sync += entering.eq((p.valid & ~leaving) | (probes.valid & probes.ready))
        with m.If(replaying | upset):
            m.d.sync += probe.eq(p.probe)
            m.d.sync += probe.slot.eq(Mux(replaying | p.answered, p.probe.slot, p.next_slot))
        with m.Else():
            m.d.sync += probe.eq(probes.payload)
        if not self._learns:
            return

        # The insertion goes through a register. The next probe reads two clocks after this one leaves, and sees it.
        m.d.sync += self.write.en.eq(clearing | (leaving & p.inserts))
        with m.If(clearing):
            m.d.sync += assign(self.write, addr=cleared, data=0)
            m.d.sync += [cleared.eq(cleared + 1), clearing.eq(~cleared.all()), issued.eq(0)]
        with m.Else():
            m.d.sync += [self.write.addr.eq(p.probe.slot), *assign(self.write.data, key=p.probe.key, label=p.label)]
            with m.If(leaving & p.inserts):
                m.d.sync += [issued.eq(p.label + 1), latest_step.eq(p.probe.key.step)]
        with m.If(self.clear):
            m.d.sync += clearing.eq(1)
