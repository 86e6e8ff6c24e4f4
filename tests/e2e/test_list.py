"""pmusys list."""

import csv
import re

import pytest

from harness import PMUSYSD, machine

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def by_name(entries):
    return {each["name"]: each for each in entries}


@pytest.mark.needs("root", "perf")
def test_an_event_is_counting_if_perf_can_count_it(pmusys):
    events = by_name(pmusys("list", "events", "-j").json()["events"])
    for name in ("cycles", "instructions", "page-faults", "msr/tsc/"):
        assert (name in events and events[name]["status"] == "counting") == machine.counts(name), name
    assert all(("reason" in each) == (each["status"] != "counting") for each in events.values())


def test_the_daemon_gives_the_same_answer(pmusys, daemon):
    pmusysd = daemon()
    alone = pmusys("list", "events", "FAULTS", "-j").json()
    assert {"page-faults", "major-faults"} <= by_name(alone["events"]).keys()
    assert "cycles" not in by_name(alone["events"])
    assert pmusysd.pmusys("list", "events", "FAULTS", "-j", env={"PMUSYSD": "/nonexistent"}).json() == alone
    assert pmusysd.pmusys("list", "events", "-j").json() == pmusysd.get("/v1/events")


@pytest.mark.needs("root")
def test_an_ordinary_user_needs_no_daemon(pmusys, public):
    answer = pmusys("list", "events", "-j", env={"PMUSYSD": str(public(PMUSYSD))}, **NOBODY).json()
    events = by_name(answer["events"])
    assert events["LLC-load-misses"]["attr"] == {"type": 3, "config": "0x10002"}
    assert events["page-faults"]["status"] == "counting" or "privilege" in events["page-faults"]["reason"]


@pytest.mark.needs("no-pmu", "root")
def test_what_is_missing_is_explained_once(pmusys):
    text = pmusys("list").stdout
    assert re.search(r"^page-faults +counting", text, flags=re.M)
    assert text.count("no PMU") == 1
    assert "LLC-load-misses" in text.partition("no PMU")[2]


@pytest.mark.needs("x86_64")
def test_a_narrow_screen_cuts_no_name(pmusys):
    environment = {"LIBPFM_FORCE_PMU": "skl", "COLUMNS": "72"}
    text = pmusys("list", "events", "dtlb_load_misses", env=environment).stdout
    assert "DTLB_LOAD_MISSES:WALK_COMPLETED_2M_4M" in text.splitlines()
    assert max(map(len, text.splitlines())) <= 72


@pytest.mark.parametrize("word, present, absent", [
    ("OPEN", "openat2", "read"), ("%network", "sendmsg", "openat"), ("/^epoll", "epoll_ctl", "ppoll")])
def test_syscalls_by_word_or_set(pmusys, word, present, absent):
    names = by_name(pmusys("list", "syscalls", word, "-j").json()["syscalls"])
    assert present in names and absent not in names


@pytest.mark.needs("x86_64")
def test_a_syscall_has_a_number_in_each_abi(pmusys):
    assert pmusys("list", "syscalls", "/^openat$", "-j").json()["syscalls"] == [
        {"name": "openat", "numbers": {"x86_64": 257, "i386": 295, "x32": 257}, "classes": ["%file", "%desc"]}]


@pytest.mark.parametrize("kind, name", [("events", "cycles"), ("syscalls", "openat"), ("classes", "%file")])
def test_csv_starts_each_line_with_a_bare_name(pmusys, kind, name):
    table = list(csv.reader(pmusys("list", kind, "-x,").stdout.splitlines()))
    assert table[0][0] == "name" and name in [line[0] for line in table]
    assert len({len(line) for line in table}) == 1


def test_a_word_alone_is_looked_for_everywhere(pmusys):
    text = pmusys("list", "clock").stdout
    assert "task-clock" in text and "clock_gettime" in text and "%clock" in text
    nothing = pmusys("list", "zzz\033")
    assert nothing.stdout == "" and "match 'zzz\\x1b'" in nothing.stderr


def test_mistakes(pmusys, scratch):
    assert "did you mean 'events'?" in pmusys("list", "event", "x", status=64).stderr
    assert "%file" in pmusys("list", "syscalls", "%fiel", status=64).stderr
    assert "gone" in pmusys("list", "--socket", scratch / "gone", status=69).stderr
    assert "/bin/true gave no answer" in pmusys("list", env={"PMUSYSD": "/bin/true"}, status=69).stderr
