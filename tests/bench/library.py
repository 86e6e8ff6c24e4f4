"""libpmusys beside PAPI, in instructions, in the test machine. Both are shared libraries."""

import tempfile
from pathlib import Path

import guest as guest_module
import image
import results
from harness import SOURCE
from machines import ARM64, WITH_PMU

ENVIRONMENT = "LD_LIBRARY_PATH=/root PMUSYS_EVENTS=instructions:u PAPI_EVENTS=PAPI_TOT_INS"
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
            yield access, {
                (operation, library): float(guest.run(f"{ENVIRONMENT} /root/library {library} {operation}").stdout)
                for operation, library in CASES}


def run(quick):
    with tempfile.TemporaryDirectory() as name:
        files = build(Path(name))
        rows = [(kernel, *row) for kernel in list(WITH_PMU)[-1 if quick else 0:] for row in measure(kernel, files)]

    results.table("Instructions for one counter, in user and kernel mode (arm64)",
                  ["kernel", "direct reads", "`pmusys_begin` and `_end`", "`PAPI_hl_region_begin` and `_end`",
                   "`pmusys_read`", "`PAPI_read`"],
                  [[kernel, access, *(results.figure(costs[case]) for case in CASES)]
                   for kernel, access, costs in rows])
    for kernel, access, costs in rows:
        results.target(f"a region's pair over PAPI's, direct reads {access}, {kernel}",
                       costs["pair", "pmusys"] / costs["pair", "papi"], 0.5)
        if ACCESS[access]:
            results.target(f"a direct read over `PAPI_read`, {kernel}",
                           costs["read", "pmusys"] / costs["read", "papi"], 1)
