"""A labeller alone on a board: its size, its bitstream, and the host that gives it fits."""

from pathlib import Path

import pytest
from inkcell.fpga import BOARDS, Board, VirtualBoard, build, flow, synthesise
from inkcell.fpga.room import NoRoom
from inkcell.fpga.sizing import labellers_for
from inkcell.reference import SCA, HiDUALM, InputError
from inkcell.rtl import estimate
from inkcell.rtl.driver import LabellerDriver
from inkcell.sim import simulate
from sklearn.datasets import make_blobs

PLANE = make_blobs(3000, 2, centers=4, center_box=(-30, 30), random_state=2)[0]
WIDE = make_blobs(3000, 8, centers=4, cluster_std=4, random_state=0)[0]  # the clusters touch


def large_map():
    return SCA(4, shape=200).fit(PLANE).freeze()


def prototypes():
    return HiDUALM(4).fit(WIDE).freeze()


def small_map(clusters, shape=12):
    return SCA(clusters, shape=shape).fit(PLANE).freeze()


@pytest.fixture
def port():
    with VirtualBoard(small_map(4).with_core(banks=1)) as board:
        yield board.port


def steps_of(board, fit):
    steps = []
    run = board.run(fit, PLANE[:600], predict=[PLANE[:1]], progress=lambda step, done: steps.append(step))
    assert (run.labels == fit.predict(PLANE[:600])).all()
    return set(steps)


def test_a_board_labels_from_power_up_and_loads_a_fit_only_when_it_holds_another(port):
    first, second = small_map(4), small_map(3, shape=9)
    with Board(port) as board:
        assert board.capacity == first.with_core(banks=1).capacity
        assert steps_of(board, first) == {"predict"}
        assert steps_of(board, second) == {"load", "predict"}
        assert steps_of(board, second) == {"predict"}
    with Board(port) as board:
        assert not board.holds(first)
        assert steps_of(board, first) == {"load", "predict"}


def test_a_load_that_a_host_left_unfinished_is_made_good(port):
    with Board(port) as board:
        driver = LabellerDriver(board.link, board.capacity)
        driver.write("load", 20)
        driver.write("table_address", 0)
        driver.write("table_data", 1)
    with Board(port) as board:
        assert steps_of(board, small_map(4)) == {"load", "predict"}


def test_what_a_labeller_cannot_do_is_refused_and_leaves_its_fit(port):
    with Board(port) as board:
        with pytest.raises(InputError, match=r"cannot hold this fit: .* cells"):
            board.run(small_map(4, shape=13), PLANE)
        with pytest.raises(InputError, match="labeller alone"):
            board.run(SCA(4), PLANE)
        assert board.holds(small_map(4))


@pytest.mark.parametrize(
    ("board", "lanes", "bus_words"), [("ulx3s-85f", (8, 16), 4), ("icebreaker", (8, 2), 1), ("tangnano9k", (8, 1), 1)]
)
def test_the_first_choice_has_as_many_lanes_as_the_board_has_room_for(board, lanes, bus_words):
    core = next(labellers_for(prototypes(), BOARDS[board].limits)).capacity
    assert ((core.feature_lanes, core.prototype_lanes), core.bus_words, core.banks) == (lanes, bus_words, 2)


def test_a_second_bank_is_given_up_before_the_build_is_but_not_if_the_user_chose_it(tmp_path, monkeypatch):
    def stop_at_the_first_that_may_fit(design):
        raise LookupError(design.capacity.banks)

    monkeypatch.setattr(flow._Flow, "_prepare", lambda self: None)
    monkeypatch.setattr(flow, "core_of", stop_at_the_first_that_may_fit)
    with pytest.raises(LookupError, match="1"):
        build(large_map(), tmp_path, "icebreaker")
    with pytest.raises(NoRoom, match="lower banks"):
        build(large_map().with_core(banks=2), tmp_path, "icebreaker")


@pytest.mark.route
@pytest.mark.parametrize(("make_fit", "X", "most_clocks"), [(prototypes, WIDE, 24), (large_map, PLANE, 1)])
def test_the_icebreaker_labels_a_million_wide_points_a_second_and_a_map_at_a_point_a_clock(make_fit, X, most_clocks):
    fit = make_fit()
    assert fit.n_clusters == 4
    assert len(fit.table.labels) == (32 if X is WIDE else 200)
    built = build(fit, Path("build", f"{fit.table.kind}-icebreaker"), "icebreaker")
    assert built.fmax_mhz >= built.clock_mhz == 24

    on_that_core = fit.with_core(built.core)
    clocks = simulate(on_that_core, X).cycles - simulate(on_that_core, X[:1000]).cycles
    print(f"{built.core}: {clocks / 2000} clocks a point, {built.fmax_mhz} MHz, {built.luts} LUTs")
    assert clocks <= most_clocks * 2000
    with VirtualBoard(on_that_core) as virtual, Board(virtual.port) as board:
        assert board.holds(fit)
        assert (board.run(fit, X).labels == fit.predict(X)).all()


@pytest.mark.route
@pytest.mark.parametrize("board", ["tangnano9k", "ulx3s-85f", "arty-a7"])
def test_a_map_builds_for_the_other_boards(tmp_path, board):
    built = build(large_map(), tmp_path, board)
    assert built.core.banks == 2
    assert built.brams >= 2 * 80_000 / 18_432
    assert board == "arty-a7" or built.fmax_mhz >= built.clock_mhz


@pytest.mark.route
def test_a_fit_can_be_synthesised_alone():
    fit = prototypes().with_core(prototype_lanes=2)
    assert synthesise(fit).dsps == estimate(fit.capacity).dsps == 8
