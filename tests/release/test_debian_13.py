"""tests/run, inside a bare Debian 13 on this machine's kernel."""

import os
import re

from harness.system import LONG_PATIENCE, System, bare_debian, copy_working_tree

PARTS = os.environ.get("PMUSYS_DEBIAN_13", "unit e2e")


def test_the_tests_pass_there(spawn, scratch):
    system = System(spawn, scratch / "system", bare_debian("trixie"))
    system.share_network_settings()
    copy_working_tree(system.shared / "pmusys")
    output = system.run(f"pmusys/tests/run {PARTS}", timeout=2 * LONG_PATIENCE).stdout
    print(output)
    assert re.search(r"^[1-9]\d* passed, 0 failed$", output, re.M)
