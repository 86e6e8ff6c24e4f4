"""The totals of the whole workload, in and out of syscalls, and the shares that are taken of them."""

import os
import re
import statistics

import pytest

from harness import WORKLOADS, row

pytestmark = pytest.mark.needs("root", "btf")


def test_the_whole_has_no_wall_time(calls, daemon):
    work = calls("sleep", 5, 2000, "hold")
    pmusysd = daemon(work, Measure="all", By="thread")
    work.go()

    report = pmusysd.report(thread_totals=1)
    assert row(report, "nanosleep")["values"]["wall-time"]["total"] > 0 < report["scope_totals"]["cpu-time"]
    assert report["scope_totals"]["wall-time"] is None
    assert [each["values"]["wall-time"] for each in report["thread_totals"]] == [None]
    assert report["scope_net"]["wall-time"] is None


def unprobed(*steps):
    """The rusage of the workload. No probe is loaded by this module while it runs."""
    program = WORKLOADS / "calls"
    return os.wait4(os.posix_spawn(program, [program, *map(str, steps)], os.environ), 0)[2]


@pytest.mark.plain_build
def test_the_net_total_is_what_the_workload_spends_with_no_probe(pmusys):
    """Most of this workload's time under the probe is the probe's. A machine's speed swings, so both kinds of
    run take turns, each with a calibration of its own."""
    steps = ("getppid", 100000, "fault", 500)
    usages, reports = [], []
    for _ in range(5):
        usages.append(unprobed(*steps))
        reports.append(pmusys("stat", "-e", "page-faults", "-j", "-o", "-", "--", WORKLOADS / "calls", *steps,
                              env={"PMUSYS_SOCKET": "private"}).json())

    truth = statistics.median(usage.ru_utime + usage.ru_stime for usage in usages) * 1e9
    gross = statistics.median(report["scope_totals"]["cpu-time"] for report in reports)
    net, error = (statistics.median(report["scope_net"]["cpu-time"][member] for report in reports)
                  for member in ("total", "error"))
    assert abs(net - truth) < error + truth / 4
    assert error < gross / 2 and abs(net - truth) < abs(gross - truth) / 2

    # The probe takes no fault.
    assert reports[0]["scope_net"]["page-faults"] == {"total": reports[0]["scope_totals"]["page-faults"], "error": 0}
    assert reports[0]["scope_net"]["page-faults"]["total"] == pytest.approx(usages[0].ru_minflt, rel=0.1)


def test_a_filter_takes_off_the_probe_of_its_own_threads_in_all_their_calls(calls, daemon):
    busy, quiet = calls("getppid", 50000, "access", 10, "hold"), calls("spin", 10**7, "access", 10, "hold")
    pmusysd = daemon(busy, quiet, Measure="all", By="process")
    busy.go()
    quiet.go()

    def error(**query):
        return pmusysd.report(**query)["scope_net"]["cpu-time"]["error"]

    assert error(pid=busy.pid) == pytest.approx(error(), rel=0.1)
    assert error(pid=busy.pid, syscalls="faccessat") == pytest.approx(error(), rel=0.1)
    assert error(pid=quiet.pid) < error() / 10


@pytest.mark.parametrize("settings, subject", [({}, "Syscalls"), ({"Syscalls": "pread64"}, "These calls")])
def test_the_share_is_net_over_net(calls, daemon, settings, subject):
    work = calls("pread", 20000, 16384, "spin", 10**7, "hold")
    pmusysd = daemon(work, Measure="all", Events="page-faults", StackSampler="no", **settings)
    work.go()

    report = pmusysd.report()
    share = report["totals"]["values"]["cpu-time"]["total"] / report["scope_net"]["cpu-time"]["total"]
    [shown] = re.findall(f"^{subject} are ([0-9.]+)% of all CPU time", pmusysd.pmusys("query").stdout, re.M)
    assert float(shown) == pytest.approx(100 * min(share, 1), abs=2)
