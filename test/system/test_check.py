"""Weft finds mistakes and names their lines: some by default, and the rest with --check."""

import fcntl
import json
import re
import shutil
from pathlib import Path

import pytest

from runner.jobs import without_sanitizers

PROGRAMS = Path(__file__).with_name("programs")
LINES = {found[1]: number for number, line in enumerate((PROGRAMS / "mistakes.c").open(), 1)
         if (found := re.search(r"// @([\w-]+)$", line))}
FORMS = ("blocking", "nonblocking", "persistent")
SHORT_POLLING = ("--mca", "tool_check_polling_limit", "1s")


@pytest.fixture
def mistakes(program):
    return program("mistakes.c", "-g", "-O0")


def lines_named(text):
    return {int(number) for number in re.findall(r"at mistakes\.c:(\d+)", text)}


def assert_names(result, *marks):
    assert lines_named(result.stderr) >= {LINES[mark] for mark in marks}, result.stderr


# ---- By default ----

MISMATCHES = {
    "kinds": ("make different collective calls", "allreduce", "gather"),
    "operations": (r"different operations.*MPI_SUM\).*MPI_MAX\)", "operation"),
    "counts": (r"different amounts.*4 x MPI_INT.*5 x MPI_INT", "count"),
    "types": (r"different datatypes.*4 x MPI_INT.*4 x MPI_FLOAT", "type"),
    "all_are_roots": (r"different roots.*root 0\).*root 1\)", "own-root"),
    "none_is_root": (r"different roots.*root 1\).*root 0\)", "next-root"),
}


def assert_stopped(result, scene):
    pattern, *marks = MISMATCHES[scene]
    assert result.returncode != 0 and result.stderr.count("weft:") == 1, result.stderr
    assert re.search(pattern, result.stderr, re.DOTALL), result.stderr
    assert_names(result, *marks)


@pytest.mark.parametrize("scene", MISMATCHES)
@pytest.mark.parametrize("form", FORMS)
def test_ranks_that_disagree_in_a_collective_are_stopped(sandbox, mistakes, scene, form):
    assert_stopped(sandbox.mpiexec(2, mistakes, scene, form), scene)


@pytest.mark.parametrize("scene", MISMATCHES)
def test_they_are_stopped_in_shared_memory_too(sandbox, mistakes, scene):
    assert_stopped(sandbox.mpiexec(2, mistakes, scene, env={"WARM": 1}), scene)


@pytest.mark.parametrize("warm", [{}, {"WARM": 1}], ids=["messages", "shared-memory"])
def test_a_later_call_shows_that_both_were_roots(sandbox, mistakes, warm):
    assert_stopped(sandbox.mpiexec(2, mistakes, "roots_and_more", env=warm), "all_are_roots")


@pytest.mark.parametrize("warm", [{}, {"WARM": 1}], ids=["messages", "shared-memory"])
@pytest.mark.parametrize("scene, mark", [("uneven_parts", "parts"), ("scatters_total", "total")])
def test_so_are_ranks_that_divide_data_differently(sandbox, mistakes, scene, mark, warm):
    result = sandbox.mpiexec(2, mistakes, scene, env=warm)
    assert result.returncode != 0 and re.search("different amounts|all ranks must agree",
                                                result.stderr), result.stderr
    assert_names(result, mark)


def test_they_are_stopped_across_hosts(cluster, mistakes):
    assert_stopped(cluster.mpiexec("h1,h2:2", mistakes, "operations"), "operations")


def test_a_call_that_makes_a_communicator_is_a_collective_too(sandbox, mistakes):
    result = sandbox.mpiexec(2, mistakes, "split_meets_barrier")
    assert result.returncode != 0 and "different collective calls" in result.stderr
    assert_names(result, "split", "barrier")


def test_a_long_wait_does_not_compare_the_calls_of_disjoint_communicators(sandbox, mistakes):
    assert sandbox.mpiexec(4, mistakes, "right_rows", env={"WARM": 1}, check=True).stderr == ""


def test_a_program_that_takes_errors_gets_one_and_goes_on(sandbox, mistakes):
    result = sandbox.mpiexec(2, mistakes, "errors_return", check=True)
    assert (result.stdout, result.stderr) == ("1 1\n" * 2, "")


@pytest.mark.parametrize("call, warm", [
    ("bcast", {}), ("scatter", {}), ("allreduce", {}), ("allgather", {}),
    ("allreduce", {"WARM": 1})])
