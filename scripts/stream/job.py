"""Runs a stream on the model and on a core, frame by frame."""

import json
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ...reference import FrameResult, InputError, Status, Tracker
from ...reference.config import Config, dump_config
from ...reference.errors import one_of
from ...rtl.devices import clock_mhz
from ...rtl.ip.output import check_folder, write_folder
from ...sim.agreement import score
from ...sim.confusion import Confusion
from ..backends import Backend
from ..console import note, progress, say
from ..destination import refuse_inputs
from ..options import FrameOptions, StreamOptions
from ..reading.dataset import Dataset
from ..reading.frames import Frame
from ..report_clusters import recovered_text
from ..report_core import core_summary
from ..request import Request, saturation_remarks
from .history import History
from .report import Snapshot, render_stream_report
from .results import LABELS, RECORDS, growing_results
from .setup import Stream

_CONFIG, _SUMMARY, _REPORT = "inkcell.toml", "summary.json", "report.html"


class Core(Protocol):
    def update(self, frame: Any, users: Any) -> FrameResult: ...


def stream_job(
    request: Request, source: str, folder: Path, framing: FrameOptions, options: StreamOptions, backend: Backend
) -> bool:
    """Write the results in `folder`, and return whether the RTL agrees with the model.

    However the stream ends, the frames so far stay in the results, and get their report.
    """
    name = one_of("--backend", backend.name or "rtl", ("rtl", "fixed", "board"))
    names = [LABELS, RECORDS, _CONFIG, _SUMMARY, _REPORT]
    refuse_inputs([folder / file for file in names], [source])
    check_folder(folder, names, request.config_file)

    with ExitStack() as closing, progress() as step:
        step("model", None)
        config, board = _configured(request, options, backend, closing)
        stream = Stream(request, config, source, framing, options)
        tracker, first, frames = stream.begin(step, on_a_core=name != "fixed")
        # With no core, the stream has no limits, and the file must set none.
        design = tracker if tracker.model.capacity else tracker.model
        files = {_CONFIG: dump_config(design, first.data.given_names, tracker.settings)}
        simulation = None
        if name == "rtl":
            from ...sim.compiled import building
            from ...sim.streaming import StreamSimulation
            from ..ip import ip_folder

            step("verilog", None)
            with building(tracker.core_capacity()):
                files |= ip_folder(tracker)
                check_folder(folder, files, request.config_file)
                step("compile", None)
            simulation = StreamSimulation(tracker)
        core = board.stream(tracker) if board else simulation
        write_folder(folder, files, request.config_file)
        for file in (_SUMMARY, _REPORT):  # an earlier stream's must not outlast its labels
            (folder / file).unlink(missing_ok=True)

        run, timed, ended = _Run(tracker, core, first.data), {}, None
        step("stream", None)
        try:
            with growing_results(folder, first.data.columns) as append:
                for frame in frames:
                    append(frame.data, run.update(frame))
            if simulation and run.snapshot:
                timed["frame_cycles"] = simulation.learning_clocks(run.snapshot.data.points)
        except BaseException as error:
            ended = str(error) or "interrupted"
            raise
        finally:
            step("report", None)
            summary = run.summary() | timed | {"ended_by": ended}
            report = render_stream_report(
                run.history, run.snapshot, run.confusion, tracker, run.latest, summary, run.notes
            )
            write_folder(folder, {_SUMMARY: json.dumps(summary, indent=2) + "\n", _REPORT: report})
    _print_summary(summary, folder)
    return not summary["n_differing_frames"]


def _configured(request: Request, options: StreamOptions, backend: Backend, closing: ExitStack) -> tuple[Config, Any]:
    """And the board, if there is one."""
    if backend.port is None:
        return request.configured(), None
    from ...fpga import Board
    from ..board import configured_for_stream

    if options.tracks or options.thinning or options.user_bits:
        raise InputError("--tracks, --thinning and --user-bits size a core, and a board's is already made")
    board = closing.enter_context(Board(backend.port, backend.baud))
    return configured_for_stream(board, backend.port, request), board


