"""Checks of a planted stall against the victim's own clock, and of its healthy control."""

from checks import assert_culprit, assert_explained_by, assert_planted


def assert_stall(trace, victim, reason, **culprit):
    """The victim's slowest call, which must have this culprit and reason (or one of a set)."""
    own = victim.slowest()
    call = trace.slowest_call(victim.pid)
    print(call["reason"], call["culprit"], call["stages"], own)
    assert abs(call["total_ns"] - own.total_ns) <= own.total_ns / 20, (call, own)
    assert call["reason"] in (reason if isinstance(reason, set) else {reason}), call
    assert_explained_by(call, call["reason"].split(".")[0])
    assert_culprit(call, **culprit)
    return call


def assert_healthy(trace, control, victim):
    """The same calls without the fault are much faster, and give no finding."""
    assert_planted(control, victim)
    trace.controls.append(control)
    calls = [call for call in trace.calls("-p", control.pid) if call["call"] != "open"]
    end_ns = calls[-1]["time_ns"] + calls[-1]["total_ns"]
    window = ("--from", f"{calls[0]['time_ns']}ns", "--to", f"{end_ns}ns")
    findings = trace.report(*window, "-p", control.pid)["findings"]
    assert [finding for finding in findings if finding["kind"] != "lost"] == []


def stalled_until(guest, steps, call, remedy):
    """Runs a workload, lets it hang in that system call for a while, and applies the remedy."""
    job = guest.start_workload(*steps[:-1], "say ready", steps[-1])
    guest.wait_in_syscall(job, call)
    guest.run(f"sleep 0.4; {remedy}")
    return guest.finish_workload(job)


def members_on(storage, partitions, size_mb):
    """md warns of members that share a disk, unless dm hides that."""
    return [storage.dm(f"linear {partition} 0", size_mb) for partition in partitions]
