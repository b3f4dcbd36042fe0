"""mpiexec --profile finds planted causes, counts exactly, and survives jobs that end early."""

import json
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from runner.jobs import without_sanitizers
from runner.waiting import eventually

PROGRAMS = Path(__file__).with_name("programs")
LINES = {found[1]: f"slow.c:{number}"
         for number, line in enumerate((PROGRAMS / "slow.c").open(), 1)
         if (found := re.search(r"// @([\w-]+)$", line))}
PROFILE = ("--profile", "out")


@pytest.fixture
def slow(program):
    return program("slow.c", "-g", "-O0", "-pthread")


def read(sandbox, name="profile.json"):
    return json.loads((sandbox.directory / "out" / name).read_text())


@pytest.fixture
def profile_of(sandbox, slow):
    """Runs a scene. The profile gains the job's stderr and stdout."""
    def run(ranks, *scene, flags=(), **options):
        result = sandbox.mpiexec(ranks, *PROFILE, *flags, slow, *scene, check=True, **options)
        return read(sandbox) | {"stderr": result.stderr, "stdout": result.stdout}
    return run


def site(profile, mark):
    found, = (each for each in profile["sites"] if each["where"] == LINES[mark])
    return found


def calls_of(profile, call):
    return sum(each["calls"] for each in profile["sites"] if each["call"] == call)


def main_finding(profile):
    """Its cause, its rank and its line."""
    assert profile["verdict"]["findings"], profile["verdict"]
    finding = profile["verdict"]["findings"][0]
    where = None if finding["site"] is None else profile["sites"][finding["site"]]["where"]
    return finding["cause"], finding["rank"], where


# ---- Verdicts ----

def test_a_straggler_is_named_with_its_line(profile_of, transport):
    """In the trees of six ranks, most never need rank 5 directly."""
    profile = profile_of(6, "straggler", 5, transport=transport)
    assert main_finding(profile) == ("straggler", 5, LINES["sum"])
    assert re.search(r"MPI took \d+% .*\n  Most of the waiting \(\d+%\) is for rank 5, in the "
                     rf"MPI_Allreduce at {LINES['sum']}\.\n.*\n  Try: .*\n"
                     r"  Report: /.*report.html\n$",
                     profile["stderr"]), profile["stderr"]
    waits = site(profile, "sum")["waits"][:5]
    assert {(wait["rank"], wait["for"]) for wait in waits} == {(rank, 5) for rank in range(5)}
    for number, rank in enumerate(profile["ranks"]):
        assert rank["computing_s"] >= (0.4 if number == 5 else 0.04)
        assert (rank["waiting_s"] > 0.25) == (number != 5)
        assert rank["computing_s"] + rank["waiting_s"] + rank["transfer_s"] == approx(
            profile["elapsed_s"], rel=0.1)


@without_sanitizers
@pytest.mark.parametrize("way, mark", enumerate(["late-receive", "late-wait", "late-test"]))
def test_a_late_sender_is_blamed_and_not_the_rank_that_passes_it_on(profile_of, way, mark):
    profile = profile_of(3, "late_sender", way)
    # A loop of tests is a wait, but whoever shares its core may make it look like computing.
    if way != 2:
        assert main_finding(profile) == ("late_sender", 0, LINES[mark])
        assert {(wait["rank"], wait["for"]) for wait in site(profile, mark)["waits"][:2]} == {
            (1, 0), (2, 0)}
    assert site(profile, mark)["awaited"][0]["rank"] == 0
    assert site(profile, mark)["waiting_s"] > 0.25


@without_sanitizers
def test_a_loop_of_tests_on_a_collective_waits_for_the_straggler(profile_of):
    assert main_finding(profile_of(2, "straggler_in_tests")) == (
        "straggler", 1, LINES["tested-barrier"])


@without_sanitizers
def test_many_tiny_messages_are_found(profile_of):
    profile = profile_of(2, "tiny_messages")
    finding, = (each for each in profile["verdict"]["findings"] if each["cause"] == "tiny_messages")
    assert profile["sites"][finding["site"]]["where"] == LINES["tiny"]
    assert "of 8 bytes on average" in finding["evidence"]


def test_an_overloaded_receiver_is_found(profile_of):
    profile = profile_of(4, "overloaded_receiver")
    assert main_finding(profile) == ("overloaded_receiver", 0, LINES["to-hub"])
    assert profile["ranks"][0]["unexpected_messages"] > 0


