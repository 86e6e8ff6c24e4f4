"""A throwaway system to install into: an overlay on this machine's /, or on a bare Debian, in a private mount
namespace."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PATIENCE, SOURCE, WORKLOADS, machine
from harness.processes import Held

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmusys"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# For what downloads and compiles.
LONG_PATIENCE = 30 * PATIENCE

# The checkout is hidden, so that nothing installed can lean on it. So is systemd's /run: no service starts.
MOUNT = """
    mount -t tmpfs none layers
    mkdir layers/changes layers/work
    mount -t overlay -o "lowerdir=$2,upperdir=layers/changes,workdir=layers/work" none root
    for folder in dev proc sys; do mount --rbind /$folder root/$folder; done
    for folder in "$1" /run /tmp; do [ ! -d "root$folder" ] || mount -t tmpfs none "root$folder"; done
    mount --bind shared root/mnt
    kill -STOP $$
"""
# In a plain chroot the kernel refuses user namespaces.
ENTER = 'cd "$0"; mount --move . /; exec chroot . bash -eo pipefail -c "cd /mnt; $1"'


def run(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def copy_working_tree(to):
    machine.require("git")
    listing = run("git", "-c", "safe.directory=*", "ls-files", "--cached", "--others", "--exclude-standard", cwd=SOURCE)
    for name in listing.splitlines():
        if (SOURCE / name).exists():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, to / name)
    return to


def debian_mirror():
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages").split()
    if not mirrors:
        pytest.skip("apt knows no Debian mirror")
    return mirrors[0]


def bare_debian(suite, *packages):
    """A cached root with only the essential packages, apt, and those named."""
    machine.require("root", "apt-get", "mmdebstrap")
    kept = CACHE / "-".join(["bare", suite, *packages])
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            made = subprocess.run(
                ["unshare", "--mount", "mmdebstrap", "--variant=apt", f"--keyring={KEYRING}",
                 "--dpkgopt=force-unsafe-io", '--aptopt=Acquire::Languages "none"',
                 *(f"--include={package}" for package in packages), suite, f"{name}/root", debian_mirror()],
                capture_output=True, text=True, timeout=LONG_PATIENCE)
            if "E: apt-get update" in made.stderr:
                pytest.skip(f"Debian {suite} cannot be fetched: {made.stderr}")
            assert made.returncode == 0, made.stderr
            os.rename(f"{name}/root", kept)
    return kept


class System:
    """Files in `shared` are in its /mnt, where scripts run; the workload `calls` is among them."""

    def __init__(self, spawn, folder, base=Path("/")):
        machine.require("root", "btf", "overlay")
        if base == Path("/") and shutil.which("pmusys"):
            pytest.skip("pmusys is installed on this machine, so a copy of it is not a clean one")
        self.spawn = spawn
        self.folder = folder
        self.base = base
        self.shared = folder / "shared"
        self.path = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"]
        for name in ("layers", "root", "shared"):
            (folder / name).mkdir(parents=True)
        shutil.copy(WORKLOADS / "calls", self.shared)
        self.holder = spawn("unshare", "--mount", "--propagation", "private", "sh", "-ec", MOUNT, "sh", SOURCE, base,
                            kind=Held, cwd=folder)
        self.holder.wait_for_hold()

    def in_namespace(self, *command):
        proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        environment = proxies | {"PATH": ":".join(self.path), "HOME": "/root"}
        return self.spawn("nsenter", "--mount", "--target", self.holder.pid, *command, env=environment)

    def run(self, script, status=0, timeout=PATIENCE):
        process = self.in_namespace("unshare", "--mount", "sh", "-ec", ENTER, self.folder / "root", script)
        return process.finish(timeout=timeout).check(status)

    def share_network_settings(self):
        """Lets its apt reach the mirror as this machine's does."""
        for name in ("hosts", "resolv.conf"):
            shutil.copy(f"/etc/{name}", self.shared)
        settings = run("apt-config", "dump", "Acquire::http", "Acquire::https")
        (self.shared / "apt.conf").write_text(settings)
        self.run("mv hosts resolv.conf /etc; mv apt.conf /etc/apt")

    def changes(self):
        """The paths that are new, or are files and differ from the base's."""
        compare = 'test -d "$1" -a -d "$0/$1" || cmp -s "$1" "$0/$1" || echo "${1#.}"'
        script = f"cd {self.folder}/layers/changes; find . -exec sh -c {shlex.quote(compare)} {self.base} {{}} ';'"
        return self.in_namespace("sh", "-ec", script).finish().check().stdout.splitlines()
