"""The counts that other tests take as known, checked against strace."""

import pytest

from harness import WORKLOADS


@pytest.mark.needs("strace")
def test_steps_make_the_calls_that_they_promise(spawn):
    def strace(*steps):
        summary = spawn("strace", "-qfc", "-U", "name,calls,errors", WORKLOADS / "calls", *steps).finish()
        lines = (line.split() + ["0"] for line in summary.check().stderr.splitlines()[2:-2])
        return {fields[0]: (int(fields[1]), int(fields[2])) for fields in lines}

    start_up = strace()
    counts = strace("open", 100, 7, "pread", 5, 4096, "pread-fresh", 3, 16, "threads", 3, 10, "fork", 2, 4)

    assert counts["openat"] == (start_up["openat"][0] + 100, start_up["openat"][1] + 7)
    assert counts["pread64"][0] == start_up.get("pread64", (0, 0))[0] + 5 + 3
    assert counts["getppid"] == (10 + 20 + 30 + 2 * 4, 0)


def test_a_held_workload_moves_only_when_told(calls):
    work = calls("write", 3, 100, "hold", "write", 2, 100, "hold")

    def bytes_written():
        with open(f"/proc/{work.pid}/io") as io:
            return int(dict(line.split(": ") for line in io)["wchar"])

    assert bytes_written() == 0
    work.go()
    assert bytes_written() == 300
    work.go()
    assert bytes_written() == 500
    work.go()
    work.finish().check()
