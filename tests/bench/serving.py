"""The daemon at rest, and under its readers."""

import contextlib
import multiprocessing
import statistics
import subprocess
import threading
import time

import results
import rig
from harness import SOURCE
from harness.api import Api

MIB = 1 << 20
BY_THREAD = "/v1/syscalls?by=thread"


def process_ms(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - start)


def request_ms(api, path):
    start = time.perf_counter()
    api.request("GET", path).check()
    return 1000 * (time.perf_counter() - start)


def poll(socket, seconds, period, delay):
    api, times = Api(socket), []
    start = time.monotonic() + delay
    while max(time.monotonic(), start + period * (len(times) + 0.5)) < start + seconds:
        time.sleep(max(start + period * len(times) - time.monotonic(), 0))
        times.append(request_ms(api, "/v1/syscalls"))
    return times


def pollers(daemon, count, seconds, period):
    with multiprocessing.Pool(count) as pool:
        runs = pool.starmap(poll, [(daemon.socket, seconds, period, period * i / count) for i in range(count)], 1)
    times = sorted(sum(runs, []))
    return [results.figure(len(times) / seconds), results.figure(statistics.median(times)),
            results.figure(times[len(times) * 99 // 100])]


def run(quick):
    seconds = 3 if quick else 60
    with rig.load() as load, rig.daemon(load) as daemon:
        # What a machine does, so that there are rows to keep and to serve.
        load(f"run for i in 1 2 3; do ls -lR {SOURCE}/docs; python3 -c 'import ssl'; ps; sleep 0.01; done >/dev/null")
        time.sleep(1.5)
        before = rig.cpu_ns(daemon.pid)
        time.sleep(seconds)
        results.target("idle daemon: share of a CPU", (rig.cpu_ns(daemon.pid) - before) / seconds / 1e7, 0.1, "%")
        memory = daemon.status()["memory"]
        results.target("idle daemon: resident and maps", (rig.memory(daemon.pid) + memory["maps_bytes"]) / MIB, 32,
                       " MiB")
        query = [process_ms(rig.client(daemon.socket, "query", "openat")) for _ in range(5 if quick else 51)]
        results.target("`pmusys query openat`, the whole process", statistics.median(query), 10, " ms")
        results.table(f"Polling a report of {len(daemon.report()['rows'])} rows, from Python on the same machine",
                      ["pollers", "requests a second", "median, ms", "p99, ms"],
                      [["50 at 10 Hz", *pollers(daemon, 50, 1 if quick else 10, 0.1)],
                       ["2, flat out", *pollers(daemon, 2, 1 if quick else 5, 0)]])

    stat = [process_ms(rig.client("private", "stat", "--", "true")) for _ in range(1 if quick else 11)]
    results.target("`pmusys stat -- true` with no daemon", statistics.median(stat), 500, " ms")


def thread_report_ms(daemon, threads):
    before = rig.cpu_ns(daemon.pid)
    rows = daemon.get(BY_THREAD)["rows"]
    assert len(rows) >= threads, f"{len(rows)} rows for {threads} threads"
    return (rig.cpu_ns(daemon.pid) - before) / 1e6


def peak_bytes(daemon):
    """The most that five reports by thread add to the daemon's memory."""
    resident = rig.memory(daemon.pid)
    with open(f"/proc/{daemon.pid}/clear_refs", "w") as file:
        file.write("5")  # resets the peak
    for _ in range(5):
        daemon.get(BY_THREAD)
    return rig.memory(daemon.pid, "VmHWM") - resident


def longest_wait_ms(daemon, path=BY_THREAD):
    """Of a small request, while another client reads reports by thread."""
    reader = threading.Thread(target=subprocess.run, args=(
        ["curl", "-sS", "--unix-socket", daemon.socket, *["-o", "/dev/null", f"http://localhost{path}"] * 5],))
    reader.start()
    waits = [request_ms(daemon, "/v1/syscalls/getppid")]
    while reader.is_alive():
        waits.append(request_ms(daemon, "/v1/syscalls/getppid"))
    return max(waits)


def run_threads(quick):
    sizes = (100, 1000) if quick else (1000, 10000)
    with contextlib.ExitStack() as stack:
        daemons = []
        for threads in sizes:
            load = stack.enter_context(rig.load())
            daemons.append(stack.enter_context(rig.daemon(load, Measure="all", MaxRows=131072)))
            load("threads", threads)
        # Each daemon calibrates again on seeing the other, and then gives back what it has freed.
        time.sleep(0 if quick else 5)
        peaks = list(map(peak_bytes, daemons))
        rounds = [list(map(thread_report_ms, daemons, sizes)) for _ in range(3 if quick else 31)]
        figures = list(zip(map(statistics.median, zip(*rounds)), peaks, map(longest_wait_ms, daemons)))
    results.table("A report by thread", ["live threads", "daemon's CPU, ms", "peak memory, MiB",
                                         "another client's longest wait, ms"],
                  [[f"{size:,}", results.figure(ms), results.figure(peak / MIB), results.figure(wait)]
                   for size, (ms, peak, wait) in zip(sizes, figures)])
    results.target(f"`--by thread`: a report of {sizes[1]:,} threads", figures[1][0], 200, " ms")
    results.target("`--by thread`: time for ten times the threads", [many / few for few, many in rounds], 10)
    results.target("`--by thread`: memory for ten times the threads", peaks[1] / max(peaks[0], 4096), 10)


def run_stall(quick):
    """Half of the threads exit, since few machines allow so many at once. Their rows stay."""
    threads = 3000 if quick else 40000
    with rig.load() as load, rig.daemon(load) as daemon:
        name = daemon.create_profile(cgroups=[load.cgroup.path], measure="all", max_rows=1 << 19, by=["thread"])
        path = f"/v1/profiles/{name}/report?by=thread"
        load("churn", threads // 4, 1)
        load("threads", threads // 2)
        assert len(daemon.get(path)["rows"]) >= threads
        waits = [longest_wait_ms(daemon, path) for _ in range(1 if quick else 5)]
    results.target(f"another client's longest wait beside reports of {threads:,} threads", max(waits), 50, " ms")
