"""Views that trace live, against a recording made at the same time."""

import json
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from lab.guest import Guest
from lab.storage import Storage
from lab.trace import EVERY_CALL, hooks_skipped_in, parse_rows, where
from lab.tracer import Tracer, iotrail
from lab.workload import Run, workload

# Each tracer reads the clock for itself, so times and what follows from them differ.
SAME_IN_BOTH = {
    "events": ("cpu", "pid", "event", "action", "device", "op", "flags", "sector", "bytes"),
    "ios": ("device", "op", "sector", "bytes", "error", "submitter", "completion", "inferred"),
    "why": ("call", "api", "pid", "tid", "comm", "path", "offset", "bytes", "result"),
}


@pytest.fixture(scope="module")
def both(machine):
    with Guest(machine) as guest:
        tracer = Tracer(guest, "live")
        disk = Storage(guest).loop()
        live = {
            "events": tracer.start("events", "--json", disk),
            "ios": tracer.start("ios", "--json", "-d", disk),
            "why": tracer.start("why", "--json", "--top", EVERY_CALL, "-d", disk),
            "report": tracer.start("report", "--json", "-d", disk),
        }
        with tracer.recording("-d", disk) as trace:
            # Tracers that it preempts within a probe would make the kernel skip its own events.
            guest.run("; ".join(f"taskset -ap 1 {job.pid}" for job in tracer.jobs))
            guest.workload(
                "pin cpu=1",
                f"open {disk} direct",
                "write size=16k count=5 fsync",
                "read api=aio depth=4 count=8",
                "readwrite threads=4 count=20 stride=8k",
            )
        results = {view: tracer.stop(job) for view, job in live.items()}
    warnings = " ".join(result.stderr for result in results.values())
    skipped = trace.skipped_hooks() | hooks_skipped_in(warnings)
    output = {view: result.stdout for view, result in results.items()}
    return SimpleNamespace(trace=trace, output=output, disk=disk, skipped_hooks=lambda: skipped)


@pytest.mark.parametrize("view", SAME_IN_BOTH)
def test_list_is_the_same_live_and_from_a_file(both, view):
    def essence(rows):
        rows = where(rows, layer="block") if view == "events" else rows
        return Counter(json.dumps([row[name] for name in SAME_IN_BOTH[view]]) for row in rows)

    recorded = both.trace.calls() if view == "why" else both.trace.rows(view)
    assert len(recorded) > 80
    assert essence(parse_rows(both.output[view])) == essence(recorded)


def test_report_is_the_same_live_and_from_a_file(both):
    live, recorded = json.loads(both.output["report"]), both.trace.report()
    assert recorded["actions"]["Q"] > 80
    assert live["actions"] == recorded["actions"]
    (device,) = where(live["devices"], name=both.disk)
    for op, totals in both.trace.device(both.disk)["ops"].items():
        # Each recorder reads the clock for itself.
        times = {name: None for name in totals if name.endswith("_ns")}
        assert device["ops"][op] | times == totals | times


def test_events_are_in_time_order_across_cpus(guest, storage, tracer):
    disk = storage.null_blk(submit_queues=2)
    live = tracer.start("events", "--json", "-e", "block", disk)
    start = guest.flag()
    jobs = [
        guest.start_workload(
            f"pin cpu={cpu}", f"open {disk} direct", "say ready", f"await {start}", "read count=300"
        )
        for cpu in (0, 1)
    ]
    guest.write(start, "")
    for job in jobs:
        job.wait()

    events = where(parse_rows(tracer.stop(live).stdout), layer="block")
    assert Counter(event["cpu"] for event in where(events, action="Q")) == {0: 300, 1: 300}
    times = [event["time_ns"] for event in events]
    assert times == sorted(times)


def test_events_appear_at_once_and_ctrl_c_prints_totals(guest, storage, tracer):
    disk = storage.null_blk()
    live = tracer.start("events", disk)
    guest.workload(
        f"open {disk} direct",
        "read count=13",
        "write api=aio depth=3 count=21",
        "read at=505679872",
    )
    live.wait_for("987656", timeout=20)

    totals = tracer.stop(live).stderr.lower()
    for word in ("queued", "completed", "merged", "missed"):
        assert word in totals
    (writes,) = re.findall(r"^.*write.*$", totals, re.MULTILINE)
    assert {"21", "7", "14"} <= set(re.findall(r"\d+", writes))


@pytest.mark.conformance
def test_why_explains_a_command(guest, storage):
    disk = storage.slow_disk(300)
    command = workload("name app", f"open {disk} direct", "write")
    output = guest.run(f"{iotrail('why', '--json', '--top', 1)} -- sh -c \"{command} >/tmp/own\"")

    (call,) = parse_rows(output)
    own = Run.parse(guest.run("cat /tmp/own"))
    assert (call["call"], call["pid"], call["cause"]) == ("pwrite", own.pid, "device")
