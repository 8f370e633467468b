"""Each cause, planted. One recording holds the same calls without the fault and with it."""

import pytest
from checks import assert_culprit, assert_explained_by, explained_call
from faults import adjustable_disk, flood, one_slot_disk, read_behind_flood
from lab.trace import where
from lab.workload import MIB, MS


def test_slow_disk(guest, storage, tracer):
    disk = adjustable_disk(storage)
    steps = [f"open {disk} direct", "write"]
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*steps)
        storage.tune_scsi(delay=125)
        victim = guest.workload(*steps)

    call = explained_call(trace, control, victim, "device")
    assert_culprit(call, kind="device", name=disk.name)
    assert call["id"] in trace.report()["findings"][0]["calls"]


def test_queue_filled_by_another_process(guest, storage, tracer):
    disk = one_slot_disk(storage)
    with tracer.recording("-d", disk, "--comm", "victim") as trace:
        control = guest.workload(*read_behind_flood(disk))
        with flood(guest, disk) as flooder:
            victim = guest.workload(*read_behind_flood(disk))

    call = explained_call(trace, control, victim, "queue")
    assert_culprit(call, kind="process", name="flooder", pid=flooder)


def test_ext4_commit_carries_another_process_data(guest, storage, tracer):
    disk = adjustable_disk(storage, max_queue=1)
    # Blocks that are allocated at once must be written before the commit that allocates them.
    folder = storage.filesystem("ext4", disk, "nodelalloc")
    storage.tune_queue(disk, max_sectors_kb=64)
    guest.workload(f"open {folder}/warm", "write size=8m", "syncfs")
    storage.tune_scsi(delay=2)
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        control = guest.workload("name victim", f"open {folder}/a", "write", "fsync")
        backup = guest.workload("name backup", f"open {folder}/dump", "write size=64k count=100")
        victim = guest.workload("name victim", f"open {folder}/b", "write", "fsync")

    call = explained_call(trace, control, victim, "journal")
    assert_culprit(call, kind="process", name="backup", pid=backup.pid)
    assert call["chain"][0]["comm"].startswith("jbd2/")
    assert call["chain"][0]["cause"] in ("queue", "device")


def test_xfs_log_write_carries_another_process_changes(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=320, max_queue=1)
    folder = storage.filesystem("xfs", disk)
    storage.tune_queue(disk, max_sectors_kb=32)
    guest.run(f"mkdir {folder}/many; touch {folder}/many/warm")
    guest.workload(f"open {folder}/a", "write", "syncfs")
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        storage.tune_scsi(delay=10)
        control = guest.workload("name victim", f"open {folder}/a", "write at=4k", "fsync")
        unpacker = guest.workload("name unpacker", f"scatter {folder}/many count=2000")
        victim = guest.workload("name victim", f"open {folder}/a", "write at=8k", "fsync")

    call = explained_call(trace, control, victim, "journal")
    assert_culprit(call, kind="process", name="unpacker", pid=unpacker.pid)
    assert call["chain"]


def test_slow_flush_beneath_a_commit(guest, storage, tracer):
    disk = storage.scsi_debug()
    folder = storage.filesystem("ext4", disk)
    guest.workload(f"open {folder}/a", "write", "syncfs")
    with tracer.recording("-d", folder) as trace:
        control = guest.workload(f"open {folder}/a", "write at=4k", "fsync")
        storage.tune_scsi(delay=8)
        victim = guest.workload(f"open {folder}/a", "write at=8k", "fsync")

    call = explained_call(trace, control, victim, "journal")
    assert_culprit(call, kind="device", name=disk.name)
    assert call["chain"][-1]["cause"] == "flush"


