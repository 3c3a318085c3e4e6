"""What this layer knows of each learner. A new one needs an entry here, and no other change in `sim`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..reference.learner import Learner
from .benches import alm as alm_benches
from .benches import hidualm as hidualm_benches
from .benches import sca as sca_benches
from .benches import sparse as sparse_benches
from .benches.bench import BenchMaker
from .quantisation import alm as alm_errors
from .quantisation import hidualm as hidualm_errors
from .quantisation import sca as sca_errors
from .quantisation import sparse as sparse_errors
from .quantisation.stage import Pair, Shortcut, Stage
from .tuning_spaces import Space, alm_space, hidualm_space, sca_space, sparse_space


@dataclass(frozen=True)
class Algorithm:
    block_benches: Mapping[str, BenchMaker]  # of the pipelined learner, by the name that `--bench` takes
    error_stages: Callable[[Pair], list[Stage]]  # how fixed point differs from float, stage by stage
    shortcuts: Callable[[Pair], list[Shortcut]]  # what each departure from the paper costs
    second_word_stage: Callable[[Any], Stage] | None  # the stage that a fitted model's second word length decides
    tuning_space: Space


_ALGORITHMS = {
    "hidualm": Algorithm(
        block_benches=hidualm_benches.BENCHES,
        error_stages=hidualm_errors.stages,
        shortcuts=hidualm_errors.shortcuts,
        second_word_stage=hidualm_errors.second_word_stage,
        tuning_space=hidualm_space,
    ),
    "sca": Algorithm(
        block_benches=sca_benches.BENCHES,
        error_stages=sca_errors.stages,
        shortcuts=sca_errors.shortcuts,
        second_word_stage=sca_errors.second_word_stage,
        tuning_space=sca_space,
    ),
    "sparse": Algorithm(
        block_benches=sparse_benches.BENCHES,
        error_stages=sparse_errors.stages,
        shortcuts=lambda pair: [],  # the paper has no sparse cells to depart from
        second_word_stage=None,
        tuning_space=sparse_space,
    ),
    "alm": Algorithm(
        block_benches=alm_benches.BENCHES,
        error_stages=alm_errors.stages,
        shortcuts=lambda pair: [],
        second_word_stage=None,
        tuning_space=alm_space,
    ),
}


def algorithm_of(model: Learner) -> Algorithm:
    return _ALGORITHMS[model.learner]
