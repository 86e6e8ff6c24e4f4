"""A throwaway copy of this machine to install into: an overlay on /, in a private mount namespace."""

import shlex
import shutil

import pytest

from harness import SOURCE, WORKLOADS, machine
from harness.processes import Held

# The checkout is hidden, so that nothing installed can lean on it. So is systemd's /run: no service starts.
MOUNT = """
    mount -t tmpfs none layers
    mkdir layers/changes layers/work
    mount -t overlay -o lowerdir=/,upperdir=layers/changes,workdir=layers/work none root
    for folder in dev proc sys; do mount --rbind /$folder root/$folder; done
    for folder in "$1" /run /tmp; do [ ! -d "root$folder" ] || mount -t tmpfs none "root$folder"; done
    mount --bind shared root/mnt
    kill -STOP $$
"""


class System:
    """Files in `shared` are in its /mnt, where scripts run; the workload `calls` is among them."""

    def __init__(self, spawn, folder):
        self.spawn = spawn
        self.folder = folder
        self.shared = folder / "shared"
        self.path = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"]
        for name in ("layers", "root", "shared"):
            (folder / name).mkdir(parents=True)
        shutil.copy(WORKLOADS / "calls", self.shared)
        self.holder = spawn("unshare", "--mount", "--propagation", "private", "sh", "-ec", MOUNT, "sh", SOURCE,
                            kind=Held, cwd=folder)
        self.holder.wait_for_hold()

    def in_namespace(self, *command):
        environment = {"PATH": ":".join(self.path)}
        return self.spawn("nsenter", "--mount", "--target", self.holder.pid, *command, env=environment)

    def run(self, script, status=0):
        command = ["chroot", self.folder / "root", "bash", "-eo", "pipefail", "-c", f"cd /mnt; {script}"]
        return self.in_namespace(*command).finish().check(status)

    def changes(self):
        """The paths that are new, or are files and differ from this machine's."""
        compare = 'test -d "$1" -a -d "/$1" || cmp -s "$1" "/$1" || echo "${1#.}"'
        script = f"cd {self.folder}/layers/changes; find . -exec sh -c {shlex.quote(compare)} sh {{}} ';'"
        return self.in_namespace("sh", "-ec", script).finish().check().stdout.splitlines()


@pytest.fixture
def system(spawn, scratch):
    machine.require("root", "btf", "overlay")
    if shutil.which("pmusys"):
        pytest.skip("pmusys is installed on this machine, so a copy of it is not a clean one")
    return System(spawn, scratch / "system")
