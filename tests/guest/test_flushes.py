"""Cache flushes on md, dm and disks, and drivers that come while a trace is running."""

import re

import pytest
from checks import assert_culprit
from lab.trace import where
from lab.workload import MS

TRACING = "/sys/kernel/tracing"
SLOW_MS = 100


def cached_disk(storage, delay_ms=0):
    """Has a write cache, so flushes reach it."""
    attributes = {"size_mb": 32, "memory_backed": 1, "cache_size": 8}
    return storage.slow_disk(delay_ms, **attributes) if delay_ms else storage.null_blk(**attributes)


def count_calls_of(guest, function):
    """With a kprobe, which iotrail does not use. Returns a function that gives the count."""
    guest.run(
        f"""
        echo 'p:counted {function}' >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/kprobes/counted/enable
        """
    )
    guest.defer(f"echo 0 >{TRACING}/events/kprobes/counted/enable; echo >{TRACING}/kprobe_events")
    return lambda: int(guest.read(f"{TRACING}/kprobe_profile").split()[1])


def test_raid1_flushes_are_counted_and_the_slow_member_named(guest, storage, tracer):
    if not guest.machine.kernel.probes_functions:
        pytest.skip("this kernel cannot attach a probe to a function; see the scene md_flush")
    fast, slow = cached_disk(storage), cached_disk(storage, SLOW_MS)
    array = storage.md(1, [fast, slow])
    upper = storage.dm(f"linear {array} 0", 16)
    count = count_calls_of(guest, "md_flush_request")
    with tracer.recording("-d", upper, "-d", array) as trace:
        alone = guest.workload("name alone", f"open {array} direct", "fsync", "fsync")
        crowd = guest.workload(f"open {array} direct", "write threads=4 count=2 fsync")
        above = guest.workload(f"open {upper} direct", "fsync")
        writer = guest.workload(f"open {array} direct", "write")

    flushes = trace.rows("flushes")
    on_array = where(flushes, device=array)
    assert len(on_array) == count() == 2 + 8 + 1
    for flush in on_array:
        times = {member["device"]: member["total_ns"] for member in flush["members"]}
        assert set(times) == {fast.name, slow.name}
        assert flush["total_ns"] >= times[slow.name] >= SLOW_MS * MS
        assert where(flush["members"], slowest=True)[0]["device"] == slow.name
        assert flush["time_ns"] <= flush["entry_ns"] <= flush["issue_ns"]
    for run in (alone, crowd, above):
        syncs = [call["id"] for call in where(trace.calls("-p", run.pid), call="fsync")]
        for device in (array, slow):
            waited = {call for flush in where(flushes, device=device) for call in flush["calls"]}
            shared_in_md = device == slow and run is crowd
            assert waited & set(syncs) if shared_in_md else waited >= set(syncs)
    assert [flush["comm"] for flush in where(on_array, pid=alone.pid)] == ["alone"] * 2
    (on_upper,) = where(flushes, device=upper)
    assert [member["device"] for member in on_upper["members"]] == [array.name]

    # The block layer's tracepoints give the same, but for the moment that md took each up.
    unrefined = where(trace.rows("flushes", "-e", "block,calls"), device=array)
    assert unrefined == [{**flush, "entry_ns": None} for flush in on_array]
    assert len(trace.rows("flushes", "-e", "md")) == count()

    for run, stage in ((alone, "flush"), (writer, "device")):
        call = trace.slowest_call(run.pid)
        assert call["cause"] == stage
        assert_culprit(call, kind="device", name=slow.name)
        assert f"{slow.name} was the slowest member of {array.name}" in call["verdict"]


@pytest.mark.long
def test_slow_reads_coincide_with_a_journals_flushes(guest, storage, tracer):
    disk = storage.scsi_debug(max_queue=1)
    folder = storage.filesystem("ext4", disk)
    storage.tune_scsi(delay=1)
    stop = guest.flag()
    with tracer.recording("-d", disk) as trace:
        reader = guest.start_workload(
            f"open {disk} direct", "say ready", f"read until={stop} span=1m quiet"
        )
        rounds = ["write fsync", "sleep ms=150"] * 8
        steps = [f"{step} at={n}m" if "write" in step else step for n, step in enumerate(rounds)]
        syncer = guest.workload(f"open {folder}/file", *steps)
        guest.write(stop, "")
        reader.wait()

    syncs = where(trace.calls("-p", syncer.pid), call="fsync")
    by_journal = [flush for flush in trace.rows("flushes") if flush["comm"].startswith("jbd2")]
    assert {call for flush in by_journal for call in flush["calls"]} == {row["id"] for row in syncs}

    report = trace.report()
    (overlap,) = report["flushes"]
    assert overlap["slow_overlap_share"] > 2 * overlap["overlap_share"] > 0
    assert where(report["findings"], kind="flush_outliers")


MODULES = {"scsi": "scsi_mod", "nvme": "nvme_core", "md": "md_mod"}


def unload_drivers(guest):
    """The kernel lets go of a module some time after its last probe is closed."""
    guest.run(
        f"""
        unload() {{
            for holder in /sys/module/$1/holders/*; do
                [ ! -e $holder ] || unload ${{holder##*/}}
            done
            until [ ! -d /sys/module/$1 ] || rmmod $1; do sleep 0.1; done
        }}
        for module in {" ".join(MODULES.values())}; do unload $module; done
        """
    )


@pytest.mark.long
def test_drivers_that_are_absent_are_named_and_picked_up_later(guest, storage, tracer):
    unload_drivers(guest)
    doctor = " ".join(guest.run("iotrail doctor").split())
    for layer, module in MODULES.items():
        assert f"limited {layer} {module} is absent" in doctor

    members = [cached_disk(storage), cached_disk(storage)]
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path)
    early = guest.workload(f"open {members[0]} direct", "write", "fsync")
    disks = [storage.scsi_debug(), storage.nvme(), storage.md(1, members)]
    guest.run(
        f"""
        for hook in scsi_dispatch_cmd_start nvme_setup_cmd; do
            until grep -qs $hook /proc/{recorder.pid}/fdinfo/*; do sleep 0.1; done
        done
        for hook in scsi_alloc_request md_flush_request; do
            until grep -q $hook {TRACING}/enabled_functions; do sleep 0.1; done
        done
        """
    )
    late = guest.workload(*(step for disk in disks for step in (f"open {disk}", "fsync")))
    tracer.stop(recorder)

    before = where(trace.calls("-p", early.pid), path=str(members[0]))
    assert [row["call"] for row in before if row["ios"]] == ["pwrite", "fsync"]
    sent = [row["name"] for row in trace.rows("commands", "-p", late.pid)]
    assert sent == ["SYNCHRONIZE_CACHE", "flush"]
    (flush,) = where(trace.rows("flushes"), device=disks[2])
    assert flush["entry_ns"] and len(flush["members"]) == 2
    notices = " ".join(trace.report()["trace"]["notices"])
    assert all(f"the {layer} layer is traced from" in notices for layer in MODULES)


def test_flushes_alone_is_a_live_mdflush(guest, storage, tracer):
    array = storage.md(1, [cached_disk(storage), cached_disk(storage)])
    job = tracer.start("flushes")
    run = guest.workload("name syncer", f"open {array} direct", "fsync")
    output = tracer.stop(job).stdout

    assert re.search(rf"^\d\d:\d\d:\d\d\.\d+ +{run.pid} syncer +{array.name} ", output, re.M)
