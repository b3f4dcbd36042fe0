"""The calls, which all ABIs share: lock, check, call the core, store the results."""

from typing import Optional, Sequence

from .conversions import convert_input, local, prepare_output, store_output
from .headers import NOTICE
from .kinds import ERROR_SOURCES, Family
from .observations import description, is_observed
from .signature import Declaration, declarations, result_type
from .table import Chapter, Form, Parameter, Procedure

NOTE_CALLER = "const call_site::Note note(__builtin_return_address(0));"
_CLASS_HEADERS = {
    "Comm": "mpi/communicators/comm.hpp",
    "Datatype": "mpi/datatypes/datatype.hpp",
    "Errhandler": "mpi/environment/errhandler.hpp",
    "Group": "mpi/communicators/group.hpp",
    "Info": "mpi/environment/info.hpp",
    "Op": "mpi/datatypes/op.hpp",
    "Request": "mpi/point_to_point/request.hpp",
    "from": "mpi/data.hpp",
    "into": "mpi/data.hpp",
}


def _first(procedure: Procedure, kind_name: str) -> Optional[Parameter]:
    matches = (p for p in procedure.parameters if p.kind_name == kind_name and not p.has("out"))
    return next(matches, None)


def _error_target(procedure: Procedure) -> str:
    on = procedure.options.get("on")
    if on == "MPI_FILE_NULL":
        return "Kind::file, nullptr"
    named = [p for p in procedure.parameters if p.name == on]
    sources = [p for p in procedure.parameters if p.kind_name in ERROR_SOURCES and not p.has("out")]
    if not named + sources:
        return "Kind::comm, nullptr"
    target = (named + sources)[0]
    name = target.name
    handle = f"{name} ? *{name} : nullptr" if target.has("inout", "free") else name
    return f"Kind::{target.kind_name.lower()}, {handle}"


def _stores(form: Form, call: str) -> list[str]:
    """Makes the call, and hands its result to the program."""
    procedure = form.procedure
    outputs = [p for p in procedure.parameters if p.has("out")]
    length, found = _first(procedure, "length"), _first(procedure, "found")
    if not outputs:
        return [f"{call};"]
    lines = [f"auto &&outcome = {call};"]
    stores = []
    values = ["*outcome" if found else "outcome"]
    if len(outputs) > 1:
        members = [local(output) for output in outputs]
        stores.append(f"auto &&[{', '.join(members)}] = {values[0]};")
        values = members
    stores += [
        store_output(output, value, length.name if length else "nullptr")
        for output, value in zip(outputs, values)
        if form.includes(output)
    ]
    if found is None:
        return lines + stores
    lines += [f"*{found.name} = outcome.has_value();", "if (outcome) {"]
    return lines + _indented(stores) + ["}"]


def _with_refusal(procedure: Procedure, checks: list[str], work: list[str]) -> list[str]:
    """Tells the core of a failed check, so that a collective call can release the other ranks."""
    first = procedure.parameters[0]
    return [
        "bool checked_all = false;",
        "try {",
        *_indented([*checks, "checked_all = true;", *work]),
        "} catch (const Error &mistake) {",
        f"  if (auto *object = find<{first.kind_name}>({first.name}); object && !checked_all)",
        f"    mpi::{procedure.options['refused']}(*object, mistake);",
        "  throw;",
        "}",
    ]


def _argument_names(form: Form) -> list[str]:
    return [each.name for each in declarations(form) if each.name != "..."]


def _prologue(form: Form) -> list[str]:
    """Takes the lock, and diverts a call that tools observe, or that comes before MPI runs."""
    options = form.procedure.options
    lock = "AnyThreadLock" if "anythread" in options else "progress::Locked"
    lines = [] if "unlocked" in options else [f'const {lock} lock("{form.name}");']
    if is_observed(form):
        lines += ["if (__builtin_expect(!runs_unobserved, false) && Observation::is_due())",
                  f"  return observe_{call_name(form)}"
                  f"({', '.join(['__builtin_return_address(0)', *_argument_names(form)])});"]
    elif "anytime" not in options and "returns" not in options:
        lines.append("if (!running) fail_not_running();")
    return lines


