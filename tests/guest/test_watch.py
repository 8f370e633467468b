"""`iotrail watch`, against the workload's own clock. See also witness.py."""

import re

import pytest
from checks import assert_culprit
from faults import adjustable_disk, flood, one_slot_disk, read_behind_flood
from lab.metrics import Page
from lab.trace import Trace, parse_rows, where
from lab.tracer import WITH_CAPABILITIES, iotrail
from lab.workload import MS

# Emulation makes everything dear, and would use up the default budget.
UNHURRIED = ("--cpu-budget", "100%")
# The kernel's workers usually preempt a thread of the first, and never one of the second. The
# probes look harder after a suspend, so the one that does not sleep goes first.
POLICIES = ("--idle 0", "--fifo 1")


def stall_of(result, victim):
    """Its one stall, which must be as long as its slowest call."""
    (stall,) = where(parse_rows(result.stdout), pid=victim.pid, completion="done")
    own = victim.slowest()
    assert stall["call"] == own.call
    assert abs(stall["total_ns"] - own.total_ns) < own.total_ns / 10, (stall, own)
    return stall


@pytest.mark.conformance
def test_watch_names_a_slow_disk_and_a_noisy_neighbour(guest, storage, tracer):
    disk = one_slot_disk(storage)
    job = tracer.start("watch", "--json", "-d", disk, "--min", "150ms", *UNHURRIED)
    control = guest.workload(*read_behind_flood(disk))
    with flood(guest, disk) as flooder:
        crowded = guest.workload(*read_behind_flood(disk))
    storage.tune_scsi(delay=125)
    alone = guest.workload(f"open {disk} direct", "write")
    result = tracer.stop(job)

    assert where(parse_rows(result.stdout), pid=control.pid) == []
    stall = stall_of(result, alone)
    assert (stall["reason"], stall["path"]) == ("device.io", str(disk))
    assert_culprit(stall, kind="device", name=disk.name)
    stalls = where(parse_rows(result.stdout), pid=crowded.pid)
    stall = max(stalls, key=lambda stall: stall["total_ns"])
    assert stall["cause"] == "queue"
    assert_culprit(stall, kind="process", name="flooder", pid=flooder)


def test_watch_reports_a_stall_while_it_lasts_and_serves_its_totals(guest, storage, tracer):
    device = storage.dm(f"linear {storage.null_blk()} 0")
    cgroup = storage.cgroup("tenant")
    guest.run("/run/busybox ip link set lo up")
    watch = iotrail("watch", "-d", device, "--listen", "127.0.0.1:0", *UNHURRIED)
    job = guest.start(f"exec {WITH_CAPABILITIES} {watch}")
    job.wait_for("/metrics")
    url = re.search(r"http://\S+", job.stderr)[0]

    def scrape():
        return Page(guest.run(f"/run/busybox wget -q -Y off -O - {url}"))

    start = guest.flag()
    steps = [f"cgroup {cgroup}", f"open {device} direct", "say ready", f"await {start}", "read"]
    reader = guest.start_workload("name victim", *steps)
    storage.dmsetup("suspend", device)
    guest.write(start, "")
    job.wait_for("so far")
    during = scrape()
    storage.dmsetup("resume", device)
    own = guest.finish_workload(reader).slowest()
    guest.run("sleep 1.5")
    after = scrape()
    lines = [line for line in tracer.stop(job).stdout.splitlines() if "by victim" in line]

    assert "so far" in lines[0] and "so far" not in lines[-1]
    assert all(f"pread {device}" in line and ": stacking." in line for line in lines)
    assert (during.total("stalls_pending"), after.total("stalls_pending")) == (1, 0)
    assert after.total("stalls_total", cgroup="/tenant", culprit="dmsetup") == 1
    seconds = after.total("stall_seconds_total", cgroup="/tenant")
    assert seconds * 1000 * MS == pytest.approx(own.total_ns, rel=0.1)
    assert after.total("requests_total", op="read") >= 1


def test_watch_names_a_suspender_that_sleeps_and_one_that_is_preempted(guest, storage, tracer):
    devices = {policy: storage.dm(f"linear {storage.null_blk()} 0") for policy in POLICIES}
    job = tracer.start("watch", "--json", *UNHURRIED)
    victims = []
    for policy, device in devices.items():
        dmsetup = f"read -r name <{device.sysfs}/dm/name; chrt {policy} dmsetup"
        steps = [f"name victim{len(victims)}", f"open {device} direct", "say ready"]
        reader = guest.start_workload(*steps, f"await {(start := guest.flag())}", "read")
        guest.run(f"{dmsetup} suspend $name; : >{start}; sleep 0.4; {dmsetup} resume $name")
        victims.append(guest.finish_workload(reader))
    result = tracer.stop(job)

    for victim in victims:
        stall = stall_of(result, victim)
        assert stall["reason"] == "stacking.suspended"
        assert_culprit(stall, kind="process", name="dmsetup")


def test_watch_saves_a_trace_and_is_not_held_by_the_disk_that_stalls(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.defer(f"fsfreeze --unfreeze {folder} || true")
    saving = ("--save", folder, "--save-over", "200ms", "--save-for", "2s")
    job = tracer.start("watch", "-d", disk, *saving, *UNHURRIED)
    guest.run(f"fsfreeze --freeze {folder}")
    storage.tune_scsi(delay=60)
    stop = guest.flag()
    guest.start_workload("name victim", f"open {disk} direct", f"write span=1m until={stop} quiet")
    job.wait_for("Recording in full")
    # The recorder has come and gone, and its trace cannot be written.
    children = f"cat /proc/{job.pid}/task/*/children"
    guest.run(f'until [ -z "$({children})" ]; do sleep 0.2; done')
    guest.workload("name latecomer", f"open {disk} direct", "read at=8m")
    job.wait_for("by latecomer")
    assert "Saved" not in job.stderr
    guest.run(f"fsfreeze --unfreeze {folder}")
    job.wait_for("because of --cooldown")
    guest.write(stop, "")
    tracer.stop(job)

    (name,) = guest.run(f"ls {folder} | grep stall").split()
    trace = Trace(guest.machine.out / name)
    guest.run(f"cp {folder}/{name} {trace.path}")
    call = trace.rows("why", "--top", 1, "--comm", "victim")[0]
    assert_culprit(call, kind="device", name=disk.name)
    assert re.search("before this trace: .* by victim", trace.run("why").stderr)
