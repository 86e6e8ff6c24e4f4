"""The recipes in docs/dashboards.md, as they stand but for the socket's path."""

import re
import sys

import pytest

from harness import SOURCE


def recipe(title, pmusysd):
    text = (SOURCE / "docs/dashboards.md").read_text()
    code = re.search(rf"^### {title}\n.*?^```\w+\n(.*?)^```", text, re.M | re.S)[1]
    assert code.count("/run/pmusys/pmusysd.sock") == 1
    return code.replace("/run/pmusys/pmusysd.sock", str(pmusysd.socket))


@pytest.mark.needs("curl", "jq")
def test_curl(calls, daemon, spawn):
    work = calls("open", 5000, 0, "hold")
    pmusysd = daemon(work)
    work.go()

    lines = spawn("bash", "-o", "pipefail", "-c", recipe("curl", pmusysd)).finish().check().stdout
    assert re.search(r"^openat\t5000\t[\d.]+$", lines, re.M)


def test_python(calls, daemon, spawn):
    work = calls("open", 50, 0, "hold", "open", 700, 0, "hold")
    pmusysd = daemon(work)
    work.go()
    poller = spawn(sys.executable, "-c", recipe("Python", pmusysd).replace("sleep(1)", "sleep(0.05)"))

    assert poller.stdout.readline().startswith("0 openat in ")
    work.go()
    seen = 0
    while seen < 700:
        seen += int(poller.stdout.readline().split()[0])
    assert seen == 700