def is_hot_collective(procedure: Procedure) -> bool:
    return "hot" in procedure.options and procedure.options.get("calls", "").startswith("Forms<")


def stores_latest_caller(form: Form) -> bool:
    return is_hot_collective(form.procedure) and not form.name.endswith("_c")


def _hot_prologue(form: Form) -> list[str]:
    """Leaves all but ordinary calls to the general version.

    Handling them here would make the compiler save the arguments on the stack, in every call.
    """
    triples = [p.names for p in form.procedure.parameters
               if p.kind.family is Family.DATA and not p.has("later")]
    leave = f"return general_{call_name(form)}({', '.join(_argument_names(form))});"
    lines = [f'if (!progress::try_lock_biased("{form.name}")) [[unlikely]] {leave}']
    for base, _, datatype in triples:
        lines += [f"Datatype *{datatype}_ = type_if_ordinary({base}, {datatype});",
                  f"if ({datatype}_ == nullptr) [[unlikely]] {{",
                  "  progress::unlock_biased();", f"  {leave}", "}"]
    return lines


def _body(form: Form, ordinary: bool = False) -> list[str]:
    procedure = form.procedure
    parameters, options = procedure.parameters, procedure.options
    written = [p for p in parameters if p.has("out") or p.kind.family is Family.OUTPUT_PART]
    inputs = [p for p in parameters if p not in written and p.kind.family is not Family.VARARGS]
    lengths = {p.length for p in parameters}
    arrays = {p.name for p in written if p.length is not None and p.kind_name != "string"}
    comm = _first(procedure, "Comm")

    lines = ["const progress::Locked lock(std::adopt_lock);"] if ordinary else _prologue(form)
    if stores_latest_caller(form):
        lines.append("latest_caller = __builtin_return_address(0);")
    first_check = len(lines)
    lines += [prepare_output(p) for p in written if form.includes(p) and p.name not in arrays]
    afterwards = []
    # The communicator goes first, because ranks are checked against it.
    for parameter in sorted(inputs, key=lambda p: p is not comm):
        converted = convert_input(parameter, form, local(comm) if comm else "", ordinary)
        unused = "[[maybe_unused]] " if parameter.name in lengths else ""
        lines.append(f"{unused}auto &&{local(parameter)} = {converted.value};")
        afterwards += [converted.afterwards] if converted.afterwards else []

    arguments = ", ".join(local(p) for p in inputs if p.name not in lengths)
    call = f"mpi::{options.get('calls', procedure.name.lower())}({arguments})"
    if "returns" in options:
        return lines + [f"return {call};"]
    work = _stores(form, call) + afterwards
    if "refused" in options:
        lines, work = lines[:first_check], _with_refusal(procedure, lines[first_check:], work)
    return lines + work + ["return MPI_SUCCESS;"]


def takes_handle_array(parameter: Parameter) -> bool:
    is_handles = parameter.kind.family is Family.HANDLE and parameter.length is not None
    return is_handles and not parameter.has("out")


def takes_code_array(parameter: Parameter) -> bool:
    return parameter.kind_name == "code" and parameter.length is not None


def _declare(declaration: Declaration) -> str:
    if callback := declaration.parameter.kind.callback:
        return f"{callback.core_type} {declaration.name}"
    if takes_handle_array(declaration.parameter):
        return f"HandleArray {declaration.name}"
    if takes_code_array(declaration.parameter):
        return f"CodeArray {declaration.name}"
    return str(declaration)


def call_name(form: Form) -> str:
    return form.name.removeprefix("MPI_")


def _signature(form: Form, prefix: str = "") -> str:
    listed = ", ".join(_declare(each) for each in declarations(form) if each.name != "...")
    return f"{result_type(form)} {prefix}{call_name(form)}({listed})"


