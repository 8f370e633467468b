"""`profile`, and what `report` and `top` take from it, on stories whose times are known."""

import csv
import io
import re

import pytest
from program import only, report, rows, run, text
from story import KIB, MS, US, S, Story, number

SDA = number(8, 0)


def stand(story):
    story.device("sda", SDA, sectors=1 << 30)
    story.mount(SDA, "/data")
    return story.process(100, "db"), story.file("/data/wal", SDA)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """db writes 1,000 times in 120 us; in its last second 20 more queue 30 ms behind backup."""
    story = Story()
    db, wal = stand(story)
    backup = story.process(200, "backup", cgroup=story.cgroup("/system.slice/nightly.service"))
    dump = story.file("/data/old/dump", SDA, first_sector=1 << 20)
    for i in range(1000):
        story.direct(S + i * MS, db, wal, offset=i * 4 * KIB)
    for i in range(20):
        start = 2 * S + i * 40 * MS
        big = {"size": 1024 * KIB, "content": "data", "file": dump.id, "offset": i << 20}
        story.io(start, backup, SDA, (1 << 20) + i * 2048, busy=30 * MS, **big)
        story.direct(start + 20 * US, db, wal, queue=30 * MS)
    return story.write(tmp_path_factory.mktemp("crowded") / "crowded.data", end=3 * S)


def flowing(*words):
    return " ".join(text(*words).split())


@pytest.mark.parametrize("keys", ["reason,culprit", "comm", "tid,call", "dir", "device,cgroup"])
def test_rows_hold_all_of_every_calls_time(shop, keys):
    calls = rows("why", "--top", 100, shop)
    found = rows("profile", "--by", keys, shop)

    assert sum(row["total_ns"] for row in found) == sum(call["total_ns"] for call in calls)
    assert sum(row["share"] for row in found) == pytest.approx(1, abs=1e-3)
    assert {id for row in found for id in row["examples"]} <= {call["id"] for call in calls}


def test_keys_regroup(shop):
    by_path = rows("profile", "--by", "file", "--by", "process", shop)
    by_cgroup = csv.DictReader(io.StringIO(text("profile", "--csv", "--by", "cgroup", shop)))

    assert [(row["path"], row["pid"], row["calls"]) for row in by_path] == [
        ("/data/orders", 100, 10),
        ("/logs/wal", 101, 3),
        ("/backup/dump", 200, 2),
    ]
    assert only(list(by_cgroup), cgroup="/system.slice/db")["calls"] == "13"
    assert rows("profile", shop) == report(shop)["profile"]


def test_the_tail_is_set_beside_the_median(crowded):
    (tail,) = report(crowded)["tails"]
    first = rows("profile", crowded)[0]
    (example,) = rows("why", "--call", first["examples"][0], crowded)

    assert tail["p50_ns"] == pytest.approx(120 * US, rel=0.01)
    assert tail["p99_ns"] == pytest.approx(30.11 * MS, rel=0.01)
    assert (tail["typical"]["reason"], tail["typical"]["culprit"]["name"]) == ("device.io", "sda")
    assert (tail["tail"]["reason"], tail["tail"]["culprit"]["pid"]) == ("queue.scheduler", 200)
    assert first["tail_share"] > 0.99 > first["share"] > 0.8
    assert example["culprit"]["name"] == "backup"
    assert "behind backup (200) in nightly.service" in tail["text"]
    for words in (["profile"], ["profile", "--by", "path"], ["report"]):
        assert tail["text"] in flowing(*words, crowded)
    assert "p99 30.0 ms, 100% queue.scheduler (backup)" in text("top", "--interval", 3, crowded)


def test_gain_is_what_is_left_without_the_culprit(crowded):
    (gain,) = rows("profile", "--gains", crowded)

    assert (gain["comm"], gain["call"], gain["culprit"]["name"]) == ("db", "pwrite", "backup")
    assert gain["p99_ns"] - gain["p99_gain_ns"] == pytest.approx(120 * US, rel=0.03)
    assert gain["mean_gain_ns"] == pytest.approx(20 * 30 * MS / 1020, rel=0.01)
    assert "Without backup in nightly.service, p99 of pwrite by db" in flowing("profile", crowded)
    assert not rows("profile", "--gains", "--to", "1.9s", crowded)


def test_series_shows_when_and_why(crowded):
    calm, troubled = report("--interval", 1, crowded)["call_series"]

    assert (calm["time_ns"], calm["calls"], calm["max_ns"]) == (S, 1000, 120 * US)
    assert calm["causes"][0]["reason"] == "device.io"
    assert (troubled["time_ns"], troubled["calls"]) == (2 * S, 20)
    assert troubled["causes"][0]["culprit"]["name"] == "backup"
    assert "queue.scheduler, backup" in text("report", "--interval", 1, crowded)


