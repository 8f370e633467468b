"""A cgroup's limits on memory and I/O, and other waits for memory."""

import pytest
from checks import (
    assert_culprit,
    assert_healthy,
    assert_survives_sharing,
    named_call,
    reason_ns,
    stage_ns,
)
from faults import adjustable_disk
from lab.trace import where

LRU_GEN = "/sys/kernel/mm/lru_gen/enabled"


@pytest.mark.long
def test_memory_limits(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk(irqmode=2, completion_nsec=1_000_000))
    swap = adjustable_disk(storage)
    cgroups = {name: storage.cgroup(name) for name in ("small", "high", "max", "swapped")}
    file = f"open {folder}/table"
    guest.workload(file, "write size=1m count=4", "fsync", "evict")
    guest.run(
        f"""mkswap {swap}; swapon {swap}; cd /sys/fs/cgroup
        echo 0 >small/memory.swap.max; echo 1536k >small/memory.max
        echo 0 >high/memory.swap.max; echo 32m >high/memory.high
        echo 3m >max/memory.max"""
    )
    guest.defer(f"swapoff {swap}")

    def inside(name, *steps):
        return guest.workload(f"cgroup {cgroups[name]}", file, *steps, "close", file, "evict")

    with tracer.recording("-d", folder, "-d", swap) as trace:
        control = guest.workload(file, "map at=3m size=256k", "map at=3m size=256k", "evict")
        # The multi-generational LRU counts few refaults as pressure.
        generations = guest.read(LRU_GEN)
        guest.defer(f"echo {generations} >{LRU_GEN}")
        guest.write(LRU_GEN, 0)
        thrasher = inside("small", "read random span=2m count=2500 quiet")
        guest.write(LRU_GEN, 7)
        unflagged = inside("small", "read random span=2m count=2500 quiet")
        guest.write(LRU_GEN, generations)
        high = inside("high", "touch size=32m", "read size=512k")
        storage.tune_scsi(delay=2)
        at_max = inside("max", "read size=3m")

        start = guest.flag()
        job = guest.start_workload(f"cgroup {cgroups['swapped']}", f"return {start}")
        job.wait_for("ready")
        reclaim = f"echo 1M >{cgroups['swapped']}/memory.reclaim || true"
        # A page leaves memory only at a pass after the one that wrote it out.
        guest.run(f"for pass in 1 2 3 4; do {reclaim}; sleep 0.1; done")
        storage.tune_scsi(delay=100)
        guest.write(start, "")
        swapped = guest.finish_workload(job)
        storage.tune_scsi(delay=0)

    assert_healthy(trace, control)
    assert "memory.refault" not in {call["reason"] for call in trace.calls("-p", control.pid)}
    for run in (thrasher, unflagged):
        reads = where(trace.calls("-p", run.pid), call="pread")
        seen = set()
        again = [call for call in reads if call["offset"] in seen or seen.add(call["offset"])]
        missed = [call for call in again if call["ios"]]
        refaults = where(missed, reason="memory.refault")
        assert len(refaults) > max(10, len(missed) / 2)
        assert_culprit(refaults[0], kind="cgroup", name="/small")
        assert "under memory.max in /small" in refaults[0]["verdict"]
    assert not where(trace.calls("-p", thrasher.pid)[:50], reason="memory.refault")

    # Part of the delay comes on the way back from the call, and on old kernels all of it.
    calls = trace.calls("-p", high.pid)
    names = [call["call"] for call in calls]
    delayed = calls[names.index("pread") : names.index("close")]
    (own,) = high.named("pread")
    assert abs(sum(call["total_ns"] for call in delayed) - own.total_ns) < own.total_ns / 20
    longest = max(delayed, key=lambda call: call["total_ns"])
    assert longest["reason"] == "memory.cgroup_high"
    assert_culprit(longest, kind="cgroup", name="/high")

    (call,) = where(trace.calls("-p", at_max.pid), call="pread")
    assert call["reason"] in ("memory.cgroup_max", "memory.swap_in")
    assert_culprit(call, kind="cgroup", name="/max")
    named_call(trace, swapped, "memory.swap_in", name=swap.name)


