"""Collectives, windows and file pointers share memory only where messages go through it."""

import pytest

EVERYTHING = {"collectives", "window", "file", "shared_window"}
LOOPBACK = {"btl_tcp_if_include": "lo"}


@pytest.fixture
def features(program):
    return program("shared_memory.c")


def sharing(result):
    """The features for which any rank has mapped shared memory."""
    counts = [line.split() for line in result.stdout.splitlines()]
    assert {feature for feature, _ in counts} == EVERYTHING
    return {feature for feature, segments in counts if int(segments) > 0}


def test_by_default_everything_shares_memory(sandbox, features):
    assert sharing(sandbox.mpiexec(3, features, check=True)) == EVERYTHING


@pytest.mark.parametrize("name, value", [
    ("btl", "tcp,self"), ("btl", "^sm"), ("btl_tcp_priority", 99)])
def test_over_a_network_only_a_shared_window_does(sandbox, features, name, value):
    result = sandbox.mpiexec(3, features, params={name: value, **LOOPBACK}, check=True)
    assert sharing(result) == {"shared_window"}


def test_the_log_says_why_coll_sm_is_not_used(sandbox, features):
    result = sandbox.mpiexec(2, features, transport="tcp", params={"coll_base_verbose": 1},
                             check=True)
    assert "sm declines a team of 2: the btl parameter rules out shared memory" in result.stderr


@pytest.mark.parametrize("odd_rank, shared", [
    (0, {"shared_window"}), (2, {"file", "shared_window"})])  # Rank 0 holds the file pointer.
def test_one_rank_keeps_its_whole_team_on_messages(sandbox, features, odd_rank, shared):
    words = []
    for rank in range(3):
        transports = "self,tcp" if rank == odd_rank else "self,sm,tcp"
        words += [":", "-n", 1, "env", f"WEFT_MCA_btl={transports}", features]
    assert sharing(sandbox.mpiexec(1, *words[3:], params=LOOPBACK, check=True)) == shared


@pytest.mark.parametrize("transports, shared", [
    ("self,sm,tcp", EVERYTHING), ("self,tcp", {"shared_window"})], ids=["sm", "tcp"])
def test_the_rule_holds_within_each_of_several_hosts(cluster, features, transports, shared):
    result = cluster.mpiexec("h1:2,h2:2", "--mca", "btl", transports, features, check=True)
    assert sharing(result) == shared
