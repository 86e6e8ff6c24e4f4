"""Regions with a hardware PMU and kprobes."""

import pytest

from harness import row
from harness.regions import region, three_regions

SECCOMP = "--region=filter=kernel:__seccomp_filter"


@pytest.mark.kernel("6.12")
def test_a_loop_of_known_length(guest):
    guest.use_one_cpu()
    options = [f"--region={spec}" for spec in three_regions("regions", "spin")]
    report = guest.stat("-e", "instructions:u", *options, "--", "regions", "spin", 10, 5000)
    for name in ("function", "lines", "probes"):
        found = region(report, name)
        assert (found["calls"], found["lost"]) == (10, 0)
        assert found["values"]["instructions:u"]["mean"] == pytest.approx(2 * 5000, rel=0.01), name


@pytest.mark.kernel("6.12")
def test_recursion_and_longjmp(guest):
    report = guest.stat("-e", "page-faults", "--region=deep=regions:touch_in_function",
                        "--region=out=regions:maybe_escape", "--",
                        "sh", "-c", "regions touch 1 10 12; regions escape 5")
    assert {each["region"]: (each["calls"], each["lost"]) for each in report["regions"]} == {
        "deep": (10, 0), "out": (10, 5)}


@pytest.mark.kernel("6.12")
def test_a_heavier_seccomp_filter_is_a_costlier_kernel_region(guest):
    guest.start_service("[Profile default]\nEvents=instructions\nSyscalls=none\n")
    mistake = guest.run("pmusys stat -e instructions --region r=kernel:vfs_raed -- true", status=125)
    assert "did you mean 'vfs_read'" in mistake.stderr

    def costs(steps):
        report = guest.stat("-e", "instructions", SECCOMP, "--by", "syscall", "--", "filtered", steps, 200)
        rows = [region(report, "filter", syscall="getppid"), region(report, "filter", syscall="getuid"),
                row(report, "getppid")]
        assert [each["calls"] for each in rows] == [200, 100, 200]
        return [each["values"]["instructions"]["mean"] for each in rows]

    light, heavy = costs(0), costs(3000)
    # Compiled, a step of the filter is an instruction or two. It is taken for getppid alone, before its window.
    assert heavy[0] - light[0] >= 0.95 * 3000
    assert heavy[1:] == pytest.approx(light[1:], abs=300)


@pytest.mark.kernel("6.1")
def test_probes_are_not_in_a_short_region_nor_in_the_one_around_it(guest):
    guest.use_one_cpu()
    script = "shapes around_brief 50 & while kill -CONT $! 2>/dev/null; do sleep 0.01; done"
    report = guest.stat("-e", "instructions", "-F", 0, "--region=inner=/usr/local/bin/shapes:brief",
                        "--region=outer=/usr/local/bin/shapes:around_brief", "--", "sh", "-c", script)
    inner, outer = (region(report, name)["values"]["instructions"] for name in ("inner", "outer"))
    assert (region(report, "inner")["calls"], region(report, "outer")["calls"]) == (1000, 50)
    assert inner["p50"] < 30 and inner["raw_total"] > 1000 * 1000
    assert abs(outer["mean"]) < 0.03 * outer["raw_total"] / 50


@pytest.mark.kernel("6.12")
def test_inner_kernel_regions_change_neither_the_outer_one_nor_the_call(guest):
    def costs(*inner):
        specs = [f"--region={name}=kernel:{name}" for name in ("filename_lookup", *inner)]
        report = guest.stat("-e", "instructions", "-F", 0, *specs, "statx", "--", "stat", *["/etc/passwd"] * 50)
        rows = region(report, "filename_lookup"), row(report, "statx")
        return [each["values"]["instructions"]["p50"] for each in rows]

    guest.use_one_cpu()
    alone, nested = costs(), costs("inode_permission", "__d_lookup_rcu")
    assert nested == pytest.approx(alone, rel=0.25)


def test_a_bpf_program_of_known_length(guest):
    guest.use_one_cpu()
    work = guest.workload("bpf-load", 100, 50)
    [listed] = guest.run("pmusys list programs known -j").json()["programs"]
    guest.start_service("[Profile default]\nMeasure=none\n")
    for spelling in (listed["id"], "/sys/fs/bpf/known"):
        guest.request("DELETE", guest.create_profile(work, regions=[f"r=bpf:{spelling}"]))

    profile = guest.create_profile(work, pids=[], regions=["r=bpf:known_length"], events=["instructions"], frequency=0)
    work.go()
    found, runs = region(guest.get(f"{profile}/report"), "r"), int(work.go().stdout)
    assert found["calls"] == found["measured"] == runs > 150
    assert 1920 <= found["values"]["instructions"]["p50"] <= 2048  # a bucket of the histogram
    own = guest.get(f"{profile}/report", by="syscall", pid=work.pid)["regions"]
    assert [region({"regions": own}, "r", syscall=name)["calls"] for name in ("bpf", "sendto")] == [100, 50]
    # An interrupt may fall into a run, and add to that row.
    assert min(each["values"]["instructions"]["mean"] for each in own) == pytest.approx(2000, rel=0.02)
    assert any(each["comm"].startswith("swapper") for each in guest.get(f"{profile}/report", by="comm")["regions"])
