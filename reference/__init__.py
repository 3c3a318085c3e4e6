"""The algorithms in float and fixed point. The fixed-point models predict every bit of the cores."""

from .errors import InputError
from .hidualm.capacity import HiDUALMCapacity
from .hidualm.estimator import HiDUALM
from .status import Status

__all__ = ["HiDUALM", "HiDUALMCapacity", "InputError", "Status"]
