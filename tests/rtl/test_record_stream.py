"""A whole core's stream of records on the compiled simulator, through the Python and the C driver."""

import ctypes
from ctypes import byref, c_size_t, c_uint16, c_uint32
from dataclasses import replace

import numpy as np
import pytest
from c_host import BAD_ARGUMENT, PostedBus, c_driver, pointer
from inkcell.reference import SCA, InputError, SCACapacity, Status
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.reference.records import Records
from inkcell.rtl import fit_writes
from inkcell.rtl.common_registers import Event
from inkcell.rtl.cores import kind_of
from inkcell.rtl.driver import CoreError, Driver, pack_frame
from inkcell.sim import simulate
from inkcell.sim.beats import Beats
from inkcell.sim.compiled import CompiledLink
from sparse_jobs import ODD_SPARSE

pytestmark = pytest.mark.tools

RANDOM = np.random.default_rng(0)
CENTRES = np.array([[3, 0], [3, 170], [12, 90], [20, 300]])  # the first lies on the wrap
X = CENTRES[np.arange(60) % 4] + RANDOM.uniform(-1, 1, (60, 2)) * [1, 25]
PARAMETERS = {"cell_size": [1, 20], "period": [0, 360], "input_range": ([0, 0], [25, 360]), "min_points": 3}
MODEL = SCA(**PARAMETERS, input_bits=9, capacity=ODD_SPARSE).fit(X)
OTHER = MODEL.with_parameters().fit(X[:30] + np.array([2, 0]))
SOON = 5000  # clocks; more than these fits take


class Host:
    """A fresh core, whose records' TREADY is low with the chance `pauses`."""

    def __init__(self, pauses):
        self.kind, self.link = kind_of(ODD_SPARSE), CompiledLink(ODD_SPARSE)
        self.driver = Driver(self.link, self.kind.register_table(ODD_SPARSE))
        self.job = replace(self.kind.plan_job(MODEL, ODD_SPARSE), fit_limit=40 * SOON)
        self.link.pause_records(pauses)

    def begin_fit(self, model, points, records=True):
        self.driver.start(self.kind.plan_job(model, ODD_SPARSE), records)
        self.link.send(pack_frame(model.input_words(points)), 0, SOON)

    def fit(self, *job, **options):
        self.begin_fit(*job, **options)
        self.driver.wait_until_idle(SOON)

    def labels(self):
        return self.driver.predict(self.job, MODEL.input_words(X)).tolist()

    def records(self):
        return self.driver.read_records(self.job)


def test_a_run_has_the_records_and_does_not_match_with_others():
    run = simulate(MODEL, X)
    assert run.records.counts.tolist() == [15] * 4
    assert (run.records.lows > run.records.highs).sum(axis=0).tolist() == [0, 1]
    assert run.matches(MODEL)
    assert not replace(run, records=replace(run.records, highs=run.records.highs + 1)).matches(MODEL)


def test_the_counters_tell_the_clocks_from_the_first_word_to_the_last_record():
    host, beats = Host(0), Beats.of_frames([pack_frame(MODEL.input_words(X))], 2 * ODD_SPARSE.bus_words)
    host.driver.start(host.job, records=True)
    host.link.wait(SOON)
    host.link.post(beats, Beats.empty(0, 2))
    for clocks in range(1, SOON):  # noqa: B007
        try:
            host.link.receive_records(SOON, 1)
            break
        except CoreError:
            pass
    host.link.wait(9)
    counted = sum(host.driver.read(f"{phase}_cycles") for phase in (*host.kind.phases, "records"))
    assert abs(counted - clocks) <= 2


def test_a_host_that_never_takes_records_fits_and_labels_for_ever():
    host = Host(1)
    for _ in range(3):
        for write in fit_writes(MODEL):
            host.link.write(*write)
        host.link.send(pack_frame(MODEL.input_words(X)), 0, SOON)
        assert host.labels() == MODEL.labels_.tolist()
        assert not host.driver.read("records_pending")


