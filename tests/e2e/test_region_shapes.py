"""Regions in code that throws, jumps, loops and changes stacks. A pass of tests/workloads/shapes.c takes one fault."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE, WORKLOADS
from harness.regions import line_pair, region

pytestmark = pytest.mark.needs("root", "btf", "uprobes")

SHAPES = WORKLOADS / "shapes"


@pytest.fixture
def run(workload, shared_daemon):
    """Runs a program that holds to its end, with a region for each keyword, and returns the report."""
    def measure(*command, **codes):
        work = workload(*command)
        specs = [f"{name}={code if code.startswith(('/', 'lib')) else f'{command[0]}:{code}'}"
                 for name, code in codes.items()]
        name = shared_daemon.create_profile(pids=[work.pid], regions=specs, events=["page-faults"])
        try:
            work.go()
            work.finish().check()
            return shared_daemon.report(name)
        finally:
            shared_daemon.request("DELETE", f"/v1/profiles/{name}")

    return measure


def check(row, passes, lost=0, faults=1):
    """The first pass may also fault in the kernel's page for stepping. A kernel may leave out a switch."""
    assert row["calls"] == passes and lost <= row["lost"] <= lost + 1 and row["in_flight"] == 0, row
    assert row["values"]["page-faults"]["p50"] == faults and row["values"]["page-faults"]["mean"] >= faults


@pytest.mark.parametrize("function", ["tail_caller", "switcher", "split", "with_data"])
def test_every_way_out_ends_a_pass(function, run):
    report = run(SHAPES, function, 64, r=function)
    check(region(report, "r"), 64, faults=int(function != "with_data"))
    assert "uretprobe" not in [row["syscall"] for row in report["rows"]]


def test_a_pass_that_leaves_through_a_pointer_is_lost(run):
    check(region(run(SHAPES, "leaver", 64, r="leaver"), "r"), 64, lost=32)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86-64 has instructions of several lengths")
@pytest.mark.parametrize("function, cause", [
    ("uneven", "certain to be safe"), ("rounds", "certain to be safe"), ("vector", "take for a jump")])
def test_what_is_not_safe_to_probe_is_refused(function, cause, shared_daemon):
    assert cause in shared_daemon.pmusys("stat", f"--region=r={SHAPES}:{function}", "--", "true", status=125).stderr


def compiled(scratch, source, *flags):
    (scratch / "own.c").write_text(source)
    subprocess.run(["gcc", "-g", *flags, "own.c", "-o", "own"], cwd=scratch, check=True)
    return scratch / "own"


@pytest.mark.needs("gcc")
def test_a_line_that_the_linker_dropped_has_no_code(scratch, shared_daemon):
    """Its rows count from address 0, and so run into the code that was kept."""
    body = "    sink = sink * 3 + 1;\n"
    program = compiled(scratch, f"volatile long sink;\nvoid dropped(void) {{\n{body * 600}}}\nint main(void) {{\n"
                       f"{body * 600}}}\n", "-ffunction-sections", "-Wl,--gc-sections")
    for line in range(300, 310):
        result = shared_daemon.pmusys("stat", f"--region=r={program}:own.c:{line}..700", "--", "true", status=125)
        assert f"own.c:{line} has no code" in result.stderr


@pytest.mark.needs("gcc")
def test_a_loop_right_after_a_call_does_not_take_that_in(scratch, shared_daemon):
    program = compiled(scratch, "#include <unistd.h>\nint main(void) {\n    usleep(50000);\n"
                       "    while (getppid() < 0) ;\n    return getpid() < 0;\n}\n", "-O1")
    result = shared_daemon.pmusys("stat", f"--region=r={program}:own.c:4..5", "--", program, status=125)
    assert "starts right after a call" in result.stderr


@pytest.mark.parametrize("loop", ["counted", "open"])
@pytest.mark.parametrize("compiler, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2")])
def test_the_line_of_a_loop_traps_once(loop, compiler, level, run, scratch):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = scratch / "shapes"
    subprocess.run([compiler, "-D_GNU_SOURCE", "-I", SOURCE, "-g", level, SOURCE / "tests/workloads/shapes.c", "-o",
                    program], check=True)
    row = region(run(program, loop, 5, r=line_pair(loop, "shapes.c")), "r")
    assert (row["calls"], row["in_flight"]) == (5, 0) and row["lost"] <= 1
    assert row["values"]["cpu-time"]["mean"] > 10_000


def test_a_region_that_never_ends_is_removed_and_stat_says_so_at_once(shared_daemon):
    """With its probes in, this would run for half an hour."""
    script = f"{SHAPES} runaway 1000000 & while kill -CONT $! 2>/dev/null; do sleep 0.2; done"
    result = shared_daemon.pmusys("stat", f"--region=r={SHAPES}:{line_pair('runaway', 'shapes.c')}", "--",
                                  "sh", "-c", script)
    assert result.stderr.startswith("pmusys: The region r ") and "r was removed" in result.stderr


