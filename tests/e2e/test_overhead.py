"""The shortcuts that make the probe cheap change no count, and the daemon accounts for what it costs."""

import re

import pytest

from harness import PMUSYSD, row, wait_until
from harness.api import Api, listening

pytestmark = pytest.mark.needs("root", "btf")


def test_counts_stay_exact_as_the_lead_passes_from_profile_to_profile(calls, daemon):
    works = [calls(*["open", 100 * number, 10 * number, "spin", 10**7, "hold"] * 4) for number in (1, 2, 3)]
    pmusysd = daemon(works[0], Measure="auto")

    def step_and_count(**profiles):
        for work in works:
            work.go()
        reports = {name: pmusysd.report(name) for name in profiles}
        assert {name: (row(report, "openat")["calls"], row(report, "openat")["errors"])
                for name, report in reports.items()} == {name: (n, n // 10) for name, n in profiles.items()}
        return {name: report["scope_totals"]["cpu-time"] for name, report in reports.items()}

    def follow(name, work):
        pmusysd.create_profile(name=name, pids=[work.pid], measure="all")

    follow("second", works[1])
    step_and_count(default=100, second=200)

    # A changed default profile is a new one, and must not find the old one's counts.
    instance = pmusysd.report()["instance"]
    pmusysd.reload("[Profile default]\nMaxRows=999\n")
    wait_until(lambda: pmusysd.report()["instance"] != instance, "the reload")
    assert pmusysd.report()["totals"]["calls"] == 0 and not pmusysd.report()["scope_totals"]["cpu-time"]
    follow("third", works[2])
    times = step_and_count(default=100, second=400, third=300)
    assert times["default"] > 0

    # A thread in two profiles is counted once in each.
    follow("also", works[0])
    step_and_count(default=200, second=600, third=600, also=100)
    pmusysd.request("DELETE", "/v1/profiles/also").check(204)
    step_and_count(default=300, second=800, third=900)


def test_a_running_profile_keeps_its_counts_when_it_takes_the_lead(calls, spawn, scratch):
    """A private daemon has no default profile, so its oldest is the primary."""
    api = Api(scratch / "private")
    with listening(api.socket) as listener:
        spawn(PMUSYSD, "--private", listener.fileno(), pass_fds=[listener.fileno()])
    first, second = calls("getppid", 700, "hold"), calls(*["getppid", 50, "hold"] * 2)
    oldest, heir = (api.create_profile(pids=[work.pid]) for work in (first, second))

    first.go()
    second.go()
    api.request("DELETE", f"/v1/profiles/{oldest}").check(204)
    assert row(api.report(heir), "getppid")["calls"] == 50
    second.go()
    assert row(api.report(heir), "getppid")["calls"] == 100


def test_software_counters_are_exact_in_every_place(calls, shared_daemon):
    """The first four counters are read by other code than the rest."""
    events = ["major-faults", "cpu-migrations", "context-switches", "minor-faults", "alignment-faults", "page-faults"]
    for order in (events, events[::-1]):
        work = calls("pread-fresh", 40, 5, "hold")
        name = shared_daemon.create_profile(pids=[work.pid], events=order, measure="all")
        work.go()
        values = row(shared_daemon.report(name), "pread64")["values"]
        shared_daemon.request("DELETE", f"/v1/profiles/{name}").check(204)
        assert [values[event]["total"] for event in ("page-faults", "minor-faults", "major-faults")] == [200, 200, 0]


def test_status_accounts_for_calls_and_switches(calls, daemon):
    work = calls("sleep", 10**7, 50)
    pmusysd = daemon(work, Syscalls="mount", Measure=100)
    work.release()

    def overhead():
        now = pmusysd.status()["overhead"]
        return now["switch_ns"] > now["floor_ns"] / 2 + 1 and (now["switches_per_second"] or 0) > 0 and now

    now = wait_until(overhead, "a second of switches")
    cpu_ns = 1e9 * pmusysd.report()["host"]["cpus"]
    assert now["floor"] == pytest.approx(now["calls_per_second"] * now["floor_ns"] / cpu_ns)
    assert now["switching"] == pytest.approx(now["switches_per_second"] * now["switch_ns"] / cpu_ns)
    assert now["counting"] == now["switching"] > 0
    assert now["total"] == pytest.approx(now["floor"] + now["counting"] + now["measuring"])
    assert re.search(r"^Counting includes \S+% for context switches", pmusysd.pmusys("status").stdout, re.M)


def test_overhead_stays_possible_as_profiles_come_and_go(calls, daemon):
    """One thread is measured, so measuring cannot take more than one CPU."""
    work = calls("getppid", 10**10)
    pmusysd = daemon(work, Measure="all")
    cpus = pmusysd.report()["host"]["cpus"]
    work.release()
    seen = {}

    def churn():
        name = pmusysd.create_profile(pids=[work.pid], measure="all")
        for step in (lambda: None, lambda: pmusysd.request("DELETE", f"/v1/profiles/{name}").check(204)):
            step()
            now = pmusysd.status()["overhead"]
            if now["measured_per_second"]:
                seen[now["calls_per_second"]] = now
                assert 0 < now["measuring"] * cpus < 1.5 and now["total"] < 1
        return len(seen) == 3

    wait_until(churn, "three seconds of calls")
