"""What each kind of parameter is in Fortran. The C++ names are in mpi/bindings/fortran/."""

from dataclasses import replace

from ..kinds import HANDLES, KINDS, Family
from ..signature import c_type
from ..table import Form, Parameter
from .model import (ADDRESS, C_POINTER, CHOICE, COUNT, OFFSET, STRING, Argument,
                    Untranslatable)

_INTEGERS = {"int": "integer", "MPI_Aint": ADDRESS, "MPI_Count": COUNT, "MPI_Offset": OFFSET}
# Leading blanks belong to these strings.
_VERBATIM = ("comm_name", "type_name", "win_name", "string")
# The trampoline for each callback, by the end of the name of its type.
_TRAMPOLINES = {
    "_copy_attr_function": "attribute_copy<MPI_Aint>",
    "_delete_attr_function": "attribute_delete<MPI_Aint>",
    "Copy_function": "attribute_copy<int>",
    "Delete_function": "attribute_delete<int>",
    "_errhandler_function": "error_callback<Kind::{owner}>",
    "_query_function": "request_query",
    "_free_function": "request_free",
    "_cancel_function": "request_cancel",
    "_extent_function": "datarep_extent",
    "_conversion_function": "datarep_conversion<{count}>",
    "User_function": "user_function<{count}>",
}


def is_callback(parameter: Parameter) -> bool:
    return parameter.kind.callback is not None


def handle_class(parameter: Parameter) -> str:
    """Empty if it is no handle."""
    name = parameter.kind_name.capitalize()
    return name if name in HANDLES else ""


def needs_core_types(parameter: Parameter) -> bool:
    """C's entry point cannot take it: a callback, or handles whose number is unknown."""
    return is_callback(parameter) or (parameter.length == "" and bool(handle_class(parameter)))


def _intent(parameter: Parameter) -> str:
    if parameter.has("out", "fill") or parameter.kind.family is Family.OUTPUT_PART:
        return "out"
    return "inout" if parameter.has("inout", "free") else "in"


def _shape(parameter: Parameter) -> str:
    return "" if parameter.length is None else f"({parameter.length or '*'})"


def _number(name: str, number_type: str, intent: str = "in", shape: str = "") -> Argument:
    if number_type not in _INTEGERS:
        raise Untranslatable(f"{name} has the C type {number_type}")
    value = f"*{name}" if intent == "in" and not shape else name
    return Argument(name, _INTEGERS[number_type], number_type + " *", value, intent, shape)


def _buffer(name: str, is_input: bool, side: str) -> Argument:
    return Argument(name, CHOICE, "void *", f"{side}buffer_at({name})", "in" if is_input else "")


def _handle(name: str, class_name: str, side: str, intent: str = "in") -> Argument:
    converter = {"in": "handle", "out": "NewHandle", "inout": "ChangedHandle"}[intent]
    operand = f"*{name}" if intent == "in" else name
    value = f"{side}{converter}<Kind::{class_name.lower()}>({operand})"
    return Argument(name, f"type(MPI_{class_name})", "int *", value, intent, plain_type="integer")


def _handles(parameter: Parameter, side: str) -> Argument:
    name, class_name, intent = parameter.name, handle_class(parameter), _intent(parameter)
    kind = f"Kind::{class_name.lower()}"
    if side:
        value = f"{side}handles<{kind}>({name})"
    else:
        value = f"HandleList<{kind}, Intent::{intent}>({name}, *{parameter.length})"
    return replace(_handle(name, class_name, side, intent), value=value, shape=_shape(parameter),
                   allocates=not side)


def _status(parameter: Parameter) -> Argument:
    name, is_array = parameter.name, parameter.name.startswith("array_of")
    return Argument(
        name, "type(MPI_Status)", "int *", f"status_at({name})",
        intent=_intent(parameter) if parameter.kind_name == "Status" else "",
        shape="(*)" if is_array else "", plain_type="integer",
        plain_shape="(MPI_STATUS_SIZE, *)" if is_array else "(MPI_STATUS_SIZE)")


