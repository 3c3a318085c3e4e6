"""The rules labeller alone, on points that match rules, miss them and are outliers; and the image of rules."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from inkcell.reference import Fit, HiDUALM, InputError
from inkcell.reference.labeller_capacity import LabellerCapacity
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.tables import UNLABELLED
from inkcell.reference.tables.grid import grid
from inkcell.reference.tables.rules import UNMATCHED
from inkcell.rtl.labellers.images import image, most_words, table_of
from inkcell.rtl.labellers.rules.cost import rules_clocks
from inkcell.rtl.labellers.rules.keys import KeyFinder
from inkcell.rtl.labellers.rules.layout import KeyLayout, RulesLayout
from inkcell.rtl.labellers.rules.loader import RulesMemory
from inkcell.rtl.labellers.rules.records import RECORD_WORDS, TAG_ADDRESS_BITS, Section
from inkcell.sim.benches.labeller_frames import Frame
from inkcell.sim.benches.labellers import benches_for
from jobs import pick, random_points
from labelling import Host, interleave, reply_by

# Points span two rows and two groups, and few sizes are powers of two.
ODD_RULES = LabellerCapacity(
    kind="rules",
    features=6,
    input_bits=7,
    clusters=5,
    prototypes=5,
    prototype_lanes=2,
    feature_lanes=4,
    resolution=27,
    nodes=40,
    keys=240,
    rule_rows=200,
    channels=2,
)
TOP = 2**ODD_RULES.input_bits - 1
PREAMBLE_WORDS = 4


def fit_and_points(seed, **chosen):
    """A random fit, with the points that it was fitted to and as many near them."""
    random, features = np.random.default_rng(seed), ODD_RULES.features
    X = np.rint(np.clip(random_points(random, ODD_RULES.nodes, features), 0, 1) * TOP)
    parameters = {
        "resolution": pick(random, 27, int(random.integers(2, 28))),
        "ink_radius": pick(random, 0, 0.05, 0.1),
        "divisive_levels": pick(random, 1, 2, 3),
        "threshold": pick(random, 0, 1e-9, 0.1, 0.4, 1),
        "outlier_rule": pick(random, "any", "every"),
    }
    model = HiDUALM(3, table="rules", n_prototypes=5, input_bits=7, input_range=(0, TOP), **parameters | chosen)
    table = model.fit_quietly(X).table_
    if table.faint_limit and not chosen and random.integers(2):
        table = replace(table, faint_limit=int(random.integers(features + 1)))  # no learner makes those in between
    fit = Fit(Quantiser(np.zeros(features), np.full(features, float(TOP)), 7), None, table).with_core(ODD_RULES)
    nudges = random.integers(-12, 13, X.shape) * (random.random(X.shape) < 0.3)
    return fit, np.vstack([X, np.clip(X + nudges, 0, TOP)])


def deep_fit():
    """Its points end in every way, some by a rule whose label is not their nearest prototype's."""
    chosen = {"resolution": 27, "ink_radius": 0.05, "divisive_levels": 3, "threshold": 1e-9, "outlier_rule": "any"}
    fit, X = fit_and_points(21, **chosen)
    labels, by_prototypes = fit.predict(X), replace(fit, table=fit.table.prototypes, capacity=None).predict(X)
    bins, nodes = grid(X, fit.table.resolution, TOP), np.zeros(len(X), np.int64)
    for level in fit.table.levels:
        level.descend(bins, nodes, fit.table.faint_limit)
    assert len(fit.table.levels) == 3
    assert UNMATCHED in nodes
    assert ((labels != by_prototypes) & (labels != UNLABELLED)).any()
    assert UNLABELLED in labels
    return fit, X


def test_an_image_gives_its_rules_back():
    tables = [fit_and_points(seed)[0].table for seed in range(25)]
    assert {len(table.levels) for table in tables} == {1, 2, 3}
    assert any(table.n_clusters == 0 for table in tables)
    for table in tables:
        words = image(table, ODD_RULES)
        assert len(words) <= most_words(ODD_RULES)
        assert table_of(words) == table


def records_of(words):
    """The place of each record's tag, by section."""
    places, place = {section: [] for section in Section}, PREAMBLE_WORDS
    while not places[Section.END]:
        section = Section(words[place] >> TAG_ADDRESS_BITS)
        places[section].append(place)
        place += 1 + RECORD_WORDS.get(section, 0)
    return places


