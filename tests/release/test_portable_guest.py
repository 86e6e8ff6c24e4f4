"""The portable builds in test machines that have no pmusys of their own."""

import contextlib
import functools
import re
import shutil

import pytest

import image
from guest import SOCKET, Guest
from harness import SOURCE, event, machine, row
from harness.system import LONG_PATIENCE
from machines import MACHINES, X86_64, Machine
from qemu import Qemu
from released import GUIDE_WITH_SYSTEMD, released_guide

DEBIAN_11 = Machine(X86_64, "linux-image-cloud-amd64")


@contextlib.contextmanager
def boot_bare(chosen, kernel, tarball, folder):
    """The tarball is unpacked as /opt/pmusys."""
    architecture, root = chosen.architecture, folder / "root"
    machine.require(*architecture.programs)
    shutil.copytree(SOURCE / "tests/vm/root", root, symlinks=True)
    shutil.copytree(kernel / "root", root, dirs_exist_ok=True)
    for name in ("usr/lib", "usr/local/bin", "opt/pmusys", "root"):
        (root / name).mkdir(parents=True)
    for source in ("vm/agent.c", "workloads/calls.c"):
        image.run(f"{architecture.cpu}-linux-gnu-gcc", "-O2", "-pthread", "-D_GNU_SOURCE", "-I", SOURCE, "-o",
                  root / "usr/local/bin" / (SOURCE / source).stem, SOURCE / "tests" / source)
    image.run("tar", "-xf", tarball, "--strip-components=1", "-C", root / "opt/pmusys")
    shutil.copy(next(image.extra(architecture, "guest-nss").rglob("libnss_extrausers.so.2")), root / "usr/lib")

    initramfs = shutil.copy(image.base(architecture) / "root.cpio", folder / "initramfs")
    image.pack(root, initramfs, "ab")
    with contextlib.closing(Qemu(chosen, kernel / "vmlinuz", initramfs, folder / "console")) as qemu:
        guest = Guest(chosen.package, qemu)
        guest.run = functools.partial(guest.run, timeout=LONG_PATIENCE)
        yield guest


def debian_11_kernel():
    class Bullseye(image.Apt):
        @staticmethod
        def sources(_):
            return image.Apt.sources(True).replace(" sid ", " bullseye ")

    def fill(folder, scratch, _):
        try:
            Bullseye(scratch / "apt", X86_64).unpack_kernel(DEBIAN_11.package, scratch / "k")
        except RuntimeError as error:
            pytest.skip(f"Debian 11's kernel cannot be fetched: {error}")
        image.keep_kernel(scratch / "k", folder)

    return image.cached("bullseye-kernel", (image.MODULES, image.TEST_MODULES), fill)


def test_on_arm64_it_counts_and_its_service_comes_and_goes(arm64_tarball, tmp_path):
    with boot_bare(MACHINES["6.1"], image.kernel(MACHINES["6.1"]), arm64_tarball, tmp_path) as guest:
        report = guest.run("cd /opt/pmusys; ./pmusys stat -j -o - getppid -- calls getppid 500").json()
        assert row(report, "getppid")["calls"] == 500 and event(report, "instructions")["status"] == "counting"
        assert 0 < row(report, "getppid")["values"]["instructions"]["mean"] < 1000

        guest.run("/opt/pmusys/install && systemctl is-enabled pmusysd.service pmusysd.socket")
        assert guest.run(f"stat -c '%a %G' {SOCKET}").stdout == "660 pmusys\n"
        # Only the journal's own socket gives a message this transport.
        assert guest.run("journalctl --sync; journalctl -q -o cat _COMM=pmusysd _TRANSPORT=journal").stdout
        table = guest.run(released_guide()[GUIDE_WITH_SYSTEMD])
        assert re.search(r"^filter +openat +\d", table.stdout + table.stderr, re.M), table

        # A group that only NSS knows, looked up from inside the unit's sandbox after an upgrade.
        guest.write("/var/lib/extrausers/group", "remote:x:4242:\n")
        guest.write("/etc/nsswitch.conf", "passwd: files\ngroup: files extrausers\n")
        guest.write("/etc/pmusys/pmusysd.conf", "[Daemon]\nGroup=remote\n")
        before = guest.run("systemctl show -p MainPID pmusysd").stdout
        guest.run("getent group remote && /opt/pmusys/install || { journalctl -u pmusysd -n 9; exit 1; }")
        assert guest.run("systemctl show -p MainPID pmusysd").stdout != before
        guest.run(f"chgrp remote {SOCKET}; setpriv --reuid 4242 --regid 4242 --clear-groups pmusys query openat")

        guest.run("/opt/pmusys/install --purge")
        guest.run("! systemctl cat pmusysd && ! pgrep pmusysd")
        assert guest.run("find /etc /run/pmusys* /usr/local /var/lib -name '*pmusys*'", status=None).stdout == ""


def test_an_old_kernel_is_told_what_it_lacks(tarball, tmp_path):
    with boot_bare(DEBIAN_11, debian_11_kernel(), tarball, tmp_path) as guest:
        assert guest.run("uname -r").stdout.startswith("5.10.")
        checks = guest.run("/opt/pmusys/pmusys doctor -j", status=69).json()["checks"]
        kernel, = (check for check in checks if check["name"] == "kernel")
        assert kernel["status"] == "failed"
        for text in (kernel["detail"], guest.run("/opt/pmusys/pmusys stat -- true", status=None).stderr):
            # From Linux 5.12, 5.15 and 5.18.
            assert all(name in text for name in ("atomics", "bpf_get_attach_cookie", "prev_state")), text
            # From 5.8 and before.
            assert not any(name in text for name in ("ring buffers", "iterators", "sys_enter", "CONFIG_")), text
