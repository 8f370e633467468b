"""Requests that the block layer or a driver keeps from the device."""

import pytest
from checks import assert_survives_sharing
from faults import adjustable_disk
from lab.storage import SCSI_DEBUG, Device
from stalls import assert_healthy, assert_stall

# With this in scsi_debug's `opts`, every nth command is never answered.
TIMEOUTS = 0x4


@pytest.mark.long
def test_tags_a_zone_and_error_recovery(guest, storage, tracer):
    few_tags = storage.slow_disk(30, hw_queue_depth=2)
    storage.tune_queue(few_tags, scheduler="mq-deadline", nr_requests=64)
    zoned = storage.slow_disk(30, zoned=1, zone_size=16)
    disk = adjustable_disk(storage, max_queue=1)
    guest.write(f"{disk.sysfs}/device/timeout", 1)
    guest.defer(f"echo 0 >{SCSI_DEBUG}/opts")
    with tracer.recording("-d", few_tags, "-d", zoned, "-d", disk) as trace:
        read = [f"open {few_tags} direct", "read at=256m count=2"]
        control = guest.workload(*read, f"open {disk} direct", "read")

        stop = guest.flag()
        flood = f"read api=aio depth=40 stride=8k span=400k until={stop} quiet"
        flooder = guest.start_workload("name flooder", read[0], "say ready", flood)
        starved = guest.workload(*read)
        guest.write(stop, "")
        flooder.wait()

        in_zones = "write api=aio depth=8 stride=16m at=16m count=8"
        spread = guest.workload(f"open {zoned} direct", in_zones)
        in_one_zone = guest.workload(
            f"open {zoned} direct", "write api=aio depth=8 size=128k count=8"
        )

        guest.run(f"echo {TIMEOUTS} >{SCSI_DEBUG}/opts; echo 1 >{SCSI_DEBUG}/every_nth")
        unanswered = guest.start_workload(f"open {disk} direct", "say ready", "read")
        guest.wait_in_syscall(unanswered, "pread")
        guest.write(f"{SCSI_DEBUG}/every_nth", 0)
        behind_timeout = guest.workload(f"open {disk} direct", "read at=1m")
        unanswered = guest.finish_workload(unanswered)

    assert_healthy(trace, control, starved)
    assert_stall(trace, starved, {"queue.tag", "queue.scheduler"}, name="flooder", pid=flooder.pid)
    assert_healthy(trace, spread, in_one_zone)
    assert_stall(trace, in_one_zone, "queue.zone", kind="device", name=zoned.name)
    assert_stall(trace, unanswered, "device.timeout", kind="device", name=disk.name)
    assert_stall(trace, behind_timeout, "queue.recovery", kind="device", name=disk.name)


@pytest.mark.long
def test_nvme_reset(guest, storage, tracer):
    disk = storage.nvme()
    reads = f"read stride=0 until={(stop := guest.flag())}"
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(f"open {disk} direct", "read count=10")
        job = guest.start_workload(f"open {disk} direct", "say ready", reads)
        guest.run(f"echo 1 >/sys/class/nvme/nvme0/reset_controller; : >{stop}")
        victim = guest.finish_workload(job)

    held = {"queue.frozen", "queue.stopped"}
    assert_stall(trace, victim, held, kind="device", name=disk.name)
    assert not {call["reason"] for call in trace.calls("-p", control.pid)} & held
    # On arm64 a reset takes only some 20 ms, too little to set against a control.
    if guest.machine.kernel.architecture == "amd64":
        assert_healthy(trace, control, victim)


@pytest.mark.long
def test_a_disk_that_was_powered_down(guest, storage, tracer):
    disk = adjustable_disk(storage)
    device, read = f"{disk.sysfs}/device", [f"open {disk} direct", "sleep ms=2000", "read"]
    guest.defer(f"echo on >{device}/power/control")
    guest.run(f"echo 1 | tee {device}/scsi_disk/*/manage_runtime_start_stop")
    guest.write(f"{device}/power/autosuspend_delay_ms", 200)
    # With any delay, scsi_debug takes a second to start or stop.
    storage.tune_scsi(delay=1)
    with tracer.recording("-d", disk) as trace:
        guest.write(f"{device}/power/control", "auto")
        victim = guest.workload(*read)
        guest.write(f"{device}/power/control", "on")
        advised = guest.workload(*read)

    assert_healthy(trace, advised, victim)
    call = assert_stall(trace, victim, "queue.asleep", kind="device", name=disk.name)
    assert "power/control" in call["advice"]
    assert_survives_sharing(trace, call)


@pytest.mark.long
def test_a_rival_on_a_disk_with_capped_bandwidth(guest, storage, tracer):
    disk = storage.ram_disk(mbps=8)
    storage.tune_queue(disk, scheduler="none", max_sectors_kb=64, wbt_lat_usec=0)
    writes, start = [f"open {disk} direct", "pin cpu=1"], guest.flag()
    with tracer.recording("-d", disk) as trace:
        control = guest.workload(*writes, "write count=30")
        job = guest.start_workload(*writes, "say ready", f"await {start}", "sleep ms=200", "write")
        bulk = guest.workload("name bulk", *writes, f"post {start}", "write at=16m size=8m")
        victim = guest.finish_workload(job)

    assert_healthy(trace, control, victim)
    assert_stall(trace, victim, {"queue.tag", "queue.scheduler"}, name="bulk", pid=bulk.pid)


@pytest.mark.long
def test_another_disk_has_the_adapters_only_slot(guest, storage, tracer):
    mine = adjustable_disk(storage, max_luns=2, max_queue=1)
    others = f"ls /sys/block | grep ^sd | grep -vx {mine.name}"
    theirs = Device(guest.run(f"until {others}; do sleep 0.05; done", timeout=20).strip())
    guest.run(f"until true <{theirs}; do sleep 0.05; done", timeout=20)
    storage.tune_queue(mine, scheduler="none")
    read, start = [f"open {mine} direct", "say ready"], guest.flag()
    # With any delay, scsi_debug takes a second over a flush that has something to write.
    storage.tune_scsi(delay=10)
    with tracer.recording("-d", mine, "-d", theirs) as trace:
        control = guest.workload(*read, "read")
        job = guest.start_workload(*read, f"await {start}", "sleep ms=100", "read")
        guest.workload(f"open {theirs} direct", "write", f"post {start}", "fsync")
        victim = guest.finish_workload(job)

    assert_healthy(trace, control, victim)
    call = assert_stall(trace, victim, "queue.adapter", kind="device", name=theirs.name)
    assert_survives_sharing(trace, call)
