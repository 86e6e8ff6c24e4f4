"""The shipped units under a real systemd, with a real PMU driver."""

import re
import signal

import pytest

from guest import DROP_IN, SOCKET
from harness import event, row

# Each is a line for one object that some process holds.
KERNEL_OBJECTS = """
    bpftool -j prog | jq -r '.[] | select(.type | startswith("cgroup") | not) | "program \\(.name)"'
    bpftool -j map | jq -r '.[] | select(.name // "" | test("^(libbpf|pid_iter)") | not) | "map \\(.name)"'
    find /proc/[0-9]*/fd -lname '*perf_event*' -printf 'counter %p\\n' 2>/dev/null || true
"""


def unit(guest, name):
    return guest.run(f"systemctl show --value -p {name} pmusysd.service").stdout.strip()


def journal(guest, options=""):
    """What the running daemon, and what it ran to reload, has logged."""
    return guest.run(f"journalctl --sync; journalctl -o cat {options} "
                     f"_SYSTEMD_INVOCATION_ID={unit(guest, 'InvocationID')}").stdout


@pytest.mark.kernel("6.12")
def test_start_then_query_gives_cycles_and_instructions(guest):
    guest.run("systemctl start pmusysd")
    work = guest.calls("open", 5000, 1000, "hold")
    guest.run("pmusys mark before; sleep 1")  # in which the budget saves for the burst
    work.go()

    by_client = guest.run(f"pmusys query -j --since before -p {work.pid} openat").json()
    by_curl = guest.get("/v1/syscalls/openat", since="before", pid=work.pid)
    for report in (by_client, by_curl):
        opens = row(report, "openat")
        assert (opens["calls"], opens["errors"]) == (pytest.approx(5000, rel=0.2), pytest.approx(1000, rel=0.5))
        for name in ("cycles", "instructions"):
            assert event(report, name)["status"] == "counting"
            # An open walks a path and makes a file: thousands of instructions, on any kernel.
            assert 2_000 < opens["values"][name]["mean"] < 50_000
            # A sandbox that hid the calibration call from the probe would leave no bias.
            assert 100 < event(report, name)["bias"] < 5_000
        assert event(report, "cache-misses")["status"] == "not-supported"
        assert opens["values"]["cache-misses"] is None

    page = guest.run("pmusys query openat", user="member").stdout
    assert re.search(r"^\s*cycles +[\d.]", page, re.M) and re.search(r"^\s*instructions +[\d.]", page, re.M), page
    assert "pmusys" in guest.run("pmusys query", user="outsider", status=77).stderr


def test_it_runs_sandboxed_and_still_serves_tcp_regions_and_units(guest):
    guest.start_service("[Daemon]\nListen=127.0.0.1:9464\n")
    status = guest.run(f"cat /proc/{unit(guest, 'MainPID')}/status").stdout
    assert not re.search(r"^Uid:\s+0\s", status, re.M) and re.search(r"^Seccomp:\s+2$", status, re.M), status
    assert guest.run(f"stat -c '%a %G' {SOCKET}").stdout == "660 pmusys\n"
    # systemd-analyze fails above the threshold, which is in tenths.
    guest.run("systemd-analyze security --threshold=30 pmusysd.service")

    assert 'pmusys_event_up{profile="default",event="cycles"} 1' in guest.run(
        "curl -sSf http://127.0.0.1:9464/metrics").stdout

    for folder in ("/home/member", "/tmp/member"):
        guest.run(f"install -d -m 700 -o member {folder}; install -m 700 -o member /usr/local/bin/calls {folder}")
        report = guest.run(f"pmusys stat -j -o - --region main={folder}/calls:main -- {folder}/calls getppid 1").json()
        assert [(each["region"], each["calls"]) for each in report["regions"]] == [("main", 1)]

    # The same call outside the unit must not be counted.
    guest.run("systemd-run --unit work -p RemainAfterExit=yes calls hold getppid 777 hold")
    guest.wait_until("grep -q '^State:.T' /proc/$(systemctl show --value -p MainPID work)/status")
    stat = guest.start("pmusys stat -j -o - --unit work getppid")
    guest.wait_until("pmusys status -j | jq -e '.profiles | length == 2'")
    guest.run("systemctl kill -s CONT work; calls getppid 50; sleep 1")
    assert row(stat.stop(signal.SIGINT).json(), "getppid")["calls"] == 777
    guest.run("systemctl stop work")

    assert journal(guest, "-p err") == ""


