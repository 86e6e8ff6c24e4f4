"""Many processes, threads and profiles: totals stay exact, and nothing is left behind."""

import concurrent.futures
import os
import signal
from pathlib import Path

import pytest

from harness import BUILD, row, rows, wait_until

MIB = 1 << 20
# A sanitizer keeps what was freed, and is slow.
SANITIZED = "sanitize" in BUILD.name


def heap(daemon):
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return 0 if SANITIZED else 1024 * int(status.split("RssAnon:")[1].split()[0])


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.pid}/fd"))


def check_breakdowns_add_up(daemon, syscall, **parameters):
    whole = row(daemon.report(syscalls=syscall, **parameters), syscall)
    for key in ("thread", "process", "comm", "cgroup", "result"):
        parts = daemon.report(syscalls=syscall, by=key, **parameters)["rows"]
        assert sum(each["calls"] for each in parts) == whole["calls"], key
        raw = sum(each["values"]["cpu-time"]["raw_total"] for each in parts)
        assert abs(raw - whole["values"]["cpu-time"]["raw_total"]) <= len(parts), key
    return whole["calls"]


def test_fifty_thousand_short_processes(calls, daemon):
    half = 2500 if SANITIZED else 25_000
    work = calls("fork", half, 2, "hold", "fork", half, 2, "hold")
    pmusysd = daemon(work, Measure="all")
    idle = descriptors(pmusysd)
    work.go()
    pmusysd.request("PUT", "/v1/profiles/default/marks/half").check()
    level = heap(pmusysd)
    work.go()

    assert check_breakdowns_add_up(pmusysd, "getppid") == 4 * half
    assert check_breakdowns_add_up(pmusysd, "getppid", since="half") == 2 * half
    by_process = pmusysd.report(syscalls="getppid", by="process")
    assert row(by_process, pid=None, exited=True)["comm"] == "calls"
    assert sum(each["calls"] != 2 for each in by_process["rows"] if each["pid"]) <= by_process["totals"]["lost"]
    assert by_process["lost"]["table_full"] == 0
    wait_until(lambda: heap(pmusysd) < level + 2 * MIB and descriptors(pmusysd) <= idle, "memory to come back")


def test_a_full_table_spills_into_other(calls, daemon):
    work = calls("threads", 1000, 1, "hold")
    pmusysd = daemon(work, Measure="all", MaxRows=64)
    work.go()
    assert check_breakdowns_add_up(pmusysd, "getppid") == 1000 * 1001 // 2
    by_thread = pmusysd.report(syscalls="getppid", by="thread")
    assert row(by_thread, other=True)["comm"] == "(other)"
    assert by_thread["lost"]["table_full"] > 0 and any("MaxRows" in text for text in by_thread["warnings"])
    assert len(rows(by_thread)) < 200
    wait_until(lambda: pmusysd.status()["profiles"][0]["rows"] < 32, "the table to empty")


def brief_names(first, count):
    """Steps in which each of so many command names makes one call."""
    return [word for number in range(first, first + count) for word in ("name", f"brief-{number}", "getppid", 1)]


def calls_by(daemon, key, **parameters):
    return {each[key]: each["calls"] for each in daemon.report(syscalls="getppid", by=key, **parameters)["rows"]}


@pytest.mark.parametrize("keys", ["comm", "comm,cgroup", "thread"])
def test_old_command_names_make_room_for_new_ones(calls, daemon, keys):
    steady = calls("name", "steady", *["getppid", 20, "hold"] * 50)
    batches = [word for first in range(0, 1000, 20) for word in (*brief_names(first, 20), "hold")]
    work = calls(*batches, "name", "late", "getppid", 7, "hold")
    pmusysd = daemon(steady, work, Measure="all", By=keys, MaxRows=128)
    for batch in range(50):
        steady.go()
        work.go()
        pmusysd.status()  # The daemon sweeps before it answers.
        if batch == 24:
            pmusysd.request("PUT", "/v1/profiles/default/marks/half").check()
    work.go()

    assert pmusysd.report()["lost"]["table_full"] == 0
    for since, steady_calls, brief in (({}, 1000, 1000), ({"since": "half"}, 500, 500)):
        found = calls_by(pmusysd, "comm", **since)
        assert (found.pop("late"), found.pop("steady")) == (7, steady_calls)
        assert sum(found.values()) == brief
        assert found.pop("(other)") > 0 and set(found.values()) == {1}


def test_a_row_that_is_retired_while_it_grows_keeps_each_call(calls, daemon):
    """Each batch of names has the table swept, the row of the busy processes with it."""
    busy = [calls("name", "busy", "getppid", 10**12) for _ in range(2)]
    work = calls(*[word for first in range(0, 3000, 20) for word in (*brief_names(first, 20), "hold")])
    pmusysd = daemon(work, *busy, Measure="all", By="comm", Syscalls="getppid", MaxRows=32)
    for each in busy:
        each.release()
    for _ in range(150):
        work.go()
    for each in busy:
        each.send_signal(signal.SIGSTOP)
        each.wait_for_hold()

    whole = row(pmusysd.report(), "getppid")
    parts = pmusysd.report(by="comm")["rows"]
    assert any(each["comm"].startswith("brief-2") and len(each["comm"]) == 10 for each in parts)
    assert sum(each["measured"] for each in parts) == whole["measured"] == whole["calls"] - whole["lost"]
    assert sum(each["values"]["wall-time"]["raw_total"] for each in parts if each["measured"]) == (
        whole["values"]["wall-time"]["raw_total"])


def test_a_thousand_profiles_come_and_go(calls, daemon):
    work = calls("getppid", 100, "hold")
    pmusysd = daemon(work)

    def cycle(number):
        name = pmusysd.create_profile(pids=[work.pid], by=["thread"], events=["page-faults"])
        pmusysd.request("DELETE", f"/v1/profiles/{name}").check(204)

    for number in range(10):
        cycle(number)
    level, idle, maps = heap(pmusysd), descriptors(pmusysd), pmusysd.status()["memory"]["maps_bytes"]
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(cycle, range(50 if SANITIZED else 1000)))

    work.go()
    assert row(pmusysd.report(), "getppid")["calls"] == 100
    assert pmusysd.status()["memory"]["maps_bytes"] < maps + MIB
    wait_until(lambda: heap(pmusysd) < level + MIB and descriptors(pmusysd) <= idle, "memory to come back")
