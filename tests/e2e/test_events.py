"""Events mean what they mean to perf, and count what their names say."""

import itertools
import json
import os
import re
import subprocess

import pytest

from harness import BUILD, event, row

ENCODE = BUILD / "tests/unit/counters/encode-events"
MACHINES = BUILD / "tests/unit/counters/machines"
FIELDS = ["type", "config", "config1", "config2", "exclude_user", "exclude_kernel", "exclude_hv",
          "exclude_idle", "exclude_host", "exclude_guest"]
# perf prints the members of a union together.
PERF_NAMES = {"{ bp_addr, config1 }": "config1", "{ bp_len, config2 }": "config2"}

CACHES = ("L1-dcache l1-d l1d L1-data L1-icache l1-i l1i L1-instruction LLC dTLB d-tlb Data-TLB iTLB i-tlb "
          "Instruction-TLB bpu btb bpc node").split()
OPERATIONS = "load loads read prefetch prefetches speculative-read speculative-load store stores write".split()
RESULTS = "refs Reference ops access misses miss".split()
MODIFIERS = "u k h uk ku kh G H GH uG kH I kI D kD".split()


def perf_encodings(names, root):
    """What perf passes to the kernel first for each name; None for one that it does not take."""
    environment = os.environ | ({"SYSFS_PATH": f"{root}/sys"} if root else {})
    log = subprocess.run(["perf", "stat", "-vv", "-e", ",".join(names), "true"], env=environment,
                         capture_output=True, text=True).stderr
    blocks = re.findall(r"^perf_event_attr:\n(.*?)^---", log, flags=re.M | re.S)

    # After a refusal perf tries again with fewer flags, and keeps to that for the events that follow.
    if len(names) > 1 and len(blocks) != len(names):
        half = len(names) // 2
        return perf_encodings(names[:half], root) + perf_encodings(names[half:], root)

    def decode(block):
        pairs = re.findall(r"^  (\{.*\}|\w+) +(0x[0-9a-f]+|\d+)\b", block, flags=re.M)
        values = {PERF_NAMES.get(key, key): int(value, 0) for key, value in pairs}
        return {field: values.get(field, 0) for field in FIELDS}

    return [decode(block) for block in blocks[:len(names)]] or [None]


def compare_with_perf(names, root=""):
    """Returns how many names both took."""
    lines = subprocess.run([ENCODE, root, *names], capture_output=True, text=True, check=True).stdout
    ours = {name: code for name, code in zip(names, map(json.loads, lines.splitlines())) if code}
    theirs = {name: code for name, code in zip(ours, perf_encodings(list(ours), root)) if code}
    assert {name: ours[name] for name in theirs} == theirs
    return len(theirs)


@pytest.mark.needs("perf", "root")
class TestAgainstPerf:
    def test_every_listed_name_and_alias(self, pmusys):
        listed = [each for each in pmusys("list", "events", "-j").json()["events"] if each["kind"] != "vendor"]
        names = [name for each in listed for name in [each["name"], *each["aliases"]]]
        assert compare_with_perf(names) >= 58

    def test_every_spelling_of_the_cache_events(self):
        names = [f"{cache}-{operation}" for cache in CACHES for operation in OPERATIONS]
        names += [f"{cache}-{result}" for cache in CACHES for result in RESULTS]
        names += [f"LLC-{a}-{b}" for pair in itertools.product(OPERATIONS, RESULTS) for a, b in (pair, pair[::-1])]
        assert compare_with_perf(names) >= 370

    def test_modifiers(self):
        names = [f"{name}:{letters}" for name in ("cycles", "LLC-loads", "r01a3", "faults") for letters in MODIFIERS]
        assert compare_with_perf(names) == len(names)

    @pytest.mark.parametrize("machine, names", [
        ("skylake", ["cpu/event=0x24,umask=0x3f,name=l2miss/", "cpu/event=0xa3,umask=4,cmask=4,inv,edge=1/k",
                     "cpu/mem-loads/u", "mem-loads", "cpu/event=0xb7,umask=1,offcore_rsp=0x3fbc000491/",
                     "cpu/config=0x1a3,config1=5,config2=6/", "cpu/r1a3/", "cpu/cache-misses/", "cpu/event=010/"]),
        ("zen3", ["cpu/event=0x18e,umask=0x1f/", "cpu/event=0xfff/uk", "r100001f8e"]),
    ])
    def test_terms_of_other_machines(self, machine, names):
        assert compare_with_perf(names, MACHINES / machine) == len(names)


def test_a_report_names_events_as_typed_and_gives_their_encoding(calls, daemon):
    report = daemon(Events="LLC-load-misses,r01a3:k,attr/type=1,config=2,name=pf/,cs").report()
    assert [(each["name"], each["attr"]["type"], each["attr"]["config"]) for each in report["events"][:4]] == [
        ("LLC-load-misses", 3, "0x10002"), ("r01a3:k", 4, "0x1a3"), ("pf", 1, "0x2"), ("cs", 1, "0x3")]


def test_modifiers_and_numbers_reach_the_kernel(calls, daemon):
    work = calls("pread-fresh", 10, 8, "hold")
    pmusysd = daemon(work, Measure="all", Events="faults:k,faults:u,attr/type=1,config=2,name=pf/")
    work.go()
    values = row(pmusysd.report(), "pread64")["values"]
    assert [values[name]["total"] for name in ("faults:k", "faults:u", "pf")] == [80, 0, 80]


@pytest.mark.needs("no-pmu")
def test_without_a_pmu_hardware_events_are_null_with_the_reason(calls, daemon):
    names = ["cycles", "LLC-loads", "r01a3", "cpu/event=0x24/"]
    work = calls("getppid", 10, "hold")
    pmusysd = daemon(work, Measure="all", Events=",".join(names))
    work.go()
    report = pmusysd.report()
    for name in names:
        assert event(report, name)["status"] == "not-supported"
        assert "no PMU" in event(report, name)["reason"]
        assert row(report, "getppid")["values"][name] is None


def test_a_malformed_event_is_refused_with_position_and_cause(calls, daemon):
    reply = daemon().request("POST", "/v1/profiles", {"events": ["cs", "cycles:kx"], "pids": [calls().pid]})
    assert "'cycles:kx' at position 9: unknown modifier 'x'" in reply.error(400, "bad-event")


@pytest.mark.needs("cache-events")
def test_a_read_of_cold_memory_misses_more_than_one_of_warm_memory(workload, daemon):
    work = workload("cold-read")
    pmusysd = daemon(work, Measure="all", Events="cache-misses", Syscalls="pread64")

    def misses_so_far():
        work.go()
        return row(pmusysd.report(), "pread64")["values"]["cache-misses"]["raw_total"]

    warm = misses_so_far()
    cold = misses_so_far() - warm
    assert cold > warm
