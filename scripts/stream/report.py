"""One self-contained HTML page about a stream: its clusters over time."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...reference import Tracker
from ...rtl.cores import kind_of
from ...sim.agreement import Labels
from ...sim.confusion import Confusion
from ..pages import render_page
from ..plots import BLUE, GREY, LARGEST_ON_AN_AXIS, ORANGE, colours, new_figure, plain, saved
from ..reading.dataset import Dataset
from ..report_clusters import places, truth_section, views_section
from ..report_core import boards_section
from ..scatter import Scatter
from .history import History, Life

_LEGEND_COLUMNS = 16


class Snapshot(NamedTuple):
    """The frame whose points and time the report shows: a late one, that had a fit and gave one."""

    frame: int
    data: Dataset
    labels: Labels


def render_stream_report(
    history: History,
    snapshot: Snapshot | None,
    confusion: Confusion,
    tracker: Tracker,
    latest: Dataset,
    summary: dict[str, Any],
    notes: list[str],
) -> str:
    """The `latest` frame has the names of the columns, and of all the classes."""
    lives, model, pictures, core = history.lives, tracker.example, {}, {}
    if history.frames:
        pictures["frames"] = _frames(history)
    if lives:
        pictures |= {"lives": _lives(history, lives), "centres": _centres(history, lives, tracker, latest.columns)}
    if summary["core"]:
        capacity = tracker.core_capacity()
        core = {"boards": boards_section(capacity), "bounds": kind_of(capacity).cost.bounds(model.settings_, capacity)}
    return render_page(
        "stream.html",
        summary=summary,
        notes=notes,
        pictures={name: saved(figure, "png") for name, figure in pictures.items()},
        span_frames=history.span_frames,
        snapshot=snapshot,
        views=snapshot and views_section(Scatter.of(snapshot.data, model.quantiser_, snapshot.labels), snapshot.labels),
        columns=latest.columns[: history.columns],
        identities=[_identity(life, tracker, latest, history.columns) for life in lives],
        truth=truth_section(confusion, latest.class_names or []),
        parameters=model.settings_.values | asdict(tracker.settings),
        **core,
    )


def _over_time(history: History, rows: int, height: float) -> tuple[Figure, Any]:
    """A column of panels. Frame n lies from n − ½ to n + ½."""
    figure = new_figure(height)
    figure.set_dpi(130)
    panels = figure.subplots(rows, sharex=True, squeeze=False)[:, 0]
    panels[-1].set(xlim=(-0.5, history.frames - 0.5), xlabel="frame")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _frames(history: History) -> Figure:
    edges = history.edges
    spans, (figure, (clusters, unlabelled)) = len(edges) - 1, _over_time(history, 2, 3.4)
    clusters.stairs(history.heard[:spans] / np.diff(edges), edges - 0.5, color=BLUE, fill=True)
    clusters.set_ylabel("clusters\nwith points")
    clusters.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    unlabelled.stairs(history.unlabelled[:spans] / history.points[:spans].clip(1), edges - 0.5, color=ORANGE, fill=True)
    unlabelled.set(ylabel="points\nwith −1", ylim=(0, 1))
    unlabelled.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _lives(history: History, lives: list[Life]) -> Figure:
    edges, (figure, (axes,)) = history.edges, _over_time(history, 1, 1.4 + 0.17 * len(lives))
    rates = np.ma.masked_equal([life.counts[: len(edges) - 1] for life in lives], 0) / np.diff(edges)
    for row, life in enumerate(lives):
        axes.plot([life.first_frame - 0.5, life.last_frame + 0.5], [row, row], color=GREY, linewidth=1.5, zorder=0)
    if rates.count():
        norm = LogNorm(min(1, rates.min()), max(10, rates.max()))
        mesh = axes.pcolormesh(edges - 0.5, np.arange(len(lives) + 1) - 0.5, rates, cmap="viridis_r", norm=norm)
        figure.colorbar(mesh, label="points in a frame", pad=0.01, fraction=0.03, format="{x:,g}")
    axes.hlines(np.arange(len(lives) + 1) - 0.5, -0.5, history.frames, color="white", linewidth=2)
    axes.set_yticks(range(len(lives)), [str(life.identity) for life in lives], fontsize=8)
    axes.set(ylabel="identity", ylim=(len(lives) - 0.5, -0.5))
    return figure


def _centres(history: History, lives: list[Life], tracker: Tracker, columns: list[str]) -> Figure:
    edges, (figure, panels) = history.edges, _over_time(history, history.columns, 1 + 2.1 * history.columns)
    frames, periods = edges[1:] - 1.0, tracker.example.quantiser_.periods
    painted = colours(np.array([life.identity for life in lives]))
    for number, (life, colour) in enumerate(zip(lives, painted, strict=True)):
        style = "x--" if colour in painted[:number] else ".-"  # there are more lives than colours
        centres = life.centres[: len(frames)].clip(-LARGEST_ON_AN_AXIS, LARGEST_ON_AN_AXIS)
        for axes, values, period in zip(panels, centres.T, periods, strict=False):
            wraps = np.flatnonzero(np.abs(np.diff(values)) > (period or np.inf) / 2) + 1  # no line crosses the panel
            curve = np.insert(frames, wraps, np.nan), np.insert(values, wraps, np.nan)
            axes.plot(*curve, style, color=colour, markersize=3, linewidth=1, label=str(life.identity))
    options = {"fontsize": 8, "frameon": False, "handlelength": 1.5, "columnspacing": 0.8, "handletextpad": 0.4}
    figure.legend(handles=panels[0].lines, loc="outside upper center", ncols=_LEGEND_COLUMNS, **options)
    for axes, name in zip(panels, columns, strict=False):
        axes.set_ylabel(plain(name), parse_math=False)
    return figure


def _identity(life: Life, tracker: Tracker, data: Dataset, columns: int) -> dict[str, Any]:
    found, record = [["", ""]] * columns, life.latest
    if record:
        found = places(data, tracker.example.quantiser_, range(columns), record.centre, record.bounds)
    return {"life": life, "colour": colours(np.array(life.identity)), "places": found}
