"""Victims of what the kernel does to a disk in the background."""

import pytest
from checks import assert_culprit
from faults import adjustable_disk
from lab.trace import where
from stalls import assert_healthy, assert_stall, members_on

BEHIND = {"queue.scheduler", "queue.tag"}


def busy_disk(storage, **parameters):
    """Serves one request at a time, lowest sector first, and merges none beyond 64 KiB."""
    disk = adjustable_disk(storage, max_queue=1, **parameters)
    storage.tune_queue(disk, scheduler="mq-deadline", nr_requests=256, max_sectors_kb=64)
    return disk


def wait_until_busy(guest, disk):
    """It has had requests in flight at ten looks in a row."""
    guest.run(
        f"""
        looks=0
        while [ $looks -lt 10 ]; do
            read -r reads writes <{disk.sysfs}/inflight
            looks=$((reads + writes ? looks + 1 : 0))
            sleep 0.02
        done
        """,
        20,
    )


def rivals_of(trace, victim):
    parts = [part for call in trace.calls("-p", victim.pid) for part in call["segments"]]
    culprits = [part["culprit"] for part in parts if part["reason"] in BEHIND]
    return {culprit["name"] for culprit in culprits if culprit["kind"] != "device"}


def finding_about(trace, victim):
    return trace.report("-p", victim.pid)["findings"][0]


@pytest.mark.long
def test_a_resync_and_discards_are_rivals(guest, storage, tracer):
    disk = busy_disk(storage, lbpu=1)
    first, second, spare = storage.partitions(disk, (1, 24), (25, 24), (56, 8))
    array = storage.md(1, members_on(storage, [first, second], 24))
    md = f"{array.sysfs}/md"
    guest.defer(f"echo idle >{md}/sync_action")
    guest.write(f"{md}/sync_speed_min", 200_000)
    storage.tune_queue(disk, discard_max_bytes=65536)
    guest.start_workload(f"open {array}", "say ready", "sleep ms=600000")
    read = [f"open {array} direct", "read at=23m count=2"]
    write = [f"open {spare} direct", "write count=3"]
    storage.tune_scsi(delay=3)
    with tracer.recording("-d", array, "-d", disk) as trace:
        idle_array = guest.workload(*read)
        guest.write(f"{md}/sync_action", "check")
        reader = guest.workload(*read)
        writer = guest.workload(f"open {array} direct", "write at=23m count=3")
        guest.write(f"{md}/sync_action", "idle")

        storage.tune_scsi(delay=10)
        idle_disk = guest.workload(*write)
        discards = ["name trimmer", f"open {disk}", "say ready"]
        trimmers = [
            guest.start_workload(*discards, f"discard at={at}m size=1m") for at in (50, 52, 54)
        ]
        trimmed = guest.workload(*write)
        for trimmer in trimmers:
            trimmer.wait()

    resync = dict(kind="kernel", name=f"{array.name}_resync")
    assert_healthy(trace, idle_array, reader)
    assert_stall(trace, reader, BEHIND, **resync)
    assert "sync_speed_m" in finding_about(trace, reader)["advice"]
    # It waits at md's barrier or in the disk's queue, as it happens.
    assert_culprit(trace.slowest_call(writer.pid), **resync)

    assert_healthy(trace, idle_disk, trimmed)
    assert_stall(trace, trimmed, BEHIND, kind="process", name="trimmer")
    finding = finding_about(trace, trimmed)
    assert "of discards by trimmer" in finding["text"]
    assert "discard_max_bytes" in finding["advice"]


@pytest.mark.long
def test_a_btrfs_scrub_and_commit_and_an_f2fs_checkpoint(guest, storage, tracer):
    disk = busy_disk(storage, size_mb=256)
    first, second, spare = storage.partitions(disk, (1, 160), (161, 64), (240, 8))
    btrfs = storage.filesystem("btrfs", first)
    guest.run(f"mkfs.f2fs -qf {second}; mkdir -p /mnt/f2fs; mount -t f2fs {second} /mnt/f2fs")
    guest.defer("umount /mnt/f2fs")
    guest.workload(f"open {btrfs}/a direct", "write size=1m count=8", "syncfs")
    # f2fs syncs a file that has two names with a checkpoint.
    guest.run("cd /mnt/f2fs; : >a; ln a b; sync -f a")
    read = [f"open {spare} direct", "read count=3"]

    def sync_each(size):
        return [
            guest.workload(f"open {btrfs}/a", f"truncate size={size}", "syncfs"),
            guest.workload("open /mnt/f2fs/a", f"truncate size={size}", "fsync"),
        ]

    with tracer.recording("-d", disk) as trace:
        controls = sync_each("16m")
        storage.tune_scsi(delay=20)
        commit, checkpoint = sync_each("32m")
        snapper = guest.start(f"exec btrfs subvolume snapshot {btrfs} {btrfs}/then")
        snapper.wait()
        storage.tune_scsi(delay=10)
        idle = guest.workload(*read)
        scrub = guest.start(f"exec btrfs scrub start -B {btrfs}")
        wait_until_busy(guest, disk)
        scrubbed = guest.workload(*read)
        storage.tune_scsi(delay=0)
        scrub.wait(check=False)

    assert_stall(trace, commit, "journal.btrfs_commit", kind="device", name=disk.name)
    assert_stall(trace, checkpoint, "journal.f2fs_checkpoint", kind="device", name=disk.name)
    for control, victim in zip(controls, [commit, checkpoint]):
        assert_healthy(trace, control, victim)
    snapshot = trace.slowest_call(snapper.pid)
    assert (snapshot["call"], snapshot["reason"]) == ("ioctl", "journal.btrfs_commit")
    # A scrub keeps few requests queued, so a read waits about as long as it is served.
    assert (rivals_of(trace, idle), rivals_of(trace, scrubbed)) == (set(), {"btrfs"})


