#!/usr/bin/python3
"""Times Debian's LAMMPS and hpcc on Weft, and on the Open MPI that they were built for.

Run it on an idle machine.
"""

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from driver import table
from driver.jobs import run_job
from driver.libraries import CORES, Library, OpenMpi, Weft
from driver.measure import Results
from driver.rows import Row, Setting

SOURCE = Path(__file__).resolve().parents[1]
INPUTS = SOURCE / "test/apps"


class DebiansOpenMpi(OpenMpi):
    def launcher(self) -> Path:
        return self.prefix / "bin/mpiexec.openmpi"

    def layers(self, transport: str) -> dict[str, str]:
        return super().layers("vader")


def seconds_after(label: str, output: str) -> float:
    return float(re.findall(rf"^{label} (\S+)", output, re.MULTILINE)[0])


def run_lammps(library: Library, setting: Setting) -> dict[str, float]:
    output = run_job(library, setting, ["lmp", "-in", str(INPUTS / "melt.lmp"), "-log", "none"])
    return {"lammps/loop": seconds_after("Loop time of", output),
            "lammps/job": seconds_after("wall", output)}


def run_hpcc(library: Library, setting: Setting) -> dict[str, float]:
    settings = (INPUTS / "hpccinf.txt").read_text().replace("ROWS", str(setting.ranks // 2))
    Path("hpccinf.txt").write_text(settings.replace("256      N", "1000     N"))
    Path("hpccoutf.txt").unlink(missing_ok=True)
    output = run_job(library, setting, ["hpcc"])
    report = Path("hpccoutf.txt").read_text()
    if "Success=1" not in report:
        raise SystemExit(f"bench: hpcc got wrong results on {library.name}")
    # It may make fewer updates to save time, so this is the time for a thousand million.
    updates = float(re.findall(r"^MPIRandomAccess_GUPs=(\S+)", report, re.MULTILINE)[0])
    return {"hpcc/job": seconds_after("wall", output), "hpcc/random-access": 1 / updates}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=15, help="jobs of each kind (default: %(default)s)")
    add("--weft", type=Path, default=SOURCE / "build/prefix", help="Weft's prefix")
    add("--markdown", action="store_true", help="print the table as Markdown")
    arguments = parser.parse_args()
    libraries = [Weft("weft", arguments.weft.resolve()), DebiansOpenMpi("openmpi", Path("/usr"))]
    for program in ("lmp", "hpcc", *(str(library.launcher()) for library in libraries)):
        if not shutil.which(program):
            parser.error(f"{program} is missing; run ./dev packages and ./dev build")

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    results = Results(libraries, far_ns=0)
    rows: set[Row] = set()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for turn in range(arguments.rounds):
            for setting in (Setting(2), Setting(4)):
                for library in libraries[::1 if turn % 2 else -1]:
                    times = run_lammps(library, setting) | run_hpcc(library, setting)
                    for key, seconds in times.items():
                        goal = 0.9 if key == "hpcc/random-access" else 1
                        rows.add(row := Row(f"{key}/{setting.ranks}", setting, key, "s", goal))
                        results.add(row, library, seconds)
    print(table.render(results, sorted(rows, key=lambda row: row.name), arguments.markdown))


main()