def test_a_crowded_host_is_found(sandbox, slow):
    core = min(os.sched_getaffinity(0))
    result = sandbox.run(["taskset", "-c", core, "mpiexec", "-n", 4, *PROFILE, slow, "crowded"],
                         check=True)
    assert main_finding(read(sandbox))[0] == "crowded_host"
    assert "its 4 ranks share 1 core." in result.stderr


@pytest.mark.parametrize("scene, cause", [
    ("half_are_slow", "imbalance"), ("farm", "imbalance"), ("turns", "taking_turns")])
def test_waiting_that_no_one_rank_causes_is_not_blamed_on_one(profile_of, scene, cause):
    assert main_finding(profile_of(4, scene))[0] == cause


@pytest.mark.parametrize("ranks", [2, 5])
def test_a_balanced_program_gets_no_advice(profile_of, ranks):
    profile = profile_of(ranks, "balanced")
    assert profile["verdict"]["findings"] == []
    assert "No fault stands out" in profile["stderr"] and "Try" not in profile["stderr"]


def test_a_nearly_balanced_program_with_much_traffic_gets_none_either(profile_of):
    assert profile_of(2, "nearly_balanced")["verdict"]["findings"] == []


def test_large_messages_are_transfer_and_not_waiting(profile_of, transport):
    profile = profile_of(2, "large_messages", transport=transport)
    assert profile["totals"]["waiting_s"] < profile["totals"]["transfer_s"] / 4
    assert profile["verdict"]["findings"] == []


@pytest.mark.parametrize("scene, params, cause", [
    ("above_eager_limit", {}, "late_receiver"),
    ("overlap", {"btl_sm_single_copy": "false", "mpi_async_progress": "false"}, "lost_single_copy"),
])
def test_the_line_for_the_parameter_file_cures_the_cause(sandbox, profile_of, scene, params, cause):
    def run(*lines):
        (sandbox.directory / "p.yaml").write_text(json.dumps(params | dict(lines)))
        return profile_of(2, scene, flags=["--params", "p.yaml"])

    before = run()
    finding, = (each for each in before["verdict"]["findings"] if each["cause"] == cause)
    assert f"For the parameter file: {finding['parameter']}\n" in before["stderr"]
    after = run(finding["parameter"].split(": "))
    if after["ranks"][0]["peers_without_single_copy"] and cause == "lost_single_copy":
        pytest.skip("this kernel allows no single copy")
    assert cause not in [each["cause"] for each in after["verdict"]["findings"]]


# ---- Counts ----

def test_calls_and_bytes_are_exact(profile_of, transport):
    profile = profile_of(3, "counts", transport=transport)
    assert {mark: tuple(site(profile, mark)[field] for field in
                        ("calls", "messages_sent", "bytes_sent", "bytes_received"))
            for mark in ("any", "isend", "to-nobody", "start", "matched", "cancelled", "bcast",
                         "gather", "alltoall", "put", "get")} == {
        "any": (60, 0, 0, 6000), "isend": (60, 60, 6000, 0), "to-nobody": (3, 0, 0, 0),
        "start": (15, 30, 15 * (7 + 12 + 40), 15 * (7 + 12 + 40)),
        "matched": (3, 0, 0, 33), "cancelled": (3, 0, 0, 0), "bcast": (3, 0, 400, 800),
        "gather": (3, 0, 30, 30), "alltoall": (3, 0, 9000, 9000), "put": (3, 0, 90, 0),
        "get": (3, 0, 0, 150)}
    assert site(profile, "isend")["communicator"] == "ring"

    expected = Counter({(one, other): 1000 for one in range(3) for other in range(3)})
    for rank in range(3):
        expected.update({(rank, (rank + 1) % 3): 2000 + 5 * (7 + 40) + 11 + 30 + 50})
        expected.update({(rank, 2): 10})
    assert {(one, other): size for one, other, _, size in profile["traffic"]["cells"]} == expected
    used, = profile["transports"]
    assert used["name"] in transport and used["connections"] == 6
    assert [(each["from_bytes"], each["messages"], each["bytes"]) for each in used["sizes"]] == [
        (4, 15, 105), (8, 3, 33), (32, 15, 600), (64, 60, 6000)]


def test_the_algorithms_are_those_that_the_parameters_choose(profile_of):
    profile = profile_of(3, "ends", -9, "no",
                         params={"coll": "^sm", "coll_tuned_allreduce": "ring"},
                         flags=["sh", "-c", 'touch go; exec "$0" "$@"'])
    assert {"collective": "allreduce", "component": "tuned", "algorithm": "ring",
            "calls": 30} in profile["algorithms"]