def _string(parameter: Parameter, form: Form) -> Argument:
    name = parameter.name
    text = f"{name}, {name}_length"
    if parameter.kind_name == "chars":
        value, intent = f"NewText({text}, {name}_length + 1)", "out"
    elif parameter.has("out"):
        lengths = [each.name for each in form.procedure.parameters if each.kind_name == "length"]
        room = "abi::" + str(parameter.length).lower().removeprefix("mpi_")
        value, intent = f"NewText({', '.join([text, room, *lengths])})", "out"
    else:
        trim = "without_padding" if name in _VERBATIM else "stripped"
        value, intent = f"{trim}({text}).c_str()", "in"
    return Argument(name, STRING, "char *", value, intent, allocates=True)


def _pointer(parameter: Parameter, form: Form, side: str) -> Argument:
    name, intent = parameter.name, _intent(parameter)
    if name == "extra_state":
        return replace(_number(name, "MPI_Aint"), value=f"as_pointer(*{name})")
    if name == "attribute_val" and intent == "in":
        return replace(_number(name, "MPI_Aint"), value=f"attribute_holding(*{name}).get()",
                       allocates=True)
    if name == "attribute_val":
        key = next(each.name for each in form.procedure.parameters if each.kind_name == "keyval")
        return replace(_number(name, "MPI_Aint", "out"), value=f"FoundAttribute({name}, *{key})")
    if name == "baseptr":
        return Argument(name, C_POINTER, "void *", name, "out", plain_type=ADDRESS)
    if name == "buffer_addr":
        return Argument(name, C_POINTER, "void *", f"DetachedBuffer({name})", "out",
                        plain_type=CHOICE)
    if intent == "in":
        return _buffer(name, False, side)
    raise Untranslatable(f"{name} returns a pointer")


def _callback(parameter: Parameter, form: Form) -> Argument:
    name, kind_name = parameter.name, parameter.kind_name
    trampoline = next((text for end, text in _TRAMPOLINES.items() if kind_name.endswith(end)), "")
    if not trampoline:
        raise Untranslatable(f"{name} is a callback with no trampoline")
    trampoline = trampoline.format(count=c_type(KINDS["count"], form),
                                   owner=kind_name.partition("_")[0].lower())
    interface = c_type(parameter.kind, form).rstrip(" *")
    return Argument(name, f"procedure({interface})", "ProgramFunction ", f"{trampoline}({name})",
                    intent="", plain_type="external")


def _integer(parameter: Parameter, form: Form) -> Argument:
    name, kind_name = parameter.name, parameter.kind_name
    number_type = c_type(parameter.kind, form).rstrip(" *")
    argument = _number(name, number_type, _intent(parameter), _shape(parameter))
    if kind_name in ("bool", "found"):
        return replace(argument, type="logical")
    if kind_name == "weights":
        return replace(argument, value=f"weights_at({name})",
                       intent="" if parameter.has("fill") else "in")
    if kind_name == "range":
        return replace(argument, c_type="Range *", shape=f"(3, {parameter.length})")
    if kind_name == "keyval" and argument.intent == "in":
        return replace(argument, value=f"c_key(*{name})")
    return argument


def translate(parameter: Parameter, form: Form, side: str) -> list[Argument]:
    """`side` is "core::" if the call passes over C's entry point, and otherwise empty."""
    name, kind_name = parameter.name, parameter.kind_name
    if parameter.kind.family in (Family.FORM, Family.VARARGS) or not form.includes(parameter):
        return []
    if parameter.kind.family is Family.DATA:
        return [_buffer(name, kind_name == "from", side),
                _number(parameter.names[1], c_type(KINDS["count"], form)),
                _handle(parameter.names[2], "Datatype", side)]
    if kind_name in ("buffer", "room"):
        return [_buffer(name, kind_name == "buffer", side)]
    if handle_class(parameter) and parameter.length is None:
        return [_handle(name, handle_class(parameter), side, _intent(parameter))]
    if handle_class(parameter):
        return [_handles(parameter, side)]
    if kind_name in ("status", "Status"):
        return [_status(parameter)]
    if kind_name in ("string", "chars"):
        return [_string(parameter, form)]
    if kind_name == "pointer":
        return [_pointer(parameter, form, side)]
    return [_callback(parameter, form) if is_callback(parameter) else _integer(parameter, form)]
