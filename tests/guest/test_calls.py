"""Reads, writes and fsync, against the workload's own account of them."""

import errno
import statistics

from checks import (
    assert_all_joined,
    assert_explained_by,
    assert_planted,
    assert_stages_add_up,
    stage_ns,
)
from faults import adjustable_disk, flood, one_slot_disk, read_behind_flood
from lab.trace import total_bytes, where
from lab.workload import KIB, MS

TRANSFERS = ("read", "write", "pread", "pwrite", "preadv", "pwritev")


def test_each_call_has_its_arguments_and_its_io(storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    steps = ["name app", f"open {folder}/table direct", "fallocate size=1m"]
    for number, api in enumerate(("positioned", "plain", "vectored"), 1):
        options = f"api={api} at={number * 64}k size={number * 8}k"
        steps += [f"write {options}", f"read {options}"]
    trace, run = tracer.record(steps, "-d", folder)

    calls = [call for call in trace.calls() if call["call"] in TRANSFERS]
    assert_all_joined(calls)
    for call, own in zip(calls, run.named(*TRANSFERS), strict=True):
        fields = ("call", "pid", "tid", "offset", "bytes", "result")
        assert [call[name] for name in fields] == [getattr(own, name) for name in fields]
        assert (call["api"], call["comm"], call["path"]) == ("syscall", "app", f"{folder}/table")
        assert_stages_add_up(call)
        ios = trace.ios_of(call)
        assert total_bytes(where(ios, kind="data")) == own.bytes
        assert call["time_ns"] + call["to_block_ns"] == min(io["time_ns"] for io in ios)


def test_failed_and_short_calls_have_their_results(storage, tracer):
    disk = storage.null_blk(size_mb=1)
    steps = [f"open {disk} direct", "write at=1 mayfail", "read at=1020k size=8k mayfail"]
    trace, run = tracer.record(steps, "-d", disk)

    assert [own.result for own in run.named(*TRANSFERS)] == [-errno.EINVAL, 4 * KIB]
    write, read = (call for call in trace.calls() if call["call"] in TRANSFERS)
    assert (write["result"], write["ios"], write["to_block_ns"]) == (-errno.EINVAL, [], None)
    assert (read["bytes"], read["result"]) == (8 * KIB, 4 * KIB)


def test_only_an_uncached_read_waits_for_the_disk(storage, tracer):
    disk = storage.slow_disk(300)
    trace, _ = tracer.record([f"open {disk}", "read at=1m", "read at=1m"], "-d", disk)

    miss, hit = where(trace.calls(), call="pread")
    assert_explained_by(miss, "device")
    assert [io["op"] for io in trace.ios_of(miss)] == ["read"]
    assert (hit["ios"], stage_ns(hit, "device")) == ([], 0)


def test_slow_disk_total_is_within_two_percent_of_the_workloads_clock(storage, tracer):
    disk = storage.slow_disk(400)
    trace, run = tracer.record([f"open {disk} direct", "write count=3"], "-d", disk)

    own_calls = run.named("pwrite")
    assert min(own.total_ns for own in own_calls) >= 400 * MS
    shares = []
    for call, own in zip(where(trace.calls(), call="pwrite"), own_calls, strict=True):
        assert_explained_by(call, "device")
        shares.append(call["total_ns"] / own.total_ns)
    # The median, as the host can stop the guest between the workload's clock and its call.
    assert 0.98 <= statistics.median(shares) and max(shares) <= 1
    assert disk.name in trace.text("why", "--top", 1)


def test_flooded_one_slot_queue_is_the_cause(guest, storage, tracer):
    disk = one_slot_disk(storage)
    control = guest.workload(*read_behind_flood(disk))
    with flood(guest, disk):
        trace, victim = tracer.record(read_behind_flood(disk), "-d", disk)

    assert_planted(control, victim)
    call = trace.slowest_call(victim.pid)
    assert_explained_by(call, "queue")
    (io,) = trace.ios_of(call)
    assert io["queue_ns"] > io["device_ns"] > 4 * MS


def test_each_fsync_is_tied_to_its_flush(storage, tracer):
    disk = storage.scsi_debug()
    storage.tune_scsi(delay=3)
    before = storage.stat(disk)
    trace, run = tracer.record([f"open {disk}", "write count=10 fsync"], "-d", disk)

    assert (storage.stat(disk) - before).flushes == 10
    assert min(own.total_ns for own in run.named("fsync")) > 100 * MS
    ios = trace.ios()
    assert (len(where(ios, op="write")), len(where(ios, op="flush"))) == (10, 10)
    shares = []
    for call, own in zip(where(trace.calls(), call="fsync"), run.named("fsync"), strict=True):
        assert [io["op"] for io in ios if io["id"] in call["ios"]] == ["write", "flush"]
        assert_stages_add_up(call)
        assert stage_ns(call, "flush") > 100 * MS and stage_ns(call, "device") > 4 * MS
        shares.append(call["total_ns"] / own.total_ns)
    assert 0.98 <= statistics.median(shares) and max(shares) <= 1


def test_a_threads_first_call_keeps_the_sleep_from_before_it_touched_storage(
    guest, storage, tracer
):
    """Its path gives no hint, so the call is not known to be on the disk until after its wait."""
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk, "dirsync")
    guest.run(f"ln -s {folder} /tmp/alias; touch {folder}/old")
    guest.defer("rm /tmp/alias")
    start = guest.flag()
    with tracer.recording("-d", disk) as trace:
        job = guest.start_workload(
            "say ready", f"await {start}", "sleep ms=200", "open /tmp/alias/new", "write"
        )
        storage.tune_scsi(delay=100)
        holder = guest.start_workload(f"post {start}", f"unlink {folder}/old")
        holder.wait()
        storage.tune_scsi(delay=0)
        job.wait()

    events = trace.events("-p", job.pid)
    entry = next(e for e in where(events, event="call_enter") if e["args"]["call"] == "open")
    assert entry["args"]["late_ns"] > 100 * MS
    call = where(trace.calls("-p", job.pid), call="open")[0]
    assert call["stages"]["lock"] + call["stages"]["journal"] > 0.9 * entry["args"]["late_ns"], call
    waits = [event["args"] for event in where(events, event="wait")]
    assert any(wait.get("hint") == "lock" and wait["asleep_ns"] > 100 * MS for wait in waits), waits
