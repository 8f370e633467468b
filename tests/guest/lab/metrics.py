"""What `iotrail metrics` serves."""

import re

from .storage import Device

SAMPLE = re.compile(r"^iotrail_(\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Page:
    def __init__(self, text: str) -> None:
        self._samples = [
            (name, dict(LABEL.findall(labels)), float(value))
            for name, labels, value in SAMPLE.findall(text)
        ]

    def by(self, label: str, metric: str, **wanted: object) -> dict[str, float]:
        """PromQL's `sum by (label) (iotrail_metric{wanted})`. A Device stands for its name."""
        values = {key: it.name if isinstance(it, Device) else it for key, it in wanted.items()}
        sums: dict[str, float] = {}
        for name, labels, value in self._samples:
            if name == metric and values.items() <= labels.items():
                key = labels.get(label, "")
                sums[key] = sums.get(key, 0) + value
        return sums

    def total(self, metric: str, **wanted: object) -> float:
        """Fails if there is no such sample."""
        return self.by("", metric, **wanted)[""]
