"""The generator's command line. The build runs it."""

import argparse
import sys
from pathlib import Path
from typing import Iterator

from .abis import ABI_NAMES, read_abi
from .calls import calls_header, calls_source
from .entries import entries_header, entries_source
from .files import FOLDER, write_if_changed
from .headers import constants_header, mpi_header
from .support import with_current_table
from .table import Chapter, TableError, read_chapter
from .values import values_header


def generated(chapters: list[Chapter]) -> Iterator[tuple[str, str]]:
    """Each file's path in the build tree's mpi/, and its text."""
    yield "constants.h", constants_header(FOLDER)
    yield "include/mpi.h", mpi_header(FOLDER, chapters)
    with_removed = [*chapters, read_chapter(FOLDER / "foreign/removed.api")]
    yield "bindings/calls.hpp", calls_header(with_removed)
    for chapter in with_removed:
        yield f"bindings/calls/{chapter.name}.cpp", calls_source(chapter)
    for abi in map(read_abi, ABI_NAMES):
        exported = chapters if abi.is_standard else with_removed
        yield f"bindings/{abi.name}/values.hpp", values_header(abi)
        yield f"bindings/{abi.name}/entries.hpp", entries_header(abi, exported)
        yield f"bindings/{abi.name}/entries.cpp", entries_source(abi, exported)


def main() -> None:
    parser = argparse.ArgumentParser(description="Generate code or documents from the API table.")
    parser.add_argument("--build", type=Path, help="write sources into this build tree")
    parser.add_argument("--support", type=Path, help="update the table in this page")
    options = parser.parse_args()
    try:
        chapters = [read_chapter(path) for path in sorted(FOLDER.glob("api/*.api"))]
    except TableError as error:
        sys.exit(str(error))

    if options.build:
        for name, text in generated(chapters):
            write_if_changed(options.build / "mpi" / name, text)
    if options.support:
        page = options.support.read_text(encoding="utf-8")
        write_if_changed(options.support, with_current_table(page, chapters))


main()
