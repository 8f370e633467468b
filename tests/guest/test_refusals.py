"""Kernels that refuse a program, or all of them. Each refusal is the real verifier's."""

import json
import re
import subprocess

import pytest
from checks import assert_all_joined, assert_totals_equal_stat
from lab import paths
from lab.trace import parse_rows, where
from lab.workload import workload

SKIPPABLE_MAGIC = b"\x50\x2a\x4d\x18"
READ_UNSET_REGISTER = bytes.fromhex("bf56000000000000")  # r6 = r5
PLAIN, DIRECT = "storage", "storage_direct"


def offset_of(program, file):
    listing = subprocess.check_output(["llvm-readelf", "-WSs", file], text=True)
    value, section = re.search(rf": (\w+) +\d+ FUNC .* (\d+) {program}\n", listing).groups()
    start = re.search(rf"\[ *{section}\] \S+ +PROGBITS +\w+ (\w+)", listing)[1]
    return int(start, 16) + int(value, 16)


def pack(*source, data=None):
    return subprocess.check_output(["zstd", "-19", "--stdout", *source], input=data)


def spoil(guest, **programs_by_object):
    """A copy of iotrail in which these programs start with an instruction that is not allowed."""
    if guest.machine.kernel.architecture != "amd64":
        pytest.skip("it spoils the host's own build")
    binary = paths.IOTRAIL.read_bytes()
    for name, programs in programs_by_object.items():
        file = paths.BUILD / f"bpf/{name}.bpf.o"
        content = bytearray(file.read_bytes())
        for program in programs:
            start = offset_of(program, file)
            content[start : start + 8] = READ_UNSET_REGISTER
        # Blanking the comments in its source lines makes room, and a skippable frame fills that.
        content = re.sub(rb"/\* [ -~]{20,} \*/", lambda m: b" " * len(m[0]), content)
        old, new = pack(file), pack(data=content)
        room = len(old) - len(new) - 8
        assert old in binary
        binary = binary.replace(
            old, new + SKIPPABLE_MAGIC + room.to_bytes(4, "little") + bytes(room)
        )
    copy = guest.machine.out / "spoiled-iotrail"
    copy.write_bytes(binary)
    copy.chmod(0o755)
    return copy


def record(guest, storage, tracer, program, *options):
    disk, trace = storage.null_blk(), tracer.new_trace()
    before = storage.stat(disk)
    steps = workload(f"open {disk} direct", "write count=20", "read count=10")
    job = guest.start(f"{program} record -o {trace.path} -d {disk} {' '.join(options)} -- {steps}")
    said = " ".join(job.wait().stderr.split())
    assert_totals_equal_stat(trace, disk, storage.stat(disk) - before)
    assert_all_joined(trace.ios())
    return trace, said


@pytest.mark.long
def test_a_refused_program_costs_only_what_it_provides(guest, storage, tracer):
    refused = ["block_bio_complete", "block_queue", "call_exit"]
    program = spoil(guest, **{PLAIN: refused, DIRECT: refused})
    trace, said = record(guest, storage, tracer, program)

    assert "block_bio_complete is not traced (the kernel's verifier refuses its program)" in said
    assert "block_bio_queue is traced only in part" in said
    # With its exit refused, an entry would look like a call that hangs.
    assert "so calls are not listed" in said
    assert where(trace.events(), event="call_enter") == []


def test_the_plainer_build_stands_in(guest, storage, tracer):
    if "bpf_rdonly_cast" not in guest.run("grep -ao bpf_rdonly_cast /sys/kernel/btf/vmlinux || :"):
        pytest.skip("this kernel always gets the plainer build")
    program = spoil(guest, **{DIRECT: ["block_complete"]})
    _, said = record(guest, storage, tracer, program, "-e", "block")

    assert "refuses the quicker form of the program for block_rq_complete" in said
    assert "not traced" not in said


@pytest.mark.long
def test_doctor_gives_the_verifiers_reason_when_completions_are_refused(guest):
    program = spoil(guest, **{PLAIN: ["block_complete"], DIRECT: ["block_complete"]})
    result = guest.start(f"{program} doctor --verbose --json").wait(check=False)

    (failed,) = where(parse_rows(result.stdout), result="failed")
    assert result.status == 1
    assert "cannot trace block_rq_complete" in failed["detail"]
    assert "R5 !read_ok" in failed["verifier_log"]
    assert "\n    R5 !read_ok\n" in guest.run(f"{program} doctor --verbose || true")


@pytest.mark.too_old
def test_an_old_kernel_gets_one_line(guest):
    for command in ("why -- true", "record -o /tmp/never", "top", "metrics --print"):
        result = guest.start(f"iotrail {command}").wait(check=False)

        assert result.status == 1, command
        (line,) = result.stderr.splitlines()
        assert "too old" in line and "Linux 6.1" in line
    checks = parse_rows(guest.start("iotrail doctor --json").wait(check=False).stdout)
    assert "too old" in where(checks, result="failed")[0]["detail"]
    # As on 5.15, an array's value stops at 4 MiB, and the header must fit in too.
    assert where(checks, check="buffers")[0]["detail"].startswith("2 MiB ")


@pytest.mark.too_old
def test_an_old_kernel_reads_traces(guest):
    trace = paths.TREE / "src/cli/demo/recording.iotrail"
    here = subprocess.check_output([paths.IOTRAIL, "report", "--json", trace])

    assert json.loads(guest.run(f"iotrail report --json {trace}")) == json.loads(here)
    assert "fsync" in guest.run("iotrail demo")
