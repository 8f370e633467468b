"""What must hold on every kernel, from one recording and with devices that every kernel has.

Each scene is a generator. It makes its devices and yields; acts, under the recorder, and yields;
and then is sent the trace to check.
"""

from dataclasses import dataclass
from typing import Generator

import pytest
from checks import (
    assert_all_joined,
    assert_culprit,
    assert_explained_by,
    assert_planted,
    assert_totals_equal_stat,
    explained_call,
)
from faults import flood, read_behind_flood
from lab.guest import Guest
from lab.storage import Storage
from lab.trace import Trace, where
from lab.tracer import Tracer
from lab.workload import MIB, MS

pytestmark = pytest.mark.conformance


def counted_workload(guest, storage, disk):
    before = storage.stat(disk)
    run = guest.workload(
        f"open {disk} direct",
        "write at=1m size=8k",
        "fsync",
        "read api=aio depth=16 count=64",
        "read api=io_uring depth=4 count=8",
        "write size=4m",
        f"open {disk}",
        "write at=16m size=16k count=16",
        "fsync",
    )
    return run, storage.stat(disk) - before


def check_disk(trace, disk, run, stat, command_names):
    assert min(stat.reads, stat.writes, stat.flushes, stat.read_merges) > 0
    assert_totals_equal_stat(trace, disk, stat)
    assert_all_joined(trace.ios("-d", disk))
    calls = where(trace.calls("-p", run.pid), path=str(disk))
    assert [len(where(calls, api=api)) for api in ("aio", "io_uring")] == [64, 8]
    write, flush, *_ = trace.rows("commands", "-d", disk)
    assert [write["name"], flush["name"]] == command_names
    assert (write["lba"], write["blocks"], write["status"]) == (2048, 16, "good")
    assert write["pid"] == run.pid


def scsi(guest, storage):
    disk = storage.virtio_scsi()
    yield
    run, stat = counted_workload(guest, storage, disk)
    check_disk((yield), disk, run, stat, ["WRITE_10", "SYNCHRONIZE_CACHE"])


def nvme(guest, storage):
    disk = storage.nvme()
    yield
    run, stat = counted_workload(guest, storage, disk)
    check_disk((yield), disk, run, stat, ["write", "flush"])


def md_flush(guest, storage):
    cached = {"size_mb": 32, "memory_backed": 1, "cache_size": 8}
    fast, slow = storage.null_blk(**cached), storage.slow_disk(150, **cached)
    array = storage.md(1, [fast, slow])
    yield
    control = guest.workload(f"open {fast} direct", "fsync")
    victim = guest.workload(f"open {array} direct", "fsync", "fsync")
    trace = yield
    flushes = where(trace.rows("flushes"), device=array)
    assert [where(f["members"], slowest=True)[0]["device"] for f in flushes] == [slow.name] * 2
    assert min(flush["total_ns"] for flush in flushes) >= 150 * MS
    assert_culprit(explained_call(trace, control, victim, "flush"), name=slow.name)


def device(guest, storage):
    fast, slow = storage.null_blk(), storage.slow_disk(400)
    yield
    control, victim = (guest.workload(f"open {disk} direct", "read") for disk in (fast, slow))
    assert_culprit(explained_call((yield), control, victim, "device"), name=slow.name)


def queue(guest, storage):
    disk = storage.slow_disk(12, hw_queue_depth=1)
    storage.tune_queue(disk, scheduler="mq-deadline", nr_requests=256)
    yield
    control = guest.workload(*read_behind_flood(disk))
    with flood(guest, disk) as flooder:
        victim = guest.workload(*read_behind_flood(disk))
    assert_culprit(explained_call((yield), control, victim, "queue"), pid=flooder)


def stacking(guest, storage):
    prompt, delayed = (storage.dm(f"delay {storage.null_blk()} 0 {ms}") for ms in (0, 400))
    yield
    control, victim = (guest.workload(f"open {d} direct", "write") for d in (prompt, delayed))
    assert_culprit(explained_call((yield), control, victim, "stacking"), name=delayed.name)


def throttle(guest, storage):
    disk, cgroup = storage.null_blk(), storage.cgroup("limited")
    steps = [f"cgroup {cgroup}", f"open {disk} direct", "write size=64k"]
    yield
    control = guest.workload(*steps)
    guest.write(f"{cgroup}/io.max", f"{storage.number(disk)} wbps=100000")
    victim = guest.workload(*steps)
    assert_culprit(explained_call((yield), control, victim, "throttle"), kind="cgroup")


