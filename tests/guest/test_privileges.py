"""Tracing without root, and under sudo."""

import json

import pytest
from checks import assert_whole
from lab.tracer import WITH_CAPABILITIES, iotrail
from lab.workload import KIB, Run, workload

NOBODY = 65534


def test_two_capabilities_are_enough(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk(32))
    steps = workload(f"open {folder}/log", "write count=3", "fsync")
    record = iotrail("record", "-o", "-", "-d", folder, "-e", "storage,proc")
    trace = tracer.new_trace()
    result = guest.start(
        f"chmod 777 {folder}; {WITH_CAPABILITIES} {record} -- {steps} >{trace.path}"
    ).wait()

    run = Run.parse("\n".join(line for line in result.stderr.splitlines() if line[:1] == "{"))
    report = trace.report()
    (file,) = [file for file in report["files"] if file["write_bytes"]]
    assert (file["path"], file["write_bytes"]) == (f"{folder}/log", 12 * KIB)
    assert_whole(trace)
    (fsync,) = [call for call in trace.rows("why") if call["call"] == "fsync"]
    assert fsync["pid"] == run.pid
    # The journal is in a module, whose plain tracepoints need no more.
    assert "journal_work" in {event["event"] for event in trace.events()}
    assert report["amplification"]["journal_bytes"] > 0


@pytest.mark.long
def test_doctor_says_what_the_capabilities_lack(guest):
    output = guest.run(f"modprobe scsi_mod; {WITH_CAPABILITIES} iotrail doctor --json")
    checks = [json.loads(line) for line in output.splitlines()]

    assert {"privileges", "block", "calls"} <= {c["check"] for c in checks if c["result"] == "ok"}
    for check in checks:
        if check["check"] == "scsi" and check["result"] != "ok":
            assert "CAP_SYS_ADMIN" in check["detail"]


def test_under_sudo_the_trace_and_the_command_are_the_users(guest):
    guest.defer("rm -f /tmp/asked.data /tmp/asked.html")
    show = "sh -c 'id -u; id -G; echo $USER; grep CapEff /proc/self/status'"
    output = guest.run(
        f"""
        export SUDO_UID={NOBODY} SUDO_GID={NOBODY}
        iotrail record -e block -o /tmp/asked.data --user nobody -- {show}
        iotrail report --html /tmp/asked.html /tmp/asked.data
        stat -c '%u:%g %a' /tmp/asked.data /tmp/asked.html
        """
    )

    ids, owner = [str(NOBODY)] * 2, [f"{NOBODY}:{NOBODY}", "600"]
    assert output.split() == [*ids, "nobody", "CapEff:", "0" * 16, *owner, *owner]
