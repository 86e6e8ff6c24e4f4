"""Ends a run of tests/run: what was skipped and why, what failed, each part's time, and the totals.

For each part the folder holds PART.status (real, user and system seconds, and the exit status) and any
JUnit files, PART*.xml. A part with no such file counts as one test.
"""

import collections
import sys
from pathlib import Path
from xml.etree import ElementTree

ROW = "{:<12}{:>7}{:>7}{:>8}{:>8}{:>6}"


def outcome(case):
    """Returns "passed", "failed" or "skipped", and for the last its reason."""
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed", None
    if (skipped := case.find("skipped")) is not None:
        return "skipped", skipped.get("message") or skipped.text or "no reason was given"
    return "passed", None


def read_part(folder, part):
    """Returns the part's real and CPU seconds, and (name, outcome, reason) for each of its tests."""
    real, user, system, status = map(int, (folder / f"{part}.status").read_text().split())
    tests = [(f"{case.get('classname', '').rpartition('.')[2]}::{case.get('name')}", *outcome(case))
             for path in sorted(folder.glob(f"{part}*.xml"))
             for case in ElementTree.parse(path).iter("testcase")]
    if status != 0 and all(result != "failed" for _, result, _ in tests):
        tests.append((f"exit status {status}; see {folder / part}.log", "failed", None))
    return real, user + system, tests or [(part, "passed", None)]


def main(folder, parts):
    totals = collections.Counter()
    lines = collections.defaultdict(list)
    table = [ROW.format("PART", "PASSED", "FAILED", "SKIPPED", "SECONDS", "CPU")]
    for part in dict.fromkeys(parts):
        real, cpu, tests = read_part(folder, part)
        for name, result, reason in tests:
            lines[result].append(f"  {part}: {name}" + (f": {reason}" if reason else ""))
        counts = collections.Counter(result for _, result, _ in tests)
        table.append(ROW.format(part, counts["passed"], counts["failed"], counts["skipped"], real, cpu))
        totals += counts

    for result in ("skipped", "failed"):
        if lines[result]:
            print(f"\n{result.capitalize()}:", *lines[result], sep="\n")
    print("", *table, "", sep="\n")
    print(f"{totals['passed']} passed, {totals['failed']} failed")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
