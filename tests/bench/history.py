"""What history costs to keep and to ask, on a made-up busy host and on a real daemon."""

import subprocess
import tempfile
import time
from pathlib import Path

import results
import rig
from harness import BUILD

DAY = 86400
STEP = 10
MIB = 1 << 20
QUERIES = [
    "report?", "report?by=syscall,comm,container&", "report?by=result&", "report?container=team1&",
    "report?hist&stacks&", "report?versus=previous&", "stacks?format=svg&", "series?", "series?by=container&",
]


def ask_ms(daemon, query):
    start = time.perf_counter()
    reply = daemon.request("GET", f"/v1/profiles/default/{query}")
    assert reply.status == 200 or "no-history" in reply.text, reply.text
    return (time.perf_counter() - start) * 1000


def run_made_up(load, quick):
    seconds = 600 if quick else 14 * DAY
    # None of these starts on a coarse step, so each needs steps of every length.
    windows = [f"since={int(seconds * share) - 30}s&until=130s" for share in (1, 0.49, 0.2, 0.035, 0.006)
               if seconds * share > 200]
    with tempfile.TemporaryDirectory(prefix="pmusys-bench-", dir="/var/tmp") as folder:
        made = subprocess.run([BUILD / "tests/unit/history/make-history", folder, "256M", str(seconds), "0"],
                              check=True, stdout=subprocess.PIPE, text=True)
        ns, written = map(float, made.stdout.split())
        results.target("history of a busy host: storing, share of a CPU", ns / STEP / 1e7, 0.05, "%")
        results.target("history of a busy host: written a day", written * DAY / STEP / MIB, 200, " MiB")

        with rig.daemon(load, StateDirectory=folder) as daemon:
            lines = [[f"`{query[:-1]}`", *(min(ask_ms(daemon, query + window) for _ in range(1 if quick else 3))
                                           for window in windows)] for query in QUERIES]
            slowest = max(max(line[1:]) for line in lines)
            results.target("history of a busy host: the slowest query", slowest, 200, " ms")
            results.target("history of a busy host: its files", daemon.status()["history"]["bytes"] / MIB, 256, " MiB")
    results.table("Asking history, ms", ["query", *(window.split("&")[0] for window in windows)],
                  [[line[0], *map(results.figure, line[1:])] for line in lines])


def history_ns(pid):
    """The CPU time of all but the event loop: the thread that stores, and the jobs that read the profile."""
    whole = time.clock_gettime_ns(~pid << 3 | 2)  # what clock_getcpuclockid() gives
    return whole - int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0])


def run_real(load):
    lines = []
    for threads in (10, 1000, 10000):
        with tempfile.TemporaryDirectory(prefix="pmusys-bench-", dir="/var/tmp") as folder, \
                rig.daemon(load, StateDirectory=folder) as daemon:
            load("threads", threads)
            rows = daemon.status()["profiles"][0]["rows"]
            before, start = history_ns(daemon.pid), time.monotonic()
            while time.monotonic() - start < 6 * STEP:
                load("getppid", 100000, 1)
                time.sleep(0.1)
            lines.append([threads, rows, results.figure((history_ns(daemon.pid) - before) / (6 * STEP) / 1e7)])
    results.table("A real daemon's history, reading the profile included", ["threads", "rows", "% of a CPU"], lines)


def run(quick):
    with rig.load() as load:
        run_made_up(load, quick)
    if not quick:
        with rig.load() as load:
            run_real(load)
