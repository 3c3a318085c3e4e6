"""`inkcell quantise`: where the error comes from, and which words to build."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..reference.clusterer import Clusterer
from ..reference.config import dump_config
from ..reference.errors import InputError, one_of, real_number
from ..reference.learner import Learner
from ..reference.quantiser import ROUNDINGS
from ..rtl.ip.output import check_folder, write_folder
from ..sim import ErrorReport, Sweep, quantisation_error, sweep_word_lengths
from ..sim.quantisation.sweep import RESAMPLES, Choice, Recommendation, Words
from .algorithms import algorithm_of
from .console import Listing, assignments, print_table, progress, say
from .pages import render_page
from .quantise_outputs import CONFIG, FILES, conclude, quantise_outputs, results_in
from .quantise_plots import quantise_plots
from .request import Request, remarks

_TARGET_ARI = 0.99


def quantise_job(
    request: Request,
    source: str,
    folder: Path,
    target_ari: float | None,
    target_error: float | None,
    lengths: dict[str, str | None],
    rounding: str | None,
    jobs: int | None,
) -> bool:
    """Print and write the results, and return whether any words meet the target."""
    target = real_number("--target-ari", _TARGET_ARI if target_ari is None else target_ari, 0, 1)
    roundings = [one_of("--rounding", rounding, ROUNDINGS)] if rounding else ROUNDINGS
    model, data = request.load(source, without_categories="quantise")
    given = {name: _lengths(model, name, text) for name, text in lengths.items() if text is not None}
    input_bits, second_bits = given.pop("input_bits", None), next(iter(given.values()), None)
    model.set_params(arithmetic="fixed").core_for(*data.points.shape)
    check_folder(folder, FILES, request.config_file)
    if data.targets is not None:
        if target_ari is not None:
            raise InputError(f"--target-ari is for clusters: {model.algorithm} takes --target-error")
        most = None if target_error is None else real_number("--target-error", target_error, 0)
        sweeping = {"input_bits": input_bits, "roundings": roundings, "n_jobs": jobs or -1}
        return quantise_outputs(model, data, folder, request.config_file, most, **sweeping)
    if target_error is not None:
        raise InputError(f"--target-error is for a regressor: {model.algorithm} takes --target-ari")
    assert isinstance(model, Clusterer)

    with progress() as step:
        step("model", None)
        report = quantisation_error(model, data.points)
        notes = remarks(report.pair.fixed, data)
        step("sweep", None)
        sweep = sweep_word_lengths(
            model, data.points, input_bits=input_bits, second_bits=second_bits, roundings=roundings, n_jobs=jobs or -1
        )
        chosen = sweep.recommend(target)
        step("report", None)
        tables, verdict = _tables(report, sweep), _verdict(sweep, chosen, target)
        first = report.first_divergence
        divergence = f"The first stage to diverge: {first}." if first else "No stage diverges."
        values = {"name": data.name, "met": chosen is not None, "verdict": verdict, "notes": notes, "tables": tables}
        plots = quantise_plots(data, report, sweep, chosen, target)
        page = render_page("quantise.html", **values, first=first, divergence=divergence, plots=plots)

    results = {"data": data.name, "algorithm": model.algorithm, **Words.of(model).parameters(model), **report.as_dict()}
    results |= {"n_missing": data.n_missing, "changed_rows": data.rows_of(report.changed).tolist()}
    results |= {"target_ari": target, "recommended": chosen and _recommended(model, chosen)}
    results |= {
        "sweep": [_choice(model, c) for c in sweep.choices],
        "word_errors": list(map(asdict, sweep.word_errors)),
    }
    files = {"quantise.json": json.dumps(results, indent=1) + "\n", "quantise.html": page}
    write_folder(
        folder, files | ({CONFIG: dump_config(chosen.model, data.given_names)} if chosen else {}), request.config_file
    )

    conclude(folder, chosen is not None, notes)
    for name, table in tables.items():
        print_table(*table)
        if name == "stages":
            say(divergence, "")
    say(verdict, *results_in(folder, chosen is not None))
    return chosen is not None


def _lengths(model: Learner, name: str, text: str) -> list[int]:
    option = f"--{name.replace('_', '-')}"
    if name not in model.word_lengths:
        raise InputError(f"{option} is not for {algorithm_of(model).name}")
    allowed, spans = (
        model.word_lengths[name],
        [re.fullmatch(r" *(\d\d?)(?:-(\d\d?))? *", part) for part in text.split(",")],
    )
    listed = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0) for span in spans]
    if not all(span and span[0] in allowed and span[-1] in allowed for span in listed):
        raise InputError(f"{option} takes lengths from {allowed[0]} to {allowed[-1]}, as in 6,8,10-12, not {text!r}")
    return [bits for span in listed for bits in span]


def _spelt(model: Clusterer, words: Words) -> str:
    return assignments(words.parameters(model))


def _choice(model: Clusterer, choice: Choice) -> dict[str, Any]:
    return choice.words.parameters(model) | {
        "ari": choice.ari,
        "estimate": asdict(choice.cost) | {"cycles": choice.cycles},
    }


def _recommended(model: Clusterer, chosen: Recommendation) -> dict[str, Any]:
    return _choice(model, chosen.choice) | {"wider_ari": chosen.wider_ari, "resampled_ari": chosen.resampled_ari}


def _verdict(sweep: Sweep, chosen: Recommendation | None, target: float) -> str:
    if chosen:
        words, ari, cost, cycles = chosen.choice
        return (
            f"Build {_spelt(sweep.model, words)}. The ARI against float is {ari:.4f}, at least "
            f"{chosen.wider_ari:.4f} at wider words, and at least {chosen.resampled_ari:.4f} on {RESAMPLES} resamples. "
            f"Estimated: {cost.luts:,} LUTs, {cost.brams} block RAMs, {cost.dsps} DSPs and {cycles:,} cycles."
        )
    best = max(sweep.floors.values())
    reason = f"the best that also holds at wider words is {best:.4f}"
    if best >= target:
        reason = "those that meet it on all rows do not on resamples, so the clusters hang on near ties"
    return f"No word lengths meet ARI {target:g}: {reason}."


def _figure(value: float | None, unit: str = "") -> str:
    return "" if value is None else f"{value:.3g} {unit}".strip()


def _tables(report: ErrorReport, sweep: Sweep) -> dict[str, Listing]:
    """Those that have rows."""
    model = sweep.model
    stages: list[list[object]] = [
        [
            name,
            "yes" if s.diverges else "no",
            _figure(s.max_error, s.unit),
            _figure(s.bound),
            _figure(s.sqnr_db, "dB"),
            s.finding,
        ]
        for name, s in report.stages.items()
    ]
    shortcuts: list[list[object]] = [
        [
            cost.name,
            f"{cost.ari:.4f}",
            cost.finding + (f"; two seeds of the paper's agree at {cost.chance:.4f}" if cost.chance else ""),
        ]
        for cost in report.shortcuts
    ]
    front: list[list[object]] = [
        [
            *c.words.parameters(model).values(),
            f"{c.ari:.4f}",
            f"{sweep.floors[c.words]:.4f}",
            *asdict(c.cost).values(),
            c.cycles,
        ]
        for c in sweep.front()
    ]
    tables = {
        "stages": Listing(
            f"By stage, at {_spelt(model, Words.of(model))}",
            ["stage", "diverges", "max error", "bound", "SQNR", "finding"],
            stages,
        ),
        "shortcuts": Listing("Apart from rounding, against the paper", ["shortcut", "ARI", "in float"], shortcuts),
        "second": _second_word_table(sweep),
        "front": Listing(
            "The cheapest words for each ARI, with estimated costs",
            [*model.word_lengths, "rounding", "ARI", "when wider", "LUTs", "block RAMs", "DSPs", "cycles"],
            front,
        ),
    }
    return {name: table for name, table in tables.items() if table and table.rows}


def _second_word_table(sweep: Sweep) -> Listing | None:
    if not (second_word := algorithm_of(sweep.model).second_word):
        return None
    errors = [error for error in sweep.word_errors if error.word != "input_bits"]
    shown = sweep.model.rounding if len({error.rounding for error in errors}) > 1 else errors[0].rounding
    return Listing(
        f"{second_word.stage} by word length, with rounding = {shown}",
        [errors[0].word, "SQNR", "finding"],
        [[error.bits, _figure(error.sqnr_db, "dB"), error.finding] for error in errors if error.rounding == shown],
    )
