"""A build without any of its optional libraries works, and names the option that it lacks."""

import re
import shlex
import subprocess

import pytest
from program import ENVIRONMENT, FOREIGN, TREE, text

OPTIONS = re.findall(r"option\('(\w+)', type: 'feature'", (TREE / "meson_options.txt").read_text())
DEMO = TREE / "src/cli/demo/recording.iotrail"


@pytest.fixture(scope="module")
def minimal():
    folder = TREE / "build-minimal"
    setup = ["meson", "setup", "--werror", "--optimization=0", folder, TREE]
    again = ["--reconfigure"] * (folder / "build.ninja").exists()
    subprocess.run([*setup, *again, *(f"-D{name}=disabled" for name in OPTIONS)], check=True)
    subprocess.run(["ninja", "-C", folder, "-j2", "iotrail"], check=True)
    return folder / "iotrail"


def run(*command):
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)


def test_it_links_none_of_them(minimal):
    needed = subprocess.check_output(["readelf", "--dynamic", minimal], text=True)
    assert "libbpf" in needed and not re.search("libdw|libevent|ncurses|traceevent", needed)


@pytest.mark.parametrize("words", [["why"], ["top", "--batch"]])
def test_it_reads_a_trace_as_the_whole_program_does(minimal, words):
    assert run(minimal, *words, DEMO).stdout == text(*words, DEMO)


def test_trace_dat_names_its_option(minimal):
    result = run(minimal, "report", FOREIGN / "trace.dat")
    assert result.returncode == 1 and "-Dtrace_dat=enabled" in result.stderr


def test_top_on_a_terminal_names_its_option(minimal, terminal):
    terminal.start(shlex.quote(str(DEMO)), program=minimal)
    terminal.wait_for("built without ncurses.*tui=enabled.*status 1")
