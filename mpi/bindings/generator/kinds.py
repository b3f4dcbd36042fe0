"""The kinds of parameter, and what each is in the standard ABI."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Optional


class Family(Enum):
    """Kinds of one family reach the core in the same way."""

    VALUE = auto()
    HANDLE = auto()
    DATA = auto()
    OUTPUT_PART = auto()  # Written as a side effect of another output.
    FORM = auto()
    VARARGS = auto()


@dataclass(frozen=True)
class Callback:
    """`wrap`, of translation/callbacks.hpp, makes an `core_type` from an `outer_type`."""

    core_type: str
    outer_type: str
    wrap: str


@dataclass(frozen=True)
class Kind:
    """`c_type_c` is the type in the _c form, if it differs.

    `convert` is the C++ that checks an input. It may use {value}, {name}, {error} and {comm}.
    """

    c_type: str
    c_type_c: str = ""
    family: Family = Family.VALUE
    convert: str = "{value}"
    error: str = "ARG"
    callback: Optional[Callback] = None


def _callback(name: str, core_type: str, outer_type: str, wrap: str, required: bool = False
              ) -> tuple[str, Kind]:
    convert = "checked_function({value}, {name})" if required else "{value}"
    has_large_form = "{length}" in outer_type
    return name, Kind(f"MPI_{name} *", f"MPI_{name}_c *" if has_large_form else "", convert=convert,
                      callback=Callback(core_type, outer_type, wrap))


def _attribute_callbacks(copy: str, delete: str, owner: str) -> list[tuple[str, Kind]]:
    kind = f"<Kind::{owner}>"
    return [
        _callback(copy, "AttributeCopy", "CopyFunction" + kind, "attribute_copy" + kind),
        _callback(delete, "AttributeDelete", "DeleteFunction" + kind, "attribute_delete" + kind),
    ]


def _error_callback(owner: str) -> tuple[str, Kind]:
    kind = f"<Kind::{owner.lower()}>"
    return _callback(f"{owner}_errhandler_function", "ErrorCallback", "ErrorFunction" + kind,
                     "error_callback" + kind, required=True)


def _tool_callback(name: str, core_type: str) -> tuple[str, Kind]:
    _, kind = _callback(name, core_type, f"MPI_{name}", f"tool_callback<{core_type}>")
    return f"`{kind.c_type}`", kind


_NOT_NEGATIVE = "not_negative({value}, {name}, {error})"
_NOT_NULL = "not_null({value}, {name}, {error})"
# Objects of these kinds have an error handler.
ERROR_SOURCES = ("Comm", "File", "Session", "Win")
HANDLES = (*ERROR_SOURCES, "Datatype", "Errhandler", "Group", "Info", "Message", "Op", "Request")

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("int", "rank", "code", "keyval", "constant", "weights"), Kind("int")),
    "range": Kind("int"),
    "nat": Kind("int", convert=_NOT_NEGATIVE),
    "bool": Kind("int", convert="{value} != 0"),
    "double": Kind("double"),
    "count": Kind("int", "MPI_Count", convert=_NOT_NEGATIVE, error="COUNT"),
    "number": Kind("int", "MPI_Count"),
    "displacement": Kind("int", "MPI_Aint"),
    "bytes": Kind("MPI_Aint", "MPI_Count"),
    "aint": Kind("MPI_Aint"),
    "large": Kind("MPI_Count"),
    "offset": Kind("MPI_Offset"),
    "tag": Kind("int", convert=_NOT_NEGATIVE, error="TAG"),
    "anytag": Kind("int", convert="checked_any_tag({value}, {name})"),
    "dest": Kind("int", convert="checked_dest({value}, {comm}, {name})"),
    "source": Kind("int", convert="checked_source({value}, {comm}, {name})"),
    "buffer": Kind("const void *"),
    "room": Kind("void *"),
    "pointer": Kind("void *"),
    "string": Kind("const char *", convert=_NOT_NULL),
    "chars": Kind("char *"),
    "status": Kind("MPI_Status *"),
    "Status": Kind("const MPI_Status *", convert="*" + _NOT_NULL),
    "request": Kind("MPI_Request", error="REQUEST"),
    "message": Kind("MPI_Message", error="REQUEST"),
    "from": Kind("const void *", family=Family.DATA),
    "into": Kind("void *", family=Family.DATA),
    "length": Kind("int *", family=Family.OUTPUT_PART),
    "found": Kind("int *", family=Family.OUTPUT_PART),
    "form": Kind("", family=Family.FORM),
    "...": Kind("", family=Family.VARARGS),
    **{name: Kind(f"MPI_{name}", family=Family.HANDLE) for name in HANDLES},
    **dict([
        *map(_error_callback, ERROR_SOURCES),
        *_attribute_callbacks("Comm_copy_attr_function", "Comm_delete_attr_function", "comm"),
        *_attribute_callbacks("Type_copy_attr_function", "Type_delete_attr_function", "datatype"),
        *_attribute_callbacks("Win_copy_attr_function", "Win_delete_attr_function", "win"),
        *_attribute_callbacks("Copy_function", "Delete_function", "comm"),
        _callback("User_function", "UserFunction", "ReduceFunction<{length}>", "user_function",
                  required=True),
        _callback("Grequest_query_function", "RequestQuery", "QueryFunction", "request_query"),
        _callback("Grequest_free_function", "RequestFree", "MPI_Grequest_free_function",
                  "request_free"),
        _callback("Grequest_cancel_function", "RequestCancel", "MPI_Grequest_cancel_function",
                  "request_cancel"),
        _callback("Datarep_conversion_function", "DatarepConversion",
                  "ConversionFunction<{length}>", "datarep_conversion"),
        _callback("Datarep_extent_function", "DatarepExtent", "ExtentFunction", "datarep_extent",
                  required=True),
        _tool_callback("T_event_cb_function", "tools::EventCallback"),
        _tool_callback("T_event_free_cb_function", "tools::FreeCallback"),
        _tool_callback("T_event_dropped_cb_function", "tools::DroppedCallback"),
    ]),
}


def kind_named(name: str) -> Kind:
    """A name in backquotes is a C type that passes through unchanged."""
    if name.startswith("`"):
        return KINDS.get(name, Kind(name.strip("`")))
    if name not in KINDS:
        raise ValueError(f"unknown kind {name}")
    return KINDS[name]
