"""Cases for the benches of a labeller alone: a fit's own table, and others of the same capacity to swap with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import data
from amaranth.lib.stream import Interface, Signature
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from ...reference.fit import Fit
from ...reference.front_end import FrontEnd
from ...reference.labeller_capacity import LabellerCapacity
from ...reference.status import Status
from ...reference.tables import UNLABELLED, CellMap, Paths, Prototypes, Rules, SparseCells, Table
from ...reference.tables.guard import Guard
from ...reference.tables.hashing import INNER_AXES
from ...rtl.block import Block, Notice, assign, notice
from ...rtl.labellers.banks import TableState
from ...rtl.labellers.core import LabellerCore
from ...rtl.labellers.cost import bounds
from ...rtl.labellers.images import image
from ...rtl.labellers.kinds import KINDS
from ...rtl.labellers.registers import fit_image, register_table
from ...rtl.netlist import to_verilog
from ...rtl.registers import by_name
from ...rtl.table_port import IMAGE_ADDRESS_BITS, IMAGE_WORD_BITS
from ...rtl.unpacker import row_layout
from .bench import TOP, Bench, BenchMaker
from .cases import STALLED_CLOCKS, Case, bits_of, block_bench, notices
from .labeller_frames import Beat, Frame

_SMALL_SIZE = 3  # cells on an axis, or prototypes, of a table that loads quickly
_SHORT_FRAME = 4  # beats of labels
_MOST_CUTS = 12  # places in a frame at which a swap is tried
_WORD_CLOCKS = 400  # more than any word of an image takes, beside emptying the rows of a hash table


def _other_map(table: CellMap, turns: int) -> CellMap:
    coarse = table.labels[tuple(slice(None, None, -(-size // _SMALL_SIZE)) for size in table.labels.shape)]
    labels = np.where(coarse == UNLABELLED, coarse, (coarse + turns) % max(1, table.n_clusters))
    return CellMap(labels, not table.top_cell, table.guarded)


def _other_prototypes(table: Prototypes, turns: int) -> Prototypes:
    guard = table.guard and Guard(table.guard.weights[::-1], table.guard.radii[:_SMALL_SIZE])
    return Prototypes(table.centres[-_SMALL_SIZE:], (table.labels[-_SMALL_SIZE:] + turns) % table.n_clusters, guard)


def _other_rules(table: Rules, turns: int) -> Rules:
    leaves, prototypes = (
        (labels + turns) % table.n_clusters for labels in (table.leaf_labels, table.prototypes.labels)
    )
    return replace(table, leaf_labels=leaves, prototypes=replace(table.prototypes, labels=prototypes))


def _other_sparse_cells(table: SparseCells, turns: int) -> SparseCells:
    """The first few hot cells. Their blocks take the ways that they had, so they fit the same core."""
    few = slice(_SMALL_SIZE * 2**INNER_AXES)
    return replace(table, cells=table.cells[few], labels=(table.labels[few] + turns) % max(1, table.n_clusters))


def _other_paths(table: Paths, turns: int) -> Paths:
    """Every other bin, from the last down, with the planes moved round."""
    few = slice(None, None, -2 if table.resolution > 2 else -1)
    paths, certainties = (np.roll(nodes[:, few], turns, axis=0) for nodes in (table.paths, table.certainties))
    return Paths(table.partitions[::-1], paths // turns, certainties)


_OTHERS: dict[str, Callable[..., Table]] = {
    "cells": _other_map,
    "prototypes": _other_prototypes,
    "rules": _other_rules,
    "sparse": _other_sparse_cells,
    "paths": _other_paths,
}


def other_fit(fit: Fit, turns: int) -> Fit:
    """Another fit for the same core, with its labels rotated by `turns`, and with other ranges for a front end."""
    capacity, quantiser = fit.core_capacity(), fit.quantiser
    table = _OTHERS[fit.table.kind](fit.table, turns)
    if isinstance(quantiser, FrontEnd):
        low = np.floor(quantiser.low + (quantiser.high - quantiser.low) / (turns + 2))
        quantiser = replace(quantiser, low=low, truncates=bool(turns % 2))
    return replace(fit, table=table, quantiser=quantiser, capacity=capacity)


class _LabellerRig(Block):
    """A labeller and its memory, with streams in place of the job and of the table's number."""

    accesses: Interface  # to the table port
    read: Notice  # the `word` of each read
    rows: Interface  # each a `row` and its `table`
    label: Notice  # each point's `number`, or 0 and `outlier`

    def __init__(self, capacity: LabellerCapacity, table: Table) -> None:
        self._capacity, self._table = capacity, table
        tables, row = range(capacity.tables), row_layout(capacity.feature_lanes, capacity.input_bits, 0)
        access = {"table": tables, "writing": 1, "address": IMAGE_ADDRESS_BITS, "value": IMAGE_WORD_BITS}
        super().__init__(
            {
                "accesses": In(Signature(data.StructLayout(access))),
                "read": Out(notice(word=IMAGE_WORD_BITS)),
                "rows": In(Signature(data.StructLayout({"row": row, "table": tables}))),
                "label": Out(notice(number=self._capacity.label_bits, outlier=1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        labeller, memory = KINDS[self._capacity.kind].build(m, self._capacity, [self._table])
        access, port, labels = self.accesses.payload, memory.port, labeller.labels
        m.d.comb += assign(port, go=self.accesses.valid, writing=access.writing, address=access.address)
        m.d.comb += [port.value.eq(access.value), memory.port_table.eq(access.table), self.accesses.ready.eq(port.done)]
        m.d.comb += assign(self.read, valid=port.done & ~access.writing, word=port.word)
        m.d.comb += assign(labeller.rows, valid=self.rows.valid, payload=self.rows.payload.row)
        m.d.comb += [labeller.table.eq(self.rows.payload.table), self.rows.ready.eq(labeller.rows.ready)]
        m.d.comb += assign(self.label, valid=labels.valid, outlier=labels.outliers)
        with m.If(~labels.outliers):
            m.d.comb += self.label.number.eq(labels.labels[0])
        return m


def labeller_bench(fit: Fit, X: NDArray[Any]) -> Bench:
    """X by the table of power-up. Then another is written and read back, and the points take the two in turn."""
    capacity = replace(fit.core_capacity(), point_lanes=1, banks=2, channels=1)
    fits, rig = [fit, replace(other_fit(fit, 1), quantiser=fit.quantiser)], _LabellerRig(capacity, fit.table)
    words = np.pad(fit.quantiser.words(X), ((0, 0), (0, capacity.rows * capacity.feature_lanes - fit.features)))
    clocks = bounds(capacity)

    def labelling(tables: NDArray[np.int64]) -> Case:
        rows = [
            {"row": {"words": row, "end": place == capacity.rows - 1}, "table": table}
            for point, table in zip(words, tables.tolist(), strict=True)
            for place, row in enumerate(point.reshape(capacity.rows, -1).tolist())
        ]
        labels = np.choose(tables, [each.output_words(X) for each in fits])
        found = np.column_stack([np.maximum(labels, 0), labels == UNLABELLED])
        limit = STALLED_CLOCKS * (len(X) * clocks.label + clocks.latency)
        expect = [notices("label_valid", ["label_number", "label_outlier"], found)]
        return Case(limit, send={"rows": bits_of(rig.rows.payload, rows)}, expect=expect)

    other = image(fits[1].table, capacity)
    writes = [{"table": 1, "writing": 1, "address": address, "value": word} for address, word in enumerate(other)]
    read_back = [] if isinstance(fit.table, Rules | SparseCells) else other  # only a learner's can be read
    reads = [{"table": 1, "address": address} for address in range(len(read_back))]
    loading = Case(
        2 * _WORD_CLOCKS * len(other) + capacity.way_rows,
        send={"accesses": bits_of(rig.accesses.payload, writes + reads)},
    )
    loading.expect.append(notices("read_valid", ["read_word"], [[word] for word in read_back]))
    cases = [labelling(np.zeros(len(X), np.int64)), loading, labelling(np.arange(len(X)) % 3 % 2)]
    return block_bench(fit.table.kind, rig, cases)


class _Script:
    """Steps for `labeller_bench.Host`. It follows which fit is `live` on each channel, to know the labels."""

    def __init__(self, fit: Fit, X: NDArray[Any]) -> None:
        self.capacity, self._X = fit.core_capacity(), X
        self.live: list[Fit | None] = [fit, *[None] * (2**self.capacity.channel_bits - 1)]
        self.steps: list[list[Any]] = []
        self._fit, self._bounds = fit, bounds(self.capacity)
        self._registers, self._rng = by_name(register_table(self.capacity)), np.random.default_rng(0)
        self._points = 0  # so far, which limits how many can still be under way

    def add(self, step: str, *arguments: Any, words: int = 1) -> None:
        work = self._bounds.latency + self._bounds.label_wait + self._points * self._bounds.label
        self.steps.append(
            [step, STALLED_CLOCKS * work + _WORD_CLOCKS * (words + 1) + self.capacity.way_rows, *arguments]
        )

    def write(self, name: str, *values: int) -> None:
        self.add("write", self._registers[name].address, values, words=len(values))

    def check(self, **readings: int) -> None:
        for name, wanted in readings.items():
            self.add("read", name, self._registers[name].address, wanted)

    def wait_for(self, state: TableState) -> None:
        self.add("wait_for", self._registers["table_state"].address, state)

    def frame(self, points: int | None = None, channel: int = 0) -> tuple[Frame, list[Beat]]:
        """All of X or a few of its points, and their reply if they begin now."""
        X = self._X if points is None else self._X[self._rng.integers(len(self._X), size=points)]
        frame, fit = Frame(self._fit.input_words(X), self.capacity, self._rng, channel), self.live[channel]
        self._points += len(X)
        return frame, frame.reply(fit.output_words(X) if fit else np.full(len(X), UNLABELLED))

    def begin_frame(self, points: int | None = None, channel: int = 0) -> list[Beat]:
        """The beats of a frame whose labels are now expected."""
        frame, reply = self.frame(points, channel)
        self.add("expect", reply)
        return frame.beats

    def label(self, points: int | None = None, channel: int = 0) -> None:
        self.add("send", self.begin_frame(points, channel))

    def drain(self) -> None:
        self.add("drain")
        self._points = 0

    def begin_load(self, fit: Fit, channel: int = 0) -> list[int]:
        words = fit_image(fit, self.capacity)
        self.write("channel", channel)
        self.write("load", len(words))
        if self.capacity.banks == 1:
            self.live[channel] = None
        return words

    def fill(self, words: Sequence[int]) -> None:
        self.wait_for(TableState.LOADING)
        self.write("table_address", 0)
        self.write("table_data", *words)

    def swap(self, fit: Fit, channel: int = 0) -> None:
        self.write("swap", 1)
        self.live[channel] = fit

    def bench(self, name: str) -> Bench:
        self.drain()
        return Bench(name, to_verilog(LabellerCore(self._fit), TOP), "labeller_bench", [{"script": self.steps}])


def core_bench(fit: Fit, X: NDArray[Any]) -> Bench:
    """X from power-up, with stalls and no register access; then frames of one and two points with no gap."""
    script = _Script(fit, X)
    script.add("stall", True, True)
    script.label()
    script.add("stall", False, False)
    script.add("send", [beat for points in (1, 2, 1, 1, 9) for beat in script.begin_frame(points)])
    script.drain()
    script.check(status=Status.OK, swaps=0, table_state=TableState.LIVE)
    return script.bench("core")


def swap_bench(fit: Fit, X: NDArray[Any]) -> Bench:
    """Swaps after each beat of a frame, a load that must wait, loads that fail, a reset, and any channels."""
    script, others = _Script(fit, X), cycle([other_fit(fit, turns) for turns in (1, 2, 3)])
    script.add("stall", False, True)
    swaps = _swap_at_every_beat(script, others.__next__)
    _load_behind_held_labels(script, others.__next__)
    _abandon_loads(script, others.__next__)
    script.check(swaps=swaps + 3)
    if script.capacity.channels > 1:
        _interleave_channels(script, others.__next__)
    return script.bench("swaps")


def _swap_at_every_beat(script: _Script, next_fit: Callable[[], Fit]) -> int:
    """The frame that is cut keeps its table, and the one right behind it has the new one. Returns the swaps."""
    points = _SHORT_FRAME * script.capacity.point_lanes
    beats = len(script.frame(points)[0].beats)
    cuts = np.unique(np.linspace(1, beats, _MOST_CUTS).astype(int)).tolist()

    def cut_frame(cut: int, act: Callable[[], Any]) -> Any:
        frame = script.begin_frame(points)
        script.add("send", frame[:cut])
        result = act()
        if cut < beats:
            script.check(table_state=TableState.WAITING)
        script.add("send", frame[cut:] + script.begin_frame(points))
        return result

    for cut in cuts:
        fit = next_fit()
        # With one bank, the load itself must wait for the frame's end.
        begin = partial(script.begin_load, fit)
        script.fill(cut_frame(cut, begin) if script.capacity.banks == 1 else begin())
        cut_frame(cut, partial(script.swap, fit))
        script.check(table_state=TableState.LIVE)
    return len(cuts)


def _load_behind_held_labels(script: _Script, next_fit: Callable[[], Fit]) -> None:
    """A bank is not filled while a frame that it labels is inside the core."""
    first, second = next_fit(), next_fit()
    script.fill(script.begin_load(first))
    script.drain()
    script.add("hold_labels")
    script.label(1)
    script.swap(first)
    words = script.begin_load(second)
    script.check(table_state=TableState.WAITING)
    script.add("stall", True, True)
    script.fill(words)
    script.swap(second)
    script.label(_SHORT_FRAME)


def _abandon_loads(script: _Script, next_fit: Callable[[], Fit]) -> None:
    """Neither a swap that comes a word too soon, nor a reset in a load and a frame, lets half a table label."""
    fit = next_fit()
    script.fill(script.begin_load(fit)[:-1])
    script.write("swap", 1)
    script.check(table_state=TableState.REFUSED)
    script.label(_SHORT_FRAME)
    script.drain()
    script.fill(script.begin_load(fit)[:-1])
    script.add("send", script.begin_frame(_SHORT_FRAME * script.capacity.point_lanes)[:-1])
    script.add("reset")
    script.label(_SHORT_FRAME)
    script.check(table_state=TableState.LIVE, status=Status.OK if script.live[0] else Status.NOT_FITTED)
    script.fill(script.begin_load(fit))
    script.swap(fit)
    script.drain()
    script.add("reset")
    script.label(_SHORT_FRAME)


def _interleave_channels(script: _Script, next_fit: Callable[[], Fit]) -> None:
    """Every TID takes turns, point by point, as each channel gets a table. One with none gives −1."""
    for loaded in range(1, script.capacity.channels):
        fit = next_fit()
        script.fill(script.begin_load(fit, loaded))
        turns = [_turns(script, channel) for channel in range(len(script.live))]
        _send_turns(script, [own[0] for own in turns])
        script.swap(fit, loaded)
        # Other channels' frames end, and the swap still waits for its own.
        rounds = zip_longest(*(own[1:] for channel, own in enumerate(turns) if channel != loaded))
        _send_turns(script, [turn for round_ in rounds for turn in round_ if turn])
        script.check(table_state=TableState.WAITING)
        _send_turns(script, turns[loaded][1:] + _turns(script, loaded))
        script.check(table_state=TableState.LIVE, swaps=1)


def _turns(script: _Script, channel: int) -> list[tuple[list[Beat], Beat]]:
    """A frame, as the beats of each point or bundle, with its reply."""
    frame, reply = script.frame(_SHORT_FRAME * script.capacity.point_lanes, channel)
    spans = zip(frame.first_beats, frame.last_beats, reply, strict=True)
    return [(frame.beats[first : last + 1], answer) for first, last, answer in spans]


def _send_turns(script: _Script, turns: list[tuple[list[Beat], Beat]]) -> None:
    script.add("expect", [answer for _, answer in turns])
    script.add("send", [beat for beats, _ in turns for beat in beats])


def benches_for(fit: Fit) -> dict[str, BenchMaker]:
    """The labeller's own bench has the name of its kind of table."""
    return {fit.table.kind: labeller_bench, "core": core_bench, "swaps": swap_bench}
