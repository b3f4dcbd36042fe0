"""Hosts made of namespaces, for jobs that span hosts. hosts.sh describes them."""

import os
import re
import select
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

import pytest

from runner.jobs import DEFAULT_TIMEOUT_S, Job, Result, Sandbox, Word

RSH = "/run/cluster/rsh"
HYDRA = ("mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", RSH)
# Debian 12 has no PRRTE. It is tested if it is in PATH, or in the Open MPI of `./dev bench`.
OTHER_LIBRARIES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "weft/peers")
PRTERUN = shutil.which("prterun") or shutil.which(f"{OTHER_LIBRARIES}/openmpi/bin/prterun")
PRRTE = (PRTERUN, "--allow-run-as-root", "--prtemca", "plm_ssh_agent", RSH, "--bind-to", "none")
SEARCH_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
UNSHARE = ("unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child",
           "--mount-proc")


def lacks_privilege(purpose: str) -> NoReturn:
    """Skips the test, except in CI, which must run them all."""
    reason = f"needs the privilege {purpose}"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_privilege() -> None:
    probe = subprocess.run([*UNSHARE, "true"], stderr=subprocess.PIPE, text=True)
    if probe.returncode != 0:
        lacks_privilege(f"to make namespaces: {probe.stderr.strip()}")


class Hosts:
    """Every process started in them ends with close()."""

    def __init__(self, count: int = 3, daemons: bool = False) -> None:
        require_privilege()
        script = Path(__file__).with_name("hosts.sh")
        self._holder = subprocess.Popen(
            [*UNSHARE, "bash", script, str(count), "daemons" if daemons else ""],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": SEARCH_PATH})
        said = self._holder.stdout
        assert said is not None
        speaks = select.poll()
        speaks.register(said, select.POLLIN)
        if not speaks.poll(1000 * DEFAULT_TIMEOUT_S) or not said.readline():
            self.close()
            pytest.fail("hosts.sh failed", pytrace=False)

    def enter(self, directory: Path) -> list[Word]:
        """The start of a command that runs on the host `head`."""
        return ["nsenter", "--target", self._holder.pid, "--net", "--uts", "--mount",
                f"--pid=/proc/{self._holder.pid}/ns/pid_for_children",
                "env", "-C", directory, "SLURM_CONF=/run/cluster/slurm.conf",
                "PRTE_MCA_prte_tmpdir_base=/run"]  # Other clusters have the same names and ids.

    def close(self) -> None:
        self._holder.kill()
        self._holder.communicate()


class Cluster:
    """Like a Sandbox, whose options it takes. Process ids inside differ from those outside."""

    def __init__(self, hosts: Hosts, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._enter = hosts.enter(sandbox.directory)

    def start(self, command: Sequence[Word], *, host: str = "head", **options: Any) -> Job:
        """`host` chooses only the network namespace, which suits ip and nft."""
        move = [] if host == "head" else ["ip", "netns", "exec", host]
        return self.sandbox.start([*self._enter, *move, *command], **options)

    def run(self, command: Sequence[Word], *, timeout_s: float = DEFAULT_TIMEOUT_S,
            check: bool = False, **options: Any) -> Result:
        return self.start(command, **options).wait(timeout_s, check)

    def filter_input(self, host: str, rule: str) -> None:
        """Adds a rule of nftables to that host's firewall."""
        chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
        self.run(["nft", f"table inet test {{ {chain}; }}"], host=host, check=True)

    def mpiexec_command(self, hosts: str, *words: Word) -> list[Word]:
        """Weft's mpiexec, handing over to Hydra: one rank for each slot of `hosts`."""
        assert shutil.which("mpiexec.hydra", path=SEARCH_PATH), "Hydra is missing: install mpich"
        return ["mpiexec", "--engine", "hydra", "--rsh", RSH, "--host", hosts, *words]

    def mpiexec(self, hosts: str, *words: Word, **options: Any) -> Result:
        return self.run(self.mpiexec_command(hosts, *words), **options)


@pytest.fixture(autouse=True)
def require_pmix(request: pytest.FixtureRequest, prefix: Path) -> None:
    """For the tests whose launcher speaks nothing else."""
    if re.search(r"\[.*(pmix|prterun|prrte)", request.node.name) and not any(
            prefix.glob("lib/weft/*pmix.so")):
        pytest.skip("this build has no boot-pmix")


@pytest.fixture
def cluster(sandbox: Sandbox) -> Iterator[Cluster]:
    """Fresh hosts, whose network a test may break."""
    with closing(Hosts()) as hosts:
        yield Cluster(hosts, sandbox)


@pytest.fixture(scope="module")
def slurm_hosts() -> Iterator[Hosts]:
    with closing(Hosts(daemons=True)) as hosts:
        yield hosts


@pytest.fixture
def slurm(slurm_hosts: Hosts, sandbox: Sandbox) -> Cluster:
    """Hosts that run Slurm and sshd, shared by a file's tests."""
    return Cluster(slurm_hosts, sandbox)
