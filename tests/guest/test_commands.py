"""SCSI and NVMe commands, against what the senders asked for and the faults that were planted."""

import itertools

from checks import assert_explained_by
from faults import BAD_SECTOR, MEDIUM_ERROR
from lab.storage import SCSI_DEBUG
from lab.trace import where
from lab.workload import KIB, MIB, MS, SECTOR

POINTS = ["scsi_entry", "scsi_dispatch", "scsi_done", "scsi_complete"]

# More of scsi_debug's `opts`. They strike every `every_nth` command.
READ_TIMEOUT = 0x80
SHORT_TRANSFER = 0x100
HOST_BUSY = 0x8000

# cdb: (sg_raw's options, name, LBA, direction, bytes)
PASSTHROUGH = {
    "120000002400": ("-r 36", "INQUIRY", None, "read", 36),
    "080102030200": ("-r 1024", "READ_6", 0x10203, "read", 1024),
    "2a000001020400000100": ("-s 512 -i /dev/zero", "WRITE_10", 0x10204, "write", 512),
    "88000000000000010205000000030000": ("-r 1536", "READ_16", 0x10205, "read", 1536),
    "000000000000": ("", "TEST_UNIT_READY", None, "none", 0),
}
UNSUPPORTED = "ff0102030405"


def sg_raw(device, cdb, options=""):
    return f"sg_raw {options} {device} {bytes.fromhex(cdb).hex(' ')} >/dev/null 2>&1"


def one(rows, **wanted):
    (row,) = where(rows, **wanted)
    return row


def steps(events, command):
    return [row for row in events if row.get("args", {}).get("command") == command["id"]]


def names(events):
    """A command enters again and again while its host is held up."""
    return [name for name, _ in itertools.groupby(event["event"] for event in events)]


