"""/metrics, conf/prometheus and conf/grafana, with Debian's Prometheus on loopback."""

import json
import re
import shutil
import signal
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import SOURCE, event, grafana, machine, row, wait_until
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
    assert of("errnos", "openat", errno="ENOENT") == 100
    for name, key in (("cpu_seconds", "cpu-time"), ("wall_seconds", "wall-time")):
        assert of(name, "nanosleep") * 1e9 == pytest.approx(row(report, "nanosleep")["values"][key]["total"], abs=1.5)
    assert of("wall_seconds", "nanosleep") >= 0.01

    every = [labels for labels, _ in samples(pmusysd, "pmusys_syscall_calls_total")]
    assert [labels["syscall"] for labels in every if labels["profile"] != "default"] == ["openat"]
    assert {key for labels in every for key in labels} == {"profile", "syscall", "abi"}
    assert sample(pmusysd, "pmusys_host_info", kernel=report["host"]["kernel"]) == 1
    assert sample(pmusysd, "pmusys_lost_total", profile="default", reason="probe_misses") == 0

    counted = {labels["event"] for labels, _ in samples(pmusysd, "pmusys_syscall_events_total")}
    for each in report["events"][:-4]:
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


def calls_by_cgroup(pmusysd):
    return {labels["cgroup"]: value for labels, value in samples(pmusysd, "pmusys_syscall_calls_total")}


@pytest.mark.parametrize("keys", ["thread", "cgroup"])
def test_cgroups_that_come_and_go_unwatched_have_their_names(calls, daemon, cgroup, keys):
    parent = cgroup()
    work = calls(*["getppid", 10, "hold"] * 41)
    pmusysd = daemon(work, Measure="all", CgroupLabels="yes", By=keys, Syscalls="getppid")
    expected = {}

    pmusysd.process.send_signal(signal.SIGSTOP)
    try:
        for name in [*(f"job-{number}" for number in range(38)), "job-0", "job-0", "x" * 255]:
            group = Cgroup(parent.folder / name / "inner")
            group.folder.mkdir(parents=True)
            group.add(work)
            work.go()
            parent.add(work)
            group.folder.rmdir()
            group.folder.parent.rmdir()
            expected[group.path] = expected.get(group.path, 0) + 10
    finally:
        pmusysd.process.send_signal(signal.SIGCONT)
    assert calls_by_cgroup(pmusysd) == expected


@pytest.mark.parametrize("keys", ["thread", "comm,cgroup"])
def test_a_cgroup_keeps_its_series_when_its_rows_are_folded(calls, daemon, cgroup, keys):
    group = cgroup()
    names = [[word for number in range(10) for word in ("name", f"{batch}-{number}", "fork", 1, 3)]
             for batch in range(30)]
    work = calls(*[word for batch in names for word in (*batch, "hold")])
    group.add(work)
    pmusysd = daemon(group, Measure="all", CgroupLabels="yes", By=keys, Syscalls="getppid", MaxRows=64)
    for batch in range(30):
        work.go()
        assert calls_by_cgroup(pmusysd) == {group.path: 30 * (batch + 1)}
    assert row(pmusysd.report(by="comm"), other=True)["calls"] > 0
    assert row(pmusysd.report(cgroup=group.path), "getppid")["calls"] == 900


def test_a_series_begins_only_when_its_container_has_a_name(calls, daemon, cgroup, pod):
    identifier = "d4" * 32
    work = calls("open", 30, 7, "hold")
    pmusysd = daemon(pod.top, Measure="all", CgroupLabels="yes", Syscalls="openat")
    group = cgroup(pod.cgroup, identifier)
    group.add(work)
    work.go()
    assert samples(pmusysd, "pmusys_syscall_calls_total") == []

    pod.link_log("nginx", identifier)
    [(labels, value)] = wait_until(lambda: samples(pmusysd, "pmusys_syscall_calls_total"), "the series")
    assert value == 30 and labels.items() >= {"cgroup": group.path, "container": "shop/web-7d9f/nginx",
                                              "namespace": "shop", "pod": "web-7d9f"}.items()
    assert sample(pmusysd, "pmusys_syscall_errnos_total", errno="ENOENT") == 7


def test_a_call_in_flight_is_in_no_series(calls, daemon, cgroup):
    """Its cgroup is known only when it returns, and it would then have to move."""
    group = cgroup()
    work = calls("sleep", 1, 1, "sleep", 1, 10**9)
    group.add(work)
    pmusysd = daemon(group, Measure="all", CgroupLabels="yes", Syscalls="nanosleep")
    work.release()
    wait_until(lambda: row(pmusysd.report(), "nanosleep")["calls"] == 2, "the second sleep")
    assert row(pmusysd.report(by="syscall,cgroup"), other=True)["calls"] == 1
    assert calls_by_cgroup(pmusysd) == {group.path: 1}


