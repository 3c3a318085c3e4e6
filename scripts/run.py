"""The main job: float, fixed point and RTL on one data set."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..reference import SCA, InputError
from ..reference.clusterer import Clusterer
from ..reference.config import dump_config
from ..rtl.ip.folder import default_name, ip_files, ip_names
from ..rtl.ip.output import check_folder, write_folder
from ..rtl.netlist import to_verilog
from ..sim import Run, simulate
from ..sim.agreement import adjusted_rand
from ..sim.cache import cached_design
from .console import note, progress
from .dataset import Dataset
from .report import render_report
from .report_sca import animation
from .request import fit, label_lines, remarks

_FILES = ["labels.csv", "summary.json", "report.html", "inkcell.toml"]
_ANIMATION = "run.gif"


def run_job(model: Clusterer, data: Dataset, folder: Path, animate: bool, config_file: Path | None) -> dict[str, Any]:
    """Write the results in `folder`, and return the summary."""
    model.core_for(*data.points.shape)
    if animate and not isinstance(model, SCA):
        raise InputError("--animate shows a lattice, so it needs -a sca")
    name = default_name(model)
    check_folder(folder, [*_FILES, *[_ANIMATION] * animate, *(f"ip/{file}" for file in ip_names(name))], config_file)
    with progress() as step:
        step("model", None)
        fixed = fit(model, data)
        config, notes = dump_config(fixed, data.given_names), remarks(fixed, data)
        for text in notes:
            note(text)
        exact = fit(model, data, arithmetic="float")
        run = simulate(fixed, data.points, progress=step)
        summary = summarise(data, fixed, exact, run)
        step("verilog", None)
        files = ip_files(fixed, name, verilog_of=_cached_verilog)
        more: dict[str, Any] = {f"ip/{file}": text for file, text in files.items()}
        step("report", None)
        report = render_report(data, fixed, exact, run, summary, notes)
        if animate and isinstance(fixed, SCA):
            more[_ANIMATION] = animation(fixed)
    contents = ["label\n" + label_lines(run.labels), json.dumps(summary, indent=2) + "\n", report, config]
    write_folder(folder, dict(zip(_FILES, contents, strict=True)) | more, config_file)
    return summary


def _cached_verilog(core: Any, name: str) -> str:
    return cached_design(f"{name}.v", core.capacity, lambda: to_verilog(core, name))


def summarise(data: Dataset, fixed: Clusterer, exact: Clusterer, run: Run) -> dict[str, Any]:
    summary = {
        "data": data.name,
        "algorithm": fixed.algorithm,
        "n_points": len(data.points),
        "n_features": len(data.columns),
        **{f"n_{name}": count for name, count in run.readings.items()},
        "n_outliers": int((run.labels < 0).sum()),
        "n_saturated": int(fixed.n_saturated_.sum()),
        "status": run.status.name.lower(),
        "bit_exact": run.matches(fixed),
        "n_differing": int((run.labels != fixed.labels_).sum()),
        "cycles": run.cycles,
        "phase_cycles": run.phase_cycles,
        "ari_fixed_vs_float": adjusted_rand(exact.labels_, fixed.labels_),
    }
    if data.truth is not None:
        summary["ari_fixed_vs_truth"] = adjusted_rand(data.truth, fixed.labels_)
        summary["ari_float_vs_truth"] = adjusted_rand(data.truth, exact.labels_)
    return summary | {"core": asdict(run.capacity)}