def narrow_filesystem(guest, storage, options=""):
    """ext4 on a disk that takes 8 ms over each 64 KiB."""
    disk = storage.slow_disk(8, size_mb=64, memory_backed=1, hw_queue_depth=1)
    folder = storage.filesystem("ext4", disk, options)
    guest.workload(f"open {folder}/warm", "write size=1m", "syncfs")
    storage.tune_queue(disk, max_sectors_kb=64, wbt_lat_usec=0)
    return folder


def journal(guest, storage):
    # Blocks that are allocated at once must be written before the commit that allocates them.
    folder = narrow_filesystem(guest, storage, "nodelalloc")
    yield
    control = guest.workload(f"open {folder}/a", "write", "fsync")
    backup = guest.workload("name backup", f"open {folder}/dump", "write size=64k count=100")
    victim = guest.workload(f"open {folder}/b", "write", "fsync")
    assert_culprit(explained_call((yield), control, victim, "journal"), pid=backup.pid)


def memory(guest, storage):
    folder = narrow_filesystem(guest, storage)
    guest.defer("echo 20 >/proc/sys/vm/dirty_ratio")
    start = guest.flag()
    yield
    hoarder = guest.workload("name hoarder", f"open {folder}/big", "write size=1m count=12")
    control = guest.workload(f"open {folder}/a", "write size=256k")
    job = guest.start_workload(f"open {folder}/b", "say ready", f"await {start}", "write size=256k")
    guest.run(f"echo {4 * MIB} >/proc/sys/vm/dirty_bytes; : >{start}")
    victim = guest.finish_workload(job)
    guest.run(f"sync -f {folder}; echo 20 >/proc/sys/vm/dirty_ratio")
    # Not explained_call: the data is written after the call, and so outside its excerpt.
    call = (yield).slowest_call(victim.pid)
    assert_planted(control, victim)
    assert_explained_by(call, "memory")
    assert_culprit(call, pid=hoarder.pid)


def lock(guest, storage):
    disk = storage.dm(f"linear {storage.ram_disk(64)} 0", size_mb=64)
    file = storage.filesystem("ext4", disk) + "/shared"
    guest.workload(f"open {file}", "write", "syncfs")
    guest.defer(f"read -r name <{disk.sysfs}/dm/name; dmsetup resume $name")
    start = guest.flag()
    yield
    control = guest.workload(f"open {file}", "write")
    waiter = guest.start_workload(f"open {file}", "say ready", f"await {start}", "write")
    storage.dmsetup("suspend --nolockfs", disk)
    # A direct write to part of a new block holds the lock until the disk answers.
    holder = guest.start_workload("name holder", f"open {file} direct", "write at=1049088 size=512")
    guest.wait_in_syscall(holder, "pwrite")
    guest.write(start, "")
    guest.wait_in_syscall(waiter, "pwrite")
    guest.run("sleep 0.4")
    storage.dmsetup("resume", disk)
    victim = guest.finish_workload(waiter)
    holder.wait()
    assert_culprit(explained_call((yield), control, victim, "lock"), pid=holder.pid)


def runqueue(guest, storage):
    disk, reading = storage.slow_disk(200), guest.flag()
    steps = ["pin cpu=1", f"open {disk} direct"]
    # Real-time tasks may take 950 ms of each second before the kernel steps in.
    spin = [f"await {reading}", "sleep ms=100", "spin ms=800"]
    yield
    control = guest.workload(*steps, "read")
    hog = guest.start_workload("name hog", "pin cpu=1", "realtime", "say ready", *spin)
    victim = guest.workload(*steps, f"post {reading}", "read")
    assert_culprit(explained_call((yield), control, victim, "runqueue"), pid=hog.pid)


SCENES = [scsi, nvme, md_flush, device, queue, stacking, throttle, journal, memory, lock, runqueue]


@dataclass
class Scene:
    name: str
    steps: Generator
    trace: Trace

    def skipped_hooks(self):
        """Between its mark and the next."""
        marks = self.trace.rows("marks")
        times = [row["time_ns"] for row in marks] + [float("inf")]
        index = [row["name"] for row in marks].index(self.name)
        return self.trace.skipped_hooks(times[index], times[index + 1])


@pytest.fixture(scope="module")
def played(machine):
    with Guest(machine) as guest:
        storage = Storage(guest)
        steps = {scene.__name__: scene(guest, storage) for scene in SCENES}
        for scene in steps.values():
            next(scene)
        with Tracer(guest, "conformance").recording() as trace:
            for name, scene in steps.items():
                guest.run(f"iotrail mark {name}")
                next(scene)
    return {name: Scene(name, scene, trace) for name, scene in steps.items()}


@pytest.fixture(params=[scene.__name__ for scene in SCENES])
def scene(played, request):
    return played[request.param]


def test_scene(scene):
    print(f"trace: {scene.trace.path}")
    with pytest.raises(StopIteration):
        scene.steps.send(scene.trace)
