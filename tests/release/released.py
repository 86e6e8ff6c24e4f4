"""Version 0.1.0, from git's history."""

import subprocess

import pytest

from harness import SOURCE, guide
from harness.system import run

COMMIT = "0b58aa4"
GUIDE_WITH_SYSTEMD = "What a seccomp filter costs"


def git(*arguments):
    result = subprocess.run(["git", "-c", "safe.directory=*", "-C", SOURCE, *arguments], capture_output=True)
    if result.returncode != 0:
        pytest.skip(f"this checkout lacks commit {COMMIT}: {result.stderr.decode()}")
    return result.stdout


def unpack_released(tree):
    tree.mkdir(parents=True)
    archive = tree.with_suffix(".tar")
    archive.write_bytes(git("archive", COMMIT))
    run("tar", "-xf", archive, "-C", tree)
    return tree


def released_guide():
    return guide.scripts(git("show", f"{COMMIT}:docs/guide.md").decode())
