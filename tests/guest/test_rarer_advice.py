"""As test_advice.py, for stalls that come from a less usual set-up."""

import pytest
from checks import assert_culprit, assert_survives_sharing
from lab.trace import where
from lab.workload import MIB, MS
from stalls import assert_healthy, assert_stall

pytestmark = pytest.mark.long


def test_a_devices_own_dirty_limit(guest, storage, tracer):
    disk = storage.slow_disk(20, memory_backed=1, hw_queue_depth=1)
    folder = storage.filesystem("ext4", disk)
    if "strict_limit" not in guest.run(f"ls {disk.sysfs}/bdi/"):
        pytest.skip("a strict limit can be set from Linux 6.2")
    storage.tune_queue(disk, max_sectors_kb=256)
    guest.run(f"cd {disk.sysfs}/bdi; echo 1 >strict_limit; echo 1 >max_ratio")
    with tracer.recording("-d", folder) as trace:
        held = guest.workload(f"open {folder}/a", "write size=256k count=40")
    guest.run(f"cd {disk.sysfs}/bdi; echo 0 >strict_limit; echo 100 >max_ratio")
    free = guest.workload(f"open {folder}/b", "write size=256k count=40")

    call = assert_stall(trace, held, "memory.device_dirty_limit", kind="device", name=disk.name)
    assert "max_ratio" in call["advice"]
    assert free.slowest().total_ns < held.slowest().total_ns / 2


def test_a_direct_read_of_what_another_has_dirtied(guest, storage, tracer):
    disk = storage.slow_disk(10, memory_backed=1, hw_queue_depth=1)
    file = storage.filesystem("ext4", disk) + "/shared"
    guest.workload(f"open {file} direct", "write size=256k", "fsync")
    scattered = "write stride=8k count=32"
    read = [f"open {file} direct", "read size=256k"]
    with tracer.recording("-d", disk) as trace:
        writer = guest.workload("name writer", f"open {file}", scattered)
        victim = guest.workload(*read)
        guest.workload("name writer", f"open {file} direct", scattered)
        control = guest.workload(*read)

    assert_healthy(trace, control, victim)
    call = assert_stall(trace, victim, "memory.dirty_range", pid=writer.pid)
    assert "O_DIRECT too, in writer" in call["advice"]
    assert_survives_sharing(trace, call)


def test_a_journal_that_is_too_small(guest, storage, tracer):
    disk = storage.slow_disk(4, memory_backed=1, hw_queue_depth=1)
    folder = storage.filesystem("ext4", disk, "data=journal")
    storage.tune_queue(disk, wbt_lat_usec=0)
    guest.workload(f"open {folder}/table", "write size=1m count=8", "fsync")

    def rewrite(journal_mb):
        guest.run(
            f"""umount {folder}; tune2fs -O ^has_journal {disk}
            tune2fs -J size={journal_mb} {disk}
            mount -o data=journal,noinit_itable {disk} {folder}"""
        )
        return [f"open {folder}/table", "write stride=8k count=1024"]

    steps = rewrite(4)
    with tracer.recording("-d", disk) as trace:
        cramped = guest.workload(*steps)
    roomy = guest.workload(*rewrite(32))

    call = assert_stall(trace, cramped, "journal.ext4_space")
    assert "a larger journal" in call["advice"] and "O_DIRECT" not in call["advice"]
    assert roomy.slowest().total_ns < cramped.slowest().total_ns / 4


def test_who_froze_a_queue(guest, storage, tracer):
    disk = storage.slow_disk(600)
    storage.tune_queue(disk, scheduler="none")
    start, read = guest.flag(), [f"open {disk} direct", "say ready"]
    with tracer.recording("-d", disk) as trace:
        # Woken as the queue runs empty, it must sleep again before the tuner can end the freeze.
        eager = ["pin cpu=1", "realtime"]
        job = guest.start_workload(*read, *eager, f"await {start}", "sleep ms=150", "read")
        guest.start_workload("name reader", *read, f"await {start}", "read size=64k count=2")
        tuner = guest.start(
            f"taskset -p 2 $$; : >{start}; sleep 0.05; "
            f"echo mq-deadline >{disk.sysfs}/queue/scheduler"
        )
        victim = guest.finish_workload(job)

    call = trace.slowest_call(victim.pid)
    frozen = max(where(call["segments"], reason="queue.frozen"), key=lambda part: part["total_ns"])
    assert frozen["total_ns"] > 100 * MS
    assert_culprit(frozen, pid=tuner.pid)
    # The disk serves any number at once, so the reader cost it nothing.
    assert_culprit(call, kind="device", name=disk.name)


def test_a_commit_that_a_neighbours_limit_holds(guest, storage, tracer):
    disk, other = storage.ram_disk(), storage.ram_disk()
    folder = storage.filesystem("ext4", disk, "nodioread_nolock")
    elsewhere = storage.filesystem("ext4", other, "nodioread_nolock")
    batch = storage.cgroup("batch")
    for device in (disk, other):
        guest.write(f"{batch}/io.max", f"{storage.number(device)} wbps={MIB}")

    def beside(place, name):
        dump = [f"open {place}/dump", "write size=2m", "say ready", "fsync"]
        backup = guest.start_workload("name backup", f"cgroup {batch}", *dump)
        run = guest.workload(f"open {folder}/{name}", "sleep ms=300", "write", "fsync")
        backup.wait()
        return run

    with tracer.recording("-d", disk) as trace:
        victim = beside(folder, "a")
        control = beside(elsewhere, "b")

    assert_healthy(trace, control, victim)
    call = assert_stall(trace, victim, "journal.ext4_commit", kind="cgroup", name="/batch")
    assert "the limit on backup" in call["advice"]
