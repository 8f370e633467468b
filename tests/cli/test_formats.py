"""Recordings in released formats, of one run of tests/guest/test_folding.py by two recorders.

Never make these files anew: they stand for those that users have.
"""

import pytest
from program import TREE, report, rows, text

PLAIN, FOLDED = (TREE / f"tests/unit/format-{version}.trace" for version in ("1.1", "2.0"))
MAJOR_VERSION_AT = 12
DISKS = ["nullb0", "nullb1", "nvme0n1", "sda"]


@pytest.mark.parametrize("trace, slowest_ns", [(PLAIN, 15_067_712), (FOLDED, 15_072_048)])
def test_a_recording_gives_the_answers_that_it_gave_when_it_was_made(trace, slowest_ns):
    whole = report(trace)
    assert (whole["trace"]["events"], whole["trace"]["complete"]) == (2052, True)
    assert [whole["actions"][letter] for letter in "QGMIDC"] == [166, 110, 56, 27, 110, 112]
    reads = {disk["name"]: disk["ops"]["read"]["completed"] for disk in whole["devices"]}
    assert reads == dict.fromkeys(DISKS, 22)
    calls = rows("why", "--top", 1000, trace)
    assert len(calls) == 172
    assert (calls[0]["path"], calls[0]["total_ns"]) == ("/dev/sda", slowest_ns)
    assert (calls[1]["path"], calls[1]["reason"]) == ("/dev/nvme0n1", "queue.scheduler")
    assert [command["status"] for command in rows("commands", trace)] == ["good"] * 56


def untimed(value):
    """Each recorder has its own times, and numbers its tokens as it meets them."""
    if isinstance(value, list):
        return [untimed(item) for item in value]
    if isinstance(value, dict):
        return {key: untimed(value[key]) for key in value if not key.endswith(("_ns", "buffer"))}
    return value


@pytest.mark.parametrize("view", ["ios", "commands", "flushes"])
def test_folding_changes_no_row(view):
    plain = untimed(rows(view, PLAIN))
    assert plain and untimed(rows(view, FOLDED)) == plain


def test_an_export_is_in_the_older_format_and_has_the_same_events(tmp_path):
    copy = tmp_path / "copy.data"
    text("export", "--format", "iotrail", "-o", copy, FOLDED)
    assert [trace.read_bytes()[MAJOR_VERSION_AT] for trace in (FOLDED, copy)] == [2, 1]
    assert rows("events", copy) == rows("events", FOLDED)