@pytest.mark.kernel("6.1")
def test_a_reload_keeps_totals_and_a_bad_file_fails_it_visibly(guest):
    guest.start_service()
    before = guest.get("/v1/syscalls")["instance"]

    guest.write(DROP_IN, "[Profile opens]\nSyscalls=openat\n")
    guest.run("systemctl reload pmusysd")
    guest.wait_until("pmusys query --profile opens")

    guest.write(DROP_IN, "[Profile opens]\nSyscalls=opnat\n")
    guest.run("systemctl reload pmusysd", status=1)
    assert re.search(r"test\.conf:2: .*opnat.*openat", journal(guest))
    assert [each["name"] for each in guest.get("/v1/status")["profiles"]] == ["default", "opens"]
    assert guest.get("/v1/syscalls")["instance"] == before

    guest.run("systemctl restart pmusysd", status=1)
    assert (unit(guest, "ExecMainStatus"), unit(guest, "ActiveState")) == ("78", "failed")


@pytest.mark.kernel("6.1")
def test_it_starts_on_a_connection_and_comes_back_from_kill_9_and_from_a_hang(guest):
    def kernel_objects():
        return guest.run(KERNEL_OBJECTS).stdout.splitlines()

    def wait_for_state(state):
        guest.wait_until(f"[[ $(systemctl show --value -p SubState pmusysd.service) == {state} ]]")

    # A shorter watchdog saves time, and a longer pause gives time to look between death and restart.
    assert unit(guest, "Restart") == "on-failure"
    guest.run("systemctl cat pmusysd.service | grep ^WatchdogSec=")
    guest.override_unit("WatchdogSec=3\nRestartSec=10")
    guest.run("systemctl start pmusysd.socket")
    assert unit(guest, "ActiveState") == "inactive"
    instance = guest.get("/v1/syscalls", user="member")["instance"]
    assert {line.split()[0] for line in kernel_objects()} == {"program", "map", "counter"}

    waiting = guest.start("pmusys watch getppid --every calls=1000000")
    guest.run("sleep 4")
    assert (unit(guest, "SubState"), unit(guest, "NRestarts")) == ("running", "0")

    guest.run("systemctl kill -s KILL pmusysd.service")
    # The kernel frees programs and maps after a grace period.
    guest.run("sleep 3")
    assert kernel_objects() == []
    # systemd holds the socket, so a client that polls may learn of it only from the next daemon.
    lost = waiting.wait()
    assert lost.returncode == 69 and "pmusysd" in lost.stderr, lost

    wait_for_state("running")
    assert unit(guest, "NRestarts") == "1"
    assert guest.get("/v1/syscalls")["instance"] != instance

    guest.run("systemctl kill -s STOP pmusysd.service; sleep 4")
    assert unit(guest, "Result") == "watchdog"
    guest.run("systemctl kill -s KILL pmusysd.service", status=None)


@pytest.mark.kernel("6.1")
def test_the_series_of_a_removed_cgroup_ends_and_moves_nowhere(guest):
    def series():
        text = guest.run(f"curl -sS --unix-socket {SOCKET} localhost/metrics").stdout
        return {name: int(calls) for name, calls in re.findall(r'_calls_total{.*cgroup="(.*?)".*} (\d+)', text)}

    def run_jobs(*names):
        guest.run(f"""for name in {' '.join(names)}; do
            mkdir /sys/fs/cgroup/$name
            (echo $BASHPID >/sys/fs/cgroup/$name/cgroup.procs; exec calls syscall 10 156)
            rmdir /sys/fs/cgroup/$name
        done""")

    guest.start_service("[Profile default]\nSyscalls=getsid\nMeasure=all\nCgroupLabels=yes\nEvents=page-faults\n")
    run_jobs("job-{1..30}", "again")
    assert series() == {f"/job-{number}": 10 for number in range(1, 31)} | {"/again": 10}

    guest.run("sleep 120")
    run_jobs("again")
    guest.run("sleep 120")
    assert series() == {"/again": 20}
    assert row(guest.get("/v1/syscalls", by="cgroup"), cgroup="/job-7")["calls"] == 10


@pytest.mark.kernel("6.12")
def test_history_is_the_daemons_alone_and_outlasts_a_restart_and_a_wrong_clock(guest):
    def calls(since):
        report = guest.get("/v1/syscalls/getppid", since=since)
        return row(report, "getppid")["calls"], report

    guest.start_service("[Profile default]\nComms=calls\n")
    guest.run("pmusys mark start; calls getppid 100; pmusys mark a; date -s '+400 days'; sleep 11")
    guest.run("calls getppid 20; pmusys mark b; date -s '-400 days'; calls getppid 3; systemctl restart pmusysd")

    count, report = calls("start")
    assert count == 103 and [each["what"] for each in report["history"]["changes"]] == ["restart"]
    assert row(guest.get("/v1/syscalls/getppid", since="start", until="b"), "getppid")["calls"] == 123
    assert guest.run("stat -c '%a %U' /var/lib/pmusys{,/history.db}").stdout == "700 pmusysd\n600 pmusysd\n"
    assert guest.get("/v1/status")["history"]["reason"] is None
