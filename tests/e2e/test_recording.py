"""Every measured call reaches the sums, the histograms and its row, with its weight."""

import fcntl
import os
import signal

import pytest

from harness import row, rows, wait_until

pytestmark = pytest.mark.needs("root", "btf")

FOREVER = 10**13


def histogram(found, event):
    return {each["low"]: each["calls"] for each in found["values"][event]["histogram"] if each["calls"]}


def test_rows_and_histograms_hold_what_the_sums_do(calls, daemon):
    """Each call takes as many faults as it has pages."""
    counts = {0: 3000, 1: 254, 3: 255, 2: 256, 7: 257, 12: 700}
    steps = [word for pages, count in counts.items() for word in ("pread-fresh", count, pages) if pages]
    work = calls("pread", counts[0], 10, *steps, "hold")
    pmusysd = daemon(work, Measure="all", Events="page-faults,major-faults")
    work.go()

    found = row(pmusysd.report(hist=1), "pread64")
    assert histogram(found, "page-faults") == counts
    assert histogram(found, "major-faults") == {0: sum(counts.values())}
    assert found["values"]["page-faults"]["max"] == 12
    assert found["bytes"] == 10 * counts[0] + os.sysconf("SC_PAGESIZE") * sum(p * n for p, n in counts.items())
    for event in ("cpu-time", "wall-time"):
        buckets = histogram(found, event)
        assert sum(buckets.values()) == found["calls"] == sum(counts.values())
        assert max(buckets) <= found["values"][event]["max"] <= max(buckets) * 9 / 8

    by_thread = row(pmusysd.report(by="thread,syscall"), "pread64")
    assert (by_thread["calls"], by_thread["measured"], by_thread["bytes"]) == (
        found["calls"], found["calls"], found["bytes"])
    for event, value in found["values"].items():
        assert by_thread["values"][event]["raw_total"] == value["raw_total"]
        assert by_thread["values"][event]["total"] == pytest.approx(value["total"], abs=1)


def test_a_thread_that_never_leaves_its_cpu_is_reported_in_full(calls, daemon):
    work = calls("getppid", 200, "write", 100, 7, "spin", FOREVER)
    pmusysd = daemon(work, Measure="all")
    work.release()
    wait_until(lambda: rows(pmusysd.report(), syscall="write", measured=100), "the writes")

    report = pmusysd.report(by="thread,syscall")
    assert [(row(report, call)["measured"], row(report, call)["in_flight"]) for call in ("getppid", "write")] == [
        (200, 0), (100, 0)]
    assert sum(histogram(row(pmusysd.report(hist=1), "getppid"), "cpu-time").values()) == 200


def test_a_change_of_name_operation_or_result_starts_another_row(calls, daemon):
    turn = ["name", "one", "getppid", 40, "fcntl", 30, fcntl.F_GETFD, "fcntl", 20, fcntl.F_GETFL, "open", 50, 10,
            "name", "two", "getppid", 15]
    work = calls(*turn * 5, "name", "one", "getppid", 9, "hold")
    pmusysd = daemon(work, Measure="all", By="thread,op,result")
    work.go()

    def counted(call, key):
        return {each[key]: each["measured"] for each in rows(pmusysd.report(by=f"syscall,{key}"), syscall=call)}

    assert counted("getppid", "comm") == {"one": 209, "two": 75}
    assert counted("fcntl", "op") == {"F_GETFD": 150, "F_GETFL": 100}
    assert counted("openat", "result") == {"ok": 200, "ENOENT": 50}
    assert row(pmusysd.report(by="thread"))["comm"] == "one"


def test_threads_that_share_a_cpu_and_exit_keep_their_own(calls, daemon):
    work = calls("threads", 5, 20011, "hold")
    os.sched_setaffinity(work.pid, [min(os.sched_getaffinity(0))])
    pmusysd = daemon(work, Measure="all")
    work.go()
    found = rows(pmusysd.report(by="thread,syscall"), syscall="getppid")
    assert {each["comm"]: each["measured"] for each in found} == {f"worker-{k}": k * 20011 for k in range(1, 6)}


def test_a_full_table_counts_each_repeat(calls, daemon):
    work = calls(*[word for number in range(40) for word in ("name", number, "getppid", 300)], "hold")
    pmusysd = daemon(work, Measure="all", Syscalls="getppid", MaxRows=16)
    pmusysd.process.send_signal(signal.SIGSTOP)  # or it would make room
    work.go()
    pmusysd.process.send_signal(signal.SIGCONT)
    report = pmusysd.report(by="comm")
    assert row(report, comm="(other)")["measured"] == report["lost"]["table_full"] >= 300 * (40 - 16)
    assert report["totals"]["measured"] == 300 * 40


def test_a_new_profile_gets_nothing_of_the_last_one_in_its_place(calls, shared_daemon):
    work = calls("getppid", FOREVER)
    work.release()
    idle = calls()
    for _ in range(10):
        name = shared_daemon.create_profile(pids=[work.pid], measure="all")
        wait_until(lambda: rows(shared_daemon.report(name), syscall="getppid"), "some calls")
        shared_daemon.request("DELETE", f"/v1/profiles/{name}").check(204)
        name = shared_daemon.create_profile(pids=[idle.pid], measure="all")
        assert shared_daemon.report(name, by="thread")["rows"] == []
        shared_daemon.request("DELETE", f"/v1/profiles/{name}").check(204)
