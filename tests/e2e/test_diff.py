"""pmusys diff, on reports that are written here, so that every figure is known."""

import csv
import json
import math
import random
import re
import statistics

import pytest

from harness import WORKLOADS, row

HOST = {"name": "db1", "kernel": "6.1.0", "arch": "x86_64", "cpu": "Some CPU", "cpus": 4}
STEADY = [980, 1020, 1000, 990, 1010]


def line(syscall, calls, means, event="cpu-time", **keys):
    """A row. `means` has an item for each run, and `calls` may."""
    counts = calls if isinstance(calls, list) else [calls] * len(means)
    totals = [count * mean for count, mean in zip(counts, means)]
    value = {"total": statistics.mean(totals), "mean": statistics.mean(means)}
    if len(means) > 1:
        value |= {"run_means": means, "run_totals": totals}
    return {"syscall": syscall, "abi": "x86_64", "calls": statistics.mean(counts), "values": {event: value}} | keys


def report(*lines, bias=100, **members):
    name, value = next(iter(lines[0]["values"].items()))
    return {"format": 1, "host": HOST, "window": {"seconds": 1.5}, "by": ["syscall"], "rows": list(lines),
            "events": [{"name": name, "unit": "ns", "status": "counting", "bias": bias}],
            "runs": len(value.get("run_means", [0]))} | members


def times(factor):
    return [mean * factor for mean in STEADY]


