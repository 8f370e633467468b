"""One test's use of a machine: commands, and undoing them afterwards."""

import re
import warnings
from unittest import SkipTest

from .machine import COMMAND_TIMEOUT, GuestError, Job, Machine
from .workload import Run, workload

KERNEL_COMPLAINT = re.compile(r"WARNING:|BUG:|Oops|Call Trace:|Kernel panic")
CLEANUP_TIMEOUT = 30
SYSCALL_NUMBERS = {
    "amd64": dict(write=1, pread=17, pwrite=18, fsync=74, clock_nanosleep=230, poll=7, futex=202),
    "arm64": dict(write=64, pread=67, pwrite=68, fsync=82, clock_nanosleep=115, poll=73, futex=98),
}


class Guest:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._background: list[Job] = []
        self._undo = ["rm -rf /tmp/flag-*"]
        self._flags = 0

    def __enter__(self) -> "Guest":
        if not self.machine.alive:
            self.machine.boot()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.machine.alive:
                self._clean_up()
        except GuestError as error:
            warnings.warn(f"rebooting, as cleaning up failed: {error}")
            self.machine.power_off()
        console = self.machine.read_console()
        if KERNEL_COMPLAINT.search(console):
            self.machine.power_off()
            raise GuestError(f"the kernel complained:\n{console}")

    def run(self, script: str, timeout: float = COMMAND_TIMEOUT) -> str:
        """Runs a script with `sh -e` and returns its output. Failure raises."""
        return self.machine.start(script).wait(timeout).stdout

    def start(self, script: str) -> Job:
        """Starts a script that is killed after the test, should it still run."""
        self._background.append(self.machine.start(script))
        return self._background[-1]

    def workload(self, *steps: str) -> Run:
        return Run.parse(self.run(f"exec {workload(*steps)}"))

    def start_workload(self, *steps: str) -> Job:
        """Returns once a `say ready` step, if there is one, has been reached."""
        job = self.start(f"exec {workload(*steps)}")
        if "say ready" in steps:
            job.wait_for("ready")
        return job

    def require_module(self, name: str) -> None:
        if not self.machine.has_module(name):
            raise SkipTest(f"Debian builds no {name} for {self.machine.kernel.name}")

    def syscall_number(self, name: str) -> int:
        return SYSCALL_NUMBERS[self.machine.kernel.architecture][name]

    def wait_in_syscall(self, job: Job, name: str) -> None:
        """Returns once the job's main thread is asleep in this system call."""
        self.run(
            f"until read -r number rest </proc/{job.pid}/syscall && "
            f"[ $number = {self.syscall_number(name)} ]; do sleep 0.01; done",
            timeout=30,
        )

    def finish_workload(self, job: Job) -> Run:
        return Run.parse(job.wait().stdout)

    def flag(self) -> str:
        """An unused path for the workload's `post`, `await` and `until=`."""
        self._flags += 1
        return f"/tmp/flag-{self._flags}"

    def defer(self, script: str) -> None:
        """Runs a script after the test. The last deferred runs first."""
        self._undo.append(script)

    def read(self, path: str) -> str:
        """The first line of a file."""
        return self.run(f'read -r line <{path}; echo "$line"').strip()

    def write(self, path: str, value: object) -> None:
        self.run(f"echo '{value}' >{path}")

    def _clean_up(self) -> None:
        for job in self._background:
            if job.running():
                job.signal("KILL")
                job.wait(CLEANUP_TIMEOUT, check=False)
        self.run("\n".join(reversed(self._undo)), CLEANUP_TIMEOUT)
