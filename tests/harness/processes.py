"""Processes that a test starts, and that end with it."""

import contextlib
import json
import os
import re
import signal
import subprocess

from harness import PATIENCE, wait_until

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")


class Result(subprocess.CompletedProcess):
    """A finished command: returncode, stdout and stderr."""

    def check(self, status=0):
        assert self.returncode == status, (
            f"{self.args} exited with {self.returncode}, not {status}\n{self.stdout}\n{self.stderr}")
        return self

    def json(self):
        return json.loads(self.stdout)


class Process(subprocess.Popen):
    """A command in a session of its own, with text pipes unless told otherwise."""

    def __init__(self, *command, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                    "encoding": "utf-8", "errors": "surrogateescape", "start_new_session": True}
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        super().__init__(words, **(defaults | options))

    def finish(self, input=None, timeout=PATIENCE):
        """Waits for the exit and returns a Result."""
        stdout, stderr = self.communicate(input, timeout)
        assert not SANITIZER_REPORT.search(stderr or ""), stderr
        return Result(self.args, self.returncode, stdout, stderr)

    def destroy(self):
        """Kills it and its process group."""
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.kill()
            self.wait()
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            with contextlib.suppress(BrokenPipeError):
                stream.close()


class Held(Process):
    """A process that stops itself (tests/workloads/hold.h) wherever the test needs it to stand still."""

    def wait_for_hold(self):
        """Waits until it stops or exits, which it must do with status 0."""
        flags = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        state = wait_until(lambda: os.waitid(os.P_PID, self.pid, flags), f"{self.args} to stop or exit")
        assert state.si_code == os.CLD_STOPPED or state.si_status == 0, self.finish()

    def release(self):
        """Lets it go on, and returns at once."""
        os.kill(self.pid, signal.SIGCONT)

    def go(self):
        """Lets it run to its next hold, or to its exit."""
        self.release()
        self.wait_for_hold()
