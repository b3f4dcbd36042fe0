"""Jobs that go on when ranks die. test/soak runs many more with random kills."""

import re
import shutil

import pytest

from runner.build import SOURCE
from runner.cluster import OTHER_LIBRARIES, PRTERUN, RSH
from runner.survivors import check_survival
from runner.waiting import eventually

FT = ("--with-ft", "ulfm")
KILLED = r"weft: rank {} on \S+ was killed by signal .*; the job goes on without it\n"
SCENES = ["messages", "wildcards", "agreement", "intercommunicator", "held_lock", "files",
          "computing", "late_duplicate", "handler"]


@pytest.fixture
def ulfm(program):
    return program("ulfm.c")


@pytest.fixture
def survivors(program):
    return program("survivors.c", "-O2")


@pytest.mark.parametrize("scene", SCENES)
def test_calls_keep_their_promises_after_a_death(sandbox, ulfm, transport, scene):
    result = sandbox.mpiexec(4, *FT, ulfm, scene, transport=transport, check=True)
    assert result.stdout == "done\n" * 3
    assert re.fullmatch(KILLED.format(r"\d"), result.stderr)
    assert sandbox.processes() == []


def test_accumulate_returns_if_the_holder_of_its_mutex_dies(sandbox, ulfm):
    assert sandbox.mpiexec(4, *FT, ulfm, "held_mutex", check=True).stdout == "done\n" * 3


@pytest.mark.parametrize("flags", [FT, ()], ids=["tolerant", "plain"])
def test_revocation_ends_every_wait(sandbox, ulfm, transport, flags):
    result = sandbox.mpiexec(4, *flags, ulfm, "revocation", transport=transport, check=True)
    assert (result.stdout, result.stderr) == ("done\n" * 4, "")


def test_revocation_reaches_the_windows_and_files_of_a_communicator(sandbox, ulfm, transport):
    result = sandbox.mpiexec(4, *FT, ulfm, "revoked_owner", transport=transport, check=True)
    assert (result.stdout, result.stderr) == ("done\n" * 4, "")


def test_stopped_rank_is_not_taken_for_dead_at_first_contact(sandbox, ulfm):
    result = sandbox.mpiexec(16, *FT, ulfm, "stopped", transport="tcp", check=True,
                             params={"btl_tcp_connect_timeout": "1s"})
    assert (result.stdout, result.stderr) == ("done\n" * 16, "")


@pytest.mark.parametrize("seed", range(8))
def test_survivors_of_random_kills_get_right_results(sandbox, survivors, transport, seed):
    check_survival(sandbox.mpiexec(6, *FT, survivors, seed, transport=transport), 6)


@pytest.mark.parametrize("seed", range(2))
def test_spawn_replaces_the_dead(sandbox, survivors, transport, seed):
    result = sandbox.mpiexec(4, *FT, survivors, seed, "alrhs", transport=transport)
    check_survival(result, 4, replaces=True)
    assert sandbox.processes() == []


def test_solver_gets_the_right_answer_with_half_its_ranks(sandbox, program):
    solver = program(SOURCE / "examples/resilient_solver.c")
    result = sandbox.mpiexec(6, *FT, solver, 0, 3, 4, check=True)
    assert re.fullmatch(r"\d+ sweeps, 3 ranks left, error \S+: correct\n", result.stdout)


# ---- mpiexec ----


@pytest.mark.parametrize("flags", ["--with-ft mpi", "-disable-auto-cleanup", "--enable-recovery",
                                   "--mca mpi_ft_enable 1"])
def test_other_spellings_turn_it_on(sandbox, ulfm, flags):
    sandbox.mpiexec(4, *flags.split(), ulfm, "messages", check=True)


@pytest.mark.parametrize("flags", ["", "--with-ft no"])
def test_death_ends_a_job_without_the_flag(sandbox, ulfm, flags):
    result = sandbox.mpiexec(4, *flags.split(), ulfm, "messages")
    assert (result.returncode, result.stdout) == (137, "")


def test_every_way_to_die_is_named_once(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, ulfm, "leaving", check=True)
    lines = sorted(result.stderr.splitlines())
    assert result.stdout == "done\n" and len(lines) == 3
    assert "status 0 without calling MPI_Finalize" in lines[0] and "status 5" in lines[1]


def test_death_behind_a_script_is_tolerated(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, "sh", "-c", '"$@" 2>&-; true', "sh", ulfm, "messages",
                             check=True)
    assert result.stdout == "done\n" * 3 and result.stderr.count("weft: rank 3") == 1


def test_status_is_that_of_the_first_death_if_nobody_survives(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, ulfm, "extinction")
    assert result.returncode == 137 and result.stderr.endswith("weft: no rank has survived\n")


def test_fatal_error_still_ends_the_job(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, ulfm, "fatal_error")
    assert result.returncode == 101 and "MPIX_ERR_PROC_FAILED" in result.stderr


def test_nobody_recovers_from_an_abort(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, ulfm, "abort_of_one")
    assert (result.returncode, result.stdout) == (7, "") and result.stderr.count("weft:") == 1


