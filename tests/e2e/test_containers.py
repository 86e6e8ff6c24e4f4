"""Containers by name, with the runtimes' files laid out by hand. tests/vm has a real runtime."""

import json
import uuid

from harness import wait_until

FIRST, SECOND, THIRD = ("a1" * 32, "b2" * 32, "c3" * 32)


def call_in(group, calls, count):
    work = calls("getppid", count)
    group.add(work)
    work.go()


def by_container(pmusysd, *options):
    report = pmusysd.pmusys("query", "getppid", "--by", "container", "-j", *options).json()
    return {each["container"]: each["calls"] for each in report["rows"]}


def test_the_cgroups_of_a_container_make_one_row_that_outlives_it(pod, calls, cgroup, daemon):
    pmusysd = daemon(pod.top, Measure="all")
    pod.link_log("nginx", FIRST)
    pod.link_log("nginx", SECOND)
    config = pod.root / f"var/lib/docker/containers/{THIRD}/config.v2.json"
    config.parent.mkdir(parents=True)
    long_name = "billing-" + "x" * 150 + "-worker-1"
    config.write_text(json.dumps({"ID": THIRD, "Name": "/" + long_name}))

    first, restarted = cgroup(pod.cgroup, FIRST), cgroup(pod.cgroup, SECOND)
    docker = cgroup(pod.top, f"docker-{THIRD}.scope")
    below = cgroup(first, "init")
    for group, count in ((first, 1), (below, 20), (restarted, 300), (docker, 4000)):
        call_in(group, calls, count)
    expected = {"shop/web-7d9f/nginx": 321, long_name: 4000}
    assert by_container(pmusysd) == expected

    for group in (below, first, restarted, docker):
        group.remove()
    config.unlink()
    assert by_container(pmusysd) == expected
    for wanted in ("shop", "shop/web-7d9f", "shop/web-7d9f/nginx"):
        assert by_container(pmusysd, "--container", wanted) == {"shop/web-7d9f/nginx": 321}
    assert by_container(pmusysd, "--container", "shop", "-G", docker.path) == expected
    refused = pmusysd.pmusys("query", "--container", "shop/web-7d9f/ngnix", status=64).stderr
    assert "did you mean 'shop/web-7d9f/nginx'" in refused

    both = pmusysd.report(by="container,cgroup", syscalls="getppid")["rows"]
    assert {(each["container"], each["cgroup"]) for each in both if each["calls"] == 20} == \
        {("shop/web-7d9f/nginx", below.path)}
    text = pmusysd.pmusys("query", "getppid", "--by", "container", env={"COLUMNS": "100"}).stdout
    assert "billing-xx" in text and "x...x" in text and "xx-worker-1 " in text


def test_a_name_that_is_written_late_is_found(pod, calls, cgroup, daemon):
    pmusysd = daemon(pod.top, Measure="all")
    call_in(cgroup(pod.cgroup, f"crio-{FIRST}"), calls, 50)
    assert by_container(pmusysd) == {"shop/web-7d9f": 50}
    pod.link_log("nginx", FIRST)
    wait_until(lambda: by_container(pmusysd) == {"shop/web-7d9f/nginx": 50}, "the container's name")


def test_a_container_is_a_scope(pod, calls, cgroup, daemon):
    pod.link_log("nginx", FIRST)
    pod.link_log("envoy", SECOND)
    wanted, other = calls("getppid", 70, "hold"), calls("getppid", 800, "hold")
    cgroup(cgroup(pod.cgroup, FIRST), "init").add(wanted)
    cgroup(pod.cgroup, SECOND).add(other)
    pmusysd = daemon(By="")

    script = f"kill -CONT {wanted.pid} {other.pid}; for p in {wanted.pid} {other.pid}; do " \
             "until grep -q '^State:.T' /proc/$p/status; do sleep 0.01; done; done"
    report = pmusysd.pmusys("stat", "getppid", "--container", "shop/web-7d9f/nginx", "--by", "container", "-j",
                            "-o", "-", "--", "sh", "-c", script).json()
    assert {each["container"]: each["calls"] for each in report["rows"]} == {"shop/web-7d9f/nginx": 70}
    assert "no running container is named 'web'" in \
        pmusysd.pmusys("stat", "--container", "web", "--", "true", status=125).stderr


def test_a_unit_that_has_exited_is_found(calls, cgroup, daemon):
    name = f"pmusystest{uuid.uuid4().hex}"
    top = cgroup(name=f"{name}.slice")
    pmusysd = daemon(top, Measure="all")
    unit, other = cgroup(top, f"{name}.service"), cgroup(top, f"{name}-other.service")
    call_in(unit, calls, 60)
    call_in(other, calls, 700)
    unit.remove()

    assert by_container(pmusysd, "--unit", name) == {f"{name}.service": 60}
    assert sum(by_container(pmusysd, "--unit", f"{name}.slice").values()) == 760
    assert "no running unit" in pmusysd.pmusys("stat", "--unit", name, "--", "true", status=125).stderr
