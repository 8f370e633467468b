"""The exports for timeline viewers: CTF, read by babeltrace2, and Perfetto's JSON."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from decimal import Decimal

import pytest
from program import FOREIGN, TREE, only, rows, run, text
from story import KIB, MS, S, US, Story, number

SOURCES = [FOREIGN / "trace.dat", FOREIGN / "blktrace", TREE / "src/cli/demo/recording.iotrail"]
NASTY = b'a"b\\\n\xff</'


def ctf(tmp_path, *words):
    """Each event's name, time and fields, and what babeltrace2 said besides."""
    text("export", "--format", "ctf", "-o", tmp_path / "ctf", *words)
    command = ["babeltrace2", "--clock-cycles", "--no-delta", "-f", "loglevel", tmp_path / "ctf"]
    result = subprocess.run(command, capture_output=True, check=True, errors="replace")
    events = []
    for line in result.stdout.split("\n")[:-1]:
        time, name, rest = re.match(r"\[(\d+)\] (\w+): (.*)", line).groups()
        fields = dict(re.findall(r'(\w+) = ("(?:\\.|[^"])*"|[-\w]+)', rest))
        fields = {k: v[1:-1] if v[0] == '"' else int(v, 0) for k, v in fields.items()}
        events.append({"event": name, "time_ns": int(time)} | fields)
    return events, result.stderr


def timeline(*words):
    """The events, with times in nanoseconds and the names of their process and thread."""
    document = text("export", "--format", "perfetto", "-o", "-", *words)
    events = json.loads(document, parse_float=Decimal)["traceEvents"]
    names = {(e["name"], e["pid"], e["tid"]): e["args"].get("name") for e in events if "args" in e}
    for event in events:
        event["from"] = int(event["ts"] * 1000)
        event["to"] = event["from"] + int(event.get("dur", 0) * 1000)
        event["process"] = names.get(("process_name", event["pid"], 0))
        event["row"] = names.get(("thread_name", event["pid"], event["tid"]))
    return [event for event in events if event["ph"] != "M"]


def slices(events, row):
    found = [e for e in events if e["ph"] == "X" and e["row"] == row]
    return sorted((e["from"], e["to"], e["name"]) for e in found)


def arrows(events):
    """The ids at both ends. An end binds to the innermost slice that holds its moment."""
    lanes, ends = defaultdict(list), defaultdict(dict)
    for event in events:
        lane = lanes[event["pid"], event["tid"]]
        if event["ph"] == "X":
            lane.append(event)
        elif event["ph"] in "sf":
            holders = [each for each in lane if each["from"] <= event["from"] < each["to"]]
            ends[event["id"]][event["ph"]] = [h for h in holders if "args" in h][-1]["args"]["id"]
    return sorted((end["s"], end["f"]) for end in ends.values())


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    story = Story()
    app, other = story.process(10, "app"), story.process(20, NASTY)
    for time, thread, kind, fields in [
        (1, 0, "switch", {"next": app, "priority": 120, "next_priority": 110}),
        (2, app, "span_begin", {"name": "checkout"}),
        (3, app, "syscall_enter", {"syscall": "fsync"}),
        (4, 0, "irq_enter", {"number": 11, "name": "nvme0q1"}),
        (5, 0, "irq_exit", {"number": 11, "handled": 1}),
        (6, 0, "timer_enter", {"timer": "wheel"}),
        (7, 0, "timer_enter", {"timer": "high_resolution"}),
        (8, 0, "timer_exit", {"timer": "high_resolution"}),
        (9, 0, "timer_exit", {"timer": "wheel"}),
        (10, app, "syscall_exit", {"syscall": "fsync", "result": -5}),
        (11, app, "span_end", {"name": "checkout"}),
        (12, app, "wake", {"target": other, "priority": 120}),
        (13, app, "syscall_enter", {"syscall": "read"}),
        (14, app, "switch", {"next": other, "state": "uninterruptible", "priority": 110}),
        (15, other, "mark", {"name": NASTY}),
    ]:
        story.event(time * US, thread, kind, **fields)
    return story.write(tmp_path_factory.mktemp("system") / "trace", end=20 * US)


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_babeltrace_reads_every_event_at_its_time_and_cpu(tmp_path, source):
    events, warnings = ctf(tmp_path, source)
    assert Counter((e["time_ns"], e["cpu_id"]) for e in events) == Counter(
        (e["time_ns"], e["cpu"]) for e in rows("events", source)
    )
    assert events and not warnings


