"""pmusysd as a service: starting, reloading, stopping, and faults that must lose no totals."""

import contextlib
import os
import re
import resource
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, PMUSYSD, row, wait_until, wire
from harness.api import Api, listening
from harness.users import GROUP, MEMBER, OUTSIDER, UserApi

pytestmark = pytest.mark.needs("root", "btf")


def getppids(api, profile="default"):
    return row(api.report(profile), "getppid")["calls"]


def reload(pmusysd, text):
    """Returns the reason why the reload failed, or None."""
    before = pmusysd.status()["reloads"]
    pmusysd.reload(text)
    wait_until(lambda: pmusysd.status()["reloads"] > before, "the reload")
    return pmusysd.status()["reload_error"]


@pytest.fixture
def command(calls):
    """command(*arguments) is the command line of a daemon that measures one idle process."""
    idle = calls()
    return lambda *arguments: [PMUSYSD, "--config", "/dev/null", "--set", f"Pids={idle.pid}", *arguments]


def test_a_reload_keeps_the_totals_of_profiles_that_did_not_change(calls, daemon):
    work = calls("getppid", 100, "hold", "getppid", 20, "hold")

    def profiles(**measures):
        return "".join(f"[Profile {name}]\nPids={work.pid}\nMeasure={how}\n" for name, how in measures.items())

    pmusysd = daemon(work, config=profiles(same="all", changed="all", gone="all"))
    own = pmusysd.create_profile(pids=[work.pid])
    work.go()
    instance = pmusysd.report("same")["instance"]

    assert reload(pmusysd, profiles(new="all", changed=2, same="ALL")) is None
    work.go()
    assert {each["name"]: getppids(pmusysd, each["name"]) for each in pmusysd.status()["profiles"]} == {
        "default": 120, "same": 120, own: 120, "changed": 20, "new": 20}
    assert pmusysd.report("same")["instance"] == instance


def test_a_bad_reload_leaves_the_old_configuration_running(calls, daemon):
    work = calls("getppid", 100, "hold", "getppid", 20, "hold")
    good = "[Daemon]\nListen=127.0.0.1:0\n"
    pmusysd = daemon(work, config=good)
    work.go()
    address = pmusysd.status()["listen"]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        for text, cause in [
            ("[Profile default]\nSyscalls=opnat\n", f"{pmusysd.config_path}:2: Syscalls: unknown syscall"),
            (f"[Daemon]\nListen=127.0.0.1:{taken.getsockname()[1]}\n", "Address already in use"),
            (f"[Daemon]\nGroup={GROUP}\n[Profile default]\nMeasure=7\n[Profile x]\nPids={work.pid}\nCPUs=8191\n",
             "8191"),
        ]:
            assert cause in reload(pmusysd, text)
            assert re.search(f"old configuration keeps running: .*{re.escape(cause)}", pmusysd.log)
            assert pmusysd.status()["listen"] == address
            wire.ask_tcp(pmusysd, "/v1/status").check()
    assert pmusysd.socket.stat().st_gid != GROUP

    work.go()
    assert reload(pmusysd, good) is None
    assert getppids(pmusysd) == 120


def test_asking_for_a_reload_fails_when_the_reload_does(daemon, spawn):
    pmusysd = daemon()
    spawn(PMUSYSD, "--reload", pmusysd.pid).finish().check()
    assert pmusysd.status()["reloads"] == 1

    assert "no CPU 4000" in reload(pmusysd, "[Profile more]\nCgroups=/absent\nCPUs=4000\nEvents=page-faults\n")
    assert "the reload failed" in spawn(PMUSYSD, "--reload", pmusysd.pid).finish().check(78).stderr


def test_a_reload_changes_the_group_and_closes_the_port(daemon):
    pmusysd = daemon(config=f"[Daemon]\nGroup={GROUP}\nListen=127.0.0.1:0\n")
    with wire.connect(pmusysd, MEMBER) as member, wire.connect_tcp(pmusysd) as remote:
        wire.ask(member, "/v1/status").check()
        wire.ask(remote, "/v1/status").check()

        assert reload(pmusysd, f"[Daemon]\nGroup={OUTSIDER.uid}\n") is None
        wire.ask(member, "/v1/status").error(403, "not-permitted")
        assert remote.recv(1) == b""
    assert UserApi(pmusysd, OUTSIDER).status()["listen"] is None


def test_a_second_daemon_on_the_socket_is_refused(calls, daemon, spawn, command):
    work = calls("getppid", 100, "hold")
    first = daemon(work, Group=GROUP)
    work.go()

    second = spawn(*command("--socket", first.socket)).finish().check(69)
    assert f"(PID {first.pid}) is already serving on {first.socket}" in second.stderr
    assert getppids(first) == 100
    assert (stat.S_IMODE(first.socket.stat().st_mode), first.socket.stat().st_gid) == (0o660, GROUP)

    first.stop()
    assert not first.socket.exists()


