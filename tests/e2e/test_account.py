"""The account of CPU time, against what workloads time for themselves, their threads' totals, and perf."""

import json
import re
import socket

import pytest

from harness import WORKLOADS, row, wait_until
from harness.stacks import perf_weights, share_under, shares

pytestmark = pytest.mark.needs("root", "btf")
CAUSES = WORKLOADS / "causes"


@pytest.fixture
def stat(shared_daemon, scratch):
    """stat(*arguments) gives the report, and what the command printed."""
    def run(*arguments):
        result = shared_daemon.pmusys("stat", "-j", "-o", scratch / "report", *arguments, cwd=scratch)
        return json.loads((scratch / "report").read_text()), result.stdout

    return run


@pytest.mark.plain_build
def test_equal_thirds(stat):
    report, printed = stat("-e", "cpu-time", "-F", 2000, "--", CAUSES, "thirds", 500)
    user, faults, pread, madvise = map(int, printed.split())
    account = report["account"]

    assert account["total"] == report["scope_totals"]["cpu-time"]
    # The workload's clock leaves out what a hypervisor takes, so shares are compared.
    whole = user + faults + pread + madvise
    for part, truth in (("user", user), ("faults", faults), ("syscalls", pread + madvise)):
        assert shares(account)[part] == pytest.approx(truth / whole, rel=0.15), account
    assert account["parts"]["irq"] is None and "irq" in account["reason"]


def test_a_fault_in_a_call_is_the_calls(stat):
    report, _ = stat("-e", "cpu-time", "-F", 4000, "--", WORKLOADS / "calls", "pread-fresh", 300, 256)
    own = shares(row(report, "pread64")["account"])
    assert own["faults"] > 0.3 and set(own) == {"syscalls", "entry", "faults", "softirq"}
    assert shares(report["account"])["faults"] < 0.1


def test_the_cheapest_call_is_mostly_entry_and_probe(stat):
    report, _ = stat("--", WORKLOADS / "calls", "getppid", 500_000)
    parts = shares(report["account"])
    assert parts["probe"] > 0.2 and parts["entry"] > parts["user"], parts
    assert shares(row(report, "getppid")["account"])["entry"] > 0.2


@pytest.mark.needs("fio", "io_uring")
@pytest.mark.plain_build
def test_workers_are_the_threads_of_io_uring(stat):
    """A thread's total also holds softirqs, and the probe's work at its switches, which large writes make few."""
    report, _ = stat("--per-thread", "-F", 2999, "--", "fio", "--name=job", "--ioengine=io_uring", "--force_async=1",
                     "--iodepth=8", "--rw=write", "--bs=2m", "--size=16m", "--time_based", "--runtime=1500ms",
                     "--thread")
    workers = sum(each["values"]["cpu-time"]["total"] for each in report["thread_totals"]
                  if each["comm"].startswith("iou-"))
    assert workers > 0.2 * report["account"]["total"]
    own = workers * (1 - sum(shares(report["account"])[part] for part in ("softirq", "probe")))
    assert report["account"]["parts"]["workers"] == pytest.approx(own, rel=0.15), report["account"]


@pytest.mark.needs("redis-server", "redis-benchmark", "perf")
@pytest.mark.plain_build
def test_softirq_agrees_with_perf(stat, spawn, scratch, cgroup):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = spawn("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--logfile", "/dev/null")
    group = cgroup()
    group.add(server)
    wait_until(lambda: spawn("redis-cli", "-p", port, "ping").finish().returncode == 0, "Redis to listen")

    # perf samples the CPUs while the cgroup runs. Following a task would add to each of its switches.
    report, _ = stat("-p", server.pid, "--measure", "auto", "-F", 2999, "--", "perf", "record", "-qgNB", "-F", 2003,
                     "-e", "cpu-clock", "-a", "-G", group.path.lstrip("/"), "-o", "perf.data", "--",
                     "redis-benchmark", "-p", port, "-t", "get", "-n", 200_000, "-q")
    theirs = perf_weights(spawn("perf", "script", "-i", scratch / "perf.data", "-F", "ip,sym").finish().check().stdout)
    expected = share_under(theirs, "__do_softirq|handle_softirqs")
    assert expected > 0.05
    assert shares(report["account"])["softirq"] == pytest.approx(expected, abs=0.08)  # see docs/accuracy.md
    assert shares(row(report, "write")["account"])["softirq"] > 0.1


def test_few_samples_give_no_parts(stat, shared_daemon):
    account = stat("-F", 10, "--", "true")[0]["account"]
    assert account["total"] > 0 and set(account["parts"].values()) == {None} and "too few" in account["reason"]
    assert re.search(r"^CPU [\d.]+[mu]s, not divided: there are too few samples",
                     shared_daemon.pmusys("stat", "-F", 10, "--", "true").stderr, re.M)


def test_runs_are_merged_and_compared(stat, shared_daemon, scratch):
    report, _ = stat("-r", 2, "--", CAUSES, "thirds", 25)
    assert report["account"]["samples"] > 100 and shares(report["account"])["user"] > 0.1
    text = shared_daemon.pmusys("diff", scratch / "report", scratch / "report").stdout
    [line] = re.findall(r"^after: +CPU [\d.]+ms = (.*user.*) \(roughly: \d+ samples\)$", text, re.M)
    assert sum(map(int, re.findall(r"(\d*[05])%", line))) == 100, line


def test_the_service_has_it_for_marks_filters_and_metrics(workload, calls, daemon, scratch):
    work, other = workload("causes", "hold", "deep", 700, cwd=scratch), calls("spin", 10**12)
    pmusysd = daemon(work, other)
    # A client's profile raises the rate for all.
    pmusysd.create_profile(pids=[work.pid], frequency=997)
    other.release()
    work.go()
    pmusysd.pmusys("mark", "done")
    wait_until(lambda: pmusysd.report(since="done")["account"]["total"] > 3e8, "more samples")

    assert shares(pmusysd.report(since="done")["account"])["user"] > 0.8
    assert shares(pmusysd.report(pid=work.pid)["account"])["syscalls"] > 0.5
    assert shares(pmusysd.report(comm="calls")["account"])["user"] > 0.8
    assert re.search(r"^CPU [\d.]+m?s = \w", pmusysd.pmusys("query").stdout, re.M)
    assert re.search(r"^Sampled CPU .* = handler \d+% \+ entry and exit", pmusysd.pmusys("query", "newfstatat").stdout,
                     re.M)

    metrics = dict(re.findall(r'^pmusys_account_cpu_seconds_total{profile="default",part="(\w+)"} (\S+)$',
                              pmusysd.request("GET", "/metrics").text, re.M))
    assert "irq" not in metrics and 0.3 < float(metrics["syscalls"]) < 0.8


def test_the_sampler_can_be_turned_off(calls, daemon):
    work = calls("spin", 100_000_000, "hold")
    pmusysd = daemon(work, StackSampler="no", Events="cpu-time")
    work.go()

    account = pmusysd.report()["account"]
    assert (account["samples"], set(account["parts"].values())) == (0, {None}) and "off" in account["reason"]
    assert "StackSampler=yes" in pmusysd.pmusys("query", "-g", status=64).stderr
    assert "pmusys_account_cpu_seconds_total{" not in pmusysd.request("GET", "/metrics").text
    assert pmusysd.perf_events() == 0
