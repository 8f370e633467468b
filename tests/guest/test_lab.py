"""The harness itself: a mistake here would make the other tests meaningless."""

import pytest
from lab.guest import Guest
from lab.kernels import KERNELS
from lab.machine import GuestError
from lab.paths import TREE


@pytest.mark.conformance
def test_guest_runs_the_chosen_kernel(guest):
    assert guest.run("uname -r").startswith(guest.machine.kernel.series + ".")


def test_failed_command_raises_with_its_message(guest):
    with pytest.raises(GuestError, match="exited with 3\nbroken"):
        guest.run("echo broken >&2; exit 3")


def test_kernel_warning_fails_the_test(machine):
    with pytest.raises(GuestError, match="the kernel complained"):
        with Guest(machine) as guest:
            guest.write("/dev/kmsg", "<4>WARNING: planted")


@pytest.mark.long
def test_hung_command_costs_only_its_own_test(machine):
    with pytest.raises(GuestError, match="hung"):
        with Guest(machine) as guest:
            guest.run("sleep 1000", timeout=0.2)
    with Guest(machine) as guest:
        assert guest.run("echo again") == "again\n"


def test_readme_lists_the_tested_kernels():
    rows = [
        f"| {kernel.name} | {kernel.suite} | {kernel.boot_options} | {kernel.coverage.value} |"
        for kernel in KERNELS.values()
    ]
    section = (TREE / "README.md").read_text().split("\n## Kernels\n")[1].split("\n## ")[0]
    table = [line.replace("`", "") for line in section.splitlines() if line.startswith("|")]
    assert table[2:] == rows
