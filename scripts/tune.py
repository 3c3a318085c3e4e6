"""`inkcell tune`: parameters from a labelled capture."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator

from ..reference.config import dump_config, spelt
from ..reference.errors import InputError
from ..reference.learner import Learner
from ..rtl.ip.output import check_folder, write_folder
from ..sim import Tuned, tune
from ..sim.measures import measures
from .algorithms import algorithm_of
from .console import Listing, note, print_table, progress, say
from .pages import render_page
from .plots import ORANGE, Plot, new_figure
from .reading.dataset import Dataset
from .request import Request, remarks
from .values import errors_of

_FILES = ["tune.json", "tune.html", "inkcell.toml"]
_MOST_DOTS = 1000
_KEYS = {"ARI": "ari", "R²": "r2"}  # in tune.json


def tune_job(request: Request, source: str, folder: Path, **options: Any) -> None:
    model, data = request.load(source, without_categories="tune")
    truth = data.truth if data.targets is None else data.targets
    if truth is None:
        raise InputError("tuning needs known classes: name their column with --truth")
    check_folder(folder, _FILES, request.config_file)
    with progress() as step:
        step("search", None)
        tuned = tune(model, data.points, truth, keep=request.model.kept, **options)
    for text in remarks(tuned.model, data):
        note(text)
    scores, parameters, key = _scores(tuned.model, data), spelt(tuned.parameters), _KEYS[tuned.measure]
    tables = [
        Listing("Tuned parameters", ["parameter", "value"], [[*item] for item in parameters.items()]),
        Listing(
            "Their scores on all rows",
            ["measure", "score"],
            [[name, f"{s:.3f}" if s >= 0.1 else f"{s:.3g}"] for name, s in scores.items()],
        ),
    ]
    caution = (
        f"Expect about the second figure on new data. It is from a rehearsal: the same search without "
        f"{len(tuned.held_out_rows):,} rows, whose winner scored {tuned.rehearsal_score:.3f} on the others."
    )
    results = {"data": data.name, "n_missing": data.n_missing}
    results |= {"algorithm": model.algorithm, "parameters": parameters, "measures": scores}
    results |= {
        f"{name}_{key}": getattr(tuned, f"{name}_score") for name in ("tuned", "held_out", "rehearsal", "untuned")
    }
    trials = [{"parameters": each.parameters, key: each.score, "clusters": each.clusters} for each in tuned.trials]
    results |= {"held_out_rows": data.rows_of(tuned.held_out_rows).tolist(), "trials": trials}
    page = render_page("tune.html", name=data.name, tuned=tuned, caution=caution, tables=tables, plots=_plots(tuned))
    contents = [json.dumps(results, indent=1) + "\n", page, dump_config(tuned.model, data.given_names)]
    write_folder(folder, dict(zip(_FILES, contents, strict=True)), request.config_file)
    for table in tables:
        print_table(*table)
    searched = f"{tuned.tuned_score:.3f} tuned, {tuned.held_out_score:.3f} on unseen rows"
    say(f"{tuned.measure}: {searched}, {tuned.untuned_score:.3f} untuned")
    say(f"{caution}\nconfiguration: {folder / 'inkcell.toml'}\nreport: {folder / 'tune.html'}")


def _scores(model: Learner, data: Dataset) -> dict[str, float]:
    if data.targets is not None:
        errors = errors_of(model.freeze().decode(model.labels_), data.targets)
        return {"RMS error": errors["rms"], "largest error": errors["max"]}
    assert data.truth is not None
    return measures(data.truth[data.truth >= 0], model.labels_[data.truth >= 0])


def _plots(tuned: Tuned) -> list[Plot]:
    scores = np.array([trial.score for trial in tuned.trials])
    shown = np.arange(0, len(scores), -(-len(scores) // _MOST_DOTS))
    dots: dict[str, Any] = {"marker": ".", "markersize": 3, "linestyle": "", "color": "#8b97a8"}
    course = new_figure(3.2)
    axes = course.subplots()
    axes.plot(shown + 1, scores[shown], label="a trial", **dots)
    axes.step(np.arange(len(scores)) + 1, np.maximum.accumulate(scores), where="post", label="the best so far")
    axes.axhline(tuned.held_out_score, color=ORANGE, linestyle="--", label="the rehearsal, on unseen rows")
    axes.set(xlabel="trial", ylabel=tuned.measure)
    course.legend(loc="outside upper center", ncols=3, frameon=False)
    plots = [Plot.of("search", "The first trials are random; later ones are bred from the best.", course)]

    def numbers(name: str) -> Any:
        """A value for each column is shown by the first."""
        given = (trial.parameters.get(name) for trial in tuned.trials)
        firsts = (value[0] if isinstance(value, list | tuple) else value for value in given)
        return np.array([value if isinstance(value, int | float) and value else np.nan for value in firsts])

    scales = algorithm_of(tuned.model).scales
    winner = [trial.parameters for trial in tuned.trials].index(tuned.parameters)
    if values := {name: numbers(name) for name in scales if np.isfinite(numbers(name)[shown]).any()}:
        figure = new_figure(3.2)
        for axes, name in zip(figure.subplots(1, len(values), sharey=True, squeeze=False)[0], values, strict=True):
            axes.plot(values[name][shown], scores[shown], **dots)
            axes.plot(values[name][winner], scores[winner], "*", markersize=15, color="gold", markeredgecolor="k")
            axes.set(xlabel=name, xscale="log")
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")
        figure.axes[0].set_ylabel(tuned.measure)
        plots.append(Plot.of("sensitivity", "A winner with good trials around it is the more likely to hold.", figure))
    return plots
