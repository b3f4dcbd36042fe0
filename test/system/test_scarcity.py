"""What a host lacks or forbids is either a clear error, or changes nothing but speed."""

import pytest

from runner.jobs import without_sanitizers

VERBOSE = {"btl_base_verbose": 2}


@without_sanitizers
@pytest.mark.parametrize("rank", [0, 1], ids=["sender", "receiver"])
@pytest.mark.parametrize("resource, words", [("descriptors", "ulimit -n"), ("memory", "memory")])
def test_running_out_is_a_clear_error(sandbox, program, transport, resource, words, rank):
    result = sandbox.mpiexec(2, program("scarcity.c"), resource, rank, transport=transport)
    assert 0 < result.returncode < 128
    [message] = result.stderr.splitlines()
    assert words in message and f"rank {rank}" in message


@without_sanitizers
def test_a_job_with_any_number_of_descriptors_runs_or_names_the_limit(sandbox, program, transport):
    for limit in range(8, 64):
        result = sandbox.mpiexec(2, "prlimit", f"--nofile={limit}", program("traffic.c"),
                                 transport=transport)
        if result.returncode == 0:
            break
        assert result.returncode < 128 and "ulimit -n" in result.stderr, (limit, result.stderr)
    assert 8 < limit and result.returncode == 0


def test_shared_memory_needs_no_room_in_dev_shm(cluster, sandbox, program):
    cluster.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", "/dev/shm"], check=True)
    cluster.run(["fallocate", "--length", "1M", "/dev/shm/filler"], check=True)
    result = cluster.run(sandbox.mpiexec_command(4, program("traffic.c"), params=VERBOSE),
                         check=True)
    assert "sm: connected" in result.stderr and "tcp: connected" not in result.stderr
    assert cluster.run(["ls", "-A", "/dev/shm"]).stdout == "filler\n"


@pytest.mark.parametrize("others_too", [False, True], ids=["one-rank", "all-ranks"])
def test_denied_single_copy_changes_nothing(sandbox, program, others_too):
    allowed = [program("traffic.c")]
    denied = [program("without_single_copy.c"), *allowed]
    result = sandbox.mpiexec(1, *denied, ":", "-n", 1, *(denied if others_too else allowed),
                             check=True)
    assert result.stderr == ""


def test_single_copy_may_be_denied_in_mid_message(sandbox, program):
    # The sender's service thread could otherwise bring the rest before a second copy is tried.
    params = {**VERBOSE, "mpi_async_progress": "false"}
    result = sandbox.mpiexec(2, program("denied_midway.c", "-pthread"), params=params, check=True)
    assert "single copies with rank 0 are off: Operation not permitted" in result.stderr


def test_a_small_limit_on_files_is_named(sandbox, program):
    result = sandbox.mpiexec(2, "prlimit", "--fsize=100000", program("traffic.c"), transport="sm")
    assert 0 < result.returncode < 128 and "ulimit -f" in result.stderr
