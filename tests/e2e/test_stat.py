"""pmusys stat: what it measures, and how it treats the command."""

import contextlib
import json
import os
import pty
import re
import select
import shlex
import shutil
import signal
import socket
import statistics
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, PMUSYS, SOURCE, WORKLOADS, row, rows, wait_until
from harness.output import csv_rows, json_lines, strace_counts, table

pytestmark = pytest.mark.needs("root", "btf")

CALLS = WORKLOADS / "calls"


@pytest.fixture
def pmusysd(shared_daemon):
    return shared_daemon


@pytest.fixture
def stat(pmusysd, scratch):
    """stat(*arguments) gives the report of a run through the test's daemon."""
    def run(*arguments, **options):
        pmusysd.pmusys("stat", "-j", "-o", scratch / "report.json", *arguments, **options)
        return json.loads((scratch / "report.json").read_text())

    return run


@pytest.fixture
def attach(pmusysd):
    """attach(*arguments) returns a `stat -j` once it is measuring."""
    def start(*arguments):
        client = pmusysd.client.start("stat", "-j", *arguments, socket=pmusysd.socket)
        wait_until(lambda: client.poll() is not None or len(pmusysd.status()["profiles"]) == 2, "its profile")
        return client

    return start


def counts(report):
    return {each["syscall"]: (each["calls"], each["errors"]) for each in report["rows"]}


