"""empty_ext4.py MKFS OUTPUT: makes the demo's filesystem, so that the demo needs no mkfs.

The output is the blocks that are not all zeros, each after its offset: 8 bytes, little-endian.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# These two are in scratch.c too.
DEVICE_BYTES = 256 << 20
BLOCK_BYTES = 4096

# Any kernel that can be traced mounts these. Nothing is left for it to initialise during the
# trace, and every build makes the same bytes.
UUID = "10747a11-de30-4000-8000-000000000001"
OPTIONS = [
    *("-q", "-b", str(BLOCK_BYTES), "-I", "256", "-N", "1024", "-U", UUID),
    *("-O", "none,has_journal,extent,filetype,flex_bg,sparse_super,large_file,dir_index"),
    *("-E", f"lazy_itable_init=0,lazy_journal_init=0,hash_seed={UUID}"),
]


def main() -> None:
    mkfs, target = sys.argv[1:]
    with tempfile.NamedTemporaryFile() as image, Path(target).open("wb") as output:
        image.truncate(DEVICE_BYTES)
        environment = os.environ | {"E2FSPROGS_FAKE_TIME": "1"}
        subprocess.run([mkfs, *OPTIONS, image.name], env=environment, check=True)
        zeros = bytes(BLOCK_BYTES)
        for offset in range(0, DEVICE_BYTES, BLOCK_BYTES):
            if (block := image.read(BLOCK_BYTES)) != zeros:
                output.write(offset.to_bytes(8, "little") + block)


if __name__ == "__main__":
    main()
