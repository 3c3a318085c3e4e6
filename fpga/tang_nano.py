"""The Tang Nano 9K, with its LEDs at their real voltage."""

from amaranth.build import Attrs
from amaranth_boards import tang_nano_9k
from amaranth_boards.resources import LEDResources


class TangNano9kPlatform(tang_nano_9k.TangNano9kPlatform):
    """The LEDs are on an I/O bank of 1.8 V, where amaranth-boards says 3.3 V."""

    resources = (
        *(resource for resource in tang_nano_9k.TangNano9kPlatform.resources if resource.name != "led"),
        *LEDResources(pins="10 11 13 14 15 16", invert=True, attrs=Attrs(IO_TYPE="LVCMOS18")),
    )
