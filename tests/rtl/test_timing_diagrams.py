"""Each timing diagram shows what the Verilog does: the same values on each lane, and its edges in the same order."""

from collections import defaultdict
from itertools import groupby, pairwise

import numpy as np
import pytest
from inkcell.reference import SCA, HiDUALM, SCACapacity
from inkcell.rtl.cores import fit_writes
from inkcell.rtl.ip import timing
from inkcell.rtl.labellers.banks import TableState
from inkcell.rtl.labellers.registers import fit_image
from stream_jobs import tracker_of
from traces import Trace, frame, pause, together, until

IDLE = "z"
LOAD = 1  # the state in which a learner waits for a frame, and takes it
PINS = ("valid", "ready", "data", "last")
X = np.resize([[1, 1], [9, 9]], (40, 2))


def drawn(lane):
    """Its value in each column."""
    data, values = iter(lane["data"]), []
    for sign in lane["wave"]:
        values.append(values[-1] if sign in ".|" else sign if sign in "01xz" else next(data))
    return values


def edges(values):
    return [(next(run)[0], str(value)) for value, run in groupby(enumerate(values), lambda pair: pair[1])]


def check(lanes, **simulated):
    """Returns the clocks of the edges in each column that has any."""
    clocks = defaultdict(list)
    for lane, values in zip([lane for lane in lanes if lane["name"] != "aclk"], simulated.values(), strict=True):
        shown, seen = edges(drawn(lane)), edges(values)
        assert [value for _, value in shown] == [value for _, value in seen], lane["name"]
        for (column, _), (clock, _) in zip(shown[1:], seen[1:], strict=True):
            clocks[column].append(clock)
    for earlier, later in pairwise(sorted(clocks)):
        assert max(clocks[earlier]) < min(clocks[later]), f"columns {earlier} and {later}"
    return clocks


def packets(trace, port, name):
    """From each packet's first beat to its last, `name(number, beats)`."""
    values, beats, first, number = [IDLE] * len(trace), [], 0, 0
    for clock, now in enumerate(trace):
        if getattr(now, f"{port}_tvalid") and getattr(now, f"{port}_tready"):
            first = first if beats else clock
            beats.append(now)
            if getattr(now, f"{port}_tlast"):
                values[first : clock + 1] = [name(number, beats)] * (clock + 1 - first)
                beats, number = [], number + 1
    return values


def in_turn(*names):
    return lambda number, beats: names[number]


def bus(trace):
    return [IDLE if now.doing == "-" else now.doing for now in trace]


SMALL = {"input_bits": 6, "temperature_bits": 6}
LEARNERS = {
    "records": SCA(
        2,
        shape=4,
        max_steps=2,
        **SMALL,
        capacity=SCACapacity(cells=16, basins=8, clusters=64, lanes=1, records=True, **SMALL),
    ),
    "no records": HiDUALM(2, resolution=8, max_points=8),
}


@pytest.mark.tools
@pytest.mark.parametrize("name", LEARNERS)
def test_a_job(tmp_path, name):
    model = LEARNERS[name].fit_quietly(X)
    records, core, words = name == "records", Trace(model), model.quantiser_.words(X)
    settings = [("interrupt_enable", 1), *fit_writes(model, len(X), aligned=True, records=records)]
    host = pause(4) + core.writes("settings, start", *settings) + pause(400) + frame(words) + until("irq") + pause(60)
    host += core.writes("clear_events", ("clear_events", 1)) + pause(9) + frame(words) + pause(200)
    trace = core.run(tmp_path, host, phase="registers.readings_phase")
    predict = next(now.phase for now in trace if now.m_axis_tvalid)
    lanes = {
        "s_axi": bus(trace),
        "s_axis": packets(trace, "s_axis", in_turn("fit frame", "any frame")),
        "phase": [{0: "idle", 1: "load", predict: "predict"}.get(now.phase, "learning") for now in trace],
        "irq": [now.irq for now in trace],
        "m_axis": packets(trace, "m_axis", in_turn("its labels")),
    }
    lanes |= {"records": packets(trace, "m_axis_records", in_turn("records"))} if records else {}
    check(timing.job(records), **lanes)