def test_a_small_file_that_is_waited_for_is_not_hidden_by_large_ones(story, path):
    db, wal = stand(story)
    story.direct(S, db, wal, busy=50 * MS)
    story.direct(2 * S, db, story.file("/data/table", SDA), size=1024 * KIB)
    story.event(3 * S, db, "call_enter", call="fsync", file=story.file("/data/clean", SDA).id)
    story.event(3 * S + MS, db, "call_exit")
    found = report(story.write(path))

    assert [file["path"] for file in found["files"]] == ["/data/table", "/data/wal"]
    assert [(file["path"], file["waited_ns"]) for file in found["waited_files"]] == [
        ("/data/wal", 50 * MS + 30 * US),
        ("/data/clean", MS),
        ("/data/table", 120 * US),
    ]


def test_folded_stacks_run_from_user_code_to_the_culprit(story, path):
    _, wal = stand(story)
    odd = story.process(101, "#a;b\n")
    story.direct(S, odd, wal, busy=5 * MS)
    story.event(S + 5 * MS + 25 * US, odd, "user_stack", cause="call", frames="pwrite;save;main")
    story.direct(2 * S, odd, wal)
    lines = dict(map(str.split, text("profile", "--folded", story.write(path)).splitlines()))

    assert lines[r"\x23a\x3bb\x0a;main;save;pwrite;pwrite;device.io;sda"] == str(5 * MS)
    assert lines[r"\x23a\x3bb\x0a;pwrite;device.io;sda"] == str(90 * US)
    assert sum(map(int, lines.values())) == 5 * MS + 30 * US + 120 * US


@pytest.mark.parametrize(
    "words, message",
    [
        (["--by", "reasn"], "did you mean 'reason'"),
        (["--by", "comm,"], "'' is not a key"),
        (["--folded", "--json"], "a format of its own"),
        (["--folded", "--by", "comm"], "only one of"),
    ],
)
def test_bad_usage_names_the_cause(shop, words, message):
    result = run("profile", *words, shop)

    assert result.returncode == 2 and message in result.stderr


def test_a_wait_for_a_peer_counts_only_if_it_ends_in_storage(story, path):
    db, wal = stand(story)
    for start, client in ((S, story.process(300, "client")), (2 * S, story.process(301, "idle"))):
        story.event(start, client, "ipc_enter", call="read", channel="pipe", object=client)
        story.event(start + 60 * MS, client, "wait", asleep_ns=60 * MS - US, waker=db)
        story.event(start + 60 * MS + US, client, "ipc_exit", result=1)
    story.direct(S + MS, db, wal, busy=58 * MS)
    story.write(path, ["system"])
    (row,) = [row for row in report(path)["profile"] if row["reason"].startswith("peer.")]

    assert (row["calls"], row["culprit"]["name"]) == (1, "db")
    assert {row["comm"] for row in rows("profile", "--by", "comm", path)} == {"db", "client"}
    assert [row["comm"] for row in rows("profile", "--by=comm", "--op=pwrite", path)] == ["db"]
    assert "client (300)" in text("top", "--interval", 3, path)


def test_text_joins_a_scripts_many_processes(story, path):
    db, wal = stand(story)
    for i in range(5):
        story.io(S * (i + 1), story.process(200 + i, "cp"), SDA, 1 << 20, 1024 * KIB, busy=30 * MS)
        story.direct(S * (i + 1) + 20 * US, db, wal, queue=30 * MS)
    story.write(path)

    assert "queue.scheduler cp (5 processes)" in flowing("profile", path)
    assert {row["culprit"]["pid"] for row in rows("profile", path)[:5]} == set(range(200, 205))


@pytest.mark.parametrize("stride", [4 * KIB, 64 * KIB], ids=["one range", "scattered"])
def test_a_call_of_many_bios_keeps_the_slowest_and_the_failed(story, path, stride):
    db, wal = stand(story)
    story.event(S, db, "call_enter", call="fsync", file=wal.id)
    for i in range(300):
        timing = {"busy": 40 * MS if i == 250 else MS + i, "error": -5 * (i == 7)}
        place = {"content": "data", "file": wal.id, "offset": i * stride}
        story.io(S + (i + 1) * 20 * US, db, SDA, 1000 * i, **timing, **place)
    story.event(S + 50 * MS, db, "call_exit")
    (call,) = rows("why", story.write(path))
    tree = text("why", "--call", call["id"], path).split("START")[1]
    folded = map(int, re.findall(r"(\d+) more bio", tree))

    assert len(tree.splitlines()) <= 49
    assert "at sector 250000" in tree and "at sector 7000 EIO" in tree
    assert sum(folded) + tree.count("sda: write") == 300


def test_a_path_that_was_only_named_outlives_its_call(story, path):
    db, _ = stand(story)
    for i, name in enumerate(["/data/a", "/data/b", "/data/a"]):
        story.event(S * (i + 1), db, "call_enter", call="unlink")
        story.event(S * (i + 1) + US, db, "call_path", text=name)
        story.event(S * (i + 1) + MS, db, "call_exit")
    found = rows("profile", "--by", "path", story.write(path))

    assert [(row["path"], row["calls"]) for row in found] == [("/data/a", 2), ("/data/b", 1)]
