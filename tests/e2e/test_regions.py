"""Regions in programs. Page faults are the oracle: each stretch of tests/workloads/regions.c takes 8."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE, WORKLOADS
from harness.regions import PROBES, line_pair, region, three_regions

pytestmark = pytest.mark.needs("root", "btf", "uprobes")

PROGRAM = WORKLOADS / "regions"
NAMES = ["function", "lines", "probes"]


def faults(row):
    return row["values"]["page-faults"]["total"]


def unseen_switches(report):
    """Some kernels leave out a switch now and then."""
    return sum(each["count"] for each in report["lost"].get("causes", []) if each["cause"] == "unseen-switch")


class Profile:
    def __init__(self, daemon, name):
        self.daemon = daemon
        self.name = name

    def __call__(self, **parameters):
        return self.daemon.report(self.name, **parameters)

    def mark(self, mark):
        assert self.daemon.request("PUT", f"/v1/profiles/{self.name}/marks/{mark}").status < 300


@pytest.fixture
def measure(shared_daemon):
    """measure(work, *specs, by=…) starts a profile over a held process, and returns a reader of its report."""
    with contextlib.ExitStack() as stack:
        def start(work, *specs, **body):
            name = shared_daemon.create_profile(pids=[work.pid], regions=specs, events=["page-faults"], **body)
            stack.callback(shared_daemon.request, "DELETE", f"/v1/profiles/{name}")
            return Profile(shared_daemon, name)

        yield start


@pytest.fixture
def passes_of(workload, measure):
    """Runs `touch` in some build of the workload. Returns the report of all but the first pass."""
    def run(program, specs, threads=1, passes=20, depth=1):
        work = workload(program, "hold", "touch", threads, passes, depth)
        report = measure(work, *specs)
        work.go()
        report.mark("warm")
        work.go()
        return report(since="warm")

    return run


@pytest.mark.parametrize("threads, depth", [(1, 1), (4, 1), (4, 5), (2, 100)])
def test_each_kind_is_charged_8_faults_a_pass(passes_of, threads, depth):
    report = passes_of(PROGRAM, three_regions(PROGRAM, "touch"), threads, 50, depth)
    for name in NAMES:
        row = region(report, name)
        assert (row["calls"], faults(row)) == (threads * 50, (threads * 50 - row["lost"]) * 8), name
        assert row["lost"] <= unseen_switches(report)
        assert row["values"]["page-faults"]["mean"] == 8


def test_each_thread_has_its_own_row(workload, measure):
    work = workload(PROGRAM, "hold", "touch", 3, 10, 2)
    report = measure(work, *three_regions(PROGRAM, "touch"), by=["thread"])
    work.go()
    rows = report(by="thread")["regions"]
    assert sorted((row["region"], row["calls"]) for row in rows) == [(name, 1) for name in NAMES for _ in range(3)]
    assert len({row["tid"] for row in rows}) == 3
    assert {row["pid"] for row in rows} == {work.pid}


def test_stat_gives_regions_beside_the_syscalls(shared_daemon):
    options = [f"--region={spec}" for spec in three_regions("./regions", "touch")]
    result = shared_daemon.pmusys("stat", "-j", "-e", "page-faults", *options, "--", PROGRAM, "touch", 3, 200, 4,
                                  cwd=WORKLOADS)
    report = json.loads(result.stderr)
    assert "madvise" in [row["syscall"] for row in report["rows"]]
    for name in NAMES:
        assert region(report, name)["calls"] == 600
        assert region(report, name)["values"]["page-faults"]["mean"] == pytest.approx(8, abs=0.02)


def test_the_table_has_regions(shared_daemon):
    text = shared_daemon.pmusys("stat", f"--region=nap={PROGRAM}:sleep_in_function", "--", PROGRAM, "sleep", 7).stderr
    assert ["nap", "7"] in [line.split()[:2] for line in text.splitlines()]


def test_a_region_takes_in_its_syscalls_but_not_the_time_asleep(workload, measure):
    work = workload(PROGRAM, "hold", "sleep", 20)
    report = measure(work, f"nap={PROGRAM}:sleep_in_function")
    work.go()
    result = report()
    nap = region(result, "nap")
    inside = [row for row in result["rows"] if row["syscall"] in ("clock_nanosleep", "getppid")]
    assert (nap["calls"], sum(row["calls"] for row in inside)) == (20, 60)
    assert nap["switches"] >= 20
    cpu, wall = nap["values"]["cpu-time"], nap["values"]["wall-time"]
    assert sum(row["values"]["cpu-time"]["total"] for row in inside) < cpu["total"] < wall["total"] - 20 * 500_000
    assert cpu["total"] < cpu["raw_total"]
    assert result["lost"]["unpaired"] == unseen_switches(result)


def test_other_processes_of_the_same_program_are_left_out(workload, measure, spawn):
    work = workload(PROGRAM, "hold", "sleep", 3)
    report = measure(work, f"nap={PROGRAM}:sleep_in_function", f"never={PROGRAM}:spin_in_function")
    spawn(PROGRAM, "sleep", 5).finish().check()
    work.go()
    assert region(report(), "nap")["calls"] == 3
    assert region(report(), "never")["calls"] == 0


@pytest.mark.parametrize("mode, code, lost", [("unended", PROBES, 11), ("escape", "maybe_escape", 10)])
def test_a_begin_with_no_end_is_lost(workload, measure, mode, code, lost):
    work = workload(PROGRAM, "hold", mode, 10)
    report = measure(work, f"r={PROGRAM}:{code}")
    work.go()
    work.finish()
    row = region(report(), "r")
    assert (row["calls"], row["measured"], row["lost"], row["in_flight"]) == (10 + lost, 10, lost, 0)


def test_a_running_program_whose_file_is_gone(workload, measure, public):
    copy = public(PROGRAM)
    work = workload(copy, "hold", "sleep", 3)
    copy.unlink()
    report = measure(work, f"nap=/proc/{work.pid}/exe:sleep_in_function")
    work.go()
    assert region(report(), "nap")["calls"] == 3


def test_the_probes_go_with_the_profile(workload, shared_daemon, public):
    copy = public(PROGRAM)
    work = workload(copy, "hold", "sleep", 1)
    start, end, offset = next((int(low, 16), int(high, 16), int(offset, 16)) for low, high, offset in re.findall(
        rf"(\w+)-(\w+) r-xp (\w+) .*{copy}", Path(f"/proc/{work.pid}/maps").read_text()))

    def code_is_intact():
        with open(f"/proc/{work.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(start)
            return memory.read(end - start) == copy.read_bytes()[offset:offset + end - start]

    name = shared_daemon.create_profile(pids=[work.pid], regions=[f"r={copy}:{PROBES}"], events=["page-faults"])
    assert not code_is_intact()
    shared_daemon.request("DELETE", f"/v1/profiles/{name}")
    assert code_is_intact()


def build(scratch, *flags, compiler="gcc", source=SOURCE / "tests/workloads/regions.c"):
    program = scratch / "program"
    subprocess.run([compiler, "-D_GNU_SOURCE", "-I", SOURCE, "-g", *flags, source, "-o", program], check=True)
    return program


def strip(program):
    """Moves the symbols and the debug information to a file beside the program, and returns that."""
    debug = program.with_suffix(".debug")
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)
    return debug


def assert_8_faults_a_pass(passes_of, program):
    report = passes_of(program, three_regions(program, "touch"), depth=3)
    for row in (region(report, name) for name in NAMES):
        assert (row["calls"], faults(row)) == (20, (20 - row["lost"]) * 8) and row["lost"] <= unseen_switches(report)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0 -no-pie"), ("gcc", "-O3 -flto -static"), ("gcc", "-O1 -gsplit-dwarf"), ("clang", "-O2"),
    ("gcc", "-O0 -gsplit-dwarf"),
])
def test_however_the_program_was_built(scratch, passes_of, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    assert_8_faults_a_pass(passes_of, build(scratch, *flags.split(), compiler=compiler))


@pytest.mark.needs("gcc", "objcopy")
@pytest.mark.parametrize("build_id, folder", [("sha1", "."), ("none", ".debug")])
def test_a_stripped_program_with_a_debug_file(scratch, passes_of, build_id, folder):
    program = build(scratch, "-O1", f"-Wl,--build-id={build_id}")
    (scratch / folder).mkdir(exist_ok=True)
    strip(program).rename(scratch / folder / "program.debug")
    assert_8_faults_a_pass(passes_of, program)


@pytest.mark.needs("gcc", "readelf")
def test_a_library_by_its_name_and_its_debug_package(scratch, pmusys):
    # A copy, because a probe goes into every process that maps the file.
    libc = shutil.copy(subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip(), scratch)
    build_id = re.search(r"Build ID: (..)(\w+)", subprocess.check_output(["readelf", "-n", libc], text=True))
    if not Path(build_id.expand(r"/usr/lib/debug/.build-id/\1/\2.debug")).exists():
        pytest.skip("libc6-dbg is not installed")

    result = pmusys("stat", "-j", "--region=public=libc:pthread_join", "--region=static=libc.so.6:create_thread",
                    "--", PROGRAM, "touch", 3, 0, 1, env={"LD_LIBRARY_PATH": str(scratch)})
    assert [row["calls"] for row in json.loads(result.stderr)["regions"]] == [3, 3]


CPLUSPLUS = """
#include "tests/workloads/hold.h"
volatile long sink;
namespace db {
struct Table {
    void get(int key) const { sink = key; }
    void get(const char *key) const { sink = *key; }
};
template <typename T> void put(T value) {
    sink = value;
    sink = 0;
}
}
int main() {
    hold();
    for (int i = 0; i < 1; i++) db::Table().get(i);
    for (int i = 0; i < 2; i++) db::Table().get("k");
    for (int i = 0; i < 4; i++) db::put(i);
    for (long i = 0; i < 8; i++) db::put(i);
}
"""


@pytest.mark.needs("g++")
def test_cplusplus_names(scratch, workload, measure):
    source = scratch / "table.cc"
    source.write_text(CPLUSPLUS)
    program = build(scratch, compiler="g++", source=source)
    expected = {"db::Table::get": 3, "db::Table::get(char const*)": 2, "_ZNK2db5Table3getEi": 1, "db::put": 12,
                "db::put<long>": 8, "table.cc:10..11": 12}

    work = workload(program)
    report = measure(work, *(f"r{i}={program}:{code}" for i, code in enumerate(expected)))
    work.go()
    assert {code: region(report(), f"r{i}")["calls"] for i, code in enumerate(expected)} == expected


@pytest.fixture
def refusal(shared_daemon, calls):
    work = calls()

    def ask(*specs):
        reply = shared_daemon.request("POST", "/v1/profiles", {"pids": [work.pid], "regions": specs})
        assert len(shared_daemon.status()["profiles"]) == 1
        return reply.error(400, "bad-region")

    return ask


def test_mistakes_are_explained(refusal, scratch):
    script = scratch / "script"
    script.write_text("#!/bin/sh\n")
    assert "did you mean 'touch_in_function'" in refusal(f"r={PROGRAM}:touch_in_fucntion")
    assert "'touch_between_lines' or 'touch_between_probes'" in refusal(f"r={PROGRAM}:touch_between")
    assert "regions.c:2 has no code; the first line with code is" in refusal(f"r={PROGRAM}:regions.c:2..3")
    assert "did you mean 'work:begin'" in refusal(f"r={PROGRAM}:usdt:work:begn..usdt:work:end")
    assert f"'{script}' is not an ELF file but a script" in refusal(f"r={script}:main")
    assert "'same'" in refusal(f"same={PROGRAM}:main", f"same={PROGRAM}:descend")


@pytest.mark.needs("gcc", "objcopy")
def test_a_debug_file_that_is_missing_or_from_another_build(refusal, scratch):
    program = build(scratch, "-O0")
    debug = strip(program)
    assert "no code; name the program itself" in refusal(f"r={debug}:main")

    debug.unlink()
    for code in ("descend", line_pair("touch")):
        assert f"debug file is missing (looked for {debug} and /usr/lib/debug/" in refusal(f"r={program}:{code}")

    shutil.copy(PROGRAM, debug)
    assert f"'{debug}' is from another build" in refusal(f"r={program}:descend")


@pytest.mark.needs("no-kprobes")
def test_a_kernel_without_kprobes(refusal):
    assert "this kernel has no kprobes" in refusal("r=kernel:vfs_read")


def test_stat_does_not_run_the_command_after_a_mistake(shared_daemon, scratch):
    result = shared_daemon.pmusys("stat", f"--region=r={PROGRAM}:mian", "--", "touch", scratch / "ran", status=125)
    assert "has no function 'mian' (did you mean 'main'" in result.stderr
    assert not (scratch / "ran").exists()
