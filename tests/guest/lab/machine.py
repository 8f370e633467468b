"""One emulated machine: boots it, sends it shell scripts and collects their results."""

import itertools
import os
import select
import socket
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import cache, initramfs, kernels, programs

BOOT_ATTEMPTS = 3
BOOT_TIMEOUT = 90
COMMAND_TIMEOUT = 120
NVME_BYTES = 1 << 30
SCSI_BYTES = 1 << 28

KERNEL_OPTIONS = (
    "loglevel=5 panic=-1 nokaslr no_timer_check tsc=reliable cryptomgr.notests "
    "nowatchdog scsi_mod.scan=sync rcupdate.rcu_expedited=1"
)
# These change what code costs, so a guest that counts instructions keeps Debian's defaults.
SHORTCUTS = "mitigations=off audit=0 init_on_alloc=0 norandmaps"
# Told that string instructions are fast, the kernel copies bytewise, which emulation makes slow.
CPU_SHORTCUTS = ",erms=off,fsrm=off"


class GuestError(Exception):
    """The guest died, or a command in it failed or hung."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


class Job:
    """A shell script running in the guest, in a process group of its own."""

    def __init__(self, machine: "Machine", number: int, script: str) -> None:
        self.script = script
        self._machine = machine
        self._number = number
        self._files = machine.out / "jobs" / str(number)
        self._files.with_suffix(".sh").write_text(script + "\n")

    @property
    def pid(self) -> int:
        """The shell's pid, which a script hands to its program with `exec`."""
        return self._answer("pid", COMMAND_TIMEOUT)

    @property
    def stdout(self) -> str:
        return self._read(".out")

    @property
    def stderr(self) -> str:
        return self._read(".err")

    def running(self) -> bool:
        return self._machine.answer(self._number, "status", 0) is None

    def signal(self, name: str) -> None:
        self._machine.start(f"kill -{name} -{self.pid}").wait(check=False)

    def wait(self, timeout: float = COMMAND_TIMEOUT, check: bool = True) -> Result:
        result = Result(self._answer("status", timeout), self.stdout, self.stderr)
        if check and result.status != 0:
            raise GuestError(self._describe(f"exited with {result.status}"))
        return result

    def wait_for(self, text: str, timeout: float = COMMAND_TIMEOUT) -> None:
        """Returns once the script has printed `text`, on either stream."""
        deadline = time.monotonic() + timeout
        while True:
            ended = self._machine.answer(self._number, "status", 0.02) is not None
            if text in self.stderr or text in self.stdout:
                return
            if ended or time.monotonic() > deadline:
                raise GuestError(self._describe(f"never printed {text!r}"))

    def _answer(self, kind: str, timeout: float) -> int:
        value = self._machine.answer(self._number, kind, timeout)
        if value is None:
            self._machine.abandon()
            raise GuestError(self._describe(f"hung for {timeout} s"))
        return value

    def _read(self, suffix: str) -> str:
        file = self._files.with_suffix(suffix)
        return file.read_text(errors="backslashreplace") if file.exists() else ""

    def _describe(self, problem: str) -> str:
        return f"`{self.script}` {problem}\n{self.stdout[-2000:]}{self.stderr[-4000:]}"


