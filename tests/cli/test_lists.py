"""The rows of events, ios and why, in text, JSON and CSV."""

import csv
import io
import json
import random

import pytest
from program import only, report, rows, run, text
from story import KIB, MS, S, US, number


def test_block_event(shop):
    assert rows("events", "--actions", "D", "-e", "block", shop)[0] == {
        "time_ns": S + 20 * US,
        "cpu": 0,
        "pid": 100,
        "tid": 100,
        "comm": "db",
        "layer": "block",
        "event": "issue",
        "action": "D",
        "device": "sda",
        "op": "write",
        "sector": 4096,
        "bytes": 4096,
        "flags": ["sync"],
        "error": 0,
    }
    line = text("events", "--actions", "D", "-e", "block", shop).splitlines()[1]
    assert line.split() == "1.000020000 0 100 db issue D sda write 4096 4096 sync".split()


def test_other_events_have_args_with_null_for_what_was_not_observed(story, path):
    app = story.process(7, "app")
    file = story.file("/a", story.device("sda", number(8, 0)))
    story.event(MS, app, "call_enter", call="fsync", file=file.id)
    story.event(2 * MS, app, "call_exit", result=-5)
    enter, leave = rows("events", story.write(path))

    assert "device" not in enter
    assert [enter["args"][key] for key in ("call", "file", "offset")] == ["fsync", "/a", None]
    assert leave["args"]["result"] == -5
    assert "call=fsync file=/a" in text("events", path)


def test_io(shop):
    slow = only(rows("ios", shop), device_ns=50 * MS)
    (owner,) = slow["owners"]
    assert slow["time_ns"] == 1500 * MS + 10 * US
    assert (slow["queue_ns"], slow["total_ns"]) == (10 * US, 50 * MS + 10 * US)
    assert (slow["device"], slow["sector"]) == ("sda", 4136)
    assert slow["partition"] == {"name": "sda1", "sector": 2088}
    assert (slow["kind"], slow["completion"], slow["inferred"]) == ("data", "done", False)
    assert (owner["pid"], owner["path"], owner["offset"]) == (100, "/data/orders", 20 * KIB)
    assert owner["cgroup"] == "/system.slice/db"
    assert "0.010   50.000   50.010 data      db(100) /data/orders" in text("ios", shop)


def test_why(shop):
    calls = rows("why", shop)
    slowest = calls[0]
    assert len(calls) == 10
    assert [call["total_ns"] for call in calls[:2]] == [50 * MS + 30 * US, 120 * US]
    assert all(sum(call["stages"].values()) == call["total_ns"] for call in calls)
    assert (slowest["cause"], slowest["to_block_ns"]) == ("device", 10 * US)
    assert slowest["culprit"] == {"kind": "device", "name": "sda", "pid": None}
    assert slowest["ios"] == [only(rows("ios", shop), calls=[slowest["id"]])["id"]]
    assert rows("why", "--min", "1ms", shop) == [slowest]
    assert rows("why", "--call", calls[3]["id"], shop) == [calls[3]]


def test_why_in_words(shop):
    output = text("why", "--top", 1, shop)
    assert "50.0 ms  pwrite /data/orders" in output
    assert "db (100) at 22:13:21.500" in output
    assert (
        "on the device\n      device.io                   50.0 ms 100%  ████████████████" in output
    )


def test_one_call_is_drawn_down_to_its_request(shop):
    call = rows("why", shop)[0]
    *_, file_range, bio, request = text("why", "--call", call["id"], shop).splitlines()
    assert file_range.endswith("└ 4 KiB of /data/orders at 20480")
    assert bio.endswith("└ sda1: write 4 KiB at sector 2088")
    assert request.split()[:4] == ["+20.0", "us", "50.0", "ms"]
    assert request.endswith(f"└ request {call['ios'][0]}")


def test_why_says_when_it_has_nothing_to_show(shop):
    assert "of 15 calls, none took 1.00 s" in run("why", "--min", "1s", shop).stderr
    missing = run("why", "--call", 99999, shop)
    assert missing.returncode == 1
    assert "no call 99999" in missing.stderr


