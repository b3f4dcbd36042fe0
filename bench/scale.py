#!/usr/bin/python3
"""Shows how a job's time and rank 0's memory and descriptors grow from 32 ranks to 320.

A quiet job makes one allreduce. In a busy one every rank first writes to every other.
Run it on an idle machine.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from driver.jobs import run_job
from driver.libraries import Weft
from driver.rows import Setting

FEW, MANY = 32, 320
JOBS = {"quiet": "job", "busy": "everyone"}
# What the benchmark prints, the unit, and that of the cost per rank with its factor.
QUANTITIES = [("wall", "s", "ms", 1000), ("resident", "MiB", "KiB", 1024),
              ("descriptors", "", "", 1)]
GOALS = {("quiet", "wall"): 20, ("quiet", "resident"): 1.5}


def medians(weft: Weft, setting: Setting, program: Path, rounds: int) -> dict[str, float]:
    outputs = [run_job(weft, setting, [str(program), setting.scenario]) for _ in range(rounds)]
    runs = [dict(line.split() for line in output.splitlines() if line) for output in outputs]
    return {key: statistics.median(float(run[key]) for run in runs) for key in runs[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=5, help="jobs of each kind (default: %(default)s)")
    add("--weft", type=Path, default=Path(__file__).resolve().parents[1] / "build/prefix",
        help="Weft's prefix")
    arguments = parser.parse_args()
    weft = Weft("weft", arguments.weft.resolve())
    print(f"{'':24}{FEW:>12}{MANY:>12}{'per rank':>14}{'growth':>8}{'goal':>6}")
    with tempfile.TemporaryDirectory() as folder:
        program = weft.compile(Path(folder))
        for transport in ("sm", "tcp"):
            for job, scenario in JOBS.items():
                few, many = (medians(weft, Setting(ranks, transport, scenario), program,
                                     arguments.rounds) for ranks in (FEW, MANY))
                for key, unit, small_unit, factor in QUANTITIES:
                    each = (many[key] - few[key]) * factor / (MANY - FEW)
                    print(f"{f'{transport}/{job}/{key}':24}{few[key]:8.3g} {unit:3}"
                          f"{many[key]:8.3g} {unit:3}{each:10.2f} {small_unit:3}"
                          f"{many[key] / few[key]:8.2f}{GOALS.get((job, key), ''):>6}")


main()
