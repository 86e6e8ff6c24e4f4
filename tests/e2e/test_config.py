"""The configuration, through `pmusysd --check` and `--print-config`. These need no privilege."""

import configparser
import re

import pytest

from harness import PMUSYSD, SOURCE

CLEAN = """\
[Daemon]
Listen=127.0.0.1:9464
OverheadBudget=2%

[Profile default]
Events=cycles,page-faults
Measure=all
By=thread,fdtype
Syscalls=openat,read,write
Comms=nginx,redis-server

[Profile db]
CPUs=0-1
Cgroups=/system.slice/db.service
"""


@pytest.fixture
def path(scratch):
    return scratch / "pmusysd.conf"


@pytest.fixture
def check(spawn, path):
    def run(text, *arguments):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return spawn(PMUSYSD, "--config", path, "--check", *arguments).finish()

    return run


@pytest.fixture
def understood(check):
    """understood(text, *arguments) gives {section: {key: value}}, as the daemon took it."""
    def read(text, *arguments):
        parser = configparser.ConfigParser(interpolation=None)
        parser.optionxform = str
        parser.read_string(check(text, "--print-config", *arguments).check().stdout)
        return {name: dict(parser[name]) for name in parser.sections()}

    return read


def test_a_clean_file_gives_its_values_and_the_defaults(understood):
    profile = {"Events": "auto", "Measure": "auto", "By": "thread,result,op", "MaxRows": "65536", "Syscalls": "",
               "Exclude": "", "Pids": "", "Cgroups": "", "Comms": "", "CPUs": "", "CgroupLabels": "no",
               "StackSampler": "yes", "StackEvent": ""}
    assert understood(CLEAN) == {
        "Daemon": {"Group": "pmusys", "Listen": "127.0.0.1:9464", "AllowedHosts": "", "OverheadBudget": "2%",
                   "ConnectionTimeout": "60s", "StacksOverTCP": "no", "StateDirectory": "", "HistorySize": "256M"},
        "Profile default": profile | {"Events": "cycles,page-faults", "Measure": "all", "By": "thread,fdtype",
                                      "Syscalls": "openat,read,write", "Comms": "nginx,redis-server"},
        "Profile db": profile | {"CPUs": "0-1", "Cgroups": "/system.slice/db.service"},
    }


def test_the_shipped_file_shows_the_defaults(understood):
    shipped = (SOURCE / "conf/pmusysd.conf").read_text()
    shown = re.sub(r"^#(?=\w+=)", "", shipped.partition("#[Profile db]")[0], flags=re.M)
    assert understood(shipped) == understood(shown) == understood("")
    assert set(re.findall(r"^(\w+)=", shown, flags=re.M)) == {
        key for section in understood("").values() for key in section}


def values_changed(change):
    return re.sub(r"=(.*)", lambda match: "=" + change(match[1]), CLEAN)


