"""A recorded trace, read by the host's own iotrail, which is far faster than a guest's."""

import json
import math
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .paths import DUMP_TRACE, IOTRAIL
from .storage import Device
from .workload import Run

Row = dict[str, Any]
EVERY_CALL = 1_000_000


def parse_rows(output: str) -> list[Row]:
    return [json.loads(line) for line in output.splitlines()]


def where(rows: list[Row], **wanted: object) -> list[Row]:
    """The rows whose fields have these values. A Device stands for its name."""
    values = {
        key: value.name if isinstance(value, Device) else value for key, value in wanted.items()
    }
    return [row for row in rows if all(row[key] == value for key, value in values.items())]


def total_bytes(rows: list[Row]) -> int:
    return sum(row["bytes"] for row in rows)


def lost_only_to_skips(report: Row) -> bool:
    """From 7.0 the kernel may skip a probe, even one that would have had nothing to tell."""
    summary = report["trace"]
    reasons = {loss["reason"] for loss in summary["lost"]["causes"]}
    return reasons == {"probe_skipped"} and int(summary["kernel"].split(".")[0]) >= 7


def hooks_skipped_in(warnings: str) -> set[str]:
    """For a live view, which leaves no trace to ask."""
    return set(re.findall(r"skipped a probe \((\w+)", " ".join(warnings.split())))


@dataclass(frozen=True)
class Trace:
    path: Path
    # What a test has asked of it, for witness.py.
    examined: list[Row] = field(default_factory=list)
    controls: list[Run] = field(default_factory=list)

    def run(self, view: str, *options: object) -> subprocess.CompletedProcess[str]:
        words = [word.name if isinstance(word, Device) else str(word) for word in options]
        return subprocess.run(
            [IOTRAIL, view, *words, self.path],
            capture_output=True,
            text=True,
            timeout=120,
        )

    def text(self, view: str, *options: object) -> str:
        result = self.run(view, *options)
        if result.returncode != 0:
            raise RuntimeError(f"{result.args}: {result.returncode}\n{result.stderr}")
        return result.stdout

    def dump(self) -> str:
        """Every stored field, with numbers in hexadecimal."""
        with self.path.open("rb") as file:
            return subprocess.check_output([DUMP_TRACE], stdin=file, errors="replace")

    def excerpt(self, *options: object) -> "Trace":
        excerpt = Trace(self.path.with_suffix(".excerpt"))
        excerpt.path.unlink(missing_ok=True)
        self.text("export", "--format", "iotrail", "-o", excerpt.path, *options)
        return excerpt

    def rows(self, view: str, *options: object) -> list[Row]:
        return parse_rows(self.text(view, "--json", *options))

    def events(self, *options: object) -> list[Row]:
        return self.rows("events", *options)

    def block_events(self, *options: object) -> list[Row]:
        return where(self.events(*options), layer="block")

    def ios(self, *options: object) -> list[Row]:
        return self.rows("ios", *options)

    def calls(self, *options: object) -> list[Row]:
        """Every row of `why`, in order of time."""
        rows = self.rows("why", "--top", EVERY_CALL, *options)
        return sorted(rows, key=lambda row: row["time_ns"])

    def slowest_call(self, pid: int) -> Row:
        self.examined.append(self.rows("why", "--top", 1, "-p", pid)[0])
        return self.examined[-1]

    def ios_of(self, call: Row) -> list[Row]:
        return [io for io in self.ios() if io["id"] in call["ios"]]

    def report(self, *options: object) -> Row:
        """Without the finding about losses, if those are none of iotrail's doing."""
        report = json.loads(self.text("report", "--json", *options))
        if lost_only_to_skips(report):
            report["findings"] = [found for found in report["findings"] if found["kind"] != "lost"]
        return report

    def skipped_hooks(self, from_ns: float = 0, to_ns: float = math.inf) -> set[str]:
        """Those whose probes the kernel says that it skipped."""
        return {
            row["args"]["what"]
            for row in where(parse_rows(self.run("events", "--json").stdout), event="lost")
            if row["args"]["reason"] == "probe_skipped"
            and from_ns - row["args"]["duration_ns"] <= row["time_ns"] < to_ns
        }

    def device(self, device: Device) -> Row:
        """A device's entry in the report."""
        (entry,) = where(self.report()["devices"], name=device)
        return entry
