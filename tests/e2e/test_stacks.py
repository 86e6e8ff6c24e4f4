"""Kernel stacks: planted causes, perf's shares, the exports, and who may see what."""

import json
import re
import xml.etree.ElementTree
from pathlib import Path

import pytest

from harness import WORKLOADS, row, wire
from harness.output import is_inert
from harness.stacks import hottest_path, perf_weights, share_under, weights
from harness.users import GROUP, MEMBER, UserApi

pytestmark = pytest.mark.needs("root", "btf")
CAUSES = WORKLOADS / "causes"
FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
ADDRESS = re.compile("ffff[0-9a-f]{12}")


@pytest.fixture
def stat(shared_daemon, scratch):
    def run(*arguments, name="report"):
        shared_daemon.pmusys("stat", "-j", "-o", scratch / name, *arguments, cwd=scratch)
        return json.loads((scratch / name).read_text())

    return run


def folded(text):
    return {tuple(path.split(";")): int(weight) for path, weight in (line.rsplit(" ", 1) for line in text.splitlines())}


@pytest.mark.needs("perf")
@pytest.mark.parametrize("case, syscall, cause", [("inotify", "openat", "fsnotify"),
                                                  ("deep", "newfstatat", "link_path_walk")])
@pytest.mark.plain_build
def test_a_planted_cause_is_the_top_path_as_in_perf(stat, spawn, scratch, case, syscall, cause):
    report = stat(syscall, "--stack-event", "cpu-time", "--measure", 1000, "-F", 2999, "--",
                  "perf", "record", "-qgNB", "-e", "cpu-clock", "-F", 2003, "-o", "perf.data", CAUSES, case, 800)
    ours = {path: weight for path, weight in weights(report["stacks"], syscall).items() if path[:1] != ("[entry]",)}
    path = hottest_path(ours)
    assert cause in path

    script = spawn("perf", "script", "-i", scratch / "perf.data", "-F", "ip,sym").finish().check().stdout
    theirs = {each: weight for each, weight in perf_weights(script).items() if path[0] in each}
    for function in path:
        assert share_under(ours, function) == pytest.approx(share_under(theirs, function), abs=0.1), function
    assert {item["root"] for item in report["stacks"]["items"]} == {syscall}


def test_the_service_has_stacks_with_no_second_run(workload, daemon, scratch):
    work = workload("causes", "hold", "inotify", 2500, cwd=scratch)
    pmusysd = daemon(work)
    pmusysd.pmusys("mark", "before")
    work.go()
    pmusysd.pmusys("mark", "after")

    text = pmusysd.pmusys("query", "openat", "-g").stdout
    assert re.search(r"CALL PATH\n(.*\n)* +\d+% .* fsnotify\n(.*\n)* TOTAL +SELF +FUNCTION", text), text
    path = "/v1/profiles/default/stacks"
    whole = pmusysd.get(path)
    assert whole["samples"] < 100 * pmusysd.report()["window"]["seconds"]
    assert whole["total"] == pytest.approx(pmusysd.report()["account"]["total"], rel=0.25)
    assert pmusysd.get(path, since="before", until="after") == pmusysd.get(path, pid=work.pid) == whole
    assert pmusysd.get(path, since="after")["items"] == pmusysd.get(path, comm="nobody")["items"] == []
    assert pmusysd.request("GET", path, format="folded").text == pmusysd.pmusys("query", "--folded").stdout

    assert "not by 'cycles'" in pmusysd.request("GET", path, stack_event="cycles").error(400, "unknown-event")
    assert pmusysd.get(path, since="1h") == whole
    assert "pprof" in pmusysd.request("GET", path, format="png").error(400, "bad-parameter")