@pytest.mark.tools
def test_a_stream(tmp_path):
    """Frame 2 is long enough for the first fit to end in it."""
    frames = [frame(np.resize([[100] * 3, [800] * 3], (points, 3))) for points in (200, 200, 1500, 200, 200)]
    host = pause(1000) + "".join(frames) + pause(200)
    trace = Trace(tracker_of("sparse").pinned()).run(tmp_path, host, learner="job_core.fsm_state")[500:]
    fits = iter(["makes fit 1 from frame 0", "makes fit 2 from frame 3"])
    runs = groupby(trace, lambda now: now.learner != LOAD)

    def labels(number, beats):
        fit, are_void = beats[0].m_axis_tid >> 1, {beat.m_axis_tdata for beat in beats} == {0xFFFF}
        return f"{number}: {'all −1' if are_void else f'by fit {fit}'}"

    check(
        timing.stream(),
        s_axis=packets(trace, "s_axis", lambda number, beats: f"frame {number}"),
        learner=[name for busy, run in runs for name in [next(fits) if busy else IDLE] * len(list(run))],
        m_axis=packets(trace, "m_axis", labels),
        learnt=packets(trace, "m_axis", lambda number, beats: beats[0].m_axis_tid & 1),
        records=packets(trace, "m_axis_records", lambda number, beats: f"set {number}"),
    )


CORNERS = np.array([[1, 1], [1, 9], [9, 1], [9, 9]])
OLD, NEW = (
    SCA(clusters, shape=8, input_range=(0, 10)).fit_quietly(np.resize(CORNERS[:clusters], (40, 2))).freeze()
    for clusters in (4, 2)
)


def test_a_labeller_s_beats(tmp_path):
    words = OLD.quantiser.words(CORNERS)
    source = frame(words[:2], last=False) + pause(1) + frame(words[2:])
    sink = until("m_axis_tvalid") + "m_axis_tready <= 0;" + pause(1) + "m_axis_tready <= 1;"
    trace = Trace(OLD).run(tmp_path, pause(30) + together(source, sink) + pause(9))[20:]
    names = {
        "s_axis": dict(zip(words @ [1, 2**16], "ABCD", strict=True)),
        "m_axis": dict(zip(OLD.predict(CORNERS), "abcd", strict=True)),
    }
    lanes = {}
    for port, name_of in names.items():
        valid, ready, data, last = ([vars(now)[f"{port}_t{pin}"] for now in trace] for pin in PINS)
        data = [name_of[word] if offered else "x" for offered, word in zip(valid, data, strict=True)]
        last = [offered and bit for offered, bit in zip(valid, last, strict=True)]
        lanes |= {f"{port}_t{pin}": values for pin, values in zip(PINS, (valid, ready, data, last), strict=True)}
    clocks, gap = check(timing.beats(), **lanes), timing.beats()[0]["wave"].index("|")
    for _, columns in groupby(sorted(clocks), lambda column: column < gap):
        assert len({clock - column for column in columns for clock in clocks[column]}) == 1


@pytest.mark.parametrize("banks", [1, 2])
def test_a_swap(tmp_path, banks):
    fit = OLD.with_core(banks=banks)
    core, image, words = Trace(fit), fit_image(NEW, fit.core_capacity()), fit.quantiser.words(CORNERS)
    loader = pause(50) + core.writes("load", ("load", len(image))) + pause(120)
    loader += core.writes("the image", ("table_address", 0), *(("table_data", word) for word in image)) + pause(20)
    loader += core.writes("swap", ("swap", 1))
    frames = pause(30).join(frame(np.resize(words, (points, 2))) for points in (100, 1000, 40))
    trace = core.run(tmp_path, pause(9) + together(loader, frames) + pause(50), state="registers.readings_table_state")
    answers = {"by the old fit": OLD.predict(CORNERS), "by the new fit": NEW.predict(CORNERS), "all −1": [-1] * 4}
    name_of = {tuple(np.array(labels) % 2**16): name for name, labels in answers.items()}
    check(
        timing.swap(banks),
        s_axi=bus(trace),
        s_axis=packets(trace, "s_axis", lambda number, beats: f"frame {number}"),
        state=[f"{now.state} {TableState(now.state).name.lower()}" for now in trace],
        m_axis=packets(trace, "m_axis", lambda number, beats: name_of[tuple(now.m_axis_tdata for now in beats[:4])]),
    )
