"""A labeller alone: a core with no learner, whose table is in the bitstream or comes from a host."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring

from ...reference.errors import InputError
from ...reference.fit import Fit
from ...reference.labeller_capacity import TABLE_SIZES, LabellerCapacity
from ...reference.status import Status
from ..axi import WORD_BITS
from ..block import Fields, assign, select
from ..common_registers import Event
from ..core import Core, keep_events
from ..front_end import FrontEnd, settings_signature
from ..register_file import RegisterFile
from ..unpacker import Unpacker, row_layout
from .banks import Banks
from .images import Header, kind_word
from .kinds import KINDS, exactly
from .output_queue import OutputQueue
from .ports import Labeller, TableMemory
from .registers import fit_checksum, most_fit_words, register_table
from .scalings import Scalings, scaling_words


class LabellerCore(Core):
    """Labels every frame on `s_axis`, from power-up and with no gap between frames. The model is `Fit.predict`.

    Give a `Fit`, or one for each of the first channels; or a `LabellerCapacity`, for a core that a host must load.
    Keywords change the capacity.

        s_axis ─► banks ─► unpacker ─► output queue ─► front end ─► labeller ─► output queue ─► m_axis
                    ▲                   (credits)          ▲           ▲          (labels)
        s_axi ─► registers ─────────────────────────► scalings ─► table memory

    Examples
    --------
    >>> from inkcell.reference import HiDUALM
    >>> fit = HiDUALM(2).fit([[0, 0], [0, 1], [9, 9], [9, 8]]).freeze()
    >>> len(LabellerCore(fit, point_lanes=4).m_axis.tdata)
    64
    """

    def __init__(self, source: Fit | Sequence[Fit] | LabellerCapacity | None = None, **sizes: Any) -> None:
        self.fits, capacity = _fits_and_capacity(source, sizes)
        capacity.require_bundles()
        super().__init__(capacity, register_table(capacity), capacity.channel_bits)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity = self.capacity
        m.submodules.registers = registers = RegisterFile(self.registers)
        wiring.connect(m, wiring.flipped(self.s_axi), registers.bus)
        labeller, memory = KINDS[capacity.kind].build(m, capacity, [fit.table for fit in self.fits])
        m.submodules.queue = queue = _output_queue(capacity, labeller)
        wiring.connect(m, queue.beats, wiring.flipped(self.m_axis))
        wiring.connect(m, labeller.labels, queue.labels)

        banks = self._build_banks(m, registers, queue)
        m.d.comb += memory.port_table.eq(banks.port_table)
        table = self._unpack(m, banks, queue)
        if capacity.front_end:
            rows, table = self._scale(m, queue.o, table, banks, memory, registers.readings)
        else:
            rows = queue.o
            wiring.connect(m, banks.port, memory.port)
        row = rows.payload
        m.d.comb += assign(labeller.rows.payload, words=row.words, others=row.others, end=row.end)
        m.d.comb += [labeller.rows.valid.eq(rows.valid), rows.ready.eq(labeller.rows.ready), labeller.table.eq(table)]
        self._report(m, registers, banks, queue)
        return m

    def _build_banks(self, m: Module, registers: RegisterFile, queue: OutputQueue) -> Banks:
        capacity, beats = self.capacity, self.s_axis
        header = {Header.KIND: exactly(kind_word(capacity.kind, capacity)), Header.FEATURES: exactly(capacity.features)}
        header |= KINDS[capacity.kind].header(capacity)
        m.submodules.banks = banks = Banks(
            capacity,
            preloaded=len(self.fits),
            most_words=most_fit_words(capacity),
            header={scaling_words(capacity) + address: values for address, values in header.items()},
            most_frames=2 * queue.depth,  # the unpacker holds fewer than the queue
        )
        wiring.connect(m, registers.table, banks.host)
        commands = registers.commands
        m.d.comb += assign(banks, channel=registers.settings.channel, load=commands.load, swap=commands.swap)
        m.d.comb += assign(banks.beat, valid=beats.tvalid & beats.tready, last=beats.tlast)
        m.d.comb += banks.beat.channel.eq(getattr(beats, "tid", 0))
        m.d.sync += banks.frame_left.eq(self.m_axis.tvalid & self.m_axis.tready & self.m_axis.tlast)
        return banks

    def _unpack(self, m: Module, banks: Banks, queue: OutputQueue) -> Value:
        """Turn beats into the queue's rows, and return each row's table.

        A frame's table is settled as its beats enter the core, and passes through the unpacker as part of TUSER.
        """
        capacity, beats = self.capacity, self.s_axis
        tag = data.StructLayout({"user": capacity.user_bits, "table": len(banks.table), "usable": 1})
        m.submodules.unpacker = unpacker = Unpacker(
            bus_words=capacity.bus_words,
            lanes=capacity.feature_lanes,
            bits=_sample_bits(capacity),
            features=capacity.features,
            user_bits=tag.size,
            point_lanes=capacity.point_lanes,
            channel_bits=capacity.channel_bits,
            dense=capacity.dense,
        )
        m.d.comb += assign(unpacker, features=capacity.features, open=1, bundled=capacity.point_lanes > 1)
        plain = {
            name: getattr(beats, name) for name in ("tdata", "tkeep", "tlast", "tvalid", "tid") if hasattr(beats, name)
        }
        m.d.comb += [*assign(unpacker.i, **plain), beats.tready.eq(unpacker.i.tready)]
        m.d.comb += unpacker.i.tuser.eq(Cat(getattr(beats, "tuser", Const(0, 0)), banks.table, banks.usable))

        row = unpacker.o.payload
        tagged = tag(row.user)
        m.d.comb += assign(queue.i.payload, **{name: row[name] for name, _ in row.shape()} | {"user": tagged.user})
        m.d.comb += [queue.i.valid.eq(unpacker.o.valid), unpacker.o.ready.eq(queue.i.ready)]
        m.d.comb += queue.usable.eq(tagged.usable)
        return tagged.table

    def _scale(
        self, m: Module, rows: stream.Interface, table: Value, banks: Banks, memory: TableMemory, readings: Fields
    ) -> tuple[stream.Interface, Value]:
        """Pass rows through the front end, which carries each one's table in place of its channel."""
        capacity = self.capacity
        m.submodules.scalings = scalings = Scalings(capacity, [fit.quantiser for fit in self.fits])
        m.submodules.front_end = front = FrontEnd(
            capacity, capacity.feature_lanes, settings_signature(capacity), len(table)
        )
        wiring.connect(m, banks.port, scalings.port)
        wiring.connect(m, scalings.rest, memory.port)
        wiring.connect(m, scalings.settings, front.settings)
        m.d.comb += assign(scalings, port_table=banks.port_table, settings_of=table)
        row = rows.payload
        m.d.comb += assign(front.i.payload, words=row.words, end=row.end, last=row.last, channel=table)
        m.d.comb += [front.i.valid.eq(rows.valid), rows.ready.eq(front.i.ready)]
        m.d.comb += readings.saturated.eq(front.saturated)
        return front.o, front.o.payload.channel

    def _report(self, m: Module, registers: RegisterFile, banks: Banks, queue: OutputQueue) -> None:
        readings, beats = registers.readings, self.m_axis
        torn, happened = Signal(), keep_events(m, registers, self.irq)
        given = beats.tvalid & beats.tready
        events = {
            Event.FITTED: banks.swapped,
            Event.LABELLED: given & beats.tlast,
            Event.FAILED: given & (queue.beat_torn | ~queue.beat_usable),
        }
        m.d.sync += happened.eq(select(list(events.values()), list(events)))
        with m.If(given & beats.tlast):
            m.d.sync += torn.eq(queue.beat_torn)
        status = Mux(torn, Status.FRAME_TORN, Mux(banks.whole, Status.OK, Status.NOT_FITTED))
        m.d.comb += assign(readings, status=status, table_state=banks.state, swaps=banks.swaps)
        m.d.comb += readings.preloaded.eq(fit_checksum(self.fits[0], self.capacity) if self.fits else 0)


