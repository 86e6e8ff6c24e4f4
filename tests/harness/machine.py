"""What this machine offers, so that a test which cannot run here is skipped with the reason."""

import functools
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest


@functools.cache
def counts(event):
    """Whether perf gets a count above zero for the event."""
    if not shutil.which("perf"):
        return False
    command = ["perf", "stat", "-x,", "-e", event, "true"]
    count = subprocess.run(command, capture_output=True, text=True).stderr.split(",")[0]
    return count.isdigit() and int(count) > 0


def cgroup_root():
    """Where cgroup v2 is mounted, or None."""
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    return next((Path(fields[1]) for fields in mounts if fields[2] == "cgroup2"), None)


def has_event_source(name):
    return Path("/sys/bus/event_source/devices", name).exists()


def has_io_uring():
    command = ["fio", "--name=job", "--ioengine=io_uring", "--filename=/dev/zero", "--size=4k"]
    return subprocess.run(command, capture_output=True).returncode == 0


def can_mount_overlay():
    script = "mount -t tmpfs none /mnt && mount -t overlay -o lowerdir=/:/mnt none /mnt"
    return subprocess.run(["unshare", "--mount", "sh", "-c", script], capture_output=True).returncode == 0


REQUIREMENTS = {
    "root": (lambda: os.geteuid() == 0, "loading BPF programs needs root"),
    "btf": (Path("/sys/kernel/btf/vmlinux").exists, "this kernel has no BTF"),
    "pmu": (lambda: counts("instructions"), "this machine has no hardware PMU"),
    "no-pmu": (lambda: not counts("instructions"), "this machine has a hardware PMU"),
    "cache-events": (lambda: counts("cache-misses"), "this machine counts no cache events"),
    "tsc": (lambda: counts("msr/tsc/"), "this machine has no msr/tsc/ event"),
    "cgroup2": (cgroup_root, "cgroup v2 is not mounted"),
    "overlay": (can_mount_overlay, "this machine cannot mount an overlay in a private namespace"),
    "kprobes": (lambda: has_event_source("kprobe"), "this kernel has no kprobes"),
    "no-kprobes": (lambda: not has_event_source("kprobe"), "this kernel has kprobes"),
    "uprobes": (lambda: has_event_source("uprobe"), "this kernel has no uprobes"),
    "io_uring": (has_io_uring, "io_uring is missing or turned off"),
    "x86_64": (lambda: platform.machine() == "x86_64", "this machine is not x86-64"),
    "two-cpus": (lambda: len(os.sched_getaffinity(0)) >= 2, "this machine has one CPU"),
}


def require(*things):
    """Skips the test unless each thing is here: a key of REQUIREMENTS, or else a program on PATH."""
    for thing in things:
        if thing in REQUIREMENTS:
            present, reason = REQUIREMENTS[thing]
            if not present():
                pytest.skip(reason)
        elif not shutil.which(thing):
            pytest.skip(f"{thing} is not installed")
