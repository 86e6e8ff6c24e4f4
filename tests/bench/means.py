"""The default profile's mean CPU time, against perf's samples inside each handler in the same run."""

import subprocess

import budget
import costs
import results
import rig
import tools
from harness import row, stacks

HZ = 10000


def compare(load, title, work, syscalls, seconds):
    data = load.folder / "perf.data"
    with rig.daemon(load) as daemon:
        budget.repeat(work, 0.3)
        # Sampling by task would make each context switch far more expensive.
        with tools.attached(["perf", "record", "-N", "-B", "-g", "--kernel-callchains", "-e", "cpu-clock:k", "-F", HZ,
                             "-a", "-G", load.cgroup.path, "-o", data]):
            daemon.request("PUT", "/v1/profiles/default/marks/run").check()
            budget.repeat(work, seconds)
            report = daemon.report(since="run")
        paths = stacks.perf_weights(subprocess.run(["perf", "script", "-i", data, "-F", "ip,sym"],
                                                   capture_output=True, text=True, check=True).stdout)
    lines = []
    for syscall in syscalls:
        found = row(report, syscall)
        samples = stacks.share_under(paths, rf"(ksys|do|__(x64|arm64)_sys)_{syscall}") * sum(paths.values())
        truth, mean = samples * 1e9 / HZ / found["calls"], found["values"]["cpu-time"]["mean"]
        lines.append([f"{title}: `{syscall}`", f"{samples:,.0f}", results.figure(truth), results.figure(mean),
                      f"{mean - truth:+.0f} ns; {100 * (mean / max(truth, 1) - 1):+.1f}%"])
        results.target(f"{title}: `{syscall}` off perf, over the larger of 5% and 20 ns",
                       abs(mean - truth) / max(0.05 * truth, 20), 1)
    return lines


def run(quick):
    seconds = 0.5 if quick else 10
    with rig.load() as load:
        lines = compare(load, "1,024 pages touched between calls", lambda: load("cold", 5000, 1024),
                        ["lseek", "faccessat", "pread64"], 2 * seconds)
    with rig.load() as load:
        costs.prepare_programs(load)
        lines += compare(load, "Redis", lambda: costs.redis(load, ""), ["read", "write"], seconds)
    results.table("Mean CPU time of a call, ns", ["", "perf's samples", "by perf", "by pmusys", "error"], lines)
