#!/usr/bin/python3
"""Shows what mpiexec --profile costs: for each of the shortest calls, and on Debian's LAMMPS.

Jobs with and without it take turns. The table has the best of each kind, and the medians, which
also show what else the machine's cores were doing. Run it on an idle machine.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from driver.jobs import run_job
from driver.libraries import Weft
from driver.rows import Setting

SOURCE = Path(__file__).resolve().parents[1]
Figures = dict[str, float]


def time_calls(weft: Weft, flags: list[str]) -> Figures:
    lines = "".join(run_job(weft, Setting(ranks), [*flags, "./calls"]) + "\n" for ranks in (1, 2))
    return {name: float(ns) for name, ns in re.findall(r"^(\w+/\d) (\S+)", lines, re.MULTILINE)}


def time_lammps(weft: Weft, flags: list[str]) -> Figures:
    output = run_job(weft, Setting(2), [*flags, "lmp", "-in", "melt.lmp", "-log", "none"])
    return {f"lammps/{name}": 1000 * float(re.findall(rf"^{label} (\S+)", output, re.MULTILINE)[0])
            for name, label in (("loop", "Loop time of"), ("job", "wall"))}


def compare(measure: Callable[[Weft, list[str]], Figures], weft: Weft, rounds: int,
            unit: str) -> None:
    runs: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for turn in range(rounds):
        for is_on in (turn % 2 == 0, turn % 2 != 0):
            for name, figure in measure(weft, ["--profile", "report"] if is_on else []).items():
                runs[name, is_on].append(figure)
    for name in dict.fromkeys(name for name, _ in runs):
        line = f"{name:16}"
        offs, ons = runs[name, False], runs[name, True]
        for off, on in (min(offs), min(ons)), (statistics.median(offs), statistics.median(ons)):
            line += f"{off:9.1f}{on:9.1f}{on - off:+9.1f} {unit}{on / off - 1:+9.1%}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("only", nargs="?", choices=("calls", "lammps"), help="measure just this")
    add("--rounds", type=int, default=15, help="jobs of each kind (default: %(default)s)")
    add("--steps", type=int, default=4000, help="of LAMMPS (default: %(default)s)")
    add("--weft", type=Path, default=SOURCE / "build/prefix", help="Weft's prefix")
    arguments = parser.parse_args()
    prefix = arguments.weft.resolve()
    weft = Weft("weft", prefix)
    os.environ["OMP_NUM_THREADS"] = "1"
    print(f"{'':16}{'best off':>9}{'on':>9}{'cost':>9}{'median off':>21}{'on':>9}{'cost':>9}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.only != "lammps":
            source = SOURCE / "bench/profiling/calls.c"
            subprocess.run([prefix / "bin/mpicc", "-O2", source, "-o", "calls"], check=True)
            compare(time_calls, weft, arguments.rounds, "ns")
        if arguments.only != "calls":
            melt = (SOURCE / "test/apps/melt.lmp").read_text()
            Path("melt.lmp").write_text(re.sub(r"run \d+", f"run {arguments.steps}", melt))
            compare(time_lammps, weft, arguments.rounds, "ms")


main()
