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
# The ratios between these are close to 1, so they get more rounds.
CLOSE = [tools.NONE, tools.FLOOR, tools.DEFAULT, tools.OTHER_PROCESS, tools.OTHER_SYSCALL]
MAKEFILE = f"""\
all: $(patsubst {SOURCE}/common/%.c,%.o,$(wildcard {SOURCE}/common/*.c))
%.o: {SOURCE}/common/%.c
\tgcc -O1 -D_GNU_SOURCE -I{SOURCE} -c $<
"""


def timed(load, work, seconds, argument=0):
    """Runs enough of the work to take that long, after a trial that also lets thinning settle."""
    def count(ns, length):
        return 25 * max(int(length * 1e9 / ns / 25), 1)

    ns = load(work, 25 if work == "spawn" else 2500, argument)
    ns = load(work, count(ns, 0.15), argument)
    return load(work, count(ns, seconds), argument)


def redis(load, tool):
    requests = 3000 if tool.startswith("strace") else 40000
    return load(f"run redis-benchmark -s redis.sock -t set,get -n {requests} -c 20 -q >/dev/null") / requests / 2


def measure(works, names, rounds, close_rounds, prepare=lambda load: None):
    """Returns {work: {tool: [a figure for each round]}}. `close_rounds` has a number for each work."""
    figures = collections.defaultdict(lambda: collections.defaultdict(list))
    chance = random.Random(1)
    with rig.load() as load:
        prepare(load)
        for number in range(max(close_rounds)):
            chosen = names if number < rounds else [name for name in names if name in CLOSE]
            for name in chance.sample(chosen, len(chosen)):
                with tools.TOOLS[name](load):
                    for (work, run), last in zip(works.items(), close_rounds):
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
    figures = measure(works, list(tools.TOOLS), *((1, [2]) if quick else (9, [121, 61, 15, 15])))
    units = collections.defaultdict(lambda: ("ns", 1), {"fork and exec": ("µs", 1000)})
    print_added("The time with no probe, and what each tool adds to it", figures, units)

    for tool, peer, limit in [(tools.DEFAULT, tools.FLOOR, 1.25), (tools.DEFAULT, tools.SYSCOUNT, 0.5),
                              (tools.OTHER_PROCESS, tools.FLOOR, 1.1), (tools.OTHER_SYSCALL, tools.FLOOR, 1.1),
                              (tools.ALL_FOUR, tools.BPFTRACE_TIME, 1), (tools.ALL_ONE, tools.PERF_RECORD, 0.3)]:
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
    load(f"run make -sB -j{CPUS}")


def run_programs(quick):
    """Redis under redis-benchmark, and a parallel build."""
    works = {"Redis": redis, "build": lambda load, _: load(f"run make -sB -j{CPUS}")}
    trio = [tools.NONE, tools.FLOOR, tools.DEFAULT]
    names = trio if quick else [name for name in tools.TOOLS if name in trio or name not in CLOSE]
    figures = measure(works, names, *((1, [1, 1]) if quick else (3, [101, 101])), prepare_programs)
    units = {"Redis": ("ns a request", 1), "build": ("ms", 1e6)}
    print_added("The time with no probe, and what each tool adds to it", figures, units)
    for work, by_tool in figures.items():
        ratios = [a / b for a, b in zip(by_tool[tools.DEFAULT], by_tool[tools.FLOOR])]
        results.target(f"{work}: time with {tools.DEFAULT} / with the floor", ratios, 1.015)
