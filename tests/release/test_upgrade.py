"""From the package of the last release to this one."""

import re
import shutil
import socket

import pytest

from harness import PATIENCE, row
from harness.installed import VERSION, build_debs, leftovers, with_daemon
from harness.system import copy_working_tree
from released import GUIDE_WITH_SYSTEMD, released_guide, unpack_released

# Lines that each section of that release's guide must still print.
EXPECTED = {
    "A parallel build": [r"^execve +\d+", r"^cc1 +ENOENT +\d+", r"^cc1 +ok +\d+"],
    "Redis under load": [r"^write +tcp +10\.0k", r"^write +file ", "/BYTE"],
    "Before and after a change": [r"^read +\S", "^read got dearer$"],
    "The paths behind failed calls": [r"^ +\d+ /\S+$", r'execve\(".*/cc1", .* = 0$'],
    "Counters between two source lines": [r"^touch +100 .* 80\d +8\b"],
}
CONFIGURE = """
    sed -i 's/^#Events=.*/Events=page-faults/; s/^#Measure=.*/Measure=all/; s/^#Exclude=/Exclude=getppid/' \
        /etc/pmusys/pmusysd.conf
    printf '[Profile default]\nBy=result\n' >/etc/pmusys/pmusysd.conf.d/mine.conf
"""
SAVE = "pmusys stat getppid -j -o {0}.json -- ./calls getppid {1}"


def effect_of_configuration(system):
    report = system.run(with_daemon("pmusys query -j openat --by result")).json()
    opens = row(report, result="ENOENT")
    return opens["calls"], opens["measured"], "page-faults" in opens["values"], "cycles" in opens["values"]


@pytest.mark.needs("make", "cc", "jq", "redis-server", "redis-benchmark", "uprobes")
def test_the_configuration_a_report_and_the_guide_survive(system, tmp_path):
    old_tree = unpack_released(tmp_path / "old/pmusys")
    shutil.copytree(old_tree / "docs/example", system.shared / "example")
    for tree, name in ((old_tree, "old.deb"), (copy_working_tree(tmp_path / "new/pmusys"), "new.deb")):
        shutil.copy(*build_debs(tree).glob("pmusys_*.deb"), system.shared / name)

    system.run(f"dpkg --install old.deb; {CONFIGURE} cp -r /etc/pmusys configured; {SAVE.format('old', 500)}")
    assert system.run("pmusys --version").stdout == "pmusys 0.1.0\n"
    assert effect_of_configuration(system) == (100, 100, True, False)

    # dpkg asks about a changed file; this is its default answer.
    system.run("dpkg --force-confold --install new.deb; diff -r -x '*.dpkg-dist' configured /etc/pmusys")
    assert system.run("pmusys --version").stdout == f"pmusys {VERSION}\n"
    system.run("test -L /etc/systemd/system/multi-user.target.wants/pmusysd.service; pmusysd --check")
    assert effect_of_configuration(system) == (100, 100, True, False)

    difference = system.run(f"{SAVE.format('new', 700)}; pmusys diff old.json new.json").stdout
    assert re.search(r"^getppid .*\b700\b.*\+40", difference, re.M), difference

    scripts = released_guide()
    assert list(scripts) == [*EXPECTED, GUIDE_WITH_SYSTEMD]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for title, patterns in EXPECTED.items():
        output = system.run(f"cd example; PORT={port}; exec 2>&1\n{scripts[title]}", timeout=3 * PATIENCE).stdout
        for pattern in patterns:
            assert re.search(pattern, output, re.M), (pattern, output)

    system.run("dpkg --purge pmusys")
    assert leftovers(system) == ["/etc/pmusys", "/etc/pmusys/pmusysd.conf.d", "/etc/pmusys/pmusysd.conf.d/mine.conf"]
