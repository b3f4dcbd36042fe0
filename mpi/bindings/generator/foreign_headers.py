"""mpi.h in each foreign ABI, for programs that use libraries built for Open MPI or MPICH."""

import sys
from pathlib import Path
from typing import Iterator, Optional, Sequence

from .abis import ABI_NAMES, Abi, Constant, read_abi
from .files import FOLDER, write_if_changed
from .headers import NOTICE, constant_definition, enumerations, guarded_for_c, prototypes
from .kinds import HANDLES
from .table import Chapter, read_chapter

TEMPLATES = FOLDER / "foreign/headers"
FOREIGN_ABIS = [name for name in ABI_NAMES if name != "standard"]

# A program would take these for a sign of the standard ABI.
_ONLY_STANDARD = ("ABI_VERSION", "ABI_SUBVERSION")
# As MPI_Get_version answers.
_VERSIONS = {"openmpi": {"VERSION": 3, "SUBVERSION": 1}}
_MPICH_VARIABLES = ("UNWEIGHTED", "WEIGHTS_EMPTY", "T_PVAR_ALL_HANDLES")


def is_handle(constant: Constant) -> bool:
    return constant.type.removeprefix("MPI_") in HANDLES


def _own_constant(abi: Abi, name: str, standard: Constant) -> Optional[Constant]:
    if version := _VERSIONS.get(abi.name, {}).get(name):
        return Constant("int", version)
    if not is_handle(standard):
        return abi.constant(abi.substitutes.get(name, name))
    # MPI_LONG_LONG and its like are second names, which the tables leave out.
    synonyms = (other for other, each in read_abi("standard").constants.items() if each == standard)
    return next((abi.constants[other] for other in synonyms if other in abi.constants), None)


def constants_of(abi: Abi) -> dict[str, Constant]:
    """All that a program can name, without the prefix MPI_."""
    found = {name: _own_constant(abi, name, standard)
             for name, standard in read_abi("standard").constants.items()}
    found |= {name: abi.constants[name] for name in ("LB", "UB")}
    return {name: each for name, each in found.items() if each and name not in _ONLY_STANDARD}


def _definition(abi: Abi, name: str, constant: Constant) -> str:
    function_type = constant.type.removesuffix(" *")
    if constant.symbol:
        return (f"extern struct weft_predefined_handle {constant.symbol};\n"
                f"#define MPI_{name} (({constant.type})(void *)&{constant.symbol})")
    if abi.name == "openmpi" and name.endswith("_FN"):
        return f"{function_type} OMPI_C_MPI_{name};\n#define MPI_{name} OMPI_C_MPI_{name}"
    if abi.name == "mpich" and name.endswith("DUP_FN"):
        return f"#define MPI_{name} (({constant.type})MPIR_Dup_fn)"
    if abi.name == "mpich" and name in _MPICH_VARIABLES:
        return f"extern {constant.type} const MPI_{name};"
    is_hexadecimal = is_handle(constant) and constant.value > 0
    return constant_definition(name, constant.type,
                               hex(constant.value) if is_hexadecimal else str(constant.value))


def _conversions() -> Iterator[str]:
    """Unlike the standard ABI, these have symbols for the conversions to Fortran."""
    yield "typedef int MPI_Fint;\ntypedef MPI_Status MPI_F08_status;"
    yield "extern MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;"
    for prefix in ("MPI_", "PMPI_"):
        for handle in HANDLES:
            name = prefix + handle.replace("Datatype", "Type")
            yield f"MPI_Fint {name}_c2f(MPI_{handle} handle);"
            yield f"MPI_{handle} {name}_f2c(MPI_Fint handle);"
        forms = {"c": "MPI_Status", "f": "MPI_Fint", "f08": "MPI_F08_status"}
        yield from (f"int {prefix}Status_{one}2{other}(const {forms[one]} *, {forms[other]} *);"
                    for one in forms for other in forms if one != other)


def foreign_header(abi: Abi, chapters: Sequence[Chapter]) -> str:
    constants = constants_of(abi)
    enums = dict(enumerations(FOLDER / "constants.txt", constants))
    # The types that are the same in every ABI follow the handles.
    common_types = (FOLDER / "types.h.in").read_text().partition("*MPI_Win;\n")[2]
    lines = [(TEMPLATES / f"{abi.name}.h.in").read_text(), *sorted(set(enums.values())),
             common_types, "typedef MPI_Comm_errhandler_function MPI_Handler_function;"]
    if abi.name == "mpich":
        lines.append("MPI_Copy_function MPIR_Dup_fn;")
    lines += [_definition(abi, name, each) for name, each in constants.items() if name not in enums]
    lines += ["", *prototypes(chapters), *_conversions()]
    return f"/* Weft's mpi.h, in the ABI of {abi.name}. {NOTICE} */\n" + guarded_for_c(lines)


def main() -> None:
    paths = [*sorted(FOLDER.glob("api/*.api")), FOLDER / "foreign/removed.api"]
    chapters = [read_chapter(path) for path in paths]
    for abi in map(read_abi, FOREIGN_ABIS):
        write_if_changed(Path(sys.argv[1], abi.name, "mpi.h"), foreign_header(abi, chapters))


if __name__ == "__main__":
    main()
