"""How ranks join and leave their job, under Weft's mpiexec and under other launchers."""

import os
import socket
import subprocess
import threading

import pytest

from runner.cluster import HYDRA
from runner.jobs import DEFAULT_TIMEOUT_S

LAUNCHERS = {
    "hydra": [*HYDRA, "-hosts", "h1:2,h2:1", "-n", 3],
    "hydra-one-host": ["mpiexec.hydra", "-n", 3],
    "srun-pmi2": ["srun", "--mpi=pmi2", "-n3"],
    "srun-pmix": ["srun", "--mpi=pmix", "-n3"],
}
WRAPPER = ["sh", "-c", '"$@"; exit', "sh"]


@pytest.fixture
def paces(program):
    return program("paces.c")


@pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=list(LAUNCHERS))
@pytest.mark.parametrize("way", ["in-turn", "keep", "at-exit"])
def test_sessions_start_independently_under_other_launchers(slurm, paces, launcher, way):
    result = slurm.run([*launcher, paces, way], check=True)
    assert (result.stdout, result.stderr) == ("3 ranks\n", "")


@pytest.mark.parametrize("name", ["mpi_explain", "mpi_preconnect", "mpi_summary"])
def test_a_session_starts_alone_though_a_parameter_concerns_all_ranks(sandbox, paces, name):
    result = sandbox.mpiexec(3, paces, "in-turn", params={name: "true"}, check=True)
    assert result.stdout == "3 ranks\n"
    assert ("weft: " in result.stderr) == (name != "mpi_preconnect")


@pytest.mark.parametrize("words", [["_exit"], ["exec"], ["_exit", *WRAPPER]], ids="-".join)
def test_a_rank_may_vanish_after_its_last_session(sandbox, paces, transport, words):
    result = sandbox.mpiexec(2, *words[1:], paces, words[0], transport=transport, check=True)
    assert (result.stdout, result.stderr) == ("1275\n", "")


def test_programs_with_sessions_may_follow_each_other(sandbox, paces):
    result = sandbox.mpiexec(3, "sh", "-ec", '"$0" in-turn; "$0" keep; "$0" in-turn', paces,
                             check=True)
    assert result.stdout == "3 ranks\n" * 3


def test_a_member_that_never_starts_mpi_is_named(sandbox, paces):
    result = sandbox.mpiexec(2, paces, "absent")
    assert result.returncode == 1 and "rank 1 exited without starting MPI" in result.stderr


def test_a_rank_may_outlast_the_timeout_of_a_fence_in_pmix(slurm, paces):
    slurm.run(["srun", "--mpi=pmix", "-N2", "-n2", paces, "slow-end"],
              env={"SLURM_PMIX_TIMEOUT": 1}, check=True)


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="it needs the first two CPUs")
def test_the_launcher_is_found_behind_a_wrapper_that_is_bound(cluster, program):
    bound = ["sh", "-c", 'exec taskset -c $((PMI_RANK % 2)) "$@"', "sh", *WRAPPER]
    result = cluster.run([*HYDRA, "-hosts", "h1:2,h2:2", "-n", 4, *bound,
                          program("launcher_process.c", "-rdynamic")], check=True)
    assert result.stdout.splitlines() == ["hydra_pmi_proxy roomy"] * 4


class TardyLauncher:
    """A PMI server for two ranks. It holds rank 1 in the last barrier for a while after rank 0 has
    left, as Slurm does when it has to send a release again."""

    ANSWERS = {"init": "response_to_init rc=0", "get_my_kvsname": "my_kvsname kvsname=job",
               "get_maxes": "maxes keylen_max=64 vallen_max=1024", "get_appnum": "appnum appnum=0",
               "get_universe_size": "universe_size size=2", "finalize": "finalize_ack",
               "put": "put_result rc=0", "barrier_in": "barrier_out"}
    BARRIERS = 4
    DELAY_S = 4

    def __init__(self):
        self.store = {}
        self.barrier = threading.Barrier(2, timeout=DEFAULT_TIMEOUT_S)
        self.has_held_back = False

    def serve(self, rank, connection):
        barriers = 0
        for line in connection.makefile():
            fields = dict(word.split("=", 1) for word in line.split())
            answer = self.ANSWERS.get(fields["cmd"], "get_result rc=1")
            if fields["cmd"] == "put":
                self.store[fields["key"]] = fields["value"]
            if fields["cmd"] == "get" and fields["key"] in self.store:
                answer = f"get_result rc=0 value={self.store[fields['key']]}"
            if fields["cmd"] == "barrier_in":
                self.barrier.wait()
                barriers += 1
                if (rank, barriers) == (1, self.BARRIERS):
                    self.has_held_back = not threading.Event().wait(self.DELAY_S)
            connection.sendall(f"cmd={answer}\n".encode())


def test_the_last_fence_may_release_a_rank_seconds_after_its_peer(sandbox, program):
    launcher = TardyLauncher()
    ranks = []
    for rank in range(2):
        ours, theirs = socket.socketpair()
        threading.Thread(target=launcher.serve, args=(rank, ours), daemon=True).start()
        place = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": str(rank), "PMI_SIZE": "2"}
        with theirs:
            ranks.append(subprocess.Popen([program("whereabouts.c")], pass_fds=[theirs.fileno()],
                                          env=sandbox.environment | place))
    try:
        assert [rank.wait(DEFAULT_TIMEOUT_S) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    assert launcher.has_held_back
