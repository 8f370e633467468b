"""With --watch, `iotrail watch` runs beside the tests and is marked on the stalls that they plant.

A test checks what `why` says against what it planted. Once it has passed, `watch` must have said
the same of that call, without the help of a recording.
"""

import time
from collections import Counter

import pytest
from lab.trace import parse_rows
from lab.tracer import iotrail
from lab.workload import MS

MIN_NS = 50 * MS
ROUND_S = 1.3
LEAST_NAMED = 0.9
# Each holds of any wait of its kind, whatever more can be said.
BROAD_REASONS = {"device.io", "queue.scheduler", "sleep.nfs"}


def culprit_of(row):
    culprit = row["culprit"] or {}
    return culprit.get("kind"), culprit.get("pid") or culprit.get("name")


def is_as_good(stall, call):
    """Two reasons may have had the same share of a call."""
    if stall["reason"] == call["reason"] == "stacking.suspended" and not call["culprit"]["pid"]:
        # `watch` was there before the recording, and may have seen who did it.
        return stall["culprit"]["name"] in (call["culprit"]["name"], "dmsetup")
    shares = Counter()
    for segment in call["segments"]:
        shares[segment["reason"]] += segment["total_ns"]
    is_tied = shares[stall["reason"]] > 0.95 * shares[call["reason"]]
    # A row that stands for several has the pids of the longest.
    key = "name" if stall["pid"] != call["pid"] else None
    culprits = [(row["culprit"] or {}).get(key) or culprit_of(row) for row in (stall, call)]
    return (is_tied or stall["reason"] == call["reason"]) and culprits[0] == culprits[1]


def mark(call, stalls):
    """named, vague (nothing in it is false), wrong, or missed; and the stall that was marked."""
    own = [stall for stall in stalls if stall["pid"] == call["pid"]]
    # One row stands for the stalls that are alike.
    own = own or [stall for stall in stalls if stall["count"] > 1 and stall["comm"] == call["comm"]]
    ended = [stall for stall in own if stall["completion"] == "done"]
    stall = max(ended or own, key=lambda stall: stall["total_ns"], default=None)
    if not stall:
        return "missed", None
    if is_as_good(stall, call):
        return "named", stall
    is_broader = stall["cause"] == call["cause"] and stall["reason"] in BROAD_REASONS
    is_true = stall["reason"] == call["reason"] or is_broader or stall["cause"] == "unknown"
    blames_another = stall["culprit"] and culprit_of(stall) != culprit_of(call)
    return "vague" if is_true and not blames_another else "wrong", stall


def describe(row):
    return row and f"{row['total_ns'] // MS} ms {row['reason']} {culprit_of(row)}"


class Witness:
    def __init__(self):
        self._job = None
        self._boot = None
        self._marks = Counter()
        self._lines = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item):
        tracer = item.funcargs.get("tracer")
        if tracer:
            self._start(item.funcargs["machine"])
            earlier = len(self._stalls())
        failed = (yield).excinfo
        # A test that pulls the plug leaves no time for a round.
        if not tracer or failed or not item.funcargs["machine"].alive:
            return
        planted = {
            (call["pid"], call["id"]): call
            for trace in tracer.traces
            for call in trace.examined
            if call["total_ns"] > 2 * MIN_NS
        }
        if planted:
            time.sleep(ROUND_S)
        stalls = self._stalls()[earlier:]
        for call in planted.values():
            result, stall = mark(call, stalls)
            self._note(result, item, f"{describe(stall)}, for {describe(call)}")
        for control in (control for trace in tracer.traces for control in trace.controls):
            if control.slowest().total_ns < MIN_NS:
                alarms = [describe(stall) for stall in stalls if stall["pid"] == control.pid]
                self._note("false alarm" if alarms else "silent control", item, alarms)

    def pytest_sessionfinish(self, session):
        marks = self._marks
        planted = sum(marks[result] for result in ("named", "vague", "wrong", "missed"))
        if marks["wrong"] or marks["false alarm"] or marks["named"] < LEAST_NAMED * planted:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("watch")
        for line in self._lines:
            terminalreporter.line(line)
        terminalreporter.line(", ".join(f"{count} {mark}" for mark, count in self._marks.items()))

    def _start(self, machine):
        if self._boot != (machine, machine.boots):
            self._boot = machine, machine.boots
            # Emulation makes everything dear, and would use up the default budget.
            self._job = machine.start(f"exec {iotrail('watch', '--json', '--cpu-budget', '100%')}")
            self._job.wait_for("Tracing")

    def _stalls(self):
        return parse_rows(self._job.stdout.rpartition("\n")[0])

    def _note(self, result, item, detail):
        self._marks[result] += 1
        if result not in ("named", "silent control"):
            self._lines.append(f"{result}: {item.name}: {detail}")
