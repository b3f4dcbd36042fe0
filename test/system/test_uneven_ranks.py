"""Ranks that differ in components or parameters get the right answer, or a stop that says why.

Components that lack a function are here too, since the same hollow one serves for both.
"""

import pytest

from runner.inspection import PROGRAMS, in_one_line, info


@pytest.fixture
def job(sandbox, program):
    """Runs a case with one rank for each list of variables."""
    def run(case, *ranks, **options):
        words = []
        for variables in ranks:
            words += [":", "-n", 1, "env", *variables, program("uneven.c"), case]
        return sandbox.mpiexec(1, *words[3:], **options)
    return run


@pytest.fixture
def hollow(sandbox):
    """Builds a component into a new folder, and returns the variable that adds it to the path."""
    def build(kind, *flags):
        folder = sandbox.directory / "".join((kind, *flags)).replace("=", "")
        folder.mkdir()
        sandbox.run(["cc", "-shared", "-fPIC", f"-I{sandbox.prefix}/include", f"-DKIND={kind}",
                     "-o", folder / f"weft_{kind}_hollow.so", PROGRAMS / "hollow_component.c",
                     *flags], check=True)
        return f"WEFT_MCA_component_path={folder}"
    return build


def assert_stopped(result, *phrases):
    said = in_one_line(result.stderr)
    assert result.returncode != 0 and "expected" not in said
    assert all(phrase in said for phrase in phrases), said


@pytest.mark.parametrize("odd_rank", [0, 2])
def test_a_coll_component_that_one_rank_leaves_out_is_named(job, odd_rank):
    ranks = [["WEFT_MCA_coll=^tuned"] if rank == odd_rank else [] for rank in range(3)]
    assert_stopped(job("sum", *ranks), f"rank {odd_rank} has coll=^tuned", ", tuned ")


def test_selections_that_open_the_same_components_agree(job):
    job("sum", [], ["WEFT_MCA_coll=sm,tuned"], check=True)


def test_a_coll_component_that_one_rank_lacks_is_named(job, hollow):
    assert_stopped(job("sum", [], [hollow("coll")]), "rank 1 has the coll components [hollow 1, ")


@pytest.mark.parametrize("kind, case", [("coll", "sum"), ("osc", "window")])
def test_two_versions_of_a_component_are_named(job, hollow, kind, case):
    result = job(case, [hollow(kind)], [hollow(kind, "-DVERSION=2")])
    assert_stopped(result, "[hollow 1, ", "[hollow 2, ")


def test_two_versions_of_a_transport_leave_the_pair_to_another(job, hollow):
    result = job("sum", [hollow("btl")], [hollow("btl", "-DVERSION=2")], check=True,
                 params={"mpi_explain": 1, "btl": ""})
    assert "one has hollow 1 and the other has hollow 2" in in_one_line(result.stderr)


def test_ranks_that_prefer_different_transports_use_the_same_one(job):
    params = {"mpi_explain": 1, "btl": "self,sm,tcp", "btl_tcp_if_include": "lo"}
    result = job("sum", [], ["WEFT_MCA_btl_tcp_priority=90"], params=params, check=True)
    assert ": tcp (priority" in result.stderr and ": sm (priority" not in result.stderr


@pytest.mark.parametrize("setting", [
    "pml_weft_flow_window=1k", "pml_weft_flow_peer_limit=1k", "btl_sm_eager_limit=0"])
def test_limits_of_messages_may_differ(job, setting):
    job("sum", [], [f"WEFT_MCA_{setting}"], check=True)
    job("flood", [], [f"WEFT_MCA_{setting}"], check=True)


def test_a_rank_without_an_io_component_fails_the_opening_on_all(job):
    result = job("file", [], ["WEFT_MCA_io=^posix"], check=True)
    assert result.stdout.count('on rank 1, environment (WEFT_MCA_io): io cannot be') == 2


@pytest.mark.parametrize("written", [(None, "basic", None), ("ring", "ring", "basic")])
def test_rules_that_a_tool_writes_unevenly_are_named(job, transport, written):
    ranks = [[f"RULES={rules}"] if rules else [] for rules in written]
    assert_stopped(job("sum_after_a_write", *ranks, transport=transport),
                   "has coll_tuned_allreduce=basic")


def test_an_uneven_write_is_caught_by_a_rank_that_has_moved_on(job):
    assert_stopped(job("bcast_after_a_write", [], ["RULES=chain"]), "has coll_tuned_bcast=chain")


def test_rules_that_all_ranks_write_take_effect(job, transport):
    result = job("sum_after_a_write", *[["RULES=ring"]] * 3, transport=transport, check=True,
                 params={"coll_base_verbose": 2})
    assert "allreduce by ring" in result.stderr


@pytest.mark.parametrize("kind, function", [
    ("boot", "abort"), ("btl", "commit"), ("coll", "start"), ("io", "sync"), ("osc", "unlock"),
    ("osc", "detach"), ("pml", "survey")])
def test_a_component_that_lacks_a_function_is_refused(sandbox, job, hollow, kind, function):
    path = hollow(kind, f"-DMISSING={function}")
    cause = f"its weft_{kind} lacks the required function {function};"
    listed = info(sandbox, env=dict([path.split("=")]))[f"{kind}-hollow"]
    assert not listed["usable"] and cause in listed["reason"]
    case = {"io": "file", "osc": "window"}.get(kind, "sum")
    assert cause in in_one_line(job(case, [path], [path], check=True).stderr)


@pytest.mark.parametrize("function", ["announce", "stage_of", "fence_was_whole"])
def test_a_boot_component_with_a_seed_must_let_ranks_skip_fences(job, hollow, function):
    path = hollow("boot", "-DSEEDED", f"-DMISSING={function}")
    assert_stopped(job("sum", [path]), f"has a seed, but its weft_boot lacks {function};")
