"""The selection options, on a file."""

from collections import Counter

import pytest
from program import only, report, rows, run
from story import CONTAINER, KIB, MS, US, number, shop_story

DB, WORKER, BACKUP = {"db": 10}, {"worker": 3}, {"backup": 2}


def assert_selects(trace, options, expected):
    calls = rows("why", "--top", 100, *options, trace)
    events = rows("events", *options, trace)
    assert Counter(call["comm"] for call in calls) == expected
    assert Counter(io["submitter"]["comm"] for io in rows("ios", *options, trace)) == expected
    for kind in ("call_enter", "queue", "complete", "call_exit"):
        assert Counter(event["comm"] for event in events if event["event"] == kind) == expected


@pytest.mark.parametrize(
    "options, expected",
    [
        ("", DB | WORKER | BACKUP),
        ("-d sda", DB | WORKER),
        ("-d /dev/sda1", DB),
        ("-d 8:2", WORKER),
        ("-d 8,16", BACKUP),
        ("-d /logs/", WORKER),
        ("-d /logs/wal", WORKER),
        ("-d sda1 -d sdb", DB | BACKUP),
        ("-p 100", DB | WORKER),
        ("-p 101,200", WORKER | BACKUP),
        ("--comm db", DB | WORKER),
        ("--comm worker --comm backup", WORKER | BACKUP),
        ("--cgroup /system.slice", DB | WORKER),
        ("--cgroup /sys/fs/cgroup/docker/", BACKUP),
        ("--cgroup /system", {}),
        ("--comm db -d sda2", WORKER),
        ("-p 100 --comm backup", {}),
        ("--from 1.2s --to 1400ms", {"db": 2}),
        ("--from 3", WORKER | BACKUP),
    ],
)
def test_selection(shop, options, expected):
    assert_selects(shop, options.split(), expected)


@pytest.mark.parametrize("name", [CONTAINER, CONTAINER[:12]])
def test_a_container_without_a_name_is_selected_by_its_id(shop, name):
    assert {io["owners"][0]["comm"] for io in rows("ios", "--container", name, shop)} == {"backup"}


def test_recorded_selection_is_the_default_and_can_be_replaced(path):
    shop_story(chosen_device="chosen").write(path, chosen=["devices"])
    assert_selects(path, [], DB)
    assert_selects(path, ["-d", "sda2"], WORKER)
    shop_story(chosen_task="selected").write(path, chosen=["tasks"])
    assert_selects(path, [], WORKER)
    assert_selects(path, ["-p", 200], BACKUP)
    # Without queue events no I/O has a process, so all of it is shown.
    assert len(rows("events", "-e", "block", "--actions", "C", path)) == 15


def test_report_covers_all_io_on_the_selected_devices(shop):
    summary = report("--comm", "worker", "-d", "sda", shop)
    (device,) = summary["devices"]
    assert device["ops"]["write"]["completed"] == 10
    assert {process["comm"] for process in summary["processes"]} == {"db", "worker"}
    assert [calls["call"] for calls in summary["calls"]] == ["pread"]


def test_ids_do_not_depend_on_the_selection(shop):
    assert rows("ios", "-d", "sdb", shop) == rows("ios", shop)[-2:]


def test_layers_and_actions(shop):
    events = rows("events", "-e", "block", "--actions", "DC", shop)
    assert Counter(event["action"] for event in events) == {"D": 15, "C": 15}
    assert {event["layer"] for event in rows("events", "-e", "calls", shop)} == {"calls"}


@pytest.mark.parametrize(
    "options, warning",
    [
        ("--comm nobody", "none of the selected processes"),
        ("--from 1h", "past the end of the trace"),
        ("-e sched", "none of the layers"),
        ("--actions P", "record with --actions all"),
    ],
)
def test_selection_of_nothing_is_pointed_out(shop, options, warning):
    result = run("ios", "--json", *options.split(), shop)
    assert (result.returncode, result.stdout) == (0, "")
    assert warning in result.stderr


def test_unknown_device_lists_the_known_ones(shop):
    result = run("ios", "-d", "/dev/sdaa", shop)
    assert (result.returncode, result.stdout) == (1, "")
    assert "did you mean 'sda'" in result.stderr
    assert "sda, sda1, sda2, sdb" in result.stderr


@pytest.fixture
def mirror(story, path):
    """One 64 KiB write to 'vg-data', which mirrors it onto sda and sdb."""
    disks = [story.device(name, number(8, 16 * i)) for i, name in enumerate(("sda", "sdb"))]
    upper = story.device("dm-0", number(253, 0), flags="bio_based,dm", lowers=disks)
    story.event(0, 0, "device_alias", device=upper, name="vg-data")
    story.mount(upper, "/data")
    app, file = story.process(7, "app"), story.file("/data/a", upper)
    data = {"content": "data", "flags": "direct", "file": file.id}
    story.event(MS, app, "call_enter", call="pwrite", file=file.id)
    top = story.queue(MS + US, app, upper, 0, 64 * KIB, **data)
    for disk in disks:
        story.io(MS + 2 * US, app, disk, 2048, 64 * KIB, parent=top)
    story.finish(2 * MS, top)
    story.event(3 * MS, app, "call_exit", result=64 * KIB)
    return story.write(path)


