"""Comparisons of a trace with what the kernel and the workload say."""

from collections import Counter

from lab.trace import lost_only_to_skips, where
from lab.workload import MS, SECTOR


def assert_totals_equal_stat(trace, device, stat):
    """For a device with requests, whose `stat` counts empty flushes and zeroing as writes."""
    ops = trace.device(device)["ops"]
    zeroing = ops.get("write_zeroes", {"completed": 0, "completed_bytes": 0})
    assert {
        "reads": ops["read"]["completed"],
        "writes": ops["write"]["completed"] + ops["flush"]["queued"] + zeroing["completed"],
        "discards": ops["discard"]["completed"],
        "flushes": ops["flush"]["completed"],
        "read bytes": ops["read"]["completed_bytes"],
        "written bytes": ops["write"]["completed_bytes"] + zeroing["completed_bytes"],
        "discarded bytes": ops["discard"]["completed_bytes"],
    } == {
        "reads": stat.reads,
        "writes": stat.writes,
        "discards": stat.discards,
        "flushes": stat.flushes,
        "read bytes": stat.read_sectors * SECTOR,
        "written bytes": stat.write_sectors * SECTOR,
        "discarded bytes": stat.discard_sectors * SECTOR,
    }


def assert_whole(trace):
    result = trace.run("report", "--strict")
    assert result.returncode == 0 or lost_only_to_skips(trace.report()), result.stderr


def assert_nothing_attached(guest):
    guest.run('while [ -n "$(bpftool link show)" ]; do sleep 0.1; done', timeout=20)


def assert_all_joined(rows):
    """Every row was followed from start to end, by identity."""
    assert rows
    assert [row for row in rows if row["completion"] != "done" or row["inferred"]] == []


def assert_stages_add_up(call):
    assert sum(call["stages"].values()) == call["total_ns"], call


def stage_ns(call, stage):
    return call["stages"].get(stage) or 0


def reason_ns(calls, reason):
    segments = (segment for call in calls for segment in call["segments"])
    return sum(segment["total_ns"] for segment in segments if segment["reason"] == reason)


def assert_explained_by(call, stage):
    assert_stages_add_up(call)
    assert call["cause"] == stage, call
    assert stage_ns(call, stage) > call["total_ns"] / 2, call
    assert stage_ns(call, "unknown") < call["total_ns"] / 20, call


def assert_planted(control, victim):
    """By the workloads' own clocks, so that a failure here is not iotrail's."""
    print(f"control: {control.slowest()}\nvictim: {victim.slowest()}")
    assert victim.slowest().total_ns > 100 * MS
    assert victim.slowest().total_ns > 2 * control.slowest().total_ns


def explained_call(trace, control, victim, stage):
    """The victim's slowest call, once `stage` is shown to explain it and not the control."""
    assert_planted(control, victim)
    trace.controls.append(control)
    call = trace.slowest_call(victim.pid)
    assert call["call"] == victim.slowest().call, call
    assert_explained_by(call, stage)
    # The same calls without the fault pass through some of the same stages, but briefly.
    in_control = max(stage_ns(row, stage) for row in trace.calls("-p", control.pid))
    assert in_control < stage_ns(call, stage) / 3
    assert_survives_sharing(trace, call)
    return call


def diagnosis(call):
    """What a row of `why` says, without its names."""
    culprit = call["culprit"] and (call["culprit"]["kind"], call["culprit"]["pid"])
    chain = [(link["pid"], link["cause"], link["total_ns"]) for link in call["chain"]]
    return call["stages"], call.get("reason"), call.get("certainty"), culprit, chain


def assert_survives_sharing(trace, call):
    """The smallest excerpt that has the call explains it alike, redacted or not."""
    moment = ("--from", f"{call['time_ns']}ns", "--to", f"{call['time_ns'] + 1}ns")
    selection = (*moment, "-p", call["pid"], "--op", call["call"])
    assert trace.excerpt(*selection).calls() == [call]
    assert diagnosis(trace.excerpt(*selection, "--redact").calls()[0]) == diagnosis(call)


def assert_culprit(call, **wanted):
    assert call["culprit"] is not None, call
    assert {key: call["culprit"][key] for key in wanted} == wanted, call


def owned_bytes(ios, key):
    """Bytes by one field of the I/Os' owners."""
    totals = Counter()
    for io in ios:
        for owner in io["owners"] or []:
            totals[owner[key]] += owner["bytes"]
    return dict(totals)


def written_by(report, table, key):
    """The report's `processes` or `files` that wrote anything, with their bytes."""
    return {row[key]: row["write_bytes"] for row in report[table] if row["write_bytes"]}


def actions(events):
    return Counter(event["action"] for event in where(events, layer="block"))


def named_call(trace, victim, reason, **culprit):
    """The victim's slowest call, once its length, reason and culprit are shown to be right."""
    own = victim.slowest()
    call = trace.slowest_call(victim.pid)
    assert own.total_ns > 100 * MS, own
    assert abs(call["total_ns"] - own.total_ns) < own.total_ns / 20, (own, call)
    assert call["reason"] == reason, call
    assert_explained_by(call, reason.split(".")[0])
    if culprit:
        assert_culprit(call, **culprit)
    return call


def assert_healthy(trace, control, *selection):
    trace.controls.append(control)
    assert trace.calls("-p", control.pid, *selection)
    assert trace.report("-p", control.pid, *selection)["findings"] == []
