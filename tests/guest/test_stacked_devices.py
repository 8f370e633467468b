"""Stalls inside dm, md and loop devices, and behind the I/O that those add to a write."""

from faults import adjustable_disk
from lab.workload import MIB, SECTOR
from stalls import assert_healthy, assert_stall, stalled_until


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

    for control, victim in zip(controls, victims):
        assert_healthy(trace, control, victim)
    to_snapshot, to_origin, to_thin, thin_commit, loop_sync = victims
    culprit = dict(kind="device", name=disk.name)
    assert_stall(trace, to_snapshot, "device.snapshot_copy", **culprit)
    assert_stall(trace, to_origin, "device.snapshot_copy", **culprit)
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
    assert_stall(trace, full, "stacking.pool_full", kind="device", name=thin.name)
    assert_stall(trace, suspended, "stacking.suspended", kind="device", name=linear.name)
    assert_stall(trace, pathless, "stacking.no_path", kind="device", name=multipath.name)
