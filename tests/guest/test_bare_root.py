"""The static program traces where there is nothing else: no libraries, tools, /etc or /tmp."""

import json

import pytest
from lab import programs

KERNEL_FILESYSTEMS = {"proc": "proc", "sys": "sysfs", "dev": "devtmpfs"}


@pytest.fixture
def static_program(machine):
    return programs.built(machine.kernel.architecture, static=True)[0]


def assert_real_demo(output):
    assert "Made ext4 on /dev/loop" in output and "came with iotrail" not in output
    assert "fsync" in output and "orders.db" in output


def test_an_empty_chroot(guest, static_program):
    root = "/tmp/bare"
    inside = f"env -i /usr/sbin/chroot {root} /iotrail"
    guest.defer(f"umount {root}/*/; rm -r {root}")
    guest.run(f"modprobe -a loop ext4; mkdir {root}; cp {static_program} {root}")

    for command in ["record -w 0.1", "metrics --print -w 0.1", "doctor"]:
        result = guest.start(f"{inside} {command} 2>&1").wait(check=False)
        assert result.status == 1 and "mount" in result.stdout, command

    for folder, kind in KERNEL_FILESYSTEMS.items():
        guest.run(f"mkdir {root}/{folder}; mount -t {kind} {kind} {root}/{folder}")
    assert_real_demo(guest.run(f"{inside} demo 2>&1"))
    guest.run(f"{inside} doctor")
    guest.run(f"{inside} record -o /a.data -- /iotrail mark hello")
    assert "hello" in guest.run(f"{inside} marks /a.data")


@pytest.mark.long
def test_an_initramfs_with_only_busybox(guest, storage, static_program):
    def inside(script):
        return f"exec env -i /usr/sbin/chroot /run/initramfs /busybox sh -ec '{script}'"

    disk = storage.null_blk()
    guest.run(f"modprobe -a loop ext4; cp {static_program} /run/busybox /run/initramfs/")
    guest.defer(f"({inside('umount /proc /sys /dev; rm /iotrail /busybox')})")
    for folder, kind in KERNEL_FILESYSTEMS.items():
        guest.run(inside(f"mkdir -p /{folder}; /busybox mount -t {kind} {kind} /{folder}"))
    assert " / / rw - rootfs " in guest.run(inside("/busybox cat /proc/self/mountinfo"))

    assert_real_demo(guest.run(inside("/iotrail demo 2>&1")))

    read = f"/busybox dd if={disk} of=/dev/null iflag=direct bs=4k count=3"
    calls = guest.run(inside(f"/iotrail why --json -d {disk} -- {read}")).splitlines()
    assert [call["result"] for call in map(json.loads, calls) if call["ios"]] == [4096] * 3

    guest.run(inside("/busybox chmod 755 /"))
    who = guest.run(inside(f"/iotrail ios -d {disk} --user 7:8 -- /busybox id"))
    assert "uid=7 gid=8" in who

    server = guest.start(inside(f"exec /iotrail metrics -d {disk} --listen 9747"))
    server.wait_for("Tracing")
    page = guest.run(inside(f"{read}; /busybox wget -q -O - http://127.0.0.1:9747/metrics"))
    assert f'iotrail_transferred_bytes_total{{device="{disk.name}",op="read"}} 12288' in page
