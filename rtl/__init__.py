"""The hardware, in Amaranth, and what turns it into Verilog."""

from .alm.core import ALMCore
from .alm.plane import IDSPlane
from .cores import core_of, estimate, fit_writes, learned_fit
from .hidualm.core import HiDUALMCore
from .hidualm.ids import IDSUnit
from .hidualm.primes import PrimeLabeller
from .ip.folder import generate
from .ip.image_file import image_file
from .labellers.core import LabellerCore
from .sca.core import SCACore
from .sca.lattice import CellLattice
from .sparse.core import SparseCore

__all__ = [
    "ALMCore",
    "CellLattice",
    "HiDUALMCore",
    "IDSPlane",
    "IDSUnit",
    "LabellerCore",
    "PrimeLabeller",
    "SCACore",
    "SparseCore",
    "core_of",
    "estimate",
    "fit_writes",
    "generate",
    "image_file",
    "learned_fit",
]
