"""The portable builds, which are made once for all tests."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import SOURCE, machine
from harness.system import System

sys.path.append(str(SOURCE / "tests/vm"))


def portable_build(cpu, folder):
    machine.require("apt-get", f"{cpu}-linux-gnu-gcc")
    result = subprocess.run([SOURCE / "tools/portable-build", "--arch", cpu, folder], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.strip())


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    """The path of the one for x86-64."""
    return portable_build("x86_64", tmp_path_factory.mktemp("portable"))


@pytest.fixture(scope="session")
def arm64_tarball(tmp_path_factory):
    return portable_build("aarch64", tmp_path_factory.mktemp("portable"))


@pytest.fixture
def system(spawn, scratch):
    """A throwaway copy of this machine."""
    return System(spawn, scratch / "system")
