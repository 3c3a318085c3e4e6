"""What the core does when its host misbehaves. After each mistake, the next job must be right."""

from dataclasses import replace

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, Status
from inkcell.rtl.common_registers import Event
from inkcell.rtl.cores import kind_of, read_capacity
from inkcell.rtl.driver import CoreError, Driver, pack_frame, unpack_labels
from inkcell.rtl.labellers.images import table_of
from inkcell.rtl.registers import Refusal, by_name
from inkcell.sim.beats import Beats
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_CORE, ODD_LATTICE, SERIAL_CORE, SERIAL_LATTICE, WIDE_CORE, WIDE_LATTICE, any_job
from sklearn.datasets import make_blobs

LIMIT = 10**7
X = make_blobs(60, 5, centers=3, random_state=0)[0]
MODELS = {
    "hidualm": (
        HiDUALM(
            3,
            input_bits=6,
            ink_bits=5,
            resolution=20,
            ink_radius=0.15,
            divisive_levels=2,
            max_points=40,
            capacity=ODD_CORE,
        ),
        X,
    ),
    "sca": (SCA(3, input_bits=7, temperature_bits=6, shape=(6, 5, 4), max_steps=5, capacity=ODD_LATTICE), X[:, :3]),
    "serial hidualm": (HiDUALM(3, resolution=20, ink_radius=0.15, max_points=9, capacity=SERIAL_CORE), X[:, :3]),
    "serial sca": (
        SCA(3, input_bits=7, temperature_bits=6, shape=(4, 3, 2), max_steps=2, capacity=SERIAL_LATTICE),
        X[:, :3],
    ),
    "wide hidualm": (HiDUALM(3, input_bits=9, resolution=20, max_points=12, capacity=WIDE_CORE), X[:, :2]),
    "wide sca": (SCA(3, input_bits=7, temperature_bits=6, shape=(6, 5), max_steps=5, capacity=WIDE_LATTICE), X[:, :2]),
}


class Host:
    def __init__(self, model, points):
        self.model, self.words = model.fit(points), model.input_words(points)
        self.point_bytes, self.kind = 2 * points.shape[1], kind_of(model.capacity)
        self.job = self.kind.plan_job(model, model.capacity)
        self.link = CompiledLink(model.capacity)
        self.driver = Driver(self.link, self.kind.register_table(model.capacity))

    def labels(self, words=None):
        return self.driver.predict(self.job, self.words if words is None else words)

    def finish_fit(self, frame):
        self.link.send(frame, 0, LIMIT)
        self.driver.wait_until_idle(LIMIT)
        return self.driver.status


@pytest.fixture(params=MODELS)
def host(request):
    host = Host(*MODELS[request.param])
    yield host
    assert host.driver.fit(host.job, host.words) == Status.OK
    assert (host.labels() == host.model.labels_).all()


def test_the_core_tells_its_sizes(host):
    read = [host.driver.read(name) for name in ("identity", "max_features", "input_bits")]
    identity = {"hidualm": b"HiD1", "sca": b"SCA1"}[host.model.algorithm]
    assert read_capacity(host.link) == host.model.capacity
    assert read == [int.from_bytes(identity), host.model.capacity.features, host.model.input_bits]


def test_every_setting_reads_back(host):
    host.driver.start(host.job)
    assert all(host.driver.read(name) == value for name, value in host.job.values.items() if isinstance(value, int))
    host.finish_fit(pack_frame(host.words))


def test_predict_before_fit_gives_outliers(host):
    host.driver.write("features", host.words.shape[1])
    assert (host.labels() == -1).all()
    assert host.driver.status == Status.NOT_FITTED