class Machine:
    """A guest that sees the host's files read-only, and `out` writable, at the same paths."""

    def __init__(
        self, kernel: str, out: Path, cpus: int = 2, icount: bool = False, static: bool = False
    ) -> None:
        self.kernel = kernels.KERNELS[kernel]
        self.out = out.resolve()
        self.cpus = 1 if icount else cpus
        self.boots = 0
        self._icount = icount
        self._static = static
        self._offline_cpus = 0
        self._console = self.out / "console.log"
        self._console_offset = 0
        self._numbers = itertools.count(1)
        self._answers: dict[tuple[int, str], int] = {}
        self._received = b""
        self._qemu: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Machine":
        self._unpacked = kernels.fetch(self.kernel)
        user_space = programs.root(self.kernel.architecture)
        built = programs.built(self.kernel.architecture, self._static)
        self._turn = ExitStack()
        self._turn.enter_context(cache.turn())
        try:
            (self.out / "jobs").mkdir(parents=True, exist_ok=True)
            initramfs.build(self.out / "initramfs", self._unpacked, user_space, built, self.out)
            self.boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.power_off()
        self._turn.close()
        for name in ("initramfs", "nvme.img"):
            (self.out / name).unlink(missing_ok=True)

    @property
    def alive(self) -> bool:
        return self._qemu is not None and self._qemu.poll() is None

    def has_module(self, name: str) -> bool:
        return any(self._unpacked.folder.rglob(f"{name}.ko"))

    def boot(self, offline_cpus: int = 0) -> None:
        """Starts afresh. Retries, as an emulated boot now and then panics by itself."""
        self._offline_cpus = offline_cpus
        self.boots += 1
        for _ in range(BOOT_ATTEMPTS):
            self.power_off()
            self._launch()
            try:
                if self.answer(0, "status", BOOT_TIMEOUT) is not None:
                    self.read_console()
                    return
            except GuestError:
                continue
        self.power_off()
        raise GuestError(f"Linux {self.kernel.name} does not boot:\n{self.read_console()}")

    def power_off(self) -> None:
        if self._qemu is not None:
            self._qemu.kill()
            self._qemu.wait()
            self._channel.close()
            self._qemu = None

    def abandon(self) -> None:
        """Powers off a guest that hangs, leaving its blocked tasks on the console."""
        self.start("dmesg -n 8; echo w >/proc/sysrq-trigger")
        time.sleep(2)
        self.power_off()

    def start(self, script: str) -> Job:
        if not self.alive:
            raise GuestError("the guest is down")
        number = next(self._numbers)
        job = Job(self, number, script)
        self._channel.sendall(b"%d\n" % number)
        return job

    def answer(self, number: int, kind: str, timeout: float) -> int | None:
        """A job's "pid" or "status", or None if it has not come in time."""
        deadline = time.monotonic() + timeout
        while (number, kind) not in self._answers:
            if self._qemu is None:
                raise GuestError("the guest is down")
            remaining = max(0, deadline - time.monotonic())
            if not select.select([self._channel], [], [], remaining)[0]:
                return None
            self._receive()
        return self._answers[number, kind]

    def read_console(self) -> str:
        """The kernel's warnings and errors since the last call."""
        unread = self._console.read_bytes()[self._console_offset :]
        self._console_offset += len(unread)
        return unread.decode(errors="replace").replace("\r", "")

    def _receive(self) -> None:
        try:
            data = self._channel.recv(4096)
        except ConnectionError:
            data = b""
        if not data:
            self.power_off()
            raise GuestError(f"the guest died; see {self._console}")
        *lines, self._received = (self._received + data).split(b"\n")
        for line in lines:
            number, kind, value = line.decode().split()
            self._answers[int(number), kind] = int(value)

    def _launch(self) -> None:
        self._answers.clear()
        self._received = b""
        with (self.out / "nvme.img").open("wb") as image:
            image.truncate(NVME_BYTES)
        self._channel, far_end = socket.socketpair()
        with far_end, self._console.open("ab") as console:
            self._qemu = subprocess.Popen(
                self._command_line(far_end.fileno()),
                cwd=self.out,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[far_end.fileno()],
            )

    def _command_line(self, channel: int) -> list[str]:
        share = "security_model=none,multidevs=remap"
        if self.kernel.architecture == "arm64":
            emulator, console = "qemu-system-aarch64 -machine virt -cpu neoverse-n1", "ttyAMA0"
        else:
            emulator, console = "qemu-system-x86_64 -cpu max,la57=off", "ttyS0"
            emulator += "" if self._icount else CPU_SHORTCUTS
        # With a thread per CPU, QEMU 7.2 can run stale code while the kernel patches a tracepoint.
        options = f"""
            {emulator} -accel tcg,thread=single -smp {self.cpus + self._offline_cpus} -m 2G
            -nodefaults -nic none -display none -no-reboot -serial stdio
            -initrd initramfs
            -virtfs local,path=/,mount_tag=host,readonly=on,{share}
            -virtfs local,path=.,mount_tag=out,{share}
            -chardev socket,id=jobs,fd={channel}
            -device virtio-serial-pci,max_ports=2 -device virtserialport,chardev=jobs
            -drive file=nvme.img,format=raw,if=none,id=nvme,cache=unsafe,discard=unmap
            -device nvme,drive=nvme,serial=iotrail
            -blockdev null-co,node-name=scsi,size={SCSI_BYTES},read-zeroes=on
            -device virtio-scsi-pci -device scsi-hd,drive=scsi,write-cache=on
            -blockdev null-co,node-name=shared,size={NVME_BYTES},read-zeroes=on
            -device nvme-subsys,id=pair,nqn=pair
            -device nvme,id=first,serial=pair,subsys=pair -device nvme,serial=pair,subsys=pair
            -device nvme-ns,bus=first,drive=shared,nsid=1,shared=on
        """.split()
        if self._icount:
            options += ["-icount", "shift=0,sleep=off"]
        kernel_options = KERNEL_OPTIONS if self._icount else f"{KERNEL_OPTIONS} {SHORTCUTS}"
        kernel_options += f" console={console} maxcpus={self.cpus} {self.kernel.boot_options}"
        kernel = ["-kernel", str(self._unpacked.image), "-append", kernel_options]
        # An orphaned guest would run for ever.
        tied_to_us = ["setpriv", "--pdeathsig", "KILL"]
        # Builds beside a guest would slow it and blur its delays. Only root may put it first.
        priority = ["nice", "-n", "-10"] if os.geteuid() == 0 else []
        return priority + tied_to_us + options + kernel
