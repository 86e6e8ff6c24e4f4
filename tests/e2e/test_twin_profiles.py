"""The default profile's calls are counted in the CPUs' own state, and those of a second profile on the same
process in its table. The two must agree."""

import fcntl
import signal

import pytest

from harness import row, rows

pytestmark = pytest.mark.needs("root", "btf")

EVENTS = ["page-faults", "context-switches"]
KEYS = ["thread", "result", "op"]
# So that nothing is sampled.
NO_BUDGET = "[Daemon]\nOverheadBudget=100%\n"


def with_twin(daemon, work, measure):
    pmusysd = daemon(work, Events=",".join(EVENTS), By=",".join(KEYS), Measure=measure, config=NO_BUDGET)
    pmusysd.create_profile(name="twin", pids=[work.pid], measure=measure, events=EVENTS, by=KEYS)
    return pmusysd


def test_both_ways_give_the_same_report(calls, daemon):
    steps = ["open", 90, 30, "pread-fresh", 20, 3, "pread", 9, 1 << 20, "sleep", 3, 70_000, "name", "other",
             "fcntl", 30, fcntl.F_GETFD, "fcntl", 20, fcntl.F_GETFL, "threads", 3, 11, "fork", 4, 2, "hold"]
    work = calls(*steps)
    pmusysd = with_twin(daemon, work, "auto")
    work.go()

    for query in ({"hist": 1}, {"by": "syscall,thread,result,op"}, {"by": "thread"}):
        first, second = (pmusysd.report(name, **query) for name in ("default", "twin"))
        assert first["rows"] == second["rows"] and first["scope_totals"] == second["scope_totals"]
    assert row(pmusysd.report(), "openat")["errnos"] == {"ENOENT": 30}
    assert row(pmusysd.report(), "pread64")["values"]["page-faults"]["total"] == 60


def test_calls_are_recorded_while_the_daemon_is_stopped(calls, daemon):
    work = calls("pread-fresh", 5000, 2, "hold")
    pmusysd = daemon(work, Events="page-faults", config=NO_BUDGET)
    pmusysd.process.send_signal(signal.SIGSTOP)
    try:
        work.go()
    finally:
        pmusysd.process.send_signal(signal.SIGCONT)

    for keys in ("syscall", "syscall,thread"):
        found = row(pmusysd.report(by=keys), "pread64")
        assert found["calls"] == 5000 and found["values"]["page-faults"]["raw_total"] == 2 * found["measured"]
        assert 5000 - found["measured"] <= pmusysd.report()["lost"]["unpaired"]


def test_both_ways_weigh_sampled_samples_alike(calls, daemon):
    work = calls(*["pread-fresh", 9, 1, "pread-fresh", 1, 11, "sleep", 1, 1] * 4000, "hold")
    pmusysd = with_twin(daemon, work, 20)
    work.go()

    first, second = (row(pmusysd.report(name, hist=1), "pread64") for name in ("default", "twin"))
    assert first["calls"] == 40_000 > 2 * first["measured"]
    faults, other = (found["values"]["page-faults"] for found in (first, second))
    assert faults["total"] == pytest.approx(80_000, abs=3 * faults["sampling_error"] * first["calls"])
    assert faults == other  # one draw serves both
    weights = {each["low"]: each["calls"] for each in faults["histogram"] if each["calls"]}
    assert weights.keys() == {1, 11}
    assert (weights[1] + 11 * weights[11]) / sum(weights.values()) == pytest.approx(faults["mean"], rel=0.1)


def test_rows_of_exited_processes_are_folded_with_their_marks(calls, daemon):
    work = calls(*["fork", 3000, 2, "hold"] * 2)
    pmusysd = daemon(work, config=NO_BUDGET)
    work.go()
    pmusysd.request("PUT", "/v1/profiles/default/marks/half").check()
    work.go()

    for since, count in (({}, 12_000), ({"since": "half"}, 6000)):
        report = pmusysd.report(syscalls="getppid", by="process", **since)
        assert sum(each["calls"] for each in report["rows"]) == count
        odd = [each for each in report["rows"] if each["pid"] and each["calls"] != 2]
        assert len(odd) <= report["totals"]["lost"], odd
    assert rows(pmusysd.report(by="process"), pid=None, exited=True, comm="calls")


def test_thousands_of_names_each_keep_their_row(calls, daemon):
    batches = [[word for number in range(first, first + 200) for word in ("name", number, "getppid", 3, "write", 1, 5)]
               for first in range(0, 4000, 200)]
    work = calls(*[word for batch in 2 * batches for word in (*batch, "hold")])
    pmusysd = daemon(work, config=NO_BUDGET, By="comm")
    for _ in range(2 * len(batches)):
        work.go()
    assert 3 * 4000 <= pmusysd.status()["profiles"][0]["rows"] < 3 * 4000 + 100
    report = pmusysd.report(syscalls="getppid", by="comm")
    counts = {each["comm"]: each["calls"] for each in report["rows"]}
    assert sum(counts.get(str(number)) != 6 for number in range(4000)) <= report["totals"]["lost"]