@pytest.fixture
def diff(pmusys, scratch):
    def run(before, after, *options, **keywords):
        for name, content in (("before.json", before), ("after.json", after)):
            (scratch / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return pmusys("diff", "before.json", "after.json", *options, cwd=scratch, **keywords)

    return run


def verdicts(result):
    return {each["syscall"]: each["values"]["cpu-time"]["verdict"] for each in result.json()["rows"]}


def test_gives_the_change_in_calls_mean_and_total(diff):
    before, after = report(line("read", 100, STEADY)), report(line("read", 150, times(2)))

    read = row(diff(before, after, "-j").json(), "read")
    figures = read["calls"], read["values"]["cpu-time"]["mean"], read["values"]["cpu-time"]["total"]
    assert [(each["before"], each["after"], each["change"], each["significant"]) for each in figures] == [
        (100, 150, 0.5, True), (1000, 2000, 1.0, True), (100000, 300000, 2.0, True)]

    text = diff(before, after).stdout
    assert "read 100 150 +50.0%* 1.000us 2.000us +100%* 1.6% 100.0us 300.0us +200%* costlier" in " ".join(text.split())
    assert "1 of 1 rows changed" in text

    first = next(csv.DictReader(diff(before, after, "-x;").stdout.splitlines(), delimiter=";"))
    assert (first["row"], first["calls_after"], first["mean_change"], first["total_after"]) == (
        "read", "150", "1", "300000")


def test_each_kind_of_change_has_its_verdict(diff):
    before = report(line("read", 9, STEADY), line("write", 9, STEADY), line("close", 9, STEADY),
                    line("futex", [5, 20, 9, 14, 7], STEADY), line("brk", 9, STEADY), line("fsync", 9, STEADY))
    after = report(line("read", 9, times(0.5)), line("write", 90, STEADY), line("close", 9, times(1.01)),
                   line("futex", [15, 8, 19, 6, 12], STEADY), line("brk", 9, STEADY), line("mmap", 9, STEADY))

    assert verdicts(diff(before, after, "-j")) == {
        "read": "cheaper", "write": "more calls", "close": "noise", "futex": "noise", "brk": "same",
        "fsync": "gone", "mmap": "new"}


def test_p_is_that_of_the_logarithms_corrected_for_the_rows(diff):
    def p_of_read(n_others):
        def side(read, other):
            return report(line("read", 1, read), *(line(f"syscall_{n}", 1, other) for n in range(n_others)))
        result = diff(side([100, 200], [5, 9]), side([800, 1600], [6, 8]), "-j").json()
        return row(result, "read")["values"]["cpu-time"]["mean"]["p"]

    # In octaves the runs are 0 and 1, then 3 and 4: t has two degrees of freedom, and so a closed form.
    t = 3 / math.sqrt(0.5)
    single = 1 - t / math.sqrt(2 + t * t)
    assert p_of_read(0) == pytest.approx(single)
    # Of nine rows it gets a ninth of one half of the level, and its share of the cost of the other half.
    assert p_of_read(8) == pytest.approx(single / (1 / 18 + 1350 / (1350 + 8 * 14) / 2))


def test_skewed_noise_rarely_alarms_and_never_hides_a_doubling(diff):
    noise = random.Random(4)

    def side(read_factor):
        costs = {"read": 5000 * read_factor} | {f"syscall_{n}": 300 * n for n in range(1, 40)}
        return report(*(line(name, 100, [cost * noise.lognormvariate(0, 0.08) for _ in range(5)])
                        for name, cost in costs.items()))

    assert sum(diff(side(1), side(1), "-j").json()["rows_changed"] > 0 for _ in range(30)) <= 1
    assert all(verdicts(diff(side(1), side(2), "-j"))["read"] == "dearer" for _ in range(10))


def test_one_run_leaves_the_noise_unknown(diff):
    before, after = report(line("read", 10, STEADY)), report(line("read", 10, [9000]))

    assert "The noise is unknown" in diff(before, after).stdout
    result = diff(before, after, "-j").json()
    assert (result["noise_known"], result["rows_changed"]) == (False, 0)
    assert row(result, "read")["values"]["cpu-time"]["mean"]["significant"] is None
    assert "noise is unknown)" in diff(before, after, "--fail-over", "cpu-time=5%", status=1).stdout


def test_a_shift_that_the_calibrations_explain_is_no_change(diff):
    before, after = report(line("read", 10, STEADY), bias=500), report(line("read", 10, times(1.2)), bias=250)

    assert verdicts(diff(before, after, "-j")) == {"read": "noise"}
    text = diff(before, after, "--fail-over", "cpu-time=5%").stdout
    assert "undecided cpu-time=5%: +20.0% is over the limit, but the two calibrations differ" in text


def failing(each, errors):
    return each | {"errors": statistics.mean(errors), "run_errors": errors}


def test_a_call_that_is_cheaper_because_it_fails_is_not_cheaper(diff):
    before = report(*(failing(line(name, 1000, STEADY), [10] * 5) for name in ("read", "write", "close", "brk")))
    after = report(failing(line("read", 1000, times(0.3)), [900] * 5), failing(line("write", 1000, STEADY), [500] * 5),
                   failing(line("close", 2000, times(0.3)), [20] * 5), failing(line("brk", 1000, STEADY), [0] * 5))

    assert verdicts(diff(before, after, "-j")) == {
        "read": "more errors", "write": "more errors", "close": "cheaper", "brk": "fewer errors"}
    assert "Errors of read: 10 before, 900 after." in diff(before, after).stdout
    assert diff(before, after, "-x,").stdout.split()[0].endswith(",verdict,errors_before,errors_after,errors_change,"
                                                                 "errors_p")
    for rule, status in (("errors=50%", 1), ("read:errors=50%", 1), ("brk:errors=0%", 0), ("close:errors=100%", 0)):
        diff(before, after, "--fail-over", rule, status=status)

    for each in before["rows"] + after["rows"]:
        del each["run_errors"]
    assert verdicts(diff(before, after, "-j"))["read"] == "more errors"


def whole(net, calls=1000, read=STEADY, each=500):
    """A report whose workload spent `net` in each run, besides what the probe cost for `each` call."""
    mean = statistics.mean(net)
    return report(line("read", calls, read), totals=line(None, calls, read),
                  scope_totals={"cpu-time": mean + calls * each},
                  scope_net={"cpu-time": {"total": mean, "error": 0.3 * calls * each, "run_totals": net}})


@pytest.mark.parametrize("after, rule, outcome", [
    (whole(times(6000), read=times(0.5)), "cpu-time=5%", "FAIL"),
    (whole(times(6000), read=times(0.5)), "scope:cpu-time=5%", "FAIL"),
    (whole(times(6000), read=times(0.5)), "scope:cpu-time=200%", "ok"),
    (whole(times(6000), read=times(0.5)), "cpu-time.mean=5%", "ok"),
    (whole(times(6000), read=times(0.5)), "read:cpu-time=5%", "ok"),
    (whole(times(6000), read=times(0.5)), "all:cpu-time=5%", "ok"),
    (whole(times(6000), read=times(0.5)), "calls=5%", "ok"),
    (whole(times(2000), read=times(1.5)), "cpu-time=5%", "FAIL"),
    (whole(times(2000), read=times(1.5)), "scope:cpu-time=5%", "ok"),
    (whole([1e6, 4e6, 2e6, 3e6, 2e6]), "cpu-time=5%", "undecided"),
    # With the same calls the error in the probe's cost cancels, even where it is larger than the rise.
    (whole(times(2140)), "cpu-time=5%", "FAIL"),
    # The same, but for less that was subtracted, and a little noise.
    (whole(times(2310), each=200), "cpu-time=5%", "undecided"),
    # More calls bring more of the probe, and of its error.
    (whole(times(2000), calls=9000), "scope:cpu-time=5%", "ok"),
    (whole(times(3000), calls=9000), "scope:cpu-time=5%", "undecided"),
])
def test_a_rule_on_a_total_judges_the_whole_workload_too(diff, after, rule, outcome):
    text = diff(whole(times(2000)), after, "--fail-over", rule, status=int(outcome == "FAIL")).stdout
    assert re.search(f"^{outcome} +{rule}", text, re.M), text


def test_the_whole_workload_is_in_every_form(diff):
    before, after = whole(times(2000)), whole(times(6000))

    assert re.search(r"^\(scope\) .* 2\.000ms +6\.000ms +\+200%\* +costlier$", diff(before, after).stdout, re.M)
    last = list(csv.DictReader(diff(before, after, "-x,").stdout.splitlines()))[-1]
    assert (last["row"], last["total_change"]) == ("(scope)", "2")
    result = diff(before, after, "-j", "--fail-over", "cpu-time=5%", status=1).json()
    assert result["scope"]["values"]["cpu-time"]["total"]["change"] == 2
    [rule] = result["rules"]
    assert (rule["change"], rule["scope"]["change"], rule["outcome"]) == (0, 2, "exceeded")


def test_a_report_from_before_scope_net_is_compared_like_with_like(diff):
    old = whole(times(2000))
    del old["scope_net"]

    result = diff(old, whole(times(2000)), "-j", "--fail-over", "cpu-time=0%").json()
    assert result["scope"]["values"]["cpu-time"]["verdict"] == "same"
    assert "before.json is from an earlier pmusys" in result["warnings"][0]
    diff(old, whole(times(2400)), "--fail-over", "cpu-time=5%", status=1)
    assert "undecided" in diff(old, whole(times(2020)), "--fail-over", "cpu-time=0%").stdout


def test_a_whole_workload_that_is_not_known_never_passes(diff):
    known = whole(times(2000))
    unknown = known | {"scope_net": {"cpu-time": None}}

    assert "after.json has no such total for the whole workload" in diff(
        known, unknown, "--fail-over", "cpu-time=5%", status=65).stderr
    for rule in ("scope:cpu-time.mean=5%", "scope:calls=5%", "scope:errors=5%"):
        assert "has only the totals" in diff(known, known, "--fail-over", rule, status=64).stderr


@pytest.mark.parametrize("rule, outcome", [
    ("cpu-time=5%", "exceeded"), ("cpu-time.total=90%", "within"), ("read:cpu-time=99%", "exceeded"),
    ("read:cpu-time=100%", "within"), ("write:cpu-time=50%", "exceeded"), ("write:cpu-time.mean=0%", "within"),
    ("write:calls=0%", "exceeded"), ("close:cpu-time=0%", "within"), ("futex:cpu-time.mean=5%", "noise"),
    ("close,write:cpu-time=30%", "within"), ("close,write:cpu-time=20%", "exceeded"),
    ("%memory:calls=500%", "exceeded"), ("fsync:calls=0%", "within"),
])
def test_fail_over(diff, rule, outcome):
    before = report(line("read", 10, STEADY), line("write", 10, STEADY), line("close", 10, STEADY),
                    line("futex", 1, [500, 1500, 900, 1100, 1000]))
    after = report(line("read", 10, times(2)), line("write", 20, STEADY), line("close", 10, times(0.5)),
                   line("futex", 1, [700, 1900, 800, 1500, 1100]), line("mmap", 1, STEADY))

    result = diff(before, after, "-j", "--fail-over", rule, status=int(outcome == "exceeded"))
    assert result.json()["rules"][0]["outcome"] == outcome


@pytest.mark.parametrize("event", ["cycles:k", "cpu/event=0x24,umask=0x3f/", "L2_RQSTS.MISS"])
def test_an_event_may_have_any_name_that_perf_takes(diff, event):
    before, after = report(line("read", 10, STEADY, event)), report(line("read", 10, times(2), event))

    for rule in (f"{event}=5%", f"read:{event}.mean=5%"):
        diff(before, after, "-e", event, "--fail-over", rule, status=1)


@pytest.mark.parametrize("rule, status, cause", [
    ("cpu-time", 64, "write it like"), ("cpu-time=5", 64, "not a percentage"),
    ("cputime=5%", 64, "did you mean 'cpu-time'"), ("raed:cpu-time=5%", 64, "'read'"),
    ("cycles=5%", 65, "cycles was not counted in before.json: no PMU"),
    ("fsync:cpu-time.mean=5%", 65, "no measured call"),
])
def test_a_rule_that_cannot_be_judged_never_passes(diff, rule, status, cause):
    both = report(line("read", 10, STEADY))
    both["events"].append({"name": "cycles", "status": "not-supported", "reason": "no PMU"})

    assert cause in diff(both, both, "--fail-over", rule, status=status).stderr


def test_warns_of_other_hosts_and_events(diff):
    before = report(line("read", 10, STEADY))
    after = report(line("read", 10, STEADY, abi="aarch64"), host=HOST | {"kernel": "6.12.0", "arch": "aarch64"})
    before["events"].append({"name": "cycles", "status": "counting"})
    for each, config in ((before, "0x1a3"), (after, "0x2a3")):
        each["events"].append({"name": "stalls", "status": "counting", "attr": {"type": 4, "config": config}})

    assert diff(before, before, "-j").json()["warnings"] == []
    assert verdicts(diff(before, after, "-j")) == {"read": "same"}
    for text in (diff(before, after).stdout, diff(before, after, "-j").stdout, diff(before, after, "-x,").stderr):
        assert "kernel: 6.1.0 before, 6.12.0 after" in text
        assert "only before.json counted cycles" in text
        assert "config 0x1a3 before" in text


@pytest.mark.parametrize("before, after, differ", [
    ((9, "0x0", "msr"), (11, "0x0", "msr"), False),
    ((9, "0x0"), (11, "0x0", "msr"), False),
    ((0, "0x800000001", "cpu_atom"), (0, "0xa00000001", "cpu_atom"), False),
    ((0, "0x800000001", "cpu_atom"), (0, "0xa00000002", "cpu_atom"), True),
    ((9, "0x0", "msr"), (9, "0x0", "power"), True),
    ((9, "0x0", "msr"), (11, "0x1", "msr"), True),
    ((4, "0x100000001"), (4, "0x200000001"), True),
    ((1, "0x0"), (9, "0x0", "msr"), True),
])
def test_a_pmu_goes_by_its_name_and_not_by_its_number_at_boot(diff, before, after, differ):
    def side(attr):
        made = report(line("read", 10, STEADY, "ticks"))
        made["events"][0]["attr"] = dict(zip(("type", "config", "pmu"), attr))
        return made

    warnings = diff(side(before), side(after), "-j").json()["warnings"]
    assert ["the events differ" in each for each in warnings] == [True] * differ


@pytest.mark.needs("tsc")
def test_a_report_names_the_pmu_that_has_no_fixed_number(daemon):
    events = daemon(Events="msr/tsc/,page-faults").report()["events"]
    assert [each["attr"].get("pmu") for each in events[:2]] == ["msr", None]


def test_threads_are_paired_by_name_and_added_up(diff):
    def side(first_tid, mean):
        return report(line("read", 10, [mean], tid=first_tid, pid=first_tid, comm="worker"),
                      line("read", 30, [200], tid=first_tid + 1, pid=first_tid, comm="worker"),
                      by=["thread", "syscall"])

    [worker] = diff(side(100, 200), side(500, 600), "-j").json()["rows"]
    assert (worker["comm"], worker["calls"]["after"]) == ("worker", 40)
    assert worker["values"]["cpu-time"]["mean"]["after"] == 300

    result = diff(report(line("read", 40, [200])), side(500, 600), "-j").json()
    assert row(result, "read")["values"]["cpu-time"]["total"]["change"] == 0.5
    assert "--by" in result["warnings"][0]


def test_a_region_is_apart_from_the_syscalls_inside_it(diff):
    def side(region_mean):
        return report(line("read", 10, [100]), regions=[line(None, 1, [region_mean], region="load"),
                                                        line("read", 5, [region_mean / 10], region="load")])

    result = diff(side(1000), side(3000), "-j", "--fail-over", "load:cpu-time=5%",
                  "--fail-over", "%desc:cpu-time=5%", status=1).json()
    assert [(each["before"], each["after"]) for each in result["rules"]] == [(1000, 3000), (1000, 1000)]
    assert len(result["rows"]) == 3


def test_a_syscall_that_was_out_of_scope_is_not_taken_for_unused(diff):
    every = report(line("read", 10, [100]))
    some = every | {"scope": {"syscalls": "read"}}

    assert "different syscalls: all before, read after" in diff(every, some).stdout
    assert "limited to read" in diff(every, some, "--fail-over", "fsync:calls=0%", status=65).stderr


def test_what_was_not_saved_or_measured_is_not_zero(diff):
    before = report(line("read", 10, [100]), line("exit", 1, [5], values={"cpu-time": None}), rows_omitted=3)
    after = report(line("read", 10, [100]), line("exit", 1, [5]), line("write", 10, [100]))

    result = diff(before, after, "-j").json()
    assert row(result, "write")["calls"]["before"] is None
    assert row(result, "exit")["values"]["cpu-time"]["total"]["before"] is None
    assert "lacks 3 of its rows" in result["warnings"][0]


def test_a_bad_report_is_named_with_its_cause(diff, pmusys):
    good = report(line("read", 10, STEADY))
    text = json.dumps(good)

    for length in (1, len(text) // 3, len(text) - 1):
        assert "after.json:1: it is cut short" in diff(good, text[:length], status=65).stderr
    assert "before.json:1: it has the newer format 2" in diff(good | {"format": 2}, good, status=65).stderr
    assert "missing.json: No such file" in pmusys("diff", "missing.json", "-", status=65).stderr
    assert "two reports" in pmusys("diff", "one.json", status=64).stderr


def test_names_stay_inert_and_lines_fit(diff):
    comm = '=1+"x"\n\x1b[2J<b>'
    both = report(line(None, 123456, STEADY, comm=comm), by=["comm"], host=HOST | {"kernel": "\x1b]0;x\a"})

    text = diff(both, both, env={"COLUMNS": "80"}).stdout
    assert "\x1b" not in text and '=1+"x"\\x0a' in text
    assert max(map(len, text.splitlines())) <= 80
    assert diff(both, both, "-j").json()["rows"][0]["comm"] == comm
    assert next(csv.DictReader(diff(both, both, "-x,").stdout.splitlines()))["row"] == (
        '\'=1+"x"\\x0a\\x1b[2J<b>')


def test_real_work_that_moves_out_of_syscalls_fails_the_gate(shared_daemon, diff):
    def stat(*steps):
        return shared_daemon.pmusys("stat", "-r", 3, "-e", "page-faults", "-j", "-o", "-", "--",
                                    WORKLOADS / "calls", *steps).json()

    before, after = stat("pread-fresh", 10, 10, "open", 50, 0), stat("fault", 2000, "open", 50, 50)
    assert row(after, "openat")["run_errors"] == [row(before, "openat")["errors"] + 50] * 3
    assert [2000 < each < 3000 for each in after["scope_net"]["page-faults"]["run_totals"]] == [True] * 3

    result = diff(before, after, "-j", "-e", "page-faults", "--fail-over", "page-faults=5%", status=1).json()
    assert result["rules"][0]["change"] < 0 < result["rules"][0]["scope"]["change"]
    assert row(result, "openat")["values"]["page-faults"]["verdict"] == "more errors"


@pytest.mark.plain_build
def test_real_runs_of_the_same_and_of_doubled_reads(daemon, diff):
    """Page faults are the same from run to run, so this holds however busy the machine is."""
    pmusysd = daemon()

    def stat(pages):
        return pmusysd.pmusys("stat", "-r", 5, "-e", "page-faults", "-j", "-o", "-", "--",
                              WORKLOADS / "calls", "pread-fresh", 20, pages, "open", 20, 5).stdout

    same = [stat(8) for _ in range(11)]
    alarms = [diff(before, after, "-e", "page-faults", "-j").json()["rows_changed"] > 0
              for before, after in zip(same, same[1:])]
    assert sum(alarms) <= 1

    doubled = stat(16)
    for before in same:
        result = diff(before, doubled, "-j", "--fail-over", "pread64:page-faults=5%", status=1).json()
        assert row(result, "pread64")["values"]["page-faults"]["mean"]["change"] == pytest.approx(1, rel=0.02)


@pytest.fixture
def pooled(pmusys, scratch):
    def run(before, after, *options, **keywords):
        names = [[f"{side}{n}.json" for n in range(len(reports))] for side, reports in (("a", before), ("b", after))]
        for name, content in zip(names[0] + names[1], before + after):
            (scratch / name).write_text(json.dumps(content))
        return pmusys("diff", *names[0], "--vs", *names[1], *options, cwd=scratch, **keywords)

    return run


def boots(name, *factors):
    return [report(line("read", 10, times(factor)), boot=f"{name}{n}") for n, factor in enumerate(factors)]


def test_the_spread_between_pooled_reports_is_noise(pooled):
    result = pooled(boots("a", 1, 2.4, 1.1), boots("b", 2.3, 1, 2.1), "-j", "--fail-over", "cpu-time=5%")
    assert verdicts(result) == {"read": "noise"}
    mean = row(result.json(), "read")["values"]["cpu-time"]["mean"]
    assert (mean["before"], mean["after"], result.json()["warnings"]) == (1500, 1800, [])

    text = pooled(boots("a", 1, 1.02, 0.98), boots("b", 1.5, 1.52, 1.48), "--fail-over", "cpu-time=5%", status=1).stdout
    assert "a0.json and 2 more" in text and "3 reports of 1.50s from 3 boots" in text and "+50.0%*" in text


def test_one_boot_on_a_side_leaves_the_noise_between_boots_unknown(diff, pooled):
    [before], [after] = boots("a", 1), boots("b", 0.42)

    assert verdicts(diff(before, after, "-j")) == {"read": "unknown"}
    assert verdicts(diff(before, after | {"boot": before["boot"]}, "-j")) == {"read": "cheaper"}
    assert "(the noise between boots is unknown)" in diff(after, before, "--fail-over", "cpu-time=5%", status=1).stdout
    for one_boot in ([before], [before, report(line("read", 10, times(1.01)), boot=before["boot"])]):
        assert "noise between boots is unknown" in pooled(one_boot, boots("b", 0.4, 0.41), "-j").json()["warnings"][0]


@pytest.mark.parametrize("odd, cause", [
    (report(line("read", 10, STEADY, "cycles")), "their events"),
    (report(line("read", 10, STEADY), by=["comm", "syscall"]), "--by"),
    (report(line("read", 10, STEADY), per=10), "--per"),
    (report(line("read", 10, STEADY), instance="x"), "the same measurement"),
])
def test_unlike_reports_are_not_pooled(pooled, odd, cause):
    usual = report(line("read", 10, STEADY), instance="x")
    assert re.search(f"cannot pool a0.json and a1.json: .*{cause}", pooled([usual, odd], [usual], status=65).stderr)


def test_vs_stands_once_between_reports(pmusys):
    for words in (["--vs", "a", "b"], ["a", "b", "--vs"], ["a", "--vs", "b", "--vs", "c"], ["a", "b", "c"]):
        assert "--vs" in pmusys("diff", *words, status=64).stderr


def test_reports_of_unequal_work_are_compared_per_operation(diff):
    before, after = report(line("read", 0.25, STEADY), per=400), report(line("read", 0.5, STEADY), per=1000)

    read = row(diff(before, after, "-j").json(), "read")
    assert (read["calls"]["change"], read["calls"]["significant"], read["values"]["cpu-time"]["total"]["after"]) == (
        1, True, 500)
    plain = report(line("read", 100, STEADY))
    assert "Give --per N" in diff(before, plain, status=65).stderr
    assert verdicts(diff(before, plain, "-j", "--per", 400)) == {"read": "same"}


def test_a_change_has_the_digits_that_tell_it_from_the_limit(diff):
    text = diff(report(line("read", 1, [100000])), report(line("read", 1, [105002])), "--fail-over", "cpu-time=5%",
                status=1).stdout
    assert "100.0us 105.0us +5.00%" in " ".join(text.split()) and "+5.002% is over the limit" in text


def test_markdown_holds_foreign_text_only_as_code(diff):
    odd = "a|b`c <img src=x> @all\n# [x](y) \\"
    both = report(line(None, 10, STEADY, comm=odd), by=["comm"], command=odd, host=HOST | {"kernel": odd})

    lines = diff(both, both, "--markdown", "--fail-over", "cpu-time=5%", env={"COLUMNS": "40"}).stdout.splitlines()
    assert lines[0] == "**pmusys: within the limits**"
    table = [each for each in lines if each.startswith("|")]
    assert [each.count("|") for each in table] == [13] * 5
    assert table[2].startswith("| `a\\x7cb\\x60c <img src=x> @all\\x0a# [x](y) \\` | 10 | 10 |")
    assert not any("@" in re.sub("`[^`]*`", "", each) for each in lines if not each.startswith("    "))
    assert "cannot be used with" in diff(both, both, "--markdown", "-j", status=64).stderr