def test_cdbs_are_exact_and_the_four_points_in_order(guest, storage, tracer):
    disk = storage.scsi_debug()
    address = guest.run(f"basename $(readlink {disk.sysfs}/device)").strip()
    with tracer.recording("-d", disk) as trace:
        guest.run("\n".join(sg_raw(disk, cdb, sent[0]) for cdb, sent in PASSTHROUGH.items()))
        pid = int(guest.run(f"{sg_raw(disk, UNSUPPORTED)} & echo $!; ! wait $!"))
        run = guest.workload(f"open {disk} direct", "write at=1m size=8k", "fsync")

    assert trace.report()["trace"]["notices"] == []
    commands, events = trace.rows("commands"), trace.events()
    for command in commands:
        assert names(steps(events, command)) == POINTS
        moments = [command[f"{point}_ns"] for point in ("entry", "dispatch", "done", "complete")]
        assert moments == [step["time_ns"] for step in steps(events, command)] == sorted(moments)
        assert (command["device"], command["address"]) == (disk.name, address)
        assert (command["entry_state"], command["state"]) == ("running", "running")
        assert (command["completion"], command["inferred"]) == ("done", False)
    for cdb, (_, *meaning) in PASSTHROUGH.items():
        command = one(commands, cdb=cdb)
        assert [command[key] for key in ("name", "lba", "direction", "bytes")] == meaning
        assert (command["status"], command["sense"]) == ("good", None)
        assert (command["comm"], command["passthrough"]) == ("sg_raw", True)
        assert (command["buffer"] is None) == (command["bytes"] == 0)
    issues = where(trace.block_events(), event="issue", op="passthrough")
    assert [issue["cdb"] for issue in issues] == [*PASSTHROUGH, UNSUPPORTED]
    assert {issue["comm"] for issue in issues} == {"sg_raw"}

    failed = one(commands, cdb=UNSUPPORTED)
    assert (failed["pid"], failed["status"]) == (pid, "check_condition")
    assert failed["sense"] == {"key": 5, "asc": 0x20, "ascq": 0}
    assert "illegal request: invalid command operation code" in trace.text("commands", "--errors")
    assert "SCSI 0xff" in trace.text("why", "--call", *failed["calls"])

    write = one(commands, pid=run.pid, name="WRITE_10")
    assert (write["lba"], write["blocks"], write["good_bytes"]) == (MIB // SECTOR, 16, 8 * KIB)
    assert one(trace.ios(), id=write["io"])["sector"] == write["lba"]
    flush = one(commands, pid=run.pid, name="SYNCHRONIZE_CACHE")
    for command in (write, flush):
        assert names(steps(trace.events("-p", run.pid), command)) == POINTS
    assert flush["calls"] == [one(trace.calls("-p", run.pid), call="fsync")["id"]]


def read_with_fault(guest, disk, fault, offset):
    """Of two reads, the second meets the fault, and what follows it does not."""
    guest.run(f"cd {SCSI_DEBUG}; echo {fault} >opts; echo 2 >every_nth")
    run = guest.workload(f"open {disk} direct", f"read at={offset} count=2")
    guest.run(f"cd {SCSI_DEBUG}; echo 0 >every_nth; echo 0 >opts")
    return run


def read_timing_out_twice(guest, disk):
    """The first timeout ends in an abort, and the second wakes the error handler."""
    sent = f"$(($(cat {disk.sysfs}/device/iorequest_cnt)))"
    before = int(guest.run(f"echo {sent}"))
    guest.run(f"cd {SCSI_DEBUG}; echo {READ_TIMEOUT} >opts; echo 1 >every_nth")
    job = guest.start_workload(f"open {disk} direct", "read at=2m")
    guest.run(
        f"""
        until [ {sent} -ge {before + 2} ]; do sleep 0.1; done
        sleep 0.1
        cd {SCSI_DEBUG}; echo 0 >every_nth; echo 0 >opts
        """
    )
    return guest.finish_workload(job)


def test_faults_come_out_as_planted(guest, storage, tracer):
    disk = storage.scsi_debug()
    guest.write(f"{disk.sysfs}/device/timeout", 1)
    with tracer.recording("-d", disk) as trace:
        busy = read_with_fault(guest, disk, HOST_BUSY, "1m")
        timeout = read_timing_out_twice(guest, disk)
        short = read_with_fault(guest, disk, SHORT_TRANSFER, "3m")
        storage.tune_scsi(opts=MEDIUM_ERROR, delay=25)
        medium = guest.workload(
            f"open {disk} direct", f"read at={(BAD_SECTOR - 4) * SECTOR} mayfail"
        )
        go = guest.flag()
        job = guest.start_workload(
            f"open {disk} direct", "say ready", f"await {go}", "read mayfail"
        )
        guest.run(f"echo offline >{disk.sysfs}/device/state; touch {go}")
        offline = guest.finish_workload(job)

    commands, events = trace.rows("commands"), trace.events()

    control, refused = where(commands, pid=busy.pid)
    assert (control["retries"], control["timed_out"], control["status"]) == (0, False, "good")
    assert [attempt["status"] for attempt in refused["attempts"]] == ["host_busy", "good"]
    assert (refused["retries"], refused["refusals"], refused["timed_out"]) == (1, 1, False)
    assert names(steps(events, refused)) == [*POINTS[:2], "scsi_refused", *POINTS]

    late = one(commands, pid=timeout.pid)
    *lost, retry = late["attempts"]
    assert len(lost) == late["retries"] >= 2
    for attempt in lost:
        assert (attempt["status"], attempt["done_ns"]) == ("timeout", None)
        assert attempt["end_ns"] - attempt["dispatch_ns"] > 900 * MS
    assert (late["timed_out"], retry["status"], late["good_bytes"]) == (True, "good", 4 * KIB)
    assert late["recoveries"] >= 1 and where(events, event="scsi_recovery")
    assert names(steps(events, late)) == [*POINTS[:2], "scsi_timeout"] * len(lost) + POINTS
    call = trace.slowest_call(timeout.pid)
    assert_explained_by(call, "device")
    assert "timeouts" in call["verdict"] and "error handler" in call["verdict"]
    assert "attempt 1 timeout" in trace.text("why", "--call", call["id"])

    pieces = where(commands, pid=short.pid)
    assert len(pieces) > len({piece["io"] for piece in pieces}) == 2
    assert sum(piece["good_bytes"] for piece in pieces) == 8 * KIB
    for piece, following in itertools.pairwise(pieces):
        assert piece["good_bytes"] == piece["bytes"] - piece["residue"]
        assert following["lba"] == piece["lba"] + piece["good_bytes"] // SECTOR

    # scsi_debug says that it transferred nothing, so the blocks before the bad one are not good.
    bad = where(commands, pid=medium.pid)[0]
    assert (bad["status"], bad["sense"]) == ("check_condition", {"key": 3, "asc": 0x11, "ascq": 0})
    assert (bad["bytes"], bad["good_bytes"], bad["residue"]) == (4 * KIB, 0, 4 * KIB)
    assert "medium error" in trace.slowest_call(medium.pid)["verdict"]

    rejected = one(commands, pid=offline.pid)
    assert (rejected["status"], rejected["entry_state"]) == ("rejected", "offline")
    assert rejected["dispatch_ns"] is None

    report = trace.report()
    reads = one(report["commands"], device=disk, name="READ_10")
    assert (reads["timeouts"], reads["retries"]) == (len(lost), len(lost) + 1)
    assert reads["errors"] == len(where(commands, pid=medium.pid))
    assert reads["latency"]["max_ns"] == late["total_ns"]
    assert [finding["kind"] for finding in report["findings"]] == ["medium_error", "timeout"]


def test_a_device_without_a_disk_can_be_selected(guest, storage, tracer):
    guest.require_module("scsi_debug")
    guest.run(
        """
        modprobe sg
        modprobe scsi_debug ptype=3 delay=0 max_luns=2 lun_format=1
        until [ -c /dev/sg1 ]; do sleep 0.02; done
        """
    )
    guest.defer("rmmod scsi_debug sg")
    address = guest.run("basename $(readlink /sys/class/scsi_generic/sg1/device)").strip()
    inquiry = "120000002400"
    with tracer.recording("-d", "/dev/sg1") as trace:
        guest.run("\n".join(sg_raw(f"/dev/sg{n}", inquiry, "-r 36") for n in (0, 1)))

    (command,) = trace.rows("commands")
    assert (command["device"], command["address"], command["io"]) == ("sg1", address, None)
    assert (command["cdb"], command["comm"], command["status"]) == (inquiry, "sg_raw", "good")
    assert names(steps(trace.events(), command)) == POINTS
    assert trace.rows("commands", "-d", "/dev/sg1") == [command]


# Sends an admin command with no data, and prints the status that the kernel returns.
ADMIN_COMMAND = """perl -e 'open(F, "<", "/dev/nvme0") or die; $c = pack("C x71", %d);
    print ioctl(F, 0xc0484e41, $c) + 0'"""


def test_nvme_io_and_admin_commands(guest, storage, tracer):
    disk = storage.nvme()
    before = storage.stat(disk)
    with tracer.recording("-d", "/dev/nvme0") as trace:
        run = guest.workload(
            f"open {disk} direct", "write at=1m size=8k", "fsync", "read at=2m count=3"
        )
        status = int(guest.run(ADMIN_COMMAND % 0xC4))
    stat = storage.stat(disk) - before

    commands = trace.rows("commands")
    own = where(commands, pid=run.pid)
    assert [(row["name"], row["lba"], row["blocks"]) for row in own] == [
        ("write", 2048, 16),
        ("flush", None, None),
        *(("read", 4096 + 8 * n, 8) for n in range(3)),
    ]
    assert len(where(commands, device=disk)) == stat.reads + stat.writes
    for command in own:
        assert (command["protocol"], command["nsid"], command["status"]) == ("nvme", 1, "good")
        assert command["queue"] > 0 and command["command_id"] is not None
        assert names(steps(trace.events(), command)) == ["nvme_setup", "nvme_complete"]
        assert command["io"] in one(trace.calls(), id=command["calls"][0])["ios"]
    assert "NVMe write, LBA 2048 + 16" in trace.text("why", "--call", *own[0]["calls"])

    admin = one(commands, opcode=0xC4)
    assert (admin["device"], admin["queue"], admin["comm"]) == ("nvme0", 0, "perl")
    assert (admin["status"], admin["status_code"]) == ("invalid_opcode", status & 0x7FF)
