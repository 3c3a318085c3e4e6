"""Synthesis and routing with the open-source tools. They come with the `fpga` extra."""

from .route import Routed, route

__all__ = ["Routed", "route"]
