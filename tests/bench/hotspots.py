"""Where the time of a measured getppid goes, by perf's samples."""

import collections
import re
import subprocess

import costs
import results
import rig
import tools

# The first match has it. BPF functions are listed as bpf_prog_TAG_NAME.
KINDS = {
    "pmusys's BPF code": r"bpf_prog_",
    "reading counters": r"perf_event_read|perf_swevent_read|msr_event_|_pmu_read|_event_update|read_pmc",
    "reading the clock": r"ktime|read_tsc|clock_read|clock_get|pvclock|arch_counter",
    "map lookups and task storage": r"_map_lookup|lookup_nulls|htab_|jhash|_storage_|memcmp|bcmp",
    "tracepoints": r"trace|migrate_|preempt_|rcu_",
    "the call itself, and the rest": r"",
}


def profile(load, tool, seconds):
    """Returns {kind: ns a call}."""
    data = load.folder / "perf.data"
    with tools.TOOLS[tool](load):
        with tools.attached(["perf", "record", "-N", "-B", "-e", "cpu-clock", "-F", 5000, "-o", data,
                             "-p", load.process.pid]):
            ns = costs.timed(load, "getppid", seconds, 1)
        symbols = subprocess.run(["perf", "script", "-i", data, "-F", "ip,sym"],
                                 capture_output=True, text=True, check=True).stdout.splitlines()
    samples = collections.Counter(next(kind for kind, pattern in KINDS.items() if re.search(pattern, symbol))
                                  for symbol in symbols)
    return {kind: ns * samples[kind] / len(symbols) for kind in KINDS}


def run(quick):
    with rig.load() as load:
        profiles = {tool: profile(load, tool, 0.3 if quick else 5)
                    for tool in (tools.FLOOR, tools.DEFAULT, tools.ALL_ONE, tools.ALL_FOUR)}
    results.table("Where a `getppid` spends its time, ns", ["", *profiles],
                  [[kind, *(f"{each[kind]:,.0f}" for each in profiles.values())] for kind in KINDS])
