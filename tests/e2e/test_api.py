"""The routes, the life of a client's profile, and many readers at once."""

import concurrent.futures
import json
import socket
import sys
import time

from harness import row, wait_until, wire

NO_SUCH_PID = 4194304  # pid_max is at most this, and no PID reaches it


def names(api):
    return {each["name"] for each in api.get("/v1/profiles")["profiles"]}


def calls_by_syscall(report):
    return {each["syscall"]: each["calls"] for each in report["rows"]}


def test_parameters_select_what_a_report_holds(calls, daemon):
    work = calls("open", 30, 10, "hold", "getppid", 7, "hold", "getppid", 100, "hold")
    pmusysd = daemon(work, Measure="all")
    for mark in ("first", "second"):
        work.go()
        assert pmusysd.request("PUT", f"/v1/profiles/default/marks/{mark}").check().json()["name"] == mark
    work.go()

    def ask(query):
        return calls_by_syscall(pmusysd.get("/v1/syscalls" + query))

    assert ask("/openat") == {"openat": 30}
    assert ask("?syscalls=openat&syscalls=close,read") == {"openat": 30, "close": 20, "read": 0}
    assert ask("?syscalls=%file") == ask("/%25file") == {"openat": 30}
    assert ask("?syscalls=%desc&exclude=openat") == {"close": 20}
    assert ask("?sort=calls&limit=2") == {"getppid": 107, "openat": 30}
    assert ask("/getppid?since=first") == {"getppid": 107}
    assert ask("/getppid?since=first&until=second") == {"getppid": 7}
    assert ask(f"/getppid?pid={work.pid}&comm=calls&cgroup=&") == {"getppid": 107}
    assert not any(ask("/getppid?comm=other").values())

    report = pmusysd.get("/v1/syscalls/openat?by=syscall,result&hist&thread_totals=1")
    assert row(report, result="ENOENT")["calls"] == 10
    assert [each["tid"] for each in report["thread_totals"]] == [work.pid]
    histogram = row(pmusysd.get("/v1/syscalls/openat?hist"))["values"]["cpu-time"]["histogram"]
    assert sum(each["calls"] for each in histogram) == 30

    pmusysd.request("DELETE", "/v1/profiles/default/marks/first").check(204)
    pmusysd.request("GET", "/v1/syscalls?since=first").error(404, "no-such-mark")


def test_a_bad_request_names_the_mistake(daemon):
    pmusysd = daemon()
    for method, path, status, code, words in [
        ("GET", "/v1/syscalls/opnat", 400, "unknown-syscall", "did you mean 'openat'"),
        ("GET", "/v1/syscalls?events=page-falts", 400, "unknown-event", "page-faults"),
        ("GET", "/v1/syscalls?by=thred", 400, "unknown-key", "did you mean 'thread'"),
        ("GET", "/v1/syscalls?by=fdtype", 400, "key-not-recorded", "fdtype"),
        ("GET", "/v1/syscalls?limt=1", 400, "unknown-parameter", "did you mean 'limit'"),
        ("GET", "/v1/syscalls?limit=-1", 400, "bad-value", "limit: '-1'"),
        ("GET", "/v1/syscalls?limit=1&limit=2", 400, "bad-parameter", "twice"),
        ("GET", "/v1/syscalls/read?syscalls=write", 400, "bad-parameter", "already"),
        ("GET", "/v1/syscalls?comm=a%00b", 400, "bad-request", "NUL"),
        ("GET", "/v1/syscalls/%1b%22%ff", 400, "unknown-syscall", '\x1b"\\xff'),
        ("GET", "/v1/status?x=1", 400, "unknown-parameter", "takes none"),
        ("GET", "/v1/stats", 404, "not-found", "did you mean '/v1/status'"),
        ("GET", "/static/missing.js", 404, "not-found", "missing.js"),
        ("GET", "/v1/profiles/nope/report", 404, "no-such-profile", "Running: default"),
        ("POST", "/v1/status", 405, "method-not-allowed", "GET, HEAD"),
        ("DELETE", "/v1/profiles/default", 409, "profile-configured", "configuration"),
    ]:
        assert words in pmusysd.request(method, path).error(status, code)

    assert pmusysd.request("PUT", "/v1/profiles").headers["Allow"] == "GET, HEAD, POST"
    assert pmusysd.request("HEAD", "/v1/syscalls").check().text == ""


