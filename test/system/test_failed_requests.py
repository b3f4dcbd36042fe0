"""A request that fails and ends the job is named with its cause."""

import pytest

CAUSE = "the message from rank 0 with tag 7 has 8 bytes"


@pytest.mark.parametrize("call", ["MPI_Waitall", "MPI_Testall", "MPI_Waitsome", "MPI_Waitany",
                                  "MPI_Request_get_status_some"])
def test_a_fatal_error_among_many_names_the_request_and_the_cause(sandbox, program, call):
    result = sandbox.mpiexec(1, program("failed_request.c"), call)
    assert result.returncode != 0
    [message] = result.stderr.splitlines()
    assert f"{call}: array_of_requests[2] failed: {CAUSE}" in message
    assert "MPI_ERR_TRUNCATE" in message


@pytest.mark.parametrize("words", ["free_early", "free_late", "free_early exchange",
                                   "free_late exchange"])
def test_the_failure_of_a_freed_request_ends_the_job(sandbox, program, words):
    result = sandbox.mpiexec(1, program("failed_request.c"), *words.split())
    assert result.returncode != 0
    assert f"MPI_Request_free: {CAUSE}" in result.stderr
