"""The ways of watching a workload that the benchmark compares. Each is a context that takes the Load."""

import contextlib
import functools
import os
import signal
import subprocess
import time
from pathlib import Path

import rig
from harness import machine, wait_until

BPFTRACE = """
tracepoint:raw_syscalls:sys_enter /cgroup == %(id)d/ { @start[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@start[tid]/ { @ns[args->id] = sum(nsecs - @start[tid]); delete(@start[tid]); }
"""


def counters():
    """Four events that count here, the most useful first."""
    if machine.counts("cache-misses"):
        return ["cycles", "instructions", "cache-references", "cache-misses"]
    first = "msr/tsc/" if machine.counts("msr/tsc/") else "minor-faults"
    return ["page-faults", first, "context-switches", "cpu-migrations"]


def has_perf_events(process):
    with contextlib.suppress(FileNotFoundError):
        return any("perf_event" in os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir())


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


@contextlib.contextmanager
def attached(command, is_ready=has_perf_events, **options):
    """Runs a tool that gives no sign when it has begun: it has once it holds its events and has gone quiet."""
    def has_gone_quiet():
        assert process.poll() is None, f"{command} ended: {process.stderr.read()}"
        before = rig.cpu_ns(process.pid)
        time.sleep(0.1)
        return is_ready(process) and rig.cpu_ns(process.pid) - before < 2_000_000

    def has_stopped():
        """bpftrace overlooks a signal that comes between two of its waits."""
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=10)
        return process.returncode is not None

    with rig.running(*command, **({"stdout": subprocess.DEVNULL} | options)) as process:
        wait_until(has_gone_quiet, f"{command[0]} to begin")
        yield process
        wait_until(has_stopped, f"{command[0]} to end")


def none(load):
    return contextlib.nullcontext()


@functools.cache
def attachment():
    """How pmusysd attaches on this kernel."""
    with rig.load() as load, rig.daemon(load) as daemon:
        return daemon.status()["attachment"]


@contextlib.contextmanager
def floor(load):
    with rig.running(rig.PROGRAMS / "floor", attachment()) as process:
        assert process.stdout.readline(), process.stderr.read()
        yield


def default(load):
    return rig.daemon(load)


def every_call_four(load):
    return rig.daemon(load, Measure="all", Events=",".join(counters()))


def every_call_one(load):
    return rig.daemon(load, Measure="all", Events=counters()[0])


@contextlib.contextmanager
def other_process(load):
    with rig.running("sleep", "infinity") as idle, rig.daemon(load, Pids=idle.pid):
        yield


def other_syscall(load):
    return rig.daemon(load, Syscalls="mount")


def syscount(load):
    return attached(["syscount", "-L", "-c", load.cgroup.folder])


def bpftrace(load):
    return attached(["bpftrace", "-e", BPFTRACE % {"id": load.cgroup.folder.stat().st_ino}])


def perf_trace(load, *options):
    return attached(["perf", "trace", *(options or ["-s", "-o", os.devnull]), "-p", ",".join(load.pids())])


def perf_record(load):
    groups = [f"{{raw_syscalls:sys_{end},{counters()[0]}}}:S" for end in ("enter", "exit")]
    return attached(["perf", "record", "-N", "-B", "--no-bpf-event", "-o", os.devnull, "-e", ",".join(groups),
                     "-p", ",".join(load.pids())])


def strace(load, *options):
    pids = load.pids()
    return attached(["strace", "-f", "-q", *(options or ["-c", "-o", os.devnull]), "-p", ",".join(pids)],
                    lambda _: all(map(is_traced, pids)))


NONE = "no probe"
FLOOR = "floor"
DEFAULT = "pmusys, default"
OTHER_PROCESS = "pmusys, process out of scope"
OTHER_SYSCALL = "pmusys, syscall out of scope"
ALL_ONE = "pmusys, every call, 1 counter"
ALL_FOUR = "pmusys, every call, 4 counters"
COUNTING = "pmusys, no call measured"
TIMER_ONLY = "pmusys, Measure=none"
SLEEPS = "pmusys, stacks by blocked time"
SYSCOUNT = "syscount -L"
BPFTRACE_TIME = "bpftrace, time only"
PERF_RECORD = "perf record, 1 counter"

TOOLS = {
    NONE: none,
    FLOOR: floor,
    DEFAULT: default,
    OTHER_PROCESS: other_process,
    OTHER_SYSCALL: other_syscall,
    ALL_ONE: every_call_one,
    ALL_FOUR: every_call_four,
    COUNTING: lambda load: rig.daemon(load, Measure=65535),
    TIMER_ONLY: lambda load: rig.daemon(load, Measure="none"),
    SLEEPS: lambda load: rig.daemon(load, StackEvent="blocked-time"),
    SYSCOUNT: syscount,
    BPFTRACE_TIME: bpftrace,
    "perf trace -s": perf_trace,
    PERF_RECORD: perf_record,
    "strace -c": strace,
}
