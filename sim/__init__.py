"""The compiled simulator, the cocotb benches, and the analysis of quantisation error."""

from .quantisation.error import ErrorReport, quantisation_error
from .quantisation.sweep import Sweep, sweep_word_lengths
from .simulation import Labelling, Run, simulate
from .tuning import Tuned, tune

__all__ = [
    "ErrorReport",
    "Labelling",
    "Run",
    "Sweep",
    "Tuned",
    "quantisation_error",
    "simulate",
    "sweep_word_lengths",
    "tune",
]