def test_a_refused_profile_names_the_cause_and_touches_no_other(calls, daemon):
    work = calls("getppid", 100, "hold")
    pmusysd = daemon(work)
    work.go()
    instance = pmusysd.report()["instance"]
    scope = {"pids": [work.pid]}

    for body, status, code, words in [
        ({"pids": [NO_SUCH_PID]}, 400, "no-such-process", str(NO_SUCH_PID)),
        (scope | {"cgroups": ["/pmusys-missing"]}, 400, "no-such-cgroup", "/pmusys-missing"),
        (scope | {"cpus": [8191]}, 400, "no-such-cpu", "8191"),
        (scope | {"events": ["cylces"]}, 400, "unknown-event", "did you mean 'cycles'"),
        (scope | {"exclude": ["opnat"]}, 400, "unknown-syscall", "did you mean 'openat'"),
        (scope | {"evnets": []}, 400, "unknown-parameter", "did you mean 'events'"),
        (scope | {"comms": [""]}, 400, "bad-value", "empty"),
        (scope | {"comms": [None]}, 400, "bad-value", "null"),
        (scope | {"measure": ["all"]}, 400, "bad-value", "array"),
        (scope | {"idle_seconds": 1.5}, 400, "bad-value", "whole number"),
        (scope | {"name": "a b"}, 400, "bad-value", "cannot name a profile"),
        (scope | {"name": "default"}, 409, "profile-exists", "default"),
        (b"", 400, "bad-json", "JSON object"),
        (b"[]", 400, "bad-json", "JSON object"),
        (b"pids=1", 400, "bad-json", "at byte 1"),
        (json.dumps(scope)[:-1].encode(), 400, "bad-json", "whole"),
        (json.dumps(scope).encode() * 2, 400, "bad-json", "at byte"),
    ]:
        assert words in pmusysd.request("POST", "/v1/profiles", body).error(status, code), body
    assert names(pmusysd) == {"default"}

    made = [pmusysd.create_profile(**scope) for _ in range(7)]
    assert "8" in pmusysd.request("POST", "/v1/profiles", scope).error(409, "too-many-profiles")
    pmusysd.request("DELETE", f"/v1/profiles/{made[0]}").check(204)
    assert pmusysd.create_profile(**scope, name="again") == "again"

    report = pmusysd.report()
    assert (report["instance"], row(report, "getppid")["calls"]) == (instance, 100)


def test_a_body_sets_what_a_profile_measures(calls, daemon):
    work = calls("open", 5, 0, "getppid", 9, "hold")
    pmusysd = daemon()
    name = pmusysd.create_profile(pids=work.pid, syscalls=["%file", "close,getppid"], exclude="close", measure=1,
                                  events=["page-faults"], by=["result"], max_rows=99, comms=["calls"], cpus=None)
    work.go()

    assert calls_by_syscall(pmusysd.report(name)) == {"openat": 5, "getppid": 9}
    status = pmusysd.get(f"/v1/profiles/{name}")
    assert [each["name"] for each in status["events"]] == [
        "page-faults", "cpu-time", "wall-time", "blocked-time", "runnable-time"]
    assert [status[key] for key in ("measure", "max_rows", "idle_seconds")] == ["all", 99, 300]


