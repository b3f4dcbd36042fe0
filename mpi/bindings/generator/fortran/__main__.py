"""The command line of Fortran's generator. The build runs it."""

import argparse
import sys
from pathlib import Path

from ..files import FOLDER, write_if_changed
from ..table import TableError, read_chapter
from . import helpers
from .entries import early_names, entry_points
from .modules import include_file, modules
from .routines import routines
from .special import ONLY_IN_FORTRAN


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate Fortran's bindings from the API table.")
    parser.add_argument("--build", type=Path, required=True, help="write into this build tree")
    build = parser.parse_args().build
    try:
        chapters = [read_chapter(path) for path in sorted(FOLDER.glob("api/*.api"))]
        removed = routines(read_chapter(FOLDER / "foreign/removed.api"))
    except TableError as error:
        sys.exit(str(error))
    current = [routine for chapter in chapters for routine in routines(chapter)] + ONLY_IN_FORTRAN
    collectives = routines(next(each for each in chapters if each.name == "collectives"))

    write_if_changed(build / "mpi/include/mpif.h", include_file(FOLDER, current))
    for name, text in {
        "modules.f90": modules(FOLDER, current),
        "standard_entries.cpp": entry_points(current, helpers.standard(), with_f08=True),
        "mpich_entries.cpp": entry_points(current + removed, helpers.mpich(), with_f08=False),
        "openmpi_entries.cpp": entry_points(current + removed, helpers.openmpi()
                                            + early_names(collectives), with_f08=False),
    }.items():
        write_if_changed(build / "mpi/bindings/fortran" / name, text)


main()
