"""Traces as text, and trace.dat, which is read through the same code."""

import gzip
import html
import subprocess
import textwrap
from collections import Counter

import pytest
from foreign import blkparse, lives, recorded
from program import FOREIGN, only, report, rows, run, text

TRACEPOINTS = ["ftrace.txt.zst", "trace-cmd.txt.zst", "perf.txt.zst", "trace.dat"]
FORMATS = dict(zip(TRACEPOINTS, ["ftrace", "trace-cmd", "perf", "trace.dat"]))
FORMATS |= {"blktrace": "blktrace", "blkparse.txt": "blkparse"}

# What tests/foreign/record.sh does: (device, op, bytes) and how often.
WORKLOAD = {
    ("254,0", "write", 262144): 1,
    ("254,0", "flush", 0): 1,
    ("254,0", "read", 4096): 3,
    ("8,0", "write", 65536): 4,
    ("8,0", "flush", 0): 1,
    ("8,0", "read", 4096): 3,
    ("8,0", "discard", 1 << 20): 1,
    ("8,0", "passthrough", 0): 1,
    ("259,0", "write", 32768): 1,
    ("259,0", "flush", 0): 1,
    ("7,0", "write", 4096): 2,
    ("7,0", "flush", 0): 4,
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_tracer_tells_the_story_of_the_workload(name):
    ios = rows("ios", FOREIGN / name)
    assert Counter((io["device"], io["op"], io["bytes"]) for io in ios) == WORKLOAD
    assert {(io["completion"], io["inferred"]) for io in ios} == {("done", True)}
    upper = only(ios, device="254,0", op="write")
    assert upper["submitter"]["comm"] == "my writer-1"
    assert [io["parents"] for io in ios if io["bytes"] == 65536] == [[upper["id"]]] * 4
    assert report(FOREIGN / name)["trace"]["format"] == FORMATS[name]
    assert "not understood" not in run("report", FOREIGN / name).stderr


@pytest.mark.parametrize("name", TRACEPOINTS)
def test_why_explains_calls_from_tracepoints(name):
    calls = rows("why", "--top", 1000, FOREIGN / name)
    slowest = calls[0]
    assert (slowest["call"], slowest["comm"], slowest["cause"]) == ("fsync", "my writer-1", "flush")
    assert slowest["inferred"] and sum(slowest["stages"].values()) == slowest["total_ns"]
    reads = [call for call in calls if call["comm"] == "reader" and call["ios"]]
    assert [(c["call"], c["bytes"], c["result"], c["cause"]) for c in reads] == [
        ("read", 4096, 4096, "device")
    ] * 3


def test_trace_dat_may_come_compressed_through_a_pipe(path):
    path.write_bytes(gzip.compress((FOREIGN / "trace.dat").read_bytes()))
    with path.open() as stream:
        assert text("ios", "-", stdin=stream) == text("ios", FOREIGN / "trace.dat")


def converted(folder, *options):
    command = ["trace-cmd", "convert", "-i", FOREIGN / "trace.dat", "-o", folder / "other.dat"]
    subprocess.run([*command, *options], check=True, capture_output=True)
    return folder / "other.dat"


@pytest.mark.parametrize("options", ["--file-version 6", "--compression none"])
def test_every_form_of_trace_dat_gives_the_same_events(tmp_path, options):
    assert rows("events", converted(tmp_path, *options.split())) == rows(
        "events", FOREIGN / "trace.dat"
    )


@pytest.mark.parametrize("missing", [100, 4096])
def test_a_cut_trace_dat_gives_its_whole_pages_and_says_so(tmp_path, missing):
    cut = converted(tmp_path, "--file-version", "6")
    cut.write_bytes(cut.read_bytes()[:-missing])
    result = run("ios", "--strict", cut)

    assert result.returncode == 3 and "damaged or cut short" in result.stderr
    whole = text("ios", FOREIGN / "trace.dat").splitlines()
    assert result.stdout.splitlines()[:10] == whole[:10] and len(whole) > 10


def each_line(change):
    return lambda content: "".join(change(line) + "\n" for line in content.splitlines()).encode()


MANGLINGS = {
    "crlf": each_line(lambda line: line + "\r"),
    "cr": lambda content: content.replace("\n", "\r").encode(),
    "bom": lambda content: content.encode("utf-8-sig"),
    "utf16": lambda content: content.encode("utf-16"),
    "utf16 gzip": lambda content: gzip.compress(b"\xfe\xff" + content.encode("utf-16-be")),
    "indented": each_line(lambda line: "\t  " + line + "  "),
    "quoted twice": each_line(lambda line: "> > " + line),
    "blanks squeezed": each_line(lambda line: " ".join(line.split())),
    "no-break spaces": lambda content: content.replace(" ", "\xa0").encode(),
    "coloured": each_line(lambda line: f"\x1b[1;32m{line}\x1b[0m"),
    "double spaced": each_line(lambda line: line + "\n"),
    "no last newline": lambda content: content.rstrip().encode(),
    "web page": lambda content: html.escape(content, quote=False).replace(" ", "&nbsp;").encode(),
    "fenced": lambda content: f"```\n...\n{content}...\n^C\n```\n".encode(),
}


@pytest.mark.parametrize("name", ["blkparse.txt", *TRACEPOINTS[:3]])
@pytest.mark.parametrize("mangling", MANGLINGS)
def test_a_pasted_trace_reads_like_a_clean_one(path, name, mangling):
    path.write_bytes(MANGLINGS[mangling](recorded(name)))
    clean, pasted = run("events", "--json", FOREIGN / name), run("events", "--json", path)
    assert (pasted.stdout, pasted.stderr) == (clean.stdout, clean.stderr)


@pytest.mark.parametrize("name, width", [("blkparse.txt", 42), ("perf.txt.zst", 82)])
def test_lines_that_a_mail_program_wrapped_are_joined(path, name, width):
    def wrap(line):
        words = " ".join(line.replace("my writer", "my_writer").split())
        return textwrap.wrap(words, width, break_on_hyphens=False, break_long_words=False)

    lines = [line for line in recorded(name).splitlines() if " + " in line]
    assert sum(len(wrap(line)) > 1 for line in lines) > 10
    path.write_text("".join(" ".join(wrap(line)) + "\n" for line in lines))
    clean = run("events", "--json", path)
    path.write_text("".join(f"> {part}\n" for line in lines for part in wrap(line)))
    pasted = run("events", "--json", path)
    assert (pasted.stdout, pasted.stderr) == (clean.stdout, clean.stderr)


@pytest.mark.parametrize(
    "form", ["sda.txt:12:{}", "Jan  3 10:11:12 db1 sh[7]: {}", "**{}**", "| {} |"]
)
def test_blkparse_lines_within_grep_a_log_or_markdown(path, form):
    lines = [line.strip() for line in recorded("blkparse.txt").splitlines() if " + " in line]
    path.write_text("".join(f"{line}\n" for line in lines))
    clean = run("events", "--json", path)
    path.write_text("".join(form.format(line) + "\n" for line in lines))
    pasted = run("events", "--json", path)
    assert (pasted.stdout, pasted.stderr) == (clean.stdout, clean.stderr)
    assert clean.stdout.count("\n") == len(lines)


def test_a_number_cut_in_two_is_not_joined(path):
    start = "app-10 [000] 1.000000: block_bio_queue: 8,0 R"
    path.write_text(f"{start} 8 + 8 [app]\n{start} 123\n456 + 8 [app]\n")
    assert [event["sector"] for event in rows("events", path)] == [8]
    assert "2 lines were not understood; the first is line 2" in run("events", path).stderr


def test_lines_not_understood_are_counted_with_the_first_ones_number(path):
    lines = blkparse("0 D R 0 + 8\n5 C R 0 + 8\n6 D R 123456 + 128").splitlines()
    path.write_bytes("\r\n".join([lines[0], "", "Any idea?", lines[1], lines[2][:-8]]).encode())
    assert "2 lines were not understood; the first is line 3" in run("ios", path).stderr
    assert lives(path) == [("read", 0, 8, 5, "done")]


@pytest.mark.parametrize("options", ["-t", "-s", "-s -h"])
def test_blkparses_other_options_change_nothing(path, options):
    command = ["blkparse", "-D", FOREIGN / "blktrace", "-i", "sda", *options.split()]
    path.write_bytes(subprocess.check_output(command))
    result = run("ios", path)
    assert (result.stdout, result.stderr) == (text("ios", FOREIGN / "blktrace/sda"), "")


def test_filtered_lines_are_not_taken_for_dropped_events(path):
    lines = recorded("blkparse.txt").splitlines(keepends=True)
    path.write_text("".join(line for line in lines if line.split()[5:6] in (["D"], ["C"])))
    assert report(path)["trace"]["lost"]["total"] == 0
    issued = [io for io in rows("ios", FOREIGN / "blkparse.txt") if io["issue_ns"]]
    assert [io["device_ns"] for io in rows("ios", path) if io["issue_ns"] is not None] == [
        io["device_ns"] for io in issued
    ]


def test_a_missing_line_is_a_dropped_event(path):
    lines = recorded("blkparse.txt").splitlines(keepends=True)
    path.write_text("".join(lines[:20] + lines[22:]))
    assert report(path)["trace"]["lost"]["total"] == 2
    assert "blktrace -b" in run("report", path).stderr


@pytest.mark.parametrize(
    "head, pid, tid, comm",
    [
        ("  my app-1-10    [001] {}:", 10, 10, "my app-1"),
        ("  jbd2/vda-8-10  [001] d..1 {}:", 10, 10, "jbd2/vda-8"),
        ("  app-10  (    9) [001] d..1. {}:", 9, 10, "app"),
        ("  <...>-10  (-----) [001] .... {}:", 10, 10, None),
        ("  app-10      1d..1. {}:", 10, 10, "app"),
        ("instance:         app-10  [001] {}:", 10, 10, "app"),
        ("  app-10  [001] {}: (+20000)", 10, 10, "app"),
        ("  Web Content 2    10 [001] {}: block:", 10, 10, "Web Content 2"),
        ("  app     9/10    [001] {}:          1 block:", 9, 10, "app"),
        ("  app    10 {}: block:", 10, 10, "app"),
    ],
)
def test_the_start_of_a_line_in_each_layout(path, head, pid, tid, comm):
    def line(time, event):
        start = head.format(time)
        return f"{start}{'' if start.endswith('block:') else ' '}{event}\n"

    path.write_text(
        line("5.000010", "block_bio_remap: 8,0 W 8 + 8 <- (8,1) 0")
        + line("5.000030", "block_bio_remap: 8,0 W 16 + 8 <- (8,1) 8")
    )
    second = rows("events", path)[1]
    assert (second["time_ns"], second["pid"], second["tid"]) == (20_000, pid, tid)
    assert (second["comm"] or None) == comm


@pytest.mark.parametrize(
    "issue, complete",
    [
        ("8,0 WS 0 () 64 + 8 [app]", "8,0 WS () 64 + 8 [-5]"),
        ("8,0 WS 4096 () 64 + 8 be,0,4 [app]", "8,0 WS () 64 + 8 be,0,4 [-5]"),
        ("8,0 WS 4096 () 64 + 8 0x2,0,4 [a] b]", "8,0 WS () 64 + 8 0x2,0,4 [-5]"),
        (
            "[FAILED TO PARSE] dev=8388608 sector=64 nr_sector=8 bytes=4096 rwbs=WS comm=a b cmd=",
            "dev=0x800000 sector=64 nr_sector=8 error=-5 rwbs=WS cmd=",
        ),
        (
            "dev=8,0 sector=64 nr_sector=8 rwbs=WS",
            "dev=8388608 sector=64 nr_sector=8 error=-5 rwbs=WS",
        ),
    ],
)
def test_old_and_new_fields(path, issue, complete):
    path.write_text(
        f"app-10 [000] 1.000000: block_rq_issue: {issue}\n"
        f"<idle>-0 [000] 1.000040: block_rq_complete: {complete}\n"
    )
    assert lives(path) == [("write", 64, 8, 40, "done")]
    assert rows("ios", path)[0]["error"] == -5


def test_a_requeue_as_perfettos_converter_prints_it(path):
    steps = ["issue: {} [app]", "requeue: {} [0", "issue: {} [app]", "complete: {} [0]"]
    path.write_text(
        "".join(
            f"app-10 [000] 1.0000{i}0: block_rq_{step.format('8,0 W () 64 + 8')}\n"
            for i, step in enumerate(steps)
        )
    )
    assert lives(path) == [("write", 64, 8, 30, "done")]


def test_the_blk_tracers_lines(path):
    path.write_text(
        "app-10 [000] d..1 1.000000:   8,0    D   R 64 + 8 [app]\n"
        "<idle>-0 [000] d.h1 1.000040:   8,0    C   R 64 + 8 [0]\n"
    )
    assert lives(path) == [("read", 64, 8, 40, "done")]


@pytest.mark.parametrize(
    "marker",
    ["CPU:0 [LOST 7 EVENTS]", "CPU:0 [7 EVENTS DROPPED]", "a 1 [000] 1.5: PERF_RECORD_LOST lost 7"],
)
def test_the_tracers_own_word_of_a_loss(path, marker):
    issue = "app-10 [000] {}: block_rq_issue: 8,0 R 0 () 0 + 8 [app]\n"
    path.write_text(issue.format(1.0) + marker + "\n" + issue.format(2.0))
    assert report(path)["trace"]["lost"]["total"] == 7


def test_traces_pasted_one_after_the_other_keep_their_latencies(path):
    count = 6000
    path.write_text(
        blkparse("\n".join(f"{i}00 D R {i}0 + 8\n{i}07 C R {i}0 + 8" for i in range(count))) * 2
    )
    assert Counter(life[3:] for life in lives(path)) == {(7, "done"): 2 * count}
    assert "time starts over" in run("report", path).stderr


def sleeping_call(enter, state, exit):
    return (
        f"app-10 [000] .... 1.000000: {enter}\n"
        f"app-10 [000] d... 1.000010: sched_switch: app:10 [120] {state} ==> swapper/0:0 [120]\n"
        "<idle>-0 [000] d.h. 1.500000: sched_wakeup: app:10 [120] CPU:000\n"
        "<idle>-0 [000] d... 1.500100: sched_switch: swapper/0:0 [120] R ==> app:10 [120]\n"
        f"app-10 [000] .... 1.500110: {exit}\n"
    )


@pytest.mark.parametrize("state, listed", [("S", 0), ("D", 1)])
def test_a_read_that_idles_like_one_on_a_pipe_is_left_out(path, state, listed):
    path.write_text(
        sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0").replace(" 1.", " 0.")
        + sleeping_call("sys_read(fd: 3, buf: 7f00, count: 10)", state, "sys_read -> 0x10")
    )
    reads = [call for call in rows("why", path) if call["call"] == "read"]
    assert [(c["bytes"], c["total_ns"], c["stages"]["runqueue"]) for c in reads] == [
        (16, 500_110_000, 100_000)
    ] * listed


@pytest.mark.parametrize("name", TRACEPOINTS[:3])
def test_each_switch_and_wake_up_is_an_event(name):
    counts = Counter(event["event"] for event in rows("events", "-e", "sched", FOREIGN / name))
    lines = recorded(name)
    assert counts["switch"] == lines.count("sched_switch:") > 0
    assert counts["wake"] == lines.count("sched_waking:") > 0


def test_tasks_splits_a_threads_time(path):
    start = "app-10 [000] .... 0.999999: sched_migrate_task: comm=app pid=10 prio=120 "
    path.write_text(
        "<idle>-0 [000] d... 0.999900: sched_switch: swapper/0:0 [120] R ==> app:10 [120]\n"
        f"{start}orig_cpu=1 dest_cpu=0\n"
        + sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0")
    )
    task = only(rows("tasks", path), tid=10)
    assert (task["cpu_ns"], task["io_wait_ns"]) == (120_000, 499_990_000)
    assert (task["runqueue_ns"], task["switches"], task["syscalls"]) == (100_000, 1, 1)
    assert only(rows("events", path), event="migrate")["args"]["from_cpu"] == 1


def test_tasks_says_what_a_block_trace_lacks():
    result = run("tasks", "--json", FOREIGN / "blktrace")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no scheduler or system call events" in result.stderr


def test_a_call_or_wake_up_that_two_tracepoints_show_is_one_event(path):
    lines = [
        "sys_enter: NR 0 (3, 0, 10, 0, 0, 0)",
        "sys_read(fd: 3, buf: 0, count: 10)",
        "sched_waking: comm=db pid=11 prio=120 target_cpu=001",
        "sched_wakeup: comm=db pid=11 prio=120 target_cpu=001",
        "sys_read -> 0x10",
        "sys_exit: NR 0 = 16",
        "sys_newfstat(fd: 3, statbuf: 0)",
        "sys_enter: NR 999 (0, 0, 0, 0, 0, 0)",
    ]
    path.write_text("".join(f"app-10 [000] .... 1.{i}: {line}\n" for i, line in enumerate(lines)))
    assert [(e["event"], e["args"].get("syscall")) for e in rows("events", path)] == [
        ("syscall_enter", "read"),
        ("wake", None),
        ("syscall_exit", "read"),
        ("syscall_enter", "fstat"),
        ("syscall_enter", "unknown"),
    ]


def test_a_sleep_inside_a_stacked_driver_is_its_time(path):
    lines = sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0").splitlines(keepends=True)
    upper = "app-10 [000] .... 1.000005: block_bio_queue: 9,0 WS 0 + 8 [app]\n"
    lower = (
        "app-10 [000] .... 1.500102: block_bio_remap: 8,0 WS 64 + 8 <- (9,0) 0\n"
        "app-10 [000] .... 1.500103: block_bio_queue: 8,0 WS 64 + 8 [app]\n"
    )
    path.write_text("".join([lines[0], upper, *lines[1:4], lower, lines[4]]))
    assert rows("why", path)[0]["stages"]["stacking"] == 499_990_000


@pytest.mark.parametrize("number, machine", [(74, "x86-64"), (82, "arm64")])
def test_numbered_calls_of_either_architecture(path, number, machine):
    enter, exit = f"sys_enter: NR {number} (3, 0, 0, 0, 0, 0)", f"sys_exit: NR {number} = -5"
    path.write_text(sleeping_call(enter, "D", exit))
    (call,) = rows("why", path)
    assert (call["call"], call["result"]) == ("fsync", -5)
    assert machine in run("why", path).stderr


@pytest.mark.parametrize(
    "evidence",
    [
        "app-10 [000] d... 1.000011: <stack trace>\n => schedule\n => jbd2_log_wait_commit\n",
        "<idle>-0 [000] d.h. 1.4: sched_blocked_reason: pid=10 iowait=0 "
        "caller=jbd2_log_wait_commit+0xa0/0x110\n",
    ],
)
def test_a_stack_or_androids_blocked_reason_gives_the_cause(path, evidence):
    lines = sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0").splitlines(keepends=True)
    path.write_text("".join([*lines[:2], evidence, *lines[2:]]))
    assert rows("why", path)[0]["cause"] == "journal"


@pytest.mark.parametrize(
    "content, message",
    [
        ("x" * (1 << 20) + "x", "line 1 is longer than 1 MiB"),
        ("not a trace\n" * 1_500_000, "first 16 MiB"),
        ("# tracer: nop\n#\n", "holds no events"),
        ("app-10 [000] 1.0: ext4_da_write_begin: dev 8,6\n", "-e block"),
    ],
    ids=["long line", "prose", "no events", "other events"],
)
def test_text_that_is_refused(path, content, message):
    path.write_text(content)
    result = run("report", path)
    assert result.returncode == 1 and message in result.stderr


def test_a_switch_out_with_no_wake_up_or_switch_in_is_still_a_sleep(path):
    asleep = "sched:sched_switch: app:10 [120] D ==> swapper/0:0 [120]"
    lines = {
        "1.000000": "syscalls:sys_enter_fsync: fd: 0x3",
        "1.000100": asleep,
        "1.030100": "block:block_bio_queue: 8,0 WS 0 + 8 [app]",
        "1.030200": asleep,
        "1.035200": asleep,
        "1.041200": "syscalls:sys_exit_fsync: 0x0",
    }
    path.write_text("".join(f"app 10 [000] {time}: {line}\n" for time, line in lines.items()))
    waits = [event["args"] for event in rows("events", path) if event["event"] == "wait"]
    assert [wait["asleep_ns"] for wait in waits] == [30_000_000, 5_000_000, 6_000_000]
    assert rows("why", path)[0]["stages"].get("cpu", 0) <= 200_000


@pytest.mark.parametrize(
    "device, meanwhile, stage",
    [
        ("9,0", [], "stacking"),
        (
            "253,0",
            [
                "block_bio_queue: 253,0 R 0 + 8 [db]",
                "block_bio_remap: 8,16 R 2048 + 8 <- (253,0) 0",
                "block_bio_queue: 8,16 R 2048 + 8 [db]",
            ],
            "stacking",
        ),
        ("8,0", ["block_rq_issue: 8,0 R 4096 () 0 + 8 [db]"], "queue"),
        ("8,0", [], "unknown"),
    ],
)
def test_only_a_device_that_shows_requests_makes_a_bio_wait_for_one(path, device, meanwhile, stage):
    lines = sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0").splitlines(True)
    lines[2:2] = [f"db-11 [001] .... 1.10000{i}: {line}\n" for i, line in enumerate(meanwhile)]
    lines.insert(1, f"app-10 [000] .... 1.000005: block_bio_queue: {device} WS 64 + 8 [app]\n")
    path.write_text("".join(lines))
    assert rows("why", path)[0]["cause"] == stage


def test_a_call_whose_thread_has_no_scheduler_events_says_so(path):
    other = "db-11 [001] .... 1.6: sys_fsync(fd: 3)\ndb-11 [001] .... 1.7: sys_fsync -> 0x0\n"
    path.write_text(sleeping_call("sys_fsync(fd: 3)", "D", "sys_fsync -> 0x0") + other)
    exits = [event for event in rows("events", path) if event["event"] == "call_exit"]
    assert [(e["tid"], "waits_unseen" in str(e["args"])) for e in exits] == [
        (10, False),
        (11, True),
    ]
