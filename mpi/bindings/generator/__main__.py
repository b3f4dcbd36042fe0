"""The generator's command line. The build runs it."""

import argparse
import sys
from pathlib import Path

from .entries import entry_points
from .headers import constants_header, mpi_header
from .support import with_current_table
from .table import TableError, read_chapter

FOLDER = Path(__file__).parent.parent


def write_if_changed(path: Path, text: str) -> None:
    """An unchanged file keeps its time, so that nothing is compiled again for it."""
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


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
        write_if_changed(options.build / "mpi/constants.h", constants_header(FOLDER))
        write_if_changed(options.build / "mpi/include/mpi.h", mpi_header(FOLDER, chapters))
        for chapter in chapters:
            source = options.build / f"mpi/bindings/abi/{chapter.name}.cpp"
            write_if_changed(source, entry_points(chapter))
    if options.support:
        page = options.support.read_text(encoding="utf-8")
        write_if_changed(options.support, with_current_table(page, chapters))


main()
