"""Some kernels do not fire sched_switch for every switch, which other tracers see too. pmusys then reports a
lost call, and an exact total comes out short. A test that fails after such a report is run again."""

import re

LOSS = re.compile(r'"unpaired": ?[1-9]|could not be followed')
# What --only-rerun in setup.cfg looks for.
REMARK = " (a switch went unseen)"

seen: list[str] = []


def note(text):
    """Takes anything that pmusys has said."""
    seen.extend(LOSS.findall(text))
