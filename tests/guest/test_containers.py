"""Containers' names and processes' roles, from runtimes' files that the test lays out."""

import json
import shlex

from lab.metrics import Page
from lab.trace import where
from lab.tracer import iotrail


TASKS = "/run/containerd/io.containerd.runtime.v2.task/k8s.io"
# It sets its title, then writes as many pages as it is told to.
WRITER = '$0 = shift; open F, ">", shift; syswrite F, "x" x (4096 * shift)'


def make_pod(guest, storage, folder, pod, digit):
    """Returns a function that runs a writer in it, with a volume of its own at /mnt/data."""
    identity = digit * 64
    names = {"sandbox-namespace": "prod", "sandbox-name": pod, "container-name": "db"}
    config = {"annotations": {f"io.kubernetes.cri.{key}": name for key, name in names.items()}}
    config["process"] = {"oomScoreAdj": -997, "capabilities": None, "terminal": False}
    cgroup = storage.cgroup(f"cri-containerd-{identity}.scope")
    guest.run(
        f"""
        mkdir -p {TASKS}/{identity} {folder}/{pod} /mnt/data
        echo '{json.dumps(config)}' >{TASKS}/{identity}/config.json
        """
    )
    guest.defer("rm -rf /run/containerd")

    def write(title, pages):
        writer = shlex.join(["perl", "-e", WRITER, title, "/mnt/data/table", str(pages)])
        inside = f"mount --bind {folder}/{pod} /mnt/data; {writer}; sync /mnt/data/table"
        guest.run(f"echo $$ >{cgroup}/cgroup.procs; exec unshare -m sh -ec {shlex.quote(inside)}")

    return write


def test_pods_and_roles_are_named_and_selected(guest, storage, tracer):
    folder = storage.filesystem("ext4", storage.ram_disk(64))
    first = make_pod(guest, storage, folder, "pg-0", "a")
    second = make_pod(guest, storage, folder, "pg-1", "b")
    metrics = tracer.start("metrics", "--print", "--by-cgroup", "-d", folder)
    with tracer.recording("-d", folder, "--container", "prod/pg-1") as trace:
        first("postgres: checkpointer ", 3)
        second("postgres: alice shop --password=hunter2", 5)
    page = Page(tracer.stop(metrics).stdout)
    refusal = guest.start(iotrail("events", "--container", "pg-2")).wait(check=False)

    report = trace.report()
    writers = [row for row in report["processes"] if row["write_bytes"]]
    assert {(row["role"], row["cgroup_name"], row["write_bytes"] // 4096) for row in writers} == {
        ("postgres: checkpointer", "prod/pg-0/db", 3),
        ("postgres: alice shop", "prod/pg-1/db", 5),
    }
    assert "hunter2" not in trace.dump()
    assert where(report["cgroups"], pod="prod/pg-0", runtime="kubernetes", container="a" * 64)
    assert where(report["files"], path="/mnt/data/table", container_name="prod/pg-1/db")
    assert "postgres: checkpointer in prod/pg-0/db" in trace.text("report")
    assert [call["bytes"] for call in where(trace.calls(), call="write")] == [5 * 4096]
    (data,) = where(trace.ios("--container", "pg-0"), kind="data")
    assert data["bytes"] == 3 * 4096
    assert set(page.by("name", "cgroup_info")) == {"prod/pg-0/db", "prod/pg-1/db"}
    assert refusal.status == 1 and "prod/pg-0/db prod/pg-1/db" in refusal.stderr
