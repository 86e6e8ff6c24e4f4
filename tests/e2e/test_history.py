"""Asking by time, against known counts and against the live totals."""

import datetime
import os
import time
from pathlib import Path

import pytest

from harness import event, row, rows, stacks, wire
from harness.history import Stored, moment
from harness.users import GROUP, MEMBER, OUTSIDER, UserApi


@pytest.fixture
def stored(daemon, scratch, cgroup, calls):
    return lambda **settings: Stored(daemon, calls, cgroup, scratch / "state", **({"Measure": "all"} | settings))


def test_a_burst_is_found_after_a_restart(stored):
    host = stored(Group=GROUP, Listen="127.0.0.1:0")
    host.run("db", "steady", "open", 100, 10)
    UserApi(host.daemon, MEMBER).request("PUT", "/v1/profiles/default/marks/mine").check()
    host.daemon.pmusys("mark", "before")
    began = time.time()
    host.run("db", "steady", "open", 100, 10)
    host.run("web", "burst", "open", 30000, 2000)
    ended = time.time()
    instance = host.daemon.report()["instance"]
    pmusysd = host.restart()
    host.run("db", "steady", "getppid", 7)

    found = pmusysd.pmusys("query", "--since", "5m", "--by", "syscall,comm,container", "-j").json()
    top = found["rows"][0]
    assert (top["syscall"], top["comm"], top["container"]) == ("openat", "burst", host.unit("web"))
    assert (top["calls"], top["errors"]) == (30000, 2000) and began - 1 <= moment(top["peak"]) <= ended
    assert row(found, "openat", comm="steady")["calls"] == 200 and row(found, "getppid")["calls"] == 7
    (gap,), (change,) = found["history"]["gaps"], found["history"]["changes"]
    assert moment(gap["start"]) >= ended - 0.01 and change["what"] == "restart" and "boot" not in found
    assert moment(change["time"]) == pytest.approx(moment(gap["start"]) + gap["seconds"], abs=0.002)
    assert pmusysd.report()["instance"] != instance and not rows(pmusysd.report(), syscall="openat")

    # Marks have become times, and are still their users' own.
    assert row(pmusysd.report(since="before"), "openat")["errnos"] == {"ENOENT": 2010}
    assert row(pmusysd.report(until="before"), "openat")["calls"] == 100
    assert row(UserApi(pmusysd, MEMBER).report(since="mine", unit=host.unit("db")), "openat")["calls"] == 100
    pmusysd.request("GET", "/v1/syscalls", since="mine").error(404, "no-such-mark")

    results = pmusysd.report(since="1h", syscalls="openat", by="result")
    assert {each["result"]: each["calls"] for each in results["rows"]} == {"ok": 28180, "ENOENT": 2020}
    assert row(pmusysd.report(since="1h", comm="burst", by="cgroup,result"), result="ENOENT")["calls"] == 2000
    assert row(pmusysd.report(since="1h", syscalls="mount"), "mount")["calls"] == 0
    assert "No caller" in pmusysd.pmusys("query", "--since", "1h", "--container", "nobody").stdout

    changes = pmusysd.pmusys("query", "--since", "before", "--versus", "previous", env={"COLUMNS": "200"}).stdout
    assert f"openat burst {host.unit('web')} +" in " ".join(changes.split()) and "Not measured" in changes

    # A time of day is the client's, wherever the daemon is.
    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    since, until = (datetime.datetime.fromtimestamp(each, zone) for each in (began - 60, ended + 60))
    for arguments in ((f"{since:%H:%M}", f"{until:%H:%M}"), (since.isoformat(), until.isoformat())):
        report = pmusysd.pmusys("query", "-j", "--since", arguments[0], "--until", arguments[1],
                                env={"TZ": "IST-5:30"}).json()
        assert row(report, "openat")["calls"] == 30200

    series = pmusysd.get("/v1/profiles/default/series", since="2m", by="comm", syscalls="openat", limit=1)
    burst, rest = series["series"]
    assert (burst["comm"], sum(filter(None, burst["calls"]))) == ("burst", pytest.approx(30000, abs=2))
    assert rest["other"] and sum(filter(None, rest["calls"])) == pytest.approx(200, abs=2)
    assert [each is None for each in burst["calls"]] == [each == 0 for each in series["seconds"]]
    assert series["seconds"][0] == 0 and series["step"] == 10

    # The rules of the live totals hold.
    def remote(path):
        return wire.ask_tcp(pmusysd, f"/v1/profiles/default/{path}")

    assert row(remote("report?since=1h&by=container&syscalls=openat").json(), container=host.unit("web"))
    for path in ("report?since=1h&by=comm", "series?comm=burst", "stacks?since=1h"):
        remote(path).error(403, "not-permitted")
    assert "burst" not in remote("report?since=before&versus=previous").check().text
    assert str(host.folder) not in wire.ask_tcp(pmusysd, "/v1/status").check().text
    assert {path.stat().st_mode & 0o077 for path in (host.folder, *host.folder.iterdir())} == {0}
    with pytest.raises(PermissionError):
        UserApi(pmusysd, OUTSIDER).report(since="1h")


