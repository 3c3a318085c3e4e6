"""A fit as the C driver takes it: its image, after what a host needs in order to use it."""

import zlib

import numpy as np
from bitstring import Array, Bits
from numpy.typing import NDArray

from ...reference import Fit
from ...reference.labeller_capacity import LabellerCapacity
from ...reference.quantiser import Quantiser
from ..labellers.registers import fit_image, register_table
from ..registers import Access


def core_tag(capacity: LabellerCapacity) -> int:
    """A number that tells cores of different sizes apart."""
    constants = [entry.reset for entry in register_table(capacity) if entry.access == Access.CONSTANT]
    return zlib.crc32(Array("ule32", constants).to_bytes())


def scaling_flags(quantiser: Quantiser) -> int:
    """Bit 0: the host truncates as it scales. Bit 1: it marks what saturates. Bit 2: some feature wraps."""
    return quantiser.truncates | quantiser.marks_saturation << 1 | bool(quantiser.periods.any()) << 2


def span_ends(quantiser: Quantiser) -> NDArray[np.float64]:
    """[feature, end]: the start and the end of each span between gaps. Empty spans at `high` even the counts out."""
    ends = np.repeat(quantiser.high[:, None], 2 * (quantiser.most_gaps + 1), axis=1)
    for feature, low in enumerate(quantiser.low):
        inner = quantiser.gaps_of(feature).ravel()
        ends[feature, : 1 + len(inner)] = [low, *inner]
    return ends


def image_file(fit: Fit, capacity: LabellerCapacity | None = None) -> bytes:
    """What the C driver loads into a labeller of this capacity, or else of the fit's own.

    It is a list of little-endian 32-bit words: the core's tag; the length of the image; `scaling_flags`;
    the spans per feature; `span_ends`, as doubles; if any feature wraps, each one's period, likewise; of a regressor,
    the two ends of its output range, likewise; and the image.
    """
    capacity = capacity or fit.core_capacity()
    words, quantiser = fit_image(fit, capacity), fit.quantiser
    header = Array("ule32", [core_tag(capacity), len(words), scaling_flags(quantiser), quantiser.most_gaps + 1])
    periods = quantiser.periods.tolist() if quantiser.periods.any() else []
    scaling = Array("fle64", span_ends(quantiser).ravel().tolist() + periods + list(fit.output_range or ()))
    return Bits.from_joined([header.data, scaling.data, Array("ule32", words).data]).to_bytes()
