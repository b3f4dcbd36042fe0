#!/usr/bin/python3
"""Times the recovery from a killed rank, in Weft and in Open MPI, in alternating jobs.

The time runs from the kill until all survivors have used the shrunken communicator. Each rank is
the victim in turn. Run it on an idle machine.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from driver.libraries import Library, OpenMpi, Weft, installed_library
from driver.rows import Setting

SOURCE = Path(__file__).with_name("recovery") / "recovery.c"
LIMIT_S = 5


def recovery_us(library: Library, setting: Setting, program: Path, victim: int) -> float | None:
    """None if the job has not recovered in time."""
    command = ["timeout", "--kill-after=2", str(LIMIT_S), str(library.launcher()),
               "--with-ft", "ulfm", "-n", str(setting.ranks), *library.flags(setting),
               str(program), str(victim)]
    output = subprocess.run(command, cwd=program.parent, capture_output=True, text=True).stdout
    found = re.search(r"recovered in (\d+) us", output)
    return float(found[1]) if found else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ranks", type=int, default=6, help="in each job (default: %(default)s)")
    add("--rounds", type=int, default=18, help="jobs of each kind (default: %(default)s)")
    add("--weft", type=Path, default=Path(__file__).resolve().parents[1] / "build/prefix",
        help="Weft's prefix")
    arguments = parser.parse_args()
    libraries = [Weft("weft", arguments.weft.resolve()),
                 OpenMpi("openmpi", installed_library("openmpi"))]
    print(f"{'':14}{'median':>10}{'least':>10}{'most':>10}{'unrecovered':>13}")
    with tempfile.TemporaryDirectory() as folder:
        for library in libraries:
            subprocess.run([library.prefix / "bin/mpicc", "-O2", SOURCE, "-o", library.name],
                           cwd=folder, env={**os.environ, "OMPI_CC": "gcc"}, check=True)
        for transport in ("sm", "tcp"):
            setting = Setting(arguments.ranks, transport)
            rounds = [[recovery_us(each, setting, Path(folder, each.name), number % setting.ranks)
                       for each in libraries] for number in range(arguments.rounds)]
            for library, results in zip(libraries, zip(*rounds)):
                times_ms = [time / 1000 for time in results if time is not None] or [float("nan")]
                figures = (statistics.median(times_ms), min(times_ms), max(times_ms))
                print(f"{f'{transport}/{library.name}':14}"
                      + "".join(f"{figure:7.2f} ms" for figure in figures)
                      + f"{results.count(None):13}", flush=True)


main()
