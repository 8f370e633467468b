"""The manual's recipes for SQL, run as they are written."""

import os
import re
import shutil
import subprocess

from program import BUILD, TREE
from story import MS, number


def test_two_traces_are_loaded_and_queried(shop, story, tmp_path):
    (tmp_path / "traces").mkdir()
    shutil.copy(shop, tmp_path / "traces/shop.data")
    file = story.file('/a|b,\t"c"\n', story.device("vda", number(254, 0)))
    story.direct(MS, story.process(7, "app"), file, busy=70 * MS)
    story.write(tmp_path / "traces/odd.data")
    section = (TREE / "docs/metrics.md").read_text().split("in SQL\n")[1]
    script = "".join(re.findall(r"```sh\n(.*?)```", section, re.S))

    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env={"PATH": f"{BUILD}:{os.defpath}"},
        capture_output=True,
        text=True,
    )

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "testhost|device|vda|1|70",
        "testhost|device|sda|13|51",
        "testhost|device|sdb|2|0",
        "traces/odd.data|vda|1|70010000",
        "traces/shop.data|sda|13|50010000",
        "traces/shop.data|sdb|2|100000",
    ]