def test_a_file_in_the_sockets_place_is_left_alone(spawn, command, scratch):
    path = scratch / "notes"
    path.write_text("mine")
    assert "is not a socket" in spawn(*command("--socket", path)).finish().check(69).stderr
    assert path.read_text() == "mine"


def bpf_objects_of(pid):
    text = ""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a connection that has just closed
            text += path.read_text()
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, flags=re.M))


def bpf_objects():
    def listing(kind):
        return subprocess.run(["bpftool", kind, "show"], capture_output=True, text=True).stdout

    return {(kind, number) for kind in ("prog", "map", "link")
            for number in re.findall(r"^(\d+):", listing(kind), flags=re.M)}


@pytest.mark.needs("bpftool")
def test_a_killed_daemon_leaves_nothing_and_its_socket_is_replaced(calls, daemon):
    work = calls()
    pmusysd = daemon(work)
    instances = pmusysd.status()["instance"], pmusysd.report()["instance"]
    held = bpf_objects_of(pmusysd.pid)
    assert {kind for kind, _ in held & bpf_objects()} == {"prog", "map", "link"}

    pmusysd.kill()
    wait_until(lambda: not held & bpf_objects(), "the kernel to release the probe")
    assert pmusysd.socket.is_socket()

    pmusysd.start({"Pids": work.pid})
    assert not {pmusysd.status()["instance"], pmusysd.report()["instance"]} & set(instances)


def test_running_out_of_descriptors_is_explained_and_passes(calls, daemon):
    work = calls("getppid", 100, "hold")
    pmusysd = daemon(work)
    limits = resource.prlimit(pmusysd.pid, resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir(f"/proc/{pmusysd.pid}/fd")))
    resource.prlimit(pmusysd.pid, resource.RLIMIT_NOFILE, (highest + 5, limits[1]))

    connections = [wire.connect(pmusysd)]
    while (reply := wire.ask(connections[-1], "/v1/profiles")).status == 200:
        connections.append(wire.connect(pmusysd))
    assert "run out of file descriptors" in reply.error(503, "no-resources")
    for _ in range(20):
        pmusysd.request("GET", "/v1/status").error(503, "no-resources")
    assert pmusysd.log.count("run out of file descriptors") == 1

    work.go()
    assert row(wire.ask(connections[0], "/v1/syscalls").check().json(), "getppid")["calls"] == 100
    for connection in connections:
        connection.close()
    wait_until(pmusysd.answers, "descriptors to be free again")
    assert getppids(pmusysd) == 100


def test_a_deleted_cgroup_keeps_its_totals(calls, cgroup, daemon):
    group = cgroup()
    work = calls("getppid", 100)
    group.add(work)
    pmusysd = daemon(group)
    work.go()
    group.remove()

    pmusysd.wait_for_log(re.escape(group.path))
    assert reload(pmusysd, "") is None
    assert getppids(pmusysd) == 100


def test_it_takes_its_socket_from_systemd_and_reports_to_it(spawn, command, scratch):
    with listening(scratch / "passed") as listener, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(str(scratch / "notify"))
        notices.settimeout(PATIENCE)

        def wait_for(notice):
            while notice not in notices.recv(4096).decode().splitlines():
                pass

        environment = os.environ | {"NOTIFY_SOCKET": str(scratch / "notify"), "WATCHDOG_USEC": "400000"}
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null'
        process = spawn("sh", "-c", script, "sh", *command("--socket", scratch / "passed"), stdin=listener,
                        env=environment)

        assert Api(scratch / "passed").status()["pid"] == process.pid
        wait_for("READY=1")
        wait_for("WATCHDOG=1")
        process.send_signal(signal.SIGHUP)
        wait_for("RELOADING=1")
        wait_for("READY=1")
        process.terminate()
        wait_for("STOPPING=1")
        process.finish().check()
    assert (scratch / "passed").is_socket()


def test_a_private_daemon_has_no_profile_and_serves_only_its_user(spawn, calls, scratch):
    api = Api(scratch / "private")
    with listening(api.socket) as listener:
        api.socket.chmod(0o666)
        process = spawn(PMUSYSD, "--private", listener.fileno(), pass_fds=[listener.fileno()])

    assert api.get("/v1/profiles") == {"profiles": []}
    api.create_profile(pids=[calls().pid])
    UserApi(api, MEMBER).request("GET", "/v1/status").error(403, "not-permitted")
    process.terminate()
    assert process.finish().check().stderr == ""


def test_without_privilege_it_says_what_it_needs(spawn, public, command, scratch):
    result = spawn(public(PMUSYSD), *command("--socket", scratch / "socket")[1:], **OUTSIDER.options).finish()
    assert "root" in result.check(77).stderr
    assert not (scratch / "socket").exists()


def test_a_scope_that_does_not_exist_is_a_bad_configuration(spawn, command, scratch):
    result = spawn(*command("--socket", scratch / "socket", "--set", "CPUs=8191")).finish()
    assert "8191" in result.check(78).stderr
