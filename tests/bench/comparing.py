"""How often pmusys diff and compare take noise for change, and miss a change, when they compare times."""

import contextlib
import json
import random
import signal
import statistics
import subprocess
import threading

import results
import rig
from harness import PMUSYS, WORKLOADS, row

READS = 10000
# The process's start and end cost as much as about 500 reads, so this adds 15% to its syscalls.
MORE_READS = 11570


def run(quick):
    rounds = 1 if quick else 30
    alarms = found = 0
    with rig.load() as load, rig.daemon(load) as daemon:
        def stat(name, size):
            subprocess.run(rig.client(daemon.socket, "stat", "-r", 5, "-j", "-o", load.folder / name, "--",
                                      WORKLOADS / "calls", "pread", 5000, size, "open", 2000, 500),
                           check=True, stderr=subprocess.DEVNULL)

        def diff(before, after):
            return json.loads(subprocess.run([PMUSYS, "diff", "-j", before, after], cwd=load.folder, check=True,
                                             capture_output=True).stdout)

        for _ in range(rounds):
            stat("same", 32768)
            stat("before", 32768)
            stat("doubled", 65536)
            alarms += diff("before", "same")["rows_changed"] > 0
            found += row(diff("before", "doubled"), "pread64")["values"]["cpu-time"]["mean"]["significant"] is True

    results.table("`pmusys diff` over `stat -r 5`", ["comparisons of each kind", "alarms over the same workload",
                                                     "doubled reads found"], [[rounds, alarms, found]])
    results.target("comparisons of the same workload that raised an alarm", 100 * alarms / rounds, 10, "%")
    results.target("doubled reads that were missed", 100 * (1 - found / rounds), 0, "%")


@contextlib.contextmanager
def fitful_load():
    """A process that sweeps the caches, and is stopped and continued every 0.05 to 1 s."""
    done = threading.Event()

    def toggle(process):
        chance = random.Random(1)
        running = True
        while not done.wait(chance.uniform(0.05, 1)):
            running = not running
            process.send_signal(signal.SIGCONT if running else signal.SIGSTOP)

    with rig.running(WORKLOADS / "calls", "pread", str(10 ** 12), str(1 << 20)) as process:
        thread = threading.Thread(target=toggle, args=[process])
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def run_pairs(quick):
    rounds = 1 if quick else 30
    with rig.load() as load, rig.daemon(load) as daemon, fitful_load():
        def compare(old, new, *options):
            """The exit status, the number of pairs, and the change in the syscalls."""
            result = subprocess.run(
                rig.client(daemon.socket, "compare", "-j", *options, *["--max-runs", 8] * quick, "--",
                           WORKLOADS / "calls", *old, ":::", WORKLOADS / "calls", *new), capture_output=True, text=True)
            assert result.returncode in (0, 1, 2), result.stderr
            found = json.loads(result.stdout)
            return result.returncode, found["after"]["runs"], found["rules"][0]["change"]

        same, slower, steady = zip(*((
            compare(["pread", READS, 32768], ["pread", READS, 32768]),
            compare(["pread", READS, 32768], ["pread", MORE_READS, 32768]),
            compare(["pread-fresh", 10, 20], ["pread-fresh", 10, 23], "-e", "page-faults",
                    "--fail-over", "pread64:page-faults=5%")) for _ in range(rounds)))

    def summary(outcomes):
        statuses, pairs, changes = zip(*outcomes)
        return [f"{statistics.median(changes):+.1%}", *map(statuses.count, (0, 1, 2)), statistics.median(pairs),
                max(pairs)]

    def share_not(status, outcomes):
        return 100 * sum(each[0] != status for each in outcomes) / rounds

    results.table("`pmusys compare` at a limit of 5%, beside a load that comes and goes",
                  ["the new command", "median change", "exit 0", "exit 1", "exit 2", "median pairs", "most pairs"],
                  [["is the same", *summary(same)], ["takes more CPU time", *summary(slower)],
                   ["takes more page faults", *summary(steady)]])
    results.target("regressions of 15% that compare missed", share_not(1, slower), 0, "%")
    results.target("comparisons of the same command that did not pass", share_not(0, same), 10, "%")
    results.target("comparisons of the same command that failed", 100 - share_not(1, same), 3.34, "%")
    results.target("most pairs to decide a steady count", max(each[1] for each in steady), 3)
