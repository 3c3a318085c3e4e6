"""Bitstreams for boards, and the serial link to them."""

from .boards import BOARDS, Target
from .flow import Build, build
from .host import Board
from .synthesis import synthesise
from .virtual import VirtualBoard

__all__ = ["BOARDS", "Board", "Build", "Target", "VirtualBoard", "build", "synthesise"]
