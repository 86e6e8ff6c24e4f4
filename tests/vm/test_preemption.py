"""Counts on x86-64 kernels that preempt, with many more runnable threads than CPUs."""

import signal

import pytest

from guest import SOCKET, words
from harness import attribution, row, rows
from harness.regions import region
from harness.stacks import shares

THREADS = 40
# worker-K makes K times as many.
STEP = 125
CALLS = STEP * THREADS * (THREADS + 1) // 2
CROWD = ["calls", "threads", THREADS, STEP]
BY_WORKER = {f"worker-{number}": number * STEP for number in range(1, THREADS + 1)}


@pytest.fixture
def guest(x86_guest):
    return x86_guest


def check_crowd(report):
    """Of a report by comm and syscall."""
    found = rows(report, syscall="getppid")
    lost = sum(each["lost"] for each in found)
    assert sum(each["calls"] for each in found) == CALLS
    assert lost <= CALLS / 1000
    for each in found:
        assert each.get("other") or 0 <= BY_WORKER[each["comm"]] - each["calls"] <= lost, each
    assert (report["totals"]["denied"], report["lost"]["probe_misses"]) == (0, 0)


def test_the_kernel_preempts_and_gets_the_cheapest_exact_attachment(guest):
    models = guest.run("uname -v; dmesg | grep 'Dynamic Preempt:'", status=None).stdout
    assert any(model in models for model in ("PREEMPT_RT", "Preempt: full", "Preempt: lazy")), models
    version = tuple(map(int, guest.run("uname -r").stdout.split(".")[:2]))
    assert guest.get("/v1/status")["attachment"] == ("tracepoint" if version >= (7, 2) else "tp_btf")


def test_a_crowd_is_counted_while_clients_poll(guest):
    for path in ("syscalls?by=thread", "status", "syscalls?by=comm,result"):
        guest.start(f"while curl -sf -o /dev/null --unix-socket {SOCKET} 'localhost/v1/{path}'; do :; done")
    guest.run("pmusys mark crowd")
    check_crowd(guest.stat("getppid", "--by", "comm,syscall", "--", *CROWD))


