"""Each algorithm is forced, must show in the log, and must give what coll/basic gives.

The model in test/mpi/collective_model.h is the common reference for both.
"""

import re

import pytest

KINDS = ("barrier bcast gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv "
         "alltoallw reduce allreduce reduce_scatter reduce_scatter_block scan exscan").split()
TUNED = {
    "bcast": ["tree", "chain", "scatter_allgather"],
    "reduce": ["tree", "chain", "halving_doubling"],
    "allreduce": ["recursive_doubling", "halving_doubling", "ring"],
    "reduce_scatter": ["recursive_doubling", "pairwise"],
    "scan": ["recursive_doubling"],
    "gather": ["binomial"],
    "scatter": ["binomial"],
    "allgather": ["bruck", "ring"],
    "allgatherv": ["ring"],
    "alltoall": ["bruck", "pairwise"],
    "alltoallv": ["pairwise"],
}
SHARED_RULES = {"exscan": "scan", "reduce_scatter_block": "reduce_scatter",
                "alltoallw": "alltoallv"}
SHARED_MEMORY = [
    ("barrier", "barrier", {}),
    ("barrier", "through_first_rank", {"coll_sm_flat_limit": 1}),
    ("bcast", "bcast", {}),
    ("reduce", "reduce_at_root", {}),
    ("reduce", "reduce_in_slices", {"coll_sm_slice_threshold": 0}),
    ("allreduce", "reduce_everywhere", {}),
    ("allreduce", "through_first_rank", {"coll_sm_flat_limit": 1}),
    ("allreduce", "reduce_in_slices", {"coll_sm_slice_threshold": 0}),
    ("reduce_scatter", "reduce_scatter", {}),
    ("reduce_scatter_block", "reduce_scatter", {}),
    ("gather", "gather", {}),
    ("scatter", "scatter", {}),
    ("allgather", "allgather", {}),
    ("alltoall", "alltoall", {}),
]
HOSTS = "h1:3,h2:3,h3:3"
# An eager send copies its buffer at once, which would hide an algorithm that reuses it too soon.
LONG_SENDS_WAIT = {"btl_sm_eager_limit": 256}


@pytest.fixture
def runs(program):
    return program("collective_runs.c")


@pytest.fixture
def logged(sandbox, runs):
    def run(ranks, case, kind, *flags, **params):
        return sandbox.mpiexec(ranks, *flags, runs, case, env={"KIND": kind}, check=True,
                               params={"coll_base_verbose": 2, **params}).stderr
    return run


def team_sizes(log, text):
    return {int(size) for size in re.findall(rf"{text} in a team of (\d+)", log)}


@pytest.mark.parametrize("kind", KINDS)
def test_basic_matches_the_model_on_1_to_9_ranks(logged, kind):
    log = logged(9, "in_teams_of_every_size", kind, coll="basic", **LONG_SENDS_WAIT)
    assert set(re.findall(r"(\w+) serves a team", log)) == {"basic"}


def test_no_tuned_algorithm_is_left_out(sandbox):
    listing = sandbox.run(["weft_info", "--param", "coll", "tuned"], check=True).stdout
    rule_lists = re.findall(r"Rules for (\w+); the first that fits chooses among (.*?), basic\.",
                            " ".join(listing.split()))
    assert {rules: names.split(", ") for rules, names in rule_lists} == TUNED


@pytest.mark.parametrize("kind, algorithm", [
    (kind, algorithm) for kind in KINDS
    for algorithm in TUNED.get(SHARED_RULES.get(kind, kind), [])])
def test_tuned_matches_the_model_on_1_to_9_ranks(logged, kind, algorithm):
    rules = SHARED_RULES.get(kind, kind)
    log = logged(9, "in_teams_of_every_size", kind, coll="tuned", coll_tuned_segment_size=500,
                 **LONG_SENDS_WAIT, **{f"coll_tuned_{rules}": algorithm})
    assert team_sizes(log, f"tuned: {rules} by {algorithm}") == set(range(2, 10))


@pytest.mark.parametrize("ring_size", ["1KiB", "512KiB"])
@pytest.mark.parametrize("kind, algorithm, params", SHARED_MEMORY,
                         ids=[f"{kind}-{algorithm}" for kind, algorithm, _ in SHARED_MEMORY])
def test_sm_matches_the_model_on_1_to_9_ranks(logged, kind, algorithm, params, ring_size):
    log = logged(9, "in_teams_of_every_size", kind, coll="sm", coll_sm_warm_up_calls=0,
                 coll_sm_ring_size=ring_size, **params)
    assert team_sizes(log, f"sm: {algorithm}") == set(range(2, 10))


@pytest.mark.parametrize("kind, algorithm, sizes", [
    ("scan", "scan", {2}),
    ("exscan", "scan", {2}),
    # The other teams make their long calls persistent, and those are still warming up.
    ("allgather", "allgather_in_pieces", {2, 4, 5, 7, 8}),
    ("allgatherv", "allgather_in_pieces", {2, 4, 5, 7, 8}),
])
def test_sm_matches_the_model_where_it_serves_only_some_calls(logged, kind, algorithm, sizes):
    log = logged(9, "in_teams_of_every_size", kind, coll="sm", coll_sm_warm_up_calls=0,
                 coll_sm_ring_size="1KiB")
    assert team_sizes(log, f"sm: {algorithm}") == sizes