@pytest.mark.parametrize("measure", ["all", "16"])
def test_its_steps_add_up_to_the_live_totals(measure, daemon, calls):
    work = calls(*["open", 40000, 4000, "pread", 2000, 65536, "hold"] * 2)
    pmusysd = daemon(work, Measure=measure)
    for mark in ("first", "second"):
        work.go()
        pmusysd.pmusys("mark", mark)

    live = pmusysd.report(until="second", hist=1, stacks=1)
    kept = pmusysd.report(since="2020-01-01", until="second", hist=1, stacks=1)
    assert "history" in kept and "history" not in live
    for name in ("openat", "pread64"):
        ours, theirs = row(kept, name), row(live, name)
        for member in ("calls", "errors", "errnos", "measured", "estimated"):
            assert ours[member] == theirs[member]
        for figure in ("total", "mean", "raw_total", "p50"):
            assert ours["values"]["cpu-time"][figure] == pytest.approx(
                theirs["values"]["cpu-time"][figure], rel=1e-3 if measure == "all" and figure != "p50" else 0.15)
    assert row(kept, "pread64")["bytes"] == pytest.approx(4000 * 65536, rel=0.01)
    assert stacks.weights(kept["stacks"], "openat") == stacks.weights(live["stacks"], "openat")
    assert kept["account"]["samples"] == live["account"]["samples"]
    used_ns = int(Path(f"/proc/{work.pid}/schedstat").read_text().split()[0])
    assert kept["scope_totals"]["cpu-time"] == pytest.approx(used_ns, rel=0.3)


def test_a_reload_that_changes_the_profile_keeps_it(stored):
    host = stored(config="[Profile default]\nEvents=page-faults\n")
    pmusysd = host.daemon
    host.run("web", "old", "getppid", 300)
    pmusysd.pmusys("mark", "between")
    pmusysd.reload("[Profile default]\nEvents=context-switches\nBy=comm\n")
    pmusysd.wait_for_log("reloaded the configuration")
    host.run("web", "new", "getppid", 100)

    report = pmusysd.report(since="1h", syscalls="getppid", by="comm")
    assert {each["comm"]: each["calls"] for each in report["rows"]} == {"old": 300, "new": 100}
    assert row(report, comm="old")["values"]["context-switches"] is None
    assert row(report, comm="new")["values"]["page-faults"] is None
    assert event(report, "page-faults")["status"] == "partial" and report["scope_totals"]["page-faults"] is None
    assert row(pmusysd.report(since="between"), "getppid")["calls"] == 100


def test_callers_that_are_folded_stay_in_their_step(stored):
    host = stored(MaxRows=12)
    for number in range(60):
        host.run("web", f"job{number}", "getppid", 10 + number)
        if number % 10 == 9:
            host.daemon.pmusys("mark", f"m{number}")
    report = host.daemon.report(since="1h", by="comm", syscalls="getppid")
    named = {each["comm"]: each["calls"] for each in report["rows"] if not each.get("other")}

    assert len(rows(host.daemon.report(by="comm", syscalls="getppid"))) < len(named)
    assert all(calls <= 10 + int(comm[3:]) for comm, calls in named.items())
    assert sum(each["calls"] for each in report["rows"]) == sum(range(10, 70))


def test_with_no_cost_per_call_it_has_cpu_time_and_no_counts(daemon, calls):
    work = calls("pread", 8000, 1 << 20, "hold")
    pmusysd = daemon(work, Measure="none")
    work.go()

    kept = row(pmusysd.report(since="1h", by="syscall,comm"), "pread64")
    assert kept["calls"] is kept["values"]["cpu-time"]["mean"] is kept["values"]["wall-time"] is None
    assert kept["values"]["cpu-time"]["total"] == row(pmusysd.report(), "pread64")["values"]["cpu-time"]["total"]


def test_what_was_not_measured_or_not_drawn_is_no_zero_and_no_success(stored):
    host = stored(config="[Profile default]\nSyscalls=openat\nStackSampler=no\nBy=result\n", Measure=65535)
    pmusysd = host.daemon
    host.run("web", "calls", "open", 3, 3, "getppid", 5)
    pmusysd.pmusys("mark", "end")
    pmusysd.reload("")
    pmusysd.wait_for_log("reloaded the configuration")

    results = pmusysd.report(since="1h", until="end", by="result")
    assert not rows(results, result="ok") and results["totals"]["errors"] == 3
    report = pmusysd.report(since="1h", until="end", syscalls="getppid", stacks=1)
    assert not report["rows"] and all(words in str(report["warnings"]) for words in ("other syscalls", "no stacks"))
    series = pmusysd.get("/v1/profiles/default/series", since="1m", until="end", syscalls="getppid")
    assert set(series["totals"]["calls"]) == {None}


def test_mistakes_are_named(shared_daemon):
    own = shared_daemon.create_profile(pids=[os.getpid()], syscalls="mount")
    for arguments, status, words in (
        (("--since", "25:00"), 64, "is not a time"),
        (("--since", "1m", "--until", "2m"), 64, "is later than"),
        (("--since", "2099-01-01"), 64, "in the future"),
        (("--since", "5m", "--by", "thread"), 64, "but not thread"),
        (("--since", "5m", "--comm", "x", "-g"), 64, "not by caller"),
        (("--since", "5m", "--versus", "yesterday"), 64, "previous or boot"),
        (("--versus", "previous"), 64, "--since"),
        (("--until", "5m", "-I", 100), 64, "--until"),
        (("--since", "14:30", "--profile", own), 64, "has no history"),
        (("--since", "2020-01-01", "--until", "2020-01-02"), 69, "nothing was measured"),
        (("--versus", "boot"), 69, "no earlier boot"),
    ):
        assert words in shared_daemon.pmusys("query", *arguments, status=status).stderr
    for parameters, code in (({"step": "3s"}, "bad-parameter"), ({"since": "9d", "step": "10s"}, "bad-parameter"),
                             ({"event": "nothing"}, "unknown-event"), ({"by": "cpu"}, "bad-parameter")):
        shared_daemon.request("GET", "/v1/profiles/default/series", **parameters).error(400, code)
    shared_daemon.request("DELETE", f"/v1/profiles/{own}").check(204)
