"""ALM, stage by stage. Each stage's error is what it alone does to the outputs, in the target's units."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reference.tables.paths import path_limits
from .stage import Pair, Stage, sqnr_db


def stages(pair: Pair) -> list[Stage]:
    data, fixed, floating = pair
    wanted, words, bits = floating.predict(data), fixed.quantiser_.scale(data), fixed.settings_.input_bits
    from_words = floating.predict(fixed.quantiser_.unscale(words))
    paths = np.rint(floating.table_.paths * fixed.output_quantiser_.full_scale).clip(*path_limits(bits))
    rounded = replace(floating.table_, paths=paths, certainties=np.rint(floating.table_.certainties))
    from_rounded = fixed.freeze().decode(rounded.outputs(words, bits))
    return [
        _stage("input", "float's fit, at the rounded inputs", from_words, wanted),
        _stage("evaluator", "float's paths, rounded, and evaluated in fixed point", from_rounded, from_words),
        _stage("learner", "the paths that fixed point learns", fixed.predict(data), from_rounded),
        _stage("outputs", "all of these together", fixed.predict(data), wanted),
    ]


def _stage(name: str, cause: str, got: NDArray[Any], wanted: NDArray[Any]) -> Stage:
    errors = got - wanted
    ratio = sqnr_db(wanted.var(), np.mean(errors**2))
    finding = f"{cause}: an RMS error of {rms(errors):.3g}"
    return Stage(name, bool(errors.any()), finding, max_error=float(abs(errors).max()), sqnr_db=ratio)


def rms(errors: NDArray[Any]) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
