"""What is left of a recording when its output fails, stalls or is cut off."""

import time

from checks import assert_nothing_attached, assert_whole
from lab.workload import workload


def completed_reads(trace, disk):
    return trace.device(disk)["ops"]["read"]["completed"]


def test_kill_under_load_keeps_all_but_the_last_moments(guest, storage, tracer):
    disk = storage.slow_disk(1)
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path, "-d", disk)
    # Too slow to fill a chunk, and never at rest.
    guest.start_workload(f"open {disk} direct", "say ready", f"read until={guest.flag()} span=4k")
    time.sleep(0.5)
    earlier = storage.stat(disk).reads
    # The promise is one second; emulation on a busy host gets as much again.
    guest.run(f"sleep 2; kill -KILL {recorder.pid}")
    recorder.wait(check=False)

    assert 0 < earlier <= completed_reads(trace, disk)
    assert trace.run("report", "--strict").returncode == 3
    assert_nothing_attached(guest)


def test_full_disk_leaves_its_whole_chunks_readable(guest, storage, tracer):
    disk = storage.null_blk()
    trace = tracer.new_trace()
    guest.run("mkdir -p /mnt/tight; mount -t tmpfs -o size=512k tmpfs /mnt/tight")
    guest.defer("umount /mnt/tight")
    recorder = tracer.start("record", "-o", "/mnt/tight/a.data", "-d", disk)
    load = workload(f"open {disk} direct", f"read random span=256m until={guest.flag()} quiet")
    guest.start(f"exec {load}")
    result = recorder.wait(120, check=False)
    guest.run(f"cp /mnt/tight/a.data {trace.path}")

    assert result.status == 1
    assert "No space left" in result.stderr and "--max-size" in result.stderr
    assert completed_reads(trace, disk) > 1000
    assert trace.run("report", "--strict").returncode == 3
    assert_nothing_attached(guest)


def test_stalled_output_loses_nothing(guest, storage, tracer):
    disk = storage.null_blk()
    folder = storage.filesystem("ext4", storage.ram_disk())
    trace = tracer.new_trace()
    # The events of this many reads would fill the rings several times.
    recorder = tracer.start("record", "-o", f"{folder}/a.data", "--buffer", "1M", "-d", disk)
    guest.run(f"fsfreeze --freeze {folder}")
    try:
        guest.workload(f"open {disk} direct", "read count=15000 random span=256m quiet")
        written_meanwhile = int(guest.run(f"stat -c %s {folder}/a.data"))
    finally:
        guest.run(f"fsfreeze --unfreeze {folder}")
    tracer.stop(recorder)
    guest.run(f"cp {folder}/a.data {trace.path}")

    assert written_meanwhile < trace.path.stat().st_size / 10
    assert completed_reads(trace, disk) == 15000
    assert_whole(trace)
