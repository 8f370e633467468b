"""The SCSI and NVMe lines of other tools' traces."""

import subprocess
from collections import Counter

import pytest
from program import FOREIGN, only, report, rows, run, text

# What tests/foreign/record.sh makes its SCSI and NVMe disks do.
WORKLOAD = {
    ("8,0", "WRITE_10"): 4,
    ("8,0", "SYNCHRONIZE_CACHE"): 1,
    ("8,0", "READ_10"): 3,
    ("8,0", "UNMAP"): 1,
    ("8,0", "TEST_UNIT_READY"): 1,
    ("259,0", "write"): 1,
    ("259,0", "flush"): 1,
}


@pytest.mark.parametrize(
    "name", ["ftrace.txt.zst", "trace-cmd.txt.zst", "perf.txt.zst", "trace.dat"]
)
def test_each_command_is_tied_to_its_request(name):
    commands = rows("commands", FOREIGN / name)
    ios = {io["id"]: io for io in rows("ios", FOREIGN / name)}

    assert Counter((row["device"], row["name"]) for row in commands) == WORKLOAD
    assert len({row["io"] for row in commands}) == len(commands)
    for command in commands:
        io = ios[command["io"]]
        assert (command["status"], command["completion"]) == ("good", "done")
        assert (command["device"], command["comm"]) == (io["device"], io["submitter"]["comm"])
        assert command["lba"] in (None, io["sector"])
        assert command["dispatch_ns"] <= command["done_ns"] <= io["complete_ns"]
        assert command["inferred"] and command["good_bytes"] is None
    assert only(report(FOREIGN / name)["commands"], name="READ_10")["latency"]["count"] == 3


def test_why_goes_down_to_the_command():
    path = FOREIGN / "ftrace.txt.zst"
    read = only(rows("commands", path), lba=3872)

    assert read["cdb"] == "280000000f2000000800"
    assert "SCSI READ_10, LBA 3872 + 8" in text("why", "--call", *read["calls"], path)


def test_commands_without_block_events_go_by_their_address(tmp_path):
    lines = subprocess.check_output(["zstd", "-dc", FOREIGN / "ftrace.txt.zst"], text=True)
    path = tmp_path / "trace"
    path.write_text("".join(line for line in lines.splitlines(True) if " block_" not in line))
    names = {"8,0": "0:0:0:0", "259,0": "nvme0"}

    assert Counter((row["device"], row["name"]) for row in rows("commands", path)) == {
        (names[device], name): count for (device, name), count in WORKLOAD.items()
    }


READ = "READ_10 lba=16 txlen=8 protect=0 raw=28 00 00 00 00 10 00 00 08 00"
POLL = "TEST_UNIT_READY - raw=00 00 00 00 00 00"


def result(status="GOOD", host="OK", sense=""):
    words = f"driver=DRIVER_OK host=DID_{host} message=COMMAND_COMPLETE status=SAM_STAT_{status}"
    return f"result=({words}) {sense}"


def commands_in(tmp_path, *steps):
    """Each step is (tracepoint, command, the rest). As on old kernels, there are no tags."""
    path = tmp_path / "trace"
    path.write_text(
        "".join(
            f"  app-10  [000] ....  {n + 1}.000000: scsi_dispatch_cmd_{name}: host_no=2 channel=0 "
            f"id=1 lun=300 data_sgl=1 prot_sgl=0 prot_op=SCSI_PROT_NORMAL cmnd=({what}) {rest}\n"
            for n, (name, what, rest) in enumerate(steps)
        )
    )
    return rows("commands", path)


def test_retries_are_attempts_of_one_command(tmp_path):
    medium_error = result("CHECK_CONDITION", sense="sense=(key=0x3 asc=0x11 ascq=0x0)")
    ends = [
        ("error", "rtn=4182"),
        ("timeout", result()),
        ("done", result(host="TRANSPORT_DISRUPTED")),
        ("done", medium_error),
    ]
    steps = [step for name, rest in ends for step in (("start", READ, ""), (name, READ, rest))]
    (command,) = commands_in(tmp_path, *steps)

    assert [attempt["status"] for attempt in command["attempts"]] == [
        "device_busy",
        "timeout",
        "host_error",
        "check_condition",
    ]
    assert (command["address"], command["retries"], command["timed_out"]) == ("2:0:1:300", 3, True)
    assert command["sense"] == {"key": 3, "asc": 0x11, "ascq": 0}


def test_polls_that_fail_alike_are_no_retries(tmp_path):
    poll = [("start", POLL, ""), ("done", POLL, result("CHECK_CONDITION"))]
    commands = commands_in(tmp_path, *poll * 3)

    assert [(row["retries"], row["sense"]) for row in commands] == [(0, None)] * 3


def test_a_trace_without_commands_says_so():
    answer = run("commands", "--json", FOREIGN / "blkparse.txt")

    assert (answer.returncode, answer.stdout) == (0, "")
    assert "no SCSI or NVMe commands" in answer.stderr


@pytest.mark.parametrize("name", ["blktrace", "ftrace.txt.zst"])
def test_flushes_of_a_foreign_trace(name):
    flushes = rows("flushes", FOREIGN / name)
    upper, lower = only(flushes, device="254,0"), only(flushes, device="8,0")

    assert Counter(row["device"] for row in flushes) == {"254,0": 1, "8,0": 1, "259,0": 1, "7,0": 4}
    assert only(upper["members"], device="8,0")["total_ns"] >= lower["total_ns"] > 100_000_000
    assert (lower["parents"], lower["comm"]) == ([upper["id"]], "my writer-1")
