"""blktrace in a guest, as a second opinion on block events and as a benchmark's rival."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .guest import Guest
from .machine import Job
from .storage import Device


@dataclass(frozen=True)
class Event:
    action: str
    sector: int
    bytes: int


@dataclass
class Capture:
    # 7.3 takes FUA for a category that the first format lacks, and drops such events.
    lacks_fua: bool
    events: list[Event] = field(default_factory=list)


def start(guest: Guest, device: Device, folder: str) -> Job:
    job = guest.start(f"exec blktrace -d {device} -D {folder} -o capture -b 1024 -n 8")
    poll, futex = guest.syscall_number("poll"), guest.syscall_number("futex")
    # blktrace announces nothing. It is tracing once its readers poll and its main thread rests.
    guest.run(
        f"until grep -qs '^{poll} ' /proc/{job.pid}/task/*/syscall && "
        f"grep -q '^{futex} ' /proc/{job.pid}/syscall; do sleep 0.05; done",
        timeout=30,
    )
    return job


def stop(job: Job) -> int:
    """Returns the number of events that blktrace dropped."""
    job.signal("INT")
    return int(re.findall(r"Total: .*\(dropped (\d+)\)", job.wait().stdout)[0])


@contextmanager
def capturing(guest: Guest, device: Device) -> Iterator[Capture]:
    """Captures for the length of a `with` block; read the events after it."""
    capture = Capture(lacks_fua=guest.machine.kernel.series == "7.3")
    guest.defer("rm -rf /tmp/blktrace")
    job = start(guest, device, "/tmp/blktrace")
    yield capture
    if dropped := stop(job):
        raise RuntimeError(f"blktrace dropped {dropped} events")
    with tempfile.TemporaryDirectory(dir=guest.machine.out) as folder:
        guest.run(f"cp /tmp/blktrace/* {folder}")
        capture.events = _parse(Path(folder))


def _parse(folder: Path) -> list[Event]:
    command = ["blkparse", "-i", "capture", "-q", "-M", "-f", r"event %a %S %N\n"]
    text = subprocess.check_output(command, cwd=folder, text=True)
    return [
        Event(action, int(sector), int(size))
        for action, sector, size in re.findall(r"^event ([A-Z]+) (\d+) (\d+)$", text, re.MULTILINE)
    ]
