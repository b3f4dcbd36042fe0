"""weft_btl_check --site, on hosts whose links are sound, slow or broken."""

import re

import pytest

TRIAL = ("weft_btl_check", "--site")
REPORT = "weft-site-report.txt"


def findings(result, label):
    return re.findall(rf"(?m)^{label}: (.*)", result.stdout)


def test_every_path_is_measured_in_both_directions(cluster, sandbox):
    result = cluster.mpiexec("h1:2,h2,h3", *TRIAL)
    assert result.stdout.startswith("Tried 4 ranks on 3 hosts")
    assert re.search(r"(?m)^sm +2 ", result.stdout) and re.search(r"(?m)^tcp +10 ", result.stdout)
    assert not findings(result, "FAILED")  # On a busy machine, some may well be slow.
    report = (sandbox.directory / REPORT).read_text()
    assert len(re.findall(r"(?m) (?:sm|tcp) +\d+\.\d\d +\d+$", report)) == 12
    assert "eth0: 10.77.0.3 in 10.77.0.0/24" in report and report.count("locked memory: ") == 3


@pytest.mark.parametrize("protocol", ["pmi2", "pmix"])
def test_it_runs_under_srun_and_names_hosts_whose_mtu_differs(slurm, protocol):
    slurm.run("ip link set eth0 mtu 1400".split(), host="h2", check=True)
    result = slurm.run(["srun", "-N3", f"--mpi={protocol}", *TRIAL])
    assert re.search(r"(?m)^tcp +6 ", result.stdout)
    assert findings(result, "SETTING") == [
        "the MTU of 10.77.0.0/24 is 1400 on h2, but 1500 on h1, h3; make it the same everywhere"]


def test_a_sound_host_passes(sandbox):
    result = sandbox.mpiexec(3, *TRIAL, "--report", "my report", check=True,
                             params={"btl_sm_eager_limit": "2KiB"})
    assert "All data arrived intact" in result.stdout and result.stderr == ""
    assert "btl_sm_eager_limit = 2KiB, from" in (sandbox.directory / "my report").read_text()


def test_a_slow_path_is_named(cluster):
    cluster.run("tc qdisc add dev eth0 root tbf rate 40mbit burst 64kb latency 50ms".split(),
                host="h2", check=True)
    result = cluster.mpiexec("h1,h2,h3", *TRIAL)
    # On a busy machine, other paths may be slow too.
    assert re.search(r"(?m)^SLOW: .*h2.*, on tcp: [1-9] MB/s", result.stdout), result.stdout
    assert result.returncode == 1
    assert REPORT in result.stderr


def test_a_path_that_never_connects_is_named_and_the_others_are_tried(cluster):
    cluster.filter_input("h3", "ip saddr 10.77.0.2 drop")
    result = cluster.mpiexec("h1,h2,h3", "--mca", "btl_tcp_connect_timeout", "1s", *TRIAL)
    [finding] = findings(result, "FAILED")
    assert result.returncode == 1
    assert re.match(r"between h2 and h3, on tcp: .*10\.77\.0\.3", finding)
    assert re.search(r"(?m)^tcp +4 ", result.stdout)


def test_a_path_that_loses_long_packets_is_named(cluster):
    cluster.filter_input("h3", "ip saddr 10.77.0.2 ip length > 1200 drop")
    result = cluster.mpiexec("h1,h2,h3", *TRIAL, "--timeout", 2)
    [finding] = findings(result, "FAILED")
    assert finding.startswith("between h2 and h3, on tcp: a long message, unlike short ones,")


def test_damaged_data_are_named(cluster):
    cluster.filter_input("h3", "ip saddr 10.77.0.2 ip length > 1200 @th,8000,32 set 0")
    [finding] = findings(cluster.mpiexec("h1,h2,h3", *TRIAL, "--timeout", 2), "FAILED")
    assert re.match(r"between h2 and h3, on tcp: a message of \d+ bytes arrived damaged", finding)


def test_ranks_that_no_transport_joins_are_named_with_the_reasons(cluster):
    [finding] = findings(cluster.mpiexec("h1,h2", "--mca", "btl", "self,sm", *TRIAL), "FAILED")
    assert re.match(r"between h1 and h2, no transport joins them \(.*sm: .*host", finding)


@pytest.mark.parametrize("ranks, words, complaint", [
    (2, ["--site", "--report", "missing/report"], "cannot write the report missing/report"),
    (2, ["--site", "sizes"], "--site takes no names of checks"),
    (2, ["--report", "report"], "--report needs --site"),
    (1, ["--site"], "--site needs two ranks or more"),
])
def test_a_bad_command_is_one_error(sandbox, ranks, words, complaint):
    result = sandbox.mpiexec(ranks, "weft_btl_check", *words)
    [error] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "") and complaint in error
