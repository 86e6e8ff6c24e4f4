"""The Debian packages."""

import re
import shutil

import pytest

from harness import SOURCE
from harness.installed import MAN_PAGES, VERSION, build_debs, check_library, check_main_job, leftovers
from harness.system import copy_working_tree, run


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return build_debs(copy_working_tree(tmp_path_factory.mktemp("debian") / "pmusys"))


def test_the_packages_have_the_project_s_version():
    assert (SOURCE / "debian/changelog").read_text().startswith(f"pmusys ({VERSION}) ")
    assert re.findall(r"^Version: +(.*)", (SOURCE / "packaging/rpm/pmusys.spec").read_text(), re.M) == [VERSION]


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

    system.run("mkdir -p /var/lib/pmusys; touch /var/lib/pmusys/kept; dpkg --remove pmusys")
    assert {"/etc/pmusys/pmusysd.conf", "/var/lib/pmusys/kept"} <= set(system.changes())
    system.run("dpkg --purge pmusys")
    assert leftovers(system) == []
    system.run("test ! -e /run/pmusys")


@pytest.mark.needs("c++")
def test_the_library_s_packages_are_enough_to_build_with(packages, system):
    for package in packages.glob("libpmusys*.deb"):
        shutil.copy(package, system.shared)
    system.run("dpkg --path-include='/usr/share/*' --install libpmusys*.deb")
    assert {"/usr/share/man/man3/libpmusys.3.gz", "/usr/share/man/man3/pmusys_begin.3.gz"} <= set(system.changes())
    check_library(system)
