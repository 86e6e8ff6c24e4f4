"""The true cost of tests/workloads/tails.c, and what a profile made of it."""

import dataclasses

from harness import row, rows

LARGE_BYTES = 128 << 20
SYSCALLS = {"processes": "read", "thread": "read", "sizeless": "readv"}


def small_costs(api, work):
    """{syscall: ns} of `tails small`, with every call measured. The large reads time themselves."""
    name = api.create_profile(pids=[work.pid], measure="all")
    work.go()
    report = api.report(name)
    api.request("DELETE", f"/v1/profiles/{name}").check(204)
    return {syscall: row(report, syscall)["values"]["cpu-time"]["mean"] for syscall in ("read", "readv")}


@dataclasses.dataclass
class Outcome:
    true_ns: float
    true_bytes: int
    true_calls: int
    large_ns: int
    row: dict
    by_command: dict

    @property
    def time(self):
        return self.row["values"]["cpu-time"]


def run(api, work, kind, small_ns):
    """Has the held workload run under the default profile."""
    syscall = SYSCALLS[kind]
    api.request("PUT", "/v1/profiles/default/marks/tails").check()
    work.go()
    small, large, large_ns = map(int, work.stdout.readline().split())
    commands = rows(api.report(since="tails", syscalls=syscall, by="comm"))
    return Outcome(large_ns + small * small_ns[syscall], small + large * LARGE_BYTES, small + large, large_ns,
                   row(api.report(since="tails"), syscall), {each["comm"]: each for each in commands})
