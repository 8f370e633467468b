"""Command lines for tests/workload, and the timings that it prints."""

import json
import shlex
from dataclasses import dataclass

KIB = 1 << 10
MIB = 1 << 20
SECTOR = 512
MS = 1_000_000


@dataclass(frozen=True)
class Call:
    call: str
    pid: int
    tid: int
    offset: int
    bytes: int
    result: int
    start_ns: int
    total_ns: int


@dataclass(frozen=True)
class Run:
    """What one workload process did, by its own clock."""

    calls: list[Call]

    @classmethod
    def parse(cls, output: str) -> "Run":
        return cls([Call(**json.loads(line)) for line in output.splitlines()])

    @property
    def pid(self) -> int:
        return self.calls[0].pid

    def named(self, *names: str) -> list[Call]:
        return [call for call in self.calls if call.call in names]

    def slowest(self) -> Call:
        return max(self.calls, key=lambda call: call.total_ns)


def workload(*steps: str) -> str:
    """Run `workload` without arguments for the list of steps."""
    return shlex.join(["workload", *steps])
