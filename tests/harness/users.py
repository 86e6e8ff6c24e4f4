"""Users other than root. They need no account: the daemon and the kernel go by numbers."""

import contextlib
import dataclasses
import os

from harness.api import Api

GROUP = 61000  # for the daemon's Group=


@dataclasses.dataclass(frozen=True)
class User:
    uid: int
    groups: tuple = ()

    @property
    def options(self):
        """Popen's options to run as this user, whose own group has the same number."""
        return {"user": self.uid, "group": self.uid, "extra_groups": list(self.groups)}

    @contextlib.contextmanager
    def acting(self):
        """Makes this process the user for a moment. A socket keeps the identity that it connected with."""
        groups = os.getgroups()
        os.setgroups(self.groups)
        os.setegid(self.uid)
        os.seteuid(self.uid)
        try:
            yield
        finally:
            os.seteuid(0)
            os.setegid(0)
            os.setgroups(groups)


MEMBER = User(61001, (GROUP,))
SECOND_MEMBER = User(61002, (GROUP,))
THIRD_MEMBER = User(61003, (GROUP,))
OUTSIDER = User(61004)


class UserApi(Api):
    """The daemon's API as one user meets it."""

    def __init__(self, daemon, user):
        super().__init__(daemon.socket)
        self.user = user

    def open(self, *arguments, **options):
        with self.user.acting():
            return super().open(*arguments, **options)
