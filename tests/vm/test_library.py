"""libpmusys on a PMU: read directly, and with the system call."""

import json
import statistics

import pytest

from guest import words
from harness import event
from harness.regions import region

USER_ACCESS = "/proc/sys/kernel/perf_user_access"


@pytest.fixture(scope="module")
def guest(booted):
    """Shared, since taking a CPU offline takes longer than these tests do."""
    booted.use_one_cpu()
    booted.write(USER_ACCESS, 1)
    yield booted
    booted.write(USER_ACCESS, 0)
    booted.reset()


@pytest.fixture(params=[True, False], ids=["direct", "syscall"])
def direct(request, guest):
    if not request.param:
        guest.write(USER_ACCESS, 0)
        request.addfinalizer(lambda: guest.write(USER_ACCESS, 1))
    return request.param


def sets(guest, events, *steps, **options):
    output = guest.run(words("library-sets", events, *steps), **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def regions(guest, events, *steps):
    return guest.run(f"PMUSYS_EVENTS={events} PMUSYS_REPORT=library.json {words('library-regions', *steps)} "
                     "&& cat library.json").json()


def near(instructions):
    return pytest.approx(instructions, rel=0.01, abs=10)


# A median leaves out the passes that an interrupt hit. In this machine a cycle is an instruction.
def test_a_set_counts_a_loop_of_known_length(guest, direct):
    lengths = [("loop", 1), ("loop", 100), ("loop", 10000), ("reads", 100)]
    lines = sets(guest, "instructions,instructions:u,cycles", "open",
                 *(f"{step}={turns}" for step, turns in lengths for _ in range(9)))
    assert {line["direct"] for line in lines} == {direct}
    for index, (_, turns) in enumerate(lengths):
        for name in ("instructions", "instructions:u", "cycles"):
            values = [line[name] for line in lines[9 * index:9 * index + 9]]
            assert {value["status"] for value in values} == {"counting"}
            assert statistics.median(value["count"] for value in values) == near(2 * turns), (name, turns)


def test_nested_regions_count_loops_of_known_length(guest, direct):
    report = regions(guest, "instructions,instructions:u", "loop=1", "loop=10000")
    # Only a system call spends instructions in the kernel.
    assert (event(report, "instructions")["bias"] - event(report, "instructions:u")["bias"] < 50) == direct
    for prefix, turns in (("1 inner", 1), ("1 outer", 2), ("10000 inner", 10000), ("10000 outer", 20000)):
        for name in ("instructions", "instructions:u"):
            means = [row["values"][name]["mean"] for row in report["regions"] if row["region"].startswith(prefix)]
            assert statistics.median(means) == near(2 * turns), (prefix, name)


def test_multiplexed_and_starved_counters_say_so(guest, direct):
    lines = sets(guest, "instructions:u", "open", "rivals", "loop=6000000", "pin-rivals", "loop=1000")
    shared, starved = (line["instructions:u"] for line in lines)
    assert shared["status"] == "partial" and "multiplexed" in shared["reason"] and 0 < shared["count"] < 11e6
    assert starved["status"] == "not-counted" and "never got onto" in starved["reason"] and "count" not in starved


def test_a_multiplexed_region_is_estimated_from_its_whole_passes(guest):
    report = regions(guest, "instructions:u", "often=1", "rivals", "often=120")
    value = region(report, "loop")["values"]["instructions:u"]
    assert event(report, "instructions:u")["status"] == "partial" and 0.1 < value["coverage"] < 0.9
    assert (value["mean"], value["total"]) == (near(100000), near(121 * 100000))


def test_regions_that_never_had_a_counter_have_only_their_time(guest):
    report = regions(guest, "instructions", "pin-rivals", "often=3")
    values = region(report, "loop")["values"]
    assert values["instructions"] is None and values["wall-time"]["mean"] >= 100000
    assert "never got onto the PMU" in event(report, "instructions")["reason"]


def test_events_that_do_not_fit_or_exist_leave_the_others_counting(guest):
    events = ["page-faults", "LLC-loads", *(f"instructions/name=i{number}/u" for number in range(7))]
    line, = sets(guest, ",".join(events), "open", "loop=1000")
    assert line["page-faults"]["status"] == "counting" and line["LLC-loads"]["status"] == "not-supported"
    assert [line[f"i{number}"]["count"] for number in range(6)] == [near(2000)] * 6
    assert line["i6"]["status"] == "not-counted" and "too few counters" in line["i6"]["reason"]


def test_a_child_does_not_read_its_parent_s_counters(guest):
    child, parent = sets(guest, "instructions:u", "open", "fork", "loop=1000")
    assert child["instructions:u"]["status"] == "not-counted" and parent["instructions:u"]["count"] == near(2000)
    assert region(regions(guest, "instructions:u", "fork=1"), "across")["measured"] == 1


def test_a_callback_on_cycles(guest):
    # The callback's counter is a general one, whose overflow QEMU notices at the next tick, within 4M cycles.
    line, = sets(guest, "cycles:u", "open", "notify=5000000", "loop=7300000")
    assert (line["callbacks"], line["last"]) == (2, 10000000)


def test_a_callback_needs_a_free_counter(guest):
    events = ",".join(f"instructions/name=i{number}/" for number in range(6))
    assert "one more counter" in guest.run(f"library-sets {events} open notify=100000", status=3).stderr


def test_an_unprivileged_user_gets_user_mode_or_the_reason(guest):
    paranoid = "/proc/sys/kernel/perf_event_paranoid"
    assert int(was := guest.run(f"cat {paranoid}").stdout) > 2
    refused = sets(guest, "instructions", "open", "loop=1000", user="outsider")[0]["instructions"]
    assert refused["status"] == "not-counted" and "perf_event_paranoid" in refused["reason"]

    guest.run(f"echo 2 >{paranoid}")
    try:
        line, = sets(guest, "instructions", "open", "loop=1000", user="outsider")
    finally:
        guest.write(paranoid, was)
    assert (line["direct"], line["instructions:u"]["count"]) == (True, near(2000))
