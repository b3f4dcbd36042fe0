"""Commands run apart from the user's settings, with a time-out, leaving no process behind."""

import contextlib
import os
import re
import select
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import pytest

# The parameters that force each transport. Multi-rank cases run on DEFAULT_TRANSPORTS.
TRANSPORTS = {
    "sm": {"btl": "self,sm"},
    "tcp": {"btl": "self,tcp", "btl_tcp_if_include": "lo"},
    "ofi-tcp": {"btl": "self,ofi", "btl_ofi_domain": "lo"},
    "ofi-shm": {"btl": "self,ofi"},
    "openib": {"btl": "self,openib"},
    "openib-across": {"btl": "self,openib"},
}
# The words that follow mpiexec's flags. Across, even and odd ranks use different devices.
RANK_WRAPPERS = {
    "ofi-tcp": ("-x", "FI_PROVIDER=tcp"),
    "ofi-shm": ("-x", "FI_PROVIDER=shm"),
    "openib-across": ("sh", "-c", 'WEFT_MCA_btl_openib_if_include=rxe$((PMI_RANK % 2)) exec "$@"',
                      "sh"),
}
# Ample time for a message to cross, also when the kernel's threads must first be given a core.
WIRE_TIME_US = {"sm": 0, "tcp": 20_000, "openib": 200_000, "openib-across": 200_000,
                "ofi-tcp": 40_000, "ofi-shm": 40_000}
DEFAULT_TRANSPORTS = ("sm", "tcp")
DEFAULT_TIMEOUT_S = 60
SANITIZER_OPTIONS = {name: os.environ[name] for name in os.environ if name.endswith("SAN_OPTIONS")}
SANITIZER_REPORT = re.compile(r"SUMMARY: \w+Sanitizer|: runtime error: ")
without_sanitizers = pytest.mark.skipif(bool(SANITIZER_OPTIONS), reason="a sanitizer is in the way")

Word = str | int | Path


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str


class Job:
    """A running command. It leads a process group of its own, which is all that kill() touches."""

    def __init__(self, command: list[str], stdin: str, **options: Any) -> None:
        self.command = command
        # Files, unlike pipes, neither fill up nor stay open in a stray descendant.
        self._streams = [tempfile.NamedTemporaryFile("w") for _ in range(3)]
        source, output, errors = (stream.name for stream in self._streams)
        Path(source).write_text(stdin)
        with open(source) as reads, open(output, "a") as writes, open(errors, "a") as complains:
            self.process = subprocess.Popen(
                command, stdin=reads, stdout=writes, stderr=complains, start_new_session=True,
                **options)

    @property
    def stdout(self) -> str:
        return Path(self._streams[1].name).read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return Path(self._streams[2].name).read_text(errors="replace")

    def wait(self, timeout_s: float = DEFAULT_TIMEOUT_S, check: bool = False) -> Result:
        if self.process.poll() is None:
            # Popen.wait() would poll, and notice the end up to 50 ms late.
            with open(os.pidfd_open(self.process.pid)) as end:
                ends = select.poll()
                ends.register(end, select.POLLIN)
                ends.poll(1000 * timeout_s)
        status = self.process.poll()
        if status is None:
            self.kill()
            self.fail(f"still running after {timeout_s} s")
        if check and status != 0:
            self.fail(f"exit status {status}")
        return Result(status, self.stdout, self.stderr)

    def fail(self, reason: str) -> NoReturn:
        output = self.stdout[-4000:] + self.stderr[-12000:]
        pytest.fail(f"{reason}: {' '.join(self.command)}\n{output}", pytrace=False)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Sandbox:
    """Runs one test's commands in `directory`, with an empty HOME and Weft first on PATH."""

    def __init__(self, prefix: Path, directory: Path, scale_down: int) -> None:
        self.prefix = prefix
        self.directory = directory
        self.home = directory / "home"
        self.home.mkdir()
        self.environment = {
            "PATH": f"{prefix}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.home),
            "TEST_DIRECTORY": str(directory),
            "TEST_SCALE_DOWN": str(scale_down),
            **SANITIZER_OPTIONS,
            # PMIx would map its store at an address that a sanitizer has taken.
            **({"PMIX_MCA_gds": "hash"} if SANITIZER_OPTIONS else {}),
        }
        self._jobs: list[Job] = []

    def start(self, command: Sequence[Word], *, env: Mapping[str, Word] = {}, stdin: str = "",
              cwd: Path | None = None, memory_mib: int = 0) -> Job:
        # A sanitizer's shadow memory would break the cap, so the sanitizer enforces it.
        cap = [] if not memory_mib else ["prlimit", f"--data={memory_mib << 20}"]
        if memory_mib and SANITIZER_OPTIONS:
            limit = f":hard_rss_limit_mb={8 * memory_mib}"
            cap = ["env", *(f"{name}={value}{limit}" for name, value in SANITIZER_OPTIONS.items())]
        environment = self.environment | {name: str(value) for name, value in env.items()}
        job = Job([*cap, *map(str, command)], stdin, env=environment, cwd=cwd or self.directory)
        self._jobs.append(job)
        return job

    def run(self, command: Sequence[Word], *, timeout_s: float = DEFAULT_TIMEOUT_S,
            check: bool = False, **options: Any) -> Result:
        return self.start(command, **options).wait(timeout_s, check)

    def mpiexec_command(self, ranks: int, *words: Word, transport: str | None = None,
                        params: Mapping[str, Word] = {}) -> list[Word]:
        forced: Mapping[str, Word] = TRANSPORTS[transport] if transport else {}
        settings = {**forced, **params}
        flags = [word for name, value in settings.items() for word in ("--mca", name, value)]
        wrapper = RANK_WRAPPERS.get(transport or "", ())
        return [self.prefix / "bin/mpiexec", "-n", ranks, *flags, *wrapper, *words]

    def mpiexec(self, ranks: int, *words: Word, transport: str | None = None,
                params: Mapping[str, Word] = {}, **options: Any) -> Result:
        command = self.mpiexec_command(ranks, *words, transport=transport, params=params)
        return self.run(command, **options)

    def processes(self) -> list[int]:
        """Those that have this test's environment, wherever they have strayed."""
        mark = f"TEST_DIRECTORY={self.directory}\0".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (process / "environ").read_bytes():
                    found.append(int(process.name))
        return found

    def close(self) -> None:
        for job in self._jobs:
            job.kill()
        # A test that expects a failure would not notice these.
        for job in self._jobs if SANITIZER_OPTIONS else ():
            if SANITIZER_REPORT.search(job.stderr):
                job.fail("a sanitizer has found a fault")
