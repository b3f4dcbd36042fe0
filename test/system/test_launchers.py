"""Jobs under Hydra, Slurm and PRRTE, started directly and through Weft's mpiexec."""

import re
import sys
from pathlib import Path

import pytest

from runner.cluster import HYDRA, PRRTE, PRTERUN, RSH
from runner.inspection import write
from runner.waiting import eventually

LAUNCHERS = {
    "hydra": [*HYDRA, "-hosts", "h1:2,h2:1,h3:1", "-n", 4],
    "srun-pmi2": ["srun", "--mpi=pmi2", "-n4", "-m", "arbitrary", "-w", "h1,h1,h2,h3"],
    "srun-pmix": ["srun", "--mpi=pmix", "-n4", "-m", "arbitrary", "-w", "h1,h1,h2,h3"],
}
SALLOC = ["salloc", "--quiet", "-N3", "--ntasks-per-node=2"]
ENGINES = {
    "hydra": ["mpiexec", "--engine", "hydra", "--rsh", RSH],
    "slurm": [*SALLOC, "mpiexec"],
    "slurm-pmix": [*SALLOC, "env", "SLURM_MPI_TYPE=pmix", "mpiexec"],
}
if PRTERUN:
    LAUNCHERS["prterun"] = [*PRRTE, "--host", "h1:2,h2:1,h3:1", "-n", 4]
    ENGINES["prrte"] = ["sh", "-c", 'PATH=$PATH:$0 exec "$@"', Path(PRTERUN).parent,
                        "mpiexec", "--rsh", RSH]

launchers = pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=list(LAUNCHERS))
engines = pytest.mark.parametrize("mpiexec", ENGINES.values(), ids=list(ENGINES))


def await_end_of(hosts, name):
    """The hosts share a table of processes, which holds no others."""
    eventually(lambda: hosts.run(["pgrep", "--exact", name]).returncode == 1)


@launchers
def test_a_job_spans_hosts(slurm, program, launcher):
    result = slurm.run([*launcher, program("whereabouts.c")], check=True)
    assert sorted(result.stdout.splitlines()) == [
        "0/4 h1 2 0", "1/4 h1 2 0", "2/4 h2 1 0", "3/4 h3 1 0"]
    assert "weft" not in result.stderr


@launchers
def test_sessions_start_after_the_world_has_ended(slurm, program, launcher):
    result = slurm.run([*launcher, program("sessions.c")], check=True)
    assert result.stdout.splitlines() == ["4 and 4 ranks"] * 4


@launchers
@pytest.mark.parametrize("fate", ["abort", "kill", "exit-0"])
def test_a_dead_rank_ends_the_job(slurm, program, launcher, fate):
    result = slurm.run([*launcher, program("mishap.c"), fate])
    assert result.returncode != 0
    assert (slurm.sandbox.directory / "ready-1").exists(), result.stderr
    await_end_of(slurm, "mishap")
    if fate == "abort":
        assert "MPI_Abort" in result.stderr


@launchers
def test_each_warning_of_start_up_is_printed_once(slurm, program, launcher):
    """All hosts have one broken component, and all but rank 0's have another."""
    for file in ("all/weft_btl_common.so", "h2/weft_coll_rare.so"):
        write(slurm.sandbox.directory / file, "")
    script = ('[ $(hostname) = h1 ] || more=:$1/h2; '
              'WEFT_MCA_component_path=$1/all$more WEFT_MCA_misspelt=1 exec $0')
    result = slurm.run([*launcher, "sh", "-c", script, program("whereabouts.c"),
                        slurm.sandbox.directory], check=True)
    for words in ("weft_btl_common.so", "weft_coll_rare.so", "unknown parameter misspelt"):
        assert result.stderr.count(words) == 1


def test_plain_srun_is_refused(slurm, program):
    where = program("whereabouts.c")
    result = slurm.run(["srun", "--mpi=none", "-n4", where])
    assert result.returncode != 0 and result.stdout == ""
    assert "Use srun --mpi=pmi2" in result.stderr
    forced = slurm.run(["srun", "--mpi=none", "-n2", where], check=True,
                       env={"WEFT_MCA_boot_single_force": "true"})
    assert forced.stdout.count("0/1 ") == 2


