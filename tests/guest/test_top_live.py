"""`top` on a terminal, while it traces."""

import re
import time

import pytest
from lab.trace import hooks_skipped_in

TMUX = "tmux -f /dev/null -S /tmp/top.socket"


def wait_for_screen(guest, pattern):
    deadline = time.monotonic() + 60
    while not re.search(pattern, screen := guest.run(f"{TMUX} capture-pane -p"), re.S):
        assert time.monotonic() < deadline, f"no {pattern!r} in\n{screen}"
        time.sleep(0.3)


class Terminal:
    def __init__(self, guest):
        self._guest = guest

    def skipped_hooks(self):
        """For conftest.py, after a failure. `top` names them as it ends."""
        screen = self._guest.run(f"{TMUX} send-keys q; sleep 5; {TMUX} capture-pane -pJ -S -")
        return hooks_skipped_in(screen)


@pytest.fixture
def terminal(guest):
    guest.run("mkdir -p /dev/pts; mount -t devpts devpts /dev/pts")
    guest.defer(f"{TMUX} kill-server; umount -l /dev/pts")
    return Terminal(guest)


@pytest.mark.parametrize(
    "options, farewell",
    [
        pytest.param(
            "-i 0.5",
            "Tracing(.*Totals.* 0 missed|.*skipped a probe.*Totals)",
            id="full",
            marks=pytest.mark.long,
        ),
        pytest.param("", "Tracing as 'iotrail watch' does", id="light"),
    ],
)
def test_a_call_is_stuck_and_then_the_slowest(guest, storage, terminal, options, farewell):
    # On a disk that takes no time, the reader could outrun the view.
    disk = storage.dm(f"linear {storage.slow_disk(2)} 0")
    script = f"iotrail top {options} -d {disk}; echo status $?; sleep 600"
    guest.run(f"LANG=C.UTF-8 {TMUX} new-session -d -x 80 -y 24 '{script}'")
    wait_for_screen(guest, "LIVE")

    storage.dmsetup("suspend", disk)
    try:
        job = guest.start_workload("name victim", f"open {disk} direct", "write")
        wait_for_screen(guest, rf"STUCK.*pwrite +victim \({job.pid}\) +stacking\? +dmsetup")
    finally:
        storage.dmsetup("resume", disk)
    wait_for_screen(guest, rf"^(?!.*STUCK).*SLOWEST[^\n]*\n +[\d.]+s pwrite +victim \({job.pid}\)")

    guest.start_workload("name reader", f"open {disk} direct", f"read until={guest.flag()} quiet")
    wait_for_screen(guest, rf"DEVICE.*\n{disk.name}[^\n]* [1-9].*PROCESS.*\nreader \(")

    guest.run(f"{TMUX} send-keys q")
    wait_for_screen(guest, f"{farewell}.*status 0")
