from inkcell.scripts.outcomes import Job
from inkcell.scripts.report import render_report
from inkcell.scripts.run import summarise
from inkcell.sim import Run


def report_of(data, model):
    """The page of a run, with the fitted model standing in for its core."""
    run = Run(
        labels=model.labels_,
        predictions=[],
        status=model.status_,
        saturated=None,
        phase_cycles={"load": 1},
        capacity=model.core_capacity(),
        readings=model.readings_,
        cluster_sizes=model.cluster_sizes_.tolist(),
        fit=None,
    )
    return render_report(data, model, model, run.labels, model.records_, summarise(Job(data, model, model, run)), [])