def test_death_before_mpi_init_ends_the_job(sandbox, ulfm):
    result = sandbox.mpiexec(2, *FT, ulfm, "messages", ":", "-n", 1, "sh", "-c", "kill -9 $$")
    assert result.returncode == 137 and "goes on" not in result.stderr


def test_mpi_cannot_start_again_after_a_death(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, ulfm, "later_session")
    assert result.returncode == 1 and "cannot start MPI again" in result.stderr


# ---- Tools ----


def test_checker_is_refused(sandbox, ulfm):
    result = sandbox.mpiexec(4, *FT, "--mca", "tool", "check", ulfm, "messages")
    assert result.returncode != 0 and result.stderr.count("--check cannot follow") == 1


@pytest.mark.parametrize("scene, words", [("messages", "Some ranks have ended early"),
                                          ("agreement", "rank 0 has died")])
def test_profile_says_what_a_death_has_cost_it(sandbox, ulfm, scene, words):
    result = sandbox.mpiexec(4, *FT, "--profile", "report", ulfm, scene, check=True)
    assert result.stdout == "done\n" * 3 and result.stderr.count(words) == 1, result.stderr


# ---- Languages and ABIs ----


@pytest.mark.parametrize("binding", ["F08", "MODULE", "INCLUDE"])
def test_fortran_recovers(sandbox, prefix, binding):
    if not (prefix / "include/mpif.h").exists():
        pytest.skip("Weft was built without Fortran")
    source = SOURCE / "test/system/programs/fortran/ulfm.F90"
    sandbox.run(["mpifort", f"-D{binding}", source, "-o", "ulfm"], check=True)
    assert sandbox.mpiexec(3, *FT, "./ulfm", check=True).stdout == "done\n" * 2


def test_program_built_for_mpich_recovers(sandbox):
    (sandbox.directory / "mpi-ext.h").touch()  # MPICH declares ULFM in mpi.h.
    sandbox.run(["mpicc.mpich", "-I.", SOURCE / "test/system/programs/survivors.c", "-o",
                 "survivors"], check=True)
    check_survival(sandbox.mpiexec(4, *FT, "--abi", "mpich", "./survivors", 1), 4)


def test_program_built_for_open_mpi_5_recovers(sandbox):
    mpicc = shutil.which(f"{OTHER_LIBRARIES}/openmpi/bin/mpicc")
    if not mpicc:
        pytest.skip("needs the Open MPI that ./dev bench installs")
    sandbox.run([mpicc, SOURCE / "test/system/programs/ulfm.c", "-o", "ulfm"],
                env={"OMPI_CC": "gcc"}, check=True)
    for scene in ("messages", "wildcards", "agreement"):
        sandbox.mpiexec(4, *FT, "--abi", "openmpi", "./ulfm", scene, check=True)


# ---- Many hosts ----


@pytest.mark.parametrize("victims", ["0x3", "0x14"], ids=["first host", "two hosts"])
def test_job_on_many_hosts_survives(cluster, survivors, victims):
    check_survival(cluster.mpiexec("h1:2,h2:2,h3:2", *FT, survivors, 3, "aalbxrrnchwf", victims), 6)


def test_silent_host_is_declared_dead(cluster, ulfm):
    job = cluster.start(cluster.mpiexec_command(
        "h1:2,h2:2,h3:2", *FT, "--mca", "btl_tcp_link_timeout", "2s", ulfm, "outage"))
    eventually(lambda: "ready" in job.stdout)
    cluster.run(["ip", "link", "set", "v1", "down"], check=True)
    result = job.wait(check=True)
    assert result.stdout.count("4 left\n") == 4
    assert re.findall(r"rank (\d) on h1 is lost", result.stderr) == ["0", "1"]
    assert result.stderr.startswith("weft: under Hydra, this job survives dead ranks")


def test_firewall_that_resets_connections_ends_the_job(cluster, ulfm):
    job = cluster.start(cluster.mpiexec_command("h1:2,h2:2", *FT, "--mca", "btl_tcp_link_timeout",
                                                "4s", ulfm, "outage"))
    eventually(lambda: "ready" in job.stdout)
    for host, other in ("h1", "10.77.0.2"), ("h2", "10.77.0.1"):
        cluster.filter_input(host, f"ip saddr {other} tcp flags & rst == 0 reject with tcp reset")
    result = job.wait()
    assert result.returncode == 1 and "must not go on in two parts" in result.stderr


def test_prrte_is_refused_at_launch(sandbox, ulfm):
    if not PRTERUN:
        pytest.skip("needs PRRTE")
    path = f"{sandbox.environment['PATH']}:{PRTERUN.removesuffix('/prterun')}"
    result = sandbox.mpiexec(4, *FT, "--engine", "prrte", "--rsh", RSH, ulfm, "messages",
                             env={"PATH": path})
    assert result.returncode == 1 and "use --engine hydra or slurm" in result.stderr
