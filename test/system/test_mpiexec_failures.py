"""A broken job ends with the right status and one message, and leaves nothing behind."""

import os
import signal
import socket
from pathlib import Path

import pytest

from runner.waiting import eventually

HOST = socket.gethostname()
# Each rank starts a process that leaves its session, loses its parent and ignores polite signals.
WITH_STRAY = ["sh", "-c", """(trap '' TERM INT HUP; setsid sleep 600 &); exec "$@" """, "sh"]


@pytest.fixture(autouse=True)
def nothing_remains(sandbox):
    yield
    left = sandbox.processes()
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert left == []


@pytest.fixture
def waiting_job(sandbox, program):
    job = sandbox.start(sandbox.mpiexec_command(3, *WITH_STRAY, program("mishap.c"), "wait"))
    eventually(lambda: job.stdout == "waiting\n")
    return job


def assert_verdict(result, status, *words):
    assert result.returncode == status
    [message] = result.stderr.splitlines()
    for word in ("weft: ", HOST, *words):
        assert word in message


@pytest.mark.parametrize("fate, status, cause", [
    ("kill", 137, "SIGKILL"),
    ("crash", 134, "SIGABRT"),
    ("abort", 7, "MPI_Abort"),
    ("abort-256", 1, "MPI_Abort"),
    ("exit-3", 3, "status 3 without calling MPI_Finalize"),
    ("exit-0", 1, "status 0 without calling MPI_Finalize"),
    ("finalize-and-fail", 5, "exited with status 5"),
])
def test_the_rank_that_failed_is_named(sandbox, program, transport, fate, status, cause):
    result = sandbox.mpiexec(4, program("mishap.c"), fate, transport=transport)
    assert_verdict(result, status, "rank 1", cause)


@pytest.mark.parametrize("peer_does", ["abort", "nothing"])
def test_a_killed_rank_that_dies_slowly_is_named(sandbox, program, peer_does):
    result = sandbox.mpiexec(2, program("habits.c"), "die-slowly", peer_does)
    if result.returncode == 77:
        pytest.skip("this system does not let one rank trace another")
    assert_verdict(result, 137, "rank 1", "SIGKILL")


def test_a_job_ends_at_its_time_limit(sandbox):
    result = sandbox.mpiexec(2, "sleep", "600", env={"MPIEXEC_TIMEOUT": "1"})
    assert result.returncode == 124
    assert "run out of time, after 1 s" in result.stderr


def test_a_time_limit_must_be_a_number(sandbox):
    result = sandbox.mpiexec(2, "echo", "started", env={"MPIEXEC_TIMEOUT": "soon"})
    assert (result.returncode, result.stdout) == (1, "")
    assert "MPIEXEC_TIMEOUT" in result.stderr and "soon" in result.stderr


def test_of_many_aborts_one_is_reported_with_its_own_code(sandbox, program):
    result = sandbox.mpiexec(8, program("mishap.c"), "all-abort")
    assert_verdict(result, result.returncode, f"rank {result.returncode - 10} ")


def test_a_failure_ends_the_ranks_descendants(sandbox, program):
    assert_verdict(sandbox.mpiexec(3, *WITH_STRAY, program("mishap.c"), "kill"), 137, "rank 1")


def test_a_killed_job_leaves_no_file(cluster, sandbox, program):
    cluster.run(["mount", "-t", "tmpfs", "none", "/dev/shm"], check=True)
    result = cluster.run(sandbox.mpiexec_command(3, program("mishap.c"), "kill"),
                         env={"TMPDIR": "/dev/shm", "XDG_RUNTIME_DIR": "/dev/shm"})
    assert result.returncode == 137
    left = cluster.run(["find", "/dev/shm", ".", "-mindepth", 1], check=True).stdout
    assert sorted(left.split()) == ["./home", "./ready-1"]


def test_a_success_ends_them_too(sandbox):
    result = sandbox.mpiexec(2, *WITH_STRAY, "true")
    assert (result.returncode, result.stderr) == (0, "")


def test_a_script_that_outlives_its_mpi_program_hides_nothing(sandbox, program):
    result = sandbox.mpiexec(3, "sh", "-c", "$0 exit-3; sleep 600", program("mishap.c"))
    assert_verdict(result, 1, "rank 1", "without calling MPI_Finalize")


def test_a_rank_that_never_joins_does_not_hang_the_others(sandbox, program):
    result = sandbox.mpiexec(2, program("whereabouts.c"), ":", "-n", 1, "true")
    assert_verdict(result, 1, "rank 2", "without calling MPI_Init")


def test_a_rank_that_fails_after_finalizing_lets_the_others_finish(sandbox, program):
    where = program("whereabouts.c")
    result = sandbox.mpiexec(1, "sh", "-c", "$0; exit 6", where,
                             ":", "-n", 1, "sh", "-c", "$0; sleep 0.3; echo finished", where)
    assert_verdict(result, 6, "rank 0")
    assert "finished" in result.stdout


@pytest.mark.parametrize("words, status, cause", [
    (["absent"], 127, "cannot run absent"),
    (["/etc/passwd"], 126, "Permission denied"),
    (["-wdir", "absent", "true"], 1, "cannot enter absent"),
    (["sh", "-c", "exit 2"], 2, "exited with status 2"),
    (["bash", "-c", "echo nonsense >&$PMI_FD; sleep 600"], 1, "does not serve: nonsense"),
])
def test_a_rank_that_cannot_start_ends_those_that_did(sandbox, words, status, cause):
    result = sandbox.mpiexec(2, "sleep", 600, ":", "-n", 1, *words)
    assert_verdict(result, status, "rank 2", cause)


def test_too_few_descriptors_is_a_clear_error(sandbox):
    result = sandbox.run(["prlimit", "--nofile=64", "mpiexec", "-n", 50, "true"])
    assert result.returncode == 1 and "ulimit -Hn allows 64" in result.stderr
    sandbox.run(["prlimit", "--nofile=64:512", "mpiexec", "-n", 50, "true"], check=True)


@pytest.mark.parametrize("send, number", [
    (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGHUP)])
def test_a_signal_ends_the_job(waiting_job, send, number):
    send(waiting_job.process.pid, number)
    assert_verdict(waiting_job.wait(), 128 + number, number.name)


def test_killing_mpiexec_ends_the_job(sandbox, waiting_job):
    waiting_job.process.kill()
    eventually(lambda: not sandbox.processes())
    assert_verdict(waiting_job.wait(), -signal.SIGKILL, "mpiexec", "was killed")


def test_killing_its_supervisor_ends_the_job(waiting_job):
    pid = waiting_job.process.pid
    os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)
    assert_verdict(waiting_job.wait(), 137, "supervisor")


def test_ranks_can_handle_signals(sandbox):
    script = """trap 'echo USR1' USR1; trap 'echo TERM; exit' TERM
        sleep 600 & echo ready; while :; do wait; done"""
    job = sandbox.start(sandbox.mpiexec_command(2, "sh", "-c", script))
    eventually(lambda: job.stdout.count("ready") == 2)
    job.process.send_signal(signal.SIGUSR1)
    eventually(lambda: job.stdout.count("USR1") == 2)
    job.process.terminate()
    assert job.wait().stdout.split()[2:] == ["USR1", "USR1", "TERM", "TERM"]


def test_a_line_that_every_rank_tells_is_printed_once(sandbox):
    result = sandbox.mpiexec(3, "bash", "-c", f"echo cmd=tell text={b'take care'.hex()} >&$PMI_FD")
    assert (result.returncode, result.stderr) == (0, "take care\n")
