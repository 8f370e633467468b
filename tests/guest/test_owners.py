"""Whose data each I/O carries, and of what kind it is."""

import pytest
from checks import owned_bytes, written_by
from lab.storage import FILESYSTEMS
from lab.trace import total_bytes, where
from lab.workload import KIB, MIB, SECTOR, Run, workload

each_filesystem = pytest.mark.parametrize("kind", FILESYSTEMS)
others_are_long = pytest.mark.parametrize(
    "kind", ["ext4", *(pytest.param(kind, marks=pytest.mark.long) for kind in ("xfs", "btrfs"))]
)


def data_writes(trace, disk):
    return where(trace.ios(), device=disk, op="write", kind="data")


def owned_pages(ios):
    """The process that owns each written page, by offset."""
    return {
        offset - offset % (4 * KIB): owner["comm"]
        for io in ios
        for owner in io["owners"]
        for offset in range(owner["offset"], owner["offset"] + owner["bytes"], SECTOR)
    }


@each_filesystem
def test_writeback_is_charged_to_writers_that_have_exited(guest, storage, tracer, kind):
    disk = storage.ram_disk()
    folder = storage.filesystem(kind, storage.dm(f"linear {disk} 0"))
    with tracer.recording("-d", folder) as trace:
        big = guest.workload("name big", f"open {folder}/big", "write size=1m count=64")
        small = guest.workload("name small", f"open {folder}/small", "write size=1m count=16")
        guest.workload("name syncer", "sync")

    report = trace.report()
    assert written_by(report, "processes", "pid") == {big.pid: 64 * MIB, small.pid: 16 * MIB}
    files = written_by(report, "files", "path")
    assert (files[f"{folder}/big"], files[f"{folder}/small"]) == (64 * MIB, 16 * MIB)
    ios = data_writes(trace, disk)
    assert owned_bytes(ios, "comm") == {"big": 64 * MIB, "small": 16 * MIB}
    assert not {io["submitter"]["comm"] for io in ios} & {"big", "small"}


