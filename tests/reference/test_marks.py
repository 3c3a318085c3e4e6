"""Marked saturation, periods, and a front end whose gain is given."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference.front_end import FrontEnd
from inkcell.reference.quantiser import Quantiser

SAMPLES = np.arange(-(2**15), 2**15)[:, None]
GAPS = np.array([[0, 10.0, 400.0]])


def quantiser(high, bits, truncates=False, **more):
    return Quantiser(np.array([-100.0]), np.array([float(high)]), bits, truncates, **more)


@pytest.mark.parametrize(
    "plain",
    [
        quantiser(500, 5, gaps=GAPS),
        quantiser(500, None, gaps=GAPS),
        quantiser(-100, 16),
        FrontEnd.covering(quantiser(9000, 5, gaps=GAPS), "signed"),
        FrontEnd.covering(quantiser(500, 16, truncates=True), "signed"),
    ],
)
def test_only_what_saturates_is_marked(plain):
    marking, top = replace(plain, marks_saturation=True), plain.full_scale
    scaled, saturates = marking.scale(SAMPLES).ravel(), plain.saturates(SAMPLES)
    assert (((scaled == 0) | (scaled == top)) == saturates).all()
    assert ((scaled == top) == (saturates & (SAMPLES.ravel() > plain.high))).all()
    word = 1 if plain.bits else 2.0**-53
    assert (scaled == plain.scale(SAMPLES).ravel().clip(word, top - word))[~saturates].all()


def test_a_column_with_a_period_wraps_and_never_saturates():
    wrapping = Quantiser(np.full(2, -180.0), np.full(2, 330.0), 8, marks_saturation=True, periods=np.array([360, 0]))
    X = np.repeat([[-170.0], [190.0], [-890.0], [180.0], [np.nextafter(-180, -181)], [538.0]], 2, axis=1)
    assert wrapping.words(X).T.tolist() == [[5, 5, 5, 1, 1, 179], [5, 185, 0, 180, 0, 255]]
    assert wrapping.count_saturated(X).tolist() == [0, 3]
    assert wrapping.saturates(X).tolist() == [False, False, True, False, True, True]


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("marks", [False, True])
@pytest.mark.parametrize("samples_per_word", [1 / 8, 2, 1024])
def test_a_matching_front_end_keeps_its_gain(samples_per_word, marks, truncates):
    ranges = quantiser(-100 + 255 * samples_per_word, 8, truncates, marks_saturation=marks, periods=np.array([7]))
    front_end = FrontEnd.matching(ranges, "signed")
    assert front_end.gains.tolist() == [2**24 / samples_per_word]
    words = np.floor((SAMPLES + 100) / samples_per_word + (0 if truncates else 0.5))
    expected = np.select([SAMPLES < -100, words > 255], [0, 255], words.clip(marks, 255 - marks))
    assert (front_end.words(SAMPLES) == expected).all()
