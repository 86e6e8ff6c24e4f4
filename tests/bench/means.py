"""The default profile's mean CPU time, against perf's samples inside each handler in the same run."""

import statistics
import subprocess

import budget
import costs
import results
import rig
import tools
from harness import row, stacks

HZ = 10000


def compare(load, work, syscalls, seconds):
    """{syscall: (perf's mean, pmusys's)}"""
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

    def means(syscall):
        found = row(report, syscall)
        samples = stacks.share_under(paths, rf"(ksys|do|__(x64|arm64)_sys)_{syscall}") * sum(paths.values())
        return samples * 1e9 / HZ / found["calls"], found["values"]["cpu-time"]["mean"]

    return {syscall: means(syscall) for syscall in syscalls}


def run(quick):
    """The calibration drifts with the machine, so each round has a daemon of its own."""
    rounds, seconds = (1, 0.5) if quick else (5, 3)
    lines = []
    with rig.load() as load:
        costs.prepare_programs(load)
        for title, work, syscalls in (
                ("1,024 pages touched between calls", lambda: load("cold", 5000, 1024),
                 ["lseek", "faccessat", "pread64"]),
                ("Redis", lambda: costs.redis(load, ""), ["read", "write"])):
            found = [compare(load, work, syscalls, seconds) for _ in range(rounds)]
            for syscall in syscalls:
                pairs = [each[syscall] for each in found]
                truths, errors = [truth for truth, _ in pairs], [mean - truth for truth, mean in pairs]
                lines.append([f"{title}: `{syscall}`", results.spread(truths), results.spread(errors)])
                results.target(f"{title}: `{syscall}` off perf, over the larger of 5% and 20 ns",
                               abs(statistics.median(errors)) / max(0.05 * statistics.median(truths), 20), 1)
    results.table("Mean CPU time of a call, ns", ["", "by perf", "pmusys's error"], lines)
