"""The service beside other users of the PMU, and with too few counters."""

import re
import signal

import pytest

from guest import DROP_IN
from harness import event, row

GETSID = 156  # a call that nothing else in the guest makes
GENERAL = 6  # the guest's general counters; one more counts only cycles
CONFIG = "[Profile default]\nMeasure=all\nSyscalls=getsid\n"
# Unlike encodings of instructions, so that none shares a counter with another.
EVENTS = ["r08", "r08:k", "r08:uk", "instructions:k", "instructions:uk", "r08:kH", "instructions:kH", "r08:ukGH"]


def pin(guest, count):
    """Takes so many general counters on every CPU."""
    hog = guest.start(f"perf stat -a -e {','.join(['instructions:D'] * count)} -- sh -c 'touch held; exec sleep 1000'")
    guest.wait_until("rm held 2>/dev/null")
    return hog


def perf_counts(guest, count):
    """Of a loop of 100 million instructions, by so many events."""
    lines = guest.run(f"perf stat -x, -e {','.join(['instructions:u'] * count)} -- calls spin 50000000").stderr
    return [line.split(",")[0] for line in lines.splitlines()]


def burst(guest, command=f"calls syscall 200 {GETSID}"):
    guest.run(f"pmusys mark burst && {command}")
    return guest.get("/v1/syscalls", since="burst")


def test_the_service_gives_way_to_a_pinned_group_and_to_perf(guest):
    guest.use_one_cpu()
    guest.start_service(CONFIG)
    alone = row(burst(guest), "getsid")["values"]["instructions"]["p50"]

    other = guest.workload("pmu-user", GENERAL, 200)
    guest.run("pmusys mark both")
    counts = other.go().stdout.split()
    assert len(set(counts)) == 1 and len(counts) == GENERAL and int(counts[0]) == pytest.approx(200 * 20000, rel=0.01)
    report = guest.get("/v1/syscalls", since="both")
    assert row(report, "getsid")["calls"] == 200 and row(report, "getsid")["values"]["instructions"] is None
    assert "another user of the PMU" in event(report, "instructions")["reason"]

    guest.run(f"sleep 2; calls syscall 200 {GETSID}")
    values = row(guest.get("/v1/syscalls", since="both"), "getsid")["values"]
    assert values["instructions"]["coverage"] == pytest.approx(0.5) and values["cpu-time"]["coverage"] == 1
    assert values["instructions"]["p50"] == pytest.approx(alone, abs=10)
    assert values["cpu-time"]["p50"] == pytest.approx(alone, abs=50)

    assert all(count.isdigit() for count in perf_counts(guest, GENERAL))


@pytest.mark.kernel("6.1")
def test_with_two_counters_it_takes_one_and_keeps_its_bias_right(guest):
    guest.use_one_cpu()
    guest.start_service(CONFIG + "\n[Profile more]\nEvents=auto\nSyscalls=none\n")
    alone = row(burst(guest), "getsid")["values"]["cycles"]["p50"]

    hog = pin(guest, GENERAL - 2)
    guest.run("sleep 3")
    assert event(burst(guest), "instructions")["status"] == "counting"
    assert all(count.isdigit() for count in perf_counts(guest, 2))

    second = pin(guest, 1)
    guest.run("sleep 3")
    report = burst(guest)
    assert row(report, "getsid")["values"]["instructions"] is None
    assert "another user of the PMU" in event(report, "instructions")["reason"]
    assert row(report, "getsid")["values"]["cycles"]["p50"] == pytest.approx(alone, abs=10)
    assert int(perf_counts(guest, 1)[0]) == pytest.approx(100_000_000, rel=0.02)

    for each in (hog, second):
        each.stop(signal.SIGKILL)
    guest.run("sleep 3")
    assert row(burst(guest), "getsid")["values"]["instructions"]["coverage"] == 1


@pytest.mark.kernel("6.1")
def test_root_comes_before_members(guest):
    guest.start_service(CONFIG)

    def create(user, events):
        return guest.request("POST", "/v1/profiles", {"events": events, "idle_seconds": 604800}, user=user)

    status, refusal = create("member", EVENTS[:5])
    assert status == 409 and "only root may take the last" in refusal["error"]["message"]
    status, held = create("member", EVENTS[:4])
    assert status == 201
    status, refusal = create("member2", EVENTS[4:5])
    assert status == 409 and held["name"] not in refusal["error"]["message"]

    report = guest.stat("-e", ",".join(EVENTS[2:]), "--strict", "getppid", "--", "calls", "getppid", 96)
    assert all(row(report, "getppid")["values"][name]["coverage"] == 1 for name in EVENTS[2:])
    assert {each["status"] for each in guest.get("/v1/status")["counters"]} == {"counting"}

    guest.write(DROP_IN, f"{CONFIG}[Profile db]\nSyscalls=none\nEvents={','.join(EVENTS[4:])}\n")
    guest.run("systemctl reload pmusysd")
    guest.write(DROP_IN, f"{CONFIG}[Profile db]\nSyscalls=none\nEvents={','.join(EVENTS)}\n")
    guest.run("pmusysd --check")
    guest.run("systemctl reload pmusysd", status=1)
    assert "more events than hardware counters" in guest.get("/v1/status")["reload_error"]


@pytest.mark.kernel("6.12")
def test_stat_counts_beside_a_perf_that_multiplexes(guest):
    guest.start_service(CONFIG)
    guest.start(f"perf stat -a -e {','.join(['instructions'] * 2 * GENERAL)} -- sh -c 'touch held; exec sleep 1000'")
    guest.wait_until("rm held 2>/dev/null")
    guest.run("sleep 3")

    report = guest.stat("-e", "instructions,r08", "getppid", "--", "calls", "getppid", 96)
    assert row(report, "getppid")["values"]["r08"]["coverage"] == 1
    assert event(guest.get("/v1/syscalls"), "instructions")["status"] != "counting"


@pytest.mark.kernel("6.12")
def test_more_events_than_counters_are_spread_over_runs(guest):
    guest.use_one_cpu()
    options = ["-e", ",".join(EVENTS), "pread64", "--", "calls", "pread", 96, 4096]
    report = guest.stat("-r", 2, "--strict", "-F", 0, *options)

    values = row(report, "pread64")["values"]
    assert {event(report, name)["status"] for name in EVENTS} == {"counting"}
    assert values[EVENTS[-1]]["run_means"][0] is None
    for name in EVENTS:
        assert values[name]["total"] == pytest.approx(values[EVENTS[0]]["total"], rel=0.05), name
    assert any(re.match(rf"{EVENTS[-1]} had a counter in 1 of the 2 runs", text) for text in report["warnings"])


@pytest.mark.kernel("6.1")
def test_an_event_that_never_advances_is_no_zero(guest):
    """The driver opens this event, and QEMU does not have it."""
    report = guest.stat("-e", "armv8_pmuv3/event=0x4005/,instructions", "getppid", "--", "calls", "getppid", 10)
    [silent] = [each for each in report["events"] if "0x4005" in each["name"]]
    assert silent["status"] == "not-counted" and "never advanced" in silent["reason"]
    assert row(report, "getppid")["values"][silent["name"]] is None
    assert row(report, "getppid")["values"]["instructions"]["coverage"] == 1
