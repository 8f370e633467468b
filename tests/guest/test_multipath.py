"""NVMe's own multipath, against the hidden disks' `stat`."""

from checks import assert_all_joined, assert_stages_add_up, owned_bytes, written_by
from lab.metrics import Page
from lab.storage import NVME_TARGET
from lab.trace import total_bytes, where
from lab.workload import KIB, MIB, SECTOR


def test_a_namespace_includes_its_paths(guest, storage, tracer):
    head, paths = storage.nvme_multipath()
    guest.write(f"{head.sysfs}/device/iopolicy", "round-robin")
    before = [storage.stat(path) for path in paths]
    metrics = tracer.start("metrics", "--print", "--stacked", "-d", head)
    steps = ["write count=8", "write size=8m", "fsync", "read count=8 api=aio depth=8"]
    trace, run = tracer.record([f"open {head} direct", *steps], "-d", head)
    page = Page(tracer.stop(metrics).stdout)

    ios, commands = trace.ios(), trace.rows("commands")
    assert_all_joined(ios)
    for path, earlier in zip(paths, before):
        stat = storage.stat(path) - earlier
        writes = where(ios, device=path, op="write")
        assert owned_bytes(writes, "pid") == {run.pid: stat.write_sectors * SECTOR}
        assert all(io["issue_ns"] and io["parents"] for io in writes)
        assert len(where(ios, device=path, op="read")) == stat.reads
        served = {command["io"] for command in where(commands, device=path)}
        assert served == {io["id"] for io in where(ios, device=path)}
        assert page.total("transferred_bytes_total", device=path, op="write") == total_bytes(writes)
    assert len(where(ios, device=head, op="read")) == 8
    assert written_by(trace.report(), "processes", "pid") == {run.pid: 8 * MIB + 32 * KIB}
    assert page.by("alias", "device_info") == {head.name: 2}
    assert page.total("lost_total") == 0
    assert all(io["calls"] for io in where(ios, op="write"))


def test_a_failover_is_a_retry_on_another_path(guest, storage, tracer):
    head, paths = storage.nvme_over_tcp(storage.null_blk())
    guest.write(f"{head.sysfs}/device/iopolicy", "round-robin")
    before = [storage.stat(path) for path in paths]
    with tracer.recording("-d", head) as trace:
        jobs = [
            guest.start_workload(f"open {head} direct", "say ready", f"{verb} until=/tmp/flag-0")
            for verb in ("read", "write")
        ]
        # The host hears of the change only after it has sent something down the closed path.
        guest.run(
            f"""
            for port in 1 2 1 2 1 2; do
                echo inaccessible >{NVME_TARGET}/ports/$port/ana_groups/1/ana_state
                sleep 0.1
                echo optimized >{NVME_TARGET}/ports/$port/ana_groups/1/ana_state
                sleep 0.1
            done
            : >/tmp/flag-0
            """
        )
        runs = [guest.finish_workload(job) for job in jobs]

    ios = trace.ios()
    assert {io["completion"] for io in ios} == {"done"}
    given_back = where(ios, failed_over=True)
    assert given_back and total_bytes(given_back) == 0
    assert {io["error"] for io in ios} == {0}
    retried = {io["id"] for io in where(ios, device=head) if io["requeues"]}
    assert retried >= {parent for io in given_back for parent in io["parents"]}
    stats = [storage.stat(path) - earlier for path, earlier in zip(paths, before)]
    for run, op in zip(runs, ("read", "write")):
        count = len(run.named(f"p{op}"))
        assert len(where(ios, device=head, op=op)) == count
        moved = [io for io in where(ios, op=op, failed_over=False) if io["device"] != head.name]
        assert owned_bytes(moved, "pid") == {run.pid: count * 4 * KIB}
    assert sum(stat.write_sectors for stat in stats) * SECTOR == total_bytes(moved)
    report = trace.report()
    assert report["amplification"]["disk_bytes"] == total_bytes(moved)
    for call in trace.rows("why"):
        assert_stages_add_up(call)
