"""The layers beside storage, held to the kernel's own counters and to known work."""

import operator
import re
import signal
from collections import Counter
from types import SimpleNamespace

import pytest
from checks import assert_culprit, assert_explained_by
from lab.guest import Guest
from lab.storage import Storage
from lab.trace import parse_rows, where
from lab.tracer import Tracer
from lab.workload import MIB, MS, workload

MARKS = "/dev/null/iotrail"
PAGE = 4096
SYSCALLS = 1234
DELAY_MS = 300
MEDIA = {
    "pipe": ("read", "on a pipe"),
    "unix": ("read", "on a Unix socket"),
    "tcp": ("read", "on a socket"),
    "futex": ("futex", "on a futex"),
    "message": ("msgrcv", "on a message queue"),
    "semaphore": ("semop", "on a semaphore"),
}


def compete_for_a_cpu(guest):
    """Returns what each one's schedstat gained from the mark "race" to the end of the trace.

    Their start is left out. It is full of wake-ups, whose way to the run queue schedstat does
    not count, and which take milliseconds between emulated CPUs.
    """

    def schedstat(job):
        return [int(word) for word in guest.read(f"/proc/{job.pid}/schedstat").split()]

    go = guest.flag()
    steps = ["pin cpu=1", "say ready", f"await {go}", "spin ms=2000", "sleep ms=600000"]
    jobs = [guest.start_workload(*steps) for _ in range(2)]
    for job in jobs:
        job.signal("STOP")
        guest.run(f"until grep -q stopped /proc/{job.pid}/status; do sleep 0.01; done")
    before = {job.pid: schedstat(job) for job in jobs}
    guest.run(
        f"[ ! -e {MARKS}/mark/race ]; : >{go}; kill -CONT {jobs[0].pid} {jobs[1].pid}; sleep 2"
    )
    for job in jobs:
        guest.wait_in_syscall(job, "clock_nanosleep")
    return {job.pid: list(map(operator.sub, schedstat(job), before[job.pid])) for job in jobs}


def time_of_mark(trace, name):
    (mark,) = trace.rows("marks", "--name", name)
    return f"{mark['time_ns']}ns"


def count_timer_interrupts(guest):
    """The kernel's count just before and just after each of two marks."""
    count = "grep -E 'LOC:|arch_timer' /proc/interrupts"
    output = guest.run(
        f"""
        {count}; [ ! -e {MARKS}/mark/first ]; {count}
        sleep 0.4
        {count}; ! true 2>/dev/null <{MARKS}/mark/second; {count}
        """
    )
    return [
        sum(map(int, re.search(r":([ \d]+) ", line)[1].split())) for line in output.splitlines()
    ]


def ask_through_a_proxy(guest, disk):
    steps = ["name client", f"open {disk}"]
    for name in MEDIA:
        steps += [f"access {MARKS}/begin/{name}", f"chain {name}", f"access {MARKS}/end/{name}"]
    return guest.workload(*steps)


def write_within_a_scripts_span(guest, disk):
    """Returns the script's pid."""
    script = f"""
        iotrail mark --begin 'nightly job'
        {workload(f"open {disk} direct", "write")} >/dev/null
        iotrail mark --end 'nightly job'
        echo $$
        """
    return int(guest.run(script))


def start_and_kill(guest):
    job = guest.start_workload("name doomed", "say ready", "sleep ms=600000")
    job.signal("TERM")
    job.wait(check=False)
    return job.pid


def count_swapped_pages(guest):
    counts = re.findall(r"pswp(\w+) (\d+)", guest.run("cat /proc/vmstat"))
    return Counter({way: int(pages) for way, pages in counts})


