"""mpi.h, and the part of it that the core sees."""

import textwrap
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .abis import Constant
from .signature import signature
from .table import Chapter, full_name, logical_lines

NOTICE = "Generated from Weft's API table. Do not edit."


def constant_definition(name: str, type_name: str, value: str) -> str:
    if type_name != "int":
        value = f"(({type_name}){value})"
    elif value.startswith("-"):
        value = f"({value})"
    return f"#define {full_name(name)} {value}"


def _enumeration(type_name: str, pairs: Sequence[str]) -> str:
    members = ",\n".join("  MPI_" + pair.replace("=", " = ") for pair in pairs)
    return f"typedef {type_name} {{\n{members}\n}} {type_name.split()[1]};"


def enumerations(path: Path, values: Mapping[str, Constant]) -> Iterator[tuple[str, str]]:
    """Each constant that is a member of one, with that type's definition for these values."""
    for _, line in logical_lines(path):
        type_name, _, pairs = line.partition(": ")
        if type_name.startswith("enum "):
            names = [pair.partition("=")[0] for pair in pairs.split()]
            text = _enumeration(type_name, [f"{name}={values[name].value}" for name in names])
            yield from ((name, text) for name in names)


def _constants(path: Path, with_extensions: bool) -> Iterator[str]:
    for _, line in logical_lines(path):
        if line == "[Extensions]" and not with_extensions:
            return
        type_name, _, pairs = line.partition(": ")
        if line.startswith("["):
            yield f"\n/* {line.strip('[]')} */"
        elif type_name.startswith("enum "):
            yield _enumeration(type_name, pairs.split())
        else:
            for name, value in (pair.split("=") for pair in pairs.split()):
                yield constant_definition(name, type_name, value)


def _guarded(guard: str, body: str) -> str:
    return f"#ifndef {guard}\n#define {guard}\n\n{body}\n\n#endif\n"


def _vocabulary(folder: Path, with_extensions: bool = False) -> str:
    types = (folder / "types.h.in").read_text()
    # The constants go first, since the types of some callbacks use their enumerations.
    constants = "\n".join(_constants(folder / "constants.txt", with_extensions))
    return _guarded("WEFT_MPI_CONSTANTS_H", f"{constants}\n\n{types}")


def constants_header(folder: Path) -> str:
    """Types and constants alone, so that the core cannot call an entry point."""
    return f"/* {NOTICE} */\n{_vocabulary(folder, with_extensions=True)}"


def prototypes(chapters: Sequence[Chapter]) -> Iterator[str]:
    for prefix in ("", "P"):
        for chapter in chapters:
            for form in chapter.forms():
                if form.procedure.prefix == "MPI_":
                    yield textwrap.fill(
                        signature(form, prefix) + ";", 100, subsequent_indent="    ")
            yield ""


def guarded_for_c(lines: Sequence[str]) -> str:
    """The body of an mpi.h, of any ABI."""
    return _guarded("WEFT_MPI_H", "\n".join(
        ['#ifdef __cplusplus\nextern "C" {\n#endif\n', *lines, "#ifdef __cplusplus\n}\n#endif"]))


def mpi_header(folder: Path, chapters: Sequence[Chapter]) -> str:
    return f"/* MPI-5.0, in the standard ABI. {NOTICE} */\n" + guarded_for_c(
        [_vocabulary(folder), *prototypes(chapters), (folder / "fortran/interop.h.in").read_text()])
