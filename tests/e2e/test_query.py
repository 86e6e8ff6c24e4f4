"""pmusys query, mark, watch and status, against a daemon that measures a workload with known counts."""

import re
import signal

import pytest

from harness import row, wait_until
from harness.output import csv_rows, json_lines, table


@pytest.fixture
def opens(calls, daemon):
    """A daemon that has seen 1000 openat, 100 of them failed, 900 close and 50 writes of 200 bytes."""
    work = calls("open", 1000, 100, "write", 50, 200, "hold")
    pmusysd = daemon(work, Measure="all")
    work.go()
    return pmusysd


def marks(pmusysd):
    return pmusysd.status()["profiles"][0]["marks"]


def test_table_json_and_csv_agree(opens):
    report = opens.pmusys("query", "-j").json()
    shown = table(opens.pmusys("query").stdout, "SYSCALL")
    records = csv_rows(opens.pmusys("query", "-x", ";").stdout, ";")

    order = [each["syscall"] for each in report["rows"]]
    assert [each["SYSCALL"] for each in shown] == [each["syscall"] for each in records] == order
    at = order.index("openat")
    assert (shown[at]["CALLS"], shown[at]["ERR%"]) == ("1000", "10.0")
    assert (records[at]["calls"], records[at]["errors"]) == ("1000", "100")
    assert int(records[at]["cpu-time.total"]) == row(report, "openat")["values"]["cpu-time"]["total"]
    assert records[order.index("write")]["bytes"] == "10000"


def test_sets_sort_and_limit(opens):
    def names(*arguments):
        return [each["SYSCALL"] for each in table(opens.pmusys("query", *arguments).stdout, "SYSCALL")]

    assert names("write,close", "openat", "--sort", "calls") == ["openat", "close", "write"]
    assert names("%desc", "--exclude", "openat", "--sort", "name") == ["close", "write"]
    assert names("/^clos") == ["close"]
    assert names("--sort", "bytes", "--limit", 1) == ["write"]
    assert "and 2 more rows" in opens.pmusys("query", "%desc", "--limit", 1).stdout


def test_columns_are_dropped_rather_than_wrapped(opens):
    counts = []
    for width in (50, 80, 200):
        text = opens.pmusys("query", "--sort", "wall-time.p99", env={"COLUMNS": str(width)}).stdout
        assert max(map(len, text.splitlines())) <= width
        counts.append(len(table(text, "SYSCALL")[0]))
        assert "WALL-P99" in text
    assert counts[0] < counts[1] < counts[2]


def test_the_page_for_one_syscall(opens):
    page = opens.pmusys("query", "openat", "--hist").stdout

    assert re.search(r"^openat: 1000 calls .* 100 failed \(10%\)", page, re.M)
    assert {each["RESULT"]: each["CALLS"] for each in table(page, "RESULT")} == {"ok": "900", "ENOENT": "100"}
    assert [(each["COMMAND"], each["CALLS"]) for each in table(page, "COMMAND")] == [("calls", "1000")]
    cpu_time = next(each for each in table(page, "EVENT") if each["EVENT"] == "cpu-time")
    assert all(re.fullmatch(r"~?[\d.]+[num]?s", cpu_time[title]) for title in ("TOTAL", "MEAN", "P50", "P99"))
    assert sum(map(int, re.findall(r"^ *\S+ \.\. \S+ +(\d+) ", page, re.M))) == 1000
    assert "seccomp" in page
    assert "mount: 0 calls" in opens.pmusys("query", "mount").stdout


@pytest.mark.needs("no-pmu")
def test_an_event_that_cannot_be_counted_is_explained_once(opens):
    text = opens.pmusys("query").stdout
    assert text.count("cycles") == 1 and text.index("Not counted: cycles") < text.index("SYSCALL")
    assert "CYCLES" not in text

    result = opens.pmusys("query", "-x,")
    assert {each["cycles.total"] for each in csv_rows(result.stdout)} == {"<not counted>"}
    assert "PMU" in result.stderr
    assert "cannot watch cycles" in opens.pmusys("watch", "--every", "cycles=1M", status=69).stderr


