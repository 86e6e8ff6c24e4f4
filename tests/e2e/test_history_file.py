"""History's file, when things go wrong, and as earlier versions wrote it."""

import gzip
import os
import sqlite3
import time
from pathlib import Path

import pytest

from harness import SOURCE, row, rows, wait_until
from harness.history import Stored

DATA = Path(__file__).parent / "data"
# By schema, as the version that wrote the file gave them.
BUSY_CALLS = {1: 91014888}


@pytest.fixture
def folder(scratch):
    return scratch / "state"


@pytest.fixture
def stored(daemon, folder, cgroup, calls):
    return lambda **settings: Stored(daemon, calls, cgroup, folder, Measure="all", **settings)


def getppids(pmusysd, **window):
    return sum(each["calls"] for each in rows(pmusysd.report(**({"since": "1h"} | window)), syscall="getppid"))


def store_a_step(pmusysd):
    """Returns the status of history after the step. A question waits for what came before it."""
    pmusysd.pmusys("mark", "now")
    pmusysd.request("GET", "/v1/profiles/default/series")
    return pmusysd.status()["history"]


def test_kill_9_loses_only_the_open_step_and_a_second_daemon_keeps_off(stored):
    host = stored()
    host.run("web", "early", "getppid", 100)
    time.sleep(10.1 - time.time() % 10)  # for the clock to end the step
    assert getppids(host.daemon) == 100  # which a question waits for

    second = host.start()
    assert "another pmusysd" in second.status()["history"]["reason"] and getppids(second) == 0
    host.daemon.kill()
    assert getppids(host.start()) == 100


@pytest.mark.parametrize("damage", ["header", "steps"])
def test_a_damaged_file_is_set_aside(damage, stored, folder):
    host = stored()
    host.run("web", "lost", "getppid", 100)
    host.daemon.stop()
    file = folder / "history.db"
    if damage == "header":
        file.write_bytes(b"not a database" + file.read_bytes())
    else:
        with sqlite3.connect(file) as database:
            database.execute("UPDATE shelves SET bytes = "
                             "CAST(substr(bytes, 1, 20) || zeroblob(length(bytes) - 20) AS BLOB)")
        database.close()

    pmusysd = host.restart()
    host.run("web", "kept", "getppid", 7)
    if damage == "steps":
        assert "set aside" in pmusysd.request("GET", "/v1/syscalls", since="1h").error(500, "internal")
    status = store_a_step(pmusysd)
    (aside,) = folder.glob("damaged-*.db")
    assert status["on_disk"] and str(aside) in status["reason"] and aside.stat().st_size > 0
    assert str(aside) in pmusysd.log and row(pmusysd.report(), "getppid")["calls"] == 7
    host.run("web", "kept", "getppid", 5)
    assert getppids(host.restart(), since="now") == 5


def test_a_later_versions_file_and_another_users_are_left_alone(stored, folder):
    folder.mkdir()
    file = folder / "history.db"
    with sqlite3.connect(file) as database:
        database.executescript("PRAGMA application_id=0x706d7573; PRAGMA user_version=99; CREATE TABLE new(thing)")
    database.close()
    content = file.read_bytes()

    host = stored()
    host.run("web", "calls", "getppid", 7)
    assert "later version" in store_a_step(host.daemon)["reason"] and getppids(host.daemon) == 7
    os.chown(file, 65534, 65534)
    host.daemon.reload()
    host.daemon.wait_for_log("not a plain file of the daemon's own")
    assert getppids(host.daemon) == 7 and file.read_bytes() == content


