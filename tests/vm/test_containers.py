"""A real Podman, and the shipped unit."""

from datetime import datetime

import pytest

import podman
from harness import row

GETSID = 156
# The files and the cgroup of a rootless container, which the unit's sandbox must let the daemon see.
ROOTLESS = f"""set -e
    id={"a1" * 32} store=/home/ann/.local/share/containers/storage/vfs-containers
    grep -q ^ann: /etc/passwd || echo ann:x:1500:1500::/home/ann:/bin/sh >>/etc/passwd
    (umask 077; mkdir -p $store; jq -n --arg id $id '[{{id: $id, names: ["notes"]}}]' >$store/containers.json)
    chown -R 1500 /home/ann
    cgroup=/sys/fs/cgroup/user.slice/user-1500.slice/libpod-$id.scope
    mkdir -p $cgroup
    (echo $BASHPID >$cgroup/cgroup.procs; exec calls syscall 400 {GETSID})
    rmdir $cgroup"""


@pytest.mark.kernel("6.1")
def test_after_a_restart_one_query_says_when_a_burst_was_and_who_made_it(guest):
    def now():
        return float(guest.run("date +%s.%N").stdout)

    podman.prepare(guest)
    guest.start_service("[Profile default]\nMeasure=all\nSyscalls=getsid\nEvents=page-faults\n")
    guest.run(ROOTLESS)
    guest.run("sleep 25")
    start = now()
    guest.run(podman.burst("billing", "syscall", 20000, GETSID))
    end = now()
    guest.run(f"sleep 25; calls syscall 30 {GETSID}; systemctl restart pmusysd")

    report = guest.run("pmusys query --since 5m --by syscall,comm,container -j").json()
    first = report["rows"][0]
    assert [first[key] for key in ("syscall", "comm", "container", "calls")] == ["getsid", "burst", "billing", 20000]
    assert start - 10 < datetime.fromisoformat(first["peak"]).timestamp() <= end
    assert row(report, "getsid", comm="calls", container="agent.service")["calls"] == 30
    assert row(report, "getsid", container="notes@1500")["calls"] == 400
    assert [change["what"] for change in report["history"]["changes"]] == ["restart"]

    assert row(guest.run("pmusys query --since 5m --container billing -j").json(), "getsid")["calls"] == 20000
