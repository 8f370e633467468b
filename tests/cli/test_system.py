"""tasks, marks and the system layers' part in the other views, on a built trace."""

import pytest
from program import only, report, rows, run, text
from story import MS, Story

APP, HOG = 100, 200
HOSTILE = "txn \x1b[2J"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    story = Story()
    story.process(APP, "app")
    story.process(HOG, "hog")
    story.event(0, 0, "switch", next=APP)
    story.event(1 * MS, APP, "span_begin", name=HOSTILE)
    story.event(2 * MS, APP, "syscall_enter", syscall="read")
    story.event(10 * MS, APP, "switch", next=HOG, state="asleep")
    story.event(20 * MS, 0, "irq_enter", number=9, name="ahci")
    story.event(21 * MS, 0, "irq_exit", number=9)
    story.event(40 * MS, HOG, "signal_send", signal=15, target=APP)
    story.event(40 * MS, HOG, "wake", target=APP)
    story.event(45 * MS, HOG, "switch", next=APP, state="runnable")
    story.event(46 * MS, APP, "syscall_exit", syscall="read", result=-4)
    story.event(47 * MS, APP, "span_end", name=HOSTILE)
    story.event(48 * MS, APP, "mark", name="done")
    story.event(50 * MS, APP, "switch", state="dead")
    return story.write(tmp_path_factory.mktemp("system") / "all.data", ["system"], end=100 * MS)


def test_tasks(trace):
    hog, app = rows("tasks", trace)
    times = [app[key] // MS for key in ("cpu_ns", "runqueue_ns", "io_wait_ns", "sleep_ns")]
    assert (times, app["switches"], app["syscalls"], app["faults"]) == ([15, 5, 0, 30], 2, 1, None)
    assert app["waited_for"] == {"pid": HOG, "tid": HOG, "comm": "hog", "total_ns": 30 * MS}
    assert app["by_syscall"] == [
        {"syscall": "read", "count": 1, "failed": 1, "total_ns": 44 * MS, "max_ns": 44 * MS}
    ]
    assert rows("tasks", "--top", 1, trace) == [hog]
    assert "hog (200), 30.0 ms" in text("tasks", "--comm", "app", trace)
    assert (
        text("tasks", "--syscalls", "--csv", trace)
        .splitlines()[1]
        .startswith("100,100,app,read,1,1,")
    )


def test_a_layer_that_is_left_out_gives_null_or_an_error(trace, shop):
    assert only(rows("tasks", "-e", "syscalls", trace), tid=APP)["cpu_ns"] is None
    assert only(rows("tasks", "-e", "sched", trace), tid=APP)["syscalls"] is None
    assert (report(shop)["cpus"], report(shop)["runqueue"]) == ([], None)
    result = run("tasks", shop)
    assert result.returncode == 1 and "record with -e all" in result.stderr


def test_report_has_cpu_and_interrupt_time(trace):
    summary = report(trace)
    assert summary["cpus"] == [
        {"cpu": 0, "busy_ns": 50 * MS, "irq_ns": MS, "softirq_ns": 0, "switches": 4}
    ]
    assert only(summary["interrupts"], name="ahci", number=9)["total_ns"] == MS
    assert summary["runqueue"]["max_ns"] == 5 * MS
    assert "Busiest threads" in text("report", trace)


def test_events_name_threads_signals_and_errors(trace):
    lines = text("events", "-p", APP, trace)
    for words in ("next=200(hog)", "next=idle", "signal=15(SIGTERM)", "result=-4(EINTR)"):
        assert words in lines
    assert "ahci" not in lines


def test_marks_are_found_by_name_and_length(trace):
    span, mark = rows("marks", trace)
    assert (span["name"], span["kind"], span["total_ns"]) == (HOSTILE, "span", 46 * MS)
    assert (mark["name"], mark["kind"], mark["total_ns"]) == ("done", "mark", None)
    assert rows("marks", "--name", "txn*", trace) == rows("marks", "--min", "46ms", trace) == [span]
    assert rows("marks", "--min", "47ms", trace) == []
    assert "\x1b" not in text("marks", trace)
    assert "no mark or span has that name" in run("marks", "--name", "x", trace).stderr
    assert "no call was made within a span" in run("why", "--span", "txn*", trace).stderr


def test_a_mark_needs_no_tracer():
    result = run("mark", "--begin", "/dev/sda is slow")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "words, complaint",
    [
        ([], "give the mark's text"),
        (["two", "words"], "put the text in quotes"),
        (["--begin", "--end", "x"], "not both"),
        (["x" * 256], "shorten it to 255"),
    ],
)
def test_bad_marks(words, complaint):
    result = run("mark", *words)
    assert result.returncode == 2 and complaint in result.stderr