def test_a_damaged_image_is_refused_in_one_line():
    words = image(deep_fit()[0].table, ODD_RULES)
    places = records_of(words)
    row, end = places[Section.ROWS][0], places[Section.END][0]
    for damaged, message in [
        (words[:end], "ends too soon"),
        (words[:row] + words[row + 1 + RECORD_WORDS[Section.ROWS] :], "lacks an entry"),
        ([*words[:row], 9 << TAG_ADDRESS_BITS], "no section 9"),
        ([*words[: end + 1], 1, *words[end + 2 :]], "must end with"),
    ]:
        with pytest.raises(InputError, match=message):
            table_of(damaged)


def test_the_loader_refuses_each_word_that_does_not_fit_and_goes_on_with_the_right_one():
    chosen = {"resolution": 4, "ink_radius": 0, "divisive_levels": 1, "threshold": 0}
    capacity = replace(ODD_RULES, keys=64)
    words, layout = image(fit_and_points(1, **chosen)[0].table, capacity), RulesLayout.of(capacity)
    places = records_of(words)
    keys, end = places[Section.KEYS], places[Section.END][0]
    wrong = {
        1: capacity.features - 1,
        3: 2 * layout.slots,
        places[Section.HEADER][0] + 1: 32,  # a last bin of six bits
        places[Section.RULES][0]: Section.RULES << TAG_ADDRESS_BITS | layout.rules,
        places[Section.ROWS][0]: 6 << TAG_ADDRESS_BITS,
        keys[1]: words[keys[0]],  # a slot that has been passed
        keys[-1]: words[end],  # the end, before the last slot
        end + 3: capacity.prototypes + 1,
    }
    memory = RulesMemory(capacity)

    async def bench(ctx):
        async def refuses(address, value, writing=1):
            for name, given in {"go": 1, "writing": writing, "address": address, "value": value}.items():
                ctx.set(getattr(memory.port, name), given)
            (refused,) = await ctx.tick().sample(memory.port.refused).until(memory.port.done)
            return refused

        for address, word in enumerate(words):
            if address in wrong:
                assert await refuses(address, wrong[address]), address
                assert await refuses(address + 1, words[address + 1])
                assert await refuses(address, word, writing=0)
            assert not await refuses(address, word), address

    simulator = Simulator(memory)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


def test_a_probe_ends_in_a_table_with_no_empty_slot():
    layout = KeyLayout(lanes=1, partitions=2, steps=1, labels=2, slots=4)
    finder = KeyFinder(layout, tag=1, read_latency=1, learns=False)

    async def bench(ctx):
        ctx.set(finder.read.data, {"key": {"product": 3}})
        ctx.set(finder.o.ready, 1)
        ctx.set(finder.i.valid, 1)
        found = []
        for _ in range(100):
            *_, valid, answer = await ctx.tick().sample(finder.o.valid, finder.o.payload)
            found += [answer.found] * valid
        assert len(found) > 1
        assert not any(found)

    simulator = Simulator(finder)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("name", ["rules", *(pytest.param(name, marks=pytest.mark.soak) for name in ("core", "swaps"))])
def test_the_benches_pass(name):
    fit, X = deep_fit()
    assert benches_for(fit)[name](fit, X).run().failure is None


def frame_of(host, channel, X, points):
    chosen = X[host.rng.integers(len(X), size=points)]
    return Frame(host.live[channel].input_words(chosen), ODD_RULES, host.rng, channel)


@pytest.mark.soak
def test_random_rules_on_two_channels_with_stalls():
    host, points = Host(ODD_RULES, np.random.default_rng(0)), {}
    for seed in range(60):
        fit, points[seed % 2] = fit_and_points(seed)
        host.load(fit, seed % 2)
        pauses = tuple(host.rng.choice([0, 0, 0.3, 0.9], 2))
        host.check([frame_of(host, seed % 2, points[seed % 2], size) for size in (1, 1200, 2, 80)], pauses)
        frames = [frame_of(host, channel, X, 20) for channel, X in points.items()]
        host.post([frame.beats[place] for frame, place in interleave(frames, host.rng)], pauses)
        reply = host.collect()
        for frame in frames:
            own = [beat for beat in reply if beat.channel == frame.channel]
            assert own == reply_by(host.live[frame.channel], frame)


@pytest.mark.soak
def test_a_lone_point_is_walked_at_once_and_a_stream_hides_the_overhead():
    host, (fit, X) = Host(ODD_RULES, np.random.default_rng(0)), deep_fit()
    host.load(fit)
    host.check([frame_of(host, 0, X, 1)])
    overhead = rules_clocks(RulesLayout.of(ODD_RULES), ODD_RULES.tables)[1]
    assert host.given.clocks[0] - host.sent.clocks[-1] <= overhead
    host.check([frame_of(host, 0, X, 5000)])
    steps = 2 * len(fit.table.levels)
    assert (host.given.clocks[-1] - host.sent.clocks[0]) / 5000 < 4 * steps
