"""The probe's cost in instructions, in the test machine, where a count has no noise."""

import guest as guest_module
import image
import results
from harness import BUILD
from machines import ARM64, WITH_PMU


def run(quick):
    floor = image.build(ARM64) / (BUILD / "tests/bench/floor").relative_to(BUILD)
    kernels = list(WITH_PMU)[:1 if quick else None]
    columns = [measure(kernel, floor) for kernel in kernels]
    results.table("Kernel instructions with no probe, and what each adds (arm64)",
                  ["", *(f"{work}, {kernel}" for kernel in kernels for work in ("`getppid`", "a sleep"))],
                  [[name, *(f"{count - (none if name != 'no probe' else 0):,.0f}"
                            for column in columns for count, none in zip(column[name], column["no probe"]))]
                   for name in columns[0]])


def measure(kernel, floor):
    with guest_module.boot(kernel, [floor]) as guest:
        guest.use_one_cpu()

        def count(prefix=""):
            # The first run lets sampling settle.
            script = f"{prefix} sh -c 'one-call getppid 100000; one-call getppid 50000; one-call nanosleep 200'"
            return [float(line) for line in guest.run(script).stdout.split()[1:]]

        def count_with(settings):
            guest.write(guest_module.DROP_IN, f"[Profile default]\n{settings}\n")
            guest.run("systemctl reload-or-restart pmusysd")
            return count()

        return {
            "no probe": count(),
            "floor": count("/root/floor tp_btf"),
            "pmusys, process out of scope": count_with("Cgroups=/system.slice/pmusysd.service"),
            "pmusys, syscall out of scope": count_with("Syscalls=mount"),
            "pmusys, counted and not measured": count_with("Measure=65535"),
            "pmusys, every call, 2 counters": count_with("Measure=all"),
        }
