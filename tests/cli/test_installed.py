"""What `meson install` leaves: the program, its manual, completions and unit."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from program import BUILD, ENVIRONMENT, TREE, rows, run, text

COMMANDS = {command["name"]: command for command in rows("help")}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", folder]
        subprocess.run(install, check=True, umask=0o022)
        yield next(Path(folder).glob("**/bin/iotrail")).parents[1]


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_without_privileges_the_demo_explains_its_bundled_recording(prefix):
    command = [prefix / "bin/iotrail", "demo"]
    result = subprocess.run(command, cwd="/", capture_output=True, text=True, **NOBODY)
    assert result.returncode == 0
    assert "sudo" in result.stderr and "came with iotrail" in result.stderr
    assert re.search(r"fsync.*journal.*backup", result.stdout, re.S)


def test_each_manual_page_says_what_help_says(prefix):
    def page(name):
        path = prefix / f"share/man/man1/{name}.1"
        return output_of("groff", "-t", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", path)

    overview = page("iotrail")
    assert text("--version").strip() in overview
    for name, command in COMMANDS.items():
        words = " ".join(page(f"iotrail-{name}").split())
        options = re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", text(name, "--help"), re.M)
        assert f"iotrail-{name}(1)" in overview
        assert command["description"] in words
        assert [option for option in options if f" {option} " not in words] == []
        assert command["examples"].split(" # ")[0] in words


def test_the_manual_the_rules_and_the_unit_are_installed(prefix):
    for command in ("metrics", "watch"):
        unit = (prefix / f"lib/systemd/system/iotrail-{command}.service").read_text()
        program = re.search(rf"ExecStart=(/\S+) {command}", unit)[1]
        assert str(prefix / "bin/iotrail").endswith(program)
    for name in ("commands.md", "LICENSE", "examples/alerts.yml", "examples/dashboard.json"):
        assert (prefix / "share/doc/iotrail" / name).exists()


def test_the_debian_package_has_the_programs_version():
    assert (TREE / "debian/changelog").read_text().split()[1] == f"({text('--version').split()[1]})"


def test_every_word_that_is_offered_is_accepted(shop, tmp_path):
    for name, more in {"top": ["-b"], "events": [], "export": ["--format", "fio"]}.items():
        for option in COMMANDS[name]["options"]:
            for choice in (option["choices"] or "").split():
                output = ["-o", tmp_path / f"{option['name']}-{choice}"] * (name == "export")
                result = run(name, shop, *more, *output, f"--{option['name']}", choice)
                assert result.returncode != 2, result.stderr


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab_completes(prefix, tmp_path, shell):
    start, setup = {
        "bash": ("bash --norc", f"source {prefix}/share/bash-completion/completions/iotrail"),
        "zsh": ("zsh -f", f"fpath+=({prefix}/share/zsh/*); autoload compinit; compinit -uD"),
    }[shell]
    cases = {
        "rep": "report",
        "help doc": "help doctor",
        "why --js": "why --json",
        "top --sort lat": "top --sort latency",
        "top --sort=na": "top --sort=name",
        "export --format per": "export --format perfetto",
        "events -e block,sch": "events -e block,sched",
        "why my": "why my trace.data",
        "why --user roo": "why --user root",
        "why -- unexp": "why -- unexpand",
        "why -- cat my": "why -- cat my trace.data",
    }
    (tmp_path / "my trace.data").touch()
    tmux = ["tmux", "-f", os.devnull, "-S", "socket"]
    keys = f'{setup}; iotrail() {{ echo "$*" >>log; }}\n'
    keys += "".join(f"iotrail {typed}\t\n" for typed in cases) + "touch done\n"
    output_of(*tmux, "new-session", "-d", f"HOME={tmp_path} {start}", cwd=tmp_path)
    try:
        output_of(*tmux, "send-keys", "-l", keys, cwd=tmp_path)
        deadline = time.monotonic() + 60
        while not (tmp_path / "done").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
    finally:
        output_of(*tmux, "kill-server", cwd=tmp_path)
    assert (tmp_path / "log").read_text().splitlines() == list(cases.values())
