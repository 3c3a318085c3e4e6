"""A labeller alone, compiled, against `Fit.predict` and against its datasheet."""

from dataclasses import replace
from functools import cache

import datasets
import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM
from inkcell.reference.labeller_capacity import KINDS, TABLE_SIZES, LabellerCapacity
from inkcell.reference.status import Status
from inkcell.reference.tables import CellMap, Prototypes
from inkcell.rtl.common_registers import Event
from inkcell.rtl.driver import CoreError
from inkcell.rtl.labellers.banks import TableState, check_word
from inkcell.rtl.labellers.registers import fit_checksum, fit_image
from inkcell.rtl.labellers.scalings import scaling_words
from inkcell.sim.benches.labeller_frames import Frame
from labelling import (
    BUNDLED_MAP,
    ODD_MAP,
    ODD_PROTOTYPES,
    ODD_RULES,
    Host,
    bench_for,
    preloaded_fit,
    random_capacity,
    random_fit,
    reply_by,
    swap_in_traffic,
)

CORES = {"map": ODD_MAP, "prototypes": ODD_PROTOTYPES, "bundles": BUNDLED_MAP, "rules": ODD_RULES}
every_core = pytest.mark.parametrize(
    "core", ["map", "prototypes", *(pytest.param(core, marks=pytest.mark.soak) for core in ("bundles", "rules"))]
)


def host_of(core):
    return Host(preloaded_fit(CORES[core]), np.random.default_rng(0))


def timed(host, frames):
    """The clock of every beat that goes in, and each label beat's latency, for frames with no stall."""
    host.check(frames)
    firsts = np.cumsum([0] + [len(frame.beats) for frame in frames])
    ends = np.concatenate([first + frame.last_beats for first, frame in zip(firsts, frames, strict=False)])
    taken = host.sent.clocks.astype(int)
    return taken, taken[ends], host.given.clocks.astype(int) - taken[ends]


def hold_to_the_datasheet(host):
    sizes = (1, 1, 2, 300, 1, 7)
    frames = [host.frame(points) for points in sizes]
    _, ends, latencies = timed(host, frames)
    bounds, frame_of = host.bounds, np.repeat(range(len(frames)), [len(frame.last_beats) for frame in frames])
    waits = (frame_of + 1) * bounds.label_wait
    assert (ends - host.sent.clocks[0] <= waits + bounds.label * np.arange(1, len(ends) + 1)).all()
    assert timed(host, frames[3:4])[2].max() <= bounds.latency
    if not bounds.label_wait:
        assert set(latencies) == {bounds.latency}


@every_core
def test_it_labels_from_power_up_with_no_register_access(core):
    host = host_of(core)
    host.check([host.frame(points) for points in (500, 1, 2, 1, 33)], pauses=(0.2, 0.6))
    assert host.driver.status == Status.OK
    assert host.driver.read("preloaded") == fit_checksum(host.live[0], host.capacity)
    assert host.driver.read("events") == Event.LABELLED


@every_core
def test_no_frame_sees_two_tables_as_they_load_and_swap_in_traffic(core):
    host = host_of(core)
    for _ in range(25):
        swap_in_traffic(host)


@every_core
def test_a_swap_can_come_in_any_clock_of_a_frame(core):
    host = host_of(core)
    for delay in range(48):
        swap_in_traffic(host, delay, pauses=(0, 0), frame_points=5)


@every_core
def test_rate_and_latency_are_within_the_datasheet(core):
    hold_to_the_datasheet(host_of(core))


def test_a_cell_map_takes_a_beat_in_every_clock_across_frames_and_answers_within_16():
    host = host_of("map")
    taken, _, latencies = timed(host, [host.frame(points, points % 3) for points in (1, 1, 200, 2, 1, 30)])
    assert set(np.diff(taken)) == {1}
    assert set(latencies) == {host.bounds.latency}
    assert host.bounds.latency <= 16


@pytest.mark.parametrize(("count", "turns"), [(1, 1), (3, 1), (4, 2), (8, 3)])
def test_the_clocks_of_a_point_follow_from_the_count_of_prototypes_alone(count, turns):
    host = host_of("prototypes")
    for centres in (np.zeros((count, 5), int), host.rng.integers(4096, size=(count, 5))):
        host.load(replace(host.live[0], table=Prototypes(centres, np.arange(count) % 6)))
        host.check([host.frame(100)])
        assert set(np.diff(host.given.clocks)) == {turns * ODD_PROTOTYPES.rows}


