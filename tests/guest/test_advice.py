"""Advice is a claim: plant the stall, read what to try, do that, and see the stall go."""

import re
from statistics import mean, median

import pytest
from checks import assert_culprit, assert_survives_sharing, named_call
from faults import adjustable_disk, flood, one_slot_disk, read_behind_flood
from lab.trace import where
from lab.workload import MIB, MS, Run, workload


def typical_ns(run, *calls):
    return median(call.total_ns for call in run.named(*calls))


def sqlite_commits(guest, folder, cgroup, count):
    """The shell's pid, and the mean time of a commit by SQLite's own clock."""
    inserts = "insert into t values (randomblob(100));\n" * count
    output = guest.run(
        f"echo $$ >{cgroup}/cgroup.procs; echo $$\n"
        f"exec sqlite3 {folder}/db <<END\n.timer on\n{inserts}END"
    )
    return int(output.split()[0]), mean(map(float, re.findall(r"real ([\d.]+)", output)))


@pytest.mark.long
def test_a_noisy_neighbour_is_named_and_capped(guest, storage, tracer):
    disk = storage.scsi_debug(128, max_queue=1)
    folder = storage.filesystem("ext4", disk)
    database, backup = storage.cgroup("db.service"), storage.cgroup("backup.service")
    guest.workload(f"open {folder}/dump", "write size=256k count=128", "syncfs")
    guest.run(f"sqlite3 {folder}/db 'pragma journal_mode=wal; create table t(x)'")
    storage.tune_scsi(delay=1)
    stop = guest.flag()
    bulk = f"write api=aio depth=8 size=256k span=16m until={stop} quiet"
    with tracer.recording("-d", folder) as quiet:
        _, quiet_s = sqlite_commits(guest, folder, database, 6)
    job = guest.start_workload(
        "name bulk", f"cgroup {backup}", f"open {folder}/dump direct", "say ready", bulk
    )
    with tracer.recording("-d", folder) as noisy:
        pid, noisy_s = sqlite_commits(guest, folder, database, 6)
    guest.write(f"{backup}/io.max", f"{storage.number(disk)} wbps={MIB}")
    with tracer.recording("-d", folder) as capped:
        _, capped_s = sqlite_commits(guest, folder, database, 6)
        # Its first eight writes began before the recording, and one is let through in 250 ms.
        storage.wait_for_writes(disk, 4 * MIB)
    guest.write(f"{backup}/io.max", f"{storage.number(disk)} wbps=max")
    guest.write(stop, "")
    job.wait()

    assert quiet.report()["findings"] == []
    # The flood keeps eight writes of 4 ms each in the queue.
    assert noisy_s > quiet_s + 0.02 and capped_s < (noisy_s + quiet_s) / 2
    syncs = [call for call in noisy.calls("-p", pid) if call["total_ns"] > 20 * MS]
    assert len(syncs) >= 6
    assert {call["culprit"]["name"] for call in syncs} == {"bulk"}
    findings = noisy.report()["findings"]
    assert findings[0]["text"].startswith("sqlite3") and findings[0]["culprit"]["name"] == "bulk"
    assert "io.max in /backup.service" in findings[0]["advice"]
    # On 6.1 the victim's own flushes take nearly half of this disk's time.
    if guest.machine.kernel.name != "6.1":
        (busy,) = where(findings, kind="busy")
        assert re.match(
            rf"{disk.name} is (9\d|100)% busy, \d+% of it for /backup.service", busy["text"]
        )

    summary = capped.report()
    (own,) = [found for found in summary["findings"] if found["text"].startswith("bulk")]
    assert "its own limit" in own["text"] and own == summary["findings"][-1]
    assert not [found for found in summary["findings"] if "Cap bulk" in (found["advice"] or "")]
    assert own["lost_ns"] <= summary["trace"]["duration_ns"]


@pytest.mark.long
@pytest.mark.parametrize("scheduler", ["none", "mq-deadline"])
def test_ionice_is_advised_only_where_it_works(guest, storage, tracer, scheduler):
    disk = one_slot_disk(storage)
    storage.tune_queue(disk, scheduler=scheduler)
    with tracer.recording("-d", disk) as trace, flood(guest, disk) as flooder:
        before = guest.workload(*read_behind_flood(disk))
        guest.run(f"ionice -c3 -p {flooder}; sleep 0.7")
        after = guest.workload(*read_behind_flood(disk))

    call = trace.slowest_call(before.pid)
    assert_culprit(call, name="flooder")
    assert ("ionice" in call["advice"]) == (scheduler != "none")
    if scheduler != "none":
        assert after.slowest().total_ns < before.slowest().total_ns / 4


