"""The C++ of Fortran's entry points. Each turns its arguments into C's, and calls C's."""

from typing import Iterator, Sequence

from ..calls import NOTE_CALLER
from ..headers import NOTICE
from .model import ADDRESS, CHOICE, DOUBLE, STRING, Argument, Routine, Section

_C_RESULTS = {"": "void", DOUBLE: "double", ADDRESS: "MPI_Aint"}


def exports(function: str, symbols: Sequence[str]) -> str:
    """Gives a function these names and their profiling twins, as gfortran spells them."""
    return "".join(f"WEFT_PROFILED({symbol.lower()}_, {function})\n" for symbol in symbols)


def _parameters(routine: Routine, buffer_type: str = "void *") -> list[tuple[str, str]]:
    """Their types and names. The lengths of strings go last."""
    listed = [(buffer_type if each.is_buffer else each.c_type, each.name)
              for each in routine.dummies]
    listed += [("int *", "ierror")] * routine.has_ierror
    return listed + [("std::size_t ", f"{each.name}_length")
                     for each in routine.dummies if each.type == STRING]


def _function(routine: Routine, name: str, parameters: list[tuple[str, str]], lines: list[str],
              may_throw: bool) -> str:
    listed = ", ".join(type_name + name for type_name, name in parameters)
    body = "{\n" + "".join(f"  {line}\n" for line in [NOTE_CALLER, *lines]) + "}"
    if may_throw:
        handler = f'raise_current("MPI_{routine.name}", {routine.error_target}, ierror);'
        if routine.refused and routine.has_buffer:
            file = "abi::inward_integer(Kind::file, *fh)"
            handler = f"refuse_current({file}, {routine.refused});\n  {handler}"
        body = f"try {body} catch (...) {{\n  {handler}\n}}"
    return f"WEFT_BODY {_C_RESULTS[routine.result]} {name}({listed}) noexcept {body}\n"


def _body(routine: Routine, name: str, values: Sequence[str]) -> str:
    call = routine.call.replace("{}", ", ".join(values))
    line = f"finish(ierror, {call});" if routine.has_ierror else f"{call};"
    return _function(routine, name, _parameters(routine),
                     [f"return {call};" if routine.result else line],
                     may_throw=any(argument.allocates for argument in routine.arguments))


def _plain_value(argument: Argument) -> str:
    """Outside mpi_f08, what would receive a detached buffer's address may be too small for it."""
    return "DetachedBuffer(nullptr)" if argument.plain_type == CHOICE else argument.value


def _with_sections(routine: Routine, body: str) -> str:
    """Takes array descriptors, and calls the body that takes addresses."""
    parameters = _parameters(routine, "const Array *")
    values = {name: name for _, name in parameters}
    dummies, before, after = routine.dummies, [], []
    for index, argument in enumerate(dummies):
        name = argument.name
        if not argument.is_buffer:
            continue
        values[name] = f"{name}->base"
        if argument.section is Section.DESCRIBED:
            count, datatype = (each.name for each in dummies[index + 1:index + 3])
            before.append(f'Selection {name}_({name}, *{count}, *{datatype}, "{name}");')
            values |= {count: f"&{name}_.count", datatype: f"&{name}_.datatype"}
        elif argument.section is Section.COPIED:
            values[name] = f"copies.{'to_read' if argument.intent == 'in' else 'to_change'}({name})"
        elif argument.section is Section.REFUSED:
            values[name] = f'contiguous({name}, "{name}")'
    if any(each.is_buffer and each.section is Section.COPIED for each in dummies):
        before.append("Copies copies;")
        after += ["copies.keep_with(request);"] * ("request" in values)
    lines = [*before, f"{body}({', '.join(values.values())});", *after]
    return _function(routine, f"{body}_with_sections", parameters, lines, routine.has_ierror)


def _entries(routine: Routine, with_f08: bool) -> Iterator[str]:
    if routine.large and not with_f08:
        return
    body, symbol = f"fortran_{routine.name.lower()}", routine.prefix + routine.name
    f08_symbols = [routine.prefix + routine.f08_name]
    plain = [_plain_value(argument) for argument in routine.arguments]
    typed = [argument.value for argument in routine.arguments]

    yield _body(routine, body, typed if routine.large else plain)
    if not routine.large:
        yield exports(body, [symbol] + [symbol + "_cptr"] * routine.has_c_pointer_twin)
    if not (with_f08 and routine.in_f08):
        return
    if routine.has_buffer:
        yield _with_sections(routine, body) + exports(f"{body}_with_sections", f08_symbols)
    elif typed != plain and not routine.large:
        yield _body(routine, f"{body}_f08", typed) + exports(f"{body}_f08", f08_symbols)
    else:
        # A handle's type holds just the integer, and an absent ierror is null.
        yield exports(body, f08_symbols)


def early_names(routines: Sequence[Routine]) -> str:
    """Open MPI 4 had persistent collectives before the standard did."""
    return "".join(exports(f"fortran_{routine.name.lower()}", [f"mpix_{routine.name}"])
                   for routine in routines if routine.name.endswith("_init"))


def entry_points(routines: Sequence[Routine], helpers: str, with_f08: bool) -> str:
    headers = ["entry", *(["copies", "selection"] if with_f08 else [])]
    return "\n".join([
        f"// {NOTICE}",
        *(f'#include "mpi/bindings/fortran/{header}.hpp"' for header in headers),
        '\n#pragma GCC diagnostic ignored "-Wunused-parameter"\n',
        'namespace weft::mpi::fortran {\nextern "C" {\n',
        *("".join(_entries(routine, with_f08)) for routine in routines),
        helpers,
        "}\n} // namespace weft::mpi::fortran\n",
    ])
