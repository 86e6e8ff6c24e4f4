"""No file or socket takes the place of a standard stream that the user has closed."""

import json
import os
from pathlib import Path

import pytest

from harness import PMUSYSD, row
from harness.output import json_lines

pytestmark = pytest.mark.needs("root", "btf")

# Writes the numbers of its open descriptors to a file, and fails so that there is something to warn of.
LIST_OPEN = 'for fd in 0 1 2 3 4 5 6 7 8 9; do [ -e /proc/$$/fd/$fd ] && open="$open $fd"; done; echo $open >$0; exit 3'


def closing(*fds):
    return ["sh", "-c", 'exec "$@" ' + " ".join(f"{fd}>&-" for fd in fds), "sh"]


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1], [0, 2], [1, 2], [0, 1, 2]], ids=str)
def test_the_command_gets_them_as_given_and_the_file_only_results(shared_daemon, scratch, closed):
    output, seen = scratch / "output", scratch / "seen"

    def run(*arguments):
        shared_daemon.pmusys(*arguments, "-j", "-o", output, "--", "sh", "-c", LIST_OPEN, seen,
                             prefix=closing(*closed), status=3)
        assert seen.read_text().split() == [str(fd) for fd in range(3) if fd not in closed]
        return output.read_text()

    assert "the command failed in 2 of 2 runs" in json.loads(run("stat", "-r", 2))["warnings"]
    assert json_lines(run("trace"))[-1]["type"] == "end"


def test_a_private_daemon_and_the_inspector_need_none(pmusys, scratch):
    output = scratch / "output"
    pmusys("stat", "-j", "-o", output, "--", "true", prefix=closing(0, 1, 2))
    assert row(json.loads(output.read_text()), "execve")["calls"] == 1
    pmusys("list", "events", "-j", "-o", output, prefix=closing(0, 1, 2))
    assert "page-faults" in output.read_text()


def test_a_closed_stream_cannot_be_used(shared_daemon, spawn, scratch):
    for arguments in (["query"], ["status"], ["watch", "--every", "calls=1"], ["list", "syscalls"]):
        result = shared_daemon.pmusys(*arguments, prefix=closing(1), status=65)
        assert "cannot write to standard output: Bad file descriptor" in result.stderr
    shared_daemon.pmusys("query", "-o", "/dev/stdout", prefix=closing(1), status=65)
    assert "Bad file descriptor" in shared_daemon.pmusys("diff", "-", os.devnull, prefix=closing(0), status=65).stderr

    shared_daemon.pmusys("stat", "--", "touch", scratch / "ran", prefix=closing(2), status=125)
    assert not (scratch / "ran").exists()
    result = spawn(*closing(1), PMUSYSD, "--config", os.devnull, "--print-config").finish().check(69)
    assert "Bad file descriptor" in result.stderr


def test_the_daemon_logs_into_nothing_of_its_own(calls, daemon):
    work = calls("getppid", 30, "hold")
    pmusysd = daemon(work, prefix=closing(0, 1, 2))
    work.go()
    assert row(pmusysd.report(), "getppid")["calls"] == 30
    for fd in range(3):
        flags = Path(f"/proc/{pmusysd.pid}/fdinfo/{fd}").read_text().partition("flags:")[2].split()[0]
        assert int(flags, 8) & os.O_PATH
