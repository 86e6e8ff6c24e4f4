"""Makes what a test machine boots: Debian's kernels and packages, and pmusys built against them.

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

# What the channel to the agent needs, in the order of loading. Some may be built in.
MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci",
           "virtio_console"]
# For tests to load, from /lib/NAME.ko.
TEST_MODULES = ["brd"]
# Unpacking the root file system is a large part of a boot, so what only a compiler or a reader needs stays out.
LEFT_OUT = re.compile(r"usr/(include|share/(doc|man|info|locale|perl|zoneinfo)|lib/python3[^/]*"
                      r"|lib/[^/]*-linux-gnu/(gconv|perl|perl-base))/|.*\.a$")

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmusys"

CROSS_FILE = """\
[binaries]
c = ['{cpu}-linux-gnu-gcc', '--sysroot={sysroot}']
ar = '{cpu}-linux-gnu-ar'
strip = '{cpu}-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '{sysroot}'
pkg_config_libdir = ['{sysroot}/usr/lib/{cpu}-linux-gnu/pkgconfig', '{sysroot}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = '{cpu}'
cpu = '{cpu}'
endian = 'little'
"""


class Unavailable(Exception):
    """Debian's mirror does not have a kernel, or cannot be reached."""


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
    """apt for one architecture, with a state of its own, on the Debian mirrors that this machine uses."""

    def __init__(self, folder, architecture, unstable=False):
        self.folder = folder
        for name in ("lists/partial", "archives/partial", "none"):
            (folder / name).mkdir(parents=True)
        (folder / "sources.list").write_text(self.sources(unstable))
        settings = {
            "APT::Architecture": architecture.debian, "APT::Architectures": architecture.debian,
            "APT::Sandbox::User": "root",
            "Dir::Etc::SourceList": folder / "sources.list", "Dir::Etc::SourceParts": folder / "none",
            "Dir::State::Lists": folder / "lists", "Dir::State::status": "/dev/null", "Dir::Cache": folder,
            "Acquire::Languages": "none", "Acquire::Retries": 3, "Debug::NoLocking": "true",
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        run("apt-get", *self.options, "update", "--error-on=any")

    @staticmethod
    def sources(unstable):
        source = "$(REPO_URI) sid" if unstable else "$(REPO_URI) $(RELEASE)"
        lines = run("apt-get", "indextargets", "--format", f"deb {source} main", "Identifier: Packages",
                    "Label: Debian" if unstable else "Origin: Debian", "Component: main").splitlines()
        if not lines:
            raise RuntimeError("apt knows no Debian mirror to fetch the test machine from: run apt-get update")
        return "".join(f"{line}\n" for line in sorted(set(lines)))

    def unpack(self, packages, into):
        """Unpacks the packages and what they depend on, without running their scripts."""
        run("apt-get", *self.options, "install", "-y", "--download-only", "--no-install-recommends", *packages)
        for archive in (self.folder / "archives").glob("*.deb"):
            run("dpkg-deb", "--extract", archive, into)

    def kernel_packages(self, package):
        """The package and those of its dependencies that are parts of the kernel."""
        depends = run("apt-cache", *self.options, "depends", package)
        parts = re.findall(r"^ +Depends: (linux-(?:image|binary|modules)-\S+)", depends, flags=re.M)
        return {package}.union(*map(self.kernel_packages, parts))

    def unpack_kernel(self, meta_package, into):
        run("apt-get", *self.options, "download", *self.kernel_packages(meta_package), cwd=self.folder)
        patterns = ["*/vmlinuz*", *(f"*/{name}.ko*" for name in MODULES + TEST_MODULES)]
        into.mkdir()
        for archive in self.folder.glob("*.deb"):
            # tar fails for the patterns that this package has nothing for.
            subprocess.run(["sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --wildcards "$@"', archive, *patterns],
                           cwd=into, stderr=subprocess.DEVNULL)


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
    shutil.copy(max(unpacked.rglob("vmlinuz*"), key=lambda path: path.lstat().st_size), folder / "vmlinuz")
    for order, name in enumerate(MODULES + TEST_MODULES):
        for module in unpacked.rglob(f"{name}.ko*"):
            copy = shutil.copy(module, modules / f"{order}-{module.name}" if name in MODULES else modules.parent)
            if module.suffix == ".xz":
                run("unxz", copy)


def cached(kind, recipe, fill):
    """Returns the cached folder for a recipe. If it is new, fill(folder, scratch, final_path) makes it."""
    folder = CACHE / f"{kind}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    with locked(CACHE):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as name:
                made = Path(name, "made")
                made.mkdir()
                fill(made, Path(name), folder)
                made.rename(folder)
    return folder


def base(architecture):
    """Returns the folder with root/ (also the sysroot), root.cpio and meson's cross file."""
    packages = run(SOURCE / "tests/install-packages", "--list", "libraries", "guest").split()

    def fill(folder, scratch, final_path):
        Apt(scratch / "apt", architecture).unpack(packages, folder / "root")
        finish_root(folder / "root")
        pack(folder / "root", folder / "root.cpio")
        (folder / "cross.ini").write_text(CROSS_FILE.format(sysroot=final_path / "root", cpu=architecture.cpu))

    return cached(f"root-{architecture.debian}", (packages, LEFT_OUT.pattern), fill)


def extra(architecture, group):
    """Returns a folder with a group of tests/packages unpacked, for what the machines do not always need."""
    packages = run(SOURCE / "tests/install-packages", "--list", group).split()

    def fill(folder, scratch, _):
        Apt(scratch / "apt", architecture).unpack(packages, folder / "root")

    return cached(f"extra-{architecture.debian}", packages, fill) / "root"


def addition(architecture, group):
    """Returns an archive of what a group of tests/packages adds to the root file system."""
    usual, more = base(architecture) / "root", extra(architecture, group)

    def fill(folder, scratch, _):
        def already_there(inside, names):
            there = usual / Path(inside).relative_to(more)
            return [name for name in names if os.path.lexists(there / name) and not (there / name).is_dir()]

        shutil.copytree(more, scratch / "root", symlinks=True, ignore=already_there)
        pack(scratch / "root", folder / "root.cpio")

    return cached(f"addition-{architecture.debian}", (usual, more), fill) / "root.cpio"


def kernel(machine):
    """Returns the folder with vmlinuz, and its modules under root/."""
    def fill(folder, scratch, _):
        try:
            Apt(scratch / "apt", machine.architecture, machine.unstable).unpack_kernel(machine.package, scratch / "k")
        except RuntimeError as error:
            raise Unavailable(f"cannot fetch {machine.package}: {str(error).splitlines()[-1]}") from error
        keep_kernel(scratch / "k", folder)

    return cached(machine.package, (machine.unstable, MODULES, TEST_MODULES), fill)


def build(architecture):
    """Builds this checkout against the machine's libraries, and returns meson's folder."""
    cross_file = base(architecture) / "cross.ini"
    folder = SOURCE / f"build-{architecture.debian}"
    with locked(folder):
        workloads = sorted(path.name for path in (SOURCE / "tests/workloads").iterdir())
        stamp, setup = folder / "setup", f"{cross_file} {workloads}"
        if not stamp.exists() or stamp.read_text() != setup:
            shutil.rmtree(folder / "meson", ignore_errors=True)
            run("meson", "setup", folder / "meson", SOURCE, "--cross-file", cross_file, "--prefix=/usr",
                "-Dwerror=true")
            stamp.write_text(setup)
        run("ninja", "-C", folder / "meson")
    return folder / "meson"


def install(built, root):
    """Lays a build out under `root`, with the workloads and the agent on the PATH."""
    with locked(built.parent):
        run("meson", "install", "-C", built, "--no-rebuild", "--destdir", root)
        shutil.copytree(SOURCE / "tests/vm/root", root, symlinks=True, dirs_exist_ok=True)
        programs = root / "usr/local/bin"
        programs.mkdir(parents=True)
        for folder in ("workloads", "library", "vm"):
            for path in (built / "tests" / folder).iterdir():
                if path.is_file() and os.access(path, os.X_OK):
                    shutil.copy(path, programs)


def make(machine, folder, files):
    """Returns the paths of the kernel and of an initramfs, which is made in `folder` with `files` in /root."""
    fetched = kernel(machine)
    install(build(machine.architecture), folder / "root")
    shutil.copytree(fetched / "root", folder / "root", dirs_exist_ok=True)
    (folder / "root/root").mkdir()
    for file in files:
        shutil.copy(file, folder / "root/root")
    # The kernel unpacks archives that follow one another, each over the last.
    initramfs = shutil.copy(base(machine.architecture) / "root.cpio", folder / "initramfs")
    if machine.has_podman:
        with open(initramfs, "ab") as output:
            output.write(addition(machine.architecture, "guest-podman").read_bytes())
    pack(folder / "root", initramfs, "ab")
    return fetched / "vmlinuz", initramfs
