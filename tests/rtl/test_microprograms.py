"""The learners' microprograms: as plain Python against the oracles, and compiled against plain Python."""

from collections import deque
from dataclasses import replace

import hidualm_oracle
import numpy as np
import pytest
import sca_oracle
from dither_oracle import learner_words
from inkcell.reference import SCA, HiDUALM, SCACapacity
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.reference.status import Status
from inkcell.rtl.cores import kind_of
from inkcell.rtl.hidualm.program import HiDUALMProgram
from inkcell.rtl.hidualm.registers import AUTOMATIC_KIND
from inkcell.rtl.labellers.images import KIND_CODES, image
from inkcell.rtl.sca.program import SCAProgram
from inkcell.rtl.serial.program import Task
from inkcell.rtl.serial.timing import most_clocks
from jobs import SERIAL_CORE, SERIAL_LATTICE, any_job, blobs_in_noise, pick
from microcode import Finished, interpret, run_plainly

LATTICE = replace(SERIAL_LATTICE, front_end=False)
SEEDS = [*range(12), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(12, 300))]


class Shell:
    """A core's shell, which asks for a fit of `words`, labels for `unseen`, and `image_words` of the table."""

    def __init__(self, program, values, words, unseen, image_words):
        self.registers, self.clock = {"usable": 1, "torn": 0, **values}, 0
        self.labels, self.sizes, self.image, self.clocks = [], {}, [], []
        self._tasks = self._course(len(program.phases), words, unseen, image_words)

    def _course(self, phases, words, unseen, image_words):
        for task in (Task.LOAD, *range(Task.LEARN, Task.LEARN + phases), Task.PREDICT):
            self._frame, begun = deque((unseen if task == Task.PREDICT else words).ravel().tolist()), self.clock
            yield task
            self.clocks.append(self.clock - begun)
            if self.registers["failure"]:
                return
        for self.registers["table_address"] in range(image_words):
            yield Task.READ_TABLE

    def read(self, port, element):
        if port == "task":
            if (task := next(self._tasks, None)) is None:
                raise Finished
            return task
        if port == "word":
            self.registers["last"] = len(self._frame) == 1
            return self._frame.popleft()
        value = self.registers[port]
        return value[element] if isinstance(value, list) else value

    def write(self, port, element, value):
        if port == "sizes":
            self.sizes[element] = value
        elif port in ("label", "table_word"):
            (self.labels if port == "label" else self.image).append(value)
        else:
            self.registers[port] = value

    @property
    def status(self):
        return Status(self.registers["failure"] or self.registers["outcome"])

    @property
    def results(self):
        return self.registers, self.labels, self.sizes, self.image


def run_both_ways(program_type, model, X, unseen):
    """The plain run's shell. The model gives the status and the image, and the compiled code must do the same."""
    capacity, words = model.capacity, learner_words(model.fit_quietly(X), X)
    program, values = program_type(capacity), kind_of(capacity).plan_job(model, capacity).values
    wanted = []
    if model.status_.fitted:
        sizes = LabellerCapacity(clusters=capacity.clusters)  # all that an image depends on
        wanted = [*image(model.table_, sizes), 0]
    plain, compiled = (Shell(program, values, words, unseen, len(wanted)) for _ in range(2))
    interpret(program.code, compiled)
    run_plainly(program, plain)
    assert compiled.results == plain.results
    assert (plain.status, plain.image) == (model.status_, wanted)

    bounds, trips = kind_of(capacity).cost.bounds(model.settings_, capacity), program.trips(model.settings_)
    loading, *learning = compiled.clocks
    assert loading <= bounds.setup + len(words) * bounds.load
    for phase, clocks in zip(program.phases, learning, strict=False):
        assert clocks <= most_clocks(program.code, phase, trips) + 100  # and the choice of the task
    if model.status_.fitted:
        assert learning[-1] <= bounds.label_wait + len(unseen) * bounds.label
        assert [*plain.sizes.values()] == model.cluster_sizes_.tolist()
    return plain


def unseen_words(random, model, X):
    top = 2**model.input_bits - 1
    return np.vstack([random.integers(top + 1, size=(20, X.shape[1])), np.full((2, X.shape[1]), [[0], [top]])])


