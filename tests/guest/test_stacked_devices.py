"""Stalls inside dm, md and loop devices, and behind the I/O that those add to a write."""

import pytest
from checks import assert_survives_sharing, reason_ns
from faults import adjustable_disk
from lab.storage import NVME_TARGET
from lab.workload import MIB, SECTOR
from stalls import assert_healthy, assert_stall, members_on, stalled_until


def label_of(guest, device):
    return guest.read(f"{device.sysfs}/dm/name")


def thin_volume(guest, storage, metadata, data, pool_mb):
    """Returns the volume, and the command that extends its pool to 8 MiB."""
    table = f"thin-pool {metadata} {data} 128 0"
    pool = storage.dm(table, pool_mb)
    label = label_of(guest, pool)
    guest.run(f"dmsetup message {label} 0 'create_thin 0'")
    extend = f"dmsetup reload {label} --table '0 {8 * MIB // SECTOR} {table}'"
    return storage.dm(f"thin {pool} 0", 16), f"{extend}; dmsetup resume {label}"


def test_a_slow_disk_is_blamed_for_the_io_that_dm_and_loop_add(guest, storage, tracer):
    disk = adjustable_disk(storage)
    base, copies, metadata, data, files = storage.partitions(
        disk, (1, 8), (9, 8), (17, 4), (21, 8), (32, 32)
    )
    snapshot = storage.dm(f"snapshot {base} {copies} P 128", 8)
    origin = storage.dm(f"snapshot-origin {base}", 8)
    thin, _ = thin_volume(guest, storage, metadata, data, 8)
    loop = storage.loop(8, storage.filesystem("ext4", files))

    def write_each(at):
        return [
            guest.workload(f"open {snapshot} direct", f"write at={at}m"),
            guest.workload(f"open {origin} direct", f"write at={at + 1}m"),
            guest.workload(f"open {thin} direct", f"write at={at}m"),
            guest.workload(f"open {thin} direct", f"write at={at + 1}m size=64k", "fsync"),
            guest.workload(f"open {loop} direct", f"write at={at}m", "fsync"),
        ]

    write_each(0)
    with tracer.recording(
        "-d", disk, "-d", snapshot, "-d", origin, "-d", thin, "-d", loop
    ) as trace:
        controls = write_each(2)
        storage.tune_scsi(delay=40)
        victims = write_each(4)
        guest.run(f"dmsetup wipe_table --force {label_of(guest, snapshot)}")
        no_snapshot = guest.workload(f"open {origin} direct", "write at=7m")

    for control, victim in zip(controls, victims):
        assert_healthy(trace, control, victim)
    to_snapshot, to_origin, to_thin, thin_commit, loop_sync = victims
    culprit = dict(kind="device", name=disk.name)
    assert_stall(trace, to_snapshot, "device.snapshot_copy", **culprit)
    assert_stall(trace, to_origin, "device.snapshot_copy", **culprit)
    assert_stall(trace, no_snapshot, "device.io", **culprit)
    assert no_snapshot.slowest().total_ns < to_origin.slowest().total_ns / 2
    assert_stall(trace, thin_commit, "device.thin_provision", **culprit)
    assert_stall(trace, loop_sync, "device.io", **culprit)
    # The zeroing and the write itself take equally long.
    call = assert_stall(trace, to_thin, {"device.thin_provision", "device.io"}, **culprit)
    assert {"device.thin_provision", "device.io"} <= {part["reason"] for part in call["segments"]}


def test_bios_that_dm_holds_back(guest, storage, tracer):
    metadata, data = storage.partitions(storage.ram_disk(), (1, 4), (8, 8))
    thin, extend_pool = thin_volume(guest, storage, metadata, data, 1)
    linear = storage.dm(f"linear {storage.null_blk()} 0")
    path = storage.null_blk()
    multipath = storage.dm(f"multipath 1 queue_if_no_path 0 1 1 round-robin 0 1 1 {path} 1")
    message = f"dmsetup message {label_of(guest, multipath)} 0"
    resume = f"dmsetup resume {label_of(guest, linear)}"
    with tracer.recording("-d", thin, "-d", linear, "-d", multipath) as trace:
        filler = guest.workload(f"open {thin} direct", "write size=64k count=16")
        control = guest.workload(
            f"open {linear} direct", "read", f"open {multipath} direct", "read"
        )
        full = stalled_until(guest, [f"open {thin} direct", "write at=4m"], "pwrite", extend_pool)
        storage.dmsetup("suspend", linear)
        suspended = stalled_until(guest, [f"open {linear} direct", "read"], "pread", resume)
        guest.run(f"{message} 'fail_path {path}'")
        reinstate = f"{message} 'reinstate_path {path}'"
        pathless = stalled_until(guest, [f"open {multipath} direct", "read"], "pread", reinstate)

    assert_healthy(trace, filler, full)
    assert_healthy(trace, control, suspended)
    call = assert_stall(trace, full, "stacking.pool_full", kind="device", name=thin.name)
    assert f"({filler.pid}) had lately written the most to it, 1 MiB" in call["verdict"]
    assert_stall(trace, suspended, "stacking.suspended", name="dmsetup")
    assert_stall(trace, pathless, "stacking.no_path", kind="device", name=multipath.name)


