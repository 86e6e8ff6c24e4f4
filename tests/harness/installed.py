"""Makes Debian packages, and checks a pmusys that has been installed into a System."""

import os
import re
import shutil

from harness import SOURCE, machine, row
from harness.regions import region
from harness.system import run

# What the package managers and the account tools keep for themselves, whichever package comes and goes.
BOOKKEEPING = re.compile(r"/var/(lib/dpkg|log|cache)/|/etc/(passwd|group|shadow|gshadow|sub[ug]id)-$|/etc/\.pwd\.lock$")
MAN_PAGES = ["man1/pmusys.1", "man5/pmusysd.conf.5", "man8/pmusysd.8"]
VERSION = re.findall(r"^  version: '(.*)',$", (SOURCE / "meson.build").read_text(), re.M)[0]


def build_debs(tree):
    """Returns the folder above the tree, which then has the source and binary packages."""
    machine.require("dpkg-buildpackage", "dh")
    run("dpkg-buildpackage", "--no-sign", cwd=tree, env=os.environ | {"DEB_BUILD_OPTIONS": "nocheck noautodbgsym"})
    return tree.parent


def with_daemon(script, options=""):
    """A script that runs after a daemon, which is scoped to it, has seen 1000 opens of which 100 fail."""
    return f"""
        ./calls hold open 1000 100 &
        workload=$!
        pmusysd --set Pids=$workload {options} &
        daemon=$!
        trap 'kill -KILL $(jobs -p) 2>/dev/null' ERR
        trap 'kill $daemon; wait $daemon' EXIT
        until grep -q '^State:.T' /proc/$workload/status && pmusys status &>/dev/null; do
            kill -0 $daemon
            sleep 0.05
        done
        kill -CONT $workload
        wait $workload
        {script}
    """


def leftovers(system):
    return [path for path in system.changes() if not BOOKKEEPING.match(path)]


def check_main_job(system):
    opens = row(system.run(with_daemon("pmusys query -j openat")).json(), "openat")
    assert (opens["calls"], opens["errors"]) == (1000, 100)
    assert opens["values"]["cpu-time"]["mean"] > 0
    # With no daemon running, the client has to find the installed one.
    assert row(system.run("pmusys stat -j -o - getppid -- ./calls getppid 500").json(), "getppid")["calls"] == 500


def check_library(system, environment="", static=True):
    """Builds the example as C and as C++, shared and static, with only what pkg-config says."""
    shutil.copy(SOURCE / "docs/example/table.c", system.shared)
    for build in ("cc table.c $(pkg-config --cflags --libs pmusys)",
                  "c++ -x c++ -std=c++11 table.c $(pkg-config --cflags --libs pmusys)",
                  *["cc -static -std=c99 table.c $(pkg-config --static --cflags --libs pmusys)"] * static):
        report = system.run(f"export PMUSYS_EVENTS=page-faults PMUSYS_REPORT=table.json {environment}; "
                            f"{build} -Wall -Wextra -pedantic -Werror -o table; ./table; cat table.json").json()
        assert region(report, "fill")["calls"] == 20 and region(report, "fill")["values"]["page-faults"]["total"] > 0
