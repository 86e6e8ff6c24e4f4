"""Each rule of docs/security.md, both ways: as root, as a member of the group, as an outsider and over TCP."""

import json
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from harness import WORKLOADS, row, rows, wire
from harness.users import GROUP, MEMBER, OUTSIDER, SECOND_MEMBER, THIRD_MEMBER, User, UserApi


@pytest.fixture
def root(daemon):
    return daemon(Group=GROUP)


@pytest.fixture
def member(root):
    return UserApi(root, MEMBER)


def refused(api, method, path, body=None):
    return api.request(method, path, body).error(403, "not-permitted")


def getppids(api, profile):
    return sum(each["calls"] for each in rows(api.report(profile), syscall="getppid"))


def test_only_root_and_the_group_are_served(root, member):
    outsider = UserApi(root, OUTSIDER)
    for api in (root, member, UserApi(root, User(GROUP))):
        for path in ("/v1/status", "/v1/syscalls?by=thread", "/v1/profiles", "/metrics", "/"):
            api.request("GET", path).check()

    with pytest.raises(PermissionError):
        outsider.status()
    assert "group" in root.pmusys("query", status=77, **OUTSIDER.options).stderr

    # The daemon does not rely on the socket's mode.
    root.socket.chmod(0o666)
    for path in ("/v1/status", "/v1/syscalls", "/metrics", "/"):
        assert f"not in the group '{GROUP}'" in refused(outsider, "GET", path)


def test_only_root_and_its_owner_reach_a_profile(root, member):
    other = UserApi(root, SECOND_MEMBER)
    mine = member.create_profile()
    roots = root.create_profile(pids=[os.getpid()], syscalls=["getppid"])

    def visible(api):
        return {each["name"] for each in api.status()["profiles"]}

    assert [visible(api) - {"default"} for api in (root, member, other)] == [{mine, roots}, {mine}, set()]
    assert mine not in other.request("GET", "/v1/status").text + other.request("GET", "/metrics").text
    for api, name in ((other, mine), (member, roots)):
        for method, part in (("GET", ""), ("GET", "/report"), ("GET", "/trace"), ("PUT", "/marks/m"), ("DELETE", "")):
            api.request(method, f"/v1/profiles/{name}{part}").error(404, "no-such-profile")

    refused(member, "DELETE", "/v1/profiles/default")
    refused(member, "GET", "/v1/profiles/default/trace")
    for api, name in ((member, mine), (root, "default")):
        with api.open("GET", f"/v1/profiles/{name}/trace") as trace:
            assert json.loads(trace.readline())["type"] == "start"

    root.report(mine)
    member.request("DELETE", f"/v1/profiles/{mine}").check(204)
    root.request("DELETE", f"/v1/profiles/{other.create_profile()}").check(204)


def test_marks_belong_to_their_user_and_are_bounded(root, member):
    other = UserApi(root, SECOND_MEMBER)
    marks = "/v1/profiles/default/marks"

    for number in range(9):
        root.request("PUT", f"{marks}/root{number}").check()
    for number in range(8):
        member.request("PUT", f"{marks}/mine{number}").check()
    member.request("PUT", f"{marks}/ninth").error(409, "too-many-marks")
    member.request("PUT", f"{marks}/mine0").check()

    member.report(since="mine0")
    other.report(since="root0")
    other.request("GET", "/v1/syscalls?since=mine0").error(404, "no-such-mark")
    for mark in ("mine0", "root0"):
        other.request("DELETE", f"{marks}/{mark}").error(404, "no-such-mark")
    member.request("DELETE", f"{marks}/mine0").check(204)
    member.request("PUT", f"{marks}/ninth").check()


def test_members_hold_two_profiles_each_and_leave_room_for_root(root, member, calls):
    for api in (member, UserApi(root, SECOND_MEMBER)):
        api.create_profile()
        name = api.create_profile()
        assert "holds 2" in api.request("POST", "/v1/profiles", {}).error(409, "too-many-profiles")

    third = UserApi(root, THIRD_MEMBER)
    assert "together" in third.request("POST", "/v1/profiles", {}).error(409, "too-many-profiles")
    idle = calls()
    for _ in range(3):
        root.create_profile(pids=[idle.pid])
    root.request("DELETE", f"/v1/profiles/{name}").check(204)
    third.create_profile()


def test_some_settings_are_for_root(root, member, calls):
    scope = {"pids": [calls(**MEMBER.options).pid]}
    settings = [{"name": "chosen"}, {"max_rows": 65537}, {"regions": [f"r={WORKLOADS}/calls:main"]}]
    if os.path.exists("/sys/bus/event_source/devices/msr"):
        settings.append({"events": ["msr/tsc/"]})

    for setting in settings:
        refusal = (400, "limit") if "max_rows" in setting else (403, "not-permitted")
        member.request("POST", "/v1/profiles", scope | setting).error(*refusal)
        root.create_profile(**scope, **setting)
    member.create_profile(**scope, events=["cycles", "r11", "page-faults"])
    assert "tsc" not in json.dumps(member.report(member.create_profile(**scope))["events"])


