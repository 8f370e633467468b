"""A trace must account for every event that it does not hold."""

import time

import pytest
from checks import actions, assert_whole
from lab.trace import where
from lab.workload import MS


@pytest.mark.parametrize("letters", ["QGDC", "C"])
def test_recorded_plus_lost_equals_the_kernels_count(guest, storage, tracer, letters):
    """With one letter, this also shows that the others never took room in the ring."""
    disk = storage.null_blk(irqmode=0)
    storage.tune_queue(disk, scheduler="none")
    trace, stop = tracer.new_trace(), guest.flag()
    options = ("-d", disk, "-e", "block", "--actions", letters, "--buffer", "64K")
    before = storage.stat(disk)
    recorder = tracer.start("record", "-o", trace.path, *options)
    reader = guest.start_workload(
        f"open {disk} direct", "say ready", f"read random span=256m until={stop} quiet"
    )
    recorder.signal("STOP")
    guest.workload(f"open {disk} direct", "read count=5000 quiet")
    time.sleep(2)
    recorder.signal("CONT")
    guest.write(stop, "")
    reader.wait()
    summary = tracer.stop(recorder).stderr

    reads = (storage.stat(disk) - before).reads
    report = trace.report()
    lost = report["trace"]["lost"]["total"]
    assert lost > 0
    assert sum(report["actions"][letter] for letter in letters) + lost == len(letters) * reads
    assert str(lost) in summary.replace(",", "")
    for view in ("events", "ios", "why", "report"):
        result = trace.run(view, "--strict", "--json")
        assert result.returncode == 3 and result.stderr, view


def test_ios_across_a_gap_are_not_paired_wrongly(guest, storage, tracer):
    disk = storage.slow_disk(1)
    trace, stop = tracer.new_trace(), guest.flag()
    recorder = tracer.start("record", "-o", trace.path, "-d", disk, "--buffer", "64K")
    reader = guest.start_workload(
        f"open {disk} direct", "say ready", f"read threads=4 random span=256m until={stop}"
    )
    recorder.signal("STOP")
    guest.workload(f"open {disk} direct", "read count=250 threads=4 quiet", "sleep ms=1000")
    recorder.signal("CONT")
    guest.workload("sleep ms=300")
    guest.write(stop, "")
    run = guest.finish_workload(reader)
    tracer.stop(recorder)

    assert trace.report()["trace"]["lost"]["total"] > 0
    for rows in (trace.ios("-p", run.pid), trace.calls("-p", run.pid)):
        certain = [row for row in rows if row["completion"] == "done" and not row["inferred"]]
        assert max(row["total_ns"] for row in certain) <= run.slowest().total_ns


def test_default_buffers_keep_up_with_both_cpus(storage, tracer):
    disk = storage.null_blk(irqmode=0, submit_queues=2)
    steps = [f"open {disk} direct", "read threads=2 count=5000 random span=256m quiet"]
    trace, _ = tracer.record(steps, "-d", disk)

    assert actions(trace.events("--actions", "C")) == {"C": 10000}
    assert_whole(trace)


def test_killed_recorder_leaves_a_readable_trace(guest, storage, tracer):
    disk = storage.null_blk()
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path, "-d", disk)
    guest.workload(f"open {disk} direct", "write count=100")
    deadline = time.monotonic() + 30
    while len(trace.run("ios", "--json").stdout.splitlines()) < 100:
        assert time.monotonic() < deadline, "an idle recorder keeps events to itself"
        time.sleep(0.2)
    recorder.signal("KILL")
    recorder.wait(check=False)

    assert len(trace.ios()) == 100
    assert trace.report()["trace"]["complete"] is False
    assert trace.run("ios", "--strict").returncode == 3


def test_a_cgroup_whose_name_was_dropped_is_named_again(guest, storage, tracer):
    """Only its bios tell of the cgroup, and the first of them finds the ring full."""
    first, second = storage.null_blk(irqmode=0), storage.null_blk(irqmode=0)
    trace, stop = tracer.new_trace(), guest.flag()
    dirty = [step for disk in (first, second) for step in (f"open {disk}", "write")]
    tenant = f"cgroup {storage.cgroup('tenant')}"
    # The last close of a disk would write its pages.
    holder = guest.start(f"exec 3<{first} 4<{second}; while [ ! -e {stop} ]; do sleep 0.5; done")
    guest.workload("sleep ms=300", tenant, *dirty)
    recorder = tracer.start(
        "record", "-o", trace.path, "-d", first, "-d", second, "-e", "block", "--buffer", "64K"
    )
    recorder.signal("STOP")
    fill = (f"open {first} direct", "read at=1m count=2000 quiet")
    guest.workload("pin cpu=0", *fill, "fsync")
    recorder.signal("CONT")
    guest.workload("sleep ms=500", "pin cpu=0", f"open {second}", "fsync")
    tracer.stop(recorder)
    guest.write(stop, "")
    holder.wait()

    writes = [io for io in trace.ios("-d", second.name) if io["op"] == "write" and io["bytes"]]
    assert trace.report()["trace"]["lost"]["total"] > 0
    assert [owner["cgroup"] for io in writes for owner in io["owners"]] == ["/tenant"]


def test_an_exit_counts_the_sleeps_whose_waits_were_dropped(guest, storage, tracer):
    """One read sleeps for each of its pages, and the ring is full for a while in the middle."""
    slow, fast = storage.slow_disk(400), storage.null_blk(irqmode=0)
    storage.tune_queue(slow, read_ahead_kb=0)
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path, "-d", slow, "-d", fast, "--buffer", "64K")
    reader = guest.start_workload(
        "pin cpu=1", f"open {slow}", "read", "say ready", "read at=1m size=32k"
    )
    recorder.signal("STOP")
    guest.workload("pin cpu=1", f"open {fast} direct", "read count=900 quiet", "sleep ms=900")
    recorder.signal("CONT")
    reader.wait()
    tracer.stop(recorder)

    exits = [e["args"] for e in where(trace.events(), event="call_exit", pid=reader.pid)]
    (whole,), (broken,) = where(exits, result=4096), where(exits, result=32768)
    assert "switches_counted" in whole["flags"] and not whole["unseen_switches"]
    assert broken["unseen_switches"] >= 2
    assert broken["ran_ns"] < 400 * MS
