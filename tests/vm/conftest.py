"""The `guest` fixture: each test that takes it runs on every kernel, and a kernel boots once for them all."""

import os
import re

import pytest

import image
from guest import boot
from harness import machine

KERNEL_FAULT = re.compile(r"Kernel panic|Internal error|BUG: |WARNING: CPU")


@pytest.fixture(scope="session", params=os.environ.get("PMUSYS_KERNELS", "").split() or list(image.KERNELS))
def booted(request):
    """The Guest without the clean-up after each test, for fixtures of a wider scope."""
    machine.require("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio", "apt-get")
    with boot(request.param) as running:
        yield running


@pytest.fixture
def guest(booted):
    """A Guest with no pmusysd running."""
    console = booted.qemu.console
    start = console.stat().st_size
    yield booted
    booted.reset()
    printed = console.read_bytes()[start:].decode(errors="replace")
    assert not KERNEL_FAULT.search(printed), printed