class _Run:
    """Where there is a core, the results are what it gave."""

    def __init__(self, tracker: Tracker, core: Core | None, first: Dataset) -> None:
        self._tracker, self._core, self.latest = tracker, core, first
        self.history, self.confusion = History(len(first.columns)), Confusion()
        self.snapshot: Snapshot | None = None
        self._notes: dict[object, str] = {}  # by their kind: each is told once, however long the stream
        self._missing = self._saturated = self._differing_frames = self._scored_frames = 0
        self._scores = 0.0

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    def update(self, frame: Frame) -> FrameResult:
        data, tracker, failed = frame.data, self._tracker, self._tracker.failed_fits
        self.latest = data
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            predicted = tracker.update(data.points, frame.users)
        result = self._core.update(data.points, frame.users) if self._core else predicted
        if result != predicted:
            self._differing_frames += 1
            self._tell_once("differs", "the RTL and the model disagree")
        if tracker.failed_fits > failed:
            why = "it has too few points" if tracker.status.fitted or not len(data.points) else tracker.status.meaning
            self._tell_once(why, f"no fit came of it, and the last one stays: {why}")
        elif tracker.status != Status.OK:
            self._tell_once(tracker.status, tracker.status.meaning)
        if tracker.untracked:
            self._tell_once("untracked", "a cluster found no free track, so its points are −1: raise --tracks")
        if len(data.points):
            self._note_saturation(data)
        if data.truth is not None and result.fit and (data.truth >= 0).any():
            self._scores, self._scored_frames = self._scores + score(data.truth, result.labels), self._scored_frames + 1
        if data.truth is not None and result.fit:
            self.confusion.add(data.truth, result.labels)
        telling = 2 * len(data.points) > len(self.snapshot.labels if self.snapshot else ())  # the last is often short
        if telling and result.fit and tracker.failed_fits == failed:
            self.snapshot = Snapshot(result.frame, data, result.labels)
        self._missing += data.n_missing
        self.history.add(result)
        return result

    def _note_saturation(self, data: Dataset) -> None:
        quantiser = self._tracker.example.quantiser_
        counts = quantiser.count_saturated(data.points)
        self._saturated += int(counts.sum())
        for text in saturation_remarks(quantiser, counts, data):
            self._tell_once("saturation", text)

    def _tell_once(self, kind: object, text: str) -> None:
        if kind not in self._notes:
            self._notes[kind] = f"first in frame {self.history.frames:,}: {text}"
            note(self._notes[kind])

    def summary(self) -> dict[str, Any]:
        tracker, history = self._tracker, self.history
        summary = {
            "data": self.latest.name,
            "algorithm": tracker.model.algorithm,
            "n_frames": history.frames,
            "n_points": int(np.sum(history.points)),
            "n_missing": self._missing,
            "n_features": len(self.latest.columns),
            "n_identities": history.identities,
            "n_outliers": int(np.sum(history.unlabelled)),
            "n_saturated": self._saturated,
            "n_failed_fits": tracker.failed_fits,
            "n_untracked": tracker.untracked,
            "bit_exact": not self._differing_frames if self._core else None,
            "n_differing_frames": self._differing_frames if self._core else None,
        }
        if self._scored_frames:
            summary["mean_ari_vs_truth"] = self._scores / self._scored_frames
            summary |= self.confusion.summary
        if not self._core:
            return summary | {"core": None, "boards": None}
        return summary | core_summary(capacity := tracker.core_capacity(), clock_mhz(capacity))


def _print_summary(summary: dict[str, Any], folder: Path) -> None:
    say(
        "{n_frames:,} frames, {n_points:,} points, {n_identities:,} identities, {n_outliers:,} points in none".format(
            **summary
        )
    )
    if summary["bit_exact"] is not None:
        say(f"RTL against fixed point: {summary['n_differing_frames']:,} frames differ in a label or a record")
    if "mean_ari_vs_truth" in summary:
        scores = f"mean ARI {summary['mean_ari_vs_truth']:.3f}; {recovered_text(summary)}"
        say(f"against truth, in the frames that had a fit: {scores}")
    if summary["boards"]:
        from ..ip import board_lines

        say(*board_lines(summary["boards"]))
    say(f"report: {folder / _REPORT}")