def test_threads_lose_no_count(profile_of):
    profile = profile_of(2, "threads", flags=["--trace"])
    assert calls_of(profile, "MPI_Sendrecv") == 1200
    for rank in profile["ranks"]:
        assert rank["bytes_sent"] == rank["bytes_received"] == 2400
        assert rank["waiting_s"] + rank["transfer_s"] <= profile["elapsed_s"] + 1e-6


def test_a_call_within_a_callback_is_not_booked_twice(profile_of):
    profile = profile_of(2, "nested")
    assert sum(each["time_s"] for each in profile["sites"]) == approx(
        profile["totals"]["waiting_s"] + profile["totals"]["transfer_s"])
    assert site(profile, "nested")["time_s"] > 0.1


def test_pcontrol_pauses_and_resumes(sandbox, profile_of):
    profile = profile_of(2, "pauses", flags=["--trace"])
    assert site(profile, "exchange")["calls"] == 20
    assert site(profile, "made-in-pause")["bytes_sent"] == 12
    assert calls_of(profile, "MPI_Send_init") == 0
    assert profile["elapsed_s"] - profile["ranks"][0]["computing_s"] >= 0.3
    assert None in profile["timeline"]["mean"]
    assert len(arrows(read(sandbox, "trace.json"))) == 22


def test_memory_does_not_grow_with_the_run(profile_of):
    profile = profile_of(2, "long_run", 300000, params={"tool_profile_checkpoint_interval": "10ms"},
                         env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
    assert calls_of(profile, "MPI_Waitall") == 600000
    assert max(map(int, profile["stdout"].split())) < 4096


# ---- The trace ----

def events(trace, phase):
    return [event for event in trace["traceEvents"] if event["ph"] == phase]


def arrows(trace):
    """The calls in which each begins and ends, as a viewer finds them."""
    def call_around(end):
        found, = (call for call in events(trace, "X")
                  if (call["pid"], call["tid"]) == (end["pid"], end["tid"])
                  and call["ts"] <= end["ts"] < call["ts"] + call["dur"])
        return found
    finishes = {event["id"]: event for event in events(trace, "f")}
    assert len(finishes) == len(events(trace, "s"))
    return [(call_around(start), call_around(finishes[start["id"]]))
            for start in events(trace, "s")]


def test_the_trace_has_each_call_and_an_arrow_for_each_message(sandbox, profile_of):
    profile = profile_of(3, "counts", flags=["--trace"])
    trace = read(sandbox, "trace.json")
    assert Counter(event["name"] for event in events(trace, "X")) == {
        each["call"]: calls_of(profile, each["call"]) for each in profile["sites"]
        if each["call"] != "MPI_Finalize"}
    assert Counter((one["name"], other["name"], (other["pid"] - one["pid"]) % 3)
                   for one, other in arrows(trace)) == {
        ("MPI_Isend", "MPI_Waitall", 1): 60, ("MPI_Startall", "MPI_Waitall", 1): 15,
        ("MPI_Send", "MPI_Mrecv", 1): 3}


def test_arrows_follow_the_order_of_posting(sandbox, profile_of):
    profile_of(2, "out_of_order", flags=["--trace"])
    first, second = sorted(arrows(read(sandbox, "trace.json")), key=lambda ends: ends[0]["ts"])
    assert first[1]["ts"] > second[1]["ts"]


def test_the_trace_keeps_to_its_limit_and_says_what_it_dropped(sandbox, profile_of):
    profile = profile_of(2, "ping_pong", 5000, flags=["--trace"],
                         params={"tool_profile_trace_limit": "100KiB"})
    assert 50 << 10 < (sandbox.directory / "out/trace.json").stat().st_size <= 100 << 10
    trace = read(sandbox, "trace.json")
    kept = len(events(trace, "X"))
    assert profile["trace"] == trace["otherData"] == {
        "limit_bytes": 100 << 10, "calls": kept, "calls_dropped": 20000 - kept}
    assert f"has dropped {20000 - kept}" in profile["stderr"]
    assert len(events(trace, "i")) == 2 and arrows(trace)
    assert site(profile, "exchange")["calls"] == 10000


# ---- Languages, tools and launchers ----

@pytest.mark.parametrize("mpicc", ["mpicc.mpich", "mpicc.openmpi"])
def test_it_works_for_the_other_abis(sandbox, build, mpicc):
    binary = build.compile(PROGRAMS / "slow.c", "-g", "-O0", "-pthread", mpicc=mpicc)
    sandbox.mpiexec(2, *PROFILE, binary, "pauses", check=True)
    sends = site(read(sandbox), "exchange")
    assert (sends["calls"], sends["bytes_sent"]) == (20, 160)


def test_it_works_for_fortran_and_beside_the_checker(sandbox, prefix):
    if not (prefix / "bin/mpifort").exists():
        pytest.skip("this build has no Fortran")
    sandbox.run(["mpifort", "-g", PROGRAMS / "fortran/wrong_type.f90"], check=True)
    result = sandbox.mpiexec(2, *PROFILE, "--check", "./a.out")
    assert "receives it into 4 x MPI_REAL" in result.stderr
    assert {(each["call"], each["where"], each["bytes_sent"] + each["bytes_received"])
            for each in read(sandbox)["sites"]} == {
        ("MPI_Send", "wrong_type.f90:9", 16), ("MPI_Recv", "wrong_type.f90:10", 16),
        ("MPI_Finalize", None, 0)}


def test_it_joins_a_tool_that_the_environment_names(sandbox, profile_of):
    profile_of(2, "ping_pong", env={"WEFT_MCA_tool": "check", "WEFT_MCA_tool_check_json": "f.json"})
    assert (sandbox.directory / "f.json").exists()


def test_sessions_after_mpi_finalize_have_a_report_of_their_own(sandbox, program):
    sandbox.mpiexec(2, *PROFILE, program("sessions.c"), check=True)
    assert calls_of(read(sandbox), "MPI_Allreduce") == 0
    assert calls_of(read(sandbox, "start-2/profile.json"), "MPI_Allreduce") == 4


def test_it_is_not_loaded_unless_asked_for(sandbox, slow):
    result = sandbox.mpiexec(1, slow, "ping_pong", env={"LD_DEBUG": "files"}, check=True)
    assert "weft_pml_weft" in result.stderr and "weft_tool_profile" not in result.stderr


def test_a_spawned_job_has_a_report_of_its_own(sandbox, profile_of):
    assert len(profile_of(1, "spawns")["ranks"]) == 1
    child, = sandbox.directory.glob("out/job-*/profile.json")
    assert len(json.loads(child.read_text())["ranks"]) == 2


def test_hosts_need_share_neither_files_nor_clocks(cluster, slow):
    """h2 cannot see the folder, and its clock is a day ahead."""
    apart = ('[ "$(hostname)" = h1 ] || exec unshare --time --monotonic 86400 --mount --fork '
             'sh -c \'mount -t tmpfs -o ro none out && exec "$0" "$@"\' "$0" "$@"; exec "$0" "$@"')
    (cluster.sandbox.directory / "out").mkdir()
    result = cluster.mpiexec("h1,h2:2", *PROFILE, "--trace", "sh", "-c", apart, slow,
                             "late_sender", 0, check=True)
    profile = read(cluster.sandbox)
    assert result.stderr.endswith("report.html on h1\n")
    assert [host["name"] for host in profile["hosts"]] == ["h1", "h2"]
    assert main_finding(profile) == ("late_sender", 0, LINES["late-receive"])
    flights_us = [other["ts"] + other["dur"] - one["ts"]
                  for one, other in arrows(read(cluster.sandbox, "trace.json")) if one["pid"] == 0]
    assert len(flights_us) == 10 and -1000 < min(flights_us) < 10000


def test_a_parameter_profiles_under_srun_also_past_a_time_out(slurm, slow):
    result = slurm.run(["srun", "--mpi=pmi2", "-N2", "-n3", slow, "ends", 1, "no"],
                       env={"WEFT_MCA_tool": "profile", "WEFT_MCA_tool_profile_directory": "out",
                            "WEFT_MCA_mpi_timeout": "1s"})
    assert result.returncode != 0
    assert_saved(read(slurm.sandbox))


# ---- Jobs that end early ----

def assert_saved(profile):
    assert profile["state"] == "ended_early"
    assert site(profile, "sum")["calls"] == 30
    assert site(profile, "forever")["waiting_s"] > 0.05


@without_sanitizers
@pytest.mark.parametrize("rank, how, status", [
    (0, "MPI_Abort", 7), (1, "MPI_Abort", 7), (2, "error", 2), (0, "abort", 134), (0, "crash", 139),
    (0, "bad_buffer", 139), (0, "exit", 7), (1, "exit", 7)])
def test_a_job_that_aborts_leaves_what_was_gathered(sandbox, slow, rank, how, status):
    result = sandbox.mpiexec(3, *PROFILE, "--trace", slow, "ends", rank, how)
    assert result.returncode == status and "The job has ended early" in result.stderr
    assert_saved(read(sandbox))
    names = Counter(event["name"] for event in events(read(sandbox, "trace.json"), "X"))
    assert (names["MPI_Allreduce"], names["MPI_Recv"]) == (30, 1)


def test_a_job_that_times_out_leaves_what_was_gathered(sandbox, slow):
    """Rank 0 is asleep in its receive."""
    result = sandbox.mpiexec(3, *PROFILE, "--timeout", 1, slow, "ends", 2, "no",
                             params={"tool_profile_checkpoint_interval": 0})
    assert result.returncode == 124
    assert_saved(read(sandbox))


def test_an_interrupted_job_leaves_what_was_gathered_and_does_not_run_on(sandbox, slow):
    job = sandbox.start(sandbox.mpiexec_command(3, *PROFILE, slow, "ends", 1, "sleep"))
    eventually((sandbox.directory / "ready").exists)
    job.process.send_signal(signal.SIGINT)
    assert job.wait().returncode == 130
    assert_saved(read(sandbox))
    assert not (sandbox.directory / "ran-on").exists()


def test_a_killed_job_leaves_its_last_checkpoint_which_shows_a_deadlock(sandbox, slow):
    job = sandbox.start(sandbox.mpiexec_command(
        2, *PROFILE, slow, "deadlock", params={"tool_profile_checkpoint_interval": "300ms"}))
    eventually((sandbox.directory / "out/report.html").exists)
    job.kill()
    profile = read(sandbox)
    assert main_finding(profile) == ("deadlock", None, LINES["deadlock"])
    assert profile["state"] == "running"


def test_a_rank_that_is_killed_is_missing_and_the_rest_are_there(sandbox, slow):
    result = sandbox.mpiexec(3, *PROFILE, slow, "ends", 1, "kill",
                             params={"tool_profile_checkpoint_interval": 0})
    assert result.returncode == 137 and "no data from rank 1" in result.stderr
    assert [rank is None for rank in read(sandbox)["ranks"]] == [False, True, False]


# ---- The folder ----

@pytest.mark.parametrize("flags, complaint", [
    (["--profile", "/proc/out"], "cannot write to /proc/out"),
    (["--profile", "/proc"], "cannot write to /proc"),
    (["--profile", "file"], "file: Not a directory"),
    (["--profile="], "the folder is missing"),
    (["--profile", "out", "--mca", "tool", "^check"], "list the tools to use"),
    (["--trace"], "add --profile FOLDER"),
])
def test_a_bad_folder_is_refused_before_the_job_starts(sandbox, flags, complaint):
    (sandbox.directory / "file").touch()
    result = sandbox.mpiexec(1, *flags, "echo", "started")
    assert (result.returncode, result.stdout) == (1, "") and complaint in result.stderr


def test_without_mpiexec_a_bad_folder_stops_mpi_init(sandbox, slow):
    result = sandbox.run([slow, "long_run", 10], env={
        "WEFT_MCA_tool": "profile", "WEFT_MCA_tool_profile_directory": "/proc/out"})
    assert result.returncode != 0 and result.stdout == ""
    assert "cannot write /proc/out/report.html" in result.stderr


def test_an_earlier_report_is_replaced_whole_or_not_at_all(sandbox, slow, profile_of):
    def files():
        return {file.name: file.read_bytes() for file in (sandbox.directory / "out").iterdir()}

    profile_of(2, "ping_pong", 1, flags=["--trace"])
    earlier = files()
    # The new profile.json fits into this limit on files, and the new page does not.
    result = sandbox.run(["sh", "-c", 'trap "" XFSZ; exec "$@"', "-", "prlimit", "--fsize=16000",
                          slow, "long_run", 10], env={
        "WEFT_MCA_tool": "profile", "WEFT_MCA_tool_profile_directory": "out",
        "WEFT_MCA_btl": "self"})
    assert "report.html: File too large" in result.stderr and files() == earlier
    profile_of(2, "ping_pong", 2)
    assert set(files()) == {"profile.json", "report.html"}
    assert site(read(sandbox), "exchange")["calls"] == 4


def test_the_manual_names_every_field_and_cause(source, profile_of):
    def fields(value):
        if isinstance(value, dict):
            yield from value
        if isinstance(value, (dict, list)):
            for member in value.values() if isinstance(value, dict) else value:
                yield from fields(member)

    names = set(fields(profile_of(3, "late_sender", 0, flags=["--trace"])))
    names |= set(fields(profile_of(3, "counts")))
    names |= set(re.findall(r'"(\w+)"', "".join(re.findall(
        r"\.cause = [^;,]*", (source / "components/tool-profile/verdict.cpp").read_text()))))
    manual = set(re.findall(r"`(\w+)`", (source / "docs/profiling.md").read_text()))
    assert names - manual == {"stderr", "stdout"}
