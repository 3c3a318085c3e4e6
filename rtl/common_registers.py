"""The registers that all cores share, and the plan of the address space.

| addresses | hold |
| --- | --- |
| 0x000 … 0x03c | identity, control, a fit's counts, and the cycle counters of four phases |
| 0x040 … 0x07c | sizes |
| 0x080 … 0x0bc | a learner's settings |
| 0x0c0 … 0x0fc | events, refusals, the way in, and the window onto the table |
| 0x100 … 0x13fc | a learner's lists |
| 0x1400 … 0x1afc | the front end's lists |
| 0x1b00 … 0x1bfc | the cycle counters of further phases |
| 0x1c00 … 0x1cfc | further sizes |
| 0x1d00 … 0x1dfc | banks and channels |
| 0x1e00 … 0x1e1c | the dither's steps |
| 0x1e20 | a fit frame's packets |
| 0x1e3c … 0x1e7c | the guard |
| 0x1f00 … 0x1f3c | records, fading and k-means |
"""

from collections.abc import Sequence
from enum import IntFlag
from typing import Any

import numpy as np

from ..reference.capacity import MAX_FRAME_PACKETS
from ..reference.clusterer import Clusterer
from ..reference.front_end import GAIN_BITS, FrontEnd, unit_gain
from ..reference.quantiser import Quantiser
from .axi import WORD_BITS
from .dither import dithered_features
from .front_end import flag_names, gap_names
from .kmeans.registers import kmeans_registers, refined_words
from .record_registers import phases_of, record_registers
from .registers import (
    REASON_SHIFT,
    WORD_MASK,
    Access,
    Refusal,
    Register,
    by_address,
    by_name,
    constant,
    reading,
    setting,
)
from .table_port import IMAGE_ADDRESS_BITS

PREDICT = "predict"  # the phase in which a core labels a frame; all others are a fit's

_CYCLE_BITS = 48
_CYCLE_ADDRESSES = [*range(0x20, 0x40, 8), *range(0x1B00, 0x1C00, 8)]


class Event(IntFlag):
    """The bits of the interrupt registers."""

    FITTED = 1
    LABELLED = 2
    FAILED = 4


def size_of(capacity: Any, field: str, address: int, name: str | None = None) -> Register:
    """A constant that tells one of the core's sizes."""
    return Register(
        address, name or field, Access.CONSTANT, f"capacity `{field}`", reset=int(getattr(capacity, field)), size=field
    )


def bus_registers(identity: str) -> list[Register]:
    """What a host needs in order to know the core, and to know that its writes were taken."""
    refusal = f"0, or the first refused write: its address, and from bit {REASON_SHIFT} the reason"
    return [
        constant(0x00, "identity", f'"{identity}" in ASCII', int.from_bytes(identity.encode())),
        reading(0xCC, "refusal", refusal, (max(Refusal) + 1 << REASON_SHIFT) - 1),
        setting(0xD8, "echo", "once a write to it reads back, all earlier writes have landed", 0, 1, anytime=True),
        setting(0xDC, "slverr", "1: a refused write, or a read of an unused address, gets SLVERR", 0, 1, anytime=True),
        Register(0xEC, "clear_refusal", Access.COMMAND, "write 1: `refusal` becomes 0", low=1, high=1, anytime=True),
    ]


def size_registers(capacity: Any) -> list[Register]:
    """The sizes of the streams and of their words."""
    return [
        size_of(capacity, "features", 0x40, "max_features"),
        size_of(capacity, "input_bits", 0x48),
        size_of(capacity, "bus_words", 0x60),
        size_of(capacity, "front_end", 0x68),
        size_of(capacity, "user_bits", 0x6C),
        size_of(capacity, "point_lanes", 0x78),
        size_of(capacity, "gaps", 0x7C, "max_gaps"),
        size_of(capacity, "guard", 0x1E40),
    ]


def event_registers() -> list[Register]:
    events, every = "bit 0: a fit is done; 1: a frame is labelled; 2: either failed", int(~Event(0))
    return [
        setting(0xC0, "interrupt_enable", "the events that raise `irq`", 0, every, anytime=True),
        reading(0xC4, "events", events, every),
        Register(0xC8, "clear_events", Access.COMMAND, "each bit clears its event", high=every, anytime=True),
    ]


def table_registers(words: int = 2**IMAGE_ADDRESS_BITS - 1) -> list[Register]:
    """The window onto a table whose image has at most `words` words."""
    return [
        setting(0xF0, "table_address", "the word of the image that `table_data` reaches next", 0, words, anytime=True),
        Register(0xF4, "table_data", Access.WINDOW, "that word; each access moves on to the next"),
    ]


