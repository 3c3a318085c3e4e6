"""The compiled simulator and the cocotb benches."""

from .simulation import Run, simulate

__all__ = ["Run", "simulate"]
