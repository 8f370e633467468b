"""Help, mistakes on the command line, and exit statuses."""

import re

import pytest
from program import TREE, run, text

COMMANDS = re.findall(r"^COMMAND\((\w+)\)", (TREE / "src/cli/args/commands.def").read_text(), re.M)


def test_version():
    assert re.fullmatch(r"iotrail \d+\.\d+\.\d+\n", text("--version"))


def test_overview_names_every_command():
    assert re.findall(r"^  ([a-z]+)  +\S", text("--help"), re.M) == COMMANDS


def test_no_command_is_bad_usage():
    result = run()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Commands:" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_fits(command):
    output = text(command, "--help")
    assert output == text("help", command)
    assert f"iotrail {command}" in output.split("Examples:")[1]
    assert max(map(len, output.splitlines())) <= 100


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command):
    manual = "".join(page.read_text() for page in (TREE / "docs").glob("*.md"))
    options = re.findall(r"^  (?:-\w, |    )(--[a-z-]+)", text(command, "--help"), re.M)
    assert "--help" in options
    assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("reprot TRACE", "did you mean 'report'"),
        ("--json why TRACE", "a command must come before"),
        ("why --jsno TRACE", "did you mean '--json'"),
        ("why -top 3 TRACE", "did you mean '--top'"),
        ("why TRACE --top", "--top needs a value"),
        ("why --top 0 TRACE", "above zero"),
        ("why --top -3 TRACE", "above zero"),
        ("why --min 10 TRACE", "a number and a unit"),
        ("why --json=yes TRACE", "takes no value"),
        ("ios --json --csv TRACE", "not both"),
        ("report --csv TRACE", "unknown option '--csv'"),
        ("report --interval 0 TRACE", "above zero"),
        ("ios -p postgres TRACE", "use --comm"),
        ("ios -e blokc TRACE", "'blokc' is not a layer"),
        ("events --actions QZ TRACE", "not a set of actions"),
        ("ios --from 2s --to 1s TRACE", "later than --from"),
        ("ios -w 1 TRACE", "-w is for live tracing"),
        ("why TRACE -- true", "is for live tracing"),
        ("why TRACE --", "a command must follow"),
        ("why --user nobody TRACE", "needs a command"),
        ("why --buffer 1k TRACE", "give a size from"),
        ("record TRACE", "put -- before it"),
        ("doctor TRACE", "takes no arguments"),
    ],
)
def test_bad_usage(shop, words, complaint):
    result = run(*(shop if word == "TRACE" else word for word in words.split()))
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr
    assert "--help" in result.stderr


def test_values_may_be_attached_and_options_may_follow_the_trace(shop):
    assert text("why", shop, "--top=2", "-dsda") == text("why", "--top", 2, "-d", "sda", shop)
