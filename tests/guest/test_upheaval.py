"""The machine changes under a recording, or has names that are hard to keep."""

import pytest
from checks import assert_nothing_attached, owned_bytes, written_by, assert_whole
from lab.trace import where
from lab.workload import KIB, workload

CPU_SWITCH = "/sys/devices/system/cpu/cpu1/online"


@pytest.mark.long
def test_two_recorders_outlive_a_cpu_a_filesystem_and_a_device(guest, storage, tracer):
    steady = storage.null_blk()
    guest.run("modprobe loop; truncate -s 32M /dev/shm/doomed; losetup /dev/loop77 /dev/shm/doomed")
    guest.run("mkfs.ext4 -q /dev/loop77; mkdir -p /mnt/doomed; mount /dev/loop77 /mnt/doomed")
    guest.defer(f"echo 1 >{CPU_SWITCH}; rm /dev/shm/doomed")
    writes = [f"open {steady} direct", "write count=10"]
    with tracer.recording() as first, tracer.recording("-d", steady, "-d", "loop77") as second:
        writer = guest.workload("pin cpu=1", "open /mnt/doomed/a", "write size=64k", *writes)
        guest.write(CPU_SWITCH, 0)
        guest.workload(*writes)
        guest.run("umount /mnt/doomed; losetup -d /dev/loop77; rmmod loop")
        guest.write(CPU_SWITCH, 1)
        guest.workload("pin cpu=1", *writes)

    for trace in (first, second):
        assert_whole(trace)
        ios = trace.ios()
        assert [io["completion"] for io in where(ios, device=steady)] == ["done"] * 30
        data = where(ios, device="loop77", op="write", kind="data")
        assert owned_bytes(data, "path") == {"/mnt/doomed/a": 64 * KIB}
        assert owned_bytes(data, "pid") == {writer.pid: 64 * KIB}
    assert_nothing_attached(guest)


@pytest.mark.long
def test_processes_that_share_a_pid_keep_their_own_data(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    count = 30
    storm = [
        "echo 19999 >/proc/sys/kernel/ns_last_pid; "
        + workload(f"name writer{n}", f"open {folder}/{n}", f"write count={n} quiet")
        for n in range(1, count + 1)
    ]
    with tracer.recording("-d", folder) as trace:
        guest.run("\n".join([*storm, "sync"]))

    report = trace.report()
    assert len(where(report["processes"], pid=20000)) > count / 2
    assert written_by(report, "processes", "comm") == {
        f"writer{n}": n * 4 * KIB for n in range(1, count + 1)
    }


def test_awkward_paths_and_other_namespaces(guest, storage, tracer):
    disk = storage.ram_disk()
    folder = storage.filesystem("ext4", disk)
    level = "d" * 250

    def write(name, path, *more):
        return workload(f"name {name}", f"open {path}", *more, "write", "fsync")

    with tracer.recording("-d", disk) as trace:
        guest.run(
            f"""
            cd {folder}
            {write("deleted", "gone", "unlink gone")}
            {write("renamed", "before", "rename before after")}
            workload 'name bytes' "open $(printf 'caf\\351\\033[31m')" write fsync
            mkdir inside
            unshare --pid --mount --fork sh -ec \\
                "mount --bind inside /mnt; {write('contained', '/mnt/own')}"
            for step in $(seq 20); do mkdir {level}; cd -P {level}; done
            {write("deep", "leaf")}
            """
        )

    syncs = {call["comm"]: call for call in where(trace.calls(), call="fsync")}
    assert syncs["deleted"]["path"] == f"{folder}/gone"
    assert where(trace.report()["files"], path=f"{folder}/gone")[0]["deleted"]
    assert syncs["renamed"]["path"] == f"{folder}/after"
    assert syncs["bytes"]["path"] == f"{folder}/caf\\xe9\x1b[31m"
    assert syncs["contained"]["path"] == "/mnt/own"
    assert syncs["contained"]["pid"] > 2, "it has the pid that the recorder sees"
    assert syncs["deep"]["path"].startswith("...")
    assert syncs["deep"]["path"].endswith(f"{level}/leaf")
    assert written_by(trace.report(), "processes", "comm") == dict.fromkeys(syncs, 4 * KIB)
    assert "\x1b" not in trace.text("why", "--top", 1000) + trace.text("report")


@pytest.mark.long
def test_cpus_that_come_online_are_traced_or_said_not_to_be(guest, storage, tracer):
    spare, beyond = guest.machine.cpus + 3, guest.machine.cpus + 4
    guest.machine.boot(offline_cpus=5)
    disk = storage.null_blk(irqmode=0)
    traces = {}
    for cpu in (spare, beyond):
        with tracer.recording("-d", disk, "-e", "block") as traces[cpu]:
            guest.write(f"/sys/devices/system/cpu/cpu{cpu}/online", 1)
            guest.workload(
                f"pin cpu={cpu}", f"open {disk} direct", "write count=10", "sleep ms=200"
            )
        guest.write(f"/sys/devices/system/cpu/cpu{cpu}/online", 0)
    guest.machine.power_off()

    assert len(traces[spare].ios("--strict")) == 10
    result = traces[beyond].run("report", "--strict")
    assert result.returncode == 3
    assert f"CPUs from {beyond} on came online" in " ".join((result.stdout + result.stderr).split())
