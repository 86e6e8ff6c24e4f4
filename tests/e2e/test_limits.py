"""The limits of docs/api.md, and clients that are slow or greedy."""

import contextlib
import json
import resource
import signal

import pytest

from harness import wait_until, wire
from harness.users import GROUP, MEMBER, SECOND_MEMBER, User, UserApi


@pytest.fixture
def connect():
    """connect(daemon, user=None) gives a connection that lasts to the end of the test."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(wire.connect(*arguments))


def test_requests_have_a_size(calls, daemon, connect):
    pmusysd = daemon()
    scope = {"pids": [calls().pid]}

    def post(body):
        return pmusysd.request("POST", "/v1/profiles", body)

    post(json.dumps(scope).ljust(65536).encode()).check(201)
    for size in (65537, 2_000_000):
        assert "65536" in post(json.dumps(scope).ljust(size).encode()).error(413, "body-too-large")
    announced = connect(pmusysd)
    announced.sendall(b"POST /v1/profiles HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n")
    wire.receive(announced).error(413, "body-too-large")
    assert "8 levels" in post(b"[" * 10000).error(400, "limit")

    pmusysd.request("GET", "/v1/syscalls?comm=".ljust(16384, "x")).check()
    pmusysd.request("GET", "/v1/syscalls?comm=".ljust(16385, "x")).error(414, "target-too-long")
    pmusysd.request("GET", "/v1/syscalls?" + "comm=x&" * 128).check()
    pmusysd.request("GET", "/v1/syscalls?" + "comm=x&" * 129).error(414, "target-too-long")
    pmusysd.request("GET", "/v1/syscalls?" + "a&" * 4000).error(414, "target-too-long")
    # From 1.0 on, libmicrohttpd counts the host as a part of the target.
    assert wire.ask(connect(pmusysd), "/v1/status", host="x" * 40000).status in (414, 431)

    for setting, limit in [({"tids": list(range(1, 1026))}, 1024), ({"cgroups": ["/a"] * 65}, 64),
                           ({"comms": ["a"] * 17}, 16), ({"regions": ["r=a:b"] * 17}, 16)]:
        assert f"limit of {limit}" in post(scope | setting).error(400, "limit")
    assert "32" in post(scope | {"events": [f"r{number:x}" for number in range(1, 34)]}).check(400).text
    assert "1048576" in post(scope | {"max_rows": 1048577}).error(400, "bad-value")


def test_connections_are_limited_for_each_user_and_in_all(daemon, connect):
    pmusysd = daemon(Group=GROUP, Listen="127.0.0.1:0")
    first = connect(pmusysd)

    def count():
        return wire.ask(first, "/v1/status").check().json()["connections"]

    def fill(user, total):
        for _ in range(total - count()):
            last = connect(pmusysd, user)
        wire.ask(last, "/v1/status").check()
        return last

    def refusal(user):
        return wire.ask(connect(pmusysd, user), "/v1/status").error(503, "too-many-connections")

    wait_until(lambda: count() == 1, "earlier connections to close")
    last = fill(MEMBER, 129)
    assert "the most for one user" in refusal(MEMBER)
    last.close()
    wait_until(lambda: count() == 128, "the connection to close")
    fill(MEMBER, 129)

    for number in range(1, 6):
        fill(User(MEMBER.uid + 100 + number, (GROUP,)), 128 * (number + 1))
    assert "768" in refusal(SECOND_MEMBER)
    wire.ask_tcp(pmusysd, "/metrics").error(503, "too-many-connections")
    wait_until(lambda: count() == 768, "earlier connections to close")
    fill(None, 1024)
    assert "1024" in refusal(None)


def test_an_idle_connection_is_closed_but_a_quiet_trace_is_not(calls, daemon, connect):
    work = calls("getppid", 1, "hold")
    pmusysd = daemon(work, ConnectionTimeout="1s", Syscalls="getppid", Measure="all")

    with pmusysd.open("GET", "/v1/profiles/default/trace") as trace:
        trace.readline()
        silent, unfinished, served = (connect(pmusysd) for _ in range(3))
        unfinished.sendall(b"GET /v1/sta")
        wire.ask(served, "/v1/status").check()
        assert [each.recv(1) for each in (silent, unfinished, served)] == [b""] * 3

        work.go()
        assert json.loads(trace.readline())["syscall"] == "getppid"


def test_stalled_readers_hold_up_nobody_and_their_reports_are_bounded(calls, daemon, connect):
    work = calls(*[step for number in range(1000, 1200) for step in ("syscall", 1, number)], "threads", 700, 1, "hold")
    pmusysd = daemon(work, Group=GROUP, Measure="all", Events="page-faults")
    work.go()
    path = "/v1/syscalls?by=thread,syscall"
    expected = len(pmusysd.get(path)["rows"])
    assert expected > 2100

    stalled = []
    while not stalled or wire.peek_status(stalled[-1]) == 200:
        stalled.append(connect(pmusysd, MEMBER))
        wire.send(stalled[-1], path)
    assert "262144" in wire.receive(stalled.pop()).error(503, "too-many-reports")

    UserApi(pmusysd, MEMBER).report(limit=1)
    assert UserApi(pmusysd, SECOND_MEMBER).get(path)["rows"]
    assert len(wire.receive(stalled[0]).check().json()["rows"]) == expected


def test_a_greedy_client_does_not_come_before_a_modest_one(daemon, connect):
    pmusysd = daemon(Group=GROUP)
    name = UserApi(pmusysd, MEMBER).create_profile()
    greedy = [connect(pmusysd, MEMBER) for _ in range(100)]
    modest = connect(pmusysd)
    wire.ask(modest, "/v1/status").check()
    costly = f"/v1/profiles/{name}/report?syscalls=" + ",".join(["/e.*d"] * 32)

    # Every request is there when the daemon wakes, root's in the middle. It deletes the profile, so the
    # replies to the others tell how many came before it.
    pmusysd.process.send_signal(signal.SIGSTOP)
    for connection in greedy[:50]:
        wire.send(connection, costly)
    wire.send(modest, f"/v1/profiles/{name}", method="DELETE")
    for connection in greedy[50:]:
        wire.send(connection, costly)
    pmusysd.process.send_signal(signal.SIGCONT)

    wire.receive(modest).check(204)
    statuses = [wire.receive(connection).status for connection in greedy]
    assert statuses.count(200) < 10 and set(statuses) <= {200, 404}
