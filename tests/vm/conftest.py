"""Fixtures that run a test on each kernel of a kind. A kernel boots once for all of its tests."""

import contextlib
import os
import re

import pytest

import image
from guest import boot
from harness import machine
from machines import MACHINES, PREEMPTING, WITH_PMU

KERNEL_FAULT = re.compile(r"Kernel panic|Internal error|BUG: |WARNING: CPU")
CHOSEN = os.environ.get("PMUSYS_KERNELS", "").split() or list(MACHINES)
if unknown := set(CHOSEN) - set(MACHINES):
    raise pytest.UsageError(f"PMUSYS_KERNELS has {', '.join(unknown)}; the kernels are {', '.join(MACHINES)}")


def pytest_collection_modifyitems(config, items):
    """A guest is slow. A test may name the kernels that differ for it, and then runs on the others only where
    PMUSYS_KERNELS asks for them."""
    def is_wanted(item):
        mark = item.get_closest_marker("kernel")
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        kernel = parameters.get("booted") or parameters.get("booted_x86")
        return not mark or not kernel or kernel in mark.args or "PMUSYS_KERNELS" in os.environ

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


def boot_or_skip(kernel):
    machine.require(*MACHINES[kernel].architecture.programs)
    try:
        with boot(kernel) as running:
            yield running
    except image.Unavailable as error:
        pytest.skip(str(error))


@contextlib.contextmanager
def watched(running):
    """Fails the test if the kernel reports a fault during it."""
    console = running.qemu.console
    start = console.stat().st_size
    yield running
    printed = console.read_bytes()[start:].decode(errors="replace")
    assert not KERNEL_FAULT.search(printed), printed


@pytest.fixture(scope="session", params=[name for name in CHOSEN if name in WITH_PMU])
def booted(request):
    """The arm64 Guest without the clean-up after each test, for fixtures of a wider scope."""
    yield from boot_or_skip(request.param)


@pytest.fixture
def guest(booted):
    """An arm64 Guest, which has a PMU, with no pmusysd running."""
    with watched(booted):
        yield booted
        booted.reset()


@pytest.fixture(scope="session", params=[name for name in CHOSEN if name in PREEMPTING])
def booted_x86(request):
    for running in boot_or_skip(request.param):
        running.start_service()
        yield running


@pytest.fixture
def x86_guest(booted_x86):
    """An x86-64 Guest whose kernel preempts. The default service runs throughout, as it is slow to start there."""
    with watched(booted_x86):
        yield booted_x86
        booted_x86.kill_jobs()