def test_an_idle_profile_ends_but_not_while_it_is_traced(calls, daemon):
    pmusysd = daemon()
    scope = {"pids": [calls().pid], "idle_seconds": 1}
    traced = pmusysd.create_profile(**scope)

    with pmusysd.open("GET", f"/v1/profiles/{traced}/trace") as trace:
        assert json.loads(trace.readline())["type"] == "start"
        idle = pmusysd.create_profile(**scope)
        pmusysd.wait_for_log(f"'{idle}' ended: no request for 1 s")
        assert names(pmusysd) == {"default", traced}
    wait_until(lambda: names(pmusysd) == {"default"}, "the profile to end after its reader left")


def test_a_killed_client_loses_its_profile(calls, daemon):
    pmusysd = daemon()
    client = pmusysd.client.start("stat", "-p", calls().pid, socket=pmusysd.socket)
    wait_until(lambda: len(names(pmusysd)) == 2, "the client's profile")

    client.kill()
    client.wait()
    # The exit is an event that the daemon has seen before a later connection, not one that it polls for.
    pmusysd.status()
    assert names(pmusysd) == {"default"}
    assert "the process that made it has exited" in pmusysd.log


def test_an_owner_that_has_already_exited_gets_no_profile(calls, daemon, spawn):
    pmusysd = daemon()
    with socket.socket(socket.AF_UNIX) as connection:
        script = "import socket, sys; socket.socket(fileno=0).connect(sys.argv[1])"
        spawn(sys.executable, "-c", script, pmusysd.socket, stdin=connection).finish().check()
        body = json.dumps({"pids": [calls().pid], "owner_exit": True})
        wire.ask(connection, "/v1/profiles", method="POST", body=body).error(400, "no-such-process")


def test_a_trace_streams_until_its_profile_is_deleted_or_the_daemon_stops(calls, daemon):
    work = calls("getppid", 2000, "hold")
    pmusysd = daemon()
    name = pmusysd.create_profile(pids=[work.pid], syscalls=["getppid"], measure="all")

    with pmusysd.open("GET", f"/v1/profiles/{name}/trace") as trace:
        pmusysd.request("GET", f"/v1/profiles/{name}/trace").error(409, "trace-busy")
        work.go()
        pmusysd.request("DELETE", f"/v1/profiles/{name}").check(204)
        assert [json.loads(line)["type"] for line in trace] == ["start"] + ["call"] * 2000 + ["end"]

    with pmusysd.open("GET", "/v1/profiles/default/trace") as trace:
        trace.readline()
        pmusysd.stop()


def test_fifty_pollers_see_totals_that_never_fall(calls, daemon):
    rounds = 15
    work = calls(*["getppid", 20000, "pread", 2000, 4096, "hold"] * rounds)
    pmusysd = daemon(work)

    def figures(report):
        return {(each["syscall"], name, kind): number for each in report["rows"]
                for name, value in each["values"].items() if value
                for kind, number in (("calls", each["calls"]), ("raw", value["raw_total"]), ("net", value["total"]))}

    def poll(number):
        # Other parameters for each, which must change nothing for the rest.
        path = "/v1/syscalls?syscalls=getppid,pread64" + ["", "&hist", "&sort=calls", "&events=cpu-time"][number % 4]
        seen = [{}]
        with wire.connect(pmusysd) as connection:
            while seen[-1].get(("pread64", "cpu-time", "calls")) != 2000 * rounds and not abandoned:
                seen.append(figures(wire.ask(connection, path).check().json()))
                assert all(seen[-1][key] >= before for key, before in seen[-2].items()), seen[-2:]
                time.sleep(0.1)
        return seen[-1]["getppid", "cpu-time", "calls"]

    abandoned = False
    with concurrent.futures.ThreadPoolExecutor(50) as pool:
        pollers = pool.map(poll, range(50), timeout=60)
        try:
            for _ in range(rounds):
                time.sleep(0.1)
                work.go()
            assert list(pollers) == [20000 * rounds] * 50
        finally:
            abandoned = True
