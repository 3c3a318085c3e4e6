"""The shell of a core that learns from targets."""

from amaranth import Module, Signal, Value

from ..core import Core
from ..shell import Shell


class RegressionShell(Shell):
    """In a fit frame, each point's words are followed by its target's. A row holds a whole point."""

    def __init__(self, m: Module, core: Core) -> None:
        words = core.capacity.features + core.capacity.target_words
        super().__init__(m, core, lanes=words, point_words=words)

    def _fit_frame_may_enter(self, loading: Value, in_load: Value) -> Value:
        """The next frame's points are shorter, so none may slip in: after each TLAST, beats wait until all is out."""
        m, beats, waiting = self._m, self._core.s_axis, Signal(name="waiting")
        with m.If(in_load):
            m.d.sync += self._unpacker.features.eq(self.settings.features + self._core.capacity.target_words)
        ending = beats.tvalid & beats.tready & beats.tlast
        m.d.sync += waiting.eq(ending | (waiting & self._holding))
        return loading & ~ending & ~waiting