@engines
def test_mpiexec_hands_over_an_uneven_layout(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "--host", "h2:3,h1,h3:2", "--map-by", "node",
                        program("whereabouts.c")], check=True)
    assert sorted(result.stdout.splitlines()) == [
        "0/6 h2 3 0", "1/6 h1 1 0", "2/6 h3 2 0", "3/6 h2 3 0", "4/6 h3 2 0", "5/6 h2 3 0"]


@engines
def test_mpiexec_hands_over_sections(slurm, program, mpiexec):
    where = program("whereabouts.c")
    result = slurm.run([*mpiexec, "-H", "h1,h2", where, ":", "-H", "h3", where], check=True)
    assert sorted(result.stdout.splitlines()) == ["0/3 h1 1 0", "1/3 h2 1 0", "2/3 h3 1 1"]


@engines
def test_words_variables_and_parameters_arrive_intact(slurm, mpiexec):
    awkward = ["a  b", "", "'\"", "$HOME `id`", "-n", "*;\\", "é"]
    (slurm.sandbox.directory / "run.yaml").write_text("btl: {sm: {eager_limit: 2048}}")
    script = ('printf "<%s>" "$@" "$TYPED" "$INHERITED" "$(cat)" "$PWD" $OMPI_COMM_WORLD_RANK '
              '"$(weft_info --changed --yaml | grep -c 2KiB)" >$(hostname)')
    slurm.run([*mpiexec, "-H", "h1,h2", "-x", "TYPED=x 'y' $z", "--params", "run.yaml",
               "sh", "-c", script, "sh", *awkward],
              env={"INHERITED": "p \"q\""}, stdin="input", check=True)
    for rank, (host, stdin) in enumerate([("h1", "input"), ("h2", "")]):
        expected = [*awkward, "x 'y' $z", 'p "q"', stdin, slurm.sandbox.directory, rank, 1]
        assert (slurm.sandbox.directory / host).read_text() == "".join(
            f"<{word}>" for word in expected)


