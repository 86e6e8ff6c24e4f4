"""What the client needs systemd, a PMU or the whole machine for."""

import re

import pytest

from harness import guide, row
from harness.output import table


@pytest.mark.kernel("6.1")
def test_a_unit_and_the_whole_machine(guest):
    """One test, since most of the time goes on starting the daemon."""
    guest.start_service()
    check_the_guide_measures_a_units_seccomp_filter(guest)
    check_all_processes_are_measured_without_pmusys_feeding_its_own_trace(guest)


def check_the_guide_measures_a_units_seccomp_filter(guest):
    text = guest.run(guide.scripts()[guide.SECCOMP]).stdout

    assert re.search("^Warning: .*seccomp", text, re.M)
    rows = table(text, "SYSCALL")
    assert {each["SYSCALL"] for each in rows} == {"openat", "close"} and {"CYCLES", "IPC"} <= set(rows[0])
    assert {(each["REGION"], each["SYSCALL"]) for each in table(text, "REGION")} >= {
        ("filter", "openat"), ("filter", "close")}


def check_all_processes_are_measured_without_pmusys_feeding_its_own_trace(guest):
    report = guest.run("pmusys stat getppid -a --by comm -j -o - -- calls getppid 321").json()
    assert row(report, comm="calls")["calls"] == 321

    text = guest.run("pmusys trace -a read,write,sendto,sendmsg -o - -- calls write 40 1234").stdout
    assert text.count(", 1234) = 1234") == 40 and " pmusysd " not in text