def test_rows_separate_unlike_work(workload, daemon):
    work = workload("kinds")
    pmusysd = daemon(work, Measure="all", By="op,fdtype,result")
    work.go()

    writes = pmusysd.pmusys("query", "write", "--by", "syscall,fdtype", "-j").json()
    for k, kind in enumerate(("file", "pipe", "unix", "tcp", "udp"), 1):
        found = row(writes, "write", fdtype=kind)
        assert (found["calls"], found["bytes"]) == (10 * k, 1000 * k * k)
        cost = found["values"]["cpu-time"]
        assert cost["per_byte"] == pytest.approx(cost["total"] / found["bytes"], rel=0.01)

    ops = table(pmusysd.pmusys("query", "fcntl,futex", "--by", "op").stdout, "OP")
    assert {each["OP"]: each["CALLS"] for each in ops} == {"F_GETFD": "7", "F_GETFL": "5", "FUTEX_WAKE": "3"}
    assert len(table(pmusysd.pmusys("query", "write").stdout, "FDTYPE")) == 5
    assert "thread" in pmusysd.pmusys("query", "--by", "thread", status=64).stderr


def test_the_page_does_without_what_history_lacks(opens):
    wait_until(lambda: opens.status()["profiles"][0]["seconds"] > 0.02, "the profile to be older than 10 ms")
    assert re.search(r"^openat: \d+ calls", opens.pmusys("query", "openat", "--since", "10ms").stdout, re.M)


def test_filters(calls, daemon, cgroup):
    group = cgroup()
    first, second = calls("getppid", 30, "hold"), calls("name", "second", "getppid", 400, "hold")
    group.add(second)
    pmusysd = daemon(first, second, Measure="all")
    first.go()
    second.go()

    def count(*arguments):
        return row(pmusysd.pmusys("query", "getppid", "-j", *arguments).json(), "getppid")["calls"]

    assert count() == count("-p", f"{first.pid},{second.pid}") == 430
    assert count("-p", first.pid) == count("-t", first.pid) == 30
    assert count("--comm", "second") == count("-G", group.path) == 400


def test_a_mark_is_a_reset_that_disturbs_nobody(calls, daemon):
    work = calls("getppid", 100, "hold", "getppid", 20, "hold", "getppid", 3, "hold")
    pmusysd = daemon(work)

    def count(*arguments):
        return row(pmusysd.pmusys("query", "getppid", "-j", *arguments).json(), "getppid")["calls"]

    work.go()
    pmusysd.pmusys("mark", "deploy")
    work.go()
    assert (count("--since", "deploy"), count(), count("--since", "1h")) == (20, 120, 120)
    pmusysd.pmusys("mark", "deploy")
    work.go()
    assert (count("--since", "deploy"), count()) == (3, 123)
    assert "deploy" in pmusysd.pmusys("query", "--since", "deplyo", status=64).stderr
    pmusysd.pmusys("mark", "--delete", "deploy")
    pmusysd.pmusys("query", "--since", "deploy", status=64)
    assert "a b" in pmusysd.pmusys("mark", "a b", status=64).stderr


def test_intervals_hold_each_call_once(calls, daemon):
    work = calls(*["getppid", 500, "sleep", 1, 15000] * 6, "hold")
    pmusysd = daemon(work)
    query = pmusysd.client.start("query", "getppid", "-I", 20, "-j", socket=pmusysd.socket)
    query.stdout.readline()
    work.go()

    seen = 0
    while seen < 3000:
        seen += row(json_lines(query.stdout.readline())[0], "getppid")["calls"]
    query.send_signal(signal.SIGINT)
    assert seen + sum(row(each, "getppid")["calls"] for each in json_lines(query.stdout.read())) == 3000
    assert query.wait() == 0
    assert marks(pmusysd) == 0

    records = csv_rows(pmusysd.pmusys("query", "getppid", "-I", 10, "--interval-count", 3, "-x,").stdout)
    assert [each["calls"] for each in records] == ["0"] * 3
    assert len({each["start"] for each in records}) == 3


def test_clients_that_die_do_not_use_up_the_marks(daemon):
    pmusysd = daemon()
    for _ in range(3):
        query = pmusysd.client.start("query", "-I", 10, "-j", socket=pmusysd.socket)
        query.stdout.readline()
        query.destroy()
    assert marks(pmusysd) == 2

    query = pmusysd.client.start("query", "-I", 10, "-j", socket=pmusysd.socket)
    query.stdout.readline()
    query.stdout.close()
    assert (query.wait(), query.stderr.read()) == (-signal.SIGPIPE, "")
    assert marks(pmusysd) == 0


def test_watch_prints_a_line_for_each_crossing(calls, daemon):
    work = calls("getppid", 700, "hold", "getppid", 250, "hold", "getppid", 250, "hold")
    pmusysd = daemon(work)
    work.go()
    pmusysd.pmusys("mark", "zero")
    watch = pmusysd.client.start("watch", "getppid", "--every", "calls=100", "--since", "zero", "--count", 4,
                                 "-j", socket=pmusysd.socket)

    work.go()
    early = [json_lines(watch.stdout.readline())[0] for _ in range(2)]
    assert watch.poll() is None
    work.go()
    lines = early + json_lines(watch.finish().check().stdout)
    assert [(each["crossing"], each["threshold"]) for each in lines] == [(k, 100 * k) for k in (1, 2, 3, 4)]
    assert all(each["threshold"] <= each["total"] <= 250 for each in early)


