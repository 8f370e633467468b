"""Calls that only ask about files or change their attributes, and what makes those slow."""

import pytest
from checks import assert_healthy, named_call
from faults import adjustable_disk, make_cold
from lab.trace import where
from lab.workload import Run, workload


def test_calls_are_stored_if_they_sleep_or_give_work(guest, storage, tracer):
    disk = storage.ram_disk(discard=1)
    spare = storage.ram_disk(discard=1)
    folder = storage.filesystem("ext4", disk)
    guest.run(f"cd {folder}; touch 1 2 3 4 5; cp /bin/true program; ln -s 1 short")
    guest.workload(f"open {folder}/data", "write size=64k", "syncfs")
    warm = [f"call {name} {folder}/short" for name in ("stat", "statfs", "access", "readlink")]
    warm += [f"look {folder}", "call getdents", "call flock"]
    guest.workload(*warm)
    changes = dict(chmod="1", chown="2", utimes="3", setxattr="4", link="hard", symlink="soft")
    with tracer.recording("-d", folder, "-d", spare) as trace:
        quick = guest.workload(*warm)
        changer = guest.workload(
            f"open {folder}/data",
            *(step for n, f in changes.items() for step in (f"call {n} {folder}/{f}", "syncfs")),
            *("evict", "call readahead", "read", "evict", "call fadvise"),
            *(f"open {folder}/5", "call utimes", "call fitrim", "call fifreeze", "call fithaw"),
            *(f"open {spare}", "discard size=1m"),
        )
        guest.run(f"{folder}/program")
        requests = ["open 1", "stat 2", "mkdir d", "link 1 d/a", "symlink 1 d/b", "rename 2 d/c"]
        steps = [f"submit {request}" for request in (*requests, f"unlink {folder}/3", "stat /proc")]
        submitter = Run.parse(guest.run(f"cd {folder}; exec {workload(*steps)}"))

    assert [call["call"] for call in trace.calls("-p", quick.pid)] == ["open"]
    calls = trace.calls("-p", changer.pid)
    assert {call["completion"] for call in calls} == {"done"}
    expected = {(name, f"{folder}/{file}") for name, file in changes.items()}
    expected |= {(name, f"{folder}/data") for name in ("readahead", "fadvise")}
    expected |= {(name, f"{folder}/5") for name in ("utimes", "fitrim", "fifreeze", "fithaw")}
    assert expected - {(call["call"], call["path"]) for call in calls} == set()
    for name, op in dict(readahead="read", fitrim="discard", blkdiscard="discard").items():
        (call,) = where(calls, call=name)
        assert op in {io["op"] for io in trace.ios_of(call)}
    (call,) = where(trace.calls(), call="execve")
    assert (call["path"], call["result"]) == (f"{folder}/program", 0)
    assert [
        (call["call"], call["path"], call["result"])
        for call in where(trace.calls("-p", submitter.pid), api="io_uring")
    ] == [
        (own.call, f"{folder}/{name}", own.result)
        for own, name in zip(submitter.calls, ("1", "2", "d", "d/a", "d/b", "2", "3"))
    ]
    assert min(own.result for own in submitter.calls) == 0


@pytest.mark.parametrize("kind", ["ext4", "btrfs"])
def test_a_directorys_close_is_stored_only_if_that_deletes_it(guest, storage, tracer, kind):
    folder = storage.filesystem(kind, storage.ram_disk())
    guest.run(f"mkdir {folder}/kept {folder}/removed")
    with tracer.recording("-d", folder) as trace:
        keeper = guest.workload(f"look {folder}/kept", "close")
        remover = guest.workload(f"look {folder}/removed", f"call rmdir {folder}/removed", "close")

    assert [call["call"] for call in trace.calls("-p", keeper.pid)] == ["open"]
    assert [call["call"] for call in trace.calls("-p", remover.pid)] == ["open", "rmdir", "close"]


@pytest.mark.long
def test_quick_calls_are_counted(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.run(f"ln -s 1 {folder}/link")
    steps = (
        [f"call readlink {folder}/link"] * 50 + [f"call statfs {folder}"] * 7 + [f"look {folder}"]
    )
    trace, _ = tracer.record(steps, "-d", folder)

    rows = {row["call"]: (row["made"], row["stored"]) for row in trace.report()["metadata_calls"]}
    # A static program looks for itself with one more.
    assert rows["readlink"][0] in (50, 51) and rows["readlink"][1] <= 1
    assert rows["statfs"] == (7, 0)
    assert trace.report("--op", "open")["metadata_calls"] == []
    assert trace.excerpt("--op", "open").report()["metadata_calls"] == []


@pytest.mark.long
def test_cold_metadata_copy_up_and_a_neighbours_data(guest, storage, tracer):
    disk = adjustable_disk(storage, max_queue=1)
    folder = storage.filesystem("ext4", disk)
    guest.run(f"cd {folder}; mkdir 1 2 lower upper work merged; touch 1/a 2/a noted")
    guest.workload(f"call setxattr {folder}/noted", f"open {folder}/lower/big", "write size=1m")
    make_cold(guest, folder, disk)
    guest.run(
        f"""cd {folder}; stat 1 2 noted; modprobe overlay
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged
        stat merged/big; touch merged/warm; sync -f ."""
    )
    guest.defer(f"umount {folder}/merged")
    storage.tune_queue(disk, max_sectors_kb=64)
    steps = [
        [f"call stat {folder}/1/a"],
        [f"look {folder}/2", "call getdents"],
        [f"call getxattr {folder}/noted"],
    ]
    with tracer.recording("-d", folder) as trace:
        storage.tune_scsi(delay=60)
        cold = [guest.workload(*each) for each in steps]
        control = guest.workload(*sum(steps, []))
        storage.tune_scsi(delay=3)
        copier = guest.workload(f"open {folder}/merged/big")
        hoarder = guest.workload("name hoarder", f"open {folder}/dump", "write size=1m count=3")
        syncer = guest.workload(f"open {folder}/own", "write", "syncfs")

    assert_healthy(trace, control)
    for victim in cold:
        call = named_call(trace, victim, "device.metadata_read", name=disk.name)
        assert call["call"] == victim.slowest().call
    assert "overlayfs" in trace.slowest_call(copier.pid)["verdict"]
    call = trace.slowest_call(syncer.pid)
    assert (call["call"], call["culprit"]["pid"]) == ("syncfs", hoarder.pid)


@pytest.mark.long
def test_freeing_a_large_file(guest, storage, tracer):
    disk = adjustable_disk(storage, size_mb=128)
    folder = storage.filesystem("ext4", disk)
    for name in "ab":
        guest.workload(f"open {folder}/{name} direct", "write stride=8k count=1400 quiet")
    guest.run(f"touch {folder}/empty")
    make_cold(guest, folder, disk)
    guest.run(f"cd {folder}; touch a b warm; rm warm; sync -f .")
    with tracer.recording("-d", folder) as trace:
        control = guest.workload(f"unlink {folder}/empty")
        storage.tune_scsi(delay=20)
        victims = [
            guest.workload(f"unlink {folder}/a"),
            guest.workload(f"open {folder}/b", "truncate size=0"),
        ]
    storage.tune_scsi(delay=0)

    assert_healthy(trace, control)
    for victim in victims:
        call = named_call(trace, victim, "device.metadata_read", name=disk.name)
        assert "freeing a file's blocks" in call["verdict"]
