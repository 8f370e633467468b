"""NFS, FUSE and NBD, served by the guest to itself from a disk that can be made slow."""

from contextlib import contextmanager

import pytest
from checks import assert_survives_sharing, reason_ns
from faults import adjustable_disk
from lab.trace import where
from lab.workload import MS
from stalls import assert_healthy, assert_stall

V3_PORTS = "proto=tcp,port=2049,mountvers=3,mountproto=tcp,mountport=20048"


def mount_over_nfs(guest, folder, options="vers=4"):
    if not guest.run("command -v exportfs || true"):
        pytest.skip("only the host's own architecture gets an NFS server")
    guest.run(
        f"""
        modprobe -a nfsd nfsv4
        mount -t tmpfs tmpfs /var/lib/nfs
        mkdir -p /var/lib/nfs/v4recovery /mnt/nfs
        : >/var/lib/nfs/etab
        : >/var/lib/nfs/rmtab
        mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:{folder}
        """
    )
    if "vers=3" in options:
        guest.run("modprobe nfsv3; mkdir -p /run/rpcbind")
        guest.start("exec rpcbind -f")
        guest.run("until rpcinfo -p 127.0.0.1; do sleep 0.1; done", 30)
    guest.start(
        f"exec rpc.mountd --foreground -N 2 {'-p 20048' if 'vers=3' in options else '-N 3'}"
    )
    guest.run(
        f"""
        cd /proc/fs/nfsd
        echo 10 >nfsv4gracetime || true
        echo '{'+3' if 'vers=3' in options else '-3'} +4' >versions
        echo 'tcp 2049' >portlist
        echo 2 >threads
        # Newer kernels refuse this without nfsdcld. The first open then waits for the period's end.
        echo Y >v4_end_grace || true
        mount -t nfs -o {options} 127.0.0.1:{folder if 'vers=3' in options else '/'} /mnt/nfs
        """
    )
    guest.defer(
        """
        umount -f /mnt/nfs
        echo 0 >/proc/fs/nfsd/threads
        exportfs -f
        umount /proc/fs/nfsd /var/lib/nfs
        """
    )
    return "/mnt/nfs"


def mount_over_fuse(guest, folder):
    """Returns the mount point and the daemon."""
    daemon = guest.start(f"modprobe fuse; mkdir -p /mnt/fuse; exec bindfs -f {folder} /mnt/fuse")
    guest.run("until grep -q /mnt/fuse /proc/mounts; do sleep 0.05; done", 30)
    guest.defer("umount /mnt/fuse")
    return "/mnt/fuse", daemon


def attach_over_nbd(guest, file):
    guest.run(
        f"""
        modprobe nbd nbds_max=1
        nbd-server -C /dev/null -p /run/nbd.pid 127.0.0.1:10809 {file}
        until nbd-client 127.0.0.1 10809 /dev/nbd0; do sleep 0.1; done
        """
    )
    guest.defer('nbd-client -d /dev/nbd0; kill "$(cat /run/nbd.pid)"; sleep 0.2')
    return "/dev/nbd0"


@contextmanager
def bad_network(guest, fault):
    guest.run(f"tc qdisc add dev lo root netem {fault}")
    try:
        yield
    finally:
        guest.run("tc qdisc del dev lo root")


