"""A real Podman, and the shipped unit."""

import pytest

import podman
from harness import row

pytestmark = pytest.mark.kernel("6.1")


def test_a_burst_in_a_container(guest):
    podman.prepare(guest)
    guest.start_service("[Profile default]\nMeasure=all\nSyscalls=getsid,getpgid\n")
    guest.run(podman.burst("billing", "syscall", 3000, 156))
    report = guest.run("pmusys query --by syscall,comm,container -j").json()
    assert row(report, "getsid", comm="burst", container="billing")["calls"] == 3000
