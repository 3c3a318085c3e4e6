import html
import re

from inkcell.scripts.outcomes import Job
from inkcell.scripts.report import render_report
from inkcell.scripts.run import summarise
from inkcell.sim import Run


def report_of(data, model, cycles=1):
    """The page of a run, with the fitted model standing in for its core."""
    run = Run(
        labels=model.labels_,
        predictions=[],
        status=model.status_,
        saturated=None,
        phase_cycles={"load": cycles},
        capacity=model.core_capacity(),
        readings=model.readings_,
        cluster_sizes=model.cluster_sizes_.tolist(),
        fit=None,
    )
    return render_report(data, model, model, run.labels, model.records_, summarise(Job(data, model, model, run)), [])


def rows_of(report):
    """The text of each cell, in every row of a page's tables."""
    rows = (re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in re.findall(r"(?s)<tr\b.*?</tr>", report))
    return [[html.unescape(re.sub("<[^>]*>", "", cell)) for cell in row] for row in rows]
