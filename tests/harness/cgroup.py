"""A cgroup that a test made."""

from harness import machine, wait_until


class Cgroup:
    def __init__(self, folder):
        self.folder = folder
        self.path = "/" + str(folder.relative_to(machine.cgroup_root()))

    def add(self, process):
        (self.folder / "cgroup.procs").write_text(str(process.pid))

    def remove(self):
        if self.folder.exists():
            (self.folder / "cgroup.kill").write_text("1")
            events = self.folder / "cgroup.events"
            wait_until(lambda: "populated 0" in events.read_text(), f"{self.path} to empty")
            self.folder.rmdir()
