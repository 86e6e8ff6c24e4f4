"""The stack sampler on a PMU driver, under the shipped unit, and on a machine that is idle."""

import re

import pytest

from guest import words
from harness import row
from harness.stacks import hottest_path, share_under, shares, weights


def test_stacks_by_hardware_events(guest):
    """QEMU notices the overflow of a general counter only at the next exception. So cycles get the cycle counter,
    and instructions a call that is many timer interrupts long."""
    def stacks(syscall, event, *arguments):
        report = guest.stat(syscall, "-e", "instructions", "-F", 10000, *arguments)
        paths = weights(report["stacks"], syscall)
        assert report["stacks"]["event"] == event
        assert sum(paths.values()) == pytest.approx(row(report, syscall)["values"]["instructions"]["total"], rel=0.15)
        return hottest_path(paths)

    guest.use_one_cpu()
    guest.start_service("[Profile default]\nEvents=instructions\n")
    assert "link_path_walk" in stacks("newfstatat", "cycles", "-g", "--", "causes", "deep", 100)
    assert "vfs_read" in stacks("pread64", "instructions", "--stack-event", "instructions", "--",
                                "calls", "pread", 200, 1 << 20)

    # With no counter free, -g falls back on the timer.
    full = ["-e", "cycles,r08,r11,r08:k,r11:k,r08:u", "--", "true"]
    assert guest.stat("-g", *full)["stacks"]["event"] == "cpu-clock"
    assert "no hardware counter is free" in guest.run(words("pmusys", "stat", "--stack-event", "cycles", *full),
                                                      status=125).stderr


@pytest.mark.kernel("6.12")
def test_the_account_and_waits(guest):
    guest.use_one_cpu()
    guest.start_service()
    truth = guest.run("pmusys stat -e cpu-time -F 4000 -j -o report -- causes thirds 50").stdout
    user, faults, pread, madvise = map(int, truth.split())
    parts = shares(guest.run("cat report").json()["account"])
    for part, ns in (("user", user), ("faults", faults), ("syscalls", pread + madvise)):
        assert parts[part] == pytest.approx(ns / (user + faults + pread + madvise), rel=0.15), parts

    stacks = guest.stat("--stack-event", "blocked-time", "--", "causes", "pipe", 20)["stacks"]
    assert {("read", "pipe-writer"), ("clock_nanosleep", "(irq)")} <= {
        (item["root"], item["waker"]) for item in stacks["items"]}
    assert "read(0</etc/passwd>, " in guest.run("pmusys trace read -- head -c 1 </etc/passwd").stderr

    report = guest.stat("-g", "--stack-event", "cpu-time", "-F", 4000, "--", "causes", "filter", 30, "later")
    assert share_under(weights(report["stacks"], "write"), "bpf_prog_later") > 0.1
    guest.run("insmod /lib/brd.ko rd_nr=1 rd_size=65536")
    report = guest.stat("read", "--stack-event", "cpu-time", "-F", 10000, "--",
                        "dd", "if=/dev/ram0", "of=/dev/null", "iflag=direct", "bs=1M")
    guest.run("rmmod brd")
    assert share_under(weights(report["stacks"], "read"), r"brd_\w+ \[brd\]") > 0.02


@pytest.mark.kernel("6.12")
def test_an_idle_cpu_is_woken_at_most_10_times_a_second_and_a_new_one_is_sampled(guest):
    def wakeups():
        """Of the second CPU, by the sampler's timer, in 10 s."""
        script = guest.run("""
            perf record -qN -o timers -C 1 -e timer:hrtimer_expire_entry -- sleep 10
            perf script -i timers""").stdout
        return len(re.findall("function=perf_swevent_hrtimer", script))

    guest.start_service()
    guest.run("sleep 3")
    assert 10 < wakeups() <= 90

    guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 5")
    guest.run("pmusys mark back; taskset -c 1 causes deep 1000")
    assert guest.get("/v1/syscalls", since="back", comm="causes")["account"]["samples"] >= 5
