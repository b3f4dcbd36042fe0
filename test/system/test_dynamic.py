"""Jobs that spawn and connect: under each launcher, across hosts, and when one of them dies."""

import contextlib
import random
import re
import socket
import subprocess
from pathlib import Path

import pytest

from runner.cluster import HYDRA, PRRTE, PRTERUN, RSH
from runner.jobs import DEFAULT_TIMEOUT_S
from runner.waiting import eventually

# Each starts two ranks on h1, and may start more on h2.
LAUNCHERS = {"hydra": [*HYDRA, "-hosts", "h1:2,h2:2", "-n", 2]}
if PRTERUN:
    LAUNCHERS["prterun"] = [*PRRTE, "--host", "h1:2,h2:2", "-x", "CHILD_HOSTS", "-n", 2]
launchers = pytest.mark.parametrize("launcher", LAUNCHERS.values(), ids=list(LAUNCHERS))

WORDS = ["two words", "it's", '"quoted"', "line\nendcmd\n", "a=b", "", ":", "$HOME;`id`", "-n",
         "x" * 3000]


@pytest.fixture
def kin(program, prefix, sandbox):
    sandbox.environment["WEFT_MCA_mpi_port_address"] = "127.0.0.1"
    return program("kin.c", f"-L{prefix}/lib", "-lweft")


@pytest.fixture
def hosts(cluster, kin):
    """Ports listen on all addresses here, which only these hosts can reach."""
    del cluster.sandbox.environment["WEFT_MCA_mpi_port_address"]
    return cluster


def reports(*results):
    return sorted(line for result in results for line in result.stdout.splitlines())


def without_hosts(lines):
    return [re.sub(r" on \S+:", ":", line) for line in lines]


def check_words(sandbox):
    assert (sandbox.directory / "words").read_text() == "".join(word + "|" for word in WORDS)


def await_port(sandbox):
    eventually((sandbox.directory / "ready-0").exists)
    return (sandbox.directory / "port").read_text()


