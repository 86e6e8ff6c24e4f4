"""Time off the CPU, against the workload's own clock and the scheduler's statistics; and descriptors in traces."""

import json
import os
import re
import socket

import pytest

from harness import WORKLOADS, row
from harness.output import csv_rows, json_lines
from harness.stacks import hottest_path, weights

pytestmark = pytest.mark.needs("root", "btf")
CAUSES = WORKLOADS / "causes"
PARTS = ("cpu-time", "blocked-time", "runnable-time")


@pytest.fixture
def stat(shared_daemon, scratch):
    """stat(*arguments) gives the report, and the numbers that the command printed."""
    def run(*arguments):
        result = shared_daemon.pmusys("stat", "-j", "-o", scratch / "report", *arguments)
        report = json.loads((scratch / "report").read_text())
        for each in report["rows"]:
            values = each["values"]
            if values["wall-time"]:
                parts = sum(values[name]["total"] for name in PARTS)
                assert parts == pytest.approx(values["wall-time"]["total"], abs=2)
        return report, list(map(int, result.stdout.split()))

    return run


def test_a_wait_on_a_pipe_is_blocked_and_names_its_waker(stat):
    report, (waited, delayed) = stat("read", "--stack-event", "blocked-time", "--", CAUSES, "pipe", 200)
    reads = row(report, "read")
    assert reads["values"]["blocked-time"]["mean"] * 200 == pytest.approx(waited - delayed, rel=0.05)
    assert reads["values"]["runnable-time"]["total"] <= delayed * 1.05

    stacks = report["stacks"]
    assert any("pipe_read" in name for name in hottest_path(weights(stacks, "read")))
    top = max(stacks["items"], key=lambda item: item["weight"])
    assert top["waker"] == "pipe-writer" and top["weight"] == pytest.approx(waited - delayed, rel=0.1)
    assert report["scope_totals"]["blocked-time"] is None
    assert not any("Another tracer" in warning for warning in report["warnings"])


def test_a_timer_wakes_from_an_interrupt(stat):
    stacks = stat("clock_nanosleep", "--stack-event", "blocked-time", "--", CAUSES, "timer", 50)[0]["stacks"]
    assert {item["waker"] for item in stacks["items"]} <= {"(irq)", "(softirq)"} and stacks["total"] > 45 * 2e6


@pytest.mark.parametrize("by", ["syscall", "thread,syscall", "comm,syscall"])
def test_a_wait_for_a_cpu_is_runnable(stat, by):
    report, [delayed] = stat("sched_yield", "--by", by, "--", CAUSES, "yield", 300)
    values = max(report["rows"], key=lambda each: each["calls"])["values"]
    assert values["runnable-time"]["total"] == pytest.approx(delayed, rel=0.1)
    assert values["blocked-time"]["total"] == 0


def test_new_columns_go_last(shared_daemon):
    [first] = csv_rows(shared_daemon.pmusys("stat", "-x,", "-o", "-", "exit_group", "--", "true").stdout)
    assert [name.split(".")[0] for name in first][-17::8] == ["wall-time", "blocked-time", "runnable-time"]
    [first] = csv_rows(shared_daemon.pmusys("trace", "-x,", "-o", "-", "exit_group", "--", "true").stdout)
    assert list(first)[-4:] == ["wall-time", "blocked-time", "runnable-time", "file"]


def test_a_trace_can_keep_only_long_sleeps(shared_daemon):
    text = shared_daemon.pmusys("trace", "--over", "blocked-time=50ms", "-j", "-o", "-", "--", "sleep", 0.1).stdout
    [call] = [each for each in json_lines(text) if each.get("syscall") == "clock_nanosleep"]
    values = call["values"]
    assert values["blocked-time"] > 95e6 and sum(map(values.get, PARTS)) == pytest.approx(values["wall-time"], abs=3)


def test_a_descriptor_reads_as_in_proc(shared_daemon, scratch):
    odd = scratch / "a>b\\ \udcff"
    gone = scratch / "gone"
    fds = [os.open(path, os.O_RDONLY | os.O_CREAT) for path in (odd, gone)]
    gone.unlink()
    fds += [os.open(path, os.O_RDONLY) for path in ("/", "/dev/null", "/proc/version", "/sys/kernel")]
    fds += [*os.pipe(), socket.socket().detach(), os.eventfd(0), os.memfd_create("name"), os.pidfd_open(os.getpid())]
    try:
        expected = {fd: os.readlink(f"/proc/self/fd/{fd}") for fd in fds}
        command = ["--", "/usr/bin/python3", "-Sc", f"import os\nfor fd in {fds}: os.fstat(fd); os.close(fd)"]
        lines = json_lines(shared_daemon.pmusys("trace", "close", "-j", "-o", "-", *command, pass_fds=fds).stdout)
        text = shared_daemon.pmusys("trace", "close", *command, pass_fds=fds).stderr
    finally:
        for fd in fds:
            os.close(fd)

    closes = [each for each in lines if each["type"] == "call"][-len(fds):]
    assert {int(each["args"][0], 16): os.fsdecode(bytes.fromhex(each["file_hex"])) if "file_hex" in each
            else each["file"] for each in closes} == expected
    assert re.search(rf"close\({fds[0]}<{scratch}/a\\>b\\\\ \\xff>\) = 0", text), text


def test_a_path_too_long_says_that_it_is_cut(shared_daemon, scratch):
    folder = scratch.joinpath(*["d" * 200] * 8)
    folder.mkdir(parents=True)
    (folder / "file").write_text("text")
    shared_daemon.pmusys("trace", "read", "-j", "-o", scratch / "out", "--", "head", "-c", 1, folder / "file")
    lines = json_lines((scratch / "out").read_text())
    name = [each for each in lines if each["type"] == "call"][-1]["file"]
    assert name.startswith(".../") and str(folder / "file").endswith(name[3:])
