"""Reading what pmusys and strace print."""

import csv
import io
import json
import re
import unicodedata


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def csv_rows(text, separator=","):
    """A dict for each record, which must have as many fields as the header."""
    header, *records = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    return [dict(zip(header, record, strict=True)) for record in records]


def table(text, first_title):
    """A dict for each row of the table that starts with this title."""
    lines = iter(re.split(r" {2,}", line.strip()) for line in text.splitlines())
    header = next((cells for cells in lines if cells[0] == first_title and len(cells) > 1), None)
    assert header, f"no table starts with {first_title} in\n{text}"
    rows = []
    for cells in lines:
        if len(cells) != len(header):
            break
        rows.append(dict(zip(header, cells)))
    return rows


def is_inert(text):
    """Whether it is valid UTF-8 with no control or formatting character but line feeds."""
    return all(each == "\n" or unicodedata.category(each) not in ("Cc", "Cf", "Cs") for each in text)


def strace_counts(summary):
    """{syscall: (calls, errors)} from `strace -c -U name,calls,errors`."""
    lines = (line.split() + ["0"] for line in summary.splitlines()[2:-2])
    return {fields[0]: (int(fields[1]), int(fields[2])) for fields in lines}
