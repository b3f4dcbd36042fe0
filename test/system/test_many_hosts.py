"""Failures, hangs and output of jobs on several hosts, through real sshd and Slurm daemons."""

import contextlib
import json
import random
import re
import sys
from pathlib import Path

import pytest

from runner.cluster import PRTERUN, Cluster, Hosts
from runner.waiting import eventually

SALLOC = ["salloc", "--quiet", "-N3", "--ntasks-per-node=2"]
OVER_SSH = {"hydra": ["mpiexec", "--engine", "hydra"]}
if PRTERUN:
    OVER_SSH["prrte"] = ["sh", "-c", 'PATH=$PATH:$0 exec "$@"', Path(PRTERUN).parent, "mpiexec"]
ENGINES = {**OVER_SSH, "slurm": [*SALLOC, "mpiexec"],
           "slurm-pmix": [*SALLOC, "env", "SLURM_MPI_TYPE=pmix", "mpiexec"]}

engines = pytest.mark.parametrize("mpiexec", ENGINES.values(), ids=list(ENGINES))
engines_over_ssh = pytest.mark.parametrize("mpiexec", OVER_SSH.values(), ids=list(OVER_SSH))


def await_ready(hosts, ranks):
    eventually(lambda: len(list(hosts.sandbox.directory.glob("ready-*"))) == ranks)


def await_end_of(hosts, *names):
    """The hosts share a table of processes, which holds no others."""
    eventually(lambda: hosts.run(["pgrep", "--exact", "|".join(names)]).returncode == 1)


@contextlib.contextmanager
def mounted_on_h2(hosts, *words):
    """The daemons of a host share their mounts."""
    hosts.run(["ssh", "h2", "mount", *words], check=True)
    try:
        yield
    finally:
        hosts.run(["ssh", "h2", "umount", "--lazy", words[-1]], check=True)


@engines_over_ssh
def test_the_host_of_mpiexec_may_be_one_of_the_jobs(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "localhost,h1", program("whereabouts.c")], timeout_s=20,
                       check=True)
    assert sorted(result.stdout.splitlines()) == ["0/2 head 1 0", "1/2 h1 1 0"]


# ---- Ranks that fail ----

@engines
@pytest.mark.parametrize("fate, status, message", [
    ("kill", 137, "was killed by signal 9 (SIGKILL, Killed)"),
    ("exit-0", 1, "exited with status 0 without calling MPI_Finalize"),
    ("exit-3", 3, "exited with status 3 without calling MPI_Finalize"),
    ("abort", 7, "called MPI_Abort"),
    ("finalize-and-fail", 5, "exited with status 5"),
], ids=lambda value: value if re.fullmatch(r"[a-z][\w-]+", str(value)) else "")
def test_a_failure_takes_one_line(slurm, program, mpiexec, fate, status, message):
    result = slurm.run([*mpiexec, "-H", "h1,h2:2,h3", program("mishap.c"), fate])
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert line.startswith(f"weft: rank 1 on h2 {message}")
    await_end_of(slurm, "mishap", "weft-rank")


