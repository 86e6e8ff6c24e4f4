"""One running QEMU, and the channel to the agent in it (agent.c).

With `-icount sleep=off` an idle arm64 guest skips straight to its next timer, so its clock would race through
watchdogs, idle limits and history while the host thinks. The machine is therefore stopped except during a
request. That guest's `sleep` costs almost nothing, and its clock says nothing about the host's.
"""

import contextlib
import enum
import json
import select
import socket
import struct
import subprocess

# Seconds on the host after which the guest is taken to hang.
PATIENCE = 150

REQUEST = struct.Struct("<III")
REPLY = struct.Struct("<iII")
MASKED_UNITS = ["systemd-firstboot.service", "systemd-random-seed.service", "systemd-update-utmp.service",
                "systemd-journal-flush.service", "systemd-modules-load.service", "ldconfig.service",
                "systemd-tmpfiles-setup-dev.service", "systemd-tmpfiles-clean.timer"]


class Verb(enum.IntEnum):
    PING, START, SIGNAL, WAIT_STOP, WAIT_EXIT = range(5)


class Qemu:
    def __init__(self, machine, kernel, initramfs, console):
        architecture = machine.architecture
        self.console = console
        self.port, their_port = socket.socketpair()
        monitor, their_monitor = socket.socketpair()
        kernel_options = [f"console={architecture.console}", "quiet", "panic=-1", "systemd.unit=agent.service",
                          architecture.kernel_options, machine.kernel_options,
                          *(f"systemd.mask={unit}" for unit in MASKED_UNITS)]
        with their_port, their_monitor, monitor:
            self.process = subprocess.Popen([
                "setpriv", "--pdeathsig", "KILL",
                f"qemu-system-{architecture.cpu}", *architecture.qemu_options.split(), "-smp", str(machine.cpus),
                "-m", "1024", "-nodefaults", "-display", "none", "-nic", "none",
                "-no-reboot", "-kernel", kernel, "-initrd", initramfs, "-append", " ".join(kernel_options),
                "-serial", f"file:{console}",
                "-chardev", f"socket,id=port,fd={their_port.fileno()}",
                "-device", architecture.virtio_serial, "-device", "virtserialport,chardev=port",
                "-chardev", f"socket,id=monitor,fd={their_monitor.fileno()}", "-mon", "monitor,mode=control",
            ], stdin=subprocess.DEVNULL, pass_fds=[their_port.fileno(), their_monitor.fileno()])
            monitor.settimeout(PATIENCE)
            self.monitor = monitor.makefile("rw")
        self.port.settimeout(PATIENCE)
        self.tell("qmp_capabilities")
        self.read_reply()
        self.tell("stop")

    def close(self):
        self.process.kill()
        self.process.wait()
        self.port.close()
        with contextlib.suppress(OSError):
            self.monitor.close()

    def died(self):
        return ConnectionError(f"the test machine has stopped:\n{self.console.read_text(errors='replace')}")

    def tell(self, command):
        if self.process.poll() is not None:
            raise self.died()
        print(json.dumps({"execute": command}), file=self.monitor, flush=True)
        if not any("return" in json.loads(line) for line in self.monitor):
            raise self.died()

    def read(self, size):
        data = bytearray()
        while len(data) < size:
            if not (more := self.port.recv(size - len(data))):
                raise self.died()
            data += more
        return data

    def read_reply(self):
        value, *sizes = REPLY.unpack(self.read(REPLY.size))
        return value, *(self.read(size).decode(errors="surrogateescape") for size in sizes)

    def exchange(self, *requests, timeout=PATIENCE):
        """Sends (verb, job, argument or script) requests at once, of which only the last may be a wait.

        Returns the last reply: a value, standard output and standard error.
        """
        data = b"".join(REQUEST.pack(verb, job, len(argument)) + argument if isinstance(argument, bytes)
                        else REQUEST.pack(verb, job, argument) for verb, job, argument in requests)
        # Queued before the machine runs, so that it finds work at once and has no time to idle.
        queued = self.port.send(data[:4096])
        self.tell("cont")
        try:
            self.port.sendall(data[queued:])
            for _ in requests[1:]:
                self.read_reply()
            if select.select([self.port], [], [], timeout)[0]:
                return self.read_reply()
            self.port.sendall(REQUEST.pack(Verb.PING, 0, 0))
            self.read_reply()
            self.read_reply()
            raise TimeoutError(f"no answer from the test machine in {timeout} s to {requests}")
        finally:
            self.tell("stop")
