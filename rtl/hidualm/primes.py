"""The prime labeller: the multiplier, and the table that names its products."""

import hashlib
import math
from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from ...reference.errors import whole_number
from ...reference.hidualm.capacity import MAX_TABLE_ENTRIES
from ...reference.hidualm.primes import GROUP_FEATURES, max_partitions, prime_table
from ...reference.hidualm.settings import MAX_RESOLUTION
from ..arithmetic import multiply
from ..block import Block, assign, register
from ..pipeline import Pipeline, Skid
from ..ram import RAM

_BANK_ROW_BITS = 11


def _hash(key: Value, bits: int) -> Value:
    """Each bit is the parity of a fixed, random-looking half of the key."""
    digests = (hashlib.shake_128(bytes([bit])).digest(len(key) // 8 + 1) for bit in range(bits))
    return Cat((key & Const(int.from_bytes(digest), len(key))).xor() for digest in digests)


def table_shape(entries: int) -> tuple[int, int]:
    """The table's banks, and the address bits of each."""
    slot_bits = (-(-4 * entries // 3) - 1).bit_length()  # at most three quarters full, so that every probe ends soon
    # A deep memory needs a multiplexer behind its blocks. With banks, that gets a stage of its own.
    row_bits = max(min(slot_bits, _BANK_ROW_BITS), slot_bits - 3)
    return 2 ** (slot_bits - row_bits), row_bits


class PrimeLabeller(Block):
    """Gives each distinct (step, label so far, product of the partitions' primes) a dense label.

    It answers in order, one request per clock; a new key or a hash collision costs seven more.
    The table holds whole keys, so two keys never share a label. The model is
    `reference.hidualm.primes.LabelTable`.

    Parameters
    ----------
    features, partitions
        Primes in a product (1 to 4), and the most partitions of a feature.
    steps, labels
        How many look-ups a point needs, and the most labels that each can issue.
    tag
        The shape of a field that passes from request to answer.

    Members
    -------
    i : stream of (step, label, partitions, lit, learn, tag)
        A feature whose `lit` bit is low contributes 1. With `learn`, a new key gets its step's
        next label. Learn the steps in rising order.
    o : stream of (label, found, tag)
        `found` is low, and `label` 0, for a key that is not in the table.
    clear
        Empties the table, as reset does, at up to a clock per slot. Raise it only between requests.

    Examples
    --------
    >>> PrimeLabeller(features=2, partitions=2, steps=1, labels=4).product_bits
    6
    """

    def __init__(
        self, *, features: int = 4, partitions: int = 64, steps: int = 1, labels: int = 2048, tag: Any = 1
    ) -> None:
        self.features = whole_number("features", features, 1, GROUP_FEATURES)
        self.partitions = whole_number("partitions", partitions, 2, max_partitions(MAX_RESOLUTION))
        self.labels = whole_number("labels", labels, 2, MAX_TABLE_ENTRIES)
        self.steps = whole_number("steps", steps, 1, MAX_TABLE_ENTRIES // labels)
        self._primes = prime_table(features, partitions)[:, :partitions].tolist()
        self.product_bits = math.prod(primes[-1] for primes in self._primes).bit_length()
        self._banks, self._row_bits = table_shape(steps * labels)
        self._slot_bits = self._row_bits + self._banks.bit_length() - 1

        step, label = range(max(2, steps)), range(labels)
        self._key = data.StructLayout({"step": step, "label": label, "product": self.product_bits})
        self._probe = data.StructLayout({"key": self._key, "slot": self._slot_bits, "learn": 1, "tag": tag})
        self._answer = data.StructLayout({"label": label, "found": 1, "tag": tag})
        request = {"step": step, "label": label, "partitions": data.ArrayLayout(range(partitions), features)}
        request |= {"lit": features, "learn": 1, "tag": tag}
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout(request))),
                "o": Out(stream.Signature(self._answer)),
                "clear": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.probes = probes = Skid(self._probe)
        m.submodules.answers = answers = Skid(self._answer, steady=True)
        wiring.connect(m, answers.o, wiring.flipped(self.o))
        self._multiply(m, probes.i)
        self._look_up(m, probes.o, answers.i)
        return m

    def _multiply(self, m: Module, probes: Any) -> None:
        m.d.comb += self.i.ready.eq(probes.ready)
        p = Pipeline(m, "product", self.i.valid, advance=probes.ready, request=self.i.payload)
        ports = []
        for lane, primes in enumerate(self._primes):
            rom = memory.Memory(shape=primes[-1].bit_length(), depth=len(primes), init=primes)
            m.submodules[f"primes{lane}"] = rom
            ports.append(rom.read_port())
        p.fetch(**{f"prime{lane}": (port, p.request.partitions[lane]) for lane, port in enumerate(ports)})
        p.step(primes=[Mux(p.request.lit[lane], getattr(p, f"prime{lane}"), 1) for lane in range(self.features)])
        p.let(product=p.primes[0])
        for lane in range(1, self.features):
            if lane > 1:
                p.step()  # Yosys gives a lone register to both of an iCE40's multipliers, and so cuts them apart
            multiply(p, product=(p.product[: self.product_bits], p.primes[lane]))
        p.let(key=Cat(p.request.step, p.request.label, p.product)[: self._key.size])
        p.step(slot=_hash(p.key, self._slot_bits))
        m.d.comb += probes.valid.eq(p.valid)
        m.d.comb += assign(probes.payload, key=p.key, slot=p.slot, learn=p.request.learn, tag=p.request.tag)

    def _look_up(self, m: Module, probes: Any, answers: Any) -> None:
        """Linear probing, in a ring of seven stages.

        When the oldest probe collides, inserts or cannot leave, the six behind it go round again.
        That keeps the answers in order and makes each see every earlier insertion.
        """
        entry = data.StructLayout({"key": self._key, "label": range(self.labels)})  # product 0: empty
        row_bits = self._row_bits
        banks = [RAM(m, f"table{bank}", entry, 2**row_bits) for bank in range(self._banks)]
        issued, latest_step = Signal(range(self.labels + 1)), Signal.like(probes.payload.key.step)

        entering, probe = Signal(), register(self._probe, "probe")
        p = Pipeline(m, "ring", entering, probe=probe)
        p.fetch(**{f"bank{number}": (bank.port(), p.probe.slot) for number, bank in enumerate(banks)})
        p.step()  # the banks lie far apart
        rows = Array(Value.cast(getattr(p, f"bank{number}")) for number in range(len(banks)))
        p.step(entry=entry(Value.cast(rows[p.probe.slot[row_bits:]] if len(banks) > 1 else rows[0])))
        p.step(hit=p.entry.key == p.probe.key, empty=p.entry.key.product == 0, fresh=p.probe.key.step != latest_step)
        inserts = p.empty & p.probe.learn & (p.fresh | (issued != self.labels))
        p.step(
            inserts=inserts,
            answered=p.hit | p.empty,
            next_slot=p.probe.slot + 1,
            label=Mux(p.hit, p.entry.label, Mux(inserts & ~p.fresh, issued, 0)),
        )

        to_replay = Signal(6)  # a one for each stage behind the oldest that must go round
        replaying = to_replay[0]
        m.d.comb += answers.valid.eq(p.valid & ~replaying & p.answered)
        m.d.comb += assign(answers.payload, label=p.label, found=p.hit | p.inserts, tag=p.probe.tag)
        leaving = answers.valid & answers.ready
        upset = p.valid & ~replaying & (~p.answered | p.inserts | ~answers.ready)
        m.d.sync += to_replay.eq(Mux(upset, -1, to_replay >> 1))

        clearing, cleared = Signal(init=1), Signal(row_bits)
        m.d.comb += probes.ready.eq(~replaying & ~upset & ~clearing)
        m.d.sync += entering.eq((p.valid & ~leaving) | (probes.valid & probes.ready))
        with m.If(replaying | upset):
            m.d.sync += probe.eq(p.probe)
            m.d.sync += probe.slot.eq(Mux(replaying | p.answered, p.probe.slot, p.next_slot))
        with m.Else():
            m.d.sync += probe.eq(probes.payload)

        # The next probe reads two clocks after this one leaves, just as the insertion lands.
        with m.If(clearing):
            for bank in banks:
                bank.write(cleared, 0)
            m.d.sync += [Cat(cleared, clearing).eq(Cat(cleared, clearing) + 1), issued.eq(0)]
        with m.Elif(leaving & p.inserts):
            for number, bank in enumerate(banks):
                bank.write_fields(p.probe.slot, key=p.probe.key, label=p.label, when=p.probe.slot >> row_bits == number)
            m.d.sync += [issued.eq(p.label + 1), latest_step.eq(p.probe.key.step)]
        with m.If(self.clear):
            m.d.sync += clearing.eq(1)
