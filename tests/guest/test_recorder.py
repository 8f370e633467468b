"""The recorder as a command: how it starts, stops and refuses."""

import re

from lab.tracer import iotrail
from lab.workload import workload

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def attempt(guest, script):
    return guest.start(script).wait(check=False)


def test_without_privileges_the_remedy_is_named(guest):
    for command in ("record -o /tmp/nobody.data -w 1", "events -w 1", "doctor"):
        result = attempt(guest, f"{NOBODY} iotrail {command}")
        assert result.status == 1, command
        assert re.search("sudo|root|CAP_BPF", result.stdout + result.stderr), command
    assert "nobody.data" not in guest.run("ls /tmp")


def test_without_btf_it_is_named(guest):
    for command in ("record -o /tmp/no-btf.data -w 1", "doctor"):
        hide = "mount -t tmpfs tmpfs /sys/kernel/btf"
        result = attempt(guest, f"unshare --mount sh -c '{hide}; iotrail {command}'")
        assert result.status == 1, command
        assert "CONFIG_DEBUG_INFO_BTF" in result.stdout + result.stderr, command


def test_doctor_is_content_with_root_on_a_stock_kernel(guest):
    assert "BTF" in guest.run("iotrail doctor")


def test_unknown_device_is_named_before_the_command_runs(guest):
    flag = guest.flag()
    result = attempt(guest, f"iotrail record -o /tmp/none.data -d /dev/sdzz -- touch {flag}")
    assert result.status in (1, 2)
    assert "sdzz" in result.stderr
    assert attempt(guest, f"test -e {flag}").status == 1


def test_status_is_the_commands_and_an_earlier_trace_is_kept(guest):
    guest.defer("rm -r /tmp/twice")
    guest.run("mkdir /tmp/twice; cd /tmp/twice; iotrail record -- true; cp iotrail.data ../first")
    result = attempt(guest, "cd /tmp/twice; iotrail record -- sh -c 'exit 7'")

    assert result.status == 7
    assert "iotrail why" in result.stderr
    assert guest.run("stat -c %a /tmp/twice/iotrail.data").strip() == "600"
    first, *kept = guest.run("cksum /tmp/first /tmp/twice/*").splitlines()
    assert len(kept) == 2
    assert first.split()[0] in [line.split()[0] for line in kept]


def test_time_limit_ends_a_recording(guest, tracer):
    trace = tracer.new_trace()
    guest.run(iotrail("record", "-o", trace.path, "-w", 1))

    summary = trace.report()["trace"]
    assert summary["complete"] is True
    assert summary["duration_ns"] >= 1e9


def test_sigterm_ends_a_recording_cleanly(guest, storage, tracer):
    disk = storage.null_blk()
    trace = tracer.new_trace()
    recorder = tracer.start("record", "-o", trace.path, "-d", disk)
    guest.workload(f"open {disk} direct", "write count=10")
    recorder.signal("TERM")
    recorder.wait(check=False)

    assert trace.report()["trace"]["complete"] is True
    assert len(trace.ios()) == 10


def test_recording_onto_the_traced_disk_does_not_feed_itself(guest, storage, tracer):
    disk = storage.ram_disk()
    folder = storage.filesystem("ext4", disk, "sync")
    before = storage.stat(disk)
    load = workload(f"open {folder}/a", "write", "sleep ms=2000")
    guest.run(f"iotrail record -o {folder}/own.data -d {disk} -- {load}")

    # Each synchronous write costs a few requests; a loop makes thousands in two seconds.
    assert 0 < (storage.stat(disk) - before).writes < 200


def test_pids_are_those_of_the_recorders_namespace(guest, storage, tracer):
    disk = storage.null_blk()
    trace = tracer.new_trace()
    load = workload(f"open {disk} direct", "write")
    record = iotrail("record", "-o", trace.path, "-d", disk)
    output = guest.run(f"unshare --pid --fork --mount-proc {record} -- {load}")

    (io,) = trace.ios()
    assert f'"pid":{io["submitter"]["pid"]},' in output


def test_trace_holds_no_kernel_address_and_no_payload(guest, storage, tracer):
    disk = storage.scsi_debug()
    folder = storage.filesystem("ext4", storage.dm(f"linear {disk} 0", 32))
    guest.run("yes PAYLOAD | head -c 512 >/tmp/payload")
    with tracer.recording("-e", "all", "--actions", "all") as trace:
        guest.run(f"cat /tmp/payload | dd of={folder}/a conv=fsync")
        guest.run(f"sg_raw -s 512 -i /tmp/payload {disk} 2a 00 00 01 f0 00 00 00 01 00")

    stored = trace.dump()
    kinds = {line.split()[0] for line in stored.splitlines()}
    assert kinds >= {"ancestors", "scsi_dispatch", "wait_stack", "switch", "ipc_enter"}
    shown = "".join(trace.text(view, "--json") for view in ("events", "why", "commands"))
    # A file's id is a hash, and so may look like anything. All ones is "no sector".
    for text in (re.sub(r" file=0x\w+| sector=0xf{16}", "", stored), shown):
        assert re.findall(r"ffff[89a-f][0-9a-f]{11}|\b18446[0-9]{15}\b", text) == []
        assert "PAYLOAD" not in text and b"PAYLOAD".hex() not in text


def test_demo_explains_a_workload_and_cleans_up(guest):
    state = "modprobe loop; losetup --list; cat /proc/mounts; ls -A /tmp /dev/shm"
    before = guest.run(state)
    output = guest.run("iotrail demo")

    assert "fsync" in output and "loop" in output
    assert guest.run(state) == before
