"""Locks on files and directories, and a frozen filesystem."""

import pytest
from checks import assert_culprit, assert_healthy, assert_survives_sharing, named_call
from faults import adjustable_disk, make_cold
from lab.workload import MS


def behind(guest, holder, victim, delay_ms=0):
    """Runs the victim's last step once the holder has reached its step "go"."""
    start = guest.flag()
    late = ["say ready", f"await {start}", f"sleep ms={delay_ms}"]
    job = guest.start_workload("name victim", *victim[:-1], *late, victim[-1])
    held = guest.workload("name holder", *(f"post {start}" if s == "go" else s for s in holder))
    return held, guest.finish_workload(job)


def test_file_locks_and_freezes(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    guest.defer(f"fsfreeze --unfreeze {folder} || true")
    file = f"open {folder}/a direct"
    guest.workload(file, "write", "syncfs")
    forever = ["say ready", "sleep ms=60000"]
    keeper = guest.start_workload("name keeper", f"open {folder}/kept", "call flock", *forever)
    with tracer.recording("-d", folder) as trace:
        control = guest.workload(file, "call flock", "call fcntl", "write")
        shut_out = [
            guest.start_workload(f"open {folder}/kept", "say ready", "call flock") for _ in range(2)
        ]
        storage.tune_scsi(delay=100)
        busy = behind(guest, [file, "call flock", "go", "write"], [file, "call flock"])
        storage.tune_scsi(delay=0)
        idle = {
            kind: behind(
                guest, [file, f"call {kind}", "go", "sleep ms=400"], [file, f"call {kind}"]
            )
            for kind in ("fcntl", "ofd")
        }
        leased = behind(guest, [file, "call lease", "go", "sleep ms=400"], [file])
        scanner = guest.start_workload(f"scan {folder}/a ms=400")
        scanner.wait_for("ready")
        scanned = guest.workload(file)

        start = guest.flag()
        job = guest.start_workload(file, "say ready", f"await {start}", "write")
        freeze = ["name freezer", f"look {folder}", "call fifreeze"]
        freezer = guest.workload(*freeze, f"post {start}", "sleep ms=300")
        guest.workload("name thawer", f"look {folder}", "call fithaw")
        thawed = guest.finish_workload(job)
        last_freezer = guest.workload(*freeze)
        frozen = guest.start_workload("say ready", f"call chmod {folder}/a")
        guest.run("sleep 0.4")
    guest.run(f"fsfreeze --unfreeze {folder}")

    assert_healthy(trace, control)
    holder, victim = busy
    call = named_call(trace, victim, "lock.flock", pid=holder.pid)
    assert (call["call"], call["path"], call["certainty"]) == ("flock", f"{folder}/a", "observed")
    assert [(link["pid"], link["cause"]) for link in call["chain"]] == [(holder.pid, "device")]
    for holder, victim in idle.values():
        # The holder's own sleep is not in the trace, and must not pass for time on a CPU.
        assert named_call(trace, victim, "lock.fcntl", pid=holder.pid)["chain"] == []
    holder, victim = leased
    named_call(trace, victim, "lock.lease", pid=holder.pid)
    named_call(trace, scanned, "sleep.fanotify", pid=scanner.pid)
    named_call(trace, thawed, "lock.frozen", name="freezer", pid=freezer.pid)

    for job in shut_out:
        call = trace.slowest_call(job.pid)
        assert (call["completion"], call["reason"]) == ("pending", "lock.flock")
        # Without this function a holder that has done nothing since tracing began has no name.
        if guest.run("grep -c bpf_task_from_pid /sys/kernel/btf/vmlinux || true").strip() != "0":
            assert_culprit(call, name="keeper", pid=keeper.pid)
        else:
            assert call["culprit"] is None
    call = trace.slowest_call(frozen.pid)
    assert (call["call"], call["completion"], call["reason"]) == ("chmod", "pending", "lock.frozen")
    assert call["total_ns"] > 300 * MS
    assert_culprit(call, pid=last_freezer.pid)


def test_directory_and_rename_locks(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    guest.run(f"cd {folder}; mkdir 1 2 3 4 from to; touch 1/a 2/a 3/a 4/a from/a")
    make_cold(guest, folder, disk)
    guest.run(f"cd {folder}; mv from/a to/a; mv to/a from/a; touch new; stat 1 2 3 4")
    with tracer.recording("-d", folder) as trace:
        control = guest.workload(f"rename {folder}/from/a {folder}/to/a")
        storage.tune_scsi(delay=125)
        # Each holder reads a directory's block with the lock held.
        stalls = [
            (reason, *behind(guest, ["go", holder], [victim], delay_ms=100))
            for reason, holder, victim in [
                ("lock.directory", f"unlink {folder}/1/a", f"call symlink {folder}/1/b"),
                (
                    "lock.rename",
                    f"rename {folder}/2/a {folder}/2a",
                    f"rename {folder}/to/a {folder}/from/a",
                ),
                ("lock.directory", f"rename {folder}/3/a {folder}/3/b", f"call stat {folder}/3/b"),
                ("lock.lookup", f"call stat {folder}/4/a", f"call stat {folder}/4/a"),
            ]
        ]
        storage.tune_scsi(delay=0)

    assert_healthy(trace, control)
    for reason, holder, victim in stalls:
        call = named_call(trace, victim, reason, pid=holder.pid)
        assert call["chain"][0]["cause"] == "device"


@pytest.mark.long
def test_a_truncate_waits_for_anothers_asynchronous_direct_io(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=320)
    file = "open " + storage.filesystem("xfs", disk) + "/db"
    guest.workload(f"{file} direct", "write size=1m", "fsync")
    storage.tune_scsi(delay=150)
    runs = []
    with tracer.recording("-d", disk) as trace:
        # A read ends in an interrupt, and a write in a kernel worker.
        for size, op in (("2m", "read"), ("3m", "write")):
            start = guest.flag()
            steps = [f"await {start}", "sleep ms=100", f"truncate size={size}"]
            job = guest.start_workload(file, "say ready", *steps)
            holder = guest.workload(f"{file} direct", f"post {start}", f"{op} api=aio")
            runs.append((guest.finish_workload(job), holder))

    for victim, holder in runs:
        call = named_call(trace, victim, "lock.direct_io", pid=holder.pid)
        assert [(link["pid"], link["cause"]) for link in call["chain"]] == [(holder.pid, "device")]
        assert_survives_sharing(trace, call)
