"""The hardware, in Amaranth, and what turns it into Verilog."""

from .cores import estimate, fit_writes, learned_fit
from .hidualm.core import HiDUALMCore
from .hidualm.ids import IDSUnit
from .hidualm.primes import PrimeLabeller
from .ip.folder import generate
from .ip.image_file import image_file
from .labellers.core import LabellerCore
from .sca.core import SCACore
from .sca.lattice import CellLattice

__all__ = [
    "CellLattice",
    "HiDUALMCore",
    "IDSUnit",
    "LabellerCore",
    "PrimeLabeller",
    "SCACore",
    "estimate",
    "fit_writes",
    "generate",
    "image_file",
    "learned_fit",
]
