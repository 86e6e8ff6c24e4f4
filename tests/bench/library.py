"""libpmusys beside PAPI, in instructions, in the test machine. Both are shared libraries."""

import tempfile
from pathlib import Path

import guest as guest_module
import image
import results
from harness import SOURCE
from machines import ARM64, WITH_PMU

EVENTS = {1: "PMUSYS_EVENTS=instructions:u PAPI_EVENTS=PAPI_TOT_INS",
          2: "PMUSYS_EVENTS=instructions:u,cycles:u PAPI_EVENTS=PAPI_TOT_INS,PAPI_TOT_CYC"}
ACCESS = {"allowed": 1, "not allowed": 0}
CASES = [(operation, library) for operation in ("pair", "read") for library in ("pmusys", "papi")]


def build(folder):
    """Returns the files that the machine needs."""
    papi = image.extra(ARM64, "guest-papi")
    shared, = papi.glob("usr/lib/*/libpapi.so.?.?")
    header, = papi.glob("usr/include/**/papi.h")
    image.run(f"{ARM64.cpu}-linux-gnu-gcc", f"--sysroot={image.base(ARM64) / 'root'}", "-O2", "-Wall", "-Werror",
              "-idirafter", header.parent, "-I", SOURCE / "lib/pmusys", "-o", folder / "library",
              SOURCE / "tests/bench/library.c", image.build(ARM64) / "lib/pmusys/libpmusys.so", shared,
              f"-Wl,-rpath-link,{shared.parent}")
    return [folder / "library", shared, *shared.parent.glob("libsde.so.?.?")]


def measure(kernel, files):
    with guest_module.boot(kernel, files) as guest:
        guest.use_one_cpu()
        # PAPI refuses Debian's default of 3, even to root.
        guest.write("/proc/sys/kernel/perf_event_paranoid", 2)
        for access, setting in ACCESS.items():
            guest.write("/proc/sys/kernel/perf_user_access", setting)
            for count, events in EVENTS.items():
                program = f"LD_LIBRARY_PATH=/root {events} /root/library"
                yield access, count, {case: float(guest.run(f"{program} {case[1]} {case[0]}").stdout) for case in CASES}


def run(quick):
    with tempfile.TemporaryDirectory() as name:
        files = build(Path(name))
        rows = [(kernel, *row) for kernel in list(WITH_PMU)[-1 if quick else 0:] for row in measure(kernel, files)]

    results.table("Instructions, in user and kernel mode (arm64)",
                  ["kernel", "direct reads", "events", "`pmusys_begin` and `_end`", "`PAPI_hl_region_begin` and `_end`",
                   "`pmusys_read`", "`PAPI_read`"],
                  [[*setting, *(results.figure(costs[case]) for case in CASES)] for *setting, costs in rows])
    for kernel, access, count, costs in rows:
        results.target(f"a region's pair over PAPI's, direct reads {access}, {count} counted, {kernel}",
                       costs["pair", "pmusys"] / costs["pair", "papi"], 0.5)
        if ACCESS[access]:
            results.target(f"a direct read over `PAPI_read`, {count} counted, {kernel}",
                           costs["read", "pmusys"] / costs["read", "papi"], 1)
