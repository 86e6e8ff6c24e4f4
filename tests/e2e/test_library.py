"""libpmusys with software events, against page faults that are known. tests/vm has the hardware ones."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, event
from harness.regions import region
from harness.users import User
from test_openapi import SCHEMAS, validate

LIBRARY = BUILD / "lib/pmusys"
REGIONS = BUILD / "tests/library/library-regions"
SETS = BUILD / "tests/library/library-sets"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())

pytestmark = pytest.mark.needs("root")


def faults(count):
    """The first use of a page of code or stack is a fault too."""
    return pytest.approx(count + 4, abs=4)


def total(report, name, counter="page-faults"):
    return region(report, name)["values"][counter]["total"]


@pytest.fixture
def run(spawn, scratch):
    def start(*steps, events="page-faults", report="", program=REGIONS, status=0, **options):
        environment = os.environ | {"PMUSYS_EVENTS": events, "PMUSYS_REPORT": report}
        return spawn(program, *steps, env=environment, cwd=scratch, **options).finish().check(status)

    return start


@pytest.fixture
def measure(run, scratch):
    def start(*steps, report="report.json", **options):
        assert run(*steps, report=report, **options).stderr == ""
        saved = json.loads((scratch / report).read_text())
        validate(saved, SCHEMAS["Report"])
        return saved

    return start


@pytest.fixture
def sets(spawn):
    return lambda *words: [json.loads(line) for line in spawn(SETS, *words).finish().check().stdout.splitlines()]


def test_nested_regions_have_their_page_faults(measure):
    report = measure("nest=50", "chdir")
    assert [(row["region"], row["calls"], row["measured"]) for row in report["regions"]] == [
        ("outer", 10, 10), ("inner", 20, 20)]
    assert (total(report, "outer"), total(report, "inner")) == (faults(1030), faults(1000))
    assert 0 < total(report, "inner", "wall-time") <= report["window"]["seconds"] * 1e9
    assert event(report, "wall-time")["bias"] > 0 and report["warnings"] == []


def test_the_library_s_own_faults_are_in_no_region(measure):
    report = measure("names=2000")
    assert len(report["regions"]) == 2001 and total(report, "all") == faults(2000)


def test_a_later_pass_allocates_nothing(measure):
    assert region(measure("no-allocation=1000"), "outer")["calls"] == 1010


def test_diff_compares_two_reports(measure, pmusys, scratch):
    measure("nest=50", report="before.json")
    measure("nest=100", report="after.json")
    result = pmusys("diff", "-e", "page-faults", scratch / "before.json", scratch / "after.json")
    assert re.search(r"^inner .* 50\S* +100\S* +\+(99|100)", result.stdout, re.M), result.stdout
    assert "Warning" not in result.stdout + result.stderr


def test_the_host_is_the_one_that_pmusys_reports(measure, pmusys):
    assert measure("nest=1")["host"] == pmusys("stat", "-j", "-o", "-", "getppid", "--", "true").json()["host"]


def test_without_a_file_that_can_be_written_there_is_a_table(run):
    assert re.search(r"^inner +20  page-faults +100\d +50\.\d +5\d$", run("nest=50").stderr, re.M)
    for path, cause in (("missing/report", "No such file"), ("/dev/full", "No space")):
        assert re.search(f"cannot write .*{path}: {cause}.*^inner ", run("nest=1", report=path).stderr, re.M | re.S)
    assert run().stderr == ""


@pytest.mark.needs("localedef")
def test_the_program_s_locale_does_not_reach_the_report(measure, spawn, scratch, monkeypatch):
    (scratch / "source").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    spawn("localedef", "--force", "-i", scratch / "source", scratch / "comma").finish()
    monkeypatch.setenv("LOCPATH", str(scratch))
    monkeypatch.setenv("LC_NUMERIC", "comma")
    monkeypatch.delenv("LC_ALL", raising=False)
    assert measure("comma", "nest=1")["window"]["seconds"] > 0


def test_a_mistake_in_the_events_is_named_once(run):
    assert re.fullmatch("libpmusys: PMUSYS_EVENTS: unknown event 'page-fautls'.*'page-faults'.*\n",
                        run("often=3", events="page-fautls").stderr)


def test_each_thread_counts_its_own(measure):
    report = measure("threads=20")
    assert region(report, "work")["calls"] == 800 and total(report, "work") == pytest.approx(16000, abs=40)
    assert total(report, "main") < 2000
    assert region(report, "left open")["lost"] == 8


def test_a_child_has_its_own_report_even_beside_a_busy_thread(measure, scratch, monkeypatch):
    # LeakSanitizer in a child looks for the threads of its parent, and ASan's locks do not survive a fork.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":detect_leaks=0")
    report = measure("busy", "fork=10")
    assert {row["region"] for row in report["regions"]} == {"busy", "parent", "across"}
    children = [json.loads(path.read_text()) for path in scratch.glob("report.json.*")]
    assert [([row["region"] for row in each["regions"]], total(each, "child")) for each in children] == [
        (["child"], faults(200))] * 10


def test_a_file_s_name_may_have_the_pid(run, scratch):
    run("fork=1", report="report-%p.json")
    assert len(list(scratch.glob("report-[0-9]*.json"))) == 2


def test_passes_that_do_not_pair_are_reported(measure, run):
    report = measure("misuse=100")
    counts = {row["region"]: (row["measured"], row["lost"], row["in_flight"]) for row in report["regions"]}
    assert counts == {"catcher": (1, 0, 0), "thrown": (0, 1, 0), "deep": (64, 36, 0), "unfinished": (0, 0, 1),
                      '"odd"\x1b[2J\\xff': (1, 0, 0)}
    assert region(report, "thrown")["values"]["page-faults"] is None
    assert report["lost"]["unpaired"] == 37 and len(report["warnings"]) == 3
    assert "\x1b" not in run("misuse").stderr


def test_counters_that_the_program_closed_are_partial(measure):
    report = measure("nest=50", "close", "nest=50")
    assert event(report, "page-faults")["status"] == "partial" and "closed" in event(report, "page-faults")["reason"]
    value = region(report, "inner")["values"]["page-faults"]
    assert (value["coverage"], value["mean"]) == (0.5, pytest.approx(50, abs=0.5))


@pytest.mark.needs("no-pmu")
def test_what_cannot_be_counted_is_null_with_a_reason(measure):
    report = measure("nest=5", events="auto,cs:u,cpu-time")
    for name, cause in (("cycles", "no PMU"), ("cs:u", "only in the kernel"), ("cpu-time", "task-clock")):
        assert event(report, name)["status"] == "not-supported" and cause in event(report, name)["reason"]
        assert region(report, "inner")["values"][name] is None
    assert total(report, "inner") == faults(100) and len(report["warnings"]) == 3


@pytest.mark.skipif(PARANOID != 2, reason="kernel.perf_event_paranoid is not 2")
def test_an_unprivileged_user_s_events_say_u(measure, public, scratch):
    scratch.chmod(0o777)
    report = measure("nest=50", events="page-faults,task-clock,cs", program=public(REGIONS), **User(61001).options)
    assert [(each["name"], each["status"]) for each in report["events"]] == [
        ("page-faults:u", "counting"), ("task-clock", "counting"), ("cs", "not-counted"), ("wall-time", "counting")]
    assert total(report, "inner", "page-faults:u") == faults(1000)


def test_a_set_is_read_subtracted_and_reset(sets):
    touched, reset = sets("task-clock,page-faults", "open", "touch=300", "reset=70")
    assert (touched["page-faults"]["count"], reset["page-faults"]["count"]) == (faults(300), faults(70))
    assert touched["task-clock"]["count"] > 0 and not touched["direct"]


def test_a_set_belongs_to_its_thread(sets):
    thread, child, own = (line["page-faults"] for line in sets("page-faults", "open", "thread", "fork", "touch=300"))
    assert thread == child and thread["status"] == "not-counted" and "count" not in thread
    assert own["count"] == faults(300)


def test_a_callback_comes_for_each_period_until_the_set_is_closed(sets):
    lines = sets("page-faults", "open", "notify=1000", "touch=5300", "blocked=3000", "touch=1", "open", "touch=3000")
    assert [(line["callbacks"], line["last"]) for line in lines] == [(5, 5000), (8, 8000), (8, 8000)]


@pytest.mark.parametrize("words, message", [
    (["page-fautls", "open"], "did you mean 'page-faults'"), (["", "open"], "no event is given"),
    (["wall-time,cs", "open"], "cannot use event 'wall-time'"), (["cs:u", "open", "notify=1"], "cannot count cs:u"),
    ([",".join(f"cs/name=c{number}/" for number in range(33)), "open"], "more than 32 events")])
def test_a_set_s_errors_say_why(spawn, words, message):
    assert message in spawn(SETS, *words).finish().check(3).stderr


def test_the_libraries_export_the_header_s_functions_and_no_more():
    def exported(*arguments):
        listing = subprocess.run(["nm", "--defined-only", *arguments], capture_output=True, text=True, check=True)
        return set(re.findall(r"^\w+ [B-Z] (\S+)", listing.stdout, re.M))

    declared = set(re.findall(r"^(?!typedef)\w.*\b(pmusys_\w+)\(", (SOURCE / "lib/pmusys/pmusys.h").read_text(), re.M))
    assert exported("-g", LIBRARY / "libpmusys.a") == declared
    assert exported("-D", LIBRARY / "libpmusys.so") == {f"{name}@@PMUSYS_0.1" for name in declared}
    assert all(name in (SOURCE / "docs/libpmusys.3.scd").read_text() for name in declared)
