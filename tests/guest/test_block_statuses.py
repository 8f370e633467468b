"""Where kernels differ on what a completion means, against the workload's own results."""

import errno

from checks import assert_all_joined, assert_totals_equal_stat, assert_whole, owned_bytes
from lab.metrics import Page
from lab.trace import where
from lab.tracer import iotrail
from lab.workload import KIB, MIB, MS, Run, workload

ZONE_MB = 8


def test_a_bio_that_would_not_wait_is_no_failure(guest, storage, tracer):
    disk = storage.slow_disk(5, hw_queue_depth=2)
    storage.tune_queue(disk, scheduler="none")
    upper = storage.dm(f"linear {disk} 0")
    reads = "read count=16 stride=64k api=io_uring depth=16"
    before = storage.stat(disk)
    metrics = tracer.start("metrics", "--print", "--stacked", "-d", upper)
    steps = [f"open {disk} direct", reads, f"open {upper} direct", reads]
    trace, _ = tracer.record(steps, "-d", upper, "-d", disk)
    page = Page(tracer.stop(metrics).stdout)

    assert where(trace.block_events(), device=disk, error=-errno.EAGAIN)
    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    for device, count in ((disk, 32), (upper, 16)):
        totals = trace.device(device)["ops"]["read"]
        assert totals["queued_bytes"] == totals["completed_bytes"] == count * 4 * KIB
        assert totals["errors"] == page.total("errors_total", device=device) == 0
        assert totals["turned_away"] > 0
        assert page.total("transferred_bytes_total", device=device) == count * 4 * KIB
    assert not where(trace.report()["findings"], kind="errors")
    assert all(io["calls"] for io in trace.ios())


def test_an_io_has_the_error_that_its_caller_got(guest, storage, tracer):
    few_open = storage.null_blk(64, zoned=1, zone_size=ZONE_MB, zone_max_open=1)
    few_active = storage.null_blk(64, zoned=1, zone_size=ZONE_MB, zone_max_active=1)
    guest.run(f"blkzone open --count 1 {few_open}")
    guest.workload(f"open {few_active} direct", "write")
    write = f"write at={ZONE_MB}m mayfail"
    steps = [f"open {few_open} direct", write, f"open {few_active} direct", write]
    trace, run = tracer.record(steps, "-d", few_open, "-d", few_active)

    results = [call.result for call in run.named("pwrite")]
    assert results == [-errno.ETOOMANYREFS, -errno.EOVERFLOW]
    assert [io["error"] for io in where(trace.ios(), op="write")] == results


def test_zone_appends_keep_their_owner(guest, storage, tracer):
    native = storage.ram_disk(256, zoned=1, zone_size=ZONE_MB)
    emulated = storage.scsi_debug(256, zbc=2, zone_size_mb=ZONE_MB, sector_size=4096)
    folders = [storage.filesystem("btrfs", disk) for disk in (native, emulated)]
    # Only the first lands at the start of the zone, where all of them are queued.
    write = "write size=256k count=4 fsync"
    steps = [step for folder in folders for step in (f"open {folder}/a", write)]
    trace, run = tracer.record(steps, "-d", native, "-d", emulated)

    for disk, folder in zip((native, emulated), folders):
        assert where(trace.block_events(), device=disk, action="Q", op="zone_append")
        data = where(trace.ios(), device=disk, kind="data")
        assert_all_joined(data)
        assert owned_bytes(data, "path") == {f"{folder}/a": MIB}
        assert owned_bytes(data, "pid") == {run.pid: MIB}
    assert where(trace.report()["processes"], pid=run.pid)[0]["write_bytes"] == 2 * MIB


def test_metrics_take_no_start_time_from_an_earlier_request(guest, storage, tracer):
    disk = storage.scsi_debug(max_queue=1)
    storage.tune_queue(disk, scheduler="none")
    guest.workload(f"open {disk} direct", "read count=8", "sleep ms=600")
    metrics = tracer.start("metrics", "--print", "-d", disk)
    guest.run(f"sg_turs {disk}")
    storage.tune_queue(disk, iostats=0)
    run = guest.workload(f"open {disk} direct", "read count=8", "fsync")
    page = Page(tracer.stop(metrics).stdout)

    seconds = page.by("op", "request_duration_seconds_sum")
    assert page.total("requests_total", op="read") == 8
    assert seconds["read"] <= sum(call.total_ns for call in run.named("pread")) / 1e9
    assert seconds["passthrough"] < 0.6
    assert page.total("request_duration_seconds_count", op="flush") == 1


def test_a_time_namespace_shifts_nothing(guest, storage, tracer):
    disk = storage.slow_disk(20)
    trace = tracer.new_trace()
    record = iotrail("record", "-o", trace.path, "-d", disk)
    command = workload(f"open {disk} direct", "read count=3", "sleep ms=100")
    run = Run.parse(guest.run(f"unshare --fork --monotonic -2 -T {record} -- {command}"))

    report, calls = trace.report(), where(trace.calls(), call="pread")
    assert_whole(trace)
    assert len(calls) == 3
    for call, own in zip(calls, run.named("pread")):
        assert 20 * MS <= call["total_ns"] <= own.total_ns
        assert call["time_ns"] + call["total_ns"] + 100 * MS <= report["trace"]["duration_ns"]