VARIANTS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "joined-files": CLEAN.replace("[", "\ufeff["),
    "no-last-newline": CLEAN.rstrip(),
    "empty-lines": CLEAN.replace("\n", "\n\n \t\n"),
    "indented": re.sub(r"(?m)^", "\t ", CLEAN),
    "spaces": CLEAN.replace("=", " = ").replace(",", " , ").replace("\n", " \t\n"),
    "spaces-in-titles": CLEAN.replace("[", "[ ").replace("]", " ]").replace("Profile ", "Profile \t"),
    "spaces-for-commas": CLEAN.replace(",", " "),
    "last-comma": values_changed(lambda value: value + ","),
    "lower-case": CLEAN.lower(),
    "upper-case": re.sub(r"(?m)^\w+=|Daemon|Profile|all|thread", lambda match: match[0].upper(), CLEAN),
    "double-quotes": values_changed(lambda value: f'"{value}"'),
    "quoted-words": values_changed(lambda value: " ".join(f"'{word}'" for word in value.split(","))),
    "continued": CLEAN.replace(",", ",\\\n    "),
    "continued-crlf": CLEAN.replace(",", " \\ \n# between\n").replace("\n", "\r\n"),
    "continued-into-nothing": CLEAN.replace("2%", "2% \\").rstrip() + "\\",
    "comments": CLEAN.replace("\n", "\n# Measure=7 \\\n; Measure=8\n"),
    "latin-1-comment": b"# caf\xe9\n" + CLEAN.encode(),
    "long-line": CLEAN.replace("read,", "read," + " " * 300_000),
    "repeated-key": CLEAN.replace(",read,", ",read\nSyscalls="),
    "repeated-section": CLEAN.replace("Measure", "[Daemon]\n[Profile default]\nMeasure"),
    "overridden": CLEAN.replace("Measure", "Measure=9\nComms=other\nComms=\nMeasure"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(understood, name):
    assert understood(VARIANTS[name]) == understood(CLEAN)


def test_quotes_keep_spaces_and_backslashes_stay(understood):
    profile = understood('[Profile default]\nComms="Web Content" sh\nCgroups=/a\\x2db.slice\n')["Profile default"]
    assert (profile["Comms"], profile["Cgroups"]) == ('"Web Content",sh', "/a\\x2db.slice")


@pytest.mark.parametrize("line, words", [
    ("Evnets=cycles", ["'Evnets'", "did you mean 'Events'"]),
    ("Events=cylces", ["cylces", "did you mean 'cycles'"]),
    ("Syscalls=read,opnat", ["'opnat'", "did you mean 'openat'"]),
    ("Exclude=futx", ["'futx'", "did you mean 'futex'"]),
    ("By=thred", ["'thred'", "did you mean 'thread'"]),
    ("[Profil x]", ["'Profil'", "did you mean 'Profile'"]),
    ("[Profile]", ["needs a name"]),
    ("[Profile Default]", ["letter case"]),
    ("[Profile a/b]", ["cannot name a profile"]),
    ("[Profile x] # mine", ["line of its own"]),
    ("Listen=127.0.0.1:1", ["belongs under [Daemon]"]),
    ("Measure: all", ["not Key=Value"]),
    ("Measure=0", ["not a measuring rate"]),
    ("MaxRows=65,536", ["one value"]),
    ("Pids=,", ["only commas"]),
    ("Comms=nginx # the web server", ["comment"]),
    ("Comms=nginx;sh", ["';'"]),
    ('Comms="nginx', ["not closed"]),
    ('Comms=nginx"', ["not opened"]),
    ("Comms=\u201cnginx\u201d", ["U+201C"]),
    ("Comms=nginx\u00a0sh", ["U+00A0"]),
    ("Comms=a\x1b[2J", ["U+001B"]),
    ("Comms=a\0b", ["NUL"]),
    ("Comms=systemd-journald", ["Use 'systemd-journal'"]),
    ("Comms=sh \\\nMeasure=all", ["backslash", "line 4"]),
    ("Pids=" + ",".join(map(str, range(1, 1026))), ["1025 PIDs", "1024"]),
    ("CgroupLabels=yes\nBy=result", ["needs cgroup or thread"]),
], ids=lambda value: repr(value[:24]) if isinstance(value, str) else "")
def test_a_mistake_is_named_with_its_file_and_line(check, path, line, words):
    message = check(f"# first\r\n[Profile default]\r\n{line}\nMaxRows=100\n").check(78).stderr
    assert message.startswith(f"pmusysd: {path}:3: ")
    assert all(word in message for word in words), message


@pytest.mark.parametrize("text, line, cause", [
    ("Measure=all", 1, "belongs under [Profile default]"),
    (CLEAN.encode("utf-16"), 1, "UTF-16"),
    (b"[Profile default]\nComms=caf\xe9", 2, "not UTF-8"),
    ("[Daemon]\nOverheadBudget=0,5%", 2, "one value"),
    ("[Daemon]\nOverheadBudget=0.5", 2, "not a percentage"),
    ("[Daemon]\nListen=9464", 2, "127.0.0.1:9464"),
    ("[Daemon]\nGroup=pmusys-no-such-group", 2, "there is no group"),
    ("[Profile default]\nSyscalls=!read\nSyscalls=write", 3, "Use Exclude="),
    ("".join(f"[Profile p{number}]\n" for number in range(8)), 8, "at most 8"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "")
def test_a_bad_file_is_refused_with_the_cause(check, path, text, line, cause):
    message = check(text).check(78).stderr
    assert f"{path}:{line}: " in message and cause in message


def test_drop_ins_follow_in_order_and_set_comes_last(understood, check, scratch):
    folder = scratch / "pmusysd.conf.d"
    folder.mkdir()
    (folder / "20-b.conf").write_text("[Profile default]\nMeasure=20\nComms=\nComms=sh\n")
    (folder / "10-a.conf").write_text("[Profile default]\nMeasure=10\nSyscalls=close\nEvents=\nBy=\n")
    for ignored in ("30-c.conf.dpkg-old", ".#40-d.conf"):
        (folder / ignored).write_text("not a configuration")

    profile = understood(CLEAN)["Profile default"]
    assert [profile[key] for key in ("Measure", "Comms", "Syscalls", "Events", "By")] == [
        "20", "sh", "openat,read,write,close", "auto", ""]

    result = understood(CLEAN, "--set", "Syscalls=mmap", "--set", "Listen=")
    assert (result["Profile default"]["Syscalls"], result["Daemon"]["Listen"]) == ("mmap", "")

    (folder / "50-e.conf").write_text("\nMeasure=all\n")
    assert f"{folder}/50-e.conf:2: " in check(CLEAN).check(78).stderr


def test_a_file_that_cannot_be_read_is_an_error(spawn, check, scratch):
    missing = spawn(PMUSYSD, "--check", "--config", scratch / "missing").finish().check(78)
    assert f"{scratch}/missing: No such file" in missing.stderr
    assert "limit of 1048576 bytes" in check("#" * 1_048_577).check(78).stderr


@pytest.mark.parametrize("arguments, status, words", [
    (["--set", "Mesure=all"], 78, "--set: unknown key 'Mesure' (did you mean 'Measure'?)"),
    (["--set", "Measure"], 78, "not Key=Value"),
    (["--sokcet=x"], 64, "did you mean '--socket'"),
    (["--socket"], 64, "needs a value"),
    (["status"], 64, "unexpected argument 'status'"),
    (["--private", "3"], 64, "--private goes with none"),
])
def test_a_bad_command_line_is_explained(check, arguments, status, words):
    assert words in check("", *arguments).check(status).stderr


def test_help_and_version(spawn):
    assert "--set KEY=VALUE" in spawn(PMUSYSD, "--help").finish().check().stdout
    assert re.fullmatch(r"pmusysd \d+\.\d+\.\d+\n", spawn(PMUSYSD, "--version").finish().check().stdout)
