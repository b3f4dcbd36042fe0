"""A correct program is clean under its user's checkers, with no suppressions."""

import pytest

from runner.jobs import without_sanitizers
from runner.waiting import eventually

pytestmark = without_sanitizers

VALGRIND = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=9"]
# The sanitizer needs addresses that newer kernels randomise away.
CHECKERS = {"valgrind": (VALGRIND, []),
            "sanitizer": (["setarch", "--addr-no-randomize"], ["-fsanitize=address"])}
checkers = pytest.mark.parametrize("wrapper, flags", CHECKERS.values(), ids=list(CHECKERS))


@checkers
def test_mixed_traffic_is_clean(sandbox, program, source, transport, wrapper, flags):
    traffic = program(source / "test/soak/mixed_traffic.c", *flags)
    result = sandbox.mpiexec(2, *wrapper, traffic, 1, 0, transport=transport, check=True)
    assert result.stderr == ""


def test_loading_every_transport_is_clean(sandbox, program):
    params = {"btl": "^sm", "btl_tcp_if_include": "lo"}
    result = sandbox.mpiexec(2, *VALGRIND, program("unfreed.c"), params=params, check=True)
    assert result.stderr == ""


@checkers
def test_handles_that_are_never_freed_are_no_leak(sandbox, program, wrapper, flags):
    assert sandbox.mpiexec(1, *wrapper, program("unfreed.c", *flags), check=True).stderr == ""


@checkers
def test_memory_that_the_program_loses_is_reported(sandbox, program, wrapper, flags):
    result = sandbox.mpiexec(1, *wrapper, program("unfreed.c", *flags), "lose")
    assert result.returncode != 0 and "777 byte" in result.stderr


def test_a_rank_that_is_asked_for_its_status_is_clean(sandbox, program):
    job = sandbox.start(sandbox.mpiexec_command(2, *VALGRIND, program("mishap.c"), "wait"))
    eventually(lambda: "rank 1 waits in MPI_Recv" in job.stderr)
    assert "==" not in job.stderr
