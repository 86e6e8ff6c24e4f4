"""Counts and attribution against workloads whose answers are known."""

import json
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import PMUSYSD, WORKLOADS, attribution, event, row, wait_until
from harness.api import Api


@pytest.fixture
def profile(shared_daemon):
    """profile(process, **body) measures every call of it, and returns a function that gives the report."""
    names = []

    def start(process, **body):
        body = {"pids": [process.pid], "events": ["page-faults"], "measure": "all"} | body
        names.append(name := shared_daemon.create_profile(**body))
        return lambda **parameters: shared_daemon.report(name, **parameters)

    yield start
    for name in names:
        shared_daemon.request("DELETE", f"/v1/profiles/{name}").check(204)


def finish(process, report):
    """An exit is recorded at the thread's last switch, which may come after its parent has been told."""
    process.go()
    return wait_until(lambda: (now := report())["totals"]["in_flight"] == 0 and now, "the last exit")


@pytest.mark.parametrize("measure", ["all", "auto", "7", "1000", "65535"])
def test_calls_and_errors_are_exact_whatever_the_sampling(calls, profile, measure):
    work = calls("open", 10000, 1000, "hold")
    report = profile(work, measure=measure)
    work.go()
    opens = row(report(), "openat")
    assert (opens["calls"], opens["errors"]) == (10000, 1000)
    assert opens["estimated"] == (opens["measured"] < 10000)
    if measure in ("all", "7"):
        assert opens["errnos"] == {"ENOENT": 1000}
        assert opens["measured"] == pytest.approx(10000 / (7 if measure == "7" else 1), rel=0.15)
    if opens["measured"] == 0:
        assert opens["values"]["cpu-time"] is None


def test_page_faults_are_charged_to_the_call_that_takes_them(calls, profile):
    work = calls("pread-fresh", 50, 16, "touch", 300, "hold")
    report = profile(work)
    work.go()
    now = report(hist=1)
    faults = row(now, "pread64")["values"]["page-faults"]
    assert (faults["total"], faults["mean"], faults["p50"], faults["p99"], faults["max"]) == (800, 16, 16, 16, 16)
    assert faults["histogram"] == [{"low": 16, "high": 18, "calls": 50}]
    assert row(now, "getppid")["calls"] == 300
    assert now["totals"]["values"]["page-faults"]["total"] == 800
    assert now["scope_totals"]["page-faults"] >= 1100


def test_sampled_totals_and_rows_are_scaled_to_all_calls(calls, profile):
    work = calls("pread-fresh", 3000, 2, "hold")
    report = profile(work, measure="10", by=["thread"])
    work.go()
    for found in (row(report(), "pread64"), row(report(by="thread,syscall"), "pread64")):
        assert found["estimated"] and found["measured"] < 600
        assert (found["calls"], found["values"]["page-faults"]["total"]) == (3000, 6000)
    assert row(report(by="thread,syscall"), "pread64")["values"]["page-faults"]["sampling_error"] is None


def test_auto_thins_a_busy_call_and_measures_every_rare_one(calls, profile):
    work = calls(*["getppid", 100_000, "access", 2] * 15, "hold")
    report = profile(work, measure="auto")
    work.go()
    busy, rare = (row(report(), name) for name in ("getppid", "faccessat"))
    assert busy["calls"] == 1_500_000 and 1000 < busy["measured"] < 750_000
    assert rare["calls"] == rare["measured"] == 30 and not rare["estimated"]


def test_the_bias_is_taken_off_and_the_doubt_is_shown(calls, profile):
    work = calls("syscall", 5000, 499, "pread", 200, 1 << 20, "hold")
    report = profile(work)
    work.go()
    now = report()
    time = event(now, "cpu-time")
    empty, large = (row(now, name)["values"]["cpu-time"] for name in ("syscall_499", "pread64"))
    assert 0 < time["bias"] <= time["bias_cold"] and event(now, "page-faults")["bias"] == 0
    assert empty["raw_total"] - empty["total"] >= 5000 * time["bias"] / 2
    assert empty["near_bias"] == (empty["mean"] < time["bias_cold"] - time["bias"])
    assert not large["near_bias"]


@pytest.mark.parametrize("case", attribution.ODD_CASES)
def test_an_odd_call_is_counted_under_its_own_name(workload, profile, case):
    work = workload("odd-calls", case)
    report = finish(work, profile(work))
    attribution.ODD_CASES[case](report)
    attribution.check_all_accounted_for(report)


@pytest.mark.needs("x86_64")
def test_other_abis_have_rows_of_their_own(workload, profile):
    trial = workload("odd-calls", "other-abis")
    trial.release()
    if trial.finish().returncode != 0:
        pytest.skip("this kernel has no 32-bit calls")
    work = workload("odd-calls", "other-abis")
    report = finish(work, profile(work))
    assert {(each["syscall"], each["abi"]): each["calls"] for each in report["rows"]} == {
        ("getppid", "i386"): 10, ("getppid", "x32"): 10, ("exit_group", "x86_64"): 1}


def test_a_call_under_way_when_a_profile_starts_is_not_counted(spawn, profile):
    reader = spawn("head", "-c1", stdin=PIPE)
    wait_until(lambda: "pipe" in Path(f"/proc/{reader.pid}/wchan").read_text(), "head to block")
    report = profile(reader, syscalls=["read"])
    reader.finish("x")
    found = row(report(), "read")
    assert (found["calls"], found["measured"], found["denied"], found["lost"]) == (0, 0, 0, 0)