@pytest.fixture(scope="module")
def busy(machine):
    """One recording of every layer, with what the kernel and the workloads said meanwhile."""
    with Guest(machine) as guest:
        storage, seen = Storage(guest), SimpleNamespace()
        seen.disk = storage.slow_disk(DELAY_MS)
        swap, cgroup = storage.ram_disk(16), storage.cgroup("small")
        guest.run(f"mkswap {swap}; swapon {swap}; echo 4M >{cgroup}/memory.high")
        guest.defer(f"swapoff {swap}")
        guest.run("/run/busybox ip link set lo up")
        swapped_before = count_swapped_pages(guest)

        with Tracer(guest, "system").recording("-e", "all") as seen.trace:
            seen.schedstat = compete_for_a_cpu(guest)
            seen.counted = guest.workload(f"getppid count={SYSCALLS}", "touch size=1m")
            seen.chains = ask_through_a_proxy(guest, seen.disk)
            seen.script = write_within_a_scripts_span(guest, seen.disk)
            seen.killed = start_and_kill(guest)
            seen.swapper = guest.workload(f"cgroup {cgroup}", "touch size=5m passes=2")
            seen.deadlocked = guest.start("exec workload deadlock")
            seen.deadlocked.wait_for("ready")
            seen.timer_counts = count_timer_interrupts(guest)
        seen.swapped = count_swapped_pages(guest) - swapped_before
    print(f"trace: {seen.trace.path}")
    seen.events = seen.trace.events()
    return seen


def test_thread_times_agree_with_schedstat(busy):
    tasks = busy.trace.rows("tasks", "--from", time_of_mark(busy.trace, "race"))
    for pid, schedstat in busy.schedstat.items():
        (task,) = where(tasks, tid=pid)
        cpu_ns, runqueue_ns, slices = schedstat
        print(task, schedstat)
        assert min(cpu_ns, runqueue_ns) > 300 * MS
        assert task["cpu_ns"] == pytest.approx(cpu_ns, rel=0.03)
        assert task["runqueue_ns"] == pytest.approx(runqueue_ns, rel=0.03)
        assert task["switches"] == pytest.approx(slices, rel=0.03)


def test_a_known_number_of_syscalls_is_counted_exactly(busy):
    rows = busy.trace.rows("tasks", "--syscalls", "-p", busy.counted.pid)
    # The shell that became the workload had asked once too.
    started = where(busy.events, event="exec", pid=busy.counted.pid)[-1]
    after = busy.trace.rows(
        "tasks", "--syscalls", "-p", busy.counted.pid, "--from", f"{started['time_ns']}ns"
    )
    assert [(row["count"], row["failed"]) for row in where(after, syscall="getppid")] == [
        (SYSCALLS, 0)
    ]
    assert where(rows, syscall="exit_group")[0]["total_ns"] is None


def test_each_new_page_faults_once(machine, busy):
    if machine.kernel.architecture != "amd64":
        pytest.skip("only x86 has tracepoints for page faults")
    (touch,) = busy.counted.named("touch")
    pages = range(touch.offset, touch.offset + MIB, PAGE)
    faults = [e["args"] for e in where(busy.events, event="page_fault", pid=touch.pid)]
    writes = [fault["address"] for fault in faults if "write" in fault["flags"]]
    assert [address for address in writes if address in pages] == list(pages)


@pytest.mark.parametrize("medium", MEDIA)
def test_a_chain_of_three_is_explained_down_to_the_disk(busy, medium):
    reply = dict(zip(MEDIA, busy.chains.named("reply")))[medium]
    rows = busy.trace.rows("why", "--span", medium)
    (call,) = where(rows, pid=reply.pid, cause="peer")
    (fsync,) = where(rows, comm="server", call="fsync")

    assert reply.total_ns / 2 < call["total_ns"] <= reply.total_ns
    assert fsync["total_ns"] >= DELAY_MS * MS
    assert_explained_by(call, "peer")
    assert_culprit(call, kind="process", name="server", pid=fsync["pid"])
    proxy, server = call["chain"]
    assert (call["call"], proxy["call"]) == (MEDIA[medium][0],) * 2
    assert (proxy["comm"], proxy["cause"]) == ("proxy", "peer")
    assert (server["comm"], server["cause"]) == ("server", "device")
    assert server["call"] == "fsync"
    assert MEDIA[medium][1] in call["verdict"]
    assert busy.disk.name in call["verdict"]


def test_a_deadlock_is_reported_as_a_cycle(busy):
    cycles = where(busy.trace.rows("why", "--top", 1000), cycle=True)
    assert [(row["pid"], row["call"], row["completion"]) for row in cycles] == [
        (busy.deadlocked.pid, "futex", "pending")
    ] * 2
    assert [row["chain"][0]["tid"] for row in cycles] == [row["tid"] for row in cycles[::-1]]


