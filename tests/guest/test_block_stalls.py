"""Requests that the block layer or a driver keeps from the device."""

import pytest
from faults import adjustable_disk
from lab.storage import SCSI_DEBUG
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

    assert_stall(trace, victim, {"queue.frozen", "queue.stopped"}, kind="device", name=disk.name)
    assert_healthy(trace, control, victim)
