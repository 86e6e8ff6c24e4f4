"""The three ways to a working pmusys: the Debian package, meson install, and ./quickstart."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, SOURCE, machine, row
from harness.regions import region

# What dpkg and the account tools keep for themselves, whichever package comes and goes.
BOOKKEEPING = re.compile(r"/var/(lib/dpkg|log|cache)/|/etc/(passwd|group|shadow|gshadow|sub[ug]id)-$|/etc/\.pwd\.lock$")
MAN_PAGES = ["man1/pmusys.1", "man5/pmusysd.conf.5", "man8/pmusysd.8"]

# The daemon is scoped to the workload, which stops itself until the socket answers.
DAEMON_AND_QUERY = """
    ./calls hold open 1000 100 &
    workload=$!
    pmusysd --set Pids=$workload &
    daemon=$!
    trap 'kill $daemon; wait $daemon' EXIT
    until grep -q '^State:.T' /proc/$workload/status && pmusys status &>/dev/null; do
        kill -0 $daemon
        sleep 0.05
    done
    kill -CONT $workload
    wait $workload
    pmusys query -j openat
"""


def run(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def check_main_job(system):
    opens = row(system.run(DAEMON_AND_QUERY).json(), "openat")
    assert (opens["calls"], opens["errors"]) == (1000, 100)
    assert opens["values"]["cpu-time"]["mean"] > 0
    # With no daemon running, the client has to find the installed one.
    assert row(system.run("pmusys stat -j -o - getppid -- ./calls getppid 500").json(), "getppid")["calls"] == 500


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The folder with the source and binary packages of the working tree."""
    machine.require("dpkg-buildpackage", "dh", "git")
    folder = tmp_path_factory.mktemp("debian")
    tree = folder / "pmusys"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=SOURCE).splitlines():
        if (SOURCE / name).exists():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, tree / name)
    run("dpkg-buildpackage", "--no-sign", cwd=tree, env=os.environ | {"DEB_BUILD_OPTIONS": "nocheck noautodbgsym"})
    return folder


def test_the_package_declares_every_library_that_the_build_uses():
    declared = set(re.findall(r"^ ([\w.+-]+).*,$", (SOURCE / "debian/control").read_text(), re.M))
    assert set(run(SOURCE / "tests/install-packages", "--list", "libraries").split()) - declared == {"libc6-dev"}


@pytest.mark.needs("lintian")
def test_lintian_finds_no_error_and_no_warning(packages):
    run("lintian", "--allow-root", "--fail-on", "error,warning", *packages.glob("*.changes"))


def test_the_package_works_and_a_purge_leaves_nothing(packages, system):
    package, = packages.glob("pmusys_*.deb")
    shutil.copy(package, system.shared)
    # Some container images tell dpkg to leave documentation out.
    system.run(f"dpkg --path-include='/usr/share/*' --install {package.name}")

    assert {
        "/usr/bin/pmusys", "/usr/sbin/pmusysd", "/etc/pmusys/pmusysd.conf", "/etc/pmusys/pmusysd.conf.d",
        "/etc/systemd/system/multi-user.target.wants/pmusysd.service",
        "/etc/systemd/system/sockets.target.wants/pmusysd.socket",
        "/usr/share/bash-completion/completions/pmusys", "/usr/share/zsh/vendor-completions/_pmusys",
        *(f"/usr/share/man/{page}.gz" for page in MAN_PAGES),
    } <= set(system.changes())
    system.run("getent group pmusys; getent passwd pmusysd; systemd-analyze verify --man=no pmusysd.service")
    assert system.run("pmusys --version").stdout.split()[1] == package.name.split("_")[1]
    check_main_job(system)

    system.run("dpkg --purge pmusys")
    assert [path for path in system.changes() if not BOOKKEEPING.match(path)] == []
    system.run("test ! -e /run/pmusys")


def check_library(system, environment=""):
    """Builds the example as C and as C++, shared and static, with only what pkg-config says."""
    shutil.copy(SOURCE / "docs/example/table.c", system.shared)
    for build in ("cc table.c $(pkg-config --cflags --libs pmusys)",
                  "c++ -x c++ -std=c++11 table.c $(pkg-config --cflags --libs pmusys)",
                  "cc -static -std=c99 table.c $(pkg-config --static --cflags --libs pmusys)"):
        report = system.run(f"export PMUSYS_EVENTS=page-faults PMUSYS_REPORT=table.json {environment}; "
                            f"{build} -Wall -Wextra -pedantic -Werror -o table; ./table; cat table.json").json()
        assert region(report, "fill")["calls"] == 20 and region(report, "fill")["values"]["page-faults"]["total"] > 0


@pytest.mark.needs("c++")
def test_the_library_s_packages_are_enough_to_build_with(packages, system):
    for package in packages.glob("libpmusys*.deb"):
        shutil.copy(package, system.shared)
    system.run("dpkg --path-include='/usr/share/*' --install libpmusys*.deb")
    assert {"/usr/share/man/man3/libpmusys.3.gz", "/usr/share/man/man3/pmusys_begin.3.gz"} <= set(system.changes())
    check_library(system)


@pytest.mark.needs("git")
def test_meson_installs_a_clone_under_its_prefix(tmp_path, system):
    clone, staged, prefix = tmp_path / "clone", system.shared / "staged", "opt/pmusys"
    run("git", "-c", "safe.directory=*", "clone", "--quiet", SOURCE.as_uri(), clone)
    run("meson", "setup", "build", f"--prefix=/{prefix}", "--libdir=lib", "--buildtype=plain", "-Dtests=false",
        cwd=clone)
    run("meson", "install", "-C", "build", cwd=clone, env=os.environ | {"DESTDIR": str(staged)})
    shutil.rmtree(clone)

    files = {path for path in staged.rglob("*") if not path.is_dir()}
    assert all(path.is_relative_to(staged / prefix) for path in files), files
    assert {staged / prefix / "share/man" / page for page in MAN_PAGES} <= files
    unit = staged / prefix / "lib/systemd/system/pmusysd.service"
    assert f"ExecStart=/{prefix}/sbin/pmusysd" in unit.read_text().splitlines()

    system.run(f"cp -a staged/opt /; rm -r staged; systemd-sysusers /{prefix}/lib/sysusers.d/pmusys.conf")
    system.path += [f"/{prefix}/bin", f"/{prefix}/sbin"]
    check_main_job(system)
    check_library(system, f"PKG_CONFIG_PATH=/{prefix}/lib/pkgconfig LD_LIBRARY_PATH=/{prefix}/lib")


@pytest.mark.needs("root", "btf")
def test_quickstart_shows_the_calls_of_its_own_compile(spawn, tmp_path):
    # A minimal Debian has no procps, and so no kill but the shell's.
    for program in (*Path("/usr/bin").iterdir(), *Path("/usr/sbin").iterdir()):
        if program.name not in ("kill", "pkill", "pgrep", "ps") and not (tmp_path / program.name).is_symlink():
            (tmp_path / program.name).symlink_to(program)
    environment = os.environ | {"PMUSYS_BUILD": str(BUILD), "PATH": str(tmp_path)}
    output = spawn(SOURCE / "quickstart", cwd="/", env=environment).finish(timeout=10 * PATIENCE).check().stdout
    table, page = output.partition("== pmusys query --limit")[2].split("== pmusys query openat")
    assert re.search(r"^execve +\d", table, re.M), output
    assert re.search(r"^openat +\d", table, re.M), output
    # A compiler looks for each header in several places.
    assert "ENOENT" in page and "cc1" in page, output
