"""The main job: float, fixed point and RTL on one data set."""

import json
from pathlib import Path
from typing import Any

from ..reference import InputError
from ..reference.config import dump_config
from ..rtl.devices import clock_mhz
from ..rtl.ip.folder import default_name, ip_names
from ..rtl.ip.output import check_folder, write_folder
from ..sim.compiled import building
from ..sim.simulation import simulate_fitted
from .algorithms import algorithm_of
from .console import note, progress, say
from .destination import refuse_inputs
from .ip import board_lines, ip_folder
from .outcomes import Job, outcome_of
from .report_core import job_summary
from .request import Request, remarks, sending_records, with_names

_FILES = ["fit.npz", "summary.json", "report.html", "inkcell.toml"]
_ANIMATION = "run.gif"


def run_job(request: Request, source: str, folder: Path, animate: bool, send_records: bool) -> bool:
    """Write the results in `folder`, print their summary, and return whether the RTL agrees with the model."""
    model, data = request.load(source, class_names=True)
    model.core_for(*data.points.shape)
    animation = algorithm_of(model).animation if animate else None
    if animate and not animation:
        raise InputError("--animate shows heat on a dense lattice, so it needs -a sca and no cell size")
    outcome = outcome_of(model)
    names = [
        *outcome.tables,
        *_FILES,
        *[_ANIMATION] * animate,
        *(f"ip/{file}" for file in ip_names(default_name(model))),
    ]
    refuse_inputs([folder / name for name in names], [source])
    check_folder(folder, names, request.config_file)

    with progress() as step:
        step("model", None)
        fixed = model.refitted_for_core(data.points, y=data.targets)
        notes = remarks(fixed, data)
        fixed = sending_records(fixed) if send_records else fixed
        named = with_names(fixed, data)
        config = dump_config(named, data.given_names)
        for text in notes:
            note(text)
        step("compile", None)
        with building(fixed.core_capacity()):
            floating = fixed.with_parameters(arithmetic="float").fit_quietly(data.points, data.targets)
            ip = ip_folder(named)
        job = Job(data, fixed, floating, simulate_fitted(fixed, data.points, data.targets, progress=step))
        summary = summarise(job)
        step("report", None)
        files: dict[str, str | bytes] = {
            **{name: table(job) for name, table in outcome.tables.items()},
            "fit.npz": named.freeze(data.given_names).to_bytes(),
            "summary.json": json.dumps(summary, indent=2) + "\n",
            "report.html": outcome.report(job, summary, notes),
            "inkcell.toml": config,
            **ip,
            **({_ANIMATION: animation(fixed)} if animation else {}),
        }
    write_folder(folder, files, request.config_file)
    say(*outcome.lines(summary), *board_lines(summary["boards"]), f"report: {folder / 'report.html'}")
    if not summary["bit_exact"]:
        note("the RTL and the model disagree")
    return summary["bit_exact"]


def summarise(job: Job) -> dict[str, Any]:
    data, fixed, _, run = job
    summary = {
        **data.summary,
        "algorithm": fixed.algorithm,
        **{f"n_{name}": count for name, count in run.readings.items()},
        "table": fixed.table_.kind,
        "n_saturated": int(fixed.n_saturated_.sum()),
        "status": run.status.name.lower(),
        "bit_exact": run.matches(fixed),
        "n_differing": int((run.labels != fixed.labels_).sum()),
        "phase_cycles": run.phase_cycles,
    }
    return summary | outcome_of(fixed).summary(job) | job_summary(run.capacity, clock_mhz(run.capacity), run.cycles)
