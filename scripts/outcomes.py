"""What `inkcell run` makes of a job's labels: they are clusters, or a regressor's outputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import is_regressor

from ..reference.learner import Learner
from ..sim import Run
from ..sim.agreement import adjusted_rand, score
from ..sim.confusion import Confusion
from .backends import Learnt
from .labels import label_lines
from .reading.dataset import Dataset
from .records import records_csv
from .report import render_report, render_run
from .report_clusters import recovered_text
from .report_core import duration
from .values import errors_of, spelt_errors, value_lines

Summary = dict[str, Any]


class Job(NamedTuple):
    data: Dataset
    fixed: Any
    floating: Any
    run: Run


class Outcome(NamedTuple):
    tables: dict[str, Callable[[Job], str]]  # by the names of their files
    summary: Callable[[Job], Summary]  # its own part
    lines: Callable[[Summary], list[str]]  # what is printed of the whole
    report: Callable[[Job, Summary, list[str]], str]  # with notes


def _records(job: Job) -> Any:
    return Learnt(job.data, job.fixed, job.run).records


def _cluster_summary(job: Job) -> Summary:
    data, fixed, floating, run = job
    summary = {
        "n_outliers": int((run.labels < 0).sum()),
        "records_from": "model" if run.records is None else "rtl",
        "records_agree": None if run.records is None else run.records == fixed.records_,
        "ari_fixed_vs_float": adjusted_rand(floating.labels_, fixed.labels_),
    }
    if data.truth is not None:
        summary["ari_fixed_vs_truth"] = score(data.truth, fixed.labels_)
        summary["ari_float_vs_truth"] = score(data.truth, floating.labels_)
        summary |= Confusion().add(data.truth, run.labels).summary
    return summary


def _points(summary: Summary) -> str:
    return f"{summary['n_points']:,} points" + (f" ({summary['n_stored']:,} stored)" if "n_stored" in summary else "")


def differing_line(summary: Summary, labels: str) -> str:
    cycles, mhz = summary["cycles"], summary["clock_mhz"]
    took = f"{cycles:,} cycles ({duration(cycles, mhz)} at {mhz} MHz)"
    return f"RTL against fixed point:   {summary['n_differing']:,} {labels} differ, in {took}"


def outliers_text(summary: Summary) -> str:
    return f", {summary['n_outliers']:,} points in none" * bool(summary["n_outliers"])


def truth_lines(summary: Summary) -> list[str]:
    if "accuracy" in summary:
        return [f"fixed point against truth: {summary['accuracy']:.1%} right"]
    if "ari_fixed_vs_truth" in summary:
        return [f"fixed point against truth: ARI {summary['ari_fixed_vs_truth']:.3f}; {recovered_text(summary)}"]
    return []


def _cluster_lines(summary: Summary) -> list[str]:
    records = {None: "", True: "; the records agree", False: "; the records differ"}[summary["records_agree"]]
    return [
        f"{_points(summary)}, {summary['n_clusters']:,} clusters{outliers_text(summary)}",
        differing_line(summary, "labels") + records,
        f"fixed point against float: ARI {summary['ari_fixed_vs_float']:.3f}",
        *truth_lines(summary),
    ]


def _output_summary(job: Job) -> Summary:
    fixed, floating = (model.freeze().decode(model.labels_) for model in (job.fixed, job.floating))
    assert job.data.targets is not None
    return {
        "target": job.data.target_name,
        "fixed_vs_float": errors_of(fixed, floating),
        "fixed_vs_truth": errors_of(fixed, job.data.targets),
        "float_vs_truth": errors_of(floating, job.data.targets),
    }


def _output_lines(summary: Summary) -> list[str]:
    return [
        f"{_points(summary)}, {summary['n_features']} input(s)",
        differing_line(summary, "outputs"),
        f"fixed point against float: {spelt_errors(summary['fixed_vs_float'] | {'unexplained': None})}",
        f"fixed point against truth: {spelt_errors(summary['fixed_vs_truth'])}",
    ]


_CLUSTERS = Outcome(
    {
        "labels.csv": lambda job: "label\n" + label_lines(job.data, job.run.labels),
        "records.csv": lambda job: records_csv(
            _records(job), job.fixed.quantiser_, job.data.columns, job.data.categories
        ),
    },
    _cluster_summary,
    _cluster_lines,
    lambda job, *told: render_report(job.data, job.fixed, job.floating, job.run.labels, _records(job), *told),
)
_OUTPUTS = Outcome(
    {"outputs.csv": lambda job: "output\n" + value_lines(job.fixed.freeze(), job.data, job.run.labels)},
    _output_summary,
    _output_lines,
    lambda job, *told: render_run(job.data, job.fixed, *told),
)


def outcome_of(model: Learner) -> Outcome:
    return _OUTPUTS if is_regressor(model) else _CLUSTERS
