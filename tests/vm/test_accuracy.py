"""Net instructions against the truth: a plain counter on the task, with no probe loaded."""

import json
import signal

import pytest

from guest import words
from harness import attribution, event, row

DIRECT = ["getppid", "lseek", "fcntl", "uname", "rt_sigprocmask", "sched_getaffinity", "fstat", "newfstatat",
          "faccessat", "write", "pread64", "read"]
BLOCKING = ["nanosleep", "ppoll", "futex"]
# QEMU's counters also count what the other CPU runs meanwhile.
ONE_CPU = "echo 0 >/sys/devices/system/cpu/cpu1/online"
TURNS = {"read": 288} | dict.fromkeys(BLOCKING, 480)


def turns(call):
    return TURNS.get(call, 7680)


def stat(guest, *arguments):
    guest.run(words("pmusys", "stat", "-j", "-o", "/tmp/report", *arguments))
    return guest.run("cat /tmp/report").json()


def create(guest, job, **body):
    status, reply = guest.request("POST", "/v1/profiles", {"pids": [job.pid], "measure": "all"} | body)
    assert status == 201, reply
    return f"/v1/profiles/{reply['name']}"


def net_instructions(guest, call):
    """From the running default profile, over just the loop."""
    job = guest.workload("one-call", call, turns(call), "uncounted")
    guest.run("pmusys mark loop")
    job.go()
    found = row(guest.run(f"pmusys query {call} --since loop -p {job.pid} -j").json(), call)
    job.go()
    assert found["calls"] == found["measured"] == turns(call)
    return found["values"]["instructions"]["mean"]


def allowed(call, truth):
    return truth * 0.05 if call in BLOCKING else max(truth * 0.02, 30)


def usual_net_instructions(guest, call, truth):
    """With or without a probe, every faccessat of some processes takes up to 400 instructions more than it
    does in others. So a process that comes out dear is replaced, a few times."""
    for _ in range(5):
        if (net := net_instructions(guest, call)) <= truth + allowed(call, truth) or call != "faccessat":
            break
    return net


def test_net_instructions_are_the_truth(guest):
    guest.run(ONE_CPU)
    calls = ["empty", *DIRECT, *BLOCKING]
    empty, *loops = map(float, guest.run("; ".join(f"one-call {call} {turns(call)}" for call in calls)).stdout.split())
    truths = {call: loop - empty for call, loop in zip(calls[1:], loops)}
    guest.start_service("[Profile default]\nMeasure=all\n")
    nets = {call: usual_net_instructions(guest, call, truth) for call, truth in truths.items()}

    instructions = event(guest.get("/v1/syscalls"), "instructions")
    print(json.dumps({"bias": instructions["bias"], "bias_switch": instructions["bias_switch"]}))
    for call, truth in truths.items():
        print(f"| `{call}` | {truth:,.0f} | {nets[call]:,.0f} |")
    for call, truth in truths.items():
        assert nets[call] == pytest.approx(truth, abs=allowed(call, truth)), call


def test_odd_calls_sleepers_and_crowds(guest):
    guest.start_service()
    for case, check in attribution.ODD_CASES.items():
        job = guest.workload("odd-calls", case)
        profile = create(guest, job)
        job.go()
        report = guest.get(f"{profile}/report")
        guest.request("DELETE", profile)
        check(report)
        attribution.check_all_accounted_for(report)

    arm = stat(guest, "--", "arm-calls")
    assert attribution.counts(arm, "getppid", abi="arm") == (1000, 0, 0, 0)
    assert attribution.counts(arm, "openat", abi="arm")[1] == 100
    assert [each["syscall"] for each in arm["rows"] if each["abi"] == "aarch64"] == ["execve"]

    # The spinner runs two million instructions during each sleep.
    sleeps = row(stat(guest, "nanosleep", "--", "crowd", "neighbours", 10, "at-once"), "nanosleep")["values"]
    assert sleeps["wall-time"]["mean"] > 2_000_000 and 1000 < sleeps["instructions"]["max"] < 30_000

    crowd = stat(guest, "--", "crowd", "migrate", 2, "at-once")
    attribution.check_migration(crowd, 2)
    assert 0 <= row(crowd, "getppid")["values"]["instructions"]["p50"] < 100


def test_thread_totals_agree_with_perf_and_profiles_with_each_other(guest):
    def read_cost(*options):
        report = stat(guest, "pread64", "-e", "instructions", *options, "--", "calls", "pread", 1000, 4096)
        return row(report, "pread64")["values"]["instructions"]["mean"]

    guest.run(ONE_CPU)
    alone = read_cost("--socket", "private")
    guest.start_service()
    assert read_cost() == pytest.approx(alone, rel=0.02)

    job = guest.calls("spin", 20_000_000, "getppid", 100, "hold")
    profile = create(guest, job, by=["thread"], events=["instructions"])
    guest.run("rm -f control ack; mkfifo control ack")
    perf = guest.start(f"exec perf stat -x, -e instructions --per-thread -p {job.pid} --control fifo:control,ack")
    guest.run("echo enable >control; read -r <ack")
    job.go()
    line = next(line for line in perf.stop(signal.SIGINT).stderr.splitlines() if line.startswith(f"calls-{job.pid},"))
    [ours] = guest.get(f"{profile}/report", thread_totals=1)["thread_totals"]
    assert ours["tid"] == job.pid
    assert ours["values"]["instructions"]["total"] == pytest.approx(int(line.split(",")[1]), rel=0.02)