@engines
def test_ranks_that_all_abort_give_one_line(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1:2,h2:2", program("mishap.c"), "all-abort"])
    [line] = result.stderr.splitlines()
    assert line.startswith(f"weft: rank {result.returncode - 10} on h")


@engines
def test_a_rank_that_never_starts_mpi_is_named(slurm, program, mpiexec):
    result = slurm.run([*mpiexec, "-H", "h1", program("whereabouts.c"), ":", "-H", "h2", "true"])
    assert (result.returncode, result.stderr) == (
        1, "weft: rank 1 on h2 exited without calling MPI_Init, where others wait for it\n")


def test_a_wrapper_cannot_hide_its_programs_death(slurm, program):
    result = slurm.run([*ENGINES["hydra"], "-H", "h1,h2", "sh", "-c", '"$0" exit-0; sleep 600',
                        program("mishap.c")])
    assert (result.returncode, result.stderr) == (
        1, "weft: rank 1 on h2 ended without calling MPI_Finalize\n")
    await_end_of(slurm, "sleep")


@engines
@pytest.mark.parametrize("victim", ["mpiexec", "mpiexec|weft-job"], ids=["guard", "both"])
def test_nothing_outlives_a_killed_mpiexec(slurm, mpiexec, victim):
    job = slurm.start([*mpiexec, "-H", "h1,h2", "sh", "-c",
                       "setsid sleep 600 & touch ready-$OMPI_COMM_WORLD_RANK; sleep 600"])
    await_ready(slurm, 2)
    slurm.run(["pkill", "-KILL", "--exact", victim], check=True)
    job.wait()
    await_end_of(slurm, "sleep", "weft-rank", "ssh", "prted", "hydra_pmi_proxy", "srun")


@engines
def test_a_rank_whose_parent_is_killed_ends_the_job(slurm, mpiexec):
    script = "[ $PMI_RANK = 0 ] || kill -KILL $PPID; sleep 600"
    result = slurm.run([*mpiexec, "-H", "h1,h2", "sh", "-c", script])
    assert result.returncode == 137 and result.stderr.startswith("weft: rank 1 on h2")
    await_end_of(slurm, "sleep")


def test_the_engines_messages_show_only_if_asked_for(slurm):
    shell = slurm.sandbox.directory / "shell"
    shell.write_text('#!/bin/sh\necho Welcome >&2; exec ssh "$@"')
    shell.chmod(0o755)
    command = [*ENGINES["hydra"], "--rsh", shell, "-H", "h1"]
    assert slurm.run([*command, "true"], check=True).stderr == ""
    assert slurm.run([*command, "--verbose", "true"], check=True).stderr == "Welcome\n"


# ---- Hosts that fail ----

def assert_explained(result, *phrases):
    assert result.returncode != 0 and result.stdout == ""
    assert result.stderr.startswith("weft: ") and result.stderr.count("\n") <= 2, result.stderr
    assert all(phrase in result.stderr for phrase in phrases), result.stderr


@engines_over_ssh
@pytest.mark.parametrize("host, cause", [
    ("nowhere", "Could not resolve hostname"), ("nosuchuser@h2", "Permission denied")])
def test_a_failed_login_is_named(slurm, program, mpiexec, host, cause):
    result = slurm.run([*mpiexec, "-H", f"h1,{host},h3", program("whereabouts.c")], timeout_s=20)
    assert_explained(result, f"cannot reach {host}: ", cause, f'"ssh {host} true" works')
    await_end_of(slurm, "whereabouts", "weft-rank")


def test_a_host_outside_the_allocation_is_named(slurm):
    result = slurm.run([*ENGINES["slurm"], "-H", "h1,nowhere", "true"], timeout_s=20)
    assert_explained(result, "nowhere")


@engines
def test_another_version_of_weft_is_named(slurm, prefix, program, mpiexec):
    other = slurm.sandbox.directory / "other"
    other.write_text('#!/bin/sh\n[ "$1" != --version ] || exec echo "mpiexec (Weft) 0.1.0"\n'
                     'echo "weft: $1 is for mpiexec\'s own use" >&2; exit 1')
    other.chmod(0o755)
    with mounted_on_h2(slurm, "--bind", other, prefix / "bin/mpiexec"):
        result = slurm.run([*mpiexec, "-H", "h1,h2,h3", program("whereabouts.c")], timeout_s=20)
    assert_explained(result, "h2 has Weft 0.1.0, and head has ", "Install the same version")


@engines
def test_a_host_without_weft_is_named(slurm, prefix, program, mpiexec):
    with mounted_on_h2(slurm, "-t", "tmpfs", "none", prefix / "bin"):
        result = slurm.run([*mpiexec, "-H", "h1,h2,h3", program("whereabouts.c")], timeout_s=20)
    assert_explained(result, "h2 cannot run Weft", f"with mpiexec at {prefix}/bin/mpiexec")


@engines
def test_a_missing_directory_is_named(slurm, program, mpiexec):
    (slurm.sandbox.directory / "here").mkdir()
    with mounted_on_h2(slurm, "-t", "tmpfs", "none", slurm.sandbox.directory):
        result = slurm.run(["env", "-C", "here", *mpiexec, "-H", "h1,h2", program("whereabouts.c")],
                           timeout_s=20)
    assert_explained(result, f"rank 1 on h2: cannot enter {slurm.sandbox.directory}/here", "--wdir")


def test_a_host_that_vanishes_ends_the_job(sandbox, program):
    """All engines run side by side, since each takes the whole time-out."""
    with contextlib.closing(Hosts(daemons=True)) as namespaces:
        hosts = Cluster(namespaces, sandbox)
        jobs = [hosts.start([*mpiexec, "--mca", "mpi_host_timeout", "5s", "-H", "h1,h2,h3",
                             program("mishap.c"), "wait"])
                for name, mpiexec in ENGINES.items() if name != "slurm-pmix"]
        eventually(lambda: all("waiting" in job.stdout for job in jobs))
        hosts.run(["ip", "link", "set", "v2", "down"], check=True)
        for job in jobs:
            eventually(lambda: "h2 has been silent for 5 s (mpi_host_timeout)" in job.stderr)

        def left_on_the_others():
            listing = "ps -o comm= $(ip netns pids h1; ip netns pids h3)"
            return hosts.run(["sh", "-c", listing]).stdout
        eventually(lambda: not re.search("mishap|weft-rank", left_on_the_others()))


def test_a_job_that_slurm_suspends_has_not_vanished(slurm, program):
    job = slurm.start([*ENGINES["slurm"], "--mca", "mpi_host_timeout", "5s", "-H", "h1,h2",
                       program("waits.c"), "slow"])
    await_ready(slurm, 2)
    slurm.run(["sh", "-ec", "job=$(squeue -ho %i); scontrol suspend $job; sleep 9; "
               "scontrol resume $job; touch go"], check=True)
    assert "weft" not in job.wait(check=True).stderr


# ---- Hangs ----

def test_a_deadlock_reads_as_on_one_host_and_a_slow_job_is_left_alone(slurm, sandbox, program):
    """The jobs run side by side, since each must outlast several of mpiexec's looks."""
    def without_times(job):
        eventually(lambda: "The job goes on waiting" in job.stderr)
        return re.sub(r" \([\d.]+ s\)", "", job.stderr)

    waits = program("waits.c")
    slow = slurm.start([*ENGINES["hydra"], "-H", "h1,h2", waits, "slow"])
    model = sandbox.start(sandbox.mpiexec_command(4, waits, "wrong-tag"))
    jobs = [slurm.start([*mpiexec, "-H", "h1,h2:2,h3", waits, "wrong-tag"])
            for name, mpiexec in ENGINES.items() if name != "slurm-pmix"]
    assert [without_times(job) for job in jobs] == [without_times(model)] * len(jobs)
    (sandbox.directory / "go").touch()
    assert slow.wait(check=True).stderr == ""
    slurm.run(["pkill", "--exact", "mpiexec"], check=True)
    await_end_of(slurm, "waits", "salloc")


@engines
def test_the_status_tool_sees_all_hosts(slurm, program, mpiexec):
    job = slurm.start([*mpiexec, "-H", "h1,h2:2", program("waits.c"), "slow"])
    await_ready(slurm, 3)

    def states():
        [seen] = json.loads(slurm.run(["weft_status", "--json"], check=True).stdout)["jobs"]
        return [(rank["host"], rank["state"]) for rank in seen["ranks"]]
    eventually(lambda: states() == [("h1", "waiting"), ("h2", "computing"), ("h2", "waiting")])
    assert "rank 0 waits in MPI_Recv for rank 1" in slurm.run(["weft_status"]).stdout
    assert "2 ranks not shown" in slurm.run(["weft_status"], host="h1").stdout
    (slurm.sandbox.directory / "go").touch()
    assert job.wait(check=True).stderr == ""


# ---- Input and output ----

@engines
def test_a_long_input_arrives_whole_though_the_rank_is_slow_to_read(slurm, mpiexec):
    data = random.Random(2).randbytes(1 << 20)
    (slurm.sandbox.directory / "in").write_bytes(data)
    slurm.run(["sh", "-c", '"$@" -H h1,h2 sh -c "sleep 0.3; cat >out-\\$PMI_RANK" <in', "sh",
               *mpiexec], check=True)
    outputs = [(slurm.sandbox.directory / f"out-{rank}").read_bytes() for rank in (0, 1)]
    assert outputs == [data, b""]


# Starts a command in the background of a terminal, brings it forward, and types a line and Ctrl-C.
AT_A_TERMINAL = """
import os, pty, sys, time
child, terminal = pty.fork()
if child == 0:
    os.execvp("bash", ["bash", "-mc", '"$@" & until [ -e ready ]; do sleep .01; done; fg', "-",
                       *sys.argv[1:]])
os.write(terminal, b"typed\\n")
while not os.path.exists("typed"):
    time.sleep(0.01)
os.write(terminal, b"\\x03")
os.wait()
"""


@engines_over_ssh
def test_a_terminals_input_and_interrupt_reach_the_rank(slurm, mpiexec):
    # A long sleep that began just after the signal would put the trap off.
    script = ("trap 'touch saved; exit' INT; touch ready; read name; touch $name; "
              "while :; do sleep 0.05; done")
    slurm.run([sys.executable, "-c", AT_A_TERMINAL, *mpiexec, "-H", "h1", "sh", "-c", script],
              timeout_s=20)
    eventually((slurm.sandbox.directory / "saved").exists)


@engines
def test_any_bytes_arrive_unchanged(slurm, mpiexec):
    data = random.Random(1).randbytes(3 << 20) + bytes(70000) + b"\x1e0nend"
    (slurm.sandbox.directory / "in").write_bytes(data)
    slurm.run(["sh", "-c", '"$@" -H h2 cat in >out', "sh", *mpiexec], check=True)
    assert (slurm.sandbox.directory / "out").read_bytes() == data


@engines
def test_lines_stay_whole_and_are_labelled_as_on_one_host(slurm, mpiexec):
    script = "yes $(printf %5000s | tr ' ' $OMPI_COMM_WORLD_RANK) | head -n 200; printf end >&2"
    result = slurm.run([*mpiexec, "-H", "h1:2,h2:2", "--tag-output", "sh", "-c", script],
                       check=True)
    assert sorted(result.stdout.splitlines()) == [
        f"[1,{rank}]<stdout>:" + 5000 * str(rank) for rank in range(4) for _ in range(200)]
    assert sorted(result.stderr.splitlines()) == [f"[1,{rank}]<stderr>:end" for rank in range(4)]


@engines
def test_a_prompt_shows_before_its_line_ends(slurm, mpiexec):
    job = slurm.start([*mpiexec, "-H", "h1", "sh", "-c",
                       "printf 'Go? '; until [ -e go ]; do sleep 0.01; done; echo yes"])
    eventually(lambda: job.stdout == "Go? ")
    (slurm.sandbox.directory / "go").touch()
    assert job.wait(check=True).stdout == "Go? yes\n"


@engines
def test_a_late_reader_gets_the_last_line(slurm, mpiexec):
    result = slurm.run(["bash", "-c", 'set -o pipefail; "$@" | { sleep 1; wc -l; }', "bash",
                        *mpiexec, "-H", "h1:2,h2:2", "seq", 200_000], check=True)
    assert result.stdout == "800000\n"


def test_a_stalled_reader_costs_no_memory_and_is_no_vanished_host(slurm):
    job = slurm.start(["bash", "-c", 'set -o pipefail; "$@" | { sleep 7; wc -c; }', "bash",
                       *ENGINES["hydra"], "--mca", "mpi_host_timeout", "5s", "-H", "h1",
                       "sh", "-c", "yes $(printf %999s x) | head -c 300000000"], memory_mib=150)
    assert job.wait(check=True).stdout == "300000000\n"
