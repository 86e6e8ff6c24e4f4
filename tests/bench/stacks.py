"""What the stack sampler and the splitting of waits cost."""

import contextlib

import costs
import results
import rig
import tools

HIGH_HZ = 10000
SERVICE_HZ = 97


def sampler_ns(load, daemon, work, argument):
    """What one sample takes from the workload and from the daemon. perf cannot see an interrupt of its own
    kind, so the work is timed at a high rate and with no sampler."""
    @contextlib.contextmanager
    def profile(frequency):
        name = daemon.create_profile(cgroups=[load.cgroup.path], frequency=frequency, syscalls="mount")
        yield name
        daemon.request("DELETE", f"/v1/profiles/{name}").check(204)

    def run(frequency):
        with profile(frequency) as name:
            before = rig.cpu_ns(daemon.pid)
            ns = costs.timed(load, work, 0.4, argument)
            samples = daemon.report(name)["account"]["samples"]
            return ns, rig.cpu_ns(daemon.pid) - before, samples

    (off, idle_daemon, _), (on, busy_daemon, samples) = run(0), run(HIGH_HZ)
    return (1 - off / on) * 1e9 / HIGH_HZ, (busy_daemon - idle_daemon) / samples


def run(quick):
    lines = []
    with rig.load() as load, rig.daemon(load, StackSampler="no", Syscalls="mount") as daemon:
        for title, work, argument in (("`getppid`", "getppid", 1), ("ping-pong", "pingpong", 0)):
            rounds = [sampler_ns(load, daemon, work, argument) for _ in range(1 if quick else 11)]
            lines.append([title, *map(results.spread, zip(*rounds))])
            results.target(f"the sampler at {SERVICE_HZ} Hz, share of a CPU that is busy with {title}",
                           [sum(ns) * SERVICE_HZ / 1e7 for ns in rounds], 0.1, "%")
    results.table("What a stack sample costs, ns", ["workload", "in the interrupt", "in the daemon"], lines)

    # Waits are split only in measured calls and cannot be turned off, so all of measuring bounds their cost.
    figures = costs.measure({"ping-pong": lambda load, _: costs.timed(load, "pingpong", 0.3)},
                            {name: [1 if quick else 15] for name in (tools.COUNTING, tools.DEFAULT, tools.SLEEPS)})
    times = figures["ping-pong"]
    results.target(f"ping-pong's time: {tools.DEFAULT} / with no call measured",
                   [a / b for a, b in zip(times[tools.DEFAULT], times[tools.COUNTING])], 1.05)
    results.table("A ping-pong, ns", ["", "time"], [[name, results.spread(times[name])] for name in times])
