"""The `inkcell` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from .console import note

CHECK_FAILED = 1
BAD_INPUT = 2

app = typer.Typer(
    help="Clustering cores for FPGAs, with a Python model that predicts every output bit.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_DATA = "A CSV, TSV, text, ARFF, .npy or Parquet file; or example:NAME, with iris, wine, wdbc or digits."
_CONFIG = "An inkcell.toml, or a preset: hidualm-paper, sca-paper, hidualm-16-features or ALGORITHM-BOARD."
Data = Annotated[str, typer.Argument(metavar="DATA", help=_DATA)]
ConfigArgument = Annotated[str, typer.Argument(metavar="CONFIG", help=_CONFIG)]
ConfigOption = Annotated[str | None, typer.Option("--config", metavar="CONFIG", help=_CONFIG)]
Algorithm = Annotated[
    str | None, typer.Option("-a", "--algorithm", metavar="NAME", help="hidualm (the default) or sca.")
]
Clusters = Annotated[int | None, typer.Option("-k", "--clusters", metavar="K", help="How many clusters to make.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter.")]
Truth = Annotated[str | None, typer.Option("--truth", metavar="COLUMN", help="Known classes; never clustered.")]
Columns = Annotated[str | None, typer.Option("--columns", metavar="A,B,…", help="Cluster only these columns.")]
Ignored = Annotated[str | None, typer.Option("--ignore", metavar="A,B,…", help="Leave these columns out.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether the first row holds names.")]
Folder = Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the results.")]
Jobs = Annotated[
    int | None, typer.Option("-j", "--jobs", min=1, metavar="N", help="Processes; one per core by default.")
]
Lengths = Annotated[str | None, typer.Option(metavar="N,M-P", help="Sweep only these word lengths.")]
Baud = Annotated[int, typer.Option(min=1, metavar="N", help="The serial line's bits per second.")]

_BAUD = 1_000_000


@app.command()
def run(
    data: Data,
    output: Folder,
    algorithm: Algorithm = None,
    k: Clusters = None,
    truth: Truth = None,
    config: ConfigOption = None,
    assignments: Assignments = None,
    columns: Columns = None,
    ignore: Ignored = None,
    header: Header = None,
    animate: Annotated[bool, typer.Option("--animate", help="With sca, also write run.gif.")] = False,
) -> int:
    """Cluster in float, in fixed point and on the RTL; write labels, Verilog and a report."""
    from .request import Request

    request = Request(algorithm, config, k, assignments, truth, columns, ignore, header)
    model, dataset = request.load(data)

    from .run import run_job

    summary = run_job(model, dataset, output, animate, request.config_file)
    stored = f" ({summary['n_stored']:,} stored)" if "n_stored" in summary else ""
    print(f"{summary['n_points']:,} points{stored}, {summary['n_clusters']} clusters")
    print(f"RTL against fixed point:   {summary['n_differing']:,} labels differ, in {summary['cycles']:,} cycles")
    print(f"fixed point against float: ARI {summary['ari_fixed_vs_float']:.3f}")
    if "ari_fixed_vs_truth" in summary:
        print(f"fixed point against truth: ARI {summary['ari_fixed_vs_truth']:.3f}")
    print(f"report: {output / 'report.html'}")
    if not summary["bit_exact"]:
        note("the RTL and the model disagree")
    return 0 if summary["bit_exact"] else CHECK_FAILED


@app.command()
def cluster(
    data: Data,
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help="fixed (the default), float, rtl or board.")
    ] = None,
    port: Annotated[str | None, typer.Option(metavar="PORT", help="The board's serial port.")] = None,
    baud: Baud = _BAUD,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write here.")] = None,
    algorithm: Algorithm = None,
    k: Clusters = None,
    truth: Truth = None,
    config: ConfigOption = None,
    assignments: Assignments = None,
    columns: Columns = None,
    ignore: Ignored = None,
    header: Header = None,
) -> int:
    """Print one label per row."""
    from .cluster import cluster_job
    from .request import Request

    cluster_job(
        Request(algorithm, config, k, assignments, truth, columns, ignore, header), data, backend, output, port, baud
    )
    return 0


@app.command()
def quantise(
    data: Data,
    output: Folder,
    target_ari: Annotated[
        float | None, typer.Option(metavar="ARI", help="Fail unless some words agree with float this well.")
    ] = None,
    input_bits: Lengths = None,
    ink_bits: Lengths = None,
    temperature_bits: Lengths = None,
    rounding: Annotated[str | None, typer.Option(metavar="MODE", help="Sweep only nearest, or truncate.")] = None,
    jobs: Jobs = None,
    algorithm: Algorithm = None,
    k: Clusters = None,
    truth: Truth = None,
    config: ConfigOption = None,
    assignments: Assignments = None,
    columns: Columns = None,
    ignore: Ignored = None,
    header: Header = None,
) -> int:
    """Measure fixed point against float, by stage and by word length, and recommend the cheapest words."""
    from .quantise import quantise_job
    from .request import Request

    request = Request(algorithm, config, k, assignments, truth, columns, ignore, header)
    lengths = {"input_bits": input_bits, "ink_bits": ink_bits, "temperature_bits": temperature_bits}
    met = quantise_job(request, data, output, target_ari, lengths, rounding, jobs)
    return 0 if met or target_ari is None else CHECK_FAILED


@app.command()
def tune(
    data: Data,
    output: Folder,
    truth: Truth = None,
    trials: Annotated[int, typer.Option(min=1, metavar="N", help="Sets of parameters in a search.")] = 1000,
    held_out: Annotated[float, typer.Option(metavar="SHARE", help="Of the rows, for the rehearsal.")] = 0.25,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seeds the search.")] = 0,
    jobs: Jobs = None,
    algorithm: Algorithm = None,
    k: Clusters = None,
    config: ConfigOption = None,
    assignments: Assignments = None,
    columns: Columns = None,
    ignore: Ignored = None,
    header: Header = None,
) -> int:
    """Search for the parameters that best give a truth column. Those set with -k or --set are kept."""
    from .request import Request
    from .tune import tune_job

    request = Request(algorithm, config, k, assignments, truth, columns, ignore, header)
    tune_job(request, data, output, trials=trials, held_out=held_out, seed=seed, n_jobs=jobs or -1)
    return 0


@app.command()
def build(
    config: ConfigArgument,
    output: Folder,
    board: Annotated[str, typer.Option(metavar="BOARD", help="ulx3s-85f, icebreaker, tangnano9k or arty-a7.")],
    mhz: Annotated[float | None, typer.Option(min=1, metavar="F", help="Another clock than the board's usual.")] = None,
    baud: Baud = _BAUD,
    seed: Annotated[int, typer.Option(min=1, metavar="N", help="The first placement seed to try.")] = 1,
    program: Annotated[bool, typer.Option("--program", help="Load the bitstream with openFPGALoader.")] = False,
) -> int:
    """Make a bitstream that holds a core and the serial bridge."""
    from .board import build_job

    build_job(config, output, board, mhz, baud=baud, seed=seed, program=program)
    return 0


@app.command()
def bench(
    suite: Annotated[str, typer.Option(metavar="NAME", help="peers, wide or scaling.")] = "peers",
    rows: Annotated[int, typer.Option(min=1000, metavar="N", help="Points in a large set.")] = 10**6,
    builds: Annotated[
        list[Path] | None, typer.Option("--build", metavar="DIR", help="Time this build's core in simulation instead.")
    ] = None,
) -> int:
    """Time both models beside other clusterers, with their peak memory and ARI."""
    from .bench import bench_job

    bench_job(suite, rows, builds or [])
    return 0


@app.command("virtual-board")
def virtual_board(config: ConfigArgument) -> int:
    """Simulate a board behind a pseudo-terminal until Ctrl-C, and print its port."""
    from .board import serve_job

    serve_job(config)
    return 0


@app.command()
def generate(
    config: ConfigArgument,
    output: Folder,
    name: Annotated[str | None, typer.Option(metavar="NAME", help="The top module's name.")] = None,
    block: Annotated[str | None, typer.Option(metavar="BLOCK", help="ids, primes or lattice, on its own.")] = None,
) -> int:
    """Write an IP folder: Verilog, a C driver, a datasheet and a testbench."""
    from .. import rtl
    from .request import Request, with_core

    print(rtl.generate(with_core(Request(config=config).configured().model), output, name, block=block))
    return 0


@app.command()
def verify(
    config: ConfigArgument,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=f"{_DATA} Random blobs by default.")] = None,
    simulator: Annotated[str, typer.Option(metavar="NAME", help="icarus or verilator.")] = "icarus",
    benches: Annotated[list[str] | None, typer.Option("--bench", metavar="NAME", help="Run only this.")] = None,
    rows: Annotated[int, typer.Option(min=0, metavar="N", help="Use N rows, spread over DATA; 0 for all.")] = 200,
    waves: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each bench's waveform here.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seeds the stalls.")] = 0,
    algorithm: Algorithm = None,
    k: Clusters = None,
    truth: Truth = None,
    assignments: Assignments = None,
    columns: Columns = None,
    ignore: Ignored = None,
    header: Header = None,
) -> int:
    """Check the emitted Verilog against the model with cocotb, block by block and as a whole."""
    from .request import Request
    from .verify import verify_job

    request = Request(algorithm, config, k, assignments, truth, columns, ignore, header)
    return 0 if verify_job(request, data, simulator, benches, rows, waves, seed) else CHECK_FAILED


def start() -> None:
    """The command's entry point."""
    # The libraries make millions of lasting objects, and looking through them takes a quarter of a short run.
    gc.set_threshold(500_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return app(arguments or ["--help"], prog_name="inkcell", standalone_mode=False)
    except Exception as error:
        from ..reference.errors import InputError, ToolError
        from ..rtl.driver import CoreError

        if isinstance(error, ToolError | CoreError):
            print(f"inkcell: {error}", file=sys.stderr)
            return CHECK_FAILED
        if isinstance(error, InputError):
            note(str(error))
        elif format_message := getattr(error, "format_message", None):  # typer's usage errors
            note(format_message())
        else:
            raise
        return BAD_INPUT
