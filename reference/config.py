"""`inkcell.toml`: a model's parameters, the core's sizes and the input ranges."""

import difflib
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import tomli_w
from sklearn.base import clone

from .clusterer import Clusterer
from .errors import InputError, one_of
from .hidualm.estimator import HiDUALM
from .ranges import checked_range
from .sca.estimator import SCA

FORMAT = 2
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
ALGORITHMS = {model.algorithm: model for model in (HiDUALM, SCA)}

# TOML has no None, so each parameter that can be None has a word for it.
_NONE_WORDS = {"n_clusters": "auto", "n_neighbors": "all", "merge_distance": "none", "max_points": "all"}
_NONE_WORDS |= {"shape": "auto", "max_steps": "all", "samples": "none"}
_OWN_TABLES = ("capacity", "input_range")


@dataclass(frozen=True)
class Config:
    """An unfitted model, and the names of the columns that its input range was taken from."""

    model: Any
    columns: list[str] | None = None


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


def set_parameters(model: Clusterer, values: Mapping[str, Any]) -> None:
    """Apply parameters as a file spells them, and check the result."""
    _check_keys("parameter", values, [name for name in model.get_params() if name not in _OWN_TABLES])
    model.set_params(**{name: None if value == _NONE_WORDS.get(name) else value for name, value in values.items()})
    # A stop may need k, which can still come from the command line.
    clone(model).set_params(n_clusters=1 if model.n_clusters is None else model.n_clusters).checked_settings()


def spelt(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as a file spells them."""
    return {name: _NONE_WORDS[name] if value is None else value for name, value in parameters.items()}


def dump_config(model: Clusterer, columns: list[str] | None = None) -> str:
    """The text of a file that rebuilds this fitted model's core and repeats its fit."""
    parameters = spelt(asdict(model.settings_))
    if isinstance(model, SCA):
        parameters["shape"] = list(model.counts_.shape)
    ranges = {"low": model.quantiser_.low.tolist(), "high": model.quantiser_.high.tolist()}
    tables = {
        "format": FORMAT,
        "algorithm": model.algorithm,
        model.algorithm: parameters,
        "core": asdict(model.core_capacity()),
    }
    return tomli_w.dumps(tables | {"input": ({"columns": columns} if columns else {}) | ranges})


def _from_tables(tables: dict[str, Any]) -> Config:
    version = tables.get("format", FORMAT)
    if version not in range(1, FORMAT + 1):
        raise InputError(f"format is {version!r}, but this inkcell reads formats 1 to {FORMAT}")
    algorithm = one_of("algorithm", tables.get("algorithm", "sca" if "sca" in tables else "hidualm"), ALGORITHMS)
    model = ALGORITHMS[algorithm]()
    for name in tables.keys() & model.get_params().keys():
        raise InputError(f"{name} belongs under [{algorithm}]")
    _check_keys("key", tables, ["format", "algorithm", algorithm, "core", "input"])
    for name in (algorithm, "core", "input"):
        if not isinstance(tables.get(name, {}), dict):
            raise InputError(f"{name} must be a table, [{name}]")
    defaults = {"input_bits": 12} if version == 1 else {}
    of_core = {name: bits for name, bits in tables.get("core", {}).items() if name in model.word_lengths}
    set_parameters(model, defaults | of_core | tables.get(algorithm, {}))

    if "core" in tables:
        _check_keys("[core] key", tables["core"], [field.name for field in fields(model.capacity_type)])
        word_lengths = {name: getattr(model, name) for name in model.word_lengths}
        model.capacity = model.capacity_type(**word_lengths | {"front_end": bool(model.samples)} | tables["core"])

    ranges = tables.get("input", {})
    _check_keys("[input] key", ranges, ["columns", "low", "high"])
    if "low" in ranges or "high" in ranges:
        model.input_range = ends = (ranges.get("low"), ranges.get("high"))
        checked_range(ends, max((len(end) for end in ends if isinstance(end, list)), default=1))
    columns = ranges.get("columns")
    if columns is not None and not (isinstance(columns, list) and all(isinstance(name, str) for name in columns)):
        raise InputError("[input] columns must be a list of names")
    return Config(model, columns)


def _check_keys(kind: str, given: Collection[str], known: list[str]) -> None:
    for key in given:
        if key not in known:
            guesses = difflib.get_close_matches(key, known, n=1)
            raise InputError(f"unknown {kind} {key!r}" + "".join(f"; did you mean {guess}?" for guess in guesses))
