"""The Fortran procedures that a chapter of the table yields."""

import re
import sys
from dataclasses import replace
from typing import Any, Iterator

from ..calls import call_name
from ..kinds import ERROR_SOURCES
from ..table import Chapter, Form, Parameter
from . import special
from .arguments import handle_class, needs_core_types, translate
from .model import ADDRESS, DOUBLE, KIND_BYTES, Argument, Routine, Section, Untranslatable

_RESULTS = {"": "", "double": DOUBLE, "aint": ADDRESS}


def _base_name(form: Form) -> str:
    return form.procedure.name.removesuffix("_c")


def _rules(rules: list[tuple[str, dict[str, Any]]], form: Form, name: str) -> list[dict[str, Any]]:
    return [{field: text.format(name=name) if field == "value" else text
             for field, text in changes.items()}
            for pattern, changes in rules if re.fullmatch(pattern, f"{_base_name(form)}.{name}")]


def _translate(parameter: Parameter, form: Form, side: str) -> list[Argument]:
    if whole := _rules(special.REPLACED, form, parameter.name):
        return [Argument(parameter.name, **whole[0])]
    return translate(parameter, form, side)


def _section(arguments: list[Argument], index: int, chapter: Chapter) -> Section:
    if chapter.name == "collectives":
        return Section.COPIED
    following = arguments[index + 1:index + 3]
    is_triple = (len(following) == 2 and following[0].name.endswith("count")
                 and following[1].type == "type(MPI_Datatype)")
    return Section.DESCRIBED if is_triple else Section.FIRST_ELEMENT


def _narrowed(argument: Argument) -> Argument:
    value = special.NARROWED[argument.intent, bool(argument.shape)].format(name=argument.name)
    return replace(argument, type="integer", c_type="int *", value=value,
                   allocates=bool(argument.shape))


def _arguments(form: Form, chapter: Chapter, side: str) -> Iterator[Argument]:
    arguments = [argument for parameter in form.procedure.parameters
                 for argument in _translate(parameter, form, side)]
    starts_request = any(a.type == "type(MPI_Request)" and a.intent == "out" for a in arguments)
    lasts = starts_request or bool(re.fullmatch(special.ASYNCHRONOUS, _base_name(form)))
    for index, argument in enumerate(arguments):
        if argument.is_buffer:
            argument = replace(argument, section=_section(arguments, index, chapter))
        if argument.is_buffer or (argument.shape and chapter.name == "collectives"):
            argument = replace(argument, asynchronous=lasts)
        if chapter.name == "removed" and argument.type == ADDRESS:
            argument = _narrowed(argument)
        for changes in _rules(special.ADJUSTED, form, argument.name):
            argument = replace(argument, **changes)
        yield argument


def _error_target(form: Form) -> str:
    for parameter in form.procedure.parameters:
        if handle_class(parameter) in ERROR_SOURCES and not parameter.has("out"):
            return f"Kind::{parameter.kind_name.lower()}, {parameter.name}"
    return f"Kind::{'file' if form.name.startswith('MPI_File') else 'comm'}, nullptr"


def _routine(form: Form, chapter: Chapter) -> Routine:
    procedure, name = form.procedure, form.name.removeprefix(form.procedure.prefix)
    returns = procedure.options.get("returns", "")
    if returns not in _RESULTS:
        raise Untranslatable(f"it returns {returns}")
    to_core = any(needs_core_types(parameter) for parameter in procedure.parameters
                  if not _rules(special.REPLACED, form, parameter.name))
    call = (f"abi::outward_code(calls::{call_name(form)}({{}}))" if to_core
            else f"abi::weft_{form.name}({{}})")
    return Routine(
        name, tuple(_arguments(form, chapter, "core::" if to_core else "")),
        call=call,
        result=_RESULTS[returns],
        has_ierror=not returns and not re.fullmatch(special.WITHOUT_IERROR, name),
        large=name.endswith("_c"),
        in_f08=not re.fullmatch(special.NOT_IN_F08, name),
        error_target=_error_target(form),
        refused=procedure.options.get("refused", ""),
        prefix=procedure.prefix)


def _types(routine: Routine) -> list[object]:
    return [KIND_BYTES.get(argument.type, argument.type) for argument in routine.dummies]


def routines(chapter: Chapter) -> list[Routine]:
    """One that cannot be translated is left out, with a warning, so that the rest still builds."""
    found: dict[str, Routine] = {}
    for form in chapter.forms():
        if re.fullmatch(special.ONLY_IN_C, form.procedure.name):
            continue
        try:
            routine = _routine(form, chapter)
        except Untranslatable as reason:
            print(f"warning: {form.name} has no Fortran binding: {reason}", file=sys.stderr)
            continue
        # Where addresses are as wide as counts, some large forms are no different.
        twin = found.get(_base_name(form))
        if twin is None or _types(twin) != _types(routine):
            found[routine.name] = routine
    return list(found.values())
