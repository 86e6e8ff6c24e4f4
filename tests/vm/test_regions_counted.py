"""Regions with a hardware PMU and kprobes."""

import pytest

from harness import row
from harness.regions import region, three_regions

SECCOMP = "--region=filter=kernel:__seccomp_filter"


def test_a_loop_of_known_length(guest):
    guest.use_one_cpu()
    options = [f"--region={spec}" for spec in three_regions("regions", "spin")]
    report = guest.stat("-e", "instructions:u", *options, "--", "regions", "spin", 10, 5000)
    for name in ("function", "lines", "probes"):
        found = region(report, name)
        assert (found["calls"], found["lost"]) == (10, 0)
        assert found["values"]["instructions:u"]["mean"] == pytest.approx(2 * 5000, rel=0.01), name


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
