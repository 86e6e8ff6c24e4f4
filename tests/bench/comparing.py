"""How often pmusys diff takes noise for change, and misses a change, when it compares times."""

import json
import subprocess

import results
import rig
from harness import PMUSYS, WORKLOADS, row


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