@engines
def test_a_program_that_one_host_lacks_ends_the_job(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1", program("whereabouts.c"), ":", "-H", "h2", "absent"])
    assert (result.returncode, result.stderr) == (
        127, "weft: rank 1 on h2: cannot run absent: there is no such program\n")


@engines
def test_timeout_is_handed_over(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1,h2", "--timeout", 2, program("waits.c"), "slow"])
    assert "rank 0 waits in MPI_Recv for rank 1, tag 7" in result.stderr
    assert "rank 1 is computing" in result.stderr
    assert "run out of time" in result.stderr and result.returncode == 124


def test_a_remote_shell_that_does_not_exist_is_named(slurm):
    result = slurm.run(["mpiexec", "--engine", "hydra", "--rsh", "/no/shell", "-H", "h1", "true"])
    assert result.returncode == 1 and "cannot reach h1: cannot run /no/shell" in result.stderr


def test_timeout_ends_a_job_that_never_starts_mpi(slurm):
    result = slurm.mpiexec("h1,h2", "--timeout", 1, "sleep", 600)
    assert "run out of time" in result.stderr and result.returncode == 124
    await_end_of(slurm, "sleep")


@engines
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_signal_to_mpiexec_ends_a_job_that_it_has_handed_over(slurm, program, mpiexec, name):
    job = slurm.start([*mpiexec, "-H", "h1,h2", program("mishap.c"), "wait"])
    eventually((slurm.sandbox.directory / "ready-1").exists)
    signal_mpiexec(slurm, name)
    result = job.wait()
    if name == "SIGINT":  # salloc turns the status of a killed command into 0.
        assert result.returncode == 130 and "mpiexec on head received signal 2" in result.stderr
    await_end_of(slurm, "mishap")


def signal_mpiexec(hosts, name):
    pid = hosts.run(["pgrep", "--exact", "mpiexec"], check=True).stdout.strip()
    hosts.run(["kill", "-s", name, pid], check=True)


@engines
def test_ranks_on_other_hosts_have_time_to_save_their_work(slurm, program, mpiexec):
    job = slurm.start([*mpiexec, "-H", "h1,h2", program("habits.c"), "checkpoint"])
    eventually(lambda: len(list(slurm.sandbox.directory.glob("ready-*"))) == 2)
    signal_mpiexec(slurm, "SIGTERM")
    result = job.wait(timeout_s=25)
    assert (result.returncode, result.stdout) == (143, "rank 1 has saved\n"), result.stderr
    assert result.stderr.count("\n") == 1


@engines
def test_ranks_on_other_hosts_are_suspended_resumed_and_interrupted_twice(slurm, mpiexec):
    def states():
        return slurm.run(["ps", "-C", "sleep", "-o", "state="]).stdout.split()

    # The shell is there because nsenter would stop with its child.
    job = slurm.start(["sh", "-c", '"$@"; exit', "sh", *mpiexec,
                       "--mca", "mpi_kill_timeout", "1h", "-H", "h1,h2",
                       "sh", "-c", "trap 'echo got' INT; sleep 600 & while :; do wait; done"])
    eventually(lambda: states() == ["S", "S"])
    signal_mpiexec(slurm, "SIGTSTP")
    eventually(lambda: states() == ["T", "T"])
    signal_mpiexec(slurm, "SIGCONT")
    eventually(lambda: states() == ["S", "S"])
    signal_mpiexec(slurm, "SIGINT")
    eventually(lambda: job.stdout.count("got") == 2)
    signal_mpiexec(slurm, "SIGINT")
    assert job.wait().returncode == 130
    await_end_of(slurm, "sleep")


@engines
def test_lines_from_other_hosts_survive_an_abort(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1,h2", program("habits.c"), "log"])
    assert result.returncode != 0 and "after MPI_Init" in result.stdout


@engines
@pytest.mark.parametrize("script", ['"$@" echo line >/dev/full',
                                    '"$@" --output-filename logs sh -c "echo line; true"'],
                         ids=["stdout", "files"])
def test_lost_output_from_other_hosts_fails_the_job(slurm, mpiexec, script):
    folder = slurm.sandbox.directory / "logs/1/rank.0"
    folder.mkdir(parents=True)
    (folder / "stdout").symlink_to("/dev/full")
    result = slurm.run(["sh", "-c", script, "sh", *mpiexec, "-H", "h1"])
    assert result.returncode != 0 and "No space left" in result.stderr


@pytest.mark.parametrize("start", [
    *LAUNCHERS.values(), *([*mpiexec, "-H", "h1:2,h2:2"] for mpiexec in ENGINES.values())
], ids=[*LAUNCHERS, *(f"mpiexec-{name}" for name in ENGINES)])
def test_a_wrapper_may_close_descriptors_and_a_rank_may_start_a_tool(slurm, program, start):
    wrapper = "import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:]).returncode)"
    result = slurm.run([*start, sys.executable, "-c", wrapper, program("habits.c"), "tool",
                        program("whereabouts.c")], check=True)
    assert result.stdout == "0/1 h1 1 0\n" * 2


def test_a_hosts_user_reaches_the_remote_shell(slurm, program):
    shell = slurm.sandbox.directory / "shell"
    shell.write_text(f"""#!/bin/sh
        while [ "${{1#-}}" != "$1" ]; do shift; done
        echo "$1" >>logins; host=${{1#*@}}; shift; exec {RSH} "$host" "$@" """)
    shell.chmod(0o755)
    result = slurm.run(["mpiexec", "--engine", "hydra", "--rsh", shell, "-H", "ann@h1,h2",
                        program("whereabouts.c")], check=True)
    assert sorted(result.stdout.splitlines()) == ["0/2 h1 1 0", "1/2 h2 1 0"]
    assert sorted((slurm.sandbox.directory / "logins").read_text().split()) == ["ann@h1", "h2"]


@engines
def test_summary_is_handed_over(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1:2,h2", "--summary", program("whereabouts.c")],
                       check=True)
    assert re.search(r"(?m)^ +1 .* sm \d+ .*, tcp \d+ ", result.stderr)


def test_hydra_may_list_a_host_twice(slurm, program):
    result = slurm.run([*HYDRA, "-hosts", "h1,h2,h1", "-n", 3, program("whereabouts.c")],
                       check=True)
    assert sorted(line[:6] for line in result.stdout.splitlines()) == ["0/3 h1", "1/3 h2", "2/3 h1"]


def test_an_allocation_sets_hosts_and_ranks(slurm, program):
    result = slurm.run([*ENGINES["slurm"], program("whereabouts.c")], check=True)
    assert [line.split()[1] for line in sorted(result.stdout.splitlines())] == [
        "h1", "h1", "h2", "h2", "h3", "h3"]
    assert "weft" not in result.stderr
