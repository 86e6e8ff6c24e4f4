"""Churn, pollers and reloads for a long time. It fails unless the counts are exact and the memory is flat."""

import concurrent.futures
import itertools
import os
import statistics
import threading
import time

import results
import rig
from harness import row, wait_until

MIB = 1 << 20
PROCESSES = 200
CALLS = 20
# History fills for a day, and the rows of exited processes up to their limit.
GROWTH_MAX = 3 * MIB


def churn(load, stop):
    calls = 0
    while not stop.wait(0.2):
        load("churn", PROCESSES, CALLS)
        load("getppid", 50_000, 1)
        calls += PROCESSES * (CALLS + 1) + 50_000
    return calls


def poll(daemon, stop):
    last = (0, 0)
    paths = itertools.cycle(["/metrics", "/v1/status", "/v1/syscalls?by=thread,result&limit=20",
                             "/v1/syscalls?since=10s", "/v1/syscalls?by=comm&since=soak", "/v1/syscalls?hist=1"])
    for count in itertools.count(0, 2):
        if stop.wait(0.1):
            return count
        daemon.request("GET", next(paths)).check()
        found = row(daemon.report(syscalls="getppid"), "getppid")
        now = (found["calls"], found["values"]["cpu-time"]["total"])
        assert now[0] >= last[0] and now[1] >= last[1], f"totals fell from {last} to {now}"
        last = now


def reload(daemon, load, stop):
    """Each reload replaces a second profile, and each third one fails. A client's profile comes and goes too."""
    for count in itertools.count():
        if stop.wait(1):
            return count
        events = ["minor-faults", "context-switches", "no-such-event"][count % 3]
        daemon.reload(f"[Profile second]\nCgroups={load.cgroup.path}\nEvents={events}\nBy=comm\n")
        name = daemon.create_profile(cgroups=[load.cgroup.path], by=["thread"])
        daemon.request("PUT", "/v1/profiles/default/marks/soak").check()
        daemon.request("DELETE", f"/v1/profiles/{name}").check(204)


def footprint(daemon):
    """The least of several looks, since a profile or a report that is passing through takes megabytes."""
    looks = []
    for _ in range(10):
        looks.append((rig.memory(daemon.pid, "RssAnon"), len(os.listdir(f"/proc/{daemon.pid}/fd"))))
        time.sleep(0.13)
    return tuple(map(min, zip(*looks)))


def run(quick):
    seconds = 60 if quick else 1800
    stop = threading.Event()
    with rig.load() as load, rig.daemon(load) as daemon, concurrent.futures.ThreadPoolExecutor(5) as pool:
        instance = daemon.report()["instance"]
        daemon.request("PUT", "/v1/profiles/default/marks/soak").check()
        jobs = [pool.submit(churn, load, stop), pool.submit(reload, daemon, load, stop),
                *(pool.submit(poll, daemon, stop) for _ in range(3))]
        samples, end = [], time.monotonic() + seconds
        try:
            while time.monotonic() < end and not any(job.done() for job in jobs):
                samples.append(footprint(daemon))
        finally:
            stop.set()
        made, reloads, *requests = (job.result() for job in jobs)
        wait_until(lambda: row(daemon.report(), "getppid")["in_flight"] == 0, "the last call to end")
        report = daemon.report()

    quarters = [samples[len(samples) * i // 4:len(samples) * (i + 1) // 4] for i in range(4)]
    memory = [statistics.median(sample[0] for sample in quarter) for quarter in quarters]
    descriptors = [min(sample[1] for sample in quarter) for quarter in quarters]
    counted = row(report, "getppid")["calls"]
    results.table(f"A soak of {seconds // 60} min",
                  ["processes", "requests", "reloads", "`getppid` made", "counted", "heap by quarter, MiB",
                   "descriptors by quarter"],
                  [[f"{made // (PROCESSES * (CALLS + 1) + 50_000) * PROCESSES:,}", f"{sum(requests):,}", reloads,
                    f"{made:,}", f"{counted:,}", ", ".join(f"{each / MIB:.1f}" for each in memory),
                    ", ".join(map(str, descriptors))]])
    assert report["instance"] == instance
    assert counted == made or 0 < made - counted <= report["lost"]["probe_misses"], report["lost"]
    assert memory[3] - memory[1] < GROWTH_MAX
    assert descriptors[3] <= descriptors[1]
