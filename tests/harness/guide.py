"""The commands of docs/guide.md."""

import re

from harness import SOURCE

# The one section that needs systemd and kprobes, and so runs in the test machine.
SECCOMP = "What a seccomp filter costs"
# It has only a transcript. The test machine has a test of the same program.
PROGRAMS = "What a BPF program costs"
# Likewise.
INCIDENT = "What happened at 14:32?"
# Its first command is for each of several boots, and the others for when those are done.
KERNELS = "Two kernels"


def scripts(guide=None):
    """For each section's title, its commands as one bash script that stops at a failure."""
    sections = re.split(r"^## (.*)\n", guide or (SOURCE / "docs/guide.md").read_text(), flags=re.M)[1:]
    return {title: "set -eo pipefail\n" + "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
            for title, text in zip(sections[::2], sections[1::2])}