def processes_in(folder):
    """Those that work there, as all of a test's do."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == folder:
                found.append(process)
    return found


def test_a_singleton_spawns_and_words_stay_text(sandbox, kin):
    job = sandbox.start([kin, "spawn", "live", *WORDS])
    assert job.wait(check=True).stderr == ""
    eventually(lambda: not processes_in(sandbox.directory))
    assert without_hosts(reports(job)) == [
        "child 0: 3 of 3, sm", "child 1: 3 of 3, sm", "spawn 0: 3 of 3, sm"]
    check_words(sandbox)


def test_children_inherit_parameters_and_labels(sandbox, kin):
    result = sandbox.mpiexec(1, "-l", kin, "spawn", "live", transport="tcp", check=True)
    assert without_hosts(reports(result)) == [
        "[0] child 0: 3 of 3, tcp", "[0] spawn 0: 3 of 3, tcp", "[1] child 1: 3 of 3, tcp"]


@launchers
def test_another_launcher_spawns_on_the_hosts_that_are_named(hosts, kin, launcher):
    # Both launchers would take some of the words for their own, so a script supplies them.
    (hosts.sandbox.directory / "given").write_text("".join(word + "\0" for word in WORDS))
    script = hosts.sandbox.directory / "script"
    script.write_text(
        f'#!/bin/bash\nmapfile -d "" words <given\nexec {kin} spawn live "${{words[@]}}"')
    script.chmod(0o700)
    result = hosts.run([*launcher, script], env={"CHILD_HOSTS": "h2,h1"}, check=True)
    assert reports(result) == ["child 0 on h2: 1 of 4, tcp", "child 1 on h1: 3 of 4, sm",
                               "spawn 0 on h1: 3 of 4, tcp", "spawn 1 on h1: 3 of 4, tcp"]
    check_words(hosts.sandbox)


@launchers
def test_another_launcher_places_children_itself(hosts, kin, launcher):
    result = hosts.run([*launcher, kin, "spawn", "live"], env={"CHILD_HOSTS": ""}, check=True)
    assert result.stdout.count(" of 4, ") == 4


@launchers
def test_a_name_reaches_other_hosts_through_the_launcher(hosts, program, launcher):
    result = hosts.run([*launcher[:-1], 3, program("names.c")], env={"CHILD_HOSTS": ""}, check=True)
    assert result.stdout == "h2 has found: a port = any text\n"


def test_mpiexec_spawns_on_another_host_through_an_engine(hosts, kin):
    result = hosts.run(["mpiexec", "-n", 1, "--rsh", RSH, kin, "spawn", "live"],
                       env={"CHILD_HOSTS": "h3"}, check=True)
    assert reports(result) == ["child 0 on h3: 2 of 3, tcp", "child 1 on h3: 2 of 3, tcp",
                               "spawn 0 on head: 1 of 3, tcp"]


def test_jobs_on_one_host_find_each_other_by_name(sandbox, kin):
    service = {"SERVICE": sandbox.directory}
    server = sandbox.start(["mpiexec", "-n", 2, kin, "accept", "live"], env=service)
    await_port(sandbox)
    client = sandbox.run([kin, "connect", "live"], env=service, check=True)
    assert without_hosts(reports(server.wait(check=True), client)) == [
        "accept 0: 3 of 3, sm", "accept 1: 3 of 3, sm", "connect 0: 3 of 3, sm"]


@pytest.mark.parametrize("btl", ["^openib", "self,tcp"])
def test_jobs_that_each_have_one_host_connect_across_hosts(hosts, kin, btl):
    def start(host, way, **env):
        return hosts.start([RSH, host, f"cd {hosts.sandbox.directory};",
                            *map("=".join, env.items()),
                            "mpiexec --mca btl", btl, "-n 2", kin, way, "live"])
    server = start("h1", "accept")
    client = start("h2", "connect", PORT=await_port(hosts.sandbox))
    assert reports(server.wait(check=True), client.wait(check=True)) == [
        f"{role} {rank} on {host}: 2 of 4, tcp"
        for role, host in [("accept", "h1"), ("connect", "h2")] for rank in (0, 1)]


def test_two_programs_join_over_their_own_socket(sandbox, kin):
    ends = socket.socketpair()
    with ends[0], ends[1]:
        jobs = [subprocess.Popen(["timeout", str(DEFAULT_TIMEOUT_S), kin, "join", "live"],
                                 stdin=end,
                                 stdout=subprocess.PIPE, text=True, env=sandbox.environment)
                for end in ends]
    assert without_hosts(job.communicate()[0] for job in jobs) == ["join 0: 2 of 2, sm\n"] * 2
    assert [job.returncode for job in jobs] == [0, 0]


def test_a_port_admits_only_those_who_hold_its_name(sandbox, kin):
    server = sandbox.start([kin, "accept", "live"])
    name = await_port(sandbox)
    _, _, token, number, address = name.split("/")
    wrong_token = token[:-1] + ("0" if token[-1] != "0" else "1")
    with contextlib.ExitStack() as calls:
        def call(words):
            caller = socket.create_connection((address, int(number)), DEFAULT_TIMEOUT_S)
            calls.enter_context(caller).sendall(words)
            return caller
        for _ in range(200):
            call(token[:-1].encode())
        for words in random.Random(1).randbytes(4096), 2 * token.encode():
            with contextlib.suppress(ConnectionResetError):
                assert len(call(words).recv(4096, socket.MSG_WAITALL)) == 16, "only a challenge"
        assert len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) < 100

        refused = sandbox.run([kin, "connect", "live"],
                              env={"PORT": name.replace(token, wrong_token)})
        assert refused.returncode != 0 and "MPI_Comm_connect" in refused.stderr
        sandbox.run([kin, "connect", "live"], env={"PORT": name}, check=True)
    assert server.wait(check=True).stderr == ""


def test_jobs_on_one_host_meet_over_tcp_if_one_has_nothing_else(sandbox, kin):
    loopback = {"WEFT_MCA_btl_tcp_if_include": "lo"}
    server = sandbox.start([kin, "accept", "live"], env=loopback)
    sandbox.run([kin, "connect", "live"], check=True,
                env={"PORT": await_port(sandbox), "WEFT_MCA_btl": "tcp,self", **loopback})
    server.wait(check=True)


def test_jobs_without_a_common_transport_are_refused(sandbox, kin):
    server = sandbox.start([kin, "accept", "live"], env={"WEFT_MCA_btl": "sm,self"})
    client = sandbox.run([kin, "connect", "live"], env={
        "PORT": await_port(sandbox), "WEFT_MCA_btl": "tcp,self",
        "WEFT_MCA_btl_tcp_if_include": "lo"})
    assert "no transport in common; this one offers [tcp]" in client.stderr
    assert "MPI_ERR_PORT" in server.wait().stderr


def test_jobs_that_would_run_collectives_differently_are_refused(sandbox, kin):
    server = sandbox.start([kin, "accept", "live"], env={"WEFT_MCA_coll": "^sm"})
    client = sandbox.run([kin, "connect", "live"], env={"PORT": await_port(sandbox)})
    assert "the other has coll=^sm" in client.stderr
    assert "this one has coll=^sm" in server.wait().stderr


@pytest.mark.parametrize("fate, victim", [
    ("child-connected", r"in the spawned job weft-\d+, rank 1"), ("spawn-parting", "rank 1")])
def test_a_death_ends_all_connected_jobs_with_one_message(sandbox, kin, transport, fate, victim):
    result = sandbox.mpiexec(2, kin, "spawn", fate, transport=transport)
    assert result.returncode == 137
    assert re.fullmatch(rf"weft: {victim} on \S+ was killed by signal 9 .*\n", result.stderr)
    assert processes_in(sandbox.directory) == []


def test_the_death_of_a_job_that_was_started_apart_is_named(sandbox, kin):
    server = sandbox.start(["mpiexec", "-n", 2, kin, "accept", "connect-connected"])
    sandbox.run([kin, "connect", "connect-connected"], env={"PORT": await_port(sandbox)})
    result = server.wait()
    assert result.returncode == 1
    assert re.fullmatch(r"weft: rank \d on \S+ lost rank 0 of job single-\d+ on .*\n",
                        result.stderr)


@pytest.mark.parametrize("doomed, survivor", [("child", "spawn"), ("spawn", "child")])
def test_after_disconnecting_a_death_harms_no_other_job(sandbox, kin, doomed, survivor):
    job = sandbox.start(["mpiexec", "-n", 2, kin, "spawn", f"{doomed}-disconnected"])
    eventually(lambda: "was killed" in job.stderr)
    (sandbox.directory / "go").touch()
    result = job.wait()
    assert result.returncode == 137 and result.stderr.count("\n") == 1
    assert result.stdout.count("has survived") == result.stdout.count(f"{survivor} ") - 2 == 2


def test_an_interrupt_ends_spawned_jobs_too(sandbox, kin):
    job = sandbox.start(["mpiexec", "-n", 1, kin, "spawn", "nobody-disconnected"])
    eventually(lambda: job.stdout.count("\n") == 3)
    job.process.terminate()
    result = job.wait()
    assert result.returncode == 143 and result.stderr.count("\n") == 1
    assert processes_in(sandbox.directory) == []


@pytest.mark.parametrize("interface", ["pmi2", "pmix"])
def test_under_slurm_the_root_starts_its_children(slurm, kin, interface):
    result = slurm.run(["srun", f"--mpi={interface}", "-n1", "-w", "h2", kin, "spawn", "live"],
                       check=True)
    assert "spawn 0 on h2: 3 of 3, sm" in reports(result)


def test_a_child_that_never_starts_mpi_is_ended_when_the_spawn_gives_up(sandbox, kin):
    result = sandbox.mpiexec(1, kin, "spawn", "live", params={"mpi_spawn_timeout": "200ms"},
                             env={"CHILD_IDLES": "1"})
    assert result.returncode != 0 and result.stderr.count("\n") == 1
    assert "has not called MPI_Init in time" in result.stderr
    assert processes_in(sandbox.directory) == []


def test_jobs_that_fail_apart_are_each_reported(sandbox, kin):
    result = sandbox.mpiexec(1, kin, "spawn", "both-disconnected")
    assert result.returncode == 137 and result.stderr.count("was killed by signal 9") == 2


def test_a_spawned_jobs_universe_has_room_for_its_parent(sandbox):
    (sandbox.directory / "room.c").write_text("""#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
  MPI_Comm other;
  int *size, found;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&other);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &size, &found);
  printf("%d\\n", *size);
  if (other == MPI_COMM_NULL)
    MPI_Comm_spawn(argv[0], 0, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other, 0);
  return MPI_Finalize();
}""")
    sandbox.run(["mpicc", "room.c"], check=True)
    result = sandbox.mpiexec(1, "./a.out", env={"MPIEXEC_UNIVERSE_SIZE": 2}, check=True)
    assert sorted(result.stdout.split()) == ["2", "3", "3"]
