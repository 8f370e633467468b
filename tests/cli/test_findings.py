"""Segments, the profile and the findings, on traces in which they are known."""

import re

import pytest
from program import TREE, only, report, rows, text
from story import KIB, MS, S, US, number

DEMO = TREE / "src/cli/demo/recording.iotrail"


@pytest.fixture
def disk(story):
    return story.device("sda", number(8, 0))


def reads_behind_bulk_writes(story, disk, reader, writer, start, count):
    """Each read queues for 700 us behind a write, and then takes 80 us."""
    table, dump = story.file("/table", disk), story.file("/dump", disk, first_sector=100_000)
    for time in range(start, start + count * MS, MS):
        story.direct(time, writer, dump, size=256 * KIB, queue=10 * US, busy=690 * US)
        story.direct(time + 5 * US, reader, table, "read", queue=700 * US, busy=80 * US)
    return table


def test_every_view_is_a_fold_of_the_same_segments():
    calls = rows("why", "--top", 1000, DEMO)
    totals = {}
    for call in calls:
        time, stages, culprits = call["time_ns"], dict.fromkeys(call["stages"], 0), {}
        for segment in call["segments"]:
            assert segment["time_ns"] == time
            time += segment["total_ns"]
            stages[segment["stage"]] += segment["total_ns"]
            who = tuple((segment["culprit"] or {}).values())
            culprits[who] = culprits.get(who, 0) + segment["total_ns"]
            key = segment["reason"], who
            totals[key] = totals.get(key, 0) + segment["total_ns"]
        culprits.pop((), None)
        assert (time - call["time_ns"], stages) == (call["total_ns"], call["stages"])
        assert {
            (c["kind"], c["name"], c["pid"]): c["total_ns"] for c in call["culprits"]
        } == culprits
        assert call["reason"].startswith(call["cause"] + ".")

    profile = report(DEMO)["profile"]
    assert {
        (row["reason"], tuple((row["culprit"] or {}).values())): row["total_ns"] for row in profile
    } == totals
    assert (calls[0]["reason"], calls[0]["certainty"]) == ("journal.ext4_commit", "observed")


def test_the_demo_has_one_finding():
    (finding,) = report(DEMO)["findings"]
    assert finding["text"].startswith("orders") and finding["culprit"]["name"] == "backup"


def test_a_healthy_run_has_none(story, path, disk):
    app, file = story.process(7, "app"), story.file("/a", disk)
    for i in range(200):
        story.direct(i * 10 * MS, app, file, busy=(1 + i % 8) * MS)
    assert report(story.write(path))["findings"] == []
    assert "None: nothing failed" in text("report", path)


def test_many_short_waits_add_up_and_the_victim_comes_first(story, path, disk):
    reader = story.process(7, "reader", cgroup=story.cgroup("/db.service"))
    writer = story.process(8, "bulk", cgroup=story.cgroup("/backup.service"))
    table = reads_behind_bulk_writes(story, disk, reader, writer, 0, 2000)
    for i in range(100):
        story.direct(2 * S + i * MS, reader, table, "read", busy=80 * US)
    summary = report(story.write(path))

    row = only(
        report("--comm", "reader", path)["profile"],
        culprit={"kind": "process", "name": "bulk", "pid": 8},
    )
    assert (row["reason"], row["calls"]) == ("queue.scheduler", 2000)
    assert row["share"] == pytest.approx(0.86, abs=0.01)
    (finding,) = summary["findings"]
    assert finding["lost_ns"] == row["total_ns"]
    assert "behind bulk (8), which raised its pread from 110.0 us to 800.0 us" in finding["text"]
    assert "io.max in /backup.service" in finding["advice"]


def test_a_limit_is_called_its_own_in_wall_time_and_comes_after_a_victim(story, path, disk):
    limited = story.cgroup("/limited")
    fio, worker = story.process(9, "fio", cgroup=limited), story.process(
        3, "kworker", flags="kernel"
    )
    other_disk = story.device("sdb", number(8, 16))
    file = story.file("/big", other_disk)
    reads_behind_bulk_writes(
        story, disk, story.process(7, "reader"), story.process(8, "bulk"), 0, 900
    )
    for i in range(64):
        place = {"file": file.id, "offset": i * 4 * KIB}
        call = {"call": "pwrite", "api": "io_uring", "request": 1000 + i, "bytes": 4 * KIB}
        story.event(i, fio, "call_enter", flags="has_offset,has_bytes,direct", **call, **place)
        released = 2 * S + i * MS
        bio = story.queue(
            released + 1,
            worker,
            other_disk,
            i * 8,
            4 * KIB,
            flags="direct",
            cgroup=limited,
            **place,
        )
        story.event(released, worker, "origin", bio=bio["bio"], thread=fio, throttled=1)
        story.serve(bio, worker, released, released + 10 * US, released + 100 * US)
        story.event(released + 110 * US, fio, "call_exit", request=1000 + i, result=4 * KIB)
    summary = report(story.write(path))

    victim, own = summary["findings"]
    assert summary["profile"][0]["total_ns"] > 128 * S
    assert victim["text"].startswith("reader") and victim["lost_ns"] < own["lost_ns"] < 2.1 * S
    assert "held by its own limit in /limited" in own["text"]


def test_the_manual_lists_every_reason():
    listed = re.findall(
        r"^\| `(\w+\.\w+)` \| (.*) \|$", (TREE / "docs/reasons.md").read_text(), re.M
    )
    assert listed == [
        (row["id"], row["text"]) for row in rows("reasons")
    ], "run scripts/update-docs"


def test_the_reason_in_the_guide_for_contributors_is_a_real_one():
    guide = (TREE / "docs/contributing.md").read_text()
    row = re.search(r"```c\n(static const struct reason .*?)```", guide, re.S)[1]
    assert row in (TREE / "src/explain/reasons/locks.c").read_text()