@pytest.mark.long
def test_direct_reclaim(guest, storage, tracer):
    # What earlier tests have left in memory would be given up without a stall.
    guest.machine.boot()
    folder = storage.filesystem("ext4", storage.ram_disk())
    swap = adjustable_disk(storage, size_mb=128, max_queue=1)
    storage.tune_queue(swap, nr_requests=4, max_sectors_kb=256)
    file = f"open {folder}/table"
    guest.workload(file, "write size=1m count=16", "fsync", "evict")
    guest.run(f"mkswap {swap}; swapon {swap}; echo 3 >/proc/sys/vm/drop_caches")
    guest.defer(f"swapoff {swap}")
    reserve = "/proc/sys/vm/min_free_kbytes"
    guest.defer(f"echo {int(guest.run(f'cat {reserve}'))} >{reserve}")
    hold = ["name hog", "touch size=96m", "say ready", "sleep ms=600000"]
    read = ["name victim", file, "read", "say ready"]
    start = guest.flag()
    with tracer.recording("-d", folder, "-d", swap, "--comm", "victim") as trace:
        control = guest.workload(*read, "read size=1m", "evict")
        hog = guest.start_workload(*hold)
        job = guest.start_workload(*read, f"await {start}", "touch size=48m")
        storage.tune_scsi(delay=5)
        # Filling the machine would take long, so nearly all that is free is put in reserve.
        free_kb = int(guest.run("grep MemFree /proc/meminfo").split()[1])
        # The kernel keeps half as much again. First memory is only short, so the recorder can look.
        guest.run(f"echo {(free_kb - 131072) * 2 // 3} >{reserve}; sleep 1.5")
        guest.run(f"echo {free_kb - 4096} >{reserve}; : >{start}")
        victim = guest.finish_workload(job)
        guest.run(f"echo 8192 >{reserve}")
    storage.tune_scsi(delay=0)

    assert_healthy(trace, control)
    call = trace.slowest_call(victim.pid)
    assert call["reason"] == "memory.reclaim", call
    assert_culprit(call, pid=hog.pid)


def stalled_for_memory_ns(guest, cgroup):
    return int(guest.read(f"{cgroup}/memory.pressure").split("total=")[1]) * 1000


def direct_compactions(guest):
    return int(guest.run("grep compact_stall /proc/vmstat").split()[1])


def assert_most_of_the_stall(found_ns, stalled_ns):
    """The kernel adds the work around it and any wait for a CPU, and weighs it by CPU."""
    print(f"found {found_ns} ns of {stalled_ns}")
    assert stalled_ns / 2 < found_ns < stalled_ns * 1.25


def test_reclaim_that_never_sleeps_is_as_long_as_the_kernel_says(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk(irqmode=0))
    file = f"open {folder}/table"
    guest.workload(f"{file} direct", "write size=1m count=48")
    cgroups = {name: storage.cgroup(name) for name in ("free", "high", "max")}
    runs = {}
    with tracer.recording("-d", folder) as trace:
        for name, cgroup in cgroups.items():
            if name != "free":
                guest.write(f"{cgroup}/memory.{name}", "12m")
            runs[name] = guest.workload(f"cgroup {cgroup}", file, "read size=2m count=24", "evict")

    assert not any(stage_ns(call, "memory") for call in trace.calls("-p", runs["free"].pid))
    for name in ("high", "max"):
        calls, reason = trace.calls("-p", runs[name].pid), f"memory.cgroup_{name}"
        call = max(calls, key=lambda call: stage_ns(call, "memory"))
        assert_culprit(where(call["segments"], reason=reason)[0], kind="cgroup", name=f"/{name}")
    assert_survives_sharing(trace, call)
    # Much of what memory.high asks for is done after the call, on the way back.
    assert_most_of_the_stall(reason_ns(calls, reason), stalled_for_memory_ns(guest, cgroups["max"]))


