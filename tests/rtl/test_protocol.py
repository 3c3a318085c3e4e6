"""What the core does when its host misbehaves. After each mistake, the next job must be right."""

import numpy as np
import pytest
from inkcell.reference import HiDUALM, Status
from inkcell.rtl.driver import CoreError, Driver, pack_frame, unpack_labels
from inkcell.rtl.hidualm.job import plan_job
from inkcell.rtl.hidualm.registers import IDENTITY, register_table
from inkcell.sim.compiled import CompiledLink
from jobs import ODD_CORE, fit_quietly, random_job
from sklearn.datasets import make_blobs

LIMIT = 10**6
X = make_blobs(60, 5, centers=3, random_state=0)[0]


class Host:
    def __init__(self):
        self.model = HiDUALM(3, input_bits=6, ink_bits=5, resolution=20, ink_radius=0.15, max_points=40).fit(X)
        self.words = self.model.input_words(X)
        self.job = plan_job(self.model.settings_, ODD_CORE, X.shape[1], len(X))
        self.link = CompiledLink(ODD_CORE)
        self.driver = Driver(self.link, register_table(ODD_CORE))

    def labels(self, words=None):
        return self.driver.predict(self.job, self.words if words is None else words)

    def finish_fit(self, frame):
        self.link.send(frame, 0, LIMIT)
        self.driver.wait_until_idle(LIMIT)
        return self.driver.status


@pytest.fixture
def host():
    host = Host()
    yield host
    assert host.driver.fit(host.job, host.words) == Status.OK
    assert (host.labels() == host.model.labels_).all()


def test_the_core_tells_its_sizes(host):
    read = [host.driver.read(name) for name in ("identity", "max_features", "max_points", "input_bits")]
    assert read == [IDENTITY, 7, 45, 6]


def test_every_setting_reads_back(host):
    host.driver.start(host.job)
    assert all(host.driver.read(name) == value for name, value in host.job.values.items() if isinstance(value, int))
    host.finish_fit(pack_frame(host.words))


def test_predict_before_fit_gives_outliers(host):
    host.driver.write("features", 5)
    assert (host.labels() == -1).all()
    assert host.driver.status == Status.NOT_FITTED


@pytest.mark.parametrize(
    ("extra_bytes", "status"),
    [
        (-10, Status.FRAME_SHORT),
        (-590, Status.FRAME_SHORT),
        (10, Status.FRAME_LONG),
        (400, Status.FRAME_LONG),
        (-1, Status.FRAME_TORN),
        (-2, Status.FRAME_TORN),
        (-8, Status.FRAME_TORN),
    ],
)
def test_a_fit_frame_of_the_wrong_length_is_reported(host, extra_bytes, status):
    frame = pack_frame(host.words)
    host.driver.start(host.job)
    assert host.finish_fit((frame * 2)[: len(frame) + extra_bytes]) == status
    assert (host.labels() == -1).all()


@pytest.mark.parametrize("missing_bytes", [1, 2, 8])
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
    [("features", 0), ("features", 8), ("neighbors", 5), ("ink_centre", 0), ("merge_distance", 2**32)],
)
def test_a_value_out_of_range_fails_the_fit_until_it_is_rewritten(host, name, value):
    host.driver.fit(host.job, host.words)
    with pytest.raises(CoreError, match=name):
        host.driver.write(name, value)
    assert host.driver.read(name) == host.job.values[name]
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


def test_changing_a_setting_ends_the_fit(host):
    host.driver.fit(host.job, host.words)
    host.driver.write("last_bin", 9)
    assert host.driver.status == Status.NOT_FITTED
    assert (host.labels() == -1).all()


def test_unknown_and_read_only_addresses_are_refused(host):
    assert not host.link.write(0x1FFC, 1)
    assert not host.link.write(0x00, 1)
    with pytest.raises(CoreError):
        host.link.read(0x1FFC)


def test_words_above_full_scale_saturate(host):
    host.driver.fit(host.job, host.words)
    high = host.words > 30
    assert (host.labels(np.where(high, 0x4000, host.words)) == host.labels(np.where(high, 63, host.words))).all()


def test_jobs_back_to_back_leave_nothing_behind(host):
    for seed in range(60):
        model, points = random_job(np.random.default_rng(seed), ODD_CORE)
        words = fit_quietly(model, points).input_words(points)
        job = plan_job(model.settings_, ODD_CORE, points.shape[1], len(points))
        assert host.driver.fit(job, words) == model.status_
        assert (host.driver.predict(job, words) == model.labels_).all()
