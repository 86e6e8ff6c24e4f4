"""A time namespace shifts the clocks of a process, and not the probe's."""

import subprocess
import time
from datetime import datetime

import pytest

from harness import WORKLOADS, row
from harness.output import json_lines

pytestmark = pytest.mark.needs("root", "btf", "unshare")

DAY = 86400


def shifted(direction):
    """A command to run another under, with its clocks a day ahead, or as far back as they go."""
    if direction == "ahead":
        offsets = DAY, 2 * DAY
    else:
        offsets = -int(time.monotonic()), -int(time.clock_gettime(time.CLOCK_BOOTTIME))
    prefix = ["unshare", "--time", f"--monotonic={offsets[0]}", f"--boottime={offsets[1]}"]
    if (result := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode != 0:
        pytest.skip(f"this machine cannot make a time namespace: {result.stderr}")
    # Linux 6.1 puts only the children of unshare's process there.
    return [*prefix, "--fork", "--kill-child"]


def check_trace(run, kind, *arguments):
    before = time.time()
    result = run("trace", *arguments, "-j", "-o", "-", "--", WORKLOADS / "calls", "getppid", 100, "sleep", 3, 1000)
    after = time.time()

    times = [datetime.fromisoformat(each["time"]).timestamp()
             for each in json_lines(result.stdout) if each["type"] == kind]
    assert times and all(before <= each <= after for each in times), (before, after, times)
    return len(times) + sum(int(line.split()[-1]) for line in result.stderr.splitlines() if "have no line" in line)


@pytest.mark.parametrize("direction", ["ahead", "back"])
def test_both_in_one(pmusys, direction):
    prefix = shifted(direction)
    assert check_trace(lambda *words: pmusys(*words, prefix=prefix), "call", "getppid") == 100


@pytest.mark.parametrize("direction", ["ahead", "back"])
def test_the_client_in_one(shared_daemon, direction):
    prefix = shifted(direction)
    assert check_trace(lambda *words: shared_daemon.pmusys(*words, prefix=prefix), "call", "getppid") == 100


@pytest.mark.parametrize("direction", ["ahead", "back"])
def test_the_daemon_in_one(calls, daemon, direction):
    work = calls("getppid", 70, "fork", 2, 5, "hold")
    # Without --fork, so that the daemon is the process that gets the fixture's signal.
    pmusysd = daemon(work, prefix=shifted(direction)[:-2])
    work.go()
    assert row(pmusysd.report(), "getppid")["calls"] == 80
    assert row(pmusysd.pmusys("query", "-j", "--since", "1h").json(), "getppid")["calls"] == 80

    assert check_trace(pmusysd.pmusys, "call", "getppid") == 100
    assert check_trace(pmusysd.pmusys, "quantum", "--quanta") >= 3
