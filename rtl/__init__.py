"""The hardware, in Amaranth, and what turns it into Verilog."""

from .export import generate
from .hidualm.core import HiDUALMCore
from .hidualm.ids import IDSUnit
from .hidualm.primes import PrimeLabeller
from .sca.core import SCACore
from .sca.lattice import CellLattice

__all__ = ["CellLattice", "HiDUALMCore", "IDSUnit", "PrimeLabeller", "SCACore", "generate"]
