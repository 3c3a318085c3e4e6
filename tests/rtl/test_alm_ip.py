"""The IP folders of the ALM core, of an evaluator and of the IDS plane."""

from ctypes import byref, c_double, c_int16, c_size_t, c_uint16

import numpy as np
import pytest
from alm_jobs import ODD_ALM, SMALL_ALM
from c_host import PostedBus, c_driver, pointer
from inkcell.reference import ALM, Status
from inkcell.rtl import generate, image_file
from inkcell.sim.compiled import CompiledLink
from ip import check_bench, succeed

X = np.random.default_rng(0).uniform(-3, 7, (30, 3))
Y = X[:, 0] * X[:, 1] - X[:, 2] / 3
SMALL = ALM(2, resolution=4, passes=2, max_points=24, input_bits=9, capacity=SMALL_ALM)


@pytest.mark.tools
def test_c_scales_targets_fits_and_gives_the_model_s_values(tmp_path):
    model = ALM(2, resolution=6, passes=2, capacity=ODD_ALM).fit(X, Y)
    driver, bus = c_driver(tmp_path, model), PostedBus(CompiledLink(ODD_ALM))
    driver.first_target.restype, driver.first_value.restype = c_uint16, c_double
    ends, words, outputs = [*map(c_double, model.output_range_)], np.zeros(X.shape, np.uint16), np.zeros(30, np.int16)
    driver.first_scale(pointer(X), c_size_t(30), pointer(words))
    frame = np.column_stack([words, [driver.first_target(c_double(value), *ends) for value in Y]]).astype(np.uint16)
    assert driver.first_fit(byref(bus), pointer(frame), 30) == Status.OK
    assert driver.first_predict(byref(bus), pointer(words), c_size_t(30), pointer(outputs)) == Status.OK
    assert [driver.first_value(c_int16(output), *ends) for output in outputs] == model.predict(X).tolist()


@pytest.mark.tools
def test_c_loads_another_fit_with_its_output_range(tmp_path):
    first, second = (SMALL.fit(X[:, :2], y).freeze() for y in (Y, 1000 - 7 * Y**2))
    driver, bus = c_driver(tmp_path, first), PostedBus(CompiledLink(first.core_capacity()))
    image, outputs = np.frombuffer(image_file(second, first.core_capacity()), np.uint32), np.zeros(30, np.int16)
    driver.first_value_as.restype, words = c_double, second.input_words(X[:, :2])
    assert driver.first_load(byref(bus), 0, pointer(image), c_size_t(len(image))) == Status.OK
    assert driver.first_predict(byref(bus), pointer(words), c_size_t(30), pointer(outputs)) == Status.OK
    values = [driver.first_value_as(pointer(image), c_int16(output)) for output in outputs]
    assert values == second.predict(X[:, :2]).tolist()


@pytest.mark.tools
@pytest.mark.parametrize("design", ["learner", "evaluator", "plane"])
def test_the_testbench_passes_and_can_fail(tmp_path, design):
    source = SMALL.with_parameters().fit(X[:, :2], Y).freeze() if design == "evaluator" else SMALL.with_parameters()
    generate(source, tmp_path, "first", block="plane" if design == "plane" else None)
    succeed(tmp_path, "iverilog", "-o", "tb", "first_tb.v", "first.v")
    check_bench(tmp_path, "first", "vvp", "tb")
