import numpy as np
import pytest
from inkcell.reference import InputError
from inkcell.reference.frame_records import FrameRecords, Header, Record, frame_records, parse_set
from inkcell.reference.quantiser import Quantiser

WORDS = Quantiser(np.zeros(2), np.full(2, 65535.0), 16)  # each reading is its word
HEADER = Header(frame=0x10002, fit=7, fit_frame=0x10001, learnt=True, unlearnt_frames=3, skipped_sets=4)


def records(first_user=2**40 + 5):
    """Track 9 lies across the wrap, one of its words being the period itself, and track 260 is gone."""
    identities = np.array([9, -1, 1, 9, 9])
    words = np.array([[10, 350], [77, 77], [5, 100], [20, 360], [33, 16]])
    users = np.array([first_user, 6, 7, 8, 2], np.uint64)
    return frame_records(identities, words, users, [1, 260, 9], {9}, {260}, WORDS, [0, 360])


def test_each_track_has_its_record():
    alone, gone, wrapped = records()
    assert gone == Record(260, 0, None, None, None, None, new=False, gone=True)
    assert alone._replace(bounds=None) == Record(1, 1, (5, 100), None, 7, 7, new=False, gone=False)
    assert wrapped._replace(bounds=None) == Record(9, 3, (21, 2), None, 2**40 + 5, 2, new=True, gone=False)
    assert np.allclose(wrapped.bounds, [[9.5, 349.5], [33.5, 16.5]])


def test_a_packet_has_the_documented_words():
    words = np.frombuffer(records(0x30005).packet(HEADER, 2, user_bits=18), "<u2").tolist()
    assert words[:13] == [2, 1, 1, 1, 3, 0, 4, 0, 7, 3, 2, 2, 3]
    assert words[27:41] == [260, 2, *[0] * 12]
    assert words[41:] == [9, 1, 3, 0, 5, 3, 2, 0, 21, 10, 33, 2, 350, 16]


@pytest.mark.parametrize(
    ("header", "sent"), [(HEADER, records()), (Header(0, 0, None, False, 1, 0), FrameRecords.none())], ids=["3", "0"]
)
def test_a_packet_gives_back_what_went_into_it(header, sent):
    parsed_header, parsed = parse_set(sent.packet(header, 2, user_bits=64), WORDS)
    assert (parsed_header, parsed, list(parsed)) == (header, sent, list(sent))


def test_sets_differ_in_any_bit():
    assert records() != records(first_user=5) != FrameRecords.none()


@pytest.mark.parametrize(
    ("cut", "message"), [(slice(9), "header of 26"), (slice(-2), "3 records"), (slice(4, None), "no set")]
)
def test_a_damaged_packet_is_refused(cut, message):
    with pytest.raises(InputError, match=message):
        parse_set(records().packet(HEADER, 2, user_bits=48)[cut], WORDS)
