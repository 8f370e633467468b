"""Counts and sizes, against the device's own `stat` file."""

import pytest
from checks import assert_all_joined, assert_totals_equal_stat
from lab.storage import FILESYSTEMS, Device
from lab.trace import total_bytes, where
from lab.workload import KIB, MIB, SECTOR

DISKS = {
    "scsi": lambda storage: storage.scsi_debug(lbpu=1),
    "nvme": lambda storage: storage.nvme(),
    "loop": lambda storage: storage.loop(),
    "null_blk": lambda storage: storage.ram_disk(discard=1, submit_queues=2),
}

BIO_BASED = {
    "zram": lambda storage: storage.zram(),
    "dm": lambda storage: storage.dm(f"linear {storage.null_blk()} 0"),
    "md": lambda storage: storage.md(1, [storage.null_blk(), storage.null_blk()]),
}


def mixed_workload(disk):
    return [
        f"open {disk} direct",
        "write size=64k count=20 fsync",
        "readwrite threads=4 count=50 random span=32m",
        "read api=aio depth=16 count=64",
        "write size=4m",
        "discard at=8m size=1m",
        f"open {disk} direct dsync",
        "write count=5",
        f"open {disk}",
        "write at=16m size=16k count=64",
        "fsync",
        "read at=24m size=64k count=8",
    ]


@pytest.mark.parametrize("kind", DISKS)
def test_mixed_workload_equals_stat(storage, tracer, kind):
    disk = DISKS[kind](storage)
    before = storage.stat(disk)
    trace, _ = tracer.record(mixed_workload(disk), "-d", disk)
    stat = storage.stat(disk) - before

    assert min(stat.reads, stat.writes, stat.discards, stat.read_merges, stat.write_merges) > 0
    assert_totals_equal_stat(trace, disk, stat)
    ops = trace.device(disk)["ops"]
    assert (ops["read"]["merges"], ops["write"]["merges"]) == (stat.read_merges, stat.write_merges)
    ios = trace.ios()
    assert_all_joined(ios)
    assert total_bytes(where(ios, op="write")) == stat.write_sectors * SECTOR


@pytest.mark.parametrize("scheduler", ["mq-deadline", "bfq"])
def test_schedulers_equal_stat(guest, storage, tracer, scheduler):
    disk = storage.loop()
    guest.run("modprobe bfq")
    storage.tune_queue(disk, scheduler=scheduler)
    before = storage.stat(disk)
    with tracer.recording("-d", disk) as trace:
        guest.workload(*mixed_workload(disk))

    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    ios = trace.ios()
    assert_all_joined(ios)
    inserted = [io for io in ios if io["insert_ns"] is not None]
    assert len(inserted) > len(ios) / 2
    assert all(io["time_ns"] <= io["insert_ns"] <= io["issue_ns"] for io in inserted)


@pytest.mark.parametrize("kind", FILESYSTEMS)
def test_filesystem_from_mkfs_to_unmount_equals_stat(guest, storage, tracer, kind):
    disk = storage.loop()
    before = storage.stat(disk)
    with tracer.recording("-d", disk) as trace:
        folder = storage.filesystem(kind, disk)
        guest.workload(f"open {folder}/a", "write count=20 fsync", f"scatter {folder} count=50")
        guest.run(f"mount -o remount,ro {folder}")

    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    assert_all_joined(trace.ios())


@pytest.mark.parametrize("kind", BIO_BASED)
def test_device_without_requests_equals_stat(storage, tracer, kind):
    device = BIO_BASED[kind](storage)
    before = storage.stat(device)
    steps = [f"open {device} direct", "write size=8k count=30", "read size=16k count=20"]
    trace, _ = tracer.record(steps, "-d", device)
    stat = storage.stat(device) - before

    assert (stat.writes, stat.reads) == (30, 20)
    assert_totals_equal_stat(trace, device, stat)
    ios = where(trace.ios(), device=device)
    assert_all_joined(ios)
    assert [io["bytes"] for io in ios] == [8 * KIB] * 30 + [16 * KIB] * 20
    assert {event["action"] for event in where(trace.events(), layer="block", device=device)} == {
        "Q",
        "C",
    }


def test_sizes_and_sectors_are_exact(storage, tracer):
    disk = storage.scsi_debug(lbpu=1)
    before = storage.stat(disk)
    trace, _ = tracer.record(
        [
            f"open {disk} direct",
            "write at=0 size=512",
            "read at=0 size=4k",
            "write at=1m size=128k",
            "read at=1536 size=512",
            "discard at=2m size=1m",
        ],
        "-d",
        disk,
    )

    expected = [
        ("write", 0, 512),
        ("read", 0, 4 * KIB),
        ("write", MIB // SECTOR, 128 * KIB),
        ("read", 3, 512),
        ("discard", 2 * MIB // SECTOR, MIB),
    ]
    events = trace.block_events()
    for rows in (trace.ios(), *(where(events, action=action) for action in "QDC")):
        assert [(row["op"], row["sector"], row["bytes"]) for row in rows] == expected
    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)


def test_sectors_beyond_two_tebibytes_survive_a_split(storage, tracer):
    disk = storage.null_blk(size_mb=4 << 20)
    storage.tune_queue(disk, max_sectors_kb=64)
    trace, _ = tracer.record([f"open {disk} direct", "write at=3072g size=128k"], "-d", disk)

    start = (3 << 40) // SECTOR
    assert sorted(io["sector"] for io in trace.ios()) == [start, start + 128]


@pytest.mark.long
def test_sixty_four_devices_and_four_operations(guest, tracer):
    disks = [Device(f"loop{number}") for number in range(100, 164)]
    guest.run(
        "modprobe loop; cd /dev/shm; truncate -s 4M many.img\n"
        + "\n".join(f"losetup {disk} many.img" for disk in disks)
    )
    guest.defer("losetup --detach-all; rm /dev/shm/many.img")
    steps = []
    for count, disk in enumerate(disks, 1):
        steps += [f"open {disk} direct", f"read count={count}", "write fsync", "discard size=1m"]
    trace, _ = tracer.record(steps)

    seen = {
        device["name"]: [
            device["ops"][op]["completed"] for op in ("read", "write", "flush", "discard")
        ]
        for device in trace.report()["devices"]
    }
    for count, disk in enumerate(disks, 1):
        assert seen[disk.name] == [count, 1, 1, 1], disk


@pytest.mark.long
def test_counts_do_not_depend_on_loaded_modules(guest, storage, tracer):
    guest.machine.boot()
    disk = storage.null_blk()
    steps = [f"open {disk} direct", "write count=7", "read count=5"]
    assert not {"md_mod", "scsi_mod", "dm_mod"} & set(guest.run("ls /sys/module").split())
    bare, _ = tracer.record(steps, "-d", disk)
    guest.run("modprobe -a raid1 sd_mod dm_mod nvme")
    loaded, _ = tracer.record(steps, "-d", disk)

    for trace in (bare, loaded):
        assert [trace.report()["actions"][action] for action in "QGDC"] == [12] * 4
        assert len(where(trace.calls(), call="pwrite")) == 7
