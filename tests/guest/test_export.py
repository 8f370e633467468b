"""Exports of real recordings, given to the tools that they are for."""

import re
import subprocess

import pytest
from lab.trace import where

# What a bio is, to a replay
STEP = ("op", "sector", "bytes")


def queued(trace, device):
    events = where(trace.block_events(), device=device, action="Q")
    steps = []
    for event in events:
        if event["op"] == "flush" or "preflush" in event["flags"]:
            steps.append(("flush",))
        if event["bytes"]:
            steps.append(tuple(event[name] for name in STEP))
    return steps


@pytest.mark.long
def test_fio_replays_a_filesystems_io_in_order(guest, storage, tracer):
    original, scratch = storage.loop(64), storage.loop(64)
    folder = storage.filesystem("ext4", original)
    guest.run(f"sync -f {folder}")
    with tracer.recording("-d", original) as trace:
        guest.workload(f"open {folder}/a", "write size=64k count=10 fsync", "evict", "read count=5")
        guest.run(f"fstrim --length 16M {folder}")
    steps = queued(trace, original)
    steps = steps[: [step[0] for step in steps].index("discard") + 1]
    discard_ns = where(trace.block_events(), action="Q", op="discard")[0]["time_ns"]

    def replay(name, *window):
        log = trace.path.with_suffix(f".{name}.log")
        trace.text("export", "--format", "fio", "-o", log, *window)
        guest.run(f"fio --name=replay --direct=1 --read_iolog={log} --replay_redirect={scratch}")

    # Debian 12's fio ignores --direct in a log with discards, so one is replayed apart.
    before = storage.stat(scratch)
    with tracer.recording("-d", scratch) as replayed:
        replay("data", "--to", f"{discard_ns}ns")
        replay("discard", "--from", f"{discard_ns}ns", "--to", f"{discard_ns + 1}ns")

    assert {step[0] for step in steps} == {"read", "write", "flush", "discard"}
    assert queued(replayed, scratch) == steps
    written = sum(step[2] for step in steps if step[0] == "write")
    assert (storage.stat(scratch) - before).write_sectors * 512 == written


def test_btt_reads_the_reports_figures_from_the_export(guest, storage, tracer, tmp_path):
    disk = storage.null_blk()
    storage.tune_queue(disk, scheduler="mq-deadline")
    with tracer.recording("-d", disk, "--actions", "all") as trace:
        guest.workload(f"open {disk} direct", "write api=aio depth=4 count=64", "read count=50")
    trace.text("export", "--format", "blktrace", "-o", tmp_path / "out")
    subprocess.run(["blkparse", "-i", "out", "-O", "-d", "dump"], cwd=tmp_path, check=True)
    figures = subprocess.check_output(["btt", "-i", "dump"], cwd=tmp_path, text=True)

    for name in ("q2g", "d2c", "q2c"):
        ours = trace.device(disk)["latency"][name]
        # btt takes null_blk's major number for dm's.
        *seconds, count = re.search(rf"^{name.upper()}(?:dm)? +(.*)", figures, re.M)[1].split()
        assert int(count) == ours["count"] > 50
        assert [float(each) * 1e9 for each in seconds] == pytest.approx(
            [ours["min_ns"], ours["mean_ns"], ours["max_ns"]], abs=1.5
        )
