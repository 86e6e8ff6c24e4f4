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


@pytest.mark.kernel("6.1")
def test_the_probe_never_reads_through_null(guest):
    """This kernel takes such a read for a page fault, and can deadlock in it."""
    guest.start_service("[Profile default]\nCgroups=/system.slice\n")
    guest.run("perf record -qa -e page-faults -c 1 -d -o faults -- "
              "pmusys stat -o /dev/null --by fdtype -- bash -c 'sleep 0.2; ls / | cat'")
    addresses = [int(word, 16) for word in guest.run("perf script -i faults -F addr").stdout.split()]
    assert len(addresses) > 100 and min(addresses) >= 4096