def test_every_listed_kind_can_be_exported(tmp_path, story, path):
    table = (TREE / "src/event/kinds.def").read_text()
    kinds = re.findall(r'^KIND\(\w+, "(\w+)", \w+, \S+,\s+LISTED', table, re.M)
    app = story.process(10, "app")
    for time, kind in enumerate(kinds):
        story.event(time, app, kind)
    story.write(path)
    assert len(ctf(tmp_path, path)[0]) == len(rows("events", path)) == len(kinds) > 40
    assert timeline(path)


def test_block_events_have_lttngs_names_and_fields(tmp_path, shop):
    events, _ = ctf(tmp_path, "-p", 200, "--to", "4001ms", shop)
    assert [event["event"] for event in events] == [
        *("iotrail_call_enter", "block_bio_queue", "block_getrq", "block_rq_insert"),
        *("block_rq_issue", "block_rq_complete", "iotrail_wait", "iotrail_call_exit"),
    ]
    issue = {"dev": number(8, 16), "sector": 0, "nr_sector": 128, "bytes": 64 * KIB, "rwbs": 0x21}
    assert only(events, event="block_rq_issue").items() >= issue.items()
    assert (events[0]["procname"], events[0]["file"]) == ("backup", "/backup/dump")
    first = subprocess.check_output(["babeltrace2", "--clock-seconds", tmp_path / "ctf"], text=True)
    assert first.startswith("[1700000004.000000000]")


def test_trace_compass_can_pair_flushes_and_passthrough_commands(tmp_path, story, path):
    """Its I/O analysis looks a completion up by sector, taking a flush's -1 for 0."""
    disk, app, none = story.device("sda", number(8, 0)), story.process(10, "app"), (1 << 64) - 1
    for time, (op, size) in enumerate([("flush", 0), ("passthrough", 4096)]):
        request = {"request": 1, "device": disk, "op": op, "sector": none, "bytes": size}
        story.event(time * MS, app, "issue", **request)
        story.event(time * MS + US, 0, "complete", **request)
    story.write(path)
    places = [(event["sector"], event["nr_sector"]) for event in ctf(tmp_path, path)[0]]
    assert places == [(0, 0), (none, 0)] * 2


def test_system_events_have_lttngs_names_and_fields(tmp_path, system):
    events, _ = ctf(tmp_path, system)
    assert [event["event"] for event in events[2:10]] == [
        *("syscall_entry_fsync", "irq_handler_entry", "irq_handler_exit", "timer_expire_entry"),
        *("timer_hrtimer_expire_entry", "timer_hrtimer_expire_exit", "timer_expire_exit"),
        "syscall_exit_fsync",
    ]
    assert (events[3]["irq"], events[3]["name"], events[9]["ret"]) == (11, "nvme0q1", -5)
    switch = {"prev_comm": "app", "prev_tid": 10, "prev_prio": 110, "prev_state": 2, "next_tid": 20}
    assert only(events, event="sched_switch", time_ns=14 * US).items() >= switch.items()
    assert only(events, event="sched_waking")["tid"] == 20


def test_both_viewers_are_told_of_a_loss(tmp_path, story, path):
    app = story.process(10, "app")
    story.event(1 * US, 0, "switch", next=app)
    story.event(2 * US, app, "syscall_enter", syscall="read")
    story.event(3 * US, 0, "lost", reason="ring_full", count=7)
    story.event(4 * US, app, "syscall_exit", syscall="read")
    story.event(5 * US, app, "switch")
    story.write(path)
    assert "discarded 7 events" in ctf(tmp_path, path)[1]
    events = timeline(path)
    assert only(events, name="events lost")["args"]["count"] == 7
    assert [event["ph"] for event in events] == ["i"] * 3


