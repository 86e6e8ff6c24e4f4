"""What a measured process calls itself, or opens, stays text in all that the client prints."""

import json
import re

import pytest

from harness import WORKLOADS
from harness.output import csv_rows, is_inert, json_lines, table

# Each name as it is, and as a person is shown it.
NAMES = {
    b'"a",b;\\': '"a",b;\\',
    b"x\ny\r\tz": r"x\x0ay\x0d\x09z",
    b"\x1b[2J\x1b]0;t\x07": r"\x1b[2J\x1b]0;t\x07",
    "\u009b1m\u202eabc".encode(): r"\u009b1m\u202eabc",
    b"<b>%s%n</b>": "<b>%s%n</b>",
    b"=1+1": "=1+1",
    b"\xff\xc3(": r"\xff\xc3(",
    "é漢😀".encode(): "é漢😀",
}
IN_JSON = {name.decode(errors="backslashreplace") for name in NAMES}
IN_CSV = {"'" + shown if shown[0] == "=" else shown for shown in NAMES.values()}
UTF8 = {"LC_ALL": "C.UTF-8"}


@pytest.fixture
def output(shared_daemon):
    def run(command, *arguments):
        text = shared_daemon.pmusys(command, "-o", "-", *arguments, env=UTF8, status=None).stdout
        assert is_inert(text), ascii(text)
        return text

    return run


def test_names_in_reports(output):
    steps = [word for name in NAMES for word in ("name", name, "getppid", 1)]
    arguments = ["getppid", "--by", "comm", "--", WORKLOADS / "calls", *steps]

    assert {each["COMMAND"] for each in table(output("stat", *arguments), "COMMAND")} == set(NAMES.values())
    assert {each["comm"] for each in csv_rows(output("stat", "-x,", *arguments))} == IN_CSV
    for repeat in ([], ["-r", 2]):
        assert {each["comm"] for each in json.loads(output("stat", "-j", *repeat, *arguments))["rows"]} == IN_JSON

    arguments[1:3] = []
    assert {each["comm"] for each in json_lines(output("trace", "-j", *arguments))[1:-1]} == IN_JSON
    assert {each["comm"] for each in csv_rows(output("trace", "-x,", *arguments))} == IN_CSV
    text = output("trace", *arguments)
    assert text.count("getppid()") == len(NAMES) and all(shown in text for shown in NAMES.values())


def test_names_in_the_c_locale(shared_daemon):
    command = [WORKLOADS / "calls", "name", "é漢", "getppid", 1]
    result = shared_daemon.pmusys("stat", "getppid", "--by", "comm", "--", *command, env={"LC_ALL": "C"})
    assert table(result.stderr, "COMMAND")[0]["COMMAND"] == "é漢"


def test_paths_in_traces(output, scratch):
    arguments = ["openat", "--", "env", "-C", scratch, "cat", *NAMES]

    assert IN_JSON <= {each.get("path") for each in json_lines(output("trace", "-j", *arguments))}
    assert IN_CSV <= {each["path"] for each in csv_rows(output("trace", "-x", ";", *arguments), ";")}


def unquote(text):
    """The bytes that a C compiler would read."""
    def unescape(match):
        kind, digits = match[1][:1], match[1][1:]
        return bytes([int(digits, 16)]) if kind == b"x" else chr(int(digits, 16)).encode() if kind == b"u" else kind

    return re.sub(rb'\\(x..|u....|["\\])', unescape, text.encode())


def test_a_quoted_path_reads_back_as_its_bytes(output, scratch):
    paths = [*NAMES, b"x\\", b'\\"', b"\\\\", rb"\x0a", rb"\u202e", b"\xff", rb"\xff", b'\\\xff"\\xfe\n']
    arguments = ["openat", "--", "env", "-C", scratch, "cat", *paths]

    text = output("trace", *arguments)
    assert r'(AT_FDCWD, "x\\", ' in text
    assert set(paths) <= set(map(unquote, re.findall(r'\(AT_FDCWD, "((?:[^"\\]|\\.)*)", ', text)))
    lines = [each for each in json_lines(output("trace", "-j", *arguments)) if "path" in each]
    assert set(paths) <= {bytes.fromhex(each.get("path_hex", "")) or each["path"].encode() for each in lines}


def test_words_in_headings_and_errors(output, pmusys):
    for name in NAMES:
        assert is_inert(pmusys("stat", "--", name, status=127, env=UTF8).stderr)
        assert is_inert(pmusys("query", "--by", name, status=64, env=UTF8).stderr)
    assert output("stat", "--", "true", b"\x1b[2J\n").startswith(r"true $'\x1b[2J\x0a'")
