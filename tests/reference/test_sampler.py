import hidualm_oracle as oracle
import numpy as np
import pytest
from inkcell.reference.sampler import picks, rare_rows, sample_indices


def sample(words, slots, seed=0):
    return sample_indices(words, lambda rows, numbers: rows.astype(float), 16, slots, seed)


@pytest.mark.parametrize("slots", [1, 2, 7, 64, 500])
@pytest.mark.parametrize("features", [1, 3, 40])
def test_the_sample_is_that_of_taking_the_rows_one_by_one(slots, features):
    words = np.random.default_rng(slots).normal(2**15, 2**13, (3000, features)).clip(0, 2**16 - 1).astype(int)
    assert sample(words, slots, seed=5).tolist() == oracle.sample(words.tolist(), slots, 5, 16)


def test_the_picks_do_not_depend_on_the_length_of_the_frame():
    short, long = picks(5000, 100, seed=1)[0], picks(10**6, 100, seed=1)[0]
    assert short.tolist() == long[long < 5000].tolist()


@pytest.mark.parametrize("rows", [4 * 2048, 100_000, 10**6])
def test_every_stretch_of_the_frame_gets_its_share(rows):
    stored = sample(np.zeros((rows, 1)), 2048)
    assert len(set(stored)) == 2048
    assert np.abs(np.bincount(stored * 8 // rows) - 256).max() < 60  # four standard deviations


@pytest.mark.parametrize("slots", [2047, 2048])
@pytest.mark.parametrize("period", [2, 3, 8])
def test_periodic_data_does_not_alias(slots, period):
    stored = sample(np.zeros((period * slots, 1)), slots)
    assert np.abs(np.bincount(stored % period) - slots / period).max() < 4 * (slots / period) ** 0.5


def test_another_seed_draws_another_sample():
    words = np.zeros((8 * 2048, 1))
    assert (sample(words, 2048, seed=0) == sample(words, 2048, seed=1)).mean() < 0.17


@pytest.mark.parametrize("first", [0, 1000, 100_000, 199_990])
def test_ten_far_rows_are_sampled_wherever_they_come(first):
    words = np.random.default_rng(0).integers(30_000, size=(200_000, 2))
    words[first : first + 10, 1] = 60_000
    assert (words[sample(words, 2048), 1] == 60_000).sum() >= 4


@pytest.mark.parametrize("features", [1, 4, 6])
def test_the_rare_rows_of_a_long_frame_are_the_first_of_each_part(features):
    random = np.random.default_rng(features)
    words = random.integers(2**14, size=(600_000, features))
    words[random.integers(len(words), size=25)] = random.integers(2**16, size=(25, features))
    firsts = [np.flatnonzero(column >> 13 == part)[:4] for column in words.T[:4] for part in range(8)]
    assert rare_rows(words, lambda rows, numbers: rows.astype(float), 16).tolist() == sorted({*np.hstack(firsts)})
