"""Runs the guide's commands as they are written, and checks what it says that they show."""

import os
import re
import shutil
import socket

import pytest

from harness import BUILD, PMUSYS, SOURCE, guide

# For each section: what it needs, and lines that it must print.
EXPECTED: dict[str, tuple[list[str], list[str]]] = {
    "A parallel build": (
        ["make", "cc"], [r"^execve +\d+", r"^CPU [\d.]+m?s = user", r"^cc1 +ENOENT +\d+", r"^cc1 +ok +\d+"]),
    "Why is this call slow?": (["make", "cc"], [r"^ +\d+% .* fsnotify$", r"^openat +fsnotify .* \+"]),
    "What is it waiting for?": ([], [r"^ +\d+% +\d+% +\[woken by sleep\]$", "BLOCKED/CALL"]),
    "Redis under load": (
        ["redis-server", "redis-benchmark"],
        [r"^write +tcp +30\.0k", r"^write +file ", "/BYTE", "Each thread's totals"]),
    "Before and after a change": (
        [], [r"^read +20\.00k", r"^\(scope\) ", r"^(FAIL|undecided) cpu-time=5%", "per operation, of 20000"]),
    "Against a saved baseline": ([], [r"^pmusys: page-faults=5%: .* over the limit", "^regression$"]),
    guide.KERNELS: (["perf"], [r"^after: .* 2 reports", r"^\(all\) +4\.0", "^The functions whose"]),
    "The paths behind failed calls": (["make", "cc", "jq"], [r"^ +\d+ /\S+$", r'execve\(".*/cc1", .* = 0$']),
    "Counters between two source lines": (["make", "cc", "uprobes"], [r"^touch +100 .* 80\d +8\b"]),
    "Counters in your own program": (["cc", "pkg-config"], [r"^fill +20 +page-faults +\d+"]),
}


def script_of(title):
    # On a busy machine a comparison of times takes as long as it needs.
    script = guide.scripts()[title].replace("pmusys compare", "pmusys compare --max-runs 4")
    if title != guide.KERNELS:
        return script
    # This machine has one kernel and may have no PMU, so the boots are pretended and the event is replaced.
    first, save, rest = script.replace("\\\n", "").replace("instructions", "page-faults").split("\n", 2)
    return f"""{first}
        uname() {{ echo $kernel; }}
        for kernel in 6.1.0 6.12.0; do for n in 1 2; do {save}; done; done
        {rest}"""


def test_every_section_is_run():
    assert list(guide.scripts()) == [guide.INCIDENT, *EXPECTED, guide.PROGRAMS, guide.SECCOMP]


@pytest.mark.parametrize("title", [
    pytest.param(title, marks=pytest.mark.needs("root", "btf", *needs)) for title, (needs, _) in EXPECTED.items()])
def test_section(title, spawn, scratch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {
        "PATH": f"{PMUSYS.parent}:{os.environ['PATH']}", "PMUSYS_SOCKET": "private", "PORT": str(port),
        "PKG_CONFIG_PATH": f"{BUILD}/meson-uninstalled", "LD_LIBRARY_PATH": f"{BUILD}/lib/pmusys",
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    folder = shutil.copytree(SOURCE / "docs/example", scratch / "example")

    result = spawn("bash", "-c", script_of(title), cwd=folder, env=environment).finish().check()
    for pattern in EXPECTED[title][1]:
        assert re.search(pattern, result.stdout + result.stderr, re.M), (pattern, result.stdout, result.stderr)
