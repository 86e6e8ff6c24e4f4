"""What the API learns of a client from the kernel, which differs before and after Linux 6.5, under the unit."""

import signal

import pytest

from guest import SOCKET, words


def own_profiles(guest):
    return [each for each in guest.get("/v1/profiles")["profiles"] if not each["configured"]]


@pytest.mark.kernel("6.12")
def test_a_member_measures_its_own_until_its_client_is_killed(guest):
    guest.start_service("[Profile default]\nComms=nothing\nEvents=instructions\n")
    own = guest.calls("getppid", 7, "hold", user="member")
    other = guest.calls("getppid", 100, "hold", user="member2")

    status, reply = guest.request("POST", "/v1/profiles", {"pids": [other.pid]}, user="member")
    assert (status, reply["error"]["code"]) == (403, "not-permitted")
    guest.run("pmusys status", user="outsider", status=77)

    client = guest.start("pmusys stat -a getppid -e instructions --by process,comm", user="member")
    guest.wait_until(words("curl", "-s", "--unix-socket", SOCKET, "localhost/v1/profiles") + " | grep -q owner_exit")
    [profile] = own_profiles(guest)
    own.go()
    other.go()
    report = guest.get(f"/v1/profiles/{profile['name']}/report", by="process", comm="calls")
    assert {each["pid"]: each["calls"] for each in report["rows"]} == {own.pid: 7}

    client.stop(signal.SIGKILL)
    guest.run("sleep 2")
    assert own_profiles(guest) == []
