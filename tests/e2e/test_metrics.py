"""/metrics and conf/prometheus, with Debian's Prometheus on loopback."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import SOURCE, event, row, wait_until
from harness.cgroup import Cgroup

CONF = SOURCE / "conf/prometheus"
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def samples(pmusysd, name):
    """The labels and value of each sample. Prometheus escapes a label as JSON does."""
    text = pmusysd.request("GET", "/metrics").check().text
    return [({key: json.loads(value) for key, value in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)},
             float(number)) for labels, number in re.findall(rf"^{name}{{(.*)}} (\S+)$", text, re.M)]


def sample(pmusysd, name, **wanted):
    [value] = [value for labels, value in samples(pmusysd, name) if wanted.items() <= labels.items()]
    return value


def check_with_promtool(spawn, pmusysd):
    text = pmusysd.request("GET", "/metrics").check().text
    spawn("promtool", "check", "metrics", stdin=subprocess.PIPE).finish(text).check()


@pytest.mark.needs("promtool")
def test_metrics_say_what_the_report_says(calls, daemon, spawn):
    work = calls("open", 1000, 100, "pread-fresh", 10, 16, "sleep", 2, 5000, "hold")
    pmusysd = daemon(work, Measure="all", config=f"[Profile few]\nPids={work.pid}\nSyscalls=openat,fsync\n")
    pmusysd.create_profile(pids=[work.pid])
    work.go()
    report = pmusysd.report()

    def of(name, syscall, **labels):
        return sample(pmusysd, f"pmusys_syscall_{name}_total", profile="default", syscall=syscall, **labels)

    assert (of("calls", "openat"), of("errors", "openat")) == (1000, 100)
    for name, key in (("cpu_seconds", "cpu-time"), ("wall_seconds", "wall-time")):
        assert of(name, "nanosleep") * 1e9 == pytest.approx(row(report, "nanosleep")["values"][key]["total"], abs=1.5)
    assert of("wall_seconds", "nanosleep") >= 0.01

    every = [labels for labels, _ in samples(pmusysd, "pmusys_syscall_calls_total")]
    assert [labels["syscall"] for labels in every if labels["profile"] != "default"] == ["openat"]
    assert {key for labels in every for key in labels} == {"profile", "syscall", "abi"}
    assert sample(pmusysd, "pmusys_host_info", kernel=report["host"]["kernel"]) == 1
    assert sample(pmusysd, "pmusys_lost_total", profile="default", reason="probe_misses") == 0

    counted = {labels["event"] for labels, _ in samples(pmusysd, "pmusys_syscall_events_total")}
    for each in report["events"][:-2]:
        up = sample(pmusysd, "pmusys_event_up", profile="default", event=each["name"])
        assert up == (each["status"] == "counting") == (each["name"] in counted)
    check_with_promtool(spawn, pmusysd)


@pytest.mark.needs("promtool")
def test_hostile_names_are_inert_labels(calls, daemon, cgroup, spawn, request):
    parent = cgroup()
    # The first two read the same once they are inert, and a series may stand only once.
    groups = [Cgroup(parent.folder / name) for name in ("a\udcff", "a\\xff", '"} 1 #\x1b[2J\\')]
    workloads = [calls("pread-fresh", 10, 16, "hold") for _ in groups]
    for group, work in zip(groups, workloads):
        group.folder.mkdir()
        request.addfinalizer(group.remove)
        group.add(work)
    pmusysd = daemon(parent, Measure="all", CgroupLabels="yes", Events="page-faults", Syscalls="pread64")
    for work in workloads:
        work.go()

    faults = {labels["cgroup"].removeprefix(parent.path): value
              for labels, value in samples(pmusysd, "pmusys_syscall_events_total")}
    assert faults == {"/a\\xff": 320, '/"} 1 #\\x1b[2J\\': 160}
    assert event(pmusysd.report(), "page-faults")["status"] == "counting"
    check_with_promtool(spawn, pmusysd)


@pytest.mark.needs("promtool")
@pytest.mark.parametrize("arguments", [
    "check config prometheus.yml",
    "check rules --lint-fatal pmusys.rules.yml",
    "test rules pmusys.rules.test.yml",
])
def test_promtool_passes_the_examples(spawn, arguments):
    assert "SUCCESS" in spawn("promtool", *arguments.split(), cwd=CONF).finish().check().stdout


@pytest.mark.needs("prometheus")
def test_prometheus_scrapes_two_daemons(calls, daemon, spawn, scratch):
    counts = {}
    for opens in (1000, 2345):
        work = calls("open", opens, 10, "hold")
        pmusysd = daemon(work, Listen="127.0.0.1:0")
        work.go()
        counts[pmusysd.status()["listen"]] = opens

    config, replaced = re.subn(r"- 127.0.0.1:9464", json.dumps(list(counts)), (CONF / "prometheus.yml").read_text())
    assert replaced == 1
    (scratch / "prometheus.yml").write_text(re.sub(r"(_interval): \w+", r"\1: 100ms", config))
    shutil.copy(CONF / "pmusys.rules.yml", scratch)
    log = scratch / "prometheus.log"
    with log.open("w") as file:
        spawn("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
              "--web.listen-address=127.0.0.1:0", cwd=scratch,
              stderr=file)
    address = wait_until(lambda: re.search(r'Listening on" address=(\S+)', log.read_text()), "Prometheus")[1]

    def query(text):
        try:
            with LOOPBACK.open(f"http://{address}/api/v1/query?query={urllib.parse.quote(text)}") as reply:
                found = json.load(reply)["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503, error.read()
            return {}
        return {each["metric"].get("instance"): float(each["value"][1]) for each in found}

    wait_until(lambda: query("sum(up)") == {None: 2}, "both daemons to be scraped")
    assert query('pmusys_syscall_calls_total{syscall="openat"}') == counts
    assert query('sum(pmusys_syscall_errors_total{job="pmusys", syscall="openat"})') == {None: 20}
    wait_until(lambda: query('syscall:pmusys_calls:rate5m{syscall="openat"}') == dict.fromkeys(counts, 0),
               "the recording rule")
    assert query("ALERTS") == {}
