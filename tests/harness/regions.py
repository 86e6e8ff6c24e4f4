"""The regions of tests/workloads/regions.c, and their rows."""

from harness import SOURCE, row

PROBES = "usdt:work:begin..usdt:work:end"


def line_pair(stretch, file="regions.c"):
    """The lines that the source marks with "STRETCH begins" and "STRETCH ends"."""
    lines = (SOURCE / "tests/workloads" / file).read_text().splitlines()
    return "..".join(f"{file}:{number}" for number, line in enumerate(lines, 1)
                     if line.endswith((f"/* {stretch} begins */", f"/* {stretch} ends */")))


def three_regions(program, stretch):
    """`stretch` is "touch" or "spin"."""
    return [f"function={program}:{stretch}_in_function", f"lines={program}:{line_pair(stretch)}",
            f"probes={program}:{PROBES}"]


def region(report, name, **keys):
    """The one row of a region that has these values."""
    return row({"rows": report["regions"]}, region=name, **keys)