def test_a_stalled_packet_holds_up_nothing_but_the_next_packet_and_stays_as_it_was():
    host = Host(1)
    host.fit(MODEL, X)
    assert [host.driver.read(name) for name in ("events", "records_pending")] == [Event.FITTED, 1]
    assert host.labels() == MODEL.labels_.tolist()
    host.fit(
        MODEL.with_parameters(cell_size=4, period=None, input_range=(0, 25)).fit(X[:, :1]), X[:, :1], records=False
    )
    host.begin_fit(OTHER, X[:30] + np.array([2, 0]))
    host.link.wait(SOON)
    assert host.driver.read("phase") != 0
    host.link.pause_records(0.9)
    assert [host.records(), host.records()] == [(Status.OK, MODEL.records_), (Status.OK, OTHER.records_)]
    assert not host.driver.read("records_pending")


def test_a_fit_that_fails_or_finds_nothing_sends_the_header_alone():
    # Too many clusters, but no multiple of 16: the header's four bits would show that as 0 anyway.
    host, crowd = Host(0.5), np.indices((6, 3)).reshape(2, -1).T * [3, 80]
    for model, points, status in [
        (MODEL, X[:-1], Status.FRAME_SHORT),
        (MODEL.with_parameters(min_points=60).fit(X), X, Status.OK),
        (MODEL.with_parameters(min_points=1).fit_quietly(crowd), crowd, Status.TABLE_FULL),
    ]:
        host.fit(model, points)
        assert host.records() == (status, Records.none(2))
    host.fit(MODEL, X)
    assert host.records() == (Status.OK, MODEL.records_)


def test_records_are_refused_by_name_where_there_are_none():
    with pytest.raises(InputError, match="records needs the pipelined architecture"):
        SCACapacity(architecture="serial", records=True)
    with pytest.raises(InputError, match="a labeller alone has none"):
        LabellerCapacity(records=True)
    with pytest.raises(InputError, match="this core has no records"):
        fit_writes(SCA(2).fit(X), records=True)


class CRecord(ctypes.Structure):
    _fields_ = [("label", c_uint32), ("count", c_uint32), *((name, c_uint16 * 2) for name in ("centre", "low", "high"))]


def test_c_asks_for_records_and_parses_them(tmp_path):
    driver, bus = c_driver(tmp_path, MODEL), PostedBus(CompiledLink(ODD_SPARSE))
    words, found, count = np.zeros(X.shape, np.uint16), (CRecord * 4)(), c_size_t()
    driver.first_scale(pointer(X), c_size_t(len(X)), pointer(words))
    assert driver.first_fit_with_records(byref(bus), pointer(words), len(X)) == Status.OK
    packet = bus.link.receive_records(SOON, SOON)
    assert packet == MODEL.records_.packet(Status.OK)
    assert driver.first_fit(byref(bus), pointer(words), len(X)) == Status.OK
    with pytest.raises(CoreError, match="no whole packet"):
        bus.link.receive_records(SOON, SOON)

    def parse(packet, room=4):
        return driver.first_parse_records(packet, c_size_t(len(packet) // 2), found, c_size_t(room), byref(count))

    large = replace(MODEL.records_, counts=np.array([1, 2**16, 2**31 + 5, 7]))
    assert (parse(large.packet(Status.COUNTER_FULL) + b"spare"), count.value) == (Status.COUNTER_FULL, 4)
    assert [record.label for record in found] == [0, 1, 2, 3]
    assert large == Records(
        *(np.array([getattr(record, name) for record in found]) for name, _ in CRecord._fields_[1:])
    )
    assert (parse(Records.none(2).packet(Status.FRAME_LONG)), count.value) == (Status.FRAME_LONG, 0)
    damaged = [packet[:-2], packet[:4], packet[6:], Records.none(3).packet(Status.OK), packet[:6] + packet[24:] * 2]
    assert [*map(parse, damaged), parse(packet, room=3), count.value] == [BAD_ARGUMENT] * 6 + [0]
