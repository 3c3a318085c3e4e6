"""The compiled simulator, the cocotb benches, and the analysis of quantisation error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .quantisation.error import ErrorReport, quantisation_error
    from .quantisation.outputs import OutputErrors, output_errors
    from .quantisation.sweep import Sweep, sweep_word_lengths
    from .simulation import Labelling, Run, simulate
    from .streaming import StreamRun, simulate_stream
    from .tuning import Tuned, tune

__all__ = [
    "ErrorReport",
    "Labelling",
    "OutputErrors",
    "Run",
    "StreamRun",
    "Sweep",
    "Tuned",
    "output_errors",
    "quantisation_error",
    "simulate",
    "simulate_stream",
    "sweep_word_lengths",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, since each bench starts a Python of its own, and most need none of the models."""
    homes = (
        ".simulation",
        ".streaming",
        ".quantisation.error",
        ".quantisation.sweep",
        ".quantisation.outputs",
        ".tuning",
    )
    for home in homes if name in __all__ else ():
        if hasattr(module := import_module(home, __name__), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
