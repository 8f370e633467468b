"""Recordings that bound their own size: snapshots, --max-size and rotation."""

import time
from pathlib import Path

import pytest
from checks import assert_explained_by, assert_whole
from faults import adjustable_disk
from lab.trace import Trace, where
from lab.workload import KIB, MIB, MS, workload


# Beyond what emulation does to a call by itself.
TRIGGER_MS = 700


def numbered(stem):
    """The files made from this -o, by their numbers."""
    paths = stem.path.parent.glob(f"{stem.path.name}.*")
    return {int(path.suffix[1:]): Trace(path) for path in paths}


def resident_bytes(guest, job):
    return int(guest.run(f"grep RssAnon /proc/{job.pid}/status").split()[1]) * KIB


def random_reads(disk, count):
    return [f"open {disk} direct", f"read count={count} random span=256m quiet"]


@pytest.mark.long
def test_snapshot_explains_one_stall_in_a_long_run_with_flat_memory(guest, storage, tracer):
    busy, disk = storage.null_blk(), adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    stem, stall = tracer.new_trace(), guest.flag()
    options = ["--ring", "1M", "--trigger", f"{TRIGGER_MS}ms", "-d", busy, "-d", disk]
    # A buffer holds a whole round, however slowly the recorder reads it.
    recorder = tracer.start("record", "-o", stem.path, "--buffer", "32M", *options)
    # Its names are sent now, and have left the ring by the time it stalls.
    steps = [f"open {folder}/orders direct", "write", "fsync", "say ready", f"await {stall}"]
    victim = guest.start_workload("name victim", *steps, "write")

    sizes = []
    for _ in range(4):
        guest.workload(*random_reads(busy, 60000))
        guest.run(f"until grep -q '^State:.S' /proc/{recorder.pid}/status; do sleep 0.1; done")
        sizes.append(resident_bytes(guest, recorder))
    # A round's events take half a MiB. A buffer may grow once, but a leak grows in each round.
    assert min(later - earlier for earlier, later in zip(sizes, sizes[1:])) < MIB // 8, sizes
    assert numbered(stem) == {}

    storage.tune_scsi(delay=(TRIGGER_MS + 300) // 4)
    guest.write(stall, "")
    own = guest.finish_workload(victim).slowest()
    storage.tune_scsi(delay=0)
    recorder.wait_for("Snapshot")
    tracer.stop(recorder)

    (snapshot,) = numbered(stem).values()
    assert_whole(snapshot)
    assert 10000 < snapshot.device(busy)["ops"]["read"]["completed"] < 150000
    (call,) = snapshot.rows("why", "--top", 1)
    assert (call["comm"], call["pid"], call["path"]) == ("victim", own.pid, f"{folder}/orders")
    assert call["total_ns"] == pytest.approx(own.total_ns, rel=0.05)
    assert_explained_by(call, "device")


def test_call_that_still_hangs_triggers(guest, storage, tracer):
    device = storage.dm(f"linear {storage.null_blk()} 0")
    stem = tracer.new_trace()
    options = ["--ring", "1M", "--trigger", f"{TRIGGER_MS}ms", "--after", "300ms", "-d", device]
    recorder = tracer.start("record", "-o", stem.path, *options)
    go = guest.flag()
    victim = guest.start_workload(f"open {device} direct", "say ready", f"await {go}", "write")
    storage.dmsetup("suspend", device)
    try:
        guest.write(go, "")
        recorder.wait_for("had not ended", 30)
    finally:
        storage.dmsetup("resume", device)
    victim.wait()
    tracer.stop(recorder)

    # The call's end came during the cooldown, and got a snapshot when the recorder stopped.
    hanging, ended = (numbered(stem)[number].slowest_call(victim.pid) for number in (1, 2))
    assert (hanging["call"], hanging["completion"]) == ("pwrite", "pending")
    assert (ended["call"], ended["completion"]) == ("pwrite", "done")
    assert TRIGGER_MS * MS < hanging["total_ns"] < ended["total_ns"]


def test_storm_of_errors_makes_few_snapshots(guest, storage, tracer):
    device = storage.dm("error")
    stem = tracer.new_trace()
    options = ["--ring", "1M", "--after", "0s", "--cooldown", "1h", "-d", device]
    recorder = tracer.start("record", "-o", stem.path, *options)
    for _ in range(3):
        guest.workload(f"open {device} direct", "write count=100 mayfail")
        recorder.wait_for("Input/output error")
    tracer.stop(recorder)

    assert sorted(numbered(stem)) == [1, 2]
    assert len(where(numbered(stem)[2].ios(), error=-5)) == 300


def test_signals_make_snapshots_and_only_this_runs_oldest_go(guest, storage, tracer):
    disk = storage.null_blk()
    stem = tracer.new_trace()
    earlier = Path(f"{stem.path}.4")
    earlier.write_text("from an earlier run")
    options = ["--ring", "1M", "--after", "300ms", "--keep", 2, "-d", disk]
    recorder = tracer.start("record", "-o", stem.path, *options)
    for number in (5, 6, 7):
        guest.workload(f"open {disk} direct", "write count=10")
        recorder.signal("USR1")
        recorder.wait_for(f"Snapshot {stem.path}.{number}")
    tracer.stop(recorder)

    assert sorted(numbered(stem)) == [4, 6, 7]
    assert earlier.read_text() == "from an earlier run"
    assert [len(numbered(stem)[number].ios()) for number in (6, 7)] == [20, 30]


@pytest.mark.long
def test_rotated_files_are_bounded_and_each_has_its_names(guest, storage, tracer):
    disk = storage.null_blk()
    stem, stop = tracer.new_trace(), guest.flag()
    recorder = tracer.start("record", "-o", stem.path, "--max-size", "1M", "--keep", 2, "-d", disk)
    reader = guest.start_workload(
        "name reader", f"open {disk} direct", f"read random span=256m until={stop} quiet"
    )
    deadline = time.monotonic() + 120
    while max(numbered(stem), default=0) < 3:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    guest.write(stop, "")
    reader.wait()
    tracer.stop(recorder)

    assert len(numbered(stem)) == 2
    for part in numbered(stem).values():
        assert part.path.stat().st_size <= MIB
        assert_whole(part)
    (call,) = numbered(stem)[min(numbered(stem))].rows("why", "--top", 1)
    assert (call["comm"], call["path"]) == ("reader", str(disk))


def test_max_size_stops_the_recording(guest, storage, tracer):
    disk = storage.null_blk()
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path, "--max-size", "1M", "-d", disk)
    guest.start(f"exec {workload(*random_reads(disk, 10**9))}")

    assert "stopped at --max-size" in recorder.wait(120).stderr
    assert 0.75 * MIB < trace.path.stat().st_size <= MIB
    assert_whole(trace)
