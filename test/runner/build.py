"""The configured build tree, and programs compiled against what it installs."""

import hashlib
import os
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
CFLAGS = ("-O1", "-g1", "-Wall", "-Wextra", "-Werror=implicit-function-declaration", "-pthread")


def checked_output(command: Sequence[str | Path]) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        pytest.fail(f"{' '.join(map(str, command))} failed:\n{done.stdout}", pytrace=False)
    return done.stdout


class Build:
    def __init__(self, directory: Path, cflags: Sequence[str], run_under: Sequence[str]) -> None:
        self.directory = directory
        self.cflags = cflags
        self.run_under = run_under

    def make(self, *targets: str) -> str:
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        quietly = ("-s", "LIBTOOLFLAGS=--silent")
        return checked_output(["make", "-C", self.directory, jobs, *quietly, *targets])

    @cached_property
    def _description(self) -> list[list[str]]:
        return [line.split() for line in self.make("describe").splitlines() if line.strip()]

    def _described(self, key: str) -> list[list[str]]:
        return [values for first, *values in self._description if first == key]

    @cached_property
    def prefix(self) -> Path:
        """Read without make, which takes many seconds in an emulator."""
        makefile = (self.directory / "Makefile").read_text()
        return Path(makefile.partition("\nprefix = ")[2].partition("\n")[0])

    def unit_program(self, source: Path) -> str | None:
        """The make target of the GoogleTest program that holds `source`."""
        for program, *sources in self._described("unit:"):
            if source in (SOURCE / name for name in sources):
                return program
        return None

    def compile(self, source: Path, *flags: str, mpicc: str | None = None) -> Path:
        """Compiles with the installed mpicc or mpicxx, unless an earlier run's result holds."""
        wrapper = mpicc or self.prefix / "bin" / ("mpicc" if source.suffix == ".c" else "mpicxx")
        command = [str(wrapper), *CFLAGS, *self.cflags, str(source), *flags, "-lm"]
        headers = {*source.parent.glob("*.h"), *(SOURCE / "test").glob("*/*.h")}
        digest = hashlib.sha256(repr(command).encode())
        for path in (source, self.prefix / "include/mpi.h", *sorted(headers)):
            digest.update(path.read_bytes())
        program = self.directory / "test-programs" / digest.hexdigest()[:16] / source.stem
        if not program.exists():
            program.parent.mkdir(parents=True, exist_ok=True)
            print(checked_output([*command, "-o", program]), end="")
        return program