@pytest.mark.parametrize("seed", SEEDS)
def test_hidualm_equals_the_literal_reading(seed):
    random = np.random.default_rng(seed)
    sizes = {"input_bits": pick(random, 4, 16), "clusters": pick(random, 2, 16, 45), "features": pick(random, 2, 3)}
    capacity = replace(SERIAL_CORE, feature_lanes=0, **sizes, resolution=16, cell_map=pick(random, True, True, False))
    model, X = any_job(random, capacity, most_points=16)
    unseen = unseen_words(random, model, X)
    shell = run_both_ways(HiDUALMProgram, model, X, unseen)
    if shell.status.fitted:
        literal = hidualm_oracle.Oracle(model.settings_, learner_words(model, X)[model.stored_indices_])
        assert shell.labels == [literal.predict(point) for point in unseen.tolist()]
        assert [*shell.sizes.values()] == [len(cluster) for cluster in literal.clusters]
        assert shell.registers["leaves"] == len(literal.leaves)


@pytest.mark.parametrize("seed", SEEDS)
def test_sca_equals_the_literal_reading(seed):
    random = np.random.default_rng(seed)
    model, X = any_job(random, replace(LATTICE, count_bits=24), most_cells=30)
    unseen = unseen_words(random, model, X)
    shell = run_both_ways(SCAProgram, model, X, unseen)
    if shell.status.fitted:
        literal = sca_oracle.Oracle(model.settings_, model.counts_.shape, learner_words(model, X))
        assert shell.labels == [literal.labels[literal.cells.index(literal.cell_of(p))] for p in unseen.tolist()]
        assert shell.registers["steps"] == literal.steps


def test_sca_counts_strays_as_the_literal_reading_does():
    X = blobs_in_noise(200, 0.35, seed=39)  # which has more clusters if strays are not counted
    model = SCA(shape=30, max_steps=1, capacity=SCACapacity(cells=900, basins=128, architecture="serial"))
    shell = run_both_ways(SCAProgram, model, X, model.fit_quietly(X).input_words(X))
    literal = sca_oracle.Oracle(model.settings_, model.counts_.shape, learner_words(model, X))
    assert model.cell_labels_.ravel().tolist() == literal.labels
    assert shell.labels == model.labels_.tolist()


def test_more_clusters_than_the_table_holds():
    X = np.arange(5.0)[:, None]
    for clusters, status in ((4, Status.OK), (5, Status.TABLE_FULL)):
        model = HiDUALM(clusters, resolution=40, capacity=replace(SERIAL_CORE, clusters=4))
        assert run_both_ways(HiDUALMProgram, model, X, np.zeros((1, 1), int)).status == status


def test_more_basins_than_the_table_holds():
    X = np.indices((6, 6)).reshape(2, -1).T * 2.0
    model = SCA(2, input_bits=7, temperature_bits=6, shape=11, max_steps=0, capacity=LATTICE)
    assert run_both_ways(SCAProgram, model, X, np.zeros((1, 2), int)).status == Status.BASINS_FULL


@pytest.mark.parametrize(
    ("sizes", "features", "asked", "made"),
    [
        ({}, 2, None, "cells"),
        ({}, 3, None, "prototypes"),
        ({"cell_map": False}, 2, None, "prototypes"),
        ({}, 3, "cells", None),
        ({}, 2, "rules", None),
        ({"cell_map": False}, 2, "cells", None),
        ({"features": 2}, 2, "prototypes", None),
    ],
)
def test_hidualm_chooses_a_kind_of_table_and_refuses_one_that_it_cannot_make(sizes, features, asked, made):
    X, capacity = np.eye(features), replace(SERIAL_CORE, feature_lanes=0, **sizes)
    model = HiDUALM(resolution=4, capacity=SERIAL_CORE).fit_quietly(X)
    values = {**kind_of(capacity).plan_job(model, model.capacity).values}
    values["table_kind"] = KIND_CODES[asked] if asked else AUTOMATIC_KIND
    program, words = HiDUALMProgram(capacity), model.input_words(X)
    run_plainly(program, shell := Shell(program, values, words, words, image_words=1))
    assert (shell.status, shell.image) == ((Status.OK, [KIND_CODES[made]]) if made else (Status.BAD_SETTING, []))
