"""Signals to mpiexec: the time to save work, the second interrupt, and suspension."""

import os
import signal
from pathlib import Path

import pytest

from runner.waiting import eventually

# Longer than a test may take, so a test that ends has not waited for it.
LONG_GRACE = {"mpi_kill_timeout": "1h"}
STUBBORN = ["sh", "-c", "trap 'echo got' TERM INT; echo ready; while :; do sleep 0.05; done"]


def started(sandbox, *words, params=LONG_GRACE):
    job = sandbox.start(sandbox.mpiexec_command(2, *words, params=params))
    eventually(lambda: job.stdout.count("ready") == 2)
    return job


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["bare", "wrapped"])
def test_a_checkpoint_outlasts_a_peer_that_has_exited(sandbox, program, transport, wrapper):
    job = sandbox.start(sandbox.mpiexec_command(3, *wrapper, program("habits.c"), "checkpoint",
                                                transport=transport, params=LONG_GRACE))
    eventually(lambda: len(list(sandbox.directory.glob("ready-*"))) == 3)
    job.process.terminate()
    result = job.wait()
    assert sorted(result.stdout.splitlines()) == ["rank 1 has saved", "rank 2 has saved"]
    assert result.returncode == 143 and result.stderr.count("weft: ") == 1


def test_one_signal_to_both_mpiexec_and_its_group_is_one_interrupt(sandbox, program):
    """That is how timeout(1) sends it."""
    job = sandbox.start(sandbox.mpiexec_command(2, program("habits.c"), "checkpoint"))
    eventually(lambda: len(list(sandbox.directory.glob("ready-*"))) == 2)
    job.process.terminate()
    os.killpg(job.process.pid, signal.SIGTERM)
    assert job.wait().stdout == "rank 1 has saved\n"


def as_timeout_does(pid, number):
    os.kill(pid, number)
    os.killpg(pid, number)


def by_command_line(pid, number):
    """As pkill -f would, but only in this job."""
    supervisor, = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    for each in (pid, int(supervisor)):
        if b"mpiexec" in Path(f"/proc/{each}/cmdline").read_bytes().split(b"\0")[0]:
            os.kill(each, number)


@pytest.mark.parametrize("send, number, wrapper", [
    (os.kill, signal.SIGTERM, []), (os.killpg, signal.SIGTERM, []),
    (as_timeout_does, signal.SIGTERM, []), (by_command_line, signal.SIGTERM, []),
    (os.killpg, signal.SIGINT, ["setsid"]), (os.killpg, signal.SIGUSR1, []),
])
def test_each_rank_gets_a_signal_once(sandbox, program, send, number, wrapper):
    job = started(sandbox, *wrapper, program("count_signals.c"), int(number))
    send(job.process.pid, number)
    assert job.wait().stdout.count("got") == 2


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_second_interrupt_ends_the_ranks(sandbox, send):
    job = started(sandbox, *STUBBORN)
    send(job.process.pid, signal.SIGINT)
    eventually(lambda: job.stdout.count("got") >= 2)
    send(job.process.pid, signal.SIGINT)
    assert job.wait().returncode == 130 and sandbox.processes() == []


def test_ranks_are_killed_when_their_time_is_up(sandbox):
    job = started(sandbox, *STUBBORN, params={"mpi_kill_timeout": "100ms"})
    job.process.terminate()
    assert job.wait(timeout_s=20).returncode == 143 and sandbox.processes() == []


def test_a_job_whose_ranks_have_gone_does_not_wait(sandbox):
    job = started(sandbox, "sh", "-c", "trap '' TERM; sleep 600 & trap - TERM; echo ready; wait")
    job.process.terminate()
    assert job.wait().returncode == 143 and sandbox.processes() == []


def test_sigtstp_suspends_the_ranks_and_sigcont_resumes_them(sandbox):
    job = started(sandbox, "sh", "-c", "setsid sleep 600 & echo ready $$ $!; wait")
    pids = [job.process.pid, *filter(str.isdigit, job.stdout.split())]

    def stopped():
        return ["(stopped)" in Path(f"/proc/{pid}/status").read_text() for pid in pids]

    for _ in range(2):
        job.process.send_signal(signal.SIGTSTP)
        eventually(lambda: all(stopped()))
        job.process.send_signal(signal.SIGCONT)
        eventually(lambda: not any(stopped()))
    job.process.terminate()
    assert job.wait().returncode == 143
