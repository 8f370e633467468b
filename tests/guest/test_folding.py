"""A recording to one file folds events together. One to a pipe does not, and must say the same."""

from collections import Counter

import pytest
from lab.trace import where
from lab.tracer import iotrail

MAJOR_VERSION_AT = 12
# Each recorder has its own times, and its own numbers for commands and buffers.
OWN = {"time_ns", "asleep_ns", "runnable_ns", "late_ns", "ran_ns", "occupant", "command", "buffer"}
STEPS = ["read count=20", "write size=8k count=5", "fsync", "read api=aio depth=8 count=16"]
TRIES = 4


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


def story_of(events, pid):
    """The process's events, in order."""
    story, in_call = [], False
    for row in where(events, pid=pid):
        if row["event"] in ("call_enter", "call_exit"):
            in_call = row["event"] == "call_enter" and row["args"]["api"] == "syscall"
        # Outside a call, whether a wait is sent depends on its length.
        if not is_sample(row) and (in_call or row["event"] != "wait"):
            story.append(untimed(row))
    return story


def count_of_io(events):
    return Counter(
        repr(untimed(row)) for row in events if row["layer"] in ("block", "scsi", "nvme")
    )


@pytest.mark.long
def test_folded_and_plain_recordings_hold_the_same_events(guest, storage, tracer):
    scheduled = storage.null_blk(irqmode=2, completion_nsec=100_000)
    disks = [storage.null_blk(irqmode=0), scheduled, storage.virtio_scsi(), storage.nvme()]
    storage.tune_queue(scheduled, scheduler="mq-deadline")
    options = ["-e", "block,calls,scsi,nvme,syscalls", "--actions", "all", "--comm", "workload"]
    options += [word for disk in disks for word in ("-d", disk)]
    plain = tracer.new_trace()
    piped = guest.start(f"exec {iotrail('record', '-o', '-', *options)} >{plain.path}")
    piped.wait_for("Tracing")
    with tracer.recording(*options) as folded:
        runs = {
            (disk.name, step): [guest.workload(f"open {disk} direct", step) for _ in range(TRIES)]
            for disk in disks
            for step in STEPS
        }
    tracer.stop(piped)

    assert [trace.path.read_bytes()[MAJOR_VERSION_AT] for trace in (plain, folded)] == [1, 2]
    ours, theirs = folded.events(), plain.events()
    assert {"wait", "insert", "scsi_dispatch", "nvme_setup"} <= {row["event"] for row in theirs}
    assert count_of_io(ours) == count_of_io(theirs)
    for case, tries in runs.items():
        # An interrupt or a wake-up between the two recorders' probes gives each its own story.
        stories = [(story_of(ours, run.pid), story_of(theirs, run.pid)) for run in tries]
        assert any(own and own == other for own, other in stories), case
    assert stored_events(folded) < 0.7 * stored_events(plain)
    assert folded.report()["actions"] == plain.report()["actions"]


def stored_events(trace):
    """The trailer says how many came before it."""
    return int.from_bytes(trace.path.read_bytes()[-40:-32], "little")
