"""Counters on the kernel's real PMU driver: taken by others, lost with their CPU, and too few."""

import re
import signal

import pytest

from harness import event, row

CONFIG = "[Profile default]\nEvents=cycles,instructions\nMeasure=all\nSyscalls=getsid\n"
GETSID = 156  # a call that nothing else in the guest makes
CALLS = 200
# All seven counters: the one that only counts cycles, and six general ones.
HOG_EVENTS = ",".join(["cycles:D"] + ["instructions:D"] * 6)
CPU1_ONLINE = "/sys/devices/system/cpu/cpu1/online"
RECOVERY_SECONDS = 5
# Unlike encodings of the two events that QEMU has, so that none shares a counter with another.
MORE_EVENTS = ["r08", "r08:k", "r08:u", "instructions:k", "instructions:u", "r08:uk"]


def hold_counters(guest, cpu):
    hog = guest.start(f"perf stat -C {cpu} -e {HOG_EVENTS} -- sh -c 'touch held; exec sleep 1000'")
    guest.wait_until("rm held 2>/dev/null")
    return hog


def measure_on(guest, cpu):
    """The report of just a burst of calls on that CPU."""
    guest.run(f"pmusys mark burst && taskset -c {cpu} calls syscall {CALLS} {GETSID}")
    return guest.get("/v1/syscalls", since="burst")


def assert_counts_on(guest, cpu):
    report = measure_on(guest, cpu)
    for name in ("cycles", "instructions"):
        value = row(report, "getsid")["values"][name]
        assert value["coverage"] == 1
        # Not the mean: one long interrupt outweighs so short a burst. A wrong bias moves the median too.
        assert 10 < value["p50"] < 200
    return report


def assert_absent_on(guest, cpu, status, cause):
    report = measure_on(guest, cpu)
    assert row(report, "getsid")["calls"] == CALLS
    for name in ("cycles", "instructions"):
        assert event(report, name)["status"] == status
        assert cause in event(report, name)["reason"]
        assert row(report, "getsid")["values"][name] is None


def release(guest, hog):
    hog.stop(signal.SIGKILL)
    guest.run(f"sleep {RECOVERY_SECONDS}")


@pytest.mark.kernel("6.1")
def test_counters_that_perf_holds_are_not_counted_until_it_lets_go(guest):
    hogs = [hold_counters(guest, cpu) for cpu in (0, 1)]
    guest.start_service(CONFIG)
    assert_absent_on(guest, 0, "not-counted", "another user of the PMU")
    checks = guest.run("pmusys doctor").stdout
    assert re.search(r"^warning +counters +0 of 6", checks, flags=re.M)

    release(guest, hogs[0])
    assert_counts_on(guest, 0)
    assert_absent_on(guest, 1, "partial", "on CPU 1, another user of the PMU")

    release(guest, hogs[1])
    assert event(assert_counts_on(guest, 1), "cycles")["status"] == "counting"


def test_counters_come_back_with_their_cpu(guest):
    guest.start_service(CONFIG)
    # The first absence falls between two of the daemon's checks.
    for seconds_offline in (0, 2):
        guest.run(f"echo 0 >{CPU1_ONLINE}; sleep {seconds_offline}; echo 1 >{CPU1_ONLINE}")
        value = row(measure_on(guest, 1), "getsid")["values"]["instructions"]
        assert value is None or value["mean"] > 10

        guest.run(f"sleep {RECOVERY_SECONDS}")
        assert_counts_on(guest, 1)


@pytest.mark.kernel("6.12")
def test_software_counters_come_back_with_their_cpu(guest):
    guest.start_service("[Profile default]\nEvents=page-faults\nMeasure=all\nSyscalls=pread64\nComms=calls\n")

    def faults():
        work = guest.start("exec taskset -c 1 calls hold pread-fresh 10 4")
        work.wait_for_hold()
        guest.run("pmusys mark burst")
        work.go()
        value = row(guest.get("/v1/syscalls", since="burst"), "pread64")["values"]["page-faults"]
        return value and value["total"]

    assert faults() == 40
    guest.run(f"echo 0 >{CPU1_ONLINE}; echo 1 >{CPU1_ONLINE}")
    assert faults() in (None, 40)
    guest.run(f"sleep {RECOVERY_SECONDS}")
    assert faults() == 40


@pytest.mark.kernel("6.1")
def test_a_cpu_outside_cpus_gets_no_counter_and_no_interrupt(guest):
    guest.override_unit("CPUAffinity=0")

    def counters_taken():
        """The service's give way to pinned ones, and make flexible ones take turns."""
        lines = guest.run(f"perf stat -x, -C 1 -e {HOG_EVENTS.replace(':D', '')} -- true").stderr.splitlines()
        return any(line.split(",")[4] != "100.00" for line in lines)

    def interrupts(script):
        """Those by which the daemon has another CPU do something. The scheduler sends others in its name."""
        stacks = guest.run(f"""
            perf record -qgN -o ipis -e ipi:ipi_raise -p $(systemctl show -P MainPID pmusysd) -- sh -c '{script}'
            perf script -i ipis -F ip,sym""").stdout
        return len(re.findall(r" smp_call_function_(?:single|many_cond)$", stacks, flags=re.M))

    guest.start_service(CONFIG)
    assert interrupts("sleep 3") >= 2 and counters_taken()

    guest.start_service(CONFIG + "CPUs=0\n")
    assert not counters_taken()
    # Long enough for the bias to be renewed.
    assert interrupts("sleep 12; pmusys query") == 0
    assert row(measure_on(guest, 0), "getsid")["calls"] == CALLS
    assert row(measure_on(guest, 1), "getsid")["calls"] == 0


@pytest.mark.kernel("6.1")
def test_more_events_than_counters_is_an_error_that_leaves_running_profiles_alone(guest):
    guest.start_service(CONFIG)
    instance = guest.get("/v1/syscalls")["instance"]

    refusal = guest.run(f"pmusys stat -e {','.join(MORE_EVENTS)} -- true", status=125).stderr
    assert "cannot count r08:uk: more events than hardware counters" in refusal
    assert "cycles (default)" in refusal
    assert [each["name"] for each in guest.get("/v1/status")["counters"]] == ["cycles", "instructions"]
    assert guest.get("/v1/syscalls")["instance"] == instance
    assert_counts_on(guest, 0)

    fits = guest.run(f"pmusys stat -j -o - -e cycles,{','.join(MORE_EVENTS[:-1])} getppid -- calls getppid 9")
    assert {each["status"] for each in fits.json()["events"]} == {"counting"}


@pytest.mark.kernel("6.1")
def test_list_and_doctor_see_the_pmu(guest):
    statuses = {each["name"]: each["status"] for each in guest.run("pmusys list events -j").json()["events"]}
    assert [statuses[name] for name in ("cycles", "instructions", "armv8_pmuv3/inst_retired/")] == ["counting"] * 3
    # The kernel would open the last two, which are raw codes, and give zeros.
    for name in ("cache-misses", "LLC-loads", "L1D_CACHE_REFILL", "L1D_READ_ACCESS"):
        assert statuses[name] == "not-supported"

    checks = {each["name"]: each for each in guest.run("pmusys doctor -j").json()["checks"]}
    assert [checks[name]["status"] for name in ("pmu", "counters", "pmu-test", "self-test")] == ["ok"] * 4
    assert checks["counters"]["detail"].startswith("6 of 6")
    guest.run("pmusys doctor", user="outsider", status=77)
