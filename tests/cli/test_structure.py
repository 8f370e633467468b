"""scripts/check-structure, which the lint stage runs on src/, can fail."""

import subprocess

import pytest
from program import TREE

SOUND = {
    "base/a.h": "struct a {};",
    "base/a.c": '#include "base/a.h"',
    "model/b.h": '#include "base/a.h"',
    "model/c.h": '#include "model/b.h"',
}


@pytest.mark.parametrize(
    "files, fault",
    [
        ({}, ""),
        ({"model/b.c": '#include "model/c.h"'}, "include circle: model/"),
        ({"store/d.c": '#include "model/b.h"'}, "store may not use"),
        ({"export/d.c": '#include "output/why/e.h"', "output/why/e.h": ""}, "export may not use"),
        ({"model/d.c": "struct a {};"}, "the tag 'a' is defined in base/a.h and model/d.c"),
        ({"misc/d.c": ""}, "does not list"),
        ({f"base/{number}.c": "" for number in range(23)}, "base has 25 source files"),
    ],
)
def test_each_fault_is_found(tmp_path, files, fault):
    for name, text in (SOUND | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [TREE / "scripts/check-structure", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, len(result.stdout.splitlines())) == (bool(fault), bool(fault))
    assert fault in result.stdout
