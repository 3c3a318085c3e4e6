"""The Python and C drivers on the compiled simulator: a fit, reading it back, and loading one while points flow."""

from ctypes import byref, c_size_t, c_uint32
from dataclasses import replace

import numpy as np
import pytest
from c_host import BAD_ARGUMENT, LIMIT, REFUSED, WRONG_CORE, PostedBus, c_driver, pointer
from inkcell.reference import SCA, Fit, HiDUALM, InputError, Status
from inkcell.reference.config import load_config
from inkcell.reference.quantiser import Quantiser
from inkcell.rtl import fit_writes, image_file, learned_fit
from inkcell.rtl.cores import kind_of, read_capacity
from inkcell.rtl.driver import CoreError, Driver, LabellerDriver, pack_frame, unpack_labels
from inkcell.rtl.labellers.images import table_of
from inkcell.rtl.registers import by_name
from inkcell.sim import simulate
from inkcell.sim.beats import Beats
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_LATTICE, SERIAL_LATTICE
from sklearn.datasets import make_blobs
from soc_jobs import POINTS, two_fits

X = make_blobs(80, 3, centers=3, center_box=(0, 5), random_state=1)[0]
X[:, 0], X[:6, 2] = X[:, 0] - 4, [63, 1e300, -5, 126, 0, 7]  # a tie, and both ends
LEARNER = SCA(
    3,
    input_gaps=[(2, 1, 2.5), (2, 60, 71.5), (0, -3, -2)],
    input_step=[0.5, 0, 3],
    input_bits=7,
    temperature_bits=6,
    input_range=([-8, -2, 0], [4.5, 9, 126]),
    shape=(6, 5, 4),
    capacity=ODD_LATTICE,
)


@pytest.fixture(scope="module")
def fits():
    return two_fits()


@pytest.fixture(scope="module")
def c_learner(tmp_path_factory):
    return c_driver(tmp_path_factory.mktemp("learner"), LEARNER)


@pytest.fixture(scope="module")
def c_labeller(tmp_path_factory, fits):
    return c_driver(tmp_path_factory.mktemp("labeller"), fits[0])


def test_c_scales_fits_labels_and_reads_the_table_back_through_posted_writes(c_learner):
    model, bus = LEARNER.with_parameters().fit_quietly(X), PostedBus(CompiledLink(ODD_LATTICE))
    words, labels, points = np.zeros(X.shape, np.uint16), np.zeros(len(X), np.int16), c_size_t(len(X))
    assert c_learner.first_scale(pointer(X), points, pointer(words)) == model.n_saturated_.sum()
    assert words.tolist() == model.input_words(X).tolist()
    most = by_name(kind_of(ODD_LATTICE).register_table(ODD_LATTICE))["table_address"].high
    assert most < 1000
    table, count = np.zeros(most, np.uint32), c_size_t()
    assert c_learner.first_read_table(byref(bus), pointer(table), byref(count)) == REFUSED

    assert c_learner.first_fit(byref(bus), pointer(words), len(X)) == model.status_
    assert [c_learner.first_cluster_size(byref(bus), n) for n in range(4)] == [*model.cluster_sizes_, 0]
    assert c_learner.first_read_table(byref(bus), pointer(table), byref(count)) == Status.OK
    assert learned_fit(LEARNER, table_of(table[: count.value])) == model.freeze()
    assert c_learner.first_usable(c_learner.first_predict(byref(bus), pointer(words), points, pointer(labels)))
    assert labels.tolist() == model.labels_.tolist()


