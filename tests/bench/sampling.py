"""Measure=auto: how near its totals come to the truth, and how fast it answers a burst."""

import statistics
import threading
import time

import results
import rig
from harness import row

# Twenty times the longest read: only an interrupt or the host makes one last so long.
PAUSE_NS = 50_000


def paused_ns(value):
    return sum(each["calls"] * (each["low"] + each["high"]) / 2
               for each in value["histogram"] if each["low"] >= PAUSE_NS)


def run(quick):
    """A second profile measures every one of the same calls, and gives the truth."""
    runs = 3 if quick else 50
    errors, widths, held, shares, pauses = [], [], [], [], []
    with rig.load() as load, rig.daemon(load) as daemon:
        truth = daemon.create_profile(cgroups=[load.cgroup.path], measure="all")
        load("mix", 300_000)
        for _ in range(runs):
            for profile in ("default", truth):
                daemon.request("PUT", f"/v1/profiles/{profile}/marks/run").check()
            load("mix", 1_000_000)
            reports = [daemon.report(profile, since="run", hist=1) for profile in ("default", truth)]
            sampled, whole = (row(report, "pread64") for report in reports)
            assert sampled["calls"] == whole["calls"] == 1_000_000
            # A kernel that leaves out a switch costs that call's measurement, and the report must say so.
            assert 0 <= whole["calls"] - whole["measured"] <= reports[1]["lost"]["unpaired"]
            estimate, exact = sampled["values"]["cpu-time"], whole["values"]["cpu-time"]
            errors.append(100 * abs(estimate["total"] / exact["total"] - 1))
            widths.append(100 * (estimate["sampling_error"] or 0) / exact["mean"])
            held.append(abs(estimate["mean"] - exact["mean"]) <= (estimate["sampling_error"] or 0))
            pauses.append(100 * paused_ns(exact) / exact["total"])
            shares.append(100 * sampled["measured"] / sampled["calls"])
        daemon.request("DELETE", f"/v1/profiles/{truth}")
        reactions = [reaction_ms(load, daemon) for _ in range(1 if quick else 5)]

    results.table("Sampling 1,000,000 reads, of which each hundredth is large",
                  ["runs", "measured, %", "error of the total, %", "worst, %", "`sampling_error`, %",
                   "runs in which it held the truth", "pauses in the true total, %"],
                  [[runs, results.spread(shares), results.spread(errors), results.figure(max(errors)),
                    results.spread(widths), sum(held), results.spread(pauses)]])
    results.target("sampled total, off the exact one", statistics.median(errors), 5, "%")
    results.target("runs in which `sampling_error` missed the truth", 100 * (1 - sum(held) / runs), 10, "%")
    results.target("from the start of a burst until under 2% of it is measured", max(reactions), 200, " ms")


def reaction_ms(load, daemon):
    def counts():
        found = row(daemon.get("/v1/syscalls/getppid"), "getppid")
        return time.monotonic(), found["calls"], found["measured"]

    time.sleep(1.2)
    samples = [counts()]
    burst = threading.Thread(target=load, args=("getppid", 1_000_000, 1))
    burst.start()
    while burst.is_alive():
        time.sleep(0.005)
        samples.append(counts())
    sparse = (b[0] for a, b in zip(samples, samples[1:]) if b[2] - a[2] < 0.02 * (b[1] - a[1]))
    return 1000 * (next(sparse, samples[-1][0]) - samples[0][0])
