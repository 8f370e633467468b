"""The static program, alone in an empty root. tests/guest/test_bare_root.py traces with it."""

import gzip
import os
import shlex
import shutil
import subprocess

import pytest
from program import ENVIRONMENT, FOREIGN, IOTRAIL, TREE, rows

MAX_BYTES = 6_000_000
TRACES = {"demo.data": TREE / "src/cli/demo/recording.iotrail", "trace.dat": FOREIGN / "trace.dat"}

# Any other command is given demo.data.
ARGUMENTS = {
    "top": "--batch demo.data",
    "compare": "demo.data demo.data",
    "export": "--format fio -o - demo.data",
    "demo": "--bundled",
    "tasks": "trace.dat",
    "reasons": "",
}
ONLY_LIVE = {"record", "mark", "metrics", "doctor", "watch"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    subprocess.run([TREE / "scripts/build-static", "amd64", "iotrail"], check=True)
    root = tmp_path_factory.mktemp("root")
    shutil.copy(TREE / "build-static-amd64/iotrail", root)
    for name, source in TRACES.items():
        shutil.copy(source, root / name)
    return root


def enter(root):
    return ["unshare", f"--root={root}", *(["--map-root-user"] if os.geteuid() else [])]


def output(*command, **options):
    return subprocess.check_output(command, env=ENVIRONMENT, timeout=60, **options)


def test_it_is_small(root):
    assert (root / "iotrail").stat().st_size < MAX_BYTES


def test_every_command_that_needs_no_kernel_prints_what_the_ordinary_build_does(root):
    for name in {command["name"] for command in rows("help")} - ONLY_LIVE:
        words = [name, *ARGUMENTS.get(name, "demo.data").split()]
        assert output(*enter(root), "/iotrail", *words) == output(IOTRAIL, *words, cwd=root), name


def test_a_piped_trace_dat_needs_no_temporary_folder(root):
    piped = gzip.compress(TRACES["trace.dat"].read_bytes())
    inside = output(*enter(root), "/iotrail", "ios", "-", input=piped)
    assert inside == output(IOTRAIL, "ios", TRACES["trace.dat"])


def test_top_draws_without_terminfo_a_locale_or_dev_tty(root, terminal):
    terminal.start("demo.data", prefix=shlex.join(enter(root)), program="/iotrail")
    terminal.wait_for("SLOWEST.*orders")
    terminal.press("Enter")
    assert "??" not in terminal.wait_for("Cause")
    terminal.press("q")
    terminal.assert_restored(0)
