"""The statements that describe a call's arguments to tools; see mpi/tools/observation.hpp."""

from typing import Iterator

from .kinds import Family
from .table import Form, Parameter

_OBJECTS = ("Comm", "Datatype", "File", "Group", "Op", "Win")
_OUTPUTS = {"flag": "flag", "index": "index", "outcount": "outcount", "array_of_indices": "indices"}
_WITH_MESSAGES = ("point_to_point", "requests")
_WITH_BUFFERS = ("point_to_point", "one_sided", "io")


def is_observed(form: Form) -> bool:
    return form.procedure.options.keys().isdisjoint({"unlocked", "anytime", "anythread", "returns"})


def _handle(parameter: Parameter) -> str:
    name = parameter.name
    return f"{name} ? *{name} : nullptr" if parameter.has("inout", "free") else name


def _objects(parameters: tuple[Parameter, ...]) -> Iterator[str]:
    single = [each for each in parameters if each.length is None]
    for kind, method in (("Comm", "on_comm"), ("Win", "on_window")):
        given = [each for each in single if each.kind_name == kind and not each.has("out", "later")]
        yield from (f"{method}({_handle(each)})" for each in given[:1])
    for each in single:
        kind = f"Kind::{each.kind_name.lower()}"
        if each.has("free") and each.kind_name in _OBJECTS:
            yield f"frees({kind}, {_handle(each)})"
        elif each.has("out") and each.kind_name in (*_OBJECTS, "Message", "Request"):
            yield f"makes({kind}, {each.name})"
        elif each.kind_name.lower() == "message":
            yield f"takes_message({_handle(each)})"


def _requests(parameters: tuple[Parameter, ...]) -> Iterator[str]:
    for each in parameters:
        if each.kind_name.lower() != "request" or each.has("out"):
            continue
        if each.length is not None:
            yield f"takes_requests(HandleArray{{{each.name}}}, {each.length})"
        else:
            address = each.name if each.has("inout", "free") else "&" + each.name
            yield f"takes_requests(HandleArray{{{address}}}, 1)"


def _buffers(parameters: tuple[Parameter, ...]) -> Iterator[str]:
    for each in parameters:
        if each.kind.family is Family.DATA and not each.has("later"):
            yield f"{'sends' if each.kind_name == 'from' else 'receives'}({', '.join(each.names)})"


def _ranks(parameters: tuple[Parameter, ...]) -> Iterator[str]:
    """A rank is followed by its tag."""
    for rank, tag in zip(parameters, parameters[1:]):
        if rank.kind_name in ("dest", "source"):
            yield f"{'to' if rank.kind_name == 'dest' else 'from'}({rank.name}, {tag.name})"


def _access(names: set[str]) -> Iterator[str]:
    yield from (f"on_target({name})" for name in sorted(names & {"rank", "target_rank"}))
    if "target_count" in names:
        yield "accesses(target_disp, target_count, target_datatype)"
    elif "target_disp" in names:
        yield from ("accesses(target_disp, 1, datatype)", "receives(result_addr, 1, datatype)")
    if "lock_type" in names:
        yield "locks(lock_type)"
    if "assert" in names:
        yield "asserts(assert)"


def description(chapter: str, form: Form) -> list[str]:
    """Statements about a variable named `call`."""
    parameters = form.procedure.parameters
    names = {each.name for each in parameters}
    methods = [*_objects(parameters), *_requests(parameters)]
    methods += _buffers(parameters) if chapter in _WITH_BUFFERS else []
    methods += _ranks(parameters) if chapter == "point_to_point" else []
    methods += _access(names) if chapter == "one_sided" else []
    if "partitions" in names:
        rank = "dest" if "dest" in names else "source"
        methods.append(f"in_partitions({rank}, partitions, count, datatype)")
    lines = [f"call.{method};" for method in methods]
    if chapter not in _WITH_MESSAGES and form.procedure.name not in ("Win_test", "Parrived"):
        return lines
    lines += [f"call.{member} = {name};" for name, member in _OUTPUTS.items() if name in names]
    return lines + [f"{each.name} = call.fills({each.name}, {str(each.name != 'status').lower()});"
                    for each in parameters if each.kind_name == "status"]
