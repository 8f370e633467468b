"""Where the tree, the build and the downloads are."""

import os
from pathlib import Path

TREE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("IOTRAIL_BUILD", TREE / "build")).resolve()
IOTRAIL = BUILD / "iotrail"
WORKLOAD = BUILD / "tests/workload/workload"
DUMP_TRACE = BUILD / "tests/cli/dump_trace"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "iotrail"
