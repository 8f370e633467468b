"""embed.py NAME HEADER INPUT... OUTPUT: writes C that defines NAME[] and NAME_size.

They hold the inputs' bytes, one after the other. A NUL follows, which the size leaves out.
"""

import sys
from pathlib import Path

BYTES_PER_LINE = 24


def main() -> None:
    name, header, *sources, target = sys.argv[1:]
    data = b"".join(Path(source).read_bytes() for source in sources)
    rows = (data[start : start + BYTES_PER_LINE] for start in range(0, len(data), BYTES_PER_LINE))
    body = "".join(f"{','.join(map(str, row))},\n" for row in rows)
    Path(target).write_text(
        f'#include "{header}"\n\n'
        f"const unsigned char {name}[] = {{\n{body}0}};\n"
        f"const size_t {name}_size = {len(data)};\n"
    )


if __name__ == "__main__":
    main()
