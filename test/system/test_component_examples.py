"""The example of each kind of component does its job, and weft_coll_check finds faults."""

import re
import subprocess

import pytest

from runner.build import SOURCE
from runner.jobs import without_sanitizers

EXAMPLES = SOURCE / "examples/components"
KINDS = {"chain": "coll", "board": "osc", "direct": "io", "eager": "pml", "folder": "boot",
         "vault": "accelerator"}


@pytest.fixture
def install(sandbox, prefix):
    """Compiles an example, perhaps after some edits, and returns the parameter that finds it."""
    def compile_example(name, *edits):
        text = (EXAMPLES / f"{name}.c").read_text()
        for right, wrong in zip(edits[::2], edits[1::2]):
            assert text.count(right) == 1
            text = text.replace(right, wrong)
        strictly = [] if edits else ["-pedantic", "-Wall", "-Wextra", "-Werror"]
        subprocess.run(["cc", "-std=c11", *strictly, "-shared", "-fPIC", f"-I{EXAMPLES}",
                        f"-I{prefix}/include", "-xc", "-", f"-L{prefix}/lib", "-lweft",
                        "-o", sandbox.directory / f"weft_{KINDS[name]}_{name}.so"],
                       input=text, text=True, check=True)
        return {"component_path": sandbox.directory}
    return compile_example


def test_every_kind_has_an_example_in_c(sandbox):
    listing = sandbox.run(["weft_info", "base_verbose", "--parsable"], check=True).stdout
    examples = "".join(file.read_text() for file in EXAMPLES.glob("*.c"))
    assert set(re.findall(r'\.kind = "(\w+)"', examples)) == set(
        re.findall(r"(\w+)_base_verbose", listing))


def run_cases(sandbox, program, file, pattern, params):
    """Runs those cases of test/mpi whose names match, and returns what they have logged."""
    source = SOURCE / "test/mpi" / file
    cases = re.findall(rf'(?m)^TEST\((\w*(?:{pattern})\w*), .ranks = "[\d ]*?(\d+)"',
                       source.read_text())
    assert len(cases) >= pattern.count("|") + 1
    results = []
    for case, ranks in cases:
        (folder := sandbox.directory / case).mkdir()
        results.append(sandbox.mpiexec(int(ranks), program(source), case, params=params, check=True,
                                       cwd=folder,
                                       env={"TEST_SCALE_DOWN": 20, "TEST_DIRECTORY": folder}))
    assert all("rank 0 finished" in result.stdout for result in results)
    return "".join(result.stderr for result in results)


def test_the_example_pml_matches_messages(sandbox, program, install):
    params = install("eager") | {"pml": "eager", "pml_base_verbose": 1}
    assert "using eager" in run_cases(sandbox, program, "point_to_point.c", "probe|truncat|order",
                                      params)
    sandbox.mpiexec(3, program("traffic.c"), params=params, check=True)


def test_the_example_osc_serves_windows(sandbox, program, install):
    assert "board: serves" in run_cases(sandbox, program, "one_sided_passive.c", "exclusive|atomic",
                                        install("board") | {"osc_base_verbose": 2})


def test_the_example_io_serves_files(sandbox, program, install):
    assert "direct: has opened" in run_cases(sandbox, program, "io.c", "shared|atomic|delete_on",
                                             install("direct") | {"io_base_verbose": 2})


def test_a_job_that_tolerates_failures_does_without_components_that_do_not(sandbox, program,
                                                                           install):
    params = install("chain") | install("direct") | {"mpi_ft_enable": 1}
    result = sandbox.mpiexec(4, program("ulfm.c"), "revocation", params=params, check=True)
    assert result.stderr.count("the coll component chain cannot tolerate failures") == 1
    result = sandbox.mpiexec(4, program("ulfm.c"), "files", params=params)
    assert result.returncode != 0 and not (sandbox.directory / "ulfm.dat").exists()


def test_the_example_boot_makes_a_job_without_a_launcher(sandbox, program, install):
    (sandbox.directory / "job").mkdir()
    env = {"WEFT_MCA_component_path": install("folder")["component_path"], "JOB_FOLDER": "job",
           "JOB_SIZE": 3}
    ranks = [sandbox.start([program("whereabouts.c")], env=env | {"JOB_RANK": rank})
             for rank in range(3)]
    assert [rank.wait(check=True).stdout.split()[0] for rank in ranks] == ["0/3", "1/3", "2/3"]


@without_sanitizers
def test_the_example_accelerator_reaches_memory_that_the_cpu_cannot(sandbox, program, install):
    params, base = install("vault"), 32 << 40
    sandbox.mpiexec(2, program("vault_user.c"), base, check=True,
                    params=params | {"accelerator_vault_base": base})
    assert "SIGSEGV" in sandbox.mpiexec(2, program("vault_user.c"), base, params=params).stderr


# ---- weft_coll_check ----

def verdicts(result):
    return {name: word for word, name in re.findall(r"(?m)^(ok|skip) +(\S+)", result.stdout)}


