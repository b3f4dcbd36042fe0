"""Reads the API table. What it yields belongs to no ABI or language."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional

from .kinds import Family, Kind, kind_named

_PARAMETER = re.compile(
    r"(?P<modifiers>(?:(?:out|inout|free|optional|later|fill|only_c) )*)"
    r"(?P<kind>`[^`]+`|\w+|\.\.\.)(?::(?P<error>\w+))?(?:\[(?P<length>\w*)\])?"
    r"(?: (?P<name>\w+)|\{(?P<triple>\w+ \w+ \w+)\})?"
)
_PROCEDURE = re.compile(r"(?P<name>\w+)\((?P<parameters>.*)\)(?P<options>(?: \S+)*)")
_OPTIONS = {"unlocked", "anytime", "anythread", "calls", "extension", "hot", "on", "refused",
            "returns", "shortcut"}


class TableError(Exception):
    """A mistake in a table, with its file and line."""


@dataclass(frozen=True)
class Parameter:
    """`length` is None unless it is an array. A data triple has three names, others one."""

    modifiers: frozenset[str]
    kind_name: str
    kind: Kind
    error: str
    length: Optional[str]
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.names[0]

    def has(self, *modifiers: str) -> bool:
        """Whether it has any of these."""
        return not self.modifiers.isdisjoint(modifiers)


@dataclass(frozen=True)
class Procedure:
    name: str
    parameters: tuple[Parameter, ...]
    options: dict[str, str]

    @property
    def prefix(self) -> str:
        return "MPIX_" if "extension" in self.options else "MPI_"


@dataclass(frozen=True)
class Form:
    """A procedure with int counts, or its twin with large ones."""

    procedure: Procedure
    large: bool

    @property
    def name(self) -> str:
        return f"{self.procedure.prefix}{self.procedure.name}{'_c' if self.large else ''}"

    def includes(self, parameter: Parameter) -> bool:
        return self.large or not parameter.has("only_c")


@dataclass(frozen=True)
class Chapter:
    name: str
    includes: tuple[str, ...]
    procedures: tuple[Procedure, ...]

    def forms(self) -> Iterator[Form]:
        for procedure in self.procedures:
            yield Form(procedure, large=False)
            if any(p.kind.c_type_c or p.kind.family is Family.DATA for p in procedure.parameters):
                yield Form(procedure, large=True)


def full_name(constant: str) -> str:
    """The tables of constants leave out the prefix MPI_, but not MPIX_."""
    return constant if constant.startswith("MPIX_") else "MPI_" + constant


def logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines without comments. An indented line continues the one before."""
    lines: list[tuple[int, list[str]]] = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        words = line.partition("#")[0].split()
        if words and line[0].isspace() and lines:
            lines[-1][1].extend(words)
        elif words:
            lines.append((number, words))
    return ((number, " ".join(words)) for number, words in lines)


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read the parameter '{text}'")
    kind = kind_named(match["kind"])
    if bool(match["triple"]) != (kind.family is Family.DATA):
        raise ValueError(f"'{text}': from and into, and only they, take three names in braces")
    return Parameter(
        modifiers=frozenset(match["modifiers"].split()),
        kind_name=match["kind"],
        kind=kind,
        error="MPI_ERR_" + (match["error"] or kind.error),
        length=match["length"],
        names=tuple((match["triple"] or match["name"] or match["kind"].lower()).split()),
    )


def _procedure(text: str) -> Procedure:
    match = _PROCEDURE.fullmatch(text)
    if not match:
        raise ValueError("expected Name(parameters) options")
    options = dict(word.partition("=")[::2] for word in match["options"].split())
    if unknown := options.keys() - _OPTIONS:
        raise ValueError(f"unknown option {min(unknown)}")
    texts = match["parameters"].split(",") if match["parameters"] else []
    return Procedure(match["name"], tuple(_parameter(text.strip()) for text in texts), options)


def read_chapter(path: Path) -> Chapter:
    includes = []
    procedures = []
    for number, line in logical_lines(path):
        try:
            if line.startswith("include "):
                includes.append(line.split()[1])
            else:
                procedures.append(_procedure(line))
        except ValueError as error:
            raise TableError(f"{path}:{number}: {error}") from None
    return Chapter(path.stem, tuple(includes), tuple(procedures))
