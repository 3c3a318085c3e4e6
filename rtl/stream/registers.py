"""The register table of a stream core: its learner's sizes and settings, and the stream's own."""

from collections.abc import Mapping
from dataclasses import replace

from ...reference.stream.cores import LONGEST_FRAME
from ...reference.stream.settings import MAX_DOUBTS, MAX_PATIENCE
from ...reference.stream.tracker import Tracker
from ..common_registers import size_of
from ..registers import WORD_MASK, Access, Register, by_address, by_name, constant, reading, setting
from .shapes import Shapes

SIZES = {"tracks": 0x1F40, "silent_tracks": 0x1F44}  # these read 0 in a core for jobs

Values = Mapping[str, int | list[int]]

_ONLY_FOR_JOBS = ("start", "cluster", "aligned", "turn")
_READINGS = ("refusal", "events", "status", "saturated")
COUNTERS = {
    "frames": "frames that have begun since `run`",
    "fits": "fits that have been swapped in; it wraps at 2¹⁶",
    "fit_frame": "the frame from which the latest of those came",
    "unlearnt_frames": "frames that found the learner busy",
    "failed_fits": "frames that the learner took, and that gave no fit",
    "skipped_sets": "frames whose records were skipped",
    "untracked": "clusters that found no free track",
}


def register_table(shapes: Shapes) -> list[Register]:
    capacity = shapes.capacity
    learners = [
        replace(entry, low=capacity.features, reset=capacity.features) if entry.name == "features" else entry
        for entry in shapes.learner.register_table(shapes.for_jobs)
        if entry.name not in _ONLY_FOR_JOBS and (entry.access != Access.READING or entry.name in _READINGS)
    ]
    own = [
        reading(0x08, "phase", "0: stopped, so that settings can change; 1: not yet", 1),
        constant(0xE8, "aligned", "1: each point starts a beat", 1),
        *(size_of(capacity, name, address) for name, address in SIZES.items()),
        setting(0x1F48, "run", "1: begin a stream; 0: end it, and give frames −1", 0, 1, anytime=True),
        setting(0x1F4C, "lockstep", "1: each frame waits for the learner and for the last frame's records", 0, 1),
        setting(0x1F50, "patience", "the fits in a row that a cluster can miss", 0, MAX_PATIENCE),
        setting(0x1F54, "doubts", "the fits in a row that are dropped if they merge two clusters", 0, MAX_DOUBTS),
        *(reading(0x1F60 + 4 * n, name, doc, WORD_MASK) for n, (name, doc) in enumerate(COUNTERS.items())),
    ]
    if shapes.wraps:
        periods = "each axis's `last_words` if it wraps, and else 0"
        own.append(setting(0x1F80, "periods", periods, 0, 2**capacity.input_bits - 1, length=capacity.features))
    return by_address(learners + own)


def stream_values(tracker: Tracker, shapes: Shapes) -> Values:
    """The settings, in order, by which a core follows this tracker. The last is `run`."""
    settings = tracker.settings
    values = dict(shapes.learner.plan_job(tracker.example, shapes.for_jobs, LONGEST_FRAME).values)
    values |= {"frame_points": settings.frame_points or 0, "frame_packets": settings.frame_packets}
    values |= {"memory": settings.memory_word, "periods": tracker.periods.tolist(), "send_records": 1}
    values |= {"patience": settings.patience, "doubts": tracker.doubts, "lockstep": int(settings.lockstep), "run": 1}
    registers = by_name(register_table(shapes))
    return {name: value for name, value in values.items() if name in registers}