def test_ranks_that_get_wrong_data_at_second_hand_fail_too(sandbox, mistakes, call, warm):
    result = sandbox.mpiexec(8, mistakes, "wrong_data_passed_on", call, env=warm, check=True,
                             params={"coll_sm_flat_limit": 4})
    assert (result.stdout, result.stderr) == ("1 1\n" * 7, "")


@pytest.mark.parametrize("form", ["blocking", "nonblocking"])
def test_with_barriers_the_senders_of_a_reduction_fail_too(sandbox, mistakes, form):
    params = {"coll_sync_barrier_after": 1, "coll_sync_nonblocking": "true"}
    result = sandbox.mpiexec(4, mistakes, "senders_fail_too", form, params=params, check=True)
    assert result.stdout == "1\n" * 4


@pytest.mark.parametrize("wanted, output", [("false", "0 0\n"), ("true", "1 1\n")])
def test_freeing_a_communicator_can_refuse_to_lose_a_message(sandbox, mistakes, wanted, output):
    params = {"mpi_check_unreceived": wanted}
    result = sandbox.mpiexec(2, mistakes, "frees_too_early", params=params, check=True)
    assert result.stdout == output


@pytest.mark.parametrize("form, wanted, output", [
    *((form, "true", "123567;;;") for form in ("blocking", "nonblocking", "exchange", "matched")),
    ("blocking", "false", ";;;")])
def test_a_message_must_not_end_within_a_scalar_of_a_type_with_gaps(sandbox, mistakes, form, wanted,
                                                                    output):
    params = {"mpi_check_scalars": wanted}
    assert sandbox.mpiexec(2, mistakes, "half_a_scalar", form, params=params).stdout == output


@pytest.mark.parametrize("scene, params", [
    ("same_bytes", {}), ("skipped_bcast", {}), ("operations", {"mpi_check_collectives": "false"})])
def test_what_has_worked_goes_on_working(sandbox, mistakes, scene, params):
    assert sandbox.mpiexec(2, mistakes, scene, params=params, check=True).stderr == ""


@without_sanitizers
@pytest.mark.parametrize("scene, mark, status", [
    ("bad_rank", "bad-rank", 6), ("crash", "crash", 139), ("crash_in_mpi", "wild", 139),
    ("outside_epoch", "no-epoch", None)])
def test_a_failure_of_all_ranks_names_its_line_once(sandbox, mistakes, scene, mark, status):
    result = sandbox.mpiexec(4, mistakes, scene)
    assert result.returncode == (status or result.returncode) != 0
    assert result.stderr.count(f"at mistakes.c:{LINES[mark]}\n") == 1, result.stderr


@without_sanitizers
def test_without_debugging_information_the_function_is_named(sandbox, mistakes):
    bare = shutil.copy(mistakes, sandbox.directory)
    sandbox.run(["strip", "--strip-debug", bare], check=True)
    assert "crashed with SIGSEGV in crash\n" in sandbox.mpiexec(2, bare, "crash").stderr


def test_the_programs_own_handler_keeps_its_signal(sandbox, mistakes):
    result = sandbox.mpiexec(2, mistakes, "crash", env={"OWN_HANDLER": 1})
    assert result.returncode == 42 and "crashed" not in result.stderr


# ---- With --check ----

@pytest.mark.parametrize("scene, ranks, check, marks", [
    ("wrong_type", 4, "type-mismatch", ["ints", "floats"]),
    ("swapped_members", 2, "type-mismatch", ["pair-out", "pair-in"]),
    ("uneven_blocks", 2, "collective-mismatch", ["gatherv"]),
    ("skipped_bcast", 2, "collective-mismatch", ["lone"]),
    ("unreceived", 2, "unreceived-message", ["unreceived"]),
    ("incomplete", 2, "incomplete-request", ["incomplete"]),
    ("changed", 2, "changed-buffer", ["lend", "take-back"]),
    ("freed_buffer", 2, "changed-buffer", ["lend-all", "too-late"]),
    ("put_of_another_type", 2, "type-mismatch", ["put-type"]),
    ("overlapping", 2, "overlapping-buffers", ["front", "back"]),
    ("short_stride", 2, "overlapping-buffers", ["short-stride"]),
    ("sends_first", 3, "needs-buffering", ["head-on"]),
    ("send_across_barrier", 2, "needs-buffering", ["before", "between"]),
    ("put_meets_get", 2, "conflicting-access", ["put", "get"]),
    ("shared_locks", 2, "conflicting-access", ["shared-put"]),
    ("receive_into_window", 2, "conflicting-access", ["remote", "local"]),
    ("unfinished", 2, "unfinished-epoch", ["unfenced", "free"]),
])
def test_each_mistake_is_one_finding_that_can_be_switched_off(sandbox, mistakes, scene, ranks,
                                                              check, marks):
    result = sandbox.mpiexec(ranks, "--check-json", "found.json", mistakes, scene)
    assert result.returncode == 1 and re.findall(r"weft: error \[(.*?)\]", result.stderr) == [check]
    assert lines_named(result.stderr) == {LINES[mark] for mark in marks}
    [finding] = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert (finding["check"], finding["severity"]) == (check, "error")
    assert lines_named(str(finding["calls"])) == lines_named(result.stderr)

    quiet = sandbox.mpiexec(ranks, "--check", mistakes, scene, params={"tool_check_skip": check})
    assert (quiet.returncode, quiet.stderr) == (0, "")


