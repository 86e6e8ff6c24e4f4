"""A daemon that does not answer keeps no command from ending on a signal."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import row, wait_until

pytestmark = pytest.mark.needs("root", "btf")

# The wait that a signal leaves. The one with no signal is 60 s.
GAVE_UP = "pmusys: pmusysd has not answered for 3 s: is it stopped?\n"
SIGNALS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
COMMAND = ["--", "sh", "-c", "echo up; exec sleep 600"]
WATCH = ["watch", "--every", "calls=1"]


def status_of(pid, name):
    return re.search(rf"^{name}:\s+(\w+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def wait_until_catching(client):
    wait_until(lambda: int(status_of(client.pid, "SigBlk"), 16) >> (signal.SIGTERM - 1) & 1, "the client to start")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: status_of(pid, "State") == "T", "the daemon to stop")
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def interrupt(clients, number):
    for each in clients:
        each.send_signal(number)
    return [each.finish() for each in clients]


@pytest.fixture
def start(shared_daemon):
    return lambda *arguments, **options: shared_daemon.client.start(*arguments, socket=shared_daemon.socket, **options)


@SIGNALS
def test_before_the_first_answer(shared_daemon, start, calls, number):
    target = ["-p", calls().pid]
    with stopped(shared_daemon.pid):
        plain = [start(*words) for words in (["query"], ["query", "-I", 10], ["status"], ["mark", "m"],
                                             ["list", "events"])]
        catching = [start(*words) for words in (["stat", *target], ["trace", *target], WATCH,
                                                ["stat", *COMMAND], ["trace", *COMMAND])]
        for each in catching:
            wait_until_catching(each)

        assert [each.returncode for each in interrupt(plain, number)] == [-number] * len(plain)
        assert [(each.returncode, each.stdout, each.stderr) for each in interrupt(catching, number)] == [
            (status, "", GAVE_UP) for status in (69, 69, 69, 125, 125)]


@SIGNALS
def test_while_measuring(shared_daemon, start, calls, number):
    target = ["-p", calls().pid]
    attached = [start("stat", "-I", 10, *target), start("trace", *target)]
    running = [start(*words, "-o", os.devnull, *COMMAND) for words in (["stat"], ["stat", "-r", 3], ["stat", "-I", 10],
                                                                       ["trace"])]
    readers = [start("query", "-I", 10), start(*WATCH)]
    for each in attached + running + readers[:1]:
        assert each.stdout.readline()
    wait_until_catching(readers[1])

    with stopped(shared_daemon.pid):
        results = interrupt(attached + running + readers, number)
    for result, status in zip(results, [69] * len(attached) + [125] * len(running)):
        assert GAVE_UP in result.check(status).stderr and "runs on" not in result.stderr
    # Between two requests they have nothing to miss.
    for result in results[-len(readers):]:
        assert (result.returncode, result.stderr) in ((0, ""), (69, GAVE_UP))


def test_a_command_that_outlives_the_signal_is_awaited(shared_daemon, start):
    script = "trap 'echo signalled' TERM; echo up; until read line; do :; done"
    client = start("stat", "-I", 10, "-o", os.devnull, "--", "sh", "-c", script, stdin=subprocess.PIPE)
    assert client.stdout.readline() == "up\n"
    with stopped(shared_daemon.pid):
        client.terminate()
        assert client.stdout.readline() == "signalled\n"
        assert client.stderr.readline() == GAVE_UP
        assert "Waiting for sh" in client.stderr.readline()
        client.finish("\n").check(125)


def test_a_daemon_that_goes_on_still_gives_the_report(shared_daemon, start):
    with stopped(shared_daemon.pid):
        client = start("stat", "-j", *COMMAND)
        wait_until_catching(client)
        wait_until(lambda: Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text(), "the held command")
        client.terminate()
        wait_until(lambda: int(status_of(client.pid, "ShdPnd"), 16) == 0, "the signal to be taken")
    result = client.finish().check(128 + signal.SIGTERM)
    assert result.stdout == "" and json.loads(result.stderr)["rows"] == []

    client = start("stat", "-j", *COMMAND)
    client.stdout.readline()
    with stopped(shared_daemon.pid):
        client.terminate()
        wait_until(lambda: int(status_of(client.pid, "ShdPnd"), 16) == 0, "the signal to be taken")
    assert row(json.loads(client.finish().check(128 + signal.SIGTERM).stderr), "execve")["calls"] >= 1


def test_a_private_daemon_ends_with_its_client(pmusys):
    client = pmusys.start("stat", *COMMAND)
    client.stdout.readline()
    children = Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text().split()
    [private] = [int(pid) for pid in children if status_of(pid, "Name") == "pmusysd"]
    with stopped(private):
        [result] = interrupt([client], signal.SIGINT)
        assert result.check(125).stderr == GAVE_UP
        assert not Path(f"/proc/{private}").exists()


def test_a_full_backlog(pmusys, scratch):
    path = str(scratch / "socket")
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as first:
        listener.bind(path)
        listener.listen(0)
        first.connect(path)
        client = pmusys.start(*WATCH, socket=path)
        wait_until_catching(client)
        [result] = interrupt([client], signal.SIGTERM)
    assert result.check(69).stderr == GAVE_UP