def test_watch_counts_an_event_from_now(calls, daemon):
    work = calls("pread-fresh", 100, 16, "hold", *["pread-fresh", 1, 16, "hold"] * 500)
    pmusysd = daemon(work, Measure="all", Events="page-faults")
    work.go()
    watch = pmusysd.client.start("watch", "pread64", "--every", "page-faults=32", "--count", 1, "-x,",
                                 socket=pmusysd.socket)

    def step():
        steps.append(work.go())
        return watch.poll() is not None

    steps = []
    wait_until(step, "the crossing")
    (line,) = csv_rows(watch.finish().check().stdout)
    assert 32 <= int(line["total"]) <= 16 * len(steps) and int(line["total"]) % 16 == 0


def test_status(opens):
    text = opens.pmusys("status", env={"COLUMNS": "80"}).stdout
    status = opens.pmusys("status", "-j").json()

    assert f"PID {opens.pid}" in text and status["pid"] == opens.pid
    (profile,) = table(text, "PROFILE")
    assert (profile["PROFILE"], profile["LOST"]) == ("default", "0")
    assert int(profile["CALLS"]) == status["profiles"][0]["calls"] >= 1950
    assert [each["COUNTER"] for each in table(text, "COUNTER")] == [each["name"] for each in status["counters"]]
    assert re.search(r"^floor .*\n^counting .*\n^measuring .*\n^total ", text, re.M)
    assert max(map(len, text.splitlines())) <= 80


def test_mistakes_are_named_with_the_nearest_match(opens, scratch):
    kept = scratch / "kept"
    kept.write_text("earlier")
    for arguments, expected in (
        (["query", "opnat", "-o", kept], ["'opnat'", "'openat'"]),
        (["query", "-e", "cpu-tmie", "-o", kept], ["cpu-tmie", "cpu-time"]),
        (["query", "--by", "thraed"], ["'thraed'", "'thread'"]),
        (["query", "--sort", "cals"], ["cals", "calls"]),
        (["query", "--profile", "defualt"], ["defualt", "default"]),
        (["query", "--sinse", "5m"], ["--sinse", "--since"]),
        (["query", "-j", "-x,"], ["-j", "-x"]),
        (["qeury"], ["'qeury'", "'query'"]),
        (["watch"], ["--every"]),
        (["watch", "--every", "cals=5"], ["'cals'", "'calls'"]),
        (["watch", "--every", "calls=0"], ["more than 0"]),
    ):
        result = opens.pmusys(*arguments, status=64)
        assert result.stdout == "" and all(word in result.stderr for word in expected), result
    assert kept.read_text() == "earlier"
    assert "No space left" in opens.pmusys("query", "-o", "/dev/full", status=65).stderr


def test_no_daemon_has_its_cause_and_fix(pmusys, scratch):
    for command in (["query"], ["status"], ["mark", "m"], ["watch", "--every", "calls=1"], ["stat", "-p", 1]):
        message = pmusys(*command, socket=scratch / "absent", status=69).stderr
        assert str(scratch / "absent") in message and "systemctl start pmusysd" in message


def test_no_permission_has_its_cause_and_fix(daemon):
    message = daemon().pmusys("query", user=65534, group=65534, extra_groups=[], status=77).stderr
    assert "permission denied" in message and "usermod -aG pmusys" in message


def test_waiting_clients_are_told_when_the_daemon_dies(calls, daemon):
    work = calls()
    pmusysd = daemon(work)
    pmusysd.pmusys("mark", "zero")
    commands = (["query", "-I", 20], ["watch", "--every", "calls=1G"], ["stat", "-p", work.pid],
                ["trace", "-p", work.pid])
    clients = [pmusysd.client.start(*each, socket=pmusysd.socket) for each in commands]
    timed = pmusysd.client.start("stat", "--", "sh", "-c", "echo up; read x; echo finished", stdin=-1,
                                 socket=pmusysd.socket)
    for client in (clients[0], clients[3], timed):
        client.stdout.readline()
    wait_until(lambda: len(pmusysd.status()["profiles"]) == 4, "the clients' profiles")

    pmusysd.kill()
    for client in clients:
        assert re.search("no pmusysd at|went away", client.finish().check(69).stderr)
    assert "pmusysd" in timed.stderr.readline()
    assert timed.finish("\n").check(125).stdout == "finished\n"
