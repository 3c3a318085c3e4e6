"""The `inkcell` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .endings import CHECK_FAILED, DONE, ended_cleanly, own_the_process
from .options import CellSize, DataOptions, FrameOptions, MinPoints, ModelOptions, StreamOptions, with_option_groups

app = Typer(
    help="Clustering cores for FPGAs, with a Python model that predicts every output bit.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_DATA = (
    "A text, Excel, ARFF, Parquet, .npy, .npz, .mat, .pcd or raw file, compressed or not; - for standard input; "
    "or example:NAME, with iris, wine, wdbc or digits."
)
_CONFIG = (
    "An inkcell.toml, or a preset: radar, lidar, spikes, iq, hidualm-paper, sca-paper, hidualm-16-features, "
    "alm-ulx3s-85f, hidualm-BOARD or sca-BOARD."
)

Data = Annotated[str, Argument(metavar="DATA", help=_DATA)]
Design = Annotated[str, Argument(metavar="CONFIG|FIT", help=f"{_CONFIG} Or a saved fit, for a labeller alone.")]
Config = Annotated[str | None, Option("--config", metavar="CONFIG", help=_CONFIG)]
Sizes = Annotated[list[str] | None, Option("--core", metavar="SIZE=VALUE", help="Set a size of a fit's labeller.")]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
LabelFile = Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Write the labels here.")]
Jobs = Annotated[int | None, Option("-j", "--jobs", min=1, metavar="N", help="Processes; one per core by default.")]
Lengths = Annotated[str | None, Option(metavar="N,M-P", help="Sweep only these word lengths.")]
FitBackend = Annotated[str | None, Option(metavar="NAME", help="fixed (the default), float, rtl or board.")]
Port = Annotated[str | None, Option("--port", metavar="PORT", help="The board's serial port.")]
SendRecords = Annotated[bool, Option("--send-records", help="Give the core a stream of its clusters' records.")]
Baud = Annotated[int | None, Option(min=1, metavar="N", help="Bits per second, if not the board's usual.")]


def _command(function: Callable[..., int]) -> Callable[..., int]:
    return app.command()(with_option_groups(function))


@_command
def run(
    data: Data,
    output: Folder,
    model: ModelOptions,
    reading: DataOptions,
    config: Config = None,
    animate: Annotated[bool, Option("--animate", help="With sca, also write run.gif.")] = False,
    records: SendRecords = False,
    fit: Annotated[
        str | None, Option("--fit", metavar="FIT", help="Learn nothing: run this saved fit on a labeller alone.")
    ] = None,
    board: Annotated[
        str | None, Option("--board", metavar="BOARD", help="With --fit, size the labeller for this board.")
    ] = None,
    sizes: Sizes = None,
) -> int:
    """Cluster in float, in fixed point and on the RTL; write labels, records, the fit, Verilog and a report."""
    from ..reference import InputError
    from .request import Request
    from .run import run_job
    from .run_fit import run_fit_job

    if fit is None:
        if board or sizes:
            raise InputError(
                "--board and --core size a labeller, so they need --fit; a learner's sizes are in --config"
            )
        return DONE if run_job(Request(config, model, reading), data, output, animate, records) else CHECK_FAILED
    if config or animate or records or model != ModelOptions():
        raise InputError("--fit learns nothing, so it takes no --config, --animate, --send-records or parameter")
    return DONE if run_fit_job(fit, sizes, board, data, reading, output) else CHECK_FAILED


@_command
def cluster(
    data: Data,
    model: ModelOptions,
    reading: DataOptions,
    backend: FitBackend = None,
    port: Port = None,
    baud: Baud = None,
    output: LabelFile = None,
    records: Annotated[
        Path | None, Option(metavar="FILE", help="Write each cluster's count, centre and bounds here, as CSV.")
    ] = None,
    config: Config = None,
) -> int:
    """Print one label per row, or with alm one output."""
    from .backends import Backend
    from .labels import cluster_job
    from .request import Request

    cluster_job(Request(config, model, reading), data, Backend(backend, port, baud), output, records)
    return DONE


@_command
def fit(
    data: Data,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Save the fit here, as in fit.npz.")],
    model: ModelOptions,
    reading: DataOptions,
    backend: FitBackend = None,
    port: Port = None,
    baud: Baud = None,
    config: Config = None,
    classify: Annotated[bool, Option("--classify", help="Learn the classes of --truth, and not clusters.")] = False,
) -> int:
    """Save a fit: the scaling, the column names, and the table that labels."""
    from .backends import Backend
    from .classes import classify_job
    from .labels import fit_job
    from .request import Request

    (classify_job if classify else fit_job)(Request(config, model, reading), data, Backend(backend, port, baud), output)
    return DONE


@_command
def predict(
    fit: Annotated[str, Argument(metavar="FIT", help="A file that `fit` or `run` saved.")],
    data: Data,
    reading: DataOptions,
    backend: Annotated[str | None, Option(metavar="NAME", help="fixed (the default), rtl or board.")] = None,
    port: Port = None,
    baud: Baud = None,
    output: LabelFile = None,
    sizes: Sizes = None,
) -> int:
    """Print one label or class per row, by a saved fit."""
    from .backends import Backend
    from .labels import predict_job

    predict_job(fit, sizes, data, reading, Backend(backend, port, baud), output)
    return DONE


@_command
def stream(
    data: Data,
    output: Folder,
    framing: FrameOptions,
    tracking: StreamOptions,
    model: ModelOptions,
    reading: DataOptions,
    backend: Annotated[
        str | None,
        Option(metavar="NAME", help="rtl (the default), board, or fixed for the model alone."),
    ] = None,
    port: Port = None,
    baud: Baud = None,
    config: Config = None,
) -> int:
    """Track clusters from frame to frame in DATA of any length; write labels, records, Verilog and a report."""
    from .backends import Backend
    from .request import Request
    from .stream.job import stream_job

    agrees = stream_job(Request(config, model, reading), data, output, framing, tracking, Backend(backend, port, baud))
    return DONE if agrees else CHECK_FAILED


@_command
def quantise(
    data: Data,
    output: Folder,
    model: ModelOptions,
    reading: DataOptions,
    target_ari: Annotated[
        float | None, Option(metavar="ARI", help="Fail unless some words agree with float this well.")
    ] = None,
    target_error: Annotated[
        float | None, Option(metavar="RMS", help="With alm: likewise, in the units of --truth.")
    ] = None,
    input_bits: Lengths = None,
    ink_bits: Lengths = None,
    temperature_bits: Lengths = None,
    rounding: Annotated[str | None, Option(metavar="MODE", help="Sweep only nearest, or truncate.")] = None,
    jobs: Jobs = None,
    config: Config = None,
) -> int:
    """Measure fixed point against float, by stage and by word length, and recommend the cheapest words."""
    from .quantise import quantise_job
    from .request import Request

    lengths = {"input_bits": input_bits, "ink_bits": ink_bits, "temperature_bits": temperature_bits}
    met = quantise_job(Request(config, model, reading), data, output, target_ari, target_error, lengths, rounding, jobs)
    return DONE if met or (target_ari, target_error) == (None, None) else CHECK_FAILED


@_command
def tune(
    data: Data,
    output: Folder,
    model: ModelOptions,
    reading: DataOptions,
    trials: Annotated[int, Option(min=1, metavar="N", help="Sets of parameters in a search.")] = 1000,
    held_out: Annotated[float, Option(metavar="SHARE", help="Of the rows, for the rehearsal.")] = 0.25,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the search.")] = 0,
    jobs: Jobs = None,
    config: Config = None,
) -> int:
    """Search for the parameters that best give a truth column. Those set with -k or --set are kept."""
    from .request import Request
    from .tune import tune_job

    request = Request(config, model, reading)
    tune_job(request, data, output, trials=trials, held_out=held_out, seed=seed, n_jobs=jobs or -1)
    return DONE


@_command
def generate(
    design: Design,
    output: Folder,
    model: ModelOptions,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The top module's name.")] = None,
    block: Annotated[
        str | None, Option("--block", metavar="BLOCK", help="ids, primes, lattice or plane, alone.")
    ] = None,
    sizes: Sizes = None,
    records: SendRecords = False,
) -> int:
    """Write an IP folder: Verilog, a C driver, a datasheet and a testbench."""
    from .. import rtl
    from .console import say
    from .request import load_design

    say(str(rtl.generate(load_design(design, sizes, model, records), output, name, block=block)))
    return DONE


@_command
def verify(
    design: Design,
    model: ModelOptions,
    reading: DataOptions,
    data: Annotated[str | None, Argument(metavar="[DATA]", help=f"{_DATA} Made-up points by default.")] = None,
    simulator: Annotated[str, Option(metavar="NAME", help="icarus or verilator.")] = "icarus",
    benches: Annotated[list[str] | None, Option("--bench", metavar="NAME", help="Run only this.")] = None,
    rows: Annotated[int, Option(min=0, metavar="N", help="Use N rows, spread over DATA; 0 for all.")] = 200,
    waves: Annotated[Path | None, Option(metavar="DIR", help="Save each bench's waveform here.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the stalls.")] = 0,
    sizes: Sizes = None,
) -> int:
    """Check the emitted Verilog against the model with cocotb, block by block and as a whole."""
    from .request import Request
    from .verify import verify_job

    passed = verify_job(Request(design, model, reading), sizes, data, simulator, benches, rows, waves, seed)
    return DONE if passed else CHECK_FAILED


@_command
def build(
    design: Design,
    output: Folder,
    board: Annotated[str, Option("--board", metavar="BOARD", help="ulx3s-85f, icebreaker, tangnano9k or arty-a7.")],
    model: ModelOptions,
    mhz: Annotated[float | None, Option(min=1, metavar="F", help="Another clock than the board's usual.")] = None,
    baud: Baud = None,
    seed: Annotated[int, Option(min=1, metavar="N", help="The first placement seed to try.")] = 1,
    program: Annotated[
        bool, Option("--program", help="Load it: over an iCEBreaker's flash, or into another board's SRAM.")
    ] = False,
    sizes: Sizes = None,
    records: SendRecords = False,
) -> int:
    """Make a bitstream that holds a core and the serial bridge."""
    from .board import build_job
    from .request import load_design

    build_job(load_design(design, sizes, model, records), output, board, mhz, baud=baud, seed=seed, program=program)
    return DONE


@_command
def virtual_board(design: Design, model: ModelOptions, sizes: Sizes = None, records: SendRecords = False) -> int:
    """Simulate a board behind a pseudo-terminal until Ctrl-C, and print its port."""
    from .board import serve_job
    from .request import load_design

    serve_job(load_design(design, sizes, model, records))
    return DONE


@_command
def bench(
    reading: DataOptions,
    data: Annotated[str | None, Argument(metavar="[DATA]", help="Time sparse cells and DBSCAN on this file.")] = None,
    suite: Annotated[str | None, Option(metavar="NAME", help="peers (the default), wide, scaling or lidar.")] = None,
    rows: Annotated[int | None, Option(min=1000, metavar="N", help="Points in a large set.")] = None,
    cell_size: CellSize = None,
    min_points: MinPoints = None,
    radius: Annotated[float | None, Option(metavar="CELLS", help="DBSCAN's; 1.5 cells by default.")] = None,
    builds: Annotated[
        list[Path] | None, Option("--build", metavar="DIR", help="Time this build's core in simulation instead.")
    ] = None,
) -> int:
    """Time the models beside other clusterers, with their ARI."""
    from .bench import bench_job
    from .bench_sparse import TimedFrame

    model = ModelOptions(cell_size=cell_size, min_points=min_points)
    bench_job(suite, rows, TimedFrame(data, reading, model, radius), builds or [])
    return DONE


def start() -> None:
    """The command's entry point."""
    # The libraries make millions of lasting objects, and looking through them takes a quarter of a short run.
    gc.set_threshold(500_000)
    with own_the_process():
        status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    return ended_cleanly(lambda: app(arguments or ["--help"], prog_name="inkcell", standalone_mode=False))
