"""The kernel's own totals, against each device's `stat` and the workload's clock."""

import re

from faults import BAD_SECTOR, MEDIUM_ERROR
from lab.metrics import Page
from lab.storage import NULL_BLK
from lab.tracer import WITH_CAPABILITIES, iotrail
from lab.workload import KIB, SECTOR


def start_serving(guest, *options):
    """Runs it as the systemd unit does. Returns the job, and a function that scrapes it."""
    guest.run("/run/busybox ip link set lo up")
    job = guest.start(f"exec {WITH_CAPABILITIES} {iotrail('metrics', *options)}")
    job.wait_for("/metrics")
    url = re.search(r"http://\S+", job.stderr)[0]
    return job, lambda: Page(guest.run(f"/run/busybox wget -q -Y off -O - {url}"))


def assert_equals_stat(page, disk, stat, empty_flushes=0):
    """`stat` counts an empty request for a flush as a write too."""
    requests = page.by("op", "requests_total", device=disk)
    sizes = page.by("op", "transferred_bytes_total", device=disk)
    assert [requests.get(op, 0) for op in ("read", "write", "discard", "flush")] == [
        stat.reads,
        stat.writes - empty_flushes,
        stat.discards,
        stat.flushes,
    ]
    assert [sizes.get(op, 0) / SECTOR for op in ("read", "write", "discard")] == [
        stat.read_sectors,
        stat.write_sectors,
        stat.discard_sectors,
    ]


def test_requests_are_counted_once_and_timed(guest, storage, tracer):
    cached, failing, untimed = storage.loop(), storage.scsi_debug(), storage.null_blk(irqmode=0)
    storage.tune_queue(untimed, scheduler="none", iostats=0)
    storage.tune_scsi(opts=MEDIUM_ERROR)
    before = {disk: storage.stat(disk) for disk in (cached, failing)}
    job, scrape = start_serving(guest)
    at_start = scrape()

    slow = storage.slow_disk(40)
    # Its partition scan is over by now.
    scanned = scrape()
    reads = guest.workload(f"open {slow} direct", "read count=3").named("pread")
    guest.workload(
        f"open {cached} direct dsync",
        "write count=10 size=8k",
        "read size=512",
        "read size=132k",
        "discard at=0 size=16m",
        f"open {untimed} direct",
        "read count=7",
        f"open {failing} direct",
        f"read at={(BAD_SECTOR - 64) * SECTOR} size=64k mayfail",
    )
    page = scrape()

    assert "http://127.0.0.1:9747/metrics" in job.stderr
    assert re.findall(r"(\w+):2613 0+:0+ 0A", guest.run("cat /proc/net/tcp*")) == ["0100007F"]
    assert at_start.total("errors_total", device=failing) == 0

    # Without FUA, each write completes twice, and is followed by an empty request for a flush.
    assert_equals_stat(page, cached, storage.stat(cached) - before[cached], empty_flushes=10)
    assert page.total("flushes_total", device=cached) >= 10
    writes = page.by("le", "request_size_bytes_bucket", device=cached, op="write")
    assert (writes["4096"], writes["8192"], writes["+Inf"]) == (0, 10, 10)
    sizes = page.by("le", "request_size_bytes_bucket", device=cached, op="read")
    assert (sizes["512"], sizes["131072"], sizes["262144"]) == (1, 1, 2)
    assert page.total("request_duration_seconds_count", device=cached, op="write") == 10

    # It completes in parts: one request, of its whole size.
    assert_equals_stat(page, failing, storage.stat(failing) - before[failing])
    parted = page.by("le", "request_size_bytes_bucket", device=failing, op="read")
    assert (parted["32768"], parted["65536"]) == (0, 1)
    assert page.total("errors_total", op="read") == page.total("errors_total", device=failing) == 1

    assert page.total("untimed_requests_total", device=untimed) == 7
    assert page.total("request_duration_seconds_count", device=untimed) == 0

    # This disk came after the start.
    assert_equals_stat(page, slow, storage.stat(slow))
    durations = page.by("le", "request_duration_seconds_bucket", device=slow, op="read")
    seconds = page.total("request_duration_seconds_sum", device=slow)
    seconds -= scanned.total("request_duration_seconds_sum", device=slow)
    assert (durations["0.032768"], durations["+Inf"]) == (0, storage.stat(slow).reads)
    for limit, count in durations.items():
        assert count >= sum(read.total_ns <= float(limit) * 1e9 for read in reads)
    assert 3 * 0.040 <= seconds <= sum(read.total_ns for read in reads) / 1e9
    assert page.total("lost_total") == 0

    # A disk's rows are given up once it has gone and they are at rest. Its series carry on.
    earlier, power = storage.stat(slow).reads, f"{NULL_BLK}/{slow.name}/power"
    guest.write(power, 0)
    assert slow.name not in scrape().by("device", "device_info")
    guest.write(power, 1)
    guest.workload(f"open {slow} direct", "read count=2")
    assert scrape().total("requests_total", device=slow) == earlier + storage.stat(slow).reads
    assert tracer.stop(job).stdout == ""


