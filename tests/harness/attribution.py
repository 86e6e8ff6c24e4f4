"""What must hold of the odd calls and of a crowd of threads, on this machine and in the test machine."""

from harness import row, rows

COUNT = 10  # of each call in tests/workloads/odd-calls.c


def counts(report, syscall, **keys):
    found = row(report, syscall, **keys)
    return tuple(found[name] for name in ("calls", "errors", "interrupted", "denied"))


def check_children(report):
    """A child's first return is no call, and an exit that never returns is one, with a cost."""
    assert counts(report, "clone") == (COUNT, 0, 0, 0)
    exits = row(report, "exit_group")
    assert exits["calls"] == exits["measured"] == COUNT + 1
    assert exits["values"]["cpu-time"]["mean"] > 1000 and not exits["values"]["cpu-time"]["near_bias"]


def check_exec_from_thread(report):
    assert counts(report, "execve") == (1, 0, 0, 0)
    assert row(report, "execve")["measured"] == 1
    assert counts(report, "getppid") == (COUNT, 0, 0, 0)


def check_signals(report):
    assert counts(report, "rt_sigsuspend") == (COUNT, 0, COUNT, 0)
    assert counts(report, "rt_sigreturn") == (COUNT, 0, 0, 0)
    assert row(report, "rt_sigreturn")["measured"] == COUNT
    assert not rows(report, syscall="syscall_-1")


def check_denied(report):
    assert counts(report, "getuid") == (0, 0, 0, COUNT)
    assert counts(report, "getppid") == counts(report, "clone") == (COUNT, 0, 0, 0)
    assert report["totals"]["denied"] == COUNT
    assert any("seccomp" in warning and "outside the window" in warning for warning in report["warnings"])


def check_nameless(report):
    for name in ("syscall_499", "syscall_70000"):
        assert counts(report, name) == (COUNT, COUNT, 0, 0)
        assert row(report, name)["errnos"] == {"ENOSYS": COUNT}


ODD_CASES = {
    "children": check_children,
    "exec-from-thread": check_exec_from_thread,
    "signals": check_signals,
    "denied": check_denied,
    "nameless": check_nameless,
}


def check_all_accounted_for(report):
    for each in report["rows"]:
        assert each["calls"] == each["measured"] + each["lost"] + each["in_flight"], each
    assert report["lost"]["unpaired"] == report["totals"]["lost"]


def check_migration(report, rounds):
    check_all_accounted_for(report)
    for name in ("sched_setaffinity", "sched_yield", "nanosleep", "getppid"):
        assert row(report, name)["calls"] == 200 * rounds
    assert row(report, "sched_setaffinity")["switches"] >= 199 * rounds
    assert report["totals"]["lost"] <= report["totals"]["calls"] / 1000
    # A window that took in another thread's counts, or those of two CPUs, would be most of the whole.
    for name, whole in report["scope_totals"].items():
        if whole and name != "wall-time":
            assert report["totals"]["values"][name]["raw_total"] <= whole * 1.01, name
