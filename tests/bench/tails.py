"""Measure=auto on calls with a heavy tail."""

import results
import rig
from harness import WORKLOADS, tails
from harness.processes import Held

TITLES = {
    "processes": "another process makes the large reads",
    "thread": "the same thread makes them",
    "sizeless": "the same thread, by `readv`, for a second",
}


def with_workload(load, kind, action):
    with rig.running(WORKLOADS / "tails", kind, kind=Held) as work:
        work.wait_for_hold()
        load.cgroup.add(work)
        return action(work)


def run_once(load, daemon, kind):
    """The machine's speed drifts, so the cost of a small read is taken anew each time."""
    small_ns = with_workload(load, "small", lambda work: tails.small_costs(daemon, work))
    return with_workload(load, kind, lambda work: tails.run(daemon, work, kind, small_ns))


def run(quick):
    runs = 2 if quick else 50
    lines = []
    with rig.load() as load, rig.daemon(load) as daemon:
        for kind, title in TITLES.items():
            outcomes = [run_once(load, daemon, kind) for _ in range(runs)]
            assert all(each.row["calls"] == each.true_calls for each in outcomes)
            errors = [100 * abs(each.time["total"] / each.true_ns - 1) for each in outcomes]
            far = sum(error > 25 for error in errors)
            outside = sum(abs(each.time["total"] - each.true_ns) > each.time.get("total_error", 0) for each in outcomes)
            commands = {"tails", "large"} if kind == "processes" else {"tails"}
            lacking = sum(not commands <= each.by_command.keys() for each in outcomes)
            lines.append([title, results.spread([each.true_ns / 1e6 for each in outcomes]), results.spread(errors),
                          results.figure(max(errors)),
                          results.spread([100 * each.time.get("total_error", 0) / each.true_ns for each in outcomes]),
                          runs - outside,
                          results.figure(max(100 * abs(each.row["bytes"] / each.true_bytes - 1) for each in outcomes))])
            results.target(f"{title}: runs that are off by over 25%", 100 * far / runs, 4, "%")
            results.target(f"{title}: runs whose interval misses the truth", 100 * outside / runs, 10, "%")
            results.target(f"{title}: runs that lack a process's row", lacking, 0)
    results.table(f"Reads of one byte and of 128 MiB, {runs} runs of each",
                  ["", "true total, ms", "error, %", "worst, %", "`total_error`, %", "runs in which it held the truth",
                   "worst error of `bytes`, %"], lines)