@pytest.mark.long
def test_compaction(guest, storage, tracer):
    if not guest.run("ls /sys/kernel/mm").count("transparent_hugepage"):
        pytest.skip("this kernel is built without transparent huge pages")
    # Only a fresh guest's free memory is known to be in whole blocks.
    guest.machine.boot()
    folder = storage.filesystem("ext4", storage.ram_disk())
    file, victims = f"open {folder}/table", storage.cgroup("victims")
    guest.workload(file, "truncate size=32m")
    read = ["name victim", f"cgroup {victims}", file, "read size=32m huge"]
    settings = "/proc/sys/vm"
    guest.defer(f"cd {settings}; echo 0 >nr_hugepages; echo 20 >compaction_proactiveness")
    guest.defer(
        f"echo {int(guest.run(f'cat {settings}/min_free_kbytes'))} >{settings}/min_free_kbytes"
    )
    guest.defer("rm -f /tmp/pieces")
    # Holes that stay on a CPU's own list do not count as free, and compaction is then skipped.
    guest.write(f"{settings}/percpu_pagelist_high_fraction", 10000)
    guest.defer(f"echo 0 >{settings}/percpu_pagelist_high_fraction")
    with tracer.recording("-d", folder, "--comm", "victim") as trace:
        control = guest.workload(*read)
        # Set aside what is whole, but for a part that is then filled and left full of holes.
        guest.run(f"cd {settings}; echo 0 >compaction_proactiveness; echo 4096 >min_free_kbytes")
        zones = [line.split() for line in guest.run("cat /proc/buddyinfo").splitlines()]
        whole = sum(int(zone[-2]) + 2 * int(zone[-1]) for zone in zones)
        guest.write(f"{settings}/nr_hugepages", whole - 80)
        free_mb = int(guest.run("grep MemFree /proc/meminfo").split()[1]) // 1024 - 12
        guest.workload("open /tmp/pieces", f"fallocate size={free_mb}m", f"riddle size={free_mb}m")
        before_ns, compactions = stalled_for_memory_ns(guest, victims), direct_compactions(guest)
        victim = guest.workload(*read)

    assert direct_compactions(guest) > compactions, "the stall was not planted"
    assert not reason_ns(trace.calls("-p", control.pid), "memory.compaction")
    call = trace.slowest_call(victim.pid)
    stalled_ns = stalled_for_memory_ns(guest, victims) - before_ns
    assert call["total_ns"] == pytest.approx(victim.slowest().total_ns, rel=0.05)
    assert reason_ns([call], "memory.compaction") > stage_ns(call, "memory") / 2
    assert_most_of_the_stall(stage_ns(call, "memory"), stalled_ns)


@pytest.mark.long
def test_stable_pages_and_mmap_lock(guest, storage, tracer):
    disk = adjustable_disk(storage)
    storage.tune_queue(disk, stable_writes=1)
    file = "open " + storage.filesystem("ext4", disk) + "/a"
    guest.workload(file, "write", "syncfs")
    start = guest.flag()
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(file, "write", "contend")
        job = guest.start_workload(file, "say ready", f"await {start}", "sleep ms=100", "write")
        storage.tune_scsi(delay=100)
        guest.workload("name syncer", file, f"post {start}", "fdatasync")
        rewriter = guest.finish_workload(job)
        storage.tune_scsi(delay=0)
        reader = guest.workload(file, "contend size=2g")

    assert_healthy(trace, control)
    named_call(trace, rewriter, "memory.stable_page")
    call = trace.slowest_call(reader.pid)
    assert call["reason"] == "lock.mmap"
    assert_culprit(call, pid=reader.pid)


@pytest.mark.long
def test_a_page_that_a_writer_has_locked(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk, "nodelalloc")
    file = f"open {folder}/a"
    guest.workload(file, "write size=8k", "truncate size=2m", "syncfs")

    def read_beside(write, at):
        start = guest.flag()
        ready = [file, "say ready", f"await {start}"]
        reader = guest.start_workload(*ready, "sleep ms=100", f"read at={at}")
        writer = guest.start_workload("name holder", *ready, f"{write} at={at}")
        # A freeze empties the journal, which would keep the bitmap in memory.
        guest.run(f"fsfreeze -f {folder}; fsfreeze -u {folder}")
        # So could a CPU's own list of pages or buffers, which flushbufs empties.
        guest.run(f"blockdev --flushbufs {disk}; echo 1 >/proc/sys/vm/drop_caches")
        guest.run(f"touch {folder}/a")
        storage.tune_scsi(delay=150)
        guest.write(start, "")
        runs = guest.finish_workload(reader), guest.finish_workload(writer)
        storage.tune_scsi(delay=0)
        return runs

    with tracer.recording("-d", disk) as trace:
        control = guest.workload(file, "read")
        # The page stays locked while the rest of it is read, or the bitmap of free blocks.
        behind_read, _ = read_beside("write size=100", 0)
        behind_bitmap, holder = read_beside("write", "1m")

    assert_healthy(trace, control)
    named_call(trace, behind_read, "device.io", name=disk.name)
    call = named_call(trace, behind_bitmap, "lock.page", pid=holder.pid)
    assert [(link["pid"], link["cause"]) for link in call["chain"]] == [(holder.pid, "device")]