def test_dirty_page_throttling(guest, storage, tracer):
    disk = adjustable_disk(storage, max_queue=1)
    folder = storage.filesystem("ext4", disk)
    storage.tune_queue(disk, max_sectors_kb=64)
    guest.workload(f"open {folder}/warm", "write", "syncfs")
    guest.defer("echo 20 >/proc/sys/vm/dirty_ratio")
    storage.tune_scsi(delay=1)
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        hoarder = guest.workload("name hoarder", f"open {folder}/big", "write size=1m count=16")
        control = guest.workload("name victim", f"open {folder}/a", "write size=256k")
        start = guest.flag()
        job = guest.start_workload(
            "name victim", f"open {folder}/b", "say ready", f"await {start}", "write size=256k"
        )
        guest.run(f"echo {4 * MIB} >/proc/sys/vm/dirty_bytes; : >{start}")
        victim = guest.finish_workload(job)

    call = explained_call(trace, control, victim, "memory")
    assert_culprit(call, kind="process", name="hoarder", pid=hoarder.pid)


def test_cgroup_limit(guest, storage, tracer):
    disk = storage.null_blk()
    cgroup = storage.cgroup("limited")
    steps = [f"cgroup {cgroup}", f"open {disk} direct", "write size=64k"]
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*steps)
        guest.write(f"{cgroup}/io.max", f"{storage.number(disk)} wbps=100000")
        victim = guest.workload(*steps)

    call = explained_call(trace, control, victim, "throttle")
    assert_culprit(call, kind="cgroup")
    assert call["culprit"]["name"].endswith("/limited")


def test_writeback_throttling(guest, storage, tracer):
    disk = storage.slow_disk(40, hw_queue_depth=512)
    storage.tune_queue(disk, scheduler="none", wbt_lat_usec=0)
    reads = f"read at=256m stride=0 threads=2 until={guest.flag()} quiet"
    guest.start_workload(f"open {disk} direct", "say ready", reads)
    steps = [f"open {disk}", "write count=100 stride=8k", "fsync"]
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*steps)
        # Writes are held back for as long as reads take longer than this.
        storage.tune_queue(disk, wbt_lat_usec=1000)
        victim = guest.workload(*steps)

    explained_call(trace, control, victim, "throttle")


def test_time_inside_a_dm_target(guest, storage, tracer):
    prompt = storage.dm(f"delay {storage.null_blk()} 0 0")
    delayed = storage.dm(f"delay {storage.null_blk()} 0 500")
    with tracer.recording("-d", prompt, "-d", delayed) as trace:
        control = guest.workload(f"open {prompt} direct", "write")
        victim = guest.workload(f"open {delayed} direct", "write")

    call = explained_call(trace, control, victim, "stacking")
    assert_culprit(call, kind="device", name=delayed.name)


def test_slowest_mirror_is_named_beneath_a_stack(guest, storage, tracer):
    slow = adjustable_disk(storage)
    top = storage.dm(f"linear {storage.md(1, [storage.null_blk(64), slow])} 0", size_mb=32)
    steps = [f"open {top} direct", "write"]
    with tracer.recording("-d", top) as trace:
        control = guest.workload(*steps)
        storage.tune_scsi(delay=125)
        victim = guest.workload(*steps)

    call = explained_call(trace, control, victim, "device")
    assert_culprit(call, kind="device", name=slow.name)


def test_slow_cache_flush(guest, storage, tracer):
    disk = storage.scsi_debug()
    steps = [f"open {disk} direct", "write", "fsync"]
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*steps)
        storage.tune_scsi(delay=10)
        victim = guest.workload(*steps)

    call = explained_call(trace, control, victim, "flush")
    assert_culprit(call, kind="device", name=disk.name)


def test_no_cpu_to_run_on(guest, storage, tracer):
    disk = storage.slow_disk(200)
    reading = guest.flag()
    steps = ["name victim", "pin cpu=1", f"open {disk} direct"]
    # Real-time tasks may take 950 ms of each second before the kernel steps in.
    spin = [f"await {reading}", "sleep ms=100", "spin ms=800"]
    with tracer.recording("-d", disk, "--comm", "victim") as trace:
        control = guest.workload(*steps, "read")
        hog = guest.start_workload("name hog", "pin cpu=1", "realtime", "say ready", *spin)
        victim = guest.workload(*steps, f"post {reading}", "read")

    call = explained_call(trace, control, victim, "runqueue")
    assert_culprit(call, kind="process", name="hog", pid=hog.pid)


