"""Bios joined to requests through merges, splits, requeues, errors and flush sequences."""

import errno

import pytest
from checks import actions, assert_all_joined, assert_totals_equal_stat
from faults import BAD_SECTOR, MEDIUM_ERROR
from lab.trace import total_bytes, where
from lab.workload import KIB, MIB, MS, SECTOR

HOST_BUSY = 0x8000


@pytest.mark.parametrize(
    "offsets, events",
    [
        ("0,4k,8k", {"back_merge"}),
        ("8k,4k,0", {"front_merge"}),
        ("0,8k,4k", {"front_merge", "request_merge"}),
    ],
    ids=["back", "front", "request"],
)
def test_merged_bios_make_one_io(storage, tracer, offsets, events):
    disk = storage.null_blk()
    storage.tune_queue(disk, scheduler="mq-deadline")
    steps = [f"open {disk} direct", f"write api=aio depth=3 at={offsets}"]
    trace, _ = tracer.record(steps, "-d", disk)
    stat = storage.stat(disk)

    assert (stat.writes, stat.write_merges) == (1, 2)
    (io,) = trace.ios()
    assert_all_joined([io])
    assert (io["sector"], io["bytes"]) == (0, 12 * KIB)
    seen = trace.block_events()
    assert {event["event"] for event in seen if event["action"] in ("M", "F")} == events
    assert io["time_ns"] == where(seen, action="Q")[0]["time_ns"]
    device = trace.device(disk)
    assert [device["ops"]["write"][key] for key in ("queued", "completed", "merges")] == [3, 1, 2]
    assert device["latency"]["q2c"]["count"] == 3


def test_split_write_is_one_call_with_all_its_requests(storage, tracer):
    disk = storage.null_blk()
    storage.tune_queue(disk, max_sectors_kb=64)
    trace, _ = tracer.record([f"open {disk} direct", "write size=1m"], "-d", disk)

    assert storage.stat(disk).writes >= 16
    (call,) = where(trace.calls(), call="pwrite")
    ios = trace.ios()
    assert_all_joined(ios)
    assert len(ios) == storage.stat(disk).writes
    assert total_bytes(ios) == MIB
    assert sorted(call["ios"]) == sorted(io["id"] for io in ios)
    assert all(io["calls"] == [call["id"]] for io in ios)
    assert trace.device(disk)["ops"]["write"]["queued_bytes"] == MIB


def test_requeued_request_is_one_io(storage, tracer):
    disk = storage.scsi_debug()
    storage.tune_scsi(opts=HOST_BUSY, every_nth=5)
    before = storage.stat(disk)
    trace, _ = tracer.record([f"open {disk} direct", "write count=20 stride=8k"], "-d", disk)

    events = trace.block_events()
    requeues = actions(events)["R"]
    assert requeues >= 4
    assert trace.device(disk)["ops"]["write"]["requeues"] == requeues
    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    ios = trace.ios()
    assert_all_joined(ios)
    assert len(ios) == 20
    for io in ios:
        first_issue = where(events, action="D", sector=io["sector"])[0]
        assert io["issue_ns"] == first_issue["time_ns"]


def test_dsync_write_without_fua_is_counted_once(guest, storage, tracer):
    disk = storage.loop()
    assert guest.read(f"{disk.sysfs}/queue/fua") == "0"
    assert guest.read(f"{disk.sysfs}/queue/write_cache") == "write back"
    before = storage.stat(disk)
    trace, _ = tracer.record([f"open {disk} direct dsync", "write at=1m count=10"], "-d", disk)
    stat = storage.stat(disk) - before

    assert stat.flushes >= 10
    assert_totals_equal_stat(trace, disk, stat)
    ios = trace.ios()
    assert_all_joined(ios)
    writes = where(ios, op="write")
    assert [io["bytes"] for io in writes] == [4 * KIB] * 10
    events = trace.block_events()
    queued = {event["sector"]: event for event in where(events, action="Q", op="write")}
    for io in writes:
        completions = where(events, action="C", op="write", sector=io["sector"])
        # Newer kernels send such a disk a plain write, and then a flush of its own.
        sizes = [4 * KIB, 0] if "fua" in queued[io["sector"]]["flags"] else [4 * KIB]
        assert [event["bytes"] for event in completions] == sizes
        assert io["time_ns"] + io["total_ns"] == completions[-1]["time_ns"]


