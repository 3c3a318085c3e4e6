"""Every rounding against APyTypes, which computes with whole bits and shares no code with the model."""

import numpy as np
import pytest
from apytypes import APyFixed, APyFixedArray, OverflowMode, QuantizationMode
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.reference.hidualm.ids import ink_table
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.sca.heat import temperatures
from inkcell.reference.sca.lattice import neighbours

TO_EVEN = {"nearest": QuantizationMode.TIES_EVEN, "truncate": QuantizationMode.TRN}
UPWARDS = {"nearest": QuantizationMode.TIES_POS, "truncate": QuantizationMode.TRN}


def exactly(values):
    return APyFixedArray.from_float(np.asarray(values, float), int_bits=40, frac_bits=70)


def as_words(values, bits, mode):
    """Unsigned words that saturate. APyTypes' are signed, so the lower end is clipped here."""
    words = values.cast(int_bits=bits + 1, frac_bits=0, quantization=mode, overflow=OverflowMode.SAT)
    return np.maximum(words.to_numpy(), 0)


@pytest.mark.parametrize("rounding", TO_EVEN)
@pytest.mark.parametrize("bits", [4, 9, 16])
def test_input_words(bits, rounding):
    # A range of 2²⁰ and readings of few bits keep the float arithmetic exact. The midpoint is a tie.
    readings = np.append(np.random.default_rng(0).integers(-(2**18), 2**20 + 2**18, 5000), [0, 2**19, 2**20])[:, None]
    quantiser = Quantiser(np.array([0.0]), np.array([2.0**20]), bits, truncates=rounding == "truncate")
    scaled = (exactly(readings) * APyFixed.from_float(2**bits - 1, 20, 0)) >> 20
    assert (quantiser.scale(readings) == as_words(scaled, bits, TO_EVEN[rounding])).all()


@pytest.mark.parametrize("rounding", TO_EVEN)
@pytest.mark.parametrize("bits", [2, 4, 12, 16])
def test_ink(bits, rounding):
    scaled = exactly(ink_table("gaussian", 40, None)) * APyFixed.from_float(2**bits - 1, 20, 0)
    assert (ink_table("gaussian", 40, bits, rounding == "truncate") == as_words(scaled, bits, TO_EVEN[rounding])).all()


@pytest.mark.parametrize("rounding", TO_EVEN)
@pytest.mark.parametrize(("bits", "shape"), [(4, (40,)), (12, (9, 9)), (16, (3, 3, 3, 2, 2, 2))])
def test_temperatures(bits, shape, rounding):
    around, occupied = neighbours(shape), np.random.default_rng(0).random(np.prod(shape)) < 0.1
    settings, heat = SCA(temperature_bits=bits, rounding=rounding).checked_settings(), occupied * (2.0**bits - 1)
    for _, following in zip(range(30), temperatures(occupied, around, settings), strict=False):
        mean = exactly(heat + heat[around].sum(axis=1)) / APyFixed.from_float(around.shape[1] + 1, 8, 0)
        assert (following == np.where(occupied, heat, as_words(mean, bits, TO_EVEN[rounding]))).all()
        heat = following
    assert heat[~occupied].any()


@pytest.mark.parametrize("rounding", UPWARDS)
@pytest.mark.parametrize(("bits", "low", "high"), [(4, -32768, 32767), (12, -700, 5), (16, 100, 103), (16, -9, 32000)])
def test_the_front_end_on_every_sample(bits, low, high, rounding):
    samples = np.arange(-(2**15), 2**15)[:, None]
    model = HiDUALM(input_bits=bits, rounding=rounding, samples="signed", input_range=(low, high), max_points=16)
    front_end = model.fit_quietly(samples).quantiser_
    scaled = (exactly(samples - low) * APyFixed.from_float(int(front_end.gains[0]), 34, 0)) >> (32 - bits)
    assert (front_end.scale(samples) == as_words(scaled, bits, UPWARDS[rounding])).all()
    assert front_end.words(np.array([[low], [high]])).ravel().tolist() == [0, 2**bits - 1]
    assert front_end.count_saturated(samples[low + 2**15 : high + 2**15 + 1]) == 0


@pytest.mark.parametrize(("samples", "value"), [("signed", 0.5), ("signed", 32768), ("unsigned", -1)])
def test_what_is_no_sample_is_refused(samples, value):
    with pytest.raises(InputError, match="column 2 holds"):
        SCA(samples=samples).fit([[0, 0], [1, value]])
