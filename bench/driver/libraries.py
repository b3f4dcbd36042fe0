"""How each MPI library is installed, compiles the benchmark, and starts a job."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .rows import Row, Setting

SOURCES = Path(__file__).resolve().parents[1]
CORES = 2
PACKAGES = {"openmpi": ["openmpi=5", "ucx"], "mpich": ["mpich=5"], "intel": ["impi_rt"]}
LOOPBACK_HYDRA = ["-hosts", "127.0.0.1", "-localhost", "127.0.0.1"]
# The rows of "ofi" use this provider of libfabric.
OFI_PROVIDER = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}


def installed_library(name: str) -> Path:
    prefix = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weft/peers" / name
    if (prefix / "bin/mpiexec").exists():
        return prefix
    if not shutil.which("micromamba"):
        raise SystemExit(
            "bench: the other MPI libraries come from conda-forge through micromamba, which is not "
            "on PATH.\nInstall micromamba (a single file; see the Mamba project's manual), "
            "or measure Weft alone with: ./dev bench -l weft")
    print(f"bench: installing {' '.join(PACKAGES[name])} into {prefix}", file=sys.stderr)
    subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
                    *PACKAGES[name]], check=True, stdout=sys.stderr)
    return prefix


def mca_flags(params: Mapping[str, str]) -> list[str]:
    return [word for name, value in params.items() for word in ("--mca", name, value)]


@dataclass
class Library:
    name: str
    prefix: Path
    params: dict[str, str] = field(default_factory=dict)

    def flags(self, setting: Setting) -> list[str]:
        raise NotImplementedError

    def environment(self, setting: Setting) -> dict[str, str]:
        return {}

    def key_of(self, row: Row) -> str | None:
        """What to ask the benchmark for, or None if this library has no such row."""
        return row.key

    def launcher(self) -> Path:
        return self.prefix / "bin/mpiexec"

    def compiler_prefix(self) -> Path:
        return self.prefix

    def compile(self, folder: Path) -> Path:
        prefix = self.compiler_prefix()
        digest = hashlib.sha256(bytes(prefix))
        for path in (prefix / "include/mpi.h", *sorted(SOURCES.glob("*.[ch]"))):
            digest.update(path.read_bytes())
        program = folder / digest.hexdigest()[:16] / "benchmark"
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run(
                [prefix / "bin/mpicc", "-O2", "-falign-loops=64", "-pthread",
                 *sorted(SOURCES.glob("*.c")), "-o", program],
                env={**os.environ, "OMPI_CC": "gcc", "MPICH_CC": "gcc"}, check=True)
        return program


class Weft(Library):
    def flags(self, setting: Setting) -> list[str]:
        forced = {"tcp": {"btl": "self,tcp", "btl_tcp_if_include": "lo"},
                  "ofi": {"btl": "self,ofi"}}
        return mca_flags(forced.get(setting.transport, {}) | self.params)

    def environment(self, setting: Setting) -> dict[str, str]:
        if setting.transport != "ofi":
            return {}
        # Builds of libfabric differ more than the libraries above them, so Weft takes Intel MPI's.
        libraries = installed_library("intel") / "lib"
        return {"LD_PRELOAD": f"{libraries}/libfabric.so.1", "FI_PROVIDER_PATH": str(libraries),
                **OFI_PROVIDER}


@dataclass
class WeftWithForeignAbi(Weft):
    """Runs the benchmark as another MPI library has compiled it."""

    abi: str = "mpich"

    def compiler_prefix(self) -> Path:
        return installed_library(self.abi)

    def flags(self, setting: Setting) -> list[str]:
        return ["--abi", self.abi, *super().flags(setting)]


class Bare(Weft):
    """Some patterns with no MPI at all, to show what the machine allows. Weft only starts them."""

    PATTERNS = ("latency", "touched", "touched_alloc", "exchange", "exchange_alloc", "stream")

    def key_of(self, row: Row) -> str | None:
        is_known = row.setting == Setting(2) and row.key.split("/")[0] in self.PATTERNS
        return f"bare_{row.key}" if is_known else None


class OpenMpi(Library):
    def key_of(self, row: Row) -> str | None:
        """The build from conda-forge does not start on libfabric's provider for TCP."""
        return None if row.setting.transport == "ofi" else row.key

    def layers(self, transport: str) -> dict[str, str]:
        return {"pml": "ob1", "btl": f"{transport},self", "btl_tcp_if_include": "lo"}

    def flags(self, setting: Setting) -> list[str]:
        # Told to yield, because it would count the host's cores and not the two that it may use.
        yields = str(int(setting.ranks - setting.sleepers > CORES))
        placement = ["--bind-to", "core"] if setting.ranks <= CORES else [
            "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", yields]
        params = self.layers(setting.transport) | self.params
        return ["--allow-run-as-root", *placement, *mca_flags(params)]


