"""mpi.h, and the part of it that the core sees."""

import textwrap
from pathlib import Path
from typing import Iterator, Sequence

from .signature import signature
from .table import Chapter, logical_lines

NOTICE = "Generated from Weft's API table. Do not edit."


def _constants(path: Path) -> Iterator[str]:
    for _, line in logical_lines(path):
        if line.startswith("["):
            yield f"\n/* {line.strip('[]')} */"
            continue
        type_name, _, pairs = line.partition(": ")
        if type_name.startswith("enum "):
            members = ",\n".join("  MPI_" + pair.replace("=", " = ") for pair in pairs.split())
            yield f"typedef {type_name} {{\n{members}\n}} {type_name.split()[1]};"
            continue
        for name, value in (pair.split("=") for pair in pairs.split()):
            if type_name != "int":
                value = f"(({type_name}){value})"
            elif value.startswith("-"):
                value = f"({value})"
            yield f"#define MPI_{name} {value}"


def _guarded(guard: str, body: str) -> str:
    return f"#ifndef {guard}\n#define {guard}\n\n{body}\n\n#endif\n"


def _vocabulary(folder: Path) -> str:
    types = (folder / "types.h.in").read_text()
    # The constants go first, since the types of some callbacks use their enumerations.
    constants = "\n".join(_constants(folder / "constants.txt"))
    return _guarded("WEFT_MPI_CONSTANTS_H", f"{constants}\n\n{types}")


def constants_header(folder: Path) -> str:
    """Types and constants alone, so that the core cannot call an entry point."""
    return f"/* {NOTICE} */\n{_vocabulary(folder)}"


def mpi_header(folder: Path, chapters: Sequence[Chapter]) -> str:
    lines = ['#ifdef __cplusplus\nextern "C" {\n#endif\n', _vocabulary(folder)]
    for prefix in ("", "P"):
        for chapter in chapters:
            lines += [
                textwrap.fill(signature(form, prefix) + ";", 100, subsequent_indent="    ")
                for form in chapter.forms()
            ]
            lines.append("")
    lines.append((folder / "fortran/interop.h.in").read_text())
    lines.append("#ifdef __cplusplus\n}\n#endif")
    return f"/* MPI-5.0, in the standard ABI. {NOTICE} */\n" + _guarded(
        "WEFT_MPI_H", "\n".join(lines)
    )
