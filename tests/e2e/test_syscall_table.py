"""lib/syscalls/syscalls.inc against the kernel's headers and strace, and the script that refreshes it."""

import platform
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE, WORKLOADS

SCRIPT = SOURCE / "tools/update-syscalls"
TOOL = runpy.run_path(str(SCRIPT))
_, CALLS = TOOL["read_table"](TOOL["TABLE"])
ABIS = ["x86_64", "i386", "x32", "aarch64", "arm"]

HEADERS = {
    "x86_64": ("/usr/include/x86_64-linux-gnu", "asm/unistd_64.h"),
    "i386": ("/usr/include/x86_64-linux-gnu", "asm/unistd_32.h"),
    "x32": ("/usr/include/x86_64-linux-gnu", "asm/unistd_x32.h"),
    "aarch64": ("/usr/aarch64-linux-gnu/include", "asm/unistd.h"),
    "arm": ("/usr/arm-linux-gnueabihf/include", "asm/unistd-eabi.h"),
}

CLASSES = {f"%{name}": f"CLASS_{name.upper()}" for name in
           "desc file network process signal ipc memory creds clock pure stat lstat fstat statfs fstatfs".split()}
CLASSES |= {"%%stat": "CLASS_ANY_STAT", "%%statfs": "CLASS_ANY_STATFS"}


def numbers_of(abi, calls=CALLS):
    column = ABIS.index(abi)
    return {name: call.numbers[column] for name, call in calls.items() if call.numbers[column] >= 0}


@pytest.mark.needs("cpp")
@pytest.mark.parametrize("abi", ABIS)
def test_numbers_are_those_of_the_kernels_headers(abi):
    folder, header = HEADERS[abi]
    if not Path(folder, header).exists():
        pytest.skip(f"the kernel's headers for {abi} are not installed")
    command = ["cpp", "-dM", "-I", folder, f"{folder}/{header}"]
    macros = dict(re.findall(r"#define (__NR\w+) (.+)", subprocess.check_output(command, text=True)))

    expected = {}
    for macro, value in macros.items():
        name = macro.removeprefix("__NR_")
        if name.islower() and name not in ("syscalls", "arch_specific_syscall"):
            expected[TOOL["STRACE_NAMES"].get(name, name)] = int(re.search(r"(\d+)\)?$", macros.get(value, value))[1])

    assert len(expected) > 300
    # Headers that are newer than the table go on where it ends.
    newest = max(number for number in numbers_of(abi).values() if number < 512)
    known = {name: number for name, number in expected.items() if not newest < number < 512}
    assert {name: numbers_of(abi).get(name) for name in known} == known


def strace(abi, numbers, calls):
    """The name and the number of arguments of each call that strace shows of this set."""
    command = ["strace", "-e", "raw=all", "-e", f"trace={calls}", WORKLOADS / "refused", abi, *map(str, numbers)]
    lines = subprocess.run(command, capture_output=True, text=True).stderr
    if "SIGSEGV" in lines:
        pytest.skip(f"this kernel runs no {abi} calls")
    found = re.findall(r"^(\w+)\((.*)\) += -1 ENOSYS", lines, re.M)
    return [(name, len(arguments.split())) for name, arguments in found]


@pytest.mark.needs("strace")
@pytest.mark.parametrize("abi", ["x86_64", "i386"] if platform.machine() == "x86_64" else ["aarch64"])
def test_names_classes_and_arguments_are_those_of_strace(abi):
    # Seccomp lets the two calls of the kernel's own trampolines through.
    table = {name: number for name, number in numbers_of(abi).items() if name not in ("uprobe", "uretprobe")}
    shown = dict(zip(table, strace(abi, table.values(), "all"), strict=True))
    known = [name for name, (theirs, _) in shown.items() if not theirs.startswith("syscall_")]
    assert len(known) > 300
    assert [shown[name][0] for name in known] == known

    for name, flag in CLASSES.items():
        theirs = {call for call, _ in strace(abi, [table[call] for call in known], name)}
        assert {call for call in known if re.search(rf"\b{flag}\b", CALLS[call].traits)} == theirs, name

    if abi != "i386":  # whose exceptions are in syscall-traits.c
        assert {name: len(CALLS[name].traits.split('"')[1]) for name in known} == {
            name: shown[name][1] for name in known}


@pytest.fixture
def table(scratch):
    return Path(shutil.copy(TOOL["TABLE"], scratch))


def test_the_script_adds_and_renames_calls_and_keeps_the_rest(scratch, table, spawn):
    rows = {
        "arch/x86/entry/syscalls/syscall_64.tbl": "0 common read sys_read\n500 64 novel sys_novel # new\n",
        "arch/x86/entry/syscalls/syscall_32.tbl": "# 1 i386 comment\n\n17 i386 pause_forever\n",
        "scripts/syscall.tbl": "500 common novel sys_novel\n403 32 clock_gettime64 sys_clock_gettime\n",
        "arch/arm64/tools/syscall_32.tbl": "270 common arm_fadvise64_64 sys_arm_fadvise64_64\n",
    }
    for path, text in rows.items():
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path).write_text(text)
    before = set(table.read_text().splitlines())

    assert "needs a signature and classes: novel" in spawn(SCRIPT, scratch, "--table", table).finish().check().stdout

    after = set(table.read_text().splitlines())
    assert after - before == {'{"novel", {500, -1, -1, 500, -1}, NULL, 0},',
                              '{"pause_forever", {-1, 17, -1, -1, -1}, NULL, 0},'}
    assert [line.split('"')[1] for line in before - after] == ["break"]


def test_the_script_leaves_the_table_alone_without_a_kernel_tree(scratch, table, spawn):
    assert "syscall_64.tbl" in spawn(SCRIPT, scratch, "--table", table).finish().check(1).stderr
    assert table.read_text() == TOOL["TABLE"].read_text()
