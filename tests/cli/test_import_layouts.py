"""Every layout that the tracers' options give is read, or refused with the option that mends it."""

import subprocess

import pytest
from foreign import blkparse, layout, layouts, lives
from program import FOREIGN, only, report, rows, run

REFUSED = {
    "ftrace-bin": "nobin",
    "ftrace-hex": "options/hex",
    "ftrace-raw": "options/raw",
    "ftrace-context-info": "context-info",
    "graph-no-time": "funcgraph-abstime",
    "script-time": "perf script -F",
    "script-event": "perf script -F",
}
NOTED = {"script-trace": "perf script -F", "script-deltatime": "--deltatime"}
WITH_CALLS = ["ftrace", "ftrace-fields", "ftrace-latency-verbose", "ftrace-verbose", "graph"]
WITH_CALLS += ["graph-proc", "script+misc,+tod,+period", "script-place", "perf-trace-calls"]


@pytest.mark.parametrize("name", sorted(layouts().keys() - REFUSED.keys() - NOTED.keys()))
def test_a_layout_gives_the_workloads_io(path, name):
    path.write_bytes(layouts()[name])
    assert [(op, sector, size, end) for op, sector, size, _, end in lives(path)] == [
        ("write", 0, 8, "done"),
        ("write", 8, 8, "done"),
        ("flush", None, 0, "done"),
    ]
    result = run("report", "--strict", path)
    assert result.returncode == 0 and "line " not in result.stderr


@pytest.mark.parametrize("name", WITH_CALLS)
def test_a_layout_gives_the_fsync_and_its_cause(path, name):
    path.write_bytes(layouts()[name])
    call = only(rows("why", path), call="fsync")
    assert (call["comm"], call["result"], call["cause"]) == ("writer", 0, "flush")
    assert [command["name"] for command in rows("commands", path)].count("WRITE_10") == 2


@pytest.mark.parametrize("name", REFUSED)
def test_a_layout_without_enough_is_refused_with_the_option(path, name):
    path.write_bytes(layouts()[name])
    result = run("report", path)
    assert result.returncode == 1 and REFUSED[name] in result.stderr


@pytest.mark.parametrize("name", NOTED)
def test_a_layout_that_misleads_is_named(path, name):
    path.write_bytes(layouts()[name])
    assert NOTED[name] in run("report", path).stderr


@pytest.mark.parametrize("name", ["ftrace-fields", "ftrace-irq-info", "ftrace-latency-verbose"])
def test_one_buffer_gives_the_same_times_in_each_layout(path, name):
    path.write_text(layout("ftrace"))
    expected = [life[3] for life in lives(path)]
    path.write_text(layout(name))
    assert [life[3] for life in lives(path)] == pytest.approx(expected, abs=2)


def test_perf_traces_calls_with_errors_and_arguments_that_are_zero(path):
    path.write_text(
        "    ? (         ): app/10  ... [continued]: fsync())       = 0\n"
        "0.100 ( 2.000 ms): app/10 pwrite64(buf: 0x7f00, count: 512) = -1 EIO (I/O error)\n"
        "3.000 ( 1.500 ms): app/10 pread64(fd: 3</a=b>, buf: 0x7f00, count: 9, pos: 4096)    = 9\n"
    )
    assert [
        (c["call"], c["bytes"], c["offset"], c["result"], c["total_ns"]) for c in rows("why", path)
    ] == [("pwrite", 512, 0, -5, 2_000_000), ("pread", 9, 4096, 9, 1_500_000)]


@pytest.mark.parametrize(
    "form",
    [
        "0.{}0 app/10 block:{}:{}",
        "0.{}0 block:{}({})",
        "[    7.000{}0] {}: {}",
        "Jan  3 10:11:12 db1 kernel: [    7.000{}0] {}: {}",
    ],
    ids=["older perf trace", "perf trace of one thread", "tp_printk", "tp_printk in syslog"],
)
def test_layouts_of_older_tools_and_the_kernels_log(path, form):
    issue = form.format(10, "block_rq_issue", "8,0 R 4096 () 64 + 8 [app]")
    path.write_text(issue + "\n" + form.format(14, "block_rq_complete", "8,0 R () 64 + 8 [0]"))
    assert lives(path) == [("read", 64, 8, 40, "done")]


@pytest.mark.parametrize(
    "options",
    [
        ["-f", "%M %m %d %a %N %n %5T.%9t\\n"],
        ["-f", "%5T.%9t,%p,%a,%d,%S,%n\\n"],
        ["-f", "%D %2c %8s %5T.%9t %5p %2a %3d\\n"],
        ["-F", "D,%T.%t %a %S %n\\n"],
    ],
)
def test_a_custom_blkparse_layout_is_named(path, options):
    command = ["blkparse", "-D", FOREIGN / "blktrace", "-i", "sda", *options]
    path.write_bytes(subprocess.check_output(command))
    notes = run("report", path).stderr
    assert " -f" in notes and "buffer" not in notes


def test_blkparses_messages_with_a_cgroup(path):
    message = "  8,0    0        0     0.000001000    10 1,0  m   N bfq10S add_request 1"
    path.write_text(blkparse("0 Q W 0 + 8") + message + "\n")
    assert "not understood" not in run("report", path).stderr


def test_events_on_no_device_are_left_out_with_a_note(path):
    path.write_text(
        "app 10 [000] 5.1: block:block_rq_complete: 0,0 N () 18446744073709551615 + 0 [0]"
    )
    assert report(path)["devices"] == []
    assert "1 block event was left out" in run("report", path).stderr


def test_trace_cmds_marks_of_its_pages_are_no_loss(path):
    path.write_text("CPU:1 [SUBBUFFER START]\napp-10 [001] 1.0: block_plug: [app]\n")
    assert report(path)["trace"]["complete"]
