"""Calls beyond read, write and fsync: metadata, faults, io_uring and aio."""

import shlex

import pytest
from checks import (
    assert_culprit,
    assert_survives_sharing,
    named_call,
    reason_ns,
    assert_all_joined,
    assert_explained_by,
    owned_bytes,
)
from faults import adjustable_disk
from lab.trace import where
from lab.workload import KIB, MIB, MS


def test_metadata_calls_have_their_paths(storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    file = f"{folder}/a"
    steps = [
        f"open {file}",
        "fallocate size=1m",
        "truncate size=64k",
        "map size=4k write msync",
        "fdatasync",
        f"copy {folder}/sent size=8k api=sendfile",
        f"copy {folder}/copied size=8k api=copy_file_range",
        "syncfs",
        "close",
        f"rename {file} {folder}/b",
        f"unlink {folder}/b",
    ]
    trace, _ = tracer.record(steps, "-d", folder)

    calls = trace.calls()
    # An msync names no file, so its wait for writeback may be joined by timing.
    assert_all_joined([call for call in calls if call["call"] != "msync"])
    seen = {(call["call"], call["path"]) for call in calls}
    for name in ("open", "fallocate", "ftruncate", "fdatasync", "close", "rename"):
        assert (name, file) in seen
    assert ("unlink", f"{folder}/b") in seen
    assert {"msync", "syncfs"} <= {name for name, _ in seen}
    for name in ("sendfile", "copy_file_range"):
        assert [call["result"] for call in where(calls, call=name)] == [8 * KIB]


def test_open_waits_for_a_cold_directory(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    guest.run(f"mkdir {folder}/cold; touch {folder}/cold/a; umount {folder}")
    guest.run(f"mount -o noatime,noinit_itable,no_prefetch_block_bitmaps {disk} {folder}")
    storage.tune_scsi(delay=50)
    trace, run = tracer.record([f"open {folder}/cold/a"], "-d", folder)

    assert run.slowest().total_ns > 100 * MS
    call = trace.slowest_call(run.pid)
    assert (call["call"], call["path"]) == ("open", f"{folder}/cold/a")
    assert_explained_by(call, "device")
    assert {(io["op"], io["kind"]) for io in trace.ios_of(call)} == {("read", "metadata")}


def test_major_faults_are_calls(guest, storage, tracer):
    disk = adjustable_disk(storage)
    file = storage.filesystem("ext4", disk) + "/mapped"
    guest.workload(f"open {file}", "write size=64k", "fsync", "evict")
    storage.tune_scsi(delay=60)
    steps = [f"open {file}", "map at=16k size=12k", "map at=16k size=12k"]
    trace, run = tracer.record(steps, "-d", disk)

    assert min(own.total_ns for own in run.named("touch")[:3]) > 100 * MS
    faults = where(trace.calls(), api="fault")
    assert [call["path"] for call in faults] == [file] * 3
    for call, offset in zip(faults, (16, 20, 24)):
        assert_explained_by(call, "device")
        (io,) = trace.ios_of(call)
        assert (io["owners"][0]["offset"], io["bytes"]) == (offset * KIB, 4 * KIB)


@pytest.mark.parametrize("api", ["io_uring", "aio"])
def test_asynchronous_requests_last_until_they_complete(guest, storage, tracer, api):
    disk = adjustable_disk(storage)
    file = storage.filesystem("ext4", disk) + "/table"
    guest.workload(f"open {file} direct", "write size=1m", "fsync")
    storage.tune_scsi(delay=150)
    batch = f"api={api} depth=4 count=4 stride=64k"
    trace, run = tracer.record(
        [f"open {file} direct", f"write {batch}", f"read {batch}"], "-d", disk
    )

    calls = where(trace.calls(), api=api)
    assert_all_joined(calls)
    assert len(calls) == 8
    for op, rows in (("write", calls[:4]), ("read", calls[4:])):
        assert sorted(call["offset"] for call in rows) == [n * 64 * KIB for n in range(4)]
        for call in rows:
            assert op in call["call"]
            assert (call["pid"], call["path"], call["result"]) == (run.pid, file, 4 * KIB)
            assert 500 * MS < call["total_ns"] <= run.slowest().total_ns
            assert_explained_by(call, "device")
            (io,) = where(trace.ios_of(call), kind="data")
            assert (io["op"], io["owners"][0]["offset"]) == (op, call["offset"])


def test_io_uring_workers_write_for_the_submitter(storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    # ext4 cannot promise not to block on a buffered write, so io_uring hands it to a worker.
    steps = [f"open {folder}/a", "write api=io_uring depth=4 count=4 size=16k", "fsync"]
    trace, run = tracer.record(steps, "-d", folder)

    calls = where(trace.calls(), api="io_uring")
    assert [(call["pid"], call["result"]) for call in calls] == [(run.pid, 16 * KIB)] * 4
    assert owned_bytes(where(trace.ios(), kind="data"), "pid") == {run.pid: 64 * KIB}


@pytest.mark.long
def test_io_uring_writes_to_one_file_wait_their_turn(guest, storage, tracer):
    disk = adjustable_disk(storage)
    file = storage.filesystem("ext4", disk) + "/log"
    guest.workload(f"open {file}", "write size=1m", "syncfs")
    storage.tune_scsi(delay=50)
    steps = [f"open {file} dsync", "write api=io_uring depth=4 count=4 stride=64k"]
    trace, run = tracer.record(steps, "-d", disk)

    first, *_, last = sorted(where(trace.calls(), api="io_uring"), key=lambda c: c["total_ns"])
    assert last["total_ns"] == pytest.approx(run.slowest().total_ns, rel=0.05)
    assert not reason_ns([first], "sleep.uring_turn")
    assert last["reason"] == "sleep.uring_turn"
    assert reason_ns([last], "sleep.uring_turn") == pytest.approx(last["total_ns"] * 0.75, rel=0.1)
    assert_culprit(last, kind="device", name=disk.name)
    assert_survives_sharing(trace, last)


def test_fio_with_registered_files_and_buffers(guest, storage, tracer):
    disk = storage.null_blk()
    with tracer.recording("-d", disk) as trace:
        guest.run(
            f"fio --name=job --filename={disk} --ioengine=io_uring --direct=1 --rw=randwrite "
            "--size=1m --iodepth=8 --fixedbufs --registerfiles --thread"
        )

    calls = where(trace.calls(), api="io_uring")
    assert_all_joined(calls)
    assert sorted(call["offset"] for call in calls) == list(range(0, MIB, 4 * KIB))
    assert all(call["path"] == str(disk) and len(call["ios"]) == 1 for call in calls)


@pytest.mark.long
def test_sqlite_commit_waits_for_the_journal(guest, storage, tracer):
    disk = storage.scsi_debug()
    folder = storage.filesystem("ext4", disk)
    guest.run(f"sqlite3 {folder}/db 'create table t (x)'")
    storage.tune_scsi(delay=4)
    with tracer.recording("-d", folder) as trace:
        guest.run(f"sqlite3 {folder}/db 'insert into t values (1); insert into t values (2)'")

    (call,) = trace.rows("why", "--top", 1)
    assert (call["comm"], call["call"]) == ("sqlite3", "fdatasync")
    assert call["cause"] in ("journal", "flush")
    assert_explained_by(call, call["cause"])
    files = trace.report()["files"]
    assert {file["path"]: file["inodes"] for file in files if "/db" in file["path"]} == {
        f"{folder}/db": 1,
        f"{folder}/db-journal": 2,
    }


def test_path_that_is_not_paged_in_and_a_write_with_its_own_flags(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    script = f"""if True:
        import ctypes, os
        libc = ctypes.CDLL(None)
        libc.mmap.restype = ctypes.c_void_p
        os.chdir("{folder}")
        fd = os.open("name", os.O_RDWR | os.O_CREAT)
        os.write(fd, b"doomed")
        os.pwritev(fd, [bytes(1)], 0, os.RWF_APPEND | os.RWF_DSYNC)
        os.close(os.open("doomed", os.O_CREAT))
        assert libc.unlink(ctypes.c_void_p(libc.mmap(None, 4096, 1, 2, fd, 0))) == 0
    """
    with tracer.recording("-d", folder) as trace:
        guest.run(shlex.join(["/usr/bin/python3", "-S", "-c", script]))

    calls = trace.calls()
    assert [call["path"] for call in where(calls, call="unlink")] == [f"{folder}/doomed"]
    assert [call["offset"] for call in where(calls, call="pwritev")] == [len("doomed")]


@pytest.mark.long
@pytest.mark.parametrize("api", ["io_uring", "aio"])
def test_a_direct_write_lasts_until_its_worker_has_a_cpu(guest, storage, tracer, api):
    if guest.machine.kernel.name.endswith("rt"):
        pytest.skip("the thread that ends the bio itself would wait too")
    disk = adjustable_disk(storage)
    file = "open " + storage.filesystem("ext4", disk) + "/table direct"
    guest.workload(file, "fallocate size=1m", "fsync")
    storage.tune_scsi(delay=50)
    start, write = guest.flag(), f"write api={api}"
    with tracer.recording("-d", disk) as trace:
        control = guest.workload("pin cpu=1", file, write)
        spin = [f"await {start}", "sleep ms=100", "spin ms=800"]
        hog = guest.start_workload("name hog", "pin cpu=1", "realtime", "say ready", *spin)
        victim = guest.workload("pin cpu=1", file, f"post {start}", f"{write} at=64k")

    assert not reason_ns(trace.calls("-p", control.pid), "runqueue.completion")
    has_worker = api == "io_uring" and guest.machine.kernel.series == "6.1"
    if has_worker and where(trace.block_events("-p", victim.pid), action="C")[-1]["cpu"] != 1:
        # There a worker on the other CPU may submit it, and only its own thread is kept waiting.
        call = named_call(trace, victim, "runqueue.unreaped")
    else:
        call = named_call(trace, victim, "runqueue.completion", pid=hog.pid)
    assert_survives_sharing(trace, call)


@pytest.mark.long
def test_a_store_to_a_mapped_page_waits_for_a_thaw(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.workload(f"open {folder}/table", "write size=64k", "fsync")
    guest.defer(f"fsfreeze --unfreeze {folder} || true")
    start = guest.flag()
    with tracer.recording() as trace:
        steps = [f"open {folder}/table", "read", "say ready", f"await {start}", "map size=4k write"]
        job = guest.start_workload(*steps)
        guest.run(f"fsfreeze --freeze {folder}; : >{start}; sleep 0.6; fsfreeze -u {folder}")
        victim = guest.finish_workload(job)

    assert named_call(trace, victim, "lock.frozen", name="fsfreeze")["call"] == "fault"
