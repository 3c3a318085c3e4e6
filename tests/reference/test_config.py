import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.reference.config import PRESETS, dump_config, load_config, set_parameters
from sklearn.datasets import load_wine

# Users keep files like this one. It must open, whole, in every later release.
FORMAT_1 = """
format = 1
algorithm = "hidualm"

[hidualm]
n_clusters = "auto"
arithmetic = "fixed"
input_bits = 10
resolution = 64
ink_radius = 0.1
ink_shape = "triangular"
ink_bits = 8
aggregation = "sum"
saturation = 2.0
threshold = 0.125
outlier_rule = "any"
divisive_levels = 3
small_stops_zoom = true
linkage = "k2nn"
n_neighbors = "all"
merge_distance = "none"
merge_levels = 2
min_cluster_size = 5
max_points = 100
random_state = 7

[core]
features = 2
points = 128
input_bits = 10
ink_bits = 8
resolution = 64
ink_reach = 8
levels = 3
feature_lanes = 2
distance_lanes = 1
bus_words = 4
rule_rows = 200

[input]
columns = ["width", "height"]
low = [0.0, -1.5]
high = [1.0, 2.5]
"""


FORMAT_1_SCA = """
format = 1
algorithm = "sca"

[sca]
n_clusters = 2
arithmetic = "fixed"
input_bits = 10
shape = [12, 20]
temperature_bits = 14
schedule = "stochastic"
stop = "coverage"
max_steps = 500
random_state = 7

[core]
features = 2
cells = 256
input_bits = 10
temperature_bits = 14
count_bits = 16
basins = 128
clusters = 64
stride = 32
lanes = 2
bus_words = 4

[input]
low = [0.0, -1.5]
high = [1.0, 2.5]
"""


FORMAT_2 = (
    FORMAT_1.replace("format = 1", "format = 2")
    .replace("[hidualm]", '[hidualm]\nrounding = "truncate"\nsamples = "none"')
    .replace("[core]", '[core]\narchitecture = "pipelined"\nfront_end = false\nuser_bits = 0\npoint_lanes = 2')
)
FORMAT_2_SCA = (
    FORMAT_1_SCA.replace("format = 1", "format = 2")
    .replace("[0.0, -1.5]", "[0.0, -2.0]")
    .replace("2.5]", "9.0]")
    .replace("[sca]", '[sca]\nrounding = "truncate"\nsamples = "signed"')
    .replace("[core]", '[core]\narchitecture = "pipelined"\nfront_end = true\nuser_bits = 8\npoint_lanes = 1')
)


@pytest.mark.parametrize("text", [FORMAT_1, FORMAT_1_SCA, FORMAT_2, FORMAT_2_SCA], ids=["1", "1 sca", "2", "2 sca"])
def test_every_value_of_an_earlier_format_survives_a_fit(tmp_path, text):
    (tmp_path / "inkcell.toml").write_text(text)
    config = load_config(tmp_path / "inkcell.toml")
    model = config.model.fit_quietly(np.random.default_rng(0).integers(2, size=(300, 2)))
    stored, now = tomllib.loads(text), tomllib.loads(dump_config(model, config.columns))
    assert model.status_.fitted
    assert now["algorithm"] == stored["algorithm"]
    for table in (model.algorithm, "core", "input"):
        assert {name: now[table][name] for name in stored[table]} == stored[table]


@pytest.mark.parametrize("name", ["hidualm", "sca", "stream"])
def test_a_file_of_release_0_4_opens_whole(name):
    path = Path(__file__).with_name("configs-0.4") / f"{name}.toml"
    config, stored = load_config(path), tomllib.loads(path.read_text())
    now = tomllib.loads(dump_config(config.tracker or config.model, config.columns))
    assert (stored.pop("format"), stored.pop("algorithm")) == (4, now["algorithm"])
    assert {table: {key: now[table][key] for key in stored[table]} for table in stored} == stored


