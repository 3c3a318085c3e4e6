"""The hardware, in Amaranth, and what turns it into Verilog."""

from .export import generate
from .hidualm.core import HiDUALMCore
from .hidualm.ids import IDSUnit
from .hidualm.primes import PrimeLabeller

__all__ = ["HiDUALMCore", "IDSUnit", "PrimeLabeller", "generate"]