def test_a_channel_with_no_table_gives_minus_one_and_says_so():
    host = host_of("map")
    host.check([host.frame(3, channel) for channel in (1, 0, 3)])
    assert host.driver.read("events") == Event.LABELLED | Event.FAILED
    host.driver.write("channel", 1)
    assert (host.driver.status, host.driver.read("swaps")) == (Status.NOT_FITTED, 0)
    host.driver.write("clear_events", 7)
    host.load(random_fit(ODD_MAP, host.rng), 1)
    assert (host.driver.status, host.driver.read("swaps"), host.driver.read("events")) == (Status.OK, 1, Event.FITTED)


@every_core
def test_a_torn_point_gets_minus_one_and_the_next_frame_is_whole(core):
    host = host_of(core)
    torn, whole = host.frame(3), host.frame(3)
    labels = np.frombuffer(b"".join(b.data.to_bytes(b.size, "little") for b in reply_by(host.live[0], torn)), "<i2")
    last = torn.beats[-1]
    torn.beats[-1] = last._replace(size=last.size - 1 if core == "bundles" else 1)
    host.post(torn.beats)
    assert host.collect() == torn.reply(np.array([*labels[:-1], -1]))
    assert host.driver.status == Status.FRAME_TORN
    host.check([whole])
    assert host.driver.status == Status.OK


@pytest.mark.parametrize("core", ["map", "prototypes"])
@pytest.mark.parametrize("flaw", ["kind", "features", "size", "cut short", "damaged"])
def test_an_image_that_is_flawed_or_for_another_core_is_refused_and_the_old_table_stays(core, flaw):
    host = host_of(core)
    words = fit_image(random_fit(host.capacity, host.rng), host.capacity)
    if flaw == "cut short":
        words.pop()
    elif flaw == "damaged":
        words[-2] ^= 1
    else:
        words[scaling_words(host.capacity) + ["kind", "features", "size"].index(flaw)] += 8
        words[-1] = check_word(words[:-1])
    with pytest.raises(CoreError, match="table"):
        host.fill(words)
    host.driver.write("swap", 1)
    assert host.driver.read("table_state") == TableState.REFUSED
    host.check([host.frame(50)])


def test_words_are_refused_out_of_order_beyond_the_length_and_outside_a_load():
    host = host_of("map")
    fit = random_fit(ODD_MAP, host.rng)
    words = fit_image(fit, ODD_MAP)

    def refuses(address):
        host.driver.write("table_address", address)
        with pytest.raises(CoreError, match="table"):
            host.driver.write("table_data", words[-1])

    refuses(0)
    host.fill(words)
    refuses(len(words) - 1)
    refuses(len(words))
    host.driver.write("swap", 1)
    host.live[0] = fit
    refuses(len(words))
    host.check([host.frame(50)])


@pytest.mark.soak
@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("bench", ["labeller", "core", "swaps"])
def test_the_benches_pass(core, bench):
    assert bench_for(CORES[core], CORES[core].kind if bench == "labeller" else bench).run().failure is None


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_random_capacities_and_tables_with_stalls_and_swaps(kind, seed):
    rng = np.random.default_rng([KINDS.index(kind), seed])
    capacity = random_capacity(kind, rng)
    print(capacity)
    host = Host(capacity, rng)
    for _ in range(40):
        swap_in_traffic(host)
    for channel in range(capacity.channels):
        host.load(random_fit(capacity, rng), channel)
    hold_to_the_datasheet(host)


SIXTEEN_FEATURES = LabellerCapacity(kind="prototypes", features=16)
EIGHT_MULTIPLIERS = LabellerCapacity(kind="prototypes", features=8, prototype_lanes=2, bus_words=1)
PUBLISHED = {  # capacity, the table's shape, clocks per point, latency of a lone point
    "200 by 200": (LabellerCapacity(clusters=4), (200, 200), 1, 13),
    "six axes": (LabellerCapacity(features=6, clusters=4), (5, 5, 5, 5, 8, 8), 1, 14),
    "16 prototypes": (SIXTEEN_FEATURES, (16, 16), 1, 29),
    "32 prototypes": (SIXTEEN_FEATURES, (32, 16), 2, 30),
    "eight multipliers": (EIGHT_MULTIPLIERS, (32, 8), 16, 29),
}


