"""mpif.h and the modules, from their templates."""

import textwrap
from pathlib import Path
from string import Template
from typing import Iterable, Iterator, Sequence

from ..headers import NOTICE
from ..kinds import ERROR_SOURCES, HANDLES
from ..table import full_name, logical_lines
from .interfaces import f08_interfaces, plain_interfaces
from .model import KIND_BYTES, OFFSET, Routine

# The types that MPI_SIZEOF takes in mpif.h, with their sizes in bytes.
SIZED_TYPES = {
    **{f"integer{size}": (f"integer({size})", size) for size in (1, 2, 4, 8)},
    **{f"real{size}": (f"real({size})", size) for size in (4, 8)},
    **{f"complex{size}": (f"complex({size // 2})", size) for size in (8, 16)},
}


def in_fortran(constants: Iterable[tuple[str, str, int]]) -> Iterator[tuple[str, str, int]]:
    """Takes and gives the C type, the name and the value of each integer and handle."""
    for type_name, size in KIND_BYTES.items():
        yield "int", type_name.removeprefix("integer(kind=MPI_").rstrip(")"), size
    yield "int", "INTEGER_KIND", 4
    for type_name, name, value in constants:
        if name.startswith("F_"):  # C's description of a Fortran status.
            yield type_name, name[2:], value + (name != "F_STATUS_SIZE")
        elif name.startswith("MPIX_"):  # Open MPI also has it with the standard's prefix.
            yield from ((type_name, each, value) for each in (name, name.removeprefix("MPIX_")))
        elif not name.startswith("T_"):
            # Fortran's strings have no terminator.
            yield type_name, name, value - name.startswith("MAX_")


def _constants(folder: Path) -> Iterator[tuple[str, str, int]]:
    lines = (line.partition(": ") for _, line in logical_lines(folder / "constants.txt"))
    return in_fortran((type_name, name, int(text, 0)) for type_name, _, pairs in lines
                      if type_name == "int" or type_name.removeprefix("MPI_") in HANDLES
                      for name, text in (pair.split("=") for pair in pairs.split()))


def integer_constant(name: str, value: int) -> str:
    type_name = OFFSET if name == "DISPLACEMENT_CURRENT" else "integer"
    return f"{type_name} {full_name(name)}\nparameter ({full_name(name)} = {value})\n"


def _comparisons(class_name: str) -> Iterator[str]:
    for name, operator in (("same", "=="), ("different", "/=")):
        yield (f"elemental logical function {name}_{class_name}(left, right)\n"
               f"  type(MPI_{class_name}), intent(in) :: left, right\n"
               f"  {name}_{class_name} = left%MPI_VAL {operator} right%MPI_VAL\n"
               "end function\n")


def _object_callbacks(folder: Path) -> Iterator[str]:
    template = Template((folder / "fortran/attribute_callbacks.f90.in").read_text())
    for prefix, handle in (("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win")):
        yield template.substitute(prefix=prefix, noun=prefix.lower(), handle=handle,
                                  owner=handle.lower())
    for handle in ERROR_SOURCES:
        yield (f"abstract interface\n"
               f"  subroutine MPI_{handle}_errhandler_function({handle.lower()}, error_code)\n"
               f"    import\n    type(MPI_{handle}) :: {handle.lower()}\n"
               "    integer :: error_code\n  end subroutine\nend interface\n")


def _size_interfaces() -> Iterator[str]:
    for name, (type_name, _) in SIZED_TYPES.items():
        for rank, shape in enumerate(("", "(*)")):
            yield (f"  subroutine weft_sizeof_{name}_{rank}(x, size, ierror)\n"
                   f"    {type_name} x{shape}\n    integer size, ierror\n  end subroutine\n")


def _filled(template: Path, indent: int, **parts: Sequence[str]) -> str:
    texts = {name: textwrap.indent("".join(lines), " " * indent).strip()
             for name, lines in parts.items()}
    return f"! {NOTICE}\n" + Template(template.read_text()).substitute(texts)


def _common(folder: Path) -> list[str]:
    """What every binding declares alike, in a form that suits fixed and free source."""
    integers = [integer_constant(name, value)
                for kind, name, value in _constants(folder) if kind == "int"]
    return integers + [(folder / "fortran/sentinels.f.in").read_text()]


def _plain(folder: Path) -> list[str]:
    """What mpif.h and the module mpi declare alike."""
    handles = [integer_constant(name, value)
               for kind, name, value in _constants(folder) if kind != "int"]
    return handles + [(folder / "fortran/plain.f.in").read_text()]


def external_functions(routines: Sequence[Routine]) -> list[str]:
    return [f"{routine.result} {name}\nexternal {name}\n" for routine in routines if routine.result
            for name in (f"MPI_{routine.name}", f"PMPI_{routine.name}")]


def include_file(folder: Path, routines: Sequence[Routine]) -> str:
    return _filled(folder / "fortran/mpif.h.in", 6, common=_common(folder), plain=_plain(folder),
                   functions=external_functions(routines), sizes=list(_size_interfaces()))


def modules(folder: Path, routines: Sequence[Routine]) -> str:
    return _filled(
        folder / "fortran/modules.f90.in", 2, common=_common(folder), plain=_plain(folder),
        handle_types=[f"type, bind(c) :: MPI_{name}\n  integer(c_int) :: MPI_VAL\nend type\n"
                      for name in HANDLES],
        operators=[f"interface operator({operator})\n  module procedure {name}_{class_name}\n"
                   f"end interface\nprivate :: {name}_{class_name}\n"
                   for class_name in HANDLES
                   for name, operator in (("same", "=="), ("different", "/="))],
        comparisons=[text for name in HANDLES for text in _comparisons(name)],
        handles=[f"type({kind}), parameter :: MPI_{name} = {kind}({value})\n"
                 for kind, name, value in _constants(folder) if kind != "int"],
        object_callbacks=list(_object_callbacks(folder)),
        plain_interfaces=list(plain_interfaces(routines)),
        f08_interfaces=list(f08_interfaces(routines)))
