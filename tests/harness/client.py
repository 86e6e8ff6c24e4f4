"""The real pmusys."""

import os
import subprocess

from harness import PMUSYS, PMUSYSD


class Client:
    """Runs pmusys. With no `socket` it finds no daemon, so `stat` and the like start a private one.

    `env` adds to the environment, `prefix` is a command to run it under, and other options are Popen's,
    such as user=65534, group=65534, extra_groups=[].
    """

    def __init__(self, spawn, public):
        self.spawn = spawn
        self.public = public

    def start(self, *arguments, socket=None, env=None, prefix=(), **options):
        """Returns the running Process."""
        program = self.public(PMUSYS) if "user" in options else PMUSYS
        ours = {"PMUSYS_SOCKET": str(socket or "private"), "PMUSYSD": str(PMUSYSD)}
        return self.spawn(*prefix, program, *arguments, env=os.environ | ours | (env or {}), **options)

    def __call__(self, *arguments, status=0, input=None, **options):
        """Returns the Result, which must have this exit status (None: any)."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        result = self.start(*arguments, **options).finish(input)
        return result if status is None else result.check(status)
