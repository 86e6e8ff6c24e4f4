"""./quickstart, and meson install after it."""

import re

import pytest

from harness import SOURCE
from harness.installed import MAN_PAGES, check_library, check_main_job
from harness.system import LONG_PATIENCE, System, bare_debian, copy_working_tree

PREFIX = "/opt/pmusys"


def check_meson_install(system):
    system.run("meson install -C pmusys/build --destdir /mnt/staged; rm -r pmusys", timeout=LONG_PATIENCE)
    staged = system.shared / "staged"
    files = {f"/{path.relative_to(staged)}" for path in staged.rglob("*") if not path.is_dir()}
    assert all(path.startswith(f"{PREFIX}/") for path in files), files
    assert {f"{PREFIX}/share/man/{page}" for page in MAN_PAGES} <= files
    system.run(f"cp -a staged/opt /; rm -r staged; grep -x ExecStart={PREFIX}/sbin/pmusysd "
               f"{PREFIX}/lib/systemd/system/pmusysd.service; test -s {PREFIX}/lib/sysusers.d/pmusys.conf")

    system.path += [f"{PREFIX}/bin", f"{PREFIX}/sbin"]
    check_main_job(system)
    check_library(system, f"PKG_CONFIG_PATH={PREFIX}/lib/pkgconfig LD_LIBRARY_PATH={PREFIX}/lib")


def test_on_a_bare_debian_13_it_builds_with_no_warning_and_measures_its_own_compile(spawn, scratch):
    system = System(spawn, scratch / "system", bare_debian("trixie"))
    system.share_network_settings()
    copy_working_tree(system.shared / "pmusys")
    output = system.run(f"grep ^13 /etc/debian_version; pmusys/quickstart -- -Dwerror=true -Dtests=false "
                        f"--prefix={PREFIX} --libdir=lib", timeout=LONG_PATIENCE).stdout

    table, page = output.partition("== pmusys query --limit")[2].split("== pmusys query openat")
    assert re.search(r"^execve +\d", table, re.M), output
    assert re.search(r"^openat +\d", table, re.M), output
    # A compiler looks for each header in several places.
    assert "ENOENT" in page and "cc1" in page, output
    assert " -Werror " in (system.shared / "pmusys/build/compile_commands.json").read_text()
    check_meson_install(system)


@pytest.mark.needs("root")
def test_where_dnf_fails_it_names_the_packages(spawn, tmp_path):
    """This dnf is a mock, on a PATH with no apt-get."""
    for name in ("cat", "dirname", "sed"):
        (tmp_path / name).symlink_to(f"/bin/{name}")
    (tmp_path / "dnf").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 1\n')
    (tmp_path / "dnf").chmod(0o755)

    result = spawn(SOURCE / "quickstart", env={"PATH": str(tmp_path)}).finish().check(69)
    asked = result.stdout.partition("--quiet\n")[2].splitlines()
    assert {"clang", "libbpf-devel >= 1.1", "zlib-devel"} <= set(asked) and "libcmocka-devel" not in asked
    assert re.findall(r"^    (.*)", result.stderr, re.M) == asked
