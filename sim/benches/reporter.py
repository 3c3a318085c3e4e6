"""Cases for `reporter_bench`: random streams, and each frame's packet by the model, were it sent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...reference.frame_records import Header, frame_records
from ...rtl.netlist import to_verilog
from ...rtl.reporter import ROSTER_ENTRY, Reporter, ReporterSizes
from .bench import TOP, Bench
from .cases import bits_of, input_ports

# Each stream's pace, and its frames. `reporter_bench` says what each pace is.
_STREAMS = [("lockstep", 7), ("shortest", 6), ("blocked", 6), ("rushed", 60), ("lockstep", 3)]
_SLOWEST = 40  # times a set's clocks, under the heaviest stalls


def reporter_bench(sizes: ReporterSizes, longest_run: int = 4) -> Bench:
    """The last stream is first torn by a reset. One point of the first comes `longest_run` times in a row."""
    block, random = Reporter(sizes), np.random.default_rng(0)
    cases = [
        _stream(block, random, pace, frames, longest_run if n == 0 else 1) for n, (pace, frames) in enumerate(_STREAMS)
    ]
    cases[0] |= {"inputs": input_ports(block), "tracks": sizes.tracks, "shortest_frame": sizes.shortest_frame}
    cases[0]["clock_limit"] = longest_run + _SLOWEST * sizes.shortest_frame * sum(frames for _, frames in _STREAMS)
    cases[-1]["reset_after"] = 2 * sizes.tracks + sizes.record_clocks + 60
    return Bench("reporter", to_verilog(block, TOP), "reporter_bench", cases)


def _stream(block: Reporter, random: np.random.Generator, pace: str, frames: int, run: int) -> dict[str, Any]:
    sizes, words = block.sizes, 2**block.sizes.input_bits
    choices = [0, words - 1, words, random.integers(1, words), 5, 6]  # the short ones make ties
    periods = random.choice(choices, sizes.features) * sizes.wraps
    made = []
    for number, (facts, roster) in zip(range(frames), _fits(sizes, random, pace == "shortest"), strict=False):
        frame = _frame(block, random, facts, roster, periods, run if number == 2 else 1)
        made.append(frame | {"send": pace == "shortest" or not number or random.random() < 0.85})
    return {"pace": pace, "periods": bits_of(block.periods, [periods.tolist()])[0], "frames": made, "reset_after": 0}


def _fits(sizes: ReporterSizes, random: np.random.Generator, full: bool) -> Iterator[tuple[dict[str, int], list[Any]]]:
    """Each frame's facts and its roster. The first has no fit, though its bank holds tracks."""

    def entry(slot: int) -> dict[str, int]:
        identity = slot + sizes.tracks * int(random.integers(2 ** ROSTER_ENTRY["identity"].width // sizes.tracks))
        flags = random.random(3) < ([1, 0.5, 0] if full else [0.7, 0.5, 0.3])
        return {"identity": identity} | dict(zip(("present", "new", "gone"), map(int, flags), strict=True))

    fit, bank, roster = 0, int(random.integers(2)), [entry(slot) for slot in range(sizes.tracks)]
    while True:
        counts = dict(zip(("frame", "fit_frame", "unlearnt"), random.integers(2**32, size=3).tolist(), strict=True))
        facts = counts | {"fit": fit, "has_fit": int(fit > 0), "bank": bank, "learnt": int(random.integers(2))}
        yield facts | ({} if fit else {"fit_frame": 0}), roster
        if not fit or random.random() < 0.4:
            fit, bank, roster = fit + 1, 1 - bank, [entry(slot) for slot in range(sizes.tracks)]


def _frame(
    block: Reporter, random: np.random.Generator, facts: dict[str, int], roster: list[Any], periods: Any, run: int
) -> dict[str, Any]:
    sizes, count = block.sizes, int(random.choice([1, 1, 2, 9, 30]))
    present = [entry for entry in roster if entry["present"] and facts["has_fit"]]

    # Runs of one track, which test the forwarding, around centres of which a third lie on the wrap.
    choices = [-1, *(entry["identity"] for entry in present if not entry["gone"])]
    identities = np.repeat(random.choice(choices, count), random.integers(1, 4, count))[:count]
    extents = np.where(periods, np.minimum(periods + 1, 2**sizes.input_bits), 2**sizes.input_bits)
    shape, slots = (sizes.tracks, sizes.features), identities % sizes.tracks
    centres = random.integers(0, extents, shape) * (random.random(shape) > 1 / 3)
    spreads = extents * random.choice([0, 0.05, 0.2, 1], shape)
    words = (
        centres[slots] + np.rint(spreads[slots] * random.uniform(-1, 1, (count, sizes.features))).astype(int)
    ) % extents
    users = random.integers(2**sizes.user_bits, size=count, dtype=np.uint64)
    repeats = np.ones(count, int)
    if run > 1:
        identities[0], slots[0], words[0], repeats[0] = choices[-1], choices[-1] % sizes.tracks, extents - 2, run

    def packet(told: list[Any], is_news: bool) -> list[int]:
        new, gone = ({entry["identity"] for entry in told if entry[flag] and is_news} for flag in ("new", "gone"))
        points = (np.repeat(values, repeats, axis=0) for values in (identities, words, users))
        records = frame_records(*points, [entry["identity"] for entry in told], new, gone, None, periods)  # type: ignore
        fit_frame = facts["fit_frame"] if facts["has_fit"] else None
        header = Header(facts["frame"], facts["fit"], fit_frame, bool(facts["learnt"]), facts["unlearnt"], 0)
        return np.frombuffer(records.packet(header, sizes.features, sizes.user_bits), "<u2").tolist()

    fields = {"tracked": (identities >= 0).tolist(), "slot": slots.tolist()}
    fields |= {"words": bits_of(block.points.words, words.tolist())} | (
        {"user": users.tolist()} if sizes.user_bits else {}
    )
    return {
        "facts": {f"points_{name}": value for name, value in facts.items()},
        "roster": bits_of(block.roster.data, roster),
        "points": [{f"points_{name}": values[n] for name, values in fields.items()} for n in range(count)],
        "repeats": repeats.tolist(),
        "as_news": packet(present, is_news=True),
        "otherwise": packet([entry for entry in present if not entry["gone"]], is_news=False),
    }
