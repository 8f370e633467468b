"""completion.py SHELL COMMANDS.json TEMPLATE: prints the template with its tables filled in."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# By the name that --help gives a value. Each template completes these kinds.
KINDS = {
    "DEV": "device",
    "FILE": "file",
    "NAME": "process",
    "OUT": "file",
    "PATH": "cgroup",
    "PID": "pid",
    "USER": "user",
}
ZSH_ACTIONS = {
    "cgroup": "_files -/ -W /sys/fs/cgroup",
    "device": "_iotrail_devices",
    "file": "_files",
    "pid": "_pids",
    "process": "_process_names -a",
    "user": "_users",
}


def names_of(option: Row) -> list[str]:
    return [f"--{option['name']}"] + [f"-{option['letter']}"] * bool(option["letter"])


def operand_kind(command: Row) -> str:
    forms = "".join(command["operands"])
    return "file" if "TRACE" in forms else "device" if "DEVICE" in forms else "none"


def bash_tables(commands: list[Row]) -> Iterator[str]:
    yield f"local commands='{' '.join(command['name'] for command in commands)}'"
    yield 'case "$command" in'
    for command in commands:
        options = " ".join(f"--{option['name']}" for option in command["options"])
        yield f"{command['name']})"
        yield f"    options='{options}' operand={operand_kind(command)}"
        yield '    case "$previous" in'
        for option in command["options"]:
            if option["value"]:
                kind = KINDS.get(option["value"], "choice")
                choices = shlex.quote(option["choices"] or "")
                yield f"    {' | '.join(names_of(option))}) kind={kind} choices={choices} ;;"
        yield from ("    esac", "    ;;")
    yield "esac"


def zsh_value(option: Row) -> str:
    action = ZSH_ACTIONS.get(KINDS.get(option["value"], ""), " ")
    if option["choices"]:
        action = ("_sequence compadd - {}" if option["value"] == "LIST" else "({})").format(
            option["choices"]
        )
    return f":{option['value'].replace(':', ' ')}:{action}"


def zsh_specs(command: Row) -> Iterator[str]:
    for option in command["options"]:
        help_text = re.sub(r"[][:\\]", r"\\\g<0>", option["help"])
        for name in names_of(option):
            if option["value"]:
                yield f"*{name}{'=' if name[1] == '-' else '+'}[{help_text}]{zsh_value(option)}"
            else:
                yield f"{name}[{help_text}]"
    if action := ZSH_ACTIONS.get(operand_kind(command)):
        yield f"*:source:{action}"


def zsh_tables(commands: list[Row]) -> Iterator[str]:
    yield "subcommands=("
    for command in commands:
        yield "    " + shlex.quote(f"{command['name']}:{command['summary']}")
    yield from (")", "case $words[2] in")
    for command in commands:
        yield f"{command['name']}) specs=("
        yield from (f"    {shlex.quote(spec)}" for spec in zsh_specs(command))
        yield ") ;;"
    yield "esac"


def main(shell: str, tables: str, template: str) -> None:
    commands = [json.loads(line) for line in Path(tables).read_text().splitlines()]
    lines = {"bash": bash_tables, "zsh": zsh_tables}[shell](commands)
    filling = "".join(f"    {line}\n" for line in lines)
    print(Path(template).read_text().replace("    # TABLES\n", filling), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
