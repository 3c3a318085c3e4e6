"""`inkcell.toml`: a model's parameters, the core's sizes and the input ranges."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from .alm.estimator import ALM
from .classifier import Classifier
from .clusterer import Clusterer
from .errors import InputError, one_of
from .estimator import Estimator
from .hidualm.classifier import HiDUALMClassifier
from .hidualm.estimator import HiDUALM
from .learner import Learner
from .parameters import declared
from .sca.classifier import SCAClassifier
from .sca.estimator import SCA
from .settings import ScalingSettings
from .stream.settings import StreamSettings
from .stream.tracker import Tracker

FORMAT = 5
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
ALGORITHMS: dict[str, type[Learner]] = {model.algorithm: model for model in (HiDUALM, SCA, ALM)}
CLASSIFIERS: dict[str, type[Classifier]] = {model.algorithm: model for model in (HiDUALMClassifier, SCAClassifier)}
DEFAULT_ALGORITHM = HiDUALM.algorithm

_OF_STREAMS = ("tracks", "silent_tracks")  # sizes of a core that a file lists under [stream]
_FORMAT_1_DEFAULTS = {"input_bits": 12}


@dataclass(frozen=True)
class Config:
    """An unfitted model, the names of the columns that its input range was taken from, and any `[stream]`."""

    model: Learner
    columns: list[str] | None = None
    stream: dict[str, Any] | None = None

    @property
    def tracker(self) -> Tracker | None:
        """A new one for the model as it now is, if the file has a `[stream]`."""
        return None if self.stream is None else Tracker(self.model, **self.stream)


def load_config(source: str | Path) -> Config:
    """Read a file, or the preset of that name.

    >>> load_config("hidualm-paper").model.merge_distance
    0.15
    """
    path = PRESETS.get(source, Path(source)) if isinstance(source, str) else source
    try:
        return _from_tables(tomllib.loads(path.read_text("utf-8-sig")))
    except FileNotFoundError:
        raise InputError(f"{source}: no such file, nor a preset ({', '.join(PRESETS)})") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8 text") from None
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{source}: {error}") from None


def set_parameters(model: Estimator, values: Mapping[str, Any]) -> None:
    """Apply parameters as a file spells them. If they are refused, the model stays as it was."""
    parameters = declared(model)
    _check_keys("parameter", values, [name for name in parameters if name != "capacity"])
    values = {
        name: None if isinstance(value, str) and value == parameters[name].none_word else value
        for name, value in values.items()
    }
    _checked(model.with_parameters(**values))
    model.set_params(**values)


def spelt(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as a file spells them."""
    words = {name: entry.none_word for model in ALGORITHMS.values() for name, entry in declared(model).items()}
    return {name: words[name] if value is None else value for name, value in parameters.items()}


def dump_config(
    model: Learner | Tracker, columns: list[str] | None = None, stream: StreamSettings | None = None
) -> str:
    """The text of a file that gives this model again. Of a fitted one, it rebuilds the core and repeats the fit.

    Of a tracker, it rebuilds the core and repeats the stream. A model with `stream` repeats one that had no core.
    """
    if isinstance(model, Tracker):
        return dump_config(model.pinned().model, columns, model.settings)
    repeated = model.with_parameters(**model.repeating_parameters())
    parameters = _checked(repeated).values
    if isinstance(repeated, Clusterer):  # or a k that only served the check would be written
        parameters["n_clusters"] = repeated.n_clusters and int(repeated.n_clusters)
    tables = {"format": FORMAT, "algorithm": model.algorithm, model.algorithm: spelt(parameters)}
    if model.is_fitted or model.capacity:
        tables["core"] = {name: size for name, size in asdict(model.core_capacity()).items() if name not in _OF_STREAMS}
    inputs: dict[str, Any] = {"columns": columns} if columns else {}
    if repeated.input_range is not None:
        inputs["low"], inputs["high"] = (np.asarray(end, float).tolist() for end in repeated.input_range)
    if repeated.input_gaps is not None:
        inputs["gaps"] = [[int(column), float(start), float(end)] for column, start, end in repeated.input_gaps]
    if repeated.input_step is not None:
        inputs["step"] = np.asarray(repeated.input_step, float).tolist()
    if inputs:
        tables["input"] = inputs
    if stream:
        tables["stream"] = {name: value for name, value in asdict(stream).items() if value is not None}
    return tomli_w.dumps(tables)


def _checked(model: Estimator) -> ScalingSettings:
    """A stop may need k, which a file can leave to the command line."""
    needs_k = isinstance(model, SCA) and model.stop == "coverage" and model.n_clusters is None
    return (model.with_parameters(n_clusters=1) if needs_k else model).checked_settings()


def _from_tables(tables: dict[str, Any]) -> Config:
    version = tables.get("format", FORMAT)
    if version not in range(1, FORMAT + 1):
        raise InputError(f"format is {version!r}, but this inkcell reads formats 1 to {FORMAT}")
    by_its_table = next((name for name in ALGORITHMS if name in tables), DEFAULT_ALGORITHM)
    algorithm = one_of("algorithm", tables.get("algorithm", by_its_table), ALGORITHMS)
    model = ALGORITHMS[algorithm]()
    for name in tables.keys() & model.get_params().keys():
        raise InputError(f"{name} belongs under [{algorithm}]")
    _check_keys("key", tables, ["format", "algorithm", algorithm, "core", "input", "stream"])
    for name in (algorithm, "core", "input", "stream"):
        if not isinstance(tables.get(name, {}), dict):
            raise InputError(f"{name} must be a table, [{name}]")
    defaults = _FORMAT_1_DEFAULTS if version == 1 else {}
    of_core = {name: bits for name, bits in tables.get("core", {}).items() if name in model.word_lengths}
    set_parameters(model, defaults | of_core | tables.get(algorithm, {}))

    if "core" in tables:
        _check_keys("[core] key", tables["core"], [field.name for field in fields(model.capacity_type)])
        model.capacity = model.capacity_type(**model.implied_sizes() | tables["core"])

    ranges = tables.get("input", {})
    _check_keys("[input] key", ranges, ["columns", "low", "high", "gaps", "step"])
    if "low" in ranges or "high" in ranges:
        set_parameters(model, {"input_range": (ranges.get("low"), ranges.get("high"))})
    set_parameters(model, {f"input_{key}": ranges[key] for key in ("gaps", "step") if key in ranges})
    columns = ranges.get("columns")
    if columns is not None and not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InputError("[input] columns must be a list of names")
    if "stream" in tables:
        _check_keys("[stream] key", tables["stream"], list(declared(StreamSettings)))
        StreamSettings(**tables["stream"])
    return Config(model, columns, tables.get("stream"))


def _check_keys(kind: str, given: Collection[str], known: list[str]) -> None:
    for key in given:
        if key not in known:
            guesses = difflib.get_close_matches(key, known, n=1)
            raise InputError(f"unknown {kind} {key!r}" + "".join(f"; did you mean {guess}?" for guess in guesses))
