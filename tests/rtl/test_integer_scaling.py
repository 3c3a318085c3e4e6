"""The C driver's scaling with no floating point gives the model's words, in every bit."""

from ctypes import c_size_t
from dataclasses import replace

import numpy as np
import pytest
from c_host import c_driver, pointer
from inkcell.reference import SCA, HiDUALM
from inkcell.reference.quantiser import Quantiser
from inkcell.rtl.ip.integer_scaling import HIGHEST, LOWEST, integer_scalings

# Rows of (low, high, period).
AWKWARD = [
    (-1000, 1000, 0),
    (-4095, 4095, 0),  # at 12 bits, every other reading is a tie
    (-12345.678, 9876.54321, 0),
    (0.25, 0.75, 0),  # no reading lies inside
    (7, 7, 0),
    (-3e9, 2e9, 0),  # the rounding of one gain would show
    (-1e308, 1e308, 0),
    (-180, 200, 360),
    (-22.5, 20, 45),
]
GAPS = np.array([[0, -500, 0], [0, 0, 10.5], [0, 990, 1000], [2, -7000.5, -0.1], [7, 10, 50]])


def fit_with(quantiser):
    features = len(quantiser.low)
    fit = HiDUALM(2, n_prototypes=2, table="prototypes", input_bits=quantiser.bits).fit(np.eye(5, features)).freeze()
    return replace(fit, quantiser=quantiser)


def check(folder, fit, values):
    """Each feature is given every value."""
    quantiser, driver = (
        fit.quantiser,
        c_driver(folder, fit, "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"),
    )
    readings = np.repeat(np.clip(values, LOWEST, HIGHEST).astype(np.int32)[:, None], fit.features, axis=1)
    words = np.ones((len(readings), fit.features + -fit.features % fit.core_capacity().bus_words), np.uint16)
    outside = driver.first_scale_integers(pointer(readings), c_size_t(len(readings)), pointer(words))
    assert np.array_equal(words[:, : fit.features], quantiser.words(readings)) and not words[:, fit.features :].any()
    assert outside == quantiser.count_saturated(readings.astype(float)).sum()


@np.errstate(all="ignore")
def around_every_step(quantiser):
    """Also all small readings, and both ends."""
    steps = np.rint(quantiser.lowest_readings(np.arange(quantiser.full_scale + 1.0))).clip(LOWEST, HIGHEST)
    centres = np.unique([*steps.ravel(), LOWEST, HIGHEST, *range(-13000, 13000, 3)])
    return (centres[:, None] + [-1, 0, 1]).ravel()


@pytest.mark.filterwarnings("ignore:invalid value encountered in reduce")  # scikit-learn adds up ±1e308
@pytest.mark.parametrize(
    ("bits", "truncates", "marks"),
    [(12, False, False), (5, True, True)]
    + [pytest.param(bits, *flags, marks=pytest.mark.soak) for bits in (4, 16) for flags in np.ndindex(2, 2)],
)
def test_awkward_ranges(tmp_path, bits, truncates, marks):
    low, high, periods = np.array(AWKWARD).T
    quantiser = Quantiser(low, high, bits, bool(truncates), gaps=GAPS, marks_saturation=bool(marks), periods=periods)
    check(tmp_path, fit_with(quantiser), around_every_step(quantiser))


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(8))
def test_random_ranges(tmp_path, seed):
    random = np.random.default_rng(seed)
    low, high = np.sort(random.normal(size=(2, 8)) * 10 ** random.uniform(0, 10, 8), axis=0).round(seed % 2 * 9)
    quantiser = Quantiser(low, high, int(random.integers(4, 17)), seed % 4 > 1, marks_saturation=seed > 3)
    check(tmp_path, fit_with(quantiser), around_every_step(quantiser))


@pytest.mark.soak
def test_sparse_cells_whose_borders_lie_on_readings(tmp_path):
    fit = SCA(cell_size=[300, 7, 5], period=[0, 0, 360], min_points=1).fit([[0, 0, 0], [9000, -50, 350]]).freeze()
    check(tmp_path, fit, np.arange(-200_000, 200_000))


def test_ties_cost_no_pieces_and_a_period_that_is_not_whole_has_no_integer_scaling():
    ends = np.array([[-4095.0], [4095.0]])
    assert [len(scaling.pieces) for scaling in integer_scalings(Quantiser(*ends, 12))] == [3]
    assert integer_scalings(Quantiser(*ends, 12, periods=np.array([2 * np.pi]))) == []
