"""Fixtures for tests on this machine. A typical test:

    def test_opens(calls, daemon):
        work = calls("open", 10000, 1000)               # started, and held before its first step
        pmusysd = daemon(work, Measure="all")           # scoped to it
        work.go()                                       # runs to its next "hold" step or its exit
        assert row(pmusysd.report(), "openat")["calls"] == 10000
        assert "openat" in pmusysd.pmusys("query").stdout
"""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import WORKLOADS, machine
from harness.cgroup import Cgroup
from harness.client import Client
from harness.daemon import Daemon
from harness.kubelet import Pod
from harness.processes import Held, Process


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        machine.require(*marker.args)


@pytest.fixture
def scratch():
    """A folder that other users can enter, with a path short enough for a socket."""
    with tempfile.TemporaryDirectory(prefix="pmusys-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(autouse=True)
def sanitizer_reports(scratch, monkeypatch):
    """Fails the test if a sanitizer reports in any process that it started, however indirectly."""
    folder = scratch / "sanitizer"
    folder.mkdir()
    folder.chmod(0o1777)
    for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
        monkeypatch.setenv(variable, f"log_path={folder}/report:print_stacktrace=1")
    yield
    reports = [path.read_text(errors="replace") for path in folder.iterdir()]
    if any("ERROR: " in report or "runtime error: " in report for report in reports):
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def spawn(sanitizer_reports):
    """spawn(*command, **popen_options) starts a Process, which is killed at the end of the test."""
    with contextlib.ExitStack() as stack:
        def start(*command, kind=Process, **options):
            process = kind(*command, **options)
            stack.callback(process.destroy)
            return process

        yield start


@pytest.fixture
def public(scratch):
    """public(program) gives a copy that any user can run, wherever the checkout is."""
    def copy(program):
        target = scratch / program.name
        return target if target.exists() else Path(shutil.copy(program, target))

    return copy


@pytest.fixture
def workload(spawn, public):
    """workload(NAME, *arguments) starts tests/workloads/NAME, and returns it when it first calls hold()."""
    def start(name, *arguments, **options):
        program = public(WORKLOADS / name) if "user" in options else WORKLOADS / name
        process = spawn(program, *arguments, kind=Held, **options)
        process.wait_for_hold()
        return process

    return start


@pytest.fixture
def calls(workload):
    """calls(*steps) starts tests/workloads/calls.c, held before its first step."""
    return lambda *steps, **options: workload("calls", "hold", *steps, **options)


@pytest.fixture
def held(spawn):
    """held(*command) starts any command, held just before its execve. Its output is not captured."""
    def start(*command, **options):
        options = {"stdout": None, "stderr": None} | options
        process = spawn("sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *command, kind=Held, **options)
        process.wait_for_hold()
        return process

    return start


@pytest.fixture
def cgroup():
    """cgroup(parent=None, name=None) makes an empty Cgroup. Its `path` is what Cgroups= and -G take."""
    machine.require("root", "cgroup2")
    with contextlib.ExitStack() as stack:
        def make(parent=None, name=None):
            inside = parent.folder if parent else machine.cgroup_root()
            group = Cgroup(inside / name if name else Path(tempfile.mkdtemp(prefix="pmusys-test-", dir=inside)))
            group.folder.mkdir(exist_ok=not name)
            group.folder.chmod(0o755)
            stack.callback(group.remove)
            return group

        yield make


@pytest.fixture
def pod(scratch, cgroup, monkeypatch):
    """A Pod below a new cgroup, `pod.top`. Daemons that start later find its files."""
    monkeypatch.setenv("PMUSYS_HOST_ROOT", str(scratch / "host"))
    return Pod(scratch / "host", cgroup)


@pytest.fixture
def pmusys(spawn, public):
    return Client(spawn, public)


@pytest.fixture
def daemon(scratch, calls, pmusys):
    """daemon(*scope, config="", **settings) starts a Daemon; each setting is a --set Key=Value.

    The scope of its default profile is the given processes or Cgroups; with none, an idle process.
    `prefix` is a command to run it under, and `options` are Popen's.
    """
    machine.require("root", "btf")
    with contextlib.ExitStack() as stack:
        def start(*scope, config="", prefix=(), options=None, **settings):
            if not scope and not settings.get("Pids") and not settings.get("Cgroups"):
                scope = [calls()]
            if paths := [each.path for each in scope if isinstance(each, Cgroup)]:
                settings["Cgroups"] = ",".join(paths)
            if pids := [str(each.pid) for each in scope if not isinstance(each, Cgroup)]:
                settings["Pids"] = ",".join(pids)

            folder = Path(tempfile.mkdtemp(dir=scratch))
            folder.chmod(0o755)
            instance = Daemon(folder, pmusys)
            stack.callback(instance.stop)
            instance.configure(config)
            instance.start(settings, prefix, **(options or {}))
            return instance

        yield start