def test_the_example_collective_keeps_the_contract(sandbox, install):
    result = sandbox.mpiexec(3, "weft_coll_check", "chain", "results", "barrier", "no-wait",
                             "teams", params=install("chain"), check=True)
    assert verdicts(result) == {"results": "ok", "barrier": "skip", "no-wait": "ok", "teams": "ok"}


@pytest.mark.parametrize("component, ranks, least", [
    ("basic", 3, 14), ("tuned", 4, 8), ("sm", 2, 7)])
def test_wefts_own_components_keep_the_contract(sandbox, component, ranks, least):
    result = sandbox.mpiexec(ranks, "weft_coll_check", "--timeout", 60, component, check=True)
    assert list(verdicts(result).values()).count("ok") >= least and result.stderr == ""


def test_the_suite_runs_across_hosts(cluster):
    result = cluster.mpiexec("h1:2,h2", "weft_coll_check", "hier", "barrier", "bits", "no-wait",
                             check=True)
    assert verdicts(result) == {"barrier": "ok", "bits": "ok", "no-wait": "ok"}


def test_the_manual_describes_every_check(sandbox, source):
    usage = sandbox.run(["weft_coll_check", "--help"], check=True).stdout
    manual = (source / "tools/weft_coll_check/weft_coll_check.1").read_text().replace("\\-", "-")
    names = re.findall(r"(?m)^  (\w\S+) ", usage)
    assert len(names) > 10 and all(f".TP\n.B {name}\n" in manual for name in names)


@pytest.mark.parametrize("words, cause", [
    ("", "name the component"), ("absent", "there is no weft_coll_absent.so"),
    ("basic nonsense", "nonsense is no option or check"), ("sync", "coll sync is not in use"),
    ("tuned neighbours", "nothing was checked")])
def test_the_suite_never_passes_without_checking(sandbox, words, cause):
    result = sandbox.mpiexec(2, "weft_coll_check", *words.split())
    assert result.returncode == 1 and cause in result.stderr


CHOICE = "if (call->kind != WEFT_COLL_BCAST || team->own_side) return WEFT_DECLINED;"
SWAP = """static const weft_reduction *real;
static weft_reduction swapped;
static void swap(const weft_reduction *self, const void *a, const void *b, void *to, int64_t n) {
  real->apply(real, b, a, to, n);
}
static weft_result start("""
PASS_ON_SWAPPED = """if (call->kind != WEFT_COLL_ALLREDUCE) return WEFT_DECLINED;
  real = call->reduction, swapped = *real, swapped.apply = swap, call->reduction = &swapped;
  return weft_coll_start(call);"""

# The check that must notice, what it must say, and the edits that break the example.
FAULTS = {
    "sends_too_early": ("results", "is wrong", "if (broadcast->batch.pending != 0) return false;",
                        "if (broadcast->has_sent) return broadcast->batch.pending == 0;"),
    "ignores_layouts": ("gaps", "is wrong|was written", ".buffer = call->receive.buffer,",
                        ".buffer = {call->receive.buffer.base, "
                        "weft_buffer_size(&call->receive.buffer), weft_byte_layout()},"),
    "chooses_by_rank": ("results", "all members must choose alike", "|| team->own_side",
                        "|| team->rank == 1"),
    "takes_ranks_for_the_contexts": ("parts", "has not ended in time|is wrong",
                                     "weft_team_context_rank(call->team, rank)", "rank"),
    "has_no_needs": ("results", "without setting `needs`", "call->needs = needs;", ""),
    "ends_twice": ("results", "`done` was called twice", "call->done(call);",
                   "call->done(call); call->done(call);"),
    "never_ends": ("results", "has not ended in time", "if (!advance(broadcast)) return;",
                   "advance(broadcast); return;"),
    "waits": ("no-wait", "start has not returned", "  if (advance(broadcast)) {",
              "while (broadcast->batch.pending) weft_poll(); if (advance(broadcast)) {"),
    "sends_and_declines": ("results", "a start that declines has sent", CHOICE,
                           "weft_the_pml()->try_send(team->context, 0, 999999, \"\", 0, 0);"
                           "return WEFT_DECLINED;"),
    "skips_barriers": ("barrier", "has left it before", CHOICE,
                       "return call->kind == WEFT_COLL_BARRIER ? WEFT_OK : WEFT_DECLINED;"),
    "ignores_in_place": ("in-place", "is wrong", CHOICE,
                         "return call->in_place && call->kind == WEFT_COLL_ALLREDUCE ? WEFT_OK"
                         " : WEFT_DECLINED;"),
    "swaps_operands": ("order", "is wrong", CHOICE, PASS_ON_SWAPPED, "static weft_result start(",
                       SWAP),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_contract_suite_fails_a_broken_collective(sandbox, install, fault):
    check, complaint, *edits = FAULTS[fault]
    hangs = fault in ("never_ends", "waits", "takes_ranks_for_the_contexts")
    result = sandbox.mpiexec(3, "weft_coll_check", "--timeout", 1 if hangs else 30, "chain", check,
                             params=install("chain", *edits) | {"coll": "^sm"})
    assert result.returncode != 0
    assert re.search(f"FAILED {check}: rank .*({complaint})", result.stderr)
