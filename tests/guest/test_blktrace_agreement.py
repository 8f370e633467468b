"""Every action, against blktrace running at the same time."""

from collections import Counter

import pytest
from checks import actions
from lab import blktrace
from lab.trace import where

HOST_BUSY = 0x8000


def assert_same_events(trace, device, capture):
    ours = where(trace.block_events(), device=device)
    if capture.lacks_fua:
        ours = [event for event in ours if "fua" not in (event["flags"] or [])]
    assert actions(ours) == Counter(event.action for event in capture.events)
    # blktrace writes sector 0 for a flush, which has none.
    assert Counter(
        (event["action"], event["sector"] or 0, event["bytes"])
        for event in ours
        if event["action"] in ("Q", "G", "I", "D", "R", "C")
    ) == Counter(
        (event.action, event.sector, event.bytes)
        for event in capture.events
        if event.action in ("Q", "G", "I", "D", "R", "C")
    )


def test_every_action_on_a_partitioned_scsi_disk(guest, storage, tracer):
    disk = storage.scsi_debug(lbpu=1)
    (partition,) = storage.partitions(disk, (8, 48))
    storage.tune_queue(disk, scheduler="mq-deadline", max_sectors_kb=64, nr_requests=16)
    storage.tune_scsi(opts=HOST_BUSY, every_nth=23)
    with blktrace.capturing(guest, disk) as capture:
        with tracer.recording("-d", disk, "--actions", "all") as trace:
            guest.workload(
                f"open {partition} direct",
                "write api=aio depth=4 at=0,4k,8k,12k",
                "write api=aio depth=4 at=12k,8k,4k,0",
                "write api=aio depth=3 at=0,8k,4k",
                "read api=aio depth=64 count=64 stride=16k",
                "write size=1m count=2 fsync",
                "readwrite threads=4 count=40 random span=32m",
                "discard size=1m",
            )

    assert {event.action for event in capture.events} >= set("QGMFPUIXADRC")
    assert_same_events(trace, disk, capture)
    reported = {action: count for action, count in trace.report()["actions"].items() if count}
    assert reported == Counter(event.action for event in capture.events)


@pytest.mark.long
def test_filesystem_on_nvme(guest, storage, tracer):
    disk = storage.nvme()
    folder = storage.filesystem("ext4", disk)
    guest.run(f"sync -f {folder}")
    with blktrace.capturing(guest, disk) as capture:
        with tracer.recording("-d", disk, "--actions", "all") as trace:
            guest.workload(
                f"open {folder}/a",
                "write size=64k count=10 fsync threads=2",
                "evict",
                "read size=64k count=10",
                f"scatter {folder} count=30",
                "syncfs",
            )

    assert len(capture.events) > 200
    assert_same_events(trace, disk, capture)


@pytest.mark.long
def test_striped_device_without_requests(guest, storage, tracer):
    device = storage.dm(f"striped 2 128 {storage.null_blk()} 0 {storage.null_blk()} 0")
    with blktrace.capturing(guest, device) as capture:
        with tracer.recording("-d", device, "--actions", "all") as trace:
            guest.workload(f"open {device} direct", "write size=256k count=4", "read count=10")

    assert {event.action for event in capture.events} >= set("QXC")
    assert_same_events(trace, device, capture)