@pytest.mark.soak
@pytest.mark.parametrize("name", PUBLISHED)
def test_the_manual_s_rates_and_latencies(name):
    capacity, shape, clocks, latency = PUBLISHED[name]
    host = Host(capacity, np.random.default_rng(0))
    if capacity.kind == "cells":
        table = CellMap(host.rng.integers(capacity.clusters, size=shape))
    else:
        table = Prototypes(host.rng.integers(4096, size=shape), np.arange(shape[0]) % capacity.clusters)
    host.load(replace(random_fit(capacity, host.rng), table=table))
    host.check([host.frame(1000), host.frame(1000)])
    assert set(np.diff(host.given.clocks)) == {clocks}
    assert timed(host, [host.frame(1)])[2] == [latency]


# Files of any width share these few cores: their fits are widened with features that count for nothing.
SHARED_WIDTHS = (3, 19, 500)


def widened(fit, X, features):
    """A fit of more features that gives the same labels, and X with zeros for them."""
    table, more = fit.table, features - fit.features
    if table.kind == "cells":
        table = CellMap(table.labels.reshape(table.labels.shape + (1,) * more), table.top_cell)
    else:
        table = Prototypes(np.pad(table.centres, ((0, 0), (0, more))), table.labels)
    padded = {name: np.pad(getattr(fit.quantiser, name), (0, more)) for name in ("low", "high", "periods")}
    quantiser = replace(fit.quantiser, **padded)
    return replace(fit, quantiser=quantiser, table=table), np.pad(X, ((0, 0), (0, more)))


def data_of(name):
    if name == "field/kitti":
        return np.load(datasets.ROOT / f"{name}.npy").astype(float), 8
    X, _, clusters = datasets.load(name)
    return X, clusters


def run_on_shared_core(fit, X, capacity):
    wanted = fit.predict(X)
    if capacity.features > fit.features:
        fit, X = widened(fit, X, capacity.features)
    host = Host(capacity, np.random.default_rng(0))
    host.load(fit)
    frame = Frame(fit.input_words(X), capacity, host.rng)
    host.post(frame.beats, pauses=(0.1, 0.3))
    assert host.collect() == frame.reply(wanted)


EVERY_FILE = datasets.names() + ["field/kitti"] * bool(datasets.ROOT and (datasets.ROOT / "field/kitti.npy").exists())


@pytest.mark.soak
@datasets.needs_datasets
@pytest.mark.parametrize("name", EVERY_FILE)
def test_every_file_by_prototypes_and_by_cell_maps(name):
    X, clusters = data_of(name)
    features = X.shape[1]
    width = min(width for width in SHARED_WIDTHS if width >= features)
    capacity = LabellerCapacity(kind="prototypes", features=width, clusters=64, prototypes=64, prototype_lanes=2)
    run_on_shared_core(HiDUALM(clusters, table="prototypes").fit(X).freeze(), X, capacity)
    mapping = [HiDUALM(clusters, table="cells")] * (features <= 2) + [SCA(clusters)] * (features <= 6)
    for model in mapping:
        run_on_shared_core(model.fit(X).freeze(), X, LabellerCapacity(features=6, clusters=64, cells=2**17, banks=1))


@cache
def rules_of(name):
    X, clusters = data_of(name)
    return HiDUALM(clusters, table="rules", threshold=0.05).fit(X).freeze()


@pytest.mark.soak
@datasets.needs_datasets
@pytest.mark.parametrize("name", EVERY_FILE)
def test_every_file_by_rules(name):
    """Rules cannot be widened, so a core serves the files of one width."""
    fit = rules_of(name)
    peers = [rules_of(peer).core_capacity() for peer in EVERY_FILE if data_of(peer)[0].shape[1] == fit.features]
    sizes = {size: max(getattr(peer, size) for peer in peers) for size in TABLE_SIZES}
    capacity = fit.with_core(**sizes, banks=1, prototype_lanes=2).core_capacity()
    run_on_shared_core(fit, data_of(name)[0], capacity)
