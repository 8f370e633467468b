"""What mail, chat, editors and terminals do to a trace. Each takes a random source and the text."""

import html
import quopri
import re
import textwrap
from base64 import encodebytes


def each_line(change):
    def mangle(chance, text):
        return "".join(change(chance, line) + "\n" for line in text.splitlines())

    return mangle


def prefixed(*prefixes):
    def mangle(chance, text):
        prefix = chance.choice(prefixes)
        return "".join(
            prefix.format(n + 1) + line + "\n" for n, line in enumerate(text.splitlines())
        )

    return mangle


def replaced(*pairs):
    def mangle(chance, text):
        return text.replace(*chance.choice(pairs))

    return mangle


def wrap_words(text, width, end=""):
    options = {"break_on_hyphens": False, "break_long_words": False}
    lines = (textwrap.wrap(line, width, **options) for line in text.splitlines())
    return "".join(f"{end}\n".join(parts) + "\n" for parts in lines)


def mail_wrap(chance, text):
    return wrap_words(text, chance.randint(72, 80), chance.choice(["", " "]))


def mail_replies(chance, text):
    """Each reply quotes and wraps again, which leaves long and short lines in turn."""
    lines = wrap_words(text, 78).splitlines()
    depth = chance.randint(1, 3)
    for level in range(1, depth + 1):
        lines = wrap_words("\n".join(lines), 76 - 2 * level).splitlines()
    return "".join("> " * depth + line + "\n" for line in lines)


def terminal_wrap(chance, text):
    width, trim = chance.randint(72, 132), chance.choice([str, str.rstrip])
    return "".join(
        trim(line[start : start + width]) + "\n"
        for line in text.splitlines()
        for start in range(0, len(line), width)
    )


def terminal_edge(chance, text):
    width = chance.randint(64, 100)
    return "".join(line[:width] + "\n" for line in text.splitlines())


def paged(chance, text):
    """A copy that was made a screen at a time, with some lines on two screens."""
    lines, screen, overlap = text.splitlines(True), chance.randint(24, 60), chance.randint(2, 5)
    return "".join(
        "".join(lines[at : at + screen + overlap]) for at in range(0, len(lines), screen)
    )


def elided(chance, text):
    lines = text.splitlines(True)
    events = [n for n, line in enumerate(lines) if re.search(r" \+ |block_", line)]
    start = chance.choice(events[2:-6])
    mark = chance.choice(["...", "[...]", "(\u2026)", "<snip>", "[ 5 lines omitted ]", "-- cut --"])
    return "".join(lines[:start] + [f"\n{mark}\n\n"] + lines[start + chance.randint(1, 5) :])


def in_message(chance, text):
    before, after = chance.choice([("```", "```"), ("{code}", "{code}"), ("$ cat trace", "^C\n$ ")])
    return f"Hi all,\n\nthe disk is slow, see below:\n\n{before}\n{text}{after}\n\nAny idea?\n"


def coloured(chance, text):
    text = re.sub(r"\d+ \+ \d+", "\x1b[01;31m\x1b[K\\g<0>\x1b(B\x1b[m\x1b[K", text)
    return "\x1b]0;root@db1: ~\x07" + text


# These change nothing that is read. Of several, the last is made first.
HARMLESS = {
    "coloured": coloured,
    "indented": prefixed("    ", "\t"),
    "quoted": prefixed("> ", ">", "> > ", ">> "),
    "numbered": prefixed("{:6}\t", "{}:  ", "trace.txt:{}:  "),
    "padded": each_line(lambda chance, line: line + " " * chance.randint(0, 9)),
    "squeezed": lambda chance, text: re.sub(r"(?<=\S) +", " ", text),
    "tabs": replaced(("        ", "\t")),
    "odd spaces": replaced((" ", "\xa0"), ("  ", " \xa0"), (" ", "\u202f")),
    "arrows": replaced((" <- ", " \u2190 "), (" -> ", " \u2192 "), ("-", "\u2011")),
    "markdown": lambda chance, text: re.sub(r"[][_]", r"\\\g<0>", text),
    "html": lambda chance, text: html.escape(text, quote=False),
    "double spaced": replaced(("\n", "\n\n")),
    "doubled": each_line(lambda chance, line: f"{line}\n{line}"),
    "in a message": in_message,
}

# These may cost events. The message must then match the pattern.
HARMFUL = {
    "mail wrap": (mail_wrap, "wrapped|cut short"),
    "mail replies": (mail_replies, "wrapped|cut short"),
    "terminal wrap": (terminal_wrap, "wrapped|cut short"),
    "terminal edge": (terminal_edge, "cut short"),
    "paged": (paged, "repeat"),
    "elided": (elided, "lines are missing"),
    "quoted-printable": (
        lambda chance, text: quopri.encodestring(text.encode()).decode(),
        "quoted-printable",
    ),
    "base64": (lambda chance, text: encodebytes(text.encode()).decode(), "base64"),
    "json": (lambda chance, text: '{"body": "' + text.replace("\n", "\\n") + '"}', "JSON"),
}


def saved(chance, text):
    ending = chance.choice(["\n", "\n", "\r\n", "\r", "\r\r\n"])
    encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    return chance.choice([text, text.rstrip("\n")]).replace("\n", ending).encode(encoding)
