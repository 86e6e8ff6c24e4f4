"""Loading the probe takes longer than most tests do, so those that bring their own profile share a daemon."""

import tempfile
from pathlib import Path

import pytest

from harness import machine, wait_until
from harness.daemon import Daemon
from harness.processes import Process


@pytest.fixture(scope="module")
def module_daemon():
    machine.require("root", "btf")
    with tempfile.TemporaryDirectory(prefix="pmusys-") as folder:
        idle = Process("sleep", "infinity")
        instance = Daemon(Path(folder), None)
        try:
            instance.configure("")
            instance.start({"Pids": idle.pid})
            yield instance
        finally:
            idle.destroy()
            instance.stop()


@pytest.fixture
def shared_daemon(module_daemon, pmusys):
    """A Daemon whose default profile measures an idle process. The test must leave it running."""
    module_daemon.client = pmusys
    wait_until(lambda: len(module_daemon.status()["profiles"]) == 1, "the last test's profiles to end")
    return module_daemon
