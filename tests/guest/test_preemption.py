"""From Linux 7.0 a probe can be preempted, and the kernel then skips it for other threads."""

from collections import Counter

import pytest
from lab.trace import where

HOOKS = {"queue": "block_bio_queue", "issue": "block_rq_issue", "complete": "block_rq_complete"}
READS = 3000


@pytest.mark.conformance
@pytest.mark.expects_skips
def test_preempted_probes_mix_nothing_up_and_lose_nothing_uncounted(guest, storage, tracer):
    """A real-time reader keeps taking the CPU from two others, of which one is selected."""
    disk, ticker = storage.null_blk(irqmode=0), storage.slow_disk(1)
    groups = {name: storage.cgroup(name) for name in ("chosen", "other")}
    stop = guest.flag()
    before = {device: storage.stat(device) for device in (disk, ticker)}
    with tracer.recording("-d", disk, "-d", ticker, "--comm", "chosen") as trace:
        intruder = guest.start_workload(
            "pin cpu=1",
            "realtime",
            f"open {ticker} direct",
            "say ready",
            f"read span=1m until={stop} quiet",
        )
        jobs = {
            name: guest.start_workload(
                f"name {name}",
                f"cgroup {group}",
                "pin cpu=1",
                f"open {disk} direct",
                f"read count={READS}",
            )
            for name, group in groups.items()
        }
        runs = {name: guest.finish_workload(job) for name, job in jobs.items()}
        guest.write(stop, "")
        intruder.wait()

    everyone = ("--comm", "chosen", "--comm", "other", "--comm", "workload")
    events = trace.events(*everyone)
    seen = Counter(line.split()[0] for line in trace.dump().splitlines())
    skipped = Counter()
    for loss in where(events, event="lost"):
        assert loss["args"]["reason"] == "probe_skipped"
        skipped[loss["args"]["what"]] += loss["args"]["count"]
    print(f"seen: {seen}\nskipped: {skipped}")
    reads = sum((storage.stat(device) - stat).reads for device, stat in before.items())
    assert {name: seen[name] + skipped[hook] for name, hook in HOOKS.items()} == dict.fromkeys(
        HOOKS, reads
    )

    ios = where(trace.ios(*everyone), device=disk)
    owners = [owner for io in ios if io["completion"] == "done" for owner in io["owners"] or []]
    cgroups = {(owner["comm"], owner["cgroup"]) for owner in owners}
    assert cgroups == {("chosen", "/chosen"), ("other", "/other")}
    entries = [e for e in where(events, event="call_enter") if e["args"]["call"] == "pread"]
    assert {entry["pid"] for entry in entries} == {runs["chosen"].pid}
    own = [entry for entry in entries if entry["args"]["file"] == str(disk)]
    assert READS - skipped["sys_enter"] <= len(own) <= READS
    by_clock = {call.offset: call.total_ns for call in runs["chosen"].named("pread")}
    for call in where(
        trace.calls(), call="pread", path=str(disk), completion="done", inferred=False
    ):
        assert call["total_ns"] <= by_clock[call["offset"]] + 1000
