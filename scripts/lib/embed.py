"""embed.py NAME HEADER INPUT OUTPUT: writes C that defines NAME[] and NAME_size as INPUT's bytes."""

import sys
from pathlib import Path

BYTES_PER_LINE = 24


def main() -> None:
    name, header, source, target = sys.argv[1:]
    data = Path(source).read_bytes()
    rows = (data[start : start + BYTES_PER_LINE] for start in range(0, len(data), BYTES_PER_LINE))
    body = "".join(f"{','.join(map(str, row))},\n" for row in rows)
    Path(target).write_text(
        f'#include "{header}"\n\n'
        f"const unsigned char {name}[] = {{\n{body}0}};\n"
        f"const size_t {name}_size = {len(data)};\n"
    )


if __name__ == "__main__":
    main()
