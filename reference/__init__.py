"""The algorithms in float and fixed point. The fixed-point models predict every bit of the cores."""

from .errors import InputError
from .hidualm.capacity import HiDUALMCapacity
from .hidualm.estimator import HiDUALM
from .sca.capacity import SCACapacity
from .sca.estimator import SCA
from .status import Status

__all__ = ["SCA", "HiDUALM", "HiDUALMCapacity", "InputError", "SCACapacity", "Status"]