def test_the_probes_cost_is_taken_out(run):
    """The guests hold this to instructions, which a busy machine does not blur."""
    report = run(SHAPES, "around_brief", 5000, inner="brief", outer="around_brief")
    inner, outer = (region(report, name) for name in ("inner", "outer"))
    assert (inner["calls"], outer["calls"]) == (100_000, 5000)
    for row in (inner, outer):
        time = row["values"]["cpu-time"]
        assert time["p50"] < time["raw_total"] / row["measured"] / 2, time


def test_each_fibre_has_its_own_pass(run):
    report = run(SHAPES, "interleave", 10, r="fibre_step")
    row = region(report, "r")
    assert (row["calls"], row["in_flight"]) == (40, 0) and row["lost"] <= 1
    assert row["values"]["wall-time"]["p50"] > 1_000_000
    assert row["values"]["cpu-time"]["coverage"] == pytest.approx(0.25, abs=0.03)
    assert any("only their wall time" in text for text in report["warnings"])


THROWER = """
#include <stdexcept>
#include "tests/workloads/hold.h"
volatile long sink;
__attribute__((noipa)) void thrower(long i) { if (i % 2 == 0) throw std::runtime_error("even"); sink = i; }
__attribute__((noipa)) long catcher(long i) { try { thrower(i); } catch (...) { return sink + 1; } return 0; }
int main() { hold(); for (long i = 0; i < 20; i++) sink = catcher(i); }
"""


@pytest.mark.needs("g++")
def test_an_exception_loses_its_pass_and_harms_nothing(run, scratch):
    (scratch / "thrower.cc").write_text(THROWER)
    subprocess.run(["g++", "-O2", "-I", SOURCE, "thrower.cc", "-o", "thrower"], cwd=scratch, check=True)
    report = run(scratch / "thrower", thrower="thrower", catcher="catcher")
    check(region(report, "thrower"), 20, lost=10, faults=0)
    assert region(report, "catcher")["calls"] == 20 and region(report, "catcher")["lost"] <= 1


GOROUTINES = """package main

import ("fmt"; "os"; "sync"; "sync/atomic"; "time")

var slept int64

//go:noinline
func deep(n int) int {
    var room [64]int
    room[n%64] = n
    if n == 0 { return 0 }
    return deep(n-1) + room[n%64]
}

//go:noinline
func nap() {
    start := time.Now()
    time.Sleep(2 * time.Millisecond)
    atomic.AddInt64(&slept, int64(time.Since(start)))
}

func main() {
    var all sync.WaitGroup
    for i := 0; i < 8; i++ {
        all.Add(1)
        go func() { defer all.Done(); deep(200); for j := 0; j < 25; j++ { nap() } }()
    }
    all.Wait()
    fmt.Fprintln(os.Stdout, slept/200)
}
"""


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_goroutines_and_their_growing_stacks(shared_daemon, scratch):
    (scratch / "naps.go").write_text(GOROUTINES)
    subprocess.run(["go", "build", "naps.go"], cwd=scratch, check=True,
                   env=os.environ | {"GOCACHE": str(scratch / "cache"), "GOTOOLCHAIN": "local"})
    result = shared_daemon.pmusys("stat", "-j", "--region=deep=./naps:main.deep", "--region=nap=./naps:main.nap",
                                  "--region=lines=./naps:naps.go:18..19", "--", "./naps", cwd=scratch)
    report = json.loads(result.stderr)

    assert region(report, "deep")["calls"] == 8 and region(report, "deep")["in_flight"] == 0
    for name in ("nap", "lines"):
        row = region(report, name)
        assert (row["calls"], row["in_flight"]) == (200, 0) and row["lost"] <= 10
        assert row["values"]["wall-time"]["mean"] == pytest.approx(int(result.stdout), rel=0.25)


@pytest.mark.needs("gcc")
def test_malloc_of_the_library_that_the_target_maps(run, scratch):
    """The copy is mounted where only the target sees it, and so nobody else pays for the probes."""
    libc = os.path.realpath(subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip())
    copy = shutil.copy(libc, scratch)
    report = run(shutil.which("unshare"), "--mount", "sh", "-c",
                 f"mount --bind {copy} {libc} && exec {SHAPES} allocator 500", name="libc:malloc", path=f"{libc}:free")
    for name in ("name", "path"):
        assert region(report, name)["calls"] == 500 and region(report, name)["lost"] <= 1


def test_any_path_works(shared_daemon, scratch):
    folder = scratch / "a:b+c"
    folder.mkdir()
    shutil.copy(WORKLOADS / "regions", folder / "c++:1")
    result = shared_daemon.pmusys("stat", "-j", "--region=bare=c++:1:sleep_in_function",
                                  f"--region=whole={folder}/c++:1:main", "--", "./c++:1", "sleep", 2, cwd=folder)
    assert {row["region"]: row["calls"] for row in json.loads(result.stderr)["regions"]} == {"whole": 1, "bare": 2}


def test_list_programs_shows_those_that_the_daemon_holds(shared_daemon):
    listed = {each["id"]: each for each in shared_daemon.pmusys("list", "programs", "-j").json()["programs"]}
    own = [line.split()[1] for path in Path(f"/proc/{shared_daemon.pid}/fdinfo").iterdir()
           for line in path.read_text().splitlines() if line.startswith("prog_id:")]
    assert own and all(listed[int(number)]["name"].startswith("pmusys_") for number in own)