class OpenMpiUcx(OpenMpi):
    def layers(self, transport: str) -> dict[str, str]:
        return {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any"}

    def environment(self, setting: Setting) -> dict[str, str]:
        devices = {"UCX_NET_DEVICES": "lo"} if setting.transport == "tcp" else {}
        return {"UCX_TLS": f"{setting.transport},self", **devices}


class Mpich(Library):
    def flags(self, setting: Setting) -> list[str]:
        return [*LOOPBACK_HYDRA, "-bind-to", "core" if setting.ranks <= CORES else "none"]

    def environment(self, setting: Setting) -> dict[str, str]:
        forced = {"tcp": {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo",
                          "MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ucx"},
                  "ofi": {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", **OFI_PROVIDER}}
        return {"LD_LIBRARY_PATH": f"{self.prefix}/lib", **forced.get(setting.transport, {})}


class IntelMpi(Library):
    def compiler_prefix(self) -> Path:
        # Its run-time package has no mpicc, but it shares MPICH's ABI.
        return installed_library("mpich")

    def flags(self, setting: Setting) -> list[str]:
        return LOOPBACK_HYDRA

    def environment(self, setting: Setting) -> dict[str, str]:
        libraries = f"{self.prefix}/lib"
        fabric = {"I_MPI_FABRICS": "shm"} if setting.transport == "sm" else {
            "I_MPI_FABRICS": "ofi", "FI_PROVIDER_PATH": libraries, **OFI_PROVIDER}
        pinning = {"I_MPI_PIN": "0"} if setting.sleepers else {}
        return {"I_MPI_ROOT": str(self.prefix), "LD_LIBRARY_PATH": libraries, **fabric, **pinning}


OTHER_LIBRARIES: dict[str, tuple[type[Library], str]] = {
    "ob1": (OpenMpi, "openmpi"),
    "ucx": (OpenMpiUcx, "openmpi"),
    "mpich": (Mpich, "mpich"),
    "intel": (IntelMpi, "intel"),
}


def find(word: str, weft: Path) -> Library:
    """A word is another library, "bare", "weft", "weft-ABI" or a Weft's prefix.

    Any number of ":name=value" may follow.
    """
    name, *settings = word.split(":")
    if not all("=" in setting for setting in settings):
        raise SystemExit(f"bench: write parameters as {name}:name=value, not {word}")
    params = dict(setting.split("=", 1) for setting in settings)
    if name in OTHER_LIBRARIES:
        kind, package = OTHER_LIBRARIES[name]
        if params and not issubclass(kind, OpenMpi):
            raise SystemExit(f"bench: {name} takes no parameters")
        return kind(word, installed_library(package), params)
    if name == "bare":
        return Bare(word, weft)
    if name in ("weft-mpich", "weft-openmpi"):
        return WeftWithForeignAbi(word, weft, params, abi=name.removeprefix("weft-"))
    prefix = weft if name == "weft" else Path(name).resolve()
    if not (prefix / "bin/mpiexec").exists():
        raise SystemExit(f"bench: {name} is not one of {', '.join(OTHER_LIBRARIES)}, and {prefix} "
                         "holds no installation of Weft")
    return Weft(word, prefix, params)
