"""manual.py COMMANDS.json OVERVIEW FOLDER: writes iotrail(1) and a page for each command."""

import itertools
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def roff(text: str) -> str:
    for plain, escaped in {"\\": r"\e", "-": r"\-", "'": r"\(aq"}.items():
        text = text.replace(plain, escaped)
    return r"\&" + text if text.startswith(".") else text


def with_placeholders(text: str) -> str:
    return re.sub(r"[A-Z]{2,}", r"\\fI\g<0>\\fR", roff(text))


def option_lines(option: Row) -> Iterator[str]:
    names = [f"-{option['letter']}"] * bool(option["letter"]) + [f"--{option['name']}"]
    value = f" {with_placeholders(option['value'])}" if option["value"] else ""
    yield ".TP"
    yield ", ".join(rf"\fB{roff(name)}\fR" for name in names) + value
    yield roff(option["help"])


def page_lines(command: Row, title_line: str) -> Iterator[str]:
    name = command["name"]
    yield title_line.replace("IOTRAIL", roff(f"IOTRAIL-{name.upper()}"))
    yield from (".nh", ".ad l", ".SH NAME", roff(f"iotrail-{name} - {command['summary']}"))
    yield ".SH SYNOPSIS"
    for operands in command["operands"]:
        yield from (f".B iotrail {name}", with_placeholders(f"[OPTIONS]{operands}"), ".br")
    yield from (".SH DESCRIPTION", roff(command["description"]))
    for group, options in itertools.groupby(command["options"], lambda option: option["group"]):
        yield f".SH {group.upper()}"
        for option in options:
            yield from option_lines(option)
    yield ".SH EXAMPLES"
    for example in command["examples"].splitlines():
        words, _, comment = example.partition(" # ")
        yield from (".TP", rf"\fB{roff(words)}\fR", roff(comment))
    yield from (".SH SEE ALSO", ".BR iotrail (1)", "for sources, selection and exit statuses.")


def main(tables: Path, template: Path, folder: Path) -> None:
    commands = [json.loads(line) for line in tables.read_text().splitlines()]
    overview = template.read_text()
    listing = ""
    for command in commands:
        lines = page_lines(command, overview.splitlines()[0])
        (folder / f"iotrail-{command['name']}.1").write_text("\n".join(lines) + "\n")
        listing += f".TP\n.BR iotrail\\-{command['name']} (1)\n{roff(command['summary'])}\n"
    (folder / "iotrail.1").write_text(overview.replace('.\\" COMMANDS\n', listing))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
