"""`inkcell tune`: parameters from a labelled capture."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator

from ..reference.config import dump_config, spelt
from ..reference.errors import InputError
from ..rtl.ip.output import check_folder, write_folder
from ..sim import Tuned, tune
from ..sim.measures import measures
from .algorithms import algorithm_of
from .console import Listing, note, print_table, progress, say
from .pages import render_page
from .plots import ORANGE, Plot, new_figure
from .request import Request, remarks

_FILES = ["tune.json", "tune.html", "inkcell.toml"]
_MOST_DOTS = 1000


def tune_job(request: Request, source: str, folder: Path, **options: Any) -> None:
    model, data = request.load(source)
    if data.truth is None:
        raise InputError("tuning needs known classes: name their column with --truth")
    check_folder(folder, _FILES, request.config_file)
    with progress() as step:
        step("search", None)
        tuned = tune(model, data.points, data.truth, keep=request.model.kept, **options)
    for text in remarks(tuned.model, data):
        note(text)
    known = data.truth >= 0
    scores, parameters = measures(data.truth[known], tuned.model.labels_[known]), spelt(tuned.parameters)
    tables = [
        Listing("Tuned parameters", ["parameter", "value"], [[*item] for item in parameters.items()]),
        Listing("Their scores on all rows", ["measure", "score"], [[name, f"{s:.3f}"] for name, s in scores.items()]),
    ]
    caution = (
        f"Expect about the second figure on new data. It is from a rehearsal: the same search without "
        f"{len(tuned.held_out_rows):,} rows, whose winner scored {tuned.rehearsal_ari:.3f} on the others."
    )
    results = {"data": data.name, "n_missing": data.n_missing}
    results |= {"algorithm": model.algorithm, "parameters": parameters, "measures": scores}
    results |= {name: getattr(tuned, name) for name in ("tuned_ari", "held_out_ari", "rehearsal_ari", "untuned_ari")}
    results |= {"held_out_rows": data.rows_of(tuned.held_out_rows).tolist(), "trials": list(map(asdict, tuned.trials))}
    page = render_page("tune.html", name=data.name, tuned=tuned, caution=caution, tables=tables, plots=_plots(tuned))
    contents = [json.dumps(results, indent=1) + "\n", page, dump_config(tuned.model, data.given_names)]
    write_folder(folder, dict(zip(_FILES, contents, strict=True)), request.config_file)
    for table in tables:
        print_table(*table)
    say(f"ARI: {tuned.tuned_ari:.3f} tuned, {tuned.held_out_ari:.3f} on unseen rows, {tuned.untuned_ari:.3f} untuned")
    say(f"{caution}\nconfiguration: {folder / 'inkcell.toml'}\nreport: {folder / 'tune.html'}")


def _plots(tuned: Tuned) -> list[Plot]:
    scores = np.array([trial.ari for trial in tuned.trials])
    shown = np.arange(0, len(scores), -(-len(scores) // _MOST_DOTS))
    dots: dict[str, Any] = {"marker": ".", "markersize": 3, "linestyle": "", "color": "#8b97a8"}
    course = new_figure(3.2)
    axes = course.subplots()
    axes.plot(shown + 1, scores[shown], label="a trial", **dots)
    axes.step(np.arange(len(scores)) + 1, np.maximum.accumulate(scores), where="post", label="the best so far")
    axes.axhline(tuned.held_out_ari, color=ORANGE, linestyle="--", label="the rehearsal, on unseen rows")
    axes.set(xlabel="trial", ylabel="ARI")
    course.legend(loc="outside upper center", ncols=3, frameon=False)
    plots = [Plot.of("search", "The first fifth of the trials is random; the rest vary the best.", course)]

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
        figure.axes[0].set_ylabel("ARI")
        plots.append(Plot.of("sensitivity", "A winner with good trials around it is the more likely to hold.", figure))
    return plots