def test_what_never_ends_is_listed_with_its_age(story, path):
    file = story.file("/a", story.device("sda", number(8, 0)))
    story.direct(S, story.process(7, "app"), file, "read", busy=None)
    story.write(path, end=4 * S)
    (request,), (call,) = rows("ios", path), rows("why", path)

    assert (request["completion"], request["total_ns"]) == ("pending", 3 * S - 10 * US)
    assert request["complete_ns"] is request["error"] is None
    assert (call["completion"], call["total_ns"], call["result"]) == ("pending", 3 * S, None)
    assert "[pending]" in text("ios", path)
    assert "still waiting" in text("why", path)
    findings = report(path)["findings"]
    assert [(found["kind"], found["calls"]) for found in findings] == [
        ("pending", [call["id"]])
    ] * 2


@pytest.mark.parametrize("view", ["events", "ios", "why"])
def test_csv_says_what_json_says(shop, view):
    def look_up(row, name):
        for part in name.split("."):
            row = row.get(part) if row else None
        return row

    objects = rows(view, shop)
    records = list(csv.DictReader(io.StringIO(text(view, "--csv", shop))))
    assert len(records) == len(objects) > 0
    for record, row in zip(records, objects):
        assert {name.split(".")[0] for name in record} >= set(row)
        for name, cell in record.items():
            value = look_up(row, name)
            assert (cell if isinstance(value, str) else json.loads(cell or "null")) == value


@pytest.fixture
def hostile(story, path):
    disk = story.device("sda", number(8, 0))
    story.mount(disk, b"/m\x1b[2J")
    app = story.process(7, b'=1+1,"\x1b[2J\xff', cgroup=story.cgroup(b"/c\x1b[2J"))
    file = story.file('/é\n"\\\x9b\u202e'.encode() + b"\xc3", disk)
    story.direct(MS, app, file, busy=5 * MS)
    return story.write(path)


@pytest.mark.parametrize("view", ["events", "ios", "why", "report"])
def test_names_cannot_steer_a_terminal(hostile, view):
    output = text(view, hostile)
    assert r'=1+1,"\x1b[2J\xff' in output
    assert r'/é\x0a"\\xc2\x9b\xe2\x80\xae\xc3' in output
    assert output.replace("\n", "").isprintable()


def test_names_in_json_and_csv(hostile):
    (call,) = rows("why", hostile)
    assert call["comm"] == '=1+1,"\x1b[2J\\xff'
    assert call["path"] == '/é\n"\\\x9b\u202e\\xc3'
    (record,) = csv.DictReader(io.StringIO(text("ios", "--csv", hostile)))
    assert record["submitter.comm"] == "'" + r'=1+1,"\x1b[2J\xff'
    assert json.loads(record["owners"])[0]["path"] == call["path"]


def test_text_of_block_events_says_what_json_says(story, path):
    """Text reuses pieces of earlier lines, so this varies everything that they depend on."""
    chance = random.Random(1)
    disks = [story.device(name, number(8, 16 * i)) for i, name in enumerate(("sda", "d" * 30))]
    for i in range(3000):
        pid = chance.randrange(1, 40)
        if i < 200 or chance.random() < 0.05:
            name = chance.choice(["a", "b", "sixteen-bytes-xx"])
            story.event(i * MS, pid, "task", process=pid, pid=pid, tid=pid, birth=1, comm=name)
        shape = {"op": chance.choice(["read", "write"]), "flags": chance.choice(["", "sync,fua"])}
        sector, size = 10 ** chance.randrange(13), 512 * chance.randrange(1, 200)
        story.io(i * MS, pid, chance.choice(disks), sector, size, **shape)
    events, lines = rows("events", story.write(path)), text("events", path).splitlines()[1:]

    assert len(events) == len(lines) == 15000
    for event, line in zip(events, lines):
        names = ("cpu", "pid", "comm", "event", "action", "device", "op", "sector", "bytes")
        words = ["-" if event[name] is None else str(event[name]) for name in names]
        flags = ",".join(event["flags"]) or "-"
        assert line.split() == [f"{event['time_ns'] / S:.9f}", *words, flags]