def test_a_ctf_folder_is_new_or_empty_and_a_failure_leaves_none(tmp_path, shop):
    out = tmp_path / "ctf"
    result = run("export", "--format", "ctf", "-o", out, "--from", "4.9s", shop)
    assert result.returncode == 1 and not out.exists()
    out.mkdir()
    assert ctf(tmp_path, shop)[0]
    result = run("export", "--format", "ctf", "-o", out, shop)
    assert result.returncode == 1 and "is not empty" in result.stderr
    assert run("export", "--format", "ctf", "-o", "-", shop).returncode == 2


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_the_timeline_has_each_io_and_no_slice_cuts_another(source):
    events = timeline(source)
    assert [e["args"] for e in events if e["cat"] == "io"] == rows("ios", source)
    lanes = defaultdict(list)
    for event in sorted(events, key=lambda event: (event["from"], -event["to"])):
        if event["ph"] != "X":
            continue
        holders = lanes[event["pid"], event["tid"]]
        holders[:] = [end for end in holders if end > event["from"]]
        assert len(holders) == (event["cat"] == "stage") and event["row"]
        assert all(event["to"] <= end for end in holders)
        holders.append(event["to"])


def test_arrows_lead_from_each_call_to_its_ios(shop):
    for source in (shop, FOREIGN / "trace.dat"):
        expected = sorted((call, io["id"]) for io in rows("ios", source) for call in io["calls"])
        assert arrows(timeline(source)) == expected != []


def test_an_arrow_follows_a_buffered_write_to_its_writeback(story, path):
    disk = story.device("sda", number(8, 0))
    app, flusher = story.process(10, "app"), story.process(20, "kworker", flags="kernel")
    page = {"file": story.file("/data", disk).id, "offset": 0}
    story.event(1 * MS, app, "call_enter", call="write", bytes=4 * KIB, **page)
    story.event(2 * MS, app, "dirty", bytes=4 * KIB, **page)
    story.event(3 * MS, app, "call_exit", result=4 * KIB)
    story.io(S, flusher, disk, 0, content="data", **page)
    events = timeline(story.write(path))
    call, io = (only(events, cat=what)["args"]["id"] for what in ("call", "io"))
    assert arrows(events) == [(call, io)]


def test_a_slow_call_carries_its_explanation(shop):
    events = timeline("-d", "sda1", "--from", "1.5s", "--to", "1.6s", shop)
    call, slowest = only(events, cat="call"), rows("why", shop)[0]
    assert (call["process"], call["tid"], call["to"] - call["from"]) == ("db", 100, 50_030_000)
    assert (call["args"]["cause"], call["args"]["verdict"]) == ("device", slowest["verdict"])
    assert slices(events, "sda") == [
        (1_500_010_000, 1_550_020_000, "write"),
        (1_500_020_000, 1_550_020_000, "on the device"),
    ]


def test_cpus_and_threads_have_rows_for_what_the_system_did(system):
    events = timeline(system)
    nasty = only(rows("events", system), event="mark")["comm"]
    assert slices(events, "CPU 0") == [(1000, 14_000, "app"), (14_000, 20_000, nasty)]
    assert slices(events, "CPU 0: irq") == [(4000, 5000, "nvme0q1")]
    assert slices(events, "CPU 0: timer") == [(7000, 8000, "high_resolution")]
    assert slices(events, "CPU 0: timer #2") == [(6000, 9000, "wheel")]
    assert slices(events, "app: running") == [(1000, 14_000, "CPU 0")]
    assert slices(events, "app: syscall") == [(3000, 10_000, "fsync")]
    assert slices(events, "app: span") == [(2000, 11_000, "checkout")]
    assert {e["name"] for e in events if e["ph"] == "i"} == {"wake", "syscall_enter", nasty}
    assert only(events, name="wake")["row"] == "app: events"
    assert slices(timeline("-p", 10, "--from", "5us", system), "CPU 0") == [(5000, 14_000, "app")]


def test_a_timeline_on_a_full_disk_is_an_error(shop):
    result = run("export", "--format", "perfetto", "-o", "/dev/full", shop)
    assert result.returncode == 1 and "No space left" in result.stderr
