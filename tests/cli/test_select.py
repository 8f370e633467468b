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
