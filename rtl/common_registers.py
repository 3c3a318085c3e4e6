"""The registers that both cores have, and what a fitted model puts in them."""

from collections.abc import Sequence
from enum import IntFlag
from typing import Any

import numpy as np

from ..reference.front_end import GAIN_BITS, FrontEnd, unit_gain
from .registers import Access, Register, constant, reading, setting

_CYCLE_BITS = 48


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


def with_common_registers(
    capacity: Any, identity: str, phases: Sequence[str], last_status: int, own: list[Register]
) -> list[Register]:
    """The whole table, by address. `phases` names the four after idle, and `own` must have `clusters`."""
    numbered = ", ".join(f"{number} {phase}" for number, phase in enumerate(["idle", *phases]))
    clusters = next(entry.high for entry in own if entry.name == "clusters")
    events, every = "bit 0: a fit is done; 1: a frame is labelled; 2: either failed", int(~Event(0))
    table = [
        constant(0x00, "identity", f'"{identity}" in ASCII', int.from_bytes(identity.encode())),
        Register(0x04, "start", Access.COMMAND, "write 1: the next frame is a fit", low=1, high=1),
        reading(0x08, "phase", numbered, len(phases)),
        reading(0x0C, "status", "how the last job ended", last_status),
        *(
            reading(0x20 + 8 * n, f"{phase}_cycles", "clocks in this phase since `start`", 2**_CYCLE_BITS - 1, words=2)
            for n, phase in enumerate(phases)
        ),
        size_of(capacity, "features", 0x40, "max_features"),
        size_of(capacity, "input_bits", 0x48),
        size_of(capacity, "bus_words", 0x60),
        constant(0x64, "serial", "1: the serial architecture; 0: the pipelined one", int(capacity.serial)),
        size_of(capacity, "front_end", 0x68),
        size_of(capacity, "user_bits", 0x6C),
        size_of(capacity, "point_lanes", 0x78),
        setting(0x80, "frame_points", "points in the fit frame", 1, 2**32 - 1),
        setting(0x84, "features", "words per point", 1, capacity.features),
        setting(0xC0, "interrupt_enable", "the events that raise `irq`", 0, every, anytime=True),
        reading(0xC4, "events", events, every),
        Register(0xC8, "clear_events", Access.COMMAND, "each bit clears its event", high=every, anytime=True),
        setting(0xD0, "cluster", "selects a cluster", 0, clusters - 1, anytime=True),
        reading(0xD4, "cluster_size", "its points; 0 if there is no such cluster", 2**32 - 1),
    ]
    if capacity.front_end:
        each, unit = capacity.features, unit_gain(capacity.input_bits)
        table += [
            setting(0xE0, "signed_samples", "1: samples and offsets are two's complement", 0, 1),
            setting(0xE4, "truncate_samples", "1: drop the fraction; 0: round to nearest", 0, 1),
            setting(0x1800, "offsets", "each feature's sample that becomes word 0", 0, 2**16 - 1, length=each),
            setting(0x1900, "gains", f"in units of 1/{unit}", 0, 2**GAIN_BITS - 1, length=each, reset=unit),
            reading(0x1A00, "saturated", "samples clipped in the latest frame; stops at 2³¹", 2**31, length=each),
        ]
    return sorted(table + own, key=lambda entry: entry.address)


def front_end_values(quantiser: object, capacity: Any) -> dict[str, int | list[int]]:
    """The settings that scale as `quantiser` does. Words that the host has scaled pass unchanged."""
    if not capacity.front_end:
        return {}
    offsets, gains = np.zeros(capacity.features, np.int64), np.full(capacity.features, unit_gain(capacity.input_bits))
    signed = truncates = False
    if isinstance(quantiser, FrontEnd):
        used = slice(len(quantiser.low))
        offsets[used], gains[used] = quantiser.offsets % 2**16, quantiser.gains
        signed, truncates = quantiser.samples == "signed", quantiser.truncates
    flags = {"signed_samples": int(signed), "truncate_samples": int(truncates)}
    return {**flags, "offsets": offsets.tolist(), "gains": gains.tolist()}