def test_read_across_a_medium_error_completes_in_parts(storage, tracer):
    disk = storage.scsi_debug()
    storage.tune_scsi(opts=MEDIUM_ERROR)
    before = storage.stat(disk)
    start = (BAD_SECTOR - 64) * SECTOR
    steps = [f"open {disk} direct", f"read at={start} size=64k mayfail"]
    trace, run = tracer.record(steps, "-d", disk)

    (own,) = run.named("pread")
    assert own.result < 0
    completions = where(trace.block_events(), action="C")
    assert len(completions) > 1
    assert total_bytes(completions) == 64 * KIB
    assert (completions[0]["error"], completions[-1]["error"]) == (0, own.result)
    (io,) = trace.ios()
    assert_all_joined([io])
    assert (io["sector"], io["bytes"], io["error"]) == (start // SECTOR, 64 * KIB, own.result)
    assert io["time_ns"] + io["total_ns"] == completions[-1]["time_ns"]
    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    assert trace.device(disk)["ops"]["read"]["errors"] == 1
    assert [call["result"] for call in where(trace.calls(), call="pread")] == [own.result]


def test_failed_bio_has_its_error(storage, tracer):
    device = storage.dm("error")
    trace, run = tracer.record([f"open {device} direct", "write mayfail"], "-d", device)

    assert run.named("pwrite")[0].result == -errno.EIO
    assert [(io["op"], io["error"]) for io in trace.ios()] == [("write", -errno.EIO)]


@pytest.mark.long
def test_passthrough_is_neither_read_nor_write(guest, storage, tracer):
    disk = storage.scsi_debug()
    with tracer.recording("-d", disk) as trace:
        guest.run(f"sg_raw --request=36 {disk} 12 00 00 00 24 00")

    (io,) = trace.ios()
    assert_all_joined([io])
    assert (io["op"], io["bytes"], io["error"]) == ("passthrough", 36, 0)
    assert {event["op"] for event in trace.block_events()} == {"passthrough"}
    ops = trace.device(disk)["ops"]
    assert (ops["read"]["completed"], ops["write"]["completed"]) == (0, 0)


@pytest.mark.long
def test_flags_are_shown(guest, storage, tracer):
    disk = storage.scsi_debug()
    assert guest.read(f"{disk.sysfs}/queue/fua") == "1"
    steps = [f"open {disk} direct dsync", "write", "fsync", f"open {disk}", "read size=64k"]
    trace, _ = tracer.record(steps, "-d", disk)

    queued = where(trace.block_events(), action="Q")
    write, flush, read = (where(queued, op=op)[0] for op in ("write", "flush", "read"))
    assert "preflush" in flush["flags"]
    assert "fua" in write["flags"] and "sync" in write["flags"]
    assert "readahead" in read["flags"] and "fua" not in read["flags"]


def test_many_reads_and_writes_of_one_sector_are_not_mixed_up(storage, tracer):
    disk = storage.slow_disk(2, submit_queues=2)
    steps = [f"open {disk} direct", "readwrite threads=8 count=50 size=512 stride=0"]
    trace, run = tracer.record(steps, "-d", disk)

    ios = {io["id"]: io for io in trace.ios()}
    # What lies near a skipped probe is rightly marked as inferred.
    if not any(hook.startswith("block_") for hook in trace.skipped_hooks()):
        assert_all_joined(list(ios.values()))
    assert len(ios) == 400
    calls = [call for call in trace.calls() if call["call"] in ("pread", "pwrite")]
    own_calls = run.named("pread", "pwrite")
    for tid in {own.tid for own in own_calls}:
        in_thread = [own for own in own_calls if own.tid == tid]
        for call, own in zip(where(calls, tid=tid), in_thread, strict=True):
            (io,) = (ios[io_id] for io_id in call["ios"])
            assert "p" + io["op"] == own.call
            assert 2 * MS <= io["total_ns"] <= call["total_ns"] <= own.total_ns


def test_io_is_not_charged_to_whoever_runs_at_completion(guest, storage, tracer):
    disk = storage.slow_disk(5)
    with tracer.recording("-d", disk) as trace:
        hog = guest.start_workload("name hog", "pin cpu=1", "say ready", "spin ms=60000")
        steps = ["name reader", "pin cpu=1", f"open {disk} direct", "read count=20"]
        beside_hog = guest.workload(*steps)
        hog.signal("KILL")
        beside_idle = guest.workload(*steps)

    submitters = [(io["submitter"]["pid"], io["submitter"]["comm"]) for io in trace.ios()]
    assert submitters == [(beside_hog.pid, "reader")] * 20 + [(beside_idle.pid, "reader")] * 20


def test_latency_summary_agrees_with_the_events(storage, tracer):
    disk = storage.slow_disk(10)
    storage.tune_queue(disk, scheduler="mq-deadline")
    trace, _ = tracer.record([f"open {disk} direct", "read count=21"], "-d", disk)

    events = trace.block_events()
    latency = trace.device(disk)["latency"]
    for name in ("q2g", "g2i", "i2d", "i2c", "d2c", "q2c"):
        starts, ends = (where(events, action=action) for action in name.upper().split("2"))
        spans = sorted(b["time_ns"] - a["time_ns"] for a, b in zip(starts, ends, strict=True))
        summary = latency[name]
        assert (summary["count"], summary["min_ns"], summary["max_ns"]) == (21, spans[0], spans[-1])
        assert summary["mean_ns"] == pytest.approx(sum(spans) / 21, abs=1)
        assert summary["p50_ns"] == pytest.approx(spans[10], rel=0.01)
    assert latency["d2c"]["min_ns"] >= 10 * MS
