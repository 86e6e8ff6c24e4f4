"""What measuring takes of OverheadBudget=, and what Measure=none costs."""

import collections
import re
import subprocess
import time

import costs
import hotspots
import results
import rig
import stacks
import tools

HZ = 5000
BUDGET = 0.005
MEASURING = "|".join(hotspots.KINDS[kind] for kind in ("other BPF code", "reading counters", "map lookups"))
MEASURING += "|bpf_ktime|ktime_get_mono_fast|bpf_task_pt_regs"


def repeat(work, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        work()


def cost_by_second(load, tool, work, seconds):
    """The ns of each second that perf finds in the probe beyond its two hot programs, and the daemon's own."""
    data = load.folder / "perf.data"
    with tools.TOOLS[tool](load) as daemon:
        with tools.attached(["perf", "record", "-N", "-B", "-e", "cpu-clock", "-F", HZ, "-o", data,
                             "-p", ",".join(load.pids())]):
            before = rig.cpu_ns(daemon.pid)
            repeat(work, seconds)
            daemon_ns = (rig.cpu_ns(daemon.pid) - before) / seconds
            estimate = daemon.status()["overhead"]["measuring"]
        lines = subprocess.run(["perf", "script", "-i", data, "-F", "time,ip,sym"],
                               capture_output=True, text=True, check=True).stdout.splitlines()
    start = float(lines[0].split(":")[0])
    samples = collections.Counter(int(float(line.split(":")[0]) - start) for line in lines
                                  if re.search(MEASURING, line) and not re.search(r"pmusys_(enter|exit)", line))
    return [samples[second] * 1e9 / HZ + daemon_ns for second in range(seconds)], estimate


def run(quick):
    seconds, span = (1, 1) if quick else (14, 10)
    budget_ns = BUDGET * costs.CPUS * 1e9
    lines = []
    with rig.load() as load:
        costs.prepare_programs(load)
        for title, work in (("a parallel build", lambda: costs.build(load, "")),
                            ("Redis", lambda: costs.redis(load, "")),
                            ("50,000 calls every 250 ms", lambda: load("bursts", 4, 50_000))):
            counting, _ = cost_by_second(load, tools.COUNTING, work, span // 2 + 1)
            spent, estimate = cost_by_second(load, tools.DEFAULT, work, seconds)
            worst = max(sum(spent[first:first + span]) for first in range(seconds - span + 1)) / span
            share = (worst - sum(counting) / len(counting)) / budget_ns
            lines.append([title, f"{share:.2f}", f"{(estimate or 0) / BUDGET:.2f}"])
            results.target(f"measuring over the worst {span} s / the budget: {title}", share, 1.2)
    results.table("Measuring, in budgets", ["", f"by perf, in the worst {span} s, with the daemon's part",
                                            "by `pmusys status`, in the last second"], lines)


def run_none(quick):
    figures = costs.measure({"getppid": lambda load, _: costs.timed(load, "getppid", 0.15, 1)},
                            {name: [2 if quick else 41] for name in (tools.NONE, tools.TIMER_ONLY)})["getppid"]
    results.target(f"`getppid`: {tools.TIMER_ONLY} / no probe",
                   [a / b for a, b in zip(figures[tools.TIMER_ONLY], figures[tools.NONE])], 1.01)

    with rig.load() as load, tools.TOOLS[tools.TIMER_ONLY](load) as daemon:
        costs.prepare_programs(load)
        before, daemon_before = daemon.report()["account"], rig.cpu_ns(daemon.pid)
        repeat(lambda: costs.redis(load, ""), 1 if quick else 20)
        daemon_ns, after = rig.cpu_ns(daemon.pid) - daemon_before, daemon.report()["account"]
    with rig.load() as load, rig.daemon(load, StackSampler="no", Syscalls="mount") as daemon:
        interrupts = [stacks.sampler_ns(load, daemon, "pingpong", 0)[0] for _ in range(1 if quick else 5)]
    samples, total = (after[name] - before[name] for name in ("samples", "total"))
    results.target(f"Redis: {tools.TIMER_ONLY}, share of its CPU time, with the interrupts and the daemon",
                   [100 * (samples * ns + daemon_ns) / total for ns in interrupts], 0.3, "%")
