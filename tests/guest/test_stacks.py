"""I/O followed from the call down to the lowest disks."""

import pytest
from checks import assert_all_joined, owned_bytes, written_by
from lab.trace import total_bytes, where
from lab.workload import KIB, SECTOR

WRITTEN = 4 * 256 * KIB


def loop_on_ext4(storage, disks):
    return storage.loop(32, storage.filesystem("ext4", disks[0]), direct=True)


# name: (disks, copies of the data, how to build it)
STACKS = {
    "partition": (1, 1, lambda storage, disks: storage.partitions(disks[0], (8, 32))[0]),
    "loop": (1, 1, loop_on_ext4),
    "dm-linear": (1, 1, lambda storage, disks: storage.dm(f"linear {disks[0]} 2048", 32)),
    "dm-striped": (
        2,
        1,
        lambda storage, disks: storage.dm(f"striped 2 128 {disks[0]} 0 {disks[1]} 0", 32),
    ),
    "dm-crypt": (1, 1, lambda storage, disks: storage.dm_crypt(disks[0], 32)),
    "dm-delay": (1, 1, lambda storage, disks: storage.dm(f"delay {disks[0]} 0 10", 32)),
    "raid0": (2, 1, lambda storage, disks: storage.md(0, disks)),
    "raid1": (2, 2, lambda storage, disks: storage.md(1, disks)),
    "raid10": (4, 2, lambda storage, disks: storage.md(10, disks)),
    "crypt-on-raid1": (2, 2, lambda storage, disks: storage.dm_crypt(storage.md(1, disks), 32)),
}


def ancestors(io, ios_by_id):
    parents = [ios_by_id[parent] for parent in io["parents"]]
    return parents + [above for parent in parents for above in ancestors(parent, ios_by_id)]


@pytest.mark.parametrize("name", STACKS)
def test_owner_reaches_the_lowest_disks(guest, storage, tracer, name):
    disk_count, copies, build = STACKS[name]
    disks = [storage.ram_disk(64) for _ in range(disk_count)]
    top = build(storage, disks)
    with tracer.recording("-d", top) as trace:
        run = guest.workload("name app", f"open {top} direct", "write size=256k count=4")

    ios = {io["id"]: io for io in trace.ios()}
    lowest = [io for disk in disks for io in where(list(ios.values()), device=disk, kind="data")]
    assert {io["device"] for io in lowest} == {disk.name for disk in disks}
    assert total_bytes(lowest) == copies * WRITTEN
    assert owned_bytes(lowest, "pid") == {run.pid: copies * WRITTEN}
    assert written_by(trace.report(), "processes", "pid") == {run.pid: WRITTEN}
    if name != "partition":
        for io in lowest:
            assert top.name in {above["device"] for above in ancestors(io, ios)}, io

    call = where(trace.calls(), call="pwrite", pid=run.pid)[0]
    assert total_bytes([io for io in lowest if call["id"] in io["calls"]]) == copies * 256 * KIB
    tree = trace.text("why", "--call", call["id"])
    assert all(device.name in tree for device in (top, *disks)), tree


def test_raid5_charges_parity_to_the_write_that_caused_it(guest, storage, tracer):
    disks = [storage.ram_disk(64) for _ in range(3)]
    array = storage.md(5, disks)
    before = [storage.stat(disk) for disk in disks]
    with tracer.recording("-d", array) as trace:
        whole = guest.workload(f"open {array} direct", "write size=256k count=4")
        partial = guest.workload(f"open {array} direct", "write at=8m", "sleep ms=600")

    ios = trace.ios()
    for disk, earlier in zip(disks, before):
        written = (storage.stat(disk) - earlier).write_sectors * SECTOR
        assert total_bytes(where(ios, device=disk, op="write")) == written
    # The rest is md's superblocks.
    below = [io for io in where(ios, kind="data") if io["device"] != array.name]
    assert_all_joined(below)
    writes = where(below, op="write")
    assert owned_bytes(writes, "pid") == {whole.pid: WRITTEN * 3 // 2, partial.pid: 8 * KIB}
    assert owned_bytes(writes, "offset")[None] == WRITTEN // 2 + 4 * KIB
    # A partial stripe is read first, to compute its parity.
    last_call = where(trace.calls("-p", partial.pid), call="pwrite")[0]["id"]
    assert where(below, op="read", calls=[last_call])
    report = trace.report()
    assert written_by(report, "processes", "pid") == {whole.pid: WRITTEN, partial.pid: 4 * KIB}
    assert report["amplification"]["copy_bytes"] == WRITTEN // 2 + 4 * KIB


@pytest.mark.long
def test_cgroups_keep_their_counts_beneath_dm_crypt(guest, storage, tracer):
    disk = storage.null_blk()
    top = storage.dm_crypt(disk)
    start = guest.flag()
    with tracer.recording("-d", top) as trace:
        jobs = [
            guest.start_workload(
                f"cgroup {storage.cgroup(name)}",
                f"open {top} direct",
                "say ready",
                f"await {start}",
                f"write at={count}m count={count} stride=8k",
            )
            for name, count in (("red", 30), ("blue", 50))
        ]
        guest.write(start, "")
        for job in jobs:
            job.wait()

    lowest = where(trace.ios(), device=disk)
    assert not {io["submitter"]["pid"] for io in lowest} & {job.pid for job in jobs}
    by_cgroup = {path.split("/")[-1]: size for path, size in owned_bytes(lowest, "cgroup").items()}
    assert by_cgroup == {"red": 30 * 4 * KIB, "blue": 50 * 4 * KIB}


@pytest.mark.long
def test_stack_built_after_tracing_began(guest, storage, tracer):
    guest.machine.boot()
    with tracer.recording() as trace:
        disks = [storage.loop(64), storage.loop(64)]
        array = storage.md(1, disks)
        run = guest.workload(f"open {array} direct", "write count=3 fsync")

    ios = trace.ios("-p", run.pid)
    for device in (array, *disks):
        assert len(where(ios, device=device, op="flush")) == 3, device
        assert owned_bytes(where(ios, device=device, op="write"), "pid") == {run.pid: 12 * KIB}
