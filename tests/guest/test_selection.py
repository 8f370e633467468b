"""What the selection options keep and leave out, when recording and when reading."""

from collections import Counter
from types import SimpleNamespace

import pytest
from checks import actions
from lab.guest import Guest
from lab.storage import Storage
from lab.trace import parse_rows, where
from lab.tracer import Tracer
from lab.workload import MIB, SECTOR


def writes_by_comm(trace, *options):
    return Counter(call["comm"] for call in where(trace.calls(*options), call="pwrite"))


def devices_of(rows):
    return {row["device"] for row in rows}


def test_devices_by_path_name_number_and_mount_point(guest, storage, tracer):
    by_path, by_name, by_number, other = (storage.null_blk() for _ in range(4))
    mounted = storage.ram_disk()
    folder = storage.filesystem("ext4", mounted)
    chosen = (by_path, by_name.name, storage.number(by_number), folder)
    with tracer.recording(*(word for device in chosen for word in ("-d", device))) as trace:
        for path in (by_path, by_name, by_number, other, f"{folder}/a"):
            guest.workload(f"open {path} direct", "write")

    expected = {disk.name for disk in (by_path, by_name, by_number, mounted)}
    assert devices_of(trace.block_events()) == expected
    paths = [call["path"] for call in where(trace.calls(), call="pwrite")]
    assert paths == [str(by_path), str(by_name), str(by_number), f"{folder}/a"]
    assert devices_of(trace.ios("-d", by_name)) == {by_name.name}
    assert devices_of(trace.ios("-d", folder)) == {mounted.name}