@pytest.mark.long
def test_a_server_is_blamed_unless_it_waits_for_a_local_disk(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    guest.workload(f"open {folder}/a direct", "write size=1m count=8", "fsync")
    guest.run("truncate -s 4M /tmp/nbd.img")
    nfs = mount_over_nfs(guest, folder)
    fuse, daemon = mount_over_fuse(guest, folder)
    nbd = attach_over_nbd(guest, "/tmp/nbd.img")

    def read(file, at_mb):
        return [f"open {file}", f"read at={at_mb}m"]

    guest.workload(*read(f"{nfs}/a direct", 0), *read(f"{fuse}/a", 0))
    with tracer.recording() as trace:
        nfs_control = guest.workload(*read(f"{nfs}/a direct", 1))
        fuse_control = guest.workload(*read(f"{fuse}/a", 2))
        nbd_control = guest.workload(*read(f"{nbd} direct", 1))
        with bad_network(guest, "delay 150ms"):
            nfs_far = guest.workload(*read(f"{nfs}/a direct", 1))
            nfs_lookup = guest.workload(f"call statfs {nfs}/a")
            nbd_far = guest.workload(*read(f"{nbd} direct", 1))

        start = guest.flag()
        job = guest.start_workload(f"open {fuse}/a", "say ready", f"await {start}", "read at=3m")
        guest.run(f"kill -STOP {daemon.pid}; : >{start}; sleep 0.5; kill -CONT {daemon.pid}")
        fuse_stopped = guest.finish_workload(job)

        storage.tune_scsi(delay=100)
        nfs_disk = guest.workload(*read(f"{nfs}/a direct", 5))
        fuse_disk = guest.workload(*read(f"{fuse}/a", 7))

    assert_healthy(trace, nfs_control, nfs_far)
    assert_healthy(trace, fuse_control, fuse_stopped)
    assert_healthy(trace, nbd_control, nbd_far)
    assert_stall(trace, nfs_far, "sleep.nfs_network", kind="server", name=nfs)
    assert_stall(trace, nfs_lookup, "sleep.nfs_network", kind="server", name=nfs)
    assert_stall(trace, fuse_stopped, "sleep.fuse", kind="server", name=fuse)
    assert_stall(trace, nbd_far, "device.io", kind="server", name="nbd0")

    call = assert_stall(trace, nfs_disk, "sleep.nfs", kind="device", name=disk.name)
    assert call["path"] == f"{nfs}/a" and "to answer READ" in call["verdict"]
    assert [(link["comm"], link["cause"]) for link in call["chain"]] == [("nfsd", "device")]
    assert_survives_sharing(trace, call)
    call = assert_stall(trace, fuse_disk, "sleep.fuse", kind="device", name=disk.name)
    assert call["path"] == f"{fuse}/a"
    assert [(link["pid"], link["cause"]) for link in call["chain"]] == [(daemon.pid, "device")]
    own = trace.slowest_call(daemon.pid)
    assert (own["reason"], own["culprit"]["name"]) == ("device.io", disk.name)


@pytest.mark.long
def test_nfs_slots_and_a_server_that_says_later(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.workload(f"open {folder}/a", "write size=1m", f"open {folder}/leased", "syncfs")
    slots = "/sys/module/nfs/parameters/max_session_slots"
    guest.run("modprobe nfs")
    guest.defer(f"echo {guest.read(slots)} >{slots}")
    guest.write(slots, 1)
    nfs = mount_over_nfs(guest, folder)
    file = f"open {nfs}/a direct"
    guest.workload(file, "read")
    start, stop = guest.flag(), guest.flag()
    with tracer.recording() as trace:
        control = guest.workload(file, "read")
        job = guest.start_workload(file, "say ready", f"await {start}", "read count=5")
        flood = f"read threads=8 stride=0 until={stop} quiet"
        rival = guest.start_workload("name rival", file, "say ready", flood)
        with bad_network(guest, "delay 30ms"):
            guest.run(f"sleep 0.3; : >{start}")
            queued = guest.finish_workload(job)
        guest.write(stop, "")
        rival.wait()
        guest.start_workload(f"open {folder}/leased", "call lease", "say ready", "sleep ms=1500")
        put_off = guest.workload(f"open {nfs}/leased")

    assert_healthy(trace, control, queued)
    call = assert_stall(trace, queued, "sleep.nfs_queue", pid=rival.pid)
    assert "its READ" in call["verdict"] and "max_session_slots" in call["advice"]
    assert_survives_sharing(trace, call)
    assert_stall(trace, put_off, "sleep.nfs_delay", kind="server", name=nfs)


@pytest.mark.long
def test_an_nfs_request_that_is_sent_again(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk())
    guest.workload(f"open {folder}/a", "write", "syncfs")
    nfs = mount_over_nfs(guest, folder, f"vers=3,{V3_PORTS},nolock,timeo=4,retrans=5")
    read = [f"open {nfs}/a direct", "read"]
    guest.workload(*read)
    start = guest.flag()
    with tracer.recording() as trace:
        control = guest.workload(*read)
        job = guest.start_workload(read[0], "say ready", f"await {start}", read[1])
        with bad_network(guest, "delay 280ms"):
            guest.write(start, "")
            victim = guest.finish_workload(job)

    assert_healthy(trace, control, victim)
    assert_stall(trace, victim, "sleep.nfs_resend", kind="server", name=nfs)


@pytest.mark.long
def test_the_network_to_an_nfs_server_is_told_from_the_server(guest, storage, tracer):
    disk = adjustable_disk(storage)
    folder = storage.filesystem("ext4", disk)
    guest.workload(f"open {folder}/a", "write size=1m count=4", "fsync", "evict", "read size=1m")
    file = "open /mnt/nfs/a direct"

    def read_under(fault, step, seconds=None):
        start = guest.flag()
        job = guest.start_workload(file, "say ready", f"await {start}", step, f"post {start}-done")
        with bad_network(guest, fault):
            done = f"until [ -e {start}-done ]; do sleep 0.05; done"
            guest.run(f": >{start}; {f'sleep {seconds}' if seconds else done}")
        return guest.finish_workload(job)

    guest.run("modprobe nfs")
    with tracer.recording() as trace:
        # From its first packet on, so that the connection has never been quicker.
        with bad_network(guest, "delay 70ms"):
            nfs = mount_over_nfs(guest, folder, f"vers=3,{V3_PORTS},nolock,rsize=131072")
            distant = guest.workload("name victim", file, "read count=2")
            storage.tune_scsi(delay=150)
            distant_disk = guest.workload(file, "read at=3m")
            storage.tune_scsi(delay=0)
        control = guest.workload(file, "read", "read size=512k")
        lossy = read_under("loss 100%", "read", seconds=0.4)
        narrow = read_under("rate 4mbit", "read size=512k")

    assert_healthy(trace, control, lossy)
    for victim, clue in ((lossy, "being lost"), (narrow, "bandwidth")):
        call = assert_stall(trace, victim, "sleep.nfs_network", kind="server", name=nfs)
        assert clue in call["advice"]
        assert_survives_sharing(trace, call)
    call = where(trace.calls("-p", distant.pid), call="pread")[-1]
    assert call["reason"] == "sleep.nfs_network" and "round trip" in call["advice"], call
    call = assert_stall(trace, distant_disk, "sleep.nfs", kind="device", name=disk.name)
    assert 130 * MS < reason_ns([call], "sleep.nfs_network") < 200 * MS
