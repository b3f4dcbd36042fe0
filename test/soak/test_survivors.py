"""Jobs that tolerate failures: a thousand with random kills, and outages that take time to show."""

import os
import re

import pytest

from runner.survivors import check_survival
from runner.waiting import eventually

FIRST_SEED = 1000 * int(os.environ.get("SOAK_SEED", 1))
FT = ("--with-ft", "ulfm")


def test_every_job_with_random_kills_ends_with_right_results(sandbox, program, transport,
                                                             pytestconfig):
    survivors = program("survivors.c", "-O2")
    jobs = 30 if transport == "openib" else 500  # The guest is slow.
    for seed in range(FIRST_SEED, FIRST_SEED + jobs // pytestconfig.option.scale_down):
        # Verbs join no two jobs, so spawned ranks could not be reached.
        ranks, replaces = 3 + seed % 7, seed % 10 == 0 and transport != "openib"
        work = "alrhs" if replaces else "a" if seed % 10 == 1 else "aalbxrrnchwf"
        result = sandbox.mpiexec(ranks, *FT, survivors, seed, work, transport=transport,
                                 timeout_s=300)
        check_survival(result, ranks, replaces=replaces, label=f"seed {seed}, work {work},")
    assert sandbox.processes() == []


@pytest.fixture
def outage(program, transport):
    """The words for a job that waits until some rank is dead."""
    if transport != "tcp":
        pytest.skip("hosts watch each other through TCP")
    return (*FT, "--mca", "btl_tcp_link_timeout", "2s", program("ulfm.c"), "outage")


def start_and_break(hosts, command, script):
    job = hosts.start(command)
    eventually(lambda: "ready" in job.stdout)
    hosts.run(["sh", "-c", script], check=True)
    return job.wait()


def test_cut_between_live_hosts_ends_the_job(outage, cluster):
    result = start_and_break(cluster, cluster.mpiexec_command("h1:2,h2:2", *outage),
                             "ip -n h1 route add blackhole 10.77.0.2/32")
    assert result.returncode == 1 and "must not go on in two parts" in result.stderr
    assert "left" not in result.stdout


def test_silent_host_is_noticed_beside_libfabric(outage, cluster, prefix):
    if not any(prefix.glob("lib/weft/*ofi.so")):
        pytest.skip("this build has no btl-ofi")
    flags = ("--mca", "btl", "self,sm,ofi,tcp", "--mca", "btl_ofi_domain", "eth0", "-x",
             "FI_PROVIDER=tcp")
    result = start_and_break(cluster, cluster.mpiexec_command("h1:2,h2:2,h3:2", *flags, *outage),
                             "ip link set v1 down")
    assert result.returncode == 0 and result.stdout.count("4 left\n") == 4


def test_host_that_is_cut_off_under_slurm_does_not_go_on_alone(outage, slurm, sandbox):
    each_to_a_file = ("sh", "-c", 'exec "$@" | tee -a counts', "sh")
    command = ["salloc", "--quiet", "-N3", "--ntasks-per-node=2", "mpiexec", *outage[:-2],
               *each_to_a_file, *outage[-2:]]
    result = start_and_break(slurm, command, "ip link set v1 down")
    assert result.returncode == 0
    assert re.findall(r"rank (\d) on h1 is lost", result.stderr) == ["0", "1"]
    eventually(lambda: slurm.run(["pgrep", "-x", "ulfm"]).returncode == 1)
    assert re.findall(r"(\d) left", (sandbox.directory / "counts").read_text()) == ["4"] * 4
