"""The model of records, against plain arithmetic."""

from fractions import Fraction
from math import floor

import numpy as np
import pytest
from inkcell.reference import InputError, Status
from inkcell.reference.front_end import FrontEnd
from inkcell.reference.quantiser import Quantiser
from inkcell.reference.records import Records, packet_bytes, parse_packet, records_of

SOME = Records(np.array([70_000, 1]), np.array([[5], [9]]), np.array([[65_000], [8]]), np.array([[7], [10]]))


def plain_record(cells, period):
    """(centre, low, high) of cells (weight, low, high): turn the axis by half a period, and keep the narrower view."""
    turned = [(weight, *(end + period * (2 * ends[0] < period) for end in ends)) for weight, *ends in cells]
    view = min(cells, turned, key=lambda view: max(cell[2] for cell in view) - min(cell[1] for cell in view))
    mean = sum(Fraction(weight * (low + high), 2) for weight, low, high in view) / sum(cell[0] for cell in view)
    found = floor(mean + Fraction(1, 2)), min(cell[1] for cell in view), max(cell[2] for cell in view)
    return [word % period if period else word for word in found]


@pytest.mark.parametrize("period", [0, 15, 16])
def test_records_are_exact_means_and_extremes(period):
    random = np.random.default_rng(period)
    labels, weights = random.integers(-1, 60, 200), random.integers(0, 2**24, 200) * random.integers(0, 5, 200)
    lows = random.integers(0, 15, 200)
    highs = np.minimum(lows + random.integers(0, 3, 200), 14)
    records = records_of(labels, lows[:, None], 61, highs=highs[:, None], weights=weights, periods=period)
    for label in range(61):
        cells = np.column_stack([weights, lows, highs])[(labels == label) & (weights > 0)].tolist()
        assert records.counts[label] == sum(cell[0] for cell in cells)
        got = [words[label, 0] for words in (records.centres, records.lows, records.highs)]
        assert got == (plain_record(cells, period) if cells else [0, 0, 0])
    assert (records.lows > records.highs).any() == bool(period)


def test_a_packet_has_the_documented_words_and_parses_back():
    packet = SOME.packet(Status.STALLED)
    assert np.frombuffer(packet, "<u2").tolist() == [8, 1, 2, 0, 4464, 1, 5, 65_000, 7, 1, 1, 0, 9, 8, 10]
    assert len(packet) == packet_bytes(2, 1)
    assert parse_packet(packet) == (Status.STALLED, SOME)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packet: packet[:5], "header of 6 bytes"),
        (lambda packet: packet[:-1], "take 30 bytes, but the packet has 29"),
        (lambda packet: packet * 2, "the packet has 60"),
        (lambda packet: b"\xff" + packet[1:], "status is unknown"),
        (lambda packet: packet[:6] + b"\x01" + packet[7:], "do not count up"),
    ],
)
def test_a_damaged_packet_is_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        parse_packet(spoil(SOME.packet(Status.OK)))


@pytest.mark.parametrize("truncates", [False, True])
@pytest.mark.parametrize("raw", [False, True])
def test_bounds_in_units_enclose_the_readings_and_are_at_most_a_word_wider(truncates, raw):
    quantiser = Quantiser(np.array([-900.0, 0]), np.array([700.0, 5000]), 6, truncates, gaps=np.array([[1, 900, 3000]]))
    quantiser = FrontEnd.covering(quantiser, "signed") if raw else quantiser
    random = np.random.default_rng(0)
    labels = random.integers(0, 20, 200)
    X = np.column_stack([random.integers(-900, 701, 200), random.integers(0, 800, 200) + 4200 * (labels % 2)])
    centres, bounds = records_of(labels, quantiser.words(X), 21).in_units(quantiser)
    word = quantiser.widths / 63 + raw
    for label in range(20):
        rows = X[labels == label]
        spare = np.array([rows.min(axis=0) - bounds[label, 0], bounds[label, 1] - rows.max(axis=0)])
        assert ((spare >= 0) & (spare <= word)).all()
        assert (abs(centres[label] - rows.mean(axis=0)) <= word).all()
    assert np.isnan(centres[20]).all() and np.isnan(bounds[20]).all()


def test_bounds_reach_the_ends_of_a_range_whose_last_words_mark_saturation():
    quantiser = Quantiser(np.array([2.0]), np.array([17.0]), 4, marks_saturation=True)
    records = records_of([0, 0], quantiser.words(np.array([[2.0], [17.0]])), 1)
    assert (records.lows.item(), records.highs.item()) == (1, 14)
    assert records.in_units(quantiser).bounds.ravel().tolist() == [2, 17]
