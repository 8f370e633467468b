"""Writes other tools' traces from a few words per event."""

import struct
import subprocess
import tarfile
from collections import Counter
from functools import cache
from io import BytesIO

from program import FOREIGN, rows

SDA = 8 << 20
CODES = {"Q": 1, "M": 2, "F": 3, "G": 4, "S": 5, "R": 6, "D": 7, "C": 8, "P": 9, "I": 12}
READ, WRITE, NOTE, ZONE_RESET = 1, 2, 1 << 10, 1 << 17
CGROUP = 1 << 8


def blkparse(script):
    """Each line of `script` is "MICROSECONDS ACTION RWBS REST", or is kept as it is."""
    lines, numbers = [], Counter()
    for line in map(str.strip, script.strip().splitlines()):
        device = "8,0"
        if line.startswith("@"):
            device, line = line[1:].split(" ", 1)
        if not line[:1].isdigit():
            lines.append(line)
            continue
        time, action, rwbs, *rest = line.split()
        numbers[device] += 1
        if action != "A" and not "".join(rest).endswith("]"):
            rest.append("[0]" if action in "CR" else "[app]")
        lines.append(
            f"{device:>5} 0 {numbers[device]:8} {int(time) / 1e6:15.9f} "
            f"{0 if action == 'C' else 10:5} {action:>2} {rwbs:>3} {' '.join(rest)}"
        )
    return "\n".join(lines) + "\n"


def record(sequence, time_ns, action, sector=0, size=4096, **options):
    """One binary record. `action` is a letter, or a number with its categories in place."""
    order, payload = options.get("order", "<"), options.get("payload", b"")
    pid, cpu, device = options.get("pid", 10), options.get("cpu", 0), options.get("device", SDA)
    if action in CODES:
        action = CODES[action] | options.get("categories", WRITE) << 16
    if options.get("cgroup"):
        action, payload = action | CGROUP, struct.pack(order + "Q", 77) + payload
    head, tail = (sequence, time_ns, sector, size), (device, cpu, 0, len(payload))
    if options.get("wide"):
        return (
            struct.pack(order + "IIQQIIQIIHH12x", 0x65617408, *head, pid, action, *tail) + payload
        )
    return struct.pack(order + "IIQQIIIIIHH", 0x65617407, *head, action, pid, *tail) + payload


def writes(count, start_ns=0, first_sector=0, **options):
    """The records of `count` writes in turn, each queued for 1 us and on the device for 2 us."""
    return [
        record(
            3 * i + step + 1, start_ns + 10_000 * i + at, action, first_sector + 8 * i, **options
        )
        for i in range(count)
        for step, (action, at) in enumerate([("Q", 0), ("D", 1000), ("C", 3000)])
    ]


def latency_us(io):
    if io["completion"] != "done":
        return None
    return (io["device_ns"] if io["total_ns"] is None else io["total_ns"]) // 1000


def lives(path, *words):
    """(op, sector, sectors, microseconds in all, completion) for each I/O, by its start."""
    found = sorted(rows("ios", path, *words), key=lambda io: io["id"])
    return [
        (io["op"], io["sector"], io["bytes"] // 512, latency_us(io), io["completion"])
        for io in found
    ]


@cache
def recorded(name):
    return subprocess.check_output(["zstd", "-dcf", FOREIGN / name], text=True)


@cache
def layouts():
    """What tests/foreign/record-layouts.sh recorded, by name."""
    archive = subprocess.check_output(["zstd", "-dc", FOREIGN / "layouts.tar.zst"])
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        return {file.name[2:]: tar.extractfile(file).read() for file in tar if file.isfile()}


def layout(name):
    return layouts()[name].decode()