@pytest.mark.long
def test_partitions_and_dm_are_told_apart(guest, storage, tracer):
    disk = storage.null_blk()
    first, second = storage.partitions(disk, (1, 64), (128, 64))
    mapped = storage.dm(f"linear {second} {MIB // SECTOR}", size_mb=32)

    def write_to_all():
        guest.workload("name first", f"open {first} direct", "write at=4k")
        guest.workload("name second", f"open {second} direct", "write at=8k")
        guest.workload("name mapped", f"open {mapped} direct", "write at=12k")

    with tracer.recording() as everything:
        write_to_all()
    with tracer.recording("-d", second) as second_only:
        write_to_all()

    def placed(rows):
        return sorted((io["device"], io["sector"]) for io in rows)

    on_first = (disk.name, 1 * MIB // SECTOR + 8)
    on_second = (disk.name, 128 * MIB // SECTOR + 16)
    under_mapped = (disk.name, 129 * MIB // SECTOR + 24)
    assert placed(everything.ios("-d", disk)) == [on_first, on_second, under_mapped]
    assert placed(everything.ios("-d", first)) == [on_first]
    assert placed(everything.ios("-d", second)) == [on_second, under_mapped]
    assert placed(second_only.ios()) == [on_second, under_mapped]
    # A device brings the devices beneath it, whoever else uses them.
    assert placed(everything.ios("-d", mapped)) == [(mapped.name, 24), on_second, under_mapped]
    assert everything.device(disk)["ops"]["write"]["completed"] == storage.stat(disk).writes / 2
    (call,) = where(everything.calls(), call="pwrite", comm="second")
    assert (call["path"], call["offset"]) == (str(second), 8192)


@pytest.fixture(scope="module")
def three_writers(machine):
    """Processes that make 3, 5 and 7 writes, seen by one recorder per way of choosing."""
    with Guest(machine) as guest:
        storage, tracer = Storage(guest), Tracer(guest, "three-writers")
        disk, cgroup, start = storage.null_blk(), storage.cgroup("chosen"), guest.flag()
        wait = [f"open {disk} direct", "say ready", f"await {start}"]
        jobs = [
            guest.start_workload("name three", *wait, "fork", "write count=3"),
            guest.start_workload("name five", *wait, "write count=5"),
            guest.start_workload("name seven", f"cgroup {cgroup}", *wait, "write count=7"),
        ]
        options = {
            "pid": ("-p", jobs[0].pid),
            "comm": ("--comm", "five"),
            "cgroup": ("--cgroup", cgroup),
            "none": (),
        }
        traces = {way: tracer.new_trace() for way in options}
        recorders = [
            tracer.start("record", "-o", traces[way].path, "-d", disk, *options[way])
            for way in options
        ]
        guest.write(start, "")
        for job in jobs:
            job.wait()
        for recorder in recorders:
            tracer.stop(recorder)
    return SimpleNamespace(
        disk=disk, options=options, traces=traces, skipped_hooks=tracer.skipped_hooks
    )


CHOSEN = {"pid": {"three": 3}, "comm": {"five": 5}, "cgroup": {"seven": 7}}


@pytest.mark.parametrize("way", CHOSEN)
def test_process_chosen_when_recording(three_writers, way):
    trace = three_writers.traces[way]
    assert writes_by_comm(trace) == CHOSEN[way]
    assert Counter(io["submitter"]["comm"] for io in trace.ios()) == CHOSEN[way]
    # The others' I/O stays in the trace as evidence.
    assert trace.device(three_writers.disk)["ops"]["write"]["queued"] == 15


@pytest.mark.parametrize("way", CHOSEN)
def test_process_chosen_when_reading(three_writers, way):
    trace, options = three_writers.traces["none"], three_writers.options[way]
    assert writes_by_comm(trace, *options) == CHOSEN[way]
    chosen = trace.ios(*options)
    assert Counter(io["submitter"]["comm"] for io in chosen) == CHOSEN[way]
    everything = trace.ios()
    assert all(io in everything for io in chosen)


def test_repeats_add_up_and_different_options_must_all_hold(three_writers):
    trace = three_writers.traces["none"]
    assert writes_by_comm(trace, "--comm", "five", "--comm", "seven") == {"five": 5, "seven": 7}
    assert writes_by_comm(trace, "--comm", "five", *three_writers.options["cgroup"]) == {}


def test_command_is_followed_into_its_children_and_no_further(guest, storage, tracer):
    disk = storage.slow_disk(5)
    bystander = [f"open {disk} direct", "say ready", f"write stride=0 until={guest.flag()} quiet"]
    guest.start_workload("name bystander", *bystander)
    steps = [f"open {disk} direct", "fork", "fork", "name grandchild", "write count=20 threads=2"]
    trace, _ = tracer.record(steps, "-d", disk)

    assert writes_by_comm(trace) == {"grandchild": 40}
    assert trace.device(disk)["ops"]["write"]["queued"] > 40


@pytest.mark.parametrize(
    "options, expected",
    [((), "QGIDC"), (("--actions", "all"), "QGPUIDC"), (("--actions", "DC"), "DC")],
    ids=["default", "all", "DC"],
)
def test_actions(guest, storage, tracer, options, expected):
    disk = storage.null_blk()
    storage.tune_queue(disk, scheduler="mq-deadline")
    with tracer.recording("-d", disk, *options) as trace:
        guest.workload(f"open {disk} direct", "read api=aio depth=4 count=4 stride=8k")

    seen = actions(trace.events())
    assert set(seen) == set(expected)
    assert seen["D"] == seen["C"] == 4
    assert actions(trace.events("--actions", "C")) == {"C": 4}


def test_block_layer_alone(guest, storage, tracer):
    disk = storage.null_blk()
    with tracer.recording("-d", disk, "-e", "block") as trace:
        guest.workload("name app", f"open {disk} direct", "write count=4")

    assert {event["layer"] for event in trace.events()} == {"block"}
    assert [io["submitter"]["comm"] for io in trace.ios()] == ["app"] * 4


def test_a_folder_stands_for_its_filesystem_and_a_path_narrows_that(guest, storage, tracer):
    root = storage.filesystem("ext4", storage.ram_disk())
    guest.run(f"mkdir {root}/db")
    steps = [f"open {root}/db/a", "write", "fsync", f"open {root}/b", "write", "fsync"]
    view = tracer.start("why", "--json", "-d", f"{root}/db", "--path", "db", "--op", "syncs")
    guest.workload(*steps)
    result = tracer.stop(view)

    assert f"took the whole filesystem at {root};" in result.stderr
    calls = parse_rows(result.stdout)
    assert [(call["call"], call["path"]) for call in calls] == [("fsync", f"{root}/db/a")]
