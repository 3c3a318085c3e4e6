"""SCA, stage by stage. After the input, both arithmetics heat the same cells on the same schedule."""

from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...reference import SCA
from ...reference.errors import InputError
from ...reference.sca.heat import NEVER, spread_heat, temperatures
from ...reference.sca.lattice import cells_of, neighbours
from ...reference.sca.sources import Sources
from ..agreement import adjusted_rand
from .stage import Pair, Shortcut, Stage, counted, input_stage, on_fractions, sqnr_db, unrounded


def stages(pair: Pair) -> list[Stage]:
    fixed, shape = pair.fixed, pair.fixed.counts_.shape
    if fixed.settings_.categorical:
        raise InputError("the error by stage takes no categorical column: measure it on one category's rows")
    fractions = fixed.quantiser_.scale(pair.data) / 2**fixed.settings_.input_bits
    from_words = on_fractions(pair, fractions, shape=shape)
    moved = int((cells_of(pair.data, fixed.quantiser_, shape) != cells_of(pair.data, unrounded(fixed), shape)).sum())
    return [input_stage(pair, from_words, moved, "cell"), second_word_stage(fixed), _hot_stage(fixed)]


def _sources(model: SCA) -> list[Sources]:
    """The fit's, in fixed point and in float."""
    counts, settings = model.counts_.ravel(), model.settings_
    return [Sources.of(counts, each, int(counts.sum())) for each in (settings, replace(settings, arithmetic="float"))]


def second_word_stage(model: SCA) -> Stage:
    """The temperatures' share of the error, over the steps that the float heat runs."""
    settings, (sources, ideal_sources), around = model.settings_, _sources(model), neighbours(model.counts_.shape)
    ideal, hottest = replace(settings, arithmetic="float"), settings.source_temperature
    wanted_end, got_end = spread_heat(ideal_sources, around, ideal), spread_heat(sources, around, settings)
    got_heats = temperatures(sources, around, settings)
    heat, worst, signal, noise = sources.full * float(hottest), 0.0, 0.0, 0.0
    for wanted in islice(temperatures(ideal_sources, around, ideal), wanted_end.steps):
        heat = next(got_heats, heat)  # a stalled heat stays as it is
        errors = heat - wanted * hottest
        worst, noise = max(worst, np.abs(errors).max()), noise + np.square(errors).sum()
        signal += np.square(wanted * hottest).sum()
    # A mean never spreads two lattices further apart, so only each step's own rounding adds to the error.
    axes = model.counts_.ndim
    per_step = (2 * axes if settings.truncates else axes) / (2 * axes + 1)
    per_step += (1 - 1 / sources.full_count) / 2  # a gain is a share of the highest temperature plus one
    stalls = got_end.stalled and not wanted_end.stalled
    course = (
        f"stall after {counted(got_end.steps, 'step')}" if stalls else f"follow for {counted(wanted_end.steps, 'step')}"
    )
    return Stage(
        "temperatures",
        diverges=stalls,
        finding=f"the {settings.temperature_bits}-bit temperatures {course}",
        max_error=float(worst),
        bound=None if settings.schedule == "sequential" else min(per_step * wanted_end.steps, hottest),
        unit="LSB",
        sqnr_db=sqnr_db(signal, noise),
        counts={"fixed_steps": got_end.steps, "float_steps": wanted_end.steps},
    )


def hot_steps(model: SCA) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The step at which each cell turns hot, in fixed point and in float."""
    (sources, ideal_sources), around = _sources(model), neighbours(model.counts_.shape)
    ideal = replace(model.settings_, arithmetic="float")
    return spread_heat(sources, around, model.settings_).hot_step, spread_heat(ideal_sources, around, ideal).hot_step


def _hot_stage(model: SCA) -> Stage:
    got, wanted = hot_steps(model)
    delays = (got - wanted)[(got != NEVER) & (wanted != NEVER)]
    counts = {"earlier": int((got < wanted).sum()), "later": int((got > wanted).sum())}
    counts["never"] = int(((got == NEVER) & (wanted != NEVER)).sum())
    finding = f"of {len(got):,} cells, {counts['earlier']:,} turn hot earlier and {counts['later']:,} later"
    finding += f" ({counts['never']:,} of them never)" * bool(counts["never"])
    worst = float(np.abs(delays).max())
    return Stage("hot steps", bool((got != wanted).any()), finding, worst, unit="steps", counts=counts)


def shortcuts(pair: Pair) -> list[Shortcut]:
    """The paper heats one random cell at a time, and stops at 80% coverage."""
    floating, seed = pair.floating, pair.floating.settings_.random_state

    def against(name: str, finding: str, **changes: object) -> Shortcut:
        papers = floating.with_parameters(schedule="sequential", shape=floating.counts_.shape, **changes)
        one, other = (papers.with_parameters(random_state=seed ^ n).fit_quietly(pair.data).labels_ for n in (0, 1))
        return Shortcut(name, adjusted_rand(one, floating.labels_), finding, chance=adjusted_rand(one, other))

    found = [against("schedule", f"the {floating.schedule} schedule against the paper's sequential one")]
    if floating.stop == "persistence":
        changes = {"stop": "coverage", "n_clusters": floating.n_clusters_, "max_steps": None}
        found.append(against("schedule and stop", "that, and persistence against the paper's 80% stop", **changes))
    return found
