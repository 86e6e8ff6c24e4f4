"""Net instructions against the truth: a plain counter on the task, with no probe loaded."""

import json
import signal

import pytest

from harness import attribution, event, row

DIRECT = ["getppid", "lseek", "fcntl", "uname", "rt_sigprocmask", "sched_getaffinity", "fstat", "newfstatat",
          "faccessat", "write", "pread64", "read"]
BLOCKING = ["nanosleep", "ppoll", "futex"]
TURNS = {"read": 288} | dict.fromkeys(BLOCKING, 480)


def turns(call):
    return TURNS.get(call, 7680)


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


def truths_and_nets(guest, calls):
    guest.run("systemctl stop pmusysd.socket pmusysd.service")
    script = "; ".join(f"one-call {call} {turns(call)}" for call in ["empty", *calls])
    empty, *loops = map(float, guest.run(script).stdout.split())
    guest.start_service("[Profile default]\nMeasure=all\n")
    return {call: (loop - empty, net_instructions(guest, call)) for call, loop in zip(calls, loops)}


def test_net_instructions_are_the_truth(guest):
    guest.use_one_cpu()
    figures = truths_and_nets(guest, DIRECT + BLOCKING)

    instructions = event(guest.get("/v1/syscalls"), "instructions")
    print(json.dumps({"bias": instructions["bias"], "bias_switch": instructions["bias_switch"]}))
    for call, (truth, net) in figures.items():
        print(f"| `{call}` | {truth:,.0f} | {net:,.0f} |")
    for call, (truth, net) in figures.items():
        assert net == pytest.approx(truth, abs=allowed(call, truth)), call


def test_odd_calls_sleepers_and_crowds(guest):
    guest.start_service()
    for case, check in attribution.ODD_CASES.items():
        job = guest.workload("odd-calls", case)
        profile = guest.create_profile(job)
        job.go()
        report = guest.get(f"{profile}/report")
        guest.request("DELETE", profile)
        check(report)
        attribution.check_all_accounted_for(report)

    arm = guest.stat("--", "arm-calls")
    assert attribution.counts(arm, "getppid", abi="arm") == (1000, 0, 0, 0)
    assert attribution.counts(arm, "openat", abi="arm")[1] == 100
    assert [each["syscall"] for each in arm["rows"] if each["abi"] == "aarch64"] == ["execve"]

    crowd = guest.stat("--", "crowd", "migrate", 2, "at-once")
    attribution.check_migration(crowd, 2)
    assert 0 <= row(crowd, "getppid")["values"]["instructions"]["p50"] < 100

    guest.use_one_cpu()
    # The spinner runs two million instructions during each sleep.
    sleeps = row(guest.stat("nanosleep", "--", "crowd", "neighbours", 10, "at-once"), "nanosleep")["values"]
    assert sleeps["wall-time"]["mean"] > 2_000_000 and 1000 < sleeps["instructions"]["max"] < 30_000


def test_thread_totals_agree_with_perf_and_profiles_with_each_other(guest):
    def read_cost(*options):
        report = guest.stat("pread64", "-e", "instructions", *options, "--", "calls", "pread", 1000, 4096)
        return row(report, "pread64")["values"]["instructions"]["mean"]

    guest.use_one_cpu()
    alone = read_cost("--socket", "private")
    guest.start_service()
    assert read_cost() == pytest.approx(alone, rel=0.02)

    job = guest.calls("spin", 20_000_000, "getppid", 100, "hold")
    profile = guest.create_profile(job, by=["thread"], events=["instructions"])
    guest.run("rm -f control ack; mkfifo control ack")
    perf = guest.start(f"exec perf stat -x, -e instructions --per-thread -p {job.pid} --control fifo:control,ack")
    guest.run("echo enable >control; read -r <ack")
    job.go()
    line = next(line for line in perf.stop(signal.SIGINT).stderr.splitlines() if line.startswith(f"calls-{job.pid},"))
    [ours] = guest.get(f"{profile}/report", thread_totals=1)["thread_totals"]
    assert ours["tid"] == job.pid
    assert ours["values"]["instructions"]["total"] == pytest.approx(int(line.split(",")[1]), rel=0.02)