@pytest.mark.parametrize(
    ("points", "bytes_", "status"),
    [
        (59, 0, Status.FRAME_SHORT),
        (1, 0, Status.FRAME_SHORT),
        (61, 0, Status.FRAME_LONG),
        (100, 0, Status.FRAME_LONG),
        (60, -1, Status.FRAME_TORN),
        (60, -2, Status.FRAME_TORN),
        (59, 2, Status.FRAME_TORN),
    ],
)
def test_a_fit_frame_of_the_wrong_length_is_reported(host, points, bytes_, status):
    frame = pack_frame(host.words)
    host.driver.start(host.job)
    assert host.finish_fit((frame * 2)[: points * host.point_bytes + bytes_]) == status
    assert (host.labels() == -1).all()


def unstated(job):
    return replace(job, values=job.values | {"frame_points": 0})


def test_with_no_frame_points_tlast_alone_ends_a_fit_frame(host):
    assert host.driver.read("frame_points") == 0
    for points in (1, 2):  # too few for the model, but the core must come back
        host.driver.fit(unstated(host.job), host.words[:points])
    shorter = X[:47, : host.words.shape[1]]
    model = host.model.with_parameters(**host.model.repeating_parameters()).fit_quietly(shorter)
    assert host.driver.fit(unstated(host.kind.plan_job(model, model.capacity)), host.words[:47]) == model.status_
    assert host.labels(host.words[:47]).tolist() == model.labels_.tolist()
    host.driver.start(unstated(host.job))
    assert host.finish_fit(pack_frame(host.words)[:-2]) == Status.FRAME_TORN


