"""pmusys trace."""

import collections
import re
import signal

import pytest

from harness import WORKLOADS, row, wait_until
from harness.output import csv_rows, json_lines

CALLS = WORKLOADS / "calls"


@pytest.fixture
def pmusysd(shared_daemon):
    return shared_daemon


def of_type(lines, kind):
    return [each for each in lines if each["type"] == kind]


def unpaired(result):
    """On a busy machine the probe drops a call now and then, and the client must say so."""
    return sum(map(int, re.findall(r"(\d+) calls? ha(?:s|ve) no line, because", result.stderr)))


def start_trace(pmusysd, output, *arguments):
    """Returns once it is recording."""
    client = pmusysd.client.start("trace", "-j", "-o", output, *arguments, socket=pmusysd.socket)
    wait_until(lambda: client.poll() is not None or (output.exists() and output.stat().st_size), "the trace")
    return client


def test_a_line_has_the_arguments_the_path_and_the_result(pmusysd):
    command = ["--", "sh", "-c", "echo hello; cat /no/such/file 2>&-; exit 5"]
    result = pmusysd.pmusys("trace", *command, status=5)

    assert result.stdout == "hello\n"
    for call in (r'execve\("[^"]*/sh", 0x\w+, 0x\w+\) = 0', r"write\(1<.*>, 0x\w+, 6\) = 6",
                 r'openat\(AT_FDCWD, "/no/such/file", 0, \w+\) = -1 ENOENT', r"exit_group\(5\) = \? no-return"):
        assert re.search(rf"^\d\d:\d\d:\d\d\.\d{{6}} +\d+ \w+ .*s .* {call}$", result.stderr, re.M), call


@pytest.mark.parametrize("case, call", [
    ("openat", "openat"), ("across", "openat"), ("readlinkat", "readlinkat"),
    ("execve", "execve"), ("long-execve", "execve"), ("execveat", "execveat"),
])
def test_a_path_is_the_one_that_the_kernel_read(pmusysd, scratch, case, call):
    result = pmusysd.pmusys("trace", call, "-j", "--", WORKLOADS / "paths", case, scratch)
    last = of_type(json_lines(result.stderr), "call")[-1]
    assert (last["result"], last.get("path")) == ("ok", result.stdout.rstrip())


def test_text_json_and_csv_have_every_call(pmusysd):
    def trace(*arguments):
        result = pmusysd.pmusys("trace", "pread64", "-e", "page-faults", "-o", "-", *arguments, "--",
                                CALLS, "pread-fresh", 500, 3)
        return result.stdout, 500 - unpaired(result)

    text, expected = trace("-j")
    lines = json_lines(text)
    assert (lines[0]["type"], lines[-1]["type"], lines[-1]["lost"]) == ("start", "end", 0)
    size = lines[-2]["return"]
    assert [each["values"]["page-faults"] for each in lines if each.get("return") == size] == [3] * expected

    text, expected = trace("-x,")
    assert [(each["page-faults"], each["result"], int(each["arg2"], 16))
            for each in csv_rows(text) if each["return"] == str(size)] == [("3", "ok", size)] * expected
    text, expected = trace()
    assert text.count(f", 0) = {size}\n") == expected
    assert trace("--count", 7)[0].count("pread64(") == 7


def test_over_keeps_the_costly_calls(pmusysd):
    result = pmusysd.pmusys("trace", "pread64", "-e", "page-faults", "--over", "page-faults=8", "-j", "--",
                            CALLS, "pread-fresh", 50, 8, "pread-fresh", 3, 9)
    assert [each["values"]["page-faults"] for each in of_type(json_lines(result.stderr), "call")] == [9] * 3
    assert "cpu-time" in pmusysd.pmusys("trace", "--over", "cpu-tmie=5000", "--", "true", status=125).stderr
    assert "EVENT=N" in pmusysd.pmusys("trace", "--over", "5us", "--", "true", status=125).stderr


def test_lines_add_up_to_stat_rows_and_quanta_to_thread_totals(pmusysd, calls, scratch):
    work = calls("threads", 3, 2000, "pread-fresh", 200, 16, "sleep", 20, 500, "spin", 50_000_000)
    target = ["-e", "page-faults", "-p", work.pid]
    stat = pmusysd.client.start("stat", "--per-thread", "-j", *target, socket=pmusysd.socket)
    wait_until(lambda: len(pmusysd.status()["profiles"]) == 2, "stat's profile")
    traces = [start_trace(pmusysd, scratch / "calls.json", *target),
              start_trace(pmusysd, scratch / "quanta.json", "--quanta", *target)]
    work.go()
    report = stat.finish().check().json()
    for each in traces:
        each.finish().check()

    lines = of_type(json_lines((scratch / "calls.json").read_text()), "call")
    compared = [each for each in report["rows"] if each["calls"] >= 20]
    assert len(compared) == 8
    for expected in compared:
        own = [each for each in lines if (each["tid"], each["syscall"]) == (expected["tid"], expected["syscall"])]
        assert len(own) == expected["measured"]
        for event in ("cpu-time", "page-faults"):
            # Each line is rounded.
            total = sum(each["values"][event] for each in own)
            slack = len(own) / 2 if event == "cpu-time" else 0
            assert total == pytest.approx(expected["values"][event]["total"], rel=0.01, abs=slack), expected

    quanta = of_type(json_lines((scratch / "quanta.json").read_text()), "quantum")
    assert len(report["thread_totals"]) == 4
    for thread in report["thread_totals"]:
        for event in ("cpu-time", "page-faults"):
            total = sum(each["values"][event] for each in quanta if each["tid"] == thread["tid"])
            assert total == pytest.approx(thread["values"][event]["total"], rel=0.01), (thread, event)
    endings = collections.Counter(each["ended"] for each in quanta)
    assert endings["blocked"] >= 20 and endings["exited"] >= 3


def test_quanta_as_text(pmusysd):
    text = pmusysd.pmusys("trace", "--quanta", "--", CALLS, "sleep", 5, 2000).stderr
    assert re.search(r"^TIME +TID COMMAND +CPU .*CPU-TIME +ENDED$", text, re.M)
    assert len(re.findall(r" calls .*s +blocked$", text, re.M)) >= 5


@pytest.mark.parametrize("form", ["json", "text"])
def test_a_stalled_reader_blocks_nobody_and_is_told_what_it_lost(calls, daemon, form):
    total = 300_000
    work = calls("getppid", total, "hold")
    pmusysd = daemon(work)
    client = pmusysd.client.start("trace", "getppid", "-p", work.pid, *["-j"] * (form == "json"),
                                  socket=pmusysd.socket)
    client.stdout.readline()

    work.go()
    assert row(pmusysd.report(), "getppid")["calls"] == total
    client.send_signal(signal.SIGINT)
    result = client.finish().check()

    if form == "json":
        shown = result.stdout.count('"type":"call"')
        lost = sum(map(int, re.findall(r'"type":"lost","records":(\d+)', result.stdout)))
    else:
        shown = result.stdout.count("getppid()")
        lost = sum(map(int, re.findall(r"^--- lost (\d+) records ---$", result.stdout, re.M)))
    assert lost > 0 and shown + lost + unpaired(result) == total
    assert f"lost {lost} of {shown + lost} records" in result.stderr