def test_a_cgroup_outside_the_namespace_is_not_called_deleted(calls, daemon, cgroup):
    home, older = cgroup(), cgroup()
    work = calls("getppid", 1, "hold", "getppid", 20, "hold", "getppid", 300, "hold")
    enter = 'echo $$ >"$0/cgroup.procs" && exec unshare --cgroup --mount "$@"'
    mount = 'umount "$0" && mount -t cgroup2 none "$0" && exec "$@"'
    pmusysd = daemon(work, Measure="all", CgroupLabels="yes", Syscalls="getppid",
                     prefix=["sh", "-c", enter, home.folder, "sh", "-c", mount, machine.cgroup_root()])
    inside = cgroup(home)
    for group in (older, cgroup(), inside):
        group.add(work)
        work.go()
    assert calls_by_cgroup(pmusysd) == {"(outside)": 21, f"/{inside.folder.name}": 300}
    pmusysd.stop()


@pytest.mark.needs("promtool")
@pytest.mark.parametrize("arguments", [
    "check config prometheus.yml",
    "check rules --lint-fatal pmusys.rules.yml",
    "test rules pmusys.rules.test.yml",
])
def test_promtool_passes_the_examples(spawn, arguments):
    assert "SUCCESS" in spawn("promtool", *arguments.split(), cwd=CONF).finish().check().stdout


@pytest.mark.needs("promtool")
def test_promtool_passes_the_kubernetes_job_but_for_its_discovery(spawn, scratch):
    """Debian builds Prometheus without that."""
    config, replaced = re.subn(r"kubernetes_sd_configs:(\n {6}.*)+", "static_configs: []",
                               (CONF / "kubernetes.yml").read_text())
    assert replaced == 1
    (scratch / "kubernetes.yml").write_text(config)
    shutil.copy(CONF / "pmusys.rules.yml", scratch)
    assert "SUCCESS" in spawn("promtool", "check", "config", "kubernetes.yml", cwd=scratch).finish().check().stdout


@pytest.mark.needs("prometheus")
def test_prometheus_scrapes_two_daemons_and_answers_the_dashboard(calls, daemon, spawn, scratch, cgroup, pod):
    counts = {}
    pod.link_log("nginx", "e5" * 32)
    for opens, labels in ((2345, "no"), (1000, "yes")):
        work = calls(*["open", opens, 10, "pread-fresh", 5, 16, "sleep", 1, 2000, "hold"] * 2)
        if labels == "yes":
            cgroup(pod.cgroup, "e5" * 32).add(work)
        pmusysd = daemon(work, Listen="127.0.0.1:0", Measure="all", Events="page-faults", CgroupLabels=labels)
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

    def ask(text, **more):
        parameters = urllib.parse.urlencode({"query": text} | more)
        try:
            with LOOPBACK.open(f"http://{address}/api/v1/query?{parameters}") as reply:
                return json.load(reply)["data"]["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503, error.read()
            return []

    def query(text):
        return {each["metric"].get("instance"): float(each["value"][1]) for each in ask(text)}

    wait_until(lambda: query("sum(up)") == {None: 2}, "both daemons to be scraped")
    assert query('pmusys_syscall_calls_total{syscall="openat"}') == counts
    assert query('sum(pmusys_syscall_errors_total{job="pmusys", syscall="openat"})') == {None: 20}
    wait_until(lambda: query('syscall:pmusys_calls:rate5m{syscall="openat"}') == dict.fromkeys(counts, 0),
               "the recording rule")
    assert query("ALERTS") == {}

    # The second half repeats the first, so Prometheus extrapolates all of a daemon's counts alike.
    work.go()
    instance = pmusysd.status()["listen"]
    wait_until(lambda: query('pmusys_syscall_calls_total{syscall="nanosleep"}').get(instance) == 2, "the second half")
    check_dashboard(ask, instance, set(counts))


def check_dashboard(ask, instance, instances):
    chosen = {"instance": instance, "profile": "default", "event": "page-faults", "container": ".*"}
    offered = {name: {each["metric"].get(label) for each in ask(f"last_over_time({series}[5m])")}
               for name, (series, label) in grafana.variable_queries(**chosen).items()}
    assert offered == {"instance": instances, "profile": {"default"}, "event": {"page-faults"},
                       "container": {"shop/web-7d9f/nginx"}}

    now = ask("time()")[0]
    panels = {title: {grafana.legend(form, each["metric"]): float(each["value"][1]) for each in ask(text, time=now)}
              for title, (text, form) in grafana.panel_queries(**chosen).items()}
    opens = panels.pop("Top syscalls by calls")["openat"]
    assert panels.pop("Errors by errno") == {"openat ENOENT": pytest.approx(opens / 100)}
    assert panels.pop("Containers by calls")["shop/web-7d9f/nginx openat"] == pytest.approx(opens)
    assert panels.pop("page-faults a call")["pread64"] == pytest.approx(16)
    seconds = panels.pop("Top syscalls by CPU time")
    assert panels.pop("CPU time a call")["openat"] == pytest.approx(seconds["openat"] / opens)
    assert panels.pop("Containers by CPU time in syscalls") == \
        {"shop/web-7d9f/nginx": pytest.approx(sum(seconds.values()))}
    assert panels.pop("Time asleep in syscalls")["nanosleep"] > 0
    assert {"user", "syscalls"} <= panels.pop("CPU time by part").keys()
    assert panels.pop("Lost measurements")["table_full"] == 0
    assert panels == {}
