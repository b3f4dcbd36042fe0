"""mpif.h and the module mpi in each foreign ABI. Those ABIs have no mpi_f08 here."""

import re
import sys
import textwrap
from pathlib import Path
from typing import Iterator, Sequence

from ..abis import Abi, read_abi
from ..files import FOLDER, write_if_changed
from ..foreign_headers import FOREIGN_ABIS, TEMPLATES, constants_of, is_handle
from ..headers import NOTICE
from ..table import read_chapter
from ..values import FAMILIES
from .interfaces import plain_interfaces
from .model import Routine
from .modules import SIZED_TYPES, external_functions, in_fortran, integer_constant
from .routines import routines
from .special import ONLY_IN_FORTRAN

_STATUS = """\
type, bind(c) :: MPI_Status
  integer(c_int) :: {members}
end type
"""
_STATUS_MEMBERS = {"mpich": "internal(2), MPI_SOURCE, MPI_TAG, MPI_ERROR",
                   "openmpi": "MPI_SOURCE, MPI_TAG, MPI_ERROR, internal(3)"}


def _constants(abi: Abi) -> Iterator[tuple[str, str, int]]:
    for name, constant in constants_of(abi).items():
        # MPICH tells from a predefined key which language asks.
        is_key = re.fullmatch(FAMILIES["keyval"], name) and name != "KEYVAL_INVALID"
        value = constant.value + bool(is_key and abi.name == "mpich")
        if constant.type == "int" or is_handle(constant):
            yield "int", name, value - (1 << 32) * (value >= 1 << 31)


def _declarations(abi: Abi) -> str:
    """In a form that suits fixed and free source. Only the common blocks differ from Weft's own."""
    shared = "".join((FOLDER / "fortran" / name).read_text()
                     for name in ("sentinels.f.in", "plain.f.in"))
    return ("".join(integer_constant(name, value) for _, name, value in in_fortran(_constants(abi)))
            + re.sub(r"(?m)^(common /|.*BUFFER_AUTOMATIC).*\n", "", shared)
            + (TEMPLATES / f"{abi.name}.f.in").read_text())


def _sizes(abi: Abi) -> Iterator[str]:
    """MPI_SIZEOF, from the procedures that helpers.py exports. They ignore their argument."""
    for name, (type_name, size) in SIZED_TYPES.items():
        if abi.name == "mpich":
            letters = {"i": "i", "r": "r", "c": "cx"}[name[0]]
            symbol = f"__mpi_sizeofs_MOD_mpi_sizeof_{letters}{size}"
        else:
            kind = re.sub(r"eger|\d", "", name)
            symbol = f"mpi_sizeof_{kind}{size * (4 if kind == 'complex' else 8)}_scalar_"
        yield (f"  subroutine weft_sizeof_{name}(x, size, ierror) &\n"
               f"      bind(c, name='{symbol}')\n    import\n    {type_name} :: x(..)\n"
               "    integer(c_int) :: size, ierror\n  end subroutine\n")


def include_file(abi: Abi, current: Sequence[Routine]) -> str:
    body = _declarations(abi) + "".join(external_functions(current))
    return f"! {NOTICE}\n" + textwrap.indent(body, " " * 6)


def module(abi: Abi, current: Sequence[Routine]) -> str:
    body = "".join([
        "use, intrinsic :: iso_c_binding, only: c_int, c_ptr\n",
        "implicit none\nprivate :: c_int, c_ptr\n",
        _declarations(abi), _STATUS.format(members=_STATUS_MEMBERS[abi.name]),
        "interface MPI_Sizeof\n", *_sizes(abi), "end interface\n",
        *plain_interfaces(current)])
    return f"! {NOTICE}\nmodule mpi\n{textwrap.indent(body, '  ')}end module\n"


def main() -> None:
    current = [routine for path in sorted(FOLDER.glob("api/*.api"))
               for routine in routines(read_chapter(path))] + ONLY_IN_FORTRAN
    for abi in map(read_abi, FOREIGN_ABIS):
        folder = Path(sys.argv[1], abi.name)
        write_if_changed(folder / "mpif.h", include_file(abi, current))
        write_if_changed(folder / "mpi.f90", module(abi, current))


main()