def test_a_full_disk_leaves_a_gap_and_stops_nothing(stored, folder):
    folder.mkdir()
    script = f'mount -t tmpfs -o size=128k none {folder} && exec "$@"'
    host = stored(prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    pmusysd = host.daemon
    filler = Path(f"/proc/{pmusysd.pid}/root{folder}/filler")
    host.run("web", "before", "getppid", 1)
    assert store_a_step(pmusysd)["reason"] is None

    with pytest.raises(OSError):
        filler.write_bytes(bytes(1 << 20))
    for _ in range(4):
        host.run("web", "during", "getppid", 10)
        status = store_a_step(pmusysd)
    assert "No space left" in status["reason"] and "No space left" in pmusysd.log
    filler.unlink()
    host.run("web", "after", "getppid", 100)
    assert store_a_step(pmusysd)["reason"] is None

    report = pmusysd.report(since="1h", by="comm", syscalls="getppid")
    assert (row(report, comm="before")["calls"], row(report, comm="after")["calls"]) == (1, 100)
    assert report["history"]["gaps"] and row(pmusysd.report(), "getppid")["calls"] == 141


def test_a_disk_that_hangs_holds_up_only_history(stored, spawn):
    host = stored()
    pmusysd = host.daemon
    (thread,) = (task for task in Path(f"/proc/{pmusysd.pid}/task").iterdir()
                 if (task / "comm").read_text() == "pmusysd-history\n")
    strace = spawn("strace", "-p", thread.name, "-e", "trace=pwrite64", "-e", "inject=pwrite64:delay_enter=600s")
    assert "attached" in strace.stderr.readline()

    for number in range(3):
        host.run("web", "calls", "getppid", 10)
        pmusysd.pmusys("mark", f"m{number}")
        assert row(pmusysd.report(), "getppid")["calls"] == 10 * (number + 1)
    wait_until(lambda: "\nState:\tt" in (thread / "status").read_text(), "the write to hang")
    waiting = pmusysd.client.start("query", "getppid", "--since", "1h", "-j", socket=pmusysd.socket)
    assert pmusysd.status()["history"]["on_disk"] and waiting.poll() is None
    pmusysd.reload("[Profile default]\nEvents=context-switches\n")
    pmusysd.wait_for_log("reloaded the configuration")
    assert pmusysd.request("DELETE", "/v1/profiles/default/marks/m1").status == 204  # it came along, in memory
    strace.destroy()
    assert row(waiting.finish().check().json(), "getppid")["calls"] == 30
    # History answers in order, so by now it has read the file's marks too.
    assert row(pmusysd.report(since="m0"), "getppid")["calls"] == 20
    assert pmusysd.request("DELETE", "/v1/profiles/default/marks/m1").status == 404


def test_a_size_of_0_writes_nothing(stored, folder):
    host = stored(HistorySize=0)
    host.run("web", "calls", "getppid", 7)
    assert not store_a_step(host.daemon)["on_disk"] and getppids(host.daemon) == 7 and not folder.exists()


def schemas():
    current = int((SOURCE / "daemon/history/database.h").read_text().split("#define HISTORY_SCHEMA ")[1].split()[0])
    return range(1, current + 1)


@pytest.mark.parametrize("schema", schemas())
def test_a_file_of_each_schema_opens_whole(schema, stored, folder):
    """Each has a minute of make-history's busy host, and then a real daemon's 10,000 opens, 1,000 of which failed."""
    folder.mkdir()
    (folder / "history.db").write_bytes(gzip.decompress((DATA / f"history-{schema}.db.gz").read_bytes()))
    pmusysd = stored().daemon

    real = pmusysd.report(since="real", by="syscall,comm,container,result")
    assert row(real, "openat", comm="opener", container="web.service", result="ENOENT")["calls"] == 1000
    opens = row(pmusysd.report(since="real"), "openat")
    assert opens["calls"] == 10000 and 0 < opens["values"]["cpu-time"]["p50"] <= opens["values"]["cpu-time"]["p99"]

    busy = pmusysd.report(until="real", by="container", stacks=1)
    assert [each["what"] for each in busy["history"]["changes"]] == ["kernel", "kernel"]
    assert busy["totals"]["calls"] == sum(each["calls"] for each in busy["rows"]) == BUSY_CALLS[schema]
    assert busy["rows"][0]["container"].startswith("team0/") and busy["stacks"]["samples"] == busy["account"]["samples"]
    assert pmusysd.report(versus="boot")["versus"]["kernel"]
    assert pmusysd.status()["history"]["reason"] is None
