"""The dither read literally, in exact numbers."""

import math
from fractions import Fraction

import numpy as np
from inkcell.reference.dither import PHASE_STEPS


def learner_words(model, X):
    """The words of a fixed-point model's fit frame, once each is moved within its step."""
    quantiser = model.quantiser_
    words, top = quantiser.words(np.asarray(X, float)).astype(int), quantiser.full_scale
    for feature, turn in enumerate(PHASE_STEPS[: words.shape[1]]):
        width = quantiser.widths[feature]
        step = min(round(model.input_step_[feature] / width * top), top) if width else 0
        for number in range(len(words)):
            phase = Fraction(number * turn % 2**16 // 16, 2**12)
            words[number, feature] = min(max(words[number, feature] + math.floor(phase * step) - step // 2, 0), top)
    return words
