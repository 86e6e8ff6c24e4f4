#!/usr/bin/env python3
"""Writes the PMUs of a few machines as their drivers lay them out in sysfs: machines.py FOLDER."""

import shutil
import sys
from pathlib import Path

INTEL_FORMAT = {
    "event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "pc": "config:19", "inv": "config:23",
    "cmask": "config:24-31", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15",
}
INTEL_EVENTS = {
    "cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "cache-references": "event=0x2e,umask=0x4f",
    "cache-misses": "event=0x2e,umask=0x41", "ref-cycles": "event=0x00,umask=0x03",
}
ARM_FORMAT = {"event": "config:0-15", "long": "config1:0"}
ARM_EVENTS = {"l1d_cache_refill": "event=0x0003", "inst_retired": "event=0x0008", "cpu_cycles": "event=0x0011"}


def pmu(number: int, formats: dict[str, str], events: dict[str, str], **files: str) -> dict[str, str]:
    return ({"type": str(number)} | {f"format/{name}": text for name, text in formats.items()}
            | {f"events/{name}": text for name, text in events.items()} | files)


EVERYWHERE = {"software": pmu(1, {}, {}), "tracepoint": pmu(2, {}, {}), "breakpoint": pmu(5, {}, {})}
MSR = {"msr": pmu(11, {"event": "config:0-63"}, {"tsc": "event=0x00", "smi": "event=0x04"})}

MACHINES: dict[str, dict[str, dict[str, str]]] = {
    "vm": MSR,
    "arm-vm": {},
    "skylake": MSR | {
        "cpu": pmu(4, INTEL_FORMAT | {"any": "config:21", "frontend": "config1:0-23"}, INTEL_EVENTS | {
            "mem-loads": "event=0xcd,umask=0x1,ldlat=3",
            "topdown-total-slots": "event=0x3c,umask=0x0,any=1", "topdown-total-slots.scale": "2"}),
        "intel_pt": pmu(8, {"tsc": "config:10"}, {}),
        "power": pmu(12, {"event": "config:0-7"}, {"energy-pkg": "event=0x02", "energy-pkg.unit": "Joules"},
                     cpumask="0"),
        "uncore_imc_0": pmu(13, INTEL_FORMAT, {"cas_count_read": "event=0x04,umask=0x03"}, cpumask="0"),
    },
    "zen3": MSR | {
        "cpu": pmu(4, {"event": "config:0-7,32-35", "umask": "config:8-15", "edge": "config:18",
                       "inv": "config:23", "cmask": "config:24-31"},
                   {"cpu-cycles": "event=0x76", "cache-misses": "event=0x64,umask=0x09",
                    "stalled-cycles-frontend": "event=0x87,umask=0x02"}),
        "ibs_op": pmu(10, {"cnt_ctl": "config:19"}, {}),
        "amd_l3": pmu(12, {"event": "config:0-7"}, {}, cpumask="0,8"),
    },
    "alder-lake": MSR | {
        "cpu_core": pmu(4, INTEL_FORMAT | {"frontend": "config1:0-23"},
                        INTEL_EVENTS | {"mem-stores": "event=0xcd,umask=0x2", "slots": "event=0x00,umask=0x4"},
                        cpus="0-3"),
        "cpu_atom": pmu(10, INTEL_FORMAT, INTEL_EVENTS | {"mem-stores": "event=0xd0,umask=0x6"}, cpus="4-5"),
    },
    "rk3399": {
        "armv8_cortex_a53": pmu(8, ARM_FORMAT, ARM_EVENTS | {"ld_retired": "event=0x0006"}, cpus="0-3"),
        "armv8_cortex_a72": pmu(9, ARM_FORMAT, ARM_EVENTS | {"inst_spec": "event=0x001b"}, cpus="4-5"),
    },
    "qemu-arm": {
        "armv8_pmuv3": pmu(8, ARM_FORMAT, {"inst_retired": "event=0x0008", "cpu_cycles": "event=0x0011"},
                           cpus="0-1"),
    },
}


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for machine, pmus in MACHINES.items():
        for name, files in (EVERYWHERE | pmus).items():
            for file, text in files.items():
                path = folder / machine / "sys/bus/event_source/devices" / name / file
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
