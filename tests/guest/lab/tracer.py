"""Runs iotrail in a guest."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest
from .machine import Job, Result
from .trace import Trace
from .workload import Run, workload

# Runs what follows as nobody, with just what tracing needs.
WITH_CAPABILITIES = (
    "setpriv --reuid=65534 --regid=65534 --clear-groups "
    "--inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon"
)


def iotrail(*words: object) -> str:
    return shlex.join(["iotrail", *map(str, words)])


class Tracer:
    def __init__(self, guest: Guest, test_name: str) -> None:
        self._guest = guest
        self._stem = re.sub(r"[^\w.]+", "-", test_name).strip("-")
        self.traces: list[Trace] = []
        self.jobs: list[Job] = []

    def new_trace(self) -> Trace:
        """An unused path that the guest can write and the host can read."""
        path = self._guest.machine.out / f"{self._stem}-{len(self.traces) + 1}.data"
        self.traces.append(Trace(path))
        return self.traces[-1]

    def skipped_hooks(self) -> set[str]:
        return {hook for trace in self.traces for hook in trace.skipped_hooks()}

    def record(self, steps: list[str], *options: object) -> tuple[Trace, Run]:
        """`iotrail record OPTIONS -- workload STEPS`"""
        trace = self.new_trace()
        record = iotrail("record", "-o", trace.path, *options)
        return trace, Run.parse(self._guest.run(f"exec {record} -- {workload(*steps)}"))

    @contextmanager
    def recording(self, *options: object) -> Iterator[Trace]:
        """Records for the length of a `with` block; read the trace after it."""
        trace = self.new_trace()
        job = self.start("record", "-o", trace.path, *options)
        yield trace
        self.stop(job)

    def start(self, *words: object) -> Job:
        """Starts any live command and returns once its probes are attached."""
        job = self._guest.start(f"exec {iotrail(*words)}")
        job.wait_for("Tracing")
        self.jobs.append(job)
        return job

    def stop(self, job: Job) -> Result:
        """Ctrl-C"""
        job.signal("INT")
        return job.wait()
