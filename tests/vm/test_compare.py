"""pmusys compare by instructions, against a counter with no probe beside it."""

import pytest

CALLS = 2000


def test_instructions_are_decided_in_three_pairs_and_match_a_plain_counter(guest):
    def plain(calls):
        return int(guest.run(f"perf stat -x, -e instructions calls access {calls}").stderr.split(",")[0])

    guest.use_one_cpu()
    rise = plain(CALLS * 23 // 20) - plain(CALLS)
    result = guest.run(f"pmusys compare -j -F 0 -e instructions --fail-over instructions=5% -- "
                       f"calls access {CALLS} ::: calls access {CALLS * 23 // 20}", status=1).json()

    [rule] = result["rules"]
    print(rule, rise)
    assert result["after"]["runs"] == 3, rule
    assert rule["scope"]["after"] - rule["scope"]["before"] == pytest.approx(rise, rel=0.1)
