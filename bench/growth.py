#!/usr/bin/python3
"""Shows what jobs cost at one size and at ten times that size. The ratio should be about 10.

The cases are in bench/growth/. A time is rank 0's processor time, and the least of several jobs.
Run it on an idle machine.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from driver.libraries import SOURCES, Library, find
from driver.rows import Setting

FACTOR = 10


@dataclass
class Case:
    name: str
    size: int
    ranks: int  # 0 stands for as many as the size.
    unit: str


def compile_cases(library: Library, program: Path) -> list[Case]:
    sources = sorted((SOURCES / "growth").glob("*.c"))
    subprocess.run([library.compiler_prefix() / "bin/mpicc", "-O2", *sources, "-o", program],
                   env={**os.environ, "OMPI_CC": "gcc", "MPICH_CC": "gcc"}, check=True)
    listing = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    return [Case(name, int(size), int(ranks), unit)
            for name, size, ranks, unit in map(str.split, listing.splitlines())]


def cost(library: Library, program: Path, case: Case, size: int, transport: str,
         timeout_s: int) -> float:
    """Is infinite if the job runs out of time."""
    setting = Setting(case.ranks or size, transport, case.name)
    job = subprocess.run(
        ["timeout", str(timeout_s), library.launcher(), "-n", str(setting.ranks),
         *library.flags(setting), program, case.name, str(size)],
        env={**os.environ, **library.environment(setting)}, capture_output=True, text=True)
    timed_out = 124
    if job.returncode == timed_out:
        return float("inf")
    if job.returncode != 0:
        raise SystemExit(f"growth: {case.name} failed at size {size}:\n{job.stderr}")
    return float(job.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="run only the cases whose names contain one of these")
    add("-l", "--library", default="weft", help="as for ./dev bench: a name, or a Weft's prefix")
    add("--weft", type=Path, default=SOURCES.parent / "build/prefix", help="Weft's prefix")
    add("--transport", choices=["sm", "tcp"], default="sm")
    add("--rounds", type=int, default=3, help="jobs of each size (default: %(default)s)")
    add("--timeout", type=int, default=60, help="seconds for one job (default: %(default)s)")
    arguments = parser.parse_args()
    library = find(arguments.library, arguments.weft.resolve())
    print(f"{'':28}{'N':>7}{'at N':>14}{f'at {FACTOR} N':>14}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "growth"
        for case in compile_cases(library, program):
            if arguments.words and not any(word in case.name for word in arguments.words):
                continue
            small, large = (
                min(cost(library, program, case, size, arguments.transport, arguments.timeout)
                    for _ in range(arguments.rounds)) for size in (case.size, FACTOR * case.size))
            ratio = f"{large / small:.1f}" if 0 < small < float("inf") else "-"
            print(f"{case.name:28}{case.size:7}{small:10.2f} {case.unit:3}{large:10.2f} "
                  f"{case.unit:3}{ratio:>8}", flush=True)


main()
