"""HiDUALM as a microprogram. Each module follows its namesake in `reference.hidualm`."""

from .learner import HiDUALMProgram

__all__ = ["HiDUALMProgram"]
