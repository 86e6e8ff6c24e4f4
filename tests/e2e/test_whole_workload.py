"""The totals of the whole workload, in and out of syscalls, and the shares that are taken of them."""

import pytest

from harness import row

pytestmark = pytest.mark.needs("root", "btf")


def test_the_whole_has_no_wall_time(calls, daemon):
    work = calls("sleep", 5, 2000, "hold")
    pmusysd = daemon(work, Measure="all", By="thread")
    work.go()

    report = pmusysd.report(thread_totals=1)
    assert row(report, "nanosleep")["values"]["wall-time"]["total"] > 0 < report["scope_totals"]["cpu-time"]
    assert report["scope_totals"]["wall-time"] is None
    assert [each["values"]["wall-time"] for each in report["thread_totals"]] == [None]