@pytest.mark.long
def test_a_lower_io_priority_is_named_and_raised(guest, storage, tracer):
    disk = one_slot_disk(storage)
    read = workload("name victim", f"open {disk} direct", "read at=8k count=1")
    stop = guest.flag()
    reads = f"read threads=3 stride=0 until={stop} quiet"
    guest.write(f"{disk.sysfs}/queue/iosched/prio_aging_expire", 600)
    # Among equals, the oldest read then goes first.
    guest.write(f"{disk.sysfs}/queue/iosched/read_expire", 4)
    with tracer.recording("-d", disk, "--comm", "victim") as trace:
        rival = guest.start_workload("name rival", f"open {disk} direct", "say ready", reads)
        idle, equal = (Run.parse(guest.run(f"exec ionice -c{n} {read}")) for n in (3, 2))
        guest.run(f"ionice -c1 -p $(ls /proc/{rival.pid}/task)")
        outranked = Run.parse(guest.run(f"exec {read}"))
        guest.write(stop, "")
        rival.wait()

    for victim, words in ((idle, "idle class"), (outranked, "real-time class")):
        assert words in named_call(trace, victim, "queue.priority", name="rival")["advice"]
        assert equal.slowest().total_ns < victim.slowest().total_ns / 2
    assert trace.slowest_call(equal.pid)["reason"] != "queue.priority"


def test_what_shortens_a_commit(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=128, max_queue=1)
    folder = storage.filesystem("ext4", disk, "nodelalloc")
    elsewhere = storage.filesystem("ext4", storage.ram_disk(), "nodelalloc")
    storage.tune_queue(disk, max_sectors_kb=64)
    guest.workload(f"open {folder}/warm", "write size=8m", "syncfs")
    storage.tune_scsi(delay=1)
    ways = {
        "buffered": [f"open {folder}/a", "write size=1m count=6"],
        "direct": [f"open {folder}/b direct", "write size=1m count=2"],
        "syncing": [f"open {folder}/c", "write size=1m count=2 fsync"],
        "moved": [f"open {elsewhere}/d", "write size=1m count=6"],
    }
    runs = {}
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        for way, steps in ways.items():
            guest.workload("name backup", *steps)
            runs[way] = guest.workload("name victim", f"open {folder}/{way}", "write", "fsync")

    slow = runs.pop("buffered")
    assert "write with O_DIRECT or sync as it goes" in trace.slowest_call(slow.pid)["advice"]
    for way, run in runs.items():
        assert typical_ns(run, "fsync") < typical_ns(slow, "fsync") / 4, way


def test_io_max_and_writeback_throttling_are_both_seen_and_lifted(guest, storage, tracer):
    disk = storage.slow_disk(20, hw_queue_depth=512)
    limited = storage.cgroup("limited")
    limit = f"{limited}/io.max"
    storage.tune_queue(disk, scheduler="none", wbt_lat_usec=1000)
    guest.write(limit, f"{storage.number(disk)} wiops=100")
    reads = f"read at=256m stride=0 threads=2 until={guest.flag()} quiet"
    guest.start_workload(f"open {disk} direct", "say ready", reads)
    steps = [f"cgroup {limited}", f"open {disk}", "write count=100 stride=8k", "fsync"]
    with tracer.recording("-d", disk) as trace:
        both = guest.workload(*steps)
        storage.tune_queue(disk, wbt_lat_usec=0)
        capped = guest.workload(*steps)
        guest.write(limit, f"{storage.number(disk)} wiops=max")
        free = guest.workload(*steps)

    reasons = {segment["reason"] for segment in trace.slowest_call(both.pid)["segments"]}
    assert {"throttle.io_max", "throttle.wbt"} <= reasons
    call = trace.slowest_call(capped.pid)
    assert call["reason"] == "throttle.io_max" and "raise io.max in /limited" in call["advice"]
    assert typical_ns(free, "fsync") < typical_ns(capped, "fsync") / 2
    assert typical_ns(capped, "fsync") < typical_ns(both, "fsync")


@pytest.mark.long
def test_a_cgroups_own_dirty_limit_is_named_and_raised(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=128, max_queue=1)
    folder = storage.filesystem("ext4", disk)
    small = storage.cgroup("small")
    storage.tune_queue(disk, max_sectors_kb=128)
    guest.write(f"{small}/memory.high", 32 * MIB)
    storage.tune_scsi(delay=2)
    enter = f"cgroup {small}"
    # The kernel's count of a cgroup's dirty pages can be two seconds old.
    writes = ["write size=1m count=12 quiet", "sleep ms=2200", "write at=12m size=256k count=16"]
    with tracer.recording("-d", folder) as trace:
        tight = guest.workload(enter, f"open {folder}/a", *writes)
    guest.write(f"{small}/memory.high", "max")
    roomy = guest.workload(enter, f"open {folder}/b", *writes)
    storage.tune_scsi(delay=0)

    held = where(trace.calls("-p", tight.pid), reason="memory.cgroup_dirty_limit")
    call = max(held, key=lambda row: row["total_ns"])
    assert_culprit(call, kind="cgroup", name="/small")
    assert call["advice"].startswith("Raise memory.high")
    assert sum(c.total_ns for c in roomy.calls[1:]) < sum(c.total_ns for c in tight.calls[1:]) / 2


