from dataclasses import replace

import datasets
import joblib
import numpy as np
import pytest
from datasets import load, needs_datasets
from inkcell.reference import SCA, HiDUALM, HiDUALMCapacity, SCACapacity
from inkcell.rtl.cost import Estimate
from inkcell.sim import quantisation_error, sweep_word_lengths
from inkcell.sim.agreement import adjusted_rand
from inkcell.sim.quantisation.sweep import Words
from jobs import any_job, pick
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

IRIS = load_iris().data
MOONS = make_moons(400, noise=0.08, random_state=0)[0]


def test_the_quick_ari_is_scikit_learn_s():
    random = np.random.default_rng(0)
    for _ in range(200):
        one, other = random.integers(-1, random.integers(0, 9, (2, 1)), (2, random.integers(1, 30)))
        assert adjusted_rand(one, other) == pytest.approx(adjusted_rand_score(one, other))


@pytest.mark.parametrize("kind", [HiDUALMCapacity, SCACapacity])
def test_measured_errors_stay_inside_their_bounds_and_come_near_them(kind):
    closest = {}
    for seed in range(150):
        random = np.random.default_rng(seed)
        second = {"ink_bits" if kind is HiDUALMCapacity else "temperature_bits": int(random.integers(4, 17))}
        model, X = any_job(random, kind(features=3, input_bits=int(random.integers(4, 17)), front_end=True, **second))
        model.capacity = None
        if kind is HiDUALMCapacity:
            model.linkage = pick(random, "k2nn", "k2nn", "single", "complete", "average", "centroid")
            model.aggregation = pick(random, "sum", "sum", "saturating-sum", "max")
        for name, stage in quantisation_error(model, X).stages.items():
            if stage.bound:
                assert stage.max_error <= stage.bound * (1 + 1e-9), (seed, name)
                closest[name] = max(closest.get(name, 0), stage.max_error / stage.bound)
    assert len(closest) == (3 if kind is HiDUALMCapacity else 2)
    assert min(closest.values()) > 0.5


def test_each_input_bit_gains_six_decibels():
    X = np.random.default_rng(0).uniform(size=(3000, 2))
    ratios = [
        quantisation_error(HiDUALM(2, input_bits=bits, max_points=3000), X).stages["input"].sqnr_db for bits in (8, 12)
    ]
    assert ratios == pytest.approx([6.02 * 8, 6.02 * 12], abs=0.3)


def test_a_4_bit_ink_table_makes_false_minima_in_the_ids_stage():
    coarse, fine = (quantisation_error(HiDUALM(2, ink_radius=0.2, ink_bits=bits), MOONS) for bits in (4, 16))
    assert coarse.first_divergence == "ids"
    assert coarse.stages["ids"].counts["false_minima"] > 0
    assert "false minima" in coarse.stages["ids"].finding
    assert coarse.stages["cuts"].counts["gained"] > 0
    assert fine.first_divergence is None


@pytest.mark.parametrize(
    ("model", "stage"),
    [
        (HiDUALM(6, input_bits=4), "input"),
        (SCA(6, input_bits=4), "input"),
        (SCA(2, temperature_bits=4), "temperatures"),
        (SCA(2, temperature_bits=11), "hot steps"),
    ],
)
def test_the_narrow_word_s_stage_is_the_first_to_diverge(model, stage):
    report = quantisation_error(model, MOONS)
    assert report.first_divergence == stage
    assert not hasattr(model, "labels_")


def test_changed_points_are_counted_after_matching_the_labels():
    report = quantisation_error(HiDUALM(6, input_bits=5), MOONS)
    same = np.setdiff1d(np.arange(len(MOONS)), report.changed)
    assert 0 < len(report.changed) < len(same)
    assert adjusted_rand_score(report.pair.fixed.labels_[same], report.pair.floating.labels_[same]) == 1
    assert report.ari == pytest.approx(adjusted_rand_score(report.pair.fixed.labels_, report.pair.floating.labels_))


def test_saturated_values_are_counted():
    report = quantisation_error(HiDUALM(3, input_range=(0, 7)), IRIS)
    assert report.stages["input"].counts["saturated"] == (IRIS > 7).sum() > 0


def test_sampling_and_the_schedule_are_measured_in_float():
    model = HiDUALM(2, max_points=12, random_state=None)
    report = quantisation_error(model, MOONS)
    assert (report.pair.fixed.stored_indices_ == report.pair.floating.stored_indices_).all()
    whole = HiDUALM(2, arithmetic="float", max_points=None).fit_predict(MOONS)
    assert report.shortcuts[0].ari == pytest.approx(adjusted_rand_score(whole, report.pair.floating.labels_))
    paper, ours = (
        SCA(5, arithmetic="float", **more).fit_predict(MOONS)
        for more in ({"schedule": "sequential", "stop": "coverage"}, {})
    )
    assert quantisation_error(SCA(5), MOONS).shortcuts[1].ari == pytest.approx(adjusted_rand_score(paper, ours))


@pytest.fixture(scope="module")
def sweep():
    X = make_blobs(90, 2, centers=[[0, 0], [0, 30], [30, 9]], random_state=0)[0]
    return sweep_word_lengths(HiDUALM(3), X, input_bits=[6, 8, 10], second_bits=[6, 8], roundings=["nearest"], n_jobs=1)


def test_the_cheapest_words_are_recommended_unless_wider_ones_fail(sweep):
    assert {choice.ari for choice in sweep.choices} == {1}
    assert sweep.recommend().choice.words == Words("nearest", 6, 6)
    dip = [choice._replace(ari=0.5) if choice.words[1:] == (8, 8) else choice for choice in sweep.choices]
    assert replace(sweep, choices=dip).recommend().choice.words == Words("nearest", 10, 6)
    dear = [c._replace(cost=Estimate(10**6, 0, 0)) if c.words[1:] == (6, 6) else c for c in sweep.choices]
    assert replace(sweep, choices=dear).recommend().choice.words == Words("nearest", 6, 8)


def test_words_that_agree_only_by_luck_are_not_recommended(sweep):
    noise = np.random.default_rng(0).uniform(size=(300, 2))
    assert replace(sweep, data=noise, model=HiDUALM(9)).recommend() is None


@pytest.mark.soak
def test_a_sweep_runs_on_a_dask_cluster():
    from distributed import Client

    lengths = {"input_bits": [4, 8, 16], "second_bits": [4, 12]}
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        with joblib.parallel_config(backend="dask"):
            spread = sweep_word_lengths(HiDUALM(3), IRIS, **lengths)
        assert all(client.run(lambda: "inkcell.sim.quantisation.sweep" in __import__("sys").modules).values())
    assert spread.choices == sweep_word_lengths(HiDUALM(3), IRIS, **lengths, n_jobs=1).choices


@needs_datasets
@pytest.mark.parametrize(
    ("kind", "folder", "least"), [(HiDUALM, "shapes", 0.99), (HiDUALM, "real", 0.95), (SCA, "shapes", 0.99)]
)
@pytest.mark.parametrize("given", [True, False])
def test_default_words_agree_with_float(kind, folder, least, given):
    def agreement(X, _, k):
        return adjusted_rand(*(kind(k if given else None, arithmetic=way).fit_predict(X) for way in ("fixed", "float")))

    assert np.mean([agreement(*load(name)) for name in datasets.names(folder)]) >= least