@others_are_long
def test_writers_of_one_file_own_their_ranges(guest, storage, tracer, kind):
    disk = storage.ram_disk()
    file = storage.filesystem(kind, disk) + "/shared"
    with tracer.recording("-d", disk) as trace:
        guest.workload("name even", f"open {file}", "write size=64k stride=128k count=4")
        guest.workload("name odd", f"open {file}", "write at=64k size=64k stride=128k count=4")
        guest.workload(
            "name mapper", f"open {file}", "truncate size=1m", "map at=768k size=64k write"
        )
        guest.workload("name syncer", f"open {file}", "fsync")

    expected = {at: ("even", "odd")[at // (64 * KIB) % 2] for at in range(0, 512 * KIB, 4 * KIB)}
    expected |= {at: "mapper" for at in range(768 * KIB, 832 * KIB, 4 * KIB)}
    ios = data_writes(trace, disk)
    assert owned_pages(ios) == expected
    assert owned_bytes(ios, "path") == {file: 576 * KIB}


def test_page_changes_owner_once_it_has_been_written(guest, storage, tracer):
    disk = storage.ram_disk()
    file = storage.filesystem("ext4", disk) + "/shared"
    with tracer.recording("-d", disk) as trace:
        guest.workload("name first", f"open {file}", "write size=16k", "fsync")
        guest.workload("name second", f"open {file}", "write size=8k", "fsync")

    assert owned_bytes(data_writes(trace, disk), "comm") == {"first": 16 * KIB, "second": 8 * KIB}


@others_are_long
def test_owner_has_path_inode_offset_and_cgroup(guest, storage, tracer, kind):
    disk = storage.ram_disk()
    folder = storage.filesystem(kind, disk) + "/var/lib/some/database"
    cgroup = storage.cgroup("tenant")
    guest.run(f"mkdir -p {folder}")
    with tracer.recording("-d", disk) as trace:
        run = guest.workload(
            f"cgroup {cgroup}",
            f"open {folder}/direct direct",
            "write at=1m size=16k",
            f"open {folder}/buffered",
            "write at=2m size=32k",
            # The second spans a hole, an extent and a hole, which take a bio each.
            f"open {folder}/patched direct",
            "write at=64k size=16k",
            "write size=128k",
            "syncfs",
        )

    owners = [owner for io in data_writes(trace, disk) for owner in io["owners"]]
    for name, offset, size in (("direct", MIB, 16 * KIB), ("buffered", 2 * MIB, 32 * KIB)):
        pieces = where(owners, path=f"{folder}/{name}")
        assert (min(piece["offset"] for piece in pieces), total_bytes(pieces)) == (offset, size)
        inode = int(guest.run(f"stat -c %i {folder}/{name}"))
        assert {(piece["pid"], piece["inode"]) for piece in pieces} == {(run.pid, inode)}
        assert all(piece["cgroup"].endswith("/tenant") for piece in pieces)
    sectors = [
        (piece["offset"] + done) // 512
        for piece in where(owners, path=f"{folder}/patched")
        for done in range(0, piece["bytes"], 512)
    ]
    assert sorted(sectors) == sorted([*range(256), *range(128, 160)])


@others_are_long
def test_buffered_write_is_linked_to_the_io_that_carried_it(storage, tracer, kind):
    folder = storage.filesystem(kind, storage.ram_disk())
    steps = [f"open {folder}/a", "write size=8k", f"open {folder}/b", "write size=16k", "syncfs"]
    trace, _ = tracer.record(steps, "-d", folder)

    ios = trace.ios()
    writes = where(trace.calls(), call="pwrite")
    assert len(writes) == 2
    for call in writes:
        carriers = [io for io in where(ios, kind="data") if call["id"] in io["calls"]]
        assert owned_bytes(carriers, "path").get(call["path"]) == call["bytes"]


@others_are_long
def test_kinds(guest, storage, tracer, kind):
    disk = storage.ram_disk()
    folder = storage.filesystem(kind, disk)
    with tracer.recording("-d", disk) as trace:
        guest.workload(f"open {folder}/a", "write size=1m", "fsync", "evict", "read count=256")
        # Freezing writes the metadata back to its place.
        guest.run(f"fsfreeze --freeze {folder}; fsfreeze --unfreeze {folder}")

    ios = trace.ios()
    writes, reads = where(ios, op="write"), where(ios, op="read")
    assert total_bytes(where(writes, kind="data")) == MIB
    # btrfs keeps its log in ordinary tree blocks.
    expected = {"data", "metadata"} if kind == "btrfs" else {"data", "metadata", "journal"}
    assert expected <= {io["kind"] for io in writes} <= {"data", "metadata", "journal"}
    assert where(reads, kind="readahead")
    assert total_bytes(where(reads, kind="readahead") + where(reads, kind="data")) == MIB
    (file,) = where(trace.report()["files"], path=f"{folder}/a")
    assert (file["read_bytes"], file["write_bytes"]) == (MIB, MIB)


def test_swap(guest, storage, tracer):
    disk = storage.ram_disk(64)
    cgroup = storage.cgroup("squeezed")
    guest.run(f"mkswap {disk}; swapon {disk}")
    guest.defer(f"rm -f /dev/shm/swapped; swapoff {disk}")
    guest.workload(f"cgroup {cgroup}", "open /dev/shm/swapped", "write size=1m count=4")
    before = storage.stat(disk)
    with tracer.recording("-d", disk) as trace:
        guest.run(f"echo 2M >{cgroup}/memory.reclaim || true")

    assert (storage.stat(disk) - before).writes > 0
    assert {io["kind"] for io in where(trace.ios(), op="write")} == {"swap"}


def test_renamed_and_deleted_files_keep_their_identity(guest, storage, tracer):
    disk = storage.ram_disk()
    folder = storage.filesystem("ext4", disk)
    with tracer.recording("-d", disk) as trace:
        guest.workload("name a", f"open {folder}/old", "write size=8k", "fsync")
        guest.workload(f"unlink {folder}/old", "sync")
        # ext4 hands the freed inode number to the next file.
        guest.workload("name b", f"open {folder}/new", "write size=16k", "fsync")
        guest.workload(
            "name c",
            f"open {folder}/tmp",
            "write size=32k",
            f"rename {folder}/tmp {folder}/final",
            "fsync",
        )

    owners = [owner for io in data_writes(trace, disk) for owner in io["owners"]]
    paths = {owner["comm"]: owner["path"] for owner in owners}
    assert paths["a"].startswith(f"{folder}/old")
    assert paths["b"] == f"{folder}/new"
    assert paths["c"] == f"{folder}/final"
    calls = {call["call"]: call["path"] for call in where(trace.calls(), comm="c")}
    assert (calls["pwrite"], calls["fsync"]) == (f"{folder}/tmp", f"{folder}/final")
    assert sorted(written_by(trace.report(), "files", "path").values()) == [8192, 16384, 32768]


@pytest.mark.parametrize("count", [1000, pytest.param(100_000, marks=pytest.mark.long)])
def test_many_dirty_files_are_all_charged_or_counted_as_lost(guest, storage, tracer, count):
    folder = storage.filesystem("ext4", storage.null_blk(2048, memory_backed=1))
    with tracer.recording("-d", folder) as trace:
        run = Run.parse(guest.run(workload(f"scatter {folder} count={count}", "sync"), 1200))

    report = trace.report()
    missing = count - written_by(report, "processes", "pid")[run.pid] // (4 * KIB)
    assert 0 <= missing <= report["trace"]["lost"]["total"]


def test_mapped_pages_keep_their_owner_on_a_shared_cpu(guest, storage, tracer):
    disk = storage.ram_disk()
    file = storage.filesystem("ext4", disk) + "/mapped"
    pages = [f"map at={n * 4}k size=4k write" for n in range(4)]
    steps = [step for page in pages for step in ("sleep ms=30", page)]
    reads = f"read stride=0 until={guest.flag()} quiet"
    with tracer.recording("-d", disk) as trace:
        reader = guest.start_workload("pin cpu=1", "open /dev/shm/busy", "say ready", reads)
        run = guest.workload("pin cpu=1", f"open {file}", "truncate size=16k", *steps, "fsync")
        reader.signal("KILL")

    assert owned_bytes(data_writes(trace, disk), "pid") == {run.pid: 16 * KIB}


@pytest.mark.long
def test_btrfs_snapshots_are_files_of_their_own(guest, storage, tracer):
    folder = storage.filesystem("btrfs", storage.ram_disk())
    guest.run(f"cd {folder}; btrfs subvolume create a; : >a/file; btrfs subvolume snapshot a b")
    steps = [f"open {folder}/a/file", "write size=8k", f"open {folder}/b/file", "write size=16k"]
    trace, _ = tracer.record([*steps, "syncfs"], "-d", folder)

    files = written_by(trace.report(), "files", "path")
    assert files == {f"{folder}/a/file": 8 * KIB, f"{folder}/b/file": 16 * KIB}