@without_sanitizers
@pytest.mark.parametrize("end, rank, status", [
    ("crash", 1, 139), ("abort", 0, 134), ("MPI_Abort", 1, 3)])
def test_a_mistake_just_before_an_early_end_is_reported(sandbox, mistakes, end, rank, status):
    result = sandbox.mpiexec(2, "--check", mistakes, "wrong_type_then_end", end,
                             env={"ENDING_RANK": rank})
    assert result.returncode == status and "[type-mismatch]" in result.stderr, result.stderr


def test_ranks_that_are_stopped_name_the_programs_lines_under_check_too(sandbox, mistakes):
    result = sandbox.mpiexec(2, "--check", mistakes, "operations")
    assert result.returncode != 0 and ".cpp" not in result.stderr, result.stderr
    assert_names(result, "operation")


def test_the_one_pair_that_disagrees_in_a_v_form_is_named(sandbox, mistakes):
    report = sandbox.mpiexec(2, "--check", mistakes, "uneven_blocks").stderr
    assert re.search(r"rank 1: .*sends a block to rank 0\n  rank 0: .*expects 4 bytes more", report)


def test_types_that_only_have_the_same_bytes_are_a_finding(sandbox, mistakes):
    result = sandbox.mpiexec(2, "--check", mistakes, "same_bytes")
    assert result.returncode == 1 and "16 x MPI_BYTE" in result.stderr
    assert_names(result, "bytes")


def test_leaks_are_warnings_that_say_where_each_object_was_made(sandbox, mistakes):
    result = sandbox.mpiexec(2, "--check", mistakes, "leaks", check=True)
    assert result.stderr.count("weft: warning [leak]") == 5
    assert_names(result, "comm", "datatype", "op", "win", "file")


def test_freeing_a_pending_receive_is_a_warning(sandbox, mistakes):
    result = sandbox.mpiexec(2, "--check", mistakes, "freed_receive", check=True)
    assert result.stderr.count("weft: warning [freed-receive]") == 1
    assert_names(result, "posted", "dropped")


def test_a_race_that_has_gone_well_is_a_warning(sandbox, mistakes):
    result = sandbox.mpiexec(3, "--check", mistakes, "races", check=True)
    assert result.stderr.count("weft:") == 1 and "warning [message-race]" in result.stderr
    assert lines_named(result.stderr) == {LINES["wildcard"], LINES["named"]}


def test_a_narrow_race_is_made_to_go_wrong_and_the_wildcard_is_named(sandbox, mistakes):
    def reports(**params):
        return (sandbox.mpiexec(3, "--check", mistakes, "races_narrowly", params=params).stderr
                for _ in range(10))

    # On a busy host, a single run can go either way.
    assert "" in reports(tool_check_skip="message-race")
    report = next(filter(None, reports()), "")
    assert report.startswith("weft: deadlock") and LINES["robbed"] in lines_named(report)
    assert f"from any source, at mistakes.c:{LINES['thief']}\n" in report


@pytest.mark.parametrize("form", ["probe", "receive"])
def test_a_deadlock_names_the_wildcard_that_holds_the_message(sandbox, mistakes, form):
    report = sandbox.mpiexec(2, "--check", mistakes, "loses_race", form).stderr
    assert f"from any source, at mistakes.c:{LINES['wild-' + form]}\n" in report


