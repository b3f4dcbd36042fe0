#!/usr/bin/python3
"""Times messages between buffers on GPUs: as Weft moves them, staged by hand, and on Open MPI.

The two ranks share this host. Rows under "staged" and "tcp" forbid mappings of the other rank's
memory, and so take the way that messages between hosts do. Run it on an idle machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from driver.jobs import run_job
from driver.libraries import Library, OpenMpi, Weft
from driver.rows import UNITS, Setting
from driver.table import figure, lay_out

SOURCE = Path(__file__).resolve().parents[1]
SIZES = ("8", "64K", "1M", "64M")
PATTERNS = {"mapped": ("latency", "vector", "allreduce"), "staged": ("latency",),
            "tcp": ("latency",)}
GOALS = {"mapped/latency/64M": 0.1, "staged/latency/64M": 1, "tcp/latency/64M": 1}


class OpenMpiWithCuda(OpenMpi):
    def layers(self, transport: str) -> dict[str, str]:
        return super().layers("smcuda" if transport == "sm" else transport)

    def environment(self, setting: Setting) -> dict[str, str]:
        return {"OMPI_MCA_opal_cuda_support": "true"}


def without_mappings(library: Library) -> Library:
    name = "mpi_device_mappings" if isinstance(library, Weft) else "btl_smcuda_use_cuda_ipc"
    return replace(library, params={name: "0"})


def in_bytes(size: str) -> int:
    digits = size.rstrip("KM")
    return int(digits) * UNITS[size[len(digits):]]


def measure(library: Library, program: Path, sizes: list[str],
            seconds: float) -> dict[tuple[str, str], float]:
    """Microseconds by row and column."""
    times = {}
    for way, patterns in PATTERNS.items():
        rows = {f"{pattern}/{in_bytes(size)}": f"{way}/{pattern}/{size}"
                for pattern in patterns for size in sizes}
        output = run_job(library if way == "mapped" else without_mappings(library),
                         Setting(2, "tcp" if way == "tcp" else "sm"),
                         [str(program), str(seconds), *rows])
        for key, *values in filter(None, map(str.split, output.splitlines())):
            if key in rows:
                times[rows[key], library.name] = float(values[0])
                times[rows[key], f"{library.name} by hand"] = float(values[1])
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sizes", nargs="*", default=SIZES, help=f"in bytes (default: {' '.join(SIZES)})")
    add("--rounds", type=int, default=3, help="jobs of each kind (default: %(default)s)")
    add("--seconds", type=float, default=0.1, help="for each figure (default: %(default)s)")
    add("--weft", type=Path, default=SOURCE / "build/prefix", help="Weft's prefix")
    add("--openmpi", type=Path, help="the prefix of a CUDA-aware Open MPI to compare with")
    add("--markdown", action="store_true", help="print the table as Markdown")
    arguments = parser.parse_args()
    libraries: list[Library] = [Weft("weft", arguments.weft.resolve())]
    if arguments.openmpi:
        libraries.append(OpenMpiWithCuda("openmpi", arguments.openmpi.resolve()))

    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder:
        for library in libraries:
            subprocess.run([library.prefix / "bin/mpicc", "-O2", SOURCE / "bench/gpu/transfers.c",
                            "-o", Path(folder, library.name)],
                           env={**os.environ, "OMPI_CC": "gcc"}, check=True)
        for library in libraries * arguments.rounds:
            try:
                times = measure(library, Path(folder, library.name), arguments.sizes,
                                arguments.seconds)
            except subprocess.SubprocessError as error:
                sys.exit(f"bench: {library.name} has failed with {error}")
            for (row, column), microseconds in times.items():
                samples[row][column].append(microseconds)

    columns = [*(library.name for library in libraries), "weft by hand"]
    lines = [["row", "unit", *columns, "ratio", "goal"]]
    for row, by_column in samples.items():
        medians = [statistics.median(by_column[column]) for column in columns]
        lines.append([row, "us", *map(figure, medians), f"{medians[0] / medians[-1]:.2f}",
                      str(GOALS.get(row, ""))])
    print(lay_out(lines, labels=2, markdown=arguments.markdown))


main()
