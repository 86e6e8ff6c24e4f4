"""A real pmusysd with a socket, a configuration and a log of its own."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import PATIENCE, PMUSYSD, wait_until
from harness.api import Api
from harness.processes import SANITIZER_REPORT, Process


class Daemon(Api):
    def __init__(self, folder, client):
        super().__init__(folder / "socket")
        self.config_path = folder / "pmusysd.conf"
        self.log_path = folder / "log"
        self.client = client
        self.process = None

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def perf_events(self):
        """How many it holds, apart from those behind its tracepoints."""
        held = 0
        for path in Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # a connection that has just closed
                held += "perf_event" in os.readlink(path)
        return held - 2 * (self.status()["attachment"] == "tracepoint")

    def configure(self, text):
        """Writes the configuration file. The default profile gets its scope from --set."""
        for section in re.split(r"^(?=\[)", text, flags=re.M):
            if re.match(r"\[Profile (?!default\])", section):
                scoped = re.search(r"^(Pids|Cgroups)=\S", section, flags=re.M)
                assert scoped, f"only the test machine may be measured as a whole:\n{section}"
        self.config_path.write_text(text)

    def start(self, settings, prefix=(), **options):
        """Returns once the socket answers."""
        command = [*prefix, PMUSYSD, "--config", self.config_path, "--socket", self.socket]
        for key, value in settings.items():
            command += ["--set", f"{key}={value}"]
        with self.log_path.open("a") as log:
            self.process = Process(*command, stdout=log, stderr=subprocess.STDOUT, **options)
        wait_until(lambda: self.process.poll() is not None or self.answers(), "pmusysd to answer")
        assert self.process.returncode is None, f"pmusysd exited with {self.process.returncode}:\n{self.log}"

    def pmusys(self, *arguments, **options):
        """Runs the client against this daemon."""
        return self.client(*arguments, socket=self.socket, **options)

    def reload(self, text=None):
        """Sends SIGHUP, after writing a new configuration if one is given. It does not wait."""
        if text is not None:
            self.configure(text)
        self.process.send_signal(signal.SIGHUP)

    def wait_for_log(self, pattern):
        return wait_until(lambda: re.search(pattern, self.log), f"/{pattern}/ in the daemon's log")

    def kill(self):
        self.process.destroy()

    def stop(self):
        """Ends it with SIGTERM. Unless the test has already seen it exit, it must exit with 0."""
        if self.process is None:
            return
        try:
            if self.process.returncode is None:
                self.process.terminate()
                assert self.process.wait(PATIENCE) == 0, f"pmusysd exited with {self.process.returncode}"
            assert not SANITIZER_REPORT.search(self.log), "a sanitizer reported in pmusysd"
        finally:
            self.process.destroy()
            print(f"pmusysd's log:\n{self.log}")
