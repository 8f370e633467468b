"""Makes traces in which every time and size is known, as the probes would have recorded them."""

import itertools
import subprocess
from dataclasses import dataclass

from program import BUILD

US, MS, S = 1000, 1000_000, 1000_000_000
KIB, MIB = 1024, 1024 * 1024
CONTAINER = "c0ffee" * 10 + "abcd"
TEXT_FIELDS = {"comm", "path", "name", "type", "text", "what", "value", "frames"}


@dataclass(frozen=True)
class File:
    id: int
    disk: int
    first_sector: int


def number(major, minor):
    return major << 20 | minor


class Story:
    def __init__(self):
        self._events = []
        self._serial = itertools.count(1)

    def event(self, time, thread, kind, /, **fields):
        def spell(name, value):
            if name in TEXT_FIELDS:
                value = (value if isinstance(value, bytes) else value.encode()).hex()
            return f"{name}={value}"

        words = [time, thread, kind, *itertools.starmap(spell, fields.items())]
        self._events.append((time, " ".join(map(str, words))))

    def write(self, path, chosen=(), end=None):
        events = sorted(self._events, key=lambda event: event[0])
        lines = [line for _, line in events] + [f"{end or events[-1][0]} 0 end"]
        with open(path, "wb") as trace:
            script = "".join(f"{line}\n" for line in lines).encode()
            command = [BUILD / "tests/cli/make_trace", *chosen]
            subprocess.run(command, input=script, stdout=trace, check=True)
        return path

    def device(self, name, device, disk=0, start=0, sectors=1 << 21, flags="", lowers=()):
        place = {"other": disk, "start": start, "sectors": sectors}
        self.event(0, 0, "device", device=device, flags=flags, name=name, **place)
        for lower in lowers:
            self.event(0, 0, "device_lower", device=device, other=lower)
        return device

    def mount(self, device, path):
        self.event(0, 0, "mount", filesystem=device, device=device, type="ext4", path=path)

    def cgroup(self, path):
        cgroup = next(self._serial)
        self.event(0, 0, "cgroup", id=cgroup, text=path)
        return cgroup

    def process(self, pid, comm, parent=0, cgroup=0, flags=""):
        ids = {"process": pid, "pid": pid, "tid": pid, "parent": parent, "cgroup": cgroup}
        self.event(0, pid, "task", birth=1, flags=flags, comm=comm, **ids)
        return pid

    def file(self, path, filesystem, disk=None, first_sector=0):
        file = File(next(self._serial), disk or filesystem, first_sector)
        self.event(0, 0, "file", file=file.id, inode=file.id, filesystem=filesystem, path=path)
        return file

    def queue(self, time, thread, device, sector, size, op="write", flags="", parent=None, **more):
        """Returns the bio's fields, for serve() or finish()."""
        bio = {"device": device, "op": op, "flags": flags, "sector": sector, "bytes": size}
        bio["bio"] = next(self._serial)
        if parent:
            self.event(time, thread, "ancestors", subject=bio["bio"], link0=parent["bio"])
            source = {"from_device": parent["device"], "from_sector": parent["sector"]}
            self.event(time, thread, "remap", **bio, **source)
        self.event(time, thread, "queue", **bio, **more)
        return bio

    def serve(self, bio, thread, queued, issued, completed, error=0, merged=()):
        """Takes a bio through a request. Without `completed` it never ends."""
        request = next(self._serial)
        self.event(queued + US, thread, "get_request", **bio)
        self.event(queued + 3 * US, thread, "insert", request=request, **bio)
        whole = bio | {"bytes": bio["bytes"] + sum(other["bytes"] for other in merged)}
        for other in merged:
            self.event(issued, thread, "back_merge", **other)
            self.event(issued, thread, "members", subject=request, link0=other["bio"])
        self.event(issued, thread, "issue", request=request, **whole)
        if completed:
            self.event(completed, 0, "complete", request=request, error=error, **whole | {"bio": 0})

    def finish(self, time, bio):
        self.event(time, 0, "bio_complete", **bio)

    def io(self, time, thread, device, sector, size=4 * KIB, queue=10 * US, busy=90 * US, **more):
        error = more.pop("error", 0)
        bio = self.queue(time, thread, device, sector, size, **more)
        self.serve(bio, thread, time, time + queue, busy and time + queue + busy, error)

    def direct(self, time, thread, file, op="write", offset=0, size=4 * KIB, **timing):
        """A direct pread or pwrite, which takes 20 us longer than its I/O."""
        queue, busy = timing.get("queue", 10 * US), timing.get("busy", 90 * US)
        place = {"file": file.id, "offset": offset}
        flags = "has_offset,has_bytes,direct"
        self.event(time, thread, "call_enter", call=f"p{op}", flags=flags, bytes=size, **place)
        sector = file.first_sector + offset // 512
        data = {"op": op, "flags": "sync,direct", "content": "data"}
        self.io(time + 10 * US, thread, file.disk, sector, size, **data, **place, **timing)
        if not busy:
            return
        woken = time + 10 * US + queue + busy
        sleep = {"asleep_ns": queue + busy - 5 * US, "runnable_ns": US}
        self.event(woken + US, thread, "wait", flags="io,uninterruptible,by_interrupt", **sleep)
        self.event(woken + 10 * US, thread, "call_exit", result=timing.get("error", size))


def shop_story(chosen_device="", chosen_task=""):
    """
    sda1 holds /data and sda2 holds /logs; sdb holds /backup.

    db (100)       ten 4 KiB writes to /data/orders from 1 s on, 100 ms apart; the sixth spends
                   50 ms on the device, and the others 90 us
    worker (101)   db's child: three 8 KiB reads of /logs/wal from 3 s on
    backup (200)   in a container: two 64 KiB writes to /backup/dump, from 4 s on
    """
    story = Story()
    sda = story.device("sda", number(8, 0))
    sda1 = story.device("sda1", number(8, 1), sda, 2048, 100_000, flags=chosen_device)
    sda2 = story.device("sda2", number(8, 2), sda, 200_000, 100_000)
    sdb = story.device("sdb", number(8, 16))
    for device, folder in ((sda1, "/data"), (sda2, "/logs"), (sdb, "/backup")):
        story.mount(device, folder)
    service, box = story.cgroup("/system.slice/db"), story.cgroup(f"/docker/{CONTAINER}")
    db = story.process(100, "db", cgroup=service)
    worker = story.process(101, "worker", parent=db, cgroup=service, flags=chosen_task)
    backup = story.process(200, "backup", cgroup=box)
    orders = story.file("/data/orders", sda1, sda, 4096)
    wal = story.file("/logs/wal", sda2, sda, 208_000)
    dump = story.file("/backup/dump", sdb)
    for i in range(10):
        slow = {"busy": 50 * MS} if i == 5 else {}
        story.direct(S + i * 100 * MS, db, orders, offset=i * 4 * KIB, **slow)
    for i in range(3):
        story.direct(3 * S + i * MS, worker, wal, "read", i * 64 * KIB, 8 * KIB)
    for i in range(2):
        story.direct(4 * S + i * MS, backup, dump, offset=i * 64 * KIB, size=64 * KIB)
    return story
