"""Ways to make storage slow that several tests share."""

from contextlib import contextmanager

from lab.storage import QUIET_MOUNT

# With this in scsi_debug's `opts`, a read of that sector fails.
MEDIUM_ERROR = 0x2
BAD_SECTOR = 0x1234


def adjustable_disk(storage, size_mb=64, **parameters):
    """A SCSI disk without a write cache, to be slowed with `storage.tune_scsi(delay=N)`."""
    disk = storage.scsi_debug(size_mb, **parameters)
    storage.tune_queue(disk, write_cache="write through", wbt_lat_usec=0)
    return disk


def one_slot_disk(storage):
    """Serves one request at a time, in about 12 ms, lowest sector first."""
    disk = adjustable_disk(storage, max_queue=1)
    storage.tune_queue(disk, scheduler="mq-deadline", nr_requests=256)
    storage.tune_scsi(delay=3)
    return disk


@contextmanager
def flood(guest, disk):
    """Keeps batches of 50 reads queued; yields the flooder's pid."""
    stop = guest.flag()
    job = guest.start_workload(
        "name flooder",
        f"open {disk} direct",
        "say ready",
        f"read api=aio depth=50 stride=8k span=400k until={stop} quiet",
    )
    yield job.pid
    guest.write(stop, "")
    job.wait()


def read_behind_flood(disk):
    """The first read ends just after a batch, so the second waits for a whole one."""
    return ["name victim", f"open {disk} direct", "read at=32m count=2"]


def make_cold(guest, folder, disk):
    """Mounts ext4 again, so that nothing of it is cached."""
    guest.run(f"umount {folder}; mount -o {QUIET_MOUNT['ext4']} {disk} {folder}")
