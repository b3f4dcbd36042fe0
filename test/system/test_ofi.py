"""btl-ofi: on libfabric's own providers, on a strict stand-in, and when it is chosen."""

import re
import subprocess
from pathlib import Path

import pytest

from runner.build import SOURCE
from runner.inspection import write

OFI = ("--mca", "btl", "self,ofi")
PROVIDERS = ["ofi-tcp", "ofi-shm"]


@pytest.fixture(autouse=True)
def require_ofi(prefix):
    if not (prefix / "lib/weft/weft_btl_ofi.so").exists():
        pytest.skip("this build has no btl-ofi")


@pytest.fixture
def strict(sandbox, program):
    """The environment in which the stand-in takes the place of libfabric."""
    folder = subprocess.check_output(["pkg-config", "--variable=libdir", "libfabric"], text=True)
    real = Path(folder.strip(), "libfabric.so.1")
    library = program("strict_fabric.c", "-shared", "-fPIC", f'-DREAL_LIBRARY="{real}"')
    (sandbox.directory / "libfabric.so.1").symlink_to(library)
    return lambda profiles: {"LD_LIBRARY_PATH": sandbox.directory, "STRICT": profiles}


def check_contract(sandbox, transport, skipped=(), **options):
    result = sandbox.mpiexec(3, "weft_btl_check", transport=transport, check=True, **options)
    assert result.stdout.startswith("checking btl ofi") and result.stderr == ""
    assert set(re.findall(r"(?m)^skip (\S+)", result.stdout)) == {"pipelines", "write", *skipped}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_contract_holds(sandbox, provider):
    check_contract(sandbox, provider)


@pytest.mark.parametrize("profiles, skipped", [
    ("registers no-inject", []), ("registers full no-wait", []), ("registers scarce", ["read"])])
def test_the_contract_holds_for_a_strict_provider(sandbox, strict, profiles, skipped):
    check_contract(sandbox, "ofi-tcp", skipped, env=strict(profiles))


@pytest.mark.parametrize("profiles", ["registers no-inject full", "registers scarce"])
def test_mixed_traffic_passes_through_two_buffers_of_a_strict_provider(sandbox, strict, program,
                                                                       profiles):
    params = {"osc": "message", "btl_ofi_receive_buffers": 2, "btl_ofi_send_buffers": 2}
    result = sandbox.mpiexec(3, program("mixed.c"), 10, transport="ofi-tcp", params=params,
                             env=strict(profiles), check=True)
    assert result.stderr == ""


def test_the_guarantees_hold(build):
    files = [f"test/mpi/{name}.c" for name in ("wire_up", "fairness", "async_transfers")]
    subprocess.run(["/usr/bin/python3", "-m", "pytest", "-q", f"--build={build.directory}",
                    "--no-build", "--transports=ofi-tcp", "--scale-down=50", *files,
                    "test/mpi/flow_control.c", "-k", "not flow_control or flood"],
                   cwd=SOURCE, check=True)


def test_weft_info_shows_the_provider_and_its_limits(sandbox):
    listing = sandbox.run(["weft_info", *OFI], env={"FI_PROVIDER": "shm"}, check=True).stdout
    assert re.search(r"provider shm on shm: injects \d+ bytes", " ".join(listing.split()))


@pytest.mark.parametrize("variables, cause", [
    ({"FI_PROVIDER": "absent"}, "with FI_PROVIDER=absent"),
    ({"FI_PROVIDER": "tcp", "WEFT_MCA_btl_ofi_domain": "absent"}, "in btl_ofi_domain absent")])
def test_a_provider_that_is_missing_is_named(sandbox, program, variables, cause):
    result = sandbox.mpiexec(2, *OFI, program("traffic.c"), env=variables)
    assert result.returncode != 0 and cause in result.stderr


def test_a_peer_that_never_answers_ends_the_job(cluster, program):
    cluster.filter_input("h2", "ip saddr 10.77.0.1 drop")
    result = cluster.mpiexec("h1,h2", *OFI, "--mca", "btl_ofi_domain", "eth0", "--mca",
                             "btl_ofi_connect_timeout", "500ms", program("traffic.c"),
                             env={"FI_PROVIDER": "tcp"})
    assert result.returncode == 1 and "(btl_ofi_connect_timeout)" in result.stderr


def test_a_pair_that_cannot_connect_takes_the_next_transport(cluster, program):
    for host in ("h1", "h2"):  # Only the provider uses the bridge that leads nowhere.
        cluster.run(f"ip address add 10.78.0.{host[1]}/24 dev inside".split(), host=host,
                    check=True)
    params = {"btl": "self,ofi,tcp", "btl_ofi_domain": "inside", "btl_ofi_connect_timeout": "500ms",
              "btl_tcp_if_include": "eth0"}
    flags = [word for name, value in params.items() for word in ("--mca", name, value)]
    result = cluster.mpiexec("h1,h2", *flags, program("traffic.c"), env={"FI_PROVIDER": "tcp"},
                             check=True)
    [warning] = result.stderr.splitlines()
    assert "ofi cannot connect some ranks, which use tcp instead" in warning


def test_a_job_without_such_an_adapter_does_not_load_libfabric(cluster, program):
    result = cluster.mpiexec("h1,h2", "env", "LD_DEBUG=files", "FI_PROVIDER=tcp",
                             program("traffic.c"), check=True)
    assert "weft_btl_ofi.so" in result.stderr and "libfabric" not in result.stderr


def test_it_is_the_default_between_hosts_that_have_efa(cluster, sandbox, strict, program):
    write(sandbox.directory / "drivers/efa/0000:00:06.0", "")
    script = 'mount --bind drivers /sys/bus/pci/drivers && exec "$@"'
    result = cluster.mpiexec(
        "h1:2,h2", "--mca", "btl_base_verbose", 2, "--mca", "btl_ofi_domain", "eth0",
        "unshare", "--mount", "sh", "-c", script, "sh", program("whereabouts.c"),
        env=strict("efa registers") | {"FI_PROVIDER": "tcp"}, check=True)
    assert set(re.findall(r"(\w+): connected to", result.stderr)) == {"sm", "ofi"}


@pytest.mark.parametrize("near", [["lo"], ["inside"], ["lo", "inside"]], ids="-".join)
def test_each_rank_takes_the_nearest_adapter(cluster, sandbox, strict, program, near):
    cluster.run("ip address add 10.78.0.1/24 dev inside".split(), host="h1", check=True)
    for name in near:
        index = int(cluster.run(["ip", "-o", "link", "show", name], host="h1").stdout.split(":")[0])
        write(sandbox.directory / f"devices/0000:{index % 256:02x}:00.0/numa_node", "0\n")
    script = 'mount --bind devices /sys/bus/pci/devices && exec "$@"'
    result = cluster.mpiexec(
        "h1:2", *OFI, "--mca", "btl_base_verbose", 2, "unshare", "--mount", "sh", "-c", script,
        "sh", program("traffic.c"), env=strict("efa adapters") | {"FI_PROVIDER": "tcp"}, check=True)
    assert set(re.findall(r"takes the domain (\w+)", result.stderr)) == set(near)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_deadlock_is_reported(sandbox, program, provider):
    result = sandbox.mpiexec(2, "--check", program("mistakes.c", "-g", "-O0"), "deadlock",
                             transport=provider)
    assert result.returncode == 1 and "deadlock: every rank is blocked" in result.stderr
