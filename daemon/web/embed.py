#!/usr/bin/env python3
"""Turn the page's files into the C table that assets.h declares.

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
    address = "/" if path.name == "index.html" else f"/static/{path.name}"
    chunks = (data[start:start + BYTES_PER_LINE] for start in range(0, len(data), BYTES_PER_LINE))
    literal = "\n".join('"' + "".join(f"\\{byte:o}" for byte in chunk) + '"' for chunk in chunks)
    return f'{{"{address}", "{CONTENT_TYPES[path.suffix]}", {len(data)},\n{literal}}},\n'


def main() -> None:
    output, *inputs = (Path(argument) for argument in sys.argv[1:])
    output.write_text(
        '#include "daemon/web/assets.h"\n\n'
        f"const WebAsset web_assets[] = {{\n{''.join(entry(path) for path in inputs)}}};\n"
        f"const size_t web_asset_count = {len(inputs)};\n"
    )


if __name__ == "__main__":
    main()
