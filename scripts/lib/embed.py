"""Turns files into C.

embed.py NAME HEADER INPUT... OUTPUT defines NAME[] and NAME_size. They hold the inputs' bytes, one
after the other. A NUL follows, which the size leaves out.

embed.py --packed NAME INPUT... OUTPUT writes a header with the same bytes as `struct packed NAME`;
see base/io/packed.h.
"""

import subprocess
import sys
from pathlib import Path

BYTES_PER_LINE = 24


def initializer(data: bytes) -> str:
    rows = (data[start : start + BYTES_PER_LINE] for start in range(0, len(data), BYTES_PER_LINE))
    return "{\n" + "".join(f"{','.join(map(str, row))},\n" for row in rows) + "0}"


def joined(*sources: str) -> bytes:
    return b"".join(Path(source).read_bytes() for source in sources)


def plain(name: str, header: str, *sources: str) -> str:
    data = joined(*sources)
    return (
        f'#include "{header}"\n\n'
        f"const unsigned char {name}[] = {initializer(data)};\n"
        f"const size_t {name}_size = {len(data)};\n"
    )


def packed(name: str, *sources: str) -> str:
    original = joined(*sources)
    size = len(original)
    data = subprocess.check_output(["zstd", "-19", f"--stream-size={size}"], input=original)
    return (
        '#include "base/io/packed.h"\n\n'
        f"static const unsigned char {name}_bytes[] = {initializer(data)};\n"
        f"static const struct packed {name} = {{{name}_bytes, {len(data)}, {size}}};\n"
    )


def main() -> None:
    *words, target = sys.argv[1:]
    Path(target).write_text(packed(*words[1:]) if words[0] == "--packed" else plain(*words))


if __name__ == "__main__":
    main()