def with_common_registers(
    capacity: Any,
    identity: str,
    phases: Sequence[str],
    last_status: int,
    own: list[Register],
    image_words: int = 2**IMAGE_ADDRESS_BITS - 1,
) -> list[Register]:
    """All registers of a core with a learner. `phases` are numbered from 1. A clusterer has `clusters` in `own`."""
    phases = phases_of(phases, capacity)
    numbered = ", ".join(f"{number} {phase}" for number, phase in enumerate(["idle", *phases]))
    cycles = "clocks in this phase since `start`"
    registers = [
        *bus_registers(identity),
        *size_registers(capacity),
        *event_registers(),
        *table_registers(max(image_words, refined_words(capacity))),
        size_of(capacity, "records", 0x1F00),
        *record_registers(capacity),
        *kmeans_registers(capacity),
        Register(0x04, "start", Access.COMMAND, "write 1: the next frame is a fit", low=1, high=1),
        reading(0x08, "phase", numbered, len(phases)),
        reading(0x0C, "status", "how the last job ended", last_status),
        *(
            reading(_CYCLE_ADDRESSES[n], f"{phase}_cycles", cycles, 2**_CYCLE_BITS - 1, words=2)
            for n, phase in enumerate(phases)
        ),
        constant(0x64, "serial", "1: the serial architecture; 0: the pipelined one", int(capacity.serial)),
        setting(0x80, "frame_points", "points in the fit frame; 0 for any number", 0, WORD_MASK),
        setting(0x1E20, "frame_packets", "packets in the fit frame, each ended by TLAST", 1, MAX_FRAME_PACKETS),
        setting(
            0x84, "features", "words per point" + ", without a target" * capacity.target_words, 1, capacity.features
        ),
        setting(0xE8, "aligned", "1: each point starts a beat; 0: frames are dense", 0, 1, keeps_fit=True),
    ]
    if clusters := by_name(own).get("clusters"):
        steps = "words between two of a feature's levels; 0 for no dither"
        registers += [
            setting(0xD0, "cluster", "selects a cluster", 0, clusters.high - 1, anytime=True),
            reading(0xD4, "cluster_size", "its points; 0 if there is no such cluster", WORD_MASK),
            setting(0x1E00, "dither_steps", steps, 0, 2**capacity.input_bits - 1, length=dithered_features(capacity)),
        ]
    if capacity.front_end:
        each, unit = capacity.features, unit_gain(capacity.input_bits)
        registers += [
            setting(0xE0, "signed_samples", "1: samples and offsets are two's complement", 0, 1),
            setting(0xE4, "truncate_samples", "1: drop the fraction; 0: round to nearest", 0, 1),
            setting(0x1800, "offsets", "each feature's sample that becomes word 0", 0, 2**16 - 1, length=each),
            setting(
                0x1900, "gains", f"each feature's; {unit} is a gain of 1", 0, 2**GAIN_BITS - 1, length=each, reset=unit
            ),
            reading(0x1A00, "saturated", "samples clipped in the latest frame; stops at 2³¹", 2**31, length=each),
            *(
                setting(
                    0x1400 + 0x100 * n, name, "a gap's start, and from bit 16 its length", 0, WORD_MASK, length=each
                )
                for n, name in enumerate(gap_names(capacity))
            ),
        ]
    if capacity.guard:
        registers.append(setting(0x1E44, "marks_saturation", "1: words 0 and full scale are marks, and give −1", 0, 1))
    if capacity.guard and capacity.front_end:
        registers.append(setting(0x1E3C, "mark_samples", "1: the front end marks what saturates", 0, 1))
    return by_address(registers + own)


def front_end_values(quantiser: Quantiser, capacity: Any) -> dict[str, int | list[int]]:
    """The settings that scale as `quantiser` does. Words that the host has scaled pass unchanged."""
    if not capacity.front_end:
        return {}
    offsets, gains = np.zeros(capacity.features, np.int64), np.full(capacity.features, unit_gain(capacity.input_bits))
    gaps = np.zeros((capacity.gaps, capacity.features), np.int64)
    flags = [False] * 3
    if isinstance(quantiser, FrontEnd):
        used = slice(len(quantiser.low))
        offsets[used], gains[used] = quantiser.offsets % 2**16, quantiser.gains
        flags = [quantiser.samples == "signed", quantiser.truncates, quantiser.marks_saturation]
        capacity.admit_scaling(quantiser)
        for feature in range(len(quantiser.low)):
            starts, ends = quantiser.gaps_of(feature).astype(np.int64).T
            gaps[: len(starts), feature] = starts % 2**WORD_BITS | (ends - starts) << WORD_BITS
    lists = {"offsets": offsets, "gains": gains} | dict(zip(gap_names(capacity), gaps, strict=True))
    named = dict(zip(flag_names(capacity), map(int, flags), strict=False))
    return named | {name: values.tolist() for name, values in lists.items()}


def input_values(model: Clusterer, capacity: Any) -> dict[str, int | list[int]]:
    """The settings that bring a fitted model's points to its learner: the scaling, and the dither."""
    steps, count = (
        model.quantiser_.scale_steps(model.input_step_).astype(np.int64).tolist(),
        dithered_features(capacity),
    )
    marks = {"marks_saturation": int(model.quantiser_.marks_saturation)} if capacity.guard else {}
    return front_end_values(model.quantiser_, capacity) | marks | {"dither_steps": (steps + [0] * count)[:count]}
