"""`inkcell quantise` for a regressor, whose errors are in its target's units."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..reference.config import dump_config
from ..reference.learner import Learner
from ..rtl.ip.output import write_folder
from ..sim import OutputErrors, output_errors
from ..sim.quantisation.outputs import OutputChoice
from ..sim.quantisation.sweep import Words, with_words
from .console import Listing, assignments, note, print_table, progress, say
from .pages import render_page
from .plots import GREY, Plot, new_figure
from .quantise_plots import ROUNDING_COLOURS
from .reading.dataset import Dataset
from .request import remarks

CONFIG = "inkcell.toml"
FILES = ["quantise.json", "quantise.html", CONFIG]

_USUAL_TARGET = 0.01  # of the target's standard deviation


def quantise_outputs(
    model: Learner, data: Dataset, folder: Path, config_file: Path | None, target: float | None, **sweep: Any
) -> bool:
    """Print and write the results, and return whether any words keep the RMS error against float to `target`."""
    assert data.targets is not None
    target = _USUAL_TARGET * float(data.targets.std()) if target is None else target
    with progress() as step:
        step("sweep", None)
        errors = output_errors(model, data.points, data.targets, **sweep)
        step("report", None)
        fixed, chosen = errors.pair.fixed, errors.recommend(target)
        notes, tables, verdict = remarks(fixed, data), _tables(errors), _verdict(errors, chosen, target, data)
        values = {"name": data.name, "met": chosen is not None, "verdict": verdict, "notes": notes, "tables": tables}
        page = render_page("quantise_outputs.html", **values, figure=_plot(errors, target, data))

    def described(choice: OutputChoice) -> dict[str, Any]:
        figures = {"rms": choice.rms, "max": choice.worst, "truth_rms": choice.truth_rms}
        return choice.words.parameters(model) | figures | {"estimate": asdict(choice.cost)}

    results = {"data": data.name, "algorithm": model.algorithm, "target": data.target_name}
    results |= Words.of(model).parameters(model) | {"n_missing": data.n_missing, "float_rms": errors.float_rms}
    results |= {"stages": list(map(asdict, errors.stages)), "target_error": target}
    results |= {"recommended": chosen and described(chosen), "sweep": list(map(described, errors.choices))}
    files = [json.dumps(results, indent=1) + "\n", page]
    if chosen:
        refitted = with_words(fixed, chosen.words).fit_quietly(data.points, data.targets)
        files.append(dump_config(refitted, data.given_names))
    write_folder(folder, dict(zip(FILES, files, strict=False)), config_file)
    conclude(folder, chosen is not None, notes)
    for table in tables:
        print_table(*table)
    say(verdict, *results_in(folder, chosen is not None))
    return chosen is not None


def conclude(folder: Path, met: bool, notes: list[str]) -> None:
    stale = not met and (folder / CONFIG).exists()
    for text in notes + [f"{folder / CONFIG} is from an earlier command, and is left as it was"] * stale:
        note(text)


def results_in(folder: Path, met: bool) -> list[str]:
    return [f"configuration: {folder / CONFIG}"] * met + [f"report: {folder / 'quantise.html'}"]


def _verdict(errors: OutputErrors, chosen: OutputChoice | None, target: float, data: Dataset) -> str:
    if not chosen:
        best = min(choice.rms for choice in errors.choices)
        return f"No word length keeps the RMS error against float to {target:.3g}: the least is {best:.3g}."
    cost = chosen.cost
    return (
        f"Build {assignments(chosen.words.parameters(errors.pair.fixed))}. In the units of {data.target_name}, its RMS "
        f"error against float is {chosen.rms:.3g}, and within {target:.3g} at all wider words. Against the truth it is "
        f"{chosen.truth_rms:.3g}, where float's is {errors.float_rms:.3g}. "
        f"Estimated: {cost.luts:,} LUTs, {cost.brams} block RAMs and {cost.dsps} DSPs."
    )


def _tables(errors: OutputErrors) -> list[Listing]:
    model = errors.pair.fixed
    stages: list[list[object]] = [[stage.name, f"{stage.max_error:.3g}", stage.finding] for stage in errors.stages]
    choices: list[list[object]] = [
        [
            *choice.words.parameters(model).values(),
            *(f"{error:.3g}" for error in (choice.rms, choice.worst, choice.truth_rms)),
            *asdict(choice.cost).values(),
        ]
        for choice in errors.choices
    ]
    header = ["input_bits", "rounding", "RMS against float", "largest", "RMS against truth"]
    return [
        Listing(
            f"By stage, at {assignments(Words.of(model).parameters(model))}", ["stage", "largest", "finding"], stages
        ),
        Listing("By word length, with estimated costs", [*header, "LUTs", "block RAMs", "DSPs"], choices),
    ]


def _plot(errors: OutputErrors, target: float, data: Dataset) -> Plot:
    figure = new_figure(3.6)
    axes = figure.subplots()
    for rounding, colour in ROUNDING_COLOURS.items():
        if own := [choice for choice in errors.choices if choice.words.rounding == rounding]:
            axes.plot([c.words.input_bits for c in own], [c.rms for c in own], "o-", color=colour, label=rounding)
    axes.axhline(target, color="black", linestyle="--", linewidth=1, label="the target")
    axes.axhline(errors.float_rms, color=GREY, label="float against the truth")
    axes.set(xlabel="input_bits", yscale="log" if all(choice.rms for choice in errors.choices) else "linear")
    axes.set_ylabel(f"RMS error against float, in {data.target_name}"[:60], parse_math=False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return Plot.of("error", "Well below the grey line, longer words buy nothing.", figure)
