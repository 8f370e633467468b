"""The report's figures, against traces in which they are known."""

import re

import pytest
from program import TREE, only, report, rows, text
from story import CONTAINER, KIB, MIB, MS, S, US, number


@pytest.fixture
def disk(story):
    return story.device("sda", number(8, 0))


@pytest.fixture
def app(story):
    return story.process(7, "app")


def test_trace_and_actions(shop):
    summary = report(shop)
    trace = summary["trace"]
    assert (summary["schema"], trace["format"], trace["complete"]) == (1, "iotrail", True)
    assert (trace["started"], trace["duration_ns"]) == ("2023-11-14T22:13:20.000000000Z", 5 * S)
    assert (trace["events"], trace["lost"]["total"]) == (len(rows("events", shop)), 0)
    assert summary["actions"] == {
        **dict.fromkeys("QGIDC", 15),
        **dict.fromkeys("MFXAR", 0),
        **dict.fromkeys(["P", "U", "UT"]),
    }


def test_what_was_not_recorded_is_null(shop):
    device = report("--actions", "DC", shop)["devices"][0]
    assert device["ops"]["write"]["queued"] is device["merge_ratio"] is None
    assert device["ops"]["write"]["completed"] == 10
    assert device["latency"]["q2c"] == {"count": 0} | dict.fromkeys(
        ["min_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns"]
    )


def test_bytes_by_process_file_and_cgroup(shop):
    def traffic(entries, key):
        return [(entry[key], entry["read_bytes"], entry["write_bytes"]) for entry in entries]

    summary = report(shop)
    amounts = [(0, 128 * KIB), (0, 40 * KIB), (24 * KIB, 0)]
    for listing, key, names in (
        ("processes", "pid", [200, 100, 101]),
        ("files", "path", ["/backup/dump", "/data/orders", "/logs/wal"]),
    ):
        assert traffic(summary[listing], key) == [(n, *a) for n, a in zip(names, amounts)]
    assert traffic(summary["cgroups"], "container") == [
        (CONTAINER, 0, 128 * KIB),
        (None, 24 * KIB, 40 * KIB),
    ]
    assert only(summary["processes"], pid=100)["latency"]["max_ns"] == 50 * MS + 10 * US


def test_intervals_and_percentiles(story, path, disk, app):
    for i in range(1, 1001):
        story.io(i * 2 * MS, app, disk, 0, queue=10 * US, busy=i * US)
    (device,) = report(story.write(path))["devices"]
    latency = device["latency"]

    assert {name: latency[name]["mean_ns"] for name in latency} == {
        "q2g": 1000,
        "g2i": 2000,
        "i2d": 7000,
        "i2c": 507_500,
        "d2c": 500_500,
        "q2c": 510_500,
    }
    assert (latency["d2c"]["min_ns"], latency["d2c"]["max_ns"]) == (US, MS)
    assert latency["d2c"]["p50_ns"] == pytest.approx(500 * US, rel=0.01)
    assert latency["d2c"]["p99_ns"] == pytest.approx(990 * US, rel=0.01)
    assert len(device["histograms"]["d2c"]) == 11
    for bucket in device["histograms"]["d2c"]:
        inside = [i for i in range(1, 1001) if bucket["from_ns"] <= i * US < bucket["to_ns"]]
        assert bucket["count"] == len(inside)


def test_merged_bios_are_a_sample_each_but_one_request(story, path, disk, app):
    first, *others = (story.queue(MS, app, disk, 8 * i, 4 * KIB) for i in range(3))
    story.serve(first, app, MS, 2 * MS, 3 * MS, merged=others)
    (device,) = report(story.write(path))["devices"]
    writes = device["ops"]["write"]

    assert (writes["queued"], writes["merges"], writes["completed"]) == (3, 2, 1)
    assert writes["queued_bytes"] == writes["completed_bytes"] == 12 * KIB
    assert (device["latency"]["q2c"]["count"], device["latency"]["q2g"]["count"]) == (3, 1)
    assert (device["merge_ratio"], device["sizes"]["max_bytes"]) == (3, 12 * KIB)


def test_bio_that_spans_a_gap_is_no_sample(story, path, disk, app):
    story.io(MS, app, disk, 0)
    story.io(2 * MS, app, disk, 8, busy=10 * MS)
    story.event(5 * MS, 0, "lost", reason="ring_full", count=9)
    (device,) = report(story.write(path))["devices"]
    assert (device["latency"]["q2c"]["count"], device["latency"]["q2c"]["max_ns"]) == (1, 100 * US)


def test_depth_and_seeks(story, path, disk, app):
    for start, sector in ((0, 0), (100, 8), (150, 16), (600, 1024), (700, 32)):
        story.io(start * MS, app, disk, sector, queue=MS, busy=100 * MS - US)
    (device,) = report(story.write(path, end=S))["devices"]
    depth, seeks = device["depth"], device["seeks"]

    assert (depth["max_on_device"], depth["busy_ns"]) == (2, 450 * MS - 4 * US)
    assert depth["mean_on_device"] == pytest.approx(0.5, rel=0.001)
    assert depth["mean_in_flight"] == pytest.approx(0.505, rel=0.001)
    assert (seeks["count"], seeks["sequential_share"], seeks["mean_sectors"]) == (4, 0.5, 500)
    windowed = report("--from", "150ms", "--to", "200ms", path)["devices"][0]["depth"]
    assert windowed["mean_on_device"] == pytest.approx(99 / 50)


