"""What the end-to-end, guest and packaging tests share. The fixtures are in conftest.py."""

import os
import signal
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PMUSYS_BUILD", SOURCE / "build")).resolve()
PMUSYS = BUILD / "client/pmusys"
PMUSYSD = BUILD / "daemon/pmusysd"
WORKLOADS = BUILD / "tests/workloads"

# Seconds after which something is taken to hang. No test depends on how long anything takes.
PATIENCE = 60

# A run in the background, or under nohup, ignores these, and so would all that it starts. A handler is not inherited.
for _number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def wait_until(condition, what, timeout=PATIENCE):
    """Polls `condition` and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def rows(report, **keys):
    """The rows of a report that have these values, such as syscall="openat"."""
    return [each for each in report["rows"] if all(each.get(key) == value for key, value in keys.items())]


def row(report, syscall=None, **keys):
    """The one row of a report that has these values."""
    if syscall is not None:
        keys["syscall"] = syscall
    found = rows(report, **keys)
    assert len(found) == 1, f"{len(found)} rows have {keys} in {report['rows']}"
    return found[0]


def event(report, name):
    """The entry for one event in a report's `events`."""
    found = [each for each in report["events"] if each["name"] == name]
    assert len(found) == 1, f"{len(found)} events are named {name} in {report['events']}"
    return found[0]