@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_file_lock_held_by_another_process(guest, storage, tracer, kind):
    disk = adjustable_disk(storage, size_mb=320)
    file = storage.filesystem(kind, disk) + "/shared"
    guest.workload(f"open {file}", "write", "syncfs")
    start = guest.flag()
    steps = ["name victim", f"open {file}"]
    with tracer.recording("-d", disk, "--comm", "victim") as trace:
        control = guest.workload(*steps, "write")
        late_write = [f"await {start}", "sleep ms=200", "write"]
        waiter = guest.start_workload(*steps, "say ready", *late_write)
        storage.tune_scsi(delay=250)
        # A direct write to part of a new block holds the lock until the disk answers.
        holder = guest.workload(
            "name holder", f"open {file} direct", f"post {start}", "write at=1049088 size=512"
        )
        victim = guest.finish_workload(waiter)

    call = explained_call(trace, control, victim, "lock")
    assert_culprit(call, kind="process", name="holder", pid=holder.pid)


def test_frozen_filesystem(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.defer(f"fsfreeze --unfreeze {folder} || true")
    start = guest.flag()
    with tracer.recording("-d", folder) as trace:
        control = guest.workload(f"open {folder}/a", "write")
        job = guest.start_workload(f"open {folder}/a", "say ready", f"await {start}", "write")
        guest.run(f"fsfreeze --freeze {folder}; : >{start}")
        guest.wait_in_syscall(job, "pwrite")
        guest.run(f"sleep 0.5; fsfreeze --unfreeze {folder}")
        victim = guest.finish_workload(job)

    call = explained_call(trace, control, victim, "lock")
    assert call["culprit"] is None or call["culprit"]["name"] == "fsfreeze"


def test_disk_that_never_answers(guest, storage, tracer):
    disk = adjustable_disk(storage)
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(f"open {disk} direct", "write")
        storage.tune_scsi(delay=1_000_000)
        victim = guest.start_workload(f"open {disk} direct", "say ready", "write")
        guest.wait_in_syscall(victim, "pwrite")
        guest.run("sleep 0.5")
    pid = victim.pid
    assert victim.running()
    guest.machine.power_off()

    assert {call["completion"] for call in trace.calls("-p", control.pid)} == {"done"}
    call = trace.slowest_call(pid)
    assert (call["completion"], call["result"]) == ("pending", None)
    assert call["total_ns"] > 500 * MS
    assert_explained_by(call, "device")
    assert_culprit(call, kind="device", name=disk.name)
    assert [io["completion"] for io in trace.ios_of(call)] == ["pending"]


def test_reads_on_a_suspended_device_are_pending(guest, storage, tracer):
    device = storage.dm(f"linear {storage.null_blk()} 0")
    storage.dmsetup("suspend", device)

    def start_reader(name):
        job = guest.start_workload(f"name {name}", f"open {device} direct", "say ready", "read")
        guest.wait_in_syscall(job, "pread")
        return job

    early = start_reader("early")
    with tracer.recording("-d", device) as trace:
        readers = [start_reader("reader") for _ in range(3)]
        guest.run("sleep 0.5")
    storage.dmsetup("resume", device)

    for reader in readers:
        own = guest.finish_workload(reader).slowest()
        call = trace.slowest_call(reader.pid)
        assert (call["call"], call["completion"]) == ("pread", "pending")
        assert 500 * MS < call["total_ns"] < own.total_ns
        assert_explained_by(call, "stacking")
        assert_culprit(call, kind="device", name=device.name)
        (io,) = trace.ios_of(call)
        assert (io["completion"], io["submitter"]["pid"]) == ("pending", reader.pid)
    # It hung before tracing began and never woke, so only a snapshot can have found it.
    (call,) = where(trace.calls(), pid=early.pid)
    assert call["call"] == "pread" and call["completion"] in ("pending", "began_before")