def test_a_member_measures_only_its_own_processes(root, member, calls, cgroup):
    group = cgroup()
    own = calls("getppid", 1, "hold", **MEMBER.options)
    others = [calls("getppid", 10, "hold", **SECOND_MEMBER.options), calls("getppid", 100, "hold")]
    for other in others:
        for key in ("pids", "tids"):
            assert str(other.pid) in refused(member, "POST", "/v1/profiles", {key: [other.pid]})
    for work in (own, *others):
        group.add(work)

    everything, by_cgroup = member.create_profile(), member.create_profile(cgroups=[group.path], measure="all")
    roots = root.create_profile(cgroups=[group.path])
    for work in (own, *others):
        work.go()
    assert [getppids(member, everything), getppids(member, by_cgroup), getppids(root, roots)] == [1, 1, 111]
    assert {each["pid"] for each in member.report(by_cgroup, by="process")["rows"]} == {own.pid}


def test_a_thread_leaves_a_members_profile_when_it_gains_privilege(root, member, held, scratch):
    if os.statvfs(scratch).f_flag & os.ST_NOSUID:
        pytest.skip(f"{scratch} is mounted nosuid")

    # Plain, setuid, setgid, and unreadable, which makes the process not dumpable.
    for mode, seen in ((0o755, 50), (0o4755, 0), (0o2755, 0), (0o711, 0)):
        program = shutil.copy(WORKLOADS / "calls", scratch / f"mode-{mode:o}")
        os.chown(program, OUTSIDER.uid, OUTSIDER.uid)
        os.chmod(program, mode)

        work = held(program, "getppid", 50, "hold", **MEMBER.options)
        mine, roots = (api.create_profile(pids=[work.pid], measure="all") for api in (member, root))
        with member.open("GET", f"/v1/profiles/{mine}/trace") as trace:
            work.go()
            assert (getppids(member, mine), getppids(root, roots)) == (seen, 50), program
            member.request("DELETE", f"/v1/profiles/{mine}").check(204)
            assert sum(json.loads(line).get("syscall") == "getppid" for line in trace) == seen, program

        member.request("POST", "/v1/profiles", {"pids": [work.pid]}).check(201 if seen else 403)


def test_a_members_thread_stays_in_its_profile_on_overlayfs(root, member, held, scratch):
    """Inside a call, overlayfs lends a thread the credentials of whoever mounted it. Timer samples land there."""
    if "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no overlayfs")
    reads = 20000
    script = f"""cd {scratch} && mkdir lower other merged && truncate -s 1M lower/file &&
        mount -t overlay -o lowerdir=lower:other overlay merged &&
        exec setpriv --reuid {MEMBER.uid} --regid {MEMBER.uid} --clear-groups /usr/bin/python3 -c "$0" """
    program = f"""import os
file = os.open("merged/file", os.O_RDONLY)
os.kill(os.getpid(), {signal.SIGSTOP:d})
for _ in range({reads}):
    os.pread(file, 1 << 16, 0)"""
    work = held("unshare", "--mount", "sh", "-c", script, program)
    work.go()
    mine = member.create_profile(pids=[work.pid], measure="all", frequency=1000)
    work.go()
    assert row(member.report(mine), "pread64")["calls"] == reads


def test_tcp_is_read_only_and_names_no_process(calls, daemon):
    work = calls("name", "secret-name", "getppid", 5, "hold")
    root = daemon(work, Listen="127.0.0.1:0", Measure="all")
    hidden = root.create_profile(pids=[work.pid])
    work.go()

    for path in ("/", "/metrics", "/v1/status", "/v1/profiles", "/v1/syscalls?by=cgroup,result,syscall&hist"):
        text = wire.ask_tcp(root, path).check().text
        assert "secret-name" not in text and hidden not in text
    assert row(wire.ask_tcp(root, "/v1/syscalls").json(), "getppid")["calls"] == 5
    assert str(work.pid) not in wire.ask_tcp(root, "/v1/syscalls").json()["scope"]["description"]
    assert str(work.pid) not in wire.ask_tcp(root, "/v1/status").json()["profiles"][0]["scope"]["description"]

    for query in ("by=thread", "by=syscall,process", "by=comm", "thread_totals", "pid=1", "tid=1", "comm=sh"):
        wire.ask_tcp(root, f"/v1/syscalls?{query}").error(403, "not-permitted")
    for method, path in (("POST", ""), ("DELETE", f"/{hidden}"), ("GET", "/default/trace"),
                         ("PUT", "/default/marks/m"), ("DELETE", "/default/marks/m")):
        wire.ask_tcp(root, "/v1/profiles" + path, method=method).error(403, "not-permitted")
    wire.ask_tcp(root, f"/v1/profiles/{hidden}/report").error(404, "no-such-profile")


def test_tcp_checks_the_host_header(daemon):
    root = daemon(Listen="127.0.0.1:0", AllowedHosts="metrics.example")
    for host in ("localhost", "LocalHost:9464", "127.0.0.1:1", "[::1]:1", socket.gethostname(), "Metrics.example."):
        wire.ask_tcp(root, "/v1/status", host=host).check()
    for host in ("other.example", "localhost.example", "127.0.0.1.example", "localhost:1.example", "[::1", ""):
        assert "AllowedHosts=" in wire.ask_tcp(root, "/v1/status", host=host).error(403, "bad-host")

    with wire.connect_tcp(root) as connection:
        connection.sendall(b"GET /v1/status HTTP/1.0\r\n\r\n")
        wire.receive(connection).error(403, "bad-host")
    root.request("GET", "/v1/status", headers={"Host": "other.example"}).check()
