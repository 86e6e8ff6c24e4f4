"""Measure=auto misses no large call, and holds its budget without the daemon."""

import signal

import pytest

from harness import row, tails

pytestmark = pytest.mark.needs("root", "btf")


@pytest.mark.parametrize("kind", tails.SYSCALLS)
@pytest.mark.plain_build
def test_large_reads_among_small_ones(kind, workload, daemon):
    """The benchmark holds this to its target over 50 runs. One run gets room for a noisy machine."""
    work = workload("tails", kind)
    pmusysd = daemon(work)
    found = tails.run(pmusysd, work, kind, tails.small_costs(pmusysd, workload("tails", "small")))

    assert found.row["calls"] == found.true_calls > 10 * found.row["measured"]
    # The small reads were timed in another run, and a core that is shared can halve or double their cost.
    small_ns = found.true_ns - found.large_ns
    least = found.large_ns * (1 - found.row["lost"] / 20) + small_ns / 2
    most = found.large_ns + small_ns * 2
    room = min(0.35 * found.true_ns, 3 * found.time["total_error"])
    assert least - room < found.time["total"] < most + room
    # A kernel that leaves out a switch loses that call's measurement. The row says so if the call had been chosen,
    # which one with no size argument mostly has not.
    missed = found.row["lost"] + (4 if kind == "sizeless" else 0.01)
    assert found.row["bytes"] == pytest.approx(found.true_bytes, abs=missed * tails.LARGE_BYTES)
    parts = [each["values"]["cpu-time"]["total"] for each in found.by_command.values() if each["measured"]]
    assert sum(parts) == pytest.approx(found.time["total"], abs=len(parts))
    if kind == "processes":
        large = found.by_command["large"]
        assert large["calls"] == large["measured"] >= 20 - found.row["lost"]
        # The workload's clock leaves out what a hypervisor takes.
        assert 0.95 - found.row["lost"] / 10 < large["values"]["cpu-time"]["total"] / found.large_ns < 1.5


@pytest.mark.parametrize("window", [{}, {"since": "1h"}], ids=["live", "history"])
def test_only_drawn_calls_are_scaled(window, calls, daemon):
    work = calls("name", "large", "pread", 10, 1 << 20, "name", "small", "pread", 10_000, 1, "hold")
    pmusysd = daemon(work, Measure=200, OverheadBudget="20%")
    work.go()

    report = pmusysd.report(syscalls="pread64", by="comm", **window)
    large = row(report, comm="large")
    assert large["calls"] == large["measured"] == pytest.approx(10, abs=1)  # the kernel may leave out a switch
    assert large["bytes"] == large["calls"] << 20
    assert sum(each["calls"] for each in report["rows"]) == 10_010


def test_the_probe_throttles_itself_while_the_daemon_is_stopped(calls, daemon):
    work = calls(*["getppid", 200_000, "access", 1] * 10, "hold")
    pmusysd = daemon(work, OverheadBudget="0.1%")
    pmusysd.process.send_signal(signal.SIGSTOP)
    try:
        work.go()
    finally:
        pmusysd.process.send_signal(signal.SIGCONT)

    report = pmusysd.report()
    busy = row(report, "getppid")
    # No window costs under 100 ns, and no more than a second's budget can have been saved.
    assert busy["calls"] == 2_000_000 and busy["measured"] < 0.001 * report["host"]["cpus"] * 1e9 / 100
    assert busy["estimated"] and busy["values"]["cpu-time"]["sampling_error"] > 0
    rare = [each for each in report["rows"] if "access" in each["syscall"]]
    assert [(each["calls"], each["measured"]) for each in rare] == [(10, 10)]
