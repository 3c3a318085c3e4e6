"""A fit as the C driver takes it: its image, after what a host needs in order to use it."""

import zlib

from bitstring import Array, Bits

from ...reference import Fit
from ...reference.labeller_capacity import LabellerCapacity
from ..labellers.registers import fit_image, register_table
from ..registers import Access


def core_tag(capacity: LabellerCapacity) -> int:
    """A number that tells cores of different sizes apart."""
    constants = [entry.reset for entry in register_table(capacity) if entry.access == Access.CONSTANT]
    return zlib.crc32(Array("ule32", constants).to_bytes())


def image_file(fit: Fit, capacity: LabellerCapacity | None = None) -> bytes:
    """What the C driver loads into a labeller of this capacity, or else of the fit's own.

    It is a list of little-endian 32-bit words: the core's tag; the length of the image; 1 if the host truncates as
    it scales; each feature's low and high, as doubles; and then the image.
    """
    capacity = capacity or fit.core_capacity()
    words, quantiser = fit_image(fit, capacity), fit.quantiser
    header = Array("ule32", [core_tag(capacity), len(words), int(quantiser.truncates)])
    ranges = Array(
        "fle64", [end for ends in zip(quantiser.low.tolist(), quantiser.high.tolist(), strict=True) for end in ends]
    )
    return Bits.from_joined([header.data, ranges.data, Array("ule32", words).data]).to_bytes()