@pytest.mark.long
def test_cpu_max_is_no_wait_behind_another_process(guest, storage, tracer):
    disk = storage.slow_disk(20)
    limited = storage.cgroup("limited")
    guest.write("/sys/fs/cgroup/cgroup.subtree_control", "+cpu")
    guest.defer("echo -cpu >/sys/fs/cgroup/cgroup.subtree_control")
    guest.start_workload(
        "name sibling", f"cgroup {limited}", "pin cpu=1", "say ready", "spin ms=60000"
    )
    guest.start_workload("name bystander", "pin cpu=1", "say ready", "spin ms=60000")
    steps = ["name victim", "pin cpu=1", f"open {disk} direct", f"cgroup {limited}", "read count=6"]
    guest.write(f"{limited}/cpu.max", "40000 300000")
    with tracer.recording("-d", disk, "--comm", "victim") as trace:
        held = guest.workload(*steps)
    guest.write(f"{limited}/cpu.max", "max")
    free = guest.workload(*steps)

    call = named_call(trace, held, "throttle.cpu_max", kind="cgroup", name="/limited")
    assert (call["call"], call["result"]) == ("pread", 4096)
    assert call["advice"] == "Raise cpu.max in /limited."
    assert max(c.total_ns for c in free.named("pread")) < call["total_ns"] / 2


@pytest.mark.long
def test_an_xfs_log_that_a_neighbour_fills(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=320, max_queue=1)
    folder = storage.filesystem("xfs", disk)
    storage.tune_queue(disk, max_sectors_kb=16)
    guest.run(f"mkdir {folder}/many; touch {folder}/many/warm")
    guest.workload(f"open {folder}/a", "write", "syncfs")
    storage.tune_scsi(delay=2)
    # Paced by the neighbour, so that each sync has as much of its work on any machine.
    syncs = [(f"await {folder}/many/{500 * n}", f"write at={4 * n}k fsync") for n in range(2, 6)]
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        guest.start_workload("name unpacker", "say ready", f"scatter {folder}/many count=20000")
        victim = guest.workload("name victim", f"open {folder}/a", *sum(syncs, ()))
    storage.tune_scsi(delay=0)

    calls = where(trace.calls("-p", victim.pid), call="fsync")
    assert sum(call["culprit"]["name"] == "unpacker" for call in calls) >= 3, calls
    assert "Move unpacker" in trace.report()["findings"][0]["advice"]


@pytest.mark.long
def test_a_neighbours_sync_and_its_fsync(guest, storage, tracer):
    disk = one_slot_disk(storage)
    storage.tune_scsi(delay=0)
    files, spare = storage.partitions(disk, (1, 48), (56, 8))
    folder = storage.filesystem("ext4", files)
    storage.tune_queue(disk, max_sectors_kb=64)
    # Or only two writes at a time are let into the queue.
    guest.run(
        f"for file in $(find {disk.sysfs}/queue/ -name async_depth); do echo 256 >$file; done"
    )
    guest.workload(f"open {folder}/warm", "write size=4m", f"open {folder}/own", "write", "syncfs")
    storage.tune_scsi(delay=4)

    def beside(sync):
        """The victim has dirty pages, and writes elsewhere on the disk as the neighbour syncs."""
        start = guest.flag()
        dirty = [f"open {folder}/{sync}", "write size=1m count=4", f"open {spare} direct"]
        late = ["say ready", f"await {start}", "sleep ms=200", "write"]
        job = guest.start_workload("name victim", *dirty, *late)
        syncer = guest.workload("name syncer", f"open {folder}/own", "write", f"post {start}", sync)
        return syncer, guest.finish_workload(job)

    with tracer.recording("-d", disk) as trace:
        syncer, victim = beside("sync")
        _, spared = beside("fsync")
    storage.tune_scsi(delay=0)

    assert_culprit(trace.slowest_call(syncer.pid), pid=victim.pid)
    call = trace.slowest_call(victim.pid)
    assert_culprit(call, pid=syncer.pid)
    assert "fsync its own files" in call["advice"]
    assert_survives_sharing(trace, call)
    assert spared.calls[-1].total_ns < victim.calls[-1].total_ns / 4
