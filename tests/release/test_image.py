"""The image, under Podman in a test machine with the DaemonSet's own privileges; and the manifest."""

import re
import socket
import subprocess

import pytest
import yaml  # type: ignore[import]

import guest as guests
import podman
from guest import words
from harness import SOURCE, event, machine, row, wait_until
from harness.kubelet import UID
from machines import ARM64

MANIFEST = SOURCE / "conf/kubernetes/pmusys.yaml"
OBJECTS = {each["kind"]: each for each in yaml.safe_load_all(MANIFEST.read_text())}
POD = OBJECTS["DaemonSet"]["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
GETSID = 156


@pytest.fixture(scope="module")
def booted(arm64_tarball, tmp_path_factory):
    machine.require(*ARM64.programs)
    image = subprocess.check_output([SOURCE / "tools/make-image", arm64_tarball, tmp_path_factory.mktemp("image")])
    with guests.boot("6.1", [image.decode().strip()]) as running:
        running.use_one_cpu()
        podman.prepare(running)
        running.run("podman load -i /root/*.image.tar; mkdir -p /var/log/containers /var/log/pods")
        yield running


@pytest.fixture
def node(booted):
    yield booted
    print(booted.run("podman logs pmusysd 2>&1; podman rm -af -t 5; rm -rf /var/lib/pmusys").stdout)


def volume_option(node, mount):
    [volume] = [each for each in POD["volumes"] if each["name"] == mount["name"]]
    source = volume.get("hostPath", {}).get("path", f"/run/volumes/{volume['name']}")
    if volume.get("hostPath", {}).get("type") != "Directory":
        node.run(f"mkdir -p {source}")
    for name, text in OBJECTS["ConfigMap"]["data"].items() if "configMap" in volume else ():
        node.write(f"{source}/{name}", text)
    return f"--volume={source}:{mount['mountPath']}:{'ro' if mount.get('readOnly') else 'rw'}"


def start_pod(node, without=()):
    """Does what a kubelet would with the DaemonSet. The test machine has no SELinux."""
    security = dict(CONTAINER["securityContext"])
    capabilities = security.pop("capabilities")
    assert POD["hostPID"] and capabilities["drop"] == ["ALL"]
    assert security == {"runAsUser": 0, "allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True,
                        "seccompProfile": {"type": "Unconfined"}, "seLinuxOptions": {"type": "spc_t"}}
    node.run(words(
        "podman", "run", "-d", "--name=pmusysd", "--pull=never", "--pid=host", "--cgroupns=private", "--user=0",
        "--security-opt=no-new-privileges", "--read-only", "--read-only-tmpfs=false",
        "--security-opt=seccomp=unconfined", "--cap-drop=ALL",
        *(f"--cap-add={name}" for name in capabilities["add"] if name not in without),
        *(volume_option(node, mount) for mount in CONTAINER["volumeMounts"]), CONTAINER["image"]))
    node.wait_until(fetch(node, CONTAINER["readinessProbe"]["httpGet"]["path"]))


def fetch(node, path):
    """The command that asks the pod's port."""
    pid = node.run("podman inspect -f '{{.State.Pid}}' pmusysd").stdout.strip()
    return f"nsenter -n -t {pid} curl -sSf http://127.0.0.1:{CONTAINER['ports'][0]['containerPort']}{path}"


def pmusys(node, *arguments):
    return node.run(words("podman", "exec", "pmusysd", "pmusys", *arguments, "-j")).json()


def test_the_pod_sees_the_nodes_processes_and_pods_and_its_history_outlives_it(node):
    start_pod(node)
    parent = f"--cgroup-parent=kubepods-besteffort-pod{UID.replace('-', '_')}.slice"
    identifier = node.run(podman.burst("app", "syscall", 20000, GETSID, "hold", "sleep", 1, 10**9,
                                       command=("create", parent))).stdout.strip()
    node.run(f"""mkdir /var/log/pods/shop_web_{UID}
        ln -s /var/log/pods/shop_web_{UID}/app/0.log /var/log/containers/web_shop_app-{identifier}.log
        sleep 2; podman start app; sleep 2""")
    pid = int(node.run("podman inspect -f '{{.State.Pid}}' app").stdout)

    report = pmusys(node, "query", "getsid", "--by", "process,container")
    found = row(report, container="shop/web/app")
    assert (found["pid"], found["comm"], found["calls"]) == (pid, "burst", 20000)
    # It only looks the caller's session up. The mean of so few samples depends on whether one caught an interrupt.
    assert 10 < row(pmusys(node, "query", "getsid"), "getsid")["values"]["instructions"]["p50"] < 100
    assert row(pmusys(node, "query", "--by", "container"), container="init.scope")["calls"] > 0
    assert re.search(r'_calls_total{.*"getsid".*container="shop/web/app",namespace="shop",pod="web"} 20000$',
                     node.run(fetch(node, "/metrics")).stdout, re.M)

    node.run("podman stop pmusysd && podman rm pmusysd")
    start_pod(node)
    stored = pmusys(node, "query", "getsid", "--since", "5m", "--by", "comm,container")
    assert row(stored, comm="burst", container="shop/web/app")["calls"] == 20000


def test_sys_admin_can_go_where_the_kernel_is_less_paranoid(node):
    node.run("sysctl kernel.perf_event_paranoid=2")
    try:
        start_pod(node, without=["SYS_ADMIN"])
        node.run("sleep 1; calls open 20000 0")
        report = pmusys(node, "query", "-g")
    finally:
        node.run("sysctl kernel.perf_event_paranoid=3")
    assert event(report, "cycles")["status"] == "counting" and row(report, "openat")["calls"] >= 20000
    assert any(stack["frames"] for stack in report["stacks"]["items"])


def test_the_documented_command_names_podmans_containers(node):
    [command] = re.findall(r"^sudo (podman run (?:.*\\\n)*.*)", (SOURCE / "docs/containers.md").read_text(), re.M)
    node.run(f"mkdir -p /var/lib/pmusys; {command}")
    node.wait_until("podman logs pmusysd 2>&1 | grep 'is measuring'")
    node.run("sleep 2; " + podman.burst("billing", "syscall", 20000, GETSID))
    assert row(pmusys(node, "query", "getsid", "--by", "container"), container="billing")["calls"] == 20000


def test_a_file_that_is_no_portable_build_is_refused(spawn):
    result = spawn(SOURCE / "tools/make-image", MANIFEST).finish().check(1)
    assert f"cannot make an image of {MANIFEST}" in result.stderr and "Traceback" not in result.stderr


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.needs("etcd", "kube-apiserver", "kubectl", "openssl")
def test_a_real_api_server_takes_the_manifest_and_admits_its_pod(spawn, scratch):
    spawn("openssl", "genrsa", "-out", scratch / "key").finish().check()
    (scratch / "tokens").write_text("token,admin,1,system:masters\n")
    store, port = f"http://127.0.0.1:{free_port()}", free_port()
    quiet = {"cwd": scratch, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    spawn("etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}",
          "--listen-peer-urls=http://127.0.0.1:0", **quiet)
    spawn("kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
          f"--secure-port={port}", "--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens",
          "--service-account-issuer=test", "--service-account-key-file=key", "--service-account-signing-key-file=key",
          "--disable-admission-plugins=ServiceAccount", **quiet)

    def kubectl(*arguments, text=None):
        return spawn("kubectl", "--kubeconfig=/dev/null", f"--cache-dir={scratch}", "--token=token",
                     f"--server=https://127.0.0.1:{port}", f"--certificate-authority={scratch}/apiserver.crt",
                     *arguments, stdin=subprocess.PIPE).finish(text)

    wait_until(lambda: kubectl("get", "--raw=/readyz").returncode == 0, "the API server")
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST).check()
    assert applied.stdout.count(" created\n") == len(OBJECTS)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one", "namespace": "pmusys"}, "spec": POD}
    kubectl("create", "--warnings-as-errors", "-f", "-", text=yaml.safe_dump(pod)).check()
