"""Completion in the real shells: a line is typed with a tab at its end, and then printed instead of run."""

import os
import pty

import pytest

from harness import PMUSYS, SOURCE, machine, wait_until

COMPLETION = SOURCE / "conf/completion"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile", "+o", "history", "-i"],
             f". /usr/share/bash-completion/bash_completion; . {COMPLETION}/pmusys.bash"),
    "zsh": (["zsh", "-f", "-i"],
            f"bindkey -e; cp {COMPLETION}/pmusys.zsh _pmusys; fpath+=($PWD); autoload compinit; compinit -D -u"),
}
LINES = {
    "que": "query",
    "help doc": "help doctor",
    "query getppi": "query getppid",
    "stat read,getppi": "stat read,getppid",
    "trace %netw": "trace %network",
    "stat --exclude getppi": "stat --exclude getppid",
    "stat -e page-fau": "stat -e page-faults",
    "stat -e cycles,LLC-load-mi": "stat -e cycles,LLC-load-misses",
    "stat --event=page-fau": "stat --event=page-faults",
    "query --by comm,fdt": "query --by comm,fdtype",
    "query -j getppi": "query -j getppid",
    "query --limit getppi": "query --limit getppi",
    "stat --stri": "stat --strict",
    "mark --stri": "mark --stri",
    "list sysc": "list syscalls",
    "diff befo": "diff before.json",
    "stat -o befo": "stat -o before.json",
    "stat -- sha512su": "stat -- sha512sum",
    "compare getppi": "compare getppid",
    "compare -- true ::: sha512su": "compare -- true ::: sha512sum",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_commands_options_syscalls_and_events(shell, spawn, scratch):
    machine.require(shell)
    command, setup = SHELLS[shell]
    (scratch / "before.json").touch()
    typed = scratch / "typed"
    typed.touch()
    keyboard, terminal = pty.openpty()
    os.set_blocking(keyboard, False)
    environment = os.environ | {"PATH": f"{PMUSYS.parent}:{os.environ['PATH']}", "TERM": "xterm", "HOME": scratch,
                                "PMUSYS_SOCKET": "private"}
    spawn("setsid", "--ctty", *command, stdin=terminal, stdout=terminal, stderr=terminal, cwd=scratch,
          env=environment, start_new_session=False)
    screen = bytearray()

    def prompts():
        try:
            screen.extend(os.read(keyboard, 65536))
        except BlockingIOError:
            pass
        # Both shells turn bracketed paste on when they start to read a line.
        return screen.count(b"\x1b[?2004h")

    def enter(line):
        before = wait_until(prompts, "a prompt")
        os.write(keyboard, f"{line}\n".encode())
        wait_until(lambda: prompts() > before, f"the prompt after {line!r}")

    try:
        enter(setup)
        for line in LINES:
            enter(f"pmusys {line}\t\x01echo >>typed ")
    finally:
        print(screen.decode(errors="replace"))
        os.close(keyboard)
        os.close(terminal)
    assert typed.read_text().splitlines() == [f"pmusys {line}" for line in LINES.values()]
