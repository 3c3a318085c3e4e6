"""The C driver's calls that do not block, with its time-outs, its settings and its interrupt, through posted writes."""

import re
from ctypes import CFUNCTYPE, byref, c_int16, c_size_t, c_uint32, c_void_p
from itertools import count

import numpy as np
import pytest
from c_host import BUSY, LIMIT, REFUSED, TIMEOUT, PostedBus, c_driver, pointer
from inkcell.reference import Status
from inkcell.rtl import image_file
from inkcell.rtl.common_registers import Event
from inkcell.rtl.cores import kind_of
from inkcell.rtl.driver import BusDriver, pack_frame, unpack_labels
from inkcell.sim.beats import Beats
from inkcell.sim.compiled import CompiledLink
from soc_jobs import LEARNER, POINTS, READINGS, REGRESSOR, TARGETS, two_fits
from stream_jobs import tracker_of

pytestmark = pytest.mark.tools


class Host:
    """The driver of a design, on a core of its own."""

    def __init__(self, folder, design, *flags):
        capacity = design.core_capacity()
        self.c, self.header = c_driver(folder, design, *flags), (folder / "first.h").read_text()
        self.link = CompiledLink(capacity)
        self.bus, self.registers = (
            PostedBus(self.link),
            BusDriver(self.link, kind_of(capacity).register_table(capacity)),
        )

    def __getattr__(self, call):
        return lambda *arguments: getattr(self.c, f"first_{call}")(byref(self.bus), *arguments)

    def wait_for(self, ticks):
        """By a clock that is about to wrap, and that gains a tick at each look."""
        self.clock = count(2**32 - 3)
        return self.wait(CFUNCTYPE(c_uint32, c_void_p)(lambda _: next(self.clock) % 2**32), ticks)

    def settings(self, **changes):
        members = re.findall(r"uint32_t (\w+)(?:\[(\d+)\])?; /\* \[\d", self.header)
        layout = np.dtype([(name, "u4", int(length or 1)) for name, length in members])
        settings = np.frombuffer(
            (c_uint32 * (layout.itemsize // 4)).in_dll(self.c, "first_default_settings"), layout
        ).copy()
        for name, value in changes.items():
            settings[name] = value
        return pointer(settings)


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("learner"), LEARNER, "-DFIRST_MOST_POLLS=50")


def test_a_fit_takes_other_settings_and_outlives_its_time_outs(learner):
    model = LEARNER.with_parameters(n_clusters=2, shape=(4, 7, 5)).fit_quietly(READINGS)
    words, settings = model.input_words(READINGS), learner.settings(wanted_clusters=2, shape=[4, 7, 5])
    assert learner.begin_fit(learner.settings(wanted_clusters=65), 0, 1) == REFUSED
    assert learner.begin_fit(settings, len(words), 2) == Status.OK
    assert [learner.poll(), learner.begin_fit(learner.settings(), 0, 1)] == [BUSY, BUSY]
    assert (learner.wait_for(7), next(learner.clock)) == (TIMEOUT, 2**32 + 5)
    assert learner.fit(pointer(words), len(words)) == TIMEOUT
    for packet in (words[:9], words[9:]):
        learner.link.send(pack_frame(packet), 0, LIMIT)
    assert learner.wait_for(LIMIT) == model.status_
    labels = unpack_labels(learner.link.send(pack_frame(words), 2 * len(words), LIMIT))
    assert labels.tolist() == model.labels_.tolist() != LEARNER.with_parameters().fit_quietly(READINGS).labels_.tolist()


def test_a_handler_takes_each_enabled_event_once_and_leaves_the_main_program_s_registers_alone(learner):
    def pending():
        return learner.registers.read("events") & learner.registers.read("interrupt_enable")

    def fit(points):
        assert learner.begin_fit(learner.settings(), points, 1) == Status.OK
        learner.link.send(pack_frame(np.zeros((5, 3), np.uint16)), 0, LIMIT)
        return learner.wait_for(LIMIT)

    fit(5)
    assert learner.enable_interrupt(Event.FITTED | Event.FAILED) == Status.OK
    assert (pending(), learner.take_events()) == (0, 0)
    for points, event in [(5, Event.FITTED), (6, Event.FAILED)]:
        assert Status(fit(points)).fitted == (event == Event.FITTED)
        if event == Event.FITTED:
            learner.link.send(bytes(6), 2, LIMIT)  # an event that is not enabled
        else:
            learner.link.write(0x84, 0)  # a refusal that the main program has yet to read
        before = [learner.registers.read(name) for name in ("echo", "refusal", "interrupt_enable")]
        assert (pending(), learner.take_events(), pending(), learner.take_events()) == (event, event, 0, 0)
        assert [learner.registers.read(name) for name in ("echo", "refusal", "interrupt_enable")] == before
    assert learner.registers.read("events") == Event.LABELLED


def test_a_load_s_steps_return_while_a_frame_holds_up_the_swap(tmp_path):
    first, second = two_fits()
    host, image = Host(tmp_path, first), np.frombuffer(image_file(second, first.capacity), "<u4")
    load = 0, pointer(image), c_size_t(len(image))
    beats = Beats.of_frames([pack_frame(second.input_words(POINTS[:1]), 4)], 8)

    def send_point(last):
        beats.lasts[:] = last
        host.link.post(beats, Beats.empty(2, 2))
        host.link.wait(100)

    assert [host.begin_load(*load), host.wait_for(LIMIT), host.enable_interrupt(Event.FITTED)] == [Status.OK] * 3
    send_point(last=False)
    assert [host.begin_swap(pointer(image)), host.wait_for(9), host.take_events()] == [Status.OK, TIMEOUT, 0]
    assert host.begin_swap(pointer(image)) == BUSY
    send_point(last=True)
    host.link.collect(LIMIT)
    assert [host.poll(), host.take_events()] == [Status.OK, Event.FITTED]
    reply = host.link.send(pack_frame(second.input_words(POINTS), 4), 2 * len(POINTS), LIMIT)
    assert unpack_labels(reply).tolist() == second.predict(POINTS).tolist()


def test_a_stream_begins_anew_with_other_settings(tmp_path):
    host, tracker = Host(tmp_path, tracker_of("sparse", lockstep=True)), tracker_of("sparse", lockstep=True)
    frame = np.repeat([[5, 5, 5], [50, 50, 50]], [4, 9], axis=0)
    packet = pack_frame(tracker.example.quantiser_.frame(frame), 4)
    assert host.start() == Status.OK
    for least, labels in [(3, [0] * 4 + [1] * 9), (5, [-1] * 4 + [0] * 9)]:
        settings = host.settings(min_points=least, send_records=0)
        assert host.begin_stream(settings) == BUSY
        assert [host.begin_stop(), host.wait_for(LIMIT), host.begin_stream(settings)] == [Status.OK] * 3
        replies = [unpack_labels(host.link.send(packet, 2 * len(frame), LIMIT)).tolist() for _ in range(2)]
        assert replies == [[-1] * len(frame), labels]


def test_a_regressor_is_fitted_and_read_with_no_floating_point(tmp_path):
    host = Host(tmp_path, REGRESSOR, "-DFIRST_NO_FLOAT")
    model = REGRESSOR.with_parameters(passes=1).fit_quietly(READINGS, TARGETS)
    words, outputs = np.zeros(READINGS.shape, np.uint16), np.zeros(len(READINGS), np.int16)
    host.c.first_scale_integers(pointer(READINGS.astype(np.int32)), c_size_t(len(words)), pointer(words))
    frame = np.column_stack([words, [host.c.first_integer_target(int(value)) for value in TARGETS]])
    assert host.begin_fit(host.settings(passes=1), 0, 1) == Status.OK
    host.link.send(pack_frame(frame), 0, LIMIT)
    assert [host.wait_for(LIMIT), host.predict(pointer(words), c_size_t(len(words)), pointer(outputs))] == [
        Status.OK
    ] * 2
    assert outputs.tolist() == model.output_words(READINGS).tolist()
    for unit in (1, 10**6):
        values = [host.c.first_integer_value(c_int16(output), -100 * unit, 900 * unit) for output in outputs]
        assert values == np.rint(model.predict(READINGS) * unit).tolist()
    assert not hasattr(host.c, "first_scale")
