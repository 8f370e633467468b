"""However a text trace is changed on its way, it gives the same counts or says why not."""

import json
import os
import random
import re
from collections import Counter

import pytest
from foreign import blkparse, layout, lives, recorded
from mangling import HARMFUL, HARMLESS, saved
from program import report, rows, run

SEEDS = int(os.environ.get("IOTRAIL_SEEDS", 12))
TRACES = {
    "blkparse": lambda: recorded("blkparse.txt"),
    "ftrace": lambda: layout("ftrace"),
    "fields": lambda: layout("ftrace-fields"),
    "graph": lambda: layout("graph"),
    "trace-cmd": lambda: recorded("trace-cmd.txt.zst"),
    "perf": lambda: recorded("perf.txt.zst"),
    "perf trace": lambda: layout("perf-trace"),
}


def read(path, content):
    """The block events that were read, how many others there were of each kind, and the notes."""
    path.write_bytes(content)
    result = run("events", "--json", path)
    assert result.returncode in (0, 1), result.stderr
    fields = ("event", "time_ns", "device", "op", "sector", "bytes", "error")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    counts = Counter(
        tuple(event[name] for name in fields) if event["layer"] == "block" else event["event"]
        for event in events
        if event["layer"] != "trace"
    )
    return counts, result.stderr


@pytest.mark.parametrize("name", TRACES)
def test_harmless_changes_in_any_mix_change_nothing(path, name):
    clean = TRACES[name]()
    expected, _ = read(path, clean.encode())
    for seed in range(SEEDS):
        chance = random.Random(f"{name} {seed}")
        changes = sorted(chance.sample(list(HARMLESS), 3), key=list(HARMLESS).index, reverse=True)
        text = clean
        for change in changes:
            text = HARMLESS[change](chance, text)
        assert read(path, saved(chance, text))[0] == expected, (seed, changes)


@pytest.mark.parametrize("name", TRACES)
@pytest.mark.parametrize("change", HARMFUL)
def test_other_changes_give_the_same_counts_or_name_their_cause(path, name, change):
    clean = TRACES[name]()
    expected, _ = read(path, clean.encode())
    mangle, cause = HARMFUL[change]
    for seed in range(SEEDS // 4):
        chance = random.Random(f"{name} {change} {seed}")
        text = mangle(chance, clean)
        counts, notes = read(path, saved(chance, text))
        assert counts == expected or re.search(cause, notes), (seed, counts - expected, notes)
        assert "buffer was full" not in notes


@pytest.mark.parametrize("change", ["mail wrap", "mail replies", "terminal wrap", "paged"])
def test_wrapped_and_overlapping_lines_are_read_whole(path, change):
    clean = layout("ftrace")
    expected, _ = read(path, clean.encode())
    commands = rows("commands", path)
    for seed in range(SEEDS // 4):
        text = HARMFUL[change][0](random.Random(seed), clean)
        assert read(path, text.encode())[0] == expected, seed
        assert rows("commands", path) == commands != []


NAMES = [
    "#hash",
    "# x",
    "a b=c",
    "x pid=7",
    "=",
    "a] [b",
    "(sd-pam)",
    "a (b",
    "12 34",
    "7: x",
    ">out",
]
NAMES += ["fifteen letters", "a-1", "...", "CPU:1", "a/2", "caf\xe9", "x, y: z", "-"]


@pytest.mark.parametrize(
    "source", ["ftrace", "ftrace-fields", "script+pid", "perf-trace-calls", "blk"]
)
def test_any_process_name_is_read_whole(path, source):
    def story(name):
        aligned = re.sub(r"(?m)^ *writer(?=[- ])", name.rjust(16), layout(source))
        path.write_text(aligned.replace("writer", name))
        result = run("events", "--json", path)
        events = [json.loads(line) for line in result.stdout.splitlines()]
        return [(e["event"], e["tid"], e["comm"] == name) for e in events], result.stderr

    expected = story("writer")
    assert any(is_named for _, _, is_named in expected[0])
    # perf trace shows 14 characters of the running thread's name.
    names = [name[:14] for name in NAMES] if source == "perf-trace-calls" else NAMES
    assert [name for name in names if story(name) != expected] == []


@pytest.mark.parametrize("name", ["blkparse", "ftrace", "perf", "perf trace"])
def test_two_runs_joined_with_cat_come_one_after_the_other(path, name):
    path.write_text(TRACES[name]())
    one = report(path)
    path.write_text(TRACES[name]() * 2)
    two = report(path)
    assert two["actions"] == {letter: 2 * count for letter, count in one["actions"].items()}
    assert two["trace"]["duration_ns"] == pytest.approx(2 * one["trace"]["duration_ns"], rel=0.02)
    for before, after in zip(one["devices"], two["devices"]):
        assert after["latency"]["d2c"]["max_ns"] == before["latency"]["d2c"]["max_ns"]
    assert "its 2 parts were put one after the other" in run("report", path).stderr


def test_a_short_second_run_is_known_by_its_time_alone(path):
    path.write_text(blkparse("0 D R 0 + 8\n9 C R 0 + 8\n20 D R 8 + 8\n30 C R 8 + 8"))
    path.write_text(path.read_text() + blkparse("3 D R 64 + 8\n7 C R 64 + 8"))
    assert [io["issue_ns"] // 1000 for io in rows("ios", path)] == [0, 20, 30]


@pytest.mark.parametrize(
    "key",
    [
        lambda words: words[0],
        lambda words: words[1],
        lambda words: words[5],
        lambda words: words[7:],
    ],
    ids=["device", "cpu", "action", "sector"],
)
def test_one_run_in_another_order_is_still_one(path, key):
    lines = [line for line in recorded("blkparse.txt").splitlines(True) if " + " in line]
    path.write_text("".join(lines))
    expected = lives(path), report(path)["trace"]["duration_ns"]
    path.write_text("".join(sorted(lines, key=lambda line: key(line.split()))))
    assert (lives(path), report(path)["trace"]["duration_ns"]) == expected


def test_empty_requests_that_end_together_are_no_repeats(path):
    start = "app-10 [000] 1.00000{}: block_{}"
    lines = [start.format(n, "bio_queue: 8,0 FWS 0 + 0 [app]") for n in range(4)]
    lines += [start.format(9, "rq_complete: 8,0 WS () 0 + 0 [0]")] * 4
    path.write_text("\n".join(lines))
    assert report(path)["actions"]["C"] == 4


@pytest.mark.parametrize("mark", ["[...]", "--", "and a little later:", "8 0 R D 4096 8 0.000003"])
def test_numbers_that_jump_across_another_line_blame_no_buffer(path, mark):
    lines = blkparse("0 Q R 0 + 8\n1 G R 0 + 8\n2 D R 0 + 8\n3 C R 0 + 8").splitlines()
    path.write_text("\n".join([lines[0], mark, *lines[2:]]))
    result = run("report", "--strict", path)
    assert result.returncode == 3 and "lines are missing" in result.stderr
    assert "buffer" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_wide_text_that_is_not_read_names_the_remedy(path, encoding):
    path.write_bytes(recorded("blkparse.txt").encode(encoding))
    result = run("report", path)
    assert result.returncode == 1 and "iconv" in result.stderr


def test_utf16_beyond_the_basic_plane(path):
    path.write_bytes(("\U0001f622 slow\n" + blkparse("0 D R 0 + 8 [\xe9]")).encode("utf-16"))
    assert rows("events", path)[0]["comm"] == "\xe9"
