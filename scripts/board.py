"""The commands that need a board: building for one, simulating one, and clustering on one."""

import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..fpga import BOARDS, Board, VirtualBoard, build
from ..reference.clusterer import Clusterer
from ..reference.config import ALGORITHMS
from ..reference.errors import one_of
from .console import note, print_table, progress
from .dataset import Dataset
from .request import Request, remarks, with_core

_LIMITED_BY = {"max_points": "points", "divisive_levels": "levels"}  # a parameter, and the core's size


def build_job(config: str, folder: Path, board: str, mhz: float | None, **options: Any) -> None:
    target = BOARDS[one_of("--board", board, BOARDS)]
    model = with_core(Request(config=config).configured().model)
    with progress() as step:
        built = build(model, folder, replace(target, mhz=mhz or target.mhz), progress=step, **options)
    rows = [
        [name, used.luts, used.flip_flops, used.brams, used.dsps]
        for name, used in (built.blocks | {"all": built}).items()
    ]
    print_table(f"Resources on {board}", ["block", "LUTs", "flip-flops", "block RAMs", "DSPs"], rows)
    if built.bitstream:
        print(f"{built.fmax_mhz} MHz for a clock of {built.clock_mhz:g} MHz: {folder / built.bitstream}")
    else:
        print(f"For a bitstream, run in {folder}: vivado -mode batch -source top.tcl")


def serve_job(config: str) -> None:
    model = with_core(Request(config=config).configured().model)
    with progress() as step:
        step("compile", None)
        board = VirtualBoard(model.core_capacity())
    with board:
        print(board.port, flush=True)
        note(f"ready for: inkcell cluster DATA --backend board --port {board.port}")
        threading.Event().wait()


def board_labels(request: Request, model: Clusterer, data: Dataset, port: str, baud: int) -> NDArray[np.int64]:
    with Board(port, baud) as board:
        if not request.config:
            model = _suited(request, board)
        fitted = board.fitted(model, data.points)
        for text in remarks(fitted, data):
            note(text)
        with progress() as step:
            run = board.run(fitted, data.points, progress=step)
        if board.link.repeats:
            note(f"asked {board.link.repeats} time(s) again, after a damaged, lost or late packet")
    return run.labels


def _suited(request: Request, board: Board) -> Clusterer:
    """With no configuration, the board decides what the command line leaves open, the algorithm too."""
    algorithm = request.algorithm or board.algorithm
    model = replace(request, algorithm=algorithm).configured().model
    if algorithm == board.algorithm:
        sizes = {name: getattr(board.capacity, name) for name in ALGORITHMS[algorithm].word_lengths}
        for name, size in _LIMITED_BY.items():
            if hasattr(model, name) and name not in request.given:
                sizes[name] = min(getattr(model, name), getattr(board.capacity, size))
        changes = {
            name: size for name, size in sizes.items() if name not in request.given and size != getattr(model, name)
        }
        if changes:
            note("the board's core sets " + ", ".join(f"{name} = {size}" for name, size in changes.items()))
        model.set_params(**changes)
    return model
