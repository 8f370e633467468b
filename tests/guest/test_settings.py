"""The machine's settings in a trace, against what was written to the kernel's files."""

import pytest
from lab.trace import Trace, where


def settings_of(trace):
    return {(row["of"], row["name"]): row for row in trace.report()["settings"]}


@pytest.mark.long
def test_settings_and_their_changes_reach_every_file(guest, storage, tracer):
    scsi = storage.scsi_debug()
    array = storage.md(1, [scsi, storage.ram_disk(64)])
    crypt = storage.dm_crypt(array, 48)
    folder = storage.filesystem("ext4", crypt)
    storage.tune_queue(scsi, scheduler="mq-deadline", nr_requests=40)
    number = storage.number(scsi)
    parent = storage.cgroup("limited")
    guest.run(
        f"""
        cd {parent}
        echo +io +memory >cgroup.subtree_control
        mkdir app protected idle
        echo '{number} wbps=50000000' >io.max
        echo 100M >app/memory.high
        """
    )
    guest.defer(f"rmdir {parent}/*/")
    has_latency = guest.run(f"ls {parent}").count("io.latency")
    if has_latency:
        guest.write(f"{parent}/protected/io.latency", f"{number} target=2000")

    stem = tracer.new_trace()
    recorder = tracer.start("record", "-o", stem.path, "--ring", "1M", "-d", folder)
    guest.run(
        f"""
        echo $$ >{parent}/app/cgroup.procs
        dd if=/dev/zero of={folder}/file bs=4k count=1 conv=fsync
        echo none >{scsi.sysfs}/queue/scheduler
        mount -o remount,nodiratime,commit=77 {folder}
        sleep 1.5
        """
    )
    recorder.signal("USR1")
    recorder.wait_for("Snapshot")
    tracer.stop(recorder)
    trace = Trace(min(stem.path.parent.glob(f"{stem.path.name}.*")))
    settings = settings_of(trace)
    values = {key: row["value"] for key, row in settings.items()}

    assert values["machine", "osrelease"] == guest.run("uname -r").strip()
    assert values["machine", "dirty_ratio"] == guest.run("cat /proc/sys/vm/dirty_ratio").strip()
    assert values[scsi.name, "queue_depth"] == guest.read(f"{scsi.sysfs}/device/queue_depth")
    assert values[scsi.name, "write_cache"] == "write back"
    assert values[scsi.name, "scheduler"] == "none"
    assert settings[scsi.name, "scheduler"]["first_value"] == "mq-deadline"
    assert settings[scsi.name, "nr_requests"]["first_value"] == "40"
    assert settings[scsi.name, "write_cache"]["changed_ns"] is None
    assert (values[array.name, "level"], values[array.name, "degraded"]) == ("raid1", "0")
    assert values[array.name, "bitmap"] == "none"
    assert (values[crypt.name, "targets"], values[crypt.name, "suspended"]) == ("crypt", "0")
    assert bytes(range(32)).hex() not in trace.dump()
    assert values[folder, "type"] == "ext4"
    assert {"rw", "noatime", "commit=77"} <= set(values[folder, "options"].split(","))
    assert "commit=600" in settings[folder, "options"]["first_value"]
    assert values["/limited", "io.max"].startswith(f"{number} rbps=max wbps=50000000")
    assert values["/limited/app", "io.max"] == ""
    assert values["/limited/app", "memory.high"] == str(100 << 20)
    if has_latency:
        assert values["/limited/protected", "io.latency"] == f"{number} target=2000"
    assert not where(list(settings.values()), of="/limited/idle")
