import hidualm_oracle as oracle
import numpy as np
import pytest
from dither_oracle import learner_words
from inkcell.reference import HiDUALM, HiDUALMCapacity
from inkcell.reference.hidualm import ids, linkage
from inkcell.reference.tables.grid import grid
from jobs import pick, random_job


@pytest.mark.parametrize("seed", range(300))
def test_every_level_and_prediction_equals_the_literal_reading(seed):
    random = np.random.default_rng(seed)
    sizes = HiDUALMCapacity(
        features=pick(random, 2, 3, 9),
        resolution=40,
        input_bits=pick(random, 4, 8, 12, 16),
        ink_bits=pick(random, 3, 12),
    )
    model, X = random_job(random, sizes, most_points=40)
    model.set_params(
        capacity=None,
        linkage=pick(random, "k2nn", "k2nn", *linkage.LINKAGES),
        n_neighbors=pick(random, 1, 2, 3, 4, 7, None),
        aggregation=pick(random, "sum", *ids.AGGREGATIONS),
        saturation=pick(random, 1, 2.5),
        table="auto" if model.threshold else pick(random, "auto", "auto", "prototypes", "rules"),
        n_prototypes=pick(random, 1, 3, 8, 32),
    )
    model.fit_quietly(X)
    settings, words = model.settings_, learner_words(model, X)
    stored = oracle.sample(words.tolist(), settings.max_points or len(X), settings.random_state, settings.input_bits)
    assert model.stored_indices_.tolist() == stored
    literal = oracle.Oracle(settings, words[stored])
    assert model.level_labels_.tolist() == literal.history
    both = np.vstack([X, random.uniform(X.min() - 0.1, X.max() + 0.1, (30, X.shape[1]))])
    assert model.predict(both).tolist() == [literal.predict(point) for point in model.input_words(both).tolist()]
    assert (model.labels_ == model.predict(X)).all()
    if model.table_.kind != "prototypes" and not model.input_step_.any():
        assert (model.labels_[model.stored_indices_] == model.level_labels_[-1]).all()


def test_labels_stay_exact_where_the_product_takes_thousands_of_bits():
    X = np.tile(np.random.default_rng(0).uniform(size=(5, 700)), (3, 1))
    X[10:, -1] += 5  # the last five differ from their twins in the last feature alone
    model = HiDUALM().fit_quietly(X)
    assert model.level_labels_[0].tolist() == [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]


def between(points, labels, name, k, fixed):
    clusters = linkage.arrange(points, labels, name, k, fixed)
    return linkage.nearest_anchors(clusters, np.array([0]), np.array([1]))[0][0]


@pytest.mark.parametrize("name", linkage.LINKAGES)
@pytest.mark.parametrize("k", [1, 3, 8, None])
def test_float_linkage(name, k):
    random = np.random.default_rng(1)
    for size in (1, 2, 6, 11):
        points, labels = random.uniform(size=(size + 12, 3)), np.repeat([0, 1], [size, 12])
        if name == "k-centroid" and size == 2:
            continue  # both points are equally central, so rounding picks
        wanted = oracle.linkage(points[:size].tolist(), points[size:].tolist(), name, k, fixed=False)
        assert between(points, labels, name, k, fixed=False) == pytest.approx(float(wanted), rel=1e-12)


def test_a_corner_too_large_for_the_scratch_space_is_summed_in_strips():
    points = np.random.default_rng(2).integers(4096, size=(4300, 1)).astype(float)
    matrix, k = np.square(points[:2200] - points[2200:].T).astype(np.int64), 2060
    assert k * k > linkage._SCRATCH_VALUES
    wanted = min(np.sort(np.sort(side, axis=1), axis=0)[:k, :k].sum() // k**2 for side in (matrix, matrix.T))
    assert between(points, np.repeat([0, 1], [2200, 2100]), "k2nn", k, fixed=True) == wanted


@pytest.mark.parametrize("shape", ["triangular", "trapezoidal"])
@pytest.mark.parametrize("bits", [None, 12])
def test_straight_ink_makes_no_false_minima(shape, bits):
    random = np.random.default_rng(3)
    for reach in range(1, 30):
        bins = random.integers(100, size=random.integers(2, 40))
        steps = reach + 1 - (reach // 2 if shape == "trapezoidal" else 0)
        vector = oracle.ids_vector(bins.tolist(), [min(reach + 1 - x, steps) for x in range(reach + 1)], 100)
        ink = ids.Ink(ids.ink_table(shape, reach, bits), 100, fixed=bits is not None)
        wanted = np.flatnonzero(np.diff(oracle.bin_primes(vector, 0, oracle.primes())))
        assert [part.end for part in ids.ids_segments(bins, ink)] == [*wanted, 99]


def test_gaussian_ink_ends_at_three_sigma():
    assert ids.ink_table("gaussian", 3, None) == pytest.approx(np.exp([0, -0.5, -2, -4.5]))
    assert ids.ink_table("gaussian", 3, 12).tolist() == [4095, 2484, 554, 45]


@pytest.mark.parametrize("bits", range(4, 17))
def test_grid_is_the_exact_floor_for_every_word(bits):
    words = np.arange(2**bits)
    for resolution in (2, 16, 100, 128, 1024):
        wanted = words * (resolution - 1) // (2**bits - 1)
        assert (grid(words[:, None].astype(float), resolution, 2**bits - 1)[:, 0] == wanted).all()
