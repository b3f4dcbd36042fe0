"""The C++ that carries one parameter between the standard ABI and the core.

The functions that it names are in mpi/arguments.hpp, mpi/data.hpp and mpi/bindings/entry.hpp.
"""

from dataclasses import dataclass

from .kinds import Family
from .signature import c_type
from .table import Form, Parameter


@dataclass(frozen=True)
class Input:
    """An expression for the core's argument, and a statement for after the call."""

    value: str
    afterwards: str = ""


def local(parameter: Parameter) -> str:
    """The variable that holds the checked argument."""
    return parameter.name + "_"


def _quoted(name: str) -> str:
    return f'"{name}"'


def present(parameter: Parameter) -> str:
    """The parameter, which is a pointer, checked for null."""
    return f"not_null({parameter.name}, {_quoted(parameter.name)})"


def _data(parameter: Parameter, ordinary: bool) -> str:
    base, count, datatype = parameter.names
    names = "{" + ", ".join(map(_quoted, parameter.names)) + "}"
    if parameter.has("later"):
        return f"LaterData{{{base}, {count}, {datatype}, {names}}}"
    if ordinary:
        return f"checked_ordinary_data({base}, {count}, *{datatype}_, {names})"
    return f"checked_data({base}, {count}, {datatype}, {names})"


def _array(parameter: Parameter) -> str:
    name = parameter.name
    sized = f"{name}, {parameter.length or 'unknown_size'}, {_quoted(name)}"
    if parameter.kind.family is Family.HANDLE:
        return f"Handles<{parameter.kind_name}>({sized})"
    if parameter.kind.c_type_c:
        return f"Numbers({sized})"
    return f"checked_span({sized}, {parameter.error})" if parameter.length else name


def _handle(parameter: Parameter) -> Input:
    name, core_class = parameter.name, parameter.kind_name
    if parameter.has("later"):
        return Input(f"Later<{core_class}>{{{name}, {_quoted(name)}}}")
    if parameter.has("free"):
        return Input(
            f"checked_to_free<{core_class}>(*{present(parameter)}, {_quoted(name)})",
            f"free_handle({name}, {local(parameter)});",
        )
    handle = "*" + present(parameter) if parameter.has("inout") else name
    check = "checked_or_null" if parameter.has("optional") else "checked"
    return Input(f"{check}<{core_class}>({handle}, {_quoted(name)})")


def convert_input(parameter: Parameter, form: Form, comm: str, ordinary: bool) -> Input:
    """`comm` is the variable that holds the call's communicator.

    `ordinary` says that the call's datatypes have been found by type_if_ordinary().
    """
    kind = parameter.kind
    if kind.family is Family.FORM:
        return Input(str(form.large).lower())
    if not form.includes(parameter):
        element = c_type(kind, form)
        return Input("0" if parameter.length is None else f"std::span<{element}>()")
    if kind.family is Family.DATA:
        return Input(_data(parameter, ordinary))
    if parameter.length is not None:
        return Input(_array(parameter))
    if kind.family is Family.HANDLE:
        return _handle(parameter)
    if parameter.has("inout") and kind.c_type_c:
        return Input(
            f"Count{{*{present(parameter)}}}", f"store({parameter.name}, {local(parameter)});"
        )
    if parameter.has("inout"):
        return Input("*" + present(parameter))
    name = _quoted(parameter.name)
    value = kind.convert.format(value=parameter.name, name=name, error=parameter.error, comm=comm)
    return Input(value)


def prepare_output(parameter: Parameter) -> str:
    """A call that fails leaves null handles behind, not garbage."""
    if parameter.kind.family is Family.HANDLE:
        return f"*{present(parameter)} = MPI_{parameter.kind_name.upper()}_NULL;"
    return present(parameter) + ";"


def store_output(parameter: Parameter, value: str, length: str) -> str:
    """`length` is the parameter that receives a string's length, or "nullptr"."""
    name = parameter.name
    if parameter.kind_name == "string":
        return f"store_string({name}, {parameter.length}, {length}, {value});"
    if parameter.length is not None:
        return f"store_handles({name}, {parameter.length}, {_quoted(name)}, {value});"
    if parameter.kind.family is Family.HANDLE:
        return f"store_handle({name}, {value});"
    if parameter.kind_name == "pointer":
        return f"*static_cast<void **>({name}) = {value};"
    return f"store({name}, {value});"