@pytest.mark.parametrize("kind", ["bcast", "reduce", "allreduce", "allgather", "alltoall"])
def test_sm_matches_the_model_between_far_cores(logged, kind):
    log = logged(4, "in_teams_of_every_size", kind, coll="sm", coll_sm_warm_up_calls=0,
                 mpi_far_latency=0)
    assert team_sizes(log, "sm: [a-z_]+") == {2, 3, 4}


def test_a_quiet_team_gets_no_shared_memory(logged):
    log = logged(4, "short_then_long", "allreduce")
    assert "sm serves a team of 4" in log and "shares memory" not in log


def test_one_rank_at_its_limit_keeps_the_whole_team_on_messages(logged):
    log = logged(3, "in_two_teams_that_overlap", "allreduce", coll_sm_team_limit=1)
    # Once for the blocking calls, and once for the nonblocking ones.
    assert log.count("a team of 2 now shares memory") == 2
    assert log.count("a team of 2 cannot share memory") == 2


def test_rules_from_a_file_replace_the_defaults(sandbox, logged):
    (sandbox.directory / "rules.yaml").write_text("""
coll:
  tuned:
    allreduce:
      - recursive_doubling ranks>4
      - ring ranks=4 bytes <= 1KiB
      - halving_doubling
""")

    def choices(*flags):
        return re.findall(r"allreduce by (\w+)", logged(4, "short_then_long", "allreduce", *flags))

    assert choices() == ["recursive_doubling"] * 2
    assert choices("--params", "rules.yaml") == ["ring", "halving_doubling"]


@pytest.mark.parametrize("rules, rule, complaint", [
    ("bcast", "ring", "the algorithms are tree, chain, scatter_allgather, basic"),
    ("bcast", "tree size>4", 'expected ranks or bytes at "size>4"'),
    ("bcast", "tree ranks 4", "expected <, <=, =, >= or >"),
    ("bcast", "tree bytes>", "expected a number below 2^32 at the end"),
    ("bcast", "tree bytes>-1", "expected a number"),
    ("bcast", "tree ranks>8 ranks<4", "no call can fit"),
    ("allgatherv", "ring bytes>1KiB", "only ranks can decide"),
])
def test_a_bad_rule_stops_the_job_and_is_named(sandbox, runs, rules, rule, complaint):
    (sandbox.directory / "rules.yaml").write_text(f"coll:\n  tuned:\n    {rules}: ['{rule}']\n")
    result = sandbox.mpiexec(2, "--params", "rules.yaml", runs, "short_then_long",
                             env={"KIND": rules})
    assert result.returncode != 0 and "finished" not in result.stdout
    assert "rules.yaml:3" in result.stderr and f'"{rule}"' in result.stderr
    assert result.stderr.count(complaint) == 1


@pytest.mark.parametrize("deal", [1, 3], ids=["in_runs", "dealt"])
@pytest.mark.parametrize("kind", ["barrier", "bcast", "reduce", "allreduce", "allgather"])
def test_hier_matches_the_model_on_1_to_9_ranks(cluster, runs, kind, deal):
    log = cluster.mpiexec(HOSTS, "--mca", "coll_base_verbose", 2,
                          "--mca", "coll_sm_warm_up_calls", 0, "env", f"KIND={kind}",
                          f"DEAL={deal}", runs, "in_teams_of_every_size", check=True).stderr
    # A smaller team is on one host, or has one rank on each. The first call is a barrier.
    assert all(log.count(f"hier: a call in a team of {size} ") > 20 for size in range(4, 10))
    assert "now shares memory" in log


def test_hier_gives_a_sum_the_same_bits_in_every_call_and_form(cluster, program, source):
    cluster.mpiexec("h1:3,h2:1,h3:2", program(source / "test/mpi/reduction_bits.c"),
                    "a_sum_has_the_same_bits_in_every_call_and_form", check=True)


@pytest.mark.parametrize("kind, mebibytes", [
    ("bcast", 2), ("reduce", 2), ("allreduce", 4), ("allgather", 18)])
def test_hier_crosses_the_network_once_for_each_host(cluster, runs, kind, mebibytes):
    def received_so_far():
        tables = (cluster.run(["cat", "/proc/net/dev"], host=host, check=True).stdout
                  for host in ("h1", "h2", "h3"))
        return sum(int(count) for table in tables
                   for name, count in re.findall(r"(\S+):\s*(\d+)", table) if name != "lo")

    def traffic_mib(*flags):
        before = received_so_far()
        cluster.mpiexec(HOSTS, *flags, "env", f"KIND={kind}", "DEAL=3", runs,
                        "once_with_a_mebibyte", check=True)
        return (received_so_far() - before) / 2**20

    assert mebibytes <= traffic_mib() < 1.3 * mebibytes < traffic_mib("--mca", "coll", "^hier")


@pytest.mark.parametrize("transports", ["self,sm,tcp", "self,tcp"])
@pytest.mark.parametrize("hosts, case", [
    ("h1:2,h2", "a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one"),
    ("h1:2,h2", "starting_a_nonblocking_call_waits_for_nobody"),
    ("h1:2,h2:2", "many_outstanding_calls_complete_in_any_order"),
    ("h1:2,h2:2", "ranks_may_start_persistent_calls_in_different_orders")])
def test_hier_lets_calls_overlap(cluster, sandbox, program, source, transports, hosts, case):
    result = cluster.mpiexec(hosts, "--mca", "btl", transports, "--mca", "coll_base_verbose", 2,
                             "env", f"TEST_DIRECTORY={sandbox.directory}",
                             program(source / "test/mpi/collectives.c"), case, check=True)
    assert "hier: a call in a team" in result.stderr
