"""Runs the built iotrail. No test here needs root, and none traces the machine."""

import json
import os
import subprocess
from pathlib import Path

TREE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IOTRAIL_BUILD", TREE / "build")).resolve()
IOTRAIL = BUILD / "iotrail"
FOREIGN = TREE / "tests/foreign"
ENVIRONMENT = {"PATH": os.defpath, "TZ": "UTC", "LANG": "C.UTF-8", "TERM": "xterm"}


def run(*words, env=None, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        [IOTRAIL, *map(str, words)],
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env=ENVIRONMENT | (env or {}),
        timeout=60,
        **options,
    )


def text(*words, **options):
    result = run(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows(view, *words):
    return [json.loads(line) for line in text(view, "--json", *words).split("\n")[:-1]]


def report(*words):
    (only,) = rows("report", *words)
    return only


def only(items, **wanted):
    (item,) = [item for item in items if all(item[key] == wanted[key] for key in wanted)]
    return item
