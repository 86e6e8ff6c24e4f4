"""What each tool adds to each workload. A round runs every tool once, in an order of its own, and ratios are
taken within a round, so that a machine that drifts favours none."""

import collections
import os
import random

import results
import rig
import tools
from harness import SOURCE, wait_until

CPUS = len(os.sched_getaffinity(0))
# The ratios between these are close to 1, so they get the most rounds.
CLOSE = [tools.NONE, tools.FLOOR, tools.DEFAULT, tools.OTHER_PROCESS, tools.OTHER_SYSCALL]
# The others that a target names.
RIVALS = [tools.ALL_ONE, tools.ALL_FOUR, tools.SYSCOUNT, tools.BPFTRACE_TIME, tools.PERF_RECORD]
MAKEFILE = f"""\
all: $(patsubst {SOURCE}/lib/util/%.c,%.o,$(wildcard {SOURCE}/lib/util/*.c))
%.o: {SOURCE}/lib/util/%.c
\tgcc -O1 -D_GNU_SOURCE -I{SOURCE} -c $<
"""


def timed(load, work, seconds, argument=0):
    """Runs enough of the work to take that long, after a trial that also lets sampling settle."""
    def count(ns, length):
        return 25 * max(int(length * 1e9 / ns / 25), 1)

    ns = load(work, 25 if work == "spawn" else 2500, argument)
    ns = load(work, count(ns, 0.15), argument)
    return load(work, count(ns, seconds), argument)


def redis(load, tool, requests=40000):
    requests = 3000 if tool.startswith("strace") else requests
    return load(f"run redis-benchmark -s redis.sock -t set,get -n {requests} -c 20 -q >/dev/null") / requests / 2


def build(load, tool):
    return load(f"run make -sB -j{CPUS}")


def measure(works, rounds, prepare=lambda load: None):
    """Returns {work: {tool: [a figure for each round]}}. `rounds` has for each tool a number for each work."""
    figures = collections.defaultdict(lambda: collections.defaultdict(list))
    chance = random.Random(1)
    with rig.load() as load:
        prepare(load)
        for number in range(max(map(max, rounds.values()))):
            chosen = [name for name, lasts in rounds.items() if number < max(lasts)]
            for name in chance.sample(chosen, len(chosen)):
                with tools.TOOLS[name](load):
                    for (work, run), last in zip(works.items(), rounds[name]):
                        if number < last:
                            figures[work][name].append(run(load, name))
    return figures


def added_ratios(figures, tool, peer):
    """What one adds over what the other adds, for each round that had both."""
    return [(a - none) / (b - none) for none, a, b in zip(figures[tools.NONE], figures[tool], figures[peer])]


def print_added(title, figures, units):
    def cell(work, tool):
        scale = units[work][1]
        values = figures[work][tool]
        if tool != tools.NONE:
            values = [value - none for value, none in zip(values, figures[work][tools.NONE])]
        return results.spread([value / scale for value in values]) if values else ""

    names = [name for name in tools.TOOLS if any(figures[work][name] for work in figures)]
    results.table(title, ["", *(f"{work}, {units[work][0]}" for work in figures)],
                  [[name, *(cell(work, name) for work in figures)] for name in names])


def run_calls(quick):
    """A getppid loop on one CPU and on all, pipe ping-pong, and fork and exec."""
    works = {
        "getppid": lambda load, _: timed(load, "getppid", 0.15, 1),
        "getppid on every CPU": lambda load, _: timed(load, "getppid", 0.15, CPUS),
        "ping-pong": lambda load, _: timed(load, "pingpong", 0.15),
        "fork and exec": lambda load, _: timed(load, "spawn", 0.15),
    }
    if quick:
        works = {"getppid": works["getppid"]}
        rounds = {name: [2 if name in CLOSE else 1] for name in tools.TOOLS}
    else:
        rounds = {name: [31, 15, 9, 5] if name in CLOSE else [11, 9, 5, 3] if name in RIVALS else [3] * 4
                  for name in tools.TOOLS}
    figures = measure(works, rounds)
    units = collections.defaultdict(lambda: ("ns", 1), {"fork and exec": ("µs", 1000)})
    print_added("The time with no probe, and what each tool adds to it", figures, units)

    for tool, peer, limit in [(tools.DEFAULT, tools.FLOOR, 1.15), (tools.DEFAULT, tools.SYSCOUNT, 0.5),
                              (tools.OTHER_PROCESS, tools.FLOOR, 1.1), (tools.OTHER_SYSCALL, tools.FLOOR, 1.1),
                              (tools.ALL_ONE, tools.BPFTRACE_TIME, 1), (tools.ALL_ONE, tools.PERF_RECORD, 0.5)]:
        results.target(f"`getppid`: {tool} / {peer}", added_ratios(figures["getppid"], tool, peer), limit)
    for tool in () if quick else (tools.DEFAULT, tools.ALL_FOUR):
        one, every = (figures[work] for work in ("getppid", "getppid on every CPU"))
        ratios = [(a - base_a) / (b - base_b)
                  for a, base_a, b, base_b in zip(every[tool], every[tools.NONE], one[tool], one[tools.NONE])]
        results.target(f"`getppid`: {tool}, on {CPUS} CPUs at once / on one", ratios, 1.1)


def prepare_programs(load):
    (load.folder / "Makefile").write_text(MAKEFILE)
    load("run redis-server --port 0 --unixsocket redis.sock --save '' --logfile /dev/null --daemonize yes >/dev/null")
    wait_until((load.folder / "redis.sock").exists, "Redis to listen")
    redis(load, "")
    build(load, "")


def run_programs(quick):
    """Redis under redis-benchmark, and a parallel build."""
    trio = [tools.NONE, tools.FLOOR, tools.DEFAULT]
    rounds = {name: [1 if quick else 15] * 2 for name in trio}
    if not quick:
        rounds |= {name: [3, 3] for name in tools.TOOLS if name not in CLOSE}
    figures = measure({"Redis": redis, "build": build}, rounds, prepare_programs)
    print_added("The time with no probe, and what each tool adds to it", figures,
                {"Redis": ("ns a request", 1), "build": ("ms", 1e6)})
