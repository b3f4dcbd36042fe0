"""mpi.h and libmpi_abi against the MPI Forum's own description of MPI-5.0."""

import json
import re
import shutil
import sys

import pytest

from runner import inspection
from runner.build import SOURCE

STANDARD = SOURCE.parent / "shared/mpi"
needs_standard = pytest.mark.skipif(not STANDARD.is_dir(), reason=f"{STANDARD} does not exist")

# The standard ABI has a _c form of these too, which is no different.
ALWAYS_LARGE = ("MPI_Psend_init", "MPI_Precv_init")

# The C type of each kind of parameter, and its type in the _c form if that differs. The rest: int.
C_TYPES = [
    ("POLYDISPLACEMENT|POLYRMA_DISPLACEMENT", "int", "MPI_Aint"),
    ("POLY(DISPLACEMENT_AINT_COUNT|DISPOFFSET|DTYPE_PACK_SIZE|DTYPE_STRIDE_BYTES|LOCATION)",
     "MPI_Aint", "MPI_Count"),
    (r"POLY\w+", "int", "MPI_Count"),
    (r"ALLOC_MEM_NUM_BYTES|DISPLACEMENT\w*|DISPOFFSET_SMALL|LOCATION_SMALL", "MPI_Aint"),
    ("RMA_DISPLACEMENT_NNI|WINDOW_SIZE|WIN_ATTACH_SIZE", "MPI_Aint"),
    (r"GENERIC_DTYPE_COUNT|NUM_BYTES|XFER_NUM_ELEM\w*", "MPI_Count"),
    ("DROPPED_COUNT|TOOLS_TICK_COUNT", "MPI_Count"),
    ("OFFSET", "MPI_Offset"),
    ("WALL_TIME|TICK_RESOLUTION", "double"),
    (r"(C_)?BUFFER\d?|ATTRIBUTE_VAL\w*|EXTRA_STATE\d?|LOGICAL_VOID|TOOL_MPI_OBJ", "void"),
    ("STRING", "char"),
    ("ARGUMENT_LIST|STRING_ARRAY|STRING_2DARRAY", "char **"),
    ("COMMUNICATOR", "MPI_Comm"),
    ("OPERATION", "MPI_Op"),
    ("WINDOW", "MPI_Win"),
    ("CALLBACK_SAFETY", "MPI_T_cb_safety"),
    ("SOURCE_ORDERING", "MPI_T_source_order"),
    ("TOOLS_ENUM", "MPI_T_enum"),
    ("CVAR", "MPI_T_cvar_handle"),
    ("PVAR", "MPI_T_pvar_handle"),
    *((name.upper(), f"MPI_T_{name}") for name in
      "pvar_session event_instance event_registration".split()),
    *((name.upper(), f"MPI_{name}") for name in
      "Datatype Errhandler File Group Info Message Request Session Status".split()),
]


def c_type(kind, large):
    types = next((types for kinds, *types in C_TYPES if re.fullmatch(kinds, kind)), ["int"])
    return types[-1 if large else 0]


def c_parameter(parameter, large):
    kind, length = parameter["kind"], parameter["length"]
    if kind == "VARARGS":
        return "..."
    if kind.startswith("EVENT") and kind.endswith("FUNCTION"):  # These have no func_type.
        return f"MPI_T_{kind.lower().replace('drop', 'dropped')} *"
    if kind.endswith("FUNCTION"):
        return parameter["func_type"] + ("_c *" if large and kind == "POLYFUNCTION" else " *")
    base = c_type(kind, large)
    if isinstance(length, list):
        return f"{base} [][{length[-1]}]"
    by_address = parameter["pointer"]
    if by_address is None:
        by_address = parameter["param_direction"] != "in"
    is_array = length is not None and kind != "ARGUMENT_LIST"
    is_pointer = by_address or is_array or base in ("void", "char", "MPI_Status")
    return ("const " if parameter["constant"] else "") + base + (" *" if is_pointer else "")


def prototypes():
    """Yields the result, name and parameters of each form of each procedure."""
    for procedure in json.loads((STANDARD / "mpi-standard-5.0-apis.json").read_text()).values():
        parameters = [each for each in procedure["parameters"]
                      if "c_parameter" not in each["suppress"].split()]
        has_large = any(each["kind"].startswith("POLY") for each in parameters)
        for large in {False, has_large or procedure["name"] in ALWAYS_LARGE}:
            listed = [c_parameter(each, large) for each in parameters
                      if large or not each["large_only"]]
            yield (c_type(procedure["return_kind"], large), procedure["name"] + "_c" * large,
                   ", ".join(listed) or "void")


def has_type(expression, type_name):
    return f"_Generic({expression}, __typeof__({type_name}): 1, default: 0)"


def false_claims(sandbox, claims):
    """Those of the C expressions that are false under mpi.h."""
    lines = [f"  if (!({claim})) puts({json.dumps(claim)});\n" for claim in claims]
    file = sandbox.directory / "claims.c"
    file.write_text(f"#include <mpi.h>\n#include <stdio.h>\nint main(void) {{\n{''.join(lines)}}}")
    sandbox.run(["mpicc", "-o", "claims", file], check=True)
    return sandbox.run(["./claims"], check=True).stdout.splitlines()


@pytest.fixture
def exported(prefix):
    names = inspection.exported(prefix / "lib/libmpi_abi.so")
    # The others are for Fortran's library, or are extensions, which mpi-ext.h declares.
    return {name for name in names if "weft" not in name and "MPIX_" not in name}


@needs_standard
def test_every_constant_has_the_standards_type_and_value(sandbox):
    claims = []
    for constant in json.loads(
            (STANDARD / "mpi-standard-5.0-abi.json").read_text())["constants"].values():
        name, type_name = constant["name"], constant["handle_types"].get("c", {}).get("type")
        if type_name is not None:
            claims.append(f"(intptr_t){name} == {constant['abi_value']}")
            # C gives the members of an enumeration the type int.
            is_enumeration = type_name in ("MPI_T_source_order", "MPI_T_cb_safety")
            claims.append(has_type(name, "int" if is_enumeration else type_name))
    assert len(claims) > 600
    assert false_claims(sandbox, claims) == []


@needs_standard
def test_every_exported_procedure_has_the_standards_signature(sandbox, exported):
    claims = [has_type(f"&{twin}{name}", f"{result} (*)({parameters})")
              for result, name, parameters in prototypes() if name in exported
              for twin in ("", "P")]
    assert len(claims) == len(exported)
    assert false_claims(sandbox, claims) == []


@needs_standard
def test_every_procedure_is_exported_with_its_profiling_twin(exported):
    due = (STANDARD / "procedures.txt").read_text().split()
    assert exported == {twin + name for name in due for twin in ("", "P")}


def test_header_declares_just_what_is_exported(prefix, exported):
    header = (prefix / "include/mpi.h").read_text()
    assert set(re.findall(r"^\w+ (P?MPI_\w+)\(", header, re.MULTILINE)) == exported


def test_support_table_is_current(sandbox, source):
    page = source / "docs/mpi-support.md"
    shutil.copy(page, sandbox.directory)
    sandbox.run([sys.executable, "-B", "-m", "generator", "--support", page.name],
                env={"PYTHONPATH": str(source / "mpi/bindings")}, check=True)
    assert (sandbox.directory / page.name).read_text() == page.read_text(), "run make mpi-support"
