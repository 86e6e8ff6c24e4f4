"""Net instructions against the truth: a plain counter on the task, with no probe loaded."""

import signal

import pytest

from harness import attribution, row

BLOCKING = ["nanosleep", "ppoll", "futex"]


def test_net_instructions_are_the_truth(guest):
    guest.use_one_cpu()
    result = guest.run("pmusys doctor --verify -j", status=None)
    lines = [line for line in result.json()["lines"] if line["verdict"] != "skipped"]
    counted = [line for line in lines if line["event"] == "instructions"]

    for line in lines:
        print(f"| `{line['what']}` | {line['event']} | {line['untraced'] or 0:,.0f} | {line['pmusys']:,.0f} |")
    assert len(counted) == 15 and {"cycles", "cpu-time", "page-faults"} <= {line["event"] for line in lines}
    for line in counted:
        allowed = line["untraced"] * 0.05 if line["what"] in BLOCKING else max(line["untraced"] * 0.02, 30)
        assert line["pmusys"] == pytest.approx(line["untraced"], abs=allowed), line
    result.check()


@pytest.mark.kernel("6.12")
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


@pytest.mark.kernel("6.1")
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
