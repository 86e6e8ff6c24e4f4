"""A line for each call: pmusys trace beside perf trace and strace, each writing text to a file."""

import contextlib
import signal
import statistics
import subprocess

import costs
import results
import rig
import tools
from harness import wait_until


@contextlib.contextmanager
def pmusys(load, output):
    def is_recording():
        load("getppid", 25, 1)
        return output.exists() and output.stat().st_size > 1000

    with rig.running(*rig.client("private", "trace", "-p", load.process.pid, "-o", output)) as process:
        wait_until(is_recording, "pmusys trace to begin")
        yield
        process.send_signal(signal.SIGINT)
        process.communicate()


TRACERS = {
    "pmusys trace": pmusys,
    "perf trace": lambda load, output: tools.perf_trace(load, "-o", output),
    "strace": lambda load, output: tools.strace(load, "-o", output),
}


def count_after_marker(output):
    """The getppid lines that follow the start of the marker's process."""
    script = "/execve|clone|vfork/ { seen = 1 } seen && /getppid\\(/ { n++ } END { print n + 0 }"
    return int(subprocess.run(["awk", script, output], check=True, capture_output=True).stdout)


def highest_rate(load, tracer, seconds):
    """Goes down from flat out until every call has its line."""
    output, rate = load.folder / "trace", 10_000_000
    for _ in range(12):
        with tracer(load, output):
            count = 25 * max(int(seconds * min(rate, 1e9 / load("paced", 2500, rate)) / 25), 1)
            load("spawn", 25)
            rate = 1e9 / load("paced", count, rate)
            load("run sleep 0.3")
        lines = count_after_marker(output)
        output.unlink()
        if lines >= count:
            return rate
        rate = int(rate * 0.75)
    return float("nan")


def run(quick):
    added = {name: [] for name in TRACERS}
    with rig.load() as load:
        for _ in range(1 if quick else 5):
            base = costs.timed(load, "getppid", 0.1, 1)
            for name, tracer in TRACERS.items():
                # Few enough calls that every tool's buffer takes them: a call that is dropped costs less.
                with tracer(load, load.folder / "trace"):
                    added[name].append(statistics.median(paused(load) for _ in range(5)) - base)
                (load.folder / "trace").unlink()
        rates = {name: "" if quick else results.figure(round(highest_rate(load, tracer, 2), -3))
                 for name, tracer in TRACERS.items()}

    results.table("A line for each `getppid`", ["", "added to a call, ns", "calls a second for 2 s with no loss"],
                  [[name, results.spread(added[name]), rates[name]] for name in TRACERS])
    for peer in ("perf trace", "strace"):
        ratios = [a / b for a, b in zip(added["pmusys trace"], added[peer])]
        results.target(f"`getppid`: pmusys trace / {peer}", ratios, 1)


def paused(load):
    load("run sleep 0.05")
    return load("getppid", 2500, 1)
