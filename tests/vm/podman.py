"""Podman in a test machine that has it."""

import pytest

from guest import words
from machines import MACHINES

ROOT = "/srv/root"


def prepare(guest):
    """Makes a root file system, in which /bin/burst is the workload `calls`."""
    if not MACHINES[guest.kernel].has_podman:
        pytest.skip("this test machine has no Podman")
    guest.run(f"""set -e
        systemctl start dbus  # crun has systemd make each cgroup
        rm -rf /etc/cni  # whose plugins are missing
        mkdir -p /var/tmp
        install -D /usr/local/bin/calls {ROOT}/bin/burst
        cp -L --parents $(ldd /usr/local/bin/calls | grep -o '/[^ ]*') {ROOT}""")


def burst(name, *steps, command=("run", "--rm")):
    """The command that runs those steps of `calls` in a new container."""
    return words("podman", *command, "--name", name, "--rootfs", ROOT, "/bin/burst", *steps)
