#!/usr/bin/env python3
"""Turn files into a C table of the type in lib/util/asset.h. The output's name is the table's: a-b.c gives a_b.

Usage: embed.py OUTPUT.c FILE...
"""

import sys
from pathlib import Path

CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
BYTES_PER_LINE = 32


def entry(path: Path) -> str:
    data = path.read_bytes()
    chunks = (data[start:start + BYTES_PER_LINE] for start in range(0, len(data), BYTES_PER_LINE))
    literal = "\n".join('"' + "".join(f"\\{byte:o}" for byte in chunk) + '"' for chunk in chunks)
    return f'{{"{path.name}", "{CONTENT_TYPES[path.suffix]}", {len(data)},\n{literal}}},\n'


def main() -> None:
    output, *inputs = (Path(argument) for argument in sys.argv[1:])
    output.write_text(
        '#include "lib/util/asset.h"\n\n'
        f"const Asset {output.stem.replace('-', '_')}[] = {{\n{''.join(entry(path) for path in inputs)}{{0}}}};\n"
    )


if __name__ == "__main__":
    main()
