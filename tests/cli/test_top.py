"""`top`, replaying traces: as text, and on a terminal that tmux provides."""

import re
import signal
import time

import pytest
from program import text
from story import KIB, MS, S, US, number


@pytest.fixture
def busy(story, path):
    """In each of two minutes, `reader` is the slower and `writer` moves more. One write hangs."""
    sda, sdb = story.device("sda", number(8, 0)), story.device("sdb", number(8, 16))
    reader, writer = story.process(10, "reader"), story.process(20, "writer")
    table, log = story.file("/data/table", sda), story.file("/logs/\x1b[2Jlog", sdb)
    story.direct(MS, story.process(30, "hanger"), story.file("/data/hung", sda), busy=0)
    story.event(S, 30, "wait", flags="io,uninterruptible,unfinished", asleep_ns=S - MS - 15 * US)
    for second in range(1, 120):
        story.direct(second * S, reader, table, "read", 8 * KIB, busy=(20 + second) * MS)
        story.direct(second * S, writer, log, size=600 * KIB)
    return story.write(path, end=120 * S)


def words_of(screen, first):
    return re.search(rf"^ *{re.escape(first)} .*", screen, re.M)[0].split()


def test_batch_prints_each_interval(busy):
    output = text("top", "--batch", "-i", 60, busy)
    last = output[output.rindex("DEVICE") :]

    assert output.count("DEVICE") == 2
    assert output == text("top", "-i", 60, busy)
    assert words_of(last, "sdb")[1:5] == ["0", "1.0", "0", "600K"]
    assert words_of(last, "sda")[1:5] == ["1.0", "0", "4.0K", "0"]
    assert words_of(last, "sda")[6:] == ["1.1", "109ms", "139ms", "139ms", "0"]
    assert words_of(last, "writer")[1:4] == ["(20)", "0", "600K"]
    assert re.search(r"STUCK.*pwrite +hanger \(30\) +device +sda +/data/hung.*SLOWEST", last, re.S)
    assert re.search(r"SLOWEST.*\n +139ms pread +reader \(10\) +device +sda +/data/table", last)
    assert r"/logs/\x1b[2Jlog" in last and "\x1b" not in output


def test_80_by_24_holds_every_table_and_sorts(terminal, busy):
    terminal.start("-i", 60, busy)
    screen = terminal.wait_for("DEVICE.*ERR.*PROCESS.*FILE.*STUCK.*SLOWEST.*REPLAY.*q quit")
    assert screen.index("writer") < screen.index("reader")
    assert r"\x1b[2J" in screen

    terminal.press("s")
    terminal.wait_for(r"sda.*sdb.*PROCESS[^\n]*\nreader.*sort: read ")
    terminal.press("3")
    terminal.wait_for(r"^[^\n]*\npread: [^\n]*\nFILE[^\n]*\n/data/table[^\n]*\n/logs")
    terminal.press("?")
    terminal.wait_for("Keys")


def test_a_call_is_explained_down_to_its_request(terminal, busy):
    terminal.start("-i", 60, busy)
    terminal.wait_for("SLOWEST")
    terminal.press("Enter")
    terminal.wait_for(r"pwrite /data/hung.*hanger \(30\)")
    terminal.press("Left", "5", "Down", "Down", "Enter")
    terminal.wait_for(r"78\.0 ms +pread /data/table.*Cause:.*request.*Esc back")
    terminal.press("Escape")
    terminal.wait_for("SLOWEST")


def test_pausing_holds_the_picture_and_a_step_moves_it(terminal, busy):
    terminal.start(busy)
    terminal.wait_for("REPLAY")
    terminal.press("Space")
    held = terminal.wait_for("PAUSED.*quit")
    time.sleep(1.5)
    assert terminal.wait_for("PAUSED") == held

    second = int(re.match(r"22:13:(\d\d)", held)[1])
    terminal.press("Right")
    terminal.wait_for(f"^22:13:{second + 1}.*PAUSED")
    terminal.press("Space")
    terminal.wait_for(f"^22:13:(?!{second + 1}).*REPLAY")


def test_resizing_lays_it_out_again(terminal, busy):
    terminal.start("-i", 60, busy)
    terminal.wait_for("SLOWEST")
    for columns, lines, pattern in (
        (5, 2, r"^[^\n]*\n REPL\n$"),
        (50, 8, r"^([^\n]*\n){7} REPLAY"),
        (110, 50, r"^(?=([^\n]*\n){49} REPLAY).*\nDEVICE[^\n]{85,}ERR.*STUCK.*SLOWEST"),
    ):
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
        terminal.wait_for(pattern)
    terminal.press("q")
    terminal.wait_for("status 0")


@pytest.mark.parametrize(
    "ending, status",
    [("q", 0), ("C-c", 0), ("C-\\", 131), (signal.SIGTERM, 0), (signal.SIGSEGV, 139)],
)
def test_the_terminal_is_restored(terminal, busy, ending, status):
    terminal.start("-i", 60, busy)
    terminal.wait_for("SLOWEST")
    (terminal.press if isinstance(ending, str) else terminal.signal)(ending)
    terminal.assert_restored(status)


def test_a_terminal_that_cannot_be_drawn_on_is_named(terminal, busy):
    terminal.start(busy, prefix="TERM=dumb")
    terminal.wait_for("'dumb'.*--batch")
    terminal.assert_restored(1)
