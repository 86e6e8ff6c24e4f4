"""What includes libbpf's headers compiles, with no warning, against those of Debian unstable.

From 1.3 on they redefine offsetof() as something that clang 14 takes for no constant, and from 1.6 on they
define likely() and unlikely().
"""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, SOURCE
from harness.system import CACHE, KEYRING, debian_mirror

pytestmark = pytest.mark.needs("apt-get", "dpkg-deb")


def fetching(*command, **options):
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=5 * PATIENCE,
                              **options).stdout
    except subprocess.SubprocessError as failure:
        pytest.skip(f"libbpf's headers cannot be fetched: {failure} {getattr(failure, 'stderr', '')}")


def fetch(release, folder):
    """Unpacks the release's libbpf-dev into folder/root, with a state of apt's that is kept in the folder."""
    for name in ("lists/partial", "none"):
        (folder / name).mkdir(parents=True)
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {debian_mirror()} {release} main\n")
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list", "Dir::Etc::SourceParts": folder / "none",
        "Dir::State::Lists": folder / "lists", "Dir::State::status": "/dev/null", "Dir::Cache": folder,
        "APT::Sandbox::User": "root", "Acquire::Languages": "none", "Debug::NoLocking": "true",
    }
    apt = ["apt-get", *(f"-o{key}={value}" for key, value in settings.items())]
    fetching(*apt, "update", "--error-on=any")
    fetching(*apt, "download", "libbpf-dev", cwd=folder)
    subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder / "root"], check=True)


def headers_of(release):
    kept = CACHE / f"libbpf-{release}"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            fetch(release, Path(name))
            os.replace(Path(name, "root/usr/include"), kept)
    return kept


def compile_commands():
    """The build's own, without their outputs, for each file that may see libbpf."""
    listing = subprocess.run(["ninja", "-C", BUILD, "-t", "compdb"], capture_output=True, check=True).stdout
    for entry in json.loads(listing):
        source = (BUILD / entry["file"]).resolve()
        if source.suffix != ".c" or not source.is_relative_to(SOURCE) or " -c " not in entry["command"]:
            continue
        if source.name.endswith(".bpf.c") or re.search(r'<bpf/|\.skel\.h"|bpf/skeleton\.h"', source.read_text()):
            yield source.name, shlex.split(re.sub(r" -MD| -(MQ|MF|o) \S+", "", entry["command"]))


def test_it_compiles_against_the_newest_libbpf():
    headers = headers_of("sid")
    version = re.findall(r"#define LIBBPF_M..OR_VERSION (\d+)", (headers / "bpf/libbpf_version.h").read_text())
    assert tuple(map(int, version)) >= (1, 6)

    commands = list(compile_commands())
    assert {"syscall.bpf.c", "skeleton.c"} <= {name for name, _ in commands}
    for _, command in commands:
        result = subprocess.run([*command, "-isystem", headers, "-Werror", "-fsyntax-only", "-H"], cwd=BUILD,
                                capture_output=True, text=True)
        assert result.returncode == 0, re.sub(r"(?m)^\.+ .*\n", "", result.stderr)
        assert f" {headers}/bpf/" in result.stderr, command
