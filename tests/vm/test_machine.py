"""The test machine has what the other guest tests rest on."""

import pytest


def test_it_runs_the_kernel_that_was_asked_for_under_systemd(guest):
    assert guest.run("uname -r").stdout.startswith(guest.kernel + ".")
    assert guest.run("cat /proc/1/comm").stdout == "systemd\n"
    assert guest.run("id -Gn", user="member").stdout.split() == ["member", "pmusys"]
    assert guest.run("id -Gn", user="outsider").stdout.split() == ["outsider"]


def test_its_pmu_counts_a_loop_of_known_length(guest):
    def instructions(turns):
        return int(guest.run(f"perf stat -x, -e instructions:u calls spin {turns}").stderr.split(",")[0])

    # Each turn is a subtraction and a branch.
    assert instructions(2_000_000) - instructions(1_000_000) == pytest.approx(2_000_000, rel=0.01)


def test_it_runs_32_bit_programs(guest):
    lines = guest.run("strace arm-calls").stderr.splitlines()
    assert sum(line.startswith("getppid(") for line in lines) == 1000
    assert sum(line.startswith("openat(") and "ENOENT" in line for line in lines) == 100
