"""The interface blocks of the modules mpi and mpi_f08."""

import re
import textwrap
from dataclasses import replace
from typing import Iterator, Sequence

from . import special
from .model import C_POINTER, CHOICE, Argument, Routine

_IERROR = Argument("ierror", "integer", intent="out")


def _prefixes(routine: Routine) -> tuple[str, str]:
    return routine.prefix, "P" + routine.prefix


def _f08_declaration(argument: Argument) -> list[str]:
    attributes = [argument.type]
    attributes += ["dimension(..)"] * argument.is_buffer
    attributes += ["optional"] * (argument is _IERROR)
    attributes += [f"intent({argument.intent})"] * bool(argument.intent)
    attributes += ["asynchronous"] * argument.asynchronous
    return [f"{', '.join(attributes)} :: {argument.name}{argument.shape}"]


def _plain_declaration(argument: Argument) -> list[str]:
    """With no intent: that of the standard's old binding would break programs that are correct."""
    name, type_name = argument.name, argument.plain_type or argument.type
    if type_name == CHOICE:
        return [f"!GCC$ attributes no_arg_check :: {name}", f"{CHOICE} :: {name}(*)"]
    shape = argument.plain_shape or re.sub(r"\w+\)", "*)", argument.shape)
    if argument.name.startswith("f_"):
        shape = argument.shape
    return [f"{type_name} :: {name}{shape}"]


def _body(routine: Routine, name: str, f08: bool) -> list[str]:
    dummies = routine.dummies + [_IERROR] * routine.has_ierror
    unit = "function" if routine.result else "subroutine"
    heading = f"{unit} {name}({', '.join(argument.name for argument in dummies)})"
    lines = [" &\n      ".join(textwrap.wrap(heading, 90)), "  import"]
    # An array's length is declared before it.
    for argument in sorted(dummies, key=lambda each: bool(each.shape)):
        declare = _f08_declaration if f08 else _plain_declaration
        lines += ["  " + line for line in declare(argument)]
    return lines + [f"  {routine.result} :: {name}"] * bool(routine.result) + [f"end {unit}"]


def _block(generic_name: str, bodies: Sequence[list[str]]) -> str:
    lines = "".join(f"  {line}\n" for body in bodies for line in body)
    return f"interface {generic_name}".strip() + f"\n{lines}end interface\n"


def _with_c_pointer(routine: Routine) -> Routine:
    return replace(routine, arguments=tuple(
        replace(each, plain_type="") if each.type == C_POINTER else each
        for each in routine.arguments))


def plain_interfaces(routines: Sequence[Routine]) -> Iterator[str]:
    for routine in routines:
        for name in (prefix + routine.name for prefix in _prefixes(routine) if not routine.large):
            body = _body(routine, name, f08=False)
            if routine.has_c_pointer_twin:
                yield _block(name, [body, _body(_with_c_pointer(routine), name + "_cptr", False)])
            else:
                yield _block("", [body])


def f08_interfaces(routines: Sequence[Routine]) -> Iterator[str]:
    generics: dict[str, list[Routine]] = {}
    for routine in routines:
        is_apart = re.fullmatch(special.NOT_OVERLOADED, routine.name)
        name = routine.name if is_apart else routine.name.removesuffix("_c")
        if routine.in_f08:
            generics.setdefault(name, []).append(routine)
    for name, specifics in generics.items():
        for prefix in _prefixes(specifics[0]):
            yield _block(prefix + name,
                         [_body(each, prefix + each.f08_name, f08=True) for each in specifics])
