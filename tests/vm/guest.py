"""The test machine as tests see it.

Time stands still in the guest between calls to these methods, for jobs in the background too. To let time
pass there, run("sleep 5"), or wait_until() a shell condition.
"""

import contextlib
import json
import shlex
import signal
import tempfile
import urllib.parse
from pathlib import Path

import image
from harness.processes import Result
from machines import MACHINES
from qemu import PATIENCE, Qemu, Verb

SOCKET = "/run/pmusys/pmusysd.sock"
DROP_IN = "/etc/pmusys/pmusysd.conf.d/test.conf"
UNIT_DROP_IN = "/run/systemd/system/pmusysd.service.d/test.conf"
MAX_JOBS = 256


def as_user(user, script):
    if user is None:
        return script
    identity = f"--reuid {user} --regid {user} --init-groups"
    return f"exec setpriv {identity} bash -o pipefail -c {shlex.quote(script)}"


def words(*arguments):
    return shlex.join(map(str, arguments))


class Job:
    """A shell script in the background. If it is one simple command, `pid` is that command's."""

    def __init__(self, guest, script):
        self.guest = guest
        self.script = script
        self.number = min(set(range(MAX_JOBS)) - guest.jobs.keys())
        self.pid = None
        guest.jobs[self.number] = self

    def request(self, verb, argument=0):
        return verb, self.number, argument

    def start_request(self):
        return self.request(Verb.START, self.script.encode(errors="surrogateescape"))

    def send_signal(self, number):
        self.guest.qemu.exchange(self.request(Verb.SIGNAL, number))

    def wait(self, *first, timeout=PATIENCE):
        """Waits for the exit and returns a Result; a signal gives 128 plus its number."""
        reply = self.guest.qemu.exchange(*first, self.request(Verb.WAIT_EXIT), timeout=timeout)
        del self.guest.jobs[self.number]
        return Result(self.script, *reply)

    def stop(self, number=signal.SIGTERM):
        """Sends a signal to its process group, then waits."""
        return self.wait(self.request(Verb.SIGNAL, number))

    def wait_for_hold(self, *first):
        """Waits until it stops itself, or exits; in that case returns its Result, which must be a success."""
        stopped, _, _ = self.guest.qemu.exchange(*first, self.request(Verb.WAIT_STOP))
        return None if stopped else self.wait().check()

    def go(self):
        """Lets a held job run to its next hold, or to its exit."""
        return self.wait_for_hold(self.request(Verb.SIGNAL, signal.SIGCONT))


class Guest:
    """Scripts run in bash, in /tmp, as root or as `user`: member, member2 or outsider."""

    def __init__(self, kernel, qemu):
        self.kernel = kernel
        self.qemu = qemu
        self.jobs = {}

    def run(self, script, status=0, user=None, timeout=PATIENCE):
        """Returns the Result (returncode, stdout, stderr, json()), which must have this status (None: any)."""
        job = Job(self, as_user(user, script))
        result = job.wait(job.start_request(), timeout=timeout)
        return result if status is None else result.check(status)

    def start(self, script, user=None):
        """Returns a Job, which is killed at the end of the test."""
        job = Job(self, as_user(user, script))
        job.pid, _, _ = self.qemu.exchange(job.start_request())
        return job

    def workload(self, name, *arguments, user=None):
        """Starts a program of tests/workloads, and returns its Job when it first calls hold()."""
        job = self.start(words(name, *arguments), user)
        job.wait_for_hold()
        return job

    def calls(self, *steps, user=None):
        """Starts tests/workloads/calls.c, held before its first step."""
        return self.workload("calls", "hold", *steps, user=user)

    def wait_until(self, condition, seconds=30):
        """Tries a shell condition ten times a second, for at most this long on the guest's clock."""
        self.run(f"for _ in {{0..{int(seconds * 10)}}}; do {{ {condition}; }} && exit; sleep 0.1; done; exit 1")

    def write(self, path, text):
        self.run(f"mkdir -p {words(Path(path).parent)} && printf %s {words(text)} >{words(path)}")

    def start_service(self, config=""):
        """Starts the shipped unit, or restarts it, with this text as a drop-in to its configuration."""
        self.write(DROP_IN, config)
        self.run("systemctl restart pmusysd || { journalctl -u pmusysd -n 30 >&2; exit 1; }")

    def stat(self, *arguments):
        """The report of pmusys stat."""
        self.run(words("pmusys", "stat", "-j", "-o", "/tmp/report", *arguments))
        return self.run("cat /tmp/report").json()

    def use_one_cpu(self):
        """Until the end of the test. QEMU's counters also count what the other CPU runs meanwhile."""
        self.run("echo 0 >/sys/devices/system/cpu/cpu1/online")

    def override_unit(self, settings):
        """Changes keys of the service's [Service] until the end of the test."""
        self.write(UNIT_DROP_IN, f"[Service]\n{settings}\n")
        self.run("systemctl daemon-reload")

    def request(self, method, path, body=None, user=None, **parameters):
        """Asks the service with curl, and returns the status and the JSON (None if there is no body)."""
        url = f"http://localhost{path}" + (f"?{urllib.parse.urlencode(parameters)}" if parameters else "")
        command = ["curl", "-sS", "--unix-socket", SOCKET, "-X", method, "-w", "\n%{http_code}", url]
        if body is not None:
            command += ["--json", json.dumps(body)]
        text, _, status = self.run(words(*command), user=user).stdout.rpartition("\n")
        return int(status), json.loads(text) if text else None

    def get(self, path, **options):
        """The JSON of a reply that must be a 200."""
        status, reply = self.request("GET", path, **options)
        assert status == 200, reply
        return reply

    def create_profile(self, job, **body):
        """Of every call of that job. Returns the profile's path."""
        status, reply = self.request("POST", "/v1/profiles", {"pids": [job.pid], "measure": "all"} | body)
        assert status == 201, reply
        return f"/v1/profiles/{reply['name']}"

    def kill_jobs(self):
        for job in list(self.jobs.values()):
            job.stop(signal.SIGKILL)

    def reset(self):
        """Undoes what a test may have left: jobs, the service, its history and its drop-ins, and offline CPUs."""
        self.kill_jobs()
        self.run(f"""
            for online in /sys/devices/system/cpu/cpu*/online; do echo 1 >$online; done
            if [[ -e /run/pmusys ]]; then
                systemctl stop pmusysd.socket pmusysd.service
                systemctl reset-failed
                rm -rf /run/pmusys /var/lib/pmusys
            fi
            if [[ -e {UNIT_DROP_IN} ]]; then
                rm {UNIT_DROP_IN}
                systemctl daemon-reload
            fi
            rm -f {DROP_IN}""")


@contextlib.contextmanager
def boot(kernel, files=()):
    with tempfile.TemporaryDirectory(prefix="pmusys-guest-") as name:
        folder = Path(name)
        machine = MACHINES[kernel]
        with contextlib.closing(Qemu(machine, *image.make(machine, folder, files), folder / "console")) as qemu:
            yield Guest(kernel, qemu)
