"""The walk-through at the end of docs/diagnosing.md, on a real PostgreSQL."""

import re

import pytest
from faults import adjustable_disk
from lab import postgresql
from lab.postgresql import AS_NOBODY
from lab.trace import where
from lab.workload import workload

MS = 10**6


@pytest.fixture
def programs(guest):
    if guest.machine.kernel.architecture != "amd64":
        pytest.skip("it runs the host's PostgreSQL")
    return postgresql.programs()


@pytest.fixture
def cluster(guest, programs):
    archive = guest.machine.out / "cluster.tar"
    postgresql.make_cluster(archive)
    yield archive
    archive.unlink()


@pytest.mark.long
def test_from_a_bad_p99_to_the_gain_of_one_setting(guest, storage, tracer, programs, cluster):
    disk = adjustable_disk(storage, size_mb=192, max_queue=1)
    data = storage.filesystem("ext4", disk)
    cgroup = storage.cgroup("backup")
    control = f"cd {data}; {AS_NOBODY} {programs}/pg_ctl -D db"
    guest.run(f"cd {data}; tar -xf {cluster}; chown -R 65534:65534 .")
    guest.run(f"{control} -l log -o '-k {data}' start")
    guest.defer(f"({control} -m immediate stop)")
    pgbench = f"cd {data}; {programs}/pgbench -h {data} -U bench -n -M prepared postgres"
    guest.run(f"{pgbench} -t 20")
    guest.workload(f"open {data}/dump direct", "write size=1m count=16", "syncfs")
    storage.tune_queue(disk, scheduler="mq-deadline", nr_requests=256)
    storage.tune_scsi(delay=1)
    burst = "read api=aio depth=64 count=64 random span=16m quiet"
    backup = workload(f"cgroup {cgroup}", "name backup", f"open {data}/dump direct", burst)

    def run(name):
        """Returns the trace, and pgbench's own p99 of its transactions."""
        stop = guest.flag()
        with tracer.recording("--stacks", "-d", disk) as trace:
            job = guest.start(f"until [ -e {stop} ]; do {backup}; sleep 0.3; done")
            guest.run(f"{pgbench} -T 6 --log --log-prefix=/tmp/{name}; touch {stop}")
        guest.write(f"{cgroup}/io.max", f"{storage.number(disk)} riops=max")
        job.wait()
        log = guest.run(f"cat /tmp/{name}.*; rm /tmp/{name}.*")
        times = sorted(int(line.split()[2]) * 1000 for line in log.splitlines())
        return trace, times[len(times) * 99 // 100]

    before, own_p99_before = run("before")
    guest.write(f"{cgroup}/io.max", f"{storage.number(disk)} riops=10")
    after, own_p99_after = run("after")

    postgres = ["--comm", "postgres"]
    (sync,) = where(before.report(*postgres)["tails"], call="fdatasync")
    assert sync["p99_ns"] > 60 * MS and sync["p99_ns"] > 4 * sync["p50_ns"]
    # Of so few transactions that is about the slowest, which may have met two bursts.
    assert 0.4 * own_p99_before < sync["p99_ns"] < 1.3 * own_p99_before
    reason = sync["tail"]["reason"]
    assert reason.startswith("queue.") and sync["tail"]["culprit"]["name"] == "backup"
    assert sync["text"] in " ".join(before.text("profile", *postgres).split())

    worst = max(before.rows("profile", *postgres), key=lambda row: row["tail_ns"])
    (example,) = before.rows("why", "--call", worst["examples"][0])
    assert "/pg_wal/" in example["path"]
    folded = before.text("profile", "--folded", *postgres)
    assert re.search(f"CommitTransactionCommand;.*;XLogFlush;.*;{reason};backup ", folded)

    # Trace.rows() puts its own path last.
    (found,) = after.rows("compare", *postgres, before.path)
    change = found["changes"][0]
    (setting,) = found["settings"]
    assert found["verdict"] == "faster" and own_p99_after < own_p99_before / 2
    assert (change["reason"], change["culprit"]["name"]) == (reason, "backup")
    assert (setting["of"], setting["name"], setting["before"]) == ("/backup", "io.max", None)
    assert before.run("compare", *postgres, "--fail-above", "20%", after.path).returncode == 4

    gain = before.rows("profile", "--gains", *postgres)[0]
    assert (gain["call"], gain["culprit"]["name"]) == ("fdatasync", "backup")
    (synced,) = where(found["calls"], call="fdatasync")
    assert synced["before"]["p99_ns"] - synced["after"]["p99_ns"] < 1.1 * gain["p99_gain_ns"]
