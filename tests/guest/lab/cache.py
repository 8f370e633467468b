"""What several runs on one machine share: downloads, and turns at running a guest."""

import fcntl
import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .paths import CACHE


@contextmanager
def locked(file: Path) -> Iterator[None]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def folder(name: str, recipe: list[str], make: Callable[[Path, Path], None]) -> Path:
    """Calls `make(scratch, target)` unless a folder was made from this recipe before."""
    digest = hashlib.sha256(" ".join(recipe).encode()).hexdigest()[:8]
    result = CACHE / f"{name}-{digest}"
    with locked(CACHE / f"{name}.lock"):
        if not result.exists():
            print(f"Downloading {name} into {CACHE}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                make(Path(scratch), Path(scratch, "ready"))
                Path(scratch, "ready").rename(result)
    return result


@contextmanager
def turn() -> Iterator[None]:
    """Guests that compete for CPUs blur each other's planted delays: one at a time, in order.

    A lock alone keeps no order, so each run locks a ticket and waits for the older ones.
    """
    queue = CACHE / "guest-queue"
    queue.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as ticket:
        fcntl.flock(ticket, fcntl.LOCK_EX)
        mine = Path(ticket.name).rename(queue / f"{time.time_ns()}-{os.getpid()}")
        try:
            ahead = sorted(other for other in queue.iterdir() if other < mine)
            if ahead:
                print(f"Waiting for other guests to finish: {len(ahead)}", file=sys.stderr)
            for other in ahead:
                with suppress(FileNotFoundError), other.open() as held:
                    fcntl.flock(held, fcntl.LOCK_SH)
                    other.unlink()  # Its run was killed.
            with locked(CACHE / "guest.lock"):
                yield
        finally:
            mine.unlink()