def test_an_earlier_file_s_core_holds_the_clusters_that_it_asks_for(tmp_path):
    (tmp_path / "inkcell.toml").write_text("format = 2\n[hidualm]\nn_clusters = 300\n[core]\nfeatures = 3\n")
    model = load_config(tmp_path / "inkcell.toml").model.fit(np.random.default_rng(0).uniform(size=(400, 3)))
    assert model.n_clusters_ == 300


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_can_be_written_out_and_read_again(tmp_path, preset):
    model = load_config(preset).model
    (tmp_path / "copy.toml").write_text(dump_config(model))
    again = load_config(tmp_path / "copy.toml").model
    assert again.capacity == model.capacity
    needed = {"n_clusters": 2} if model.get_params().get("stop") == "coverage" else {}
    assert again.set_params(**needed).checked_settings() == model.set_params(**needed).checked_settings()


@pytest.mark.parametrize("kind", [HiDUALM, SCA])
def test_parameters_set_after_a_fit_leave_its_file_and_its_core_alone(kind):
    model = kind(3).fit(load_wine().data[:, :3])
    before = dump_config(model)
    model.set_params(input_bits=8, n_clusters=7, samples="signed", input_range=(0, 1))
    assert dump_config(model) == before
    assert model.pinned().input_bits == model.core_capacity().input_bits == 16


def test_the_input_range_is_a_parameter_like_any_other():
    model = HiDUALM()
    set_parameters(model, {"input_range": [[0, 1], 5]})
    assert tomllib.loads(dump_config(model))["input"] == {"low": [0, 1], "high": 5}
    with pytest.raises(InputError, match="input_range"):
        set_parameters(model, {"input_range": 5, "resolution": 64})
    set_parameters(model, {"input_range": "auto"})
    assert model.get_params() == HiDUALM().get_params()


@pytest.mark.parametrize(("first_line", "bits"), [("format = 1", 12), ("format = 2", 16), ("", 16)])
def test_format_1_keeps_its_12_bit_default(tmp_path, first_line, bits):
    (tmp_path / "inkcell.toml").write_text(f"{first_line}\n[core]\nfeatures = 2\n")
    model = load_config(tmp_path / "inkcell.toml").model
    assert model.input_bits == model.capacity.input_bits == bits


def test_the_core_s_word_lengths_are_the_model_s_unless_it_has_its_own(tmp_path):
    (tmp_path / "inkcell.toml").write_text("[core]\ninput_bits = 12\n")
    assert load_config(tmp_path / "inkcell.toml").model.input_bits == 12


def test_a_saved_model_repeats_its_fit(tmp_path):
    X = load_wine().data
    model = HiDUALM(3, max_points=64, random_state=None).fit(X)
    (tmp_path / "saved.toml").write_text(dump_config(model))
    assert (load_config(tmp_path / "saved.toml").model.fit_predict(X) == model.labels_).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 99", "format is 99"),
        ("[hidualm]\nink_radious = 0.1", "'ink_radious'; did you mean ink_radius?"),
        ("[hidualm]\nresolution = 1", "resolution must be"),
        ("[core]\nfeature = 3", "did you mean features?"),
        ("[core]\ndistance_lanes = 3", "distance_lanes must be a power of two"),
        ("[core]\nfeatures = 4096\npoints = 16384", "stores at most"),
        ("[input]\nlow = [1.0]\nhigh = [0.0]", "low ≤ high"),
        ("[input]\nlow = [1.0]", "input_range"),
        ("resolution = 100", "belongs under [hidualm]"),
        ("core = 3", "must be a table"),
        ("algorithm = 'kmeans'", "algorithm must be"),
        ("[hidualm]\nresolution = ", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text + "\n")
    with pytest.raises(InputError, match=f"bad.toml: .*{re.escape(cause)}"):
        load_config(tmp_path / "bad.toml")
