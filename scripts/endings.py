"""How a command ends: with its exit status and at most one line, unless inkcell itself is at fault."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .console import OutputError, note, write_out

DONE = 0
CHECK_FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130  # these two as a shell reports SIGINT and SIGPIPE
READER_GONE = 141

_RETRY_SECONDS = 0.05

_interrupted = threading.Event()


def ended_cleanly(command: Callable[[], int]) -> int:
    """The command's exit status."""
    try:
        status = command()
        if sys.stdout:
            write_out("")  # whatever a library printed must get out too
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        # Compiled code turns an interrupt into an error of its own: numba into a SystemError.
        if _interrupted.is_set():
            return INTERRUPTED
        status = _explain(error)
        if status is None:
            raise
        return status


def _explain(error: Exception) -> int | None:
    from ..reference.errors import InputError, ToolError

    if isinstance(error, OutputError) and isinstance(error.__cause__, BrokenPipeError):
        return READER_GONE  # as with `| head`, which is no fault
    if isinstance(error, InputError | OutputError):
        note(str(error))
    elif isinstance(error, OSError):
        note(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    elif isinstance(error, MemoryError):
        note("there is not enough memory for this input")
    elif format_message := getattr(error, "format_message", None):  # typer's usage errors
        note(format_message())
    else:
        from ..rtl.driver import CoreError

        if not isinstance(error, ToolError | CoreError):
            return None
        print(f"inkcell: {error}", file=sys.stderr)  # with the tool's own lines
        return CHECK_FAILED
    return BAD_INPUT


@contextmanager
def own_the_process() -> Iterator[None]:
    """What only the program may do, and not a caller of `main`: it takes over Ctrl-C and the standard streams."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_interrupt)
    sys.unraisablehook = _on_unraisable
    if sys.stderr is None:  # `print` would put the notes among the labels
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    yield
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # already reported; Python would try once more, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _on_interrupt(number: int, frame: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


def _on_unraisable(event: sys.UnraisableHookArgs) -> None:
    """An interrupt is lost if it comes in a callback from C, as while numba compiles. So it is sent again."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        retry = threading.Timer(_RETRY_SECONDS, _thread.interrupt_main)
        retry.daemon = True
        retry.start()
    elif not _interrupted.is_set():
        sys.__unraisablehook__(event)
