"""Results go to standard output. Notes and progress go to standard error."""

import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

Step = Callable[[str, float | None], None]  # takes the current step, and the fraction done if that is known

_STEPS = {
    "model": "running the model (its first run compiles it)",
    "compile": "preparing the simulator (a new core takes about half a minute)",
    "load": "RTL: loading points",
    "zoom": "RTL: zooming",
    "merge": "RTL: merging",
    "tabulate": "RTL: making the table",
    "heat": "RTL: spreading heat",
    "flood": "RTL: joining cells",
    "join": "RTL: joining cells",
    "learn": "RTL: drawing planes",
    "refine": "RTL: running k-means",
    "records": "RTL: sending records",
    "predict": "RTL: labelling",
    "range": "reading the whole file for its range",
    "sizing": "fitting every frame, to size the core",
    "stream": "labelling the stream",
    "verilog": "writing Verilog",
    "report": "drawing the report",
    "stages": "comparing the stages",
    "sweep": "sweeping the word lengths",
    "search": "searching the parameters",
    "synthesis": "synthesising (the tools' first run takes a minute more)",
}


class OutputError(Exception):
    """Standard output did not take all the results."""


def write_out(text: str) -> None:
    """All of it, or else an `OutputError`."""
    stream = sys.stdout
    if stream is None:
        raise OutputError("standard output is closed")
    try:
        if not isinstance(stream, io.TextIOWrapper):
            stream.write(text)
            return
        stream.flush()
        # With no buffer, as under `python -u`, the text layer would drop the rest of a short write in silence.
        rest = memoryview(text.encode(stream.encoding, "backslashreplace"))
        while rest:
            rest = rest[stream.buffer.write(rest) or 0 :]
        stream.flush()
    except OSError as error:
        raise OutputError(f"cannot write to standard output: {error.strerror}") from error


def say(*lines: str) -> None:
    write_out("".join(f"{line}\n" for line in lines))


def note(text: str) -> None:
    """One line, whatever the text holds."""
    line = "".join(mark if mark.isprintable() else " " for mark in text)
    with suppress(OSError):  # a full log must not cost the results
        print(f"inkcell: {line}", file=sys.stderr)


def assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


class Listing(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[object]]


def print_table(title: str, header: list[str], rows: list[list[object]]) -> None:
    """On standard output. Cells are shown as they are, whatever markup they resemble."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    width = None if sys.stdout and sys.stdout.isatty() else 160
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as text:
        console.print(table)
    say(*(line.rstrip() for line in text.get().splitlines()))


@contextmanager
def progress() -> Iterator[Step]:
    """A terminal gets a live bar. A log gets a line for each step."""
    if not sys.stderr.isatty():
        steps = {"model"}  # it can still refuse the input, and a refusal is the only line

        def log(step: str, fraction: float | None) -> None:
            if step not in steps:
                steps.add(step)
                note(_STEPS.get(step, step))

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def show(step: str, fraction: float | None) -> None:
            description = _STEPS.get(step, step)
            if not bar.tasks or bar.tasks[0].description != description:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(description, total=None if fraction is None else 1)
            bar.update(bar.task_ids[0], completed=fraction)

        yield show
