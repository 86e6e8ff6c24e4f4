"""pmusys compare by instructions, against a counter with no probe beside it."""

import pytest


@pytest.mark.kernel("6.12")
def test_instructions_are_decided_in_three_pairs_and_match_a_plain_counter(guest):
    def plain(command):
        return int(guest.run(f"{command}; perf stat -x, -e instructions {command}").stderr.split(",")[0])

    old, new = "calls access 2000", "calls access 4000"
    guest.use_one_cpu()
    result = guest.run(f"pmusys compare -j -F 0 -e instructions --fail-over instructions=5% -- {old} ::: {new}",
                       status=1).json()

    [rule] = result["rules"]
    assert result["after"]["runs"] == 3, rule
    assert rule["scope"]["after"] - rule["scope"]["before"] == pytest.approx(plain(new) - plain(old), rel=0.2)
