"""Draws timing diagrams, for datasheets and for the manual."""

import re
from typing import Any

_LETTER_WIDTH = 0.27  # in a lane's name, generously: schemdraw's own guess cuts off long ones

Lane = dict[str, Any]  # in WaveJSON, which is WaveDrom's notation: a `name`, a `wave`, and the `data` on a bus


def timing_svg(lanes: list[Lane]) -> str:
    """On white, so that it can be read on a dark page too."""
    import schemdraw  # it loads matplotlib, which would cost every command half a second
    from schemdraw.elements import Line
    from schemdraw.logic import TimingDiagram

    drawing = schemdraw.Drawing(canvas="svg", show=False, bgcolor="white", font="sans-serif", inches_per_unit=0.4)
    drawing += TimingDiagram({"signal": lanes}, namecolor="black", grid=False)
    margin = _LETTER_WIDTH * max(len(lane["name"]) for lane in lanes)
    drawing += Line(color="none").endpoints((0, 0), (-margin, 0))
    svg = drawing.get_imagedata("svg").decode()
    clips = re.findall(r'id="(clip\d+)"', svg)  # schemdraw's numbers run on from one drawing to the next
    return re.sub(r"clip\d+", lambda clip: f"clip{clips.index(clip[0])}", svg)