@pytest.mark.parametrize("name", ["dm-0", "vg-data", "/dev/mapper/vg-data", "/data"])
def test_device_comes_with_those_beneath_it(mirror, name):
    assert sorted(io["device"] for io in rows("ios", "-d", name, mirror)) == ["dm-0", "sda", "sdb"]


@pytest.mark.parametrize(
    "options, copies", [("", 1), ("-d dm-0", 1), ("-d sda -d sdb", 1), ("-d sdb", 0)]
)
def test_mirrored_bytes_are_counted_once(mirror, options, copies):
    summary = report(*options.split(), mirror)
    written = summary["amplification"]
    assert only(summary["processes"], comm="app")["write_bytes"] == 64 * KIB
    assert only(summary["files"], path="/data/a")["write_bytes"] == 64 * KIB
    assert (written["asked_bytes"], written["data_bytes"]) == (64 * KIB, 64 * KIB)
    assert (written["copy_bytes"], written["factor"]) == (copies * 64 * KIB, 1 + copies)


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--op pwrite", DB | BACKUP),
        ("--op reads", WORKER),
        ("--op fsync,pread --op writes", DB | WORKER | BACKUP),
        ("--op write", {}),
        ("--path /data/orders", DB),
        ("--path /data/", DB),
        ("--path /dat", {}),
        ("--path wal --path *ump", WORKER | BACKUP),
        ("--path logs/w?l", WORKER),
        ("--path /wal", {}),
        ("--path /*/[od]* --op pwrite -p 200", BACKUP),
        # The trace starts at 22:13:20 UTC.
        ("--from 22:13:21.2 --to 22:13:21.400", {"db": 2}),
        ("--from 22:00 --to 22:13:23", DB),
        ("--from 2023-11-14T23:13:23+01:00", WORKER | BACKUP),
        ("--from 2023-11-14T22:13:24Z --to 01:00", BACKUP),
    ],
)
def test_selection_by_call_path_and_clock(shop, options, expected):
    assert_selects(shop, options.split(), expected)


def test_time_of_day_is_the_readers(shop):
    printed = run("why", "--top", 1, shop, env={"TZ": "JST-9"}).stdout
    assert "07:13:21.500" in printed
    window = ("--from", "07:13:21.500", "--to", "2023-11-15 07:13:21.501")
    assert len(run("why", "--json", *window, shop, env={"TZ": "JST-9"}).stdout.splitlines()) == 1


def test_window_between_marks(path):
    story = shop_story()
    story.event(500 * MS, 100, "mark", name="done")
    story.event(1150 * MS, 100, "span_begin", name="checkpoint")
    story.event(1450 * MS, 100, "span_end", name="checkpoint")
    story.event(3500 * MS, 100, "mark", name="done")
    story.event(3600 * MS, 100, "mark", name="2nd")
    story.write(path)
    assert_selects(path, ["--from", "checkpoint", "--to", "checkpoint"], {"db": 3})
    assert_selects(path, ["--from", "check*", "--to", "done"], {"db": 8} | WORKER)
    assert_selects(path, ["--from", "mark:2nd"], BACKUP)
    missing = run("why", "--from", "chekpoint", path)
    assert missing.returncode == 1 and "done, checkpoint, 2nd" in missing.stderr
    with open(path, "rb") as trace:
        assert "save the trace first" in run("why", "--from", "done", "-", stdin=trace).stderr


@pytest.mark.parametrize(
    "options, status, message",
    [
        ("--op fsnyc", 2, "did you mean 'fsync'"),
        ("--op fsync", 0, "it has pread, pwrite"),
        ("--path *.sst", 0, "no call or I/O has a path that --path matches"),
        ("--from 25:00", 2, "is not a time"),
        ("--from 5x", 2, "is not a time"),
        ("--to 22:13", 1, "later than the start of the trace"),
        ("--from 23:00", 0, "past the end"),
        ("-d /logs/wal", 0, "took the whole filesystem at /logs"),
    ],
)
def test_a_selection_that_may_surprise_says_so(shop, options, status, message):
    result = run("why", *options.split(), shop)
    assert result.returncode == status and message in result.stderr


def test_a_mount_point_needs_no_note(shop):
    assert run("ios", "-d", "/logs/", shop).stderr == ""


def test_a_renamed_file_has_the_path_of_the_time_in_every_view(story, path):
    sda = story.device("sda", number(8, 0))
    db, wal = story.process(100, "db"), story.file("/wal/segment1", sda)
    story.direct(MS, db, wal, busy=50 * MS)
    story.event(100 * MS, 0, "file", file=wal.id, inode=wal.id, filesystem=sda, path="/wal/later")
    story.write(path)
    for view in ("why", "report", "ios", "events", "top"):
        shown = run(view, path).stdout
        assert "/wal/segment1" in shown and "later" not in shown, view
    assert_selects(path, ["--path", "segment1"], {"db": 1})
    assert_selects(path, ["--path", "later"], {})
