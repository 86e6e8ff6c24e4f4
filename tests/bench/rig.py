"""The processes that a benchmark measures, and the daemons that it starts."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, PMUSYS, machine
from harness.cgroup import Cgroup
from harness.daemon import Daemon
from harness.processes import Process

PROGRAMS = BUILD / "tests/bench"


@contextlib.contextmanager
def running(*command, kind=Process, **options):
    process = kind(*command, **options)
    try:
        yield process
    finally:
        process.destroy()


class Load:
    """tests/bench/load.c in a cgroup of its own. Every tool is scoped to that, or to its processes."""

    def __init__(self, process, cgroup, folder):
        self.process = process
        self.cgroup = cgroup
        self.folder = folder

    def __call__(self, *words):
        """Has it do one piece of work, and returns the ns an operation."""
        self.process.stdin.write(" ".join(map(str, words)) + "\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, f"the workload died at {words}"
        return float(answer)

    def pids(self):
        return (self.cgroup.folder / "cgroup.procs").read_text().split()


@contextlib.contextmanager
def load():
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pmusys-bench-")))
        cgroup = Cgroup(Path(tempfile.mkdtemp(prefix="pmusys-bench-", dir=machine.cgroup_root())))
        stack.callback(cgroup.remove)
        process = stack.enter_context(running(PROGRAMS / "load", stdin=subprocess.PIPE, stderr=None, cwd=folder))
        cgroup.add(process)
        yield Load(process, cgroup, folder)


@contextlib.contextmanager
def daemon(target, config="", **settings):
    """A pmusysd with the default configuration, but for its scope and these settings."""
    with tempfile.TemporaryDirectory(prefix="pmusys-bench-") as folder:
        instance = Daemon(Path(folder), None)
        try:
            instance.configure(config)
            instance.start(({} if "Pids" in settings else {"Cgroups": target.cgroup.path}) | settings)
            yield instance
            assert instance.process.poll() is None, f"pmusysd died:\n{instance.log}"
        finally:
            instance.kill()


def client(socket, *arguments):
    return [str(PMUSYS), *map(str, arguments[:1]), "--socket", str(socket), *map(str, arguments[1:])]


def cpu_ns(pid):
    """The CPU time that a process's threads have had."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def memory(pid, field="VmRSS"):
    """In bytes."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))