def test_a_scripts_span_takes_in_its_commands(busy):
    (span,) = busy.trace.rows("marks", "--name", "nightly*")
    (call,) = busy.trace.rows(
        "why", "--span", "nightly job", "--min", f"{DELAY_MS}ms", "-d", busy.disk
    )
    assert (span["name"], span["pid"], span["completion"]) == ("nightly job", busy.script, "done")
    assert call["call"] == "pwrite"
    assert span["total_ns"] > span["calls_ns"] >= call["total_ns"]


def test_a_process_is_followed_from_its_fork_to_its_death(busy):
    def args(event):
        return [row["args"] for row in where(busy.events, event=event, tid=busy.killed)]

    assert busy.killed in [row["args"]["child"] for row in where(busy.events, event="fork")]
    assert args("exec")[-1]["path"].endswith("/workload")
    assert args("rename")[-1] == {"comm": "doomed"}
    assert args("exit") == [{"status": None, "signal": signal.SIGTERM}]
    assert args("switch")[-1]["state"] == "dead"
    sent = [row["args"] for row in where(busy.events, event="signal_send")]
    assert [row["signal"] for row in where(sent, target=busy.killed)] == [signal.SIGTERM]


def test_timer_interrupts_agree_with_the_kernels_count(busy):
    before, after_first, before_second, after = busy.timer_counts
    first, second = (time_of_mark(busy.trace, name) for name in ("first", "second"))
    report = busy.trace.report("--from", first, "--to", second)
    (timer,) = [row for row in report["interrupts"] if row["name"] in ("local_timer", "arch_timer")]

    assert 0 < before_second - after_first <= timer["count"] + len(report["cpus"])
    assert timer["count"] <= after - before
    assert timer["total_ns"] <= sum(cpu["irq_ns"] for cpu in report["cpus"])


def test_deferred_work_is_named(busy):
    timers = {row["args"]["function"] for row in where(busy.events, event="timer_enter")}
    assert {"null_cmd_timer_expired", "hrtimer_wakeup"} <= timers
    assert {row["args"]["function"] for row in where(busy.events, event="work_enter")} - {"?"}


def test_swapping_agrees_with_vmstat(machine, busy):
    if not machine.kernel.probes_functions:
        pytest.skip("no tracepoint tells of swapping in, and this kernel probes no functions")
    events = where(busy.events, pid=busy.swapper.pid)
    begun, ended = (where(events, event=name) for name in ("reclaim_begin", "reclaim_end"))

    assert busy.swapped["in"] > 100
    for way, pages in busy.swapped.items():
        assert sum(row["args"]["pages"] for row in where(events, event=f"swap_{way}")) == pages
    assert len(begun) == len(ended) > 0
    assert {row["args"]["reclaim"] for row in begun} == {"cgroup"}


def test_a_chain_needs_only_the_ipc_layer_and_leaves_the_selection(guest, storage, tracer):
    disk = storage.slow_disk(DELAY_MS)
    with tracer.recording("-e", "storage,ipc", "--comm", "proxy") as trace:
        # If one of the three preempted another inside a probe, its own calls would be skipped.
        guest.workload("realtime", f"open {disk}", "chain unix")
    (call,) = trace.calls()
    assert (call["comm"], call["cause"]) == ("proxy", "peer")
    assert [(link["comm"], link["call"]) for link in call["chain"]] == [("server", "fsync")]


def test_tasks_traces_a_command_live(guest):
    command = workload(f"getppid count={SYSCALLS}", "sleep ms=200")
    (task,) = parse_rows(guest.run(f"iotrail tasks --json -- {command}"))
    assert where(task["by_syscall"], syscall="getppid")[0]["count"] == SYSCALLS
    assert task["sleep_ns"] > 150 * MS


def test_a_layer_that_is_off_loads_nothing(guest, tracer):
    with tracer.recording("-e", "proc"):
        loaded = set(re.findall(r"^\d+: tracing +name (\w+)", guest.run("bpftool prog"), re.M))
    # Selection is inherited whatever is traced.
    assert loaded == {"proc_fork", "proc_exec", "proc_exit", "proc_rename", "inherit_selection"}
