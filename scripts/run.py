"""The main job: float, fixed point and RTL on one data set."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..reference import InputError
from ..reference.clusterer import Clusterer
from ..reference.config import dump_config
from ..rtl.devices import obstacles
from ..rtl.ip.folder import default_name, ip_names
from ..rtl.ip.output import check_folder, write_folder
from ..sim import Run
from ..sim.agreement import adjusted_rand, score
from ..sim.compiled import building
from ..sim.simulation import simulate_fitted
from .algorithms import algorithm_of
from .backends import Learnt
from .console import note, progress, say
from .destination import refuse_inputs
from .ip import board_lines, ip_folder
from .labels import label_lines
from .reading.dataset import Dataset
from .records import records_csv
from .report import render_report
from .request import Request, remarks, sending_records

_FILES = ["labels.csv", "records.csv", "fit.npz", "summary.json", "report.html", "inkcell.toml"]
_ANIMATION = "run.gif"


def run_job(request: Request, source: str, folder: Path, animate: bool, send_records: bool) -> bool:
    """Write the results in `folder`, print their summary, and return whether the RTL agrees with the model."""
    model, data = request.load(source)
    model.core_for(*data.points.shape)
    animation = algorithm_of(model).animation if animate else None
    if animate and not animation:
        raise InputError("--animate shows heat on a dense lattice, so it needs -a sca and no cell size")
    names = [*_FILES, *[_ANIMATION] * animate, *(f"ip/{file}" for file in ip_names(default_name(model)))]
    refuse_inputs([folder / name for name in names], [source])
    check_folder(folder, names, request.config_file)

    with progress() as step:
        step("model", None)
        fixed = model.refitted_for_core(data.points)
        notes = remarks(fixed, data)
        fixed = sending_records(fixed) if send_records else fixed
        config = dump_config(fixed, data.given_names)
        for text in notes:
            note(text)
        step("compile", None)
        with building(fixed.core_capacity()):
            floating = fixed.with_parameters(arithmetic="float").fit_quietly(data.points)
            ip = ip_folder(fixed)
        run = simulate_fitted(fixed, data.points, progress=step)
        summary, records = summarise(data, fixed, floating, run), Learnt(data, fixed, run).records
        step("report", None)
        files: dict[str, str | bytes] = {
            "labels.csv": "label\n" + label_lines(data, run.labels),
            "records.csv": records_csv(records, fixed.quantiser_, data.columns),
            "fit.npz": fixed.freeze(data.given_names).to_bytes(),
            "summary.json": json.dumps(summary, indent=2) + "\n",
            "report.html": render_report(data, fixed, floating, run.labels, records, summary, notes),
            "inkcell.toml": config,
            **ip,
            **({_ANIMATION: animation(fixed)} if animation else {}),
        }
    write_folder(folder, files, request.config_file)
    _print_summary(summary, folder)
    return summary["bit_exact"]


def summarise(data: Dataset, fixed: Clusterer, floating: Clusterer, run: Run) -> dict[str, Any]:
    summary = {
        "data": data.name,
        "algorithm": fixed.algorithm,
        "n_points": len(data.points),
        "n_missing": data.n_missing,
        "n_features": len(data.columns),
        **{f"n_{name}": count for name, count in run.readings.items()},
        "table": fixed.table_.kind,
        "n_outliers": int((run.labels < 0).sum()),
        "n_saturated": int(fixed.n_saturated_.sum()),
        "status": run.status.name.lower(),
        "bit_exact": run.matches(fixed),
        "n_differing": int((run.labels != fixed.labels_).sum()),
        "records_from": "model" if run.records is None else "rtl",
        "records_agree": None if run.records is None else run.records == fixed.records_,
        "cycles": run.cycles,
        "phase_cycles": run.phase_cycles,
        "ari_fixed_vs_float": adjusted_rand(floating.labels_, fixed.labels_),
    }
    if data.truth is not None:
        summary["ari_fixed_vs_truth"] = score(data.truth, fixed.labels_)
        summary["ari_float_vs_truth"] = score(data.truth, floating.labels_)
    return summary | {"core": asdict(run.capacity), "boards": obstacles(run.capacity)}


def _print_summary(summary: dict[str, Any], folder: Path) -> None:
    stored = f" ({summary['n_stored']:,} stored)" if "n_stored" in summary else ""
    outliers = f", {summary['n_outliers']:,} points in none" * bool(summary["n_outliers"])
    records = {None: "", True: "; the records agree", False: "; the records differ"}[summary["records_agree"]]
    labels = f"{summary['n_differing']:,} labels differ, in {summary['cycles']:,} cycles"
    say(
        f"{summary['n_points']:,} points{stored}, {summary['n_clusters']:,} clusters{outliers}",
        f"RTL against fixed point:   {labels}{records}",
        f"fixed point against float: ARI {summary['ari_fixed_vs_float']:.3f}",
    )
    if "ari_fixed_vs_truth" in summary:
        say(f"fixed point against truth: ARI {summary['ari_fixed_vs_truth']:.3f}")
    say(*board_lines(summary["boards"]), f"report: {folder / 'report.html'}")
    if not summary["bit_exact"]:
        note("the RTL and the model disagree")
