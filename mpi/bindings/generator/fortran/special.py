"""Where Fortran departs from what the table's kinds imply.

Each rule names arguments by a pattern for "Procedure.argument", without MPI_ and _c.
"""

from typing import Any

from .model import CHOICE, STRING, Argument, Routine, Section

ONLY_IN_C = r"T_\w+|\w+_(toint|fromint)"
NOT_IN_F08 = r"Keyval_\w+|Attr_\w+"
WITHOUT_IERROR = r"Pcontrol"
# Overloading cannot tell the forms of these apart, so the large one keeps its name.
NOT_OVERLOADED = r"(Op_create|Register_datarep)_c"
# These go on using their buffers after they return, as do all that start a request.
ASYNCHRONOUS = (r"Put|Get|Accumulate|Get_accumulate|Fetch_and_op|Compare_and_swap|File_\w+_begin"
                r"|File_\w+_end|Win_(create|attach|detach)|\w*attach\w*|Get_address|Free_mem")

_ARGUMENTS = {"type": STRING, "c_type": "char *", "allocates": True}
_AT_ROOT = "at_root(*root, *comm, {})"

# Arguments whose whole description is here, in place of the one that their kind would give.
REPLACED: list[tuple[str, dict[str, Any]]] = [
    (r"Info_create_env\.argc", {"value": "0"}),
    (r"(Init|Init_thread|Info_create_env)\.arg[cv]", {"value": "nullptr"}),
    (r"Pcontrol\.level", {"type": "integer", "c_type": "int *", "value": "*level"}),
    (r"Abi_get_fortran_booleans\.logical_(true|false)",
     {"type": "logical", "c_type": "void *", "value": "{name}", "intent": "out"}),
    (r"Abi_set_fortran_booleans\.logical_(true|false)",
     {"type": "logical", "c_type": "void *", "value": "{name}"}),
    (r"Comm_spawn\.argv", {
        **_ARGUMENTS, "shape": "(*)",
        "value": f"ArgumentLists(arguments_at(argv), argv_length, {_AT_ROOT.format(1)}).first()"}),
    (r"Comm_spawn_multiple\.array_of_commands", {
        **_ARGUMENTS, "shape": "(*)",
        "value": f"TextList({{name}}, {{name}}_length, {_AT_ROOT.format('*count')}).pointers()"}),
    (r"Comm_spawn_multiple\.array_of_argv", {
        **_ARGUMENTS, "shape": "(count, *)",
        "value": "ArgumentLists(arguments_at({name}), {name}_length, "
                 f"{_AT_ROOT.format('*count')}).all()"}),
    (r"Comm_spawn_multiple\.array_of_info", {
        "type": "type(MPI_Info)", "plain_type": "integer", "c_type": "int *", "shape": "(*)",
        "value": f"HandleList<Kind::info, Intent::in>({{name}}, {_AT_ROOT.format('*count')})",
        "allocates": True}),
    (r"Comm_spawn\.command|Comm_(accept|connect)\.port_name",
     {**_ARGUMENTS, "value": "stripped({name}, {name}_length).c_str()"}),
    (r"Comm_spawn\w*\.array_of_errcodes",
     {"type": "integer", "c_type": "int *", "shape": "(*)", "intent": "",
      "value": "error_codes_at({name})"}),
]

_COMPLETION = r"(Wait|Test|Request_get_status_)"

# Changes to the description that an argument's kind gives. All that match apply, in order.
ADJUSTED: list[tuple[str, dict[str, Any]]] = [
    # Indices start at 1.
    (_COMPLETION + r"any\.index", {"value": "Index(index)", "intent": "out"}),
    (_COMPLETION + r"some\.outcount",
     {"value": "IndexCount(outcount, array_of_indices)", "intent": "out"}),
    # Lengths leave out C's terminator.
    (r"Info_get\.valuelen", {"value": "at_most(*valuelen, value_length)"}),
    (r"Info_get_string\.buflen", {"value": "TextRoom(buflen, value_length)"}),
    (r"Session_get_nth_pset\.pset_len", {"value": "TextRoom(pset_len, pset_name_length)"}),
    # MPI-1 has no address-sized integers.
    (r"(Attr_\w+\.attribute_val|Keyval_create\.extra_state)",
     {"type": "integer", "c_type": "int *"}),
    # As in other MPI libraries, the callbacks get the program's variable, and may change it.
    (r"Grequest_start\.extra_state", {"value": "extra_state"}),

    (r"\w*attach\w*\.buffer", {"value": "attachment(buffer)"}),

    (r"Comm_idup\w*\.newcomm", {"asynchronous": True}),
    (r"\w+\.flag", {"intent": "out"}),
    (r"Status_set_cancelled\.flag|File_set_atomicity\.flag|Cancel\.request", {"intent": "in"}),
    (r"Dims_create\.dims", {"intent": "inout"}),
    (r"Get_address\.location|Win_detach\.base|Precv_init\.buf", {"intent": ""}),
    (r"Free_mem\.base", {"intent": "in"}),

    (r"Reduce_local\.\w+|(Pack|Pack_external)\.outbuf|(Unpack|Unpack_external)\.inbuf",
     {"section": Section.COPIED}),
    (r"Win_(create|attach)\.base|\w*attach\w*\.buffer|P(send|recv)_init\.buf",
     {"section": Section.REFUSED}),
]

# The procedures that MPI-3.0 removed have integers where C has addresses. By intent and shape:
NARROWED = {("in", False): "*{name}", ("out", False): "Narrowed({name})",
            ("in", True): "widened({name}, *count).data()"}


def _status(name: str, is_typed: bool, intent: str) -> Argument:
    if is_typed:
        return Argument(name, "type(MPI_Status)", "int *", name, intent)
    return Argument(name, "integer", "int *", name, intent, "(MPI_STATUS_SIZE)")


ONLY_IN_FORTRAN = [
    Routine("F_sync_reg", (Argument("buf", CHOICE, "void *", "buf", "", asynchronous=True),),
            "synchronise({})", has_ierror=False),
    Routine("Status_f2f08", (_status("f_status", False, "in"), _status("f08_status", True, "out")),
            "copy_status({})"),
    Routine("Status_f082f", (_status("f08_status", True, "in"), _status("f_status", False, "out")),
            "copy_status({})"),
]
