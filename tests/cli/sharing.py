"""What the tests of excerpts share."""

import re
import subprocess

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FREE_TEXT = {"comm", "path", "name", "title", "cgroup", "container", "pod", "stack", "holder_stack"}
FREE_TEXT |= {"verdict", "advice", "text", "unit"}


def all_bytes(path):
    """The file as it is, and every zstd frame in it unpacked."""
    raw = path.read_bytes()
    starts = [found.start() for found in re.finditer(re.escape(ZSTD_MAGIC), raw)]
    frames = [raw[start:end] for start, end in zip(starts, starts[1:] + [len(raw)])]
    unpack = ["zstd", "--decompress", "--stdout", "--force", "--quiet"]
    return raw + b"".join(
        subprocess.run(unpack, input=f, capture_output=True).stdout for f in frames
    )


def without_names(value):
    if isinstance(value, list):
        return [without_names(item) for item in value]
    if isinstance(value, dict):
        return {key: without_names(item) for key, item in value.items() if key not in FREE_TEXT}
    return value
