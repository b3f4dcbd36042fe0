"""Compares Weft's table of a foreign ABI's constants with what that library's header says."""

import re
from pathlib import Path

from runner.build import SOURCE
from runner.jobs import Sandbox


def table_of(abi: str) -> dict[str, str]:
    """Each name, with its number, or with "symbol/number in Fortran"."""
    text = (SOURCE / f"mpi/bindings/foreign/{abi}.txt").read_text()
    return dict(re.findall(r"(\w+)=(\S+)", re.sub(r"(?m)^(#|lacks:|bytes:).*(\n .*)*", "", text)))


def disagreements(sandbox: Sandbox, abi: str, mpicc: str | Path) -> tuple[list[str], set[str]]:
    """The constants whose values differ, and those that this version of the header lacks."""
    flags = ["-w", "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
    env = {"MPICH_CC": "gcc", "OMPI_CC": "gcc"}
    file = sandbox.directory / "constants.c"
    includes = "#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n"
    file.write_text(includes)
    header = sandbox.run([mpicc, *flags, "-E", "-dD", file], env=env, check=True).stdout
    table, names = table_of(abi), set(re.findall(r"\b(?:MPI_|(?=MPIX_))(\w+)", header))
    lines = []
    for name in table.keys() & names:
        symbol, _, number = table[name].rpartition("/")
        expected = f"&{symbol}" if symbol else number if "0x" not in number else f"(int){number}"
        constant = name if name.startswith("MPIX_") else f"MPI_{name}"
        lines.append(f'  if ((long){constant} != (long){expected}) puts("{name}");\n')
    file.write_text(f"{includes}#include <stdio.h>\nint main(void) {{\n{''.join(lines)}}}")
    sandbox.run([mpicc, *flags, file, "-o", "constants"], env=env, check=True)
    return sandbox.mpiexec(1, "./constants", check=True).stdout.split(), table.keys() - names