@pytest.mark.long
def test_who_suspended_a_device(guest, storage, tracer):
    early, mounted = (storage.dm(f"linear {storage.ram_disk()} 0", 32) for _ in range(2))
    crypt = storage.dm_crypt(storage.null_blk())
    folder = storage.filesystem("ext4", mounted)
    guest.run(f"touch {folder}/a")

    def stalled(device, address, *steps):
        """Returns the pid that suspended it by that address, and the victim."""
        start = guest.flag()
        job = guest.start_workload("name victim", steps[0], "say ready", f"await {start}", steps[1])
        pid = int(guest.run(f"echo $$; exec dmsetup suspend {address}"))
        guest.run(f": >{start}; sleep 0.3; dmsetup resume {label_of(guest, device)}")
        return pid, guest.finish_workload(job)

    major, minor = storage.number(crypt).split(":")
    storage.dmsetup("suspend", early)
    with tracer.recording("-d", early, "-d", crypt, "-d", folder, "--comm", "victim") as trace:
        read = ["name victim", f"open {early} direct", "read"]
        unseen = stalled_until(guest, read, "pread", f"dmsetup resume {label_of(guest, early)}")
        control = guest.workload(*read)
        by_number = stalled(crypt, f"-j {major} -m {minor}", f"open {crypt} direct", "read")
        by_name = stalled(mounted, label_of(guest, mounted), f"open {folder}/a", "write")

    assert_healthy(trace, control, unseen)
    assert_stall(trace, unseen, "stacking.suspended", kind="device", name=early.name)
    for (pid, victim), reason in ((by_number, "stacking.suspended"), (by_name, "lock.frozen")):
        assert_survives_sharing(trace, assert_stall(trace, victim, reason, pid=pid))


@pytest.mark.long
def test_parity_reads_and_md_metadata(guest, storage, tracer):
    disk = adjustable_disk(storage)
    *striped, mirrored = storage.partitions(disk, (1, 8), (9, 8), (17, 8), (32, 16))
    raid5 = storage.md(5, members_on(storage, striped, 8))
    guest.run(
        f"""
        modprobe raid1
        mdadm --create --run /dev/md9 --metadata=1.0 --level=1 --assume-clean --size=8M \
            --bitmap=internal --bitmap-chunk=1M --raid-devices=2 {mirrored} {storage.ram_disk()}
        # A write after such a pause updates the superblock first. Zero is for never.
        echo 0.01 >/sys/block/md9/md/safe_mode_delay
        echo 0 >{raid5.sysfs}/md/safe_mode_delay
        """
    )
    guest.defer("mdadm --stop /dev/md9")
    # While they are open, no other opening scans for partitions.
    guest.start_workload(f"open {raid5}", "open /dev/md9", "say ready", "sleep ms=600000")

    def write_each(at):
        return [
            guest.workload(f"open {raid5} direct", f"write at={at}m"),
            guest.workload("open /dev/md9 direct", f"write at={at}m"),
        ]

    write_each(0)
    with tracer.recording("-d", raid5, "-d", "/dev/md9") as trace:
        controls = write_each(2)
        storage.tune_scsi(delay=50)
        victims = write_each(4)
        whole_stripe = guest.workload(f"open {raid5} direct", "write at=6m size=128k")

    reasons = ["device.read_modify_write", "device.md_metadata"]
    for control, victim, reason in zip(controls, victims, reasons):
        assert_healthy(trace, control, victim)
        call = assert_stall(trace, victim, {reason, "device.io"}, kind="device", name=disk.name)
        assert reason_ns([call], reason) > call["total_ns"] / 3, call
    call = assert_stall(trace, whole_stripe, "device.io", kind="device", name=disk.name)
    assert reasons[0] not in [part["reason"] for part in call["segments"]]


@pytest.mark.long
def test_a_slow_cipher_and_nvme_without_a_path(guest, storage, tracer):
    disk = storage.null_blk(hw_queue_depth=1024)
    crypt = storage.dm(f"crypt des3_ede-cbc-plain {bytes(range(0, 48, 2)).hex()} 0 {disk} 0")
    head, _ = storage.nvme_over_tcp(storage.null_blk())

    def set_paths(state):
        files = f"{NVME_TARGET}/ports/*/ana_groups/1/ana_state"
        return f"for file in {files}; do echo {state} >$file; done"

    with tracer.recording("-d", crypt, "-d", disk, "-d", head) as trace:
        control = guest.workload(f"open {disk} direct", "write size=4m")
        encrypted = guest.workload(f"open {crypt} direct", "write size=4m")
        connected = guest.workload(f"open {head} direct", "read")
        start = guest.flag()
        job = guest.start_workload(f"open {head} direct", "say ready", f"await {start}", "read")
        guest.run(f"{set_paths('inaccessible')}; : >{start}; sleep 0.6; {set_paths('optimized')}")
        pathless = guest.finish_workload(job)

    assert_stall(trace, pathless, "stacking.no_path", kind="device", name=head.name)
    assert_healthy(trace, connected, pathless)
    assert_stall(trace, encrypted, "stacking.crypt", kind="device", name=crypt.name)
    assert_healthy(trace, control, encrypted)
