"""Debian 13's static libraries for one architecture, unpacked into a folder of the cache. Nothing needs root.

Debian 12 has no static libsystemd.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pmusys"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUITES = {"Debian": ["trixie", "bookworm"], "Debian-Security": ["trixie-security", "bookworm-security"]}
# Debian 13's static builds of these lack an object, eu-search.o.
FROM_DEBIAN_12 = {"libdw-dev", "libelf-dev"}
# These show all their inner names, such as log_open and decode, which would clash with the program's.
PUBLIC_NAMES = {"libsystemd.a": "sd_*", "libcapstone.a": "cs_*"}
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# Debian's build of it needs GnuTLS, which cannot be linked statically. pmusysd serves no TLS.
REBUILT = "libmicrohttpd"


class Failure(Exception):
    """Its text is for the user."""


def run(*command: str | Path, cwd: Path | None = None) -> str:
    try:
        result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | {"LC_ALL": "C"})
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def say(text: str) -> None:
    print(text, file=sys.stderr)


def apt_sources() -> str:
    lines = []
    for label, suites in SUITES.items():
        mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
        if not mirrors and label == "Debian":
            raise Failure("apt knows no Debian mirror: run this on Debian, after apt-get update")
        lines += [f"{kind} [signed-by={KEYRING}] {url} {suite} main\n" for url in mirrors[:1]
                  for suite in suites for kind in ("deb", "deb-src")]
    return "".join(lines)


class Sysroot:
    def __init__(self, cpu: str) -> None:
        self.triplet = f"{cpu}-linux-gnu"
        self.folder = CACHE / f"portable-{cpu}"
        self.root = self.folder / "root"
        self.libraries = self.root / "usr/lib" / self.triplet
        settings = {
            "APT::Architecture": ARCHITECTURES[cpu], "APT::Architectures": ARCHITECTURES[cpu],
            "APT::Sandbox::User": "root", "Acquire::Languages": "none", "Acquire::Retries": "3",
            "Dir::Etc::SourceList": self.folder / "sources.list", "Dir::Etc::SourceParts": self.folder / "none",
            "Dir::State::Lists": self.folder / "lists", "Dir::State::status": "/dev/null", "Dir::Cache": self.folder,
            "Debug::NoLocking": "true",
        }
        self.apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        for name in ("lists/partial", "archives/partial", "none"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def compiler(self) -> list[str]:
        """Debian's cross compilers would look in their own C library before the sysroot."""
        gcc = f"{self.triplet}-gcc"
        headers = [run(gcc, "-print-file-name=include").strip(), f"{self.root}/usr/include/{self.triplet}",
                   f"{self.root}/usr/include"]
        return [gcc, f"--sysroot={self.root}", f"-B{self.libraries}", f"-L{self.libraries}", "-nostdinc",
                *(f"-isystem{folder}" for folder in headers)]

    def update(self) -> str:
        """Brings it up to date with the mirror, and returns a text that changes whenever its contents do."""
        (self.folder / "sources.list").write_text(apt_sources())
        run(*self.apt, "update", "--error-on=any")
        wanted = set(run(SOURCE / "tests/install-packages", "--list", "libraries", "static-libraries").split())
        install = [*self.apt, "install", "--no-install-recommends", *sorted(wanted - {f"{REBUILT}-dev"})]
        names = sorted(line.split()[1] for line in run(*install, "--simulate").splitlines() if line.startswith("Inst "))
        packages = [f"{name}/bookworm" if name in FROM_DEBIAN_12 else name for name in names]
        recipe = "".join(run(*self.apt, *verb, "--print-uris", cwd=self.folder / "none")
                         for verb in (["download", *packages], ["source", REBUILT]))
        digest = hashlib.sha256(recipe.encode() + Path(__file__).read_bytes()).hexdigest()

        stamp = self.root / "stamp"
        if not stamp.exists() or stamp.read_text() != digest:
            scratch = self.folder / "scratch"
            for folder in (self.root, scratch):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
            origins = self._unpack(packages, scratch)
            self._hide_inner_names(scratch)
            origins[f"{REBUILT}.a"] = self._rebuild(scratch)
            (self.root / "origins.json").write_text(json.dumps(origins))
            shutil.rmtree(scratch)
            stamp.write_text(digest)
        return digest

    def origins(self) -> dict[str, list[str]]:
        """For the name of each static library: its package, and the name and version of its source package."""
        origins: dict[str, list[str]] = json.loads((self.root / "origins.json").read_text())
        return origins

    def fetch_source(self, name: str, version: str, into: Path) -> None:
        run(*self.apt, "source", "--only-source", "--download-only", f"{name}={version}", cwd=into)

    def _unpack(self, packages: list[str], scratch: Path) -> dict[str, list[str]]:
        say(f"Fetching {len(packages)} of Debian's packages into {self.root}")
        run(*self.apt, "download", *packages, cwd=scratch)
        origins = {}
        for archive in scratch.glob("*.deb"):
            origin = run("dpkg-deb", "--show", "--showformat=${Package} ${source:Package} ${source:Version}", archive)
            for path in run("dpkg-deb", "--vextract", archive, self.root).splitlines():
                if path.endswith(".a"):
                    origins[Path(path).name] = origin.split()
        for shared in self.libraries.glob("*.so*"):
            shared.unlink()
        return origins

    def _hide_inner_names(self, scratch: Path) -> None:
        for name, public in PUBLIC_NAMES.items():
            archive, joined = self.libraries / name, scratch / "joined.o"
            run(f"{self.triplet}-ld", "--relocatable", "--unique", "--whole-archive", archive, "-o", joined)
            run(f"{self.triplet}-objcopy", "--wildcard", f"--keep-global-symbol={public}", joined)
            archive.unlink()
            run(f"{self.triplet}-ar", "rcs", archive, joined)

    def _rebuild(self, scratch: Path) -> list[str]:
        say(f"Building {REBUILT} without TLS")
        run(*self.apt, "source", "--download-only", REBUILT, cwd=scratch)
        description, = scratch.glob("*.dsc")
        tree = scratch / REBUILT
        run("dpkg-source", "--extract", description, tree)
        run("./configure", f"--host={self.triplet}", "--prefix=/usr", f"--libdir=/usr/lib/{self.triplet}",
            "--disable-shared", "--disable-https", "--disable-bauth", "--disable-dauth", "--disable-postprocessor",
            "--disable-doc", "--disable-examples", "--disable-tools", "--disable-curl", "--with-pic",
            f"CC={' '.join(self.compiler())}", "LDFLAGS=-static",
            "CFLAGS=-O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2", cwd=tree)
        run("make", f"-j{os.cpu_count()}", "install", f"DESTDIR={self.root}", cwd=tree)
        notices = self.root / "usr/share/doc" / REBUILT
        notices.mkdir()
        shutil.copy(tree / "debian/copyright", notices)
        return [REBUILT, REBUILT, run("dpkg-parsechangelog", "--show-field=Version", cwd=tree).strip()]
