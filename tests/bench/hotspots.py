"""Where the time of a getppid, of Redis and of a build goes, by perf's samples."""

import collections
import re
import subprocess

import costs
import results
import rig
import tools

WORK = "the work itself, and the rest"
# The first match has it. BPF functions are listed as bpf_prog_TAG_NAME.
KINDS = {
    "pmusysd": r"^ *pmusysd ",
    "the entry and exit programs": r"bpf_prog_\w+_(pmusys|floor)_(enter|exit)(_tp)?$",
    "other BPF code": r"bpf_prog_",
    "reading counters": r"perf_event_read|perf_swevent_read|msr_event_|_pmu_read|_event_update|read_pmc",
    "the kernel's counting of software events": r"perf_sw_event|perf_swevent_",
    "reading the clock": r"bpf_ktime|ktime_get_mono_fast|read_tsc|kvm_clock_get|pvclock|arch_counter",
    "map lookups": r"htab_\w*(elem|map)|lookup_nulls|jhash2?$|bcmp",
    "tracepoints": r"bpf_trace|trace_sys|bpf_preempt|migrate_(dis|en)able",
    WORK: r"",
}


def profile(load, tool, work):
    """Returns what the work returns, and {kind: its share of the samples}."""
    data = load.folder / "perf.data"
    with tools.TOOLS[tool](load) as daemon:
        pids = load.pids() + ([str(daemon.pid)] if daemon else [])
        with tools.attached(["perf", "record", "-N", "-B", "-e", "cpu-clock", "-F", 5000, "-o", data,
                             "-p", ",".join(pids)]):
            figure = work()
        lines = subprocess.run(["perf", "script", "-i", data, "-F", "comm,ip,sym"],
                               capture_output=True, text=True, check=True).stdout.splitlines()
    samples = collections.Counter()
    for line, count in collections.Counter(lines).items():
        samples[next(kind for kind, pattern in KINDS.items() if re.search(pattern, line))] += count
    return figure, {kind: samples[kind] / len(lines) for kind in KINDS}


def run_getppid(quick):
    with rig.load() as load:
        profiles = {tool: profile(load, tool, lambda: costs.timed(load, "getppid", 0.3 if quick else 5, 1))
                    for tool in (tools.FLOOR, tools.OTHER_PROCESS, tools.DEFAULT, tools.ALL_ONE, tools.ALL_FOUR)}
    results.table("Where a `getppid` spends its time, ns", ["", *profiles],
                  [[kind, *(f"{ns * shares[kind]:,.0f}" for ns, shares in profiles.values())] for kind in KINDS])


def run_programs(quick):
    runs = 1 if quick else 20
    with rig.load() as load:
        costs.prepare_programs(load)
        profiles = {f"{name}, {tool}": profile(load, tool, lambda: [work(load, tool) for _ in range(runs)])
                    for name, work in (("Redis", costs.redis), ("build", costs.build))
                    for tool in (tools.FLOOR, tools.DEFAULT)}
    results.table("Where programs spend their CPU time, %", ["", *profiles],
                  [[kind, *(f"{100 * shares[kind]:.2f}" for _, shares in profiles.values())] for kind in KINDS] +
                  [["all overhead", *(f"{100 * (1 - shares[WORK]):.2f}" for _, shares in profiles.values())]])


def run(quick):
    run_getppid(quick)
    run_programs(quick)
