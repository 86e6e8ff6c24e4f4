"""The portable build for x86-64, in bare Debian roots on this machine's kernel."""

import io
import re
import shutil
import tarfile

import pytest
from elftools.elf.elffile import ELFFile

from harness import SOURCE, row
from harness.installed import MAN_PAGES, VERSION, check_main_job, leftovers, with_daemon
from harness.regions import region
from harness.system import LONG_PATIENCE, System, bare_debian, run

TOP = f"pmusys-{VERSION}-linux-x86_64"
# A function of each library, and its source package.
LIBRARIES = {"bpf_object__load": "libbpf", "cs_disasm_iter": "capstone", "dwarf_begin_elf": "elfutils",
             "json_object_put": "json-c", "MHD_start_daemon": "libmicrohttpd", "pfm_initialize": "libpfm4",
             "sd_event_new": "systemd", "cplus_demangle": "libiberty", "inflate": "zlib", "malloc": "glibc",
             "newterm": "ncurses", "ZSTD_decompress": "libzstd", "sqlite3_step": "sqlite3"}


def read(tarball, name):
    with tarfile.open(tarball) as archive:
        return archive.extractfile(f"{tarball.name.removesuffix('.tar.gz')}/{name}").read()


def symbols_of(program):
    return {symbol.name for symbol in program.get_section_by_name(".symtab").iter_symbols()}


@pytest.fixture(params=["tarball", "arm64_tarball"])
def each_tarball(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["bullseye", "trixie"], ids=["debian-11", "debian-13"])
def bare(request, tarball, spawn, scratch):
    """With the tarball unpacked in a folder whose name has a space."""
    system = System(spawn, scratch / "system", bare_debian(request.param, "passwd"))
    run("cc", "-static", "-pthread", "-D_GNU_SOURCE", "-I", SOURCE, "-o", system.shared / "calls",
        SOURCE / "tests/workloads/calls.c")
    shutil.copy(tarball, system.shared)
    system.run(f"tar xf {tarball.name}; mv {TOP} 'un packed'")
    return system


@pytest.mark.parametrize("name", ["pmusys", "pmusysd"])
def test_the_programs_need_no_library_and_no_symbol_version(each_tarball, name):
    program = ELFFile(io.BytesIO(read(each_tarball, name)))
    assert program["e_machine"] == ("EM_X86_64" if "x86_64" in each_tarball.name else "EM_AARCH64")
    assert program["e_type"] == "ET_DYN" and not list(program.iter_segments("PT_INTERP"))
    assert not list(program.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"))
    assert not program.get_section_by_name(".gnu.version_r")
    # These would load the machine's NSS modules into another C library.
    assert not symbols_of(program) & {"getgrnam", "getgrnam_r", "getgrgid_r", "getaddrinfo"}


def test_each_library_has_its_licence(each_tarball):
    symbols = set().union(*(symbols_of(ELFFile(io.BytesIO(read(each_tarball, name))))
                            for name in ("pmusys", "pmusysd")))
    sources = {source for symbol, source in LIBRARIES.items() if symbol in symbols}
    assert len(sources) >= 10
    folder = "share/doc/pmusys/licences"
    for source in sources:
        assert re.search(rf"^    {source} \S+$", read(each_tarball, f"{folder}/README").decode(), re.M)
        terms = read(each_tarball, f"{folder}/{source}").decode()
        for licence in set(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", terms)):
            assert read(each_tarball, f"{folder}/common-licenses/{licence}")


def test_it_measures_from_where_it_is_unpacked(bare):
    report = bare.run("cd un*; ./pmusys stat -j -o - -- ../calls open 1000 100 getppid 500").json()
    assert row(report, "getppid")["calls"] == 500
    bare.run("un*/pmusys doctor")
    report = bare.run("un*/pmusys stat -j -o - --region main=./calls:main -- ./calls getppid 5").json()
    assert region(report, "main")["calls"] == 1
    assert leftovers(bare) == []


def test_it_finds_groups_and_prints_text_with_the_system_s_own_modules(bare):
    bare.share_network_settings()
    bare.run("""apt-get update; apt-get install -y libnss-extrausers locales
                echo 'remote:x:4242:' >/var/lib/extrausers/group
                sed -i 's/^group:.*/& extrausers/' /etc/nsswitch.conf
                groupadd --gid 4343 local""", timeout=LONG_PATIENCE)
    bare.path.append("/mnt/un packed")

    def group_of_socket(name):
        return int(bare.run(with_daemon("stat -c %g /run/pmusys/pmusysd.sock", f"--set Group={name}")).stdout)

    assert [group_of_socket(name) for name in ("remote", "local")] == [4242, 4343]
    bare.run("rm /usr/bin/getent")
    assert group_of_socket("local") == 4343
    assert "no-such" in bare.run("pmusysd --check --set Group=no-such", status=78).stderr

    for locale, separator in (("en_US.UTF-8", "\N{MIDDLE DOT}"), ("de_DE.ISO-8859-1", ""), ("ja_JP.EUC-JP", "")):
        language, charset = locale.split(".")
        bare.run(f"localedef -i {language} -f {charset} {locale}")
        text = bare.run(f"LC_ALL={locale} pmusys stat -o - -- ./calls getppid 7").stdout
        assert re.search(r"^getppid +7 ", text, re.M) and separator in text, text
        bare.run(f"LC_ALL={locale} pmusys stat -o - --by comm -- sh -c 'printf Zürich >/proc/self/comm'")


def test_the_script_installs_upgrades_removes_and_purges(bare):
    bare.path[:0] = ["/usr/local/sbin", "/usr/local/bin"]
    assert "sudo" in bare.run("setpriv --reuid 65534 un*/install", status=77).stderr
    bare.run("un*/install --bogus", status=64)
    bare.run("un*/install --remove", status=1)
    assert "package" in bare.run("touch /usr/sbin/pmusysd; un*/install || { rm /usr/sbin/pmusysd; exit 1; }",
                                 status=1).stderr
    assert leftovers(bare) == []

    bare.run("umask 077; un*/install; getent passwd pmusysd; getent group pmusys")
    assert {f"/usr/local/share/man/{page}" for page in MAN_PAGES} <= set(bare.changes())
    bare.run("setpriv --reuid pmusysd pmusysd --check")
    check_main_job(bare)

    bare.run("""echo '# mine' >>/etc/pmusys/pmusysd.conf; mkdir /var/lib/pmusys; touch /var/lib/pmusys/kept
                un*/install; /usr/local/share/doc/pmusys/install --remove
                grep -x '# mine' /etc/pmusys/pmusysd.conf; test -e /var/lib/pmusys/kept""")
    assert [path for path in leftovers(bare) if path.startswith("/usr")] == []
    bare.run("un*/install --purge")
    assert leftovers(bare) == []