def children(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    return True


@pytest.mark.needs("strace", "make", "cc")
def test_a_parallel_build_agrees_with_strace(stat, spawn, scratch):
    folder = shutil.copytree(SOURCE / "docs/example", scratch / "example")
    build = ["make", "-sBj4", "-C", folder]
    spawn(*build).finish().check()
    expected = strace_counts(spawn("strace", "-qfc", "-U", "name,calls,errors", *build).finish().check().stderr)
    report = stat("--", *build)

    # The jobs' timing, and the random names and addresses, decide how often the others are called.
    for name in ("execve", "openat", "close", "access", "faccessat", "readlink", "unlink", "lseek", "vfork"):
        assert counts(report).get(name) == expected.get(name), name
    assert expected["openat"][0] > 500
    total = sum(calls for calls, _ in expected.values()) + row(report, "exit_group")["calls"]
    assert report["totals"]["calls"] == pytest.approx(total, rel=0.02)
    assert 0 < report["totals"]["values"]["cpu-time"]["total"] < report["scope_totals"]["cpu-time"]


@pytest.mark.needs("redis-server", "redis-benchmark")
def test_redis_agrees_with_its_own_counts(stat, spawn, scratch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = spawn("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "yes",
                   "--appendfsync", "no", "--dir", scratch)
    while "Ready to accept" not in (line := server.stdout.readline()):
        assert line, "redis-server did not start"

    report = stat("write", "-p", server.pid, "--by", "syscall,fdtype", "--",
                  "redis-benchmark", "-p", port, "-t", "set", "-n", 5000, "-c", 4, "-q")
    info = spawn("redis-cli", "-p", port, "info").finish().check().stdout
    own = dict(re.findall(r"^(\w+):(\d+)$", info, re.M))

    replies, log = row(report, "write", fdtype="tcp"), row(report, "write", fdtype="file")
    assert replies["calls"] == int(own["total_writes_processed"]) >= 5000
    assert replies["bytes"] == int(own["total_net_output_bytes"])
    assert log["bytes"] == sum(each.stat().st_size for each in scratch.rglob("*.incr.aof"))


def test_eight_threads_each_get_their_own_count(stat):
    report = stat("getppid", "--per-thread", "--", CALLS, "threads", 8, 1000)

    assert {each["comm"]: each["calls"] for each in report["rows"]} == {
        f"worker-{k}": 1000 * k for k in range(1, 9)}
    totals = {each["tid"]: each["values"]["cpu-time"]["total"] for each in report["thread_totals"]}
    assert len(totals) == 9
    assert all(each["values"]["cpu-time"]["total"] < totals[each["tid"]] for each in report["rows"])


def test_a_command_is_measured_from_its_execve_to_its_last_descendant(stat):
    alone = counts(stat("--", "calls", "getppid", 5, env={"PATH": f"/nowhere:{WORKLOADS}"}))
    assert (alone["execve"], alone["getppid"], alone["exit_group"]) == ((1, 0), (5, 0), (1, 0))
    assert "rt_sigprocmask" not in alone

    script = f"setsid {CALLS} sleep 1 100000 access 77 <&- >&- 2>&- & exit 3"
    report = stat("faccessat,exit_group", "--", "sh", "-c", script, status=3)
    assert row(report, "faccessat")["calls"] == 77
    assert row(report, "exit_group")["measured"] == 2


def test_a_process_is_measured_with_its_later_threads_until_it_exits(calls, attach):
    work, other = calls("threads", 3, 100, "fork", 2, 5), calls("getppid", 9)
    client = attach("getppid", "-p", work.pid)
    other.go()
    work.go()
    assert row(client.finish().check().json(), "getppid")["calls"] == 610


def test_a_thread_is_measured_until_it_exits(calls, attach):
    work = calls("getppid", 40)
    client = attach("getppid", "-t", work.pid)
    work.go()
    assert row(client.finish().check().json(), "getppid")["calls"] == 40


def test_a_cgroup_is_measured_until_a_signal(calls, cgroup, attach):
    parent = cgroup()
    inside, outside = calls("getppid", 12), calls("getppid", 500)
    cgroup(parent).add(inside)
    client = attach("getppid", "-G", parent.path)
    inside.go()
    outside.go()
    client.send_signal(signal.SIGINT)
    assert row(client.finish().check().json(), "getppid")["calls"] == 12


def test_comm_narrows_a_command(stat):
    assert row(stat("--comm", "worker-2", "--", CALLS, "threads", 3, 10), "getppid")["calls"] == 20


@pytest.mark.needs("two-cpus")
def test_cpus_narrow_a_process(calls, attach):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    work = calls("getppid", 10, "hold", "getppid", 200)
    client = attach("getppid", "-p", work.pid, "-C", second)
    for cpu in (first, second):
        os.sched_setaffinity(work.pid, {cpu})
        work.go()
    assert row(client.finish().check().json(), "getppid")["calls"] == 200


def test_duration_ends_the_measurement_and_the_command(stat, calls):
    work = calls()
    assert stat("-p", work.pid, "--duration", "50ms")["window"]["seconds"] >= 0.05
    assert work.poll() is None
    assert row(stat("--duration", "100ms", "--", "sleep", 600), "execve")["calls"] == 1


def test_sampling_keeps_the_count(stat):
    found = row(stat("getppid", "--measure", 10, "--", CALLS, "getppid", 20000), "getppid")
    assert found["calls"] == 20000 and 1500 < found["measured"] < 2500


def test_intervals_add_up_to_the_run(pmusysd):
    command = ["--", CALLS, *["getppid", 300, "sleep", 1, 20000] * 4]
    reports = json_lines(pmusysd.pmusys("stat", "getppid", "-I", 10, "-j", *command).stderr)
    assert len(reports) > 1 and sum(row(each, "getppid")["calls"] for each in reports) == 1200
    records = csv_rows(pmusysd.pmusys("stat", "getppid", "-I", 10, "-x,", *command).stderr)
    assert sum(int(each["calls"]) for each in records) == 1200
    text = pmusysd.pmusys("stat", "getppid", "-I", 10, "--interval-count", 2, "--", "sleep", 600).stderr
    assert text.count("SYSCALL") == 2


def test_repeats_give_means_and_each_run(stat, scratch):
    # Run K makes 100 * K getppid and K reads of 4 fresh pages. Only the second calls faccessat.
    script = (f"read k < count; echo $((k + 1)) > count; "
              f"exec {CALLS} syscall $((100 * k)) 999 pread-fresh 2 $((4 * k)) access $((k == 2 ? 900 : 0))")
    (scratch / "count").write_text("1\n")
    report = stat("syscall_999,madvise,/^faccessat$,pread64", "-r", 3, "-e", "page-faults", "--sort", "calls",
                  "--limit", 3, "--hist", "--", "sh", "-c", script, cwd=scratch)

    assert report["runs"] == 3 and report["rows_omitted"] == 1
    assert [(each["syscall"], each["calls"]) for each in report["rows"][:2]] == [
        ("faccessat", 300), ("syscall_999", 200)]
    assert row(report, "syscall_999")["errnos"] == {"ENOSYS": 200}
    faults = row(report, "pread64")["values"]["page-faults"]
    assert (faults["run_totals"], faults["total"]) == ([8, 16, 24], 16)

    rare = row(report, "faccessat")["values"]["cpu-time"]
    assert rare["run_means"] == [None, rare["mean"], None] and rare["run_totals"][::2] == [0, 0]
    time = row(report, "syscall_999")["values"]["cpu-time"]
    assert time["mean"] == pytest.approx(statistics.mean(time["run_means"]))
    assert sum(each["calls"] for each in time["histogram"]) == pytest.approx(200)


def test_repeats_show_their_noise_and_their_failures(pmusysd):
    text = pmusysd.pmusys("stat", "getppid", "-r", 2, "--", CALLS, "getppid", 50, "exit", 4, status=4).stderr
    (shown,) = table(text, "SYSCALL")
    assert shown["CALLS"] == "50" and shown["NOISE"].endswith("%")
    assert "mean of 2 runs" in text and "failed in 2 of 2 runs" in text


def test_no_named_event_is_lost_to_a_narrow_terminal(pmusysd):
    events = ["page-faults", "minor-faults", "major-faults", "context-switches", "cpu-migrations"]
    text = pmusysd.pmusys("stat", "pread64", "-e", ",".join(events), "--", CALLS, "pread-fresh", 10, 7,
                          env={"COLUMNS": "80"}).stderr
    shown = {}
    for part in text.split("\n\n"):
        shown |= table(part, "SYSCALL")[0]
    assert {each.upper() for each in events} <= set(shown) and shown["MINOR-FAULTS"] == "70"
    assert max(map(len, text.splitlines())) <= 80


def test_streams_and_the_environment_pass_through(pmusysd):
    script = 'cat; echo "$GREETING" >&2; ls /proc/$$/fd; grep "^Sig[BI]" /proc/self/status'
    command = ["sh", "-c", script]
    plain = subprocess.run(command, input="in\n", capture_output=True, text=True)
    result = pmusysd.pmusys("stat", "--", *command, input="in\n", env={"GREETING": "hello"})
    assert result.stdout == plain.stdout
    assert result.stderr.startswith("hello\n") and table(result.stderr, "SYSCALL")


def test_exit_statuses(pmusysd, scratch):
    (scratch / "data").write_text("")
    for name, text in (("bare", "exit 9\n"), ("orphan", "#!/no/such/shell\n")):
        (scratch / name).write_text(text)
        (scratch / name).chmod(0o755)

    for command, status, message in (
        (["sh", "-c", "kill -SEGV $$"], 139, "SYSCALL"),
        ([scratch / "bare"], 9, "SYSCALL"),
        (["no-such-program"], 127, "'no-such-program': it is not in PATH"),
        ([scratch / "orphan"], 127, "No such file"),
        ([scratch / "data"], 126, "Permission denied"),
        ([scratch], 126, "Is a directory"),
    ):
        assert message in pmusysd.pmusys("stat", "--", *command, status=status).stderr


def test_a_mistake_runs_nothing_and_loses_nothing(pmusysd, scratch):
    kept = scratch / "kept"
    kept.write_text("earlier")
    for arguments, expected in (
        (["opnat"], "'openat'"),
        (["-e", "page-fautls"], "page-faults"),
        (["--sort", "cals"], "cals"),
        (["-p", 4194303], "4194303"),
        (["-G", "/no/such/group"], "/no/such/group"),
        (["--unit", "no-such-unit"], "no-such-unit.service"),
        (["-r", 2, "--per-thread"], "--by comm"),
        (["-r", 2, "-I", 100], "-r cannot be used with -I"),
        (["-o", scratch / "absent/file"], "absent/file"),
    ):
        result = pmusysd.pmusys("stat", "-o", kept, *arguments, "--", "touch", scratch / "ran", status=125)
        assert expected in result.stderr
    assert kept.read_text() == "earlier" and not (scratch / "ran").exists()
    assert "put '--' before it" in pmusysd.pmusys("stat", "-p", pmusysd.pid, "sh", status=64).stderr
    assert len(pmusysd.status()["profiles"]) == 1


def test_a_ninth_profile_is_refused_and_the_others_go_on(calls, daemon):
    work = calls("getppid", 25, "hold")
    pmusysd = daemon(work)
    names = ["default"] + [pmusysd.create_profile(pids=[work.pid]) for _ in range(7)]
    assert "8" in pmusysd.pmusys("stat", "-p", work.pid, status=69).stderr
    work.go()
    assert [row(pmusysd.report(name), "getppid")["calls"] for name in names] == [25] * 8


@pytest.mark.needs("no-pmu")
def test_an_event_that_cannot_be_counted_is_null_or_with_strict_an_error(pmusysd, stat):
    assert row(stat("-e", "cycles", "--", "true"), "execve")["values"]["cycles"] is None
    result = pmusysd.pmusys("stat", "-e", "cycles", "--strict", "--", "echo", "ran", status=125)
    assert result.stdout == "" and "cycles" in result.stderr and "PMU" in result.stderr


def test_a_signal_reaches_the_command_and_the_report_is_still_written(pmusysd):
    script = "trap 'exit 42' TERM; sleep 600 >&- 2>&- & echo up; wait"
    client = pmusysd.client.start("stat", "-j", "--", "sh", "-c", script, socket=pmusysd.socket)
    client.stdout.readline()
    client.terminate()
    assert rows(json.loads(client.stderr.read()), syscall="execve")
    os.killpg(client.pid, signal.SIGKILL if has_ended(client.pid) else 0)
    assert client.wait(PATIENCE) == 42


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_report(pmusysd):
    ours, theirs = pty.openpty()
    client = pmusysd.client.start("stat", "--", "sleep", 600, socket=pmusysd.socket, env={"TERM": "xterm"},
                                  prefix=["setsid", "--ctty"], start_new_session=False,
                                  stdin=theirs, stdout=theirs, stderr=theirs)
    screen = b""

    def shows(text):
        nonlocal screen
        while select.select([ours], [], [], 0)[0]:
            screen += os.read(ours, 4096)
        return text in screen

    try:
        wait_until(lambda: shows(b"calls. Ctrl-C stops."), "progress")
        os.write(ours, b"\x03")
        wait_until(lambda: shows(b"execve"), "the report")
        assert client.wait(PATIENCE) == 128 + signal.SIGINT
    finally:
        os.close(ours)
        os.close(theirs)


def test_a_private_daemon_needs_nothing_and_leaves_nothing(pmusys, scratch):
    folder = scratch / "empty"
    folder.mkdir()
    options = {"socket": "private", "cwd": folder, "env": {"TMPDIR": str(folder)}}
    result = pmusys("stat", "openat", "-j", "--", CALLS, "open", 0, 0, "getppid", 1, **options)
    assert row(json.loads(result.stderr), "openat")["calls"] >= 2

    client = pmusys.start("stat", "--", "sh", "-c", "echo up; read x; echo survived", stdin=subprocess.PIPE,
                          **options)
    client.stdout.readline()
    helpers = children(client.pid)
    assert "pmusysd\n" in [Path(f"/proc/{pid}/comm").read_text() for pid in helpers]
    client.kill()
    wait_until(lambda: all(map(has_ended, helpers)), "the private daemon to end")
    assert client.finish("\n").stdout == "survived\n"
    assert list(folder.iterdir()) == []


def test_without_root_it_prints_the_command_to_run(pmusys, scratch):
    arguments = ["stat", "%file", "-e", "cycles,cache-misses", "--", "sh", "-c", "echo 'a b' $HOME", ""]
    result = pmusys(*arguments, socket="private", user=65534, group=65534, extra_groups=[], status=125)
    assert result.stdout == ""
    assert shlex.split(result.stderr.splitlines()[-1]) == ["sudo", str(scratch / "pmusys"), *arguments]


@pytest.mark.parametrize("repeat", [[], ["-r", 2]])
def test_per_divides_totals_and_leaves_means(shared_daemon, repeat):
    report = shared_daemon.pmusys("stat", "munmap,pread64", "-e", "page-faults", "--per", 400, *repeat, "-j", "-o", "-",
                                  "--", WORKLOADS / "calls", "pread-fresh", 100, 8).json()

    read = row(report, "pread64")
    faults = read["values"]["page-faults"]
    assert (report["per"], faults["total"]) == (400, 2)
    assert 0.25 <= read["calls"] < 0.26 and faults["mean"] == pytest.approx(2 / read["calls"])
    assert 2 < report["scope_net"]["page-faults"]["total"] < 10
    assert report["account"]["total"] == pytest.approx(report["scope_totals"]["cpu-time"], rel=0.01)


def test_delay_leaves_out_the_start(shared_daemon, scratch):
    """The command goes on only when the daemon has the mark that ends the delay."""
    marked = f"{PMUSYS} status --socket {shared_daemon.socket} -j | grep -q '\"marks\":1'"
    script = f"{WORKLOADS}/calls access 70; until {marked}; do sleep 0.05; done; {WORKLOADS}/calls getppid 50"
    report = shared_daemon.pmusys("stat", "faccessat,getppid", "-D", 700, "-j", "-o", "-", "--comm", "calls",
                                  "--", "sh", "-c", script).json()

    assert report["delay"] == 0.7
    assert {each["syscall"]: each["calls"] for each in report["rows"] if each["calls"]} == {"getppid": 50}
    assert "before its --delay" in shared_daemon.pmusys("stat", "--delay", "1m", "--", "true", status=125).stderr
