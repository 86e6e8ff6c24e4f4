"""Makes what the test machine boots: Debian's arm64 kernels and packages, and pmusys built against them.

Nothing here needs root. Downloads are cached outside the checkout, and shared between checkouts.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import SOURCE

# The package that always depends on Debian's current build of each kernel.
KERNELS = {"6.1": "linux-image-cloud-arm64", "6.12": "linux-image-6.12-cloud-arm64"}
# What the channel to the agent needs, in the order of loading. Some may be built in.
MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_console"]
# Unpacking the root file system is a large part of a boot, so what only a compiler or a reader needs stays out.
LEFT_OUT = re.compile(r"usr/(include|share/(doc|man|info|locale|perl|zoneinfo)|lib/python3[^/]*"
                      r"|lib/aarch64-linux-gnu/(gconv|perl|perl-base))/|.*\.a$")

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmusys"
BUILD = SOURCE / "build-arm64"

CROSS_FILE = """\
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot={sysroot}']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{sysroot}'
pkg_config_libdir = ['{sysroot}/usr/lib/aarch64-linux-gnu/pkgconfig', '{sysroot}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


@contextlib.contextmanager
def locked(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Apt:
    """apt for arm64, with a state of its own, on the Debian mirrors that this machine uses."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("lists/partial", "archives/partial", "none"):
            (folder / name).mkdir(parents=True)
        (folder / "sources.list").write_text(self.sources())
        settings = {
            "APT::Architecture": "arm64", "APT::Architectures": "arm64", "APT::Sandbox::User": "root",
            "Dir::Etc::SourceList": folder / "sources.list", "Dir::Etc::SourceParts": folder / "none",
            "Dir::State::Lists": folder / "lists", "Dir::State::status": "/dev/null", "Dir::Cache": folder,
            "Acquire::Languages": "none", "Acquire::Retries": 3, "Debug::NoLocking": "true",
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        run("apt-get", *self.options, "update", "--error-on=any")

    @staticmethod
    def sources():
        lines = run("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main",
                    "Identifier: Packages", "Origin: Debian", "Component: main").splitlines()
        if not lines:
            raise RuntimeError("apt knows no Debian mirror to fetch the test machine from: run apt-get update")
        return "".join(f"{line}\n" for line in sorted(set(lines)))

    def unpack(self, packages, into):
        """Unpacks the packages and what they depend on, without running their scripts."""
        run("apt-get", *self.options, "install", "-y", "--download-only", "--no-install-recommends", *packages)
        for archive in (self.folder / "archives").glob("*.deb"):
            run("dpkg-deb", "--extract", archive, into)

    def unpack_kernel(self, meta_package, into):
        package = re.search(r"Depends: (\S+)", run("apt-cache", *self.options, "depends", meta_package))[1]
        run("apt-get", *self.options, "download", package, cwd=self.folder)
        run("dpkg-deb", "--extract", next(self.folder.glob(f"{package}_*.deb")), into)


def pack(folder, archive, mode="wb"):
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
    listing = "".join(f"{name}\n" for name in names if not LEFT_OUT.match(name))
    with open(archive, mode) as output:
        subprocess.run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0"], input=listing.encode(),
                       stdout=output, cwd=folder, check=True)


def finish_root(root):
    """Does the little that the packages' scripts would have done."""
    for path in root.rglob("*"):
        # An absolute link would lead the cross linker out of the sysroot.
        if path.is_symlink() and (target := path.readlink()).is_absolute() and target.parts[1] != "dev":
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))
    shutil.copy(root / "usr/share/base-passwd/passwd.master", root / "etc/passwd")
    shutil.copy(root / "usr/share/base-passwd/group.master", root / "etc/group")
    (root / "etc/machine-id").write_text("0123456789abcdef" * 2 + "\n")
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost guest\n")
    (root / "usr/bin/awk").symlink_to("mawk")
    (root / "init").symlink_to("lib/systemd/systemd")


def keep_kernel(unpacked, folder):
    modules = folder / "root/lib/agent-modules"
    modules.mkdir(parents=True)
    shutil.copy(next(unpacked.glob("boot/vmlinuz-*")), folder / "vmlinuz")
    for order, name in enumerate(MODULES):
        for module in unpacked.rglob(f"{name}.ko*"):
            copy = shutil.copy(module, modules / f"{order}-{module.name}")
            if module.suffix == ".xz":
                run("unxz", copy)


def base():
    """Returns the cached folder with root/ (also the sysroot), root.cpio and a folder for each kernel."""
    packages = run(SOURCE / "tests/install-packages", "--list", "libraries", "guest").split()
    recipe = repr((packages, KERNELS, MODULES, LEFT_OUT.pattern))
    folder = CACHE / f"guest-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"

    with locked(CACHE):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                work, made = Path(name), Path(name, "made")
                made.mkdir()
                apt = Apt(work / "apt")
                apt.unpack(packages, made / "root")
                finish_root(made / "root")
                pack(made / "root", made / "root.cpio")
                for version, package in KERNELS.items():
                    apt.unpack_kernel(package, work / version)
                    keep_kernel(work / version, made / version)
                (made / "cross.ini").write_text(CROSS_FILE.format(sysroot=folder / "root"))
                made.rename(folder)
    return folder


def build(cached):
    """Cross-builds this checkout."""
    with locked(BUILD):
        cross_file = cached / "cross.ini"
        workloads = sorted(path.name for path in (SOURCE / "tests/workloads").iterdir())
        stamp, setup = BUILD / "setup", f"{cross_file} {workloads}"
        if not stamp.exists() or stamp.read_text() != setup:
            shutil.rmtree(BUILD / "meson", ignore_errors=True)
            run("meson", "setup", BUILD / "meson", SOURCE, "--cross-file", cross_file, "--prefix=/usr",
                "-Dwerror=true")
            stamp.write_text(setup)
        run("ninja", "-C", BUILD / "meson")


def install(root):
    """Lays the build out under `root`, with the workloads and the agent on the PATH."""
    with locked(BUILD):
        run("meson", "install", "-C", BUILD / "meson", "--no-rebuild", "--destdir", root)
        shutil.copytree(SOURCE / "tests/vm/root", root, symlinks=True, dirs_exist_ok=True)
        programs = root / "usr/local/bin"
        programs.mkdir(parents=True)
        for folder in ("workloads", "vm"):
            for path in (BUILD / "meson/tests" / folder).iterdir():
                if path.is_file() and os.access(path, os.X_OK):
                    shutil.copy(path, programs)


def make(kernel, folder, files):
    """Returns the paths of the kernel and of an initramfs, which is made in `folder` with `files` in /root."""
    cached = base()
    build(cached)
    install(folder / "root")
    shutil.copytree(cached / kernel / "root", folder / "root", dirs_exist_ok=True)
    (folder / "root/root").mkdir()
    for file in files:
        shutil.copy(file, folder / "root/root")
    # The kernel unpacks archives that follow one another, each over the last.
    initramfs = shutil.copy(cached / "root.cpio", folder / "initramfs")
    pack(folder / "root", initramfs, "ab")
    return cached / kernel / "vmlinuz", initramfs