def in_cgroup(cgroup, disk, *steps):
    return f"cgroup {cgroup}", f"open {disk} direct", "say ready", *steps


def test_io_max_and_io_cost_are_told_apart(guest, storage, tracer):
    disk, costed = storage.null_blk(), storage.null_blk()
    capped, light, busy = (storage.cgroup(name) for name in ("capped", "light", "busy"))
    guest.write(f"{capped}/io.max", f"{storage.number(disk)} wbps=100000 rbps=1000")
    cost = f"{storage.number(costed)} ctrl=user"
    model = "rbps=10000 rseqiops=2 rrandiops=2 wbps=400000 wseqiops=90 wrandiops=90"
    guest.write("/sys/fs/cgroup/io.cost.model", f"{cost} {model}")
    guest.write("/sys/fs/cgroup/io.cost.qos", f"{cost} enable=1 min=100 max=100")
    stop = guest.flag()
    with tracer.recording("-d", disk, "-d", costed) as trace:
        control = guest.workload(f"open {disk} direct", "write size=64k")
        over_max = guest.workload(*in_cgroup(capped, disk, "write size=64k"))
        rival = guest.start_workload(*in_cgroup(busy, costed, f"write until={stop} quiet"))
        over_cost = guest.workload(*in_cgroup(light, costed, "write size=64k count=2"))
        guest.write(stop, "")
        rival.wait()
        held = [
            ("throttle.io_max", "/capped", in_cgroup(capped, disk, "read size=64k")),
            ("throttle.io_cost", "/light", in_cgroup(light, costed, "read size=64k")),
        ]
        jobs = [guest.start_workload(*steps) for _, _, steps in held]
        guest.run("sleep 0.5")
    guest.write(f"{capped}/io.max", f"{storage.number(disk)} rbps=max")
    guest.write("/sys/fs/cgroup/io.cost.qos", f"{storage.number(costed)} enable=0")

    assert_healthy(trace, control, "-d", disk)
    for pid in (control.pid, jobs[1].pid):
        pending = where(trace.report("-p", pid)["findings"], kind="pending")
        assert [(found["culprit"]["name"], "io.cost" in found["text"]) for found in pending] == [
            ("/light", True)
        ]
    named_call(trace, over_max, "throttle.io_max", kind="cgroup", name="/capped")
    call = named_call(trace, over_cost, "throttle.io_cost", kind="cgroup", name="/light")
    assert "/busy" in call["verdict"]
    for (reason, name, _), job in zip(held, jobs):
        call = trace.slowest_call(job.pid)
        assert (call["completion"], call["reason"]) == ("pending", reason)
        assert_culprit(call, kind="cgroup", name=name)


def test_io_latency_names_whom_it_protects(guest, storage, tracer):
    batch, vip = storage.cgroup("batch"), storage.cgroup("vip")
    if "io.latency" not in guest.run(f"ls {vip}"):
        pytest.skip("this kernel is built without io.latency")
    disk = storage.slow_disk(100)
    guest.write(f"{vip}/io.latency", f"{storage.number(disk)} target=1000")
    reads = f"read threads=8 stride=0 until={guest.flag()} quiet"
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*in_cgroup(batch, disk, "read threads=8"))
        guest.start_workload(*in_cgroup(vip, disk, reads))
        victim = guest.workload(*in_cgroup(batch, disk, "read threads=8 count=25 stride=0"))

    assert not any(stage_ns(call, "throttle") for call in trace.calls("-p", control.pid))
    call = named_call(trace, victim, "throttle.io_latency", kind="cgroup", name="/batch")
    assert "/vip" in call["verdict"]
