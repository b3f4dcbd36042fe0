"""Programs between the launcher and a rank, and programs that a rank starts."""

import sys

import pytest

CLOSING = [sys.executable, "-c",
           "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:]).returncode)"]
# The program finds another socket under the launcher's number.
REUSING = [sys.executable, "-c", """import os, socket, subprocess, sys
number = int(os.environ["PMI_FD"])
os.dup2(socket.socket().detach(), number)
os.execv(sys.argv[1], sys.argv[1:])"""]


def places(result):
    return sorted(line.split()[0] for line in result.stdout.splitlines())


@pytest.mark.parametrize("wrapper", [
    CLOSING, [*CLOSING, *CLOSING], [*CLOSING, "setsid", "--wait"], REUSING,
    ["bash", "-c", 'eval "exec $PMI_FD>&-"; exec "$0"'],
], ids=["subprocess", "twice", "setsid", "reusing", "exec"])
def test_a_wrapper_may_close_descriptors(sandbox, program, wrapper):
    result = sandbox.mpiexec(2, *wrapper, program("whereabouts.c"), check=True)
    assert places(result) == ["0/2", "1/2"]


def test_a_script_may_run_programs_with_and_without_such_a_wrapper(sandbox, program):
    result = sandbox.mpiexec(2, "sh", "-c", '$0 && "$@" $0 && $0', program("whereabouts.c"),
                             *CLOSING, check=True)
    assert places(result) == ["0/2"] * 3 + ["1/2"] * 3


@pytest.mark.parametrize("wrapper", [["env", "-i"], [*CLOSING, "env", "-i"]], ids=["exec", "child"])
def test_a_wrapper_that_clears_the_environment_is_named(sandbox, program, wrapper):
    result = sandbox.mpiexec(2, *wrapper, program("whereabouts.c"))
    assert result.returncode != 0 and "such as env -i" in result.stderr and result.stdout == ""


def test_a_cleared_environment_is_no_fault_where_one_rank_is_right(sandbox, program):
    alone = ["env", "-i", program("whereabouts.c")]
    assert places(sandbox.mpiexec(1, *alone, check=True)) == ["0/1"]
    alone.insert(2, "WEFT_MCA_boot_single_force=true")
    assert places(sandbox.mpiexec(2, *alone, check=True)) == ["0/1"] * 2


def test_a_failure_behind_such_a_wrapper_is_reported(sandbox, program):
    result = sandbox.mpiexec(2, *CLOSING, program("mishap.c"), "abort")
    assert result.returncode == 7 and "MPI_Abort" in result.stderr


@pytest.mark.parametrize("command, expected", [
    ("{}", ["0/1"]),
    ("env -u WEFT_PLACE_TAKEN {}", ["0/1"]),  # As with an environment from before MPI_Init.
    ("env -i {}", ["0/1"]),
    ("(setsid {} &) | cat", ["0/1"]),
    ("mpiexec -n 2 {}", ["0/2", "1/2"]),
], ids=["plain", "old-environment", "no-environment", "background", "mpiexec"])
def test_a_tool_that_a_rank_starts_is_a_job_of_its_own(sandbox, program, command, expected):
    result = sandbox.mpiexec(2, program("habits.c"), "tool",
                             command.format(program("whereabouts.c")), check=True)
    assert places(result) == sorted(expected * 2) and result.stderr == ""