def test_roots_outside_calls_and_no_frame_of_the_probe(shared_daemon, scratch):
    shared_daemon.pmusys("stat", "--folded", "-o", scratch / "folded", "-F", 5000, "--",
                         "sh", "-c", f"{CAUSES} thirds 50; {WORKLOADS}/calls getppid 100000")
    text = (scratch / "folded").read_text()
    paths = folded(text)
    assert {"[user]", "[faults]", "[probe]", "pread64", "getppid"} <= {path[0] for path in paths}
    assert [path for path in paths if path[0] == "[probe]"] == [("[probe]",)]
    assert not re.search("pmusys_|bpf_trace_run|do_syscall_64|el0_svc", text) and not ADDRESS.search(text)


def test_a_program_that_is_loaded_later_has_its_name(stat):
    for name in ("first_filter", "second_filter"):
        paths = weights(stat("write", "-g", "--", CAUSES, "filter", 200, name)["stacks"])
        assert share_under(paths, f"bpf_prog_{name}") > 0.3
        assert share_under(paths, "bpf_prog_.*") == share_under(paths, f"bpf_prog_{name}")


def test_stacks_by_page_faults(stat):
    report = stat("--stack-event", "page-faults", "--", WORKLOADS / "calls", "pread-fresh", 1000, 256)
    stacks = report["stacks"]
    assert (stacks["event"], stacks["unit"]) == ("page-faults", "count")
    assert sum(weights(stacks, "pread64").values()) == pytest.approx(256_000, rel=0.15)


@pytest.mark.needs("go", "perl")
@pytest.mark.skipif(not FLAMEGRAPH_PL.exists(), reason="flamegraph.pl is not installed")
def test_other_tools_read_the_exports(shared_daemon, spawn, scratch):
    shared_daemon.pmusys("stat", "--folded", "-o", "folded", "--pprof", "pprof", "--flamegraph", "graph.svg", "--",
                         CAUSES, "inotify", 300, cwd=scratch)
    paths = folded((scratch / "folded").read_text())
    total = sum(paths.values())
    under = round(total * share_under(paths, "fsnotify"))

    top = spawn("go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", scratch / "pprof").finish().check().stdout
    assert f"of {total}ns total" in top and re.search(rf" {under}ns +[\d.]+% +fsnotify$", top, re.M), top
    theirs = spawn("perl", FLAMEGRAPH_PL, scratch / "folded").finish().check()
    assert f"all ({total:,} samples" in theirs.stdout and "Ignored" not in theirs.stderr

    graph = xml.etree.ElementTree.parse(scratch / "graph.svg")
    widths = [float(frame.get("width")[:-1]) for frame in graph.iterfind("{*}svg") if frame[2].text == "fsnotify"]
    assert sum(widths) == pytest.approx(100 * under / total, abs=0.1)


def test_diff_names_the_function_that_changed(stat, shared_daemon, scratch):
    stat("-g", "-r", 2, "--", CAUSES, "unwatched", 150, name="before")
    stat("-g", "-r", 2, "--", CAUSES, "inotify", 150, name="after")
    arguments = ["diff", "-g", scratch / "before", scratch / "after"]

    found = shared_daemon.pmusys(*arguments, "-j").json()["functions"]
    [change] = [each for each in found if (each["syscall"], each["function"]) == ("openat", "fsnotify")]
    assert change["self"]["after"] > change["self"]["before"]
    means = [row(json.loads((scratch / name).read_text()), "openat")["values"] for name in ("before", "after")]
    event = "cycles" if means[0]["cycles"] else "cpu-time"
    assert change["total"]["after"] - change["total"]["before"] == pytest.approx(
        means[1][event]["mean"] - means[0][event]["mean"], rel=0.3)
    assert re.search(r"^openat +fsnotify +\S+ +\S+ +\+", shared_daemon.pmusys(*arguments).stdout, re.M)

    stat("--", "true", name="after")
    assert "has no stacks" in shared_daemon.pmusys(*arguments, status=65).stderr


