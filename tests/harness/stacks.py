"""Reading a report's account and stacks, and perf's."""

import collections
import re


def shares(account):
    """Of the parts that are not null, which must add up to the total."""
    known = {name: ns for name, ns in account["parts"].items() if ns is not None}
    assert abs(sum(known.values()) - account["total"]) < 1, account
    return {name: ns / account["total"] for name, ns in known.items()}


def weights(stacks, root=None):
    """{(frame, ...): weight}"""
    found = collections.Counter()
    for item in stacks["items"]:
        if root in (None, item["root"]):
            found[tuple(item["frames"])] += item["weight"]
    return found


def share_under(paths, pattern):
    """The share of the weight whose path has a function that matches."""
    return sum(weight for path, weight in paths.items()
               if any(re.fullmatch(pattern, name) for name in path)) / sum(paths.values())


def hottest_path(paths):
    """From the root, through the heaviest callee each time."""
    path = ()
    while True:
        callees = collections.Counter()
        for each, weight in paths.items():
            if each[:len(path)] == path and len(each) > len(path):
                callees[each[len(path)]] += weight
        if not callees:
            return path
        path += (callees.most_common(1)[0][0],)


def perf_weights(script):
    """The same as weights(), from `perf script -F ip,sym`. A sample in user code has no frames."""
    found = collections.Counter()
    for sample in script.strip().split("\n\n"):
        frames = [line.split() for line in sample.splitlines() if line.strip()]
        found[tuple(name.split(".")[0] for address, name, *_ in frames[::-1] if address.startswith("ffff"))] += 1
    return found