def test_a_lock_after_a_fence_that_begins_an_epoch_is_a_warning(sandbox, mistakes):
    result = sandbox.mpiexec(2, "--check", mistakes, "lock_between_fences", check=True)
    assert result.stderr.count("weft:") == 1 and "warning [nested-epoch]" in result.stderr
    assert_names(result, "first-fence", "nested-lock")


@pytest.mark.parametrize("form", ["nosucceed", "noprecede", "no-access", "barrier", "request"])
def test_a_lock_after_a_fence_that_begins_none_is_right(sandbox, mistakes, form):
    result = sandbox.mpiexec(2, "--check", mistakes, "lock_between_fences", form, check=True)
    assert result.stderr == ""


@pytest.mark.parametrize("scene", ["right_orders receiver", "right_orders barrier",
                                   "right_orders sender", "right_orders probe",
                                   "right_in_any_order", "right_first_come"])
def test_a_wildcard_that_can_do_no_harm_is_no_race(sandbox, mistakes, scene):
    assert sandbox.mpiexec(3, "--check", mistakes, *scene.split(), check=True).stderr == ""


def assert_is_only_finding(sandbox, check, call, mark):
    [finding] = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert (finding["check"], finding["severity"]) == (check, "error")
    assert {(each["call"], each["file"], each["line"]) for each in finding["calls"]} == {
        (call, "mistakes.c", LINES[mark])}


@pytest.mark.parametrize("scene, call, mark", [("deadlock", "MPI_Recv", "stuck"),
                                               ("polls", "MPI_Iprobe", "poll")])
def test_a_deadlock_ends_the_job(sandbox, mistakes, scene, call, mark):
    result = sandbox.mpiexec(2, "--check-json", "found.json", *SHORT_POLLING, mistakes, scene)
    assert result.returncode == 1 and result.stderr.startswith("weft: deadlock")
    assert_names(result, mark)
    assert_is_only_finding(sandbox, "deadlock", call, mark)


@pytest.mark.parametrize("scene, call, mark", [("bad_rank", "MPI_Send", "bad-rank"),
                                               ("operations", "MPI_Allreduce", "operation")])
def test_a_fatal_error_is_in_the_json_file(sandbox, mistakes, scene, call, mark):
    assert sandbox.mpiexec(2, "--check-json", "found.json", mistakes, scene).returncode != 0
    assert_is_only_finding(sandbox, "early-end", call, mark)


def test_a_comma_in_a_files_name_costs_no_line_in_the_json_file(sandbox):
    source = shutil.copy(PROGRAMS / "mistakes.c", sandbox.directory / "solver, new.c")
    sandbox.run(["mpicc", "-g", source, "-o", "solver"], check=True)
    sandbox.mpiexec(2, "--check-json", "found.json", "./solver", "bad_rank")
    [finding] = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert {(each["file"], each["line"]) for each in finding["calls"]} == {
        ("solver, new.c", LINES["bad-rank"])}


@without_sanitizers
def test_the_json_file_has_the_line_of_a_crash(sandbox, mistakes):
    sandbox.mpiexec(2, "--check-json", "found.json", mistakes, "crash")
    [finding] = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert lines_named(finding["problem"]) == {LINES["crash"]}


def test_a_job_that_ends_before_mpi_init_keeps_no_earlier_findings(sandbox):
    (sandbox.directory / "found.json").write_text('{"findings": [{"check": "old"}]}')
    sandbox.mpiexec(2, "--check-json", "found.json", "false")
    findings = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert [each["check"] for each in findings] == ["early-end"]


def test_an_early_end_keeps_the_findings_of_a_job_that_still_runs(sandbox, mistakes):
    with (sandbox.directory / "found.json").open("w+") as found:
        print('{"findings": [{"check": "other"}]}', file=found, flush=True)
        fcntl.lockf(found, fcntl.LOCK_SH, 1)  # As that job's checker does.
        sandbox.mpiexec(2, "--check-json", "found.json", mistakes, "bad_rank")
        found.seek(0)
        assert [each["check"] for each in json.load(found)["findings"]] == ["other", "early-end"]


