"""Where a trace comes from, what happens when it is flawed, and where output goes."""

import json
import os
import pty
import resource
import shutil
import subprocess

import pytest
from program import ENVIRONMENT, FOREIGN, IOTRAIL, TREE, report, rows, run, text
from story import MS, S, number, shop_story

VIEWS = ["why", "report", "events", "ios"]


@pytest.mark.parametrize("view", VIEWS)
def test_standard_input_gives_the_same(shop, view):
    with subprocess.Popen(["cat", shop], stdout=subprocess.PIPE) as cat:
        assert text(view, "--json", "-", stdin=cat.stdout) == text(view, "--json", shop)


@pytest.mark.parametrize("content", [None, b"", b"\x00\x01 this is no trace\n" * 50])
def test_what_is_no_trace_is_a_failure_that_names_it(path, content):
    if content is not None:
        path.write_bytes(content)
    result = run("ios", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert str(path) in result.stderr


def test_program_given_as_a_trace():
    assert "put -- before it" in run("why", "/bin/true").stderr


@pytest.mark.parametrize("view", VIEWS)
def test_whole_trace_gives_no_warning(shop, view):
    result = run(view, "--strict", shop)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("view", VIEWS)
def test_losses_and_notices_are_shown_by_every_view(path, view):
    story = shop_story()
    story.event(2500 * MS, 0, "lost", reason="ring_full", count=1234)
    story.event(0, 0, "notice", text="no stacks")
    story.write(path)

    result = run(view, path)
    assert result.returncode == 0
    assert "1,234 events were lost" in result.stderr and "--buffer" in result.stderr
    assert "note: no stacks" in result.stderr
    strict = run(view, "--strict", path)
    assert (strict.returncode, strict.stdout) == (3, result.stdout)


def test_cut_trace_gives_what_is_whole(story, path):
    disk, app = story.device("sda", number(8, 0)), story.process(1, "app")
    for i in range(60_000):
        story.io(i * MS, app, disk, i * 8)
    whole = story.write(path).read_bytes()
    path.write_bytes(whole[:-20])

    result = run("report", "--json", "--strict", path)
    summary = json.loads(result.stdout)
    assert result.returncode == 3
    assert "warning" in result.stderr
    assert summary["trace"]["complete"] is False
    assert 0 < summary["actions"]["C"] <= 60_000
    assert summary["findings"][-1]["kind"] == "lost"


WRITERS = [f"export --format {name} -o" for name in ("blktrace", "fio", "perfetto")]
WRITERS += ["report --html"]


@pytest.mark.parametrize(
    "words",
    [*VIEWS, "events --format blkparse", "ios --csv"]
    + [f"{words} {out}" for words in WRITERS for out in ("-", "/dev/fd/1")],
)
def test_closed_pipe_is_quiet(shop, words):
    reader, writer = os.pipe()
    os.close(reader)
    result = run(*words.split(), shop, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("words", WRITERS)
@pytest.mark.parametrize("name", ["trace.data", "./trace.data", "hard", "soft"])
def test_output_over_the_input_is_refused(shop, path, words, name):
    shutil.copy(shop, path)
    os.link(path, path.with_name("hard"))
    os.symlink(path, path.with_name("soft"))
    with path.open() as stream:
        for source in (path, "-"):
            result = run(*words.split(), name, source, stdin=stream, cwd=path.parent)
            assert result.returncode == 2 and "over the trace" in result.stderr
    assert sorted(os.listdir(path.parent)) == ["hard", "soft", "trace.data"]
    assert path.read_bytes() == shop.read_bytes()


@pytest.mark.parametrize("out", [".", "sda", "sda.blktrace.1"])
def test_output_over_a_set_is_refused(tmp_path, out):
    shutil.copytree(FOREIGN / "blktrace", tmp_path, dirs_exist_ok=True)
    before = sorted(tmp_path.iterdir())
    result = run("export", "--format", "blktrace", "-o", out, "sda.blktrace.0", cwd=tmp_path)
    assert result.returncode == 2 and sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd"])
def test_an_output_that_names_a_descriptor_is_written_there(shop, path, folder):
    with path.open("w") as file:
        name = f"{folder}/{file.fileno()}"
        assert run("report", "--html", name, shop, pass_fds=[file.fileno()]).returncode == 0
    assert path.read_text().rstrip().endswith("</html>")


def test_standard_output_appended_to_the_input_is_refused(shop, path):
    shutil.copy(shop, path)
    with path.open("a") as appended:
        assert run("events", path, stdout=appended).returncode == 2
    assert path.read_bytes() == shop.read_bytes()


@pytest.mark.parametrize("view", VIEWS)
def test_full_output_is_a_failure(shop, view):
    with open("/dev/full", "w") as full:
        result = run(view, shop, stdout=full)
    assert result.returncode == 1
    assert "No space left" in result.stderr


def on_a_terminal(*words, **environment):
    near, far = pty.openpty()
    subprocess.run([IOTRAIL, *words], stdout=far, env=ENVIRONMENT | environment, check=True)
    output = os.read(near, 65536).decode(errors="replace")
    os.close(near)
    os.close(far)
    assert "pwrite" in output
    return output


def test_colour_only_on_a_terminal_that_wants_it(shop):
    words = ("why", "--top", "1", shop)
    assert "\033[" in on_a_terminal(*words)
    assert "\033" not in on_a_terminal(*words, NO_COLOR="1")
    assert "\033" not in on_a_terminal(*words, TERM="dumb")
    assert "\033" not in text(*words)


def test_ascii_where_the_locale_has_no_more(shop):
    call = rows("why", shop)[0]["id"]
    for words in (("why", "--call", call), ("report",)):
        assert not text(*words, shop).isascii()
        assert text(*words, shop, env={"LC_ALL": "C"}).isascii()


@pytest.mark.parametrize("words", ["why", "report --interval 1s", "events -e block --actions DC"])
def test_text_fits_100_columns(shop, words):
    lines = text(*words.split(), shop.name, cwd=shop.parent).splitlines()
    assert [line for line in lines if len(line) > 100 and "docker" not in line] == []
    assert [line for line in lines if line != line.rstrip()] == []


def test_foreign_trace_has_no_calls_so_why_shows_its_slowest_ios():
    trace = FOREIGN / "blktrace/sda.blktrace.0"
    result = run("why", "--top", 3, trace)
    slowest = max(io["total_ns"] or 0 for io in rows("ios", trace))

    assert result.returncode == 0
    assert "no calls" in result.stderr
    assert f"{slowest / MS:.3f}" in result.stdout.splitlines()[3]
    assert rows("why", trace) == []
    assert report(trace)["findings"][0]["kind"] == "latency"


def test_trace_of_nothing(story, path):
    story.device("sda", number(8, 0))
    story.write(path, end=S)
    assert rows("events", path) == rows("ios", path) == rows("why", path) == []
    assert text("ios", "--csv", path).count("\n") == 1
    assert report(path)["devices"] == []
    assert "No I/O" in text("report", "-d", "sda", path)


def test_bundled_demo_is_explained_and_can_be_kept(path):
    path.write_text("precious")
    output = text("demo", "--bundled", "-o", path)
    slowest = rows("why", "--comm", "orders", path)[0]

    assert (slowest["call"], slowest["cause"]) == ("fsync", "journal")
    assert slowest["culprit"]["name"] == "backup"
    assert f"(call {slowest['id']})" in output
    assert path.stat().st_mode & 0o777 == 0o600
    text("demo", "--bundled", "-o", path)
    assert path.with_name("trace.data.old").read_text() == "precious"
    assert path.with_name("trace.data.old.2").read_bytes() == path.read_bytes()


def test_running_out_of_memory_is_a_message_and_no_crash():
    """Each limit lets another allocation be the one that fails."""
    messages = []
    for kib in range(256, 64 * 1024, 256):

        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (kib * 1024, kib * 1024))

        result = run("report", TREE / "src/cli/demo/recording.iotrail", preexec_fn=limit)
        if result.returncode == 0:
            break
        # Until the first message, the loader itself may be short of room.
        if messages or result.returncode == 1:
            messages.append((result.returncode, result.stderr))
    assert set(messages) == {(1, "iotrail: out of memory; free some, or select less\n")}