def test_cgroups_stacked_devices_and_device_time(guest, storage, tracer):
    disk, other = storage.slow_disk(40, hw_queue_depth=1), storage.null_blk()
    storage.tune_queue(disk, scheduler="mq-deadline", nr_requests=16, max_sectors_kb=64)
    upper = storage.dm_crypt(disk)
    names = ["db", 'o"dd', "c", "d", "e", "f", "g"]
    groups = [storage.cgroup(name.replace('"', r"\"")).replace("\\", "") for name in names]
    options = ("--by-cgroup", "--stacked", "--device-time", "--max-series", 6, "--listen", 0)
    job, scrape = start_serving(guest, "-d", upper, *options)

    guest.workload(f"cgroup {groups[0]}", f"open {upper} direct", "write size=256k")
    guest.workload(f"cgroup {groups[1]}", f"open {upper} direct", "write count=2")
    guest.workload(f"open {other} direct", "write")
    writes = scrape()
    steps = [step for group in groups[2:] for step in (f"cgroup {group}", "read")]
    guest.workload(f"open {disk} direct", *steps)
    page = scrape()

    # dm-crypt's own threads submit these.
    for device in (upper, disk):
        by_cgroup = writes.by("cgroup", "transferred_bytes_total", device=device)
        assert by_cgroup == {"/db": 256 * KIB, r"/o\"dd": 8 * KIB, "other": 0}
    assert writes.by("device", "requests_total") == {upper.name: 3, disk.name: 4 + 2}

    # One slot serves the four pieces in turn, so all but the first wait in the queue.
    whole = writes.total("request_duration_seconds_sum", device=disk, cgroup="/db")
    served = writes.total("device_duration_seconds_sum", device=disk, cgroup="/db")
    assert 4 * 0.040 <= served < whole - 0.040
    assert writes.total("request_duration_seconds_sum", device=upper, cgroup="/db") >= served

    # Four of the six rows for cgroups were taken.
    readers = page.by("cgroup", "requests_total", device=disk, op="read")
    assert readers == {"/c": 1, "/d": 1, "other": 3}
    assert page.total("lost_total") == 0
    tracer.stop(job)


def test_what_finds_no_series_is_counted_as_lost(guest, storage, tracer):
    disks = [storage.null_blk(irqmode=0) for _ in range(2)]
    job = tracer.start("metrics", "--print", "--max-series", 1)
    for disk in disks:
        guest.workload(f"open {disk} direct", "write count=5", "read count=5")
    page = Page(tracer.stop(job).stdout)

    assert page.total("series") == page.total("series_limit") == 1
    assert page.total("requests_total") + page.total("lost_total", reason="series_limit") == 20
