"""An ABI's entry points. Each translates its arguments, makes the call, and translates back."""

import re
from dataclasses import replace
from typing import Iterator, Sequence

from .abis import Abi
from .calls import (NOTE_CALLER, call_name, is_hot_collective, stores_latest_caller,
                    takes_code_array, takes_handle_array, vain_test)
from .headers import NOTICE
from .kinds import HANDLES
from .signature import Declaration, declarations, result_type
from .table import Chapter, Form
from .translations import Untranslatable, translated
from .values import object_definitions

# The procedures that need an adapter, with its name in foreign/adapters.hpp.
_ADAPTERS = {
    "MPI_Abi_get_version": "abi_version",
    "MPI_Abi_get_fortran_info": "fortran_info",
    "MPI_Get_version": "version",
    "MPI_Get_library_version": "library_version",
    "MPI_Error_class": "error_class",
    "MPI_Error_string": "error_string",
    "MPI_Attr_get": "get_attribute",
    "MPI_Comm_get_attr": "get_attribute",
    "MPI_Win_get_attr": "get_attribute",
    "MPI_Type_get_contents": "type_contents",
    "MPI_Type_get_contents_c": "type_contents",
    "MPI_Dist_graph_neighbors": "neighbors",
    "MPI_Comm_split_type": "split_type",
    **dict.fromkeys((f"MPI_Info_{name}" for name in
                     ("set", "delete", "get", "get_string", "get_valuelen")), "with_key"),
    "MPI_Type_create_struct": "create_struct",
    "MPI_T_event_handle_alloc": "event_handle_alloc<calls::T_event_get_info>",
}
_FREQUENT_QUERIES = {"Get_count", "Comm_rank", "Comm_size"}
_NEVER_JUMPS = "!defined __OPTIMIZE__ || defined __SANITIZE_THREAD__"
_OWN_TYPE = re.compile(rf"\bMPI_({'|'.join(HANDLES)}|Status)\b")
_INTEGER_FORM = re.compile(r"MPI_(\w+)_(toint|fromint)")


def _own_type(abi: Abi, type_name: str) -> str:
    if not abi.is_standard:
        type_name = re.sub("MPI_T_(cb_safety|source_order)", "int", type_name)
    return _OWN_TYPE.sub(r"\1", type_name)


def _declare(abi: Abi, form: Form, declaration: Declaration) -> str:
    if callback := declaration.parameter.kind.callback:
        length = "MPI_Count" if form.large else "int"
        return f"{callback.outer_type.format(length=length)} *{declaration.name}"
    return str(replace(declaration, type=_own_type(abi, declaration.type)))


def _signature(abi: Abi, form: Form, prefix: str) -> str:
    listed = ", ".join(_declare(abi, form, each) for each in declarations(form))
    return f"WEFT_API {_own_type(abi, result_type(form))} {prefix}{form.name}({listed})"


def _argument(abi: Abi, form: Form, declaration: Declaration) -> str:
    name, parameter = declaration.name, declaration.parameter
    if parameter.kind.callback:
        return f"{parameter.kind.callback.wrap}({name})"
    if takes_handle_array(parameter):
        if abi.is_standard:
            return f"HandleArray{{{name}}}"
        return f"handle_array<Kind::{parameter.kind_name.lower()}>({name})"
    if takes_code_array(parameter):
        return f"CodeArray({name}, outward_code)"
    is_adapters_array = declaration.brackets and form.name in _ADAPTERS
    return name if abi.is_standard or is_adapters_array else translated(abi, form, declaration)


def _expression(abi: Abi, form: Form) -> str:
    named = [each for each in declarations(form) if each.name != "..."]
    arguments = [_argument(abi, form, each) for each in named]
    function = f"calls::{call_name(form)}"
    if abi.is_standard:
        return f"{function}({', '.join(arguments)})"
    if match := _INTEGER_FORM.fullmatch(form.name):
        kind = "datatype" if match[1] == "Type" else match[1].lower()
        return f"{match[2].removesuffix('int')}_integer<Kind::{kind}>({named[0].name})"
    if adapter := _ADAPTERS.get(form.name):
        function, arguments = f"adapted::{adapter}", [function, *arguments]
    call = f"{function}({', '.join(arguments)})"
    is_code = form.procedure.options.get("returns", "code") == "code"
    return f"outward_code({call})" if is_code else call


