"""A procedure's declaration in C."""

from .kinds import KINDS, Family, Kind, kind_named
from .table import Form, Parameter


def c_type(kind: Kind, form: Form) -> str:
    return kind.c_type_c if form.large and kind.c_type_c else kind.c_type


def _declare(type_name: str, declarator: str) -> str:
    return type_name + ("" if type_name.endswith("*") else " ") + declarator


def _declarations(parameter: Parameter, form: Form) -> list[str]:
    base, name = c_type(parameter.kind, form), parameter.name
    if parameter.kind.family is Family.FORM or not form.includes(parameter):
        return []
    if parameter.kind.family is Family.VARARGS:
        return ["..."]
    if parameter.kind.family is Family.DATA:
        types = (base, c_type(KINDS["count"], form), "MPI_Datatype")
        return [_declare(*pair) for pair in zip(types, parameter.names)]
    if parameter.kind_name == "range":
        return [f"int {name}[][3]"]
    if parameter.kind_name == "string" and parameter.has("out"):
        return [f"char *{name}"]
    if parameter.length is not None:
        constant = "" if parameter.has("out", "inout", "fill") else "const "
        # GCC warns of MPI_UNWEIGHTED, a small address, if it is passed for an array.
        is_pointer = parameter.kind_name == "weights"
        return [_declare(constant + base, f"*{name}" if is_pointer else f"{name}[]")]
    if parameter.has("out", "inout", "free") and parameter.kind_name != "pointer":
        return [_declare("MPI_Status" if parameter.kind_name == "Status" else base, f"*{name}")]
    return [_declare(base, name)]


def signature(form: Form, prefix: str = "") -> str:
    """With the prefix "P", that of the profiling entry point."""
    procedure = form.procedure
    result = kind_named(procedure.options.get("returns", "int")).c_type
    parameters = [text for p in procedure.parameters for text in _declarations(p, form)]
    return _declare(result, f"{prefix}{form.name}({', '.join(parameters) or 'void'})")