def test_the_service_counts_a_crowd_and_hides_none_of_it_from_perf(guest):
    guest.run("pmusys mark crowd")
    perf = guest.run(words("perf", "stat", "-x,", *[
        word for side in ("enter", "exit") for word in ("-e", f"raw_syscalls:sys_{side}", "--filter", "id == 124")
    ], "--", "calls", "crowd", THREADS, CALLS // THREADS, 124))
    assert [int(line.split(",")[0]) for line in perf.stderr.splitlines()] == [CALLS // THREADS * THREADS] * 2

    report = guest.get("/v1/syscalls/getsid", since="crowd")
    found = row(report, "getsid")
    assert (found["calls"], report["lost"]["probe_misses"]) == (CALLS // THREADS * THREADS, 0)
    assert found["lost"] <= found["measured"] / 1000


def test_calls_that_a_filter_allows_are_never_denied(guest):
    check_crowd(guest.stat("getppid", "--by", "comm,syscall", "--", "filtered", 0, 0, *CROWD))


def test_what_another_user_of_bpf_costs_is_reported(guest):
    job = guest.start("exec taskset -c 0 map-user")
    report = guest.stat("getppid", "--", "taskset", "-c", 0, "filtered", 0, 0, "calls", "threads", 8, 1000)
    job.stop(signal.SIGKILL)

    found = row(report, "getppid")
    assert found["denied"] == 0
    assert 0 <= 36_000 - found["calls"] <= report["lost"]["probe_misses"]
    assert found["calls"] == found["measured"] + found["lost"]
    assert sum(each["count"] for each in report["lost"].get("causes", [])) == found["lost"]


def test_odd_calls_and_migrations(guest):
    for case, check in attribution.ODD_CASES.items():
        job = guest.workload("odd-calls", case)
        profile = guest.create_profile(job)
        job.go()
        report = guest.get(f"{profile}/report")
        guest.request("DELETE", profile)
        check(report)
        attribution.check_all_accounted_for(report)
    attribution.check_migration(guest.stat("--", "crowd", "migrate", 2, "at-once"), 2)


@pytest.mark.kernel("x86-6.1", "x86-6.12")
def test_a_region_loses_no_thread(guest):
    report = guest.stat("madvise", "--by", "thread", "--region=f=regions:touch_in_function", "--",
                        "regions", "touch", 50, 40, 1)
    workers = [each for each in report["rows"] if each["tid"] != each["pid"]]
    assert len(workers) == 50 and len({each["calls"] for each in workers}) == 1
    passes = [each for each in report["regions"] if not each.get("other")]
    assert len(passes) == 50
    assert sum(each["calls"] for each in report["regions"]) == 50 * 40
    # A kernel that cannot turn preemption off in a uprobe loses a pass now and then, and must say so. A busy
    # host makes that more frequent, as the guest's timer follows real time.
    assert {each["cause"] for each in report["lost"].get("causes", [])} <= {"preempted"}
    assert report["lost"]["unpaired"] <= 0.04 * 50 * 40 and report["lost"]["probe_misses"] == 0


@pytest.mark.kernel("x86-6.1", "x86-unstable")
def test_a_region_in_an_interrupt_leaves_the_others_alone(guest):
    """Profiles with other counters come and go meanwhile."""
    guest.start("exec taskset -c 0 calls sleep 1000000000 500")
    guest.start("while pmusys stat -e minor-faults -- true; do :; done")
    report = guest.stat("-e", "page-faults", "--region=timer=kernel:hrtimer_interrupt",
                        "--region=f=regions:touch_in_function", "--", "taskset", "-c", 0, "regions", "touch", 1, 500, 1)

    timer, function = region(report, "timer"), region(report, "f")
    assert timer["calls"] == timer["measured"] + timer["lost"] > 100
    assert timer["values"]["page-faults"]["total"] == 0
    assert function["calls"] == function["measured"] + function["lost"] == 500
    assert function["values"]["page-faults"]["p50"] == 8
    assert function["values"]["page-faults"]["total"] == pytest.approx(8 * function["measured"], abs=3)
    assert row(report, "madvise")["values"]["page-faults"]["coverage"] == 1


def test_the_account_and_a_waker(guest):
    """From Linux 7.2 the kernel drops the samples that fall into the probe, which must still have its part."""
    truth = guest.run("pmusys stat -e cpu-time -F 300 -j -o report -- causes thirds 1500").stdout
    user, faults, pread, madvise = map(int, truth.split())
    parts = shares(guest.run("cat report").json()["account"])
    for part, ns in (("user", user), ("faults", faults), ("syscalls", pread + madvise)):
        assert parts[part] == pytest.approx(ns / (user + faults + pread + madvise), abs=0.1), parts
    assert shares(guest.stat("-F", 300, "--", "calls", "getppid", 50_000)["account"])["probe"] > 0.2

    stacks = guest.stat("read", "--stack-event", "blocked-time", "--", "causes", "pipe", 20)["stacks"]
    assert max(stacks["items"], key=lambda item: item["weight"])["waker"] == "pipe-writer"


@pytest.mark.kernel("x86-6.12")
def test_a_nohz_full_cpu_is_never_woken(guest):
    if guest.run("cat /sys/devices/system/cpu/nohz_full", status=None).stdout.strip() != "7":
        pytest.skip("this machine has no nohz_full CPU")
    timers = guest.run("cat /proc/timer_list").stdout.split("\ncpu: ")[1:]
    assert ["perf_swevent_hrtimer" in each for each in timers].count(True) >= 4
    assert "perf_swevent_hrtimer" not in timers[7]


def test_the_self_test_has_a_crowd(guest):
    [check] = [each for each in guest.run("pmusys doctor -j").json()["checks"] if each["name"] == "self-test"]
    assert check["status"] == "ok" and "by 16 threads" in check["detail"], check