def test_the_json_file_has_a_name_with_spaces_and_only_the_calls_of_a_deadlock(sandbox):
    (sandbox.directory / "look at me.c").write_text("""#include <mpi.h>
        int main(void) { int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          MPI_Send(0, 0, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
          MPI_Recv(0, 0, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
          return MPI_Finalize(); }""")
    sandbox.run(["mpicc", "-g", "look at me.c"], check=True)
    assert "near miss" in sandbox.mpiexec(2, "--check-json", "found.json", "./a.out").stderr
    [finding] = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert [(each["rank"], each["file"], each["line"]) for each in finding["calls"]] == [
        (0, "look at me.c", 4), (1, "look at me.c", 4)]


@pytest.mark.parametrize("byte", [0, 31, 63, 64, 76, 77])
def test_a_change_to_any_byte_of_a_send_buffer_is_noticed(sandbox, mistakes, byte):
    report = sandbox.mpiexec(2, "--check", mistakes, "changed_anywhere", byte).stderr
    assert ("[changed-buffer]" in report) == (byte < 77)


def test_a_job_empties_the_json_file_and_one_that_it_spawns_adds_to_it(sandbox, mistakes):
    (sandbox.directory / "found.json").write_text('{"findings": [{"check": "old"}]}')
    sandbox.mpiexec(2, "--check-json", "found.json", mistakes, "spawns")
    findings = json.loads((sandbox.directory / "found.json").read_text())["findings"]
    assert sorted(each["check"] for each in findings) == ["overlapping-buffers", "type-mismatch"]


@pytest.mark.parametrize("scene", ["types", "interleaved", "small_sends", "choices", "buffered",
                                   "accesses", "tests"])
def test_a_right_program_hears_nothing(sandbox, mistakes, transport, scene):
    ranks = 3 if scene == "choices" else 2
    result = sandbox.mpiexec(ranks, "--check-json", "found.json", mistakes, f"right_{scene}",
                             transport=transport, check=True)
    assert result.stderr == ""
    assert json.loads((sandbox.directory / "found.json").read_text()) == {"findings": []}


@pytest.mark.parametrize("scene, words", [("wrong_type", "type-mismatch"), ("polls", "deadlock")])
def test_it_works_across_hosts(cluster, mistakes, tmp_path, scene, words):
    found = tmp_path / "found.json"
    result = cluster.mpiexec("h1,h2", "--check-json", found, *SHORT_POLLING, mistakes, scene)
    assert result.returncode == 1 and words in result.stderr and lines_named(result.stderr)
    assert [each["check"] for each in json.loads(found.read_text())["findings"]] == [words]


@pytest.mark.parametrize("mpicc", ["mpicc.mpich", "mpicc.openmpi"])
def test_it_works_for_the_other_abis(sandbox, build, mpicc):
    binary = build.compile(PROGRAMS / "mistakes.c", "-g", "-O0", "-DOLD_MPI", mpicc=mpicc)
    assert_names(sandbox.mpiexec(2, "--check", binary, "changed"), "lend", "take-back")
    for flags in (["--check"], []):
        assert sandbox.mpiexec(2, *flags, binary, "right_tests", check=True).stderr == ""


def test_it_works_for_a_program_of_sessions_alone(sandbox, mistakes):
    assert_names(sandbox.mpiexec(2, "--check", mistakes, "session"), "in-session")


def test_it_works_for_fortran(sandbox, prefix):
    if not (prefix / "bin/mpifort").exists():
        pytest.skip("this build has no Fortran")
    sandbox.run(["mpifort", "-g", PROGRAMS / "fortran/wrong_type.f90"], check=True)
    report = sandbox.mpiexec(2, "--check", "./a.out").stderr
    assert "MPI_Send at wrong_type.f90:9, sends 4 x MPI_INTEGER" in report
    assert "MPI_Recv at wrong_type.f90:10, receives it into 4 x MPI_REAL" in report


@pytest.mark.parametrize("words, complaint", [
    (["--check", "--mca", "tool_check_skip", "leaks"], "names leaks, but the checks are"),
    (["--check-json", "missing/found.json"], "cannot write the findings to"),
])
def test_a_bad_setting_is_refused(sandbox, mistakes, words, complaint):
    result = sandbox.mpiexec(2, *words, mistakes, "leaks")
    assert result.returncode != 0 and complaint in result.stderr and "[leak]" not in result.stderr


def test_a_job_that_does_not_ask_loads_no_tool(sandbox, mistakes):
    loads = sandbox.mpiexec(2, "env", "LD_DEBUG=files", mistakes, "leaks", check=True).stderr
    assert "weft_pml_weft.so" in loads and "weft_tool" not in loads and "libdw" not in loads
