"""The algorithms in float and fixed point. The fixed-point models predict every bit of the cores."""

from .alm.capacity import ALMCapacity
from .alm.estimator import ALM
from .errors import InputError
from .fit import Fit
from .hidualm.capacity import HiDUALMCapacity
from .hidualm.classifier import HiDUALMClassifier
from .hidualm.estimator import HiDUALM
from .labeller_capacity import LabellerCapacity
from .sca.capacity import SCACapacity
from .sca.classifier import SCAClassifier
from .sca.estimator import SCA
from .sparse.capacity import SparseCapacity
from .status import Status
from .stream.tracker import FrameResult, Tracker

__all__ = [
    "ALM",
    "SCA",
    "ALMCapacity",
    "Fit",
    "FrameResult",
    "HiDUALM",
    "HiDUALMCapacity",
    "HiDUALMClassifier",
    "InputError",
    "LabellerCapacity",
    "SCACapacity",
    "SCAClassifier",
    "SparseCapacity",
    "Status",
    "Tracker",
]
