"""The hardware, in Amaranth, and what turns it into Verilog."""

from .cores import estimate, fit_writes
from .hidualm.core import HiDUALMCore
from .hidualm.ids import IDSUnit
from .hidualm.primes import PrimeLabeller
from .ip.folder import generate
from .sca.core import SCACore
from .sca.lattice import CellLattice

__all__ = ["CellLattice", "HiDUALMCore", "IDSUnit", "PrimeLabeller", "SCACore", "estimate", "fit_writes", "generate"]
