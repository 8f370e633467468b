"""How `why` shows user stacks. tests/guest/test_user_stacks.py takes real ones."""

import pytest
from program import only, rows, run, text
from story import KIB, MS, S, US, number

DEEP = ["pwrite", "\x1b[2Jflush", *(f"level{n}" for n in range(20)), "main", "_start"]


@pytest.fixture
def trace(story, path):
    """`db` writes twice behind `backup`, which then moves on to other code."""
    sda = story.device("sda", number(8, 0))
    db, backup = story.process(10, "db"), story.process(20, "backup")
    table = story.file("/data/table", sda)
    story.direct(MS, db, table)
    for start in (S, 2 * S):
        story.event(start - US, backup, "user_stack", cause="io", frames="write;copy_out;main")
        for i in range(50):
            place = {"sector": 1_000_000 + i * 2048, "size": 512 * KIB}
            story.io(start + i, backup, sda, **place, op="write", queue=i * MS + US, busy=MS)
        story.direct(start + 100 * US, db, table, queue=50 * MS)
        story.event(start + 50 * MS, db, "user_stack", cause="call", frames=";".join(DEEP))
    story.event(3 * S, backup, "user_stack", cause="io", frames="write;log_done;main")
    return story.write(path, end=4 * S)


def test_json_has_every_frame_and_the_culprits_of_that_time(trace):
    slow, _, quick = rows("why", "-p", 10, trace)

    assert slow["stack"] == DEEP and slow["culprit"]["name"] == "backup"
    assert slow["culprit_stack"] == ["write", "copy_out", "main"]
    assert quick["stack"] is None and quick["culprit_stack"] is None


def test_text_is_short_and_says_a_stack_once(trace):
    shown = " ".join(text("why", "-p", 10, trace).split())

    assert r"Code: pwrite ← \x1b[2Jflush ← level0" in shown and "level9 and 11 more" in shown
    assert shown.count("backup (20) was doing I/O in write ← copy_out ← main") == 1
    assert "Code: As in #1." in shown


def test_one_call_is_shown_down_to_main(trace):
    call = only(rows("why", "--top", 1, "-p", 10, trace))
    shown = " ".join(text("why", "--call", call["id"], trace).split())

    assert "level19 ← main" in shown and "_start" not in shown


def test_stacks_are_for_live_tracing_of_calls(trace):
    assert "for live tracing" in run("why", "--stacks", trace).stderr
    assert "calls layer" in run("why", "--stacks", "-e", "block", "-d", "no-such-device").stderr