def test_c_sends_short_packets_if_it_is_compiled_to(tmp_path):
    class Counted(PostedBus):
        def on_send(self, context, words, word_count, *labels):
            sent.append(word_count // 3)
            return super().on_send(context, words, word_count, *labels)

    model, driver = LEARNER.with_parameters().fit_quietly(X), c_driver(tmp_path, LEARNER, "-DFIRST_SEND_POINTS=33")
    words, labels, sent = np.ascontiguousarray(model.input_words(X)), np.zeros(len(X), np.int16), []
    bus = Counted(CompiledLink(ODD_LATTICE))
    assert driver.first_fit(byref(bus), pointer(words), len(X)) == model.status_
    assert driver.first_predict(byref(bus), pointer(words), c_size_t(len(X)), pointer(labels)) == model.status_
    assert (sent, labels.tolist()) == ([33, 33, 14] * 2, model.labels_.tolist())


def test_c_starts_the_fit_before_it_sends_the_frame(c_learner):
    class Watched(PostedBus):
        def on_send(self, *frame):
            self.phase = self.link.read(0x08)
            return 1

    bus = Watched(CompiledLink(ODD_LATTICE))
    c_learner.first_fit(byref(bus), pointer(np.zeros(3, np.uint16)), 1)
    assert bus.phase == 1


def test_c_sends_no_frame_to_another_core_or_after_a_refused_setting(c_learner):
    words = pointer(np.zeros(3, np.uint16))
    assert c_learner.first_fit(byref(PostedBus(CompiledLink(SERIAL_LATTICE))), words, 1) == WRONG_CORE
    bus = PostedBus(CompiledLink(ODD_LATTICE), spoil=lambda address, value: 0 if address == 0x84 else value)
    assert c_learner.first_fit(byref(bus), words, 1) == REFUSED
    assert [bus.link.read(0xCC), bus.link.read(0x08)] == [0x30084, 0]


def labeller_with(fit):
    link = CompiledLink(fit.capacity)
    LabellerDriver(link, fit.capacity).load(fit)
    return link


def load_by_python(link, capacity, fit, channel, library):
    LabellerDriver(link, capacity).load(fit, channel)


def load_by_c(link, capacity, fit, channel, library):
    image = np.frombuffer(image_file(fit, capacity), "<u4")
    assert library.first_load(byref(PostedBus(link)), channel, pointer(image), c_size_t(len(image))) == Status.OK


@pytest.mark.parametrize("load", [load_by_python, load_by_c])
def test_a_fit_is_loaded_while_points_flow_and_no_frame_sees_two(fits, c_labeller, load):
    first, second = fits
    capacity, words = first.capacity, first.input_words(POINTS[:40])
    link = labeller_with(first)
    # Both fits label the same words here, so each is asked for what it makes of them.
    before, after = (replace(fit, quantiser=first.quantiser).predict(POINTS[:40]).tolist() for fit in fits)
    assert before != after
    link.post(Beats.of_frames([pack_frame(words, capacity.bus_words)] * 60, 2 * capacity.bus_words), pauses=(0.1, 0.1))
    load(link, capacity, second, 0, c_labeller)
    returned = link.clock
    reply = link.collect(LIMIT)
    frames = unpack_labels(reply.kept_bytes()).reshape(60, -1).tolist()
    old = frames.index(after)
    assert frames == [before] * old + [after] * (60 - old)
    assert old > 0
    assert reply.clocks[40 * (old - 1)] < returned + 100 < reply.clocks[-1]  # no old frame began after the return


@pytest.mark.parametrize("load", [load_by_python, load_by_c])
def test_each_channel_keeps_its_own_fit(fits, c_labeller, load):
    link, capacity = labeller_with(fits[0]), fits[0].capacity
    load(link, capacity, fits[1], 1, c_labeller)
    frames = [pack_frame(fit.input_words(POINTS), capacity.bus_words) for fit in fits]
    beats = Beats.of_frames(frames, 2 * capacity.bus_words).with_sidebands()
    beats.channels[len(POINTS) :] = 1
    link.post(beats)
    reply = link.collect(LIMIT)
    assert unpack_labels(reply.kept_bytes()).tolist() == [label for fit in fits for label in fit.predict(POINTS)]
    assert reply.channels.tolist() == beats.channels.tolist()


def test_c_scales_for_whichever_fit_it_has_loaded(fits, c_labeller):
    bus, points = PostedBus(labeller_with(fits[0])), c_size_t(len(POINTS))
    own = np.frombuffer(image_file(fits[0]), "<u4")
    assert list((c_uint32 * len(own)).in_dll(c_labeller, "first_image")) == own.tolist()
    for fit in reversed(fits):
        image = np.frombuffer(image_file(fit, fits[0].capacity), "<u4")
        words, labels = np.ones((len(POINTS), 4), np.uint16), np.zeros(len(POINTS), np.int16)
        assert c_labeller.first_load(byref(bus), 0, pointer(image), c_size_t(len(image))) == Status.OK
        c_labeller.first_scale_as(pointer(image), pointer(POINTS), points, pointer(words))
        assert words[:, :3].tolist() == fit.input_words(POINTS).tolist()
        assert c_labeller.first_predict(byref(bus), pointer(words), points, pointer(labels)) == Status.OK
        assert labels.tolist() == fit.predict(POINTS).tolist()


def test_a_fit_that_the_core_cannot_take_is_refused_and_the_old_one_stands(fits, c_labeller):
    first, second = fits
    link = labeller_with(first)
    driver = LabellerDriver(link, read_capacity(link))
    assert read_capacity(link) == first.capacity
    with pytest.raises(InputError, match="needs prototypes = 9, but the core has prototypes = 4"):
        driver.load(HiDUALM(2, n_prototypes=9).fit(POINTS).freeze())
    with pytest.raises(InputError, match="channel must be"):
        driver.load(second, channel=2)
    with pytest.raises(CoreError, match="refused table_data"):
        LabellerDriver(link, replace(first.capacity, features=4, feature_lanes=4)).load(
            HiDUALM(2, n_prototypes=2).fit(np.c_[POINTS, POINTS[:, 0]]).freeze()
        )

    def c_load(image, channel=0):
        return c_labeller.first_load(byref(PostedBus(link)), channel, pointer(image), c_size_t(len(image)))

    image = np.frombuffer(image_file(second, first.capacity), "<u4").copy()
    assert [c_load(image[:-1]), c_load(image[:2]), c_load(image, channel=2)] == [BAD_ARGUMENT] * 3
    assert c_load(np.frombuffer(image_file(second), "<u4")) == WRONG_CORE
    image[-int(image[1])] = 1  # the kind of table
    assert c_load(image) == REFUSED
    assert driver.predict(first.input_words(POINTS)).tolist() == first.predict(POINTS).tolist()


def test_simulate_takes_a_fit(fits):
    fit = fits[1].with_core(fits[0].capacity)
    run = simulate(fit, POINTS, predict=[POINTS[:3] + 1])
    assert run.labels.tolist() == fit.predict(POINTS).tolist()
    assert run.predictions[0].tolist() == fit.predict(POINTS[:3] + 1).tolist()
    assert run.status == Status.OK
    assert 2 * len(POINTS) < run.cycles < 2 * len(POINTS) + 50  # four prototypes on two lanes


def test_a_fit_learnt_on_a_core_can_be_saved(tmp_path):
    simulate(LEARNER, X).fit.save(tmp_path / "fit.npz")
    assert Fit.load(tmp_path / "fit.npz") == LEARNER.with_parameters().fit_quietly(X).freeze()


def test_a_table_is_not_read_during_a_frame_and_the_frame_is_not_harmed():
    model, link = LEARNER.with_parameters().fit_quietly(X), CompiledLink(ODD_LATTICE)
    kind, words = kind_of(ODD_LATTICE), model.input_words(X)
    driver = Driver(link, kind.register_table(ODD_LATTICE))
    with pytest.raises(CoreError, match="table cannot serve"):
        driver.read_table()
    driver.fit(kind.plan_job(model, ODD_LATTICE), words)
    link.post(Beats.of_frames([pack_frame(words) * 9], 2 * ODD_LATTICE.bus_words))
    with pytest.raises(CoreError, match="under way"):
        driver.read_table()
    assert unpack_labels(link.collect(LIMIT).kept_bytes()).tolist() == model.labels_.tolist() * 9
    driver.wait_until_idle(LIMIT)
    assert driver.read_table() == model.table_


def test_simulate_fits_again_only_for_other_data_or_parameters(monkeypatch):
    data = X[6:]
    model = LEARNER.with_parameters(input_range=None, input_gaps=None).fit_quietly(data)
    fitted, learn = [], SCA._learn
    monkeypatch.setattr(SCA, "_learn", lambda self, rows: (fitted.append(self), learn(self, rows)))
    assert simulate(model, data).matches(model)
    assert not fitted
    for rows, change in [
        (data * [1, 1, 2], {}),
        (data, {"n_clusters": 2}),
        (data, {"n_clusters": 3, "input_step": 1}),
        (data, {"input_step": LEARNER.input_step, "input_range": (0, 9)}),
    ]:
        fitted.clear()
        assert simulate(model.set_params(**change), rows).matches(fitted[0])


def test_fit_writes_of_an_unfitted_model_run_its_fit():
    model, link = LEARNER.with_parameters().fit_quietly(X), CompiledLink(ODD_LATTICE)
    assert fit_writes(LEARNER, len(X)) == fit_writes(model)
    for write in fit_writes(LEARNER, len(X), aligned=True):
        link.write(*write)
    frame = pack_frame(model.input_words(X), ODD_LATTICE.bus_words)
    link.send(frame, 0, LIMIT)
    assert unpack_labels(link.send(frame, 2 * len(X), LIMIT)).tolist() == model.labels_.tolist()


def test_a_front_end_skips_gaps_and_counts_what_lies_inside_them():
    samples = np.arange(-30, 31.0)[:, None] * [1, 1000]
    gaps = [(0, -30, -25), (0, -3, 4), (0, 4, 9), (1, -29000, 28000)]
    model = LEARNER.with_parameters(samples="signed", shape=(20, 5), capacity=SERIAL_LATTICE, max_steps=2)
    model.set_params(input_range=([-30, -30000], [25, 30000]), input_gaps=gaps, input_step=1).fit_quietly(samples)
    run = simulate(model, samples)
    assert run.saturated == [4 + 6 + 4 + 5, 56]
    assert run.matches(model)


def test_an_unfitted_model_s_dither_comes_from_its_parameters_alone():
    def steps(**parameters):
        model = LEARNER.with_parameters(**{"input_gaps": None, "input_step": None} | parameters)
        return [value for address, value in fit_writes(model, 9) if address >= 0x1E00]

    assert steps() == [0, 0, 0]
    assert steps(input_step=2, input_range=(0, 127)) == [2, 2, 2]
    assert steps(samples="signed", input_range=(0, 20), capacity=SERIAL_LATTICE) == [6, 6, 6]
    with pytest.raises(InputError, match="needs the input_range"):
        steps(input_step=2, input_range=None)


def test_fit_writes_says_what_an_unfitted_model_lacks():
    preset = load_config("hidualm-icebreaker").model
    assert (0x80, 5000) in fit_writes(preset, frame_points=5000)
    assert dict(fit_writes(preset)) == dict(fit_writes(preset, frame_points=5000)) | {0x80: 0}
    with pytest.raises(InputError, match="needs a capacity"):
        fit_writes(SCA())
    with pytest.raises(InputError, match="frame_points must be"):
        fit_writes(preset, 0)


def test_c_marks_what_saturates_as_the_model_does(tmp_path):
    scaling = {"input_range": (0, 100), "input_gaps": [(1, 20, 70)], "input_bits": 6}
    fit = HiDUALM(2, max_distance=5, **scaling).fit([[0, 0], [0, 1], [90, 90], [90, 80]]).freeze()
    readings = np.repeat(np.arange(-2, 102.5, 0.5)[:, None], 2, axis=1)
    words, driver = np.zeros(readings.shape, np.uint16), c_driver(tmp_path, fit)
    outside = driver.first_scale(pointer(readings), c_size_t(len(readings)), pointer(words))
    assert (outside, words.tolist()) == (np.isin(words, [0, 63]).sum(), fit.input_words(readings).tolist())


def test_c_wraps_readings_as_the_model_does(fits, c_labeller):
    ends = np.array([[-180, 0, 0.1], [200, 9, 7]])
    quantiser = Quantiser(*ends, 16, truncates=True, marks_saturation=True, periods=np.array([360, 0, 2 * np.pi]))
    image = np.frombuffer(image_file(replace(fits[0], quantiser=quantiser)), "<u4")
    random = np.random.default_rng(0)
    far = random.normal(size=500) * 10.0 ** random.integers(-3, 300, 500)
    edges = np.concatenate([np.arange(-900, 901, 180), 0.1 + 2 * np.pi * np.arange(-9, 9)])
    values = np.concatenate([far, random.uniform(-999, 999, 500), edges, np.nextafter(edges, -np.inf)])
    readings, words = np.repeat(values[:, None], 3, axis=1), np.zeros((len(values), 4), np.uint16)
    outside = c_labeller.first_scale_as(pointer(image), pointer(readings), c_size_t(len(values)), pointer(words))
    assert words[:, :3].tolist() == quantiser.words(readings).tolist()
    assert outside == quantiser.count_saturated(readings).sum() > 0
    bus = PostedBus(CompiledLink(fits[0].capacity))
    assert c_labeller.first_load(byref(bus), 0, pointer(image), c_size_t(len(image))) == Status.OK
