"""A recording to one file folds events together. One to a pipe does not, and must say the same."""

from collections import Counter

import pytest
from lab.tracer import iotrail

MAJOR_VERSION_AT = 12
# Each recorder has its own times, and its own numbers for commands and buffers.
OWN = {"time_ns", "asleep_ns", "runnable_ns", "late_ns", "ran_ns", "occupant", "command", "buffer"}


def untimed(row):
    return {
        key: untimed(value) if isinstance(value, dict) else value
        for key, value in row.items()
        if key not in OWN
    }


def is_sample(row):
    """Each recorder looks at sleepers at moments of its own."""
    return row["event"] == "wait_stack" or (
        row["event"] == "wait" and "unfinished" in row["args"]["flags"]
    )


def story_of(trace, pid):
    """The process's own events in order, and a count of those that belong to no thread."""
    own, others, in_call = [], Counter(), False
    for row in trace.events():
        if row["pid"] == pid and not is_sample(row):
            if row["event"] in ("call_enter", "call_exit"):
                in_call = row["event"] == "call_enter" and row["args"]["api"] == "syscall"
            # Outside a call, whether a wait is sent depends on its length.
            if in_call or row["event"] != "wait":
                own.append(untimed(row))
        if row["layer"] in ("block", "scsi", "nvme"):
            others[repr(untimed(row))] += 1
    return own, others


@pytest.mark.long
def test_folded_and_plain_recordings_hold_the_same_events(guest, storage, tracer):
    scheduled = storage.null_blk(irqmode=2, completion_nsec=100_000)
    disks = [storage.null_blk(irqmode=0), scheduled, storage.virtio_scsi(), storage.nvme()]
    storage.tune_queue(scheduled, scheduler="mq-deadline")
    options = ["-e", "block,calls,scsi,nvme,syscalls", "--actions", "all", "--comm", "workload"]
    options += [word for disk in disks for word in ("-d", disk)]
    steps = ["read count=20", "write size=8k count=5", "fsync", "read api=aio depth=8 count=16"]
    plain = tracer.new_trace()
    piped = guest.start(f"exec {iotrail('record', '-o', '-', *options)} >{plain.path}")
    piped.wait_for("Tracing")
    with tracer.recording(*options) as folded:
        run = guest.workload(*(step for disk in disks for step in (f"open {disk} direct", *steps)))
    tracer.stop(piped)

    assert [trace.path.read_bytes()[MAJOR_VERSION_AT] for trace in (plain, folded)] == [1, 2]
    own, others = story_of(plain, run.pid)
    assert {"wait", "insert", "scsi_dispatch", "nvme_setup"} <= {row["event"] for row in own}
    assert story_of(folded, run.pid) == (own, others)
    assert stored_events(folded) < 0.7 * stored_events(plain)
    assert folded.report()["actions"] == plain.report()["actions"]


def stored_events(trace):
    """The trailer says how many came before it."""
    return int.from_bytes(trace.path.read_bytes()[-40:-32], "little")
