"""pmusys compare. Page faults inside pread64 are the same in every run, however busy the machine is."""

import os
import pty
import re
import signal

import pytest

from harness import PMUSYS, WORKLOADS, row, wait_until

CALLS = WORKLOADS / "calls"
FAULTS = ["pread64", "-e", "page-faults", "--fail-over", "pread64:page-faults=5%"]
# Its faults go up and down by far more than the limit, in a cycle that both sides share.
UNSTEADY = f'n=$(wc -l <log); echo >>log; exec {CALLS} pread-fresh 1 $((n / 2 % 2 == $0 ? 10 : 40))'


def faulting(pages):
    return [CALLS, "pread-fresh", 10, pages]


@pytest.fixture
def compare(shared_daemon, scratch):
    def run(old, new, *options, **keywords):
        return shared_daemon.pmusys("compare", *options, "--", *old, ":::", *new, cwd=scratch, **keywords)

    return run


@pytest.mark.parametrize("pages, status, outcome", [(23, 1, "exceeded"), (21, 0, "within"), (10, 0, "within")])
def test_a_steady_count_is_decided_in_three_pairs(compare, pages, status, outcome):
    result = compare(faulting(20), faulting(pages), *FAULTS, "-j", "--per", 10, status=status).json()

    [rule] = result["rules"]
    assert (result["paired"], result["before"]["runs"], result["after"]["runs"]) == (True, 3, 3)
    assert (rule["outcome"], rule["before"], rule["after"]) == (outcome, 20, pages)
    assert [rule["low"], rule["change"], rule["high"]] == pytest.approx([pages / 20 - 1] * 3)
    assert row(result, "pread64")["values"]["page-faults"]["verdict"] == ("dearer" if pages > 20 else "cheaper")
    assert result["after"]["command"].endswith(f"calls pread-fresh 10 {pages}")


def test_pairs_are_in_random_order_and_end_undecided_at_max_runs(compare, scratch):
    (scratch / "log").touch()
    result = compare(["sh", "-c", UNSTEADY, 0], ["sh", "-c", UNSTEADY, 1], *FAULTS, "--max-runs", 24,
                     "--prepare", 'echo "$1" >>order', status=2)

    assert re.search(r"^undecided pread64:page-faults=5%: .* may be on either side", result.stdout, re.M)
    assert "24 runs" in result.stdout
    order = (scratch / "order").read_text().split()
    assert len(order) == 2 * (1 + 24)
    assert set(zip(order[::2], order[1::2])) == {("old", "new"), ("new", "old")}


def test_prepare_is_not_measured_and_may_make_the_program(compare):
    result = compare(["./old", "pread-fresh", 1, 20], ["./new", "pread-fresh", 1, 20], *FAULTS, "-j",
                     "--prepare", f'ln -sf {CALLS} "$1"; "./$1" pread-fresh 1 100').json()
    assert (result["rules"][0]["before"], result["rules"][0]["after"]) == (20, 20)


def test_the_default_rule_is_on_cpu_time_and_stacks_name_functions(compare):
    text = compare([CALLS, "pread", 1000, 4096], [CALLS, "pread", 1000, 1 << 19], "-g", status=1).stdout

    assert re.search(r"^FAIL cpu-time=5%: ", text, re.M)
    assert re.search(r"^after:  CPU ", text, re.M)
    assert re.search(r"^pread64 +\w+ .* \+", text.split("The functions whose")[1], re.M)


@pytest.mark.parametrize("new, options, message", [
    (["sh", "-c", "echo no such input >&2; exit 1"], [], "no such input\npmusys: the new command failed with status 1"),
    (["sh", "-c", "kill -KILL $$"], [], "failed with status 137"),
    (["sh", "-c", "echo >>runs; test $(wc -l <runs) -lt 3"], [], "the new command failed"),
    (["true"], ["--prepare", "exit 2"], "--prepare failed with status 2"),
    (["true"], ["--delay", "1m"], "ended before its --delay"),
    (["true"], ["--fail-over", "cputime=5%"], "did you mean 'cpu-time'"),
    (["true", ":::", "true"], [], "expected two commands"),
    ([], [], "expected two commands"),
])
def test_a_failure_is_never_a_result(compare, new, options, message):
    result = compare(["true"], new, *options, status=125)
    assert message in result.stderr and result.stdout == ""


def test_commands_get_no_input_and_their_output_is_dropped(compare):
    talk = ["sh", "-c", "echo out; echo err >&2; test /dev/stdin -ef /dev/null"]
    result = compare(talk, talk, "-j", "--fail-over", "calls=0%")
    assert result.json()["rules"][0]["outcome"] == "within" and result.stderr == ""


@pytest.mark.needs("root", "btf")
def test_a_private_daemon_keeps_its_probe_and_a_terminal_sees_progress_until_a_signal(spawn, scratch):
    (scratch / "log").touch()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()
    # The daemon is this command's sibling, and its links are numbered anew each time that it attaches.
    links = "for p in $(pgrep -x -P $(ps -o ppid= -p $PPID) pmusysd); do grep -sh link_id /proc/$p/fdinfo/*; done"
    process = spawn("setsid", "--ctty", PMUSYS, "compare", "--socket", "private", *FAULTS, "-o", "result",
                    "--prepare", f"{links} | xargs >>links",
                    "--", "sh", "-c", UNSTEADY, "0", ":::", "sh", "-c", UNSTEADY, "1", cwd=scratch,
                    stdin=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}, start_new_session=False)

    def has_reached_the_third_pair():
        try:
            shown.extend(os.read(screen, 65536))
        except BlockingIOError:
            pass
        return b"pair 3 of at most 200. pread64:page-faults=5%: " in shown

    try:
        wait_until(has_reached_the_third_pair, "progress")
        process.send_signal(signal.SIGINT)
        process.finish().check(2)
    finally:
        os.close(screen)
        os.close(terminal)
    assert "undecided" in (scratch / "result").read_text()
    [held] = set((scratch / "links").read_text().splitlines()[:6])
    assert "link_id" in held