def _other_names(abi: Abi, chapter: Chapter, form: Form) -> list[str]:
    if not abi.is_standard and (match := _INTEGER_FORM.fullmatch(form.name)):
        return [f"MPI_{match[1]}_{'c2f' if match[2] == 'toint' else 'f2c'}"]
    # Open MPI 4 had persistent collectives before the standard did.
    if abi.name == "openmpi" and chapter.name == "collectives" and form.name.endswith("_init"):
        return [form.name.replace("MPI_", "MPIX_")]
    return []


def _is_frequent(chapter: Chapter, form: Form) -> bool:
    """The others get no translation inlined, which keeps the libraries small and quick to build."""
    if chapter.name == "collectives":
        return not re.search("^MPI_I|_init|_c$", form.name)
    return "hot" in form.procedure.options or form.procedure.name in _FREQUENT_QUERIES


def _note(abi: Abi, form: Form) -> str:
    """The quickest entry points only jump to their calls, which then have the return address."""
    note = f"  {NOTE_CALLER}\n"
    if abi.is_standard and stores_latest_caller(form):
        return f"#if {_NEVER_JUMPS}\n{note}#endif\n"
    is_collective = is_hot_collective(form.procedure)
    jumps = abi.is_standard and "hot" in form.procedure.options and not is_collective
    return "" if jumps or "unlocked" in form.procedure.options else note


def _vain_test(abi: Abi, form: Form) -> str:
    lines = [] if abi.is_standard else vain_test(form, "handle_array<Kind::request>({})")
    return "".join(f"  {line}\n" for line in lines)


def _entry(abi: Abi, chapter: Chapter, form: Form) -> Iterator[str]:
    try:
        is_warm = abi.is_standard or _is_frequent(chapter, form)
        attribute = "" if is_warm else " __attribute__((cold))"
        head = _signature(abi, form, "P").replace("WEFT_API", "WEFT_API" + attribute)
        prologue = _vain_test(abi, form) + _note(abi, form)
        yield f"{head} {{\n{prologue}  return {_expression(abi, form)};\n}}"
    except Untranslatable as reason:
        yield f"// {form.name} is left out: {reason}.\n"
        return
    for name in _other_names(abi, chapter, form):
        yield from (f"WEFT_EXPORT_AS({twin}{name}, {form.name});" for twin in ("", "P"))
    yield f"WEFT_EXPORT({form.name});\n"


def _file(headers: Sequence[str], lines: Sequence[str]) -> str:
    return "\n".join([
        *(f'#include "mpi/bindings/{header}.hpp"' for header in headers),
        "\nnamespace weft::mpi::abi {\n",
        *lines,
        "} // namespace weft::mpi::abi\n",
    ])


def entries_source(abi: Abi, chapters: Sequence[Chapter]) -> str:
    headers = ["calls", "translation/callbacks"]
    if not abi.is_standard:
        headers += ["foreign/adapters", "foreign/completions"]
    lines = [line for chapter in chapters for form in chapter.forms()
             for line in _entry(abi, chapter, form)]
    aliases_are_not_cold = '#pragma GCC diagnostic ignored "-Wmissing-attributes"'
    lines = ["#ifndef __clang__", aliases_are_not_cold, "#endif\n", *lines]
    return f"// {NOTICE}\n" + _file(headers, object_definitions(abi) + lines)


def entries_header(abi: Abi, chapters: Sequence[Chapter]) -> str:
    """The entry points, under the names by which the Fortran libraries call them."""
    lines = [_signature(abi, form, "weft_") + ";" for each in chapters for form in each.forms()]
    return f"// {NOTICE}\n#pragma once\n" + _file(["calls", "translation/callbacks"], lines)