def test_series(shop):
    series = only(report("--interval", "1s", shop)["devices"], name="sda")["series"]
    assert [step["time_ns"] for step in series] == [i * S for i in range(5)]
    assert [step["writes"] for step in series] == [0, 10, 0, 0, 0]
    assert [step["read_bytes"] for step in series] == [0, 0, 0, 24 * KIB, 0]
    assert [step["mean_ns"] for step in series[2:4]] == [None, 100 * US]


@pytest.mark.parametrize(
    "counted, verdict",
    [(1, "kernel counted 1"), (2, "equal the kernel's"), (3, "kernel counted 3")],
)
def test_comparison_with_the_kernels_counters(story, path, disk, app, counted, verdict):
    story.event(0, 0, "counters", device=disk, op="write", ios=100, sectors=800)
    story.io(MS, app, disk, 0)
    story.io(2 * MS, app, disk, 8)
    story.event(S, 0, "counters", device=disk, op="write", ios=100 + counted, sectors=816)
    counters = report(story.write(path))["devices"][0]["counters"]

    assert list(counters["write"].values()) == [counted, 8 * KIB, 2, 8 * KIB]
    assert counters["read"] is None
    assert verdict in text("report", path)
    assert ("cover a little less time" in text("report", path)) == (counted == 1)
    assert report("--from", "1ms", path)["devices"][0]["counters"]["write"] is None


@pytest.mark.parametrize("unit, is_finding", [(256 * KIB, False), (16 * MIB, True)])
def test_write_amplification(story, path, disk, app, unit, is_finding):
    story.direct(MS, app, story.file("/a", disk), size=unit)
    story.io(2 * MS, app, disk, 100_000, 2 * unit, content="journal")
    story.io(3 * MS, app, disk, 200_000, unit, content="metadata")
    summary = report(story.write(path))
    written = summary["amplification"]

    assert (written["disk_bytes"], written["journal_bytes"]) == (4 * unit, 2 * unit)
    assert (written["metadata_bytes"], written["factor"]) == (unit, 4)
    assert summary["processes"][0]["write_bytes"] == unit
    assert ["4.0 times as much" in found["text"] for found in summary["findings"]] == [
        True
    ] * is_finding


def test_calls_that_reach_no_disk_get_no_amplification_and_no_row(story, path, disk, app):
    file = story.file("/a", disk)
    story.event(MS, app, "call_enter", call="write", file=file.id, bytes=100, flags="has_bytes")
    story.event(2 * MS, app, "call_exit", result=100)
    story.io(3 * MS, story.process(9, "md0_resync", flags="kernel"), disk, 0, 128 * MIB)
    summary, printed = report(story.write(path)), text("report", path)

    assert summary["amplification"]["asked_bytes"] == 100 and not summary["findings"]
    assert "with none of that data" in printed and "times as much" not in printed
    assert [process["pid"] for process in summary["processes"]] == [9, app]
    assert re.findall(r"^ +(\d+) \S+ +\d+ \w*B ", printed, re.M) == ["9"]


def test_a_percentile_that_is_the_slowest_call_equals_it(story, path, disk, app):
    file = story.file("/a", disk)
    story.direct(MS, app, file)
    story.direct(S, app, file, busy=720_600 * US)
    summary = report(story.write(path))
    assert summary["tails"][0]["p99_ns"] == rows("why", path)[0]["total_ns"]


def test_findings_group_slow_calls_and_put_errors_first(story, path, disk, app):
    file = story.file("/a", disk)
    for i, busy in enumerate((120 * MS, 140 * MS, 130 * MS, 100 * US)):
        story.direct(i * 200 * MS, app, file, busy=busy)
    story.direct(S, app, file, "read", offset=MIB, error=-5)
    failed, slow = report(story.write(path))["findings"]
    calls = rows("why", path)

    assert "1 I/O failed on sda. The first was a read at sector 2048, with EIO" in failed["text"]
    assert "1 call failed because of the storage. The first was pread" in failed["text"]
    assert failed["calls"] == [only(calls, result=-5)["id"]]
    assert (slow["kind"], slow["culprit"]["name"]) == ("device", "sda")
    assert slow["calls"][:3] == [call["id"] for call in calls[:3]]
    assert "app (7) spent 390.2 ms, in 5 calls, waiting for sda" in slow["text"]
    assert f"iotrail why --call {calls[0]['id']} {path}" in text("report", path)


def test_every_json_field_is_in_the_manual(shop):
    def keys(value):
        children = value.values() if isinstance(value, dict) else value
        found = set(value) if isinstance(value, dict) else set()
        return found.union(*(keys(child) for child in children if isinstance(child, (dict, list))))

    words = set(re.findall(r"\w+", (TREE / "docs/json.md").read_text()))
    output = [report("--interval", "1s", shop), *(rows(v, shop) for v in ("events", "ios", "why"))]
    assert keys(output) - words == set()
