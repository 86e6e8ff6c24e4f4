"""The RPMs, built with Debian's rpm against Debian's libraries. No Fedora is involved."""

import shutil
from pathlib import Path

import pytest

from harness import SOURCE, machine
from harness.installed import MAN_PAGES, VERSION, check_library, check_main_job, leftovers
from harness.system import copy_working_tree, run

SPEC = SOURCE / "packaging/rpm/pmusys.spec"


@pytest.fixture(scope="module")
def rpms(tmp_path_factory):
    """The path of each, by its name."""
    machine.require("rpmbuild")
    top = tmp_path_factory.mktemp("rpm")
    tree = copy_working_tree(top / "SOURCES" / f"pmusys-{VERSION}")
    run("tar", "-czf", f"{tree}.tar.gz", tree.name, cwd=tree.parent)
    for source in (SOURCE / "systemd/pmusys.sysusers", "/usr/share/javascript/dygraphs/dygraph.min.js"):
        shutil.copy(source, tree.parent)
    run("rpmbuild", "--load", Path(__file__).with_name("fedora.macros"), "--define", f"_topdir {top}", "--nodeps",
        "-ba", SPEC)
    return {path.name.partition(f"-{VERSION}")[0]: path for path in top.glob("RPMS/*/*.rpm")}


def query(rpm, option):
    return run("rpm", "--query", "--package", option, rpm).splitlines()


def test_what_they_hold_and_ask_for(rpms):
    assert set(rpms) == {"pmusys", "pmusys-libs", "pmusys-devel"}
    assert {"/usr/bin/pmusys", "/usr/sbin/pmusysd", "/usr/lib/systemd/system/pmusysd.service",
            *(f"/usr/share/man/{page}" for page in MAN_PAGES)} <= set(query(rpms["pmusys"], "--list"))
    assert "cn /etc/pmusys/pmusysd.conf" in query(rpms["pmusys"], "--qf=[%{FILEFLAGS:fflags} %{FILENAMES}\n]")
    assert "libbpf.so.1()(64bit)" in query(rpms["pmusys"], "--requires")
    assert "libpmusys.so.0()(64bit)" in query(rpms["pmusys-libs"], "--provides")
    assert query(rpms["pmusys"], "--licensefiles") and query(rpms["pmusys-libs"], "--licensefiles")
    # An unknown macro is left as it is.
    assert "%" not in "".join(query(rpms["pmusys"], "--scripts"))


def test_they_work_and_erasing_keeps_only_what_is_the_user_s(rpms, system):
    for rpm in rpms.values():
        shutil.copy(rpm, system.shared)
    rpm = "rpm --dbpath /mnt/database --nodeps"
    system.run(f"{rpm} --force-debian --install *.rpm")
    system.run("getent group pmusys; getent passwd pmusysd; systemd-analyze verify --man=no pmusysd.service")
    check_main_job(system)
    check_library(system, "PKG_CONFIG_PATH=/usr/lib64/pkgconfig LD_LIBRARY_PATH=/usr/lib64", static=False)

    system.run("echo '# mine' >>/etc/pmusys/pmusysd.conf; mkdir -p /var/lib/pmusys; touch /var/lib/pmusys/kept")
    system.run(f"{rpm} --force-debian --erase {' '.join(rpms)}")
    assert {path for path in leftovers(system) if "pmusys" in path} == {
        "/etc/pmusys", "/etc/pmusys/pmusysd.conf.rpmsave", "/var/lib/pmusys", "/var/lib/pmusys/kept"}
