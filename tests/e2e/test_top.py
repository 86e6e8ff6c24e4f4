"""pmusys top in a real terminal: tmux, with a server of the test's own."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import PMUSYS, PMUSYSD, wait_until
from harness.cgroup import Cgroup

pytestmark = pytest.mark.needs("tmux")

COLOR = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")


class Terminal:
    def __init__(self, spawn, socket):
        self.spawn = spawn
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        spawn(*self.command, "-D")
        wait_until(socket.exists, "tmux to start")

    def tmux(self, *arguments):
        return self.spawn(*self.command, *arguments).finish().check().stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, pattern):
        """Returns the screen once it matches, with each run of spaces as one."""
        def look():
            self.last = self.screen()
            text = re.sub(" +", " ", self.last)
            return re.search(pattern, text, re.M | re.S) and text

        try:
            return wait_until(look, f"/{pattern}/")
        finally:
            print(self.last)

    def top_pid(self):
        return children_of(int(self.tmux("display", "-p", "#{pane_pid}")))[0]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.fixture
def top(spawn, scratch):
    def start(socket, *arguments, columns=80, lines=24, **variables):
        terminal = Terminal(spawn, scratch / f"tmux-{len(list(scratch.iterdir()))}")
        variables = {"LC_ALL": "C.UTF-8", "NO_COLOR": "", "PMUSYSD": PMUSYSD} | variables
        words = ["env", *(f"{name}={value}" for name, value in variables.items()),
                 PMUSYS, "top", "--socket", socket, "-I", 50, *arguments]
        script = f'trap : INT; {shlex.join(map(str, words))}; echo "status $?"; stty -a; read line'
        terminal.tmux("new-session", "-d", "-x", columns, "-y", lines, "sh", "-c", script)
        return terminal

    return start


@pytest.fixture
def known(calls, daemon):
    """A daemon that has seen a known workload, which has more to do."""
    work = calls("open", 4000, 1000, "pread", 300, 1 << 20, "hold", "pread", 200, 4096, "hold")
    pmusysd = daemon(work, Measure="all")
    work.go()
    pmusysd.work = work
    return pmusysd


def test_sorts_filters_and_opens_a_row_at_80_columns(top, known):
    terminal = top(known.socket)
    terminal.wait_for(r"^SYSCALL CALLS/s ERR% .*^openat 0 ")

    terminal.press("t")
    screen = terminal.wait_for(r"^openat 4000 25% ")
    assert re.search(r"^close 3000 0% ", screen, re.M) and "? help" in screen
    terminal.press("Left", "Left")
    terminal.wait_for(r"▾CALLS[^\n]*\nopenat [^\n]*\nclose [^\n]*\npread64 300 ")
    terminal.press("r")
    terminal.wait_for(r"▴CALLS.*^pread64 .*^close .*^openat ")

    terminal.press("/", "o", "p", "x", "BSpace", "Enter")
    assert "pread64" not in terminal.wait_for(r"^openat .*filter: op ")
    terminal.press("Enter")
    terminal.wait_for(r"^openat · 4000 calls · 1000 failed.* a call CALLS SHARE\n[^\n]* to < ")
    terminal.press("End")
    terminal.wait_for(r"^ENOENT 1000 25%.*^TOP CALLERS[^\n]*\ncalls 4000 .*P99")

    terminal.press("Escape")
    terminal.wait_for("filter: op ")
    terminal.press("?")
    terminal.wait_for("reverse the order")
    terminal.press("q")
    terminal.wait_for(r"status 0.* icanon .* echo ")


def test_rates_are_those_of_the_workload(top, calls, daemon):
    work = calls(*["open", 40, 10, "sleep", 1, 20000] * 3000)
    terminal = top(daemon(work, Measure="all").socket, "-I", 300)
    work.release()

    # However fast the machine is, each sleep comes with 40 calls, and there are under 50 sleeps a second.
    def fits():
        rates = dict(re.findall(r"^(\w+) ([\d.]+) ", terminal.wait_for(r"^openat [1-9]\S* 25% "), re.M))
        sleeps = float(rates["nanosleep"])
        return sleeps < 55 and float(rates["openat"]) == pytest.approx(40 * sleeps, rel=0.1)

    wait_until(fits, "the rates of openat and nanosleep")


def test_follows_the_size_of_the_window(top, known):
    terminal = top(known.socket, columns=200, lines=50, COLUMNS=80)
    terminal.press("t")
    terminal.wait_for(r"WALL-TIME/call.*^pread64 300 [^\n]* 300.0MiB ")

    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    wait_until(lambda: "? help" in terminal.screen().splitlines()[23], "the keys to move up")
    assert "WALL-TIME" not in terminal.wait_for(r"^openat 4000 25% ")
    # The last column does not fit, until the list is sorted by it.
    terminal.press("Left", "Left", "Left", "Left")
    terminal.wait_for("▾RUNNABLE-TIME/call")

    terminal.tmux("resize-window", "-x", 12, "-y", 3)
    terminal.press("Down", "Enter")
    terminal.tmux("resize-window", "-x", 200, "-y", 50)
    terminal.wait_for(r"a call CALLS SHARE (ERRNO|TOP CALLERS)")


def test_shows_the_account_and_an_open_rows_stacks(top, workload, daemon, scratch):
    work = workload("causes", "hold", "inotify", 300, cwd=scratch)
    pmusysd = daemon(work)
    pmusysd.create_profile(pids=[work.pid], frequency=997)
    work.go()
    terminal = top(pmusysd.socket, "openat", columns=160, lines=50)
    terminal.wait_for(r"^since start: CPU [\d.]+ms = syscalls \d+%.*^openat ")
    terminal.press("Enter")
    terminal.wait_for(r"= handler \d+%.*CALL PATH.* fsnotify.*FUNCTION")


def test_no_color_and_no_utf8(top, known):
    colored, plain = top(known.socket), top(known.socket, NO_COLOR=1, LC_ALL="C")
    for terminal in (colored, plain):
        terminal.press("t")
        terminal.wait_for("^openat 4000 ")

    assert COLOR.search(colored.screen("-e"))
    assert not COLOR.search(plain.screen("-e"))
    assert re.search(r"[\[;]7m", plain.screen("-e")) and plain.screen().isascii()


def test_pause_holds_the_figures(top, known):
    paused, running = top(known.socket), top(known.socket)
    for terminal in (paused, running):
        terminal.press("t")
        terminal.wait_for("^pread64 300 ")
    paused.press("Space")
    paused.wait_for("PAUSED")

    known.work.go()
    running.wait_for("^pread64 500 ")
    paused.press("r")
    paused.wait_for("▴.*^pread64 300 ")
    paused.press("Space")
    paused.wait_for("^pread64 500 ")


def test_processes_and_cgroups_with_hostile_names(top, calls, daemon, cgroup, request):
    parent = cgroup()
    group = Cgroup(parent.folder / 'a"\x1b]0;x\a<b>')
    group.folder.mkdir()
    request.addfinalizer(group.remove)
    work = calls("name", b"\x1b[2J\n\xff=%s", "hold", "getppid", 777, "hold")
    group.add(work)
    work.go()
    terminal = top(daemon(parent, Measure="all", Syscalls="getppid").socket, "--by", "process", columns=120)
    work.go()

    terminal.press("t")
    terminal.wait_for(re.escape(rf"\x1b[2J\x0a\xff=%s {work.pid} 777 "))
    terminal.press("Enter")
    terminal.wait_for(r"^TOP SYSCALLS[^\n]*\ngetppid 777 ")
    terminal.press("Tab")
    terminal.wait_for(re.escape(r'/a"\x1b]0;x\x07<b> 777 '))
    terminal.press("Enter")
    terminal.wait_for(r"and below · 777 calls")


def test_containers_are_shortened_in_the_middle(top, calls, daemon, cgroup, pod):
    pod.link_log("x" * 55 + "-sidecar", "f6" * 32)
    work = calls("getppid", 777, "hold")
    cgroup(pod.cgroup, "f6" * 32).add(work)
    terminal = top(daemon(pod.top, Measure="all", Syscalls="getppid").socket)
    work.go()

    terminal.press("6", "t")
    terminal.wait_for(r"^shop/web-7d9f/x*\.\.x+-sidecar 777 ")
    terminal.press("Enter")
    terminal.wait_for(r"^TOP SYSCALLS[^\n]*\ngetppid 777 ")


def test_outlives_a_restart_of_the_daemon(top, known):
    terminal = top(known.socket)
    terminal.press("t")
    terminal.wait_for("^pread64 300 ")

    known.kill()
    terminal.wait_for(r"no pmusysd at .*old\.")
    known.start({"Pids": known.work.pid, "Measure": "all"})
    known.work.go()
    assert "no pmusysd" not in terminal.wait_for("has restarted.*^pread64 200 ")


@pytest.mark.needs("root", "btf")
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGHUP], ids=str)
def test_starts_a_private_daemon_and_ends_it(top, calls, end):
    work = calls("getppid", 1234, "hold")
    terminal = top("private", "-p", work.pid)
    terminal.wait_for("private daemon")
    work.go()
    terminal.press("t")
    terminal.wait_for("^getppid 1234 ")

    [private] = children_of(terminal.top_pid())
    os.kill(terminal.top_pid(), end)
    terminal.wait_for(r"status \d")
    command = Path(f"/proc/{private}/cmdline")
    wait_until(lambda: not command.exists() or not command.read_bytes(), "the private daemon to end")


def test_says_what_it_cannot_do(top, known):
    assert "top needs a terminal" in known.pmusys("top", status=64).stderr
    assert "query -I 1000 --by" in known.pmusys("top", "--by", "result", status=64).stderr
    top(known.socket, "--sort", "colour").wait_for("cannot sort by 'colour'.*status 64")
    for kind in ("no-such-type", "dumb"):
        top(known.socket, TERM=kind).wait_for(f"type '{kind}'.*status 64")
    top(known.socket.with_name("missing")).wait_for("no pmusysd at .*status 69")
