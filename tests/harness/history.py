"""A daemon that keeps history on disk, and a slice of units for it to measure."""

import datetime
import os


def moment(text):
    """Seconds since 1970, from a time in a report."""
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


class Stored:
    def __init__(self, daemon, calls, cgroup, folder, **settings):
        self.folder = folder
        self.slice = cgroup(name=f"pmusys{os.getpid()}.slice")
        self.groups = {}
        self.calls = calls
        self.cgroup = cgroup
        self.start = lambda **more: daemon(self.slice, **({"StateDirectory": folder} | settings | more))
        self.daemon = self.start()

    def unit(self, name):
        return f"{name}.service"

    def run(self, unit, comm, *steps):
        """Runs those steps of tests/workloads/calls.c in that unit, under that name. Nothing else is measured."""
        if unit not in self.groups:
            self.groups[unit] = self.cgroup(self.slice, self.unit(unit))
        work = self.calls("name", comm, "hold", *steps, "hold")
        work.go()
        self.groups[unit].add(work)
        work.go()
        work.destroy()

    def restart(self, **settings):
        self.daemon.stop()
        self.daemon = self.start(**settings)
        return self.daemon
