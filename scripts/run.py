"""The main job: float, fixed point and RTL on one data set."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sklearn.metrics import adjusted_rand_score

from ..reference import HiDUALM
from ..reference.config import dump_config
from ..reference.output import check_folder, write_folder
from ..rtl import HiDUALMCore
from ..rtl.export import DEFAULT_NAME, ip_files, ip_names
from ..rtl.netlist import to_verilog
from ..sim import Run, simulate
from ..sim.cache import cached_design
from .console import note, progress
from .dataset import Dataset
from .report import render_report
from .request import fit, label_lines, remarks

_FILES = ["labels.csv", "summary.json", "report.html", "inkcell.toml"]


def run_job(model: HiDUALM, data: Dataset, folder: Path) -> dict[str, Any]:
    """Write the results in `folder`, and return the summary."""
    model.core_for(*data.points.shape)
    check_folder(folder, [*_FILES, *(f"ip/{name}" for name in ip_names(DEFAULT_NAME))])
    with progress() as step:
        step("model", None)
        fixed = fit(model, data)
        config, notes = dump_config(fixed, data.columns if data.named else None), remarks(fixed, data)
        for text in notes:
            note(text)
        exact = fit(model, data, arithmetic="float")
        run = simulate(fixed, data.points, progress=step)
        summary = summarise(data, fixed, exact, run)
        step("verilog", None)
        verilog = cached_design("v", run.capacity, lambda: to_verilog(HiDUALMCore(run.capacity), DEFAULT_NAME))
        ip = {f"ip/{name}": text for name, text in ip_files(fixed, DEFAULT_NAME, verilog).items()}
        step("report", None)
        report = render_report(data, fixed, exact, run, summary, notes)
    contents = ["label\n" + label_lines(run.labels), json.dumps(summary, indent=2) + "\n", report, config]
    write_folder(folder, dict(zip(_FILES, contents, strict=True)) | ip)
    return summary


def summarise(data: Dataset, fixed: HiDUALM, exact: HiDUALM, run: Run) -> dict[str, Any]:
    differing = int((run.labels != fixed.labels_).sum())
    same_state = (run.status, run.n_clusters, run.n_leaves) == (fixed.status_, fixed.n_clusters_, fixed.n_leaves_)
    summary = {
        "data": data.name,
        "algorithm": "hidualm",
        "n_points": len(data.points),
        "n_features": len(data.columns),
        "n_stored": run.n_stored,
        "n_leaves": run.n_leaves,
        "n_clusters": run.n_clusters,
        "n_outliers": int((run.labels < 0).sum()),
        "n_saturated": int(fixed.n_saturated_.sum()),
        "status": run.status.name.lower(),
        "bit_exact": differing == 0 and same_state,
        "n_differing": differing,
        "cycles": run.cycles,
        "phase_cycles": run.phase_cycles,
        "ari_fixed_vs_float": adjusted_rand_score(exact.labels_, fixed.labels_),
    }
    if data.truth is not None:
        summary["ari_fixed_vs_truth"] = adjusted_rand_score(data.truth, fixed.labels_)
        summary["ari_float_vs_truth"] = adjusted_rand_score(data.truth, exact.labels_)
    return summary | {"core": asdict(run.capacity)}