@pytest.mark.long
def test_a_balance_and_fstrim_are_rivals(guest, storage, tracer):
    disk = busy_disk(storage, size_mb=320, lbpu=1)
    first, second, spare = storage.partitions(disk, (1, 250), (252, 32), (300, 8))
    btrfs, ext4 = storage.filesystem("btrfs", first), storage.filesystem("ext4", second)
    guest.workload(f"open {btrfs}/a direct", "write size=1m count=6", "syncfs")
    storage.tune_queue(disk, discard_max_bytes=65536)
    write = [f"open {spare} direct", "write count=3"]

    def write_beside(command):
        job = guest.start(f"exec {command}")
        wait_until_busy(guest, disk)
        victim = guest.workload(*write)
        storage.tune_scsi(delay=0)
        job.wait()
        return job, victim

    with tracer.recording("-d", disk) as trace:
        storage.tune_scsi(delay=12)
        control = guest.workload(*write)
        fstrim, trimmed = write_beside(f"fstrim --offset 20M --length 4M {ext4}")
        storage.tune_scsi(delay=3)
        balance, balanced = write_beside(f"btrfs balance start -d {btrfs}")

    assert_healthy(trace, control, trimmed)
    assert_stall(trace, trimmed, BEHIND, name="fstrim", pid=fstrim.pid)
    assert_stall(trace, balanced, BEHIND, name="btrfs", pid=balance.pid)


@pytest.mark.long
def test_ext4_zeroes_its_inode_tables(guest, storage, tracer):
    disk = busy_disk(storage)
    files, spare = storage.partitions(disk, (1, 48), (56, 8))
    guest.run(
        f"""
        cd {disk.sysfs}/device/scsi_disk/*
        echo 0 >max_write_same_blocks
        mkfs.ext4 -qF -b 4096 -I 1024 -N 12000 -E nodiscard,lazy_itable_init=1 {files}
        mkdir -p /mnt/new
        """
    )
    write = [f"open {spare} direct", "write count=3"]
    with tracer.recording("-d", disk) as trace:
        storage.tune_scsi(delay=15)
        control = guest.workload(*write)
        guest.run(f"mount -o no_prefetch_block_bitmaps {files} /mnt/new")
        guest.defer("umount /mnt/new")
        wait_until_busy(guest, disk)
        victim = guest.workload(*write)
        storage.tune_scsi(delay=0)

    assert_stall(trace, victim, BEHIND, kind="kernel", name="ext4lazyinit")
    assert_healthy(trace, control, victim)
    assert "init_itable" in finding_about(trace, victim)["advice"]


@pytest.mark.long
def test_f2fs_collects_garbage_within_a_write(guest, storage, tracer):
    disk = adjustable_disk(storage)
    guest.run(f"mkfs.f2fs -qf {disk}; mkdir -p /mnt/f2fs")
    guest.run(f"mount -t f2fs -o mode=lfs,background_gc=off,nodiscard {disk} /mnt/f2fs")
    guest.defer("umount /mnt/f2fs")
    free_mb = int(guest.run("df --output=avail -m /mnt/f2fs").split()[1])
    file = "open /mnt/f2fs/a"
    rewrite = "write size=64k count=4 fsync"
    guest.workload(file, rewrite)
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(file, rewrite)
        guest.workload(file, f"write size=1m count={free_mb - 2}", "syncfs")
        storage.tune_scsi(delay=25)
        victim = guest.workload(file, f"write random size=64k span={free_mb - 2}m count=4 fsync")
    storage.tune_scsi(delay=0)

    assert_healthy(trace, control, victim)
    call = where(trace.calls("-p", victim.pid), reason="journal.f2fs_gc")[0]
    assert_culprit(call, kind="device", name=disk.name)
    assert "Keep more of it free" in call["advice"]