def _output_queue(capacity: LabellerCapacity, labeller: Labeller) -> OutputQueue:
    """The queue of a labeller alone. Its credits cover the front end too, so only the labeller ever stalls that."""
    row = row_layout(
        capacity.feature_lanes, _sample_bits(capacity), capacity.user_bits, capacity.point_lanes, capacity.channel_bits
    )
    return OutputQueue(row, capacity.label_bits, labeller.under_way + front_end_latency(capacity))


def front_end_latency(capacity: LabellerCapacity) -> int:
    return FrontEnd.latency_of(capacity) if capacity.front_end else 0


def _sample_bits(capacity: LabellerCapacity) -> int:
    return WORD_BITS if capacity.front_end else capacity.input_bits


def _fits_and_capacity(
    source: Fit | Sequence[Fit] | LabellerCapacity | None, sizes: dict[str, Any]
) -> tuple[list[Fit], LabellerCapacity]:
    if source is None or isinstance(source, LabellerCapacity):
        return [], replace(source, **sizes) if source else LabellerCapacity(**sizes)
    fits = list(source) if isinstance(source, Sequence) else [source]
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise InputError("a labeller takes a fit, a list of fits, or a capacity; a model's `freeze` gives its fit")
    first = fits[0]
    if not first.capacity:  # then each size is the largest that any fit needs
        defaults = [fit.core_capacity() for fit in fits]
        sizes = {name: max(getattr(each, name) for each in defaults) for name in (*TABLE_SIZES, "gaps")} | sizes
        options = {name: any(getattr(each, name) for each in defaults) for name in ("front_end", "guard")}
        sizes = {"channels": len(fits)} | options | sizes
    capacity = first.with_core(first.capacity, **sizes).core_capacity()
    if len(fits) > capacity.channels:
        raise InputError(f"there are {len(fits)} fits, but the core has channels = {capacity.channels}")
    return [fit.with_core(capacity) for fit in fits], capacity
