"""Which component serves a window, what a hang report says of one, and what a target rejects."""

import struct

import pytest

VERBOSE = {"osc_base_verbose": 1}
PUT, UPDATE, UNLOCK = 0, 1, 8  # As in components/osc-message/wire.hpp.


@pytest.fixture
def windows(program):
    return program("windows.c", "-lweft")


def test_the_transport_decides_who_serves_an_allocated_window(sandbox, windows, transport):
    log = sandbox.mpiexec(2, windows, "plain", transport=transport, params=VERBOSE, check=True)
    assert f"{'sm' if transport == 'sm' else 'message'} serves a window of 2" in log.stderr


def test_a_job_without_windows_loads_no_component_for_them(sandbox, windows):
    log = sandbox.mpiexec(2, "env", "LD_DEBUG=files", windows, "none", check=True).stderr
    assert "weft_pml_" in log and "weft_osc_" not in log


def test_a_window_that_nothing_serves_says_why(sandbox, windows):
    result = sandbox.mpiexec(2, windows, "plain", transport="tcp", params={"osc": "sm"})
    assert result.returncode != 0
    assert "messages do not go through shared memory; message: left out" in result.stderr


def test_ranks_with_different_components_are_told(sandbox, windows):
    result = sandbox.mpiexec(1, windows, "plain", ":", "-n", 1, "env", "WEFT_MCA_osc=message",
                             windows, "plain")
    assert result.returncode != 0 and "ranks 0 and 1 have different osc components" in result.stderr


def test_a_hang_report_names_the_holder_of_a_lock(sandbox, windows, transport):
    result = sandbox.mpiexec(2, "--timeout", 1, windows, "stuck", transport=transport)
    assert "rank 1 waits in MPI_Win_lock for rank 0 to release its lock" in result.stderr


def request(kind, *, origin=0, runs=(), size=0, arithmetic=0, data=b""):
    return (struct.pack("=iBxHII", origin, kind, len(runs), size, arithmetic)
            + b"".join(struct.pack("=QqII", *run) for run in runs) + data)


@pytest.mark.parametrize("forged", [
    pytest.param(b"", id="cut-short"),
    pytest.param(request(99), id="unknown-kind"),
    pytest.param(request(UNLOCK, origin=1), id="another-origin"),
    pytest.param(request(PUT, runs=[(0, 0, 8, 1)], size=4, data=bytes(4)), id="runs-too-long"),
    pytest.param(request(PUT, runs=[(0, 0, 8, 1)], size=8, data=bytes(4)), id="data-too-short"),
    pytest.param(request(UPDATE, runs=[(0, 0, 4, 1)], size=4, arithmetic=7, data=bytes(4)),
                 id="unknown-arithmetic"),
])
def test_a_malformed_request_ends_the_job_and_names_its_sender(sandbox, windows, forged):
    result = sandbox.mpiexec(2, windows, "forge", *forged, params={"osc": "message"})
    assert "rank 1 got a malformed one-sided message from rank 0" in result.stderr


def test_a_target_checks_bounds_for_itself(sandbox, windows):
    beyond = request(PUT, runs=[(4, 0, 8, 1)], size=8, data=bytes(8))
    result = sandbox.mpiexec(2, windows, "forge", *beyond, params={"osc": "message"})
    assert "MPI_Win_unlock" in result.stderr and "MPI_ERR_RMA_RANGE" in result.stderr