@pytest.mark.parametrize(("packet_points", "stated"), [(1, False), (7, True), (59, False)])
def test_a_fit_frame_can_span_packets_and_later_packets_are_frames(host, packet_points, stated):
    packet_points = -(-packet_points // (lanes := host.model.capacity.point_lanes)) * lanes
    job = host.job if stated else unstated(host.job)
    assert host.driver.fit(job, host.words, packet_points=packet_points) == Status.OK
    assert host.driver.cluster_sizes() == host.model.cluster_sizes_.tolist()
    assert [host.labels().tolist() for _ in range(2)] == [host.model.labels_.tolist()] * 2


@pytest.mark.parametrize("missing", ["byte", "point"])
def test_an_early_packet_that_ends_inside_a_point_or_a_bundle_tears_the_fit_frame(host, missing):
    whole = pack_frame(host.words[:16])
    host.driver.start(unstated(host.job), packets=3)
    for packet in (whole[: -1 if missing == "byte" else -host.point_bytes], whole):
        host.link.send(packet, 0, LIMIT)
    is_torn = missing == "byte" or host.model.capacity.point_lanes > 1
    assert (host.finish_fit(whole) == Status.FRAME_TORN) == is_torn


@pytest.mark.parametrize("missing_bytes", [1, 2, 3])
def test_a_torn_point_is_an_outlier_and_the_fit_stands(host, missing_bytes):
    host.driver.fit(host.job, host.words)
    labels = unpack_labels(host.link.send(pack_frame(host.words)[:-missing_bytes], 2 * len(X), LIMIT))
    host.driver.wait_until_idle(LIMIT)
    assert labels.tolist() == [*host.model.labels_[:-1], -1]
    assert host.driver.status == Status.FRAME_TORN
    assert (host.labels() == host.model.labels_).all()
    assert host.driver.status == Status.OK


@pytest.mark.parametrize(
    ("name", "value"),
    [("features", 0), ("features", 8), ("frame_packets", 0), ("wanted_clusters", 2**31)],
)
def test_a_value_out_of_range_fails_the_fit_until_it_is_rewritten(host, name, value):
    host.driver.fit(host.job, host.words)
    with pytest.raises(CoreError, match=name):
        host.driver.write(name, value)
    assert host.driver.read(name) == {**host.job.values, "frame_packets": 1}[name]
    host.driver.write("start", 1)
    assert host.finish_fit(pack_frame(host.words)) == Status.BAD_SETTING


def test_writes_are_refused_while_the_core_works(host):
    host.driver.start(host.job)
    host.link.send(pack_frame(host.words), 0, LIMIT)
    for name in ("wanted_clusters", "start"):
        with pytest.raises(CoreError, match=name):
            host.driver.write(name, 1)
    host.driver.wait_until_idle(LIMIT)
    assert (host.labels() == host.model.labels_).all()


def test_events_tell_how_each_job_ended_until_they_are_cleared(host):
    def events():
        happened = host.driver.read("events")
        host.driver.write("clear_events", happened)
        assert host.driver.read("events") == 0
        return happened

    host.driver.fit(host.job, host.words)
    assert events() == Event.FITTED
    host.labels()
    assert events() == Event.LABELLED
    host.driver.start(host.job)
    host.driver.write("interrupt_enable", Event.FAILED)  # allowed while the core is busy
    host.finish_fit(pack_frame(host.words[1:]))
    assert events() == Event.FAILED
    host.labels()
    assert events() == Event.LABELLED | Event.FAILED


def test_sizes_can_be_read_in_any_order_and_the_fit_stands(host):
    host.driver.fit(host.job, host.words)
    for cluster in (2, 0, 5, 1):
        host.driver.write("cluster", cluster)
        assert host.driver.read("cluster_size") == [*host.model.cluster_sizes_, *[0] * 6][cluster]
    assert (host.labels() == host.model.labels_).all()


def test_a_serial_core_refuses_a_lattice_that_is_too_large():
    host = Host(*MODELS["serial sca"])
    host.driver.start(replace(host.job, values=host.job.values | {"shape": [2, 106, 1]}))
    assert host.finish_fit(pack_frame(host.words)) == Status.BAD_SETTING


def test_changing_a_setting_ends_the_fit(host):
    host.driver.fit(host.job, host.words)
    host.driver.write("seed", 9)
    assert host.driver.status == Status.NOT_FITTED
    assert (host.labels() == -1).all()


def test_a_refused_write_gets_okay_and_the_first_is_kept_until_it_is_cleared(host):
    for address, value, reason in [
        (0x1FFC, 1, Refusal.NO_REGISTER),
        (0x00, 1, Refusal.NO_REGISTER),
        (0x04, 2, Refusal.OUT_OF_RANGE),
        (0xF4, 0, Refusal.TABLE),
    ]:
        assert host.link.write(address, value) and host.link.write(0x1FF8, 0) and host.link.write(0xD0, 0)
        assert host.driver.read("refusal") == reason << 16 | address
        host.driver.write("clear_refusal", 1)
        assert host.driver.read("refusal") == 0
    assert [host.link.read(gap) for gap in (0x04, 0x1FFC)] == [0, 0]


def test_a_frame_and_a_read_of_the_table_take_turns_whichever_comes_first(host):
    host.driver.fit(host.job, host.words)
    host.driver.write("table_address", 0)
    image = [host.driver.read("table_data") for _ in range(17)]
    frame, outcomes = Beats.of_frames([pack_frame(host.words[:2])], 2 * host.model.capacity.bus_words), set()
    for seed in range(40):
        host.driver.write("table_address", 16)
        host.link.post(frame, pauses=(0.85, 0), seed=seed)
        outcomes.add((host.driver.read("table_data"), host.driver.read("refusal")))
        assert unpack_labels(host.link.collect(LIMIT).kept_bytes()).tolist() == host.model.labels_[:2].tolist()
        host.driver.wait_until_idle(LIMIT)
    assert outcomes == {(image[16], 0), (0, Refusal.BUSY << 16 | 0xF4)}


def test_every_word_that_the_c_driver_reads_of_a_table_is_served(host):
    host.driver.fit(host.job, host.words)
    most = by_name(host.kind.register_table(host.model.capacity))["table_address"].high
    assert most < 10**5
    host.driver.write("table_address", 0)
    words = [host.driver.read("table_data") for _ in range(most)]
    assert (host.driver.read("refusal"), table_of(words)) == (0, host.model.table_)
    assert (host.driver.read("table_data"), host.driver.read("refusal")) == (0, Refusal.TABLE << 16 | 0xF4)


def test_slverr_can_be_asked_for(host):
    host.driver.write("slverr", 1)
    assert [host.link.write(0x00, 1), host.link.write(0xD0, 0)] == [False, True]
    with pytest.raises(CoreError, match="SLVERR"):
        host.link.read(0x1FFC)


@pytest.mark.parametrize("padding", ["kept", "null"])
def test_aligned_points_each_have_beats_and_a_tuser_of_their_own(host, padding):
    capacity, words = host.model.capacity, host.words
    padded = np.pad(words, [(0, 0), (0, -words.shape[1] % capacity.bus_words)], constant_values=0xABCD)
    if capacity.point_lanes > 1:
        padded = words  # bundles have no padding
    beats = Beats.of_frames([padded.tobytes()] * 2, 2 * capacity.bus_words).with_sidebands()
    each = max(1, padded.shape[1] // capacity.bus_words)
    beats.users[:] = np.arange(len(beats.users)) // each % 2**capacity.user_bits
    if padding == "null":
        beats.sizes[each - 1 :: each] -= 2 * (padded.shape[1] - words.shape[1])
    host.driver.write("aligned", 1)
    host.driver.start(host.job)
    host.link.post(beats.first(len(beats.data) // 2), Beats.empty(0, 2))
    host.link.collect(LIMIT)
    host.link.post(beats, pauses=(0.3, 0.3))
    reply = host.link.collect(LIMIT)
    assert unpack_labels(reply.kept_bytes()).tolist() == host.model.labels_.tolist() * 2
    assert reply.users.tolist() == beats.users[::each].tolist()
    host.driver.wait_until_idle(LIMIT)
    host.driver.write("aligned", 0)
    assert (host.labels() == host.model.labels_).all()


@pytest.mark.parametrize("host", ["hidualm", "sca", "serial sca"], indirect=True)
def test_words_above_full_scale_saturate(host):
    host.driver.fit(host.job, host.words)
    high = host.words > 30
    assert (
        host.labels(np.where(high, 0x4000, host.words))
        == host.labels(np.where(high, 2**host.model.input_bits - 1, host.words))
    ).all()


def test_jobs_back_to_back_leave_nothing_behind(host):
    for seed in range(6 if host.model.capacity.serial else 60):
        model, points = any_job(np.random.default_rng(seed), host.model.capacity)
        words = model.fit_quietly(points).input_words(points)
        job = host.kind.plan_job(model, model.capacity)
        assert host.driver.fit(job, words) == model.status_
        assert (host.driver.predict(job, words) == model.labels_).all()


@pytest.mark.parametrize("host", ["sca"], indirect=True)
@pytest.mark.parametrize(
    "values",
    [{"shape": [211, 211, 211]}, {"shape": [2, 106, 1]}, {"max_steps": 256}, {"coverage": 1, "wanted_clusters": 0}],
)
def test_lattice_settings_that_clash_fail_the_fit(host, values):
    host.driver.start(replace(host.job, values=host.job.values | values))
    assert host.finish_fit(pack_frame(host.words)) == Status.BAD_SETTING


@pytest.mark.parametrize("host", ["hidualm", "sca"], indirect=True)
def test_the_cycle_counters_add_up_to_the_clocks_from_first_word_to_last_label(host):
    host.driver.start(host.job)
    host.link.wait(1000)  # until the core is ready for the frame
    frame = pack_frame(host.words)
    taken, _ = host.link.time_frames([frame], reply=False)
    _, given = host.link.time_frames([frame], reply=True)
    host.driver.wait_until_idle(LIMIT)
    counted = sum(host.driver.read(f"{phase}_cycles") for phase in host.kind.phases)
    assert abs(counted - int(taken[-1] + given[-1] + 2)) <= 2