def test_a_waker_stays_text(shared_daemon, scratch):
    name = "a;b\n<i>&\x1b\udcff"
    result = shared_daemon.pmusys("stat", "read", "--stack-event", "blocked-time", "-g", "--flamegraph", "graph.svg",
                                  "--", CAUSES, "pipe", 5, name, cwd=scratch)
    shown = r"[woken by a;b\x0a<i>&\x1b\xff]"
    assert is_inert(result.stderr) and shown in result.stderr
    assert shown in [text.text for text in xml.etree.ElementTree.parse(scratch / "graph.svg").iterfind(".//{*}text")]
    lines = shared_daemon.pmusys("stat", "read", "--stack-event", "blocked-time", "--folded", "--",
                                 CAUSES, "pipe", 5, name).stderr
    assert shown.replace(";", r"\x3b") in [path[-1] for path in folded(lines)]


def test_tcp_has_stacks_only_if_allowed_and_never_a_command(workload, daemon):
    work = workload("causes", "hold", "pipe", 10)
    pmusysd = daemon(work, Listen="127.0.0.1:0", StackEvent="blocked-time")
    work.go()
    paths = ["/v1/profiles/default/stacks?stack_event=blocked-time", "/v1/syscalls?stack_event=blocked-time",
             "/v1/syscalls?stacks"]
    for path in paths:
        assert "StacksOverTCP" in wire.ask_tcp(pmusysd, path).error(403, "not-permitted")

    pmusysd.reload("[Daemon]\nStacksOverTCP=yes\n")
    pmusysd.wait_for_log("reloaded")
    for path in paths[:2]:
        assert "pipe-writer" in pmusysd.request("GET", path).text
        assert "pipe-writer" not in (text := wire.ask_tcp(pmusysd, path).check().text) and "(a process)" in text


def test_a_member_sees_no_interrupt_and_no_other_users_waker(daemon, spawn, public, workload):
    pmusysd = daemon(Group=GROUP)
    member = UserApi(pmusysd, MEMBER)
    assert "1000" in member.request("POST", "/v1/profiles", {"frequency": 1001}).error(400, "limit")

    reader = spawn("cat", stdin=-1, **MEMBER.options)
    work = workload("causes", "hold", "pipe", 5, **MEMBER.options)
    sender = workload("causes", "hold", "loopback", 300, **MEMBER.options)
    sleeps = member.create_profile(pids=[reader.pid, work.pid], stack_event="blocked-time")
    own, roots = (api.create_profile(pids=[sender.pid], frequency=1000) for api in (member, pmusysd))
    for _ in range(20):
        reader.stdin.write("line\n")
        reader.stdin.flush()
        reader.stdout.readline()
        pmusysd.status()
    work.go()
    sender.go()

    wakers = {item["waker"] for item in member.get(f"/v1/profiles/{sleeps}/stacks", syscalls="read")["items"]}
    assert wakers == {"pipe-writer", "(another user)"}
    assert share_under(weights(pmusysd.get(f"/v1/profiles/{roots}/stacks")), "net_rx_action") > 0.05
    paths = weights(member.get(f"/v1/profiles/{own}/stacks"))
    assert share_under(paths, "net_rx_action|__do_softirq|handle_softirqs") == 0
    assert share_under(paths, r"\[softirq\]") > 0.05


@pytest.mark.parametrize("arguments, status, cause", [
    (["-F", 5], 64, "use 10 to 10000"),
    (["-F", 0, "-g"], 64, "-F 0 takes no stacks"),
    (["--stack-event", "cycels"], 64, "did you mean 'cycles'"),
    (["--stack-event", "page-faults,context-switches"], 64, "name one event"),
    (["--stack-event", "wall-time"], 64, "name one event"),
    (["--folded", "-j"], 64, "cannot be used with"),
    (["--flamegraph", "/nowhere/graph.svg"], 65, "/nowhere/graph.svg"),
    pytest.param(["--stack-event", "cycles"], 69, "no PMU", marks=pytest.mark.needs("no-pmu")),
    pytest.param(["--stack-event", "msr/tsc/"], 69, "no overflow interrupt", marks=pytest.mark.needs("tsc")),
])
def test_mistakes_name_their_cause(shared_daemon, calls, arguments, status, cause):
    assert cause in shared_daemon.pmusys("stat", "-p", calls().pid, *arguments, status=status).stderr
