"""export --format iotrail: excerpts, and their redaction."""

import pytest
from program import FOREIGN, TREE, only, report, rows, run, text
from sharing import all_bytes, without_names
from story import CONTAINER, KIB, MS, S, number, shop_story

DEMO = TREE / "src/cli/demo/recording.iotrail"


def export(trace, out, *options):
    text("export", "--format", "iotrail", "-o", out, *options, trace)
    return out


def calls(trace, *options):
    return rows("why", "--top", 100_000, *options, trace)


def event_count(trace):
    return report(trace)["trace"]["events"]


@pytest.mark.parametrize(
    "options",
    [
        "-d sdb",
        "-d sda2",
        "-p 101",
        "--op pread",
        "--path dump",
        "--from 1.4 --to 1.51",
        "--from 3",
    ],
)
def test_an_excerpt_is_smaller_and_shows_its_selection(shop, path, options):
    export(shop, path, *options.split())
    assert calls(path) == calls(shop, *options.split()) != []
    assert rows("ios", *options.split(), path) == rows("ios", *options.split(), shop)
    assert event_count(path) < event_count(shop)
    assert run("why", "--strict", path).returncode == 0


def real_selections(trace):
    """Around each of the slowest calls, by each kind of selection."""
    found = set()
    for call in rows("why", "--top", 8, trace):
        found.add(("--from", f"{call['time_ns']}ns", "--to", f"{call['time_ns'] + 1}ns"))
        found.add(("-p", str(call["pid"]), "--op", call["call"]))
        if call["path"]:
            found.add(("--path", call["path"], "--from", f"{call['time_ns']}ns"))
    return sorted(found)


@pytest.mark.parametrize("trace", [DEMO, FOREIGN / "trace.dat"], ids=lambda path: path.name)
def test_real_calls_keep_their_answers(trace, tmp_path):
    for index, options in enumerate(real_selections(trace)):
        excerpt = export(trace, tmp_path / f"{index}.data", *options)
        assert calls(excerpt) == calls(trace, *options) != [], options


def test_without_a_selection_all_is_kept_and_an_excerpt_can_be_cut_again(tmp_path):
    whole = export(DEMO, tmp_path / "whole")
    assert rows("events", whole) == rows("events", DEMO)
    assert report(whole) == report(DEMO)
    call = rows("why", "--top", 1, DEMO)[0]
    first = export(DEMO, tmp_path / "first", "--from", f"{call['time_ns']}ns")
    assert calls(export(first, tmp_path / "second", "-p", call["pid"]))[0] == call


def test_pages_dirtied_long_before_the_window_keep_their_owner(story, path, tmp_path):
    sda = story.device("sda", number(8, 0))
    flusher, old, gone = (story.process(*p) for p in ((9, "kworker"), (100, "old"), (200, "gone")))
    kept, written = story.file("/kept", sda), story.file("/written", sda)
    story.event(MS, old, "dirty", file=kept.id, bytes=4 * KIB)
    story.event(MS, gone, "dirty", file=written.id, bytes=4 * KIB)
    story.io(S, flusher, sda, 8, file=written.id, content="data")
    story.io(30 * S, flusher, sda, 0, file=kept.id, content="data")
    excerpt = export(story.write(path), tmp_path / "excerpt", "--from", 29)

    assert only(only(rows("ios", excerpt))["owners"])["comm"] == "old"
    assert b"gone" not in all_bytes(excerpt) and b"/written" not in all_bytes(excerpt)


def test_a_cut_trace_stays_cut_and_an_empty_selection_writes_nothing(shop, path, tmp_path):
    path.write_bytes(DEMO.read_bytes()[:-100])
    assert run("why", "--strict", export(path, tmp_path / "cut")).returncode == 3
    result = run("export", "--format", "iotrail", "-o", tmp_path / "none", "--from", 9, shop)
    assert result.returncode == 1 and not (tmp_path / "none").exists()
    assert run("export", "--format", "fio", "--redact", "-o", "-", shop).returncode == 2


def test_redaction_leaves_no_name_in_the_bytes(path, tmp_path):
    story, sda1 = shop_story(), number(8, 1)
    story.process(9, "jbd2/sda1-8", flags="kernel")
    story.process(8, "10.9.8.7-manage", flags="kernel")
    story.event(MS, 8, "mark", name="launch-day")
    story.event(MS, 9, "wait_stack", text="io_schedule;jbd2_log_wait_commit")
    story.event(MS, 0, "notice", text="because payroll was slow")
    story.event(0, 0, "device_alias", device=sda1, name="vg-customers")
    story.event(0, 0, "title", id=100, text="db: alice")
    settings = {"wwid": "31415926", "scheduler": "kyber", "options": "noatime,addr=files.corp"}
    for name, value in settings.items():
        story.event(0, 0, "setting", id=sda1, scope="device", name=name, value=value)
    story.write(path)
    secrets = "orders backup logs system.slice testhost launch-day payroll customers alice"
    secrets = [*secrets.split(), "31415926", "files.corp", "10.9.8.7", CONTAINER]
    kernels = ["jbd2/sda1-8", "jbd2_log_wait_commit", "kyber", "noatime", "ext4", "sda1"]

    plain = all_bytes(export(path, tmp_path / "plain"))
    redacted = all_bytes(export(path, tmp_path / "redacted", "--redact"))
    assert [word for word in secrets + kernels if word.encode() not in plain] == []
    assert [word for word in secrets + kernels if word.encode() in redacted] == kernels


def test_redaction_changes_no_diagnosis_and_its_stand_ins_are_stable(tmp_path):
    redacted = export(DEMO, tmp_path / "all", "--redact")
    assert without_names(calls(redacted)) == without_names(calls(DEMO))
    pairs = {(a["path"], b["path"]) for a, b in zip(calls(DEMO), calls(redacted)) if a["path"]}
    assert len(pairs) == len({real for real, _ in pairs} - {fake for _, fake in pairs}) > 1
    call = calls(redacted)[0]
    part = export(DEMO, tmp_path / "part", "--redact", "--from", f"{call['time_ns']}ns")
    assert calls(part)[0] == call


def test_a_disk_is_judged_by_its_speed_and_writes_before_the_window(story, path, tmp_path):
    sda, sdb = story.device("sda", number(8, 0)), story.device("sdb", number(8, 16))
    db, backup = story.process(100, "db"), story.process(200, "backup")
    orders = story.file("/orders", sda)
    for i in range(300):
        story.direct(i * MS, db, orders)
    for i in range(3):
        story.direct(10 * S + i * 100 * MS, db, orders, busy=80 * MS)
    story.io(12 * S, db, sdb, 0, 0, op="flush")
    story.io(13 * S, backup, sdb, 0, 64 << 20, content="data")
    story.event(20 * S, db, "call_enter", call="fsync", file=story.file("/wal", sdb).id)
    story.io(20 * S + MS, db, sdb, 0, 0, op="flush", busy=200 * MS)
    story.event(20 * S + 202 * MS, db, "wait", flags="io,by_interrupt", asleep_ns=200 * MS)
    story.event(20 * S + 203 * MS, db, "call_exit")
    story.write(path)

    for index, window in enumerate([("--from", 9, "--to", 11), ("--from", 19)]):
        excerpt = export(path, tmp_path / f"{index}.data", *window)
        assert calls(excerpt) == calls(path, *window)
        assert event_count(excerpt) < 100