def test_a_sleeper_is_charged_nothing_of_the_spinner_beside_it(workload, profile):
    work = workload("crowd", "neighbours", 50)
    report = profile(work, by=["thread"])
    work.go()
    now = report(by="thread,syscall", thread_totals=1)
    sleeps = row(now, "nanosleep", comm="sleeper")
    spinner = next(each for each in now["thread_totals"] if each["comm"] == "spinner")
    assert 50 - now["lost"]["unpaired"] <= sleeps["calls"] <= 50 and sleeps["switches"] >= 0.9 * sleeps["calls"]
    assert spinner["values"]["page-faults"]["total"] > 50
    assert sleeps["values"]["page-faults"]["total"] == 0
    assert sleeps["values"]["wall-time"]["mean"] >= 1_990_000


@pytest.mark.needs("two-cpus")
def test_two_hundred_threads_that_migrate_are_all_accounted_for(workload, profile):
    work = workload("crowd", "migrate", 20)
    report = profile(work, events=["page-faults", "cpu-migrations", "cpu-clock"])
    work.go()
    attribution.check_migration(report(), 20)


def test_descendants_stay_in_scope_when_their_parent_is_gone(held, profile, calls):
    parent = held("sh", "-c", f"(sleep 0.1; exec {WORKLOADS}/calls access 25) &")
    stranger = calls("access", 1000)
    report = profile(parent, syscalls=["faccessat"])
    parent.go()
    stranger.go()
    wait_until(lambda: row(report(), "faccessat")["calls"] >= 25, "the orphan's calls")
    assert row(report(), "faccessat")["calls"] == 25


def test_a_process_comes_and_goes_with_its_cgroup(calls, cgroup, profile):
    outer, elsewhere = cgroup(), cgroup()
    inner = cgroup(outer)
    work = calls("getppid", 1, "hold", "getppid", 20, "hold", "getppid", 300, "hold", "getppid", 4000, "hold")
    report = profile(work, pids=[], cgroups=[outer.path], by=["cgroup"])
    for group in (None, outer, inner, elsewhere):
        if group:
            group.add(work)
        work.go()
    by_cgroup = report(by="cgroup", syscalls="getppid")
    assert {each["cgroup"]: each["calls"] for each in by_cgroup["rows"]} == {outer.path: 20, inner.path: 300}


def test_more_than_six_columns_are_summed_alike(calls, profile):
    events = ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations", "cpu-clock",
              "page-faults:k", "minor-faults:k", "page-faults:u", "alignment-faults", "emulation-faults", "faults"]
    work = calls("pread-fresh", 20, 3, "hold")
    report = profile(work, events=events, by=["thread"])
    work.go()
    for found in (row(report(), "pread64"), row(report(by="thread,syscall"), "pread64")):
        assert found["calls"] == 20
        assert {name for name in events if found["values"][name]["total"] == 60} >= {
            "page-faults", "minor-faults", "page-faults:k", "minor-faults:k", "faults"}
        assert found["values"]["page-faults:u"]["total"] == found["values"]["major-faults"]["total"] == 0


def test_another_tracer_gets_a_warning(daemon):
    first = daemon()
    daemon()
    wait_until(lambda: any("Another tracer" in text for text in first.report()["warnings"]), "the warning")


NAMESPACE = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")


@pytest.mark.needs("unshare")
def test_pid_namespaces_change_no_count(shared_daemon, pmusys, scratch):
    def stat(**options):
        command = (WORKLOADS / "calls", "open", 100, 10, "threads", 3, 10, "fork", 2, 7)
        pmusys("stat", "openat,getppid", "--per-thread", "-j", "-o", scratch / "report", "--", *command, **options)
        return json.loads((scratch / "report").read_text())["rows"]

    def counts(found):
        return sorted((each["comm"], each["syscall"], each["calls"], each["errors"]) for each in found)

    outside = stat(socket=shared_daemon.socket)
    client_inside = stat(socket=shared_daemon.socket, prefix=NAMESPACE)
    both_inside = stat(socket="private", prefix=NAMESPACE)
    assert counts(outside) == counts(client_inside) == counts(both_inside)
    assert all(1 < each["tid"] < 20 for each in client_inside + both_inside)


@pytest.mark.needs("unshare", "nsenter")
def test_a_reader_in_a_namespace_is_told_its_own_pids(spawn, cgroup, daemon):
    group = cgroup()
    pmusysd = daemon(group)
    script = f"echo $$ >{group.folder}/cgroup.procs; exec {WORKLOADS}/calls getppid 12 sleep 1000 100000"
    spawn(*NAMESPACE, "sh", "-c", script)
    pid = wait_until(lambda: [each["pid"] for each in pmusysd.report(by="process", syscalls="getppid")["rows"]
                              if each["calls"] >= 12 and each["comm"] == "calls"], "the calls")[0]
    inside = pmusysd.pmusys("query", "getppid", "--by", "process", "-p", 1, "-j",
                            prefix=("nsenter", "--target", pid, "--pid", "--mount")).json()
    assert pid > 1
    assert [(each["pid"], each["calls"]) for each in inside["rows"]] == [(1, 12)]


@pytest.mark.needs("unshare")
def test_a_daemon_in_a_namespace_counts_what_is_outside_it(calls, cgroup, spawn, scratch):
    group = cgroup()
    work = calls("open", 100, 10, "hold")
    group.add(work)
    api = Api(scratch / "socket")
    (scratch / "empty.conf").touch()
    spawn(*NAMESPACE, PMUSYSD, "--config", scratch / "empty.conf", "--socket", api.socket,
          "--set", f"Cgroups={group.path}")
    wait_until(api.answers, "pmusysd to answer")
    work.go()
    assert attribution.counts(api.report(), "openat") == (100, 10, 0, 0)
