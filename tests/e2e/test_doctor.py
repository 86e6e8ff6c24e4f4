"""pmusys doctor. Other machines are mocked by mounts that only the command under test sees."""

import os

import pytest

from harness import PMUSYSD

pytestmark = pytest.mark.needs("root", "btf")

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def checks_of(result):
    answer = result.json()
    assert answer["ok"] == (result.returncode == 0)
    for check in answer["checks"]:
        assert ("fix" in check) == (check["status"] not in ("ok", "skipped")), check
    return {check["name"]: check for check in answer["checks"]}


def after_mounting(script):
    return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


def only_capabilities(names):
    return ["setpriv", "--bounding-set", ",".join(["-all", *(f"+{name}" for name in names)])]


def test_root_measures_a_known_count(pmusys):
    checks = checks_of(pmusys("doctor", "-j"))
    for name in ("kernel", "btf", "privileges", "perf_event_paranoid", "self-test", "daemon"):
        assert checks[name]["status"] == "ok", checks[name]
    assert "1000 calls, 100 errors and 64 page faults" in checks["self-test"]["detail"]


def test_an_ordinary_user_is_told_to_use_sudo(pmusys, public):
    environment = {"PMUSYSD": str(public(PMUSYSD)), "COLUMNS": "80"}
    checks = checks_of(pmusys("doctor", "-j", status=77, env=environment, **NOBODY))
    assert checks["privileges"]["status"] == "denied"
    assert "sudo pmusys doctor" in checks["privileges"]["fix"]
    assert checks["self-test"]["status"] == "skipped"

    lines = pmusys("doctor", status=77, env=environment, **NOBODY).stdout.splitlines()
    assert lines[-1] == "pmusys cannot measure with these privileges."
    assert max(map(len, lines)) <= 80


def test_one_who_may_use_the_daemon_needs_no_privilege(daemon, public):
    pmusysd = daemon(Group="nogroup")
    environment = {"PMUSYSD": str(public(PMUSYSD))}
    checks = checks_of(pmusysd.pmusys("doctor", "-j", env=environment, **NOBODY))
    assert (checks["privileges"]["status"], checks["daemon"]["status"]) == ("warning", "ok")

    checks = checks_of(pmusysd.pmusys("doctor", "-j", status=77, env=environment, **NOBODY | {"group": 1}))
    assert "usermod" in checks["daemon"]["fix"]


@pytest.mark.parametrize("prefix, cause", [
    (only_capabilities(["dac_override"]), "CAP_BPF"), (["unshare", "--map-root-user"], "user namespace")])
def test_root_in_name_only(pmusys, prefix, cause):
    assert cause in checks_of(pmusys("doctor", "-j", status=77, prefix=prefix))["privileges"]["detail"]


def test_a_kernel_without_btf(pmusys):
    checks = checks_of(pmusys("doctor", "-j", status=69, prefix=after_mounting("mount -t tmpfs x /sys/kernel/btf")))
    assert checks["btf"]["status"] == "failed" and "CONFIG_DEBUG_INFO_BTF" in checks["btf"]["fix"]
    assert checks["self-test"]["status"] == "skipped"


@pytest.mark.needs("no-pmu")
def test_a_locked_down_and_paranoid_vm(pmusys, scratch):
    (scratch / "paranoid").write_text("3\n")
    prefix = after_mounting(f"""
        mount --bind {scratch}/paranoid /proc/sys/kernel/perf_event_paranoid
        mount -t tmpfs x /sys/kernel
        mkdir -p /sys/kernel/security
        echo 'none integrity [confidentiality]' >/sys/kernel/security/lockdown
        mount -t tmpfs x /sys/class
        mkdir -p /sys/class/dmi/id
        echo 'VMware, Inc.' >/sys/class/dmi/id/sys_vendor""")
    prefix += only_capabilities(["bpf", "perfmon", "dac_override"])
    checks = checks_of(pmusys("doctor", "-j", status=None, prefix=prefix))
    assert "perf_event_paranoid=2" in checks["perf_event_paranoid"]["fix"]
    assert "lockdown=integrity" in checks["lockdown"]["fix"]
    assert checks["pmu"]["status"] == "warning" and "vpmc.enable" in checks["pmu"]["fix"]


def test_verify_compares_and_tells_nothing_personal(pmusys):
    """Times may be off on a busy machine, so only the count is held to its verdict."""
    result = pmusys("doctor", "--verify", "-j", status=None)
    answer = result.json()
    assert result.returncode == (0 if answer["ok"] else 1)
    assert answer["ok"] == all(line["verdict"] != "failed" for line in answer["lines"])
    assert set(answer["machine"]) == {"pmusys", "cpu", "cpus", "arch", "kernel", "hypervisor"}
    assert answer["machine"]["kernel"] == os.uname().release
    assert f'"{os.uname().nodename}"' not in result.stdout

    [faults] = [line for line in answer["lines"] if line["event"] == "page-faults"]
    assert (faults["untraced"], faults["pmusys"], faults["verdict"]) == (1, 1, "ok")
    assert all(line["pmusys"] > 0 for line in answer["lines"] if line["event"] == "wall-time")
    assert all(("reason" in line) == (line["verdict"] != "ok") for line in answer["lines"])