def vain_test(form: Form, handles: str) -> list[str]:
    """Ends a test that finds nothing early. `handles` turns an array into a HandleArray."""
    arguments = {"MPI_Test": f"{handles.format('request')}, flag",
                 "MPI_Testany": f"{handles.format('array_of_requests')}, count, flag, index"}
    if form.name not in arguments:
        return []
    return [f'if (try_vain_test("{form.name}", {arguments[form.name]})) return MPI_SUCCESS;']


def _observer(chapter: Chapter, form: Form) -> str:
    """Tells the tools of a call, which it then makes again."""
    if not is_observed(form):
        return ""
    name = call_name(form)
    listed = ["const void *caller", *(_declare(each) for each in declarations(form)
                                      if each.name != "...")]
    lines = [*vain_test(form, "HandleArray{{{}}}"),
             f'Observation call("{form.name}", caller);', *description(chapter.name, form),
             "call.begin();", f"return call.end({name}({', '.join(_argument_names(form))}));"]
    head = f"[[gnu::cold, gnu::noinline]] static int observe_{name}({', '.join(listed)})"
    return _function(head, lines) + "\n"


def _indented(lines: Sequence[str]) -> list[str]:
    return ["  " + line for line in lines]


def _catching(form: Form, body: Sequence[str]) -> list[str]:
    handler = f'return raise_current("{form.name}", {_error_target(form.procedure)});'
    return ["try {", *_indented(body), "} catch (...) {", f"  {handler}", "}"]


def _function(head: str, body: Sequence[str]) -> str:
    return "\n".join([head + " {", *_indented(body), "}\n"])


def _fallback(form: Form, prefix: str, body: Sequence[str]) -> str:
    return _function(f"[[gnu::noinline]] static {_signature(form, prefix)}", body)


def _shortcut(form: Form) -> list[str]:
    arguments = ", ".join(_argument_names(form))
    return [f'if (progress::try_lock_biased("{form.name}")) [[likely]] {{',
            f"  const bool is_done = shortcut::{form.procedure.name.lower()}({arguments});",
            "  progress::unlock_biased();",
            "  if (is_done) [[likely]] return MPI_SUCCESS;",
            "}",
            f"return hot_{call_name(form)}({arguments});"]


def _definition(form: Form) -> str:
    options = form.procedure.options
    if "returns" in options:
        return _function(_signature(form), _body(form))
    general = _catching(form, _body(form))
    if "hot" not in options:
        return _function(_signature(form), general)
    hot = _hot_prologue(form) + _catching(form, _body(form, ordinary=True))
    versions = [_fallback(form, "general_", general)]
    if "shortcut" in options:
        versions += [_fallback(form, "hot_", hot), _function(_signature(form), _shortcut(form))]
    else:
        versions.append(_function(_signature(form), hot))
    return "\n".join(versions)


def _file(headers: set[str], lines: Sequence[str]) -> str:
    return "\n".join([
        *(f'#include "{header}"' for header in sorted(headers)),
        "\n#pragma GCC visibility push(default)\nnamespace weft::mpi::calls {\n",
        *lines,
        "} // namespace weft::mpi::calls\n#pragma GCC visibility pop\n",
    ])


def calls_source(chapter: Chapter) -> str:
    kinds = {p.kind_name for procedure in chapter.procedures for p in procedure.parameters}
    headers = {"mpi/bindings/calls.hpp", "mpi/bindings/entry.hpp", "mpi/tools/observation.hpp",
               *chapter.includes}
    headers.update(_CLASS_HEADERS[kind] for kind in kinds & _CLASS_HEADERS.keys())
    lines = ["using namespace bindings;\n",
             *(_observer(chapter, form) + _definition(form) for form in chapter.forms())]
    return f"// {NOTICE}\n" + _file(headers, lines)


def calls_header(chapters: Sequence[Chapter]) -> str:
    lines = [_signature(form) + ";" for chapter in chapters for form in chapter.forms()]
    headers = {"framework/base/report/call_site.hpp", "mpi/arguments.hpp", "mpi/callbacks.hpp",
               "mpi/tools/callbacks.hpp"}
    return f"// {NOTICE}\n#pragma once\n" + _file(headers, lines)
