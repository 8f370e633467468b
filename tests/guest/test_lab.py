"""The harness itself: a mistake here would make the other tests meaningless."""

import pytest
from lab.guest import Guest
from lab.machine import GuestError


def test_guest_runs_the_chosen_kernel(guest):
    assert guest.run("uname -r").startswith(guest.machine.kernel.series + ".")


@pytest.mark.any_kernel
def test_failed_command_raises_with_its_message(guest):
    with pytest.raises(GuestError, match="exited with 3\nbroken"):
        guest.run("echo broken >&2; exit 3")


@pytest.mark.any_kernel
def test_kernel_warning_fails_the_test(machine):
    with pytest.raises(GuestError, match="the kernel complained"):
        with Guest(machine) as guest:
            guest.write("/dev/kmsg", "<4>WARNING: planted")


@pytest.mark.any_kernel
def test_hung_command_costs_only_its_own_test(machine):
    with pytest.raises(GuestError, match="hung"):
        with Guest(machine) as guest:
            guest.run("sleep 1000", timeout=0.2)
    with Guest(machine) as guest:
        assert guest.run("echo again") == "again\n"
