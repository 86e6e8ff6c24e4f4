"""A report that `stat` wrote is read the same after an editor or another system has saved it."""

import json
import shlex
from pathlib import Path

import pytest

from harness import WORKLOADS, row


@pytest.fixture
def saved(shared_daemon):
    command = ["--", WORKLOADS / "calls", "name", "é漢", "getppid", 123]
    return shared_daemon.pmusys("stat", "getppid", "--by", "comm,syscall", "-r", 2, "-j", *command).stderr


@pytest.fixture
def diff(pmusys, saved, scratch):
    def run(content, **options):
        (scratch / "clean.json").write_text(saved)
        (scratch / "saved.json").write_bytes(content)
        return pmusys("diff", "-j", "clean.json", "saved.json", cwd=scratch, **options)

    return run


def test_other_layouts_and_encodings_give_the_same_result(saved, diff):
    report = json.loads(saved)
    assert row(report, "getppid", comm="é漢")["calls"] == 123
    pretty = json.dumps(report, indent="\t", ensure_ascii=False)
    expected = diff(saved.encode()).json()

    for content in (
        saved.rstrip().encode(),
        f"\n\n  {pretty} \n\n".encode(),
        pretty.replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(report, sort_keys=True).encode(),
        json.dumps(json.loads(saved, parse_int=float)).encode(),
    ):
        assert diff(content).json() == expected


def test_damage_is_named_with_its_file_and_line(saved, diff):
    pretty = json.dumps(json.loads(saved), indent=2)
    line = pretty[:pretty.index('"calls": 123')].count("\n") + 1

    for text, message in (
        (pretty.replace('"calls": 123', '"calls": "123"'), f'saved.json:{line}: "calls" must be a number'),
        (pretty[:pretty.index('"calls": 123') + 11], f"saved.json:{line}: it is cut short"),
        (saved + saved, "saved.json:2: a second object follows"),
        ("make: Nothing to be done.\n" + saved, "saved.json:1: it is not a JSON object"),
        ("", "saved.json:1: it is empty"),
    ):
        assert message in diff(text.encode(), status=65).stderr
    for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
        assert "saved.json:1: it is in UTF-16" in diff(pretty.encode(encoding), status=65).stderr


def test_the_command_and_the_boot_are_saved_and_never_served(saved, shared_daemon):
    report = json.loads(saved)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    assert shlex.split(report["command"]) == [str(WORKLOADS / "calls"), "name", "é漢", "getppid", "123"]
    assert report["boot"] == shared_daemon.pmusys("query", "-j").json()["boot"] == boot
    assert boot not in json.dumps([shared_daemon.report(), shared_daemon.status()])
