"""The C++ that carries one argument between a foreign ABI and the standard one.

It goes by the C type and the standard's name for the parameter, so that a table need not know of
other ABIs. What it names is in translation/translation.hpp and in foreign/.
"""

import re
from typing import Optional

from .abis import Abi, read_abi
from .kinds import HANDLES
from .signature import Declaration
from .table import Form

# For an int parameter with such a name, its family of constants in values.py.
_FAMILY_OF_NAME = {
    "required|provided": "thread_level",
    "result": "comparison",
    "status": "topology",
    r"(\w+_)?keyval": "keyval",
    "array_of_distribs": "distribution",
    "array_of_dargs": "darg",
    "split_type|order|combiner|typeclass|lock_type|whence|verbosity|bind|scope|var_class": None,
}
# These can hold only MPI_UNDEFINED, which is the same everywhere.
_ALIKE = ("color", "index", "outcount", "p", "r")
_RANKS = "dest|source|root|target_rank|rank_source|rank_dest|ranks[12]|sources|destinations"


class Untranslatable(Exception):
    """The procedure is left out of the foreign ABIs' libraries, which a test notices."""


def _number_rule(form: Form, declaration: Declaration) -> Optional[str]:
    name, kind = declaration.name, declaration.parameter.kind_name
    is_window_rank = name == "rank" and form.name.startswith("MPI_Win_")
    is_plain_array = kind == "int" and declaration.brackets
    if is_window_rank or (re.fullmatch(_RANKS, name) and not is_plain_array):
        return "AsNatural<family::rank>"
    if kind == "anytag" or (kind == "constant" and name == "tag"):
        return "AsNatural<family::tag>"
    if kind == "code":
        return "AsCode"
    if name in ("amode", "assert"):
        return f"AsFlags<family::{'amode' if name == 'amode' else 'assertion'}>"
    for pattern, family in _FAMILY_OF_NAME.items():
        if re.fullmatch(pattern, name):
            return f"AsNumber<family::{family or name}>"
    if kind == "constant" and name not in _ALIKE:
        raise Untranslatable(f"the constants of {name} are of no known family")
    return None


def _rule(form: Form, declaration: Declaration, base: str) -> Optional[str]:
    if base.removeprefix("MPI_") in HANDLES:
        return f"AsHandle<Kind::{base.removeprefix('MPI_').lower()}>"
    if base == "MPI_T_cb_safety":
        return f"AsNumber<family::safety, {base}>"
    if base == "MPI_T_source_order":
        return f"AsNumber<family::ordering, {base}>"
    return _number_rule(form, declaration) if base == "int" else None


def _array(form: Form, declaration: Declaration, rule: str) -> str:
    name, parameter = declaration.name, declaration.parameter
    length = parameter.length
    if form.name == "MPI_T_event_get_info":
        length = "num_elements != nullptr ? *num_elements : 0"
    if not length:
        raise Untranslatable(f"the length of {name} is unknown")
    if parameter.kind_name == "request" and parameter.has("inout"):
        return f"Requests({name}, {length})"
    return f"{'Results' if parameter.has('out', 'fill') else 'Inputs'}<{rule}>({name}, {length})"


def _status(form: Form, declaration: Declaration) -> str:
    name, parameter = declaration.name, declaration.parameter
    if name == "array_of_statuses":
        return f"StatusResults({name}, {form.procedure.parameters[0].name})"
    if parameter.kind_name != "Status":
        return f"StatusResult({name})"
    if parameter.has("inout"):
        return f"StatusUpdate({name})"
    return f"{'Whole' if form.name == 'MPI_Status_get_error' else ''}StatusInput({name})"


def _text(abi: Abi, form: Form, declaration: Declaration) -> str:
    limit = (declaration.parameter.length or "").removeprefix("MPI_")
    if limit not in read_abi("standard").constants or not abi.differs_in(limit):
        return declaration.name
    lengths = [p.name for p in form.procedure.parameters if p.kind_name == "length"] + ["nullptr"]
    return f"ShortText<{limit.lower()}, MPI_{limit}>({declaration.name}, {lengths[0]})"


def _address(abi: Abi, form: Form, declaration: Declaration) -> str:
    name, kind = declaration.name, declaration.parameter.kind_name
    if "attach" in form.name and name == "buffer":
        return f"AsAttachment::inward({name})"
    if name == "buffer_addr":
        return f"Result<AsAttachment>(static_cast<void **>({name}))"
    is_data = kind in ("buffer", "room", "from", "into") and name != "location"
    return f"AsAddress::inward({name})" if is_data and abi.differs_in("IN_PLACE") else name


def translated(abi: Abi, form: Form, declaration: Declaration) -> str:
    """An expression for the call's argument."""
    name, parameter = declaration.name, declaration.parameter
    base = declaration.type.removeprefix("const ").rstrip("* ")
    if base == "void":
        return _address(abi, form, declaration)
    if base == "char" and parameter.has("out"):
        return _text(abi, form, declaration)
    if base == "MPI_Status":
        return _status(form, declaration)
    if parameter.kind_name == "weights":
        return f"AsWeights::inward({name})"
    if declaration.type == "MPI_T_pvar_handle":
        return f"AsPvarHandle::inward({name})"
    if form.name == "MPI_File_set_view" and name == "disp":
        return f"AsViewDisplacement::inward({name})"

    rule = _rule(form, declaration, base)
    if rule is None:
        return name
    if declaration.brackets:
        return _array(form, declaration, rule)
    if not declaration.type.endswith("*"):
        return f"{rule}::inward({name})"
    if not parameter.has("inout", "free"):
        return f"Result<{rule}>({name})"
    if rule.startswith("AsHandle"):
        return f"Freeable{rule.removeprefix('AsHandle')}({name})"
    return f"Update<{rule}>({name})"
