"""Measure=none: only the sampler."""

import contextlib
import json
import re
import resource
from pathlib import Path

import pytest

from harness import WORKLOADS, row, rows, stacks, wait_until

pytestmark = pytest.mark.needs("root", "btf")

HOT = {"sys_enter", "sys_exit", "sched_switch"}


def hot_links(daemon):
    """By the kernel's description of the daemon's descriptors. A classic tracepoint's link is of a perf event."""
    infos = ""
    for path in Path(f"/proc/{daemon.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):  # a connection that has just closed
            infos += path.read_text()
    return HOT & set(re.findall(r"^tp_name:\s*(\w+)", infos, re.M))


def test_the_tracepoints_are_attached_only_while_a_profile_needs_them(calls, daemon):
    work = calls(*["getppid", 1000, "hold"] * 3)
    pmusysd = daemon(work, Measure="none")
    for _ in range(3):
        assert not hot_links(pmusysd) and pmusysd.status()["attachment"] == "none"
        assert "No tracepoint is attached" in pmusysd.pmusys("status").stdout

        name = pmusysd.create_profile(pids=[work.pid], measure="all")
        assert "sched_switch" in hot_links(pmusysd)
        work.go()
        found = row(pmusysd.report(name), "getppid")
        assert (found["calls"], found["measured"], found["in_flight"]) == (1000, 1000, 0)
        pmusysd.request("DELETE", f"/v1/profiles/{name}").check(204)


def test_a_reload_turns_it_on_and_off(calls, daemon):
    work = calls("getppid", 7, "hold")
    pmusysd = daemon(work)
    pmusysd.reload("[Profile default]\nMeasure=none\n")
    wait_until(lambda: pmusysd.report()["measure"] == "none", "the reload")
    assert not hot_links(pmusysd)
    pmusysd.reload("")
    wait_until(lambda: pmusysd.report()["measure"] == "auto", "the reload")
    work.go()
    assert row(pmusysd.report(), "getppid")["calls"] == 7


def test_cpu_time_by_syscall_and_command(workload, cgroup, daemon):
    group = cgroup()
    work = workload("tails", "processes")
    group.add(work)
    pmusysd = daemon(group, Measure="none")
    name = pmusysd.create_profile(cgroups=[group.path], measure="none", frequency=1000)
    work.go()
    large_ns = int(work.stdout.readline().split()[2])
    used_ns = 1000 * int((group.folder / "cpu.stat").read_text().split()[1])

    for profile in ("default", name):
        report = pmusysd.report(profile, by="syscall,comm,cgroup", stacks=1)
        large = row(report, "read", comm="large", cgroup=group.path)
        time = large["values"]["cpu-time"]
        assert time["total"] == pytest.approx(large_ns, rel=0.2) and 0 < time["total_error"] < large_ns / 4
        assert large["calls"] is large["errors"] is time["mean"] is large["values"]["wall-time"] is None
        assert any("Measure=none" in note for note in report["notes"])
        assert report["account"]["total"] == pytest.approx(used_ns, rel=0.2)
        assert stacks.shares(report["account"])["probe"] == 0
        paths = stacks.weights(report["stacks"], "read")
        del paths["[entry]", ]  # whose share depends on the machine's mitigations
        assert stacks.share_under(paths, "vfs_read") > 0.8

    metrics = pmusysd.request("GET", "/metrics").check().text
    assert re.search(r'^pmusys_syscall_cpu_seconds_total\{profile="default",syscall="read"', metrics, re.M)
    assert not re.search(r"^pmusys_syscall_calls_total| -?(?i:nan)$|^pmusys_event_up.* 0$", metrics, re.M)
    assert re.search(r"^read: CPU time \S+ \+/- \S+$", pmusysd.pmusys("query", "read").stdout, re.M)
    assert "Measure=none" in pmusysd.request("GET", "/v1/syscalls?by=thread").error(400, "key-not-recorded")
    assert "Measure=none" in pmusysd.request("GET", "/v1/profiles/default/trace").error(400, "bad-parameter")


def test_stat_follows_a_command_and_its_children(pmusys, scratch):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    script = "dd if=/dev/zero of=/dev/null bs=16M count=150 status=none; true"
    path = scratch / "report.json"
    pmusys("stat", "--measure", "none", "--by", "syscall,comm", "-r", 2, "-j", "-o", path, "--", "sh", "-c", script)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)

    report = json.loads(path.read_text())
    total = row(report, "read", comm="dd")["values"]["cpu-time"]["total"]
    assert 0.6 * report["account"]["total"] < total < (after.ru_stime - before.ru_stime) * 1e9
    assert all(each["calls"] is None for each in rows(report))
    assert "nan" not in pmusys("diff", path, path, "--fail-over", "cpu-time=5%").stdout


@pytest.mark.parametrize("options, cause", [
    (["-e", "page-faults"], "counts no events"),
    (["-F", 0], "sampler is off"),
    (["--by", "thread"], "cannot record thread"),
    (["--stack-event", "blocked-time"], "weighs stacks by nothing else"),
    (["--region", f"r={WORKLOADS}/calls:main"], "no regions"),
])
def test_what_it_cannot_do_is_refused(options, cause, shared_daemon):
    result = shared_daemon.pmusys("stat", "--measure", "none", *options, "--", "true", status=None)
    assert result.returncode != 0 and cause in result.stderr
